"""Remembers the steps that depend on nothing but the state, the event and its sender.

Most requests are such steps. What the step function answered once is reused, which leaves only
the commit to do. That pays only in memory.
"""

from dataclasses import dataclass, replace

from ..spec.semantics.instance import TakenStep, kept_by
from ..spec.semantics.outcomes import Outcome
from ..spec.semantics.requests import Request
from ..spec.semantics.step import MachineState, Step
from .results import Result
from .stores.memory import MemoryStore
from .transaction import Done, Transactions

_MOST = 20_000
_new = tuple.__new__  # a third of the time of a NamedTuple's own constructor


@dataclass(slots=True)
class _Known:
    step: Step | None  # None: nothing changes
    kept: tuple[int, ...]
    request: Request
    result: Result


class Shortcuts:
    def __init__(self, transactions: Transactions) -> None:
        self._commit, self._clock = transactions.commit, transactions.clock
        charts, store = transactions.charts, transactions.store
        self._chart, self._name = charts.first, charts.first.machine.name
        self._known: dict[tuple[MachineState, str, str | None], _Known] = {}
        self._records = store.records if isinstance(store, MemoryStore) else {}
        # 1, 1.0 and True are one key, and a list is none, so looser domains cannot be remembered.
        # Nor can decimals, of which 1.0 and 1.00 are one key.
        kinds = {variable.domain.kind for variable in self._chart.machine.variables}
        exact = kinds.isdisjoint(("any", "float", "decimal"))
        self.usable = exact and len(charts) == 1 and isinstance(store, MemoryStore)

    def learn(self, request: Request, done: Done, result: Result) -> None:
        changes, before = done.instance.changes, done.instance.before[self._name]
        step = changes[0].step if changes else None
        if done.instance.consulted or len(changes) > 1 or result.outcome is Outcome.INVALID:
            return
        if before.deferred or result.outcome is Outcome.DEFERRED:
            return
        if step and (not changes[0].request or step.sends or done.record.outbox):
            return
        if len(self._known) > _MOST:
            self._known.clear()
        kept = tuple(kept_by(step)) if step else ()
        copy = replace(result)  # the caller may change its own
        self._known[before.state, request.event, request.by] = _Known(step, kept, request, copy)

    def send(self, id: str, event: str, by: str | None) -> Result | None:
        """None if the request has to take the long way."""
        record = self._records.get(id)
        if record is None or record.outbox or record.tasks:
            return None
        timed, now = record.machines[self._name], self._clock.now()
        known = self._known.get((timed.state, event, by))
        if known is None or now + 1e-6 >= record.wake or now < timed.at or timed.deferred:
            return None
        step, result, version = known.step, known.result, timed.version
        if step is not None:
            timed = timed.after(step, known.kept, now)
            version = timed.version
            change = _new(TakenStep, (self._chart, step, now, version, known.request, None))
            if self._commit(record, {self._name: timed}, (change,), now) is None:
                return None
        return Result(
            result.outcome, result.state, result.states, version, result.actions, result.detail
        )
