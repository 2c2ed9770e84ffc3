"""Where in the user's Python source the parts of a live machine were written."""

import ast
import inspect
import linecache
import os
import sys
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ...problems import Position

_LIBRARIES = ("transitions", "statemachine", "django", "django_fsm", "builtins")


class WrittenCallback(NamedTuple):
    """A function as it stands in source."""

    name: str
    text: str
    at: Position | None


def name_of(function: Any) -> str:
    """A callback's name; a lambda has none."""
    while isinstance(function, partial | property):
        function = function.func if isinstance(function, partial) else function.fget
    if isinstance(function, str | WrittenCallback):
        return function.name if isinstance(function, WrittenCallback) else str(function)
    name = str(getattr(function, "__name__", type(function).__name__))
    return "" if name == "<lambda>" else name


def defined_at(function: Any) -> Position | None:
    if isinstance(function, WrittenCallback):
        return function.at
    if code := getattr(inspect.unwrap(function), "__code__", None):
        line = linecache.getline(code.co_filename, code.co_firstlineno)
        column = len(line) - len(line.lstrip()) + 1
        return Position(_shown(code.co_filename), code.co_firstlineno, column) if line else None
    return None


def text_of(function: Any) -> str:
    """A callback's name, or the line on which a lambda starts."""
    if isinstance(function, WrittenCallback):
        return function.name or function.text
    if (name := name_of(function)) or not (code := getattr(function, "__code__", None)):
        return name
    return linecache.getline(code.co_filename, code.co_firstlineno).strip()


def holder(thing: object, position: Position) -> tuple[str, str]:
    """The variable that holds an object, and its file; failing that, the file of `module:name`."""
    for module in [*sys.modules.values()]:  # one that imports the object comes later
        members = vars(module) if type(module) is type(sys) else {}
        if names := [name for name, value in members.items() if value is thing]:
            return names[0], members.get("__file__") or ""
    name = position.file.rpartition(":")[0]
    return "", getattr(sys.modules.get(name), "__file__", None) or name


class Places:
    """Where the parts of one machine stand."""

    start: Position

    def at(self, word: str, *beside: str, otherwise: Position | None = None) -> Position:
        raise NotImplementedError

    def of(self, part: Any, word: str, *beside: str, otherwise: Position | None = None) -> Position:
        return self.at(word, *beside, otherwise=otherwise)


class WrittenPlaces(Places):
    """Of a machine that is read from source, whose parts know their places."""

    def __init__(self, start: Position, words: dict[str, Position] | None = None) -> None:
        self.start, self._words = start, words or {}

    def at(self, word: str, *beside: str, otherwise: Position | None = None) -> Position:
        return self._words.get(word, otherwise or self.start)

    def of(self, part: Any, word: str, *beside: str, otherwise: Position | None = None) -> Position:
        at: Position = part.at
        return at


class Source(Places):
    """The libraries keep no positions, so a name is looked up in the text around its class."""

    def __init__(self, classes: list[type], fallback: Position, other: str = "") -> None:
        self.start = fallback
        self._words: dict[str, list[Position]] = {}
        self._lines: set[tuple[str, str, int]] = set()
        modules: dict[str, ast.AST] = {}
        own = [
            c for k in classes for c in k.__mro__ if c.__module__.split(".")[0] not in _LIBRARIES
        ]
        for kind in own:
            with suppress(TypeError, OSError):
                file = inspect.getsourcefile(kind) or ""
                modules[file] = modules.get(file) or _parse(file)
                for node in ast.walk(modules[file]):
                    if isinstance(node, ast.ClassDef) and node.name == kind.__name__:
                        self._index(node, file)
        for file, module in (modules | {other: _parse(other)}).items():
            self._index(module, file)
        if own:
            self.start = self.at(own[0].__name__)

    def at(self, word: str, *beside: str, otherwise: Position | None = None) -> Position:
        """The first mention of `word` among those with the most of `beside` on their line."""
        return max(
            self._words.get(word, [])[:200],
            key=lambda at: sum((other, at.file, at.line) in self._lines for other in beside),
            default=otherwise or self.start,
        )

    def _index(self, tree: ast.AST, file: str) -> None:
        found, shown = [], _shown(file)
        for node in ast.walk(tree):
            match node:
                case (
                    ast.Constant(value=str() as word)
                    | ast.Name(id=word)
                    | ast.Attribute(attr=word)
                    | ast.ClassDef(name=word)
                    | ast.FunctionDef(name=word)
                ):
                    found.append((Position(shown, node.lineno, node.col_offset + 1), word))
        for at, word in sorted(found):
            self._words.setdefault(word, []).append(at)
            self._lines.add((word, at.file, at.line))


def _parse(file: str) -> ast.AST:
    with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        if file.endswith(".py"):
            return ast.parse("".join(linecache.getlines(file)))
    return ast.Module([], [])


def _shown(file: str) -> str:
    return os.path.relpath(file) if Path(file).is_relative_to(Path.cwd()) else file
