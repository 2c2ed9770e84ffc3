"""What a log says, whatever it was read from. A text that a row does not give is empty."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

_FILLER = re.compile(r"[\s_-]+")
_NOTHING = frozenset(("", "-", "null", "(null)", "none", "nil", "n/a", "nan", "\\n", "[*]"))


class Said(NamedTuple):
    machine: str = ""
    source: str = ""
    target: str = ""
    event: str = ""
    by: str = ""
    child: str = ""  # the id of an instance of a `many` machine


class LogRow(NamedTuple):
    at: float  # POSIX seconds, or 0 in a log without times
    line: int
    id: str
    key: str
    said: Said


class Log(NamedTuple):
    file: str
    rows: Sequence[LogRow]
    timed: bool = True
    columns: Mapping[str, str] = {}  # the column that was read for each role
    notes: Sequence[str] = ()
    has_lines: bool = True  # otherwise `line` only orders the rows
    is_executors: bool = False  # it is from a store of ours


def fold(name: str) -> str:
    """What is left of a name without its case, spaces, hyphens and underscores."""
    return _FILLER.sub("", unicodedata.normalize("NFKC", name)).casefold().rstrip(".")


def is_nothing(text: str) -> bool:
    """Whether `text` is how some export writes a missing value."""
    return text.lower() in _NOTHING
