"""Finds tables of moves (from, event, to, who) in CSV, TSV or Markdown."""

import io
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice

from ...problems import LoadError, Position, Problem
from ...tree import Reading
from ..common import apart
from ..flat import undotted_name
from ..rows import HEADER_WITHIN, CsvRow, Sheet, find_sheet
from .columns import is_header, is_log, is_of_moves
from .moves import machine

_PIPE = re.compile(r"(?<!\\)\|")
_RULE = re.compile(r":?-+:?")
_HEADING = re.compile(r"#{1,6}[ \t]+(.+)")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_SAMPLE = 1000  # rows that tell a log from a definition


def is_definition(text: str) -> bool:
    sheet = find_sheet(io.StringIO(text), "", is_header)
    if sheet is None:
        return False
    try:
        rows = list(islice(sheet.rows, _SAMPLE))
    except LoadError:
        rows = []
    return is_of_moves(sheet.header, rows)


def read(text: str, file: str) -> list[Reading]:
    if tables := list(_pipe_tables(text)):
        return _machines([table for table in tables if _is_meant(table[1])] or tables, file)
    if sheet := find_sheet(io.StringIO(text), file, is_header):
        return _machines([("", sheet)], file, is_prose=False)
    message = f"no row in the first {HEADER_WITHIN} lines names a `from` and a `to` column"
    fix = "start the table with a header such as `from,event,to,who`"
    raise LoadError(Problem("syntax", message, Position(file, 1, 1), fix))


def is_in_markdown(text: str) -> bool:
    return any(_is_meant(sheet) for _, sheet in _pipe_tables(text))


def in_markdown(text: str, file: str) -> list[Reading]:
    """A machine for each table of moves in a page whose fenced code is blanked out."""
    return _machines([table for table in _pipe_tables(text) if _is_meant(table[1])], file)


def _is_meant(sheet: Sheet) -> bool:
    rows = list(sheet.rows)  # a header alone is a template
    return bool(rows) and is_of_moves(sheet.header, rows)


def _machines(tables: list[tuple[str, Sheet]], file: str, is_prose: bool = True) -> list[Reading]:
    readings, names = [], set()
    for heading, sheet in tables:
        name = undotted_name(file)
        if len(tables) > 1:
            name = "_".join(re.findall(r"\w+", heading)) or name
            if name in names:
                name += f"_{sheet.header.line}"
        names.add(name)
        at = Position(file, sheet.header.line, 1)
        readings += apart(name, at, partial(_table, name, sheet, at, is_prose))
    return readings


def _table(name: str, sheet: Sheet, at: Position, is_prose: bool) -> Iterator[Reading]:
    header, below = sheet.header, iter(sheet.rows)
    rows = list(islice(below, _SAMPLE))
    if is_log(header, rows):
        message = "this is a log of what happened, not a table of the moves that are allowed"
        fix = "list each allowed move once, without the columns for id and time"
        raise LoadError(Problem("unsupported", message, at, fix))
    yield machine(name, at.file, header, chain(rows, below), is_prose)


def _pipe_tables(text: str) -> Iterator[tuple[str, Sheet]]:
    """The Markdown tables with a `from` and a `to` column, each with the heading above it."""
    text = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
    heading, header = "", None
    rows: list[CsvRow] | None = None  # those of the table that is open
    for number, raw in enumerate([*text.split("\n"), ""], 1):
        line = raw.lstrip("> \t").rstrip()
        title = _HEADING.match(line)
        if title or "|" not in line:
            if header and rows is not None and is_header(header.cells):
                yield heading, Sheet(header, rows)
            if title:
                heading = title[1]
            header = rows = None
            continue
        cells = _PIPE.split(line.removeprefix("|"))
        cells = [cell.replace("\\|", "|").strip() for cell in (cells if cells[-1] else cells[:-1])]
        if rows is not None:
            if any(cells):
                rows.append(CsvRow(number, cells))
        elif header and cells and all(map(_RULE.fullmatch, cells)):
            rows = []
        else:
            header = CsvRow(number, cells)
