"""Findings that the table of moves shows by itself."""

from collections.abc import Iterator, Set
from itertools import combinations

from ...spec.model.definition import ANYONE, ROOT, HandlerKind, State, Transition
from ...spec.semantics.nesting import concurrent
from ..report import Finding, Repair
from ..world.process import Process
from .context import FindingContext
from .wording import listing


def find(context: FindingContext) -> Iterator[Finding]:
    for process in context.world.machines:
        dead_ends = _off_islands(process)
        for state in process.machine.states:
            if state.index in process.table.dead_ends:
                yield from _dead_end(context, process, state, dead_ends)
            if state.final:
                yield from _exit_from_final(context, process, state)
            if len({t.event for t in state.handlers}) < len(state.handlers):
                yield from _ambiguous(context, process, state)
    yield from _illegal_moves(context)


def exits_from(process: Process, final: State) -> list[Transition]:
    """A final state that completes a region or a parent ends only that part."""
    outer = [process.machine.states[index] for index in final.ancestors]
    ends_all = not outer[-1].parallel and not any(
        s.parallel or s.done or process.chart.handlers(s.done_event) for s in outer[:-1]
    )
    moves = (*final.transitions(), *(process.table.inherited(final) if ends_all else ()))
    return [t for t in moves if any(not final.holds(s) for s in process.table.after(final, t))]


def rival_moves(state: State) -> Iterator[tuple[Transition, Transition]]:
    """For each event, the first two moves between which only their order decides."""
    unguarded: dict[str, list[Transition]] = {}
    for t in state.handlers:
        if t.kind is HandlerKind.ON and not t.guarded:
            unguarded.setdefault(t.event, []).append(t)
    for moves in unguarded.values():
        for a, b in combinations(moves, 2):
            if any(map(a.open_to, b.by)) or not b.by or ANYONE in b.by:
                yield a, b
                break


def _off_islands(process: Process) -> Set[int]:
    """The dead ends. In another notation, one on an island is a part of the island's finding."""
    if not (process.machine.dialect and process.table.dead_ends):
        return process.table.dead_ends
    from ...spec.analysis.graph import connected_states

    return process.table.dead_ends & connected_states(process.table, process.chart.start.after)


def _dead_end(
    context: FindingContext, process: Process, state: State, reported: Set[int]
) -> Iterator[Finding]:
    pending = context.pending("dead-end", process, state.key)
    if pending.at(process, [state.index]) and state.index in reported:
        advice = f"give {state.key} a move out or, if the lifecycle ends there, `final: true`"
        message = f"nothing leads out of `{state.key}`, and it is not marked as an end"
        yield pending.finding(state.position, message, Repair(advice))


def _exit_from_final(context: FindingContext, process: Process, state: State) -> Iterator[Finding]:
    pending = context.pending("exit-from-final", process, state.key)
    if (exits := exits_from(process, state)) and pending.at(process, [state.index]):
        first = exits[0]
        target = process.machine.states[first.targets[0]].key
        events = list(dict.fromkeys(t.event for t in exits))
        others = f" (as can {listing([f'`{e}`' for e in events[1:]])})" if events[1:] else ""
        message = f"`{state.key}` is final, but `{first.event}` leads from it to `{target}`{others}"
        advice = f"remove the move or, if {state.key} may be resumed, write `terminal` for `final`"
        yield pending.finding(first.position, message, Repair(advice))


def _ambiguous(context: FindingContext, process: Process, state: State) -> Iterator[Finding]:
    for _, second in rival_moves(state):
        event = second.event
        pending = context.pending("ambiguous-move", process, f"{state.key}.{event}")
        if pending.at(process, [state.index] if state.index != ROOT else []):
            place = f"in `{state.key}`" if state.index != ROOT else "at the top of the machine"
            message = f"`{event}` has two moves {place}, and only their order tells which is taken"
            advice = "give the first a `when` or its own `by`, or remove one of them"
            yield pending.finding(second.position, message, Repair(advice))


def _illegal_moves(context: FindingContext) -> Iterator[Finding]:
    for (machine, a), (other, b), position in context.spec.illegal:
        if machine.name != other.name or concurrent(machine.states, a.index, b.index):
            continue  # a question of which states can be active at once: see `rules`
        process = context.world.kin[machine.name][0]
        moves = [
            t
            for (source, target), between in process.table.pairs.items()
            if a.holds(source) and b.holds(target)
            for t in between
        ]
        if a.index == b.index:
            moves = [
                m.transition
                for m in process.table.moves
                if m.source.index == m.target.index == a.index
            ]
        pending = context.pending("illegal-pair", process, f"{a.key} -> {b.key}")
        if moves and pending.at(process, [a.index]):
            message = (
                f"`{moves[0].event}` moves from `{a.key}` to `{b.key}`, which is listed as illegal"
            )
            advice = f"remove the move, or if it is meant, the pair on line {position.line}"
            yield pending.finding(moves[0].position, message, Repair(advice))
