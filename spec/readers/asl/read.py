"""Finds Amazon States Language definitions in JSON or YAML, alone or inside a template."""

import re
from collections.abc import Iterator
from functools import partial

from ...problems import LoadError, Position, Problem
from ...tree import Items, Node, Pairs, Reading, Scalar, entries, items, named
from .. import yaml
from ..common import apart
from ..flat import child, undotted_name
from . import templates
from .states import machine

_START = re.compile(r"""\bStartAt["'\\]{0,2}\s*+:\s*+[^\s{]""")
_STATES = re.compile(r"""\bStates["'\\]{0,2}\s*+:""")
_TYPE = re.compile(r"""\bType["']?\s*+:\s*+["']?(?:Task|Pass|Choice|Wait|Succeed|Parallel)\b""")
_QUOTED = re.compile(r'\\"StartAt\\"')  # in a string, which may be a mere example
_HOLDER = re.compile(r"""(?i)\bdefinition(?:string)?["']?\s*+:""")
_CDK_TREE = re.compile(r'\s*\{\s*"version":\s*"tree-')  # it repeats the templates beside it
_BLOCK = re.compile(r"\|[-+]?\s*+(?:#|$)")
_TEMPLATE = re.compile(r"(?i)template|skeleton")
_WRAPPERS = ("properties", "definition", "definitionstring", "fn::sub", "fn::tojsonstring")


def is_definition(text: str) -> bool:
    if _QUOTED.search(text) and not _HOLDER.search(text) and not has_start(_QUOTED.sub("", text)):
        return False
    signs = sum(bool(sign.search(text)) for sign in (_START, _STATES, _TYPE))
    return signs > 1 and not yaml.is_definition(text) and not _CDK_TREE.match(text)


def has_start(text: str) -> bool:
    return bool(_START.search(text))


def read(text: str, file: str) -> list[Reading]:
    lines, name = text.split("\n"), undotted_name(file)
    trees = parse(text, file)
    readings = [one for tree in trees for one in _machines(tree, name, lines)]
    if _TEMPLATE.search(name) and all(child(tree, "States") for tree in trees):
        readings = [_as_template(name, reading) for reading in readings]
    if not readings:
        message = "the file holds no state machine with `StartAt` and `States`"
        fix = "if a `DefinitionUri` names another file, check that file"
        raise LoadError(Problem("syntax", message, Position(file, 1, 1), fix))
    return readings


def _as_template(name: str, reading: Reading) -> Reading:
    """A program may add states to such a file, or replace any text in it."""
    if not reading.errors:
        return reading
    first = reading.errors[0]
    message = f"this seems to be a template that a program completes: {first.message}"
    problem = Problem("unsupported", message, first.position, "check the text that it gives")
    return Reading.refused(name, first.position, problem)


def parse(text: str, file: str) -> list[Node]:
    suffix = file.lower().rpartition(".")[2]
    if text.lstrip().startswith(("{", "//", "/*")) and suffix not in ("yaml", "yml"):
        return templates.parse(text, file)
    return yaml.parse(text, file, _function)


def _function(tag: str, node: Node) -> Node:
    """CloudFormation's `!Name value` is short for `{Fn::Name: value}`."""
    if tag.startswith("tag:") or (tag == "!Sub" and isinstance(node, Scalar)):
        return node
    name = f"Fn::{tag[1:]}"
    return Pairs([(named(name, node.position), node)], node.position)


def _machines(node: Node, name: str, lines: list[str]) -> Iterator[Reading]:
    states = child(node, "States")
    if isinstance(node, Pairs) and (
        node.get("StartAt") or any(child(state, "Type") for _, state in entries(states))
    ):
        yield machine(name, node)
        return
    for item in items(node):
        yield from _machines(item, name, lines)
    for key, value in entries(node):
        is_text = key.text.lower() in ("definition", "definitionstring")
        if is_text and (source := _source(value)) and "StartAt" in source.text:
            yield from apart(name, source.position, partial(_in_text, source, name, lines))
        else:
            inner = name if key.text.lower() in _WRAPPERS else key.text
            yield from _machines(value, inner, lines)


def _in_text(source: Scalar, name: str, lines: list[str]) -> Iterator[Reading]:
    for tree in templates.parse(_in_place(source, lines), source.position.file):
        yield from _machines(tree, name, [])


def _source(node: Node) -> Scalar | None:
    """The text of a `DefinitionString`, with a placeholder for what is filled in later."""
    match child(node, "Fn::Sub") or child(node, "Fn::Join") or node:
        case Items([Scalar() as glue, Items(parts)]):
            texts = [piece.text if (piece := _source(part)) else "${value}" for part in parts]
            joined = glue.text[:10].join(texts)  # a long one would multiply the text
            return named(joined, node.position)
        case Items([Scalar() as text, *_]) | (Scalar() as text):
            return text
    return None


def _in_place(source: Scalar, lines: list[str]) -> str:
    """The text, moved to where it stands in the file: line by line if it is a `|` block."""
    line = source.position.line
    if line < len(lines) and _BLOCK.search(lines[line - 1]):
        own = source.text.split("\n")
        written = zip(lines[line : line + len(own)], own, strict=False)
        return "\n" * line + "\n".join(mine.rjust(len(theirs)) for theirs, mine in written)
    return "\n" * (line - 1) + source.text.replace("\n", " ")
