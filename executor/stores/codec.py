"""Records as JSON. Everything is stored by name, so a definition can change under its instances.

A decimal is stored as its text. The record then lists under `decimals` where those texts are.
"""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from decimal import Decimal
from typing import Any

from ...spec.model.addresses import address_of
from ...spec.model.definition import Machine, Value
from ...spec.semantics.chart import Chart
from ...spec.semantics.counterparts import DeadlineOutline, outlines
from ...spec.semantics.deadlines import TimedState
from ...spec.semantics.deferral import Kept
from ...spec.semantics.instance import Answer, Charts, Receipt
from ...spec.semantics.migrate import (
    NOT_STARTED,
    Fit,
    Misfit,
    StoredRequest,
    StoredState,
    entry_times,
    fit,
    fit_request,
    kind_misfit,
    machine_misfits,
    stored_request,
    stored_state,
    with_guessed_spent,
)
from ...spec.semantics.outcomes import Outcome
from ...spec.semantics.renames import former_paths, hints_for, new_names, renamed
from ...spec.semantics.requests import NOTHING, Request
from ..queues import Jobs
from ..records import DAMAGED, Backlog, Brood, Child, Foreign, Job, OpenTask, Record, Unfit
from ..results import DeferredRequest
from ..values import as_text
from .shapes import shape_of

dumps = json.JSONEncoder(separators=(",", ":"), check_circular=False, default=as_text).encode
_plain_dumps = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)
_SAME: Mapping[str, str] = NOTHING  # no machine has a new name
_USUAL = Job._field_defaults


class _MisfitError(Exception):
    pass


def encode_receipt(receipt: Receipt) -> str:
    outcome, state, states, version, detail, _, spawned = receipt.answer
    answer = {"outcome": outcome, "state": state, "states": sorted(states), "version": version}
    answer |= {"spawned": spawned} if spawned else {}
    return dumps({"content": receipt.content, **answer, "detail": detail})


def decode_receipt(text: str) -> Receipt:
    raw = json.loads(text)
    state, states = tuple(raw["state"]), frozenset(raw["states"])
    answer = Answer(Outcome(raw["outcome"]), state, states, raw["version"], raw["detail"])
    return Receipt(raw["content"], answer._replace(spawned=tuple(raw.get("spawned", ()))))


