"""What every store can hold, and copies of it, so that all behave alike and none is aliased."""

import json
import math
from collections.abc import Mapping
from decimal import Decimal

from ..spec.model.decimals import decimal_text
from ..spec.model.definition import Value
from ..spec.semantics.requests import Request

MAX_NAME = 255  # characters in an id or a key; PostgreSQL indexes the two in at most 2,704 bytes
MAX_DEPTH = 200  # so that whoever reads a value back has the stack for it
_SIMPLE = frozenset([str, bool, type(None), Decimal])


def copy_of(values: Mapping[str, Value]) -> dict[str, Value]:
    """As a database would give them back. Each is what JSON can hold, or a decimal."""
    if not values:
        return {}
    try:
        values = dict(values)
    except (TypeError, ValueError) as error:
        raise ValueError(f"values must be what JSON can hold: {error}") from None
    for name, value in values.items():
        is_small = type(value) is int and value.bit_length() < 1000
        if type(name) is not str or not (is_small or type(value) in _SIMPLE):
            break
    else:
        return values
    decimals = {name: v for name, v in values.items() if isinstance(v, Decimal)}
    return dict(copy_of_value(values | dict.fromkeys(decimals))) | decimals


def copy_of_value(value: Value) -> Value:
    return _through_json(value, json.JSONEncoder(allow_nan=False))


def copy_of_result(result: Value) -> Value:
    """An action's result has no declared type, so a decimal in it is kept as its text."""
    return _through_json(result, json.JSONEncoder(allow_nan=False, default=as_text))


def as_text(value: object) -> str:
    if not isinstance(value, Decimal):
        raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")
    return decimal_text(value)


def _through_json(value: Value, encoder: json.JSONEncoder) -> Value:
    try:
        return json.loads(encoder.encode(value))
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"values must be what JSON can hold: {error}") from None


def shallow(value: Value) -> Value:
    """A copy that has just come in, unless it is nested too deeply to be stored."""
    level = [value]
    for _ in range(MAX_DEPTH):
        holders = (one for one in level if type(one) in (dict, list))
        level = [v for one in holders for v in (one.values() if type(one) is dict else one)]
        if not level:
            return value
    raise ValueError(f"values may be nested at most {MAX_DEPTH} deep")


def unstorable(what: str, text: object, longest: float = math.inf) -> str:
    if text is None:
        return ""
    if not isinstance(text, str):
        return f"{what} must be text, not {type(text).__name__}"
    if len(text) > longest:
        return f"{what} may have at most {longest} characters"
    if "\0" in text or (not text.isascii() and any("\ud800" <= c <= "\udfff" for c in text)):
        return f"{what} must be valid Unicode with no NUL character"
    return ""


def storable_request(request: Request) -> tuple[Request, str]:
    """The request with a payload of its own, and what makes it invalid for any definition."""
    event, by, payload, key, seen, reason = request
    flaw = (
        unstorable("`key`", key, MAX_NAME)
        or unstorable("`by`", by)
        or unstorable("`reason`", reason)
        or unstorable("the event", event)
    )
    if key == "":
        flaw = "`key` is empty; leave it out, or give each request its own"
    if seen is not None and type(seen) is not int:
        flaw = f"`seen` must be a whole number, not {seen!r:.40}"
    try:
        payload = shallow(copy_of(payload)) if payload else {}
    except ValueError as error:
        flaw = f"in the payload, {error}"
    return Request(str(event), by, payload, key, seen, reason), flaw
