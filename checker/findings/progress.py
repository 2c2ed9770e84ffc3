"""Whether each machine can always come to an end, and whether something makes sure of it."""

from collections.abc import Iterator
from typing import Any

from ...spec.model.definition import ROOT, HandlerKind, Machine, State, Term, among, junction
from ..report import Finding, Repair, is_deadlock
from ..world.process import Life, Process
from .context import FindingContext, PendingFinding
from .excuses import excused, of_guards


def find(context: FindingContext) -> Iterator[Finding]:
    for first in context.world.machines:
        if context.explored and has_an_end(first):
            ends = [context.where(_has_ended(process)) for process in first.kin]
            if not context.reaches_all_at_once(ends, first.kin):
                for process, own in zip(context.followed(first), ends, strict=False):
                    yield from _progress(context, process, own)


def _has_ended(process: Process) -> Term:
    """An instance that does not exist need not finish."""
    ending = process.where(process.table.ending(process.table.dead_ends))
    return (
        junction("or", (process.has_life(Life.ABSENT), ending)) if process.is_instance else ending
    )


def has_an_end(process: Process) -> bool:
    if process.machine.finals_implied and not _can_end(process, process.machine.states[ROOT]):
        return False  # a state that only looks final, in a region beside one that never ends
    return any(_is_end(process, state) for state in process.machine.states)


def _can_end(process: Process, state: State) -> bool:
    inner = (_can_end(process, process.machine.states[child]) for child in state.children)
    return state.final or (all if state.parallel else any)(inner)


def _owes_an_end(machine: Machine, is_ever_reached: bool) -> bool:
    """In a sketch or a program, an end that no run enters has a finding of its own."""
    if machine.dialect is None or machine.dialect.ends_are_owed:
        return True
    return is_ever_reached and not machine.finals_implied


def _is_end(process: Process, state: State) -> bool:
    """A machine may run for ever through inner final states that lead on."""
    if state.final:
        return not any(
            t.kind is HandlerKind.DONE and t.targets for t in process.table.inherited(state)
        )
    return state.terminal


def _progress(context: FindingContext, process: Process, ends: Any) -> Iterator[Finding]:
    space, name = context.space, process.machine.name
    claim = f"`{name}` comes to an end"
    if not (unsure := context.cannot_reach(ends, True, [process], claim)):
        return
    stuck = context.cannot_reach(space.reachable - unsure, False, [process], claim)
    if _owes_an_end(process.machine, bool(ends)):
        yield from _stuck(context, process, stuck)
    waiting = context.cannot_reach(ends | stuck, True, [process]) if stuck else unsure
    pending = context.pending("waits-forever", process, name)
    if pending.in_states(context.showing(waiting), [process]):
        pending.explain_waits([process])
        here = _last_state(process, pending)
        message = f"`{name}` can wait for ever in {here.key}: {_awaited(process, here)}"
        yield pending.finding(here.position, message, _way_out(pending))


def _stuck(context: FindingContext, process: Process, stuck: Any) -> Iterator[Finding]:
    """One that rests on the verdicts of guards must not hide one that does not."""
    doubtful, name = list[Finding](), process.machine.name
    while (pending := context.pending("cannot-finish", process, name)).in_states(
        context.showing(stuck), [process]
    ):
        pending.explain_waits([process])
        here = _last_state(process, pending)
        message = f"`{name}` can get stuck in {here.key}: from there no run brings it to an end"
        finding = pending.finding(here.position, message, _way_out(pending))
        guards = [guard for last in finding.trace[-1:] for guard in last.guards]
        guards = guards or _guards_on_entry(process, here)
        acts = any(last.actions for last in finding.trace[-1:])
        excuse = of_guards(process.machine, finding.code, guards, acts)
        if excuse is None:
            dialect = process.machine.dialect if pending.waits else None  # it may know the cause
            yield excused(finding, dialect.excuse(finding.code, here.key) if dialect else None)
            return
        doubtful.append(excused(finding, excuse))
        if not (there := stuck & context.where(process.where(among(name, [here.index])))):
            break
        stuck = stuck - there
    yield from doubtful[:1]


def _guards_on_entry(process: Process, state: State) -> list[str]:
    """Those that decide as soon as `state` is entered, even at the start, which no trace shows."""
    at_once = (HandlerKind.DONE, HandlerKind.ALWAYS)
    conditions = (t.when for t in process.table.ways_out[state.index] if t.kind in at_once)
    terms = (term for when in conditions if when for term in when.term.walk())
    return list(dict.fromkeys(term.text for term in terms if term.kind == "guard"))


def _last_state(process: Process, pending: PendingFinding) -> State:
    """Where it waits, or else where the trace leaves it; of regions, one that has not ended."""
    assert pending.trace
    steps = [s for s in pending.trace.steps if s.machine == process.name and s.target]
    keys = steps[-1].target if steps else process.chart.keys(process.chart.start.after)
    leaves = [s for s in process.table.leaves if s.key in pending.states]
    waiting = {wait.place.state for wait in pending.waits if wait.place.machine == process.name}
    return min(
        leaves, key=lambda s: (s.key not in waiting, s.key not in keys, process.table.is_end(s))
    )


def _awaited(process: Process, state: State) -> str:
    events = {t.event for t in process.table.ways_out[state.index] if t.kind is HandlerKind.ON}
    unsure = [
        c for c in process.inbound if not c.dependable and any(e.name in events for e in c.events)
    ]
    if not unsure:
        return "every way to an end depends on a step that may never happen"
    senders = " or ".join(dict.fromkeys(channel.actor for channel in unsure))
    return f"the next event, from {senders}, may never come"


def _way_out(pending: PendingFinding) -> Repair:
    if is_deadlock(pending.waits):
        return Repair("let them take what they need in one order, or let one give up at a deadline")
    return Repair("give the wait a deadline or, if it may rest there for good, `terminal: true`")
