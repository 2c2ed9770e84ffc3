"""Warnings for what a pass would otherwise hide."""

from collections.abc import Iterator

from ...spec.model.definition import ANYONE, COUNTS, HandlerKind, State, Term, Transition, among
from ...spec.problems import Position
from ..report import Finding, Repair
from ..world.channels import Channel
from ..world.counting import thresholds
from ..world.process import Process
from .context import FindingContext
from .progress import has_an_end
from .violations import concurrent_pairs


def find(context: FindingContext) -> Iterator[Finding]:
    yield from _counted_failures(context)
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