class Codec:
    def __init__(self, charts: Charts) -> None:
        self._charts, self._machines = charts, charts.spec.machines
        machines = self._machines.values()
        # What each machine and variable was called, for the definition before this one.
        self._variables = {m.name: own for m in machines if (own := hints_for(m.variables))}
        hints = {
            "machines": hints_for(machines) if charts.spec.is_system else {},
            "data": self._variables,
        }
        self._hints = {"was": hints} if any(hints.values()) else {}
        self._shape = shape_of(charts) if charts.many else ""

    def encode(self, record: Record) -> str:
        machines = {}
        for name, timed in record.machines.items():
            machines[name] = _encode_machine(self._machines[name], timed, record.foreign.get(name))
        outbox: Any = list(map(_encode_job, record.outbox))
        if record.backlog:  # in a form that release 0.1.0 refuses, for it would lose the rest
            outbox = {"front": outbox, "backlog": record.backlog}
        raw = {
            "created": record.created,
            "machines": machines,
            "jobs": record.jobs,
            "outbox": outbox,
        }
        if brood := record.brood:
            machines |= {name: {"last": last} for name, last in brood.last.items()}
            wake = None if brood.wake == math.inf else brood.wake
            raw["brood"] = {"wake": wake, "shape": self._shape}
        if record.tasks:
            raw["tasks"] = [
                task._asdict()
                | {"job": _encode_job(task.job), "then": [*map(_encode_job, task.then)]}
                for task in record.tasks
            ]
        if record.results:
            raw["results"] = record.results
        if record.dropped:
            raw["dropped"] = [
                {f.name: getattr(r, f.name) for f in fields(r)} for r in record.dropped
            ]
        if record.unsettled:
            raw["unsettled"] = True
        return _text_of(raw | self._hints)

    def encode_child(self, machine: str, child: Child) -> str:
        raw = _encode_machine(self._machines[machine], child.timed, child.foreign)
        more = {"results": child.results, "variables_were": self._variables.get(machine)}
        return _text_of(raw | {name: value for name, value in more.items() if value})

    def decode_children(self, brood: Brood, rows: Iterable[Any]) -> dict[str, Child] | str:
        """From the machine, id, wake time and body of each. A text says why one does not fit."""
        found = {}
        for stored, id, wake, text in rows:
            machine = brood.names.get(stored, stored)
            try:
                raw, chart = _with_decimals(json.loads(text)), self._charts[machine]
                chart = self._charts.at(address_of(machine, id)) if "deferred" in raw else chart
                variables = raw.get("variables_were", NOTHING)
                timed, fitted = _decode_machine(
                    chart, raw, wake or math.inf, variables, brood.names
                )
            except _MisfitError as error:
                return f"for an instance of `{machine}`, {error}"
            except _DAMAGE as error:
                return f"{DAMAGED}, in `{address_of(machine, id)}`: {error!r}"
            foreign = Foreign(fitted.foreign, fitted.strays)
            found[address_of(machine, id)] = Child(
                timed, raw.get("results", NOTHING), foreign if any(foreign) else None,
                fitted.is_unsettled(chart),
            )  # fmt: skip
        return found

    def encode_jobs(self, jobs: Jobs) -> str:
        return _text_of({"jobs": list(map(_encode_job, jobs)), **self._hints})

    def decode_jobs(self, text: str) -> Jobs:
        raw = _with_decimals(json.loads(text))
        return self._jobs(raw["jobs"], raw.get("was", NOTHING))

    def decode(
        self,
        id: str,
        revision: int,
        wake: float | None,
        text: str,
        incarnation: int = 0,
        state: str = "",
    ) -> Record | Unfit:
        record = Record(id, revision, {}, math.inf if wake is None else wake, 0.0)
        try:
            raw = _with_decimals(json.loads(text))
            record = self._without_machines(record, incarnation, raw)
            return self._with_machines(record, raw)
        except _MisfitError as error:
            return Unfit(record, state, str(error))
        except _DAMAGE as error:
            return Unfit(record, state, f"{DAMAGED}: {error!r}")

    def _without_machines(self, record: Record, incarnation: int, raw: Any) -> Record:
        outbox, backlog, hints = raw["outbox"], None, raw.get("was", NOTHING)
        if isinstance(outbox, dict):
            outbox, backlog = outbox["front"], Backlog(*outbox["backlog"])
        tasks = tuple(
            OpenTask(
                **task
                | {
                    "job": self._jobs([task["job"]], hints)[0],
                    "then": self._jobs(task["then"], hints),
                }
            )
            for task in raw.get("tasks", ())
        )
        return Record(
            record.id, record.revision, {}, record.wake,
            raw["created"], self._jobs(outbox, hints) if outbox else (), raw["jobs"],
            backlog, NOTHING, tasks, raw.get("results", {}),
            tuple(map(_dropped, raw.get("dropped", ()))), incarnation,
        )  # fmt: skip

    def _with_machines(self, record: Record, raw: Any) -> Record:
        stored, hints, names = raw["machines"], raw.get("was", NOTHING), _SAME
        results, variables = record.results, hints.get("data", NOTHING)
        if stored.keys() != self._machines.keys():
            names = self._machine_names(stored, hints)
            stored, variables = renamed(stored, names), renamed(variables, names)
            results = {_readdressed(key, names): value for key, value in results.items()}
            for misfit in machine_misfits(stored.keys(), self._machines):
                raise _MisfitError(misfit.reason)
        machines, foreign, unsettled = {}, {}, raw.get("unsettled", False)
        if "brood" in raw or self._charts.many:
            record.brood = self._brood(stored, raw.get("brood"), names)
        for chart in self._charts.plain:
            if (name := chart.address) in stored:
                hinted = variables.get(name, NOTHING)
                machines[name], fitted = _decode_machine(
                    chart, stored[name], record.wake, hinted, names
                )
            else:
                times = (one["at"] for one in stored.values() if "at" in one)
                machines[name], fitted = _started(chart, max(times, default=record.created))
            if fitted.foreign or fitted.strays:
                foreign[name] = Foreign(fitted.foreign, fitted.strays)
            unsettled = unsettled or fitted.is_unsettled(chart)
        for job in (task.job for task in record.tasks):
            if job.action not in self._machines[job.machine].actions:
                raise _MisfitError(f"it has an open task for `{job.action}`, which is gone")
        record.machines, record.foreign = machines, foreign
        record.results, record.unsettled = results, unsettled
        return record

    def _brood(self, stored: Any, raw: Any, names: Mapping[str, str]) -> Brood | None:
        for name, own in stored.items():
            if misfit := kind_misfit(self._machines[name], "last" in own):
                raise _MisfitError(misfit.reason)
        if raw is None:
            return None
        last = {name: own["last"] for name, own in stored.items() if "last" in own}
        wake = math.inf if raw["wake"] is None else raw["wake"]
        return Brood(last, wake, raw["shape"] != self._shape, names)

    def _machine_names(self, stored: Any, hints: Any) -> dict[str, str]:
        """A lone machine is the one that is stored here, for a `was` has once said so."""
        if len(stored) == 1 and not self._charts.spec.is_system:
            return dict.fromkeys(stored, self._charts.first.machine.name)
        return new_names(stored, self._machines.values(), hints.get("machines", NOTHING))

    def _jobs(self, raw: list[Any], hints: Any) -> Jobs:
        jobs = []
        for stored in raw:
            job = Job(**stored | {"request": stored["request"] and Request(**stored["request"])})
            variables = hints.get("data", NOTHING).get(job.machine, NOTHING)
            if job.machine not in self._machines:
                names = self._machine_names([job.machine], hints)
                job = job._replace(machine=names.get(job.machine, job.machine))
            if (machine := self._machines.get(job.machine)) and machine.variables:
                data = renamed(job.data, new_names(job.data, machine.variables, variables))
                added = (v for v in machine.variables if not (v.name in data or v.is_input))
                job = job._replace(data=data | {v.name: v.initial for v in added})
            jobs.append(job)
        return tuple(jobs)


