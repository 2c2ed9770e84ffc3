"""A state machine as a system, in which the items of each Map are instances of a `many` machine.

It rearranges the tree of the single machine, so both readings agree on every move of an item.
When an item or the Map fails, the items stop first, and only then does the `Catch` lead on. Those
are `always` steps, so nothing else happens between them.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from keyword import iskeyword
from typing import NamedTuple

from ...dialect import Excuse, NotationRules
from ...problems import Problem
from ...tree import Node, Pairs, Reading, Scalar, entries, filled, named, tree_of, walk
from ..common import identifier, reach
from ..declared import RESERVED
from ..flat import child, text_of
from .concurrency import most_at_once, obstacle
from .scope import CALLBACK, SERVICE, AslScope

IN_TURN = "a Map takes any number of items, one after another"
_TRIED = 2  # the fewest that can race
_STARTING, _STARTED = "(next item)", "(all started)"
_OPEN, _RUNNING, _END, _STOPPED = "(items)", "(running)", "(end)", "(stopped)"


class AslMap(NamedTuple):
    name: Scalar
    scope: AslScope


def as_system(maps: Sequence[AslMap], reading: Reading) -> list[Reading]:
    tree, flow = reading.tree, reading.name
    notes = [note for note in reading.notes if note.message != IN_TURN]
    states = {name.text: (name, state) for name, state in entries(child(tree, "states"))}
    kinds: dict[str, Reading] = {}
    invented = [text for text, (_, state) in states.items() if child(state, "synthetic")]
    for name, scope in maps:
        if reason := obstacle(scope, name.text):
            message = f"`{name.text}` takes its items one after another, for {reason}"
            fix = "races between its items are not checked"
            notes.append(Problem("assumed", message, name.position, fix, "note"))
            continue
        if (limit := most_at_once(scope.states[name.text])) is None:
            message = f"`{name.text}` is taken to run any number of items at once"
            fix = "its limit is not known: write `MaxConcurrency` as a number to have it kept"
            notes.append(Problem("assumed", message, name.position, fix, "note"))
        kind = identifier(name.text)
        while iskeyword(kind) or kind in (flow, SERVICE, CALLBACK, "sender", *RESERVED, *kinds):
            kind += "_item"
        split = _SplitMap(flow, kind, *states[name.text], child(tree, "on"))
        item = _with_guards(split.item(), tree)
        ends = [key.text for key, _ in entries(child(item, "states"))]
        kinds[kind] = Reading(item, foreign=True, dialect=_excusing(ends))
        states[name.text] = name, (state := split.parent(limit or 0))
        for key, _ in entries(child(state, "states")):
            invented += key.text, f"{name.text}.{key.text}"
    own = {key.text: node for key, node in entries(tree) if key.text != "guards"}
    if kinds and sum(not child(state, "final") for _, state in states.values()) == len(kinds):
        own.pop("on", None)  # each Map takes the timeout itself, and no other state is left
    own["states"] = Pairs(list(states.values()), own["states"].position)
    whole = _with_guards(tree_of(own, tree.position), tree)
    parent = reading._replace(tree=whole, notes=tuple(notes), dialect=_excusing(invented))
    return [parent, *kinds.values()]


def _excusing(invented: Sequence[str]) -> NotationRules:
    """Not every Map needs all that stands ready for it, and its author has nothing to mend."""
    reason = "it only stands for the way that a Map ends its items"
    excuse = Excuse("unreachable-state", "note", reason, frozenset(invented))
    return NotationRules(excuses=(excuse,))


class _SplitMap:
    def __init__(
        self, flow: str, kind: str, name: Scalar, state: Node, machine_on: Node | None
    ) -> None:
        self.flow, self.kind, self.name, self.at = flow, kind, name.text, name.position
        self.state = state
        *self.inner, (hub_name, hub) = entries(child(state, "states"))
        self.hub = f"{self.name}.{hub_name.text}"
        self.start, self.onward = (text_of(move, "to") for _, move in entries(child(hub, "on")))
        self.paths = set(_paths(state, self.name))
        self.leaving = [*entries(child(state, "on")), *entries(machine_on)]
        onward = {f"{self.name}.{n.text}": _targets(inner) for n, inner in self.inner}
        outside = [t for to in onward.values() for t in to if t not in self.paths]
        ends = self.failures = {t: f"(failed for {t})" for t in outside}  # by where it is caught
        self.raised = [t for t in reach([self.start], lambda s: onward.get(s, ())) if t in ends]

    def item(self) -> Node:
        is_open = _active(f"{self.flow}.{self.name}.{_OPEN}")
        can_stop = bool(self.raised or self.leaving)
        running = filled(
            synthetic=True,
            initial=self._in_item(self.start),
            always=can_stop and {"when": f"not {is_open}", "to": _STOPPED},
            states=Pairs([(n, _retargeted(s, self._in_item)) for n, s in self.inner], self.at),
        )
        ends = [_END, *self.failures.values(), *([_STOPPED] if can_stop else [])]
        states = {_RUNNING: running, **{end: {"final": True, "synthetic": True} for end in ends}}
        body = {"machine": self.kind, "many": _TRIED, "initial": _RUNNING, "states": states}
        return tree_of(body, self.at)

    def _in_item(self, path: str) -> str:
        if path == self.hub:
            return _END
        if path in self.paths:
            return _RUNNING + path.removeprefix(self.name)
        return self.failures[path]

    def parent(self, limit: int) -> Node:
        running = _active(f"{self.kind}.{_RUNNING}")
        idle, stops = f"not any({running})", dict[str, object]()

        def stopping(target: str) -> str:
            name = f"(stopping for {target})"
            stops[name] = {"synthetic": True, "always": {"when": idle, "to": target}}
            return f"{self.name}.{name}"

        failed = [
            {"when": f"any({_active(f'{self.kind}.{end}')})", "to": stopping(target)}
            for target, end in self.failures.items()
            if target in self.raised
        ]
        leaving = [(event, _retargeted_move(move, stopping)) for event, move in self.leaving]
        room = limit and f"how_many({running}) < {limit}"
        inside = f"{self.name}.{_OPEN}"
        # Without an end to the items, a stuck one could always be ended by the failure of another.
        starting = {
            f"{self.name}.item": filled(spawn=self.kind, when=room, by=SERVICE),
            f"{self.name}.all_started": {"to": f"{inside}.{_STARTED}", "by": SERVICE},
        }
        started = {f"{self.name}.succeeded": {"to": self.onward, "when": idle, "by": SERVICE}}
        items = filled(
            synthetic=True,
            initial=f"{inside}.{_STARTING}",
            on=leaving and Pairs(leaving, self.at),
            always=failed,
            states={
                _STARTING: {"synthetic": True, "on": starting},
                _STARTED: {"synthetic": True, "on": started},
            },
        )
        about = child(self.state, "description")
        body = filled(description=about, initial=inside, states={_OPEN: items, **stops})
        return tree_of(body, self.state.position)


def _active(path: str) -> str:
    return f"active({json.dumps(path, ensure_ascii=False)})"


def _paths(state: Node, path: str) -> Iterator[str]:
    for name, inner in entries(child(state, "states")):
        yield f"{path}.{name.text}"
        yield from _paths(inner, f"{path}.{name.text}")


def _targets(state: Node) -> list[str]:
    """Of the moves in it, at any depth."""
    found: list[str] = []

    def listing(target: str) -> str:
        found.append(target)
        return target

    _retargeted(state, listing)
    return found


def _retargeted(state: Node, change: Callable[[str], str]) -> Node:
    pairs: list[tuple[Scalar, Node]] = []
    for key, node in entries(state):
        if key.text in ("states", "on", "after"):
            each = _retargeted if key.text == "states" else _retargeted_move
            inner = [(name, each(part, change)) for name, part in entries(node)]
            pairs.append((key, Pairs(inner, node.position)))
        else:
            is_move = key.text in ("initial", "done")
            pairs.append((key, _retargeted_move(node, change) if is_move else node))
    return Pairs(pairs, state.position)


def _retargeted_move(move: Node, change: Callable[[str], str]) -> Node:
    if isinstance(move, Scalar):
        return named(change(move.text), move.position)
    pairs = [(k, _retargeted_move(v, change) if k.text == "to" else v) for k, v in entries(move)]
    return Pairs(pairs, move.position)


def _with_guards(machine: Node, whole: Node) -> Node:
    """With those guards of the whole that it uses."""
    used = {text_of(node, "when") for node in walk(machine) if isinstance(node, Pairs)}
    guards = {key.text: body for key, body in entries(child(whole, "guards")) if key.text in used}
    more = entries(tree_of(filled(guards=guards), machine.position))
    return Pairs([*entries(machine), *more], machine.position)
