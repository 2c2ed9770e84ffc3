"""Expressions as closures. Nothing here, or anywhere, calls `eval`."""

import operator
from collections.abc import Callable, Iterable, Sequence, Set
from decimal import Decimal
from functools import partial, reduce
from numbers import Rational
from types import SimpleNamespace
from typing import Any, Protocol, cast

from ..model.decimals import calculate_exactly
from ..model.definition import Term, Value
from ..model.terms import AGGREGATES

COMPARISONS: dict[str, Callable[[Value, Value], Value]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "in": lambda item, among: item in among,
}
_ARITHMETIC = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
}
_HUGE = 2**1000


class NoValueError(Exception):
    """A sum has no value. An error raised by the application's own guard is never this one."""


class Opaque:
    """A value of which the checker knows only part. Conditions on it go to `Scope.decide`."""

    __slots__ = ()

    def calculate(self, op: str, left: Value, right: Value) -> Value:
        raise NotImplementedError


class MachineView(Protocol):
    """What an expression can see of a machine."""

    @property
    def active(self) -> Set[int]: ...
    @property
    def data(self) -> Sequence[Value]: ...


class Others:
    """Among a scope's `members`: all the instances that it does not list one by one."""

    active: Set[int] = frozenset()
    data: Sequence[Value] = ()

    def aggregate(self, term: Term, scope: "Scope") -> Value:
        """Over just those."""
        raise NotImplementedError


class Scope(MachineView, Protocol):
    def peer(self, machine: str) -> MachineView: ...
    def members(self, machine: str) -> Iterable[MachineView]: ...
    def has_life(self, address: str, phases: Value) -> bool: ...
    def field(self, name: str) -> Value: ...
    def guard(self, name: str) -> bool: ...
    def count(self, machine: str, action: str, successes: bool) -> int: ...
    def decide(self, term: Term, left: Value, right: Value) -> bool: ...


Evaluator = Callable[[Scope], Value]


def compile_condition(term: Term, machine: str) -> Callable[[Scope], bool]:
    """A guard. One that has no value, such as a division by zero, is false, as in SCXML."""
    test = compile_truth(term, machine)

    def condition(scope: Scope) -> bool:
        try:
            return test(scope)
        except NoValueError:
            return False

    return condition


def compile_state_test(term: Term, machine: str) -> Callable[[frozenset[int]], bool]:
    """For a condition on nothing but the machine's own states."""
    test: Callable[[Any], bool] = compile_truth(term, machine)
    return lambda active: test(SimpleNamespace(active=active))


def compile_value(term: Term, machine: str) -> Evaluator:
    """A function for `term` as `machine` sees it. It raises NoValueError if it has no value."""
    kind, value, owner = term.kind, term.value, term.machine
    if kind in ("and", "or"):
        return _junction(term, machine)
    if kind == "not":
        test = compile_truth(term.parts[0], machine)
        return lambda scope: not test(scope)
    if kind in AGGREGATES:
        return _aggregate(term, machine)
    if term.is_ranged:
        read = compile_value(term._replace(is_ranged=False), owner)
        return lambda scope: read(cast(Ranging, scope).member)
    parts = [compile_value(part, machine) for part in term.parts]
    if kind in COMPARISONS:
        return _comparison(term, *parts)
    if kind in _ARITHMETIC:
        return _arithmetic(term, *parts)
    if kind == "list":
        return lambda scope: tuple(part(scope) for part in parts)
    leaves: dict[str, Evaluator] = {
        "literal": lambda scope: value,
        "state": lambda scope: value in scope.peer(owner).active,
        "among": lambda scope: not scope.peer(owner).active.isdisjoint(value),
        "variable": lambda scope: scope.peer(owner).data[value],
        "field": lambda scope: scope.field(value),
        "life": lambda scope: scope.has_life(owner, value),
        "guard": lambda scope: scope.guard(value),
        "count": lambda scope: scope.count(owner, value, False),
        "ran": lambda scope: scope.count(owner, value, False) > 0,
        "succeeded": lambda scope: scope.count(owner, value, True),
    }
    if owner == machine:
        leaves["state"] = lambda scope: value in scope.active
        leaves["among"] = lambda scope: not scope.active.isdisjoint(value)
        leaves["variable"] = lambda scope: scope.data[value]
    return leaves[kind]


class Ranging:
    """The scope inside an aggregate, for one instance."""

    def __init__(self, outer: Scope, member: Any) -> None:
        self._outer, self.member = outer, member

    def __getattr__(self, name: str) -> Any:
        return getattr(self._outer, name)


