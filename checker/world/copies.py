"""The faults `twice` and `rekeyed`: where a copy of a message is made, and where it arrives."""

from collections.abc import Iterable

from ...spec.semantics.step import Step
from .actions import DeliverCopy
from .ageing import Age
from .channels import Channel
from .consequences import as_seen, with_consequences
from .moves import ACCEPTED, InFlight, Move, Overwrite
from .numbering import is_superseded, rank_of_copy
from .process import Process
from .tags import PLAIN, Tag
from .view import WorldView


def leaving_a_copy(channel: Channel, moves: list[Move]) -> list[Move]:
    """An accepted message may leave a copy in place of the last. `moves` are its arrival."""
    if channel.copy:
        arrival = moves[0]
        message, step = arrival.message, arrival.step
        assert message and step
        is_copied = step.outcome in ACCEPTED and message.event in channel.copied
        if is_copied and not _is_idle(arrival.action.process, channel, message.event, step):
            stale = message.event in channel.fenced and (arrival.stale or step.moved)
            tag = Tag(rank_of_copy(channel, arrival.superseded)) if channel.is_ordered else PLAIN
            copy = InFlight(message, Age.STALE if stale else Age.FRESH, tag)
            for move in moves:
                move.leaves_copy = Overwrite(channel.copy, copy)
    return moves


def _is_idle(process: Process, channel: Channel, event: str, step: Step) -> bool:
    """Whether a copy could only ever be ignored. Each one would double the states for nothing."""
    heeding = process.heeding(event, channel.actor)
    return heeding is not None and not channel.is_ordered and step.after.active.isdisjoint(heeding)


def deliver_copy(action: DeliverCopy, view: WorldView) -> Iterable[Move]:
    """The copy stays, for it can come any number of times."""
    process, channel = action
    assert channel.copy
    if not view.holds(channel.copy, 0):
        return ()
    before, message = view.machine(process), view.message(channel.copy, 0)
    stale = message.event in channel.fenced and view.is_stale(channel.copy, 0)
    superseded = is_superseded(channel, channel.copy, 0, view)
    step = view.react(process, before, as_seen(channel, message, stale, superseded))
    move = Move(action, False, (), message, before, step, stale=stale, superseded=superseded)
    move.changes_data = view.changes_data(before, step)
    return with_consequences(move, view)
