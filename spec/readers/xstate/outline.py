"""The state nodes of an XState config, and how its targets find them."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile

from ...problems import Problem, suggest
from ...tree import Items, Node, Pairs, Scalar, listed, named
from ..code import Code
from ..common import Errors, brief

# Keys that only one version has, which is all that a config says of its version.
_V4 = {
    "cond", "internal", "in", "", "key", "predictableActionArguments", "preserveActionOrder",
    "tsTypes", "schema", "strict", "activities", "onEntry", "onExit", "parallel",
}  # fmt: skip
_V5 = {"guard", "reenter", "types", "output", "input"}
_ONLY = {4: {"cond", "internal", "in", "onEntry", "onExit", "parallel"}, 5: {"guard", "reenter"}}
_STATE_KEYS = {
    "id", "type", "initial", "states", "on", "after", "always", "entry", "exit", "invoke", "onDone",
    "history", "target", "description", "context", "meta", "tags", "data", "version", "order",
    "delimiter", "$schema", "schemas", "options", "route",
} | (_V4 | _V5) - {"cond", "internal", "in", "", "guard", "reenter"}  # fmt: skip
_TYPES = ("atomic", "compound", "parallel", "final", "history")
_OURS = ("to", "when", "do", "by", "final", "terminal", "late", "ignore")
_BELOW_ID = re.compile(r"`#\$\{([^{}]+)\}\.([^$`]+)`(?: /\*.*)?")
_SEGMENT = re.compile(r"((?:\\.|[^.])*)(\.?)", re.DOTALL)


@dataclass(eq=False)
class XStateNode:
    name: Scalar
    body: dict[str, Node]
    parent: "XStateNode | None"
    type: str
    id: str = ""
    path: str = ""
    is_invented: bool = False
    children: dict[str, "XStateNode"] = field(default_factory=dict)

    @property
    def regions(self) -> list["XStateNode"]:
        return [child for child in self.children.values() if child.type != "history"]

    def lineage(self) -> Iterator["XStateNode"]:
        state: XStateNode | None = self
        while state:
            yield state
            state = state.parent

    def holds(self, other: "XStateNode") -> bool:
        return self in other.lineage()


class XStateOutline:
    def __init__(self, config: Node, name_hint: str) -> None:
        self.errors = Errors()
        self.notes: dict[str, Problem] = {}
        self.states: list[XStateNode] = []
        self.ids: dict[str, XStateNode] = {}
        self.root = self._add(named(name_hint, config.position), config, None)
        if not self.root.children and self.root.type != "history":
            self.invent(self.root, "(only)", {})
        self._names = Counter(state.name.text for state in self.states[1:])
        keys = {key for state in self.states for key in _keys(state)}
        self.version = 4 if keys & _V4 and not keys & _V5 else 5
        self.version_known = bool(keys & _V4) != bool(keys & _V5)

    def invent(self, parent: XStateNode, name: str, body: dict[str, Node]) -> XStateNode:
        """A state in which `parent` starts."""
        at = parent.name.position
        state = parent.children[name] = self._add(named(name, at), Pairs([], at), parent)
        state.body, state.is_invented = body, True
        parent.body["initial"], parent.type = state.name, "compound"
        return state

    def note_strange_keys(self) -> None:
        """Those of the other version than the one that the machine is known to be of."""
        strange = _ONLY[4 if self.version == 5 else 5] if self.version_known else set()
        for state in self.states:
            for key in sorted(strange.intersection(_keys(state))):
                message = f"`{key}` is read as written, but XState {self.version} does not have it"
                self.note(f"key {key}", state.name, message, "write it as that version does")

    def error(self, code: str, node: Node, message: str, fix: str) -> None:
        self.errors.add(Problem(code, message, node.position, fix))

    def note(self, kind: str, node: Node, message: str, fix: str = "") -> None:
        self.notes.setdefault(kind, Problem("assumed", message, node.position, fix, "note"))

    def refuse(self, node: Node, what: str, shape: str) -> None:
        if isinstance(node, Code):
            message = f"{what} is known only when the program runs: `{brief(node.text)}`"
            fix = f"write it as {shape}, in place or in a constant"
            self.error("unsupported", node, message, fix)
        else:
            self.error("syntax", node, f"{what} must be {shape}", f"write {shape}")

    def pairs(self, node: Node | None, what: str) -> list[tuple[Scalar, Node]]:
        if not isinstance(node, Pairs):
            if node and not is_absent(node):
                self.refuse(node, what, "an object")
            return []
        for key, _ in node.pairs:
            if isinstance(key, Code):
                self.refuse(key, f"a part of {what}", "a plain key and value")
        return [(key, value) for key, value in node.pairs if not isinstance(key, Code)]

    def body(self, node: Node | None, what: str, known: set[str]) -> dict[str, Node]:
        pairs = self.pairs(node, what)
        for key in (key for key, _ in pairs if key.text not in known):
            if key.text in _OURS:
                fix = 'if the file is in stateward\'s own language, add "machine": NAME at the top'
                self.error("unknown-name", key, f"XState has no key `{key.text}`", fix)
            elif len(self.notes) < 20 and f"key {key.text}" not in self.notes:
                message = f"`{key.text}` in {what} has no effect: XState ignores it"
                fix = suggest(key.text, sorted(known), "move it into `meta`")
                self.note(f"key {key.text}", key, message, fix)
        return {key.text: value for key, value in pairs if not is_absent(value)}

    def text(self, node: Node | None, what: str) -> str:
        if isinstance(node, Scalar) and not isinstance(node, Code):
            return node.text
        if node:
            self.refuse(node, what, "a string")
        return ""

    def flag(self, body: dict[str, Node], key: str) -> bool | None:
        node = body.get(key)
        if isinstance(node, Scalar) and isinstance(node.value, bool):
            return node.value
        if node:
            self.refuse(node, f"`{key}`", "true or false")
        return None

    def key(self, state: XStateNode) -> str:
        """What our language calls the state in its `done.state` event."""
        return state.name.text if self._names[state.name.text] == 1 else state.path

    def target(self, source: XStateNode, node: Node) -> XStateNode | None:
        """`#id`, `.child` or a sibling, each with any further path."""
        if path := self._below_unknown_id(node):
            return self.find(self.root, path, node)
        text = self.text(node, "the target")
        if text.startswith("."):
            return self.find(source, text[1:], node)
        return self.find(source.parent or source, text, node) if text else None

    def _below_unknown_id(self, target: Node) -> str:
        """The `a.b` of `#${id}.a.b`, if the machine has that same expression as its `id`."""
        own = self.root.body.get("id")
        found = _BELOW_ID.fullmatch(target.text) if isinstance(target, Code) else None
        is_own = found and isinstance(own, Code) and found[1] in (own.name, own.text)
        return found[2] if found and is_own else ""

    def find(self, scope: XStateNode, text: str, node: Node) -> XStateNode | None:
        steps = _segments(text)
        found: XStateNode | None = scope
        if text in scope.children:
            return scope.children[text]
        if text.startswith("#"):
            whole = self.ids.get(text[1:])
            found, steps = (whole, []) if whole else (self.ids.get(steps[0][1:]), steps[1:])
        for step in takewhile(bool, steps):  # so `.` is the state itself
            found = found.children.get(step) if found else None
        if not found:
            where = f" in `{scope.path}`" if scope.parent and not text.startswith("#") else ""
            fix = self._advice(scope, text)
            self.error("unknown-name", node, f"there is no state `{text}`{where}", fix)
        return found

    def _advice(self, scope: XStateNode, text: str) -> str:
        for state in self.states[1:]:
            if state.name.text == _segments(text)[-1].removeprefix("#"):
                return f"did you mean `#{state.id}`?"
        known = [f"#{name}" for name in self.ids] if text.startswith("#") else scope.children
        return suggest(text, known) or "add the state"

    def _add(self, name: Scalar, node: Node, parent: XStateNode | None) -> XStateNode:
        body = self.body(node, f"state `{name.text}`" if parent else "the machine", _STATE_KEYS)
        inside = self.pairs(body.get("states"), "`states`")
        state = XStateNode(name, body, parent, self._type(body, bool(inside)))
        if parent:
            state.path = f"{parent.path}.{name.text}" if parent.parent else name.text
        default = f"{self.states[0].id}.{state.path}" if parent else "(machine)"
        given = body.get("id") or (None if parent else body.get("key"))
        state.id = (given.text if type(given) is Scalar else "") or default
        self.ids[state.id] = state  # of two with one id, XState too keeps the last
        self.states.append(state)
        if self.text(body.get("delimiter"), "`delimiter`") not in ("", "."):
            message = "only `.` is read as the delimiter of paths"
            self.error("unsupported", body["delimiter"], message, "remove `delimiter`")
        state.children = {key.text: self._add(key, child, state) for key, child in inside}
        return state

    def _type(self, body: dict[str, Node], has_states: bool) -> str:
        if given := self.text(body.get("type"), "`type`"):
            if given not in _TYPES:
                message = f"XState has no type of state `{given}`"
                self.error("unknown-name", body["type"], message, suggest(given, _TYPES))
            return given
        if self.flag(body, "parallel"):
            return "parallel"
        remembers = self.text(body.get("history"), "`history`") not in ("", "false")
        return "compound" if has_states else "history" if remembers else "atomic"


def is_absent(node: Node) -> bool:
    if isinstance(node, Code):
        return node.text == "undefined"
    return isinstance(node, Scalar) and node.value is None


def each(node: Node | None) -> list[Node]:
    """One item may stand for a list of it."""
    return [item for item in listed(node) if not is_absent(item)]


def _segments(path: str) -> list[str]:
    """The keys in a path, where a backslash makes a dot part of a key."""
    parts = _SEGMENT.findall(path)
    count = 1 + sum(bool(dot) for _, dot in parts)
    return [re.sub(r"\\(.)", r"\1", key) for key, _ in parts[:count]]


def _keys(state: XStateNode) -> Iterator[str]:
    """The keys of a state and of its transitions, but not the names that its author chose."""
    body = state.body
    yield from body
    moves = [body.get("always"), body.get("onDone")]
    for group in (body.get("on"), body.get("after")):
        if isinstance(group, Pairs):
            moves += [move for _, move in group.pairs]
            yield from (key.text for key, _ in group.pairs if not key.text)
        elif isinstance(group, Items):
            moves.append(group)
            yield ""
    for invoke in (item for item in each(body.get("invoke")) if isinstance(item, Pairs)):
        moves += [invoke.get("onDone"), invoke.get("onError")]
    for move in (item for node in moves for item in each(node) if isinstance(item, Pairs)):
        yield from (key.text for key, _ in move.pairs)
