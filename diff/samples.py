"""Real values to try, and an oracle that gives both definitions the same answers.

The values lie on and around the literals of both, so a moved threshold shows in a history that
can really happen.
"""

import math
from bisect import bisect
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from decimal import Decimal
from functools import partial
from itertools import pairwise
from operator import eq
from typing import Any, NamedTuple, TypeVar

from ..checker.world.intervals import example
from ..checker.world.values import EXACT_COUNT, EXACT_RANGE, Values
from ..spec.analysis.amounts import decimal_marks, decimal_samples
from ..spec.model.addresses import EVERY, address_of
from ..spec.model.definition import Domain, Machine, Spec, Term, Value, Variable
from ..spec.model.durations import format_duration
from ..spec.printing import show_value
from ..spec.semantics.evaluate import Others, Scope
from ..spec.semantics.exploration import Assumption, Explorer
from ..spec.semantics.renames import states_by_path
from ..spec.semantics.step import MachineState
from . import aggregates
from .thresholds import thresholds

T = TypeVar("T")
_NUMBERS = (int, float, Decimal)


class Samples:
    def __init__(self, specs: Sequence[Spec], machines: Sequence[Machine]) -> None:
        self._found: dict[tuple[str, str], list[Value]] = {}
        for spec, own in zip(specs, machines, strict=True):
            values, marks = Values(spec), decimal_marks(spec) if spec.has_decimals else []
            for machine in spec.machines.values():
                name = "" if machine is own else machine.name
                for variable in machine.variables:
                    is_decimal = variable.domain.kind == "decimal"
                    cells = marks if is_decimal else values.of_variable(variable)
                    self._add((name, variable.name), [*cells, *variable.domain.bounds.values()])
            for event in own.events.values():
                for field, domain in event.fields.items():
                    is_decimal = domain.kind == "decimal"
                    cells = marks if is_decimal else values.of_field(own.name, field, domain)
                    self._add(("event", field), [*cells, *domain.bounds.values()])
            for term, number in thresholds(own):
                self._add(_key_of(term, spec, own), [number])
        numbers = {v for found in self._found.values() for v in found if type(v) in _NUMBERS}
        self.totals: dict[tuple[str, bool], set[Value]] = {}  # by machine, and whether it is a sum
        for spec, own in zip(specs, machines, strict=True):
            for term, found in aggregates.marks(own, partial(self._values_of, spec, own)):
                self.totals.setdefault((term.machine, term.kind == "sum"), set()).update(found)
                numbers.update(found)
        self._cuts = sorted(numbers)
        self._exact = min(max(map(abs, numbers), default=0) + 1, EXACT_COUNT)
        self._counted = self._limits(machines)
        graces = {t.within for m in machines for t in m.transitions if t.within}
        self.ages = [0.0, *sorted(graces)]

    def of(self, owner: str, name: str, domain: Domain) -> list[Value]:
        found = self._found[owner, name]
        if domain.kind == "decimal":
            marks = {_as_mark(value) for value in found if type(value) in _NUMBERS}
            null = [None] if domain.nullable else []
            return [*decimal_samples(domain, sorted(marks)), *null]
        found = [math.floor(v) if isinstance(v, Decimal) else v for v in found]
        numbers = sorted({value for value in found if type(value) in (int, float)})
        between = [(a + b) / 2 for a, b in pairwise(numbers)] if domain.kind == "float" else []
        if numbers:
            between += [numbers[0] - 1, numbers[-1] + 1]
        return list({repr(v): v for v in (*found, *between) if v in domain}.values())

    def key(self, machine: Machine, state: MachineState) -> Hashable:
        """The same for states that differ only in numbers which no literal tells apart."""
        return state._replace(data=tuple(map(self._cell, machine.variables, state.data)))

    def _values_of(self, spec: Spec, own: Machine, term: Term) -> list[Value]:
        return self._found.get(_key_of(term, spec, own), [])

    def _cell(self, variable: Variable, value: Value) -> Hashable:
        domain = variable.domain
        narrow = domain.kind in ("range", "int") and domain.high - domain.low < EXACT_RANGE
        if isinstance(value, str):
            return value[:100]
        if narrow or type(value) not in _NUMBERS:
            return repr(value)
        place = bisect(self._cuts, value)
        exact = self._cuts[place - 1 : place] == [value] or (
            value == int(value) and abs(value) <= self._exact
        )
        return value if exact or abs(value) <= self._counted.get(variable.name, 0) else (place,)

    def _limits(self, machines: Sequence[Machine]) -> dict[str, float]:
        """How far to follow each counter. Merged on the way, it would never get to its limit."""
        limits = {}
        for name in {name for machine in machines for name in _counters(machine)}:
            domains = (v.domain for m in machines for v in m.variables if v.name == name)
            ends = set.intersection(*({domain.low, domain.high} for domain in domains))
            numbers = (n for n in self._found["", name] if type(n) in _NUMBERS)
            marks = (n for n in numbers if n not in ends)
            limits[name] = max(map(abs, marks), default=0) + 1
        return limits

    def _add(self, key: tuple[str, str], cells: Iterable[Value]) -> None:
        self._found.setdefault(key, []).extend(map(example, cells))


