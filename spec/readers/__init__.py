"""From a file in any notation to trees in stateward's own language.

To add a notation, add a row to `_NOTATIONS` and a module of the same name with the two functions
of `_Reader`. A module is imported only when a file needs it, which keeps start-up fast.
"""

import re
from importlib import import_module
from typing import NamedTuple, Protocol, cast

from ..problems import LoadError, Position, Problem, suggest
from ..tree import Reading
from .text import STDIN, normalise, position_at, read_file

__all__ = ["FORMATS", "STDIN", "SUFFIXES", "is_definition", "read", "read_file"]


class _Reader(Protocol):
    def read(self, text: str, file: str) -> list[Reading]: ...
    def is_definition(self, text: str) -> bool: ...


class _Notation(NamedTuple):
    suffixes: tuple[str, ...]
    opening: str  # a pattern for the start of the text, tried in order if the suffix is unknown


_NOTATIONS = {
    "scxml": _Notation((".scxml", ".xml"), r"\s*<(?!<)"),
    "json": _Notation((".json",), r'\s*\{\s*"'),
    "yaml": _Notation((".yaml", ".yml"), ""),
}
FORMATS = tuple(sorted(_NOTATIONS))
SUFFIXES = tuple(suffix for notation in _NOTATIONS.values() for suffix in notation.suffixes)


def read(text: str, file: str, format: str | None = None) -> list[Reading]:
    """The definitions in `text`, at least one. `file` names it in positions and picks a format."""
    file = STDIN if file == "-" else file
    if format is not None and format not in _NOTATIONS:
        message = f"there is no format `{format}`"
        raise LoadError(Problem("unsupported", message, Position(file), suggest(format, FORMATS)))
    text = normalise(text, file)
    if text.lstrip().startswith("```"):
        message, fix = "the file starts with a Markdown code fence", "remove the lines with ```"
        raise LoadError(Problem("syntax", message, position_at(text, text.index("`"), file), fix))
    readings = _reader(format or _detect(text, file)).read(text, file) if text.strip() else []
    if not readings:
        fix = "a definition starts with `machine: NAME` or `system: NAME`"
        raise LoadError(Problem("syntax", "the file is empty", Position(file, 1, 1), fix))
    return readings


def is_definition(text: str, file: str) -> bool:
    """Whether a file found in a folder is meant as a definition, even if it is a broken one."""
    return _reader(_detect(text, file)).is_definition(text)


def _detect(text: str, file: str) -> str:
    for name, notation in _NOTATIONS.items():
        if file.lower().endswith(notation.suffixes):
            return name
    return next(name for name, notation in _NOTATIONS.items() if re.match(notation.opening, text))


def _reader(name: str) -> _Reader:
    return cast(_Reader, import_module(f".{name}", __name__))
