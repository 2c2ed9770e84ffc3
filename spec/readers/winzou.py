"""The YAML configuration of winzou/state-machine, as Sylius uses it."""

from collections.abc import Iterator
from typing import NamedTuple

from ..problems import Position, Problem
from ..tree import Node, Reading, Scalar
from . import php
from .common import Errors
from .flat import Flat, Move, child, entries, file_name, text_of

_KINDS = ("guard", "before", "after")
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
    errors = Errors()
    found: dict[tuple[str, str], tuple[Position, list[Node]]] = {}
    for environment, part in php.environments(text, file):
        for name, at, graph in _graphs(part, file):
            found.setdefault((name, environment), (at, []))[1].append(graph)
    readings = []
    for (name, environment), (at, own) in found.items():
        base = found[name, ""][1] if environment and (name, "") in found else []
        if any(child(graph, "states") for graph in base + own):
            readings += _machine(Flat(name + (environment if base else ""), at), base + own, errors)
    if not readings and not errors.found:
        message = "the file defines no graph with `states`"
        fix = "if it adds to a graph of another file, check that file"
        errors.add(Problem("syntax", message, Position(file, 1, 1), fix))
    errors.raise_any()
    return readings


def _graphs(part: Node, file: str) -> Iterator[tuple[str, Position, Node]]:
    if child(part, "states") and child(part, "transitions"):
        yield text_of(part, "graph") or file_name(file), part.position, part
    else:
        for name, graph in entries(child(part, "winzou_state_machine") or part):
            yield name.text, name.position, graph


def _machine(flat: Flat, layers: list[Node], errors: Errors) -> list[Reading]:
    def merged(*keys: str) -> list[tuple[Scalar, Node]]:
        """A later layer replaces the entries of the same name."""
        named = (one for layer in layers for one in php.named(child(layer, *keys), errors))
        return list({name.text: (name, body) for name, body in named}.values())

    for name, body in merged("states"):
        if text_of(body) != "::disabled":
            flat.states[name.text] = name.position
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
        if keyed := list(entries(child(body, "from"))):
            sources = [key for key, value in keyed if text_of(value) != "::disabled"]
        if len(targets) > 1:
            message = f"transition `{name.text}` has several `to` states"
            errors.add(Problem("syntax", message, name.position, "give each its own transition"))
        php.check_size((len(flat.moves) + len(sources)) * (1 + len(callbacks) // 10), name, errors)
        for target in [php.state(flat, node, errors, "states") for node in targets[:1]]:
            for source in dict.fromkeys(php.state(flat, s, errors, "states") for s in sources):
                called = [c for c in callbacks if c.fits(name.text, source, target)]
                guards = [flat.guards.name(c.source, c.name) for c in called if c.kind == "guard"]
                do = tuple(c.name for c in called if c.kind != "guard")
                flat.moves.append(Move(source, name, target, when=" and ".join(guards), do=do))
    if errors.found or not flat.states:
        return []
    return [flat.reading(flat.guess_start("list the state that a new object has first"))]


def _callback(kind: str, name: str, body: Node) -> _Callback:
    def clauses(prefix: str) -> list[set[str]]:
        return [set(map(text_of, php.listed(child(body, prefix + key)))) for key in _CLAUSES]

    priority = child(body, "priority")
    rank = priority.value if isinstance(priority, Scalar) and type(priority.value) is int else 0
    call = "::".join(map(text_of, php.listed(child(body, "do"))))
    return _Callback(kind, rank, name, f"{name}: {call}", clauses(""), clauses("excluded_"))
