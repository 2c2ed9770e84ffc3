"""Limits, refusals and small helpers that are the same in every notation."""

import re
from collections.abc import Callable, Iterable
from pathlib import PurePath
from typing import TypeVar

from ..problems import LoadError, Position, Problem
from ..tree import MAX_DEPTH, MAX_NODES, Reading, Scalar

T = TypeVar("T")

MAX_DIGITS = 200
MAX_ERRORS = 100
MAX_MOVES = 100_000
VALUE_LENGTH = 100  # characters: a longer text counts as several values, or reuse could multiply it


class Errors:
    """Gathers a file's errors, so that they are reported in one go."""

    def __init__(self) -> None:
        self.found: list[Problem] = []

    def add(self, problem: Problem) -> None:
        if problem not in self.found:
            self.found.append(problem)
        if len(self.found) >= MAX_ERRORS:
            message = f"reading stopped after {MAX_ERRORS} errors"
            raise self.ending(Problem("too-large", message, problem.position, "fix those first"))

    def ending(self, problem: Problem) -> LoadError:
        """The error to raise for a problem after which nothing more can be read."""
        return LoadError(*self.found, problem)

    def raise_any(self) -> None:
        if self.found:
            raise LoadError(*in_order(self.found))


class Assumptions:
    """Notes on what a reader has assumed, one for each kind of assumption."""

    def __init__(self) -> None:
        self.notes: dict[str, Problem] = {}

    def note(self, kind: str, at: Position, message: str, fix: str = "") -> None:
        self.notes.setdefault(kind, Problem("assumed", message, at, fix, "note"))


def apart(name: str, at: Position, read: Callable[[], Iterable[Reading]]) -> list[Reading]:
    """What `read` gives, or its errors as a reading: one machine's faults must hide no other."""
    try:
        return list(read())
    except LoadError as error:
        return [Reading.refused(name, at, *error.problems)]


def in_order(problems: Iterable[Problem]) -> tuple[Problem, ...]:
    return tuple(sorted(problems, key=lambda problem: problem.position))


def reach(starts: Iterable[T], onward: Callable[[T], Iterable[T]]) -> dict[T, None]:
    """Breadth first. Importing networkx would take longer than reading the file."""
    found = dict.fromkeys(starts)
    todo = list(found)
    for one in todo:
        for other in onward(one):
            if other not in found:
                found[other] = None
                todo.append(other)
    return found


def reachable(starts: Iterable[T], edges: Iterable[tuple[T, T]]) -> set[T]:
    after: dict[T, list[T]] = {}
    for source, target in edges:
        after.setdefault(source, []).append(target)
    return set(reach(starts, lambda state: after.get(state, ())))


def file_name(file: str) -> str:
    """What to call a machine that has no name of its own."""
    return PurePath(file).stem.strip("<>") or "machine"


def brief(source: str) -> str:
    line = " ".join(source.split())
    return line if len(line) <= 60 else f"{line[:57]}..."


def identifier(text: str) -> str:
    name = "_".join(re.findall(r"[^\W_]+", text[:60]))
    return name if name.isidentifier() else "_" + re.sub(r"\W", "", name, flags=re.ASCII)


def duplicate(first: Scalar, again: Scalar) -> Problem:
    lines = f"line {first.position.line} and line {again.position.line}"
    message = f"the key `{again.text}` is given twice, on {lines}"
    fix = "merge the two or rename one; several transitions for one event go in a list"
    return Problem("syntax", message, again.position, fix)


def too_deep(position: Position, limit: int = MAX_DEPTH) -> Problem:
    message = f"the nesting is deeper than {limit} levels"
    return Problem("too-large", message, position, "flatten it, or split it into several machines")


def too_many(position: Position, fix: str = "split it into several files") -> Problem:
    return Problem("too-large", f"the file holds more than {MAX_NODES:,} values", position, fix)


def too_long(position: Position) -> Problem:
    message = f"the number has more than {MAX_DIGITS} digits"
    return Problem("too-large", message, position, "put it in quotes if it is a text")
