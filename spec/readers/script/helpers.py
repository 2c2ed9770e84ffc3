"""Functions that are simple enough to see through: constants, `if`s and results."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ...tree import Node, Pairs, Scalar
from ..code import Code
from ..syntax import Syntax, parts, source
from .source import unwrap

_DECLARATIONS = ("lexical_declaration", "type_alias_declaration", "interface_declaration")
_MOST_BRANCHES = 6  # of `if`s, one inside or after another


class IfElse(NamedTuple):
    whole: Syntax
    condition: Syntax
    first: "Outcome"
    second: "Outcome"


Outcome = Syntax | IfElse


def result_of(function: Syntax) -> Syntax | None:
    """If it has just one."""
    outcome = outcome_of(function)
    return None if isinstance(outcome, IfElse) else outcome


def outcome_of(function: Syntax) -> Outcome | None:
    body = function.child_by_field_name("body")
    if body is None or any(child.type in ("async", "*") for child in function.children):
        return None
    return _returned(parts(body), 0) if body.type == "statement_block" else unwrap(body)


def _returned(statements: list[Syntax], depth: int) -> Outcome | None:
    for index, statement in enumerate(statements):
        rest = statements[index + 1 :]
        if statement.type == "return_statement":
            return unwrap(parts(statement)[0]) if parts(statement) else None
        if statement.type == "if_statement" and depth < _MOST_BRANCHES:
            condition, then, *otherwise = parts(statement)
            first = _returned([*_inside(then), *rest], depth + 1)
            others = [inner for clause in otherwise for inner in _inside(parts(clause)[0])]
            second = first and _returned([*others, *rest], depth + 1)
            return IfElse(statement, unwrap(condition), first, second) if first and second else None
        if statement.type not in _DECLARATIONS:
            break
    return None


def _inside(statement: Syntax) -> list[Syntax]:
    return parts(statement) if statement.type == "statement_block" else [statement]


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
