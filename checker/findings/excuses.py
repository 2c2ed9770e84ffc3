"""An error is something that its author would mend. In another notation, some findings are not."""

from collections.abc import Collection
from dataclasses import replace

from ...spec.dialect import Excuse, resting_on
from ...spec.model.definition import Machine
from ..report import Finding


def excused(finding: Finding, excuse: Excuse | None) -> Finding:
    if excuse is None or finding.severity != "error":
        return finding
    return replace(finding, severity=excuse.severity, message=f"{finding.message}; {excuse.reason}")


def of_guards(
    machine: Machine, code: str, guards: Collection[str], may_change: bool = False
) -> Excuse | None:
    """For a finding that rests on the verdicts of `guards`, whose code is not known.

    `may_change`: the step runs actions, which may settle a verdict that it takes to be open.
    """
    if not (machine.dialect and machine.dialect.guards_are_code and guards):
        return None
    if len(guards) > 1:
        return resting_on(code, guards)
    reason = f"that is so only if the actions on the way leave `{min(guards)}` as it is"
    return Excuse(code, "warning", reason) if may_change else None
