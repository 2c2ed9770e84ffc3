"""What one `check` found, under the project's severities: the input of every format."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import click

from ...checker.report import Finding, Repair, Report, in_order
from ...checker.traces.phrases import count
from ...spec.loading.discover import PassedOver
from ...spec.problems import Position, Problem
from ..baseline import Baseline
from ..common import plain, problem_json
from ..settings import Level, Settings
from .check_text import finding_lines, report_lines

INCOMPLETE = "incomplete"
CUT_SHORT = "interrupted: any further definitions were not checked"


class CheckResult(NamedTuple):
    """Of one definition, or of a file that cannot be loaded."""

    report: Report
    position: Position
    is_system: bool = False
    scripts: Sequence[Mapping[str, str | None]] = ()  # for each finding, what became of its trace
    turned_off: Mapping[str, int] = {}
    lowered: Sequence[str] = ()  # the codes that would have been errors
    old: int = 0  # findings that the baseline holds

    def graded(self, severity: Mapping[str, Level]) -> "CheckResult":
        if self.report.name is None or not severity:
            return self
        kept, off, lowered = list[Finding](), Counter[str](), set[str]()
        for finding in self.report.findings:
            level = severity.get(finding.code, finding.severity)
            if level == "off":
                off[finding.code] += 1
                continue
            kept.append(replace(finding, severity=level))
            if finding.severity == "error" != level:
                lowered.add(finding.code)
        report = replace(self.report, findings=in_order(kept))
        return self._replace(report=report, turned_off=off, lowered=sorted(lowered))

    @property
    def shortfall(self) -> tuple[Finding, ...]:
        """An incomplete search as a finding, for the formats in which no finding means a pass."""
        if self.report.name is None or self.report.complete:
            return ()
        name, why = self.report.name, self.report.stopped
        message = f"the search of `{name}` is incomplete, so there may be more to find: {why}"
        fix = Repair("raise the limit that stopped it, or narrow the ranges of the data")
        return (Finding(INCOMPLETE, "error", None, name, message, self.position, (fix,)),)

    def remarks(self, settings: Settings) -> Iterator[str]:
        if off := [f"{code} ({number:,})" for code, number in self.turned_off.items()]:
            yield f"turned off in {settings.file}: {', '.join(off)}"
        if self.old:
            yield f"in the baseline: {count(self.old, 'finding')}"
        if self.lowered:
            yield f"lowered from error in {settings.file}: {', '.join(self.lowered)}"

    def lines(self, settings: Settings) -> Iterator[str]:
        yield from report_lines(self.report, self.is_system, settings.strict, self.scripts)
        yield from (plain(f"  {remark}") for remark in self.remarks(settings))

    def details(self, finding: Finding) -> list[str]:
        """The trace and the help, without the heading and the position."""
        return [click.unstyle(line)[2:] for line in finding_lines(finding, self.is_system)][2:]

    def to_json(self) -> dict[str, object]:
        found = self.report.to_json()
        findings = [f | script for f, script in zip(found["findings"], self.scripts, strict=True)]
        off = {"turned_off": dict(self.turned_off)} if self.turned_off else {}
        old = {"in_baseline": self.old} if self.old else {}
        return found | off | old | {"findings": findings}


@dataclass
class CheckResults:
    settings: Settings
    passed_over: PassedOver = field(default_factory=PassedOver)
    baseline: Baseline | None = None
    each: list[CheckResult] = field(default_factory=list)
    interrupted: bool = False
    old_unloaded: list[str] = field(default_factory=list)  # files whose errors the baseline holds

    def sifted(self, raw: CheckResult) -> CheckResult | None:
        """Graded, and without what the baseline holds. None if that leaves nothing of it."""
        result = raw.graded(self.settings.severity)
        if self.baseline is None:
            return result
        report = replace(result.report, findings=self.baseline.sift(result.report))
        if report.name is None and not report.findings:
            self.old_unloaded.append(report.file)
            return None
        old = len(result.report.findings) - len(report.findings)
        return result._replace(report=report, old=old)

    @property
    def newly_unread(self) -> list[Problem]:
        unread, baseline = self.passed_over.unread, self.baseline
        return [problem for problem in unread if not (baseline and baseline.holds_unread(problem))]

    @property
    def tally(self) -> dict[str, int]:
        """Of definitions; `not_loaded` counts files."""
        checked = [result.report for result in self.each if result.report.name is not None]
        failed = [report for report in checked if any(map(self.settings.fails, report.findings))]
        unloaded = [result.report.file for result in self.each if result.report.name is None]
        unloaded += self.old_unloaded
        return {
            "checked": len(checked),
            "failed": len(failed),
            "incomplete": sum(not report.complete for report in checked),
            "not_loaded": sum(not is_folder for is_folder in map(os.path.isdir, unloaded)),
            "not_read": len(self.passed_over.unread),
        }

    def to_json(self) -> dict[str, object]:
        unread = (problem._replace(severity="note") for problem in self.passed_over.unread)
        return {
            "version": 1,
            "results": [result.to_json() for result in self.each],
            "not_read": list(map(problem_json, unread)),
            "fixtures": self.passed_over.fixtures,
            "summary": self.tally,
        }

    @property
    def status(self) -> int:
        reports = [result.report for result in self.each]
        if any(report.name is None for report in reports):
            return 2
        if any(self.settings.fails(finding) for report in reports for finding in report.findings):
            return 1
        is_short = self.interrupted or (self.settings.strict and self.newly_unread)
        return 3 if is_short or not all(report.complete for report in reports) else 0


def in_repository(file: str) -> Path:
    """The path by which a code host knows a file, wherever `check` runs. Absolute if outside."""
    here = Path.cwd()
    workspace = os.environ.get("GITHUB_WORKSPACE")  # a checkout made without git has no .git
    folders = (here, *here.parents)
    root = next((f for f in folders if str(f) == workspace or (f / ".git").exists()), here)
    path = Path(os.path.realpath(file))
    return path.relative_to(root) if path.is_relative_to(root) else path
