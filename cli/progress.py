"""A line on the terminal that shows that slow work is going on."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .common import plain

_QUIET_FOR = 1.0
_EVERY = 0.2


@contextmanager
def _status_line() -> Iterator[Callable[[Callable[[float], str]], None]]:
    """A function that shows a text, made from the seconds so far, when it is time to."""
    started, stream = time.monotonic(), sys.stderr
    due, shown = started + _QUIET_FOR, False

    def show(text: Callable[[float], str]) -> None:
        nonlocal due, shown
        if (now := time.monotonic()) >= due and stream.isatty():
            due, shown = now + _EVERY, True
            stream.write(f"\r\x1b[K{plain(text(now - started))}")
            stream.flush()

    try:
        yield show
    finally:
        stream.write("\r\x1b[K" if shown else "")


@contextmanager
def progress(label: str, unit: str) -> Iterator[Callable[[int], None] | None]:
    """A function to call with the count so far; None if nobody is watching."""

    def update(count: int) -> None:
        figure = f"{count:,}" if count < 10**12 else f"{count:.3g}"
        show(lambda seconds: f"{label[:40]}: {figure} {unit}, {seconds:.0f} s")

    with _status_line() as show:
        yield update if sys.stderr.isatty() else None


@contextmanager
def progress_bar(unit: str) -> Iterator[Callable[[int, int], None]]:
    """A function to call with how many are done, and of how many."""

    def update(done: int, total: int) -> None:
        show(lambda _: f"[{'#' * min(30 * done // total, 30):<30}] {done:,} of {total:,} {unit}")

    with _status_line() as show:
        yield update
