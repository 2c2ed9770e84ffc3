"""The view of a state of which nothing is known, for the world's rules to run on."""

from collections.abc import Callable, Hashable, Sequence
from functools import cache
from types import SimpleNamespace
from typing import Any, TypeVar, cast

from ...spec.model.definition import Deadline, Term, Value, Variable
from ...spec.model.terms import AGGREGATES
from ...spec.semantics.chart import Chart, Message
from ...spec.semantics.evaluate import NoValueError, Ranging, Scope, compile_truth
from ...spec.semantics.exploration import Assumption
from ...spec.semantics.step import MachineState, Step
from ..world.ageing import Age
from ..world.channels import Buffer
from ..world.process import ActionCount, Life, Process
from ..world.tags import Tag
from ..world.world import World
from .aggregates import worked_out
from .broadcasts import broadcast
from .configuration import PartialConfiguration
from .expr import Expr, all_of, any_of, constant, negation
from .fields import Field
from .layout import Layout, MachineFields
from .partial_chart import PartialChart
from .symbols import SymbolicOracle, Unread, Whole

T = TypeVar("T")


class _GuessError(Exception):
    """The answer does not follow from the state."""


class Tracer(SymbolicOracle):
    def __init__(self, world: World, layout: Layout, tick: Callable[[], None]) -> None:
        super().__init__(world.values, tick)
        self.world, self.layout, self._may_guess = world, layout, True
        self._fields = {
            variable: field
            for process, machine in layout.machines.items()
            for variable, field in zip(process.machine.variables, machine.variables, strict=True)
        }
        self._charts = {p: PartialChart(self, fields) for p, fields in layout.machines.items()}
        self._unknown = {p: self._unknown_state(fields) for p, fields in layout.machines.items()}
        self._truth, self._broadcast = cache(compile_truth), cache(broadcast)
        self._endings = {
            p: self._of_states(p.table.ending(), s.active, p) for p, s in self._unknown.items()
        }

    def begin(self) -> None:
        super().begin()
        self.written: set[Variable] = set()

    def chart(self, process: Process) -> Chart:
        return cast(Chart, self._charts[process])

    def machine(self, process: Process) -> MachineState:
        """Its armed deadlines and its history are left out, and are read from their fields."""
        return self._unknown[process]

    def has_life(self, process: Process, lives: Sequence[Life]) -> bool:
        return self.test(self.layout.machines[process].has_life(lives))

    def _react(self, process: Process, before: MachineState, message: Message) -> Step:
        shared = self._broadcast(self.layout.machines[process], message.event)
        is_open = isinstance(before.active, PartialConfiguration)
        step = shared.react(self, before, message) if shared and is_open else None
        return step or super()._react(process, before, message)

    def has_ended(self, process: Process) -> bool:
        return self.test(self._endings[process])

    def is_next(self, process: Process, deadline: Deadline) -> bool:
        active = cast(PartialConfiguration, self.machine(process).active)
        active.split(frozenset([deadline.state]))
        timers = self.layout.machines[process].timers
        return deadline.state in active and self.test(timers.is_next(deadline, self))

    def is_null(self, process: Process, variable: int) -> bool:
        return self.look(self.machine(process).data[variable]) is None

    def holds(self, buffer: Buffer, place: int) -> bool:
        return not self.test(self.layout.buffers[buffer].is_empty(place))

    def message(self, buffer: Buffer, place: int) -> Message:
        return self.layout.buffers[buffer].message(place, self)

    def is_stale(self, buffer: Buffer, place: int) -> bool:
        return self.test(self.layout.buffers[buffer].has_age(place, Age.STALE))

    def is_edited(self, buffer: Buffer, place: int) -> bool:
        return self.test(self.layout.buffers[buffer].has_age(place, Age.EDITED))

    def has_tag(self, buffer: Buffer, place: int, fits: Callable[[Tag], bool]) -> bool:
        return self.test(self.layout.buffers[buffer].has_tag(place, fits))

    def same_states(self, process: Process, one: MachineState, other: MachineState) -> bool:
        if known := [state.active for state in (one, other) if isinstance(state.active, frozenset)]:
            return (
                known[0] == (known[1:] or [process.chart.start.after])[0]
            )  # it does not exist yet
        return self.test(cast(PartialConfiguration, one.active).is_same(other.active))

    def may(self, question: Callable[[], bool]) -> bool:
        return self.test(any_of(where for where, holds in self.cases(question) if holds))

    def count(self, process: Process, count: ActionCount) -> Any:
        field = self.layout.machines[process].counts[count]
        return Whole(self, field, field.low, field.high)

    def read(self, field: Field) -> Value:
        return self.look(Unread(self, field))

    def field_of(self, variable: Variable) -> Field:
        return self._fields[variable]

    def stored(self, variable: Variable, value: Value) -> Value:
        self.written.add(variable)
        return super().stored(variable, value)

    def answer(
        self, question: Hashable, options: Sequence[T], assume: Callable[[T], Assumption]
    ) -> T:
        if not self._may_guess:
            raise _GuessError
        return super().answer(question, options, assume)

    def is_in_states(self, term: Term, active: frozenset[int], process: Process) -> bool:
        return self.test(self._of_states(term, active, process))

    def condition(self, term: Term, scope: Scope, machine: str) -> bool:
        """A guard, with one fork for all of it where that can be, not one for each comparison."""
        try:
            return self._holds(term, scope, machine)
        except NoValueError:
            return False

    def formula(self, term: Term, scope: Scope, machine: str) -> Expr | None:
        """The condition on fields that `term` amounts to. None if it needs a guess, or may fail."""
        if term.kind in ("and", "or", "not"):
            parts = []
            for part in term.parts:
                if (found := self.formula(part, scope, machine)) is None:
                    return None
                parts.append(found)
            if term.kind == "not":
                return negation(parts[0])
            return all_of(parts) if term.kind == "and" else any_of(parts)
        if term.kind == "life":
            return self.layout.machines[self.world.processes[term.machine]].has_life(term.value)
        if term.kind in ("state", "among"):
            owner = scope if term.machine == machine else None
            if term.is_ranged:
                owner = cast(Ranging, scope).member
            active = (owner or scope.peer(term.machine)).active
            states = term.value if term.kind == "among" else frozenset([term.value])
            if isinstance(active, PartialConfiguration):
                return active.has_any(states)
            return constant(not active.isdisjoint(states))
        test = self._truth(term, machine)
        if self.world.instances and any(part.kind in AGGREGATES for part in term.walk()):
            test = compile_truth(worked_out(self, term, scope, machine), machine)
        self._may_guess = False
        try:
            return any_of(where for where, holds in self.cases(lambda: test(scope)) if holds)
        except (_GuessError, NoValueError):
            return None
        finally:
            self._may_guess = True

    def _of_states(self, term: Term, active: frozenset[int], process: Process) -> Expr:
        formula = self.formula(
            term, cast(Scope, SimpleNamespace(active=active)), process.machine.name
        )
        assert formula
        return formula

    def _holds(self, term: Term, scope: Scope, machine: str) -> bool:
        if (formula := self.formula(term, scope, machine)) is not None:
            return self.test(formula)
        parts = (self._holds(part, scope, machine) for part in term.parts)
        if term.kind in ("and", "or", "not"):
            return all(parts) if term.kind == "and" else any(parts) == (term.kind == "or")
        return self._truth(term, machine)(scope)

    def _unknown_state(self, fields: MachineFields) -> MachineState:
        regions = fields.regions
        open = {region: region.field for region in regions.all}
        active = PartialConfiguration(self, regions, regions.always_active, open, {})
        data = tuple(Unread(self, field) for field in fields.variables)
        return MachineState(cast(frozenset[int], active), data)
