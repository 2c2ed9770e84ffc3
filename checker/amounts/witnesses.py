"""Runs with real values, or the proof that there is none.

The shortest way through the states is tried first, for a fault usually has one that some values
take. Otherwise the Horn solver gets the question in ever finer forms, of which any may give the
proof: on outlines of the states, on the states, and with the clocks too. It is slow to find a run,
so the ways that follow an outline's run, or are only a little longer, are tried in between.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property

from ...spec.model.definition import Transition
from ..findings.exact_witnesses import ExactWitnesses
from ..findings.witnesses import FOR_SOME_AMOUNTS, Witness
from ..search.budget import UndecidedError
from ..search.exact.graph import Edge
from ..search.exact.routes import Aim
from ..search.exact.search import ExactSearch
from ..search.exact.zone_sets import ZoneSet
from ..world.actions import SendDirectly, SendMessage
from ..world.moves import Move
from ..world.real import RealWorld
from ..world.world import WorldState
from .amount import Amount
from .formulas import UnknownNumber, all_of, at_step
from .outlines import outlines
from .relations import MoveFormulas
from .replay import Replay
from .solver import EASY, HARD
from .world import UnknownWorld, amounts_in


class AmountWitnesses(ExactWitnesses):
    _world: UnknownWorld

    def __init__(self, space: ExactSearch) -> None:
        super().__init__(space)
        self._states, self._relations = space.graph.states, MoveFormulas(self._world, space)
        self._outlines = outlines(self._world)
        self._has_floats = self._world.values.computes_floats
        deadlines = (
            d for m in self._world.spec.machines.values() for s in m.states for d in s.deadlines
        )
        self._has_appointments = any(deadline.variable is not None for deadline in deadlines)

    def real_moves(self) -> Collection[Move]:
        """A transition counts as taken only if some values take it, at whatever time."""
        space, by_transition = self._space, dict[Transition, set[Move]]()
        if self._world.is_timed or not space.complete:
            return space.fired
        for move in space.fired:
            for transition in _transitions(move):
                by_transition.setdefault(transition, set()).add(move)
        taken, dead = set[Transition](), set[Move]()
        for transition, moves in reversed(by_transition.items()):
            if transition not in taken:
                try:
                    way = self._real_way(Aim(space.enabling(moves), moves=moves), False, False)
                except UndecidedError:
                    which = f"the move at line {transition.position.line}"
                    self.approximations[f"whether {which} is ever taken was not decided"] = None
                    continue
                dead |= moves if way is None else set()
                taken.update(t for edge in way or () for t in _transitions(edge.move))
        return [move for move in space.fired if move not in dead]

    def vouch(self, goal: ZoneSet, missing: ZoneSet, fair: bool, about: str) -> None:
        """Each state must have, whatever its values, a move that brings the goal nearer."""
        super().vouch(goal, missing, fair, about)
        outgoing, solver = self._space.routes.outgoing, self._world.solver
        unsure = set(self._space.reachable.zones) - goal.zones.keys() - missing.zones.keys()
        distances = self._space.routes.distances(Aim(goal | missing))

        def is_sure(node: int) -> bool:
            onward = [
                e
                for e in outgoing.get(node, ())
                if e.target not in unsure and (e.move.fair or not fair)
            ]
            state = self._states[node]
            own = [amount.formula for amount in amounts_in(state)]
            return bool(onward) and any(
                solver.covers(state.known, own, map(self._relations.of_edge, some))
                for some in (onward[:1], onward)
            )

        for _ in unsure.copy():
            before = len(unsure)
            for node in sorted(unsure, key=lambda node: (distances.get(node, 0), node)):
                if is_sure(node):
                    unsure.remove(node)
            if len(unsure) in (0, before):
                break
        if unsure and self._may_reach(self._space.reachable.in_states(sorted(unsure))):
            self.approximations[f"{about} {FOR_SOME_AMOUNTS}"] = None

    def _may_reach(self, states: ZoneSet) -> bool:
        try:
            return self._way(Aim(states), is_needed=False) is not None
        except UndecidedError:
            return True

    def _way(self, aim: Aim, is_needed: bool) -> list[Edge] | None:
        return self._real_way(aim, is_needed, self._has_appointments)

    def _real_way(self, aim: Aim, is_needed: bool, has_appointments: bool) -> list[Edge] | None:
        """One that some values take."""
        effort, solver = HARD if is_needed else EASY, self._world.solver
        if (way := super()._way(aim, is_needed)) is None:
            return None
        try:
            if solver.values(self._formula(aim, way, has_appointments), (), effort) is not None:
                return way
        except UndecidedError:
            pass  # the arithmetic is nonlinear, and a proof may not need it
        has_time = self._world.is_timed or has_appointments
        for outline in self._outlines:
            with suppress(UndecidedError):
                sketch = self._relations.outline(aim, outline).way_to_the_end(solver, effort)
                if sketch is None:
                    return None
                like_it = self._relations.along(aim, has_time, outline, filter(None, sketch))
                if short := like_it.short_way_to_the_end(solver, effort):
                    return list(filter(None, short))
        if short := self._relations.whole(aim, has_time).short_way_to_the_end(solver, effort):
            return list(filter(None, short))
        for with_time in (False, True)[: 1 + has_time]:
            clauses = self._relations.whole(aim, with_time)
            found = clauses.way_to_the_end(solver, effort)
            if found is None:
                return None
            way = list(filter(None, found))
            if solver.values(self._formula(aim, way, has_time), (), effort) is not None:
                return way
        raise UndecidedError("its arithmetic is not linear")

    def _witness(self, aim: Aim, way: list[Edge]) -> Witness:
        seed, run = self._states[way[0].source], self._run(way)
        formula = self._formula(aim, way, self._has_appointments)
        solution = self._world.solver.values(formula, _choices(seed, way), HARD)
        real = solution is not None and Replay(self._world, self._real, solution).run(seed, run)
        if not real:
            hint = "; floats round, and `type: decimal` does not" * self._has_floats
            raise UndecidedError(f"the values that the solver found take another way{hint}")
        return self._told(self._real, real, aim, way)

    @cached_property
    def _real(self) -> RealWorld:
        world = self._world
        return RealWorld(
            world.spec, world.assume, world.limit, world.slack, world.is_timed, world.spare
        )

    def _formula(self, aim: Aim, way: list[Edge], with_time: bool) -> str:
        choices = _choices(self._states[way[0].source], way)
        given = (f"(= {unknown.name} {unknown.name})" for unknown in choices)
        return all_of((self._relations.of_run(aim, way, with_time), *given))


def _transitions(move: Move) -> Iterator[Transition]:
    for step in filter(None, (move.step, *(offer.step for offer in move.recalled))):
        yield from () if step.error else step.chosen
        yield from (t for microstep in step.microsteps for t in microstep.transitions)


def _choices(seed: WorldState, way: list[Edge]) -> list[UnknownNumber]:
    """The inputs and the payloads of a run."""
    names = [at_step(amount.formula, 0) for amount in amounts_in(seed)]
    for step, edge in enumerate(way):
        if isinstance(action := edge.move.action, SendDirectly | SendMessage):
            fields = (value for _, value in action.message.payload)
            names += (at_step(value.formula, step) for value in fields if isinstance(value, Amount))
    return list(filter(None, map(UnknownNumber.named, names)))
