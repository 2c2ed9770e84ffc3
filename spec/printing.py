"""Users' text and values, made fit for a terminal or for JSON."""

import re
from decimal import Decimal
from typing import Any

from .model.decimals import decimal_text

# Controls, line and paragraph separators, marks that reorder text, and halves of surrogate pairs.
_UNSAFE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def printable(text: str) -> str:
    """`text` as one line that a terminal will only print: what it would obey is escaped."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def show_value(value: object) -> str:
    """For a person, as an expression would spell it: `19.99`, `'gold'`."""
    return decimal_text(value) if isinstance(value, Decimal) else repr(value)


def json_value(value: object) -> Any:
    """With each decimal in it as its text, since most readers of JSON round a number."""
    if isinstance(value, dict):
        return {key: json_value(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [json_value(inner) for inner in value]
    return decimal_text(value) if isinstance(value, Decimal) else value
