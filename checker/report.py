"""What a check reports."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from ..spec.model.definition import Allowance, Value
from ..spec.model.script import Script
from ..spec.printing import json_value
from ..spec.problems import Position, Problem, Severity

_ORDER = {"error": 0, "warning": 1, "note": 2}


@dataclass(frozen=True)
class TraceStep:
    kind: str  # send, deliver, redeliver, lose, deadline, or always
    machine: str
    event: str | None = None  # for a deadline, its duration or variable
    by: str | None = None
    sender: str | None = None  # `by`, numbered if there are several of it
    outcome: str | None = None
    source: tuple[str, ...] = ()
    target: tuple[str, ...] = ()
    actions: tuple[str, ...] = ()
    payload: Mapping[str, Value] = field(default_factory=dict)
    guards: Mapping[str, bool] = field(default_factory=dict)
    assumes: tuple[str, ...] = ()
    sends: tuple[str, ...] = ()
    failed: tuple[str, ...] = ()  # the actions that go on to fail
    stale: bool = False
    sent_at: int | None = None  # for what was in flight or is a copy: the index of its first step
    position: Position | None = field(default=None, compare=False)  # of its transition or state
    recalled: tuple["TraceStep", ...] = ()  # the deferred messages that got an answer in it
    at: float = 0.0  # seconds since creation
    spawns: tuple[str, ...] = ()  # the addresses of the instances that it makes
    repeats: tuple[int, int] | None = None  # so many steps, up to this, come so many more times
    taken: tuple[int, ...] = field(default=(), compare=False)  # among its machine's transitions

    def to_json(self) -> dict[str, Value]:
        head = {"kind": self.kind, "machine": self.machine}
        head["after" if self.kind == "deadline" else "event"] = self.event or ""
        found: dict[str, Value] = {**head, "by": self.by, "outcome": self.outcome}
        found |= {"sender": self.sender if self.sender != self.by else None, "stale": self.stale}
        found |= {"with": json_value(dict(self.payload)), "guards": dict(self.guards)}
        found |= {
            name: list(getattr(self, name)) for name in ("assumes", "sends", "spawns", "failed")
        }
        found["repeats"] = self.repeats and dict(zip(("steps", "times"), self.repeats, strict=True))
        found["recalled"] = [step.to_json() for step in self.recalled]
        moved = {"from": [*self.source], "to": [*self.target], "actions": [*self.actions]}
        given = {key: value for key, value in found.items() if value}
        return given | {"at": self.at} | (moved if self.source else {})


class Trace(NamedTuple):
    steps: tuple[TraceStep, ...] = ()
    assumes: tuple[str, ...] = ()  # of wide values. A finding's trace assumes nothing
    script: Script = Script()  # the same run, for the executor
    inputs: tuple[tuple[str, Value], ...] = ()
    start: tuple[tuple[str, tuple[str, ...]], ...] = ()  # each machine's states before step 1
    until: float | None = None  # it shows the finding only once nothing has happened until then


class Mishap(StrEnum):
    LOSS = "loss"
    COPY = "copy"
    OVERTAKING = "overtaking"
    FAILURE = "failure"  # of an action
    CROSSING = "crossing"  # a message arrives after its machine has moved on
    HASTE = "haste"  # a machine moves on while a message is on its way to it
    DESIGN = "design"  # nothing out of the ordinary


class Blame(NamedTuple):
    """Where a trace goes wrong."""

    step: int  # from 1
    mishap: Mishap
    cause: str

    def is_early_deadline(self, steps: Sequence[TraceStep]) -> bool:
        """It fires while the message that would have stopped it is on its way."""
        return self.mishap is Mishap.HASTE and steps[self.step - 1].kind == "deadline"


class Waiter(NamedTuple):
    machine: str
    state: str


class Wait(NamedTuple):
    place: Waiter
    text: str
    on: tuple[Waiter, ...]  # the other machines or regions that could end it


def is_deadlock(waits: Sequence[Wait]) -> bool:
    """Whether some wait for one another."""
    left = {wait.place: wait.on for wait in waits}
    while free := [place for place, on in left.items() if left.keys().isdisjoint(on)]:
        left = {place: on for place, on in left.items() if place not in free}
    return bool(left)


class Repair(NamedTuple):
    """YAML to paste into states, or with no states at the top of the machine."""

    advice: str
    snippet: str = ""
    states: tuple[str, ...] = ()  # paths
    under: tuple[str, ...] = ()  # the keys that lead from there to where it goes
    replaces: str = ""  # a key whose place it takes
    machine: str | None = None  # None: the finding's own, or the top of the file
    file: str | None = None


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    machine: str | None
    subject: str
    message: str
    position: Position
    repairs: tuple[Repair, ...] = ()
    states: tuple[str, ...] = ()
    run: Trace | None = None
    steps: tuple[str, ...] = ()  # of a pipeline
    blame: Blame | None = None
    waits: tuple[Wait, ...] = ()
    doubts: tuple[str, ...] = ()  # the bounds that it rests on
    proved: bool = False  # with its snippets it is gone, and no error is new
    guesses: tuple[str, ...] = ()  # the business decisions in them

    @classmethod
    def of(cls, problem: Problem) -> "Finding":
        repairs = (Repair(problem.help),) if problem.help else ()
        code, message, position, _, severity, subject = problem
        return cls(code, severity, None, subject, message, position, repairs)

    @property
    def identity(self) -> tuple[str, str | None, str]:
        return self.code, self.machine, self.subject

    @property
    def causes(self) -> list[str]:
        """What went wrong, and who is left waiting for whom."""
        blamed = [f"at step {self.blame.step}, {self.blame.cause}"] if self.blame else []
        deadlock = ["this is a deadlock: they wait for one another"] * is_deadlock(self.waits)
        return [*blamed, *(wait.text for wait in self.waits), *deadlock, *self.doubts]

    @property
    def trace(self) -> tuple[TraceStep, ...]:
        return self.run.steps if self.run else ()

    @property
    def assumes(self) -> tuple[str, ...]:
        return self.run.assumes if self.run else ()

    @property
    def help(self) -> str:
        return "\n".join(line for r in self.repairs for line in (r.advice, r.snippet) if line)

    @property
    def line(self) -> int | None:
        return self.position.line or None

    @property
    def column(self) -> int | None:
        return self.position.column or None

    def to_json(self) -> dict[str, Value]:
        names = ("code", "severity", "machine", "subject", "message", "help", "line", "column")
        return {name: getattr(self, name) for name in names} | {
            "file": self.position.file,
            "states": list(self.states),
            **({"steps": list(self.steps)} if self.steps else {}),
            "trace": [step.to_json() for step in self.trace],
            **({"until": self.run.until} if self.run and self.run.until else {}),
            "assumes": list(self.assumes),
            "inputs": json_value(dict(self.run.inputs)) if self.run else {},
            "blamed_step": self.blame.step if self.blame else None,
            "causes": self.causes,
            "proved": self.proved,
            "guesses": list(self.guesses),
        }

    def __str__(self) -> str:
        return f"{self.position}: {self.severity}[{self.code}]: {self.message}"


Fails = Callable[[Finding], bool]  # whether a finding fails the check


def is_error(finding: Finding) -> bool:
    return finding.severity == "error"


def in_order(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(
        sorted(findings, key=lambda f: (_ORDER[f.severity], f.position, f.code, f.subject))
    )


def unused_allowance(entry: Allowance) -> Finding:
    message = f"this `allow` entry for `{entry.code}` matches no finding"
    repairs = (Repair("remove it, or mend its `subject`, `machine` or `states`"),)
    subject = entry.subject or entry.code
    return Finding(
        "unused-allow", "warning", entry.machine, subject, message, entry.position, repairs
    )


@dataclass(frozen=True)
class Report:
    file: str
    name: str | None  # None: the file could not be loaded
    findings: tuple[Finding, ...]
    complete: bool = False
    bounded: bool = False  # a full queue held some step back
    approximate: bool = False  # a finding about what never happens may have been missed
    states: int = 0
    stopped: str | None = None  # why it is not complete
    faults: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # for each sender
    assumed_reliable: tuple[str, ...] = ()  # the senders that declare no `delivery`, and got none
    allowed: int = 0  # findings that `allow` accepted
    steps: int = 0  # of a pipeline, which has no states
    superseded: tuple[str, ...] = ()  # the facts that `ordered_by` can drop as out of date
    approximations: tuple[str, ...] = ()  # why it is approximate
    every_amount: bool = False  # wide values were unknowns, so no amount breaks what passed
    max_delays: Mapping[str, float] = field(default_factory=dict)  # that senders promise
    many: Mapping[str, int] = field(default_factory=dict)  # how many instances were tried
    lacks_instances: bool = False  # and some run would make more

    @property
    def ok(self) -> bool:
        """The search is complete and found no error."""
        return self.complete and not any(map(is_error, self.findings))

    def to_json(self) -> dict[str, Value]:
        names = (
            "file",
            "name",
            "complete",
            "bounded",
            "approximate",
            "states",
            "stopped",
            "allowed",
        )
        return {name: getattr(self, name) for name in names} | {
            **({"steps": self.steps} if self.steps else {}),
            "faults": {sender: list(faults) for sender, faults in self.faults.items()},
            "assumed_reliable": list(self.assumed_reliable),
            "superseded": list(self.superseded),
            "approximations": list(self.approximations),
            "every_amount": self.every_amount,
            "many": dict(self.many),
            "max_delays": dict(self.max_delays),
            "findings": [finding.to_json() for finding in self.findings],
        }
