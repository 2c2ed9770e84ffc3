"""Where a comparison turns that has arithmetic in it: `n * 7 < 100` does so at no literal."""

import math
from collections.abc import Iterator
from decimal import Decimal

from ..spec.model.definition import Machine, Term
from ..spec.semantics.evaluate import COMPARISONS

Line = tuple[float, float]  # a slope, and the value at 0
_NAMES = ("variable", "field")


def thresholds(machine: Machine) -> Iterator[tuple[Term, float]]:
    """A variable or field that a comparison is linear in, and a number at or beside its turn."""
    found = (turn for term in machine.terms() for turn in turns(term))
    return ((name, n) for name, n in found if name.kind in _NAMES)


def turns(expression: Term) -> Iterator[tuple[Term, float]]:
    """Also for a `how_many` or a `sum`."""
    for term in expression.walk():
        if term.kind not in COMPARISONS or not any(side.parts for side in term.parts):
            continue
        read = {(t.kind, t.machine, t.value): t for t in _reads(term)}
        if len(read) != 1:
            continue
        slope, start = _line(term._replace(kind="-"))
        if slope and math.isfinite(turn := -start / slope):
            (name,) = read.values()
            yield from ((name, n) for n in (math.floor(turn), turn, math.floor(turn) + 1))


def _is_read(term: Term) -> bool:
    return term.kind in (*_NAMES, "how_many", "sum")


def _reads(term: Term) -> Iterator[Term]:
    if _is_read(term):
        yield term
    else:
        yield from (read for part in term.parts for read in _reads(part))


def _line(term: Term) -> Line:
    """Not a number if the term is no straight line. `//` is taken for division."""
    if _is_read(term):
        return 1, 0
    if term.kind == "literal" and type(term.value) in (int, float, Decimal):
        return 0, float(term.value)
    if len(term.parts) == 2:
        (a, b), (c, d) = map(_line, term.parts)
        if term.kind == "+":
            return a + c, b + d
        if term.kind == "-":
            return a - c, b - d
        if term.kind == "*" and not (a and c):
            return a * d + b * c, b * d
        if term.kind == "//" and d and not c:
            return a / d, b / d
    return math.nan, math.nan
