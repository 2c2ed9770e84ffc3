"""The transaction: the only way in which a stored instance changes.

An instance is one `Record`: its machines, the actions that it still owes (the outbox), its open
tasks, and a revision, which also guards the instances of its `many` machines (`family.py`). A
request, a tick and the end of an action all go through three phases:

1. **Load** the record, and the receipt for the request's key, as they were at one moment.
2. **Step** on a working copy (`Work`). Due deadlines fire first, then the request is answered.
   Guards are asked, but no action runs. A step that `compiled.py` knows needs no working copy.
3. **Commit** the next revision with its history, its receipt and a `Job` for each action, all or
   nothing, and only if the stored revision is still the one that was loaded. If nothing has
   changed, nothing is written. `_commit` is the one place that does this.

No lock is held between the phases, unless a guard asks for the connection (`stores/units.py`). The
loser of a race starts again, and so answers from the new state; that is why a guard may be asked
more than once. A receipt is written with the step that it answers, so a resend finds both or
neither.

Actions run after the commit (`outbox.py`), so a crash can repeat one but cannot lose it. A commit
may claim the first of them under a lease, which keeps other processes off it. Each commit also
stores the wake time, by which `tick` finds an instance with a deadline or an action that is due.
"""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from typing import Any

from ..spec.model.addresses import parts_of
from ..spec.model.definition import Value
from ..spec.semantics.chart import Chart
from ..spec.semantics.deadlines import TOLERANCE, TimedState, next_deadline
from ..spec.semantics.instance import Answer, Charts, Instance, Receipt, TakenStep, needs_receipt
from ..spec.semantics.outcomes import MAX_KEPT
from ..spec.semantics.requests import Request
from .bindings import Bindings
from .compiled import CompiledSteps
from .errors import InstanceExistsError, UnknownInstanceError
from .family import ChildLoader, MovedOnError, qualified
from .leases import holder
from .modes import RENEW, Conduct, Mode
from .queues import PieceGoneError, Queues
from .records import (
    ANY_TIME,
    Job,
    KeyedAnswer,
    Record,
    Work,
    after_leaving,
    history_rows,
    recalled,
    wake_time,
)
from .results import Context, Result
from .stores import Store, Unit
from .telling import log_moves, log_refusals
from .values import MAX_NAME, copy_of, storable_request, unstorable

_new = tuple.__new__  # a third of the time of a NamedTuple's own constructor

Edit = Callable[[Work], Answer | None]


@dataclass(slots=True)
class Done:
    record: Record
    changes: Sequence[TakenStep]
    lease: str | None  # the caller holds the first action, and must run or release it
    answer: Answer | None = None


