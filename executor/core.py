"""One transaction: read an instance, take the step, and write it back if nobody else has.

The loser of a race simply starts again, and so answers from the new state.
"""

import json
import logging
import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from ..spec.chart import Chart
from ..spec.instance import Answer, Change, Charts, Instance, Receipt
from ..spec.model import Value
from ..spec.requests import Request
from ..spec.step import Outcome
from . import leases
from .bindings import Bindings
from .clock import Clock
from .errors import InstanceExistsError, UnknownInstanceError
from .records import Job, Record, wake_time
from .results import Context
from .stores import Store

log = logging.getLogger("stateward")

MAX_NAME = 255  # characters in an id or a key; PostgreSQL indexes the two in at most 2,704 bytes

Outbox = tuple[Job, ...]
Edit = Callable[[Instance, Outbox, float], Outbox]


class Done(NamedTuple):
    record: Record
    instance: Instance
    answer: Answer | None = None
    lease: str | None = None  # the caller holds the first action, and must run or release it

    @property
    def actions(self) -> tuple[str, ...]:
        return tuple(name for change in self.instance.changes for name in change.step.actions)


class Core:
    def __init__(
        self, charts: Charts, store: Store, clock: Clock, bindings: Bindings, lease_seconds: float
    ) -> None:
        self.charts, self.store, self.clock, self.bindings = charts, store, clock, bindings
        self.relay = True
        self._lease_seconds = lease_seconds

    def create(self, id: str, data: Mapping[str, Value]) -> Done:
        if flaw := unstorable("an id", id, MAX_NAME):
            raise ValueError(flaw)
        now, instance = self.clock.now(), self._instance(id, {})
        instance.create(copy_of(data), now)
        done = self._write(Record(id, -1, {}, math.inf, now), instance, (), now, claim=True)
        if done is None:
            raise InstanceExistsError(id)
        return done

    def send(self, id: str, request: Request) -> Done:
        request, flaw = _storable(request)
        while True:
            record, receipt = self.load(id, None if flaw else request.key)
            now, instance = self.clock.now(), self._instance(id, record.parts)
            answer = instance.handle(request, now, receipt, flaw)
            keeps = (
                request.key is not None and not receipt and answer.outcome is not Outcome.INVALID
            )
            fresh = (request.key or "", Receipt(request.content(), answer)) if keeps else None
            if done := self._write(record, instance, record.outbox, now, True, fresh):
                return done._replace(answer=answer)

    def update(self, id: str, edit: Edit | None = None, *, claim: bool = True) -> Done:
        """Apply `edit`, or with none fire the deadlines that are due."""
        while True:
            record, _ = self.load(id)
            now, instance = self.clock.now(), self._instance(id, record.parts)
            if edit is None:
                instance.advance(now)
            outbox = edit(instance, record.outbox, now) if edit else record.outbox
            if done := self._write(record, instance, outbox, now, claim):
                return done

    def load(self, id: str, key: str | None = None) -> tuple[Record, Receipt | None]:
        if unstorable("an id", id, MAX_NAME) or (record := self.store.load(id, key)) is None:
            raise UnknownInstanceError(id)
        return record

    def _instance(self, id: str, parts: Mapping[str, Value]) -> Instance:
        def guard(chart: Chart, name: str, data: Sequence[Value], request: Request | None) -> bool:
            context = Context(id, chart.machine.name, copy_of(named(chart, data)), request)
            return self.bindings.ask(name, context)

        return Instance(self.charts, parts, guard, self.relay)

    def _write(
        self,
        old: Record,
        instance: Instance,
        outbox: Outbox,
        now: float,
        claim: bool,
        receipt: tuple[str, Receipt] | None = None,
    ) -> Done | None:
        """None if another writer came first."""
        jobs = self._jobs(old.jobs, instance.changes)
        outbox, lease = outbox + jobs, None
        if claim and outbox and self._is_free(outbox[0], now):
            lease = leases.acquire()
            outbox = (outbox[0]._replace(lease=lease, due=now + self._lease_seconds), *outbox[1:])
        deadline = instance.next_deadline()
        wake = wake_time(deadline[0] if deadline else math.inf, outbox)
        if not (instance.changes or receipt) and outbox == old.outbox and wake == old.wake:
            return Done(old, instance)
        new = Record(
            old.id, old.revision + 1, instance.parts, wake, old.created, outbox,
            old.jobs + len(jobs), old.foreign,
        )  # fmt: skip
        written = False
        try:
            written = self.store.commit(new, instance.changes, receipt, now)
        finally:
            if lease and not written:
                leases.release(lease)
        if not written:
            return None
        for chart, step, _, _, request in instance.changes:
            if not step.outcome.ok:  # a deadline or another machine's message: no caller is told
                what = f"`{request.event}` from {request.by}" if request else "a deadline"
                state = ", ".join(chart.names(step.after.active))
                log.warning("`%s`: %s was %s in %s", old.id, what, step.outcome, state)
        return Done(new, instance, None, lease)

    def _jobs(self, count: int, changes: Sequence[Change]) -> Outbox:
        jobs: list[Job] = []
        for chart, step, at, _, request in changes:
            for action in step.actions:
                if self.bindings.action(chart.machine.name, action):
                    data = named(chart, step.after.data)
                    jobs.append(
                        Job(count + len(jobs) + 1, chart.machine.name, action, data, request, at)
                    )
        return tuple(jobs)

    def _is_free(self, job: Job, now: float) -> bool:
        if job.parked or not self.bindings.action(job.machine, job.action):
            return False
        if job.lease:
            return job.due <= now or leases.abandoned(job.lease)
        return not job.failures or job.due <= now


def named(chart: Chart, data: Sequence[Value]) -> dict[str, Value]:
    return {variable.name: data[variable.index] for variable in chart.machine.variables}


def copy_of(values: Mapping[str, Value]) -> dict[str, Value]:
    """As a database would give them back, so that every store behaves alike and none is aliased."""
    try:
        return dict(json.loads(json.dumps(dict(values), allow_nan=False))) if values else {}
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"values must be what JSON can hold: {error}") from None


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


def _storable(request: Request) -> tuple[Request, str]:
    """The request with a payload of its own, and what makes it invalid for any definition."""
    event, by, payload, key, seen, reason = request
    flaw = (
        unstorable("`key`", key, MAX_NAME)
        or unstorable("`by`", by)
        or unstorable("`reason`", reason)
    )
    flaw = flaw or unstorable("the event", event)
    if key == "":
        flaw = "`key` is empty; leave it out, or give each request its own"
    if seen is not None and type(seen) is not int:
        flaw = f"`seen` must be a whole number, not {seen!r:.40}"
    try:
        return request._replace(event=str(event), payload=copy_of(payload)), flaw
    except ValueError as error:
        return request._replace(event=str(event)), f"in the payload, {error}"
