"""The files around the one that is read, for notations whose text refers to other files."""

from collections.abc import Iterator
from typing import Any


class Project:
    """This one has no files. Those of a disk and of a git revision are in `loading/`."""

    def __init__(self) -> None:
        self.memo: dict[object, Any] = {}  # what readers have worked out, for the next file

    def text(self, path: str) -> str | None:
        """None if there is no such file in the project, or it is not text."""
        return None

    def folders(self, file: str) -> list[str]:
        """The folder of `file`, then each above it up to the project's own."""
        return []

    def beside(self, file: str, suffix: str) -> list[str]:
        """The files in the folder of `file`."""
        return []

    def sources(self, file: str, suffix: str) -> Iterator[tuple[str, str]]:
        """The path and text of each file in the project of `file`, but for those of tests."""
        return iter(())
