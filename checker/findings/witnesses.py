"""The runs that show findings. A finding that no real clock and values can show is undecided."""

from collections.abc import Collection, Iterable, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from ..clocks.clocks import Bound
from ..clocks.schedule import NO_REPEATS, Repeats
from ..report import Trace
from ..search.budget import UndecidedError
from ..search.space import UntimedSpace
from ..traces.narrate import narrate
from ..world.actions import CompareOrders, DeliverMessage
from ..world.moves import Move
from ..world.world import Run, World, WorldState

FOR_SOME_AMOUNTS = "for some amounts, but this is not proved for all"


class Witness(NamedTuple):
    trace: Trace
    last: Move
    end: WorldState  # among the states of the search
    real_end: WorldState  # with real values in place of unknowns


class Witnesses:
    """Each method gives None only if it is proved that there is no such run."""

    def __init__(self, world: World, space: Any) -> None:
        self._world, self._space = world, space
        self.approximations: dict[str, None] = {}

    def of_states(self, target: Any, via: Any = None, within: Any = None) -> Witness | None:
        """A shortest run to `target`. If given, it passes `via` and then stays `within`."""
        raise NotImplementedError

    def of_moves(self, target: Any, moves: Collection[Move], is_one: Any) -> Witness | None:
        """One that ends with one of `moves`, of which `is_one` holds, made in `target`."""
        raise NotImplementedError

    def real_moves(self) -> Collection[Move]:
        """Those that the search has fired, less any that are proved never to be."""
        return self._space.fired  # type: ignore[no-any-return]

    def is_reached(self, states: Any, about: str, moves: Collection[Move] = ()) -> bool:
        """With one of `moves` made there. `about` words the claim, in case it is left open."""
        return bool(states)

    def is_too_late(self, states: Any, hopeless: Any) -> bool:
        """Whether one of `states`, with no deadline armed, leads to `hopeless` if a time passes."""
        return False

    def must_race(self, states: Any, goal: Any) -> bool:
        """Whether one of `states` gets to `goal` only if a duration ends before a time comes."""
        return False

    def at_rest(self, states: Any) -> Any:
        """Those of `states` that may show a finding about progress."""
        return states

    def vouch(self, goal: Any, missing: Any, fair: bool, about: str) -> None:
        """Note it as an approximation, unless all states but `missing` are sure to reach `goal`."""

    def onward(self, state: WorldState, within: Any) -> Iterable[WorldState]:
        """Where guaranteed steps lead from a state of `within` that misses some goal."""
        successors = self._world.successors(state)
        return (there for move, targets in successors if move.fair for there in targets[:1])


class UntimedWitnesses(Witnesses):
    _space: UntimedSpace[Any]

    def __init__(self, world: World, space: UntimedSpace[Any]) -> None:
        super().__init__(world, space)
        self._between = cache(self._move_between)  # traces begin alike

    def of_states(self, target: Any, via: Any = None, within: Any = None) -> Witness:
        return told(self._world, self._follow(self._space.path(target, via, within)))

    def of_moves(self, target: Any, moves: Collection[Move], is_one: Any) -> Witness:
        run = self._follow(path := self._space.path(target))
        process = next(iter(moves)).action.process
        last = next(
            (move, targets[0])
            for move, targets in self._world.successors(path[-1])
            if targets and move.action.process in process.kin and is_one(move)
        )
        return told(self._world, [*run, last])

    def _follow(self, path: Sequence[WorldState]) -> Run:
        return [(self._between(here, there), there) for here, there in pairwise(path)]

    def _move_between(self, here: WorldState, there: WorldState) -> Move:
        return next(move for move, targets in self._world.successors(here) if there in targets)


def told(
    world: World,
    run: Run,
    endings: Iterable[Sequence[Bound]] = ((),),
    repeats: Repeats = NO_REPEATS,
) -> Witness:
    """Raises UndecidedError unless it is a real run, after which the clocks can meet an ending."""
    whole = [*run, *_swapped(world, *run[-1])]
    trace = next(filter(None, (narrate(world, whole, ending, repeats) for ending in endings)), None)
    if trace is None:
        raise UndecidedError("no clock allows the shortest run to it")
    if trace.assumes:
        raise UndecidedError(f"the shortest run to it assumes that {trace.assumes[0]}")
    return Witness(trace, *run[-1], run[-1][1])


def _swapped(world: World, move: Move, state: WorldState) -> Run:
    """After two orders are compared, the two arrivals of the swapped one."""
    action = move.action
    if not (isinstance(action, CompareOrders) and move.endings):
        return []
    runs: list[tuple[Run, WorldState]] = [([], state)]
    for place, step in zip((action.later, action.earlier), move.endings[1].steps, strict=True):
        arrival = DeliverMessage(action.process, action.channel, place)
        longer = [
            ([*run, (made, targets[0])], targets[0])
            for run, here in runs
            for made, targets in world.successors(here)
            if isinstance(made.action, DeliverMessage) and made.action == arrival and targets
            if made.step and (made.step.outcome, made.step.after) == (step.outcome, step.after)
        ]
        if not longer:
            break  # a full queue, or another machine's `always`, comes between
        runs = longer
    return runs[0][0]