def _readdressed(name: str, machines: Mapping[str, str]) -> str:
    for old, new in machines.items():
        if name.startswith(f"{old}."):
            return new + name.removeprefix(old)
    return name


def _text_of(raw: dict[str, Any]) -> str:
    try:
        return _plain_dumps(raw)
    except TypeError:  # most records have no decimal, and need not be searched for one
        return dumps(raw | {"decimals": list(_decimal_paths(raw))})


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
    pairs = zip(Job._fields, job, strict=True)
    unusual = {name: value for name, value in pairs if name not in _USUAL or value != _USUAL[name]}
    return unusual | {"request": job.request and _encode_request(job.request)}


def _encode_kept(kept: Kept) -> dict[str, Any]:
    return stored_request(kept)._asdict() | {"request": _encode_request(kept.request)}


def _kept(chart: Chart, raw: Any, machines: Mapping[str, str]) -> Kept:
    stored = StoredRequest(**raw | {"request": Request(**raw["request"])})
    if isinstance(kept := fit_request(chart, stored, machines), Misfit):
        raise _MisfitError(kept.reason)
    return kept


def _dropped(raw: Any) -> DeferredRequest:
    return DeferredRequest(**raw | {"outcome": Outcome(raw["outcome"]), "actions": ()})


def _encode_machine(machine: Machine, timed: TimedState, foreign: Foreign | None) -> dict[str, Any]:
    stored, indexes = stored_state(machine, timed.state), sorted(timed.state.active)
    data, spent, deadlines = stored.data, list(stored.spent), dict(stored.outlines)
    if foreign:
        data = {**foreign.variables, **data}
        for index, strays in foreign.spent.items():
            state = machine.states[index]
            spent += ([state.path, outline.length] for outline in strays)
            deadlines[state.path] = [*outlines(machine, state), *strays]
    raw: dict[str, Any] = {
        "entered": {path: timed.entered[i] for path, i in zip(stored.active, indexes, strict=True)},
        "data": data,
        "spent": spent,
        "memory": stored.memory,
        "version": timed.version,
        "at": timed.at,
    }
    if foreign and foreign.variables:
        raw["unused"] = list(foreign.variables)
    if deadlines:
        raw["deadlines"] = deadlines
    if timed.deferred:
        raw["deferred"] = list(map(_encode_kept, timed.deferred))
    if timed.highest:
        raw["highest"] = [[*whose, number] for whose, number in timed.highest.items()]
    if former := former_paths(machine):
        named = [*indexes, *(i for history, inner in timed.state.memory for i in (history, *inner))]
        if hints := {machine.states[i].path: former[i] for i in named if former.get(i)}:
            raw["was"] = hints
    return raw


def _decode_machine(
    chart: Chart, raw: Any, wake: float, variables: Mapping[str, Value], machines: Mapping[str, str]
) -> tuple[TimedState, Fit]:
    times = raw["entered"]
    deadlines = {
        path: [DeadlineOutline(*outline) for outline in own]
        for path, own in raw.get("deadlines", NOTHING).items()
    }
    stored = StoredState(
        times,
        raw["data"],
        raw["spent"],
        raw["memory"],
        deadlines,
        raw.get("was", NOTHING),
        variables,
        raw.get("unused", ()),
    )
    if stored.spent and not deadlines:
        stored = with_guessed_spent(chart.machine, stored, times, wake)
    fitted = _fitted(chart, stored)
    deferred = tuple([_kept(chart, kept, machines) for kept in raw.get("deferred", ())])
    highest = {(actor, field): number for actor, field, number in raw.get("highest", ())}
    entered = entry_times(chart, fitted, times)
    return TimedState(fitted.state, raw["version"], entered, raw["at"], deferred, highest), fitted


def _started(chart: Chart, since: float) -> tuple[TimedState, Fit]:
    """A machine that was added to the system after the instance's last step."""
    fitted = _fitted(chart, NOT_STARTED)._replace(origins={})
    return TimedState(fitted.state, 0, dict.fromkeys(fitted.state.active, since), since), fitted


def _fitted(chart: Chart, stored: StoredState) -> Fit:
    fitted = fit(chart, stored)
    if fitted.misfits:
        raise _MisfitError(fitted.misfits[0].reason)
    return fitted
