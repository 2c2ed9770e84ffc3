"""The transaction: the only way in which a stored instance changes.

An instance is one `Record`: its machines, the actions that it still owes (the outbox), its open
tasks, and a revision. A request, a tick and the end of an action all go through three phases:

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
from functools import partial
from math import inf
from typing import Any, NamedTuple

from ..spec.model.definition import Value
from ..spec.semantics.chart import Chart
from ..spec.semantics.deadlines import TOLERANCE, TimedState, next_deadline
from ..spec.semantics.instance import Answer, Charts, Instance, Receipt, TakenStep, needs_receipt
from ..spec.semantics.outcomes import MAX_KEPT
from ..spec.semantics.requests import Request, payload_flaw
from ..spec.semantics.step import MachineState, Step
from .bindings import Bindings
from .compiled import CompiledSteps, KnownStep, situation
from .errors import InstanceExistsError, UnknownInstanceError
from .leases import holder
from .modes import RENEW, Conduct, Mode
from .queues import FRONT, PieceGoneError, Queues
from .records import ANY_TIME, Foreign, Job, Record, Work, history_rows, recalled, wake_time
from .results import Context
from .stores import Store, Unit
from .telling import log_moves, log_refusals
from .values import MAX_NAME, copy_of, storable_request, unstorable

_new = tuple.__new__  # a third of the time of a NamedTuple's own constructor

Edit = Callable[[Work], Answer | None]


class Done(NamedTuple):
    record: Record
    changes: Sequence[TakenStep]
    answer: Answer | None
    lease: str | None  # the caller holds the first action, and must run or release it

    @property
    def actions(self) -> tuple[str, ...]:
        return tuple(name for change in self.changes for name in change.step.actions)


class Transactions:
    def __init__(self, charts: Charts, store: Store, bindings: Bindings, conduct: Conduct) -> None:
        self.charts, self.store, self.bindings, self.conduct = charts, store, bindings, conduct
        self.clock, self.relay = conduct.clock, True
        self.on_step: Callable[[Any, list[Any]], object] | None = None
        self.queues = Queues(charts, bindings, conduct.lease, self._renew)
        self._compiled = CompiledSteps(charts)
        self._chart, self._machine = charts.first, charts.first.machine.name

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

    def send(self, id: str, request: Request, mode: Mode, before: Edit | None = None) -> Done:
        event, _, payload, key, seen, reason = request
        # An event and a sender that have a known step were found fit when it was learned.
        is_plain = not payload and reason is None and (seen is None or type(seen) is int)
        is_plain = is_plain and type(event) is str
        if key is not None:
            is_plain = (
                is_plain and type(key) is str and 0 < len(key) <= MAX_NAME and key.isprintable()
            )
        flaw = ""
        if not is_plain:
            request, flaw = storable_request(request)
        compiled = self._compiled
        while True:
            record, receipt = self.load(id, None if flaw else key)
            known = None
            if compiled.usable and not (flaw or receipt or before or self.on_step):
                timed, now = record.machines[self._machine], self.clock.now()
                if now >= timed.at and not (timed.deferred or record.tasks or record.unsettled):
                    known = self._known(timed, request, now)
            if known:
                done = self._take(record, timed, known, request, now, mode)
            else:
                request, flaw = (request, flaw) if flaw else storable_request(request)
                edit = partial(self._answer, request, receipt, flaw, before)
                done = self._attempt(record, edit, mode, request)
            if done:
                return done

    def update(
        self, id: str, mode: Mode, edit: Edit = Work.catch_up, record: Record | None = None
    ) -> Done:
        """`record` is how the instance was a moment ago, which saves loading it."""
        while not (done := self._attempt(record or self.load(id)[0], edit, mode)):
            record = None
        return done

    def pop(self, record: Record, mode: Mode) -> Done | None:
        """Commit that the first job is done and left nothing. None if `record` is out of date."""
        outbox = record.outbox[1:]
        return self._commit(record, record, record.machines, outbox, (), self.clock.now(), mode)

    def load(self, id: str, key: str | None = None) -> tuple[Record, Receipt | None]:
        if (found := self.store.load(id, key)) is None:
            raise UnknownInstanceError(id)
        return found

    def _known(self, timed: TimedState, request: Request, now: float) -> KnownStep | None:
        compiled, state = self._compiled, timed.state
        if state.armed:
            deadline = next_deadline(self.charts.timed, {self._machine: timed})
            if deadline and deadline[0] <= now + TOLERANCE:
                return None
        try:
            known = compiled.known.get(key := situation(timed, request))
        except TypeError:  # its event or its sender is no text, and cannot even be a key
            return None
        if known is None:
            return compiled.known.get((key, state.data)) if compiled.has_exact_data else None
        return None if known.event and payload_flaw(known.event, request.payload) else known

    def _take(
        self,
        record: Record,
        timed: TimedState,
        known: KnownStep,
        request: Request,
        now: float,
        mode: Mode,
    ) -> Done | None:
        step, kept, answer, _, has_receipt, event, is_blind = known
        if event:
            request = self.charts.taken(request)
        machines = record.machines
        changes: tuple[TakenStep, ...] = ()
        if step:
            if is_blind and (data := timed.state.data) is not step.after.data:
                active, _, armed, memory = step.after
                step = _new(
                    Step, (step[0], _new(MachineState, (active, data, armed, memory)), *step[2:])
                )
            timed = timed.after(step, kept, now)
            machines = {self._machine: timed}
            changes = (_new(TakenStep, (self._chart, step, now, timed.version, request, None)),)
        outcome, state, states, _, detail, _ = answer
        answer = _new(Answer, (outcome, state, states, timed.version, detail, False))
        keyed = request if has_receipt else None
        return self._commit(
            record, record, machines, record.outbox, changes, now, mode, answer, keyed
        )

    def _answer(
        self, request: Request, receipt: Receipt | None, flaw: str, before: Edit | None, work: Work
    ) -> Answer:
        work.catch_up()
        if before:
            before(work)
        is_alone = not work.instance.changes and work.instance.machines == work.record.machines
        answer = work.instance.handle(request, work.now, receipt, flaw)
        if self._compiled.usable and is_alone and not receipt:
            self._compiled.learn(request, work.instance, answer)
        return answer

    def _attempt(
        self, record: Record, edit: Edit, mode: Mode, request: Request | None = None
    ) -> Done | None:
        """Step on a working copy, and commit it. None if another writer came first."""
        results = dict(record.results)

        def guard(chart: Chart, name: str, data: Sequence[Value], asked: Request | None) -> bool:
            values = copy_of({v.name: data[v.index] for v in chart.machine.variables})
            context = Context(
                record.id, chart.machine.name, values, asked, results=copy_of(results)
            )
            context._connect = unit.for_guard() if unit else None
            return self.bindings.ask(name, context)

        instance = Instance(self.charts, record.machines, guard, self.relay)
        now = record.created if record.revision < 0 else self.clock.now()
        work = Work(instance, now, record, record.outbox, record.tasks, results)
        with self.store.unit(record.id, mode.patience) as unit:
            answer = edit(work)
            is_keyed = request and answer and needs_receipt(self.charts.spec, request, answer)
            keyed = self.charts.taken(request) if request and is_keyed else None
            base, changes = _edited(work), instance.changes
            done = self._commit(
                record, base, instance.machines, work.outbox, changes, now, mode, answer, keyed,
                work, unit,
            )  # fmt: skip
            if done:
                log_refusals(record.id, changes)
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
        answer: Answer | None = None,
        keyed: Request | None = None,
        work: Work | None = None,
        unit: Unit | None = None,
    ) -> Done | None:
        """Store the revision after `old`. None if another writer came first.

        `base` has the rarer fields as they are to be, and `keyed` is a request that gets a receipt.
        """
        id, revision, _, _, created, _, count, backlog, foreign, tasks, *rest = base
        store, jobs, spill, lease = self.store, work.later if work else (), None, None
        if changes:
            if foreign:
                foreign = _after_leaving(foreign, changes)
            if work or changes[0].step.actions:
                keeps = mode.keeps(work.overdue if work else 0) if store.is_shared else 0
                fresh = self.queues.jobs_for(changes, count, keeps)
                jobs, count = (*jobs, *fresh), count + len(fresh)
        if outbox or jobs or backlog:
            claims = mode.claims and not self.conduct.is_stopping
            outbox, front = (*outbox, *jobs), outbox
            if backlog or outbox[0].optional or len(outbox) > FRONT:
                try:
                    piece = partial(store.piece, id)
                    outbox, backlog, spill = self.queues.arranged(
                        front, backlog, jobs, piece, claims
                    )
                except PieceGoneError:
                    return None
            if claims and outbox and (job := self.queues.claimed(id, outbox[0], now)):
                outbox, lease = (job, *outbox[1:]), job.lease
        wake = inf
        if self.charts.timed and (deadline := next_deadline(self.charts.timed, machines)):
            wake = deadline[0]
        if outbox or tasks:
            wake = wake_time(wake, outbox, tasks)
        if work and base.unsettled:
            wake = ANY_TIME
        if not (changes or keyed or spill) and outbox == old.outbox and base is old:
            # Another definition may have set the alarm earlier, for a deadline of its own.
            is_early_enough = wake == old.wake or now + TOLERANCE < old.wake < wake
            if is_early_enough and machines == old.machines:
                return _new(Done, (old, changes, answer, None))
        head = id, revision + 1, machines, wake, created, outbox, count, backlog, foreign, tasks
        record = _new(Record, (*head, *rest))
        then = partial(self._tell, id, changes) if self.on_step and changes else None
        is_stored = False
        try:
            is_stored = store.commit(record, changes, keyed, answer, now, spill, unit, then, mode)
        finally:
            if lease and not is_stored:
                holder.release(lease)
        if not is_stored:
            return None
        if self.conduct.is_telling:
            log_moves(self.charts.spec.name, id, changes)
        return _new(Done, (record, changes, answer, lease))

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
        return record._replace(
            tasks=work.tasks, results=work.results, dropped=dropped, unsettled=unsettled
        )
    return record


def _after_leaving(
    foreign: Mapping[str, Foreign], changes: Sequence[TakenStep]
) -> dict[str, Foreign]:
    """A state that is left arms all its deadlines again, those of other definitions too."""
    kept = dict(foreign)
    for change in changes:
        if (own := kept.get(name := change.chart.machine.name)) and own.spent:
            left = {state for microstep in change.step.microsteps for state in microstep.exits}
            kept[name] = own._replace(spent={s: d for s, d in own.spent.items() if s not in left})
    return kept
