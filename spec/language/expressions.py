"""Parses the subset of Python that guards, `set` and rules are written in."""

import ast
import math
import re
import warnings
from collections.abc import Callable
from typing import NamedTuple, Protocol

from ..model.decimals import read_decimal
from ..model.definition import Domain, Expression, Term
from ..model.terms import AGGREGATES
from ..tree import WORDS, Node, Scalar
from .fields import Fields, kind_of

MAX_LENGTH = 10_000
MAX_DEPTH = 60

_OPERATORS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.FloorDiv: "//", ast.Mod: "%", ast.And: "and",
    ast.Or: "or", ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">",
    ast.GtE: ">=", ast.In: "in", ast.NotIn: "not in", ast.Is: "==", ast.IsNot: "!=",
}  # fmt: skip
_HINTS = {
    "&&": "write `and` for `&&`",
    "||": "write `or` for `||`",
    "===": "write `==` for `===`",
    "!==": "write `!=` for `!==`",
    " = ": "write `==` to compare",
    " else ": "write two moves, the first with a `when`; in a sum, `X * (C)` is X if C, or else 0",
    "!": "write `not` for `!`",
    "/": "write `//` to divide",
}
_FRACTION = re.compile(r"[0-9][.eE]|\.[0-9]")
_GRAMMAR = "use literals, names, and, or, not, comparisons, in, and + - * // %"


class ExpressionError(Exception):
    def __init__(self, message: str, help: str, code: str = "unknown-name") -> None:
        self.message, self.help, self.code = message, help, code


class Destination(NamedTuple):
    """The variable or the field that an expression gives its value to."""

    name: str
    domain: Domain


class _LongFraction(float):
    """A literal with more digits than a float has. It keeps them, in case it is a decimal."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __repr__(self) -> str:
        return self.text


class Resolver(Protocol):
    def name(self, dotted: str) -> Term: ...
    def call(self, function: str, argument: str) -> Term: ...
    def aggregate(self, function: str, read: Callable[["Resolver"], Term]) -> Term: ...
    def exact(self, term: Term, into: Destination | None) -> Term: ...
    def review(self, term: Term, warn: Callable[[str, str], None]) -> None: ...


def expression(
    fields: Fields, node: Node, resolver: Resolver, into: Destination | None = None
) -> Expression:
    """A number, boolean or null is itself; a string is parsed. With no `into` it is a condition."""
    term = Term("literal", "null")
    try:
        if not isinstance(node, Scalar):
            message = f"an expression must be text, not {kind_of(node)}"
            raise ExpressionError(message, "put it in quotes", "syntax")
        if isinstance(node.value, str):
            term = _convert(_parse(node.value), resolver, 0)
        else:
            term = _literal(node.value, node.text)
        term = resolver.exact(term, into)
        resolver.review(term, lambda text, fix: fields.note(node.position, "assumed", text, fix))
    except ExpressionError as error:
        fields.error(node.position, error.message, error.help, error.code)
    return Expression(node.text if isinstance(node, Scalar) else "", term, node.position)


def _parse(text: str) -> ast.expr:
    if len(text) > MAX_LENGTH:
        message = f"an expression may have at most {MAX_LENGTH:,} characters"
        raise ExpressionError(message, "move the logic into a declared guard", "too-large")
    line = " ".join(text.strip().splitlines())
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(line, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise ExpressionError(f"cannot read `{text[:80]}`", _hint(text), "syntax") from None
    if _FRACTION.search(line):
        _keep_digits(tree, line.encode())
    return tree


def _keep_digits(tree: ast.expr, source: bytes) -> None:
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, float):
            written = source[node.col_offset : node.end_col_offset].decode().replace("_", "")
            if read_decimal(written) != read_decimal(repr(node.value)):
                node.value = _LongFraction(written)


def _hint(text: str) -> str:
    plain = text.replace("!=", "") if "!==" not in text else text
    return next((hint for sign, hint in _HINTS.items() if sign in plain), _GRAMMAR)


def _literal(value: object, text: str) -> Term:
    if isinstance(value, float) and not math.isfinite(value):
        raise ExpressionError(f"`{text}` is not a finite number", "use a plain number", "syntax")
    return Term("literal", text, value=float(value) if isinstance(value, float) else value)


def _dotted(node: ast.expr) -> str | None:
    names = []
    while isinstance(node, ast.Attribute):
        names.append(node.attr)
        node = node.value
    return ".".join([node.id, *reversed(names)]) if isinstance(node, ast.Name) else None


def _convert(node: ast.expr, resolver: Resolver, depth: int) -> Term:
    try:
        text = ast.unparse(node) if depth <= MAX_DEPTH else ""
    except (RecursionError, ValueError):
        text = ""
    if not text:
        message = f"an expression may nest at most {MAX_DEPTH} levels"
        raise ExpressionError(message, "move the logic into a declared guard", "too-large")

    def parts(*nodes: ast.expr) -> tuple[Term, ...]:
        return tuple(_convert(part, resolver, depth + 1) for part in nodes)

    match node:
        case ast.Constant(value=None | str() | int() | float() as value):
            return _literal(value, text)
        case ast.Name(id=word) if word in WORDS:
            return _literal(WORDS[word], text)
        case ast.Name() | ast.Attribute() if name := _dotted(node):
            return resolver.name(name)._replace(text=text)
        case ast.Call(func=ast.Name(id=name), args=[argument], keywords=[]) if name in AGGREGATES:
            term = resolver.aggregate(name, lambda each: _convert(argument, each, depth + 1))
            return term._replace(text=text)
        case ast.Call(func=ast.Name(id=function), args=[argument], keywords=[]):
            given = argument.value if isinstance(argument, ast.Constant) else _dotted(argument)
            return resolver.call(function, str(given or ast.unparse(argument)))._replace(text=text)
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
            return _literal(-number, text)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return Term("-", text, (_literal(0, "0"), *parts(operand)))
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return Term("not", text, parts(operand))
        case ast.BoolOp(op=junction, values=values):
            return Term(_OPERATORS[type(junction)], text, parts(*values))
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            return Term(_OPERATORS[type(op)], text, parts(left, right))
        case ast.Compare(left=left, ops=ops, comparators=rest):
            links = []
            for a, sign, b in zip((left, *rest), ops, rest, strict=False):
                kind = _OPERATORS[type(sign)]
                if kind.endswith("in") and isinstance(b, ast.List | ast.Tuple | ast.Set):
                    pair = (*parts(a), Term("list", ast.unparse(b), parts(*b.elts)))
                else:
                    pair = parts(a, b)
                links.append(_compare(kind, *pair))
            return links[0] if len(links) == 1 else Term("and", text, tuple(links))
    raise ExpressionError(f"`{text[:80]}` is not allowed here", _hint(text), "unsupported")


def _compare(kind: str, left: Term, right: Term) -> Term:
    text = f"{left.text} {kind} {right.text}"
    if kind == "not in":
        return Term("not", text, (_compare("in", left, right),))
    if kind == "in" and right.kind == "list":  # spelled out, so that each item is a comparison
        tests = tuple(_compare("==", left, item) for item in right.parts)
        return Term("or", text, (*tests, _literal(False, "false")))
    return Term(kind, text, (left, right))
