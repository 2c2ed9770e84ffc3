"""Statements as a person wants to read them: short, and those of two requests side by side."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

_WIDTH = 72
_CLUTTER: tuple[tuple[str, Any], ...] = (
    (r"\s+", " "),
    (r'"\w+"\.(?=")|"', ""),
    (r"(?i)\b[a-z_]+\.(?=[a-z_]+ (=|IN |IS ))", ""),
    (
        r"'([^']*)'(::\w+)?",
        lambda text: f"'{text[1][:4]}..'" if len(text[1]) > 16 else f"'{text[1]}'",
    ),
    (r"(?<=\d)::\w+", ""),
    (r"(?i)^SELECT .{24,}? FROM ", "SELECT .. FROM "),
    (r"(?i)^(INSERT INTO \S+) ?\([^)]{24,}\)", r"\1"),
)


class Deed(NamedTuple):
    """One thing that one of two requests did."""

    column: int
    text: str
    place: str = ""
    remark: str = ""


def brief(text: str) -> str:
    """The end of a statement stays, for that has the condition and the lock."""
    text = text.strip()
    for clutter, plain in _CLUTTER:
        text = re.sub(clutter, plain, text)
    return text if len(text) <= _WIDTH else f"{text[:42]} .. {text[46 - _WIDTH :]}"


def side_by_side(titles: Sequence[str], deeds: Sequence[Deed]) -> Iterator[tuple[str, ...]]:
    yield *titles, "from"
    for column, text, place, remark in deeds:
        cells = [""] * len(titles)
        cells[column] = " ".join(filter(None, (brief(text), remark and f"[{remark}]")))
        yield *cells, place
