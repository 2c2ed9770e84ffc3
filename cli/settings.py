"""`[tool.stateward]` in the nearest pyproject.toml."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from ..checker.check import parse_faults
from ..checker.report import Finding
from ..spec.language.claims import ADVICE, CODES
from ..spec.model.definition import Fault
from ..spec.problems import LoadError, Position, Problem, suggest
from ..spec.readers import read_file

MOST_IN_FLIGHT = 64
_TABLE = ("tool", "stateward")
_LOAD_CODES = ("syntax", "unknown-name", "unsupported", "too-large")

Keys = tuple[str, ...]
Level = Literal["error", "warning", "note", "off"]


class Settings(NamedTuple):
    file: str = ""
    paths: tuple[str, ...] = (".",)  # from the working directory
    exclude: Callable[[str], bool] | None = None
    assume: frozenset[Fault] = frozenset()
    strict: bool = False
    advice: bool = False
    in_flight: int = 2
    timeout: float | None = None
    max_states: int | None = None
    severity: Mapping[str, Level] = {}
    baseline: str | None = None  # from the working directory

    def fails(self, finding: Finding) -> bool:
        level = self.severity.get(finding.code, finding.severity)
        return level == "error" or (self.strict and level == "warning")


def _is_texts(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) and item for item in value)


# For each key: the test of its value, that in words, and an example.
_KEYS: dict[str, tuple[Callable[[Any], bool], str, str]] = {
    "paths": (lambda v: _is_texts(v) and v != [], "a list of files and folders", '["machines"]'),
    "exclude": (_is_texts, "a list of patterns", '["drafts/"]'),
    "assume": (_is_texts, "a list of faults", '["twice", "late"]'),
    "strict": (lambda v: type(v) is bool, "true or false", "true"),
    "advice": (lambda v: type(v) is bool, "true or false", "true"),
    "in-flight": (
        lambda v: type(v) is int and 1 <= v <= MOST_IN_FLIGHT,
        f"a whole number from 1 to {MOST_IN_FLIGHT}",
        "3",
    ),
    "timeout": (lambda v: type(v) in (int, float) and 0 < v < 1e18, "seconds, above 0", "60"),
    "max-states": (lambda v: type(v) is int and v > 0, "a whole number above 0", "1_000_000"),
    "baseline": (lambda v: type(v) is str and v != "", "a file", '"stateward-baseline.json"'),
    "severity": (lambda v: type(v) is dict, "a table", '{dead-transition = "error"}'),
}


def read_settings() -> Settings:
    """Raises LoadError, with every error in the table."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        if os.path.isfile(path := folder / "pyproject.toml"):  # noqa: PTH113 (it never raises)
            file = os.path.relpath(path)
            return _SettingsReader(file, folder).read() if _mentions_us(path) else Settings()
    return Settings()


def _mentions_us(path: Path) -> bool:
    try:
        return b"stateward" in path.read_bytes().replace(b"\0", b"").lower()  # in UTF-16 too
    except OSError:
        return True  # it cannot be ruled out, and reading it says why


