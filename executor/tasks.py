"""Tasks: actions that a worker takes on, and that may stay open for days.

An open task leaves the outbox together with the actions that follow it in its step, so that it
holds back only those. Closing it stores the result and puts them back, behind a job that sends its
event. So a process with none of the application's functions can close a task and lose nothing.
"""

from collections.abc import Mapping

from ..spec.model.definition import HandlerKind, Value
from ..spec.problems import suggest
from ..spec.semantics.chart import Chart
from ..spec.semantics.requests import Request, flaw
from .family import with_child
from .listing import unfinished
from .modes import QUEUE, Mode
from .records import OpenTask, Record, Work
from .results import Completion, Task
from .transaction import Done, Transactions
from .values import copy_of, copy_of_result, shallow, unstorable


def task_of(transactions: Transactions, record: Record, task: OpenTask) -> Task:
    """An instance that does not fit has no machines here, and its task may have no action."""
    job, chart = task.job, transactions.charts.get(task.job.machine, transactions.charts.first)
    if job.child is not None and record.brood:
        record = with_child(transactions.store, record, job.address)
    action, timed = chart.machine.actions.get(job.action), record.machines.get(job.address)
    active = sorted(timed.state.active) if timed else []
    handlers = (t for state in active for t in chart.states[state].handlers)
    events = (t.event for t in handlers if t.kind is HandlerKind.ON and t.open_to(task.worker))
    return Task(
        id=f"{record.id}:{job.number}",
        instance_id=record.id,
        type=job.action,
        description=(action.description or action.label) if action else "",
        data=copy_of(job.data),
        results=copy_of(record.results),
        ui=action.ui if action else None,
        worker=task.worker,
        opened=task.opened,
        deadline=task.deadline,
        events=tuple(dict.fromkeys(events)),
        address=job.address,
    )


def open_tasks(transactions: Transactions, id: str | None, worker: str | None) -> list[Task]:
    now = transactions.clock.now()
    return [
        task_of(transactions, record, task)
        for record in unfinished(transactions.store, id)
        for task in record.tasks
        if worker in (None, task.worker) and not task.is_overdue(now)
    ]


def close(
    transactions: Transactions,
    task_id: str,
    ending: Completion | str,
    by: str | None,
    mode: Mode,
) -> Done | None:
    """Complete a task, or with a text fail it. None if it is no longer open."""
    id, _, digits = str(task_id).rpartition(":")
    if not (id and digits.isascii() and digits.isdigit() and len(digits) < 20):
        raise ValueError(f"`{task_id}` is not the id of a task; list the tasks to see theirs")
    if not 0 < (number := int(digits)) <= transactions.load(id).jobs:
        raise ValueError(f"`{id}` has never had a task `{task_id}`")
    if problem := unstorable("`by`", by):
        raise ValueError(problem)
    closed = False

    def edit(work: Work) -> None:
        nonlocal closed
        task = work.task(number)
        closed = bool(task and not task.is_overdue(work.now))
        if not (task and closed):
            return
        if isinstance(ending, str):
            work.close(task, {"error": ending})
        else:
            _check_event(transactions.charts[task.job.machine], ending)
            answer: Mapping[str, Value] = {"event": ending.event, "by": by or task.worker}
            work.keep(task.job, shallow(copy_of_result(ending.result)))
            work.close(task, {**answer, "payload": shallow(copy_of(ending.payload))})

    done = transactions.update(id, QUEUE, edit)
    return (transactions.update(id, mode) if mode.claims else done) if closed else None


def _check_event(chart: Chart, ending: Completion) -> None:
    """Now, while somebody can still be told."""
    if ending.event is None:
        return
    if (event := chart.event(ending.event)) is None:
        fix = suggest(ending.event, chart.machine.events)
        raise ValueError(f"unknown event `{ending.event}`; {fix}")
    if problem := flaw(chart, event, Request(ending.event, None, ending.payload, "key", 0)):
        raise ValueError(problem)
