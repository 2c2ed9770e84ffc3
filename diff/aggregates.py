"""`any`, `all`, `how_many` and `sum`, as questions to which both versions get the same answers."""

import math
from collections.abc import Callable, Hashable, Iterator
from decimal import Decimal

from ..spec.model.definition import Machine, Term, Value
from ..spec.model.terms import AGGREGATES
from ..spec.semantics.evaluate import NoValueError, Scope, compile_value
from .thresholds import turns


def counted(term: Term) -> Term:
    """What `any`, `all` or `how_many` counts, or `sum` adds. `all` holds if the count is 0."""
    (inner,) = term.parts
    if term.kind != "all":
        return inner
    return inner.parts[0] if inner.kind == "not" else Term("not", "", (inner,))


def question(term: Term, scope: Scope, home: str, name_of: Callable[[Term], str]) -> Hashable:
    """The same however it is spelled. What it reads of the one who asks, it holds as a value."""
    if term.is_ranged:
        return name_of(term)
    if any(part.is_ranged for part in term.walk()):
        return term.kind, *(question(part, scope, home, name_of) for part in term.parts)
    try:
        return repr(compile_value(term, home)(scope))
    except NoValueError:
        return None


def marks(
    machine: Machine, values_of: Callable[[Term], list[Value]]
) -> Iterator[tuple[Term, list[Value]]]:
    """Each `how_many` and `sum`, with numbers on and beside those that it is compared with."""
    for whole in machine.terms():
        beside = list(_outside_aggregates(whole))
        found = [part.value for part in beside if part.kind == "literal"]
        found += (number for _, number in turns(whole))
        numbers = _numbers(found)
        for part in (part for part in beside if part.kind in ("variable", "field")):
            own = _numbers(values_of(part))
            numbers += {*own[:1], *own[-1:]}
        near = [math.floor(n) + step for n in numbers for step in (-1, 0, 1)]
        for part in beside:
            if part.kind == "how_many":
                yield part, [2, *(n for n in near if n >= 0)]
            elif part.kind == "sum":
                yield part, [*near, *(n for n in numbers if isinstance(n, Decimal))]


def _numbers(values: list[Value]) -> list[Value]:
    return sorted(value for value in values if type(value) in (int, float, Decimal))


def _outside_aggregates(term: Term) -> Iterator[Term]:
    yield term
    for part in term.parts if term.kind not in AGGREGATES else ():
        yield from _outside_aggregates(part)
