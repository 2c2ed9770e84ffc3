"""Works on a store, for a process that has none of the application's code."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

from ..spec.model.definition import Spec
from ..spec.semantics.instance import Charts
from . import listing, operations, tasks
from .bindings import Bindings
from .clock import SystemClock
from .errors import UnknownInstanceError
from .modes import QUEUE, Conduct
from .pipelines import contracts, inbox
from .pipelines.steps import NO_UNDO
from .pipelines.summaries import DONE, ENDS
from .records import Record
from .results import Completion, Context, HistoryRow, PendingAction, Snapshot, Task
from .stores import Store, open_store
from .transaction import Transactions

if TYPE_CHECKING:
    from .stores.migration import Migration


class StoreClient:
    """It takes no step, so no action is lost, no guard is asked and no `on_step` is missed."""

    def __init__(self, spec: Spec, where: Any, read_only: bool = False) -> None:
        pipeline = spec.pipeline
        charts = contracts.for_run(spec) if pipeline else Charts(spec)
        self.store = open_store(
            where, charts, contracts.shape_of(pipeline) if pipeline else "", read_only
        )
        self._transactions, self._steps = _unbound(charts, self.store), {}
        for step in pipeline.steps if pipeline else ():
            charts = contracts.for_step(spec.name, step, True)
            self._steps[step] = _unbound(charts, self.store.beside(charts, step.name, step.was))

    def instances(self, states: list[str] | None, after: str | None, limit: int) -> list[Snapshot]:
        charts = self._transactions.charts
        rows = listing.page(charts, self.store, states, after, limit)
        return [listing.snapshot(charts, self.store, row) for row in rows]

    def instance(self, id: str) -> Snapshot:
        for row in self.store.unfinished(id):
            return listing.snapshot(self._transactions.charts, self.store, row)
        raise UnknownInstanceError(id)

    def steps(self, id: str) -> dict[str, str]:
        """The state of each step of a run that has begun."""
        rows = ((s, t, row) for s, t in self._steps.items() for row in t.store.unfinished(id))
        return {
            step.name: listing.snapshot(own.charts, own.store, row).state for step, own, row in rows
        }

    def history(self, id: str) -> list[HistoryRow]:
        return self.store.history(id)

    def pending(self, id: str) -> Iterator[PendingAction]:
        """In a run, those of a step are named after it."""
        for step, own in ((None, self._transactions), *self._steps.items()):
            for row in own.store.unfinished(id):
                for action in listing.pending(own.store, listing.whole(row)):
                    yield replace(action, action=step.name) if step else action

    def parked(self) -> list[PendingAction]:
        return listing.parked(self.store)

    def retry(self, id: str) -> None:
        """A run that has failed is retried by a step, which is for the application to take."""
        if self._steps and not any(action.parked for action in self.pending(id)):
            raise ValueError(
                "the run has no parked action; retry a failed run with `PipelineExecutor.retry`"
            )
        operations.retry(self._transactions, id, QUEUE)

    def discard(self, id: str) -> None:
        if self._steps:
            raise ValueError(
                "a run cannot go on without any of its actions; retry it, or delete it"
            )
        operations.discard(self._transactions, id, QUEUE)

    def delete(self, id: str, force: bool) -> None:
        operations.delete(self.store, id, [own.store for own in self._steps.values()], force)

    def migration(self, dry_run: bool) -> "Migration":
        from .stores.migration import Migration  # SQLAlchemy is slow to import

        parts: list[Any] = [own.store for own in self._steps.values()]
        keys = {part.name.removeprefix(f"{self.store.name}/") for part in parts}

        def objection(record: Record) -> str:
            if (
                not parts
                or listing.snapshot(self._transactions.charts, self.store, record).state in ENDS
            ):
                return ""
            for row in self.store.history(record.id):
                is_done = row.event == "step_ended" and row.payload["state"] in DONE
                if is_done and row.payload["step"] not in keys and row.reason != NO_UNDO:
                    return f"it may have to undo the step `{row.payload['step']}`, which is gone"
            return ""

        return Migration(cast(Any, self.store), parts, objection, dry_run)

    def tasks(self, id: str | None, worker: str | None) -> list[Task]:
        if self._steps:
            return inbox.open_tasks(self._steps, id, worker)
        return tasks.open_tasks(self._transactions, id, worker)

    def close_task(self, task_id: str, ending: Completion | str) -> bool:
        if not self._steps:
            return bool(tasks.close(self._transactions, task_id, ending, None, QUEUE))
        if isinstance(ending, Completion) and ending.event:
            raise ValueError("a pipeline's task takes a result, and no event")
        return bool(inbox.close_task(self._steps, task_id, ending, None))

    def close(self) -> None:
        self.store.close()


def _unbound(charts: Charts, store: Store) -> Transactions:
    guards = {name: _unasked for chart in charts.values() for name in chart.machine.guards}
    return Transactions(charts, store, Bindings(charts.spec, {}, guards), Conduct(SystemClock()))


def _unasked(context: Context) -> bool:
    raise AssertionError("a client takes no step")
