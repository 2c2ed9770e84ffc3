"""Symfony Workflow's YAML configuration.

A `workflow` is a Petri net: a transition needs all of its `from` places and marks all of its `to`
places. While it never holds two tokens, it is a state machine.
"""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import product
from typing import NamedTuple

from ...problems import Position, Problem, suggest
from ...tree import Node, Reading, Scalar, filled, listed
from ..common import MAX_ERRORS, Errors, apart, reachable
from ..flat import Flat, FlatMove, child, text_of
from . import config as php

_TYPES = ("state_machine", "workflow")
_SHAPE = ("type", "places", "transitions", "initial_marking", "initial_place")
_WORKFLOW_KEYS = (
    *_SHAPE, "name", "audit_trail", "marking_store", "supports", "support_strategy", "metadata",
    "events_to_dispatch", "definition_validators",
)  # fmt: skip
_TRANSITION_KEYS = ("name", "from", "to", "guard", "metadata", "weight")
_IN_CODE = re.compile(r"::.*\*|\A[^:]*\\[^:]*\Z|\A%.*%\Z")  # a glob, an enum or a parameter


class _SymfonyTransition(NamedTuple):
    name: Scalar
    body: Node
    sources: list[str]  # a place with a weight above 1 stands twice
    targets: list[str]


def is_definition(text: str) -> bool:
    """A file that only adds transitions to another file's workflow is not one."""
    whole = "(?:places|supports|support_strategy|initial_marking|initial_place)"
    home = "framework" if php.has_keys(text, "pimcore") else "(?:framework|places)"
    return php.has_keys(text, "workflows", "(?:transitions|places)", home, whole)


def read(text: str, file: str) -> list[Reading]:
    errors = Errors()

    def workflows(part: Node) -> Iterator[tuple[Scalar, Node]]:
        section = child(child(part, "framework") or part, "workflows")
        for name, body in php.by_name(child(section, "workflows") or section, errors):
            if any(child(body, key) for key in _SHAPE):
                yield name, body

    found = php.machines(text, file, workflows)
    if not found:
        fix = "Symfony keeps them under `framework:` and `workflows:`"
        errors.add(Problem("syntax", "the file defines no workflow", Position(file, 1, 1), fix))
    errors.raise_any()
    each = (apart(f.name, f.position, _SymfonyWorkflow(f, layers).read) for f, layers in found)
    return [reading for readings in each for reading in readings]


