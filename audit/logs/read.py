"""A log file, line by line, into rows."""

import gzip
import io
import json
import sys
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

from ...spec.model.definition import Spec
from ...spec.problems import LoadError, Position, Problem
from ...spec.readers.rows import HEADER_WITHIN, find_sheet
from ...spec.readers.text import STDIN
from .columns import Columns
from .dates import Dates
from .rows import Log, LogRow, Said

MAX_FIELDS = 1_000
_ROLES = ("id", "time", "date", "key", "machine", "from", "to", "event", "by", "child")
_ASIDES = ("#", "//", "```")
_EXPORT = "export it as CSV or JSON Lines, in UTF-8"

Records = Iterator[tuple[int, tuple[str, ...]]]  # a line, and its text for each of the roles


def is_store(where: str) -> bool:
    """Whether `where` is a database's URL or a SQLite file."""
    try:
        if not Path(where).is_file():  # a pipe must not lose its first bytes to a look
            return "://" in where
        with Path(where).open("rb") as stream:
            return stream.read(16) == b"SQLite format 3\0"
    except (OSError, ValueError):
        return "://" in where


def read_log(
    path: str, spec: Spec, named: Mapping[str, str], dates: str | None = None, now: bool = False
) -> Log:
    """`named` has the columns that flags name. `now` says that an outside time will be compared."""
    file = STDIN if path == "-" else path
    reader = _LogReader(file, spec, named)
    try:
        with ExitStack() as stack:
            stream: Any = sys.stdin.buffer
            if path != "-":
                stream = stack.enter_context(Path(path).open("rb"))
            return reader.read(_lines(stream, file), dates, now)
    except (OSError, EOFError, zlib.error, UnicodeError) as error:
        message = f"cannot read the log: {getattr(error, 'strerror', None) or error}"
        fix = "check the path" if isinstance(error, OSError) and error.errno else _EXPORT
        raise LoadError(Problem("syntax", message, Position(file), fix)) from None


def _lines(source: Any, file: str) -> Iterator[str]:
    stream: Any = io.BufferedReader(source)
    if stream.peek(2).startswith(b"\x1f\x8b"):
        stream = gzip.GzipFile(fileobj=stream)
    start = stream.peek(4)[:100]
    encoding = json.detect_encoding(start)
    if encoding == "utf-8" and b"\0" in start:
        raise LoadError(Problem("syntax", "this is not a text file", Position(file), _EXPORT))
    # A stray byte in a column that is not read does no harm; in a name it shows as unknown.
    return io.TextIOWrapper(stream, encoding, "backslashreplace", newline="")


