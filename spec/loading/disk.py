"""A project as it lies on the disk. No file outside it is read."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from ..problems import LoadError
from ..readers import read_file
from ..readers.project import Project
from .folders import files_in, is_of_tests


def project_of(folder: Path) -> Path:
    """The repository around `folder`; failing that the working directory, or the folder."""
    for marker in (".git", "pyproject.toml"):
        for parent in (folder, *folder.parents):
            if (parent / marker).exists():
                return parent
    return Path.cwd() if folder.is_relative_to(Path.cwd()) else folder


class DiskProject(Project):
    def __init__(self, folder: str) -> None:
        """The project that holds `folder`. Its paths are absolute only if that one is."""
        super().__init__()
        self._folder = folder
        self._root = cache(lambda: project_of(Path(folder).resolve()))
        self._texts: dict[str, str | None] = {}
        self._sources: dict[str, list[str]] = {}

    def text(self, path: str) -> str | None:
        if path not in self._texts:
            try:
                is_ours = Path(path).is_file() and Path(path).resolve().is_relative_to(self._root())
                self._texts[path] = read_file(path) if is_ours else None
            except (LoadError, OSError, ValueError, RuntimeError):
                self._texts[path] = None
        return self._texts[path]

    def folders(self, file: str) -> list[str]:
        folder = Path(file).parent.resolve()
        inside = (f for f in (folder, *folder.parents) if f.is_relative_to(self._root()))
        return [self._shown(each) for each in inside]

    def beside(self, file: str, suffix: str) -> list[str]:
        return sorted(map(str, Path(file).parent.glob(f"*{suffix}")))

    def sources(self, file: str, suffix: str) -> Iterator[tuple[str, str]]:
        if suffix not in self._sources:
            root = self._shown(self._root())
            paths = files_in(root, (suffix,))
            self._sources[suffix] = [p for p in paths if not is_of_tests(os.path.relpath(p, root))]
        for path in self._sources[suffix]:
            if (text := self.text(path)) is not None:
                yield path, text

    def _shown(self, folder: Path) -> str:
        return str(folder) if Path(self._folder).is_absolute() else os.path.relpath(folder)
