"""The value of a Terraform expression, as far as the files of its module tell it.

What they do not tell becomes `Code`, and in a text it stays as the placeholder `${...}`.
"""

import os
import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import tree_sitter_hcl
from tree_sitter import Language, Parser

from ...problems import LoadError, Position, Problem
from ...tree import (
    MAX_DEPTH,
    MAX_NODES,
    WORDS,
    Items,
    Node,
    Pairs,
    Scalar,
    entries,
    items,
    listed,
    named,
)
from .. import yaml
from ..asl import read as asl
from ..code import Code
from ..common import too_deep, too_many
from ..project import Project
from ..syntax import Syntax, check_syntax, parts, source

_MARKS = re.compile(r"_(?:start|end)$")
_AS_THEY_ARE = ("jsonencode", "tostring", "tolist", "tomap", "trimspace", "chomp", "nonsensitive")
_DECODERS = ("jsondecode", "yamldecode")
_DECIDING = (
    "StartAt", "States", "Type", "Next", "Default", "End", "Choices", "Catch", "ErrorEquals",
    "Branches",
)  # fmt: skip
_PAYLOADS = ("Parameters", "Arguments")


class Written(NamedTuple):
    """A piece of syntax, and its file."""

    node: Syntax
    file: str

    @property
    def at(self) -> Position:
        row, column = self.node.start_point
        return Position(self.file, row + 1, column + 1)

    def inner(self) -> list["Written"]:
        return [Written(p, self.file) for p in parts(self.node) if not _MARKS.search(p.type)]


class HclBlock(NamedTuple):
    labels: tuple[str, ...]  # its kind first
    attributes: dict[str, Written]
    whole: Written


