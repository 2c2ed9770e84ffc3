"""A definition as it was at a git revision, with the files that it includes as they were then."""

import os
import posixpath
import subprocess
from collections.abc import Callable, Collection
from pathlib import Path, PurePosixPath

from .. import readers
from ..language.system import build
from ..model.definition import Spec
from ..problems import LoadError, Position, Problem
from ..readers.project import Project
from ..readers.text import decoded
from ..tree import Reading, Scalar
from .discover import Loaded, all_loaded, standalone, why_unread
from .folders import files_in, is_of_tests, is_searched
from .load import gathered


def load_revision(file: str, revision: str, format: str | None = None) -> list[Spec]:
    """Nothing, if the revision has no such file."""
    path = Path(file).resolve()
    return gathered(_Revision(file, path.parent, revision).load(path.name, format))


def load_folder_revision(
    folder: str,
    revision: str,
    format: str | None,
    definitions: Collection[str],
    excluded: Callable[[str], bool],
) -> dict[str, list[Spec]]:
    """As `load_folder` would have given then. `definitions` are the paths that it gives now.

    Only those files are read, and the ones that have changed since.
    """
    then = _Revision(folder, Path(folder).resolve(), revision)
    files = {
        Path(os.path.relpath(f, folder)).as_posix() for f in files_in(folder, readers.SUFFIXES)
    }
    changed = (
        name
        for name in then.changed()
        if name in files or (_would_be_found(name) and not Path(folder, name).exists())
    )
    found: list[Loaded] = []
    for name in sorted({*definitions, *changed}):
        if excluded(name) or not (notation := then.notation(name)):
            continue
        if is_of_tests(name) and notation not in readers.OWN_FORMATS and name not in definitions:
            continue
        each = then.load(name, format)
        if outcomes := [one for one in each if not why_unread(name, notation, one)]:
            try:
                found.append((then.label(name), gathered(outcomes)))
            except LoadError as error:
                found.append((then.label(name), error))
    loaded = all_loaded(standalone(found))
    return {label.removeprefix(then.label("")): specs for label, specs in loaded.items()}


def _would_be_found(name: str) -> bool:
    *folders, file = name.split("/")
    return file.lower().endswith(readers.SUFFIXES) and all(map(is_searched, folders))


class _Revision(Project):
    """Its own methods take paths inside `folder`, and those of a project take labels."""

    def __init__(self, asked: str, folder: Path, revision: str) -> None:
        super().__init__()
        self._asked, self._folder, self._name = asked, folder, revision
        if (prefix := self._git("rev-parse", "--show-prefix")) is None:
            raise self._error("it is not in a git repository", "compare two paths instead")
        tree = self._git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{tree}}")
        if not tree:
            fix = "the checkout may be shallow: run `git fetch origin main`, and give origin/main"
            raise self._error(f"git knows no revision `{revision}`", fix)
        self._tree, self._prefix = tree.decode().strip(), os.fsdecode(prefix).rstrip("\n")
        self._top = f"{revision}:./"

    def label(self, name: str) -> str:
        return self._top + self._prefix + name

    def changed(self) -> list[str]:
        names = self._git("diff", "--name-only", "--no-renames", "--relative", "-z", self._tree)
        if names is None:
            raise self._error("git cannot list what has changed", "compare two paths instead")
        return os.fsdecode(names).split("\0")[:-1]

    def notation(self, name: str) -> str | None:
        text = self.text(self.label(name))
        return None if text is None else readers.notation_of(text, self.label(name), self)

    def load(self, name: str, format: str | None) -> list[Spec | LoadError]:
        outcomes: list[Spec | LoadError] = []
        try:
            readings = self._read(self._prefix + name, format) or []
        except LoadError as error:
            return [error]
        for reading in readings:
            try:
                outcomes.append(build(reading, self._include))
            except LoadError as error:
                outcomes.append(error)
        return outcomes

    def text(self, path: str) -> str | None:
        if not path.startswith(self._top):
            return None
        try:
            content = self._content(path.removeprefix(self._top))
            return None if content is None else decoded(content, path)
        except LoadError:
            return None

    def folders(self, file: str) -> list[str]:
        inner = PurePosixPath(file.removeprefix(self._top))
        return [posixpath.normpath(f"{self._top}{folder}") for folder in inner.parents]

    def beside(self, file: str, suffix: str) -> list[str]:
        folder = posixpath.dirname(file.removeprefix(self._top))
        listed = self._git("ls-tree", "--full-tree", "--name-only", "-z", f"{self._tree}:{folder}")
        names = os.fsdecode(listed or b"").split("\0")
        return [self._top + posixpath.join(folder, n) for n in names if n.endswith(suffix)]

    def _include(self, reference: Scalar) -> list[Reading]:
        folder = PurePosixPath(reference.position.file.removeprefix(self._top)).parent
        if (readings := self._read(posixpath.normpath(folder / reference.text), None)) is None:
            message = f"`{self._name}` has no file `{reference.text}`"
            raise LoadError(Problem("unknown-name", message, reference.position, "commit it too"))
        return readings

    def _read(self, path: str, format: str | None) -> list[Reading] | None:
        if (content := self._content(path)) is None:
            return None
        return readers.read(decoded(content, self._top + path), self._top + path, format, self)

    def _content(self, path: str) -> bytes | None:
        return self._git("cat-file", "blob", f"{self._tree}:{path}")

    def _git(self, *words: str) -> bytes | None:
        try:
            done = subprocess.run(
                ["git", *words], cwd=self._folder, capture_output=True, check=False
            )
        except (OSError, ValueError) as error:
            raise self._error(f"cannot run git: {error}", "compare two paths instead") from None
        return None if done.returncode else done.stdout

    def _error(self, message: str, help: str) -> LoadError:
        return LoadError(Problem("unknown-name", message, Position(self._asked), help))
