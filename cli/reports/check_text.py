"""A check's report as text."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import click

from ...checker.findings.pages import EXPLAINED
from ...checker.report import Finding, Report, TraceStep
from ...checker.traces.phrases import (
    cause_of,
    count,
    coverage,
    effect_of,
    extent,
    time_of,
    times_of,
)
from ...spec.model.addresses import parts_of
from ...spec.printing import show_value
from ...spec.problems import listing
from ..common import plain

_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}
_LONGEST_TRACE = 60


def finding_lines(finding: Finding, is_system: bool = False) -> Iterator[str]:
    title = click.style(
        f"{finding.severity}[{finding.code}]", _COLOURS[finding.severity], bold=True
    )
    yield title + click.style(plain(f": {finding.message}"), bold=True)
    yield from map(plain, _details(finding, is_system))


def _details(finding: Finding, is_system: bool) -> Iterator[str]:
    yield f"  --> {finding.position}"
    if finding.run and finding.run.inputs:
        yield "  given " + ", ".join(
            f"{name} = {show_value(value)}" for name, value in finding.run.inputs
        )
    yield from trace_lines(finding.trace, is_system, finding.code == "stale-applied")
    if finding.run and finding.run.until:
        yield f"  then nothing happens, and it is so {time_of(finding.run.until)}"
    elif finding.run and not finding.trace:
        yield "  this is so from the start, before any event"
    if others := _other_states(finding):
        label = "in" if len(others) == len(finding.states) else "also in"
        yield f"  {label}: {listing(others, 20)}"
    for number, cause in enumerate(finding.causes):
        yield f"  {'     ' if number else 'why: '} {cause}"
    lead = "  help: "
    for repair in finding.repairs:
        for line in repair.advice.split("\n"):
            yield lead + line
            lead = " " * len(lead)
        yield from (f"{lead}  {line}" for line in repair.snippet.splitlines())


def _other_states(finding: Finding) -> list[str]:
    """Where it happens, besides the place in which its trace ends."""
    if not (finding.machine and finding.run) or len(finding.states) < 2:
        return []
    own = [
        step
        for step in finding.trace
        if finding.machine in (step.machine, parts_of(step.machine)[0]) and step.source
    ]
    in_a_state = finding.code in ("cannot-finish", "waits-forever", "illegal-pair")
    shown = (own[-1].target if in_a_state else own[-1].source) if own else ()
    return [state for state in finding.states if state not in shown]


def trace_lines(steps: Sequence[TraceStep], is_system: bool, ages: bool = False) -> Iterator[str]:
    """`ages`: say which messages are out of date."""
    times = times_of(steps)
    column = max(map(len, times), default=0) + 2 * any(times)
    rows = [
        (n, f"{time:<{column}}{cause_of(step, is_system, ages)}", effect_of(step, is_system))
        for n, (step, time) in enumerate(zip(steps, times, strict=True), 1)
    ]
    half = _LONGEST_TRACE // 2
    hidden = rows[half:-half]
    rows[half:-half] = []
    width = min(max((len(what) for _, what, _ in rows), default=0), 48 + column) + 3
    for number, what, effect in rows:
        yield f"  {number:>{len(str(len(steps)))}}. {what + '  ':<{width}}{effect}".rstrip()
        if hidden and number == half:
            yield f"  ... {len(hidden):,} more steps; --format json has them all"


def report_lines(
    report: Report, is_system: bool, strict: bool, scripts: Sequence[Mapping[str, str | None]]
) -> Iterator[str]:
    """`scripts`: for each finding, what became of its trace."""
    for finding, saved in zip(report.findings, scripts, strict=True):
        yield from finding_lines(finding, is_system)
        if path := saved.get("script"):
            yield plain(f"  script: {path}")
        yield ""
    counts = Counter(finding.severity for finding in report.findings)
    tally = [
        count(counts[severity], severity) for severity in ("error", "warning") if counts[severity]
    ]
    if report.name is None:
        yield plain(f"{report.file}: cannot be loaded, {tally[0]}")
        if any(finding.line for finding in report.findings):  # no page helps with a missing file
            yield from _pointer(report)
        return
    failed = counts["error"] or (strict and counts["warning"])
    verdict, colour = ("ok", "green") if report.complete else ("incomplete", "yellow")
    if failed:
        verdict, colour = "failed", "red"
    if report.allowed:
        tally.append(f"{count(report.allowed, 'finding')} allowed")
    summary = plain(f": {report.name} ({report.file}): {', '.join((*tally, extent(report)))}")
    yield click.style(verdict, colour, bold=True) + summary
    yield from (plain(f"  {line}") for line in coverage(report, bool(failed)))
    if failed:
        if sum(any(r.snippet for r in finding.repairs) for finding in report.findings) > 1:
            yield "  each repair is for the file as it is; --fix makes one after another"
        yield from _pointer(report)


def _pointer(report: Report) -> list[str]:
    gravest = min(report.findings, key=lambda f: ("error", "warning", "note").index(f.severity))
    line = f"  for an example and its repair, run `stateward explain {gravest.code}`"
    return [line] if gravest.code in EXPLAINED else []
