"""A shortest way that the clocks allow. Nothing is widened here, so to find none is proof."""

import heapq
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import count
from typing import NamedTuple

from ...clocks import zones
from ...clocks.clocks import TimedMove
from ...clocks.passing import Passing
from ...clocks.repeats import is_idle, skipping
from ...clocks.zones import Zone
from ...world.moves import Move
from ..budget import UndecidedError
from .graph import Edge, Graph
from .zone_sets import ZoneSet

_LONGEST_ROUND = 24  # moves
_RECENT = 12  # of a state's zones, those in which a new one is looked for


class Aim(NamedTuple):
    target: ZoneSet
    via: ZoneSet | None = None  # if given, the way passes these states, and then stays `within`
    within: ZoneSet | None = None
    moves: Collection[Move] = ()  # if given, it ends with one of these, made in `target`

    def has_passed(self, node: int, before: bool) -> Iterator[bool]:
        """Whether `via` is behind a way that comes to `node`: each answer that is open to it."""
        if before:
            if self.within is None or node in self.within.zones:
                yield True
        elif self.via is None:
            yield True
        else:
            yield from (True, False) if node in self.via.zones else (False,)


class _Visit(NamedTuple):
    node: int
    has_passed: bool
    zone: Zone
    length: int
    edge: Edge | None
    before: "_Visit | None"


class Routes:
    def __init__(
        self, graph: Graph, passing: Passing, taken: Iterable[Edge], tick: Callable[[], None]
    ) -> None:
        self._graph, self._passing, self._tick = graph, passing, tick
        self.outgoing: dict[int, list[Edge]] = {}
        self._sources: dict[int, list[int]] = {}
        for edge in taken:
            if edge.target is not None:
                self.outgoing.setdefault(edge.source, []).append(edge)
                self._sources.setdefault(edge.target, []).append(edge.source)

    def distances(self, aim: Aim) -> dict[int, int]:
        """For each state from which there is a way, the fewest moves that it can have."""
        distances = dict.fromkeys(aim.target.zones, 0)
        for node in (todo := list(distances)):
            for source in self._sources.get(node, ()):
                if source not in distances:
                    distances[source] = distances[node] + 1
                    todo.append(source)
        return distances

    def find(self, aim: Aim, most_visits: int) -> list[Edge] | None:
        """Past `most_visits` it heads straight for the target, and takes any way that it finds."""
        distances = self.distances(aim)
        most_visits += 2 * len(distances)
        try:
            return self._search(aim, distances, most_visits, lambda done, left: (done + left, 0))
        except UndecidedError:
            return self._search(aim, distances, most_visits, lambda done, left: (left, -done))

    def _search(
        self,
        aim: Aim,
        distances: Mapping[int, int],
        most_visits: int,
        rank: Callable[[int, int], tuple[int, int]],
    ) -> list[Edge] | None:
        graph, passing, order = self._graph, self._passing, count()
        queue: list[tuple[tuple[int, int], int, _Visit]] = []
        seen: dict[tuple[int, bool], list[Zone]] = {}
        exactly: set[tuple[int, bool, Zone]] = set()

        def offer(node: int, zone: Zone, edge: Edge | None, before: _Visit | None) -> None:
            length = before.length + 1 if before else 0
            for has_passed in aim.has_passed(node, bool(before and before.has_passed)):
                visit = _Visit(node, has_passed, zone, length, edge, before)
                heapq.heappush(queue, (rank(length, distances[node]), next(order), visit))

        for seed in filter(distances.__contains__, graph.seeds):
            offer(seed, passing.start(graph.dials[seed]), None, None)
        while queue:
            node, has_passed, zone, *_ = visit = heapq.heappop(queue)[2]
            known = seen.setdefault((node, has_passed), [])
            if visit[:3] in exactly or any(zones.includes(z, zone) for z in known[-_RECENT:]):
                continue
            self._tick()
            if len(exactly) > most_visits:
                raise UndecidedError(
                    f"no run to it was found in {most_visits:,} steps of the clock"
                )
            known.append(zone)
            exactly.add((node, has_passed, zone))
            if has_passed and (last := self._ending(aim, node, zone)) is not None:
                return [*_edges(visit), *last]
            if skipped := self._skipped(visit):
                offer(node, skipped[1], skipped[0], visit.before)
            for edge in self.outgoing.get(node, ()):
                if edge.target is None or edge.target not in distances:
                    continue
                if reached := passing.after(zone, edge.passage):
                    offer(edge.target, reached, edge, visit)
        return None

    def _skipped(self, visit: _Visit) -> tuple[Edge, Zone] | None:
        """If it ends a round of idle moves, its last move with many more such rounds."""
        if not visit.edge or visit.edge.repeat or self._graph.world.values.has_deadline_variables:
            return None
        moves, earlier = list[TimedMove](), visit
        while earlier.edge and earlier.before and len(moves) < _LONGEST_ROUND:
            if earlier.edge.repeat or not is_idle(earlier.edge.move):
                return None
            moves.append(earlier.edge.passage)
            earlier = earlier.before
            is_round = earlier.edge == visit.edge and earlier.has_passed == visit.has_passed
            if is_round and (found := skipping(earlier.zone, moves[::-1], visit.zone)):
                return visit.edge._replace(repeat=found[0]), found[1]
        return None

    def _ending(self, aim: Aim, node: int, zone: Zone) -> list[Edge] | None:
        """The last move, if `aim` asks for one. None if the way cannot end here."""
        if node not in aim.target.zones:
            return None
        if not (there := self._passing.common((zone,), aim.target.zones[node])):
            return None
        if not aim.moves:
            return []
        for edge in self.outgoing.get(node, ()):
            if edge.move in aim.moves and any(self._passing.after(z, edge.passage) for z in there):
                return [edge]
        return None


def _edges(visit: _Visit) -> list[Edge]:
    edges = []
    while visit.before and visit.edge:
        edges.append(visit.edge)
        visit = visit.before
    return edges[::-1]
