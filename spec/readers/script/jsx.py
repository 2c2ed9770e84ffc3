"""The front matter and the JSX elements of an MDX page. Its prose and code samples are skipped."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterator
from itertools import accumulate
from typing import NamedTuple

from ...problems import LoadError, Position, Problem
from ...tree import Node, Pairs, Scalar, named
from ..common import duplicate
from ..syntax import Syntax, parts, source
from .literals import Literals
from .source import ScriptSource, placer

_FRONT = re.compile(r"\s*+^---[ \t]*\n(?s:.*?)^(?=(?:---|\.\.\.)[ \t]*$)", re.MULTILINE)
_TOKEN = re.compile(
    r"""(?mx)
      ^[ \t>]*+(?P<fence>`{3,}+(?![^`\n]*`)|~{3,}+) (?s:.*?) (?:^[ \t>]*+(?P=fence)|\Z)
    | (?P<ticks>`{1,2}+)[^`\n]++(?P=ticks) | \\.
    | <!--(?s:.*?)(?:-->|\Z) | \{\s*+/\*(?s:.*?)(?:\*/|\Z)
    | ^(?P<module>import|export)[ ]
    | <(?P<closing>/?)(?P<tag>[A-Z][\w.]*+)"""
)
_IN_TAG = re.compile(r""""[^"]*+"?|'[^']*+'?|[{}<>]|\n[ \t]*\n""")
_IN_CODE = re.compile(
    r"""(?s)"(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?|`(?:\\.|[^`\\])*+`?"""
    r"|//[^\n]*|/\*.*?(?:\*/|\Z)|[{}]"
)


class JsxElement(NamedTuple):
    tag: str
    attributes: Pairs
    parent: "JsxElement | None"


class _JsxTag(NamedTuple):
    name: str  # empty for an `import` or `export`
    start: int
    end: int
    closing: bool = False


def front_matter(text: str) -> str:
    """The page up to the line that closes its front matter, so that lines keep their numbers."""
    return found[0] if (found := _FRONT.match(text)) else ""


def has_element(text: str, name: str) -> bool:
    return any(token["tag"] == name for token in _TOKEN.finditer(text, len(front_matter(text))))


def elements(
    text: str, file: str, names: Collection[str]
) -> tuple[list[JsxElement], list[Problem]]:
    """The elements with these names, in order, and notes on what was assumed."""
    place, tags = placer(text, file), list(_tags(text, names))
    # Each opening tag becomes a statement of one program, with the page's constants after them.
    cut = sorted((tag for tag in tags if not tag.closing), key=lambda tag: not tag.name)
    pieces = [text[tag.start : tag.end] for tag in cut]
    for index, tag in enumerate(cut):
        if tag.name and not pieces[index].endswith(">"):
            message, fix = f"this `<{tag.name}` is not closed", "check its quotes, braces and `/>`"
            raise LoadError(Problem("syntax", message, place(tag.start), fix))
        if tag.name:
            pieces[index] = pieces[index][:-1].rstrip().removesuffix("/") + "/>"
    starts = [0, *accumulate(len(piece) + 2 for piece in pieces[:-1])]

    def original(offset: int) -> Position:
        index = bisect_right(starts, offset) - 1
        return place(cut[index].start + offset - starts[index])

    literals = Literals(script := ScriptSource(";\n".join(pieces), original))
    parsed = {script.at(n): n for n in script.nodes if n.type == "jsx_self_closing_element"}
    found, around = list[JsxElement](), list[JsxElement]()
    for tag in (tag for tag in tags if tag.name):
        if tag.closing:
            around = around[:-1] if around and around[-1].tag == tag.name else around
            continue
        if (node := parsed.get(place(tag.start))) is None:
            message = f"cannot read this `<{tag.name}>`"
            fix = 'write `name="text"` or `name={value}`'
            raise LoadError(Problem("syntax", message, place(tag.start), fix))
        found.append(
            JsxElement(tag.name, _attributes(literals, node), around[-1] if around else None)
        )
        if not text[tag.start : tag.end - 1].rstrip().endswith("/"):
            around.append(found[-1])
    return found, literals.notes


def _tags(text: str, names: Collection[str]) -> Iterator[_JsxTag]:
    at = len(front_matter(text))
    while token := _TOKEN.search(text, at):
        at = token.end()
        if token["module"] or token["tag"] in names:
            at = _end(text, at, is_tag=not token["module"])
            yield _JsxTag(token["tag"] or "", token.start(), at, bool(token["closing"]))


def _end(text: str, at: int, is_tag: bool) -> int:
    """Where a tag ends, or at a blank line a statement does, outside all braces and quotes."""
    depth = 0
    while token := (_IN_CODE if depth else _IN_TAG).search(text, at):
        at = token.end()
        depth = max(0, depth + (token[0] == "{") - (token[0] == "}"))
        if token[0] in ("<", ">") if is_tag else token[0].isspace():
            return at
    return len(text)


def _attributes(literals: Literals, node: Syntax) -> Pairs:
    script = literals.script
    script.check(node)
    found: dict[str, tuple[Scalar, Node]] = {}
    for attribute in parts(node)[1:]:
        at, inner = script.at(attribute), parts(attribute)
        if attribute.type != "jsx_attribute":
            more = literals.value(parts(inner[0])[0]) if inner and parts(inner[0]) else None
            if not isinstance(more, Pairs):
                message = "these attributes cannot be known without running the page"
                raise LoadError(Problem("unsupported", message, at, "write them out"))
            found.update((key.text, (key, value)) for key, value in more.pairs)
            continue
        key = named(source(inner[0]), at)
        if key.text in found and found[key.text][0].position > script.at(node):
            raise LoadError(duplicate(found[key.text][0], key))
        found[key.text] = key, literals.value(inner[1]) if inner[1:] else Scalar(True, "true", at)
    return Pairs(list(found.values()), script.at(node))