class _SymfonyWorkflow:
    def __init__(self, flat: Flat, layers: list[Node]) -> None:
        self.flat, self.layers, self.errors = flat, layers, Errors()
        self.is_net = text_of(self.last("type")) == "workflow"
        self.listed: list[str] = []
        self.has_constants = self.has_metadata = False

    def all(self, *keys: str) -> list[Node]:
        return [node for layer in self.layers for key in keys if (node := child(layer, key))]

    def last(self, *keys: str) -> Node | None:
        return next(reversed(self.all(*keys)), None)

    def read(self) -> list[Reading]:
        flat, errors = self.flat, self.errors
        if (kind := self.last("type")) and text_of(kind) not in _TYPES:
            message, fix = f"unknown type `{text_of(kind)}`", suggest(text_of(kind), _TYPES)
            errors.add(Problem("unknown-name", message, kind.position, fix))
        self.places()
        transitions = [
            _SymfonyTransition(name, body, *map(self.arcs, php.ends(name, body, errors)))
            for section in self.all("transitions")
            for name, body in php.by_name(section, errors)
        ]
        if not transitions or not flat.states:
            message = f"workflow `{flat.name}` has no transitions"
            fix = "list them under `transitions`"
            raise errors.ending(Problem("syntax", message, flat.position, fix))
        marking = self.last("initial_marking", "initial_place")
        starts = self.arcs(listed(marking)) or [next(iter(flat.states))]
        if marking and len(starts) > 1:
            self.refuse(marking.position, "it starts in several places")
        elif self.is_net:
            self.refuse_forks(starts, transitions)
        for transition in transitions:
            self.add(transition)
        errors.raise_any()
        for layer in self.layers:
            php.note_keys(flat, layer, "a workflow", _WORKFLOW_KEYS)
        for transition in transitions:
            php.note_keys(flat, transition.body, "a transition", _TRANSITION_KEYS)
        about = self.last("metadata")
        label, description = text_of(about, "title"), text_of(about, "description")
        return [flat.reading(starts[0], label=label, description=description)]

    def places(self) -> None:
        for section in self.all("places"):
            if isinstance(section, Scalar) and _IN_CODE.search(section.text[:500]):
                message = "the places are listed elsewhere, so they are taken from the transitions"
                fix = "list them here to have a place that no transition names reported"
                self.flat.note("places", section.position, message, fix)
                continue
            for name, body in php.by_name(section, self.errors):
                self.listed.append(name.text)
                self.has_constants |= "::" in name.text
                self.has_metadata |= bool(child(body, "metadata"))
                self.flat.states.setdefault(name.text, name.position)
                about = {key: text_of(body, "metadata", key) for key in ("label", "description")}
                self.flat.marks[name.text] = filled(**about)

    def arcs(self, nodes: list[Node]) -> list[str]:
        places: dict[str, int] = {}
        for node in nodes:
            place = php.as_listed(self.flat, child(node, "place") or node)
            if isinstance(place, Scalar) and place.text not in self.flat.states:
                self.admit(place)
            heavy = self.is_net and text_of(node, "weight") not in ("", "1")
            places[php.state(self.flat, place, self.errors, "places")] = 2 if heavy else 1
        return [place for place, tokens in places.items() for _ in range(tokens)]

    def admit(self, place: Scalar) -> None:
        """Since Symfony 7.1 `places` may be partial. A likely slip is still left to be an error."""
        flat, name = self.flat, place.text
        if self.listed:
            if ("::" in name) != self.has_constants:
                return  # it may be a listed place, written as its constant or as its value
            compared = self.listed if len(flat.states) < len(self.listed) + MAX_ERRORS else []
            own = name.rpartition("::")[2][:80].lower()
            names = [other.rpartition("::")[2].lower() for other in compared]
            if not self.has_metadata and get_close_matches(own, names, n=1, cutoff=0.8):
                return
            message = f"`{name}` is not listed under `places`, so it is taken to be a new place"
            fix = suggest(name, compared, "list it there; Symfony before 7.1 needs that")
            flat.note(f"unlisted {compared and name}", place.position, message, fix)
        flat.states[name] = place.position

    def refuse_forks(self, starts: list[str], transitions: list[_SymfonyTransition]) -> None:
        single = [t for t in transitions if len(t.sources) == 1]
        marked = reachable(starts, ((t.sources[0], to) for t in single for to in t.targets))
        if fork := next((t for t in single if t.sources[0] in marked and t.targets[1:]), None):
            self.refuse(fork.name.position, f"`{fork.name.text}` leaves it with several tokens")

    def refuse(self, at: Position, cause: str) -> None:
        message = f"workflow `{self.flat.name}` is a Petri net: {cause}"
        fix = "only one place at a time can be checked; describe it with `parallel` states instead"
        self.errors.add(Problem("unsupported", message, at, fix))

    def add(self, transition: _SymfonyTransition) -> None:
        flat, (name, body, sources, targets) = self.flat, transition
        php.check_size(len(flat.moves) + len(sources) * len(targets), name, self.errors)
        guard = text_of(body, "guard")
        when = guard and flat.guards.name(guard)
        if self.is_net and len(sources) > 1:
            when = "false"
            message = f"`{name.text}` needs several tokens at once, and there is only ever one"
            fix = "if any one `from` place is enough, write `type: state_machine`"
            flat.note("join", name.position, message, fix)
        elif self.is_net and len(targets) > 1:
            when = "false"  # no run gets here, or the workflow is refused
        about = text_of(body, "metadata", "description")
        pairs = dict.fromkeys(product(sources, targets))
        flat.moves += [FlatMove(a, name, b, when=when, description=about) for a, b in pairs]
