"""Sets of states, each with some of the values of its clocks."""

from collections.abc import Iterable

from ...clocks.clocks import Bound
from ...clocks.passing import Federation, Passing


class ZoneSet:
    """`zones` has no empty entry."""

    def __init__(self, passing: Passing, zones: Iterable[tuple[int, Federation]]) -> None:
        self._passing = passing
        self.zones = {node: own for node, own in zones if own}

    def __bool__(self) -> bool:
        return bool(self.zones)

    def __and__(self, other: "ZoneSet") -> "ZoneSet":
        common, theirs = self._passing.common, other.zones
        shared = ((n, common(own, theirs[n])) for n, own in self.zones.items() if n in theirs)
        return ZoneSet(self._passing, shared)

    def __or__(self, other: "ZoneSet") -> "ZoneSet":
        both = self.zones | other.zones
        for node in self.zones.keys() & other.zones.keys():
            both[node] = self._passing.joined(other.zones[node], self.zones[node])
        return ZoneSet(self._passing, both.items())

    def __sub__(self, other: "ZoneSet") -> "ZoneSet":
        without, theirs = self._passing.without, other.zones
        left = (
            (n, without(own, theirs[n]) if n in theirs else own) for n, own in self.zones.items()
        )
        return ZoneSet(self._passing, left)

    def in_states(self, nodes: Iterable[int]) -> "ZoneSet":
        return ZoneSet(self._passing, ((node, self.zones.get(node, ())) for node in nodes))

    def meeting(self, guards: Iterable[tuple[int, tuple[Bound, ...]]]) -> "ZoneSet":
        """The part in which a state's clocks meet one of the guards that are given for it."""
        passing, found = self._passing, dict[int, Federation]()
        for node, guard in guards:
            parts = (passing.enabled(zone, guard) for zone in self.zones.get(node, ()))
            found[node] = passing.joined(filter(None, parts), found.get(node, ()))
        return ZoneSet(passing, found.items())
