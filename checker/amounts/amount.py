"""A value that is a formula of unknowns, and what expressions make of it."""

from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from ...spec.model.definition import Domain, Value
from ...spec.semantics.evaluate import NoValueError, Opaque
from ..search.budget import GaveUpError
from ..world.intervals import AnyText, is_bounded
from .formulas import Limits, all_of, any_of, negation, nonlinear, number

_KINDS = {bool: "int", int: "int", Decimal: "decimal", float: "float"}
_LONGEST = 20_000  # characters of a formula


@dataclass(frozen=True, slots=True)
class Amount(Opaque):
    """A `text` is a number too, which says only which other texts it equals. It is no literal."""

    formula: str
    kind: str  # int, decimal, float or text

    @classmethod
    def of(cls, value: Value) -> "Amount | None":
        """None unless it is a number."""
        if isinstance(value, Amount):
            return None if value.kind == "text" else value
        kind = _KINDS.get(type(value))
        return cls(number(value, sort_of(kind)), kind) if kind else None

    @property
    def sort(self) -> str:
        return sort_of(self.kind)

    def as_sort(self, sort: str) -> str:
        return self.formula if sort == self.sort else f"(to_real {self.formula})"

    def calculate(self, op: str, left: Value, right: Value) -> Value:
        if op == "+" and is_text(left) and is_text(right):
            return AnyText()
        a, b = Amount.of(left), Amount.of(right)
        if not (a and b) or (op in ("//", "%") and right == 0):
            raise NoValueError(op)
        if len(a.formula) + len(b.formula) > _LONGEST:
            raise GaveUpError("one step works out too long a sum")
        kind = next(kind for kind in ("float", "decimal", "int") if kind in (a.kind, b.kind))
        sort = sort_of(kind)
        x, y = a.as_sort(sort), b.as_sort(sort)
        if op == "*":
            return Amount(_product(x, y, sort, a is left and b is right), kind)
        if op in ("+", "-"):
            return Amount(f"({op} {x} {y})", kind)
        times = Amount(_quotient(a, b, right), "int")
        if op == "%":
            return Amount(f"(- {x} {_product(times.as_sort(sort), y, sort, b is right)})", kind)
        return Amount(times.as_sort("Real"), kind) if kind == "float" else times

    def __repr__(self) -> str:
        return "some text" if self.kind == "text" else "some amount"


def sort_of(kind: str) -> str:
    return "Real" if kind in ("decimal", "float") else "Int"


def is_text(value: Value) -> bool:
    return isinstance(value, str | AnyText) or (isinstance(value, Amount) and value.kind == "text")


def limits_of(domain: Domain) -> Limits:
    ends = (">=", domain.low), ("<=", domain.high)
    return tuple((op, Fraction(end)) for op, end in ends if is_bounded(end))


def comparison(op: str, a: Amount, b: Amount) -> str | bool:
    """It is put as `=` or `<`, or the negation of one, so that it agrees with its opposite."""
    sort = max(a.sort, b.sort)
    x, y = a.as_sort(sort), b.as_sort(sort)
    if x == y:
        return op in ("==", "<=", ">=")
    if op in (">", "<=") or (op in ("==", "!=") and x > y):
        x, y = y, x
    plain = f"({'=' if op in ('==', '!=') else '<'} {x} {y})"
    return negation(plain) if op in ("!=", "<=", ">=") else plain


def membership(value: Amount, domain: Domain) -> str | bool:
    if domain.kind == "any" or value.kind == "text":
        return domain.kind in ("any", "str")
    if domain.kind == "values":
        numbers = (Amount.of(each) for each in domain.values if not isinstance(each, bool))
        return any_of(_text(comparison("==", value, each)) for each in numbers if each)
    holds = {"int": ("range", "int", "float", "decimal")}.get(value.kind, (value.kind,))
    if domain.kind not in holds:
        return False
    limits = limits_of(domain)
    sort = "Real" if any(end.denominator > 1 for _, end in limits) else value.sort
    conditions = [f"({op} {value.as_sort(sort)} {number(end, sort)})" for op, end in limits]
    return all_of(conditions) if conditions else True


def _text(condition: str | bool) -> str:
    return condition if isinstance(condition, str) else str(condition).lower()


def _product(x: str, y: str, sort: str, of_unknowns: bool) -> str:
    return nonlinear("*", sort, x, y) if of_unknowns else f"(* {x} {y})"


def _quotient(a: Amount, b: Amount, divisor: Value) -> str:
    """Rounded down, as Python does it."""
    if b is divisor:
        return f"(to_int {nonlinear('/', 'Real', a.as_sort('Real'), b.as_sort('Real'))})"
    if a.sort == b.sort == "Int":
        return f"(div {a.formula if divisor > 0 else f'(- {a.formula})'} {abs(int(divisor))})"
    return f"(to_int (* {number(1 / Fraction(divisor), 'Real')} {a.as_sort('Real')}))"
