"""Records as JSON. Everything is stored by name, so a definition can grow under its instances.

A decimal is stored as its text. The record then lists under `decimals` where those texts are.
"""

import json
import math
from collections.abc import Iterator
from dataclasses import asdict
from decimal import Decimal
from typing import Any

from ...spec.model.definition import Machine
from ...spec.printing import json_value
from ...spec.semantics.chart import Chart
from ...spec.semantics.counterparts import DeadlineOutline
from ...spec.semantics.deadlines import TimedState
from ...spec.semantics.deferral import Kept
from ...spec.semantics.instance import Answer, Charts, Receipt
from ...spec.semantics.migrate import (
    Misfit,
    StoredRequest,
    StoredState,
    fit,
    fit_request,
    machine_misfits,
    stored_request,
    stored_state,
    with_guessed_spent,
)
from ...spec.semantics.outcomes import Outcome
from ...spec.semantics.requests import Request
from ..errors import IncompatibleError
from ..records import Job, OpenTask, Record
from ..results import DeferredRequest

dumps = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class _MisfitError(Exception):
    pass


def encode_receipt(receipt: Receipt) -> str:
    answer = receipt.answer._asdict() | {"states": sorted(receipt.answer.states)}
    return dumps({"content": receipt.content, **answer})


def decode_receipt(text: str) -> Receipt:
    raw = json.loads(text)
    state, states = tuple(raw["state"]), frozenset(raw["states"])
    answer = Answer(Outcome(raw["outcome"]), state, states, raw["version"], raw["detail"])
    return Receipt(raw["content"], answer)


class Codec:
    def __init__(self, charts: Charts) -> None:
        self._charts, self._machines = charts, charts.spec.machines

    def encode(self, record: Record) -> str:
        machines = {}
        for name, timed in record.machines.items():
            foreign = record.foreign.get(name, {})
            machines[name] = _encode_machine(self._machines[name], timed, foreign)
        outbox = list(map(_encode_job, record.outbox))
        raw = {"created": record.created, "machines": machines, "jobs": record.jobs}
        tasks = [
            task._asdict() | {"job": _encode_job(task.job), "then": [*map(_encode_job, task.then)]}
            for task in record.tasks
        ]
        rare = {
            "tasks": tasks,
            "results": record.results,
            "dropped": [*map(asdict, record.dropped)],
        }
        return _text_of(
            raw | {"outbox": outbox} | {key: kept for key, kept in rare.items() if kept}
        )

    def decode(self, id: str, revision: int, wake: float | None, text: str) -> Record:
        try:
            raw = _with_decimals(json.loads(text))
            stored, machines, foreign = raw["machines"], {}, {}
            for misfit in machine_misfits(stored.keys(), self._machines):
                raise _MisfitError(misfit.reason)
            outbox, wake = _jobs(raw["outbox"]), math.inf if wake is None else wake
            for name, chart in self._charts.items():
                machines[name], foreign[name] = _decode_machine(chart, stored[name], wake)
            tasks = tuple(
                OpenTask(**task | {"job": _jobs([task["job"]])[0], "then": _jobs(task["then"])})
                for task in raw.get("tasks", ())
            )
            for job in (task.job for task in tasks):
                if job.action not in self._machines[job.machine].actions:
                    raise _MisfitError(f"it has an open task for `{job.action}`, which is gone")
            return Record(
                id, revision, machines, wake, raw["created"], outbox, raw["jobs"], foreign, tasks,
                raw.get("results", {}), tuple(map(_dropped, raw.get("dropped", ()))),
            )  # fmt: skip
        except _MisfitError as error:
            fix = "put that back, or move the instance on under the old definition first"
            message = f"the instance `{id}` cannot be used: {error}; {fix}"
            raise IncompatibleError(message) from None
        except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError) as error:
            raise IncompatibleError(f"the stored instance `{id}` is damaged: {error!r}") from None


def _text_of(raw: dict[str, Any]) -> str:
    try:
        return dumps(raw)
    except TypeError:  # most records have no decimal, and need not be searched for one
        return dumps(json_value(raw) | {"decimals": list(_decimal_paths(raw))})


def _decimal_paths(raw: Any, *path: str | int) -> Iterator[tuple[str | int, ...]]:
    if isinstance(raw, Decimal):
        yield path
    elif isinstance(raw, dict | list | tuple):
        for key, inner in raw.items() if isinstance(raw, dict) else enumerate(raw):
            yield from _decimal_paths(inner, *path, key)


def _with_decimals(raw: Any) -> Any:
    for *path, last in raw.get("decimals", ()):
        holder = raw
        for key in path:
            holder = holder[key]
        holder[last] = Decimal(holder[last])
    return raw


def _encode_request(request: Request) -> dict[str, Any]:
    return request._asdict() | {"payload": dict(request.payload)}


def _encode_job(job: Job) -> dict[str, Any]:
    return job._asdict() | {"request": job.request and _encode_request(job.request)}


def _encode_kept(kept: Kept) -> dict[str, Any]:
    return stored_request(kept)._asdict() | {"request": _encode_request(kept.request)}


def _kept(chart: Chart, raw: Any) -> Kept:
    kept = fit_request(chart, StoredRequest(**raw | {"request": Request(**raw["request"])}))
    if isinstance(kept, Misfit):
        raise _MisfitError(kept.reason)
    return kept


def _dropped(raw: Any) -> DeferredRequest:
    return DeferredRequest(**raw | {"outcome": Outcome(raw["outcome"]), "actions": ()})


def _jobs(raw: list[Any]) -> tuple[Job, ...]:
    return tuple(
        Job(**job | {"request": job["request"] and Request(**job["request"])}) for job in raw
    )


def _encode_machine(machine: Machine, timed: TimedState, foreign: dict[str, Any]) -> dict[str, Any]:
    active, data, spent, memory, outlines = stored_state(machine, timed.state)
    times = [timed.entered[index] for index in sorted(timed.state.active)]
    raw: dict[str, Any] = {
        "entered": dict(zip(active, times, strict=True)),
        "data": {**foreign, **data},
        "spent": spent,
        "memory": memory,
        "version": timed.version,
        "at": timed.at,
    }
    if outlines:
        raw["deadlines"] = outlines
    if timed.deferred:
        raw["deferred"] = list(map(_encode_kept, timed.deferred))
    if timed.highest:
        raw["highest"] = [[*whose, number] for whose, number in timed.highest.items()]
    return raw


def _decode_machine(chart: Chart, raw: Any, wake: float) -> tuple[TimedState, dict[str, Any]]:
    """With the stored variables that the machine does not have."""
    machine, times, foreign = chart.machine, raw["entered"], dict(raw["data"])
    outlines = {
        path: [DeadlineOutline(*outline) for outline in own]
        for path, own in raw.get("deadlines", {}).items()
    }
    stored = StoredState(times.keys(), foreign, raw["spent"], raw["memory"], outlines)
    if stored.spent and not outlines:
        stored = with_guessed_spent(machine, stored, times, wake)
    state, misfits = fit(machine, stored)
    if misfits:
        raise _MisfitError(misfits[0].reason)
    for variable in machine.variables:
        foreign.pop(variable.name, None)
    entered = {index: times[machine.states[index].path] for index in state.active}
    deferred = tuple([_kept(chart, kept) for kept in raw.get("deferred", ())])
    highest = {(actor, field): number for actor, field, number in raw.get("highest", ())}
    return TimedState(state, raw["version"], entered, raw["at"], deferred, highest), foreign
