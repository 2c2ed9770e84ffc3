"""Facts that are accepted in either order, and end differently."""

from collections.abc import Iterator
from functools import partial

from ...spec.model.definition import ANYONE
from ...spec.printing import show_value
from ...spec.semantics.chart import Message
from ..report import Finding, Repair
from ..world.intervals import example
from ..world.moves import Ending, Move
from ..world.process import Process
from .context import FindingContext
from .wording import about_ties, listing

_CODE = "order-matters"


def find(context: FindingContext) -> Iterator[Finding]:
    for process, moves in context.moves.items():
        by_subject: dict[str, list[Move]] = {}
        for move in moves:
            if subject := _subject(context, move):
                by_subject.setdefault(subject, []).append(move)
        for name, own in by_subject.items():
            pending, event = context.pending(_CODE, process, name), process.chart.event(name)
            is_one = partial(_is_about, context, name)
            if event and (last := pending.in_moves(process, own, is_one)):
                yield pending.finding(event.position, *_wording(process, last))


def _subject(context: FindingContext, move: Move) -> str | None:
    """None if a `stale-applied` of either event already says that their order matters."""
    if not move.endings:
        return None
    process, events = move.action.process, [m.event for m in move.endings[0].messages]
    is_explained = any(context.has_violation(process, "stale-applied", e) for e in events)
    return None if is_explained else events[1]


def _is_about(context: FindingContext, event: str, move: Move) -> bool:
    return _subject(context, move) == event


def _wording(process: Process, move: Move) -> tuple[str, Repair]:
    assert move.endings
    usual, swapped = move.endings
    earlier, later = (f"`{message.event}`" for message in usual.messages)
    if earlier == later:
        earlier, later = f"an earlier {earlier}", f"a later {later}"
    message = (
        f"it matters if {later} overtakes {earlier}: in the order sent they end in "
        f"{_end(process, usual, swapped)}, and swapped in {_end(process, swapped, usual)}"
    )
    return message, Repair(_advice(process, usual.messages[1]))


def _advice(process: Process, later: Message) -> str:
    sender = process.chart.spec.actors.get(later.by or ANYONE)
    if sender and sender.ties:
        return about_ties(sender)
    if sender and sender.ordered_by:
        return (
            f"the overtaken one is dropped, so take `{later.event}` in every state, or `defer` it"
        )
    return (
        f"`defer` an early `{later.event}` until its turn comes; or if the newest message tells "
        "the whole state, give its sender an `ordered_by` and take that message in every state"
    )


def _end(process: Process, ending: Ending, other: Ending) -> str:
    """Its states, and the data in which it differs."""
    data, variables = ending.after.data, process.machine.variables
    differing = (v for v in process.set_from_payloads if data[v] != other.after.data[v])
    values = [f"{variables[v].name}={show_value(example(data[v], 1))}" for v in differing]
    if ending.spawns != other.spawns:
        values.append(f"{listing(ending.spawns) or 'nothing'} spawned")
    states = ", ".join(process.chart.keys(ending.after.active))
    return f"{states} with {listing(values)}" if values else states
