"""`stateward-allow CODE [SUBJECT] because REASON`, in a comment of any notation."""

import re
from collections.abc import Iterator

from ..language.claims import CODES
from ..problems import Position, Problem, suggest
from ..tree import AllowComment, Pairs, Reading, walk
from .text import position_at

MARK = "stateward-allow"
_COMMENT = re.compile(rf"(?i)(?<![`\w-]){MARK}(?![\w-]):?[ \t]*(.*)")
_PARTS = re.compile(r"(?i)([\w-]*) ?(.*?) ?(?:\bbecause\b:? ?(.*))?")
_CLOSER = re.compile(r"""[ \t]*(?:-->|\*/|'/|"[ \t]*(?:[,}|]|$)).*""")


def with_comments(readings: list[Reading], text: str, file: str) -> list[Reading]:
    """Each comment goes to the definitions on its line, or else to the one that it follows."""
    own: list[list[AllowComment]] = [[] for _ in readings]
    errors: list[list[Problem]] = [[] for _ in readings]
    lines = [_lines(reading, file) for reading in readings]
    for comment in _comments(text, file):
        near = (comment.position.line, comment.next_line)
        begun = [n for n, used in enumerate(lines) if used and min(used) <= comment.next_line]
        owners = [n for n, used in enumerate(lines) if not used.isdisjoint(near)]
        for owner in owners or begun[-1:] or [0]:
            own[owner].append(comment._replace(is_shared=len(owners) > 1))
            errors[owner] += _faults(comment)
    return [
        reading._replace(comments=tuple(comments), notes=(*reading.notes, *faults))
        for reading, comments, faults in zip(readings, own, errors, strict=True)
    ]


def _comments(text: str, file: str) -> Iterator[AllowComment]:
    rows = text.split("\n")
    for found in _COMMENT.finditer(text):
        at = position_at(text, found.start(), file)
        parts = _PARTS.fullmatch(" ".join(_CLOSER.sub("", found[1][:1000]).split()))
        code, subject, reason = parts.groups("") if parts else ("", "", "")
        later = range(at.line, len(rows))
        row = next((n for n in later if rows[n].strip() and MARK not in rows[n].lower()), 0)
        is_alone = not re.search(r"\w", rows[at.line - 1][: at.column - 1])
        next_line = row + 1 if is_alone and row else at.line
        yield AllowComment(code.lower(), subject.strip("`'\""), reason, at, next_line)


def _faults(comment: AllowComment) -> list[Problem]:
    form = f"write `{MARK} CODE because REASON`"
    if comment.code not in CODES:
        message = f"there is no finding `{comment.code}` to allow"
        fix = suggest(comment.code, CODES, form)
        return [Problem("unknown-name", message, comment.position, fix)]
    if not comment.because:
        return [Problem("syntax", f"this `{MARK}` gives no reason", comment.position, form)]
    return []


def _lines(reading: Reading, file: str) -> set[int]:
    places: list[Position] = []
    for node in walk(reading.tree):
        places.append(node.position)
        if isinstance(node, Pairs):
            places += (key.position for key, _ in node.pairs)
    return {place.line for place in places if place.file == file}
