"""A run's history, summed up. A process remembers the sum, and reads only the rows that are new."""

import threading
from collections.abc import Mapping, Sequence
from copy import copy
from functools import cached_property

from ...spec.model.definition import Value
from ...spec.model.pipeline import PipelineStep
from ..errors import IncompatibleError
from ..records import Record
from ..results import HistoryRow
from ..transaction import Transactions
from .steps import NO_UNDO, Steps

DONE = ("completed", "completed_with_warnings")
ENDS = ("completed", "compensated")  # of a run
UNDER_WAY = ("in_progress", "compensating")
_REMEMBERED = 256  # runs


class RunSummary:
    def __init__(self, record: Record) -> None:
        self.incarnation, self.revision = record.incarnation, -1
        self.inputs: Mapping[str, Value] = record.only.state.data[0]
        self.state, self.version = "", 0
        self.ended: dict[str, str] = {}  # since the last retry, for a step that failed
        self.steps: dict[str | None, list[str]] = {"skip": [], "undo": [], "undone": []}
        self.skipped: set[str] = set()
        self.harmless: set[str] = set()  # they had no `undo` when they ended
        # What this process has found out, and need not ask again.
        self.wave = 0  # all before it are behind the run
        self.results: dict[str, Value] = {}  # of steps that are done
        self._forget_turn()

    def is_done(self, step: PipelineStep) -> bool:
        return self.ended.get(step.name) in DONE

    def after(
        self, rows: Sequence[HistoryRow], revision: int, names: Mapping[str, str]
    ) -> "RunSummary":
        """A new one, for other threads may be reading this."""
        new = copy(self)
        new.revision, new.ended, new.harmless = revision, dict(self.ended), set(self.harmless)
        new.steps = {event: list(steps) for event, steps in self.steps.items()}
        for row in rows:
            new.state, new.version = row.target, row.version
            step = names.get(key := row.payload.get("step", ""), key)
            if row.event == "step_ended":
                new.ended[step] = row.payload["state"]
                if row.reason == NO_UNDO:
                    new.harmless.add(step)
            elif row.event == "retry":
                new.ended = {step: end for step, end in new.ended.items() if end in DONE}
            elif row.event in new.steps:
                new.steps[row.event].append(step)
        new.skipped = set(new.steps["skip"])
        if new.version != self.version:
            new._forget_turn()
        return new

    def _forget_turn(self) -> None:
        self.chosen: set[str] = set()  # their condition holds
        self.started: set[str] = set()
        self.idle: set[str] = set()  # in a rollback: they never began


class Summaries:
    def __init__(self, steps: Mapping[str, Steps]) -> None:
        self._steps, self._lock = steps, threading.Lock()
        self._known: dict[str, RunSummary] = {}

    def of(self, runs: Transactions, run: str) -> RunSummary:
        record, summary = runs.load(run), self._known.get(run)
        if (
            not summary
            or summary.incarnation != record.incarnation
            or summary.revision > record.revision
        ):
            summary = RunSummary(record)
        if summary.revision < record.revision:
            rows = runs.store.history(run, summary.revision, record.revision)
            summary = summary.after(rows, record.revision, self._names)
            if not runs.store.is_joined():  # or else it may yet be rolled back
                self._remember(record, summary)
        return summary

    def name_of(self, key: str) -> str:
        """The name now of what a history calls `key`."""
        return self._names.get(key, key)

    @cached_property
    def _names(self) -> dict[str, str]:
        names: dict[str, str] = {}
        for name, steps in self._steps.items():
            if (other := names.setdefault(steps.key, name)) != name:
                raise IncompatibleError(
                    f"the steps `{other}` and `{name}` are both stored as `{steps.key}`, since one "
                    f"was called that; give the new step another name"
                )
        return names

    def _remember(self, record: Record, summary: RunSummary) -> None:
        with self._lock:
            self._known.pop(record.id, None)
            if summary.state in UNDER_WAY or record.outbox:
                self._known[record.id] = summary
            if len(self._known) > _REMEMBERED:
                del self._known[next(iter(self._known))]
