"""`stateward check`"""

import gc
import json
import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

from ...checker.check import examine, parse_faults
from ...checker.examined import INTERRUPTED
from ...checker.report import Finding, Report
from ...checker.search.budget import Budget
from ...spec.loading.discover import PassedOver, discover
from ...spec.loading.load import PartlyLoadedError
from ...spec.model.definition import Fault, Spec
from ...spec.problems import LoadError, Position
from ..baseline import Baseline
from ..common import from_option
from ..files import deliver
from ..progress import progress
from ..reports.check_results import CUT_SHORT, CheckResult, CheckResults
from ..reports.check_summary import summary_lines
from ..reports.github import annotations, inert, unread_annotations
from ..reports.trace_folder import TraceFolder
from ..settings import MOST_IN_FLIGHT, Settings, read_settings

_DOCUMENTS = {"sarif": (".sarif", ".sarif.json"), "json": (".json",), "junit": (".xml",)}


def _faults(
    ctx: click.Context, param: click.Parameter, value: Sequence[str]
) -> frozenset[Fault] | None:
    try:
        return parse_faults(value) if value else None
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option(
    "--assume",
    multiple=True,
    callback=_faults,
    metavar="FAULT,..",
    help="Faults of the senders that declare no `delivery`: twice, late, unordered, lost, rekeyed; "
    "none; or those of a preset, such as stripe or sqs.",
)
@click.option("--strict/--no-strict", default=None, help="Fail on warnings too.")
@click.option("--advice/--no-advice", default=None, help="Add notes on design.")
@click.option("--fix", is_flag=True, help="First make the proved repairs, in the YAML files.")
@click.option("--diff", is_flag=True, help="Only show what --fix would change.")
@click.option(
    "--in-flight",
    type=click.IntRange(1, MOST_IN_FLIGHT),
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
    "--baseline",
    type=click.Path(dir_okay=False),
    metavar="FILE",
    help="Fail only on findings that FILE does not hold. With no such file, record them in it.",
)
@click.option(
    "--save-traces",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write each finding's trace to DIR, as a script for `stateward run`.",
)
@click.option("--format", type=click.Choice(["text", "github", *_DOCUMENTS]), default="text")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    metavar="PATH",
    help="Write the report to PATH, by --format or by its suffix, and still print the text.",
)
@from_option
def check(
    *,
    paths: Sequence[str],
    save_traces: Path | None,
    format: str,
    output: Path | None,
    from_format: str | None,
    fix: bool,
    diff: bool,
    **flags: Any,
) -> None:
    """Explore every run of the definitions in files and folders, and report what goes wrong.

    Defaults come from [tool.stateward] in the nearest pyproject.toml.

    Exit status: 0 clean, 1 errors found, 2 a file cannot be loaded, 3 the search is incomplete.
    """
    output = None if str(output) == "-" else output
    document = _document_format(format, output)
    if (fix or diff) and "-" in paths:
        raise click.UsageError("--fix and --diff need a file, not standard input")
    if diff and document and not output:
        raise click.UsageError("--diff prints a diff, so write the report to a file, with -o")
    folder = TraceFolder(save_traces) if save_traces else None
    given = {name: value for name, value in flags.items() if value is not None}
    passed_over, baseline = PassedOver(), None
    try:
        settings = read_settings()._replace(**given)
        paths = paths or settings.paths
        baseline = Baseline(settings.baseline, paths) if settings.baseline else None
        if fix or diff:
            _repair(paths, from_format, settings, diff, bool(diff or document))
        found = _examined(paths, from_format, settings, passed_over, baseline)
    except LoadError as error:  # as a result, so that it shows in every format
        settings, found = Settings(), iter([_unloaded(error.problems[0].position.file, error)])
        baseline = None
    results = CheckResults(settings, passed_over, baseline)
    try:
        for raw in found:
            if (result := results.sifted(raw)) is None:
                continue
            scripts = [
                folder.save(result.report, f) if folder else {} for f in result.report.findings
            ]
            results.each.append(result._replace(scripts=scripts))
            if (output or not document) and not (diff and result.report.name):
                _print_last(results, format == "github")
    except KeyboardInterrupt:
        results.interrupted = True
        click.echo(CUT_SHORT, err=True)
    if baseline and baseline.is_recording and not results.interrupted:
        baseline.record(passed_over.unread)
    if not diff and (baseline or any(map(os.path.isdir, paths))):
        _print_summary(results, format == "github", is_aside=bool(document and not output))
    if document:
        deliver(_document(document, results) + "\n", output)
    raise SystemExit(results.status)


