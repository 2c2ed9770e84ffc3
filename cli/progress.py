"""A line on the terminal that shows that slow work is going on."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .common import plain

_QUIET_FOR = 1.0
_EVERY = 0.2


@contextmanager
def progress(label: str, unit: str) -> Iterator[Callable[[int], None] | None]:
    """A function to call with the count so far; None if nobody is watching."""
    if not sys.stderr.isatty():
        yield None
        return
    started = time.monotonic()
    due, shown = started + _QUIET_FOR, False

    def show(count: int) -> None:
        nonlocal due, shown
        if (now := time.monotonic()) >= due:
            due, shown = now + _EVERY, True
            figure = f"{count:,}" if count < 10**12 else f"{count:.3g}"
            sys.stderr.write(f"\r\x1b[K{plain(label)[:40]}: {figure} {unit}, {now - started:.0f} s")
            sys.stderr.flush()

    try:
        yield show
    finally:
        sys.stderr.write("\r\x1b[K" if shown else "")
