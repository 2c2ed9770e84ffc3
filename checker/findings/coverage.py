"""What no run ever does: states not entered, and transitions not taken."""

from collections.abc import Iterator

from ...spec.model.definition import ROOT, HandlerKind, State, Transition
from ...spec.problems import listing
from ...spec.readers.common import reach
from ...spec.semantics.step import EndlessLoopError
from ..report import Finding, Repair
from ..world.process import Process
from .context import FindingContext
from .wording import quoted


def find(context: FindingContext) -> Iterator[Finding]:
    for process, moves in context.moves.items():
        states, steps = process.machine.states, [move.step for move in moves if move.step]
        entered = {s for step in steps for microstep in step.microsteps for s in microstep.entries}
        steps += [offer.step for move in moves for offer in move.recalled if offer.step]
        used = context.taken.union(t for step in steps if not step.error for t in step.chosen)
        for step in steps:
            if isinstance(step.error, EndlessLoopError):  # the loop is the finding
                used.update(step.chosen, step.error.transitions)
                for t in step.error.transitions:
                    for index in (t.source, *process.table.landing(t)):
                        entered.update((index, *states[index].ancestors))
        if not context.exhaustive:
            from ...spec.analysis.graph import connected_states

            entered = connected_states(process.table, process.chart.start.after)
        if process.is_instance and ROOT not in entered:
            yield from _never_made(context, process)
            continue
        missed = [state for state in states if state.index not in entered and not state.history]
        yield from _unreachable(context, process, missed, entered)
        for state in states:
            if context.exhaustive and (state.index in entered or state.history):
                yield from _unused(context, process, state, used)


def _never_made(context: FindingContext, process: Process) -> Iterator[Finding]:
    first = process.chart.leaves(process.chart.start.after)[0]
    pending = context.pending("unreachable-state", process, first.key)
    if pending.at(process, [first.index]):
        message = (
            f"no run enters `{first.key}`: no instance of `{process.machine.name}` is ever made"
        )
        advice = "see why its `spawn` is never reached"
        if process.is_made_on_demand:
            advice = f"`spawn` it, or give `{first.key}` a move for an outside sender"
        yield pending.finding(first.position, message, Repair(advice))


def _unreachable(
    context: FindingContext, process: Process, missed: list[State], entered: set[int]
) -> Iterator[Finding]:
    pendings = {state: context.pending("unreachable-state", process, state.key) for state in missed}
    left = [state for state in missed if pendings[state].at(process, [state.index])]
    for head, *others in _islands(process, left, entered):
        pending = pendings[head]
        pending.at(process, [state.index for state in (head, *others)])
        cause, advice = _cause(context, process, head, entered)
        names = listing([f"`{state.key}`" for state in others], 4)
        rest = f" (and with it {names})" if others else ""
        label = f" ({head.label})" if head.label and head.name.isdigit() else ""
        message = f"no run enters `{head.key}`{label}{rest}: {cause}"
        yield pending.finding(head.position, message, Repair(advice))


def _islands(process: Process, missed: list[State], entered: set[int]) -> Iterator[list[State]]:
    """States that hang together, with the likeliest way in first. In our language each is alone."""
    machine, ways_in = process.machine, process.table.ways_in
    if (dialect := machine.dialect) is None:
        yield from ([state] for state in missed)
        return
    excuses = {s.index: dialect.excuse("unreachable-state", s.key) for s in missed}
    near: dict[int, list[int]] = {index: [] for index in excuses}
    for state in missed:
        for other in (state.parent, *(t.source for t in ways_in.get(state.index, ()))):
            if other in excuses and excuses[other] == excuses[state.index]:
                near[state.index].append(other)
                near[other].append(state.index)

    def distance(state: State) -> tuple[bool, bool, int]:
        sources = {t.source for t in ways_in.get(state.index, ())}
        is_behind = bool(sources) and sources.isdisjoint(entered)
        return state.parent not in entered, is_behind, state.index

    done: set[int] = set()
    for state in missed:
        if state.index not in done:
            done.update(island := reach([state.index], near.__getitem__))
            yield sorted((machine.states[index] for index in island), key=distance)


def _cause(
    context: FindingContext, process: Process, state: State, entered: set[int]
) -> tuple[str, str]:
    """Why it is not entered, and what to do."""
    ways_in = process.table.ways_in.get(state.index, [])
    ways_in = [t for t in ways_in if state.index in process.table.entered_afresh(t)]
    if tried := [t for t in ways_in if t.source in entered]:
        source = process.machine.states[tried[0].source].key
        cause = f"`{tried[0].event}` would lead there from `{source}`, but is never taken"
        return cause, f"see line {tried[0].position.line}: {_why(context, process, tried[0])}"
    if ways_in or state.parent not in entered:
        cause = "only other unreachable states lead there"
        return cause, "add a move to one of them, or remove them"
    example = "" if process.machine.dialect else f", such as `on: {{EVENT: {quoted(state.key)}}}`"
    return "no move leads there", f"remove it, or add a move to it{example}"


def _unused(
    context: FindingContext, process: Process, state: State, used: set[Transition]
) -> Iterator[Finding]:
    seen, own = set(), list(state.transitions())
    if used.issuperset(own):
        return
    place = "" if state.index == ROOT else f" in `{state.key}`"
    for t in own:
        code = "unused-handler" if t.kind.is_fallback else "dead-transition"
        if t in used or t.kind in (HandlerKind.IGNORE, HandlerKind.DONE) or (code, t.event) in seen:
            continue
        seen.add((code, t.event))
        pending = context.pending(code, process, f"{state.key}.{t.event}")
        if not pending.at(process, [state.index] if state.index != ROOT else []):
            continue
        if t.kind.is_fallback:
            message = f"the `{t.kind}` handler for `{t.event}`{place} is never used"
            advice = "to try it, give its sender a `delivery`, or the event a `sent_in`"
        else:
            alone = not any(o in used and (o.kind, o.event) == (t.kind, t.event) for o in own)
            message = f"{'' if alone else 'one of the moves for '}`{t.event}` is never taken{place}"
            advice = _why(context, process, t)
        yield pending.finding(t.position, message, Repair(advice))


def _why(context: FindingContext, process: Process, t: Transition) -> str:
    moves = context.moves[process]
    if any(move.step and move.step.error and t in move.step.chosen for move in moves):
        return "it is refused every time: see the `out-of-range` finding"
    if t.kind is HandlerKind.ON and not any(
        m.message and m.message.event == t.event for m in moves
    ):
        if t.event in process.machine.error_events:
            return f"no action with `on_error: {t.event}` ever runs"
        machines = [actor for actor in t.by if actor in context.spec.machines]
        if process.machine.name in machines:
            return (
                f"its sender `{process.machine.name}` has the name of the machine, so it is taken "
                "to be the machine itself; if it is somebody else, give it another name"
            )
        sends = (s for m in context.spec.machines.values() for b in m.blocks for s in b.sends)
        if send := next(
            (s for s in sends if (s.machine, s.event) == (process.machine.name, t.event)), None
        ):
            return f"the `send` of `{t.event}` at line {send.position.line} is never reached"
        if machines or not process.senders.of(t):
            return f"no machine sends `{t.event}`; add a `send`, or an outside sender in `by`"
    if t.when:
        return f"`{t.when.text}` never holds there, or another move comes first"
    if t.kind is HandlerKind.AFTER:
        return "the state is always left before this deadline, or another move comes first"
    return "another move always comes first, or the event never arrives there; remove it"
