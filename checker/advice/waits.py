"""Advice on a machine's waits for a person or another system."""

from dataclasses import replace

from ...spec.model.definition import ANYONE, ROOT, HandlerKind, State, Transition
from ..findings.allowances import Allowances, scopes
from ..findings.wording import listing, words
from ..repairs.draft import Draft
from ..repairs.offer import offered, prover_for
from ..repairs.proof import Version
from ..report import Finding, Repair, Report, is_error
from ..search.budget import Budget
from ..world.process import Process
from ..world.world import World
from .actions import amend, landings_of
from .notes import Notes, named

TASK_DEADLINE = "deadline: 3d"
_CLOCK = ("timeout", "timed", "timer", "expir", "deadline", "lapse", "elapse", "overdue", "clock")
_ENGINE = "step_functions"  # the sender of the moves that such a definition makes by itself
_INTERRUPTIONS = {"cancel", "abort", "suspend", "pause"}  # nobody waits for these
_STUCK = ("waits-forever", "cannot-finish")


def advise(notes: Notes, process: Process, report: Report) -> None:
    table, landings = process.table, landings_of(process)
    tasks = [
        action
        for action in process.machine.actions.values()
        if action.is_task
        and not action.deadline
        and not all(_is_timed(process, state) for state in landings.get(action.name, ()))
    ]
    tasks = notes.left("no-deadline", process, tasks)
    # A machine with no end is a device or a service, which is meant to wait.
    waiting = [s for s in table.leaves if _waits(process, s)] if _has_top_end(process) else []
    waiting = notes.left("no-deadline", process, waiting)
    waiting = [state for state in waiting if not _is_settled(process, state, report)]
    parts, repairs = [], list[Repair]()
    if waiting:
        senders = dict.fromkeys(actor for state in waiting for actor in _awaited(process, state))
        parts.append(f"the wait for {listing([*senders])} in {named(waiting)}")
        if any(block.sends for block in process.machine.blocks):
            repairs.append(Repair("if another machine waits for this one, `send` it the news too"))
    if tasks:
        parts.append(f"the task{'s' if tasks[1:] else ''} {named(tasks)}")
        repairs += amend(process, "to limit the task", dict.fromkeys(tasks, TASK_DEADLINE))
        if not all(task.on_error for task in tasks):
            repairs.append(Repair("the machine hears of an overdue task through its `on_error`"))
    message = f"no deadline ends {', or '.join(parts)}"
    notes.add("no-deadline", process, [*waiting, *tasks], message, repairs)


def with_deadlines(
    notes: list[Finding], world: World, report: Report, budget: Budget
) -> list[Finding]:
    """A deadline can fire while a fact is on its way, so it is proved as a repair is."""
    notes, prover = list(notes), prover_for(world, report, budget, is_error)
    for number, note in enumerate(notes):
        if note.code == "no-deadline" and note.states:
            start = Version(Draft.of(world.spec), world, report)
            if proposal := prover.repair(start, note):
                timed = offered(note, start.draft, proposal, world.spec)
                notes[number] = replace(timed, repairs=(*timed.repairs, *note.repairs))
    return notes


def _has_top_end(process: Process) -> bool:
    return any(s.parent == ROOT and (s.final or s.terminal) for s in process.machine.states[1:])


def _waits(process: Process, state: State) -> bool:
    ways, spec = process.table.ways_out[state.index], process.chart.spec
    if state.synthetic or process.table.is_end(state) or _is_timed(process, state):
        return False
    if not all(_is_outside(process, t) for t in ways) or not (awaited := _awaited(process, state)):
        return False
    # Before its first and only event, a lifecycle has not begun, and holds nothing.
    expected = [t for t in ways if t.kind is HandlerKind.ON]
    idle = state.index in process.chart.start.after and len(expected) == 1 and not state.entry
    return not idle or any(spec.actors[a].kind for a in awaited if a in spec.actors)


def _awaited(process: Process, state: State) -> list[str]:
    """Nothing says that `anyone` is a person or another system, unless it has a `kind`."""
    anyone = process.chart.spec.actors.get(ANYONE)
    ways = (t for t in process.table.ways_out[state.index] if t.kind is HandlerKind.ON)
    onward = (t for t in ways if _INTERRUPTIONS.isdisjoint(words(t.event)))
    senders = (actor for t in onward for actor in process.senders.of(t))
    return [actor for actor in senders if actor != ANYONE or (anyone and anyone.kind)]


def _is_outside(process: Process, t: Transition) -> bool:
    spec, senders = process.chart.spec, process.senders.of(t)
    if t.kind is HandlerKind.LATE or t.event in process.machine.error_events:
        return True
    inside = any(a in spec.machines or (spec.foreign and a == _ENGINE) for a in senders)
    return t.kind is HandlerKind.ON and bool(senders) and not inside


def _is_timed(process: Process, state: State) -> bool:
    """A deadline leads out: its own, that of a task, or one that a scheduler sends."""
    overdue = {a.on_error for a in process.machine.actions.values() if a.deadline}
    return any(
        t.kind is HandlerKind.AFTER
        or t.event in overdue
        or any(word.startswith(_CLOCK) for word in words(" ".join((t.event, *t.by))))
        for t in process.table.ways_out[state.index]
    )


def _is_settled(process: Process, state: State, report: Report) -> bool:
    """The check has an error for this wait already, or the author has accepted that error."""
    allowances, active = Allowances(process.chart.spec), scopes(process.machine, state)
    return any(
        f.code in _STUCK and f.machine == process.machine.name and state.key in f.states
        for f in report.findings
    ) or any(
        allowances.accept(code, process.machine.name, [process.machine.name], active)
        for code in _STUCK
    )
