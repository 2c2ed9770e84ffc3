"""JavaScript's numbers and the escapes in its strings."""

import math
import operator
import re

from ...problems import Position
from ...tree import Scalar
from ..common import MAX_DIGITS

ARITHMETIC = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv,
    "%": math.fmod, "**": math.pow,
}  # fmt: skip
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_ESCAPE = re.compile(r"(?s)\\(?:u\{(10[\da-fA-F]{4}|[\da-fA-F]{1,5})\}|u([\da-fA-F]{4})"
                     r"|x([\da-fA-F]{2})|(.))")  # fmt: skip


def computed(sign: str, a: float, b: float, at: Position) -> Scalar | None:
    try:
        return number(repr(ARITHMETIC[sign](float(a), float(b))), at)
    except (ArithmeticError, ValueError):
        return None


def unescaped(text: str) -> str:
    return _ESCAPE.sub(_unescape, text)


def number(text: str, at: Position) -> Scalar | None:
    text = text.replace("_", "").lower().removesuffix("n")[:MAX_DIGITS]
    try:
        amount = float(int(text, 0) if text.startswith(("0x", "0o", "0b")) else text)
    except ValueError:
        return None
    value = int(amount) if amount.is_integer() else amount
    return Scalar(value, str(value), at) if math.isfinite(amount) else None


def _unescape(escape: re.Match[str]) -> str:
    if digits := escape[1] or escape[2] or escape[3]:
        return chr(int(digits, 16))
    return _ESCAPES.get(escape[4], escape[4])
