"""The loop that does a run's due work, and finds the runs that have some."""

from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from math import inf

from ...spec.semantics.requests import Request
from ..listing import view, whole
from ..modes import QUEUE, TICK
from ..outbox import Runner
from ..records import ANY_TIME, Record, Work
from ..stores import Store
from ..ticks import REVIEWED, Chore, pages
from ..transaction import Transactions
from ..waiting import running_loop
from .calls import each
from .progress import Progress
from .steps import Steps
from .summaries import UNDER_WAY


class RunDriver:
    def __init__(self, runs: Transactions, progress: Progress, steps: Mapping[str, Steps]) -> None:
        self._runs, self._runner, self._progress, self._steps = runs, Runner(runs), progress, steps
        self.stores: list[Store] = [one.transactions.store for one in steps.values()]

    def drive(self, id: str, stragglers: Iterable[Steps] = ()) -> bool:
        """Until the run ends or has to wait. `stragglers` are due, current or not."""
        if running_loop():  # an `async` function needs a loop of its own, so leave this thread
            with ThreadPoolExecutor(1) as pool:
                return pool.submit(self.drive, id, stragglers).result()
        worked, extra = False, list(stragglers)
        while True:
            self._runner.run(done := self._runs.update(id, TICK))
            summary = self._progress.summary(id)
            _, current = self._progress.current(summary)
            wave = [self._steps[step.name] for step in current]
            if summary.state == "compensating":  # it may wait for a step behind a new one
                left = (s for s in self._steps.values() if s.step.name not in summary.idle)
                wave += (steps for steps in left if steps.step.name not in summary.ended)
            busy, extra = list(dict.fromkeys([*wave, *extra])), []
            if not any([done.lease, *each(lambda steps: steps.work(id), busy, len(busy))]):
                return worked
            worked = True

    def chores(self, spread: bool) -> Iterator[Chore]:
        store, now = self._runs.store, self._runs.clock.now()
        store.review(lambda record: ANY_TIME if self._is_under_way(record) else inf, REVIEWED)
        by_name = {steps.transactions.store.name: steps for steps in self._steps.values()}
        due: dict[str, list[Steps]] = {}
        for name, id in store.due(now, self.stores):
            due.setdefault(id, []).extend([by_name[name]] if name in by_name else [])
        for ids in pages(list(due), spread):
            for record in map(whole, store.unlocked(ids, None)):
                yield record.id, partial(self._chore, record, due[record.id])

    def revive(self, id: str) -> None:
        """Have a run think again, if it waits for a step that is gone or has failed to go on."""

        def hurry(work: Work) -> None:
            if work.outbox and work.outbox[0].failures and not work.outbox[0].lease:
                first = work.outbox[0]._replace(due=work.now, parked=False, cuts=0)
                work.outbox = (first, *work.outbox[1:])

        record = self._runs.load(id)
        if record.outbox:
            self._runs.update(id, QUEUE, hurry)
        elif self._is_under_way(record):
            is_waiting = any(self._is_at_work(steps, id) for steps in self._steps.values())
            # A step that has just ended has left the run an action.
            if not is_waiting and not self._runs.load(id).outbox:
                self._runs.answer(id, Request("recheck"), QUEUE)

    def _chore(self, record: Record, stragglers: list[Steps]) -> bool:
        first = record.outbox[0] if record.outbox else None
        was_due = (
            first is not None and not first.parked and (first.lease or first.due == record.wake)
        )
        if record.wake == ANY_TIME and not was_due:  # a review has woken it
            self.revive(record.id)
        return self.drive(record.id, stragglers)

    def _is_under_way(self, record: Record) -> bool:
        return view(self._runs.charts, record).state()[0] in UNDER_WAY

    @staticmethod
    def _is_at_work(steps: Steps, id: str) -> bool:
        record = steps.record(id)
        return bool(record and record.pending)
