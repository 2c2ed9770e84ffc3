"""A check's results as SARIF 2.1.0, within the subset that GitHub code scanning reads."""

import json
import os
from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from ...checker.findings.pages import page
from ...checker.report import Finding
from ...checker.traces.phrases import in_one_line
from ...spec.problems import Position
from ..common import plain
from .check_results import CUT_SHORT, INCOMPLETE, CheckResult, CheckResults, in_repository

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_LONGEST_FLOW = 1000  # GitHub shows no more, and refuses a whole file for one far longer

Json = dict[str, Any]


def sarif(results: CheckResults) -> str:
    found = [(r, f) for r in results.each for f in (*r.report.findings, *r.shortfall)]
    codes = sorted({finding.code for _, finding in found})
    seen = Counter[str]()
    entries = []
    for result, finding in found:
        seen[identity := _identity(result, finding)] += 1
        entries.append(
            _result(result, finding)
            | {"ruleIndex": codes.index(finding.code)}
            | {"partialFingerprints": {"stateward/v1": f"{identity}:{seen[identity]}"}}
        )
    notices = list(_notices(results))
    driver = {"name": "stateward", "version": version("stateward"), "rules": [*map(_rule, codes)]}
    invocation = {
        "executionSuccessful": all(notice["level"] != "error" for notice in notices),
        "exitCode": results.status,
        "toolExecutionNotifications": notices,
    }
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "columnKind": "unicodeCodePoints",
        "results": entries,
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2)


def _rule(code: str) -> Json:
    if found := page(code):
        title, help = found.title, {"text": found.text, "markdown": found.markdown}
    elif code == INCOMPLETE:
        title = "The search stopped before it had explored every run"
        help = {"text": "This is not a pass: what was not explored may hold errors."}
    else:
        title, help = code, {"text": "The message gives the cause and a fix."}
    described = {"shortDescription": {"text": title}, "fullDescription": {"text": title}}
    return {"id": code, **described, "help": help}


def _result(result: CheckResult, finding: Finding) -> Json:
    flows = [{"threadFlows": [{"locations": list(_flow(result, finding))}]}]
    return {
        "ruleId": finding.code,
        "level": finding.severity,
        "message": _message(finding.message, *result.details(finding)),
        "locations": [_location(finding.position)],
    } | ({"codeFlows": flows} if finding.trace else {})


def _flow(result: CheckResult, finding: Finding) -> Iterator[Json]:
    texts = in_one_line(finding.trace, result.is_system, finding.code == "stale-applied")
    steps, half = list(enumerate(zip(finding.trace, texts, strict=True), 1)), _LONGEST_FLOW // 2
    steps[half:-half] = []
    for number, (step, text) in steps:
        location = _location(step.position or finding.position) | {"message": _message(text)}
        yield {"location": location, "executionOrder": number}


def _identity(result: CheckResult, finding: Finding) -> str:
    """Free of lines and traces, so that an alert outlives edits around it."""
    report = result.report
    what = (finding.code, finding.machine, finding.subject or finding.message)
    return sha256(json.dumps([_uri(report.file), report.name, *what]).encode()).hexdigest()[:32]


def _notices(results: CheckResults) -> Iterator[Json]:
    for result in results.each:
        said = [("error", finding.message) for finding in result.shortfall]
        said += [("note", remark) for remark in result.remarks(results.settings)]
        if result.report.name is None:
            said.append(("error", f"{result.report.file} cannot be loaded"))
        for level, text in said:
            where = [_location(result.position)]
            yield {"level": level, "message": _message(text), "locations": where}
    for problem in results.passed_over.unread:
        why = _message(f"not read: {problem.message}", problem.help)
        yield {"level": "warning", "message": why, "locations": [_location(problem.position)]}
    if results.interrupted:
        yield {"level": "error", "message": _message(CUT_SHORT)}


def _message(*lines: str) -> Json:
    """In SARIF, braces mark a placeholder and `[text](target)` a link."""
    text = "\n".join(map(plain, lines)).replace("{", "{{").replace("}", "}}")
    if "](" in text:
        text = text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")
    return {"text": text}


def _location(position: Position) -> Json:
    region = {"startLine": position.line or 1, "startColumn": position.column or 1}
    return {
        "physicalLocation": {"artifactLocation": {"uri": _uri(position.file)}, "region": region}
    }


def _uri(file: str) -> str:
    path = in_repository(file)
    return path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))
