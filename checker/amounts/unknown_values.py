"""Which wide values become unknowns: those for which the cut at literals may not be exact."""

from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise

from ...spec.model.definition import Domain, Value, Variable
from ..world.intervals import AnyText, Interval
from ..world.values import ValueFlow, Values, cells, cuts, listed
from .amount import Amount, limits_of, sort_of
from .formulas import Limits, UnknownNumber


class UnknownValues(Values):
    def of_field(self, machine: str, name: str, domain: Domain) -> list[Value]:
        flow = self.flow((machine, name))
        return list(_options(domain, flow, f"p{flow.members.index((machine, name))}_{flow.number}"))

    def of_variable(self, variable: Variable) -> list[Value]:
        flow = self.flow_of(variable)
        return list(_options(variable.domain, flow, f"i{self.number_of(variable)}"))

    def is_unknown(self, variable: Variable) -> bool:
        """Whether it can hold an unknown."""
        flow = self.flow_of(variable)
        return flow.needs_unknowns and listed(variable.domain, flow) is None

    def as_stored(self, variable: Variable, value: Value) -> Value:
        """For such a variable. A number stays known only while there are few that it can be."""
        if (amount := Amount.of(value)) is None:
            return value
        if amount is not value:
            is_small = value == int(value) and abs(value) <= self.exact_up_to(variable)
            if is_small or value in self.flow_of(variable).literals:
                return value
        if variable.domain.kind == "decimal":
            return Amount(amount.as_sort("Real"), "decimal")
        return amount


def _options(domain: Domain, flow: ValueFlow, place: str) -> Iterator[Value]:
    """Where a flow only copies its values, each gap between literals is an unknown of its own."""
    known = cells(domain, flow)
    if not flow.needs_unknowns or listed(domain, flow) is not None:
        yield from known
        return
    for cell in known:
        if isinstance(cell, AnyText):
            yield Amount(UnknownNumber("Int", place).name, "text")
        elif not isinstance(cell, Interval) and not (flow.computed and _is_number(cell)):
            yield cell
    for kind in _kinds(domain, flow):
        for limits in [limits_of(domain)] if flow.computed else _gaps(domain, flow, known):
            yield Amount(UnknownNumber(sort_of(kind), place, _rounded(limits, kind)).name, kind)


def _is_number(value: Value) -> bool:
    return type(value) in (int, float, Decimal)


def _kinds(domain: Domain, flow: ValueFlow) -> list[str]:
    """Where whole numbers and others can come, both are tried if something tells them apart."""
    if domain.kind in ("any", "float"):
        is_told = any(other.kind in ("int", "range") for other in flow.domains)
        return ["float", "int"][: 1 + is_told]
    return {"str": [], "decimal": ["decimal"]}.get(domain.kind, ["int"])


def _gaps(domain: Domain, flow: ValueFlow, known: list[Value]) -> list[Limits]:
    if domain.kind in ("int", "range"):
        gaps = (cell for cell in known if isinstance(cell, Interval))
        return [limits_of(Domain("int", low=gap.low, high=gap.high)) for gap in gaps]
    points = [Fraction(cut) for cut in cuts(flow) if domain.low <= cut <= domain.high]
    ends = pairwise((None, *points, None))
    has_room = {op[0]: False for op, _ in limits_of(domain)}  # its own ends are among the points
    return [
        tuple((op, end) for op, end in zip("><", pair, strict=True) if end is not None)
        for pair in ends
        if all(end is not None or op not in has_room for op, end in zip("><", pair, strict=True))
    ]


def _rounded(limits: Limits, kind: str) -> Limits:
    """The limits of a whole number are whole."""
    if kind != "int":
        return limits
    return tuple(
        (op, end) if end.denominator == 1 else (">" if op[0] == ">" else "<=", Fraction(end // 1))
        for op, end in limits
    )
