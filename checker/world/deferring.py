"""`defer`: a machine keeps a message, and is offered it again as part of each later step."""

from functools import cached_property
from typing import NamedTuple

from ...spec.semantics.chart import Message
from ...spec.semantics.deferral import offer_again
from ...spec.semantics.outcomes import Outcome
from ...spec.semantics.step import MachineState, Step, joined
from .actions import ChannelAction, DeliverCopy, DeliverMessage
from .ageing import Age
from .channels import Buffer, Channel
from .moves import Dequeue, Enqueue, InFlight, Move
from .process import Process
from .tags import Tag
from .view import WorldView


class KeptMessage(NamedTuple):
    message: Message
    cell: int | None = None  # its place in the buffer before this move


class Offered(NamedTuple):
    kept: KeptMessage
    place: int  # among those that are still kept
    before: MachineState
    step: Step


def keep(move: Move) -> Enqueue:
    """For a move whose message is deferred."""
    action, deferred = move.action, move.action.process.deferred
    assert isinstance(action, ChannelAction) and move.message and deferred and deferred.queue
    tag = Tag(
        is_copy=isinstance(action, DeliverCopy), origin=deferred.origins.index(action.channel)
    )
    entry = InFlight(move.message, Age.STALE if move.stale else Age.FRESH, tag)
    return Enqueue(deferred.queue, (entry,))


def recall(move: Move, view: WorldView) -> list[Move]:
    """The offers that follow an applied step, each told as an arrival of its own."""
    process, deferred = move.action.process, move.action.process.deferred
    assert move.step and deferred and deferred.queue
    offers, _ = _offers(process, move.step, _kept_by(process, view), view)
    return [_as_arrival(process, deferred, offer, view) for offer in offers]


class Rehearsal:
    """What a machine would come to if some messages arrived. It changes nothing."""

    def __init__(self, process: Process, state: MachineState, view: WorldView) -> None:
        self._process, self.state, self._view = process, state, view

    @cached_property
    def _kept(self) -> list[KeptMessage]:
        return _kept_by(self._process, self._view)

    def arrive(self, message: Message) -> Step:
        process, view = self._process, self._view
        step = view.react(process, self.state, message)
        if step.outcome is Outcome.DEFERRED:
            self._kept.append(KeptMessage(message))
        elif process.deferred and step.outcome is Outcome.APPLIED:
            offers, self._kept = _offers(process, step, self._kept, view)
            step = joined(process.chart, [step, *(offer.step for offer in offers)])
        self.state = step.after
        return step


def _kept_by(process: Process, view: WorldView) -> list[KeptMessage]:
    kept: list[KeptMessage] = []
    if process.deferred and (buffer := process.deferred.queue):
        while len(kept) < buffer.capacity and view.holds(buffer, len(kept)):
            kept.append(KeptMessage(view.message(buffer, len(kept)), len(kept)))
    return kept


def _offers(
    process: Process, first: Step, kept: list[KeptMessage], view: WorldView
) -> tuple[list[Offered], list[KeptMessage]]:
    """Those that are made after the step `first`, and the messages that stay kept."""
    offers: list[Offered] = []

    def offer(entry: KeptMessage, place: int) -> Outcome:
        last = offers[-1].step if offers else first
        view.go_on_from(last)
        offers.append(
            Offered(entry, place, last.after, view.react(process, last.after, entry.message))
        )
        return offers[-1].step.outcome

    return offers, offer_again(kept, offer)


def _as_arrival(process: Process, deferred: Channel, offer: Offered, view: WorldView) -> Move:
    (message, cell), place, before, step = offer
    buffer = deferred.queue
    assert buffer and cell is not None
    channels = [c for c in deferred.origins if c.actor == message.by]
    if step.outcome is Outcome.DEFERRED:  # then it does not matter how it came
        action = DeliverMessage(process, channels[0], 0)
        return Move(action, True, (), message, before, step, kept_at=place)
    channel = next(
        (c for c in channels[:-1] if _came_by(deferred.origins.index(c), buffer, cell, view)),
        channels[-1],
    )
    is_copy = bool(channel.copied) and view.has_tag(buffer, cell, lambda tag: tag.is_copy)
    arrival = DeliverCopy(process, channel) if is_copy else DeliverMessage(process, channel, 0)
    move = Move(arrival, True, (Dequeue(buffer, place),), message, before, step, kept_at=place)
    move.stale = channel.outside and not is_copy and view.is_stale(buffer, cell)
    move.changes_data = (is_copy or move.stale) and view.changes_data(before, step)
    return move


def _came_by(origin: int, buffer: Buffer, cell: int, view: WorldView) -> bool:
    return view.has_tag(buffer, cell, lambda tag: tag.origin == origin)
