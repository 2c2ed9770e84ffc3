"""A search whose sets hold, for each state, the values that its clocks can have there."""

from collections.abc import Callable, Collection, Iterable
from functools import cached_property

from ....spec.model.definition import Term
from ...clocks.passing import Passing
from ...world.channels import Buffer
from ...world.conditions import states_where
from ...world.moves import Move
from ...world.process import Process
from ...world.tags import Tag
from ...world.world import World
from ..budget import Budget, GaveUpError
from .backward import Backward
from .forward import Forward
from .graph import Edge, Graph
from .routes import Routes
from .zone_sets import ZoneSet

_ENTRIES_A_TICK = 50  # of the matrices that it works out
_ENTRIES_A_STATE = 300  # that it may work out, on top of its allowance


class ExactSearch:
    def __init__(self, world: World, budget: Budget, allowance: int) -> None:
        """`allowance` limits its work on clocks, in entries of matrices."""
        self._allowance = allowance
        self.world, self._budget, self._entries = world, budget, 0
        self.graph, self.passing = Graph(world, budget.tick), Passing(self._charge)
        dials = self.graph.dials
        seeds = [(seed, self.passing.start(dials[seed])) for seed in self.graph.seeds]
        self._forward = Forward(self.graph, self.passing, seeds)
        self.complete = False
        self.is_progress_exact = True

    def run(self, most_states: float) -> None:
        """It can go on with a higher limit, until the first question is asked."""
        self.complete = self._forward.run(most_states + len(self.graph.seeds))

    @property
    def is_widened(self) -> bool:
        """Some of the clock values that it has may not be reachable."""
        return self._forward.is_widened

    @cached_property
    def count(self) -> int:
        return len(self.reachable.zones)

    @cached_property
    def found(self) -> ZoneSet:
        """The states before the start too."""
        return ZoneSet(self.passing, self._forward.zones.items())

    @cached_property
    def reachable(self) -> ZoneSet:
        states, is_started = self.graph.states, self.world.is_started
        return self.found.in_states(n for n in self.found.zones if is_started(states[n]))

    @cached_property
    def initial(self) -> ZoneSet:
        started = self.reachable.zones
        return ZoneSet(
            self.passing,
            (
                (edge.target, (self.passing.start(edge.passage.target),))
                for edge in self.edges
                if edge.source not in started and edge.target in started
            ),
        )

    @cached_property
    def edges(self) -> list[Edge]:
        """Those that are taken."""
        return [edge for edge in self._forward.taken if edge.target is not None]

    @cached_property
    def routes(self) -> Routes:
        return Routes(self.graph, self.passing, self.edges, self._budget.tick)

    @cached_property
    def fired(self) -> dict[Move, list[Edge]]:
        found: dict[Move, list[Edge]] = {}
        for edge in self.edges:
            found.setdefault(edge.move, []).append(edge)
        return found

    @cached_property
    def held(self) -> dict[Move, None]:
        return dict.fromkeys(edge.move for edge in self._without_room)

    @cached_property
    def blocked(self) -> ZoneSet:
        return self._enabling(self._without_room) | self.overflowed

    @cached_property
    def overflowed(self) -> ZoneSet:
        """The states in which some messages are never to arrive, for their queue had no room."""
        states = self.graph.states
        return self.found.in_states(node for node in self.found.zones if states[node].overflowed)

    def holding(self, buffer: Buffer, start: int, fits: Callable[[str, Tag], bool]) -> ZoneSet:
        queues = ((n, self.graph.states[n].buffers[buffer.number]) for n in self.found.zones)
        return self.found.in_states(
            node for node, queue in queues if any(fits(m.event, tag) for m, _, tag in queue[start:])
        )

    def where(self, term: Term, truth: bool) -> ZoneSet:
        found = states_where(self.world, self.graph.states, term, truth)
        return self.found.in_states(sorted(found))

    def enabling(self, moves: Collection[Move]) -> ZoneSet:
        return self._enabling(edge for move in moves for edge in self.fired[move])

    def leaves(self, states: ZoneSet, process: Process) -> Iterable[int]:
        own = (self.graph.states[node].processes[process.number] for node in states.zones)
        actives = {each.machine.active for each in own}
        return {leaf.index for active in actives for leaf in process.chart.leaves(active)}

    def forward(self, seed: ZoneSet, within: ZoneSet) -> ZoneSet:
        seeds = [(node, zone) for node, own in seed.zones.items() for zone in own]
        onward = Forward(self.graph, self.passing, seeds, within.zones)
        onward.run(len(self.found.zones))
        return ZoneSet(self.passing, onward.zones.items()) & self.found

    def cannot_reach(self, goal: ZoneSet, fair: bool, near: Collection[Process]) -> ZoneSet:
        edges = [edge for edge in self.edges if edge.move.fair or not fair]
        search = Backward(self.graph, self.passing, self.reachable.zones, edges, self._budget.tick)
        search.run(goal.zones)
        self.is_progress_exact &= search.is_exact
        return ZoneSet(self.passing, search.left.items())

    @cached_property
    def _without_room(self) -> list[Edge]:
        states = self.graph.states
        return [
            edge
            for edge in self._forward.taken
            if edge.target is None
            or states[edge.target].overflowed != states[edge.source].overflowed
        ]

    def _enabling(self, edges: Iterable[Edge]) -> ZoneSet:
        return self.found.meeting((edge.source, edge.passage.guard) for edge in edges)

    def _charge(self, entries: int) -> None:
        before, self._entries = self._entries, self._entries + entries
        for _ in range(before // _ENTRIES_A_TICK, self._entries // _ENTRIES_A_TICK):
            self._budget.tick()
        if self._entries > self._allowance + _ENTRIES_A_STATE * len(self.graph.states):
            raise GaveUpError("there are too many ways in which the clocks can stand")
