"""The instances of one step: one for each run that has come to it, under the run's id."""

import hashlib
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any
from weakref import WeakValueDictionary

from ...spec.model.definition import Value
from ...spec.model.pipeline import PipelineStep
from ...spec.semantics.requests import Request
from .. import tasks
from ..bindings import Bindings
from ..errors import FinalError, InstanceExistsError
from ..listing import view
from ..modes import QUEUE, TICK
from ..outbox import Runner
from ..records import Record, Work
from ..results import Completion, Context, Task
from ..transaction import Transactions
from ..values import copy_of
from ..waiting import call
from . import contracts, inbox
from .calls import Call, Fuse, StepContext, StepFunction, context_for, storable

NO_UNDO = "it has nothing to undo"  # known from the history, even once the step has been removed
_ROLLED_BACK = "the run is rolled back"
_ENDS = {
    "complete": "completed",
    "complete_with_warnings": "completed_with_warnings",
    "fail": "failed",
}
# The steps of a parallel stage take turns at their run, or else each would lose many races for it.
_reporting: "WeakValueDictionary[tuple[Transactions, str], threading.Lock]" = WeakValueDictionary()


class Steps(Bindings):
    """It binds the two actions of the step machine."""

    def __init__(
        self,
        runs: Transactions,
        step: PipelineStep,
        functions: Mapping[str, StepFunction],
        workers: Mapping[str, Any],
        route: StepFunction | None,
    ) -> None:
        self.step, self._runs = step, runs
        charts = contracts.for_step(runs.charts.spec.name, step, is_task(step, workers, route))
        routes: dict[str, Callable[[Context], Any]] = {}
        if route:
            routes["perform"] = lambda job: call(route, self._context(job))
        actions = {"perform": self._perform, "report": self._report}
        super().__init__(charts.spec, actions, {}, workers, routes)
        store = runs.store.beside(charts, step.name, step.was)
        self.transactions = Transactions(charts, store, self, runs.conduct)
        self._runner, fuse = Runner(self.transactions), None
        if breaker := step.breaker:
            charts = contracts.for_breaker(f"{charts.spec.name}/breaker", breaker)
            # Other settings are another breaker, so that they never meet a stored count.
            id = f"{breaker.failures}/{breaker.reset}"
            bindings, own = Bindings(charts.spec, {}, {}), store.beside(charts, "breaker", ())
            fuse = Fuse(Transactions(charts, own, bindings, runs.conduct), id)
        self._call = Call(step, functions, self.transactions, fuse)

    @property
    def key(self) -> str:
        """What the store and a run's history call the step, which a rename does not change."""
        return self.transactions.store.name.removeprefix(f"{self._runs.store.name}/")

    def context(self, run: str, given: Mapping[str, Value]) -> StepContext:
        return context_for(f"{self._runs.store.name}:{run}:{self.key}", run, self.step, given)

    def record(self, run: str) -> Record | None:
        found = self.transactions.store.load(run, None)
        return found[0] if found else None

    def state(self, run: str) -> str | None:
        if (record := self.record(run)) is None:
            return None
        return self.transactions.charts.first.names(record.only.state.active)[0]

    def given(self, run: str) -> dict[str, Value]:
        return copy_of(self.transactions.load(run).only.state.data[0])

    def result(self, run: str) -> Value:
        return copy_of(self.transactions.load(run).results).get("perform")

    def create(self, run: str, given: Mapping[str, Value]) -> None:
        def start(work: Work) -> None:
            work.instance.create(copy_of({"given": given}), work.now)

        with suppress(InstanceExistsError):
            self.transactions.create(run, start, QUEUE)

    def send(self, run: str, event: str, key: str | None = None) -> None:
        self.transactions.answer(run, Request(event, key=key), QUEUE)

    def work(self, run: str) -> bool:
        """Do all that is due now, and say whether there was any."""
        worked = False
        while record := self.record(run):
            if not (done := self.transactions.update(run, TICK, record=record)).lease:
                break
            self._runner.run(done)
            worked = True
        return worked

    def withdraw(self, run: str) -> None:
        for task in self.transactions.load(run).tasks:
            task_id = f"{run}:{task.job.number}"
            tasks.close(self.transactions, task_id, _ROLLED_BACK, None, QUEUE)

    def assign(self, name: str, context: Context) -> str | None:
        if name == "perform":
            self._require_running(context.id)
        return super().assign(name, context)

    def offer(self, task: Task) -> Any:
        self._require_running(task.instance_id)  # a rollback since `assign` found no task yet
        answer = call(super().offer, inbox.shown(self.step, task))
        if isinstance(answer, Task):
            return answer
        return storable(answer.result if isinstance(answer, Completion) else answer)

    def completion(self, name: str, returned: Any) -> Completion:
        found = super().completion(name, returned)
        return replace(found, event=found.event or "complete") if name == "perform" else found

    def _require_running(self, run: str) -> None:
        # A step is started, or its task opened, before this look. A rollback begins before it
        # looks at the steps. So one of the two sees the other.
        state = view(self._runs.charts, self._runs.load(run)).state()
        if state != ("in_progress",):
            raise FinalError(_ROLLED_BACK if state == ("compensating",) else "the run has ended")

    def _context(self, job: Context) -> StepContext:
        return replace(self.context(job.id, job.data["given"]), attempt=job.attempt)

    def _perform(self, job: Context) -> Completion:
        return self._call(self._context(job))

    def _report(self, job: Context) -> None:
        state = _ENDS[job.request.event if job.request else "fail"]
        payload, key = {"step": self.key, "state": state}, job.idempotency_key or ""
        key = hashlib.sha256(key.encode()).hexdigest()[:32]  # names may be longer than a key
        reason = None if self.step.undo else NO_UNDO
        with _reporting.setdefault((self._runs, job.id), threading.Lock()):
            self._runs.answer(
                job.id, Request("step_ended", None, payload, key, None, reason), QUEUE
            )


def route_of(step: PipelineStep, routes: Mapping[str, StepFunction]) -> StepFunction | None:
    return routes.get(step.name, routes.get(step.action.name))


def is_task(step: PipelineStep, workers: Mapping[str, Any], route: StepFunction | None) -> bool:
    """A file may not say what kind an actor is; giving it a worker does."""
    plain = step.over or step.breaker
    return step.action.is_task or (not plain and bool(route or step.action.actor in workers))
