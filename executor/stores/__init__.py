"""Where instances are kept. A store knows nothing of what a step means."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from ...spec.semantics.instance import Charts, Receipt, TakenStep
from ..modes import Mode
from ..queues import Jobs, Spill
from ..records import Children, KeyedAnswer, Offspring, Record, Unfit, Which
from ..results import HistoryRow
from .memory import MemoryStore


class Unit(Protocol):
    """The database transaction around one attempt at a step."""

    def for_guard(self) -> Callable[[], Any]: ...


class Store(Protocol):
    is_shared: bool  # other processes may use it

    @property
    def name(self) -> str:
        """Under which it keeps the definition's instances. A rename does not change it."""

    def beside(self, charts: Charts, part: str, former: Sequence[str]) -> "Store":
        """For a part of this definition, such as a pipeline's step, on the same connections."""

    def joined(self, connection: Any) -> AbstractContextManager[object]:
        """Meanwhile, all goes through the caller's transaction."""

    def is_joined(self) -> bool: ...

    def unit(self, id: str, patience: float) -> AbstractContextManager[Any]: ...

    def exists(self, id: str) -> bool: ...

    def load(self, id: str, key: str | None) -> tuple[Record, Receipt | None] | None:
        """An instance and the receipt for `key`, as they were at one moment."""

    def children(self, record: Record, which: Which) -> Children:
        """Of a record that has a brood. It may give more than was asked for."""

    def piece(self, id: str, place: int) -> Jobs | None:
        """Of an instance's backlog."""

    def commit(
        self,
        record: Record,
        changes: Sequence[TakenStep],
        reply: KeyedAnswer | None,
        now: float,
        spill: Spill | None,
        unit: Any,
        then: Callable[[Any], None] | None,
        mode: Mode,
        offspring: Offspring | None,
    ) -> bool:
        """Write all of it if the stored revision is the one before `record`'s, or else nothing.

        `reply` becomes a receipt. `then` is called inside the transaction.
        """

    def history(self, id: str, after: int = -1, until: int | None = None) -> list[HistoryRow]:
        """All moves, or those of the revisions between two."""

    def due(self, now: float, beside: Sequence["Store"] = ()) -> list[tuple[str, str]]:
        """The store's name and the id of each instance whose `wake` has come, in their turn."""

    def unlocked(self, ids: Sequence[str], due_by: float | None) -> list[Record | Unfit]:
        """Those of them that no transaction is changing, and that are still due."""

    def review(self, wake_of: Callable[[Record], float], most: int) -> int:
        """Bring forward the wake times that other definitions have set; see `reviews.py`."""

    def unfinished(self, id: str | None) -> list[Record | Unfit]:
        """One instance, or else all that have pending actions or open tasks."""

    def page(
        self, may_match: Callable[[str], bool] | None, after: str | None, limit: int
    ) -> list[Record | Unfit]:
        """By id. It may leave out those whose stored `state` cannot match."""

    def delete(self, id: str, beside: Sequence["Store"], unless_pending: bool) -> bool:
        """With all its rows, here and `beside`. False if it is kept for its pending work."""

    def prune(self, before: float) -> int: ...

    def prune_history(self, before: float) -> int: ...

    def close(self) -> None: ...


def open_store(where: Any, charts: Charts, shape: str = "", read_only: bool = False) -> Store:
    """`shape` is all else that decides when its instances are due, such as a pipeline's steps."""
    if where is None or (isinstance(where, str) and where in ("memory", "memory://")):
        return MemoryStore(charts.spec.name, charts)
    from .catalog import Catalog  # SQLAlchemy is slow to import
    from .database import Database
    from .sql import SqlStore

    database = Database(where)
    try:
        spec = charts.spec
        return SqlStore(Catalog(database, read_only), charts, lambda: (spec.name, spec.was), shape)
    except BaseException:
        database.close()
        raise
