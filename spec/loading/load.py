"""From a path, a dict or another library's machine to a model."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .. import readers
from ..language.system import build
from ..model.definition import Spec
from ..problems import LoadError, Position, Problem, suggest
from ..readers.project import Project
from ..tree import Reading, Scalar, tree_of
from .disk import DiskProject, project_of

Source = Any  # a path, `module:Object`, a dict, a Spec, or another library's machine
_OBJECT = re.compile(r"(?:[\w.]+|.+\.py):[^\W\d]\w*(?:\.[^\W\d]\w*)*")


class PartlyLoadedError(LoadError):
    """Some of a file's definitions cannot be loaded. `specs` holds the others."""

    specs: list[Spec]


def load(source: Source, *, format: str | None = None, name: str | None = None) -> Spec:
    """Load a definition from a path, a dict or another library's machine.

    `name` picks one of several in a file. Raises LoadError, with every error in the file.
    """
    try:
        specs = load_all(source, format)
    except PartlyLoadedError as error:
        specs = [spec for spec in error.specs if spec.name == name]
        if not specs:
            raise
    chosen = [spec for spec in specs if name in (None, spec.name)]
    if len(chosen) == 1:
        return chosen[0]
    at, fix = Position(specs[0].position.file), suggest(name or "", (s.name for s in specs))
    if not chosen:
        raise LoadError(Problem("unknown-name", f"no definition is called `{name}`", at, fix))
    raise LoadError(Problem("unsupported", f"the file holds {len(specs)} definitions", at, fix))


def load_all(source: Source, format: str | None = None) -> list[Spec]:
    if isinstance(source, str) and _OBJECT.fullmatch(source) and not os.path.lexists(source):
        from .importing import import_object

        return _of_object(import_object(source), Position(source))
    if isinstance(source, str | os.PathLike):
        path = os.fspath(source)
        return load_text(readers.read_file(path), readers.STDIN if path == "-" else path, format)
    return _of_object(source, Position("<dict>" if isinstance(source, Mapping) else "<object>"))


def load_text(text: str, file: str, format: str | None = None) -> list[Spec]:
    return gathered(load_each(text, file, format, DiskProject(str(Path(file).parent))))


def load_each(text: str, file: str, format: str | None, project: Project) -> list[Spec | LoadError]:
    try:
        return [_outcome(reading) for reading in readers.read_each(text, file, format, project)]
    except LoadError as error:
        return [error]


def _of_object(source: object, position: Position) -> list[Spec]:
    if isinstance(source, Spec):
        return [source]
    if not isinstance(source, Mapping):
        return _built(_read_object(source, position))
    if isinstance(base := source.get("from", ""), str | os.PathLike):
        paths = {"from": os.fspath(base)} if base else {}
        return _built([Reading(tree_of({**source, **paths}, position))])
    tree = tree_of({**source, "from": "the object"}, position)
    return [build(Reading(tree), lambda _: _read_object(base, position))]


def _read_object(source: object, position: Position) -> list[Reading]:
    from ..readers.objects.read import read_object

    if readings := read_object(source, position):
        return [reading._replace(foreign=True, is_live=True) for reading in readings]
    message = f"a `{type(source).__name__}` is not a definition"
    fix = "give a path, a dict, or a machine of transitions, python-statemachine or django-fsm-2"
    raise LoadError(Problem("unsupported", message, position, fix))


def _built(readings: list[Reading]) -> list[Spec]:
    return gathered([_outcome(reading) for reading in readings])


def _outcome(reading: Reading) -> Spec | LoadError:
    try:
        return build(reading, _include)
    except LoadError as error:
        return error


def gathered(outcomes: list[Spec | LoadError]) -> list[Spec]:
    """The definitions of one file. Raises LoadError if any has errors."""
    specs = [outcome for outcome in outcomes if isinstance(outcome, Spec)]
    errors = (outcome for outcome in outcomes if isinstance(outcome, LoadError))
    problems = dict.fromkeys(problem for error in errors for problem in error.problems)
    if specs and problems:
        partly = PartlyLoadedError(*problems)
        partly.specs = specs
        raise partly
    if problems:
        raise LoadError(*problems)
    return specs


def _include(reference: Scalar) -> list[Reading]:
    """Read a file that another names by a relative path."""
    folder = Path(reference.position.file).parent
    path = Path(os.path.normpath(folder / reference.text))

    def refuse(code: str, message: str, help: str) -> LoadError:
        return LoadError(Problem(code, message, reference.position, help))

    try:
        inside = path.resolve().is_relative_to(project_of(folder.resolve()))
        present = path.is_file()
    except (OSError, ValueError, RuntimeError):
        inside, present = True, False
    if not inside or "://" in reference.text:
        message = f"`{reference.text}` lies outside the project"
        raise refuse("unsupported", message, "move it into the project, or write the machine here")
    if not present and _OBJECT.fullmatch(reference.text):
        fix = (
            "write this definition as a dict with the object as its `from`, and check `module:DICT`"
        )
        raise refuse("unsupported", "a definition file cannot import code", fix)
    if not present:
        beside = [other.name for other in folder.iterdir()] if folder.is_dir() else []
        fix = suggest(reference.text, beside, "give a path relative to this file")
        raise refuse("unknown-name", f"there is no file `{reference.text}`", fix)
    return readers.read(readers.read_file(str(path)), str(path), None, DiskProject(str(folder)))
