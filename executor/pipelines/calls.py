"""Calls a step's function: once, or for each item of a collection, and through its breaker."""

import contextvars
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from ...spec.model.definition import Value
from ...spec.model.pipeline import PipelineStep
from ...spec.semantics.outcomes import Outcome
from ...spec.semantics.requests import Request
from ..attempts import attempts, cause_of
from ..errors import FinalError, InstanceExistsError, UnknownInstanceError
from ..listing import view
from ..modes import QUEUE
from ..results import Completion
from ..transaction import Transactions
from ..values import copy_of_value, shallow
from ..waiting import call

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class StepContext:
    """The one argument of a step's function, and of its route, guards, `reduce` and `undo`."""

    run_id: str
    step: str
    input: Value  # its one input, or a dict of several; an item of a `map`; the list to `reduce`
    data: Mapping[str, Value]  # the run's inputs and the step's
    idempotency_key: str  # the same on every attempt, and after a retry of the run
    attempt: int = 1
    output: Value = None  # for `undo`: what the step returned
    _warnings: list[str] = field(default_factory=list, repr=False)

    def warn(self, message: str) -> None:
        """Say that a part of the work failed. The step will end `completed_with_warnings`."""
        self._warnings.append(str(message))


StepFunction = Callable[[StepContext], Any]


def context_for(key: str, run: str, step: PipelineStep, data: Mapping[str, Value]) -> StepContext:
    inputs = {name: data.get(name) for name, _ in step.inputs}
    given = next(iter(inputs.values())) if len(inputs) == 1 else inputs or None
    return StepContext(run, step.name, given, data, key)


class Fuse:
    """The breaker of one step, shared by all runs in the store."""

    def __init__(self, transactions: Transactions, id: str) -> None:
        self._transactions, self._id = transactions, id

    def through(self, function: StepFunction, context: StepContext) -> Any:
        state, failures = self._look()
        if state != "closed" and self._send("try") is not Outcome.APPLIED:
            raise ConnectionRefusedError("the circuit breaker is open")
        try:
            result = call(function, context)
        except Exception:
            self._send("failure")
            raise
        if state != "closed" or failures or self._look()[1]:  # else there is nothing to write
            self._send("success")
        return result

    def _look(self) -> tuple[str, bool]:
        try:
            done = self._transactions.update(self._id, QUEUE)
        except UnknownInstanceError:
            with suppress(InstanceExistsError):
                self._transactions.create(
                    self._id, lambda work: work.instance.create({}, work.now), QUEUE
                )
            return self._look()
        left = self._transactions.charts.first.machine.variables[0]
        (state,) = view(self._transactions.charts, done.record).state()
        return state, done.record.only.state.data[left.index] != left.initial

    def _send(self, event: str) -> Outcome | None:
        answer = self._transactions.answer(self._id, Request(event), QUEUE).answer
        return answer.outcome if answer else None


class Call:
    """The `perform` action of a step that is not a task."""

    def __init__(
        self,
        step: PipelineStep,
        functions: Mapping[str, StepFunction],
        transactions: Transactions,
        fuse: Fuse | None,
    ) -> None:
        self._step, self._functions = step, functions
        self._transactions, self._fuse = transactions, fuse

    def __call__(self, context: StepContext) -> Completion:
        result = self._map(context) if self._step.over else self._once(context)
        if context._warnings:
            return Completion(result, "complete_with_warnings", {"warnings": context._warnings})
        return Completion(result, "complete")

    def _once(self, context: StepContext) -> Value:
        function = self._functions[self._step.action.name]
        result = self._fuse.through(function, context) if self._fuse else call(function, context)
        return storable(result)

    def _map(self, context: StepContext) -> Value:
        step, name = self._step, self._step.over.name if self._step.over else ""
        if not isinstance(items := context.data.get(name), list):
            raise FinalError(f"`map` needs a list, and `{name}` is {items!r:.60}")
        history = self._transactions.store.history(context.run_id)
        saved = {
            n: kept for row in history if row.event == "save" for n, *kept in row.payload["items"]
        }
        fresh: dict[int, list[Value]] = {}
        errors: dict[int, Exception] = {}

        def one(n: int) -> None:
            key = f"{context.idempotency_key}:{n}"
            own = replace(context, input=items[n], idempotency_key=key, _warnings=[])
            try:
                fresh[n] = [self._once(own), own._warnings]
            except Exception as error:  # noqa: BLE001  (whatever the user's function raises)
                errors[n] = error.with_traceback(None)

        each(one, [n for n in range(len(items)) if n not in saved], step.concurrency)
        done, failures = saved | fresh, [errors[n] for n in sorted(errors)]
        action = replace(step.action, on_error="fail")
        again = [error for error in failures if context.attempt < attempts(action, error)]
        if fresh and (again or step.reduce):  # so that a further attempt does only the rest
            payload = {"items": [[n, *kept] for n, kept in fresh.items()]}
            self._transactions.answer(context.run_id, Request("save", payload=payload), QUEUE)
        if again or (failures and not done):
            raise (again or failures)[0]
        for n in range(len(items)):
            warnings = done[n][1] if n in done else [cause_of(errors[n])]
            for warning in warnings:
                context.warn(f"item {n}: {warning}")
        results = [done[n][0] for n in sorted(done)]
        if not step.reduce:
            return results
        return storable(call(self._functions[step.reduce], replace(context, input=results)))


def storable(result: Any) -> Value:
    try:
        return shallow(copy_of_value(result))
    except ValueError as error:
        raise FinalError(f"its result cannot be stored: {error}") from None


def each(function: Callable[[T], Any], items: list[T], at_once: int) -> list[Any]:
    """What `function` gives for every item, in any order, from at most so many threads."""
    if min(at_once, len(items)) <= 1:
        return [function(item) for item in items]
    waiting, results = deque(items), []

    def work() -> None:
        while True:
            try:
                item = waiting.popleft()
            except IndexError:
                return
            results.append(function(item))

    with ThreadPoolExecutor(at_once) as pool:
        try:
            for future in [
                pool.submit(contextvars.copy_context().run, work) for _ in items[:at_once]
            ]:
                future.result()
        finally:  # after Ctrl-C, begin no more
            waiting.clear()
    return results
