"""The end of a check of folders: what was not checked, and the count of all that was."""

from collections.abc import Iterator
from pathlib import PurePath

import click

from ...checker.traces.phrases import count
from ...spec.problems import Problem, listing
from ..common import plain
from .check_results import CheckResults


def summary_lines(results: CheckResults) -> Iterator[str]:
    by_help: dict[str, list[Problem]] = {}
    for problem in results.passed_over.unread:
        by_help.setdefault(problem.help, []).append(problem)
    for help, problems in by_help.items():
        for problem in problems:
            title = click.style("not read", "yellow", bold=True)
            yield title + plain(f": {problem.position}: {problem.message}")
        yield from (plain(f"  help: {line}") for line in help.splitlines())
    if fixtures := results.passed_over.fixtures:
        folders = list(dict.fromkeys(str(PurePath(file).parent) for file in fixtures))
        where = listing(fixtures if len(fixtures) <= 3 else folders, 4)
        yield plain(
            f"passed over: the machines in {count(len(fixtures), 'file')} of tests: {where}"
        )
        yield "  help: to check them, name their folder or file"
    yield from map(plain, _baseline_lines(results))
    tally = results.tally
    parts = [
        f"{count(tally['checked'], 'definition')} checked",
        f"{tally['failed']:,} failed",
        *([f"{tally['incomplete']:,} incomplete"] if tally["incomplete"] else []),
        f"{count(tally['not_loaded'], 'file')} not loaded",
        f"{count(tally['not_read'], 'machine')} not read",
    ]
    yield click.style("summary", bold=True) + ": " + ", ".join(parts)


def _baseline_lines(results: CheckResults) -> Iterator[str]:
    if (baseline := results.baseline) is None or results.interrupted:
        return
    for file in results.old_unloaded:
        yield f"not loaded, as the baseline has it: {file}"
    if baseline.is_recording:
        yield f"baseline: {count(baseline.size, 'finding')} recorded in {baseline.file}; commit it"
    elif gone := baseline.gone(results.passed_over.unread):
        yield f"baseline: {gone:,} of {count(baseline.size, 'finding')} in {baseline.file} now gone"
        yield "  help: to keep them from coming back, delete the file and record it again"
