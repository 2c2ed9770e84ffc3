"""What any step of a machine does to the channels, whatever caused it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ...spec.semantics.chart import Message
from ...spec.semantics.outcomes import Outcome
from ...spec.semantics.step import Step, joined
from . import ageing, deferring
from .actions import ChannelAction, DeliverMessage
from .ageing import Mover
from .channels import Channel
from .moves import Effect, Enqueue, GrowOlder, InFlight, Move
from .process import ActionCount, Process
from .view import WorldView


def as_seen(channel: Channel, message: Message, stale: bool, superseded: bool = False) -> Message:
    """The machine can tell that a message is stale only if it is fenced."""
    if superseded:
        message = message._replace(superseded=True)
    return message._replace(stale=True) if stale and message.event in channel.fenced else message


def with_consequences(move: Move, view: WorldView) -> list[Move]:
    """Completes a new move.

    It ages the messages coming in, lets deferred ones through, sends others, and its actions may
    fail.
    """
    process, step = move.action.process, move.step
    assert step
    effects, move.versions = _ageing(move, step), int(step.moved)
    if process.deferred and step.outcome is Outcome.DEFERRED:
        effects.append(deferring.keep(move))
    elif process.deferred and step.outcome is Outcome.APPLIED:
        move.recalled, steps = tuple(deferring.recall(move, view)), [step]
        for offer in move.recalled:
            assert offer.step
            effects += (*offer.effects, *_ageing(offer, offer.step))
            steps.append(offer.step)
            move.versions += offer.step.moved
        move.step = step = joined(process.chart, steps)
    if step.sends:
        effects += _sent(process, step)
    move.effects, move.assumed = (*move.effects, *effects), view.assumed
    moves = [move]
    if process.failures and process.failures.queue:
        for failed, reports in _failures(process, step):
            view.tick()
            report = Enqueue(process.failures.queue, reports)
            moves.append(replace(move, effects=(*move.effects, report), failed=failed))
    return moves


def _ageing(move: Move, step: Step) -> list[Effect]:
    if step.moved:
        return list(_aged(move, step))
    process = move.action.process
    return list(_edited(move)) if process.editing and process.is_edit(step) else []


def _aged(move: Move, step: Step) -> Iterator[Effect]:
    assert move.before
    action, event = move.action, move.message.event if move.message else None
    for channel in action.process.inbound:
        if channel.outside and channel.queue:
            moved_by = partial(partial, ageing.of_move, channel, move.before.active, step)
            if not _is_from(move, channel):
                yield GrowOlder(channel.queue, moved_by(Mover.OTHER, event))
            elif isinstance(action, DeliverMessage):
                yield GrowOlder(channel.queue, moved_by(Mover.OWN_SENDER, event), 0, action.place)
                yield GrowOlder(channel.queue, moved_by(Mover.EARLIER_MESSAGE, event), action.place)
            else:
                yield GrowOlder(channel.queue, moved_by(Mover.OWN_SENDER, event))
        if channel.copy and channel.fenced:
            yield GrowOlder(channel.copy, partial(ageing.of_version, channel))


def _edited(move: Move) -> Iterator[Effect]:
    for channel in move.action.process.inbound:
        if channel.outside and channel.queue and channel.fenced and not _is_from(move, channel):
            yield GrowOlder(channel.queue, partial(ageing.of_edit, channel))


def _is_from(move: Move, channel: Channel) -> bool:
    return isinstance(move.action, ChannelAction) and move.action.channel is channel


def _sent(process: Process, step: Step) -> Iterator[Effect]:
    for target in dict.fromkeys(target for target, _ in step.sends):
        if (channel := process.outbound.get(target)) and channel.queue:
            sent = (channel.chart.as_sent(message) for to, message in step.sends if to == target)
            yield Enqueue(channel.queue, tuple(map(InFlight, sent)))


def _failures(
    process: Process, step: Step
) -> Iterator[tuple[tuple[str, ...], tuple[InFlight, ...]]]:
    """Some actions that fail, fewest first, for each difference that they can make."""
    events = {name: process.machine.actions[name].on_error for name in step.actions}
    fallible = [(name, event) for name in step.actions if (event := events[name])]
    choices: list[tuple[tuple[str, ...], tuple[InFlight, ...], int]] = [((), (), 0)]
    for failed, reports, start in choices:  # it grows as we go
        reported = set()
        for end, (name, event) in enumerate(fallible[start:], start + 1):
            sign = event, name if ActionCount(name, True) in process.counted else None
            if sign not in reported:
                reported.add(sign)
                more = (*failed, name), (*reports, InFlight(Message(event, process.machine.name)))
                choices.append((*more, end))
                yield more
