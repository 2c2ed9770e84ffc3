"""The transaction: the only way in which a stored instance changes.

An instance is one `Record`: its machines, the actions that it still owes (the outbox), its open
tasks, and a revision. A request, a tick and the end of an action all go through three phases:

1. **Load** the record, and the receipt for the request's key, as they were at one moment.
2. **Step** on a working copy (`Work`). Due deadlines fire first, then the request is answered.
   Guards are asked, but no action runs: each joins the outbox as a `Job`.
3. **Commit** the next revision with its history and its receipt, all or nothing, and only if the
   stored revision is still the one that was loaded. If nothing has changed, nothing is written.

No lock is held between the phases. The loser of a race starts again, and so answers from the new
state; that is why a guard may be asked more than once. A receipt is written with the step that it
answers, so a resend finds both or neither.

Actions run after the commit (`outbox.py`), so a crash can repeat one but cannot lose it. A commit
may claim the first of them under a lease, which keeps other processes off it. Each commit also
stores the wake time, by which `tick` finds an instance with a deadline or an action that is due.

`shortcuts.py` remembers the result of phase 2 for simple requests, and joins at `commit`.
"""

import json
import logging
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from ..spec.model.definition import ANYONE, Value
from ..spec.printing import json_value
from ..spec.semantics.chart import Chart
from ..spec.semantics.deadlines import TimedState, next_deadline
from ..spec.semantics.instance import (
    Answer,
    Charts,
    Instance,
    Receipt,
    TakenStep,
    receipt_for,
)
from ..spec.semantics.outcomes import MAX_KEPT
from ..spec.semantics.requests import Request
from . import leases
from .bindings import Bindings
from .clock import Clock, SystemClock
from .errors import InstanceExistsError, UnknownInstanceError
from .records import Job, Record, Work, recalled, wake_time
from .results import Context
from .stores import open_store

log = logging.getLogger("stateward")

MAX_NAME = 255  # characters in an id or a key; PostgreSQL indexes the two in at most 2,704 bytes
_new = tuple.__new__  # a third of the time of a NamedTuple's own constructor

Edit = Callable[[Work], None]


class Done(NamedTuple):
    record: Record
    instance: Instance
    answer: Answer | None = None
    lease: str | None = None  # the caller holds the first action, and must run or release it

    @property
    def actions(self) -> tuple[str, ...]:
        return tuple(name for change in self.instance.changes for name in change.step.actions)


class Transactions:
    def __init__(
        self, charts: Charts, where: Any, clock: Clock | None, bindings: Bindings, lease: float = 0
    ) -> None:
        """`where` is what `open_store` takes, and `lease` is in seconds."""
        self.charts, self.bindings = charts, bindings
        self.store, self.clock = open_store(where, charts), clock or SystemClock()
        self.relay = True
        self.lease_seconds = lease

    def create(
        self, id: str, data: Mapping[str, Value], claim: bool = True, first: Request | None = None
    ) -> Done:
        if flaw := unstorable("an id", id, MAX_NAME):
            raise ValueError(flaw)
        work = self._work(blank := Record(id, -1, {}, math.inf, self.clock.now()))
        work.now = blank.created
        work.instance.create(copy_of(data), work.now)
        if first:
            work.instance.handle(first, work.now)
        if (done := self._write(blank, work, claim)) is None:
            raise InstanceExistsError(id)
        return done

    def send(
        self, id: str, request: Request, claim: bool = True, before: Edit | None = None
    ) -> Done:
        request, flaw = storable_request(request)
        while True:
            record, receipt = self.load(id, None if flaw else request.key)
            work = self._work(record)
            if before:
                before(work)
            answer = work.instance.handle(request, work.now, receipt, flaw)
            fresh = receipt_for(self.charts, request, answer)
            if done := self._write(record, work, claim, fresh and (request.key or "", fresh)):
                return done._replace(answer=answer)

    def update(self, id: str, edit: Edit | None = None, *, claim: bool = True) -> Done:
        """Apply `edit`, or with none fire the deadlines that are due."""
        while True:
            work = self._work(record := self.load(id)[0])
            if edit:
                edit(work)
            else:
                work.instance.advance(work.now)
            if done := self._write(record, work, claim):
                return done

    def load(self, id: str, key: str | None = None) -> tuple[Record, Receipt | None]:
        if unstorable("an id", id, MAX_NAME) or (record := self.store.load(id, key)) is None:
            raise UnknownInstanceError(id)
        return record

    def commit(
        self,
        old: Record,
        machines: Mapping[str, TimedState],
        changes: Sequence[TakenStep],
        now: float,
        work: Work | None = None,
        receipt: tuple[str, Receipt] | None = None,
    ) -> Record | None:
        """Store the revision after `old`. None if another writer came first.

        Without `work`, its actions, tasks and results stay as they are.
        """
        id, revision, _, _, created, outbox, jobs, foreign, tasks, results, dropped = old
        if work:
            outbox, jobs = work.outbox, work.jobs
            tasks, results, dropped = work.tasks, work.results, work.dropped
        wake = math.inf
        if self.charts.timed and (deadline := next_deadline(self.charts.timed, machines)):
            wake = deadline[0]
        if outbox or tasks:
            wake = wake_time(wake, outbox, tasks)
        quiet = not (changes or receipt)
        if quiet and outbox == old.outbox and wake == old.wake and machines == old.machines:
            return old
        rare = foreign, tasks, results, dropped
        new = _new(Record, (id, revision + 1, machines, wake, created, outbox, jobs, *rare))
        return new if self.store.commit(new, changes, receipt, now) else None

    def records(self, id: str | None) -> Iterator[Record]:
        """That of one instance, or else all that have pending actions or open tasks."""
        ids = self.store.unfinished() if id is None else [str(id)]
        return (self.load(one)[0] for one in ids)

    def _work(self, record: Record) -> Work:
        results = dict(record.results)

        def guard(chart: Chart, name: str, data: Sequence[Value], request: Request | None) -> bool:
            values, known = copy_of(named(chart, data)), copy_of(results)
            context = Context(record.id, chart.machine.name, values, request, results=known)
            return self.bindings.ask(name, context)

        instance = Instance(self.charts, record.machines, guard, self.relay)
        now = self.clock.now()
        return Work(
            instance, now, record.outbox, record.jobs, record.tasks, results, record.dropped
        )

    def _write(
        self, old: Record, work: Work, claim: bool, receipt: tuple[str, Receipt] | None = None
    ) -> Done | None:
        """Queue the actions of `work`, and commit it. None if another writer came first."""
        instance, now = work.instance, work.now
        for task in work.tasks:
            if task.is_overdue(now):
                work.close(task, {"error": f"`{task.worker}` did not finish it by its deadline"})
        self._queue_actions(work)
        for request in recalled(instance.changes):
            if not request.outcome.ok:
                work.dropped = (*work.dropped, request)[-MAX_KEPT:]
        lease, new = None, None
        if claim and work.outbox and self._is_free(work.outbox[0], now):
            lease = leases.acquire()
            claimed = work.outbox[0]._replace(lease=lease, due=now + self.lease_seconds)
            work.outbox = (claimed, *work.outbox[1:])
        try:
            new = self.commit(old, instance.machines, instance.changes, now, work, receipt)
        finally:
            if lease and new is None:
                leases.release(lease)
        if new is None:
            return None
        for change in instance.changes:
            if not change.step.outcome.ok:
                _log_refusal(old.id, change)
        return Done(new, instance, None, lease)

    def _queue_actions(self, work: Work) -> None:
        jobs = []
        for chart, step, at, _, request, _ in work.instance.changes:
            machine, batch = chart.machine.name, work.jobs + 1
            for action in step.actions:
                if self.bindings.performs(machine, action):
                    work.jobs += 1
                    data = named(chart, step.after.data)
                    jobs.append(Job(work.jobs, machine, action, data, request, at, batch=batch))
        work.outbox += tuple(jobs)

    def _is_free(self, job: Job, now: float) -> bool:
        if job.parked or not self.bindings.performs(job.machine, job.action):
            return False
        if job.lease:
            return job.due <= now or leases.abandoned(job.lease)
        return not job.failures or job.due <= now


