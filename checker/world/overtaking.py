"""The fault `unordered`: whether it matters which of two messages arrives first."""

from collections.abc import Iterable, Sequence
from operator import itemgetter

from ...spec.model.definition import Value
from ...spec.semantics.chart import Message
from ...spec.semantics.exploration import Assumption
from ...spec.semantics.step import MachineState, Step
from .actions import CompareOrders, DeliverMessage
from .ageing import OVERTAKEN, UNTOUCHED, Ageing
from .consequences import as_seen
from .deferring import Rehearsal
from .moves import Ending, Move
from .numbering import is_superseded, may_rise
from .view import WorldView


def of_overtaking(
    action: DeliverMessage,
    before: MachineState,
    later: Message,
    assumed: tuple[Assumption, ...],
    view: WorldView,
    earlier: Message,
) -> Ageing:
    """What becomes of `earlier` when `later` takes an `on` transition first."""

    def clashes() -> bool:
        usual, swapped = _both_orders(action, before, earlier, later, assumed, view)
        return not (
            usual.is_accepted == swapped.is_accepted
            and usual.actions == swapped.actions
            and _pass_on_the_same(usual, swapped, view)
            and view.same_states(action.process, usual.after, swapped.after)
            and view.same(usual.after.data, swapped.after.data)
        )

    if earlier.event in action.channel.fenced or earlier == later:
        return UNTOUCHED
    return OVERTAKEN if view.may(clashes) else UNTOUCHED


def _pass_on_the_same(usual: Ending, swapped: Ending, view: WorldView) -> bool:
    """To other machines, whether each message brings its own along or its place decides."""
    kinds, values = _passed_on(usual.steps)
    others = map(_passed_on, (swapped.steps[::-1], swapped.steps))
    return any(kinds == theirs and view.same(values, given) for theirs, given in others)


def _passed_on(steps: Sequence[Step]) -> tuple[list[tuple[str, str]], tuple[Value, ...]]:
    """Each message and each spawn, in an order of their own, and all the values that they carry."""
    things = [
        *(
            ((to, message.event), tuple(value for _, value in message.payload))
            for step in steps
            for to, message in step.sends
        ),
        *(((new.machine, ""), new.data) for step in steps for new in step.spawned),
    ]
    things.sort(key=itemgetter(0))
    return [kind for kind, _ in things], tuple(value for _, own in things for value in own)


def compare_orders(action: CompareOrders, view: WorldView) -> Iterable[Move]:
    """A move, which changes nothing, only if both orders are accepted and yet end differently."""
    process, channel, *places = action
    assert channel.queue
    if not view.holds(channel.queue, action.later):
        return ()
    messages = []
    for place in places:
        if (message := view.message(channel.queue, place)).event not in channel.facts:
            return ()
        is_fenced = channel.outside and message.event in channel.fenced
        stale = is_fenced and view.is_stale(channel.queue, place)
        superseded = is_superseded(channel, channel.queue, place, view)
        messages.append(as_seen(channel, message, stale, superseded))
    earlier, later = messages
    outranks = channel.is_ordered and may_rise(channel, action.later, view)
    if outranks and channel.ties:
        outranks = view.choose((True, False))
    if earlier == later and not outranks:
        return ()
    before = view.machine(process)
    usual, swapped = _both_orders(action, before, earlier, later, (), view, outranks)
    if not (usual.is_accepted and swapped.is_accepted):
        return ()
    if (
        usual.spawns == swapped.spawns
        and view.same_states(process, usual.after, swapped.after)
        and all(
            view.same([usual.after.data[variable]], [swapped.after.data[variable]])
            for variable in process.set_from_payloads
        )
    ):
        return ()
    assumed = usual.assumed + swapped.assumed
    return (Move(action, False, assumed=assumed, endings=(usual, swapped)),)


def _both_orders(
    action: DeliverMessage | CompareOrders,
    before: MachineState,
    earlier: Message,
    later: Message,
    assumed: tuple[Assumption, ...],
    view: WorldView,
    outranks: bool = False,
) -> tuple[Ending, Ending]:
    """In the order of sending, and swapped. Guards give a message the same verdicts in both.

    `outranks` says that `later` has a higher `ordered_by` number than `earlier`.
    """
    process, channel = action.process, action.channel
    messages, verdicts = (earlier, later), [(), assumed]

    def deliver(which: int, rehearsal: Rehearsal, first: Step | None, superseded: bool) -> Step:
        is_stale = bool(first and first.moved and channel.outside)
        message = as_seen(channel, messages[which], is_stale, superseded)
        with view.supposing(verdicts[which]):
            if first:
                view.go_on_from(first)
            step = rehearsal.arrive(message)
            verdicts[which] += view.assumed
        return step

    def back_to_back(one: int, other: int) -> Ending:
        rehearsal = Rehearsal(process, before, view)
        first = deliver(one, rehearsal, None, False)
        superseded = outranks and one > other and first.outcome.ok
        second = deliver(other, rehearsal, first, superseded)
        return Ending((messages[one], messages[other]), (first, second), verdicts[0] + verdicts[1])

    return back_to_back(0, 1), back_to_back(1, 0)
