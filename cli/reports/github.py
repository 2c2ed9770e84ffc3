"""Findings as the workflow commands of GitHub Actions, which show as annotations."""

import re
from collections.abc import Iterable, Iterator

from ...checker.report import Finding
from ...spec.problems import Problem
from ..common import plain
from .check_results import CheckResult, in_repository

_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}
_DATA = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY = _DATA | str.maketrans({":": "%3A", ",": "%2C"})


def annotations(result: CheckResult) -> Iterator[str]:
    for finding in (*result.report.findings, *result.shortfall):
        yield _annotation(finding, result.details(finding))


def unread_annotations(unread: Iterable[Problem]) -> Iterator[str]:
    for problem in unread:
        note = problem._replace(message=f"not read: {problem.message}", severity="note")
        yield _annotation(Finding.of(note), [plain(problem.help)])


def _annotation(finding: Finding, details: list[str]) -> str:
    properties = {
        "file": plain(in_repository(finding.position.file).as_posix()),
        "line": finding.line,
        "col": finding.column,
        "title": f"stateward {finding.code}",
    }
    given = (f"{k}={str(v).translate(_PROPERTY)}" for k, v in properties.items() if v)
    data = "\n".join((plain(finding.message), *details)).translate(_DATA)
    return f"::{_COMMANDS[finding.severity]} {','.join(given)}::{data}"


def inert(line: str) -> str:
    """A line that a runner will only print: it obeys `::` at the start, and `##[` anywhere."""
    return re.sub(r"\A(\s*+)::", r"\1\\x3a:", line).replace("##[", r"##\x5b")
