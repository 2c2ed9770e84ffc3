"""Exact decimal numbers: which there are, their text, and their arithmetic.

Nothing here depends on the `decimal` context of the application's thread.
"""

import re
from decimal import Context, Decimal, Inexact, InvalidOperation

MAX_DIGITS = 100  # before the point, and again after it
TOO_LONG = f"a decimal has at most {MAX_DIGITS} digits on each side of the point"
DECIMAL_TEXT = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,9})?")

_EXACT = Context(prec=20 * MAX_DIGITS, traps=[Inexact, InvalidOperation])
_SMALLEST = Decimal(f"1e-{MAX_DIGITS}")


def read_decimal(value: object) -> Decimal | None:
    """The finite number that a `Decimal`, a whole number or a text stands for, however long."""
    if type(value) is int or (isinstance(value, str) and DECIMAL_TEXT.fullmatch(value)):
        return Decimal(value)
    return Decimal(value) if isinstance(value, Decimal) and value.is_finite() else None


def as_decimal(value: object) -> Decimal | None:
    """As `read_decimal`, within the limit of digits. 10.50 keeps its zero, and 1e3 is 1000."""
    number = read_decimal(value)
    if number is None or (number and number.adjusted() >= MAX_DIGITS):
        return None
    places = -int(number.as_tuple().exponent)
    if not 0 <= places <= MAX_DIGITS:
        try:
            number = _EXACT.quantize(number, 1 if places < 0 else _SMALLEST)
        except ArithmeticError:
            return None
    return number or number.copy_abs()


def decimal_text(number: Decimal) -> str:
    """With no exponent, unless it is past the limit and could fill any memory."""
    within = as_decimal(number)
    return str(number) if within is None else f"{within:f}"


def shortest(number: Decimal) -> int | str:
    """One spelling for all equal decimals."""
    text = decimal_text(number)
    whole, _, fraction = text.partition(".")
    return text.rstrip("0") if fraction.strip("0") else int(whole)


def calculate_exactly(op: str, a: Decimal | int, b: Decimal | int) -> Decimal | int:
    """`//` rounds down and `%` goes with it, as for Python's whole numbers and not its decimals.

    Raises ArithmeticError for a division by zero, and where it would have to round.
    """
    if op == "+":
        return _EXACT.add(a, b)
    if op == "-":
        return _EXACT.subtract(a, b)
    if op == "*":
        return _EXACT.multiply(a, b)
    (top, bottom), (over, under) = a.as_integer_ratio(), b.as_integer_ratio()
    times = (top * under) // (bottom * over)
    return times if op == "//" else _EXACT.subtract(a, _EXACT.multiply(times, b))