def _document_format(format: str, output: Path | None) -> str | None:
    if format in _DOCUMENTS:
        return format
    if output is None:
        return None
    for name, suffixes in _DOCUMENTS.items():
        if output.name.lower().endswith(suffixes):
            return name
    message = "end it in .sarif, .json or .xml, or give --format sarif, json or junit"
    raise click.BadParameter(message, param_hint="-o")


def _repair(
    paths: Sequence[str], format: str | None, settings: Settings, only_show: bool, to_stderr: bool
) -> None:
    from .fix import repair

    for _, loaded in discover(paths, format, settings.exclude):
        for spec in [] if isinstance(loaded, LoadError) else loaded:
            repair(spec, settings, only_show=only_show, to_stderr=to_stderr)
            gc.collect()


def _examined(
    paths: Sequence[str],
    format: str | None,
    settings: Settings,
    passed_over: PassedOver,
    baseline: Baseline | None,
) -> Iterator[CheckResult]:
    assume, in_flight, littered = settings.assume, settings.in_flight, 0
    for path, loaded in discover(paths, format, settings.exclude, passed_over):
        if isinstance(loaded, LoadError):
            yield _unloaded(path, loaded)
            specs = loaded.specs if isinstance(loaded, PartlyLoadedError) else []
        else:
            specs = loaded
        for spec in specs:
            if littered > 50_000:  # the program has turned the collector off
                littered = 0
                gc.collect()
            with progress(spec.name, "states") as show:
                budget = Budget(settings.max_states, settings.timeout, show)
                fails = partial(_fails, settings, baseline, spec)
                report = examine(
                    spec, assume, in_flight, budget, fails=fails, advice=settings.advice
                )
            littered += report.states + 100
            yield CheckResult(report, spec.position, spec.is_system)
            if report.stopped == INTERRUPTED:
                raise KeyboardInterrupt


def _fails(settings: Settings, baseline: Baseline | None, spec: Spec, finding: Finding) -> bool:
    is_old = baseline and baseline.holds(spec.position.file, spec.name, finding)
    return settings.fails(finding) and not is_old


def _unloaded(path: str, error: LoadError) -> CheckResult:
    return CheckResult(Report(path, None, tuple(map(Finding.of, error.problems))), Position(path))


def _print_last(results: CheckResults, annotate: bool) -> None:
    *before, last = results.each[-2:]
    gap = [""] if before and (last.report.findings or before[0].report.findings) else []
    lines = (*gap, *map(inert, last.lines(results.settings)))
    if annotate:
        click.echo("\n".join((*lines, *annotations(last))))
    else:
        click.echo("\n".join(lines), err=last.report.name is None)


def _print_summary(results: CheckResults, annotate: bool, is_aside: bool) -> None:
    """`is_aside`: standard output is taken by a document, so say only what that would hide."""
    has_news = results.passed_over.unread or results.passed_over.fixtures or results.baseline
    if not has_news and (is_aside or len(results.each) == 1):  # one result is its own summary
        return
    lines = ["", *map(inert, summary_lines(results))]
    if annotate:
        lines += unread_annotations(results.passed_over.unread)
    click.echo("\n".join(lines), err=is_aside or not results.tally["checked"])


def _document(format: str, results: CheckResults) -> str:
    if format == "sarif":
        from ..reports.sarif import sarif

        return sarif(results)
    if format == "junit":
        from ..reports.check_junit import check_junit

        return check_junit(results)
    return json.dumps(results.to_json())
