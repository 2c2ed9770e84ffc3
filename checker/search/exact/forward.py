"""All the states and clock values that can be reached from some.

A short timer that goes round inside a long one makes a zone for each turn. Past a limit, a state's
zones are therefore widened into one, so that the cost does not depend on the units. The result then
has values that no run reaches, but each trace is sought exactly, so no finding rests on them.
"""

from collections import Counter, deque
from collections.abc import Container, Iterable

from ...clocks import zones
from ...clocks.passing import Federation, Passing
from ...clocks.zones import Zone
from .graph import Edge, Graph

_MOST_ZONES = 64  # that one state gets, before they are widened
_FEW_ZONES = 4  # the same, once the search as a whole has had many
_ZONES_IN_ALL = 20_000  # beyond one for each state
_FEW_IN_ALL = 100  # the same, before the age of messages is left open
_HULLS = 3  # that are tried before bounds are dropped


class Forward:
    def __init__(
        self,
        graph: Graph,
        passing: Passing,
        seeds: Iterable[tuple[int, Zone]],
        within: Container[int] | None = None,
    ) -> None:
        self._graph, self._passing, self._within = graph, passing, within
        self.zones: dict[int, Federation] = {}
        self.taken: dict[Edge, None] = {}  # with those that a full queue holds back
        self.is_widened = False
        self._todo = deque[tuple[int, Zone]]()
        self._added, self._hulls, self._surplus = Counter[int](), Counter[int](), 0
        for node, zone in seeds:
            self._add(node, zone)

    def run(self, most_states: float) -> bool:
        """Go on until it has more states than that. True if it is complete."""
        todo, taken, within = self._todo, self.taken, self._within
        after = self._passing.after
        while todo and len(self.zones) <= most_states:
            node, zone = todo.popleft()
            if zone in self.zones[node]:  # or else a larger one has taken its place
                for edge in self._graph.edges(node):
                    if reached := after(zone, edge.passage):
                        taken[edge] = None
                        if edge.target is not None and (within is None or edge.target in within):
                            self._add(edge.target, reached)
        return not todo

    def _add(self, node: int, zone: Zone) -> None:
        known = self.zones.get(node, ())
        if self._surplus > _FEW_IN_ALL:
            zone = self._passing.with_older_messages(zone, self._graph.dials[node])
        if (grown := self._passing.added(known, zone)) == known:
            return
        if known:
            self._added[node] += 1
            self._surplus += 1
            most = _MOST_ZONES if self._surplus < _ZONES_IN_ALL + len(self.zones) else _FEW_ZONES
            if self._added[node] > most:
                grown = (self._widened(node, known, zone),)
        self.zones[node] = grown
        if len(grown) <= len(known):  # what follows from those that it replaces is wasted work
            self._todo.appendleft((node, grown[-1]))
        else:
            self._todo.append((node, grown[-1]))

    def _widened(self, node: int, known: Federation, zone: Zone) -> Zone:
        self.is_widened = True
        self._hulls[node] += 1
        wide = zones.hull((*known, zone))
        if self._hulls[node] > _HULLS:
            wide = zones.widened(zones.hull(known), wide)
        return self._passing.waited(wide, self._graph.dials[node])
