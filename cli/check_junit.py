"""A check's results as tests: a suite for each definition, and a case for each failing finding."""

from collections import Counter
from collections.abc import Iterator

import click

from .junit import Case, junit_suites
from .report import finding_lines
from .results import CUT_SHORT, INCOMPLETE, Result, Results


def check_junit(results: Results) -> str:
    suites = [(_name(result), list(_cases(result, results))) for result in results.each]
    if results.interrupted:
        suites.append(("stateward check", [Case("search", INCOMPLETE, CUT_SHORT, is_error=True)]))
    return junit_suites(suites)


def _name(result: Result) -> str:
    file, name = result.report.file, result.report.name
    return file if name is None else f"{name} ({file})"


def _cases(result: Result, results: Results) -> Iterator[Case]:
    report, seen = result.report, Counter[str]()
    for finding in filter(results.fails, report.findings):
        machine = finding.machine if result.is_system else None
        name = " ".join(filter(None, (finding.code, machine, finding.subject)))
        seen[name] += 1
        name += f" ({seen[name]})" if seen[name] > 1 else ""  # CI systems merge cases of one name
        lines = [*map(click.unstyle, finding_lines(finding, result.is_system))]
        yield Case(name, finding.code, finding.message, lines, is_error=report.name is None)
    lines = [*map(click.unstyle, result.lines(results.settings))]
    for finding in result.shortfall:
        yield Case("search", finding.code, finding.message, lines, is_error=True)
    if report.complete:
        yield Case("search", lines=lines)
