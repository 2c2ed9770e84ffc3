"""What a store keeps of an instance."""

import math
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, NamedTuple

from ..spec.model.addresses import address_of
from ..spec.model.definition import HandlerKind, Value
from ..spec.semantics.counterparts import DeadlineOutline
from ..spec.semantics.deadlines import TOLERANCE, TimedState
from ..spec.semantics.deferral import Kept
from ..spec.semantics.instance import Answer, Instance, Receipt, TakenStep
from ..spec.semantics.requests import Request, explain
from .results import DeferredRequest, HistoryRow
from .values import copy_of

if TYPE_CHECKING:
    from .family import ChildLoader

CLOCK = "clock"  # the `by` of a deadline's move
DAMAGED = "it is damaged"
ANY_TIME = 0.0  # the wake time of a leased action: each tick looks if its process has died


JobStage = Literal["", "offer", "settle"]
KeyedAnswer = tuple[Request, Answer, int]  # a keyed request, its answer, and the version for that


class Job(NamedTuple):
    """An action that is committed but has not succeeded yet."""

    number: int
    machine: str
    action: str
    data: Mapping[str, Value]
    request: Request | None
    due: float  # of the next attempt; while it is leased, when the lease ends
    lease: str | None = None
    batch: int = 0  # shared by the jobs of one step
    optional: bool = False  # queued by a process with no function for it, in case another has one
    failures: int = 0  # attempts that have not succeeded, however they ended
    cuts: int = 0  # those of them whose end nobody saw
    error: str | None = None
    parked: bool = False
    stage: JobStage = ""  # `offer` its task to a worker, or `settle` it with `answer`
    answer: Mapping[str, Value] | None = None
    child: str | None = None  # the id of its instance, if `machine` has many

    @property
    def address(self) -> str:
        return self.machine if self.child is None else address_of(self.machine, self.child)

    def key(self, definition: str, id: str) -> str:
        return idempotency_key(definition, id, self.number, self.action)

    def at_stage(self, stage: JobStage, answer: Mapping[str, Value] | None = None) -> "Job":
        return self._replace(stage=stage, answer=answer, lease=None, due=0.0)


class Backlog(NamedTuple):
    """The rest of a long queue. It is stored in pieces, so that no commit has to write it all."""

    first: int  # the place of its first piece
    end: int
    size: int  # in jobs


class Foreign(NamedTuple):
    """What is stored of a machine and unknown to this definition. The next one may know it."""

    variables: Mapping[str, Value]
    spent: Mapping[int, Sequence[DeadlineOutline]]  # of active states, until they are left


class Child(NamedTuple):
    """One instance of a `many` machine. It is stored beside its record; see `family.py`."""

    timed: TimedState
    results: Mapping[str, Value]  # by action
    foreign: Foreign | None = None
    unsettled: bool = False


class Brood(NamedTuple):
    """What a record itself holds of its children."""

    last: Mapping[str, int]  # for each machine that has any, the highest id that is a number
    wake: float  # none of them has a deadline before this
    is_outdated: bool = False  # another definition wrote them, so `wake` may not hold for this one
    names: Mapping[str, str] = {}  # the new one of each machine that they are stored under


class Which(NamedTuple):
    """Of a record's children. By default, all."""

    machine: str | None = None
    id: str | None = None
    due_by: float | None = None


class Children(NamedTuple):
    rows: Mapping[str, Child]  # by address
    is_current: bool  # the stored record is still the one that they were asked for
    wake: float = math.inf  # the first after `due_by`
    misfit: str = ""


class Offspring(NamedTuple):
    """What a commit does to a record's children."""

    brood: Brood | None
    rows: Mapping[str, Child]
    has_news: bool  # otherwise they are no reason to commit
    are_all: bool  # they replace those that are stored


class OpenTask(NamedTuple):
    job: Job
    worker: str
    opened: float
    deadline: float | None
    then: tuple[Job, ...]  # the rest of its step's actions

    def is_overdue(self, now: float) -> bool:
        return self.deadline is not None and self.deadline <= now + TOLERANCE


@dataclass(slots=True)  # not changed once it is made; a frozen one is slow to make, a tuple to read
class Record:
    """An instance. Its pending actions are part of it, so one revision guards every change."""

    id: str
    revision: int
    machines: Mapping[str, TimedState]
    wake: float  # from when on `tick` has work here
    created: float
    outbox: tuple[Job, ...] = ()
    jobs: int = 0  # how many there have been
    backlog: Backlog | None = None  # the jobs behind those of `outbox`
    foreign: Mapping[str, Foreign] = field(default_factory=dict)
    tasks: tuple[OpenTask, ...] = ()
    results: Mapping[str, Value] = field(default_factory=dict)
    dropped: tuple[DeferredRequest, ...] = ()
    incarnation: int = 0  # tells it from a deleted instance that had its id
    unsettled: bool = False  # a changed definition has given it states whose `always` is untried
    brood: Brood | None = None  # `machines` and `results` have nothing of its children

    @property
    def pending(self) -> int:
        return len(self.outbox) + len(self.tasks) + (self.backlog.size if self.backlog else 0)

    @property
    def only(self) -> TimedState:
        """Of a definition that is one machine."""
        (timed,) = self.machines.values()
        return timed


class Unfit(NamedTuple):
    """A stored instance that this definition cannot open."""

    record: Record  # with no machines
    state: str  # as it is stored
    cause: str

    @property
    def reason(self) -> str:
        fix = (
            "put that back, name its successor with `was`, "
            "or move the instance on under the old definition first"
        )
        if self.cause.startswith(DAMAGED):
            fix = "restore its row from a backup, or delete it"
        return f"the instance `{self.record.id}` cannot be used: {self.cause}; {fix}"


