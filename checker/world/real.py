"""The world with real values. It tries a few of each wide domain, and keeps every sum as it is."""

from collections.abc import Iterator
from decimal import Decimal
from itertools import count, islice

from ...spec.model.definition import Domain, Spec, Value, Variable
from ...spec.printing import show_value
from .intervals import AnyText, Interval, example, is_bounded
from .values import ValueFlow, Values, cells, listed
from .world import World

_NEAR_ZERO = (1, 2, 3, -1)
_MOST_SAMPLES = 12


class RealValues(Values):
    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self._tried: dict[str, None] = {}

    def of_field(self, machine: str, name: str, domain: Domain) -> list[Value]:
        return self._trying(name, domain, self.flow((machine, name)))

    def of_variable(self, variable: Variable) -> list[Value]:
        return self._trying(variable.name, variable.domain, self.flow_of(variable))

    def stored(self, variable: Variable, value: Value) -> list[Value]:
        return [value]

    def _trying(self, name: str, domain: Domain, flow: ValueFlow) -> list[Value]:
        samples = _samples(domain, flow)
        if flow.needs_unknowns and listed(domain, flow) is None:
            numbers = sorted(value for value in samples if type(value) in (int, float, Decimal))
            shown = [*numbers, *(value for value in samples if value not in numbers)]
            self._tried[f"`{name}` in [{', '.join(map(show_value, shown))}]"] = None
            self.tried = " and ".join(self._tried)
        return samples


class RealWorld(World):
    def _values(self, spec: Spec) -> Values:
        return RealValues(spec)


def _samples(domain: Domain, flow: ValueFlow) -> list[Value]:
    """One of each cell. Where the cut may not be exact, more: small ones, and the ends of gaps."""
    found = [example(cell) for cell in cells(domain, flow)]
    if flow.needs_unknowns:
        more = (domain.taken(value) for cell in cells(domain, flow) for value in _others(cell))
        fresh = (value for value in dict.fromkeys(more) if value not in found and value in domain)
        found += islice(fresh, max(_MOST_SAMPLES - len(found), 0))
    return found


def _others(cell: Value) -> Iterator[Value]:
    if isinstance(cell, AnyText):
        yield next(text for n in count(1) if (text := "y" * n) not in cell.excluded)
    elif isinstance(cell, Interval):
        ends = [end for end in (cell.low, cell.high) if is_bounded(end)]
        yield from map(cell.example, (*_NEAR_ZERO, *ends, sum(ends) // 2 or 1000))
