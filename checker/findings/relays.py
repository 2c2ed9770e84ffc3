"""A machine passes a fact on in a message that is not marked as one, and that can be refused."""

from collections.abc import Iterator

from ..report import Finding, Repair
from ..world.actions import ChannelAction, DeliverMessage
from ..world.moves import Move
from .context import FindingContext
from .violations import is_fact, is_turned_away
from .wording import listing


def find(context: FindingContext) -> Iterator[Finding]:
    relayed = _relayed_facts(context)
    for process, moves in context.moves.items() if relayed else ():
        refusals: dict[tuple[str, str], list[Move]] = {}
        for move in moves:
            action, step = move.action, move.step
            if not (isinstance(action, DeliverMessage) and move.message and step):
                continue
            sender, event = action.channel.actor, move.message.event
            is_relay = (sender, process.machine.name, event) in relayed
            if is_relay and is_turned_away(move, step) and event not in action.channel.facts:
                refusals.setdefault((sender, event), []).append(move)
        for (sender, event), own in refusals.items():
            pending = context.pending("relay-refused", process, event)
            if pending.at(process, _states_of(context, own)) and (
                known := process.chart.event(event)
            ):
                fact = relayed[sender, process.machine.name, event]
                message = (
                    f"`{event}` can be refused in {listing(pending.states)}, though {sender} "
                    f"sends it to pass on the fact `{fact}`"
                )
                advice = (
                    f"give `{event}` `fact: true`, and the check shows how it is dropped; "
                    "if there is nothing to do, list it under `ignore`"
                )
                yield pending.finding(known.position, message, Repair(advice))


def _states_of(context: FindingContext, moves: list[Move]) -> list[int]:
    """The innermost ones in which their machine makes them."""
    space, states = context.space, set[int]()
    for member in moves[0].action.process.kin:
        if made := space.enabling([move for move in moves if move.action.process is member]):
            states.update(space.leaves(made, member))
    return sorted(states)


def _relayed_facts(context: FindingContext) -> dict[tuple[str, str, str], str]:
    """For a sender, a receiver and an event: a fact whose arrival sends it."""
    relayed: dict[tuple[str, str, str], str] = {}
    for process, moves in context.moves.items():
        for move in moves:
            action, message = move.action, move.message
            if not (isinstance(action, ChannelAction) and message and move.step):
                continue
            if move.step.sends and is_fact(process, action.channel, message.event):
                for address, sent in move.step.sends:
                    key = process.machine.name, context.spec.machine_at(address).name, sent.event
                    relayed[key] = min(relayed.get(key, message.event), message.event)
    return relayed
