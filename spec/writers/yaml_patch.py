"""Changes YAML text until it reads as other data, and keeps its comments and layout.

Each round makes one small change at the first difference and reads the text again. So what an alias
or a merge key passes on is seen, and put right, like any other difference.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from ..model.definition import Value
from ..problems import LoadError
from ..readers.yaml import parse
from ..tree import plain
from .yaml import WIDTH, block, flow

_SECTIONS = ("actors", "events", "data")  # which people write one entry to a line


class CannotPatchError(Exception):
    pass


@dataclass
class _Span:
    """A node as it is written. A block ends with its last value, before any comment."""

    kind: type[yaml.Event]
    start: int
    end: int
    text: str = ""
    is_flow: bool = True
    parts: list["_Span"] = field(default_factory=list)  # of a mapping: keys and values in turn


def patched(text: str, old: Value, new: Value) -> str:
    """`text`, with `new` for its document that reads as `old`."""
    documents = _read(text)
    if old not in documents:
        raise CannotPatchError("it has changed since it was read")
    number, seen, own_lines = documents.index(old), set[str](), set(text.split("\n"))
    while (present := _read(text)[number]) != new:
        seen.add(text)
        text = _Patch(text).of(_documents(text)[number], present, new)
        if text in seen:
            raise CannotPatchError("a merge key (`<<`) brings in what has to go")
    while unfolded := next(_Patch(text).unfolded(_documents(text)[number], own_lines), None):
        text = unfolded
    return text


def _read(text: str) -> list[Value]:
    try:
        return [plain(tree) for tree in parse(text, "")]
    except LoadError:
        raise CannotPatchError("its layout does not allow it") from None


def _documents(text: str) -> list[_Span]:
    top = _Span(yaml.StreamStartEvent, 0, 0)
    stack = [top]
    event: Any
    for event in yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
        if isinstance(event, yaml.CollectionEndEvent):
            span = stack.pop()
            span.end = event.end_mark.index if span.is_flow else span.parts[-1].end  # type: ignore[union-attr]
        elif isinstance(event, yaml.NodeEvent):
            start, end = event.start_mark.index, event.end_mark.index  # type: ignore[union-attr]
            end = start + len(text[start:end].rstrip())
            stack[-1].parts.append(
                span := _Span(type(event), start, end, getattr(event, "value", ""))
            )
            if isinstance(event, yaml.CollectionStartEvent):
                span.is_flow = bool(event.flow_style)
                stack.append(span)
    return [span for span in top.parts if span.parts or span.text]


class _Patch:
    """Each method gives the whole text, with one change."""

    def __init__(self, text: str) -> None:
        self._text = text

    def of(self, span: _Span, old: Value, new: Value) -> str:
        if span.kind is yaml.MappingStartEvent and isinstance(new, dict) and old and new:
            return self._of_mapping(span, old, new)
        if span.kind is yaml.SequenceStartEvent and isinstance(new, list) and old and new:
            return self._of_list(span, old, new)
        if span.kind is yaml.MappingStartEvent and isinstance(new, list):
            return self._wrapped_in_list(span)
        if span.start == span.end:
            colon = "" if self._text[: span.start].rstrip().endswith((":", "-")) else ":"
            gap = "" if self._text[span.start - 1] == " " and not colon else " "
            return self._replace(span.start, span.end, f"{colon}{gap}{flow(new)}")
        anchor = re.match(r"&\S+\s+|", self._text[span.start : span.end])
        assert anchor
        # A list's dashes may stand right below its key, where nothing else may.
        gap = "  " if self._text.startswith(("- ", "-\n"), span.start) else ""
        return self._replace(span.start + anchor.end(), span.end, gap + flow(new))

    def unfolded(self, span: _Span, own_lines: set[str]) -> Iterator[str]:
        """For each line that the changes made too long, with its outer brackets as a block."""
        if span.is_flow:
            return
        is_mapping = span.kind is yaml.MappingStartEvent
        for value in span.parts[1::2] if is_mapping else span.parts:
            yield from self.unfolded(value, own_lines)
            start, end = self._line_start(value.start), self._line_end(value.start)
            is_bare = value.parts and self._text.startswith(("{", "["), value.start)
            is_long = start + WIDTH < value.end <= end and self._text[start:end] not in own_lines
            if is_bare and is_long:
                indent = self._indent(span.parts[0].start) + "  " if is_mapping else None
                yield self._as_block(value, indent)

    def _as_block(self, span: _Span, indent: str | None) -> str:
        """With `indent` it goes below its key, and without, behind a list's dash."""
        written = [self._text[part.start : part.end] or "null" for part in span.parts]
        if span.kind is yaml.MappingStartEvent:
            lines = [f"{k}: {v}" for k, v in zip(written[::2], written[1::2], strict=True)]
        else:
            lines = [f"- {item}" for item in written]
        if indent is None:
            return self._replace(span.start, span.end, f"\n{self._indent(span.start)}".join(lines))
        head, end = self._text[: span.start].rstrip(" "), self._line_end(span.end)
        below = "".join(f"\n{indent}{line}" for line in lines)
        return self._replace(len(head), end, self._text[span.end : end] + below)

    def _of_mapping(self, span: _Span, old: dict[str, Value], new: dict[str, Value]) -> str:
        pairs = zip(span.parts[::2], span.parts[1::2], strict=True)
        written = {key.text: (key, value) for key, value in pairs}
        previous: _Span | None = None
        for name, value in new.items():
            if name in old and old[name] == value:
                previous = written[name][1] if name in written else previous
            elif name in written:
                return self.of(written[name][1], old[name], value)
            else:
                return self._with_entry(span, previous, name, value)
        gone = next((written[name] for name in old if name not in new and name in written), None)
        return self._without(span, *gone) if gone else self._text

    def _of_list(self, span: _Span, old: list[Value], new: list[Value]) -> str:
        same = next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), None)
        if len(new) < len(old):
            item = span.parts[len(new) if same is None else same]
            return self._without(span, item, item)
        if same is not None:
            return self.of(span.parts[same], old[same], new[same])
        last, added = span.parts[-1], flow(new[len(old)])
        if span.is_flow:
            return self._replace(last.end, last.end, f", {added}")
        dash = self._text.rindex("-", 0, last.start)
        return self._below(last, [f"{self._indent(dash)}- {added}"])

    def _with_entry(self, span: _Span, previous: _Span | None, name: str, value: Value) -> str:
        first, entry = span.parts[0], f"{flow(name)}: {flow(value)}"
        if span.is_flow and previous:
            return self._replace(previous.end, previous.end, f", {entry}")
        if span.is_flow:
            return self._replace(first.start, first.start, f"{entry}, ")
        indent = self._indent(first.start)
        is_long = len(indent + entry) > WIDTH or name in _SECTIONS
        lines = list(block({name: value}, len(indent))) if is_long else [indent + entry]
        if previous:
            return self._below(previous, lines)
        return self._replace(first.start, first.start, "\n".join((*lines, indent))[len(indent) :])

    def _without(self, span: _Span, first: _Span, last: _Span) -> str:
        """An entry or an item, which is not the only one."""
        text = self._text
        if span.is_flow:
            if before := [part for part in span.parts if part.start < first.start]:
                return self._replace(before[-1].end, last.end, "")
            return self._replace(first.start, text.index(",", last.end) + 1, "")
        start = first.start if first is not last else text.rindex("-", 0, first.start)
        rest = text[last.end : self._line_end(last.end)].strip()
        if rest or text[self._line_start(start) : start].strip():  # a comment, or a list's dash
            return self._replace(start, self._line_end(last.end), rest)
        return self._replace(self._line_start(start), self._line_end(last.end) + 1, "")

    def _wrapped_in_list(self, span: _Span) -> str:
        if span.is_flow:
            return self._replace(span.start, span.end, f"[{self._text[span.start : span.end]}]")
        start = span.parts[0].start
        return self._replace(
            start, span.end, "- " + self._text[start : span.end].replace("\n", "\n  ")
        )

    def _below(self, span: _Span, lines: list[str]) -> str:
        end = self._line_end(span.end)
        return self._replace(end, end, "\n" + "\n".join(lines))

    def _replace(self, start: int, end: int, text: str) -> str:
        return self._text[:start] + text + self._text[end:]

    def _indent(self, offset: int) -> str:
        return " " * (offset - self._line_start(offset))

    def _line_start(self, offset: int) -> int:
        return self._text.rfind("\n", 0, offset) + 1

    def _line_end(self, offset: int) -> int:
        return f"{self._text}\n".index("\n", offset)
