"""Runs an instance's committed actions in order, and records how each has ended."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

from ..spec.model.definition import Action
from ..spec.semantics.outcomes import Outcome
from ..spec.semantics.requests import Request
from .attempts import DEFAULT_ATTEMPTS, CutOffError, attempts, cause_of, is_hopeless, wait_after
from .errors import (
    FinalError,
    StepError,
    StoreError,
    TaskError,
    UnknownInstanceError,
    UnreachableError,
)
from .family import with_child
from .leases import holder
from .modes import QUEUE, RUN, Mode
from .records import Job, Work, idempotency_key
from .results import Completion, Context, Task
from .tasks import task_of
from .telling import log
from .transaction import Done, Transactions
from .values import copy_of, copy_of_result, shallow, storable_request
from .waiting import action_in_thread, awaited, in_thread, running_loop, wait_for

T = TypeVar("T")

_LONGEST_CHAIN = 1000  # of actions that cause each other, after which the rest waits for a tick


class _Assigned(NamedTuple):
    worker: str


class Runner:
    def __init__(self, transactions: Transactions) -> None:
        self._transactions, self._conduct = transactions, transactions.conduct
        self._machines, self._bindings = transactions.charts.spec.machines, transactions.bindings
        self._tasks: set[asyncio.Task[Any]] = set()

    def run(self, done: Done | None) -> None:
        """Run the action that `done` has claimed, and those behind it."""
        last = done.record.jobs + _LONGEST_CHAIN if done else 0
        while done and done.lease:
            result, error = None, None
            try:
                result = self._call(done)
                if result is not None and inspect.isawaitable(result):
                    if loop := running_loop():  # it must not be blocked: go on in a task
                        self._spawn(loop, done, result)
                        return
                    result = wait_for(result)
            except (Exception, asyncio.CancelledError) as failure:  # noqa: BLE001  (the user's)
                error = failure
            except BaseException:
                holder.release(done.lease)
                raise
            done = self._finish(done, result, error, last)

    async def run_async(self, done: Done | None, started: Awaitable[Any] | None = None) -> None:
        last = done.record.jobs + _LONGEST_CHAIN if done else 0
        while done and done.lease:
            result, error = None, None
            try:
                result = started or await action_in_thread(partial(self._call, done))
                if inspect.isawaitable(result):
                    result = await awaited(result)
            except Exception as failure:  # noqa: BLE001
                error = failure
            except BaseException:
                holder.release(done.lease)
                raise
            finish = partial(self._finish, done, result, error, last)
            done, started = await _claiming(finish, done.record.id), None

    async def after(self, transaction: Callable[[], tuple[T, Done]], id: str) -> T:
        """Do a transaction off the loop, then its actions, even if the caller is cancelled."""
        answers: list[T] = []

        def transact() -> Done:
            answer, done = transaction()
            answers.append(answer)
            return done

        async def both() -> T:
            await self.run_async(await _claiming(transact, id))
            return answers[0]

        task = asyncio.ensure_future(both())
        self._keep(task)
        return await asyncio.shield(task)

    def _spawn(self, loop: asyncio.AbstractEventLoop, done: Done, started: Awaitable[Any]) -> None:
        task = loop.create_task(self.run_async(done, started))
        task.add_done_callback(lambda _: holder.release(done.lease))  # if it never started
        self._keep(task)

    def _keep(self, task: asyncio.Task[Any]) -> None:
        self._tasks.add(task)  # a loop holds its tasks only weakly
        task.add_done_callback(self._tasks.discard)

    def _call(self, done: Done) -> Any:
        record, bindings = done.record, self._bindings
        job = record.outbox[0]
        number, machine, action, data, request, _, _, _, _, failures, cuts, _, _, stage, _, own = (
            job
        )
        if cuts and is_hopeless(self._action(job), job):
            raise CutOffError(f"{job.error}, {cuts} times")
        if stage:
            return self._go_on(done, job)
        if request and request[2]:
            request = request._replace(payload=copy_of(request.payload))
        if own is not None:
            record = with_child(self._transactions.store, record, job.address)
        id, results = record.id, copy_of(record.results) if record.results else {}
        key = idempotency_key(self._transactions.store.name, id, number, action)
        context = Context(
            id, machine, copy_of(data) if data else {}, request, key, failures + 1, results, own
        )
        if bindings.assigns and (worker := bindings.assign(action, context)):
            return _Assigned(worker)
        return bindings.actions[machine, action](context)

    def _go_on(self, done: Done, job: Job) -> Any:
        """With a job whose function is not called, or not again."""
        if job.answer and "error" in job.answer:
            raise (FinalError if job.answer.get("final") else TaskError)(job.answer["error"])
        if job.answer:
            return Completion(None, job.answer["event"], job.answer["payload"])
        task = next((t for t in done.record.tasks if t.job.number == job.number), None)
        return task and self._bindings.offer(task_of(self._transactions, done.record, task))

    def _action(self, job: Job) -> Action:
        return self._machines[job.machine].actions[job.action]

    def _finish(
        self, done: Done, returned: Any, error: BaseException | None, last: int
    ) -> Done | None:
        """Record how the action ended, and claim the next one."""
        record = done.record
        ran, mode = record.outbox[0], RUN if record.jobs < last else QUEUE
        if error is not None:  # one that holds a list of problems may be falsy
            trace = None if isinstance(error, TaskError | FinalError) else error
            log.warning(
                "action `%s` of `%s` failed: %s", ran.action, record.id, error, exc_info=trace
            )
            if ran.failures + 1 < attempts(self._action(ran), error):
                mode = QUEUE  # a retry is for a later call
        elif self._conduct.is_telling:
            what = ran.action if ran.child is None else f"{ran.address}.{ran.action}"
            log.info("%s `%s`: ran %s", self._transactions.charts.spec.name, record.id, what)
        try:
            while True:
                try:
                    following = None
                    if (
                        returned is None
                        and error is None
                        and not (record.results or ran.stage or ran.child)
                    ):
                        following = self._transactions.pop(record, mode)
                    return following or self._record_end(done, returned, error, mode)
                except UnreachableError as failure:
                    if not self._conduct.outlast(failure):
                        raise
        except UnknownInstanceError:  # it was deleted meanwhile
            return None
        except Exception:  # noqa: BLE001  (the request is committed, so it must be answered)
            log.exception("the end of action `%s` of `%s` was not recorded", ran.action, record.id)
            return None
        finally:
            holder.release(done.lease)

    def _record_end(
        self, done: Done, returned: Any, error: BaseException | None, mode: Mode
    ) -> Done:
        id, ran = done.record.id, done.record.outbox[0]
        action = self._action(ran)

        def edit(snag: Exception | None, work: Work) -> None:
            first = work.outbox[0] if work.outbox else None
            if not first or (first.number, first.stage) != (ran.number, ran.stage):
                return  # its lease ran out, and another process has finished it
            if work.record.incarnation != done.record.incarnation:
                return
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
                self._failed(work, action, error, snag)
            elif isinstance(returned, _Assigned):
                work.open(returned.worker, action.deadline and work.now + action.deadline)
            else:
                self._succeeded(work, self._bindings.completion(ran.action, returned), by, snag)

        try:
            following = self._transactions.update(id, mode, partial(edit, None), done.record)
        except Exception as snag:  # whatever a guard or `on_step` raises
            if isinstance(snag, StoreError) and not isinstance(snag, StepError):
                raise
            if not self._transactions.store.exists(id):
                raise UnknownInstanceError(id) from None
            log.exception("`%s`: the step after action `%s` failed", id, ran.action)
            following = self._transactions.update(id, QUEUE, partial(edit, snag))
        if (outbox := following.record.outbox) and outbox[0].parked and not following.lease:
            log.warning("action `%s` of `%s` is parked: %s", outbox[0].action, id, outbox[0].error)
        return following

    def _succeeded(
        self, work: Work, completion: Completion, by: str | None, snag: Exception | None
    ) -> None:
        """The action has had its effect, and must not run again, whatever goes wrong now."""
        job, work.outbox, id = work.outbox[0], work.outbox[1:], work.record.id
        if job.stage != "settle":  # closing the task has stored its result
            try:
                work.keep(job, shallow(copy_of_result(completion.result)))
            except ValueError as error:
                work.keep(job, None)
                log.info("the result of `%s` of `%s` is not stored: %s", job.action, id, error)
        if not completion.event:
            return
        event = work.qualified(job, completion.event)
        request, flaw = storable_request(Request(event, by or job.address, completion.payload))
        if snag is not None and not flaw:
            answer = {"event": completion.event, "by": by, "payload": request.payload}
            _hold(work, job.at_stage("settle", answer), f"then `{event}` met {cause_of(snag)}")
        elif snag is None:
            timed = work.instance.find(job.address)
            seen = timed.version if timed else 0
            work.catch_up()
            request = request._replace(key=job.key(self._transactions.store.name, id), seen=seen)
            reply = work.instance.handle(request, work.now, unfit=flaw, in_order=True)
            if not reply.outcome.ok:
                log.warning("`%s`: after `%s`, %s", id, job.action, reply.detail)

    def _failed(
        self, work: Work, action: Action, error: BaseException, snag: Exception | None
    ) -> None:
        job, rest = work.outbox[0], work.outbox[1:]
        failures = job.failures + (not isinstance(error, CutOffError))  # that was no attempt
        cause, parked = cause_of(error), failures >= attempts(action, error)
        is_answered = job.answer is not None and "error" not in job.answer
        if parked and action.on_error and not is_answered:
            event, reason = work.qualified(job, action.on_error), f"{job.action} failed: {cause}"
            if snag is not None:
                work.outbox, ending = rest, {"error": cause, "final": True}
                _hold(
                    work,
                    job.at_stage("settle", ending),
                    f"{cause}; then `{event}` met {cause_of(snag)}",
                )
                return
            work.catch_up()
            answer = work.instance.handle(Request(event, job.address, reason=reason), work.now)
            if answer.outcome in (Outcome.APPLIED, Outcome.IGNORED, Outcome.DEFERRED):
                work.outbox = rest
                return
            cause += f"; then {answer.detail or f'`{event}` changed nothing'}"
        due = work.now + wait_after(action, failures)
        job = job.at_stage("settle", job.answer) if is_answered else job.at_stage("")
        work.outbox = (job._replace(failures=failures, error=cause, parked=parked, due=due), *rest)


async def _claiming(transaction: Callable[[], Done | None], id: str) -> Done | None:
    """If the loop shuts down meanwhile, nobody will run what it claims, so its lease must go."""
    finished: list[Done | None] = []
    is_wanted = True

    def claim() -> Done | None:
        finished.append(done := transaction())
        if done and not is_wanted:
            holder.release(done.lease)
        return done

    try:
        return await in_thread(claim, id)
    except asyncio.CancelledError:
        is_wanted = False
        for done in filter(None, finished):
            holder.release(done.lease)
        raise


def _hold(work: Work, job: Job, cause: str) -> None:
    """Only the event that ends `job` is tried again, as an action with no `retry` would be."""
    failures = job.failures + 1
    due, parked = work.now + wait_after(None, failures), failures >= DEFAULT_ATTEMPTS
    work.outbox = (
        job._replace(failures=failures, error=cause, parked=parked, due=due),
        *work.outbox,
    )
