"""Finds the definitions in files and folders."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from . import readers
from .load import load_all, load_text
from .model import Spec
from .problems import LoadError, Position, Problem

_SKIPPED = {"node_modules", "site-packages", "__pycache__"}

Loaded = tuple[str, list[Spec] | LoadError]


def discover(paths: Sequence[str], format: str | None = None) -> Iterator[Loaded]:
    """Each file with its definitions, or why it has none. A folder with none is an error too."""
    for path in dict.fromkeys(paths):
        if not os.path.isdir(path):  # noqa: PTH112 (`Path.is_dir` raises on an overlong name)
            try:
                yield path, load_all(path, format)
            except LoadError as error:
                yield readers.STDIN if path == "-" else path, error
        elif found := _in_folder(path, format):
            yield from found
        else:
            fix = f"a definition has `machine:` or `system:`, in {', '.join(readers.SUFFIXES)}"
            problem = Problem("unsupported", "the folder holds no definition", Position(path), fix)
            yield path, LoadError(problem)


def _in_folder(folder: str, format: str | None) -> list[Loaded]:
    found: list[Loaded] = []
    for path in _files(folder):
        try:
            text = readers.read_file(path)
        except LoadError as error:  # too large or not text: that matters only in a definition
            found += [(path, error)] if readers.is_definition(_opening(path), path) else []
            continue
        try:
            if readers.is_definition(text, path):
                found.append((path, load_text(text, path, format)))
        except LoadError as error:
            found.append((path, error))
    # A machine that a system reads from its own file need not make sense alone.
    systems = (
        spec for _, specs in found if isinstance(specs, list) for spec in specs if spec.is_system
    )
    parts = {m.states[1].position.file for spec in systems for m in spec.machines.values()}
    return [(path, specs) for path, specs in found if path not in parts or _has_system(specs)]


def _has_system(specs: list[Spec] | LoadError) -> bool:
    return isinstance(specs, list) and any(spec.is_system for spec in specs)


def _files(folder: str) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _SKIPPED)
        paths = (Path(parent, name) for name in sorted(files))
        yield from (
            os.path.normpath(path)
            for path in paths
            if path.suffix.lower() in readers.SUFFIXES and path.is_file()
        )


def _opening(path: str) -> str:
    try:
        with Path(path).open("rb") as file:
            return file.read(2**16).decode(errors="replace")
    except OSError:
        return "machine: unreadable\nstates:"  # what cannot be read cannot be ruled out
