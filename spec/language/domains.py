"""Reads the domain of a variable or a field, and a variable's first value."""

import math
from dataclasses import replace

from ..model.decimals import TOO_LONG, as_decimal, read_decimal
from ..model.domain import Domain, Value
from ..printing import show_value
from ..problems import Position
from ..tree import Node, Scalar, is_empty
from .fields import Body, Fields, kind_of

DOMAIN_KEYS = ("values", "range", "type")  # it has one of these
BOUND_KEYS = ("min", "max")
TYPES = ("bool", "int", "float", "decimal", "str", "any")
_NUMBERS = {  # what a value of each type is called, and an example
    "int": ("a whole number", "10"),
    "float": ("a finite number", "0.5"),
    "decimal": ("a decimal number", "19.99"),
}


def read_domain(fields: Fields, body: Body, name: str, at: Position) -> Domain:
    given = [key for key in DOMAIN_KEYS if key in body]
    if len(given) != 1:
        fix = "for example `{range: [0, 3]}`, `{values: [a, b]}` or `{type: bool}`"
        fields.error(at, f"`{name}` needs exactly one of `values`, `range` and `type`", fix)
        return Domain("any")
    read = {"values": _values, "range": _range, "type": _type}[given[0]]
    domain = read(fields, body[given[0]])
    return _bounded(fields, body, name, domain) if domain else Domain("any")


def read_initial(fields: Fields, node: Node, name: str, domain: Domain) -> Value:
    value = _written(node, domain)
    if not isinstance(node, Scalar) or value not in domain:
        message = f"`{name}` cannot start as {kind_of(node)}: it is {domain}"
        fix = _how_to_write(node, "initial", domain) or "change `initial`, or widen the domain"
        fields.error(node.position, message, fix)
    return value


def _type(fields: Fields, node: Node) -> Domain | None:
    kind = fields.choice(node, "type", TYPES)
    return Domain(kind, (False, True) if kind == "bool" else ()) if kind else None


def _values(fields: Fields, node: Node) -> Domain | None:
    items = fields.items(node)
    values = [item.value for item in items if isinstance(item, Scalar)]
    finite = all(math.isfinite(v) for v in values if isinstance(v, float))
    if values and finite and len(values) == len(items):
        return Domain("values", tuple(values))
    fields.error(node.position, "`values` must list plain values", "write `values: [a, b]`")
    return None


def _range(fields: Fields, node: Node) -> Domain | None:
    items = fields.items(node)
    ends = [item.value for item in items if isinstance(item, Scalar) and type(item.value) is int]
    if len(ends) == len(items) == 2 and ends[0] <= ends[1]:
        return Domain("range", low=ends[0], high=ends[1])
    fix = "write, for example, `range: [0, 3]`"
    if any(isinstance(item, Scalar) and isinstance(item.value, float) for item in items):
        fix += ", or for fractions `type: decimal` with `min` and `max`"
    fields.error(node.position, "`range` must be two whole numbers, the lower first", fix)
    return None


def _bounded(fields: Fields, body: Body, name: str, domain: Domain) -> Domain:
    ends = {"min": domain.low, "max": domain.high}
    for key in (key for key in BOUND_KEYS if not is_empty(body.get(key))):
        node = body[key]
        if domain.kind not in _NUMBERS:
            message = f"`{name}` is {domain}, so it cannot have a `{key}`"
            fix = f"remove `{key}`, or make it `type: int`, `type: float` or `type: decimal`"
            fields.error(node.position, message, fix)
        elif (end := _written(node, domain)) in domain:
            ends[key] = end
        else:
            message = f"`{key}` must be {_NUMBERS[domain.kind][0]}, not {kind_of(node)}"
            fields.error(node.position, message, _how_to_write(node, key, domain))
    low, high = ends.values()
    if low > high:
        message = (
            f"`{name}` has a `min` of {show_value(low)}, above its `max` of {show_value(high)}"
        )
        fields.error(body["min"].position, message, "swap them")
        return domain
    return replace(domain, low=low, high=high)


def _written(node: Node, domain: Domain) -> Value:
    """A decimal is read from its text, which has digits that a float may have lost."""
    if not isinstance(node, Scalar):
        return None
    if domain.kind == "decimal" and isinstance(node.value, float):
        return domain.taken(node.text)
    return domain.taken(node.value)


def _how_to_write(node: Node, key: str, domain: Domain) -> str:
    """Nothing if it is a number of the right type."""
    if domain.kind not in _NUMBERS or _written(node, domain) in Domain(domain.kind):
        return ""
    text = node.text if isinstance(node, Scalar) else ""
    if domain.kind == "decimal" and read_decimal(text) and as_decimal(text) is None:
        return TOO_LONG
    return f"write, for example, `{key}: {_NUMBERS[domain.kind][1]}`, or change the `type`"
