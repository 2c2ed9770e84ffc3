"""Conditions on unknown amounts, as SMT-LIB text.

Text is quick to build, compare and remember, and needs no solver until a question is asked. The
name of an unknown holds all that must be declared of it: `$Int@v0_1@>=1@<=500` is a whole number
from 1 to 500. Its first character says when it is meant: before a move, or after it.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from ...spec.model.definition import Value

NOW, NEXT = "$", "%"
Limits = tuple[tuple[str, Fraction], ...]  # such as (">=", 1)

_NAME = re.compile(r"([^\s()]*)(Int|Real)@([^\s()@]+)([^\s()]*)")
_LIMIT = re.compile(r"@([<>]=?)([^@]+)")
_NONLINEAR = re.compile(r"\(([*/])(Int|Real) ")


class UnknownNumber(NamedTuple):
    sort: str  # Int or Real
    place: str
    limits: Limits = ()
    when: str = NOW

    @classmethod
    @lru_cache(maxsize=2**14)
    def named(cls, name: str) -> "UnknownNumber | None":
        """None if it is any other formula."""
        if not (parts := _NAME.fullmatch(name)):
            return None
        limits = tuple((op, Fraction(end)) for op, end in _LIMIT.findall(parts[4]))
        return cls(parts[2], parts[3], limits, parts[1])

    @property
    def name(self) -> str:
        limits = "".join(f"@{op}{end}" for op, end in self.limits)
        return f"{self.when}{self.sort}@{self.place}{limits}"

    @property
    def conditions(self) -> Iterator[str]:
        return (f"({op} {self.name} {number(end, self.sort)})" for op, end in self.limits)


def unknowns_in(formula: str) -> list[UnknownNumber]:
    names = dict.fromkeys(found[0] for found in _NAME.finditer(formula))
    return list(filter(None, map(UnknownNumber.named, names)))


def renamed(formula: str, names: Mapping[str, str]) -> str:
    return _NAME.sub(lambda found: names.get(found[0], found[0]), formula)


def number(value: Value, sort: str) -> str:
    top, bottom = abs(Fraction(value)).as_integer_ratio()
    text = f"{top}" if sort == "Int" else f"{top}.0" if bottom == 1 else f"(/ {top}.0 {bottom}.0)"
    return f"(- {text})" if value < 0 else text


def negation(condition: str) -> str:
    return condition[5:-1] if condition.startswith("(not ") else f"(not {condition})"


def all_of(conditions: Iterable[str]) -> str:
    return f"(and true {' '.join(conditions)})"


def any_of(conditions: Iterable[str]) -> str:
    return f"(or false {' '.join(conditions)})"


def at_step(formula: str, step: int) -> str:
    """As said of the move that leads from state `step` of a run to the next."""
    return formula.replace(NOW, f"s{step}.").replace(NEXT, f"s{step + 1}.")


def nonlinear(op: str, sort: str, a: str, b: str) -> str:
    """A product or a quotient of two unknowns. Only `exact` and `linear` make it a formula."""
    return f"({op}{sort} {a} {b})"


def is_linear(formula: str) -> bool:
    return not _NONLINEAR.search(formula)


def exact(formula: str) -> str:
    return _NONLINEAR.sub(r"(\1 ", formula)


def linear(formula: str) -> str:
    """Each nonlinear term becomes an unknown of its own, of which little more than the sign is
    known. What is then impossible, was before.
    """
    while found := [*_NONLINEAR.finditer(formula)][-1:]:  # the last has none inside it
        op, sort = found[0].groups()
        a = _first_term(formula[found[0].end() :])
        b = _first_term(formula[found[0].end() + len(a) + 1 :])
        term = nonlinear(op, sort, a, b)
        name = UnknownNumber(sort, "n" + hashlib.sha256(term.encode()).hexdigest()[:24]).name
        formula = all_of((formula.replace(term, name), *_facts(op, sort, a, b, name)))
    return formula


def _first_term(text: str) -> str:
    depth = 0
    for end, character in enumerate(text):
        if not depth and character in " )":
            return text[:end]
        depth += {"(": 1, ")": -1}.get(character, 0)
    return text


def _facts(op: str, sort: str, a: str, b: str, result: str) -> Iterator[str]:
    zero, one = number(0, sort), number(1, sort)
    yield f"(=> (and (> {a} {zero}) (> {b} {zero})) (> {result} {zero}))"
    yield f"(=> (and (= {a} {zero}) (> {b} {zero})) (= {result} {zero}))"
    if op == "*":
        for x, y in ((a, b), (b, a)):
            yield f"(=> (and (>= {x} {zero}) (>= {y} {one})) (>= {result} {x}))"
            yield f"(=> (and (>= {x} {zero}) (<= {zero} {y} {one})) (<= {zero} {result} {x}))"
