"""What is known of a Python value without running the program.

A list is a `list` and a tuple a `tuple`, of these values. No object of the user's is ever made.
"""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from ...problems import LoadError, Position, Problem
from ..common import brief

Value: TypeAlias = Any


@dataclass(frozen=True)
class Const:
    """A text, a number, a truth value or None; or an enum's member, which equals its value."""

    value: str | int | float | None
    at: Position = field(compare=False)
    spelling: str = field(default="", compare=False)  # the constant that it was reached through
    member: "EnumMember | None" = field(default=None, compare=False)
    condition: Position | None = field(default=None, compare=False)  # of the `if` that it is under


@dataclass(eq=False)
class EnumMember:
    enum: "PyClass"
    name: str
    value: Value
    label: str


class PySet(list[Value]):
    """In the order of the source."""


class PyDict(dict[Value, Value]):
    at: Position


@dataclass(eq=False)
class NotKnown:
    node: ast.AST
    at: Position

    @property
    def text(self) -> str:
        return ast.unparse(self.node)


@dataclass(eq=False)
class Called(NotKnown):
    """The result of a call that is not followed."""

    callee: Value
    args: list[Value]
    kwargs: dict[str, Value]

    def argument(self, place: int, name: str, default: Value = None) -> Value:
        return self.kwargs.get(name, self.args[place] if place < len(self.args) else default)


@dataclass(eq=False)
class Imported(NotKnown):
    """A dotted name. It is looked for in the project only when its value is needed."""

    path: str  # with a dot in front for each level of a relative import
    file: str  # that imports it


@dataclass(eq=False)
class PyScope:
    file: str
    outer: "PyScope | None" = None
    names: dict[str, Value] = field(default_factory=dict)
    stars: list[Imported] = field(default_factory=list)
    owner: "PyClass | None" = None  # whose body or method it is
    is_class_body: bool = False

    def chain(self) -> Iterator["PyScope"]:
        scope: PyScope | None = self
        while scope:
            yield scope
            scope = scope.outer


@dataclass(eq=False)
class PyModule:
    scope: PyScope
    text: str
    tree: ast.Module
    may_hold_machines: bool  # only there are the imports in a call looked up
    uses_a_library: bool
    classes: list["PyClass"] = field(default_factory=list)
    functions: list["PyFunction"] = field(default_factory=list)
    dicts: list[tuple[str, dict[str, Value], "PyClass | None"]] = field(
        default_factory=list
    )  # by the names that hold them
    arguments: list[tuple[str, dict[str, Value], "PyClass | None"]] = field(
        default_factory=list
    )  # dicts too, by the names of the functions that are given them
    machines: list["Modelled"] = field(default_factory=list)


@dataclass(eq=False)
class PyFunction:
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    at: Position
    scope: PyScope
    decorators: list[Value] = field(default_factory=list)
    has_run: bool = False

    @property
    def name(self) -> str:
        return "" if isinstance(self.node, ast.Lambda) else self.node.name

    def is_marked(self, *words: str) -> bool:
        marks = () if isinstance(self.node, ast.Lambda) else self.node.decorator_list
        return any(ast.unparse(mark).rpartition(".")[2] in words for mark in marks)


@dataclass(eq=False)
class PyClass:
    name: str
    at: Position
    bases: list[Value]
    scope: PyScope
    members: list[Const] | None = None  # of an enum
    model: "Modelled | None" = None
    fields: list[str] = field(default_factory=list)  # its annotated names, as of a dataclass


@dataclass(eq=False)
class PyInstance:
    kind: PyClass
    attributes: dict[str, Value] = field(default_factory=dict)
    model: "Modelled | None" = None  # what it is as an instance of a library's class


@dataclass(eq=False)
class BoundMethod:
    function: PyFunction
    receiver: Value


class Modelled:
    """Stands for an object of a library."""

    def attribute(self, name: str) -> Value:
        """None if it is not modelled."""

    def assign(self, name: str, value: Value) -> None:
        pass

    def call(self, call: Called) -> Value:
        pass

    def escape(self, call: Called) -> None:
        """It is given to a function that is not followed, which may change it."""

    def decorate(self, function: PyFunction) -> Value:
        """What takes the function's place, if anything does."""

    def union(self, other: Value) -> Value:
        pass


@dataclass(eq=False)
class ModelledMethod(Modelled):
    run: Callable[[Called], Value]

    def call(self, call: Called) -> Value:
        return self.run(call)


def known(value: Value, otherwise: object = None) -> Any:
    return value.value if isinstance(value, Const) else otherwise


def is_none(value: Value) -> bool:
    return value is None or (isinstance(value, Const) and value.value is None and not value.member)


def elements(value: Value) -> list[Value] | None:
    """What iterating over it gives."""
    if isinstance(value, PyClass):
        return value.members
    return list(value) if isinstance(value, list | tuple | dict) else None


def truth(value: Value) -> bool | None:
    if isinstance(value, Const):
        return bool(value.value)
    if isinstance(value, list | tuple | dict):
        return bool(value)
    return None if isinstance(value, NotKnown) else True


def unknowable(what: str, value: Value, otherwise: Position) -> LoadError:
    at, shown = otherwise, ""
    if isinstance(value, NotKnown):
        at, shown = value.at, f": `{brief(value.text)}`"
    fix = "write it with constants of the project, or check the live machine as `module:Object`"
    message = f"{what} is known only when the program runs{shown}"
    return LoadError(Problem("unsupported", message, at, fix))


def constant(value: Value, what: str, at: Position) -> Const:
    if not isinstance(value, Const):
        raise unknowable(what, value, at)
    return value


def one_or_many(value: Value) -> list[Value]:
    found = elements(value)
    return [value] if found is None or isinstance(value, dict) else found
