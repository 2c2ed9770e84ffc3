"""The machines in a Markdown page: its Mermaid and PlantUML state diagrams, and its tables."""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from ..problems import LoadError, Position, Problem
from ..tree import Reading
from .common import apart, file_name
from .diagram import mermaid, plantuml
from .diagram.drawing import SourceLine, named_apart
from .table import read as table

# A fence may stand in a quotation or a list. Other `:::` blocks hold ordinary Markdown.
_FENCE = re.compile(
    r"(?i)((?:[\s>]|[-*+]\s|\d{1,9}[.)]\s)*+)"
    r"(`{3,}+(?=[^`]*+$)|~{3,}+|:{3,}+(?=[\s{]*+(?:mermaid|plantuml)))[\s{.]*+(\w*+)"
)
# So may the elements and shortcodes of site generators, such as `<Mermaid chart={`.
_ELEMENT = re.compile(
    r"""(?i)\s*+(?:<(?:div|pre)\s++class(?:Name)?=["']mermaid["'][^<>]*+>|<mermaid\b[^<>]*+>?"""
    r"|\{\{[<%]\s*+mermaid\b[^{}]*+\}\}|\{%\s*+mermaid\s*+%\})\s*+$"
)
_ELEMENT_END = re.compile(r"""[\s'"`}]*+(?:</(?!br)|/>|\{\{[<%]|\{%)""")
_QUOTES = re.compile(r"""\A(?:(?:chart|value)=)?\{?['"`]\}?\Z""")
_HEADING = re.compile(r" {0,3}#{1,6}\s(.*)")
_MARK = re.compile(r"(?i)\s*+<!--\s*+(/?)stateward(?:[\s:]|-->)")
_A_DIAGRAM = re.compile(r"(?i)statediagram|uml")
_LANGUAGES = {"mermaid": mermaid, "mmd": mermaid}
_LANGUAGES |= dict.fromkeys(("plantuml", "puml", "uml"), plantuml)


class _Passage(NamedTuple):
    rows: range  # with its fences
    language: str  # empty for a comment
    lines: list[SourceLine]
    heading: str
    generated: bool  # `stateward draw` wrote it, from a definition that is checked itself


def is_definition(text: str) -> bool:
    if _A_DIAGRAM.search(text) and any(not block.generated for block in _diagrams(text, "")):
        return True
    return table.is_in_markdown(text) and table.is_in_markdown(without_code(text))


def read(text: str, file: str) -> list[Reading]:
    blocks = _diagrams(text, file)
    tables = table.in_markdown(without_code(text), file)
    readings: list[Reading] = []
    written = [block for block in blocks if not block.generated]
    for block in written if written or tables else blocks:
        name, at = block.heading or file_name(file), Position(file, block.rows.start + 1, 1)
        read_block = partial(_LANGUAGES[block.language].read_lines, block.lines, name)
        readings += apart(name, at, read_block)
    if not readings and not tables:
        message = "the page has no state diagram and no table of moves"
        fix = "add a `mermaid` block with `stateDiagram-v2`, or a table with from, event and to"
        raise LoadError(Problem("syntax", message, Position(file, 1, 1), fix))
    return named_apart(sorted([*readings, *tables], key=lambda found: found.tree.position))


def without_code(text: str) -> str:
    """`text` with its fenced code and comments blank, and every other line where it was."""
    rows = text.split("\n")
    for block in _blocks(text, ""):
        rows[block.rows.start : block.rows.stop] = [""] * len(block.rows)
    return "\n".join(rows)


def _diagrams(text: str, file: str) -> list[_Passage]:
    known = (block for block in _blocks(text, file) if block.language in _LANGUAGES)
    return [block for block in known if _LANGUAGES[block.language].is_diagram(block.lines)]


def _blocks(text: str, file: str) -> Iterator[_Passage]:
    rows = enumerate(text.split("\n"))
    heading = above = ""
    generated = False
    for first, row in rows:
        last, lines = first, []
        if fence := _FENCE.match(row):
            quoted = ">" in fence[1]
            for last, inner in rows:
                rest = inner.lstrip("> \t") if quoted else inner.lstrip()
                words = rest.strip()
                if words.startswith(fence[2]) and not words.strip(fence[2][0]):
                    break
                if words:
                    lines.append(
                        SourceLine(words, Position(file, last + 1, len(inner) - len(rest) + 1))
                    )
            yield _Passage(range(first, last + 1), fence[3].lower(), lines, heading, generated)
        elif _ELEMENT.match(row) and "/>" not in row:
            for last, inner in rows:
                if _ELEMENT_END.match(inner):
                    break
                if (words := inner.strip()) and not _QUOTES.match(words):
                    at = Position(file, last + 1, inner.index(words) + 1)
                    lines.append(SourceLine(words.replace("&gt;", ">"), at))
            yield _Passage(range(first, last + 1), "mermaid", lines, heading, generated)
        elif mark := _MARK.match(row):
            generated = not mark[1]
        elif row.lstrip().startswith("<!--") and "-->" not in row:
            fenced = False  # the arrows of a diagram that is commented out do not end the comment
            for number, inner in rows:
                last, fenced = number, fenced != bool(_FENCE.match(inner))
                if "-->" in inner and not fenced:
                    break
            yield _Passage(range(first, last + 1), "", [], heading, generated)
        elif found := _HEADING.match(row):
            heading = _plain(found[1])
        elif above and re.fullmatch(r"={3,}+|-{3,}+", row.strip()) and ":" not in above:
            heading = _plain(above)
        above = "" if fence else row.strip()


def _plain(heading: str) -> str:
    return re.sub(r"\]\([^()]*+\)|\{#[\w-]*+\}|[\[\]*`]", "", heading).strip("# \t")
