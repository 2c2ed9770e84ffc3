"""`check --advice`: notes on design, read from the definition alone."""

from dataclasses import replace

from ...spec.model.definition import Spec
from ...spec.model.pipeline import Pipeline
from ..findings.comments import without_accepted
from ..repairs.snippets import beside
from ..report import Finding, Repair, Report, in_order
from ..search.budget import Budget
from ..world.world import World
from . import actions, naming, steps, waits
from .notes import Notes


def advised(report: Report, world: World, budget: Budget) -> Report:
    """`report` with advice among its notes. Its verdict stays as it is."""
    notes = Notes(world.spec)
    for process in world.machines:
        actions.advise(notes, process)
        waits.advise(notes, process, report)
        naming.advise(notes, process)
    found = [_with_caveats(note, world.spec) for note in notes.found]
    return _with_notes(report, notes, waits.with_deadlines(found, world, report, budget))


def advised_on_steps(report: Report, spec: Spec, pipeline: Pipeline) -> Report:
    notes = Notes(spec)
    steps.advise(notes, pipeline)
    found = [steps.as_overlay(note, pipeline) if spec.foreign else note for note in notes.found]
    return _with_notes(report, notes, [_with_caveats(note, spec) for note in found])


def _with_notes(report: Report, notes: Notes, found: list[Finding]) -> Report:
    findings = in_order([*report.findings, *found, *notes.unused()])
    report = replace(report, findings=findings, allowed=report.allowed + len(notes.allowed))
    return without_accepted(report, notes.spec, advice=True)


def _with_caveats(note: Finding, spec: Spec) -> Finding:
    if not any(repair.snippet for repair in note.repairs):
        return note
    where = [beside(spec)] if spec.foreign else []
    caveat = Repair("unchecked: check again with these lines")
    return replace(note, repairs=(*note.repairs, *where, caveat))
