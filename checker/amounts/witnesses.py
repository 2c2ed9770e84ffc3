"""Runs with real values, or the proof that there is none.

The shortest way through the states is tried first, for a fault usually has one that some values
take. Otherwise the Horn solver gets the question in ever finer forms, of which any may give the
proof: with the channels left out, with them, and with the clocks too.
"""

from collections.abc import Callable, Collection, Hashable, Iterator
from functools import cache, cached_property

from ...spec.model.definition import Transition
from ..findings.exact_witnesses import ExactWitnesses
from ..findings.witnesses import Witness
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
from .formulas import NEXT, NOW, UnknownNumber, all_of, at_step
from .horn import Clauses, Predicate
from .replay import Replay
from .solver import EASY, HARD
from .timing import Timing
from .world import UnknownWorld, amounts_in

_FEW_STATES = 40  # are not worth a coarser question first


class AmountWitnesses(ExactWitnesses):
    _world: UnknownWorld

    def __init__(self, space: ExactSearch) -> None:
        super().__init__(space)
        self._states, self._timing = space.graph.states, Timing(self._world)
        self._relation = cache(self._relation_of)
        deadlines = (
            d for m in self._world.spec.machines.values() for s in m.states for d in s.deadlines
        )
        self._has_appointments = any(deadline.variable is not None for deadline in deadlines)

    def real_moves(self) -> Collection[Move]:
        """A transition counts as taken only if some values take it."""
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
                    way = self._way(Aim(space.enabling(moves), moves=moves), is_needed=False)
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
                solver.covers(state.known, own, map(self._relation, some))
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
            self.approximations[f"{about} for some amounts, but this is not proved for all"] = None

    def _may_reach(self, states: ZoneSet) -> bool:
        try:
            return self._way(Aim(states), is_needed=False) is not None
        except UndecidedError:
            return True

    def _way(self, aim: Aim, is_needed: bool) -> list[Edge] | None:
        """One that some values take."""
        effort, solver = HARD if is_needed else EASY, self._world.solver
        if (way := super()._way(aim, is_needed)) is None:
            return None
        try:
            if (
                solver.values(self._formula(aim, way, self._has_appointments), (), effort)
                is not None
            ):
                return way
        except UndecidedError:
            pass  # the arithmetic is nonlinear, and a proof may not need it
        relevant = self._space.routes.distances(aim)
        if len(relevant) > _FEW_STATES and self._is_ruled_out_coarsely(aim, effort):
            return None
        has_time = self._world.is_timed or self._has_appointments
        for with_time in (False, True)[: 1 + has_time]:
            found = self._clauses(aim, lambda node: node, with_time).way_to_the_end(solver, effort)
            if found is None:
                return None
            way = list(filter(None, found))
            if solver.values(self._formula(aim, way, has_time), (), effort) is not None:
                return way
        raise UndecidedError("its arithmetic is not linear")

    def _is_ruled_out_coarsely(self, aim: Aim, effort: int) -> bool:
        def machines(node: int) -> Hashable:
            return self._states[node].started, self._states[node].processes

        try:
            clauses = self._clauses(aim, machines, False)
            return clauses.way_to_the_end(self._world.solver, effort) is None
        except UndecidedError:
            return False

    def _witness(self, aim: Aim, way: list[Edge]) -> Witness:
        seed, run = self._states[way[0].source], self._run(way)
        formula = self._formula(aim, way, self._has_appointments)
        solution = self._world.solver.values(formula, _choices(seed, way), HARD)
        real = solution is not None and Replay(self._world, self._real, solution).run(seed, run)
        if not real:
            hint = "; floats round, and `type: decimal` does not" if "Real@" in formula else ""
            raise UndecidedError(f"the values that the solver found take another way{hint}")
        return self._told(self._real, real, aim, way)

    @cached_property
    def _real(self) -> RealWorld:
        world = self._world
        return RealWorld(world.spec, world.assume, world.limit, world.slack, world.is_timed)

    def _relation_of(self, edge: Edge, with_time: bool = False) -> str:
        assert edge.target is not None
        ends = self._states[edge.source], edge.move, self._states[edge.target]
        if with_time:
            return all_of((self._relation(edge), self._timing.move(*ends)))
        return self._world.relation(*ends)

    def _ending(self, aim: Aim, node: int, with_time: bool) -> str:
        if not (with_time and self._world.is_timed) or aim.moves:
            return "true"
        return self._timing.ending(self._states[node], aim.target.zones[node])

    def _formula(self, aim: Aim, way: list[Edge], with_time: bool) -> str:
        assert way[-1].target is not None
        seed = self._states[way[0].source]
        start = self._timing.start(seed) if with_time else "true"
        steps = [self._relation(edge, with_time) for edge in way]
        steps.append(self._ending(aim, way[-1].target, with_time))
        given = (f"(= {unknown.name} {unknown.name})" for unknown in _choices(seed, way))
        return all_of((at_step(start, 0), *map(at_step, steps, range(len(steps))), *given))

    def _clauses(
        self, aim: Aim, kind_of: Callable[[int], Hashable], with_time: bool
    ) -> Clauses[Edge | None]:
        """States of one kind, with the same unknowns, are one place."""
        routes, clauses = self._space.routes, Clauses[Edge | None]()
        relevant = routes.distances(aim)

        def place(node: int, has_passed: bool) -> Predicate:
            state = self._states[node]
            clocks = self._timing.unknowns(state) if with_time else ()
            unknowns = (*(amount.formula for amount in amounts_in(state)), *clocks)
            return Predicate((kind_of(node), has_passed), unknowns)

        seeds = [seed for seed in self._space.graph.seeds if seed in relevant]
        todo = [(seed, passed) for seed in seeds for passed in aim.has_passed(seed, False)]
        for seed, passed in todo:
            start = self._timing.start(self._states[seed]) if with_time else "true"
            clauses.add(None, start.replace(NOW, NEXT), place(seed, passed), None)
        seen = set(todo)
        for node, passed in todo:
            here, can_end = place(node, passed), passed and node in aim.target.zones
            if can_end and not aim.moves:
                clauses.add(here, self._ending(aim, node, with_time), None, None)
            for edge in routes.outgoing.get(node, ()):
                if can_end and edge.move in aim.moves:
                    clauses.add(here, self._relation(edge, with_time), None, edge)
                if edge.target is not None and edge.target in relevant:
                    for there in ((edge.target, p) for p in aim.has_passed(edge.target, passed)):
                        clauses.add(here, self._relation(edge, with_time), place(*there), edge)
                        if there not in seen:
                            seen.add(there)
                            todo.append(there)
        return clauses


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