def total(values: Iterable[Value]) -> Value:
    first, *rest = list(values) or [0]
    return reduce(partial(_operate, "+"), rest or [0], first)


def _aggregate(term: Term, machine: str) -> Evaluator:
    inner = (compile_value if term.kind == "sum" else compile_truth)(term.parts[0], machine)

    combine: Any = {"any": any, "all": all, "how_many": sum, "sum": total}[term.kind]
    return lambda scope: combine(
        member.aggregate(term, scope)
        if isinstance(member, Others)
        else inner(cast(Scope, Ranging(scope, member)))
        for member in scope.members(term.machine)
    )


def _is_true(term: Term, value: Value, scope: Scope) -> bool:
    if isinstance(value, Opaque):
        return scope.decide(Term("truth", term.text, (term,)), value, None)
    return bool(value)


def compile_truth(term: Term, machine: str) -> Callable[[Scope], bool]:
    """As `compile_value`, for a term that is used for its truth."""
    if term.kind in ("and", "or"):
        tests, stop = [compile_truth(part, machine) for part in term.parts], term.kind == "or"

        def junction(scope: Scope) -> bool:
            for test in tests:
                if test(scope) == stop:
                    return stop
            return not stop

        return junction
    evaluate = compile_value(term, machine)
    if term.kind in COMPARISONS or term.kind in (
        "not",
        "state",
        "among",
        "guard",
        "ran",
        "any",
        "all",
    ):
        return evaluate
    return lambda scope: _is_true(term, evaluate(scope), scope)


def _junction(term: Term, machine: str) -> Evaluator:
    """As in Python, the value is that of the operand which decides."""
    *firsts, (_, last) = [(part, compile_value(part, machine)) for part in term.parts]
    stop = term.kind == "or"

    def junction(scope: Scope) -> Value:
        for part, evaluate in firsts:
            if _is_true(part, value := evaluate(scope), scope) == stop:
                return value
        return last(scope)

    return junction


def compare(op: str, a: Value, b: Value) -> bool:
    """A comparison of two known values. It is false if they have no order, as in `null < 3`."""
    try:
        return bool(COMPARISONS[op](a, b))
    except TypeError:
        return False


def calculate(op: str, a: Value, b: Value) -> Value:
    """`+`, `-`, `*`, `//` or `%` on two known values. Raises NoValueError if it has no value."""
    if op == "+" and isinstance(a, str) and isinstance(b, str) and len(a) + len(b) < 2**20:
        return a + b
    try:
        if -_HUGE < (result := _on_numbers(op, a, b)) < _HUGE:
            return result
    except ArithmeticError:
        pass
    raise NoValueError(op)


def _on_numbers(op: str, a: Value, b: Value) -> Value:
    if isinstance(a, (int, float)) and isinstance(b, (int, float)):
        return _ARITHMETIC[op](a, b)
    if isinstance(a, (int, Decimal)) and isinstance(b, (int, Decimal)):
        return calculate_exactly(op, a, b)
    if isinstance(a, (Rational, Decimal)) and isinstance(b, (Rational, Decimal)):
        from fractions import Fraction  # only the checker has them, and seldom

        return _ARITHMETIC[op](Fraction(a), Fraction(b))
    raise NoValueError(op)


def _comparison(term: Term, left: Evaluator, right: Evaluator) -> Evaluator:
    op, on_whole_numbers = term.kind, COMPARISONS[term.kind]

    def comparison(scope: Scope) -> Value:
        a, b = left(scope), right(scope)
        if type(a) is int is type(b) and op != "in":
            return on_whole_numbers(a, b)
        if isinstance(a, Opaque) or isinstance(b, Opaque):
            return scope.decide(term, a, b)
        return compare(op, a, b)

    return comparison


def _arithmetic(term: Term, left: Evaluator, right: Evaluator) -> Evaluator:
    op = term.kind

    def arithmetic(scope: Scope) -> Value:
        a, b = left(scope), right(scope)
        if op in ("//", "%") and not _is_true(term.parts[1], b, scope):
            raise NoValueError(op)
        return _operate(op, a, b)

    return arithmetic


def _operate(op: str, a: Value, b: Value) -> Value:
    if isinstance(a, Opaque) or isinstance(b, Opaque):
        return (a if isinstance(a, Opaque) else b).calculate(op, a, b)
    return calculate(op, a, b)
