"""YAML with 1.2 scalars, built straight from the parser's events.

An alias shares its anchor's node, but counts against the limits as if it were written out, since
that is how everything downstream walks it.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import yaml

from ..problems import LoadError, Position, Problem, suggest
from ..tree import MAX_DEPTH, MAX_NODES, Items, Node, Pairs, Reading, Scalar, listed
from .common import MAX_DIGITS, VALUE_LENGTH, Errors, duplicate, too_deep, too_long, too_many
from .text import half_character, is_whole

_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(
    r"(?P<decimal>[-+]?[0-9]+)|(?P<based>0o[0-7]+|0x[0-9a-fA-F]+)"
    r"|(?P<float>[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?)"
    r"|[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)"
)
_FIRST_CONTENT = re.compile(r"^(?!---|%)( *)([^\s#])", re.MULTILINE)

Tagged = Callable[[str, Node], Node | None]


def is_definition(text: str) -> bool:
    from . import json

    first = _FIRST_CONTENT.search(text)
    if first is None or first[2] == "{":
        return json.is_definition(text)

    lines = f"\n{text}"  # a pattern that starts with a character is far quicker to look for

    def has(keys: str, value: str = "") -> bool:
        return bool(re.search(rf"""\n{first[1]}(["']?)(?:{keys})\1[ \t]*:{value}""", lines))

    # Other tools have a `machine:` or `system:` section; ours is followed by a name.
    return (
        has("machine|system", r"[ \t]*[^\s#]")
        or (has("machine|system") and has("states|machines"))
        or (has("from", r"[ \t]*[^\s#]") and has("actors|states|late|illegal|stages|pipeline"))
        or (has("pipeline", r"[ \t]*[^\s#{[&*!|>]") and json.has_steps(text, has("stages")))
    )


def read(text: str, file: str) -> list[Reading]:
    return [Reading(tree) for tree in parse(text, file)]


def parse(text: str, file: str, tagged: Tagged | None = None) -> list[Node]:
    """The documents. `tagged` says what a value with a tag stands for, or None to refuse it."""
    errors = Errors()
    try:
        trees = _TreeBuilder(text, file, errors, tagged).documents()
    except LoadError:
        raise
    except (yaml.YAMLError, ValueError, OverflowError) as error:  # a bad escape gives the last two
        from .yaml_errors import explain

        raise errors.ending(explain(error, text, file)) from None
    errors.raise_any()
    return [tree for tree in trees if not isinstance(tree, Scalar) or tree.text]


class _Anchored(NamedTuple):
    node: Node
    size: int
    height: int


