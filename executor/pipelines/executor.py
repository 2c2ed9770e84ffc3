"""`PipelineExecutor`: the public face of runs."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from typing import Any, Self

from ...spec.loading.load import Source, load
from ...spec.model.definition import Value
from ...spec.model.pipeline import Pipeline, PipelineStep
from ...spec.problems import suggest
from ...spec.semantics.instance import Answer
from ...spec.semantics.requests import Request
from .. import listing, operations
from ..arguments import check_on_step, clock_of, id_of, seconds
from ..bindings import Bindings
from ..clock import Clock
from ..errors import BusyError, UnknownInstanceError
from ..executor import OnStep, States
from ..modes import QUEUE, Conduct
from ..records import Work
from ..results import Completion, HistoryRow, Result, Task
from ..stores import open_store
from ..ticks import PAGE, Chore, carrying_on
from ..transaction import Edit, Transactions, result_of
from ..values import copy_of, shallow
from . import contracts
from .calls import StepFunction
from .driving import RunDriver
from .inbox import close_task, open_tasks
from .progress import Progress
from .requirements import bound
from .steps import Steps, route_of
from .summaries import ENDS


@dataclass(frozen=True, slots=True)
class Run:
    """A run as it is now."""

    id: str
    state: str
    steps: Mapping[str, str]  # the state of each step that has an instance
    skipped: tuple[str, ...]
    undone: tuple[str, ...]
    data: Mapping[str, Value]
    result: Value  # of the last step, once the run has completed
    warnings: Mapping[str, list[str]]  # for each step that has some
    error: str | None  # why it failed, or rolls back


class PipelineExecutor:
    """Runs one pipeline. The arguments are those of `Executor`, with `functions` for its steps."""

    def __init__(
        self,
        spec: Source,
        store: Any = None,
        *,
        clock: Clock | None = None,
        functions: Mapping[str, StepFunction] | object = None,
        guards: Mapping[str, StepFunction] | None = None,
        workers: Mapping[str, Any] | None = None,
        routes: Mapping[str, StepFunction] | None = None,
        lease: float = 300,
        on_step: OnStep | None = None,
        run_actions: bool = True,
    ) -> None:
        self.spec = load(spec)
        guards, workers, routes = guards or {}, workers or {}, routes or {}
        if self.spec.pipeline is None:
            raise ValueError(f"`{self.spec.name}` is not a pipeline; use `stateward.Executor`")
        self._pipeline: Pipeline = self.spec.pipeline
        self._conduct = Conduct(clock_of(clock), seconds("lease", lease, zero=False))
        check_on_step(on_step)
        found = bound(self._pipeline, self.spec.allow, functions, guards, workers, routes)
        self._steps: dict[str, Steps] = {}
        self._progress = progress = Progress(self._pipeline, self._steps, found, guards)
        charts = contracts.for_run(self.spec)
        bindings = Bindings(charts.spec, {"advance": progress.advance, "undo": progress.undo}, {})
        self._store = open_store(store, charts, contracts.shape_of(self._pipeline))
        self._runs = progress.runs = Transactions(charts, self._store, bindings, self._conduct)
        if on_step:
            self._runs.on_step = lambda connection, moves: on_step(connection, self._named(moves))
        for step in self._pipeline.steps:
            self._steps[step.name] = Steps(self._runs, step, found, workers, route_of(step, routes))
        self._driver, self._runs_actions = RunDriver(self._runs, progress, self._steps), run_actions

    def start(
        self, id: str, inputs: Mapping[str, Value] | None = None, *, connection: Any = None
    ) -> Run:
        """Create a run, and go on until it ends or has to wait for a task or the clock."""
        id, given, declared = id_of(id), inputs or {}, [name for name, _ in self._pipeline.inputs]
        if missing := [name for name in declared if name not in given]:
            raise ValueError(f"`{self.spec.name}` needs the inputs {', '.join(missing)}")
        for name in given:
            if declared and name not in declared:
                fix = suggest(name, declared)
                raise ValueError(f"`{self.spec.name}` has no input `{name}`; {fix}")

        def begin(work: Work) -> None:
            work.instance.create(shallow(copy_of({"inputs": dict(given)})), work.now)
            work.instance.handle(Request("initial_start"), work.now)

        with self._on(connection):
            self._runs.create(id, begin, QUEUE)
            self._go_on(id)
            return self._get(id)

    def resume(self, id: str) -> Run:
        """Do a run's due work, such as what a crash has left."""
        self._driver.revive(id := id_of(id))
        self._go_on(id)
        return self._get(id)

    def tick(self, *, run_actions: bool | None = None) -> int:
        """Do the due work of all runs. Gives the number of runs that had some."""
        worked, runs = 0, self._runs_actions if run_actions is None else run_actions
        for id, chore in self._chores(False) if runs and not self._store.is_joined() else ():
            with carrying_on(id):
                worked += chore()
        return worked

    def retry(self, id: str, *, connection: Any = None) -> Result:
        """Run a failed run's failed steps again. It is refused once a rollback has begun."""
        return self._ask(
            id_of(id), lambda work: work.instance.handle(Request("retry"), work.now), connection
        )

    def rollback(self, id: str, *, connection: Any = None) -> Result:
        """Undo the completed steps of a run that is in progress or has failed, the latest first."""

        def roll_back(work: Work) -> Answer:
            if work.instance.state() == ("failed",):  # the contract has no move to `compensating`
                work.instance.handle(Request("retry", reason="to roll back"), work.now)
            return work.instance.handle(Request("begin_compensation"), work.now)

        return self._ask(id_of(id), roll_back, connection)

    def get(self, id: str, *, connection: Any = None) -> Run:
        with self._on(connection):
            return self._get(id_of(id))

    def history(
        self, id: str, step: str | None = None, *, connection: Any = None
    ) -> list[HistoryRow]:
        """The moves of a run, or of one of its steps."""
        if step is not None and step not in self._steps:
            raise ValueError(f"there is no step `{step}`; {suggest(step, self._steps)}")
        with self._on(connection):
            self._runs.load(id := id_of(id))
            if step is None:
                return self._named(self._store.history(id))
            return self._steps[step].transactions.store.history(id)

    def instances(
        self,
        state: States = None,
        *,
        after: str | None = None,
        limit: int = 100,
        connection: Any = None,
    ) -> list[Run]:
        """A page of runs by id. `after` is the last id of the page before."""
        with self._on(connection):
            rows = listing.page(self._runs.charts, self._store, state, after, limit)
            return [self._get(listing.whole(row).id) for row in rows]

    def delete(self, id: str, *, force: bool = False, connection: Any = None) -> None:
        """Remove a run and its steps. Only `force` drops its unfinished work."""
        with self._on(connection):
            operations.delete(self._store, id_of(id), self._driver.stores, force)

    def prune_history(self, older_than: float) -> int:
        """Delete the runs that ended for good so many seconds ago. Gives their number.

        A run is its history, so none is pruned in part.
        """
        before, count, after = (
            self._conduct.clock.now() - seconds("older_than", older_than),
            0,
            None,
        )
        while rows := listing.page(self._runs.charts, self._store, ENDS, after, PAGE):
            for record in map(listing.whole, rows):
                if record.machines and record.only.at <= before:
                    with suppress(UnknownInstanceError):  # another process is pruning too
                        count += self._store.delete(record.id, self._driver.stores, True)
                after = record.id
        return count

    def tasks(self, id: str | None = None, *, worker: str | None = None) -> list[Task]:
        """The open tasks, of one run or worker or of all."""
        return open_tasks(self._by_step(), None if id is None else id_of(id), worker)

    def complete(
        self, task_id: str, result: Value = None, *, by: str | None = None, connection: Any = None
    ) -> bool:
        """Close a task with its result, and go on with its run. False if it was no longer open."""
        return self._close(task_id, Completion(result), by, connection)

    def fail(self, task_id: str, reason: str, *, connection: Any = None) -> bool:
        """Close a task as a failure of its step. False if it was no longer open."""
        return self._close(task_id, str(reason), None, connection)

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _on(self, connection: Any) -> AbstractContextManager[object]:
        return nullcontext() if connection is None else self._store.joined(connection)

    def _go_on(self, id: str) -> None:
        if self._runs_actions and not self._store.is_joined():
            with suppress(BusyError):  # it stays due
                self._driver.drive(id)

    def _chores(self, spread: bool) -> Iterator[Chore]:
        return self._driver.chores(spread)

    def _get(self, id: str) -> Run:
        order, summary = self._pipeline.steps, self._progress.summary(id)
        states = {name: state for name, s in self._steps.items() if (state := s.state(id))}
        errors, warnings = [], {}
        for name, state in states.items():
            if state in ("failed", "compensated"):
                errors.append(f"{name}: {_cause(self.history(id, name))}")
            elif state == "completed_with_warnings":
                end = next(row for row in self.history(id, name) if row.target == state)
                warnings[name] = end.payload["warnings"]
        rows = self._store.history(id)
        errors += [row.payload["cause"] for row in rows if row.event == "give_up"]
        undo_failed = rows[-1].event == "fail_during_compensation"
        if summary.state == "failed" and (undo_failed or not errors):
            errors.append(_cause(rows))
        errors += [job.error for job in self._runs.load(id).outbox[:1] if job.error]
        done = [self._steps[step.name] for step in order if summary.is_done(step)]
        return Run(
            id=id,
            state=summary.state,
            steps=states,
            skipped=tuple(summary.steps["skip"]),
            undone=tuple(summary.steps["undone"]),
            data=self._progress.values(id, summary, order),
            result=done[-1].result(id) if done and summary.state == "completed" else None,
            warnings=warnings,
            error="; ".join(errors) or None,
        )

    def _named(self, rows: list[HistoryRow]) -> list[HistoryRow]:
        """With each step under the name that it has now."""
        name_of = self._progress.summaries.name_of
        return [
            replace(row, payload={**row.payload, "step": name_of(row.payload["step"])})
            if "step" in row.payload
            else row
            for row in rows
        ]

    def _by_step(self) -> dict[PipelineStep, Transactions]:
        return {steps.step: steps.transactions for steps in self._steps.values()}

    def _close(
        self, task_id: str, ending: Completion | str, by: str | None, connection: Any
    ) -> bool:
        with self._on(connection):
            if done := close_task(self._by_step(), task_id, ending, by):
                self._go_on(done.record.id)
        return done is not None

    def _ask(self, id: str, edit: Edit, connection: Any) -> Result:
        with self._on(connection):
            result = result_of(self._runs.update(id, QUEUE, edit))
            self._go_on(id)
            now = self._progress.summary(id)
        return replace(result, state=now.state, states=frozenset([now.state]), version=now.version)


def _cause(rows: list[HistoryRow]) -> str:
    row = next(row for row in reversed(rows) if row.target == "failed" != row.source)
    return (row.reason or "").removeprefix("perform failed: ") or str(row.payload.get("cause"))
