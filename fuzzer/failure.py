"""What a fuzz run found, and how that is told."""

import json
from collections.abc import Container, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from ..checker.report import Finding
from ..spec.model.definition import Value
from ..spec.model.durations import format_duration
from ..spec.model.script import Line, Script, script_rows
from ..spec.printing import json_value, show_value
from .coverage import Coverage
from .generate.kinds import CONVENTIONS, KINDS
from .interrupt.crashes import CrashPoint
from .interrupt.races import Schedule
from .naming import taken_apart
from .options import Options

MISSED_DEADLINE = "a deadline that was due"  # as a subject: any request can show it


class Damage(IntEnum):
    """What a failure does, the worst first."""

    STATE = 0
    DATA = 1
    EXTRA_ACTION = 2
    LOST_ACTION = 3
    BREAKDOWN = 4  # an exception, a hang or a deadlock
    ORDER = 5  # of the actions
    ANSWER = 6


class Sight(NamedTuple):
    """What one side did with a line, or with two at once."""

    words: tuple[str, ...]
    oks: tuple[bool, ...]
    state: tuple[str, ...]
    actions: tuple[str, ...] | None
    recalled: tuple[tuple[str, str], ...] = ()  # each deferred event that got an answer, and which
    data: tuple[tuple[str, Value], ...] = ()
    repeated: tuple[str, ...] = ()  # actions that ran again under an old key, and do not count

    def without(self, known: Container[object]) -> "Sight":
        """Of instances, which may be many, only what is not `known`."""
        state = (s for s in self.state if s not in known or not taken_apart(s)[0])
        data = (d for d in self.data if d not in known or not taken_apart(d[0])[0])
        return self._replace(state=tuple(state), data=tuple(data))

    def __str__(self) -> str:
        ran = f"; runs {', '.join(self.actions)}" if self.actions else ""
        then = "".join(f", then {event} {outcome}" for event, outcome in self.recalled)
        data = "".join(f", {name}={show_value(value)}" for name, value in self.data)
        state = ", ".join(self.state)
        return f"{' and '.join(self.words)}{then[:200]}: {state[:200]}{data[:200]}{ran[:200]}"


class Moment(NamedTuple):
    lines: tuple[Line, ...]
    expected: tuple[Sight, ...]  # one for each order
    actual: Sight | None  # None: the target never answered
    has_died: bool = False  # the first time that it was sent


class Disturbance(NamedTuple):
    """What happens to one line. Without one, two requests at once are sent one after the other."""

    line: int  # for a race, the first of the two
    how: Schedule | CrashPoint


@dataclass(frozen=True)
class Failure:
    kind: str
    message: str
    history: Script
    moments: tuple[Moment, ...] = ()
    where: str = ""  # the target's own traceback
    harms: tuple[Damage, ...] = (Damage.STATE,)
    subject: str = ""
    events: tuple[str, ...] = ()  # those that failed, raced or died
    request_kinds: tuple[str, ...] = ()  # of the request that failed
    disturbance: Disturbance | None = None
    statements: tuple[tuple[str, ...], ...] = ()  # a table of those that raced or died
    doubt: str = ""  # what in the set-up may be its cause
    has_hung: bool = False

    @property
    def script(self) -> list[dict[str, Value]]:
        return script_rows(self.history)

    @property
    def has_crash(self) -> bool:
        return self.disturbance is not None and isinstance(self.disturbance.how, CrashPoint)

    @property
    def convention(self) -> str | None:
        return next((kind for kind in self.request_kinds if kind in CONVENTIONS), None)

    @property
    def identity(self) -> Hashable:
        """The same for failures that one mistake is likely to have caused."""
        if self.subject == MISSED_DEADLINE:
            return self.subject, Damage.EXTRA_ACTION in self.harms
        if self.convention:
            return self.convention, self.harms[0] is Damage.ANSWER
        if (
            self.disturbance and self.harms[0] <= Damage.DATA
        ):  # either may be the write that is lost
            return self.events, self.has_crash
        return self.events, self.has_crash, self.harms[0], self.subject

    @property
    def cause(self) -> Hashable:
        """The same for races or crashes of any events that do the same harm in the same code."""
        if not self.statements:
            return self.identity
        places = frozenset(row[-1] for row in self.statements)
        return self.has_crash, self.harms[0], self.subject, places

    def is_echo_of(self, other: "Failure") -> bool:
        """Whether it is only a wrong answer, in a situation in which `other` does damage."""
        ours, theirs = ((f.events, f.has_crash, f.request_kinds) for f in (self, other))
        return (
            ours == theirs and self.harms[0] is Damage.ANSWER and other.harms[0] < Damage.BREAKDOWN
        )

    @property
    def rank(self) -> tuple[int, ...]:
        """Damage comes first, then what only breaks down, and last what only answers wrongly."""
        gravity = max(self.harms[0], Damage.LOST_ACTION)
        return gravity, bool(self.convention), self.harms[0], len(self.history.lines)

    def timeline(self) -> Iterator[str]:
        if not self.moments:
            return
        rows: list[tuple[str, ...]] = []
        for number, (lines, expected, actual, has_died) in enumerate(_abridged(self.moments), 1):
            sight, *others = list(dict.fromkeys(map(str, expected))) or [""]
            mark = ">" if number == len(self.moments) else ""
            at, request = format_duration(lines[0].at or 0), describe(lines[0], True)
            if has_died:
                rows.append(("", at, request, "", "dies"))
            rows.append((mark, at, request, sight, str(actual or self.kind)))
            for line in lines[1:]:
                orders = "".join(f"or {other}" for other in others)
                rows.append(("", "", f"and at once {describe(line, True)}", orders, ""))
        if any(moment.expected for moment in self.moments):
            rows.insert(0, ("", "at", "request", "expected", "actual"))
        else:  # the executor, with no target
            rows = [("", "at", "request", "answer"), *((*row[:3], row[4]) for row in rows)]
        yield from _table(rows)
        if self.statements:
            yield from ("", *_table([("", *row) for row in self.statements]))

    def hints(self) -> Iterator[str]:
        if self.doubt:
            yield f"note: {self.doubt}"
        for kind in self.request_kinds[:1]:
            yield f"this is {KINDS[kind]}; if that is not for your code to handle, --skip {kind}"
            if kind == "wrong-sender":
                yield "or check `request.by` in the target, as the code in front of yours does"

    def pytest(self, definition: str, target: str | None, only_rules: bool) -> Iterator[str]:
        """A test that fails until the fault is mended. `target` is `module:Factory`."""
        module, _, name = (target or "").rpartition(":")
        yield "import stateward"
        if module:
            yield f"from {module} import {name.partition('.')[0]}"
        yield from ("", "", f"def test_{self.kind.replace('-', '_')}():", "    script = [")
        yield from (f"        {row!r}," for row in self.script)
        yield "    ]"
        wanted = {
            f"target={name}": name,
            "replay=script": True,
            "crashes=True": self.has_crash,
            "only_rules=True": only_rules,
        }
        arguments = ", ".join(argument for argument, is_wanted in wanted.items() if is_wanted)
        yield f"    stateward.fuzz({definition}, {arguments})"

    def to_json(self) -> dict[str, Value]:
        return {
            "kind": self.kind,
            "message": self.message,
            "script": self.script,
            "skip": list(self.request_kinds),
            "crashes": self.has_crash,
        }


