"""Decimals that are worth trying in a definition, for `fuzz` and `diff`."""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import pairwise

from ..model.decimals import as_decimal, calculate_exactly
from ..model.definition import Domain, Machine, Spec, Term, Value
from ..semantics.evaluate import COMPARISONS

# As floats, 0.1 + 0.2 is not 0.3, and 2.45 + 4.90 is more than 7.35.
_ORDINARY = ("7.35", "0.10", "0.20", "0", "2.45", "4.90")


def decimal_marks(spec: Spec) -> list[Decimal]:
    """Its decimals' bounds and first values, the literals that meet decimals, and the gaps."""
    found: list[Value] = []
    for machine in spec.machines.values():
        fields = (domain for event in machine.events.values() for domain in event.fields.values())
        for domain in (*fields, *(variable.domain for variable in machine.variables)):
            found += domain.bounds.values() if domain.kind == "decimal" else ()
        found += (v.initial for v in machine.variables if v.domain.kind == "decimal")
        for term in _decimal_sums(spec, machine):
            found += (part.value for part in term.walk() if part.kind == "literal")
    marks = sorted({number for number in map(as_decimal, found) if number is not None})
    # A running total meets its limit when what is left after the largest amount is added.
    rests = (
        Decimal(calculate_exactly("-", high, low)) for low, high in pairwise(marks) if low >= 1
    )
    return sorted({*marks, *rests})


def decimal_samples(domain: Domain, marks: Iterable[Decimal]) -> list[Decimal]:
    """Ordinary amounts, then each mark and its neighbours, a cent or a finer last digit away."""
    found: list[Value] = list(_ORDINARY)
    for mark in marks:
        step = Decimal(f"1e{min(int(mark.as_tuple().exponent), -2)}")
        found += mark, calculate_exactly("-", mark, step), calculate_exactly("+", mark, step)
    return [number for number in dict.fromkeys(map(domain.taken, found)) if number in domain]


def _decimal_sums(spec: Spec, machine: Machine) -> Iterator[Term]:
    """The comparisons that read a decimal, and the expressions that set one."""
    events = machine.events.values()
    fields = {name for e in events for name, domain in e.fields.items() if domain.kind == "decimal"}

    def is_decimal(term: Term) -> bool:
        if term.kind == "variable":
            return bool(spec.machines[term.machine].variables[term.value].domain.kind == "decimal")
        return term.kind == "field" and term.value in fields

    claims = (e.term for rule in spec.rules for e in (rule.once, rule.goal) if e)
    for term in (term for whole in (*machine.terms(), *claims) for term in whole.walk()):
        if term.kind in COMPARISONS and any(map(is_decimal, term.walk())):
            yield term
    for block in machine.blocks:
        yield from (e.term for variable, e in block.sets if variable.domain.kind == "decimal")
