"""A check's report as text."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import click

from ..checker.finding import Finding, Report, TraceStep
from ..checker.wording import listing
from .common import plain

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
        yield "  given " + ", ".join(f"{name} = {value!r}" for name, value in finding.run.inputs)
    yield from trace_lines(finding.trace, is_system, finding.code == "stale-applied")
    if finding.run and not finding.trace:
        yield "  this is so from the start, before any event"
    if "timing" in finding.assumes:
        yield "  assumes timing: no real clock fires the deadlines in just this order"
    if others := _other_states(finding):
        label = "in" if len(others) == len(finding.states) else "also in"
        yield f"  {label}: {listing(others, 20)}"
    lead = "  help: "
    for repair in finding.repairs:
        yield lead + repair.advice
        lead = " " * len(lead)
        yield from (f"{lead}  {line}" for line in repair.snippet.splitlines())


def _other_states(finding: Finding) -> list[str]:
    """Where it happens, besides the place in which its trace ends."""
    if not (finding.machine and finding.run) or len(finding.states) < 2:
        return []
    own = [step for step in finding.trace if step.machine == finding.machine and step.source]
    in_a_state = finding.code in ("cannot-finish", "waits-forever", "illegal-pair")
    shown = (own[-1].target if in_a_state else own[-1].source) if own else ()
    return [state for state in finding.states if state not in shown]


def trace_lines(steps: Sequence[TraceStep], is_system: bool, ages: bool = False) -> Iterator[str]:
    """`ages`: say which messages are out of date."""
    rows = [
        (n, _what(step, is_system, ages), _effect(step, is_system))
        for n, step in enumerate(steps, 1)
    ]
    half = _LONGEST_TRACE // 2
    hidden = rows[half:-half]
    rows[half:-half] = []
    width = min(max((len(what) for _, what, _ in rows), default=0), 48) + 3
    for number, what, effect in rows:
        yield f"  {number:>{len(str(len(steps)))}}. {what + '  ':<{width}}{effect}".rstrip()
        if hidden and number == half:
            yield f"  ... {len(hidden):,} more steps; --format json has them all"


def _what(step: TraceStep, is_system: bool, ages: bool) -> str:
    fields = ", ".join(f"{name}={value!r}" for name, value in step.payload.items())
    event = (
        (f"{step.machine}." if is_system else "")
        + f"{step.event}"
        + (f"({fields})" if fields else "")
    )
    if step.kind == "deadline":
        return f"{step.event} pass" if str(step.event)[0].isdigit() else f"{step.event} is reached"
    if step.kind == "always":
        return "a condition now holds"
    if step.sent_at is not None and step.sender != step.by and step.by != step.machine:
        event += f" from {step.sender}"  # one of several
    if step.kind == "redeliver":
        return f"{event} arrives again"
    if step.kind == "lose":
        return f"{event} is lost"
    if step.sent_at is None:
        return f"{step.sender} sends {event}"
    return f"{event} arrives" + (", out of date" if ages and step.stale else "")


def _effect(step: TraceStep, is_system: bool) -> str:
    if not step.source:
        return ""
    source, target = ", ".join(step.source), ", ".join(step.target)
    effect = (
        f"{source} -> {target}" if source != target else f"{step.outcome or 'stays'} in {source}"
    )
    if is_system and step.kind in ("deadline", "always"):
        effect = f"{step.machine}: {effect}"
    extras = [
        f"{verb} {', '.join(names)}"
        for verb, names in (("runs", step.actions), ("sends", step.sends))
        if names
    ]
    extras += [f"{action} fails" for action in step.failed]
    given = [
        *(name if holds else f"not {name}" for name, holds in step.guards.items()),
        *step.assumes,
    ]
    return "; ".join((effect, *extras)) + (f"  (assuming {', '.join(given)})" if given else "")


def report_lines(
    report: Report, is_system: bool, strict: bool, scripts: Sequence[Mapping[str, str | None]]
) -> Iterator[str]:
    """`scripts`: for each finding, what became of its trace."""
    for finding, saved in zip(report.findings, scripts, strict=True):
        yield from finding_lines(finding, is_system)
        if path := saved.get("script"):
            yield plain(f"  script: {path}")
        elif why := saved.get("script_skipped"):
            yield f"  script: skipped, because the trace {why}"
        yield ""
    counts = Counter(finding.severity for finding in report.findings)
    tally = [
        _count(counts[severity], severity) for severity in ("error", "warning") if counts[severity]
    ]
    if report.name is None:
        yield plain(f"{report.file}: cannot be loaded, {tally[0]}")
        return
    failed = counts["error"] or (strict and counts["warning"])
    verdict, colour = (
        ("failed", "red")
        if failed
        else ("ok", "green")
        if report.complete
        else ("incomplete", "yellow")
    )
    tally += [f"{_count(report.allowed, 'finding')} allowed"] if report.allowed else []
    every = "all " if report.complete and report.states > 1 else ""
    explored = f"{every}{_count(report.states, 'state')} explored"
    summary = plain(f": {report.name} ({report.file}): {', '.join((*tally, explored))}")
    yield click.style(verdict, colour, bold=True) + summary
    yield from (plain(f"  {line}") for line in _coverage(report, bool(failed)))


def _coverage(report: Report, failed: bool) -> Iterator[str]:
    if report.stopped:
        yield f"the search is incomplete, so there may be more to find: {report.stopped}"
    elif report.bounded:
        yield "bounded: a full queue held some steps back; --in-flight N allows longer queues"
    if report.approximate:
        yield "approximate: conditions on wide values went either way; a small `range` is exact"
    senders: dict[tuple[str, ...], list[str]] = {}
    for name, faults in report.faults.items():
        senders.setdefault(faults, []).append(name)
    if faulty := [
        f"{listing(names)} ({', '.join(faults)})" for faults, names in senders.items() if faults
    ]:
        yield f"faults: {'; '.join(faulty)}"
    if declared := [name for name in senders.get((), ()) if name not in report.assumed_reliable]:
        yield f"declared reliable: {listing(declared)}"
    if report.assumed_reliable and not failed:
        yield f"assumed reliable: {listing(report.assumed_reliable)}; try --assume twice,late,lost"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
