"""Functions that are simple enough to see through: some constants, and one result."""

from collections.abc import Callable, Iterator

from ...tree import Node, Pairs, Scalar
from ..code import Code
from ..syntax import Syntax, parts, source
from .source import unwrap

_DECLARATIONS = ("lexical_declaration", "type_alias_declaration", "interface_declaration")


def result_of(function: Syntax) -> Syntax | None:
    body = function.child_by_field_name("body")
    if body is None or any(child.type in ("async", "*") for child in function.children):
        return None
    if body.type != "statement_block":
        return unwrap(body)
    *before, last = parts(body) or [body]
    is_simple = last.type == "return_statement" and all(s.type in _DECLARATIONS for s in before)
    return unwrap(parts(last)[0]) if is_simple and parts(last) else None


def parameters(function: Syntax) -> list[Syntax]:
    alone = function.child_by_field_name("parameter")
    return [alone] if alone else parts(function.child_by_field_name("parameters"))


def bound(
    pattern: Syntax, value: Node, evaluate: Callable[[Syntax], Node]
) -> Iterator[tuple[Syntax, Node]]:
    """The names in a parameter that get a known part of `value`."""
    if pattern.type.endswith(("_parameter", "assignment_pattern")):
        default = pattern.child_by_field_name("value") or pattern.child_by_field_name("right")
        if default and type(value) is Scalar and value.text == "undefined" and not value.value:
            value = evaluate(default)
        inner = pattern.child_by_field_name("pattern") or pattern.child_by_field_name("left")
        yield from bound(inner, value, evaluate) if inner else ()
    elif pattern.type in ("identifier", "shorthand_property_identifier_pattern"):
        yield pattern, value
    elif pattern.type == "object_pattern" and isinstance(value, Pairs):
        for part in parts(pattern):
            key = part.child_by_field_name("key") or part.child_by_field_name("left") or part
            inner = part.child_by_field_name("value") if part.type == "pair_pattern" else part
            found = value.get(source(key)) or Scalar(None, "undefined", value.position)
            yield from bound(inner or part, found, evaluate)


def truth(value: Node) -> bool | None:
    if isinstance(value, Code):
        return None
    return bool(value.value) if isinstance(value, Scalar) else True
