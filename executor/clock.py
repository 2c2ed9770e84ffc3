"""Time comes only from a clock that the caller gives."""

import time
from typing import Protocol


class Clock(Protocol):
    def now(self) -> float:
        """POSIX seconds."""


class SystemClock:
    now = staticmethod(time.time)


class FakeClock:
    """A clock that moves only when it is told to, so that tests need not wait."""

    def __init__(self, start: float = 0.0) -> None:
        self._now = float(start)

    def now(self) -> float:
        return self._now

    def advance(self, seconds: float) -> None:
        if not seconds >= 0:
            raise ValueError(f"a clock cannot advance by {seconds} seconds")
        self._now = round(self._now + seconds, 9)
