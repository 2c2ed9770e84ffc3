"""The YAML configuration of winzou/state-machine, as Sylius uses it."""

from functools import partial
from typing import NamedTuple

from ...problems import LoadError, Position, Problem
from ...tree import Items, Node, Pairs, Reading, Scalar, entries, listed, named
from ..common import Errors, apart
from ..flat import Flat, FlatMove, child, text_of, undotted_name
from . import config as php

_KINDS = ("guard", "before", "after")
_GRAPH_KEYS = (
    "class", "graph", "property_path", "state_machine_class", "states", "transitions", "callbacks",
)  # fmt: skip
_CLAUSES = ("on", "from", "to")


class _Callback(NamedTuple):
    kind: str
    priority: int
    name: str
    source: str
    only: list[set[str]]  # for each of `_CLAUSES`; empty for all
    excluded: list[set[str]]

    def fits(self, *move: str) -> bool:
        clauses = zip(move, self.only, self.excluded, strict=True)
        return all((not only or name in only) and name not in out for name, only, out in clauses)


def is_definition(text: str) -> bool:
    """A file that only adds callbacks or transitions to another file's graph is not one."""
    return php.has_keys(text, "(?:winzou_state_machine|property_path)", "states", "transitions")


def read(text: str, file: str) -> list[Reading]:
    readings = []
    for flat, layers in php.machines(text, file, lambda part: _graphs(part, file)):
        if any(child(graph, "states") for graph in layers):
            readings += apart(flat.name, flat.position, partial(_machine, flat, layers, Errors()))
    if not readings:
        message = "the file defines no graph with `states`"
        fix = "if it adds to a graph of another file, check that file"
        raise LoadError(Problem("syntax", message, Position(file, 1, 1), fix))
    return readings


def _graphs(part: Node, file: str) -> list[tuple[Scalar, Node]]:
    if child(part, "states") and child(part, "transitions"):
        return [(named(text_of(part, "graph") or undotted_name(file), part.position), part)]
    return entries(child(part, "winzou_state_machine") or part)


def _machine(flat: Flat, layers: list[Node], errors: Errors) -> list[Reading]:
    def merged(*keys: str) -> list[tuple[Scalar, Node]]:
        found: dict[str, tuple[Scalar, Node]] = {}
        for layer in layers:
            for name, body in php.by_name(child(layer, *keys), errors):
                _, old = found.get(name.text, (name, None))
                found[name.text] = name, _over(old, body, appends=keys == ("transitions",))
        return list(found.values())

    disabled = set()
    for name, body in merged("states"):
        if text_of(body) == "::disabled":
            disabled.add(name.text)
        else:
            flat.states[text_of(body) or name.text] = name.position
    callbacks = [
        _callback(kind, name.text, body)
        for kind in _KINDS
        for name, body in merged("callbacks", kind)
        if text_of(body, "disabled").lower() != "true"
    ]
    callbacks.sort(key=lambda callback: (_KINDS.index(callback.kind), callback.priority))
    for name, body in merged("transitions"):
        if text_of(body) == "::disabled":
            continue
        sources, targets = php.ends(name, body, errors)
        if keyed := entries(child(body, "from")):
            sources = [
                child(value) or key for key, value in keyed if text_of(value) != "::disabled"
            ]
        sources = [source for source in sources if text_of(source) not in disabled]
        if not sources:
            continue
        if targets and (to := text_of(targets[0])) in disabled:
            message = f"transition `{name.text}` leads to `{to}`, which is disabled"
            fix = "applying it throws an exception: give it another `to`, or remove it"
            errors.add(Problem("unknown-name", message, targets[0].position, fix))
            continue
        if len(targets) > 1:
            message = f"transition `{name.text}` has several `to` states"
            errors.add(Problem("syntax", message, name.position, "give each its own transition"))
        php.check_size((len(flat.moves) + len(sources)) * (1 + len(callbacks) // 10), name, errors)
        for target in [php.state(flat, node, errors, "states") for node in targets[:1]]:
            for source in dict.fromkeys(php.state(flat, s, errors, "states") for s in sources):
                called = [c for c in callbacks if c.fits(name.text, source, target)]
                guards = [flat.guards.name(c.source, c.name) for c in called if c.kind == "guard"]
                do = tuple(c.name for c in called if c.kind != "guard")
                flat.moves.append(FlatMove(source, name, target, when=" and ".join(guards), do=do))
        php.note_keys(flat, body, "a transition", ("name", "from", "to"))
    errors.raise_any()
    if not flat.states:
        return []
    for layer in layers:
        php.note_keys(flat, layer, "a graph", _GRAPH_KEYS)
        if callbacks_by_kind := child(layer, "callbacks"):
            php.note_keys(flat, callbacks_by_kind, "`callbacks`", _KINDS)
    return [flat.reading(flat.guess_start("list the state that a new object has first"))]


def _over(old: Node | None, new: Node, *, appends: bool) -> Node:
    """Symfony merges key by key, and adds to a transition's `from` list."""
    if not (isinstance(old, Pairs) and isinstance(new, Pairs)):
        return new
    pairs = {key.text: (key, value) for key, value in (*old.pairs, *new.pairs)}
    first, more = old.get("from"), new.get("from")
    if appends and isinstance(first, Items) and isinstance(more, Items):
        pairs["from"] = pairs["from"][0], Items(first.items + more.items, more.position)
    return Pairs(list(pairs.values()), new.position)


def _callback(kind: str, name: str, body: Node) -> _Callback:
    def clauses(prefix: str) -> list[set[str]]:
        return [set(map(text_of, listed(child(body, prefix + key)))) for key in _CLAUSES]

    priority = child(body, "priority")
    rank = priority.value if isinstance(priority, Scalar) and type(priority.value) is int else 0
    call = "::".join(map(text_of, listed(child(body, "do"))))
    return _Callback(kind, rank, name, f"{name}: {call}", clauses(""), clauses("excluded_"))