@dataclass(slots=True)
class Work:
    """A working copy of a record, for one transaction."""

    instance: Instance
    now: float
    record: Record  # as it was loaded
    outbox: tuple[Job, ...]
    tasks: tuple[OpenTask, ...]
    results: dict[str, Value]
    later: tuple[Job, ...] = ()  # for the end of the queue, which may be in the backlog
    overdue: Container[int] = ()  # the `id` of each change that was due before anything was asked
    has_caught_up: bool = False
    family: "ChildLoader | None" = None  # if the definition has a `many` machine

    def catch_up(self) -> None:
        """Take the steps that are due."""
        if self.record.unsettled and not self.has_caught_up:
            self.instance.settle(self.now)
        if self.instance.charts.timed:
            self.instance.advance(self.now)
        self.overdue, self.has_caught_up = set(map(id, self.instance.changes)), True

    def qualified(self, job: Job, name: str) -> str:
        return self.instance.charts.at(job.address).qualified(name)

    def keep(self, job: Job, result: Value) -> None:
        if self.family and job.child is not None:
            self.family.keep(job.address, job.action, result)
            return
        name = self.qualified(job, job.action)
        self.results.pop(name, None)
        if result is not None:
            self.results[name] = result

    def task(self, number: int) -> OpenTask | None:
        return next((task for task in self.tasks if task.job.number == number), None)

    def open(self, worker: str, deadline: float | None) -> None:
        """Make a task of the first job."""
        job, *rest = self.outbox
        then = tuple(other for other in rest if other.batch == job.batch)
        self.tasks += (OpenTask(job.at_stage(""), worker, self.now, deadline, then),)
        self.outbox = (job.at_stage("offer"), *(j for j in rest if j.batch != job.batch))

    def close(self, task: OpenTask, answer: Mapping[str, Value]) -> None:
        self.forget(task)
        self.later += (task.job.at_stage("settle", answer), *task.then)

    def forget(self, task: OpenTask) -> None:
        self.tasks = tuple(other for other in self.tasks if other is not task)


def wake_time(deadline: float, outbox: tuple[Job, ...], tasks: tuple[OpenTask, ...]) -> float:
    for task in tasks:
        deadline = deadline if task.deadline is None else min(deadline, task.deadline)
    if not outbox or outbox[0].parked:
        return deadline
    return min(deadline, ANY_TIME if outbox[0].lease else outbox[0].due)


def after_leaving(
    foreign: Mapping[str, Foreign], changes: Sequence[TakenStep]
) -> dict[str, Foreign]:
    """A state that is left arms all its deadlines again, those of other definitions too."""
    kept = dict(foreign)
    for change in changes:
        if (own := kept.get(name := change.chart.address)) and own.spent:
            left = {state for microstep in change.step.microsteps for state in microstep.exits}
            kept[name] = own._replace(spent={s: d for s, d in own.spent.items() if s not in left})
    return kept


def idempotency_key(definition: str, id: str, number: int, action: str) -> str:
    """`definition` is the name in the store, which a rename keeps."""
    return f"{definition}:{id}:{number}:{action}"


def receipt_of(reply: KeyedAnswer) -> Receipt:
    request, answer, version = reply
    return Receipt(request.content(), answer._replace(version=version))


def in_turn(wake: float) -> float:
    """A tick takes the oldest first. An action that may have killed its process comes last."""
    return math.inf if wake == ANY_TIME else wake


def deferred_request(kept: Kept) -> DeferredRequest:
    event, by, payload, key, _, _ = kept.request
    return DeferredRequest(event, by, key, copy_of(payload), kept.at)


def recalled(changes: Iterable[TakenStep]) -> tuple[DeferredRequest, ...]:
    """The deferred requests that have got their final answer."""
    found: tuple[DeferredRequest, ...] = ()
    for chart, step, _, _, _, kept in changes:
        if kept:
            answered = replace(
                deferred_request(kept),
                outcome=step.outcome,
                state=",".join(chart.names(step.after.active)),
                actions=step.actions,
                detail=explain(chart, step, kept.message),
            )
            found += (answered,)
    return found


def history_rows(id: str, change: TakenStep) -> Iterator[HistoryRow]:
    """One row for each move of a step, so that every pair in a history is in the table."""
    chart, step, at, version, request, _ = change
    clock = CLOCK if step.chosen and step.chosen[0].kind is HandlerKind.AFTER else None
    first = 0  # the row of the request. One that makes its instance comes after the creation
    if request and chart.machine.many:
        first = next((n for n, m in enumerate(step.microsteps) if m.transitions == step.chosen), 0)
    for number, microstep in enumerate(step.microsteps):
        event = microstep.transitions[0].event if microstep.transitions else None
        own = next((t.reason for t in microstep.transitions if t.reason), None)
        asked = request if number == first else None
        yield HistoryRow(
            machine=chart.address,
            source=",".join(chart.names(microstep.before)) or None,
            target=",".join(chart.names(microstep.after)),
            event=asked.event if asked else event,
            by=request.by if request else clock,
            at=at,
            reason=(asked.reason if asked else None) or own,
            key=request.key if request else None,
            version=version,
            payload=copy_of(asked.payload) if asked else {},
            actions=step.actions if number == len(step.microsteps) - 1 else (),
            instance_id=id,
        )
