"""`check --advice`: notes on design, read from the definition alone."""

from dataclasses import replace

from ...spec.model import Spec
from ..finding import Report
from ..findings.repairs import placed_beside
from ..world import World
from . import actions, naming, steps, waits
from .notes import Notes


def advised(report: Report, spec: Spec, assume: frozenset[str], in_flight: int) -> Report:
    """`report` with advice among its notes. Its verdict stays as it is."""
    notes = Notes(spec)
    if spec.pipeline:
        steps.advise(notes, spec.pipeline)
    else:
        for member in World(spec, assume, in_flight).members.values():
            actions.advise(notes, member)
            waits.advise(notes, member, report)
            naming.advise(notes, member)
    found = [placed_beside(f, spec) if spec.foreign else f for f in notes.found]
    found += [*notes.unused(), *(f for f in report.findings if f.severity == "note")]
    found.sort(key=lambda f: (f.position, f.code, f.subject))
    graver = [f for f in report.findings if f.severity != "note"]
    return replace(report, findings=(*graver, *found), allowed=report.allowed + len(notes.allowed))
