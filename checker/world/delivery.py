"""A message in flight arrives, or is lost."""

from collections.abc import Iterable
from functools import partial

from ...spec.model.definition import HandlerKind
from ...spec.semantics.outcomes import Outcome
from .actions import DeliverMessage, LoseMessage
from .channels import Channel
from .consequences import as_seen, with_consequences
from .copies import leaving_a_copy
from .moves import Dequeue, Effect, GrowOlder, Move, Retag
from .numbering import highest_is_now, is_superseded
from .overtaking import of_overtaking
from .tags import Tag
from .view import WorldView


def deliver(action: DeliverMessage, view: WorldView) -> Iterable[Move]:
    process, channel, place = action
    queue = channel.queue
    assert queue
    if not view.holds(queue, place) or (place and not _can_overtake(channel, place, view)):
        return ()
    before, message = view.machine(process), view.message(queue, place)
    stale = channel.outside and view.is_stale(queue, place)
    superseded = is_superseded(channel, queue, place, view)
    step = view.react(process, before, seen := as_seen(channel, message, stale, superseded))
    effects: list[Effect] = []
    if channel.is_ordered and step.outcome.ok and not superseded:
        effects += highest_is_now(channel, place, view)
    if not channel.retries or step.outcome.ok:
        effects.append(Dequeue(queue, place))
    elif channel.notes_refusals:
        effects.append(Retag(queue, _refused, place, place + 1))
    is_applied = step.outcome is Outcome.APPLIED
    takes_on = is_applied and any(t.kind is HandlerKind.ON for t in step.chosen)
    if place and channel.outside and takes_on and (channel.ties or not channel.is_ordered):
        overtaking = partial(of_overtaking, action, before, seen, view.assumed, view)
        effects.append(GrowOlder(queue, overtaking, 0, place))
    move = Move(action, True, tuple(effects), message, before, step)
    move.stale, move.superseded = stale, superseded
    move.changes_data = stale and takes_on and view.changes_data(before, step)
    if is_applied and not stale and process.editing and message.event in channel.fenced:
        move.edited = view.is_edited(queue, place)
    return leaving_a_copy(channel, with_consequences(move, view))


def _can_overtake(channel: Channel, place: int, view: WorldView) -> bool:
    """A channel that keeps its order lets a message pass only those that wait to be resent."""
    assert channel.queue
    if channel.reorders:
        return True
    return all(view.has_tag(channel.queue, p, lambda tag: tag.refused) for p in range(place))


def _refused(tag: Tag) -> Tag:
    return tag._replace(refused=True)


def lose(action: LoseMessage, view: WorldView) -> Iterable[Move]:
    _, channel, place = action
    assert channel.queue
    if not view.holds(channel.queue, place):
        return ()
    return (Move(action, False, (Dequeue(channel.queue, place),)),)
