"""Runs an instance's committed actions in order, and deals with those that fail."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

from ..spec.instance import Instance
from ..spec.model import Action
from ..spec.requests import Request
from . import leases
from .bindings import awaited, calling_loop, running_loop
from .core import Core, Done, Outbox, copy_of, log
from .records import Job
from .results import Context

T = TypeVar("T")

DEFAULT_ATTEMPTS = 10
_LONGEST_WAIT = 365 * 86400.0


def idempotency_key(core: Core, id: str, job: Job) -> str:
    return f"{core.charts.spec.name}:{id}:{job.number}:{job.action}"


def attempts(action: Action) -> int:
    """With no `retry`, an action that has an error path takes it at once."""
    return action.attempts or (
        1 if action.on_error and action.backoff is None else DEFAULT_ATTEMPTS
    )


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
    def __init__(self, core: Core) -> None:
        self._core = core
        self._tasks: set[asyncio.Task[None]] = set()

    def run(self, done: Done | None) -> None:
        """Run the action that `done` has claimed, and those behind it."""
        while done and done.lease:
            error = None
            try:
                if inspect.isawaitable(result := self._call(done)):
                    if loop := running_loop():  # it must not be blocked: go on in a task
                        self._spawn(loop, done, result)
                        return
                    asyncio.run(awaited(result))
            except Exception as failure:  # noqa: BLE001  (whatever the user's action raises)
                error = failure
            except BaseException:
                leases.release(done.lease)
                raise
            done = self._finish(done, error)

    async def run_async(self, done: Done | None, started: Awaitable[Any] | None = None) -> None:
        while done and done.lease:
            error = None
            try:
                result = started or await in_thread(partial(self._call, done))
                if inspect.isawaitable(result):
                    await result
            except Exception as failure:  # noqa: BLE001
                error = failure
            except BaseException:
                leases.release(done.lease)
                raise
            done, started = await in_thread(partial(self._finish, done, error)), None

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
        core, id, job = self._core, done.record.id, done.record.outbox[0]
        function, key = (
            core.bindings.action(job.machine, job.action),
            idempotency_key(core, id, job),
        )
        assert function
        request = job.request and job.request._replace(payload=copy_of(job.request.payload))
        return function(Context(id, job.machine, copy_of(job.data), request, key, job.failures + 1))

    def _finish(self, done: Done, error: Exception | None) -> Done | None:
        """Record how the action ended, and claim the next one."""
        id, ran = done.record.id, done.record.outbox[0]

        def edit(instance: Instance, outbox: Outbox, now: float) -> Outbox:
            if not outbox or outbox[0].number != ran.number:
                return outbox  # its lease ran out, and another process has finished it
            if error is None:
                return outbox[1:]
            return (
                self._failed(instance, outbox, now, error)
                if outbox[0].lease == ran.lease
                else outbox
            )

        if error:
            log.warning("action `%s` of `%s` failed", ran.action, id, exc_info=error)
        action = self._core.charts[ran.machine].machine.actions[ran.action]
        retries = error is not None and ran.failures + 1 < attempts(action)  # at a later call
        try:
            return self._core.update(id, edit, claim=not retries)
        except Exception:  # noqa: BLE001  (the request is committed, so it must be answered)
            log.exception("the end of action `%s` of `%s` was not recorded", ran.action, id)
            return None
        finally:
            leases.release(done.lease or "")

    def _failed(self, instance: Instance, outbox: Outbox, now: float, error: Exception) -> Outbox:
        job, machine = outbox[0], instance.charts[outbox[0].machine].machine
        action, failures = machine.actions[job.action], job.failures + 1
        cause = (
            f"{type(error).__name__}: {error}"[:1000]
            .encode(errors="replace")
            .decode()
            .replace("\0", "")
        )
        parked = failures >= attempts(action)
        if parked and action.on_error:
            event = instance.charts.spec.qualified(machine, action.on_error)
            answer = instance.handle(
                Request(event, machine.name, reason=f"{job.action} failed: {cause}"), now
            )
            if answer.outcome in ("applied", "ignored"):
                return outbox[1:]
            cause += f"; then {answer.detail or f'`{event}` changed nothing'}"
        due = now + wait_after(action, failures)
        return (
            job._replace(failures=failures, error=cause, parked=parked, lease=None, due=due),
            *outbox[1:],
        )