def _as_mark(number: Value) -> Decimal:
    """A threshold is worked out in floats, so its last digits are noise."""
    return Decimal(f"{number:.12g}" if isinstance(number, float) else number)


def _key_of(term: Term, spec: Spec, own: Machine) -> tuple[str, str]:
    if term.kind == "field":
        return "event", term.value
    machine = spec.machines.get(term.machine, own)
    return "" if machine is own else machine.name, machine.variables[term.value].name


def _counters(machine: Machine) -> Iterator[str]:
    """The variables that move in fixed steps, such as `n + 1`."""
    for block in machine.blocks:
        for variable, expression in block.sets:
            read = (t for t in expression.term.walk() if t.kind in ("variable", "field"))
            if not variable.is_input and [t.value for t in read] == [variable.index]:
                yield variable.name


class SharedOracle(Explorer):
    """Another machine may be in any state, with any values. `spec` is the one that is asking."""

    def __init__(self, samples: Samples, old: Spec) -> None:
        super().__init__()
        self._samples, self._old, self.spec = samples, old, old

    def within(self, state: int, seconds: float) -> bool:
        ages = self._samples.ages
        return self._pick("age", ages, lambda t: f"{format_duration(t)} have passed") < seconds

    def instances(self, machine: str) -> list[str]:
        return [address_of(machine, EVERY)]

    def new_address(self, machine: str, made: int) -> str:
        return address_of(machine, f"new {made + 1}" if made else "new")

    def aggregate(self, term: Term, scope: Any) -> Value:
        """Over the instances that were there before the step, but for the one that takes it."""

        def said(value: Value) -> str:
            return f"{term.text} = {show_value(value)}"

        is_sum, home = term.kind == "sum", scope.chart.machine.name
        asked = aggregates.question(aggregates.counted(term), scope, home, self._name_of)
        key, marks = (
            (term.machine, is_sum, asked),
            self._samples.totals.get((term.machine, is_sum), ()),
        )
        if term.kind in ("any", "all"):
            holds = partial(eq, term.kind == "any")
            return holds(self._pick(key, [True, False], lambda is_any: said(holds(is_any))))
        options = sorted({0, 1, *marks})
        if not is_sum:  # whether there are any is the same question as for `any`
            if not self._pick(
                key, [True, False], lambda is_any: f"{term.text} {'>' if is_any else '='} 0"
            ):
                return 0
            options.remove(0)
        return self._pick((*key, "total"), options, said)

    def peer(self, machine: str) -> Any:
        if machine not in self.spec.machines:
            return _SampledOthers(self)
        other = self.spec.machines[machine]
        return _SampledPeer(_Active(self, other), _Data(self, other))

    def is_active(self, machine: Machine, path: str) -> bool:
        known = self._old.machines.get(machine.name, machine).states
        path = self._old_path(machine, path)
        if any(state.parallel for state in known):
            name = f"{machine.name}.{path}"
            words = {True: f"{name} is active", False: f"{name} is inactive"}
            return self._pick((machine.name, path), [True, False], words.__getitem__)
        leaves = [state.path for state in known if state.is_leaf]
        leaf = self._pick((machine.name,), leaves, lambda leaf: f"{machine.name} is in {leaf}")
        return f"{leaf}.".startswith(f"{path}.")

    def value(self, machine: Machine, variable: Variable) -> Value:
        name = f"{machine.name}.{variable.name}"
        options = self._samples.of(machine.name, variable.name, variable.domain)
        return self._pick(("data", name), options, lambda value: f"{name} = {show_value(value)}")

    def _old_path(self, machine: Machine, path: str) -> str:
        """So that both versions are asked about the same state."""
        if self.spec is self._old:
            return path
        known, now = self._old.machines.get(machine.name, machine).states, states_by_path(machine)
        return next((s.path for s in known if now.get(s.path) is now[path]), path)

    def _name_of(self, term: Term) -> str:
        machine = self.spec.machines[term.machine]
        if term.kind == "variable":
            return machine.variables[term.value].name
        return f"in {self._old_path(machine, machine.states[term.value].path)}"

    def _pick(self, key: Hashable, options: Sequence[T], words: Callable[[T], str]) -> T:
        return self.answer((key,), options, lambda chosen: Assumption("value", words(chosen)))


class _SampledOthers(Others):
    def __init__(self, oracle: SharedOracle) -> None:
        self._oracle = oracle

    def aggregate(self, term: Term, scope: Scope) -> Value:
        return self._oracle.aggregate(term, scope)


class _Active(NamedTuple):
    oracle: SharedOracle
    machine: Machine

    def __contains__(self, state: Any) -> bool:
        return self.oracle.is_active(self.machine, self.machine.states[state].path)


class _Data:
    def __init__(self, oracle: SharedOracle, machine: Machine) -> None:
        self._oracle, self._machine = oracle, machine

    def __getitem__(self, index: int) -> Value:
        return self._oracle.value(self._machine, self._machine.variables[index])


class _SampledPeer(NamedTuple):
    active: _Active
    data: _Data
