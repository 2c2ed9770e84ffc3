"""Finitely many values for every variable and payload field.

A wide domain is cut at the literals that its values meet, wherever they flow: each literal is a
value of its own and each gap between two is one `Number`. Comparing with those literals is then
exact. A counter stays an exact number until it has passed them all.
"""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise

from ...spec.model.decimals import MAX_DIGITS, as_decimal
from ...spec.model.definition import Domain, Machine, Spec, Term, Value, Variable
from ...spec.semantics.evaluate import COMPARISONS, Opaque
from .intervals import AnyText, Interval, is_bounded, verdict

NARROW = 16  # a range up to this size is always tried value by value,
NARROW_IN_SUMS = 256  # and up to this size if it takes part in arithmetic
EXACT_RANGE = 10_000  # a variable with a range up to this size keeps each number that it is given
EXACT_COUNT = 1_000  # any other counts exactly up to its largest literal, or to this
_WHOLE = ("int", "range")
_DECIMAL_STEP = Fraction(1, 10**MAX_DIGITS)


@dataclass(eq=False)
class ValueFlow:
    """Variables and fields whose values reach one another."""

    members: list[Hashable]
    number: int  # no two have the same
    literals: set[Value] = field(default_factory=set)
    domains: list[Domain] = field(default_factory=list)
    sources: list[Domain] = field(default_factory=list)  # of its inputs and payload fields
    computed: bool = False  # its values meet each other, or go into sums
    has_sums: bool = False
    is_kept: bool = False  # in a variable
    sets_deadline: bool = False

    @property
    def is_open_ended(self) -> bool:
        """Whether its sums can grow past what is counted exactly."""
        return self.has_sums and any(
            domain.kind not in ("values", "bool", "str")
            and not (domain.kind in _WHOLE and domain.high - domain.low < EXACT_RANGE)
            for domain in self.domains
        )

    @property
    def has_wide_source(self) -> bool:
        return any(listed(source, self) is None for source in self.sources)

    @property
    def needs_unknowns(self) -> bool:
        """Whether two values of one gap may have to be told apart."""
        if all(listed(domain, self) is not None for domain in self.domains):
            return False
        return self.computed or self.sets_deadline or (self.is_kept and self.has_wide_source)


