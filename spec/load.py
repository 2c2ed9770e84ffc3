"""From a path or a dict to a model."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import readers
from .language.system import build
from .model import Spec
from .problems import LoadError, Position, Problem, suggest
from .tree import Reading, Scalar, tree_of

Source = str | os.PathLike[str] | Mapping[Any, Any] | Spec


def load(source: Source, *, format: str | None = None, name: str | None = None) -> Spec:
    """Load a definition from a path or a dict; `name` picks one of several in a file.

    Raises LoadError, with every error in the file.
    """
    specs = load_all(source, format)
    chosen = [spec for spec in specs if name in (None, spec.name)]
    if len(chosen) == 1:
        return chosen[0]
    at, fix = Position(specs[0].position.file), suggest(name or "", (s.name for s in specs))
    if not chosen:
        raise LoadError(Problem("unknown-name", f"no definition is called `{name}`", at, fix))
    raise LoadError(Problem("unsupported", f"the file holds {len(specs)} definitions", at, fix))


def load_all(source: Source, format: str | None = None) -> list[Spec]:
    if isinstance(source, Spec):
        return [source]
    if isinstance(source, Mapping):
        return [build(Reading(tree_of(source, Position("<dict>"))), _include)]
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"expected a path or a dict, not {type(source).__name__}")
    path = os.fspath(source)
    return load_text(readers.read_file(path), "<stdin>" if path == "-" else path, format)


def load_text(text: str, file: str, format: str | None = None) -> list[Spec]:
    specs, problems = [], list[Problem]()
    for reading in readers.read(text, file, format):
        try:
            specs.append(build(reading, _include))
        except LoadError as error:
            problems += error.problems
    if problems:
        raise LoadError(*problems)
    return specs


def _include(reference: Scalar) -> Reading:
    """Read a machine that another file names by a relative path."""
    folder = Path(reference.position.file).parent
    path = Path(os.path.normpath(folder / reference.text))

    def refuse(code: str, message: str, help: str) -> LoadError:
        return LoadError(Problem(code, message, reference.position, help))

    try:
        inside, present = path.resolve().is_relative_to(_project(folder.resolve())), path.is_file()
    except (OSError, ValueError, RuntimeError):
        inside, present = True, False
    if not inside:
        message = f"`{reference.text}` lies outside the project"
        raise refuse("unsupported", message, "move it into the project, or write the machine here")
    if not present:
        beside = [other.name for other in folder.iterdir()] if folder.is_dir() else []
        fix = suggest(reference.text, beside, "give a path relative to this file")
        raise refuse("unknown-name", f"there is no file `{reference.text}`", fix)
    readings = readers.read(readers.read_file(str(path)), str(path))
    if len(readings) != 1:
        message = f"`{reference.text}` holds {len(readings)} definitions"
        raise refuse("unsupported", message, "keep one machine in that file")
    return readings[0]


def _project(folder: Path) -> Path:
    """The repository around `folder`; failing that the working directory, or the folder."""
    for marker in (".git", "pyproject.toml"):
        for parent in (folder, *folder.parents):
            if (parent / marker).exists():
                return parent
    return Path.cwd() if folder.is_relative_to(Path.cwd()) else folder
