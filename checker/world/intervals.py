"""Values of which the check knows only part: a number in an interval, or some other text."""

import math
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import partial

from ...spec.model.decimals import MAX_DIGITS
from ...spec.model.definition import Domain, Value
from ...spec.semantics.evaluate import NoValueError, Opaque


@dataclass(frozen=True, slots=True)
class Interval(Opaque):
    """Any number from `low` to `high`, both included."""

    low: Value = -math.inf
    high: Value = math.inf
    whole: bool = True
    is_decimal: bool = False  # then its ends are fractions, which no sum rounds

    def calculate(self, op: str, left: Value, right: Value) -> Value:
        a, b = interval(left), interval(right)
        if a is None or b is None or (op in ("//", "%") and right == 0):
            raise NoValueError(op)
        whole, positive = a.whole and b.whole, b.low == b.high > 0
        is_decimal = a.is_decimal or b.is_decimal
        if is_decimal and not all(each.whole or each.is_decimal for each in (a, b)):
            raise NoValueError(op)
        between = partial(Interval, whole=whole, is_decimal=is_decimal)
        if is_decimal and op == "//":
            between, whole = partial(Interval, whole=True), True
        if op == "+":
            return between(a.low + b.low, a.high + b.high)
        if op == "-":
            return between(a.low - b.high, a.high - b.low)
        if op == "*":
            corners = [x * y if x and y else 0 for x in (a.low, a.high) for y in (b.low, b.high)]
            return between(min(corners), max(corners))
        if op == "//" and positive:
            low, high = (end if math.isinf(end) else end // b.low for end in (a.low, a.high))
            return between(low, high)
        return between(0, b.low - whole) if positive else between()

    def example(self, wish: float = 1) -> Value:
        """A plain number in the interval, as near to `wish` as can be."""
        near = min(max(wish, self.low), self.high)
        if self.is_decimal:
            return self._with_fewest_digits(Fraction(near))
        rounded = (n for n in (math.ceil(near), math.floor(near)) if self.low <= n <= self.high)
        return next(rounded, (self.low + self.high) / 2)

    def _with_fewest_digits(self, near: Fraction) -> Decimal:
        return next(
            Decimal(f"{digits}e-{places}")
            for places in range(MAX_DIGITS + 1)
            for digits in (math.ceil(near * 10**places), math.floor(near * 10**places))
            if self.low <= Fraction(digits, 10**places) <= self.high or places == MAX_DIGITS
        )

    def __repr__(self) -> str:
        if self.low == self.high:
            return f"{self.example() if self.is_decimal else self.low}"
        low, high = float(self.low), float(self.high)
        if math.isinf(high):
            return "any number" if math.isinf(low) else f"{low:.12g} or more"
        return f"{high:.12g} or less" if math.isinf(low) else f"{low:.12g} to {high:.12g}"


@dataclass(frozen=True, slots=True)
class AnyText(Opaque):
    """Any text but those in `excluded`."""

    excluded: frozenset[str] = frozenset()

    def calculate(self, op: str, left: Value, right: Value) -> Value:
        if op == "+" and isinstance(left, str | AnyText) and isinstance(right, str | AnyText):
            return AnyText()
        raise NoValueError(op)

    def example(self) -> str:
        return next(text for n in range(1, 10**6) if (text := "x" * n) not in self.excluded)

    def __repr__(self) -> str:
        return "some other text"


def is_bounded(end: Value) -> bool:
    return end not in (-math.inf, math.inf)


def example(value: Value, wish: float = 1) -> Value:
    if isinstance(value, Interval):
        return value.example(wish)
    return value.example() if isinstance(value, AnyText) else value


def interval(value: Value) -> Interval | None:
    if isinstance(value, int | float):
        return Interval(value, value, isinstance(value, int))
    if isinstance(value, Decimal):
        return Interval(Fraction(value), Fraction(value), False, True)
    return value if isinstance(value, Interval) else None


def verdict(op: str, left: Value, right: Value) -> bool | None:
    """The truth of `==`, `<` or `in`, or None if it depends on what is not known."""
    a, b = interval(left), interval(right)
    if a and b and op != "in":
        if op == "<":
            return True if a.high < b.low else False if a.low >= b.high else None
        if a.high < b.low or b.high < a.low:
            return False
        return True if a.low == a.high == b.low == b.high else None
    if not (isinstance(left, str | AnyText) and isinstance(right, str | AnyText)):
        return False
    apart = any(
        isinstance(x, AnyText) and y in x.excluded for x, y in ((left, right), (right, left))
    )
    return False if op == "==" and apart else None


def fits(value: Opaque, domain: Domain) -> bool | None:
    """Whether `value` lies in `domain`, or None if it may and may not."""
    if domain.kind == "values":
        return None if any(verdict("==", value, v) is not False for v in domain.values) else False
    if domain.kind == "any" or not isinstance(value, Interval):
        return domain.kind in ("any", "str")
    if domain.kind in ("str", "bool") or value.high < domain.low or value.low > domain.high:
        return False
    if not value.whole and value.is_decimal != (domain.kind == "decimal"):
        return False if value.is_decimal else None
    inside = domain.low <= value.low and value.high <= domain.high
    return True if inside and (value.whole or domain.kind in ("float", "decimal")) else None
