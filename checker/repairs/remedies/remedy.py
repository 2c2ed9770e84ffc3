"""A candidate for a repair, and the place in a machine for which it is made."""

import re
from collections.abc import Collection, Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple

from ....spec.model.definition import ROOT, Event, HandlerKind, State, Transition, Value
from ....spec.problems import listing
from ...report import Finding
from ...world.channels import Channel
from ...world.process import Process
from ...world.world import World
from ..edits import Edit, Operation


class Harm(IntEnum):
    """How much a remedy asks of its user. That of several is the sum."""

    NONE = 1  # it loses nothing, and any sender can live with it
    DECISION = 2  # it leaves some business to decide: an action, a duration, a target
    PROMISE = 4  # a sender must do something new
    REDESIGN = 7  # the machine gets new data or guards
    LOSS = 12  # some fact has no effect


class Remedy(NamedTuple):
    advice: str
    edits: list[Edit]
    harm: int
    guesses: tuple[str, ...] = ()  # what only the user can know to be right

    def then(self, other: "Remedy") -> "Remedy":
        advice, edits = f"{self.advice}, and {other.advice}", self.edits + other.edits
        return Remedy(advice, edits, max(self.harm, other.harm), self.guesses + other.guesses)


class Site:
    """A finding as seen from one machine: its own, unless another is given."""

    def __init__(self, world: World, finding: Finding, machine: str | None = None) -> None:
        self.world, self.spec, self.finding = world, world.spec, finding
        named = self.spec.machine_at(machine or finding.machine or next(iter(world.kin)))
        self.process: Process = world.kin[named.name][0]
        self.machine, self.table = self.process.machine, self.process.table
        self.root = self.machine.states[ROOT]

    def of(self, machine: str) -> "Site":
        return Site(self.world, self.finding, machine)

    @property
    def event(self) -> Event | None:
        """Of a finding about a message."""
        return self.machine.events.get(self.finding.subject)

    @property
    def states(self) -> list[State]:
        """In which the finding happens."""
        return self.named(self.finding.states)

    def waiting(self) -> list[str]:
        """The states of this machine in which the finding leaves it waiting."""
        places = (wait.place for wait in self.finding.waits)
        return [
            place.state for place in places if self.spec.machine_at(place.machine) is self.machine
        ]

    def named(self, keys: Collection[str]) -> list[State]:
        return [state for state in self.machine.states[1:] if state.key in keys]

    def channels(self, event: Event) -> list[Channel]:
        """By which senders send it. The failure of an action has none."""
        failures = self.process.failures
        return [c for c in self.process.inbound if event in c.events and c is not failures]

    def moves(self, event: Event, *kinds: HandlerKind) -> list[Transition]:
        return [t for t in self.machine.transitions if t.event == event.name and t.kind in kinds]

    def knowing(self, event: Event, states: list[State]) -> list[State]:
        """In a parallel state, an answer belongs in the region that knows the event."""
        every = self.machine.states
        sources = {t.source for t in self.machine.transitions if t.event == event.name}
        regions = [s for s in every if s.ancestors and every[s.parent].parallel]
        others = [region for region in regions if not any(map(region.holds, sources))]
        return [s for s in states if not any(r.holds(s.index) for r in others)] or states

    def put(self, state: State, *keys: str, value: Value) -> Edit:
        return Edit(self.machine.name, keys, value, state=state)

    def append(self, state: State, key: str, value: Value) -> Edit:
        return Edit(self.machine.name, (key,), value, Operation.APPEND, state)

    def amend(self, move: Transition, *keys: str, value: Value) -> Edit:
        return Edit(self.machine.name, keys, value, move=move)

    def follow(self, move: Transition, value: Value) -> Edit:
        """Add a move for when `move` is not enabled."""
        return Edit(self.machine.name, (), value, Operation.APPEND, move=move)

    def guard(self, move: Transition, condition: str) -> Edit:
        if move.when:
            old = f"({move.when.text})" if move.when.term.kind == "or" else move.when.text
            condition = (
                f"{old} and ({condition})" if " or " in condition else f"{old} and {condition}"
            )
        return self.amend(move, "when", value=condition)

    def new_name(self, wish: str) -> str:
        """For a state, a variable or a guard."""
        machine, name = self.machine, identifier(wish)
        taken = {part.name for part in (*machine.states, *machine.variables)}
        while name in taken or name in machine.guards or name in self.spec.machines:
            name += "_"
        return name

    def names(self, states: Iterable[State]) -> str:
        return listing(sorted(self.spec.qualified(self.machine, s.key) for s in states))

    def onward(self, state: State) -> Iterator[State]:
        """The innermost states that the table lets the machine go on to."""
        seen, todo = set[int](), [state.index]
        for leaf in todo:
            for t in self.table.ways_out.get(leaf, ()):
                fresh = set(self.table.after(self.machine.states[leaf], t)) - seen
                seen |= fresh
                todo += fresh
                yield from (self.machine.states[index] for index in fresh)


def identifier(text: str) -> str:
    return re.sub(r"^(?=\d)|\W+", "_", text)