class Transactions:
    def __init__(self, charts: Charts, store: Store, bindings: Bindings, conduct: Conduct) -> None:
        self.charts, self.store, self.bindings, self.conduct = charts, store, bindings, conduct
        self.clock, self.relay = conduct.clock, True
        self.on_step: Callable[[Any, list[Any]], object] | None = None
        self.queues = Queues(charts, bindings, store, conduct, self._renew)
        self._compiled = CompiledSteps(charts)

    def create(self, id: str, start: Edit, mode: Mode) -> Done:
        """`start` gives the working copy its machines."""
        if flaw := unstorable("an id", id, MAX_NAME):
            raise ValueError(flaw)
        incarnation = random.SystemRandom().getrandbits(62)
        while True:
            blank = Record(id, -1, {}, inf, self.clock.now(), incarnation=incarnation)
            if done := self._attempt(blank, start, mode):
                return done
            if self.store.exists(id):
                raise InstanceExistsError(id)

    def send(
        self,
        id: str,
        mode: Mode,
        event: str,
        by: str | None = None,
        payload: Mapping[str, Value] | None = None,
        key: str | None = None,
        seen: int | None = None,
        reason: str | None = None,
    ) -> tuple[Result, Done]:
        """Every request comes this way, so it is written for speed."""
        request, flaw = None, ""
        # An event and a sender that have a known step were found fit when that was learned.
        if payload or seen is not None or reason is not None or type(event) is not str:
            request, flaw = storable_request(Request(event, by, payload or {}, key, seen, reason))
        elif key is not None:
            request = _new(Request, (event, by, {}, key, None, None))
            if type(key) is not str or not 0 < len(key) <= MAX_NAME or not key.isprintable():
                request, flaw = storable_request(request)
        while True:
            if (found := self.store.load(id, None if flaw else key)) is None:
                raise UnknownInstanceError(id)
            record, receipt = found
            now, taken = self.clock.now(), None
            if not (flaw or receipt or self.on_step):
                taken = self._compiled.take(record, event, by, request, now)
            if taken:
                known, machines, changes, version, keyed = taken
                reply = (keyed, known.answer, version) if keyed else None
                if done := self._commit(
                    record, record, machines, record.outbox, changes, now, mode, reply
                ):
                    outcome, state, states, actions, detail = known.result
                    return Result(outcome, state, states, version, actions, detail), done
                continue
            if not flaw:
                request, flaw = storable_request(request or Request(event, by))
            assert request
            edit = partial(self._answer, request, receipt, flaw)
            if done := self._attempt(record, edit, mode, request):
                return result_of(done), done

    def answer(self, id: str, request: Request, mode: Mode) -> Done:
        """`send`, for a caller that wants the answer as the instance gave it."""
        result, done = self.send(id, mode, *request)
        if done.answer is None:
            state = self.charts.first.shown(done.record.only.state.active)[0]
            done.answer = Answer(
                result.outcome, state, result.states, result.version, result.detail
            )
        return done

    def update(
        self, id: str, mode: Mode, edit: Edit = Work.catch_up, record: Record | None = None
    ) -> Done:
        """`record` is how the instance was a moment ago, which saves loading it."""
        while not (done := self._attempt(record or self.load(id), edit, mode)):
            record = None
        return done

    def pop(self, record: Record, mode: Mode) -> Done | None:
        """Commit that the first job is done and left nothing. None if `record` is out of date."""
        outbox = record.outbox[1:]
        return self._commit(record, record, record.machines, outbox, (), self.clock.now(), mode)

    def load(self, id: str) -> Record:
        if (found := self.store.load(id, None)) is None:
            raise UnknownInstanceError(id)
        return found[0]

    def _answer(self, request: Request, receipt: Receipt | None, flaw: str, work: Work) -> Answer:
        work.catch_up()
        answer = work.instance.handle(request, work.now, receipt, flaw)
        if not (work.overdue or receipt):
            self._compiled.learn(request, work.instance, answer)
        return answer

    def _attempt(
        self, record: Record, edit: Edit, mode: Mode, request: Request | None = None
    ) -> Done | None:
        """Step on a working copy, and commit it. None if another writer came first."""
        if not self.charts.many:
            return self._step(record, edit, mode, request, None)
        try:
            family = ChildLoader(self.charts, self.store, record)
            return self._step(family.record, edit, mode, request, family)
        except MovedOnError:
            return None

    def _step(
        self,
        record: Record,
        edit: Edit,
        mode: Mode,
        request: Request | None,
        family: ChildLoader | None,
    ) -> Done | None:
        results = dict(record.results)

        def guard(chart: Chart, name: str, data: Sequence[Value], asked: Request | None) -> bool:
            values = copy_of({v.name: data[v.index] for v in chart.machine.variables})
            own = qualified(chart.address, family.results(chart.address)) if family else {}
            context = Context(record.id, chart.machine.name, values, asked)
            context.results = copy_of(results | own)
            context.child = parts_of(chart.address)[1] if chart.machine.many else None
            context._connect = unit.for_guard() if unit else None
            return self.bindings.ask(name, context)

        instance = Instance(self.charts, record.machines, guard, self.relay, family)
        now = record.created if record.revision < 0 else self.clock.now()
        work = Work(instance, now, record, record.outbox, record.tasks, results, family=family)
        with self.store.unit(record.id, mode.patience) as unit:
            answer = edit(work)
            reply = None
            if request and answer and needs_receipt(self.charts.spec, request, answer):
                reply = self.charts.taken(request), answer, answer.version
            base, changes = _edited(work), instance.changes
            done = self._commit(
                record, base, instance.machines, work.outbox, changes, now, mode, reply, work, unit
            )
            if done:
                done.answer = answer
                log_refusals(record.id, () if self.conduct.is_simulated else changes)
            return done
        return None

    def _commit(
        self,
        old: Record,
        base: Record,
        machines: Mapping[str, TimedState],
        outbox: tuple[Job, ...],
        changes: Sequence[TakenStep],
        now: float,
        mode: Mode,
        reply: KeyedAnswer | None = None,
        work: Work | None = None,
        unit: Unit | None = None,
    ) -> Done | None:
        """Store the revision after `old`. None if another writer came first.

        `base` has the rarer fields as they are to be.
        """
        count, backlog, spill, lease = base.jobs, base.backlog, None, None
        brood, offspring = base.brood, None
        if work and work.family:
            offspring = work.family.offspring(machines, changes)
            brood, machines = (
                offspring.brood,
                {m: machines[m] for m in machines if m in self.charts},
            )
        if work or outbox or backlog or (changes and changes[0].step.actions):
            try:
                outbox, count, backlog, spill, lease = self.queues.after(
                    base, outbox, changes, now, mode, work
                )
            except PieceGoneError:
                return None
        wake = inf
        if self.charts.timed and (deadline := next_deadline(self.charts.timed, machines)):
            wake = deadline[0]
        if brood:
            wake = min(wake, brood.wake)
        if outbox or base.tasks:
            wake = ANY_TIME if lease else wake_time(wake, outbox, base.tasks)
        if base.unsettled:
            wake = ANY_TIME
        if not (changes or reply or spill) and outbox == old.outbox and base is old:
            # Another definition may have set the alarm earlier, for a deadline of its own.
            is_early_enough = wake == old.wake or now + TOLERANCE < old.wake < wake
            has_news = old.revision < 0 or (offspring and offspring.has_news)
            if is_early_enough and machines == old.machines and not has_news:
                return Done(old, changes, None)
        id = base.id
        record = Record(
            id, base.revision + 1, machines, wake, base.created, outbox, count, backlog,
            base.foreign and after_leaving(base.foreign, changes), base.tasks, base.results,
            base.dropped, base.incarnation, base.unsettled, brood,
        )  # fmt: skip
        then = partial(self._tell, id, changes) if self.on_step and changes else None
        try:
            if self.store.commit(record, changes, reply, now, spill, unit, then, mode, offspring):
                if self.conduct.is_telling:
                    log_moves(self.charts.spec.name, id, changes)
                return Done(record, changes, lease)
        except BaseException:
            holder.release(lease)
            raise
        holder.release(lease)
        return None

    def _tell(self, id: str, changes: Sequence[TakenStep], connection: Any) -> None:
        moves = [row for change in changes for row in history_rows(id, change)]
        if moves and self.on_step:
            self.on_step(connection, moves)

    def _renew(self, id: str, lease: str) -> None:
        def extend(work: Work) -> None:
            if work.outbox and work.outbox[0].lease == lease:
                first = work.outbox[0]._replace(due=work.now + self.conduct.lease)
                work.outbox = (first, *work.outbox[1:])

        self.update(id, RENEW, extend)


def result_of(done: Done) -> Result:
    assert done.answer
    outcome, state, states, version, detail, replayed, spawned = done.answer
    actions, again = actions_of(done.changes), recalled(done.changes)
    return Result(
        outcome, ",".join(state), states, version, actions, detail, replayed, again, spawned
    )


def actions_of(changes: Sequence[TakenStep]) -> tuple[str, ...]:
    return tuple([name for change in changes for name in change.step.actions])


def _edited(work: Work) -> Record:
    """The loaded record with the rarer fields of `work`; the very same one if they are."""
    record, changes = work.record, work.instance.changes
    for task in work.tasks:
        if task.is_overdue(work.now):
            work.close(task, {"error": f"`{task.worker}` did not finish it by its deadline"})
    refused = [request for request in recalled(changes) if not request.outcome.ok]
    unsettled = record.unsettled and not work.has_caught_up
    if refused or (work.tasks, work.results, unsettled) != (
        record.tasks,
        record.results,
        record.unsettled,
    ):
        dropped = (*record.dropped, *refused)[-MAX_KEPT:]
        return replace(
            record, tasks=work.tasks, results=work.results, dropped=dropped, unsettled=unsettled
        )
    return record
