"""Warnings and notes for what a pass would otherwise hide."""

from collections.abc import Iterator

from ...spec.model.definition import ANYONE, COUNTS, HandlerKind, State, Term, Transition, among
from ...spec.problems import Position
from ..report import Finding, Repair
from ..world.actions import ChannelAction, DeliverMessage
from ..world.channels import Channel
from ..world.counting import thresholds
from ..world.moves import Move
from ..world.process import Process
from .context import FindingContext
from .progress import has_an_end
from .violations import concurrent_pairs, is_fact, is_turned_away
from .wording import listing


def find(context: FindingContext) -> Iterator[Finding]:
    yield from _counted_failures(context)
    yield from _refused_relays(context)
    context.witnesses.approximations |= dict.fromkeys(_counted_past_many(context))
    if context.exhaustive:
        yield from _unobservable_states(context)
        for process in context.world.machines:
            if any(channel.loses for channel in process.inbound):
                yield from _stalls(context, process)


def _counted_failures(context: FindingContext) -> Iterator[Finding]:
    for rule in context.spec.rules:
        for expression in filter(None, (rule.goal, rule.once)):
            for term in expression.term.walk():
                if term.kind not in ("ran", "count"):
                    continue
                action = context.spec.machines[term.machine].actions[term.value]
                pending = context.pending("rule-counts-failures", None, rule.name)
                if action.on_error and pending.at():
                    message = (
                        f"the rule `{rule.name}` uses `{term.text}`, which also counts a run of "
                        f"`{action.name}` that fails"
                    )
                    only = term.text.replace(term.kind, "succeeded", 1)
                    advice = f"write `{only}` to count only the runs that work"
                    yield pending.finding(expression.position, message, Repair(advice))


def _counted_past_many(context: FindingContext) -> Iterator[str]:
    for rule in context.spec.rules if context.lacks_instances else ():
        for counted, number in thresholds(rule.goal.term):
            is_count = counted.kind in ("how_many", *COUNTS)
            many = context.spec.machines[counted.machine].many if is_count else None
            if many and number > many and rule.kind in ("always", "never"):
                yield (
                    f"the rule `{rule.name}` turns on `{counted.text}` getting to {number}, which "
                    f"may take `many: {number}`"
                )


def _refused_relays(context: FindingContext) -> Iterator[Finding]:
    """A machine passes a fact on in a message that is not marked as one."""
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


def _unobservable_states(context: FindingContext) -> Iterator[Finding]:
    for claim, position, term in _claims(context):
        for part in (part for part in term.walk() if part.kind == "state"):
            process = context.world.kin[part.machine][0]
            state = process.machine.states[part.value]
            if not _is_entered(context, process, state) or context.where(
                process.any_where(part._replace(is_ranged=False))
            ):
                continue
            pending = context.pending("unobservable-state", process, state.key)
            if pending.at(process, [state.index]):
                message = (
                    f"{claim} never sees `{state.key}`: the step that enters it also leaves it"
                )
                advice = "name an action of that state with `ran(...)`, or the state that follows"
                yield pending.finding(position, message, Repair(advice))


def _claims(context: FindingContext) -> Iterator[tuple[str, Position, Term]]:
    for rule in context.spec.rules:
        for expression in filter(None, (rule.once, rule.goal)):
            yield f"the rule `{rule.name}`", expression.position, expression.term
    for pair in concurrent_pairs(context.spec):
        yield f"the illegal pair `{pair.subject}`", pair.position, pair.both


def _is_entered(context: FindingContext, process: Process, state: State) -> bool:
    steps = (move.step for move in context.moves[process] if move.step)
    return any(state.index in microstep.entries for step in steps for microstep in step.microsteps)


def _stalls(context: FindingContext, process: Process) -> Iterator[Finding]:
    table, is_endless = process.table, not has_an_end(process)
    for state in table.leaves:
        ways = [_senders(process, t) for t in table.ways_out[state.index] if t in context.taken]
        if table.is_end(state) or not all(ways):
            continue
        channels = list(dict.fromkeys(channel for way in ways for channel in way))
        lost = _names([channel for channel in channels if channel.loses])
        sure = [channel for channel in channels if channel.dependable]
        if is_endless and channels and all(channel.loses for channel in channels):
            if state.index in process.chart.start.after:
                continue
            cause = f"only {lost} can end it, whose message may never come"
            advice = "give it a deadline, or `terminal: true` if it may rest there for good"
        elif lost and sure and all(_is_undeclared(context, channel) for channel in sure):
            cause = f"if the message of {lost} is lost, only {_names(sure)} can end the wait"
            advice = (
                f"if {_names(sure)} really always comes, say so with `delivery: []`; "
                "if it is a person, give it `kind: human` and this state a deadline"
            )
        else:
            continue
        pending = context.pending("may-stall", process, state.key)
        is_there = process.any_where(among(process.machine.name, [state.index]))
        if pending.in_states(context.where(is_there), process.kin):
            pending.states = (state.key,) if process.is_instance else pending.states
            message = f"`{process.machine.name}` may stall in {state.key}: {cause}"
            yield pending.finding(state.position, message, Repair(advice))


def _senders(process: Process, t: Transition) -> list[Channel]:
    """Those on whom a transition depends. None, if the machine can take it by itself."""
    machine, chart = process.machine, process.chart
    if not t.kind.takes_messages or any(t.event in block.raises for block in machine.blocks):
        return []
    return [
        channel
        for channel in process.inbound
        if any(machine.matches(t.event, event) for event in channel.named)
        and chart.fits(t, t.event, channel.actor)
        and not (channel.outside and t.kind is HandlerKind.ON and t not in channel.own_moves)
    ]


def _is_undeclared(context: FindingContext, channel: Channel) -> bool:
    actor = context.spec.actors.get(channel.actor)
    says_nothing = actor is None or (actor.kind is None and actor.delivery is None)
    return channel.outside and channel.actor != ANYONE and says_nothing


def _names(channels: list[Channel]) -> str:
    return " or ".join(dict.fromkeys(channel.actor for channel in channels))
