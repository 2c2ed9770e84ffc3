"""The values that a variable or a field of a payload may hold."""

import math
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, TypeAlias

from ..printing import show_value
from .decimals import TOO_LONG, as_decimal, read_decimal

Value: TypeAlias = Any


@dataclass(frozen=True)
class Domain:
    kind: str  # values, range, bool, int, float, decimal, str or any
    values: tuple[Value, ...] = ()
    low: Value = -math.inf  # both are included. Those of a decimal are decimals, even if infinite
    high: Value = math.inf
    nullable: bool = False

    def __post_init__(self) -> None:
        if self.kind == "decimal":
            object.__setattr__(self, "low", Decimal(str(self.low)))
            object.__setattr__(self, "high", Decimal(str(self.high)))

    def __contains__(self, value: Value) -> bool:
        kind = self.kind
        if kind in ("range", "int", "float") and type(value) is int:
            return bool(self.low <= value <= self.high)
        if value is None and self.nullable:
            return True
        if kind == "decimal":
            number = None if isinstance(value, str) else as_decimal(value)
            return number is not None and self.low <= number <= self.high
        if isinstance(value, Decimal):
            return False
        if kind in ("values", "bool"):
            is_bool = isinstance(value, bool)
            return any(value == v and is_bool == isinstance(v, bool) for v in self.values)
        if kind == "float":
            is_number = isinstance(value, float) and math.isfinite(value)
            return is_number and self.low <= value <= self.high
        return kind == "any" or (kind == "str" and isinstance(value, str))

    def taken(self, value: Value) -> Value:
        """`value` as this domain holds it: a whole number or a number's text becomes a decimal.

        Anything else comes back as it is. Whether the result fits is for `in` to say.
        """
        if self.kind != "decimal":
            return value
        number = as_decimal(value)
        return value if number is None else number

    @property
    def bounds(self) -> dict[str, Value]:
        """The `min` and `max` that a type was given."""
        ends = {} if self.kind == "range" else {"min": self.low, "max": self.high}
        return {key: end for key, end in ends.items() if end not in (-math.inf, math.inf)}

    def refusal(self, name: str, value: Value) -> str:
        """What to tell somebody who gave `name` a value that does not fit."""
        message = f"`{name}` must be {self}, not {show_value(value):.80}"
        if self.kind != "decimal":
            is_stray = isinstance(value, Decimal)
            return f"{message}; only `type: decimal` takes a Decimal" if is_stray else message
        if isinstance(value, float) and math.isfinite(value):
            return f'{message}; a float is not exact, so pass a Decimal or the text "{value}"'
        if read_decimal(value) is None:
            return f'{message}; pass a finite Decimal, a whole number, or text such as "19.99"'
        return f"{message}; {TOO_LONG}" if as_decimal(value) is None else message

    def __str__(self) -> str:
        if self.kind == "range":
            return f"{self.low} to {self.high}"
        if self.kind == "values":
            return f"one of {list(self.values)}"
        ends = (f"{key} {show_value(end)}" for key, end in self.bounds.items())
        return f"type {self.kind}" + (f" with {' and '.join(ends)}" if self.bounds else "")
