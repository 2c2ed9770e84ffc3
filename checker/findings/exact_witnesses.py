"""The runs that show findings, where the search knows the values of the clocks."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from ...spec.readers.common import reachable
from ..clocks import zones
from ..clocks.appointments import appointments
from ..search.budget import UndecidedError
from ..search.exact.graph import Edge
from ..search.exact.routes import Aim
from ..search.exact.search import ExactSearch
from ..search.exact.zone_sets import ZoneSet
from ..world.actions import FireDeadline
from ..world.moves import Move
from ..world.world import Run, World, WorldState
from .witnesses import Witness, Witnesses, told

_VISITS = 50_000  # of zones, to find the trace of a finding
_FEW_VISITS = 1_000  # to confirm what a pass takes to be possible


class ExactWitnesses(Witnesses):
    _space: ExactSearch

    def __init__(self, space: ExactSearch) -> None:
        super().__init__(space.world, space)

    def of_states(self, target: Any, via: Any = None, within: Any = None) -> Witness | None:
        """A run that ends between two deadlines of one moment shows least, so it comes last."""
        dials = self._space.graph.dials
        resting = target.meeting((node, dials[node].at_rest) for node in target.zones)
        if resting and resting.zones != target.zones:
            with suppress(UndecidedError):
                if witness := self._find(Aim(resting, via, within)):
                    return witness
        return self._find(Aim(target, via, within))

    def of_moves(self, target: Any, moves: Collection[Move], is_one: Any) -> Witness | None:
        return self._find(Aim(target, moves=set(moves)))

    def is_reached(self, states: ZoneSet, about: str, moves: Collection[Move] = ()) -> bool:
        try:
            return self._way(Aim(states, moves=set(moves)), is_needed=False) is not None
        except UndecidedError:
            if about:
                self.approximations[f"whether {about} was not decided"] = None
            return True

    def is_too_late(self, states: ZoneSet, hopeless: ZoneSet) -> bool:
        every, outgoing = self._space.graph.states, self._space.routes.outgoing
        return any(
            edge.target in hopeless.zones and every[edge.target].passed > every[node].passed
            for node in states.zones
            if not any(appointments(self._world, every[node], None))
            for edge in outgoing.get(node, ())
            if edge.target is not None
        )

    def must_race(self, states: ZoneSet, goal: ZoneSet) -> bool:
        every, backwards = self._space.graph.states, list[tuple[int | None, int | None]]()
        for edge in self._space.edges:
            action = edge.move.action
            takes_time = isinstance(action, FireDeadline) and action.deadline.seconds
            if not (takes_time and any(appointments(self._world, every[edge.source], None))):
                backwards.append((edge.target, edge.source))
        return not states.zones.keys() <= reachable(goal.zones, backwards)

    def at_rest(self, states: ZoneSet) -> ZoneSet:
        """A deadline that is due is as good as fired: the state after it shows the same."""
        space, dials = self._space, self._space.graph.dials
        states -= space.overflowed
        partly = (space.reachable.in_states(states.zones) - states).zones
        resting = states.meeting((node, dials[node].at_rest) for node in partly)
        return resting | states.in_states(node for node in states.zones if node not in partly)

    def vouch(self, goal: ZoneSet, missing: ZoneSet, fair: bool, about: str) -> None:
        if not self._space.is_progress_exact:
            self.approximations[f"{about} at some times, but this is not proved for all"] = None

    def onward(self, state: WorldState, within: ZoneSet) -> Iterator[WorldState]:
        graph = self._space.graph
        for edge in self._space.routes.outgoing.get(graph.number(state), ()):
            if edge.move.fair and edge.target in within.zones:
                yield graph.states[edge.target]

    def _find(self, aim: Aim) -> Witness | None:
        way = self._way(aim, is_needed=True)
        return None if way is None else self._witness(aim, way)

    def _way(self, aim: Aim, is_needed: bool) -> list[Edge] | None:
        return self._space.routes.find(aim, _VISITS if is_needed else _FEW_VISITS)

    def _witness(self, aim: Aim, way: list[Edge]) -> Witness:
        return self._told(self._world, self._run(way), aim, way)

    def _run(self, way: list[Edge]) -> Run:
        states = self._space.graph.states
        return [(edge.move, states[edge.target]) for edge in way if edge.target is not None]

    def _told(self, world: World, run: Run, aim: Aim, way: list[Edge]) -> Witness:
        """`run` is `way` as `world` has it."""
        end = way[-1].target
        assert end is not None
        repeats = {number: edge.repeat for number, edge in enumerate(way, 1) if edge.repeat}
        endings = () if aim.moves else aim.target.zones[end]
        witness = told(world, run, [tuple(zones.bounds(zone)) for zone in endings] or [()], repeats)
        return witness._replace(end=self._space.graph.states[end])
