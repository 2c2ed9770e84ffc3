"""Runs the examinations of one world to their end, or to a stop, and reports on them."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..spec.problems import StopError
from .examination import NO_MEMORY
from .findings.comments import without_accepted
from .passes import Passes
from .report import Report
from .search.budget import Budget
from .search.space import UntimedSpace
from .summary import summary
from .world.world import World

INTERRUPTED = "it was interrupted"
_LAST_CALL = 0.5  # seconds after a stop, in which to find the traces of what was reached


def examined(
    passes: Passes, world: World, budget: Budget, space: UntimedSpace[Any] | None = None
) -> Report:
    stopped, idle = None, world.tick
    with _no_cycle_collection():
        try:
            if space:
                passes.judge(space)
            else:
                passes.run()
        except (StopError, KeyboardInterrupt, MemoryError) as stop:
            stopped = NO_MEMORY if isinstance(stop, MemoryError) else str(stop) or INTERRUPTED
            budget.last_call(_LAST_CALL)
            passes.judge_what_was_reached()
        finally:
            world.tick = idle
    return without_accepted(summary(passes, budget, stopped), world.spec)


@contextmanager
def _no_cycle_collection() -> Iterator[None]:
    """A search makes millions of objects and frees none; scanning them is a third of its time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
