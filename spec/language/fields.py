"""Typed access to a tree. A wrong value is noted and replaced, so one pass finds every error."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import TypedDict

from ..model.definition import Named
from ..model.durations import HOW_TO_WRITE, parse_duration
from ..problems import Position, Problem, suggest
from ..tree import Items, Node, Pairs, Scalar, is_empty, listed

FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
# What other notations call our keys.
_ALIASES = {
    "target": "to", "guard": "when", "cond": "when", "if": "when", "actions": "do", "action": "do",
    "actor": "by", "from": "by", "transitions": "on", "timeout": "after", "start": "initial",
    "name": "machine", "id": "machine", "context": "data", "payload": "with", "assign": "set",
    "condition": "when",
}  # fmt: skip

_NAMING_KEYS = ("label", "description")

Body = Mapping[str, Node]


class Naming(TypedDict):
    name: str
    position: Position
    label: str
    description: str
    was: tuple[str, ...]


def kind_of(node: Node) -> str:
    if isinstance(node, Scalar):
        return f"`{node.text[:60]}`" if node.text else "nothing"
    return "a list" if isinstance(node, Items) else "a mapping"


class Fields:
    def __init__(self) -> None:
        self.problems: list[Problem] = []

    def error(self, at: Position, message: str, help: str, code: str = "syntax") -> None:
        self.problems.append(Problem(code, message, at, help))

    def note(self, at: Position, code: str, message: str, help: str, subject: str = "") -> None:
        self.problems.append(Problem(code, message, at, help, "note", subject))

    def unknown(self, node: Scalar, what: str, known: Collection[str], otherwise: str = "") -> None:
        fix = suggest(node.text, known, otherwise) or f"the definition has no {what} at all"
        self.error(node.position, f"unknown {what} `{node.text}`", fix, "unknown-name")

    def pairs(self, node: Node | None, what: str) -> Iterator[tuple[Scalar, Node]]:
        if isinstance(node, Pairs):
            for key, value in node.pairs:
                if key.text.strip():
                    yield key, value
                else:
                    self.error(key.position, f"a name in {what} is empty", "give it a name")
        elif node and not is_empty(node) and not (isinstance(node, Items) and not node.items):
            message = f"{what} must be a mapping, not {kind_of(node)}"
            self.error(node.position, message, "write `name: value` pairs, one on each line")

    def body(self, node: Node | None, what: str, keys: Collection[str]) -> dict[str, Node]:
        """The entries of a mapping with fixed keys."""
        found = {}
        for key, value in self.pairs(node, what):
            if key.text in keys or key.text in _NAMING_KEYS:
                found[key.text] = value
            elif key.text != "$schema":
                known = (*keys, *_NAMING_KEYS)
                alias = _ALIASES.get(key.text.lower(), "")
                fix = suggest(alias if alias in known else key.text, known)
                self.error(key.position, f"unknown key `{key.text}` in {what}", fix, "unknown-name")
        return found

    def items(self, node: Node | None) -> list[Node]:
        """Wherever a list is allowed, one item may stand alone."""
        return [] if is_empty(node) else listed(node)

    def name(self, node: Node | None, what: str) -> Scalar | None:
        if isinstance(node, Scalar) and node.text.strip():
            return node
        if node:
            self.error(node.position, f"{what} must be a name, not {kind_of(node)}", "write a name")
        return None

    def names(self, node: Node | None, what: str) -> list[Scalar]:
        if node is None:
            return []
        return [name for item in self.items(node) if (name := self.name(item, what))]

    def text(self, body: Body, key: str) -> str:
        node = body.get(key)
        if isinstance(node, Scalar):
            return "" if node.value is None else node.text
        if node:
            self.error(node.position, f"`{key}` must be text", "put it in quotes")
        return ""

    def naming(self, name: Scalar, body: Body) -> Naming:
        label, description = self.text(body, "label"), self.text(body, "description")
        was = tuple(former.text for former in self.names(body.get("was"), "`was`"))
        return Naming(
            name=name.text, position=name.position, label=label, description=description, was=was
        )

    def check_former_names(self, siblings: Iterable[Named], what: str) -> None:
        """What is stored under a name must belong to one of them."""
        siblings = list(siblings)
        owners = {one.name: one for one in siblings}
        for one, name in ((each, name) for each in siblings for name in each.was):
            if (owner := owners.setdefault(name, one)) is one:
                continue
            if owner.name == name:
                message = f"`{one.name}` was `{name}`, but a {what} still has that name"
                fix = f"remove `was`: what is stored as `{name}` belongs to that {what}"
            else:
                message = f"`{owner.name}` and `{one.name}` both were `{name}`"
                fix = "keep `was` on the one that takes over what is stored"
            self.error(one.position, message, fix)

    def flag(self, body: Body, key: str) -> bool:
        if (node := body.get(key)) is None:
            return False
        if isinstance(node, Scalar) and node.text.lower() in FLAGS:
            return FLAGS[node.text.lower()]
        message = f"`{key}` must be true or false, not {kind_of(node)}"
        self.error(node.position, message, f"write `{key}: true`")
        return False

    def choice(self, node: Node | None, what: str, options: Collection[str]) -> str | None:
        name = self.name(node, f"the {what}")
        if name and name.text.lower() not in options:
            self.unknown(name, what, options)
            return None
        return name.text.lower() if name else None

    def count(self, body: Body, key: str, most: int) -> int | None:
        node = body.get(key)
        if isinstance(node, Scalar) and type(node.value) is int and 1 <= node.value <= most:
            return node.value
        if node:
            message = f"`{key}` must be a whole number from 1 to {most}, not {kind_of(node)}"
            self.error(node.position, message, f"write, for example, `{key}: 2`")
        return None

    def duration(self, node: Node | None) -> float | None:
        seconds = parse_duration(node.text) if isinstance(node, Scalar) else None
        if node and seconds is None:
            self.error(node.position, f"{kind_of(node)} is not a duration", HOW_TO_WRITE)
        return seconds
