"""A machine without nesting, put together from a list of moves."""

import keyword
import re
from collections.abc import Collection
from pathlib import PurePath
from typing import NamedTuple

from ..problems import Position
from ..tree import Node, Pairs, Reading, Scalar, filled, is_empty, named, tree_of
from .common import Assumptions, reachable
from .declared import RESERVED


class FlatMove(NamedTuple):
    source: str
    event: Scalar
    target: str | None
    by: tuple[str, ...] = ()
    when: str = ""  # an expression in our language
    do: tuple[str, ...] = ()
    description: str = ""


class FlatGuards:
    """Declares a guard for each condition that only the application can decide."""

    def __init__(self, states: Collection[str]) -> None:
        self.declared: dict[str, object] = {}
        self._states = states
        self._names: dict[str, str] = {}

    def name(self, text: str, hint: str = "") -> str:
        if text not in self._names:
            name = "_".join(re.findall(r"[A-Za-z0-9]+", hint or text))[:60]
            reserved = keyword.iskeyword(name) or name in RESERVED
            if reserved or not name.isidentifier() or name in self._states:
                name = f"if_{name}"
            while name in self.declared or name in self._states:
                name += f"_{len(self.declared) + 1}"
            self._names[text] = name
            self.declared[name] = {"description": text}
        return self._names[text]


class Flat(Assumptions):
    def __init__(self, name: str, position: Position) -> None:
        super().__init__()
        self.name, self.position = name.replace(".", "_"), position
        self.states: dict[str, Position] = {}
        self.marks: dict[str, dict[str, object]] = {}  # a state's keys other than `on`
        self.moves: list[FlatMove] = []
        self.guards = FlatGuards(self.states)

    def guess_start(self, help: str) -> str:
        """The first state, unless it comes for good after the only one that nothing leads to."""
        start = next(iter(self.states))
        edges = [(m.source, m.target) for m in self.moves if m.target and m.target != m.source]
        entries = {source for source, _ in edges} - {target for _, target in edges}
        reason = "it comes first"
        if len(entries) == 1 and start in reachable(entries, edges):
            onward = reachable([target for source, target in edges if source == start], edges)
            if start not in onward:
                start, reason = entries.pop(), "no move leads to it"
        message = f"no start is marked, so it is taken to be `{start}`: {reason}"
        self.note("start", self.states[start], message, help)
        return start

    def reading(self, initial: str, **more: object) -> Reading:
        on: dict[str, list[tuple[Scalar, Node]]] = {}
        for move in self.moves:
            keys = filled(to=move.target, by=move.by, when=move.when, do=move.do)
            body = tree_of(keys | filled(description=move.description), move.event.position)
            on.setdefault(move.source, []).append((move.event, body))
        states = []
        for name, at in self.states.items():
            own = {**self.marks.get(name, {}), "on": name in on and Pairs(on[name], at)}
            states.append((named(name, at), tree_of(filled(**own), at)))
        machine = {"machine": self.name, **more, "initial": initial, "guards": self.guards.declared}
        tree = tree_of(filled(**machine) | {"states": Pairs(states, self.position)}, self.position)
        return Reading(tree, tuple(self.notes.values()))


def undotted_name(file: str) -> str:
    """As `file_name`, and with no dot: `order.v2.asl.json` gives `order_v2`."""
    return PurePath(file).stem.strip("<>").removesuffix(".asl").replace(".", "_") or "machine"


def child(node: Node | None, *keys: str) -> Node | None:
    for key in keys:
        node = node.get(key) if isinstance(node, Pairs) else None
    return None if is_empty(node) else node


def text_of(node: Node | None, *keys: str) -> str:
    found = child(node, *keys)
    return found.text if isinstance(found, Scalar) else ""
