"""When an outside sender sends."""

from collections.abc import Iterable

from ...spec.semantics.chart import Message
from ...spec.semantics.step import MachineState, Step
from .actions import SendDirectly, SendMessage
from .ageing import Age
from .channels import Channel
from .consequences import as_seen, with_consequences
from .copies import leaving_a_copy
from .deferring import Rehearsal
from .moves import Enqueue, InFlight, Move
from .numbering import highest_is_now, is_superseded
from .view import WorldView


def send_directly(action: SendDirectly, view: WorldView) -> Iterable[Move]:
    process, channel, message = action
    if channel.queue and view.holds(channel.queue, 0):
        return ()
    before = view.machine(process)
    if not (regardless := _sends_regardless(action, before)) and not _is_prompted(action, before):
        return ()
    step = view.react(process, before, message)
    if not regardless and not _is_own(channel, step):
        return ()
    effects = tuple(highest_is_now(channel, 0, view)) if channel.ties and step.outcome.ok else ()
    move = Move(action, _is_fair(action, view), effects, message, before, step)
    return leaving_a_copy(channel, with_consequences(move, view))


def send(action: SendMessage, view: WorldView) -> Iterable[Move]:
    """A sender runs ahead: it chooses a message as if those that it has in flight had arrived."""
    process, channel, message = action
    queue, fenced = channel.queue, message.event in channel.fenced
    assert queue
    waits = not channel.reorders if fenced else not channel.runs_ahead(message.event)
    if view.holds(queue, 0 if waits else queue.capacity - 1):
        return ()
    now = view.machine(process)
    rehearsal = Rehearsal(process, now, view)
    for place in range(queue.capacity - 1):
        if not view.holds(queue, place):
            break
        earlier = view.message(queue, place)
        if fenced:  # it needs the present version, so it cannot run ahead; but it can give up
            if earlier.event in channel.fenced or not view.is_stale(queue, place):
                return ()
            continue
        if not channel.runs_ahead(earlier.event):
            return ()
        stale = earlier.event in channel.fenced and view.is_stale(queue, place)
        superseded = is_superseded(channel, queue, place, view)
        rehearsal.arrive(as_seen(channel, earlier, stale, superseded))
        view.forget()
    expected = rehearsal.state
    message = _with_echoes(channel, message, now)
    if not _sends_regardless(action, expected):
        if not _is_prompted(action, expected):
            return ()
        if not _is_own(channel, view.react(process, expected, message)):
            return ()
    early = not fenced and now.active.isdisjoint(process.chart.expecting(message.event))
    entry = InFlight(message, Age.EARLY if early else Age.FRESH)
    return (Move(action, _is_fair(action, view), (Enqueue(queue, (entry,)),), message),)


def _is_own(channel: Channel, step: Step) -> bool:
    """One of the sender's moves is chosen, or the instance that it asks for cannot even start."""
    return not channel.own_moves.isdisjoint(step.chosen) or bool(step.error and not step.chosen)


def _with_echoes(channel: Channel, message: Message, now: MachineState) -> Message:
    if not (echoes := channel.named[message.event].echoes):
        return message
    echoed = {name: now.data[variable] for name, variable in echoes.items()}
    return message._replace(payload=tuple((dict(message.payload) | echoed).items()))


def _sends_regardless(action: SendDirectly | SendMessage, state: MachineState) -> bool:
    """Otherwise it sends only if one of its own moves would be chosen."""
    channel, event = action.channel, action.message.event
    if event in channel.unsolicited and not state.active.isdisjoint(channel.named[event].sent_in):
        return True
    return event in channel.facts and _is_prompted(action, state)


def _is_prompted(action: SendDirectly | SendMessage, state: MachineState) -> bool:
    return not state.active.isdisjoint(action.channel.prompting[action.message.event])


def _is_fair(action: SendDirectly | SendMessage, view: WorldView) -> bool:
    """Nobody is bound to disturb a machine that rests in an end."""
    return action.channel.dependable and not view.has_ended(action.process)