class _LogReader:
    def __init__(self, file: str, spec: Spec, named: Mapping[str, str]) -> None:
        self.file, self.spec = file, spec
        self.machine = ""
        if named.get("machine") in spec.machines:
            self.machine, named = named["machine"], {**named, "machine": ""}
        self.columns = Columns(spec, named)
        self.found: dict[str, str] = {}

    def read(self, lines: Iterator[str], order: str | None, now: bool) -> Log:
        head = list(islice(lines, HEADER_WITHIN))
        first = next((t for line in head if (t := line.strip()) and not t.startswith(_ASIDES)), "")
        first = first or "".join(head).strip()
        if not first:
            raise self._error(0, "the log is empty", "check the export")
        if first == "[" or first.replace(" ", "").startswith("[{"):
            fix = "write one object to a line, as `jq -c '.[]'` does"
            raise self._error(1, "this is one JSON list, not JSON Lines", fix)
        records = self._json(chain(head, lines)) if first[0] == "{" else self._csv(head, lines)
        dates, rows = Dates(self.file, order), list[LogRow]()
        known: dict[tuple[str, ...], Said] = {}
        last, at = "", 0.0  # the time of the row above, as written and as read
        untimed = 0  # the first line without one
        for line, cells in records:
            id, time, day, key = cells[:4]
            if (said := known.get(words := cells[4:])) is None:
                said = known[words] = Said(words[0] or self.machine, *words[1:])
            if not id:
                if not any(words):  # such as a total, or the `(12 rows)` of psql
                    continue
                raise self._error(line, f"this row has no `{self.found['id']}`", "fill it in")
            if day and len(time) < 19 and ":" in time[:3]:
                time = f"{day} {time}"
            if not time and not any(words):
                continue
            if not time and "time" not in self.found:
                untimed = untimed or line
            elif time != last or not at:
                last, at = time, dates.read(time, len(rows), line)
            rows.append(LogRow(at, line, id, key, said))
        if not rows:
            raise self._error(0, "the log has no rows below its header", "check the export")
        if untimed and "time" in self.found:
            dates.read("", 0, untimed)
        machines = self.spec.machines.values()
        durations = any(s.deadlines for m in machines for s in m.states) or any(
            t.within for m in machines for t in m.transitions
        )
        notes = dates.settle(rows, durations, durations and now)
        return Log(self.file, rows, "time" in self.found, self.found, notes)

    def _csv(self, head: list[str], rest: Iterable[str]) -> Records:
        sheet = find_sheet(chain(head, rest), self.file, self.columns.is_header)
        # With no header in sight, the first row of several cells is the one to complain of.
        sheet = sheet or find_sheet(head, self.file, lambda cells: sum(map(bool, cells)) > 1)
        if sheet is None:
            raise self._error(1, "the log has no header that names its columns", _EXPORT)
        header, where = sheet.header.cells, Position(self.file, sheet.header.line, 1)
        self.found = self.columns.choose(header, where)
        self.columns.require(self.found, header, where)
        width = len(header)
        pick = itemgetter(*(header.index(self.found[r]) if r in self.found else -1 for r in _ROLES))
        for line, cells in sheet.rows:
            if len(cells) != width:
                if any(cells[width:]):
                    message = f"this row has {len(cells)} cells, but the header has {width}"
                    raise self._error(line, message, "quote a cell that holds the separator")
                cells.extend([""] * (width - len(cells)))
            cells.append("")
            yield line, pick(cells)

    def _json(self, lines: Iterable[str]) -> Records:
        fields: dict[str, None] = {}
        names: list[str | None] = []
        decode = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str).decode
        for line, text in enumerate(lines, 1):
            if not (text := text.strip("\ufeff\x1a \t\r\n")) or text.startswith(_ASIDES):
                continue
            flat: dict[str, str] = {}
            try:
                _flatten(decode(text), "", flat)
            except (ValueError, RecursionError, AttributeError) as error:
                cause = f": {error.msg}" if isinstance(error, json.JSONDecodeError) else ""
                fix = "write one whole object to a line, as `jq -c` does"
                raise self._error(line, f"this line is not a JSON object{cause}", fix) from None
            if not flat.keys() <= fields.keys():  # a field may first appear in any line
                if len(fields) < MAX_FIELDS:
                    self._learn(fields, flat, Position(self.file, line, 1))
                names = [self.found.get(role) for role in _ROLES]
            if flat:
                yield line, tuple([flat.get(name, "") if name else "" for name in names])
        self.columns.require(self.found, list(fields), Position(self.file, 1, 1))

    def _learn(self, fields: dict[str, None], flat: Mapping[str, str], where: Position) -> None:
        fields.update(dict.fromkeys(flat))
        found = self.columns.choose(list(fields), where)
        for role, name in self.found.items():
            if found.get(role) != name:
                message = f"the field `{found.get(role)}` appears here, and could replace `{name}`"
                fix = f"choose one with --{'from-column' if role == 'from' else role}"
                raise self._error(where.line, message, fix)
        self.found = found
        if "id" not in found:
            self.columns.require(found, list(fields), where)

    def _error(self, line: int, message: str, fix: str) -> LoadError:
        return LoadError(Problem("syntax", message, Position(self.file, line, 1), fix))


def _flatten(record: Any, prefix: str, flat: dict[str, str]) -> None:
    for name, value in record.items():
        if type(value) is str:
            flat[prefix + name] = value.strip()
        elif type(value) is dict:
            if len(value) == 1 and next(iter(value)) in ("$date", "$oid"):  # as MongoDB exports
                flat[prefix + name] = str(*value.values())
            else:
                _flatten(value, f"{prefix}{name}.", flat)
        elif type(value) is list:
            flat[prefix + name] = ",".join(item for item in value if type(item) is str)
        elif value is not None:
            flat[prefix + name] = str(value).lower()
