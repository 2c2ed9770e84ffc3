"""Rounds of short deadlines inside a long one, which a run can skip instead of taking each.

A poll every second inside a week's timeout takes 604,800 steps to reach it. If one round of
deadlines leads back to the same state, with the short clocks as they were, so does every further
round until a long clock is due. Those rounds only add their time to the long clocks.
"""

from collections.abc import Sequence
from math import isqrt
from typing import NamedTuple

from ..world.actions import FireDeadline
from ..world.moves import Move
from . import zones
from .clocks import Bound, TimedMove
from .zones import Zone

_FEW = 50  # rounds, which a trace still shows one by one


class Repeat(NamedTuple):
    """The last `steps` are taken so many more `times`."""

    steps: int
    times: int
    period: int  # microseconds


def is_idle(move: Move) -> bool:
    """Whether it needs nobody, and leaves nothing but its actions."""
    action, step = move.action, move.step
    if not (isinstance(action, FireDeadline) and action.deadline.seconds is not None and step):
        return False
    is_same = move.before is not None and step.after.data == move.before.data
    return is_same and not (move.assumed or move.failed or step.sends or step.spawned)


def skipping(before: Zone, round: Sequence[TimedMove], after: Zone) -> tuple[Repeat, Zone] | None:
    """For idle moves that lead from a state back to it, each time right after the same move."""
    size = isqrt(len(after))
    origins, limits = list(range(size)), dict[int, int]()
    for move in round:
        for clock, _, limit, _ in move.source.limits:
            limits[origins[clock]] = min(limit, limits.get(origins[clock], limit))
        origins = [origins[origin] for origin in move.origins]
    long = [clock for clock in range(1, size) if origins[clock] == clock]
    short = [clock for clock in range(1, size) if not origins[clock]]
    bounded = [clock for clock in long if clock in limits]
    if not bounded or len(long) + len(short) < size - 1:
        return None
    phases = zones.renumbered(after, short)
    if phases != zones.renumbered(before, short) or not zones.is_one_point(phases):
        return None
    period = zones.least(after, bounded[0]) - zones.least(before, bounded[0])
    if period <= 0:
        return None
    times = min(limits[clock] - zones.least(after, clock) for clock in bounded) // period - 2
    in_time = [Bound(clock, 0, limits[clock], False) for clock in bounded]
    later = zones.constrained(zones.shifted(after, long, times * period), in_time)
    return (Repeat(len(round), times, period), later) if times > _FEW and later else None
