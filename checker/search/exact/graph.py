"""The states of a world and the moves between them, numbered as a search comes to them."""

from collections.abc import Callable
from typing import NamedTuple

from ...clocks.appointments import is_kept_waiting, with_passing
from ...clocks.clocks import Dial, TimedMove, WorldClocks
from ...clocks.repeats import Repeat
from ...world.moves import Move
from ...world.world import Successors, World, WorldState

NO_CLOCKS = Dial((), (), (), (0,), False)
_NO_TIME = TimedMove(NO_CLOCKS, (), (0,), NO_CLOCKS, False)


class Edge(NamedTuple):
    source: int
    move: Move
    target: int | None  # None: a full queue holds it back
    passage: TimedMove
    repeat: Repeat | None = None  # only in a way: the rounds that it skips after this move


class Graph:
    """It has clocks only if its world is timed."""

    def __init__(self, world: World, tick: Callable[[], None]) -> None:
        self.world, self._tick = world, tick
        self.states: list[WorldState] = []
        self.dials: list[Dial] = []
        self._clocks = WorldClocks(world) if world.is_timed else None
        self._numbers: dict[WorldState, int] = {}
        self._edges: dict[int, list[Edge]] = {}
        self.seeds = [self.number(state) for state in world.unstarted()]

    def number(self, state: WorldState) -> int:
        if (number := self._numbers.setdefault(state, len(self.states))) == len(self.states):
            self.states.append(state)
            self.dials.append(self._clocks.dial(state) if self._clocks else NO_CLOCKS)
        return number

    def edges(self, source: int) -> list[Edge]:
        """Whether or not the clocks allow them."""
        if (edges := self._edges.get(source)) is None:
            self._tick()
            edges = [
                self._edge(source, move, target)
                for move, targets in self._successors(self.states[source])
                for target in (map(self.number, targets) if targets else (None,))
            ]
            self._edges[source] = edges
        return edges

    def _successors(self, state: WorldState) -> Successors:
        world, found = self.world, self.world.successors(state)
        if not (self._clocks and world.values.has_deadline_variables):
            return found
        return [
            (
                move,
                [each for target in targets for each in with_passing(world, state, move, target)],
            )
            for move, targets in found
            if not is_kept_waiting(world, state, move)
        ]

    def _edge(self, source: int, move: Move, target: int | None) -> Edge:
        if not self._clocks:
            return Edge(source, move, target, _NO_TIME)
        after = NO_CLOCKS if target is None else self.dials[target]
        return Edge(source, move, target, self._clocks.passage(self.dials[source], move, after))
