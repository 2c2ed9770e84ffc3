"""From a file in any notation to trees in stateward's own language.

To add a notation, write a module with the functions of `_ReaderModule`, or of `_LinkedModule` if
its text can refer to other files, and name it in a row of `_NOTATIONS`. A module is imported only
when a file needs it, which keeps start-up fast.
"""

import re
import unicodedata
from importlib import import_module
from typing import NamedTuple, Protocol, cast

from ..dialect import NotationRules
from ..problems import LoadError, Position, Problem, suggest
from ..tree import Reading
from .project import Project
from .text import STDIN, normalise, position_at, read_file

__all__ = ["FORMATS", "STDIN", "SUFFIXES", "is_definition", "read", "read_file"]


class _ReaderModule(Protocol):
    def read(self, text: str, file: str) -> list[Reading]: ...
    def is_definition(self, text: str) -> bool: ...


class _LinkedModule(Protocol):
    def read(self, text: str, file: str, project: Project) -> list[Reading]: ...
    def is_definition(self, text: str, file: str, project: Project) -> bool: ...


class _Notation(NamedTuple):
    module: str
    suffixes: tuple[str, ...]
    mark: str = ""  # a pattern that every text of it holds, which saves importing its reader
    is_linked: bool = False
    is_prose: bool = False  # no program compares its names, so two that look alike are one


_DATA = (".json", ".yaml", ".yml")
PAGES = (".md", ".markdown", ".mdx")
SCRIPTS = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs")
_TEMPLATES = (".tpl", ".tftpl", ".tmpl", ".template", ".j2")  # in a folder, they can hold ASL
_BY_SUFFIX = (".py", ".tf")  # their readers go by the suffix alone
_UML = (".puml", ".plantuml", ".pu", ".iuml", ".wsd")

# Of those that fit a file's suffix, the first that knows its text reads it, or else the last.
_NOTATIONS = {
    "scxml": _Notation("scxml.read", (".scxml", ".xml"), r"\A\s*<(?!<)"),
    "mdxld": _Notation("script.mdxld", (*PAGES, ".mdxld"), r"<Sta[tg]e\b|\$type"),
    "markdown": _Notation("markdown", PAGES, r"```|~~~|:::|\||stateDiagram", is_prose=True),
    "plantuml": _Notation("diagram.plantuml", _UML, r"(?i)@startuml", is_prose=True),
    "mermaid": _Notation(
        "diagram.mermaid", (".mmd", ".mermaid"), r"(?i)stateDiagram", is_prose=True
    ),
    "asl": _Notation("asl.read", (*_DATA, ".asl"), r"StartAt|States\b"),
    "symfony": _Notation("php.symfony", (".yaml", ".yml"), r"workflows|places\b"),
    "winzou": _Notation("php.winzou", (".yaml", ".yml"), r"winzou_state_machine|property_path"),
    "xstate": _Notation("xstate.read", (".json",), r'"states"'),
    "typescript": _Notation(
        "script.typescript", SCRIPTS, r"Machine\b|initialState|stages\b", is_linked=True
    ),
    "terraform": _Notation(
        "terraform.read", (".tf",), r"StartAt|_state_machine|definition", is_linked=True
    ),
    "python": _Notation("python.read", (".py",), is_linked=True),
    "table": _Notation("table.read", (".csv", ".tsv"), r"[,;\t|]", is_prose=True),
    "json": _Notation("json", (".json",), r'\A\s*\{\s*"'),
    "yaml": _Notation("yaml", (".yaml", ".yml")),
}
_OURS = re.compile(r'[{\s]*"?(?:machine|system)"?: *["\w]')  # needs no look at the rest
OWN_FORMATS = ("json", "yaml")
FORMATS = tuple(sorted(_NOTATIONS))
SUFFIXES = (*dict.fromkeys(s for known in _NOTATIONS.values() for s in known.suffixes), *_TEMPLATES)


def read(
    text: str, file: str, format: str | None = None, project: Project | None = None
) -> list[Reading]:
    """The definitions in `text`. At least one has no errors. `file` names it and picks a format."""
    readings = read_each(text, file, format, project or Project())
    if all(reading.errors for reading in readings):
        raise LoadError(*dict.fromkeys(p for reading in readings for p in reading.errors))
    return readings


def read_each(text: str, file: str, format: str | None, project: Project) -> list[Reading]:
    """Raises LoadError only for a fault of the whole file."""
    file = STDIN if file == "-" else file
    if format is not None and format not in _NOTATIONS:
        message = f"there is no format `{format}`"
        raise LoadError(Problem("unsupported", message, Position(file), suggest(format, FORMATS)))
    text = normalise(text, file)
    format = format or _detect(text, file, project)
    if format != "markdown" and text.lstrip().startswith("```"):
        message, fix = "the file starts with a Markdown code fence", "remove the lines with ```"
        raise LoadError(Problem("syntax", message, position_at(text, text.index("`"), file), fix))
    readings = _read(_NOTATIONS[format], text, file, project) if text.strip() else []
    if not readings:
        fix = "a definition starts with `machine: NAME`, `system: NAME` or `pipeline: NAME`"
        raise LoadError(Problem("syntax", "the file is empty", Position(file, 1, 1), fix))
    if "stateward-allow" in text.lower():
        from .comments import with_comments

        readings = with_comments(readings, text, file)
    if format in OWN_FORMATS:
        return readings
    return [one._replace(foreign=True, dialect=one.dialect or NotationRules()) for one in readings]


def is_definition(text: str, file: str, project: Project | None = None) -> bool:
    return notation_of(text, file, project or Project()) is not None


def notation_of(text: str, file: str, project: Project) -> str | None:
    """If a file found in a folder is meant as a definition, even a broken one, its format."""
    if not file.lower().endswith(SUFFIXES) and "." in file:
        return None
    name = "asl" if file.lower().endswith(_TEMPLATES) else _detect(text, file, project)
    return name if _knows(_NOTATIONS[name], text, file, project) else None


def is_program(file: str) -> bool:
    """Whether it is of a kind that is written for a compiler or a template engine to fill in."""
    return file.lower().endswith(SCRIPTS + _BY_SUFFIX + _TEMPLATES)


def _detect(text: str, file: str, project: Project) -> str:
    fitting = [name for name, known in _NOTATIONS.items() if file.lower().endswith(known.suffixes)]
    if not fitting:
        others = (name for name in _NOTATIONS if name not in OWN_FORMATS)
        fitting = [name for name in others if _NOTATIONS[name].suffixes[0] not in _BY_SUFFIX]
        opens = (name for name in ("scxml", "json") if re.search(_NOTATIONS[name].mark, text))
        fitting.append(next(opens, "yaml"))
    if _OURS.match(text) and file.endswith(_DATA):
        return fitting[-1]
    known = (name for name in fitting[:-1] if _knows(_NOTATIONS[name], text, file, project))
    return next(known, fitting[-1])


def _knows(notation: _Notation, text: str, file: str, project: Project) -> bool:
    if not re.search(notation.mark, text):
        return False
    module = import_module(f".{notation.module}", __name__)
    if notation.is_linked:
        return cast(_LinkedModule, module).is_definition(text, file, project)
    return cast(_ReaderModule, module).is_definition(text)


def _read(notation: _Notation, text: str, file: str, project: Project) -> list[Reading]:
    module = import_module(f".{notation.module}", __name__)
    if notation.is_prose:
        text = unicodedata.normalize("NFC", text)
    if notation.is_linked:
        return cast(_LinkedModule, module).read(text, file, project)
    return cast(_ReaderModule, module).read(text, file)
