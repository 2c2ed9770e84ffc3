"""The reference executor: the step function with a store, a clock and actions around it."""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from functools import partial
from itertools import islice
from typing import Any, Self, TypeVar

from ..spec.loading.load import Source, load
from ..spec.model.definition import Value
from ..spec.semantics.instance import Charts
from ..spec.semantics.placing import named_states
from . import listing, operations, tasks
from .arguments import check_on_step, clock_of, id_of, past_time, seconds
from .bindings import Bindings, Function
from .clock import Clock
from .modes import BYSTANDER, QUEUE, QUEUE_TICK, RUN, TICK, Conduct, Mode
from .outbox import Runner
from .records import Record, Unfit, Work
from .results import Completion, HistoryRow, PendingAction, Result, Snapshot, Task
from .stores import open_store
from .ticks import PAGE, Chore, carrying_on, due_records, fitting
from .transaction import Done, Transactions
from .values import copy_of, shallow
from .waiting import in_thread, on_connection

T = TypeVar("T")
OnStep = Callable[[Any, list[HistoryRow]], object]
States = str | Iterable[str] | None

_AT_ONCE = 16  # instances that `atick` works on


class Executor:
    """Runs instances of one definition. Threads and processes may share its store.

    `store` is a SQLite or PostgreSQL URL, a SQLAlchemy engine or Django's connection; with none,
    instances live in memory. A method that is given a `connection` works in that transaction, and
    leaves the actions to a later `tick` or a worker.
    """

    def __init__(
        self,
        spec: Source,
        store: Any = None,
        *,
        clock: Clock | None = None,
        actions: Mapping[str, Function] | None = None,
        guards: Mapping[str, Function] | None = None,
        workers: Mapping[str, Any] | None = None,
        routes: Mapping[str, Function] | None = None,
        lease: float = 300,
        on_step: OnStep | None = None,
        run_actions: bool = True,
    ) -> None:
        self.spec = load(spec)
        self._charts = charts = Charts(self.spec)
        self._conduct = Conduct(clock_of(clock), seconds("lease", lease, zero=False))
        check_on_step(on_step)
        bindings = Bindings(self.spec, actions or {}, guards or {}, workers, routes)
        self._store, self._clock = open_store(store, charts), self._conduct.clock
        self._transactions = Transactions(charts, self._store, bindings, self._conduct)
        self._transactions.on_step = on_step
        self._runner, self._runs_actions = Runner(self._transactions), run_actions
        self._usual = (RUN if bindings.performed else BYSTANDER) if run_actions else QUEUE

    def create(
        self,
        id: str,
        data: Mapping[str, Value] | None = None,
        *,
        state: States = None,
        entered_at: datetime | float | None = None,
        connection: Any = None,
    ) -> Snapshot:
        """Start an instance. `data` gives its inputs, and may override other variables.

        With `state` or `entered_at` it takes over an existing row, and does no entry work.
        """
        made, done = self._on(connection, partial(self._create, id_of(id), data, state, entered_at))
        self._runner.run(done)
        return made

    def send(
        self,
        id: str,
        event: str,
        *,
        by: str | None = None,
        key: str | None = None,
        seen: int | None = None,
        payload: Mapping[str, Value] | None = None,
        reason: str | None = None,
        connection: Any = None,
    ) -> Result:
        """Answer a request, then run the actions that it has committed."""
        if connection is None and type(id) is str:
            mode = QUEUE if self._store.is_shared and self._store.is_joined() else self._usual
            result, done = self._transactions.send(id, mode, event, by, payload, key, seen, reason)
        else:
            send = partial(self._send, id_of(id), (event, by, payload, key, seen, reason))
            result, done = self._on(connection, send)
        if done.lease:
            self._runner.run(done)
        return result

    def get(self, id: str, *, connection: Any = None) -> Snapshot:
        """The instance now. Deadlines that are due fire first; their actions wait for `tick`."""
        update = partial(self._transactions.update, id_of(id), QUEUE)
        show = partial(listing.snapshot, self._charts, self._store)
        return self._on(connection, lambda _: show(update().record))

    def history(self, id: str, *, connection: Any = None) -> list[HistoryRow]:
        """Every move of the instance until now, oldest first."""
        update = partial(self._transactions.update, id_of(id), QUEUE)
        return self._on(connection, lambda _: self._store.history(update().record.id))

    def instances(
        self,
        state: States = None,
        *,
        after: str | None = None,
        limit: int = 100,
        connection: Any = None,
    ) -> list[Snapshot]:
        """A page of them by id, as last stored. `after` is the last id of the page before."""
        rows = self._on(
            connection, lambda _: listing.page(self._charts, self._store, state, after, limit)
        )
        return [listing.snapshot(self._charts, self._store, row) for row in rows]

    def delete(self, id: str, *, force: bool = False, connection: Any = None) -> None:
        """Remove an instance with its history and keys. Only `force` drops its unfinished work."""
        self._on(connection, lambda _: operations.delete(self._store, id_of(id), (), force))

    def tick(self, *, run_actions: bool | None = None) -> int:
        """Fire due deadlines and run due actions. Gives the number of instances that had some."""
        worked = 0
        for id, chore in self._chores(False, self._tick_mode(run_actions)):
            with carrying_on(id):
                worked += chore()
        return worked

    def pending(self, id: str | None = None) -> list[PendingAction]:
        """The actions that have not succeeded yet, of one instance or of all."""
        records = listing.unfinished(self._store, None if id is None else id_of(id))
        return [action for record in records for action in listing.pending(self._store, record)]

    def parked(self) -> list[PendingAction]:
        """The actions that have used up their attempts. An instance's later ones wait for them."""
        return listing.parked(self._store)

    def retry(self, id: str, *, connection: Any = None) -> None:
        """Give an instance's parked action its attempts again, starting now."""
        self._runner.run(
            self._on(connection, partial(operations.retry, self._transactions, id_of(id)))
        )

    def discard(self, id: str, *, connection: Any = None) -> None:
        """Drop an instance's parked action, and run those behind it."""
        self._runner.run(
            self._on(connection, partial(operations.discard, self._transactions, id_of(id)))
        )

    def tasks(self, id: str | None = None, *, worker: str | None = None) -> list[Task]:
        """The open tasks, of one instance or worker or of all."""
        return tasks.open_tasks(self._transactions, None if id is None else id_of(id), worker)

    def complete(
        self,
        task_id: str,
        result: Value = None,
        *,
        event: str | None = None,
        payload: Mapping[str, Value] | None = None,
        by: str | None = None,
        connection: Any = None,
    ) -> bool:
        """Close a task with its result, and send `event`. False if it was no longer open."""
        return self._close(task_id, Completion(result, event, payload or {}), by, connection)

    def fail(self, task_id: str, reason: str, *, connection: Any = None) -> bool:
        """Close a task as a failure of its action. False if it was no longer open."""
        return self._close(task_id, str(reason), None, connection)

    def prune(self, older_than: float) -> int:
        """Forget the answers to keys older than so many seconds. A resend of one is then new."""
        return self._store.prune(self._clock.now() - seconds("older_than", older_than))

    def prune_history(self, older_than: float) -> int:
        """Delete the moves that are older than so many seconds. Gives their number."""
        return self._store.prune_history(self._clock.now() - seconds("older_than", older_than))

    def close(self) -> None:
        """Close the connections of a store that was given by URL."""
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    async def acreate(
        self,
        id: str,
        data: Mapping[str, Value] | None = None,
        *,
        state: States = None,
        entered_at: datetime | float | None = None,
        connection: Any = None,
    ) -> Snapshot:
        create = partial(self._create, id := id_of(id), data, state, entered_at)
        return await self._acting(id, connection, create)

    async def asend(
        self,
        id: str,
        event: str,
        *,
        by: str | None = None,
        key: str | None = None,
        seen: int | None = None,
        payload: Mapping[str, Value] | None = None,
        reason: str | None = None,
        connection: Any = None,
    ) -> Result:
        send = partial(self._send, id := id_of(id), (event, by, payload, key, seen, reason))
        return await self._acting(id, connection, send)

    async def aget(self, id: str, *, connection: Any = None) -> Snapshot:
        return await _off_the_loop(id_of(id), connection, partial(self.get, id))

    async def ahistory(self, id: str, *, connection: Any = None) -> list[HistoryRow]:
        return await _off_the_loop(id_of(id), connection, partial(self.history, id))

    async def atick(self, *, run_actions: bool | None = None) -> int:
        mode, due = (
            self._tick_mode(run_actions),
            due_records(self._charts, self._store, self._clock.now()),
        )
        loaded: list[Record | Unfit] = []
        loading = asyncio.Lock()

        async def following() -> Record | Unfit | None:
            async with loading:
                if not loaded:
                    loaded.extend(await in_thread(lambda: list(islice(due, PAGE))[::-1]))
                return loaded.pop() if loaded else None

        async def work() -> int:
            worked = 0
            while row := await following():
                with carrying_on(id := listing.whole(row).id):
                    had_some = await self._runner.after(partial(self._catch_up, row, mode), id)
                    worked += had_some
            return worked

        return sum(await asyncio.gather(*(work() for _ in range(_AT_ONCE))))

    def _on(self, connection: Any, work: Callable[[Mode], T]) -> T:
        """In somebody else's transaction no action may run, for it may yet be rolled back."""
        if connection is None:
            return work(QUEUE if self._store.is_joined() else self._usual)
        with self._store.joined(connection):
            return work(QUEUE)

    async def _acting(self, id: str, connection: Any, work: Callable[[Mode], tuple[T, Done]]) -> T:
        if connection is None:
            return await self._runner.after(partial(self._on, None, work), id)
        return (await on_connection(connection, lambda own: self._on(own, work)))[0]

    def _send(self, id: str, request: tuple[Any, ...], mode: Mode) -> tuple[Result, Done]:
        return self._transactions.send(id, mode, *request)

    def _create(
        self,
        id: str,
        data: Mapping[str, Value] | None,
        state: States,
        entered_at: object,
        mode: Mode,
    ) -> tuple[Snapshot, Done]:
        values = shallow(copy_of(data or {}))

        def start(work: Work) -> None:
            if state is None and entered_at is None:
                work.instance.create(values, work.now)
                return
            since = (
                work.now if entered_at is None else past_time("entered_at", entered_at, work.now)
            )
            work.instance.take_over(
                values, named_states(self.spec, () if state is None else state), since
            )
            work.instance.settle(since)

        done = self._transactions.create(id, start, mode)
        return listing.snapshot(self._charts, self._store, done.record), done

    def _close(
        self, task_id: str, ending: Completion | str, by: str | None, connection: Any
    ) -> bool:
        done = self._on(connection, partial(tasks.close, self._transactions, task_id, ending, by))
        self._runner.run(done)
        return done is not None

    def _tick_mode(self, run_actions: bool | None) -> Mode:
        runs = self._runs_actions if run_actions is None else run_actions
        return TICK if runs and not self._store.is_joined() else QUEUE_TICK

    def _catch_up(self, row: Record | Unfit, mode: Mode) -> tuple[bool, Done]:
        record = fitting(row)
        done = self._transactions.update(record.id, mode, record=record)
        return bool(done.lease or done.changes), done

    def _chores(self, spread: bool, mode: Mode = TICK) -> Iterator[Chore]:
        def chore(row: Record | Unfit) -> bool:
            worked, done = self._catch_up(row, mode)
            self._runner.run(done)
            return worked

        for row in due_records(self._charts, self._store, self._clock.now(), spread):
            yield listing.whole(row).id, partial(chore, row)


async def _off_the_loop(id: str, connection: Any, method: Callable[..., T]) -> T:
    if connection is None:
        return await in_thread(method, id)
    return await on_connection(connection, lambda own: method(connection=own))
