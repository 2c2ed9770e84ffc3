"""Findings that a `stateward-allow` comment accepts."""

from collections.abc import Iterable
from dataclasses import replace

from ...spec.language.claims import ADVICE
from ...spec.model.definition import Spec
from ...spec.tree import AllowComment
from ..report import Finding, Repair, Report, in_order


def without_accepted(report: Report, spec: Spec, advice: bool = False) -> Report:
    """`advice`: apply the comments about advice, and not the others."""
    comments = [comment for comment in spec.comments if (comment.code in ADVICE) == advice]
    if not comments:
        return report
    left = [f for f in report.findings if not any(_accepts(c, f) for c in comments)]
    idle = [c for c in comments if not any(_accepts(c, f) for f in report.findings)]
    findings = in_order([*left, *_unused(idle if report.complete else ())])
    allowed = report.allowed + len(report.findings) - len(left)
    return replace(report, findings=findings, allowed=allowed)


def _accepts(comment: AllowComment, finding: Finding) -> bool:
    if comment.code != finding.code:
        return False
    if comment.subject:
        return comment.subject == finding.subject
    file, line, _ = finding.position
    return file == comment.position.file and line == comment.next_line


def _unused(comments: Iterable[AllowComment]) -> list[Finding]:
    fix = Repair("remove it, put it just above the finding's line, or name the subject")
    return [
        Finding(
            "unused-allow",
            "warning",
            None,
            comment.subject or comment.code,
            f"this comment for `{comment.code}` matches no finding",
            comment.position,
            (fix,),
        )
        for comment in comments
        if not comment.is_shared  # it may be meant for another machine on that line
    ]
