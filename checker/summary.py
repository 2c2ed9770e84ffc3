"""The report on a definition, from the examinations that were made of it."""

from collections.abc import Iterator, Sequence

from ..spec.model.definition import FAULTS, Fault
from ..spec.problems import listing
from .examination import Examination, Judgement
from .findings import backlog
from .findings.context import FindingContext, Identity
from .findings.pending import SEVERITY
from .passes import Passes
from .report import Finding, Report, in_order, unused_allowance
from .search.budget import Budget

# What only time keeps from being reached is no fault, so these are judged with no clocks.
UNTIMED_CODES = ("unreachable-state", "dead-transition", "unused-handler", "unobservable-state")
_LEFT_ABSTRACT = {
    "time": "deadlines were taken to fire in any order",
    "amounts": "conditions on wide values went either way",
}


def summary(passes: Passes, budget: Budget, stopped: str | None) -> Report:
    judged = [each for each in passes.all if each.is_judged]
    best = passes.best or judged[-1]
    untimed = passes.untimed or best
    verdicts, context, world = _verdicts(best, untimed, judged), best.context, best.world
    if untimed is not best:
        _share_allowances(untimed.context, context)
    stopped = stopped or best.shortfall or _undecided(verdicts, passes)
    found = [*verdicts.findings.values(), *_notes(context)]
    if not stopped:
        found += map(unused_allowance, context.allowances.unused(advice=False))
    approximations = tuple(dict.fromkeys(_approximations(passes, best, verdicts)))
    spec, count = world.spec, untimed.context.space.count
    senders = [c for c in world.channels if c is not world.receiver(c).failures]
    faults = {c.actor: c.faults if c.outside else c.faults | {Fault.LATE} for c in senders}
    delays = {c.actor: c.max_delay for c in senders if c.max_delay is not None}
    declared = {name for name, actor in spec.actors.items() if actor.delivery is not None}
    trusted = dict.fromkeys(c.actor for c in senders if not c.faults and c.actor not in declared)
    return Report(
        spec.position.file,
        spec.name,
        in_order(found),
        complete=not stopped,
        bounded=context.is_bounded,
        approximate=bool(approximations),
        states=min(count, budget.max_states) if stopped and budget.max_states else count,
        stopped=stopped,
        faults={name: tuple(f for f in FAULTS if f in own) for name, own in faults.items()},
        assumed_reliable=tuple(trusted),
        allowed=len(context.allowed),
        superseded=backlog.superseded_facts(context),
        approximations=approximations,
        every_amount=world.has_unknowns
        and world.values.has_inexact_flows
        and not stopped
        and not _is_inexact(best),
        max_delays=delays,
        many={m.name: m.many for m in spec.machines.values() if m.many},
        lacks_instances=context.lacks_instances,
    )


def _verdicts(best: Examination, untimed: Examination, judged: Sequence[Examination]) -> Judgement:
    own, coverage = best.verdicts, untimed.verdicts.findings
    findings = {key: f for key, f in own.findings.items() if f.code not in UNTIMED_CODES}
    findings |= {key: f for key, f in coverage.items() if f.code in UNTIMED_CODES}
    for other in judged:
        is_later = judged.index(other) > judged.index(best)
        for key, finding in other.verdicts.findings.items():
            if finding.run and (is_later or key in own.undecided or best.lacks_second_look):
                findings.setdefault(key, finding)
    open = own.undecided | (untimed.undecided_progress if best.lacks_second_look else {})
    undecided = {key: why for key, why in open.items() if key not in findings}
    return Judgement(findings, undecided, own.approximations | untimed.context.doubts)


def _share_allowances(untimed: FindingContext, timed: FindingContext) -> None:
    """What `allow` has accepted counts for the examination whose findings are reported."""
    timed.allowed = {key for key in timed.allowed if key[0] not in UNTIMED_CODES}
    timed.allowed |= {key for key in untimed.allowed if key[0] in UNTIMED_CODES}
    used = {entry for entry in timed.allowances.used if entry.code not in UNTIMED_CODES}
    used |= {entry for entry in untimed.allowances.used if entry.code in UNTIMED_CODES}
    timed.allowances.used = used


def _is_about_safety(key: Identity) -> bool:
    return key[0] not in SEVERITY or key[0] == "duplicate-refused"


def _named(key: Identity) -> str:
    code, _, subject = key
    return f"the rule `{subject}`" if code == "rule-broken" else f"`{code}` for `{subject}`"


def _undecided(verdicts: Judgement, passes: Passes) -> str | None:
    by_reason: dict[str, list[str]] = {}
    for key, why in verdicts.undecided.items():
        if _is_about_safety(key):
            by_reason.setdefault(why, []).append(_named(key))
    if not by_reason:
        return None
    open_ = [
        f"{listing(names)} {'are' if names[1:] else 'is'} undecided, for {why}"
        for why, names in by_reason.items()
    ]
    limits = [f"{what} could not be exact: {why}" for what, why in passes.left_abstract.items()]
    tried = [
        f"no fault was found with {t}" for each in passes.all if (t := each.world.values.tried)
    ]
    is_crowded = bool(tried) and any(each.world.instances for each in passes.all)
    return "; ".join((*open_, *limits, *tried, *["it may help to lower `many`"] * is_crowded))


def _is_inexact(examination: Examination) -> bool:
    return examination.context.has_guessed or examination.world.values.computes_floats


def _approximations(passes: Passes, best: Examination, verdicts: Judgement) -> Iterator[str]:
    for what, why in passes.left_abstract.items():
        yield f"{_LEFT_ABSTRACT[what]}, for {why}"
    if best.context.has_guessed and "amounts" not in passes.left_abstract:
        yield _LEFT_ABSTRACT["amounts"]
    if best.world.has_unknowns and best.world.values.computes_floats:
        yield "floats were taken to be exact; `type: decimal` is"
    yield from verdicts.approximations
    for key, why in verdicts.undecided.items():
        if not _is_about_safety(key):
            yield f"{_named(key)} is undecided, for {why}"


def _notes(context: FindingContext) -> Iterator[Finding]:
    """What the loader had to say, unless it is allowed."""
    for note in context.spec.notes:
        if context.pending(note.code, None, note.subject).at():
            yield Finding.of(note)
