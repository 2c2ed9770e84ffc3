"""Expressions, as trees."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from .domain import Value

AGGREGATES = ("any", "all", "how_many", "sum")  # over the instances of a `many` machine
_NAMES = ("state", "among", "variable")


class Term(NamedTuple):
    """A node of an expression: an operator over `parts`, or a literal or resolved name."""

    kind: str  # an operator, or literal, list, state, among, variable, field, guard, or a call
    text: str
    parts: tuple["Term", ...] = ()
    machine: str = ""
    value: Value = (
        None  # the literal, the number of a state or variable, a set of states, or a name
    )
    is_ranged: bool = False  # a name in an aggregate, which each instance gives its own value

    def walk(self) -> Iterator["Term"]:
        yield self
        for part in self.parts:
            yield from part.walk()


def at(address: str, machine: str, term: Term) -> Term:
    """`term` as one instance of `machine` reads it."""
    is_own = term.machine == machine and term.kind in _NAMES and not term.is_ranged
    parts = tuple(at(address, machine, part) for part in term.parts)
    return term._replace(parts=parts, machine=address if is_own else term.machine)


def over(function: str, machine: str, term: Term) -> Term:
    """`any` or `all` of a condition on the names of `machine`."""

    def ranged(part: Term) -> Term:
        if part.kind in AGGREGATES:
            return part
        is_own = part.machine == machine and part.kind in _NAMES
        return part._replace(parts=tuple(map(ranged, part.parts)), is_ranged=is_own)

    return Term(function, term.text, (ranged(term),), machine)


def own_machines(term: Term) -> set[str]:
    """Those whose states or data it reads outside an aggregate."""
    return {part.machine for part in term.walk() if part.kind in _NAMES and not part.is_ranged}


def reads_payload(term: Term) -> bool:
    return any(part.kind == "field" for part in term.walk())


def compares_with_own(term: Term) -> bool:
    """Whether an aggregate in it reads names that it does not range over, which `over` leaves."""
    return any(own_machines(part) for part in term.walk() if part.kind in AGGREGATES)


def among(machine: str, states: Iterable[int]) -> Term:
    """The condition that one of `states` is active."""
    return Term("among", "", (), machine, frozenset(states))


def junction(kind: Literal["and", "or"], parts: Iterable[Term]) -> Term:
    return Term(kind, "", tuple(parts))
