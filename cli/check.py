"""`stateward check`"""

import json
from collections.abc import Sequence
from pathlib import Path

import click

from ..checker.advice import advised
from ..checker.check import INTERRUPTED, examine, parse_faults
from ..checker.finding import Finding, Report
from ..checker.space import Budget
from ..spec.discover import discover
from ..spec.load import PartlyLoadedError
from ..spec.problems import LoadError
from .common import from_option
from .progress import progress
from .report import report_lines
from .traces import TraceFolder


def _faults(ctx: click.Context, param: click.Parameter, value: Sequence[str]) -> frozenset[str]:
    try:
        return parse_faults(value)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option(
    "--assume",
    multiple=True,
    callback=_faults,
    metavar="FAULT,..",
    help="Faults of the senders that declare no `delivery`: twice, late, unordered, lost.",
)
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@click.option("--advice", is_flag=True, help="Add notes on design. They never fail the check.")
@click.option(
    "--in-flight",
    type=click.IntRange(1, 64),
    default=2,
    metavar="N",
    help="Messages that one channel can hold at once.  [default: 2]",
)
@click.option("--max-states", type=click.IntRange(1), metavar="N", help="Stop after N states.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    metavar="S",
    help="Stop the search of each definition after S seconds.",
)
@click.option(
    "--save-traces",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write each finding's trace to DIR, as a script for `stateward run`.",
)
@click.option("--format", "output", type=click.Choice(["text", "json"]), default="text")
@from_option
def check(
    *,
    paths: Sequence[str],
    assume: frozenset[str],
    strict: bool,
    advice: bool,
    in_flight: int,
    max_states: int | None,
    timeout: float | None,
    save_traces: Path | None,
    output: str,
    from_format: str | None,
) -> None:
    """Explore every run of the definitions in files and folders, and report what goes wrong.

    Exit status: 0 clean, 1 errors found, 2 a file cannot be loaded, 3 the search is incomplete.
    """
    reports: list[Report] = []
    results: list[dict[str, object]] = []
    folder = TraceFolder(save_traces) if save_traces else None

    def add(report: Report, is_system: bool) -> None:
        scripts = [folder.save(report, finding) if folder else {} for finding in report.findings]
        if output == "text":
            gap = [""] if reports and (report.findings or reports[-1].findings) else []
            lines = (*gap, *report_lines(report, is_system, strict, scripts))
            click.echo("\n".join(lines), err=report.name is None)
        else:
            result = report.to_json()
            findings = [f | script for f, script in zip(result["findings"], scripts, strict=True)]
            results.append(result | {"findings": findings})
        reports.append(report)

    try:
        for path, loaded in discover(paths or ["."], from_format):
            if isinstance(loaded, LoadError):
                add(Report(path, None, tuple(map(Finding.of, loaded.problems))), False)
                specs = loaded.specs if isinstance(loaded, PartlyLoadedError) else []
            else:
                specs = loaded
            for spec in specs:
                with progress(spec.name, "states") as show:
                    report = examine(spec, assume, in_flight, Budget(max_states, timeout, show))
                add(advised(report, spec, assume, in_flight) if advice else report, spec.is_system)
                if report.stopped == INTERRUPTED:
                    raise KeyboardInterrupt
        interrupted = False
    except KeyboardInterrupt:
        interrupted = True
        click.echo("interrupted: any further definitions were not checked", err=True)
    if output == "json":
        click.echo(json.dumps({"version": 1, "results": results}))
    raise SystemExit(_status(reports, strict) or (3 if interrupted else 0))


def _status(reports: Sequence[Report], strict: bool) -> int:
    failing = ("error", "warning") if strict else ("error",)
    if any(report.name is None for report in reports):
        return 2
    if any(finding.severity in failing for report in reports for finding in report.findings):
        return 1
    return 0 if all(report.complete for report in reports) else 3
