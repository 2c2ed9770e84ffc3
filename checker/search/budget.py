"""The limits of a search: states, time and memory."""

import mmap
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Any

from ...spec.problems import StopError
from .space import Space

MAX_MEMORY = 4 * 10**9


class GaveUpError(StopError):
    """An exact search has reached a limit of its own. The coarser ones still stand."""


class UndecidedError(Exception):
    """No real run was found to something, and yet none was ruled out."""


class Budget:
    more_instances = 2  # of each `many`, with which a finding that may be due to it is tried again

    def __init__(
        self,
        max_states: int | None = None,
        timeout: float | None = None,
        progress: Callable[[int], None] | None = None,
    ) -> None:
        self.max_states, self.timeout, self.progress = max_states, timeout, progress
        self.states = 0  # found so far
        self.ticks = 0  # a measure of work that no clock can disturb
        self._ends = None if timeout is None else monotonic() + timeout

    def tick(self) -> None:
        self.ticks += 1
        if self.progress:
            self.progress(self.states)
        if self._ends is not None and monotonic() > self._ends:
            raise StopError(f"the time limit of {self.timeout:g} s was reached")

    def is_done(self, space: Space[Any]) -> bool:
        return space.complete or space.count > (self.max_states or space.count)

    def last_call(self, seconds: float) -> None:
        """After a stop, so long is left in which to report what was found."""
        self.timeout, self._ends = self.timeout or seconds, monotonic() + seconds


class Share(Budget):
    """So much work and so many states, and no more of those or of time than `whole` has."""

    def __init__(self, whole: Budget, work: int, states: int) -> None:
        self.most_states = min(states, whole.max_states or states)
        super().__init__(self.most_states)
        self._whole, self._work, self.is_spent = whole, work, False

    def tick(self) -> None:
        super().tick()
        try:
            self._whole.tick()
            if self.ticks > self._work:
                raise StopError("the work allowed for that is spent")
        except StopError:
            self.is_spent = True
            raise


def is_address_space_limited() -> bool:
    """As by `ulimit -v`."""
    if sys.platform == "win32":
        return False
    import resource

    return resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY


def _can_reserve(size: int) -> bool:
    """Whether so much address space is free. Native code would abort where this only fails."""
    try:
        mmap.mmap(-1, size, access=mmap.ACCESS_COPY).close()
    except (OSError, OverflowError):
        return False
    return True


def memory_allowance() -> int:
    """The bytes that a search may take: less on a small machine, or in a small container."""
    allowance = MAX_MEMORY
    with suppress(OSError, ValueError):
        allowance = min(allowance, int(Path("/sys/fs/cgroup/memory.max").read_text()) * 3 // 4)
    while allowance > 2**20 and not _can_reserve(allowance * 4 // 3):
        allowance = allowance * 3 // 4
    return allowance