class Values:
    tried = ""  # in words, if they are only some of all

    def __init__(self, spec: Spec) -> None:
        self._flows: dict[Hashable, ValueFlow] = {}
        self._owner = {v: m.name for m in spec.machines.values() for v in m.variables}
        self._numbers = {variable: number for number, variable in enumerate(self._owner)}
        self._spec = spec
        self._stores: dict[Variable, tuple[list[Value], float]] = {}
        for machine in spec.machines.values():
            self._read(machine)
        for rule in spec.rules:
            for expression in filter(None, (rule.once, rule.goal)):
                self._tested(expression.term, "")
        flows = set(self._flows.values())
        inexact = [flow for flow in flows if flow.needs_unknowns]
        self.literals = {literal for flow in flows for literal in flow.literals}
        self.has_inexact_flows = bool(inexact)
        self.has_wide_sums = any(flow.computed and flow.has_wide_source for flow in inexact)
        self.has_deadline_variables = any(flow.sets_deadline for flow in flows)
        self.computes_floats = any(
            flow.has_sums and any(d.kind in ("float", "any") for d in flow.domains)
            for flow in inexact
        )

    def flow_of(self, variable: Variable) -> ValueFlow:
        return self.flow((self._owner[variable], variable.index))

    def number_of(self, variable: Variable) -> int:
        """Among those of all machines."""
        return self._numbers[variable]

    def variables_in(self, term: Term) -> Iterator[Variable]:
        named = (part for part in term.walk() if part.kind == "variable")
        return (self._spec.machine_at(part.machine).variables[part.value] for part in named)

    def of_field(self, machine: str, name: str, domain: Domain) -> list[Value]:
        return cells(domain, self.flow((machine, name)))

    def of_variable(self, variable: Variable) -> list[Value]:
        return self._store(variable)[0]

    def exact_up_to(self, variable: Variable) -> float:
        """Whole numbers up to this size are stored as they are."""
        return self._store(variable)[1]

    def mixes_types(self, variable: Variable) -> bool:
        """Whether it may hold both 1 and 1.0, or true, and pass them to where that matters."""
        kinds = {d.kind for d in self.flow_of(variable).domains}
        return variable.domain.kind in ("any", "float", "values") and kinds != {"float"}

    def stored(self, variable: Variable, value: Value) -> list[Value]:
        """What may stand for `value` in `variable`."""
        cells, exact_up_to = self._store(variable)
        if isinstance(value, int) and abs(value) <= exact_up_to:
            return [value]
        if not isinstance(value, Opaque) and value in cells:
            return [value]
        return [cell for cell in cells if _overlap(cell, value)] or [value]

    def _store(self, variable: Variable) -> tuple[list[Value], float]:
        if variable not in self._stores:
            domain, flow = variable.domain, self.flow_of(variable)
            largest = max((abs(n) for n in flow.literals if isinstance(n, int | float)), default=0)
            many = max(machine.many or 0 for machine in self._spec.machines.values())
            if many and flow.has_sums and not flow.has_wide_source:
                # It may count instances, of which a second look tries two more.
                largest = max(largest, many + 1)
            exact: float = min(largest + 1, EXACT_COUNT)
            if flow.has_wide_source:
                exact = min(exact, NARROW)  # sums of wide inputs are inexact however far they count
            elif domain.kind in _WHOLE and domain.high - domain.low < EXACT_RANGE:
                exact = math.inf
            self._stores[variable] = cells(domain, flow), exact
        return self._stores[variable]

    def flow(self, key: Hashable) -> ValueFlow:
        return self._flows.setdefault(key, ValueFlow([key], len(self._flows)))

    def _read(self, machine: Machine) -> None:
        name = machine.name
        for variable in machine.variables:
            flow = self.flow((name, variable.index))
            flow.domains.append(variable.domain)
            flow.is_kept = True
            if variable.is_input and not machine.many:
                flow.sources.append(variable.domain)
            elif not variable.is_input:
                flow.literals.add(variable.initial)
        for deadline in (d for state in machine.states for d in state.deadlines):
            if deadline.variable is not None:
                self.flow((name, deadline.variable)).sets_deadline = True
        for event in machine.events.values():
            for key, domain in event.fields.items():
                self.flow((name, key)).domains.append(domain)
                if key in event.echoes:
                    self._join([], name, (name, key), (name, event.echoes[key]))
                else:
                    self.flow((name, key)).sources.append(domain)
        for t in machine.transitions:
            if t.when:
                self._tested(t.when.term, name)
        for block in machine.blocks:
            for variable, expression in block.sets:
                self._join([expression.term], name, (name, variable.index))
            for spawn in block.spawns:
                for variable, expression in spawn.sets:
                    self._join([expression.term], name, (spawn.machine, variable.index))
            for send in block.sends:
                for key, expression in send.fields:
                    self._join([expression.term], name, (send.machine, key))

    def _tested(self, term: Term, machine: str) -> None:
        """`term` is used for its truth."""
        if term.kind in COMPARISONS:
            self._join(list(term.parts), machine)
        elif term.kind in ("and", "or", "not", "any", "all"):
            for part in term.parts:
                self._tested(part, machine)
        else:
            self._join([term, Term("literal", "", value=0), Term("literal", "", value="")], machine)

    def _sources(self, term: Term, machine: str) -> Iterator[Term]:
        """The terms whose values end up in that of `term`."""
        if term.kind in ("any", "all", "how_many"):
            self._tested(term.parts[0], machine)
            yield term
            return
        if term.kind in COMPARISONS or term.kind in ("and", "or", "not"):
            self._tested(term, machine)
        if term.kind not in COMPARISONS and term.kind != "not":
            yield term
            for part in term.parts:
                yield from self._sources(part, machine)

    def _join(self, terms: list[Term], machine: str, *into: Hashable) -> None:
        sources = [source for term in terms for source in self._sources(term, machine)]
        named = [
            (t.machine or machine, t.value) for t in sources if t.kind in ("variable", "field")
        ]
        joined = ValueFlow([], 0, {t.value for t in sources if t.kind == "literal"})
        joined.has_sums = any(
            t.kind in ("+", "-", "*", "//", "%", "sum", "how_many") for t in sources
        )
        joined.computed = len(named) > 1 or joined.has_sums
        joined.literals.update(0 for t in sources if t.kind in ("//", "%"))
        for flow in dict.fromkeys(map(self.flow, (*named, *into))):
            joined.members += flow.members
            joined.literals |= flow.literals
            joined.domains += flow.domains
            joined.sources += flow.sources
            joined.number = flow.number
            joined.computed |= flow.computed
            joined.has_sums |= flow.has_sums
            joined.is_kept |= flow.is_kept
            joined.sets_deadline |= flow.sets_deadline
        self._flows.update(dict.fromkeys(joined.members, joined))


