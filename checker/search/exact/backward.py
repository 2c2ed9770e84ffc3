"""The states and clock values from which a goal cannot be reached.

It works back from the goal, and takes what leads there out of what is left. Where a short timer
goes round inside a long one, each turn would take out one more slice. Such states are set aside,
and are taken out whole if it can be shown that mere waiting leads to the goal.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Mapping

from ...clocks import zones
from ...clocks.clocks import Stopwatch
from ...clocks.passing import Federation, Passing
from ...clocks.zones import Zone
from ...world.actions import DeliverMessage, FireDeadline, WorldAction
from .graph import Edge, Graph

_SLICES = (8, 64, 512)  # that one state may lose before it is set aside, in each round


class Backward:
    """`left` is the answer. If it is not `is_exact`, it may lack some."""

    def __init__(
        self,
        graph: Graph,
        passing: Passing,
        reached: Mapping[int, Federation],
        edges: Iterable[Edge],
        tick: Callable[[], None],
    ) -> None:
        self._graph, self._passing, self._tick = graph, passing, tick
        self.left, self.is_exact = dict(reached), True
        self._incoming: dict[int | None, list[Edge]] = {}
        for edge in edges:
            self._incoming.setdefault(edge.target, []).append(edge)
        self._todo, self._slices = deque[tuple[int, Zone]](), Counter[int]()

    def run(self, goal: Mapping[int, Federation]) -> None:
        for node, own in goal.items():
            for zone in own:
                self._take_out(node, self._passing.waiting_for(zone, self._graph.dials[node]))
        for most in _SLICES:
            while (aside := self._spread(most)) and (waiting := self._only_waiting(aside)):
                for node in waiting:
                    self._take_out_whole(node)
        if self._todo:
            self.is_exact = False
            for node, _ in list(self._todo):
                self._take_out_whole(node)
            self.run({})

    def _spread(self, most: int) -> set[int]:
        """Gives the states that it has set aside. Their slices stay in the queue."""
        todo, aside, before = self._todo, [], self._passing.before
        while todo:
            node, zone = todo.pop()
            if self._slices[node] > most and node in self.left:
                aside.append((node, zone))
                continue
            self._tick()
            for edge in self._incoming.get(node, ()):
                if edge.source in self.left and (leading := before(zone, edge.passage)):
                    self._take_out(edge.source, leading)
        todo += (entry for entry in aside if entry[0] in self.left)
        return {node for node, _ in todo}

    def _take_out(self, node: int, zone: Zone) -> None:
        if (own := self.left.get(node)) and (rest := self._passing.without(own, (zone,))) != own:
            if rest:
                self.left[node] = rest
                self._slices[node] += 1
                self._todo.appendleft((node, zone))
            else:
                self._take_out_whole(node)

    def _take_out_whole(self, node: int) -> None:
        if self.left.pop(node, None):
            self._todo.append((node, zones.everything(len(self._graph.dials[node].clocks))))

    def _only_waiting(self, aside: set[int]) -> set[int]:
        """States in which some deadline's clock runs on, whatever is due, until the goal is near.

        That clock cannot pass its deadline, so as long as time passes the waiting has an end.
        """
        dials = self._graph.dials
        clocks = {
            dials[n].clocks[t.clock - 1]: None for n in sorted(aside) for t in dials[n].timers
        }
        return next(filter(None, map(self._outlasted_by, clocks)), set())

    def _outlasted_by(self, clock: Stopwatch) -> set[int]:
        import networkx as nx

        dials = self._graph.dials
        choices = {
            node: self._when_due(node, clock)
            for node in self.left
            if any(dials[node].clocks[t.clock - 1] == clock for t in dials[node].timers)
        }
        at_once: nx.DiGraph[int | None] = nx.DiGraph(
            (edge.source, edge.target)
            for groups in choices.values()
            for edges in groups
            for edge in edges
            if edge.passage.source.is_urgent or 0 in edge.passage.source.ceilings[1:]
        )
        stalled = {
            n for part in nx.strongly_connected_components(at_once) for n in part if len(part) > 1
        }
        waiting = choices.keys() - stalled - set(nx.nodes_with_selfloops(at_once))
        while lost := {
            node
            for node in waiting
            if not all(any(edge.target in waiting for edge in edges) for edges in choices[node])
        }:
            self._tick()
            waiting -= lost
        return waiting

    def _when_due(self, node: int, clock: Stopwatch) -> list[list[Edge]]:
        """Of each action that can fall due and may miss the goal, the ways that keep `clock`."""
        groups: dict[tuple[WorldAction, object], list[Edge]] = {}
        for edge in self._graph.edges(node):
            if _can_fall_due(edge):
                groups.setdefault((edge.move.action, edge.passage.guard), []).append(edge)
        return [
            [edge for edge in edges if _keeps(edge, clock)]
            for edges in groups.values()
            if not any(map(self._settles, edges))
        ]

    def _settles(self, edge: Edge) -> bool:
        """Whether it leads out of what is left, wherever it can be taken."""
        passing = self._passing
        reached = tuple(
            filter(None, (passing.after(z, edge.passage) for z in self.left[edge.source]))
        )
        if not reached or edge.target is None:
            return not reached
        return edge.target not in self.left or not passing.common(reached, self.left[edge.target])


def _can_fall_due(edge: Edge) -> bool:
    action = edge.move.action
    if isinstance(action, DeliverMessage) and action.channel.queue:
        return Stopwatch(action.channel.queue, action.place) in edge.passage.source.clocks
    is_fixed = isinstance(action, FireDeadline) and action.deadline.seconds is not None
    return is_fixed or edge.passage.source.is_urgent


def _keeps(edge: Edge, clock: Stopwatch) -> bool:
    clocks, origins = edge.passage.target.clocks, edge.passage.origins
    return clock in clocks and origins[clocks.index(clock) + 1] != 0
