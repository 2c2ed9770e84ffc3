"""What a rule can know of the instances of `many` machines, at one point of a history."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from .candidates import Belief


class Census(NamedTuple):
    """It is as large as the instances are different, and not as they are many."""

    groups: frozenset[tuple[tuple[str, Belief], int]] = frozenset()
    is_whole: bool = False  # there is no instance that the log has not shown

    def of(self, machine: str) -> Iterator[tuple[Belief, int]]:
        return ((belief, count) for (name, belief), count in self.groups if name == machine)


class CensusTaker:
    def __init__(self) -> None:
        self._counts = Counter[tuple[str, Belief]]()
        self._beliefs: dict[int, tuple[str, Belief]] = {}

    def note(self, lane: int, machine: str, belief: Belief) -> None:
        if before := self._beliefs.get(lane):
            self._counts -= Counter([before])
        self._beliefs[lane] = machine, belief
        self._counts[machine, belief] += 1

    def census(self, is_whole: bool) -> Census:
        return Census(frozenset(self._counts.items()), is_whole)