def _overlap(cell: Value, value: Value) -> bool:
    if isinstance(cell, Opaque) or isinstance(value, Opaque):
        return verdict("==", cell, value) is not False
    return bool(cell == value)


def listed(domain: Domain, flow: ValueFlow) -> list[Value] | None:
    """Every value of a domain that is small enough to try them all."""
    if domain.kind in ("values", "bool"):
        return list(domain.values)
    most = NARROW_IN_SUMS if flow.computed and not flow.is_open_ended else NARROW
    if domain.kind in _WHOLE and domain.high - domain.low < most:
        return list(range(int(domain.low), int(domain.high) + 1))
    return None


def cells(domain: Domain, flow: ValueFlow) -> list[Value]:
    null = [None] if domain.nullable else []
    if (every := listed(domain, flow)) is not None:
        return every + null
    if domain.kind in _WHOLE:
        return _whole_cells(domain, cuts(flow)) + null
    if domain.kind == "decimal":
        return _decimal_cells(domain, cuts(flow)) + null
    if domain.kind == "float":
        return _float_cells(domain, cuts(flow)) + null
    marks = _marks(flow)
    texts = sorted(mark for mark in marks if isinstance(mark, str))
    text_cells = [*texts, AnyText(frozenset(texts))]
    if domain.kind == "str":
        return text_cells + null
    truths = [mark for mark in (False, True) if mark in marks]
    return [*truths, *_float_cells(domain, cuts(flow)), *text_cells, None]


def cuts(flow: ValueFlow) -> list[Value]:
    """The numbers that its values are compared with, or end at."""
    numbers = (mark for mark in _marks(flow) if isinstance(mark, int | float | Decimal))
    return sorted(int(mark) if isinstance(mark, bool) else mark for mark in numbers)


def _marks(flow: ValueFlow) -> set[Value]:
    marks = set(flow.literals)
    for domain in flow.domains:
        marks.update(listed(domain, flow) or filter(is_bounded, (domain.low, domain.high)))
    return marks


def _float_cells(domain: Domain, cuts: list[Value]) -> list[Value]:
    points = list(dict.fromkeys(float(cut) if isinstance(cut, Decimal) else cut for cut in cuts))
    ends = pairwise((-math.inf, *points, math.inf))
    gaps = [Interval(_beside(low, math.inf), _beside(high, -math.inf), False) for low, high in ends]
    return _inside(domain, points, gaps)


def _decimal_cells(domain: Domain, cuts: list[Value]) -> list[Value]:
    points = [point for cut in cuts if (point := as_decimal(Decimal(cut))) is not None]
    ends: list[Value] = [-math.inf, *map(Fraction, points), math.inf]
    gaps = [
        Interval(low + _DECIMAL_STEP, high - _DECIMAL_STEP, False, True)
        for low, high in pairwise(ends)
    ]
    return _inside(domain, points, gaps)


def _inside(domain: Domain, points: list[Value], gaps: list[Interval]) -> list[Value]:
    """The domain's own ends are among the points."""
    return [
        *(point for point in points if domain.low <= point <= domain.high),
        *(gap for gap in gaps if domain.low <= gap.low <= gap.high <= domain.high),
    ]


def _beside(number: float, towards: float) -> float:
    return number if math.isinf(number) else math.nextafter(number, towards)


def _whole_cells(domain: Domain, cuts: list[Value]) -> list[Value]:
    rounded = {whole for cut in cuts for whole in (math.floor(cut), math.ceil(cut))}
    points = sorted(point for point in rounded if domain.low <= point <= domain.high)
    ends = pairwise((domain.low - 1, *points, domain.high + 1))
    gaps = [(low + 1, high - 1) for low, high in ends if low + 1 <= high - 1]
    return [*points, *(low if low == high else Interval(low, high) for low, high in gaps)]
