"""The first pass over a machine's states: their numbers, paths and how names find them."""

from dataclasses import dataclass, field

from ..tree import Node, Scalar
from .fields import Body, Fields

MAX_STATES = 100_000
STATE_KEYS = (
    "on", "late", "defer", "ignore", "after", "always", "entry", "exit", "final", "terminal",
    "states", "initial", "parallel", "history", "done", "synthetic", "was",
)  # fmt: skip
HISTORIES = ("shallow", "deep")


@dataclass(slots=True)
class Sketch:
    name: Scalar
    body: Body
    index: int
    path: str
    ancestors: tuple[int, ...]
    history: str | None = None
    last: int = 0
    children: list[int] = field(default_factory=list)
    histories: list[int] = field(default_factory=list)


class Outline:
    def __init__(self, fields: Fields, name: Scalar, body: Body) -> None:
        self._fields = fields
        self.states = [Sketch(name, body, 0, "", ())]
        self._by_path: dict[str, int] = {}
        self._by_name: dict[str, list[int]] = {}
        self._add_children(self.states[0])

    def key(self, state: Sketch) -> str:
        name = state.name.text
        if name == state.path:
            return name
        unique = self._by_name.get(name) == self.find(name) == [state.index]
        return name if unique else state.path

    def names(self) -> list[str]:
        return [*self._by_name, *self._by_path]

    def find(self, name: str, near: int = 0) -> list[int]:
        """The states that `name` can mean: a path, a unique name, or the nearest to `near`."""
        if name in self._by_path:
            return [self._by_path[name]]
        found = self._by_name.get(name, [])
        if not found and "." in name:
            found = [index for path, index in self._by_path.items() if path.endswith(f".{name}")]
        if len(found) < 2:
            return found
        for scope in self.states[near].ancestors:
            if nearest := [s for s in found if self.states[s].ancestors[0] == scope]:
                return nearest
        return found

    def resolve(self, name: Scalar, near: int = 0, inside: int | None = None) -> int | None:
        if inside is None and name.text in self._by_path and len(self.states[near].ancestors) < 2:
            return self._by_path[name.text]  # from the top level, a path can mean nothing else
        found = self.find(name.text, near)
        if inside is not None:
            path = self._by_path.get(f"{self.states[inside].path}.{name.text}")
            found = found if path is None else [path]
        if not found:
            self._fields.unknown(name, "state", self.names())
        elif len(found) > 1:
            paths = " or ".join(f"`{self.states[s].path}`" for s in found[:4])
            message = f"{len(found)} states are called `{name.text}`"
            self._fields.error(name.position, message, f"write {paths}", "unknown-name")
        elif inside is None and len(around := self.states[near].ancestors) > 1:
            sibling = f"{self.states[around[0]].path}.{name.text}"
            if self._by_path.get(sibling, found[0]) != found[0]:
                message = f"`{name.text}` is read as the top-level state of that name"
                fix = f"write `{sibling}` for the state beside this one"
                self._fields.note(name.position, "assumed", message, fix)
        return found[0] if len(found) == 1 else None

    def _add_children(self, parent: Sketch) -> None:
        fields = self._fields
        for name, node in fields.pairs(parent.body.get("states"), "`states`"):
            if len(self.states) > MAX_STATES:
                message = f"a machine may have at most {MAX_STATES:,} states"
                fields.error(parent.name.position, message, "split it, or use data", "too-large")
                break
            self._add(parent, name, fields.body(node, f"state `{name.text}`", STATE_KEYS))
        parent.last = len(self.states) - 1

    def _add(self, parent: Sketch, name: Scalar, body: dict[str, Node]) -> None:
        path = f"{parent.path}.{name.text}" if parent.index else name.text
        if path in self._by_path:
            self._fields.error(name.position, f"two states have the path `{path}`", "rename one")
        state = Sketch(name, body, len(self.states), path, (parent.index, *parent.ancestors))
        self.states.append(state)
        self._by_path[path] = state.index
        self._by_name.setdefault(name.text, []).append(state.index)
        history = None
        if "history" in body:
            history = self._fields.choice(body["history"], "kind of history", HISTORIES)
        if history and "states" in body:
            # A state that remembers is one whose `initial` is a history state of its own.
            pseudo = {
                "history": body.pop("history"),
                "synthetic": Scalar(True, "true", name.position),
            }
            if "initial" in body:
                pseudo["initial"] = body.pop("initial")
            body["initial"] = own = Scalar("(history)", "(history)", name.position)
            self._add(state, own, pseudo)
        else:
            state.history = history
        (parent.histories if state.history else parent.children).append(state.index)
        state.last = state.index
        if "states" in body:
            self._add_children(state)
