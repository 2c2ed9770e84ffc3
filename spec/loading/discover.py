"""Finds the definitions in files and folders."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from .. import readers
from ..model.definition import Spec
from ..problems import LoadError, Position, Problem
from .disk import DiskProject
from .folders import files_in, is_of_tests
from .load import PartlyLoadedError, gathered, load_all, load_each
from .unread import SIGNED, unread_machine

Loaded = tuple[str, list[Spec] | LoadError]
_FEW_FIXTURES = 10
Excluded = Callable[[str], bool] | None


@dataclass
class PassedOver:
    """The machines in folders that are not among the definitions found there."""

    unread: list[Problem] = field(default_factory=list)  # for each, why it cannot be read
    fixtures: list[str] = field(default_factory=list)  # files of tests, in other notations

    def add(self, cause: Problem) -> None:
        if cause not in self.unread:
            self.unread.append(cause)


def discover(
    paths: Sequence[str],
    format: str | None = None,
    excluded: Excluded = None,
    passed_over: PassedOver | None = None,
) -> Iterator[Loaded]:
    """Each file with its definitions, or why it has none. A folder with none is an error too.

    What else a folder holds goes into `passed_over`.
    """
    passed_over = passed_over or PassedOver()
    for path in dict.fromkeys(paths):
        if not os.path.isdir(path):  # noqa: PTH112 (`Path.is_dir` raises on an overlong name)
            try:
                yield path, load_all(path, format)
            except LoadError as error:
                yield readers.STDIN if path == "-" else path, error
        elif found := _FolderSearch(path, format, passed_over).run(excluded):
            yield from found
        else:
            fix = (
                "`stateward init` writes one to start from\n"
                "name a file to learn why it is passed over; "
                "hidden, git-ignored and excluded ones always are"
            )
            message = "the folder holds no definition"
            if passed_over.unread:
                message += " that can be read"
            if passed_over.fixtures:
                message += " outside its tests"
            yield path, LoadError(Problem("unsupported", message, Position(path), fix))


def load_folder(
    folder: str, format: str | None, excluded: Callable[[str], bool], passed_over: PassedOver
) -> dict[str, list[Spec]]:
    """By the path inside `folder`, as `excluded` gets it. Raises LoadError, with every error."""

    def inner(path: str) -> str:
        return Path(os.path.relpath(path, folder)).as_posix()

    found = discover([folder], format, lambda path: excluded(inner(path)), passed_over)
    return {inner(path): specs for path, specs in all_loaded(found).items()}


def all_loaded(found: Iterable[Loaded]) -> dict[str, list[Spec]]:
    files = dict(found)
    if problems := [
        p for one in files.values() if isinstance(one, LoadError) for p in one.problems
    ]:
        raise LoadError(*problems)
    return {path: specs for path, specs in files.items() if isinstance(specs, list)}


def why_unread(path: str, notation: str | None, outcome: Spec | LoadError) -> Problem | None:
    """What another notation allows and we cannot represent is no fault of the file.

    In a program, any other error may follow from the part that is not known.
    """
    if isinstance(outcome, Spec) or notation in readers.OWN_FORMATS:
        return None
    causes = [p for p in outcome.problems if p.code == "unsupported"]
    faults = [p for p in outcome.problems if p.code not in ("unsupported", "too-large")]
    return causes[0] if causes and (readers.is_program(path) or not faults) else None


class _FolderSearch:
    def __init__(self, folder: str, format: str | None, passed_over: PassedOver) -> None:
        self._folder, self._format, self._passed_over = folder, format, passed_over
        self._project = DiskProject(folder)
        self._first: dict[object, str] = {}  # for each machine, the first file that led to it

    def run(self, excluded: Excluded) -> list[Loaded]:
        found: list[Loaded] = []
        fixtures = []
        for path in files_in(self._folder, readers.SUFFIXES + SIGNED):
            if excluded and excluded(path):
                continue
            text, unreadable = _text_of(path)
            is_test = is_of_tests(os.path.relpath(path, self._folder))
            notation = readers.notation_of(text, path, self._project)
            if notation and is_test and notation not in readers.OWN_FORMATS:
                fixtures.append((path, notation, text, unreadable))
            elif notation:
                found += self._load(path, notation, text, unreadable)
            if not is_test and (problem := unread_machine(text, path, is_read=bool(notation))):
                self._passed_over.add(problem)
        if not found and len(fixtures) <= _FEW_FIXTURES:  # then they drown nothing
            return standalone([one for fixture in fixtures for one in self._load(*fixture)])
        included = {file for file, _ in _parts(found)}
        self._passed_over.fixtures += [path for path, *_ in fixtures if path not in included]
        return standalone(found)

    def _load(
        self, path: str, notation: str, text: str, unreadable: LoadError | None
    ) -> Iterator[Loaded]:
        outcomes: list[Spec | LoadError] = []
        each = [unreadable] if unreadable else load_each(text, path, self._format, self._project)
        for outcome in (outcome for outcome in each if self._is_new(outcome, path)):
            if cause := why_unread(path, notation, outcome):
                self._passed_over.add(cause)
            else:
                outcomes.append(_met_in_passing(outcome) if isinstance(outcome, Spec) else outcome)
        if outcomes:
            try:
                yield path, gathered(outcomes)
            except LoadError as error:
                yield path, error

    def _is_new(self, outcome: Spec | LoadError, path: str) -> bool:
        mark = outcome.position if isinstance(outcome, Spec) else outcome.problems
        return self._first.setdefault(mark, path) == path


def _met_in_passing(spec: Spec) -> Spec:
    """Nobody has said that it is a definition, unless one of ours takes it `from`."""
    if not spec.foreign:
        return spec
    machines = {
        name: replace(m, dialect=m.dialect._replace(is_met_in_passing=True)) if m.dialect else m
        for name, m in spec.machines.items()
    }
    return replace(spec, machines=machines)


def standalone(found: Sequence[Loaded]) -> list[Loaded]:
    """What another definition includes is checked there, and need not make sense alone."""
    parts = _parts(found)
    files = {file for file, _ in parts}
    alone: list[Loaded] = []
    for path, specs in found:
        if isinstance(specs, PartlyLoadedError):
            specs.specs = [spec for spec in specs.specs if (path, spec.name) not in parts]
            alone.append((path, specs))
        elif isinstance(specs, LoadError):
            if path not in files:
                alone.append((path, specs))
        elif rest := [spec for spec in specs if (spec.position.file, spec.name) not in parts]:
            alone.append((path, rest))
    return alone


def _parts(found: Iterable[Loaded]) -> set[tuple[str, str]]:
    return {p for _, specs in found if isinstance(specs, list) for s in specs for p in s.parts}


def _text_of(path: str) -> tuple[str, LoadError | None]:
    """If it is too large or not text, which matters only in a definition, its opening."""
    try:
        return readers.read_file(path), None
    except LoadError as error:
        try:
            with Path(path).open("rb") as file:
                return file.read(2**16).decode(errors="replace"), error
        except OSError:
            return "machine: unreadable\nstates:", error  # it cannot be ruled out
