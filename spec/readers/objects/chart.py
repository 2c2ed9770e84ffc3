"""A machine that is put together state by state from a library's objects."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ...dialect import PROGRAM, Excuse
from ...problems import Position
from ...tree import Pairs, Reading, filled, named, tree_of
from ..common import Assumptions
from ..declared import DeclaredGuards, mapping
from .source import WrittenCallback, defined_at, name_of, text_of

_Move = tuple[Position, dict[str, Any]]
AN_END = re.compile(
    r"(?i)complete|done|finish|closed|cancel|fail|error|archived|deliver|succe|reject|abort|expired"
    r"|deleted|terminat|stopped"
)


@dataclass(eq=False)
class StateDraft:
    """A state, or at the root the machine."""

    name: str
    at: Position
    parent: "StateDraft | None" = None
    body: dict[str, Any] = field(default_factory=dict)
    children: list["StateDraft"] = field(default_factory=list)
    moves: dict[tuple[str, str], list[_Move]] = field(default_factory=dict)

    @property
    def path(self) -> str:
        return ".".join(state.name for state in self.lineage()[1:])

    def lineage(self) -> list["StateDraft"]:
        return [*self.parent.lineage(), self] if self.parent else [self]

    def walk(self) -> Iterator["StateDraft"]:
        for child in self.children:
            yield child
            yield from child.walk()

    def add(self, name: str, at: Position, **body: object) -> "StateDraft":
        self.children.append(child := StateDraft(name, at, self, body))
        return child

    def move(self, kind: str, key: str, at: Position, **body: object) -> None:
        """Add a transition under `on`, `late` or `after`, or with no key `always` or `done`."""
        self.moves.setdefault((kind, key), []).append((at, filled(**body)))

    def tree(self) -> dict[str, object]:
        body = filled(**self.body)
        keyed: dict[str, Pairs] = {}
        for (kind, key), moves in self.moves.items():
            at = moves[0][0]
            listed = tree_of([tree_of(move, where) for where, move in moves], at)
            if key:
                keyed.setdefault(kind, Pairs([], at)).pairs.append((named(key, at), listed))
            else:
                body[kind] = listed
        if self.children:
            states = [(named(child.name, child.at), child.tree()) for child in self.children]
            body["states"] = mapping(states, self.at)
        return body | keyed


class ObjectChart(Assumptions):
    def __init__(self, name: str, at: Position) -> None:
        super().__init__()
        self.root = StateDraft(name.replace(".", "_"), at)
        self._guards: DeclaredGuards | None = None
        self.excuses: list[Excuse] = []

    @property
    def guards(self) -> DeclaredGuards:
        """To be used once all states are there, since no guard may have a state's name."""
        self._guards = self._guards or DeclaredGuards(state.name for state in self.root.walk())
        return self._guards

    def condition(self, function: Any, event: str, at: Position) -> str:
        # A bound method is a new object each time, but its function is not.
        identity = function if isinstance(function, str | WrittenCallback) else (
            id(getattr(function, "__func__", function)), id(getattr(function, "__self__", None))
        )  # fmt: skip
        wish = name_of(function) or f"can_{event}"
        return self.guards.declare(identity, wish, text_of(function), defined_at(function) or at)

    def reading(self) -> Reading:
        root = self.root
        for state in root.walk():
            if state.body.get("final") and _is_only_a_pause(state):
                del state.body["final"]
        guards = mapping(self.guards.entries, root.at)
        tree = tree_of({"machine": root.name, "guards": guards, **root.tree()}, root.at)
        dialect = PROGRAM._replace(excuses=(*self.excuses, *self._usual_excuses()))
        return Reading(tree, tuple(self.notes.values()), dialect=dialect)

    def _usual_excuses(self) -> Iterator[Excuse]:
        states = list(self.root.walk())
        ends = (key for s in states if AN_END.search(s.name) for key in (s.name, s.path))
        yield Excuse("dead-end", "warning", "its name says that it is one", frozenset(ends))
        for state in states:
            for _, event in (key for key in state.moves if key[0] == "on"):
                if reason := _why_no_rivals(state, event):
                    subjects = frozenset(f"{key}.{event}" for key in (state.name, state.path))
                    yield Excuse("ambiguous-move", "warning", reason, subjects)


def _why_no_rivals(state: StateDraft, event: str) -> str:
    """The libraries take the first move that applies, and authors count on that."""
    first, *others = [move for _, move in state.moves["on", event] if "when" not in move] or [{}]
    if others and all(move == first for move in others):
        return "but they are the same move"
    beside = state.parent.children if state.parent and len(others) == 1 else []
    with_moves = [each for each in beside if not each.body.get("final")]
    if len(with_moves) > 2 and all(
        any(move == others[0] for _, move in each.moves.get(("on", event), ()))
        for each in with_moves
    ):
        return "but the second is that of every state, and so may be meant as a fallback"
    return ""


def all_of(conditions: Iterable[str]) -> str:
    return " and ".join(filter(None, conditions))


def _is_only_a_pause(state: StateDraft) -> bool:
    """An inner final state that ordinary moves leave, and whose completion nothing waits for."""
    around = state.lineage()[1:-1]
    keys = [key for outer in around for key in outer.moves]
    awaited = any(kind == "done" or event.startswith("done.state.") for kind, event in keys)
    return bool(around and (keys or state.moves)) and not awaited
