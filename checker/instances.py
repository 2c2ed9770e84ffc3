"""A finding that may be due to the bound `many` is tried again with more instances."""

from dataclasses import replace

from .examined import INTERRUPTED, examined
from .findings.context import FindingContext, Identity
from .findings.violations import violations
from .passes import Passes
from .report import Finding, Report, in_order, is_error
from .search.budget import Budget, Share
from .summary import UNTIMED_CODES
from .world.counting import instances_for_retries
from .world.world import World

_NEVER = (*UNTIMED_CODES, "deadline-never-fires", "vacuous-rule", "unused-allow")
_FAR_WORK, _FAR_STATES = 100_000, 10**7  # for a look with as many instances as retries


def with_enough_instances(world: World, budget: Budget) -> Report:
    report = _with_more_instances(world, budget)
    if any(finding.doubts and finding.severity != "note" for finding in report.findings):
        return _with_all_retries(report, world, budget)
    return report


def _with_more_instances(world: World, budget: Budget) -> Report:
    report = examined(passes := Passes(world, budget), world, budget)
    if report.lacks_instances and report.complete:
        return _confirmed(report, passes, world, budget)
    return report


def _confirmed(report: Report, passes: Passes, world: World, budget: Budget) -> Report:
    """What never happens is reported only if it never does with more instances either."""
    extra = budget.more_instances
    doubtful = [finding for finding in report.findings if _is_about_never(finding)]
    kept = {f.identity for f in doubtful if _has_no_way_in(world, f)}
    asked = {f.identity for f in doubtful if f.severity != "note"} - kept
    assert passes.untimed
    held = _held_faults(passes.untimed.context) - {f.identity for f in report.findings}
    if asked or held:
        needs_time = bool(held) or not asked <= passes.untimed.verdicts.findings.keys()
        more = world.varied(0, False, extra)
        wider = examined(Passes(more, budget, needs_time), more, budget)
        kept |= {finding.identity for finding in wider.findings if _is_about_never(finding)}
        shown = (finding for finding in wider.findings if finding.identity in held)
        report = replace(report, findings=in_order([*report.findings, *shown]))
        if wider.stopped:
            stopped = f"with {extra} more instances, which some findings depend on, {wider.stopped}"
            report = replace(report, complete=False, stopped=stopped)
    bound = {identity for each in passes.all for identity in each.rests_on_bounds}
    doubt = f"this holds with up to {extra} more instances than `many`; more were not tried"
    findings = (
        replace(f, doubts=(doubt,)) if f.identity in asked | bound else f
        for f in report.findings
        if f not in doubtful or f.identity in kept
    )
    return replace(report, findings=tuple(findings))


def _held_faults(context: FindingContext) -> set[Identity]:
    """Those of steps that are left out only because they would make one instance too many."""
    world = context.world
    held = (move for move in context.space.held if move.step and not world.has_room_for(move.step))
    faults: set[Identity] = {
        (code, move.action.process.machine.name, subject)
        for move in held
        for code, subject in violations(move)
    }
    return faults - context.allowed


def _with_all_retries(report: Report, world: World, budget: Budget) -> Report:
    """An error that only the last retry could disprove is not shown until that has been tried."""
    far = Share(budget, _FAR_WORK, _FAR_STATES)
    far.more_instances = instances_for_retries(world.spec)
    if far.more_instances <= budget.more_instances:
        return report
    second = _with_more_instances(world, far) if report.complete else None
    if second and (second.complete or second.stopped == INTERRUPTED):
        return second
    if not (open_ := [f for f in report.findings if f.doubts and is_error(f)]):
        return report
    stopped = (
        f"`{open_[0].code}` for `{open_[0].subject}` is undecided, for it takes "
        f"{far.more_instances} more instances to get to the last retry, and that is too many; "
        "check it with fewer retries"
    )
    findings = tuple(finding for finding in report.findings if finding not in open_)
    return replace(report, findings=findings, complete=False, stopped=report.stopped or stopped)


def _has_no_way_in(world: World, finding: Finding) -> bool:
    """Then the table of moves, and who sends what, show it with any number of instances."""
    if finding.code not in ("unreachable-state", "dead-transition") or not finding.machine:
        return False
    from ..spec.analysis.graph import connected_states

    process = world.kin[finding.machine][0]
    unasked = {t for t in process.machine.transitions if not process.can_be_asked(t)}
    if finding.code == "dead-transition":
        return any(t.position == finding.position for t in unasked)
    connected = connected_states(process.table, process.chart.start.after, unasked)
    return all(process.machine.states[index].key != finding.subject for index in connected)


def _is_about_never(finding: Finding) -> bool:
    return finding.code in _NEVER or (finding.code == "rule-broken" and finding.run is None)
