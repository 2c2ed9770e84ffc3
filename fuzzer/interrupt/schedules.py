"""The schedules of one pair of requests, in a fixed order.

How many places there are to pause at shows only in the race, for a request that meets another may
take other branches. So each schedule is drawn after the one before it has been run.
"""

from collections.abc import Iterator

from .races import Schedule, Unit

_MOST_PAUSES: dict[Unit, int] = {"statement": 80, "line": 80, "turn": 9}
_MOST_DOUBLE = 20  # statements of each request, among which both are paused
_TRIES_BY_CHANCE = 3  # where the race is out of our hands, as in another process


def single_pauses(unit: Unit, firsts: tuple[int, ...]) -> Iterator[Schedule]:
    """One request stops at each place in turn, while the other runs."""
    for first in firsts:
        for pause in range(1, _MOST_PAUSES[unit] + 1):
            yield (schedule := Schedule(unit, first, (pause,)))
            if not schedule.reached:
                break


def double_pauses(firsts: tuple[int, ...]) -> Iterator[Schedule]:
    """The other stops too, while the first runs to its end."""
    for first in firsts:
        for pause in range(2, _MOST_DOUBLE + 1):
            for answer in range(2, _MOST_DOUBLE + 1):
                yield (schedule := Schedule("statement", first, (pause, answer)))
                if schedule.reached < 2:
                    break
            if not schedule.reached:
                break


def by_chance() -> Iterator[Schedule]:
    for _ in range(_TRIES_BY_CHANCE):
        yield Schedule("chance")
