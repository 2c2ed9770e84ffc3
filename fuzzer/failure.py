"""What a fuzz run found, and how that is told."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ..checker.report import Finding
from ..spec.model.definition import Value
from ..spec.model.durations import format_duration
from ..spec.model.script import Line, Script, script_rows
from ..spec.printing import json_value, show_value
from .coverage import Coverage


class Sight(NamedTuple):
    """What one side did with a line, or with two at once."""

    words: tuple[str, ...]
    oks: tuple[bool, ...]
    state: tuple[str, ...]
    actions: tuple[str, ...] | None
    recalled: tuple[tuple[str, str], ...] = ()  # each deferred event that got an answer, and which

    def __str__(self) -> str:
        ran = f"; runs {', '.join(self.actions)}" if self.actions else ""
        then = "".join(f", then {event} {outcome}" for event, outcome in self.recalled)
        return f"{' and '.join(self.words)}{then[:200]}: {', '.join(self.state)[:200]}{ran[:200]}"


class Moment(NamedTuple):
    lines: tuple[Line, ...]
    expected: tuple[Sight, ...]  # one for each order
    actual: Sight | None  # None: the target never answered


@dataclass(frozen=True)
class Failure:
    kind: str
    message: str
    history: Script
    moments: tuple[Moment, ...] = ()
    where: str = ""  # the target's own traceback

    @property
    def script(self) -> list[dict[str, Value]]:
        return script_rows(self.history)

    def timeline(self) -> Iterator[str]:
        if not self.moments:
            return
        rows: list[tuple[str, ...]] = []
        for number, (lines, expected, actual) in enumerate(self.moments, 1):
            sight, *others = list(dict.fromkeys(map(str, expected))) or [""]
            mark = ">" if number == len(self.moments) else ""
            at = format_duration(lines[0].at or 0)
            rows.append((mark, at, describe(lines[0], True), sight, str(actual or self.kind)))
            for line in lines[1:]:
                orders = "".join(f"or {other}" for other in others)
                rows.append(("", "", f"and at once {describe(line, True)}", orders, ""))
        if any(moment.expected for moment in self.moments):
            rows.insert(0, ("", "at", "request", "expected", "actual"))
        else:  # the executor, with no target
            rows = [("", "at", "request", "answer"), *((*row[:3], row[4]) for row in rows)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            yield "  ".join(map(str.ljust, row, widths)).rstrip()

    def pytest(self, definition: str, target: str | None) -> Iterator[str]:
        """A test that fails until the fault is mended. `target` is `module:Factory`."""
        module, _, name = (target or "").rpartition(":")
        yield "import stateward"
        if module:
            yield f"from {module} import {name.partition('.')[0]}"
        yield from ("", "", f"def test_{self.kind.replace('-', '_')}():", "    script = [")
        yield from (f"        {row!r}," for row in self.script)
        yield "    ]"
        yield f"    stateward.fuzz({definition}, {f'target={name}, ' if name else ''}replay=script)"


def describe(line: Line, fully: bool = False) -> str:
    if line.event is None:
        return "tick"
    details = [f"{name}={show_value(value)}" for name, value in line.payload.items()]
    if fully:
        details += line.tokens
        details += [name for name, holds in line.guards.items() if holds]
    return f"{line.title} ({', '.join(details)})" if details else line.title


@dataclass(frozen=True)
class FuzzReport:
    seed: int | None
    examples: int
    steps: int  # lines played before the first failure
    coverage: Coverage
    failure: Failure | None = None
    findings: tuple[Finding, ...] = ()  # with no target: all that were met, warnings too

    @property
    def ok(self) -> bool:
        return self.failure is None

    def explain(self, definition: str, target: str | None) -> Iterator[str]:
        """The failure, for a person. `definition` is Python source for the file."""
        failure = self.failure
        assert failure
        yield f"failure[{failure.kind}]: {failure.message}"
        yield from failure.where.splitlines()
        if failure.kind in ("crash", "hang") and not failure.moments:
            return  # it happened at creation, so there is no history to show
        yield from ("", *failure.timeline(), "", "as a script, for --replay:")
        yield from (f"  {json.dumps(row)}" for row in failure.script or [{}])
        yield from ("", "as a test:", "", *failure.pytest(definition, target))

    def to_json(self) -> dict[str, Value]:
        failure = self.failure
        return {
            "version": 1,
            "ok": self.ok,
            "seed": self.seed,
            "examples": self.examples,
            "steps": self.steps,
            "coverage": self.coverage.to_json(),
            "failure": failure
            and {"kind": failure.kind, "message": failure.message, "script": failure.script},
            "findings": [
                json_value(f.to_json()) | {"script": script_rows(f.run.script)}
                for f in self.findings
                if f.run
            ],
        }


class FuzzError(AssertionError):
    """A generated history went wrong."""

    def __init__(self, text: str, report: FuzzReport) -> None:
        super().__init__(text)
        assert report.failure
        self.report, self.failure = report, report.failure