def describe(line: Line, fully: bool = False) -> str:
    if line.event is None:
        return "tick"
    details = [f"{name}={show_value(value)}" for name, value in line.payload.items()]
    if fully:
        details += line.tokens
        details += [name for name, holds in line.guards.items() if holds]
    return f"{line.title} ({', '.join(details)})" if details else line.title


def _abridged(moments: Iterable[Moment]) -> Iterator[Moment]:
    """Without what is right about an instance, and is as it was a line before."""
    last: list[object] = []
    for moment in moments:
        if not (moment.expected and moment.actual):
            yield moment
            continue
        each = [(*one.state, *one.data) for one in (moment.actual, *moment.expected)]
        known, last = [old for old in last if all(old in new for new in each)], [*each[0]]
        expected = tuple(one.without(known) for one in moment.expected)
        yield moment._replace(expected=expected, actual=moment.actual.without(known))


def _table(rows: Iterable[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()


@dataclass(frozen=True)
class FuzzReport:
    options: Options = field(repr=False)
    examples: int
    steps: int  # lines played before any shrinking
    coverage: Coverage
    failures: tuple[Failure, ...] = ()  # the most harmful first
    findings: tuple[Finding, ...] = ()  # with no target: all that were met, warnings too
    notes: tuple[str, ...] = ()  # what else was tried, and what was left out

    @property
    def seed(self) -> int | None:
        return self.options.seed

    @property
    def failure(self) -> Failure | None:
        return next(iter(self.failures), None)

    @property
    def ok(self) -> bool:
        return not self.failures

    def explain(self, definition: str, target: str | None) -> Iterator[str]:
        """The failures, for a person. `definition` is Python source for the file."""
        for number, failure in enumerate(self.failures):
            if number:
                yield ""
            yield f"failure[{failure.kind}]: {failure.message}"
            yield from failure.where.splitlines()
            if failure.kind in ("crash", "hang") and not failure.moments:
                continue  # it happened at creation, so there is no history to show
            yield from ("", *failure.timeline(), "")
            if hints := list(failure.hints()):
                yield from (*hints, "")
            switches = {"--crashes": failure.has_crash, "--only-rules": self.options.only_rules}
            others = "".join(f" {switch}" for switch, is_on in switches.items() if is_on)
            yield f"as a script, for --replay{f' with{others}' if others else ''}:"
            yield from (f"  {json.dumps(row)}" for row in failure.script or [{}])
            if not number:
                test = failure.pytest(definition, target, self.options.only_rules)
                yield from ("", "as a test:", "", *test, *[""] * (len(self.failures) > 1))

    def to_json(self) -> dict[str, Value]:
        return {
            "version": 1,
            "ok": self.ok,
            "seed": self.seed,
            "examples": self.examples,
            "steps": self.steps,
            "coverage": self.coverage.to_json(),
            "failure": self.failure and self.failure.to_json(),
            "failures": [failure.to_json() for failure in self.failures],
            "findings": [
                json_value(f.to_json()) | {"script": script_rows(f.run.script)}
                for f in self.findings
                if f.run
            ],
            "notes": list(self.notes),
        }


class FuzzError(AssertionError):
    """A generated history went wrong."""

    def __init__(self, text: str, report: FuzzReport) -> None:
        super().__init__(text)
        assert report.failure
        self.report, self.failure = report, report.failure