def _log_refusal(id: str, change: TakenStep) -> None:
    """Of a deadline, a machine's message or a deferred request: no sender is told."""
    chart, step, _, _, request, kept = change
    what = f"`{request.event}` from {request.by or ANYONE}" if request else "a deadline"
    if kept:
        what = f"the deferred {what}"
    state = ", ".join(chart.names(step.after.active))
    log.warning("`%s`: %s was %s in %s", id, what, step.outcome, state)


def named(chart: Chart, data: Sequence[Value]) -> dict[str, Value]:
    return {variable.name: data[variable.index] for variable in chart.machine.variables}


def copy_of(values: Mapping[str, Value]) -> dict[str, Value]:
    """As a database would give them back, so that every store behaves alike and none is aliased.

    Each is what JSON can hold, or a decimal.
    """
    if not values:
        return {}
    try:
        values = dict(values)
    except (TypeError, ValueError) as error:
        raise ValueError(f"values must be what JSON can hold: {error}") from None
    decimals = {name: v for name, v in values.items() if isinstance(v, Decimal)}
    return dict(copy_of_value(values | dict.fromkeys(decimals))) | decimals


def copy_of_value(value: Value, prepare: Callable[[Value], Value] = lambda value: value) -> Value:
    try:
        return json.loads(json.dumps(prepare(value), allow_nan=False))
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"values must be what JSON can hold: {error}") from None


def copy_of_result(result: Value) -> Value:
    """An action's result has no declared type, so a decimal in it is kept as its text."""
    return copy_of_value(result, json_value)


def unstorable(what: str, text: object, longest: float = math.inf) -> str:
    if text is None:
        return ""
    if not isinstance(text, str):
        return f"{what} must be text, not {type(text).__name__}"
    if len(text) > longest:
        return f"{what} may have at most {longest} characters"
    if "\0" in text or (not text.isascii() and any("\ud800" <= c <= "\udfff" for c in text)):
        return f"{what} must be valid Unicode with no NUL character"
    return ""


def storable_request(request: Request) -> tuple[Request, str]:
    """The request with a payload of its own, and what makes it invalid for any definition."""
    event, by, payload, key, seen, reason = request
    flaw = (
        unstorable("`key`", key, MAX_NAME)
        or unstorable("`by`", by)
        or unstorable("`reason`", reason)
        or unstorable("the event", event)
    )
    if key == "":
        flaw = "`key` is empty; leave it out, or give each request its own"
    if seen is not None and type(seen) is not int:
        flaw = f"`seen` must be a whole number, not {seen!r:.40}"
    try:
        return request._replace(event=str(event), payload=copy_of(payload)), flaw
    except ValueError as error:
        return request._replace(event=str(event)), f"in the payload, {error}"
