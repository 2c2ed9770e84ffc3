"""A pipeline's tasks, by the ids `RUN:STEP:NUMBER`. They need no function of the application."""

from collections.abc import Mapping
from dataclasses import replace

from ...spec.model.pipeline import PipelineStep
from .. import tasks
from ..modes import QUEUE
from ..results import Completion, Task
from ..transaction import Done, Transactions


def shown(step: PipelineStep, task: Task) -> Task:
    """A task of the step machine, in the pipeline's words."""
    return replace(
        task,
        id=f"{task.instance_id}:{step.name}:{task.id.rpartition(':')[2]}",
        type=step.action.name,
        description=step.description or step.label or step.name,
        data=task.data["given"],
        results={},
        events=(),
        address="",
    )


def open_tasks(
    by_step: Mapping[PipelineStep, Transactions], run: str | None, worker: str | None
) -> list[Task]:
    return [
        shown(step, task)
        for step, transactions in by_step.items()
        if run is None or transactions.store.exists(run)
        for task in tasks.open_tasks(transactions, run, worker)
    ]


def close_task(
    by_step: Mapping[PipelineStep, Transactions],
    task_id: str,
    ending: Completion | str,
    by: str | None,
) -> Done | None:
    head, _, number = str(task_id).rpartition(":")
    names = [(name, step) for step in by_step for name in (step.name, *step.was)]
    for name, step in sorted(names, key=lambda pair: -len(pair[0])):
        run = head.removesuffix(f":{name}")
        if run != head and by_step[step].store.exists(run):
            return tasks.close(by_step[step], f"{run}:{number}", ending, by, QUEUE)
    raise ValueError(f"there is no task `{task_id}`; list the tasks to see their ids")
