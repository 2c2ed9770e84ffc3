"""A machine as plain data: its states, moves and pairs, and four questions about each state.

The questions are what can happen, who sends it, what if it comes twice, and what if it never
comes. The answers read the table and the step function with guards and data set aside, so they
say what the definition allows, not what a run can reach.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from ..model.definition import ROOT, Block, HandlerKind, Machine, Spec, State, Transition
from ..model.durations import format_duration
from ..semantics.chart import Chart
from ..semantics.senders import Senders
from ..tree import filled
from .table import Table
from .twice import second_copies

Data = dict[str, Any]
CLOCK = "the clock"


class Description:
    def __init__(self, spec: Spec, machine: Machine) -> None:
        self.spec, self.machine, self.states = spec, machine, machine.states
        self.table, self._chart = Table(spec, machine), Chart(spec, machine)
        self._who = Senders(spec, machine)
        self.senders = cache(self._senders)

    def data(self) -> Data:
        start, leaves, legal = self.states[ROOT].initial, self.table.leaves, len(self.table.pairs)
        total = len(leaves) * (len(leaves) - 1)
        return {
            "name": self.machine.name,
            "description": self.machine.description,
            "initial": ",".join(self.states[s].path for s in start.targets) if start else None,
            "states": [self._state(state) for state in self.states[1:]],
            "moves": [
                {"from": source.path, **self._transition(t), "to": target.path}
                for source, target, t in self.table.moves
            ],
            "pairs": {"total": total, "legal": legal, "illegal": total - legal},
        } | filled(many=self._many())

    def _many(self) -> Data:
        name, machines = self.machine.name, self.spec.machines.values()
        makers = [m.name for m in machines if name in _spawned(m.blocks)]
        return {"checked": self.machine.many, "spawned_by": makers} if self.machine.many else {}

    def matrix(self) -> dict[str, list[bool | None]]:
        """For each innermost state, whether a move leads to each one. Its size is quadratic."""
        leaves, pairs = self.table.leaves, self.table.pairs
        return {
            a.path: [None if a is b else (a.index, b.index) in pairs for b in leaves]
            for a in leaves
        }

    def _state(self, state: State) -> Data:
        data: Data = {
            "name": state.name,
            "path": state.path,
            "parent": self.states[state.parent].path or None,
            "final": state.final,
            "terminal": state.terminal,
        }
        extras = ("synthetic", "parallel", "history", "label", "description")
        data |= {name: getattr(state, name) for name in extras if getattr(state, name)}
        return data | ({"questions": self._questions(state)} if state.is_leaf else {})

    def _transition(self, t: Transition) -> Data:
        return {
            "to": [self.states[target].path for target in t.targets],
            "event": t.event,
            "by": list(t.by),
            "kind": t.kind,
            "senders": self.senders(t),
            "when": t.when.text if t.when else None,
            "within": None if t.within is None else format_duration(t.within),
            "actions": [action for block in t.blocks for action in block.actions],
        } | filled(
            echoes=self._echoes(t),
            spawns=_spawned(t.blocks),
            replies=list(dict.fromkeys(s.event for b in t.blocks for s in b.sends if s.reply)),
        )

    def _echoes(self, t: Transition) -> dict[str, str]:
        event = self.machine.events.get(t.event) if t.kind.takes_messages else None
        echoes = event.echoes if event else {}
        return {field: self.machine.variables[index].name for field, index in echoes.items()}

    def _senders(self, t: Transition) -> list[str]:
        if not t.kind.takes_messages:
            return [CLOCK if t.kind is HandlerKind.AFTER else self.machine.name]
        if t.event not in self.machine.events:  # it announces that a state is done
            return [self.machine.name]
        return self._who.all_of(t)

    def _questions(self, leaf: State) -> Data:
        table = self.table
        here = [*leaf.transitions(), *table.inherited(leaf)]
        possible = list(dict.fromkeys([*here, *table.ways_out[leaf.index]]))
        senders: dict[str, dict[str, None]] = {}
        for t in possible:
            for sender in self.senders(t):
                senders.setdefault(sender, {})[t.event] = None
        return {
            "can_happen": [self._transition(t) for t in possible],
            "who_sends": [self._sender(name, list(events)) for name, events in senders.items()],
            "if_twice": list(self._twice(leaf, here)),
            "if_never": self._never(leaf, here),
        }

    def _sender(self, name: str, events: list[str]) -> Data:
        actor = self.spec.actors.get(name)
        kind, faults = (actor.kind, actor.delivery) if actor else (None, None)
        delivery = None if faults is None else sorted(faults)
        data: Data = {"sender": name, "kind": kind, "delivery": delivery, "events": events}
        if actor and actor.max_delay is not None:
            data["max_delay"] = format_duration(actor.max_delay)
        promises = ("like", "ordered_by", "ties", "until_ok")
        return data | {key: getattr(actor, key) for key in promises if getattr(actor, key, None)}

    def _twice(self, leaf: State, here: list[Transition]) -> Iterator[Data]:
        kinds = HandlerKind.ON, HandlerKind.LATE, HandlerKind.DEFER
        handlers = (t for t in here if t.kind in kinds and t.event in self.machine.events)
        for event, sender in dict.fromkeys((t.event, s) for t in handlers for s in self.senders(t)):
            answers, complete = second_copies(self._chart, leaf, self.machine.events[event], sender)
            if answers or not complete:
                listed = [answer._asdict() for answer in answers]
                for answer in (answer for answer in listed if not answer["spawns"]):
                    del answer["spawns"]
                yield {"event": event, "sender": sender, "answers": listed, "complete": complete}

    def _never(self, leaf: State, here: list[Transition]) -> Data:
        """What becomes of `leaf` if nobody sends anything."""
        ways_out = self.table.ways_out[leaf.index]
        unaided = [t for t in ways_out if {CLOCK, self.machine.name} & {*self.senders(t)}]
        if self._surely_leaves(leaf, here, set(unaided)):
            verdict = "moves-on"
        elif unaided:
            verdict = "may-move-on"
        elif self.table.is_end(leaf):
            verdict = "rests"
        else:
            verdict = "waits" if ways_out else "stuck"
        return {"verdict": verdict, "through": [self._transition(t) for t in unaided]}

    def _surely_leaves(self, leaf: State, here: list[Transition], out: set[Transition]) -> bool:
        """Some trigger needs no sender and no guard, and nothing can stand in for it."""
        unprompted = [t for t in here if not t.kind.takes_messages]
        if any(t.targets and t not in out for t in unprompted):
            return False  # re-entering the state restarts its deadlines
        triggers = [self.states[leaf.parent].done] if leaf.final else []
        for state in (self.states[index] for index in (leaf.index, *leaf.ancestors)):
            triggers.append(state.always)
            triggers += [d.transitions for d in state.deadlines if d.variable is None]
        return any(
            out.issuperset(options) and not all(t.guarded or t.internal for t in options)
            for options in triggers
        )


def _spawned(blocks: Iterable[Block]) -> list[str]:
    return [spawn.machine for block in blocks for spawn in block.spawns]
