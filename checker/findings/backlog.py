"""Facts that are never dealt with: kept or refused for ever, or dropped as out of date."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ...spec.semantics.outcomes import Outcome
from ..report import Finding, Repair
from ..world.actions import DeliverMessage, SendDirectly
from ..world.channels import Buffer, Channel
from ..world.moves import Move
from ..world.process import Process
from ..world.tags import Tag
from .context import FindingContext, PendingFinding
from .violations import is_fact, is_to_be_resent
from .wording import listing

_CODE = "fact-dropped"


def find(context: FindingContext) -> Iterator[Finding]:
    if not context.explored:
        return
    world = context.world
    for first in world.machines:
        channels = [
            c for p in first.kin for c in (p.deferred, *p.inbound) if c and (c.origins or c.retries)
        ]
        if not channels or not _may_strand_a_fact(context, first, channels):
            continue
        for channel in channels:
            find_in = _kept_for_ever if channel.origins else _refused_for_ever
            yield from find_in(context, world.receiver(channel), channel)


def _may_strand_a_fact(context: FindingContext, first: Process, channels: list[Channel]) -> bool:
    """False only where several instances or senders are sure to be rid of them all at once."""
    if len(first.kin) == 1 and not any(
        c.number > 1 or c.sender not in (None, c.actor) for c in channels
    ):
        return True
    space, facts = context.space, {fact for channel in first.inbound for fact in channel.facts}
    facts |= first.machine.error_events
    queues = filter(None, (channel.queue for channel in channels))
    rid = [space.reachable - space.holding(q, 0, lambda event, tag: event in facts) for q in queues]
    if context.reaches_all_at_once(rid, first.kin):
        return False
    context.tell_members_apart()
    return True


def superseded_facts(context: FindingContext) -> tuple[str, ...]:
    """Those that can be ignored because a later message of their sender came first."""
    dropped = {
        context.spec.qualified(move.action.process.machine, event)
        for move in context.space.fired
        if move.superseded and move.step and move.step.outcome is Outcome.IGNORED
        if (event := _arriving_fact(move))
    }
    return tuple(sorted(dropped))


def _kept_for_ever(
    context: FindingContext, process: Process, deferred: Channel
) -> Iterator[Finding]:
    assert deferred.queue
    moves = (
        m for m in context.moves[process.kin[0]] if m.step and m.step.outcome is Outcome.DEFERRED
    )
    for name in sorted(set(filter(None, map(_arriving_fact, moves)))):
        is_it = partial(_is_kept_fact, process, deferred, name)
        stranded = _never_rid_of(context, process, deferred.queue, is_it)
        pending, event = context.pending(_CODE, process, name), process.chart.event(name)
        if event and pending.in_states(stranded, [process]):
            here = _last_states(process, pending)
            message = (
                f"`{name}` can stay deferred for ever in {here}, though it has already happened"
            )
            advice = (
                f"in {here}, take it with a `late` handler, or add a move that is sure to come "
                "and leads to a state that takes it"
            )
            yield pending.finding(event.position, message, Repair(advice))


def _refused_for_ever(
    context: FindingContext, process: Process, channel: Channel
) -> Iterator[Finding]:
    assert channel.queue
    refusals = [move for move in context.moves[process.kin[0]] if _refused_fact(channel, move)]
    for name in sorted(set(filter(None, map(_arriving_fact, refusals)))):
        is_refusal = partial(_is_refusal_of, channel, name)
        stranded = _never_rid_of(context, process, channel.queue, partial(_is_of, name))
        pending, event = context.pending(_CODE, process, name), process.chart.event(name)
        own = list(filter(is_refusal, refusals))
        if event and pending.in_moves(process, own, is_refusal, stranded):
            message = (
                f"`{name}` can be refused in {_last_states(process, pending)} however often "
                f"{channel.name} resends it, though it has already happened"
            )
            advice = f"say what to do with it in {listing(pending.states)}, in a `late` handler"
            yield pending.finding(event.position, message, Repair(advice))


def _never_rid_of(
    context: FindingContext, process: Process, buffer: Buffer, fits: Callable[[str, Tag], bool]
) -> Any:
    """The states from which no guaranteed steps take every such message out of `buffer`."""
    rid = context.space.reachable - context.space.holding(buffer, 0, fits)
    return context.showing(context.cannot_reach(rid, True, [process], "each fact is dealt with"))


def _arriving_fact(move: Move) -> str | None:
    """The event of a fact that arrives, unless it is a copy."""
    action, message = move.action, move.message
    if isinstance(action, DeliverMessage | SendDirectly) and message:
        return message.event if is_fact(action.process, action.channel, message.event) else None
    return None


def _refused_fact(channel: Channel, move: Move) -> str | None:
    is_own = isinstance(move.action, DeliverMessage) and move.action.channel is channel
    return _arriving_fact(move) if is_own and is_to_be_resent(move) else None


def _is_refusal_of(channel: Channel, name: str, move: Move) -> bool:
    return _refused_fact(channel, move) == name


def _is_of(name: str, event: str, tag: Tag) -> bool:
    return event == name


def _is_kept_fact(process: Process, deferred: Channel, name: str, event: str, tag: Tag) -> bool:
    return (
        event == name and not tag.is_copy and is_fact(process, deferred.origins[tag.origin], name)
    )


def _last_states(process: Process, pending: PendingFinding) -> str:
    assert pending.trace
    steps = [s for s in pending.trace.steps if s.machine == process.name and s.target]
    return ", ".join(steps[-1].target)
