"""The files of a folder that belong to the project: not hidden, installed or git-ignored."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

_SKIPPED = {"node_modules", "site-packages", "__pycache__"}
_OF_TESTS = re.compile(
    r"(?:^|/)(?:tests?|__tests__|(?:test[-_])?fixtures|__fixtures__|__mocks__|test[-_]?data)/"
    r"|(?:^|/)(?:test_[^/]*|[^/]*_tests?|tests|conftest)\.(?:py|go)$"
    r"|[._](?:test|spec|test-d)\.(?:[cm]?[jt]sx?|rb)$",
    re.IGNORECASE,
)

# Whether one ignore file ignores a path, takes it back (False) or says nothing of it (None).
_Verdict = Callable[[Path, bool], bool | None]


def files_in(folder: str, suffixes: tuple[str, ...]) -> Iterator[str]:
    top = Path(folder).resolve()
    rules = {folder: _inherited(top)}
    for parent, folders, files in os.walk(folder):
        here = top / os.path.relpath(parent, folder)
        own = _rules(here, ".gitignore") if ".gitignore" in files else []
        active = [*own, *rules.pop(parent)]
        installed = _installed(here, folders)
        folders[:] = [
            name
            for name in sorted(folders)
            if is_searched(name)
            and name not in installed
            and not _ignored(active, here / name, True)
        ]
        rules |= {os.path.join(parent, name): active for name in folders}  # noqa: PTH118
        for name in sorted(files):
            wanted = name.lower().endswith(suffixes) and not _ignored(active, here / name, False)
            if wanted and (here / name).is_file():
                yield os.path.normpath(Path(parent, name))


def is_searched(folder_name: str) -> bool:
    return folder_name[0] != "." and folder_name not in _SKIPPED


def is_of_tests(inner_path: str) -> bool:
    """By its path inside the folder that is searched."""
    return bool(_OF_TESTS.search(inner_path.replace(os.sep, "/")))


def _installed(parent: Path, folders: list[str]) -> set[str]:
    """The packages that `pip install --target` has put among a project's own folders."""
    found: set[str] = set()
    for name in folders:
        if name.endswith(".dist-info"):
            with suppress(OSError):
                record = (parent / name / "RECORD").read_text(errors="replace")
                found.update(line.partition("/")[0] for line in record.splitlines())
    return found


def _inherited(top: Path) -> list[_Verdict]:
    """The rules of the repository around `top`, nearest first. A folder that is named is wanted."""
    rules: list[_Verdict] = []
    for folder in (top, *top.parents):
        if folder != top:
            rules += _rules(folder, ".gitignore")
        if (folder / ".git").exists():
            rules += _rules(folder, ".git/info/exclude")
            return [] if _ignored(rules, top, True) else rules
    return []


def _ignored(rules: list[_Verdict], path: Path, is_folder: bool) -> bool:
    verdicts = (rule(path, is_folder) for rule in rules)
    return next((verdict for verdict in verdicts if verdict is not None), False)


def _rules(folder: Path, name: str) -> list[_Verdict]:
    try:
        ignores = _patterns((folder / name).read_text(encoding="utf-8-sig", errors="replace"))
    except OSError:
        return []
    top = len(folder.parts)
    return [lambda path, is_folder: ignores("/".join(path.parts[top:]) + "/" * is_folder)]


@lru_cache(256)  # a large repository has many copies of one file
def _patterns(text: str) -> Callable[[str], bool | None]:
    from pathspec import GitIgnoreSpec

    valid: list[Any] = []
    for line in text.splitlines():
        with suppress(ValueError):  # git passes over a malformed pattern too
            valid += GitIgnoreSpec.from_lines([line], backend="simple").patterns
    spec = GitIgnoreSpec([pattern for pattern in valid if pattern.regex], backend="simple")
    return lambda path: spec.check_file(path).include
