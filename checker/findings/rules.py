"""The definition's own rules, and its pairs of states that must never be active at once."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from ...spec.model.definition import Rule
from ..report import Finding, Mishap, Repair
from ..world.claims import held_at_rest, judged_as
from .context import FindingContext, PendingFinding
from .violations import concurrent_pairs

_AFTER_A_MISHAP = {
    Mishap.LOSS: "send it again at a deadline, or give up then",
    Mishap.COPY: "give it a request id (`keyed: true`), or remember that it has come",
    Mishap.OVERTAKING: "`defer` it until its turn comes, or give its sender an `ordered_by`",
    Mishap.FAILURE: "undo what was done when its `on_error` arrives, or go on only at its result",
    Mishap.CROSSING: "let that state make up for it, in a `late` handler",
    Mishap.HASTE: "wait for an answer before that move, or let the claim allow for the delay",
}


def find(context: FindingContext) -> Iterator[Finding]:
    yield from _illegal_together(context)
    for rule in context.spec.rules:
        if not _is_about_progress(rule):
            yield from _judge_each(context, rule)


def find_progress(context: FindingContext) -> Iterator[Finding]:
    for rule in filter(_is_about_progress, context.spec.rules):
        yield from _judge_each(context, rule)


def _is_about_progress(rule: Rule) -> bool:
    return rule.kind == "eventually" or (rule.kind == "possible" and rule.once is not None)


def _illegal_together(context: FindingContext) -> Iterator[Finding]:
    for pair in concurrent_pairs(context.spec):
        first, second = (context.world.kin[term.machine] for term in pair.both.parts)
        names, position = pair.names, pair.position
        pending = context.pending(
            "illegal-pair", first[0] if first is second else None, pair.subject
        )
        if pending.in_states(
            context.where(held_at_rest(context.world, pair.condition)), [*first, *second]
        ):
            message = (
                f"`{names[0]}` and `{names[1]}` can be active at once, which is listed as illegal"
            )
            yield pending.finding(position, message, _advice(pending))


def _advice(pending: PendingFinding, is_missed_goal: bool = False) -> Repair:
    if pending.trace and pending.blame and pending.blame.is_early_deadline(pending.trace.steps):
        return Repair(
            "make that deadline longer than the sender's own wait and its `max_delay` together, "
            "or wait for an answer before that move"
        )
    if pending.trace and pending.blame and pending.blame.mishap is Mishap.DESIGN:
        blamed = pending.trace.steps[pending.blame.step - 1]
        if blamed.kind == "deadline" and not is_missed_goal:
            return Repair(
                f"make the deadline `{blamed.event}` longer, restart it with a `to` that "
                "names its own state, or guard its move"
            )
    if pending.blame and pending.blame.mishap is not Mishap.DESIGN:
        return Repair(_AFTER_A_MISHAP[pending.blame.mishap])
    if pending.waits:
        return Repair("give the wait a deadline, or make sure of what it waits for")
    if is_missed_goal:
        return Repair("add a move that leads on from where the trace ends")
    if pending.blame:
        return Repair(f"guard the move of step {pending.blame.step}, unless too much is claimed")
    return Repair("change how the machine starts, unless too much is claimed")


def _with_times_that_pass(
    context: FindingContext, rule: Rule, goal: Any, hopeless: Any, starts: Any
) -> Any:
    """A state does not know how near a deadline in a variable is, only whether it has passed."""
    if not context.witnesses.is_reached(goal, ""):
        return context.showing(context.space.reachable)
    witnesses, open_ = context.witnesses, starts - goal
    if not starts & hopeless and (
        witnesses.is_too_late(open_, hopeless) or witnesses.must_race(open_, goal)
    ):
        doubt = f"the rule `{rule.name}` may fail once the time in a deadline's variable is near"
        context.witnesses.approximations[doubt] = None
    return hopeless


def _judge_each(context: FindingContext, rule: Rule) -> Iterator[Finding]:
    """A rule may stand for one about each instance. The first finding speaks for them all."""
    if len(rules := judged_as(context.world, rule)) > 1:
        first = context.world.kin[context.spec.about_each(rule) or ""][0]
        rules = rules[: len(context.followed(first))]
        rules = [each for each in rules if each.once and context.where(each.once.term)] or rules[:1]
    yield from islice((finding for each in rules for finding in _judge(context, each)), 1)


def _judge(context: FindingContext, rule: Rule) -> Iterator[Finding]:
    space, goal = context.space, rule.goal.term
    parts = (part for each in (rule.goal, rule.once) if each for part in each.term.walk())
    named = {part.machine for part in parts if part.kind != "life"}
    everyone = list(context.world.processes.values())
    processes = [
        process for process in everyone if {process.name, process.machine.name} & named
    ] or everyone[:1]
    starts = context.where(rule.once.term) if rule.once else space.initial
    via = starts if rule.once else None
    pending = context.pending("rule-broken", None, rule.name)
    since = f"once `{rule.once.text}` holds, " if rule.once else ""
    if any(context.is_guessed(each.term) for each in (rule.goal, rule.once) if each):
        pending.leave_undecided("it turns on values that the cut at literals does not tell apart")
        return
    if rule.once and context.exhaustive and not context.witnesses.is_reached(starts, ""):
        unused = context.pending("vacuous-rule", None, rule.name)
        if unused.at():
            message = f"the rule `{rule.name}` checks nothing: `{rule.once.text}` never holds"
            yield unused.finding(
                rule.once.position, message, Repair("mend its `once`, or remove the rule")
            )
        return
    if rule.kind in ("always", "never"):
        bad = context.where(goal, rule.kind == "never")
        if rule.once and bad:
            bad &= space.forward(starts, space.reachable)
        broken = pending.in_states(bad, processes, via)
        how = f"`{rule.goal.text}` can be {'true' if rule.kind == 'never' else 'false'}"
        if broken and (values := pending.values_in(goal)):
            how += f" ({values})"
    elif rule.kind == "possible" and not rule.once:
        claim = f"some run reaches `{rule.goal.text}`"
        is_missed = context.exhaustive and not context.witnesses.is_reached(
            context.where(goal), claim
        )
        broken = is_missed and pending.at()
        how = f"no run reaches `{rule.goal.text}`"
    elif context.explored:
        reached = context.where(goal)
        claim = f"the rule `{rule.name}` holds"
        missing = context.cannot_reach(reached, rule.kind == "eventually", processes, claim)
        hopeless = context.showing(missing)
        if rule.kind == "possible":
            if context.world.values.has_deadline_variables and context.world.is_timed:
                hopeless = _with_times_that_pass(context, rule, reached, hopeless, starts)
            broken = pending.in_states(starts & hopeless, processes)
            how = f"it can happen that no run reaches `{rule.goal.text}`"
        else:
            unmet, via = space.reachable - reached, starts - reached
            broken = bool(hopeless) and pending.in_states(
                space.forward(via, unmet) & hopeless, processes, via, unmet
            )
            how = f"nothing makes sure that `{rule.goal.text}` follows"
        if broken:
            pending.explain_waits(processes)
    else:
        return
    if broken:
        message = f"the rule `{rule.name}` is broken: {since}{how}"
        advice = Repair("add the moves that lead there, or mend their guards")
        if pending.trace:
            advice = _advice(pending, _is_about_progress(rule))
        yield pending.finding(rule.position, message, advice)
