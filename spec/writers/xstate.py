"""One machine as an XState 5 config in JSON."""

import json
from collections.abc import Iterable, Iterator

from ..model.definition import ROOT, Block, Machine, Spec, State, Transition
from ..model.durations import format_duration
from ..problems import Problem
from ..semantics.nesting import concurrent
from ..tree import filled
from .common import decided_by_sender, inner_states, short, undeferred
from .losses import beyond_statecharts, lost


def write(spec: Spec) -> tuple[str, list[Problem]]:
    """The config of the definition's one machine, and notes on what it cannot hold."""
    (machine,) = spec.machines.values()
    config = _Config(machine)
    text = json.dumps(
        config.state(machine.states[ROOT]), indent=2, ensure_ascii=False, default=float
    )
    notes = [*beyond_statecharts(spec, machine, "XState"), *config.losses()]
    return text + "\n", sorted(notes, key=lambda note: note.position)


class _Config:
    def __init__(self, machine: Machine) -> None:
        self.machine, self.states = machine, machine.states
        self.done_events = {s.done_event: s for s in self.states[1:] if s.children}
        self.by_sender = decided_by_sender(machine.transitions)
        raised = (name for block in machine.blocks for name in block.raises)
        names = [name.split(".") for name in (*machine.events, *raised, *self.done_events)]
        self.prefixes = {".".join(parts[:n]) for parts in names for n in range(1, len(parts))}

    def state(self, state: State) -> dict[str, object]:
        if state.history:
            starts = state.initial.targets if state.initial else ()
            default = short([self.path(self.states[s], state.parent) for s in starts])
            return filled(type="history", history=state.history, target=default)
        on: dict[str, list[Transition]] = {}
        for t in undeferred(state.handlers):
            on.setdefault(self.event(t.event), []).append(t)
        after: dict[str, list[Transition]] = {}
        for deadline in state.deadlines:
            delay = deadline.text if deadline.seconds is None else _milliseconds(deadline.seconds)
            after.setdefault(delay, []).extend(deadline.transitions)
        is_root = state.index == ROOT
        about = self.machine if is_root else state
        return filled(
            id=is_root and self.machine.name,
            description=about.description,
            meta=filled(label=about.label),
            context=is_root and {v.name: v.initial for v in self.machine.variables},
            type="parallel" if state.parallel else self.is_final(state) and "final",
            initial=self.initial(state),
            entry=_actions(state.entry),
            exit=_actions(state.exit),
            on={event: self.moves(moves) for event, moves in on.items()},
            after={delay: self.moves(moves) for delay, moves in after.items()},
            always=state.always and self.moves(state.always),
            onDone=state.done and self.moves(state.done),
            states={inner.name: self.state(inner) for inner in inner_states(self.machine, state)},
        )

    def is_final(self, state: State) -> bool:
        return state.final and not state.children and not self.machine.finals_implied

    def initial(self, state: State) -> object:
        if not state.initial or state.parallel:
            return None
        first = self.states[state.initial.targets[0]]
        child = self.states[(first.index, *first.ancestors)[-len(state.ancestors) - 2]]
        actions = _actions(state.initial.blocks)
        return {"target": child.name, "actions": actions} if actions else child.name

    def event(self, name: str) -> str:
        if state := self.done_events.get(name):
            return f"xstate.done.state.{self.machine.name}.{state.path}"
        return f"{name}.*" if self.machine.match_prefix and name in self.prefixes else name

    def moves(self, transitions: Iterable[Transition]) -> object:
        moves = [self.move(t) for t in transitions]
        plain = len(moves) == 1 and moves[0].keys() == {"target"}
        return moves[0]["target"] if plain and isinstance(moves[0]["target"], str) else short(moves)

    def move(self, t: Transition) -> dict[str, object]:
        source = self.states[t.source]
        stays = t.source != ROOT and bool(t.targets) and all(map(source.holds, t.targets))
        return filled(
            target=short([self.target(source, self.states[s]) for s in t.targets]),
            reenter=stays and not t.internal,
            guard=self.guard(t),
            actions=_actions(t.blocks),
            description=t.description,
        )

    def guard(self, t: Transition) -> str:
        """JSON holds only a guard's name, so the name says what to test."""
        tests = [t.when.text] if t.when else []
        if t.within is not None:
            tests.append(f"within {format_duration(t.within)}")
        if t.by and t.event in self.by_sender:
            tests.append(f"sent by {' or '.join(t.by)}")
        return " and ".join(f"({test})" if tests[1:] and " or " in test else test for test in tests)

    def target(self, source: State, target: State) -> str:
        if source is not target and source.holds(target.index):
            return f".{self.path(target, source.index)}"
        if source.parent in target.ancestors:
            return self.path(target, source.parent)
        return f"#{_escaped(self.machine.name)}.{self.path(target, ROOT)}"

    def path(self, state: State, within: int) -> str:
        steps = (state.index, *state.ancestors[: state.ancestors.index(within)])
        return ".".join(_escaped(self.states[s].name) for s in reversed(steps))

    def losses(self) -> Iterator[Problem]:
        machine, states, moves = self.machine, self.states, self.machine.transitions
        provide = "implement each with `machine.provide`"
        yield from lost(
            "XState has no ranges or types for `data`",
            (variable.position for variable in machine.variables),
            "`context` has the first values, and null for an input",
        )
        tested = (t for t in moves if (name := self.guard(t)) and name not in machine.guards)
        what = "JSON holds no conditions, so each becomes the name of a guard"
        yield from lost(what, (t.position for t in tested), provide)
        sets = (value.position for block in machine.blocks for _, value in block.sets)
        yield from lost("JSON holds no `set`, so each becomes an action `set`", sets, provide)
        sends = (send.position for block in machine.blocks for send in block.sends)
        yield from lost("JSON holds no `send`, so each becomes an action `send`", sends, provide)
        yield from lost(
            "JSON holds no `raise`, so each becomes an action `xstate.raise`",
            [machine.position] if any(block.raises for block in machine.blocks) else [],
            "provide it as `raise((_, params) => params.event)`",
        )
        timed = (d.transitions[0] for s in states for d in s.deadlines if d.seconds is None)
        what = "XState has no deadline at an absolute time, so each becomes a named delay"
        yield from lost(what, (t.position for t in timed), provide)
        top = [states[s] for s in states[ROOT].children]
        for what, holders in {
            "XState stops in a top-level final state, whose handlers then never run": [
                s for s in top if self.is_final(s) and any(s.transitions())
            ],
            "XState has no final state with states inside": [
                s for s in states if s.final and s.children
            ],
            "XState's `initial` names one direct child, and a history's default runs nothing": [
                s for s in states if self.starts_oddly(s)
            ],
            "XState tries a wildcard after the events that it covers, whatever their order": [
                s for s in states if self.has_early_wildcard(s)
            ],
        }.items():  # fmt: skip
            yield from lost(what, (state.position for state in holders))
        across = (t for t in moves if any(concurrent(states, t.source, s) for s in t.targets))
        what = "XState does not re-enter a parallel state on a move between its regions"
        yield from lost(what, (t.position for t in across))
        what = "XState takes `a.b` for `a` only if this machine names such an event"
        if machine.match_prefix:
            yield from lost(what, [machine.position], "write `a.*` for others")

    def starts_oddly(self, state: State) -> bool:
        if not state.initial or state.history:
            return bool(state.initial and state.initial.blocks)
        return state.parallel or any(
            self.states[s].parent != state.index for s in state.initial.targets
        )

    def has_early_wildcard(self, state: State) -> bool:
        wildcards: set[str] = set()
        for name in dict.fromkeys(self.event(t.event) for t in undeferred(state.handlers)):
            if any(self.machine.matches(pattern, name) for pattern in wildcards):
                return True
            if name.endswith("*"):
                wildcards.add(name)
        return False


def _actions(blocks: Iterable[Block]) -> list[object]:
    actions: list[object] = []
    for block in blocks:
        if block.sets:
            actions.append({"type": "set", "params": {v.name: e.text for v, e in block.sets}})
        actions += block.actions
        for send in block.sends:
            params = {"to": send.machine, "event": send.event}
            payload = filled(payload={name: value.text for name, value in send.fields})
            actions.append({"type": "send", "params": params | payload})
        actions += [
            {"type": "xstate.raise", "params": {"event": {"type": name}}} for name in block.raises
        ]
    return actions


def _milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:.3f}".rstrip("0").removesuffix(".")


def _escaped(name: str) -> str:
    return name.replace("\\", "\\\\").replace(".", "\\.").replace("#", "\\#")
