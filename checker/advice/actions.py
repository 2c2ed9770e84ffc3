"""Advice on a machine's actions: who performs them, and what happens if they fail."""

import re
from collections.abc import Iterator, Mapping

from ...spec.model.definition import ROOT, Action, HandlerKind, Spec, State
from ..findings.wording import listing, quoted, words
from ..report import Repair
from ..world.process import Process
from .notes import Notes, named

_TYPE_OF_KIND = {"service": "code", "model": "generative", "agent": "agentic", "human": "human"}
_FAILURE = ("fail", "err", "invalid", "declin", "reject", "denied", "fault", "crash", "exception")
_SUCCESS = {"success", "ok", "done", "complete", "paid", "sent"}
_ASIDES = {"log", "notify", "track", "audit"}


def advise(notes: Notes, process: Process) -> None:
    spec, landings = notes.spec, landings_of(process)
    run = {name for block in process.machine.blocks for name in block.actions}
    actions = [action for action in process.machine.actions.values() if action.name in run]

    odd = notes.left("actor-mismatch", process, (a for a in actions if fitting_type(spec, a)))
    message = listing([mismatch(spec, a.name, a) for a in odd], 3)
    types = {action: f"type: {fitting_type(spec, action)}" for action in odd}
    retyped = amend(process, "if the actor and its kind are right", types, "type")
    notes.add("actor-mismatch", process, odd, message, retyped)

    bare = [a for a in actions if _lacks_error_path(process, a, landings.get(a.name, []))]
    if bare := notes.left("no-error-path", process, bare):
        message = (
            f"if {'' if len(bare) == 1 else 'one of '}{named(bare)} keeps failing, the machine is "
            "not told: the action is parked, and later ones wait behind it"
        )
        notes.add("no-error-path", process, bare, message, _error_paths(process, bare))


def fitting_type(spec: Spec, action: Action) -> str | None:
    """The type that its actor calls for, if that is not the one it has."""
    fitting = _TYPE_OF_KIND.get(_kind(spec, action))
    return None if fitting == action.type else fitting


def mismatch(spec: Spec, name: str, action: Action) -> str:
    kind = _kind(spec, action)
    return f"`{name}` has `type: {action.type}` though `{action.actor}` is of kind `{kind}`"


def amend(
    process: Process, advice: str, lines: Mapping[Action, str], replaces: str = ""
) -> Iterator[Repair]:
    """Give each action its line. Beside a file in another notation, none is declared yet."""
    spec, entries = process.chart.spec, []
    of = f" of {process.machine.name}" if spec.is_system else ""
    for action, line in lines.items():
        if action.declared and not spec.foreign:
            text = f"{advice}, set for the action `{action.name}`{of}:"
            yield Repair(text, line, (), ("actions", action.name), replaces)
        else:
            entries.append(f"{quoted(action.name)}: {{{line}}}")
    if entries and not spec.foreign and any(a.declared for a in process.machine.actions.values()):
        yield Repair(f"{advice}, add to the `actions`{of}:", "\n".join(entries), (), ("actions",))
    elif entries:
        yield Repair(f"{advice}, add to the top level{of}:", "\n  ".join(("actions:", *entries)))


def landings_of(process: Process) -> Mapping[str, list[State]]:
    """For each action, the innermost states in which the machine can be once it is called for."""
    states, found = process.machine.states, dict[str, dict[int, None]]()

    def inside(state: State) -> list[int]:
        return [s.index for s in states[state.index : state.last + 1] if s.is_leaf]

    for t in process.machine.transitions:
        exits = states[t.source].exit if t.targets else ()
        for name in (name for block in (*exits, *t.blocks) for name in block.actions):
            leaves = process.table.landing(t) or inside(states[t.source])
            found.setdefault(name, {}).update(dict.fromkeys(leaves))
    for state in states:
        for name in (name for block in state.entry for name in block.actions):
            found.setdefault(name, {}).update(dict.fromkeys(inside(state)))
    return {name: [states[s] for s in leaves] for name, leaves in found.items()}


def _kind(spec: Spec, action: Action) -> str:
    """An actor that is called `Model` or `ServiceAccount` needs no `kind`."""
    actor = spec.actors.get(action.actor or "")
    return (actor and actor.kind) or "".join(words(action.actor or "")).removesuffix("account")


def _lacks_error_path(process: Process, action: Action, landings: list[State]) -> bool:
    planned = action.on_error or action.attempts or action.backoff
    if planned or (action.type == "human" and not action.deadline):
        return False
    if action.type == "code" and _ASIDES.intersection(words(action.name)[:1]):
        return False
    table = process.table
    ways = {state: table.ways_out[state.index] for state in landings}
    exposed = [
        state
        for state, out in ways.items()
        if not any(t.kind is HandlerKind.AFTER or _is_failure(t.event) for t in out)
    ]
    if action.actor or action.type != "code":
        return bool(exposed)
    # Of a bare name little is known. It matters where the machine then waits for success alone,
    # and in other notations such a name is mostly an assignment or a log line.
    if process.chart.spec.foreign:
        return False
    entries = (block for state in process.machine.states for block in state.entry)
    moves = (block for t in process.machine.transitions if t.targets for block in t.blocks)
    if not any(action.name in block.actions for block in (*entries, *moves)):
        return False
    waits = (ways[state] for state in exposed if not table.is_end(state))
    return any(len(out) == 1 and _is_success(out[0].event) for out in waits)


def _is_success(event: str) -> bool:
    return any(word.endswith("ed") or word in _SUCCESS for word in words(event))


def _is_failure(event: str) -> bool:
    return any(word.startswith(_FAILURE) for word in words(event))


def _error_paths(process: Process, actions: list[Action]) -> Iterator[Repair]:
    machine, events = process.machine, dict[Action, str]()
    for action in actions:
        event = re.sub(r"\W+", "_", f"{action.name}_failed")
        while event in machine.events:
            event += "_"
        events[action] = quoted(event)
    yield from amend(process, "to hear of it", {a: f"on_error: {e}" for a, e in events.items()})
    handlers = [f"{event}: {{do: report_failure}}" for event in dict.fromkeys(events.values())]
    advice = "and handle that event, with a `to` if the failure has a state"
    top = f"machine {machine.name}" if process.chart.spec.is_system else "the top level"
    if any(t.kind is HandlerKind.LATE for t in machine.states[ROOT].handlers):
        yield Repair(f"{advice}; add to the `late` of {top}:", "\n".join(handlers), (), ("late",))
    else:
        yield Repair(f"{advice}; add to {top}:", f"late: {{{', '.join(handlers)}}}")