class TerraformModule:
    """The `.tf` files of one folder."""

    def __init__(self, text: str, file: str, project: Project) -> None:
        self._project, self._folder = project, os.path.dirname(file)  # noqa: PTH120
        self.visited: set[Position] = set()
        self._work = 0
        self._loops: list[dict[str, Node]] = []  # the variables of each `for` under way
        others = (p for p in project.beside(file, ".tf") if p != os.path.normpath(file))
        texts = {file: text} | {path: project.text(path) or "" for path in others}
        parser = Parser(Language(tree_sitter_hcl.language()))
        self.roots = {f: Written(parser.parse(t.encode()).root_node, f) for f, t in texts.items()}
        self.blocks = [block for root in self.roots.values() for block in _blocks(root)]
        self._names: dict[tuple[str, ...], Written] = {}
        for labels, attributes, _ in self.blocks:
            if labels == ("locals",):
                self._names |= {("local", name): value for name, value in attributes.items()}
            elif labels[0] == "variable" and "default" in attributes:
                self._names["var", labels[-1]] = attributes["default"]
            elif labels[:2] == ("data", "template_file") and "template" in attributes:
                self._names[*labels, "rendered"] = attributes["template"]

    def value(self, written: Written, depth: int = 0) -> Node:
        check_syntax(written.node, lambda node: Written(node, written.file).at)
        self._work += 1
        if depth > MAX_DEPTH * 2:
            raise LoadError(too_deep(written.at))
        if self._work > MAX_NODES // 4:
            raise LoadError(too_many(written.at, "a local counts each time that it is used"))
        text = source(written.node)
        return self._evaluate(written, depth + 1) or Code(text, text, written.at)

    def _evaluate(self, written: Written, depth: int) -> Node | None:
        kind, inner, at = written.node.type, written.inner(), written.at
        match kind:
            case "expression" if inner and inner[0].node.type == "variable_expr":
                return self._reference(inner, depth)
            case "for_tuple_expr" | "for_object_expr":
                return self._loop(inner, at, depth)
            case "expression" | "for_expr" | "literal_value" | "collection_value" | "template_expr":
                return self.value(inner[0], depth) if len(inner) == 1 else None
            case "numeric_lit" | "bool_lit" | "null_lit":
                text = source(written.node)
                return Scalar(WORDS.get(text, text), text, at)
            case "string_lit" | "quoted_template":
                return self._string(written, depth)
            case "heredoc_template":
                self.visited.add(at)
                body = source(written.node).partition("\n")[2].rpartition("\n")[0]
                return _document("\n" * at.line + body, at.file) or named(body, at)
            case "tuple":
                return Items([self.value(item, depth) for item in inner], at)
            case "object":
                self.visited.add(at)
                return self._object(written, depth)
            case "function_call":
                arguments = inner[1].inner() if inner[1:] else []
                return self._call(source(inner[0].node), arguments, at, depth)
        return None

    def _reference(self, steps: list[Written], depth: int) -> Node | None:
        words = tuple(source(step.node).strip('.[]"') for step in steps)
        if words in (("path", "module"), ("path", "root")):
            return named(".", steps[0].at)
        length = 4 if words[0] == "data" else 2
        found = next((own[words[0]] for own in reversed(self._loops) if words[0] in own), None)
        if found:
            length = 1
        elif written := self._names.get(words[:length]):
            found = self.value(written, depth)
        for word in words[length:]:
            found = found.get(word) if isinstance(found, Pairs) else None
        return found

    def _loop(self, inner: list[Written], at: Position, depth: int) -> Node | None:
        """`[for a in b : c]` or `{for a, b in c : d => e}`, with no `if` and no grouping."""
        (*names, over), results = inner[0].inner(), inner[1:]
        given = self.value(over, depth)
        if isinstance(given, Scalar) or any(part.node.type != "expression" for part in results):
            return None
        if isinstance(given, Pairs):
            steps = sorted(given.pairs, key=lambda pair: pair[0].text)
        else:
            steps = [(named(str(n), at), item) for n, item in enumerate(given.items)]
        rows = []
        for step in steps:
            variables = (source(name.node) for name in names)
            self._loops.append(dict(zip(variables, step[-len(names) :], strict=False)))
            try:
                rows.append([self.value(part, depth) for part in results])
            finally:
                self._loops.pop()
        if len(results) == 1:
            return Items([value for (value,) in rows], at)
        pairs = [(key, value) for key, value in rows if type(key) is Scalar]
        return Pairs(pairs, at) if len(pairs) == len(rows) else None

    def _string(self, written: Written, depth: int) -> Node:
        pieces = []
        for part in written.inner():
            text = source(part.node)
            if part.node.type == "template_literal":
                text = re.sub(r'\\(["\\n])', lambda e: "\n" if e[1] == "n" else e[1], text)
            elif part.node.type == "template_interpolation" and part.inner():
                value = self.value(part.inner()[-1], depth)
                if len(written.inner()) == 1 and not isinstance(value, Code):
                    return value
                text = value.text if type(value) is Scalar else text
            self._work += len(text) // 10
            pieces.append(text)
        at, text = written.at, "".join(pieces)
        return _document("\n" * (at.line - 1) + text.replace("\n", " "), at.file) or named(text, at)

    def _object(self, written: Written, depth: int) -> Node | None:
        pairs: dict[str, tuple[Scalar, Node]] = {}
        for element in written.inner():
            key, value = element.inner()
            is_bare = re.fullmatch(r"[\w-]+", source(key.node))
            name = named(source(key.node), key.at) if is_bare else self.value(key, depth)
            if type(name) is not Scalar:
                return None
            pairs[name.text] = named(name.text, key.at), self.value(value, depth)
        return Pairs(list(pairs.values()), written.at)

    def _call(self, name: str, arguments: list[Written], at: Position, depth: int) -> Node | None:
        if not arguments:
            return None
        if name in _AS_THEY_ARE + _DECODERS:
            return self.value(arguments[0], depth)
        if name in ("file", "templatefile"):
            return self._file(self.value(arguments[0], depth))
        if name == "replace" and len(arguments) == 3:
            return self._replaced(*(self.value(argument, depth) for argument in arguments))
        if name == "concat":
            lists = [self.value(argument, depth) for argument in arguments]
            known = [each.items for each in lists if isinstance(each, Items)]
            return Items([*chain(*known)], at) if len(known) == len(lists) else None
        if name == "merge":
            merged: dict[str, tuple[Scalar, Node]] = {}
            for argument in arguments:
                if not isinstance(part := self.value(argument, depth), Pairs):
                    return None
                merged |= {key.text: (key, value) for key, value in part.pairs}
            return Pairs(list(merged.values()), at)
        return None

    def _replaced(self, document: Node, old: Node, _: Node) -> Node | None:
        """A machine as it was, if `replace` touches nothing that decides where it goes."""
        if not isinstance(document, Pairs) or type(old) is not Scalar:
            return None
        # Running a pattern could take for ever, so each word of it stands for what it may match.
        words = re.findall(r"\w{2,}", old.text) if re.fullmatch("/.+/", old.text) else [old.text]
        deciding = "\n".join(_deciding(document))
        return document if words and not any(word in deciding for word in words) else None

    def _file(self, name: Node) -> Node | None:
        if type(name) is not Scalar or "${" in name.text:
            return None
        path = os.path.normpath(os.path.join(self._folder, name.text))  # noqa: PTH118
        if (text := self._project.text(path)) is None:
            message = f"the project has no file `{name.text}`"
            fix = "if it is generated, generate it first"
            raise LoadError(Problem("unsupported", message, name.position, fix))
        return _document(text, path)


def _deciding(node: Node) -> Iterator[str]:
    """The names of a machine's states, and the keys and values that lead between them."""
    for item in items(node):
        yield from _deciding(item)
    for key, value in entries(node):
        if key.text in _DECIDING:
            names = (name.text for name, _ in entries(value))
            texts = (item.text for item in listed(value) if isinstance(item, Scalar))
            yield from (f'"{text}"' for text in (key.text, *names, *texts))
        if key.text not in _PAYLOADS:
            yield from _deciding(value)


def _document(text: str, file: str) -> Node | None:
    """The JSON or YAML in a text, if that holds a machine."""
    if not asl.has_start(text) or yaml.is_definition(text):
        return None
    return next(iter(asl.parse(text, file)), None)


def _blocks(root: Written) -> Iterator[HclBlock]:
    for block in (block for body in root.inner() for block in body.inner()):
        if block.node.type != "block":
            continue
        labels = tuple(source(p.node).strip('"') for p in block.inner() if p.node.type != "body")
        bodies = (part for part in block.inner() if part.node.type == "body")
        pairs = (a.inner() for body in bodies for a in body.inner() if a.node.type == "attribute")
        yield HclBlock(labels, {source(pair[0].node): pair[-1] for pair in pairs}, block)
