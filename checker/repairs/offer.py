"""Gives the findings that fail a check their repairs."""

from dataclasses import replace

from ...spec.model.definition import Spec
from ..examined import INTERRUPTED
from ..report import Fails, Finding, Repair, Report
from ..search.budget import Budget
from ..world.world import World
from .draft import Draft
from .proof import Proposal, Prover, Version, work_of
from .snippets import beside, snippets

_WORK = 12_000  # ticks for the repairs of any definition: a few tenths of a second
_MORE_WORK = 100_000  # at most, for one whose own check is slow
_CHECKS = 5  # that such a one then gets
_MOST_FINDINGS = 50
# In another notation, lines of ours beside the file would only hide these. What to do in it:
_OF_THE_SOURCE = {
    "unreachable-state": "",
    "dead-end": "give it a move out, or mark it as an end",
    "cannot-finish": "give it a move that leads on to an end",
    "exit-from-final": "remove the move, or do not mark the state as an end",
    "ambiguous-move": "give the first a condition, or remove one of them",
    "endless-loop": "give one of them a condition that stops holding, or make it wait for an event",
}


def prover_for(world: World, report: Report, budget: Budget, fails: Fails) -> Prover:
    usual = work_of(world, report, budget)
    work = _WORK + min(_CHECKS * usual, _MORE_WORK) if report.complete else 0
    return Prover(budget, fails, work, usual)


def with_repairs(world: World, report: Report, budget: Budget, fails: Fails) -> Report:
    start = Version(Draft.of(world.spec), world, report)
    prover, findings = prover_for(world, report, budget, fails), list(report.findings)
    failing = [n for n, finding in enumerate(findings) if fails(finding)][:_MOST_FINDINGS]
    for number in [n for n in failing if _is_of_the_source(findings[n], world.spec)]:
        findings[number] = _for_the_source(findings[number])
        failing.remove(number)
    try:
        for done, number in enumerate(failing):
            share = min(1, 2 / (len(failing) - done))
            if proposal := prover.repair(start, findings[number], share):
                findings[number] = offered(findings[number], start.draft, proposal, world.spec)
    except KeyboardInterrupt:
        report = replace(report, complete=False, stopped=INTERRUPTED)
    return replace(report, findings=tuple(findings))


def _is_of_the_source(finding: Finding, spec: Spec) -> bool:
    """A sketch may be finished in a file that takes it `from`, but a program cannot be."""
    dialect = spec.machines[finding.machine].dialect if finding.machine else None
    is_program = bool(dialect and dialect.guards_are_code)
    return finding.code in _OF_THE_SOURCE and (spec.foreign or is_program)


def _for_the_source(finding: Finding) -> Finding:
    advice = _OF_THE_SOURCE[finding.code]
    repairs = (Repair(advice),) if advice else finding.repairs
    comment = f"stateward-allow {finding.code} because REASON"
    return replace(
        finding, repairs=(*repairs, Repair(f"if it is meant, put a comment above it: {comment}"))
    )


def offered(finding: Finding, before: Draft, proposal: Proposal, spec: Spec) -> Finding:
    repairs, guesses = snippets(before, proposal.draft, proposal.advice), proposal.guesses
    if spec.foreign:
        repairs.append(beside(spec))
    verdict = "proved: with this the finding is gone, and no error is new"
    if not proposal.proof:
        verdict = "unchecked: a limit was reached before it could be tried"
    repairs += map(Repair, (verdict, *(f"guessed: {guess}" for guess in guesses)))
    is_proved = proposal.proof is not None
    return replace(finding, repairs=tuple(repairs), proved=is_proved, guesses=guesses)
