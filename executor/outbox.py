"""Runs an instance's committed actions in order, and deals with those that fail."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

from ..spec.model.definition import Action
from ..spec.semantics.outcomes import Outcome
from ..spec.semantics.requests import Request
from . import leases
from .bindings import awaited, calling_loop, running_loop
from .errors import FinalError, TaskError
from .records import Work
from .results import Completion, Context, Task
from .tasks import task_of
from .transaction import Done, Transactions, copy_of, copy_of_result, log, storable_request

T = TypeVar("T")

DEFAULT_ATTEMPTS = 10
_LONGEST_WAIT = 365 * 86400.0


class _Assigned(NamedTuple):
    worker: str


def attempts(action: Action, error: Exception) -> int:
    """With no `retry`, an action that has an error path takes it at once."""
    if isinstance(error, FinalError):
        return 1
    once = action.backoff is None and (action.on_error or isinstance(error, TaskError))
    return action.attempts or (1 if once else DEFAULT_ATTEMPTS)


def wait_after(action: Action, failures: int) -> float:
    doubled = 2.0 ** min(failures - 1, 60)
    if action.backoff is not None:
        return min(action.backoff * doubled, max(_LONGEST_WAIT, action.backoff))
    return 0.0 if action.attempts else doubled - 1


async def in_thread(function: Callable[[], T]) -> T:
    token = calling_loop.set(asyncio.get_running_loop())
    try:
        return await asyncio.to_thread(function)
    finally:
        calling_loop.reset(token)


class Runner:
    def __init__(self, transactions: Transactions) -> None:
        self._transactions = transactions
        self._spec, self._bindings = transactions.charts.spec, transactions.bindings
        self._tasks: set[asyncio.Task[None]] = set()

    def run(self, done: Done | None) -> None:
        """Run the action that `done` has claimed, and those behind it."""
        while done and done.lease:
            result, error = None, None
            try:
                if inspect.isawaitable(result := self._call(done)):
                    if loop := running_loop():  # it must not be blocked: go on in a task
                        self._spawn(loop, done, result)
                        return
                    result = asyncio.run(awaited(result))
            except Exception as failure:  # noqa: BLE001  (whatever the user's action raises)
                error = failure
            except BaseException:
                leases.release(done.lease)
                raise
            done = self._finish(done, result, error)

    async def run_async(self, done: Done | None, started: Awaitable[Any] | None = None) -> None:
        while done and done.lease:
            result, error = None, None
            try:
                result = started or await in_thread(partial(self._call, done))
                if inspect.isawaitable(result):
                    result = await result
            except Exception as failure:  # noqa: BLE001
                error = failure
            except BaseException:
                leases.release(done.lease)
                raise
            done, started = await in_thread(partial(self._finish, done, result, error)), None

    async def after(self, transaction: Callable[[], Done]) -> Done:
        """Do a transaction off the loop, then its actions, even if the caller is cancelled."""

        async def both() -> Done:
            await self.run_async(done := await in_thread(transaction))
            return done

        task = asyncio.ensure_future(both())
        self._keep(task)
        return await asyncio.shield(task)

    def _spawn(self, loop: asyncio.AbstractEventLoop, done: Done, started: Awaitable[Any]) -> None:
        task = loop.create_task(self.run_async(done, started))
        task.add_done_callback(lambda _: leases.release(done.lease or ""))  # if it never started
        self._keep(task)

    def _keep(self, task: asyncio.Task[Any]) -> None:
        self._tasks.add(task)  # a loop holds its tasks only weakly
        task.add_done_callback(self._tasks.discard)

    def _call(self, done: Done) -> Any:
        record, job = done.record, done.record.outbox[0]
        if job.answer and "error" in job.answer:
            raise TaskError(job.answer["error"])
        if job.answer:
            return Completion(None, job.answer["event"], job.answer["payload"])
        if job.stage == "offer":
            task = next((t for t in record.tasks if t.job.number == job.number), None)
            return task and self._bindings.offer(task_of(self._transactions, record, task))
        request = job.request and job.request._replace(payload=copy_of(job.request.payload))
        context = Context(
            record.id,
            job.machine,
            copy_of(job.data),
            request,
            idempotency_key=job.key(self._spec, record.id),
            attempt=job.failures + 1,
            results=copy_of(record.results),
        )
        if worker := self._bindings.assign(job.action, context):
            return _Assigned(worker)
        function = self._bindings.action(job.machine, job.action)
        assert function
        return function(context)

    def _finish(self, done: Done, returned: Any, error: Exception | None) -> Done | None:
        """Record how the action ended, and claim the next one."""
        id, ran = done.record.id, done.record.outbox[0]
        action = self._spec.machines[ran.machine].actions[ran.action]

        def edit(work: Work) -> None:
            first = work.outbox[0] if work.outbox else None
            if not first or (first.number, first.stage) != (ran.number, ran.stage):
                return  # its lease ran out, and another process has finished it
            if error is not None and first.lease != ran.lease:
                return
            by = first.answer.get("by") if first.answer else action.actor
            if ran.stage == "offer":
                task = work.task(ran.number)
                if not task or isinstance(returned, Task) or task.is_overdue(work.now):
                    work.outbox = work.outbox[1:]
                    return
                work.forget(task)
                work.outbox, by = (first, *task.then, *work.outbox[1:]), task.worker
            if error is not None:
                self._failed(work, action, error)
            elif isinstance(returned, _Assigned):
                work.open(returned.worker, action.deadline and work.now + action.deadline)
            else:
                self._succeeded(work, id, self._bindings.completion(ran.action, returned), by)

        if error is not None:  # one that holds a list of problems may be falsy
            trace = None if isinstance(error, TaskError | FinalError) else error
            log.warning("action `%s` of `%s` failed: %s", ran.action, id, error, exc_info=trace)
        retries = error is not None and ran.failures + 1 < attempts(action, error)
        try:  # a retry is for a later call
            return self._transactions.update(id, edit, claim=not retries)
        except Exception:  # noqa: BLE001  (the request is committed, so it must be answered)
            log.exception("the end of action `%s` of `%s` was not recorded", ran.action, id)
            return None
        finally:
            leases.release(done.lease or "")

    def _succeeded(self, work: Work, id: str, completion: Completion, by: str | None) -> None:
        job, work.outbox = work.outbox[0], work.outbox[1:]
        if job.stage != "settle":  # closing the task has stored its result
            try:
                work.keep(job, copy_of_result(completion.result))
            except ValueError as error:  # the action has had its effect, and must not run again
                work.keep(job, None)
                log.info("the result of `%s` of `%s` is not stored: %s", job.action, id, error)
        if completion.event:
            instance, key = work.instance, job.key(self._spec, id)
            event = work.qualified(job, completion.event)
            seen = instance.machines[job.machine].version
            request, flaw = storable_request(Request(event, by or job.machine, completion.payload))
            request = request._replace(key=key, seen=seen)
            answer = instance.handle(request, work.now, unfit=flaw, in_order=True)
            if not answer.outcome.ok:
                log.warning("`%s`: after `%s`, %s", id, job.action, answer.detail)

    def _failed(self, work: Work, action: Action, error: Exception) -> None:
        job, rest = work.outbox[0], work.outbox[1:]
        failures = job.failures + 1
        cause, parked = cause_of(error), failures >= attempts(action, error)
        if parked and action.on_error:
            event, reason = work.qualified(job, action.on_error), f"{job.action} failed: {cause}"
            answer = work.instance.handle(Request(event, job.machine, reason=reason), work.now)
            if answer.outcome in (Outcome.APPLIED, Outcome.IGNORED, Outcome.DEFERRED):
                work.outbox = rest
                return
            cause += f"; then {answer.detail or f'`{event}` changed nothing'}"
        due = work.now + wait_after(action, failures)
        again = job.at_stage("")._replace(failures=failures, error=cause, parked=parked, due=due)
        work.outbox = (again, *rest)


def cause_of(error: Exception) -> str:
    """An error as text that any store can hold."""
    kind = "" if isinstance(error, TaskError | FinalError) else f"{type(error).__name__}: "
    return f"{kind}{error}"[:1000].encode(errors="replace").decode().replace("\0", "")