class _SettingsReader:
    def __init__(self, file: str, folder: Path) -> None:
        self._file, self._folder, self._text = file, folder, read_file(file)
        self._errors: list[tuple[Keys, str, str, str]] = []

    def read(self) -> Settings:
        values: dict[str, Any] = {}
        table = self._table()
        for key, value in table.items():
            if key not in _KEYS:
                fix = suggest(key, _KEYS)
                self._error((key,), f"there is no setting `{key}`", fix, "unknown-name")
                continue
            fits, expected, example = _KEYS[key]
            if isinstance(value, str) and example.startswith("["):
                value = [value]  # noqa: PLW2901 (one item may stand alone, as in a definition)
            if fits(value):
                values[key.replace("-", "_")] = getattr(self, f"_{key}", lambda v: v)(value)
            else:
                self._error((key,), f"`{key}` must be {expected}", f"write `{key} = {example}`")
        for code, level in values.get("severity", {}).items():
            if code in ADVICE and level in ("error", "warning") and "advice" not in table:
                message = f"`{code}` is advice, which is not looked for unless you ask"
                self._error(("severity", code), message, "add `advice = true` to [tool.stateward]")
        if self._errors:
            raise LoadError(*self._problems())
        return Settings(self._file, **values)

    def _table(self) -> dict[str, Any]:
        import tomllib

        try:
            document = tomllib.loads(self._text)
        except (ValueError, RecursionError) as error:
            cause, _, place = str(error).partition(" (at ")
            numbers = [*map(int, re.findall(r"\d+", place))] or [self._text.count("\n") or 1, 1]
            fix = "mend it; text goes in quotes, and a key is given once, as `key = value`"
            at = Position(self._file, *numbers[:2])
            raise LoadError(
                Problem("syntax", f"this is not valid TOML: {cause}", at, fix)
            ) from None
        found: dict[str, Any] = {}
        for top, body in document.items():
            inner = body if isinstance(body, dict) and top.lower() in ("tool", "tools") else {}
            for keys, value in (((top,), body), *(((top, k), v) for k, v in inner.items())):
                if keys == _TABLE and isinstance(value, dict):
                    found = value
                elif keys[-1].lower() == "stateward":
                    message = f"`{'.'.join(keys)}` is not the table of settings"
                    self._errors.append((keys, "syntax", message, "write `[tool.stateward]`"))
        return found

    def _paths(self, names: list[str]) -> tuple[str, ...]:
        """They must exist, so none is `module:Object`: a settings file never runs code."""
        missing = [name for name in names if not os.path.lexists(self._folder / name)]
        for name in missing:
            fix = (
                "give a path relative to this file; patterns and `module:Object` are not read here"
            )
            self._error(("paths",), f"there is no file or folder `{name}`", fix, "unknown-name")
        paths = () if missing else (os.path.relpath(self._folder / name) for name in names)
        return tuple("./-" if path == "-" else path for path in paths)

    def _baseline(self, name: str) -> str:
        return os.path.relpath(self._folder / name)

    def _exclude(self, patterns: list[str]) -> Callable[[str], bool] | None:
        from pathspec import GitIgnoreSpec

        try:
            lines = [re.sub(r"\A\./", "/", pattern) for pattern in patterns]
            spec = GitIgnoreSpec.from_lines(lines, backend="simple")
        except (ValueError, re.error) as error:
            fix = "write it as a line of .gitignore"
            self._error(("exclude",), f"`exclude` has a bad pattern: {error}", fix)
            return None

        def excluded(name: str) -> bool:
            path = Path(name).parent.resolve() / Path(name).name
            inside = path.is_relative_to(self._folder)
            return inside and spec.match_file(path.relative_to(self._folder))

        return excluded

    def _assume(self, names: list[str]) -> frozenset[Fault]:
        try:
            return parse_faults(names)
        except ValueError as error:
            message, _, fix = str(error).rpartition("; ")
            self._error(("assume",), message, fix, "unknown-name")
            return frozenset()

    def _severity(self, table: dict[str, Any]) -> dict[str, Any]:
        codes = (*CODES, "unused-allow")
        for code, level in table.items():
            keys = ("severity", code)
            if code in _LOAD_CODES:
                message = f"`{code}` means that a file cannot be loaded, which is always an error"
                self._error(keys, message, "mend the file, or list it in `exclude`")
            elif code in _KEYS:
                self._error(keys, f"`{code}` is not a finding", "move it up into [tool.stateward]")
            elif code not in codes:
                fix = suggest(code, codes)
                self._error(keys, f"there is no finding `{code}`", fix, "unknown-name")
            elif level not in (levels := get_args(Level)):
                message = f'`{code}` must be "error", "warning", "note" or "off"'
                self._error(keys, message, suggest(str(level), levels, f'write `{code} = "off"`'))
        return table

    def _error(self, keys: Keys, message: str, fix: str, code: str = "syntax") -> None:
        self._errors.append(((*_TABLE, *keys), code, message, fix))

    def _problems(self) -> Iterator[Problem]:
        places = _places(self._text)
        for keys, code, message, fix in self._errors:
            nearest = (places[keys[:n]] for n in range(len(keys), 0, -1) if keys[:n] in places)
            yield Problem(code, message, Position(self._file, *next(nearest, (1, 1))), fix)


def _places(text: str) -> dict[Keys, tuple[int, int]]:
    """Where each key is first written, which tomllib does not tell."""
    places: dict[Keys, tuple[int, int]] = {}
    table: Keys = ()
    for number, line in enumerate(text.split("\n"), 1):
        if found := re.match(r"""([ \t]*+)(\[*+)([\w\-. \t"']++)([\]=])""", line):
            indent, opens, name, closes = found.groups()
            keys = tuple(part.strip(" \t\"'") for part in name.split("."))[:4]
            if opens and closes == "]":
                table = keys
            elif not opens and closes == "=":
                keys = table + keys
            else:
                continue
            for length in range(1, len(keys) + 1):
                places.setdefault(keys[:length], (number, len(indent) + 1))
    return places
