"""Arguments that are wrong fail at once, and say what would be right."""

import inspect
import math
from datetime import datetime
from typing import Any

from .clock import Clock, SystemClock

_SKEW = 60.0  # seconds by which the application's clock may be ahead of ours


def id_of(id: object) -> str:
    """A number or a UUID stands for its text."""
    if type(id) is str:
        return id
    if id is None or isinstance(id, bool | bytes | dict | list | set):
        hint = "; a new row has none until it is flushed" if id is None else ""
        raise ValueError(f"an id must be text, a number or a UUID, not {id!r:.40}{hint}")
    return str(id)


def seconds(name: str, value: object, *, zero: bool = True) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise TypeError(f"`{name}` must be a number of seconds, not {value!r:.40}")
    if math.isnan(value) or value < 0 or (value == 0 and not zero):
        least = "0 or more" if zero else "more than 0"
        raise ValueError(f"`{name}` must be {least} seconds, not {value}")
    return value


def positive(name: str, value: object) -> int:
    if type(value) is not int or value < 1:
        raise ValueError(f"`{name}` must be a whole number from 1, not {value!r:.40}")
    return value


def past_time(name: str, value: object, now: float) -> float:
    if isinstance(value, datetime):
        if value.utcoffset() is None:
            raise ValueError(
                f"`{name}` has no time zone; give it one, as with `.replace(tzinfo=UTC)`"
            )
        value = value.timestamp()
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        raise TypeError(f"`{name}` must be a datetime or POSIX seconds, not {value!r:.40}")
    if value > now + _SKEW:
        raise ValueError(
            f"`{name}` is {value - now:,.0f} seconds in the future; is it in milliseconds?"
        )
    return min(float(value), now)


def clock_of(clock: Any) -> Clock:
    if clock is None:
        return SystemClock()
    if not callable(getattr(clock, "now", None)):
        raise TypeError("`clock` must have a method `now`, which gives POSIX seconds")
    found: Clock = clock
    return found


def check_on_step(on_step: object) -> None:
    if on_step is not None and not callable(on_step):
        raise TypeError(f"`on_step` must be a function, not {type(on_step).__name__}")
    if inspect.iscoroutinefunction(on_step):
        raise TypeError(
            "`on_step` must be a plain function, for a worker calls it too; "
            "it gets a synchronous connection even from an async session"
        )