class _TreeBuilder:
    def __init__(self, text: str, file: str, errors: Errors, tagged: Tagged | None) -> None:
        loader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)(text)
        self.next = loader.get_event
        self.file, self.errors, self.tagged = file, errors, tagged
        self.anchors: dict[str, _Anchored | None] = {}  # None while its node is still open
        self.count = 0
        self.deepest = 0  # the deepest level reached inside the innermost open anchor

    def documents(self) -> list[Node]:
        trees = []
        while not isinstance(event := self.next(), yaml.StreamEndEvent):
            if isinstance(event, yaml.DocumentStartEvent):
                self.anchors.clear()
                trees.append(self.node(self.next(), 0))
        return trees

    def node(self, event: Any, depth: int) -> Node:
        mark = event.start_mark
        position = Position(self.file, mark.line + 1, mark.column + 1)
        if event.anchor is None:
            return self.content(event, position, depth)
        if isinstance(event, yaml.AliasEvent):
            return self.alias(str(event.anchor), position, depth)
        self.anchors[event.anchor] = None
        count, deepest = self.count, self.deepest
        self.deepest = depth
        node = self.content(event, position, depth)
        self.anchors[event.anchor] = _Anchored(node, self.count - count, self.deepest - depth)
        self.deepest = max(deepest, self.deepest)
        return node

    def content(self, event: Any, position: Position, depth: int) -> Node:
        node = self.untagged(event, position, depth)
        if event.tag is None:
            return node
        if (meant := self.tagged and self.tagged(event.tag, node)) is None:
            from .yaml_errors import tag

            self.errors.add(tag(event.tag, position))
        return meant or node

    def untagged(self, event: Any, position: Position, depth: int) -> Node:
        self.count += 1
        if self.count > MAX_NODES:
            raise self.errors.ending(too_many(position))
        if isinstance(event, yaml.ScalarEvent):
            self.count += len(event.value) // VALUE_LENGTH
            return self.scalar(event.value, not event.style, position)
        self.reach(depth + 1, position)
        if isinstance(event, yaml.MappingStartEvent):
            return self.mapping(position, depth + 1)
        items = []
        while not isinstance(event := self.next(), yaml.SequenceEndEvent):
            items.append(self.node(event, depth + 1))
        return Items(items, position)

    def reach(self, depth: int, position: Position) -> None:
        if depth > MAX_DEPTH:
            raise self.errors.ending(too_deep(position))
        self.deepest = max(self.deepest, depth)

    def scalar(self, text: str, plain: bool, position: Position) -> Scalar:
        if not text.isascii():
            from .yaml_errors import odd_space

            if not is_whole(text):
                raise self.errors.ending(half_character(position))
            if plain and (problem := odd_space(text, position)):
                self.errors.add(problem)
        if plain and text in _WORDS:
            return Scalar(_WORDS[text], text, position)
        if not (plain and (number := _NUMBER.fullmatch(text))):
            return Scalar(text, text, position)
        if len(text) > MAX_DIGITS:
            raise self.errors.ending(too_long(position))
        if number["decimal"] or number["based"]:
            return Scalar(int(text, 0 if number["based"] else 10), text, position)
        return Scalar(float(text if number["float"] else text.replace(".", "")), text, position)

    def alias(self, name: str, position: Position, depth: int) -> Node:
        if anchored := self.anchors.get(name):
            self.count += anchored.size
            if self.count > MAX_NODES:
                fix = f"`*{name}` counts as all that it stands for: nest fewer aliases"
                raise self.errors.ending(too_many(position, fix))
            self.reach(depth + anchored.height, position)
            return anchored.node
        if name in self.anchors:
            message, fix = f"`*{name}` stands inside its own anchor", "name a state instead"
            raise self.errors.ending(Problem("syntax", message, position, fix))
        fix = suggest(name, self.anchors, f"mark a value above with `&{name}`, or quote this text")
        raise self.errors.ending(Problem("unknown-name", f"no anchor `{name}`", position, fix))

    def mapping(self, position: Position, depth: int) -> Pairs:
        pairs: list[tuple[Scalar, Node]] = []
        keys: dict[str, Scalar] = {}
        merge = None
        while not isinstance(event := self.next(), yaml.MappingEndEvent):
            key, value = self.node(event, depth), self.node(self.next(), depth)
            if not isinstance(key, Scalar):
                message = "a key must be a name, not a list or a mapping"
                fix = "give each name its own entry; put `{{ ... }}` and `[...]` texts in quotes"
                self.errors.add(Problem("syntax", message, key.position, fix))
            elif key.text in keys:
                self.errors.add(duplicate(keys[key.text], key))
            else:
                keys[key.text] = key
                if key.text == "<<" and not getattr(event, "style", None):
                    merge = len(pairs), value
                else:
                    pairs.append((key, value))
        if merge:
            at, sources = merge
            pairs[at:at] = self.merged(sources, set(keys))
        return Pairs(pairs, position)

    def merged(self, sources: Node, taken: set[str]) -> list[tuple[Scalar, Node]]:
        """What `<<` adds: a mapping's own keys win, then those of the earlier source."""
        pairs = []
        for source in listed(sources):
            if isinstance(source, Pairs):
                pairs += [pair for pair in source.pairs if pair[0].text not in taken]
                taken.update(key.text for key, _ in source.pairs)
            else:
                message, fix = "`<<` can merge only mappings", "write `<<: *name` or `<<: [*a, *b]`"
                self.errors.add(Problem("syntax", message, source.position, fix))
        return pairs
