"""A store in SQLite or PostgreSQL. A change is one conditional update, with its history."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

from ...spec.semantics.deadlines import TOLERANCE
from ...spec.semantics.instance import Charts, Receipt, TakenStep
from ...spec.semantics.requests import Request
from ..errors import IncompatibleError, StepError, UnknownInstanceError
from ..family import renewed
from ..modes import Mode
from ..queues import Jobs, Spill
from ..records import (
    Child,
    Children,
    KeyedAnswer,
    Offspring,
    Record,
    Unfit,
    Which,
    history_rows,
    in_turn,
    receipt_of,
)
from ..results import HistoryRow
from ..values import MAX_NAME, unstorable
from . import statements as say
from .catalog import Catalog
from .children import ChildRows, Reader
from .codec import Codec, decode_receipt, dumps, encode_receipt
from .cursors import Cursor
from .database import milliseconds
from .reviews import Reviews
from .units import SqlUnit

_BATCH = 500  # instances whose old rows one transaction deletes
_MOST_AT_ONCE = 4  # moves that PostgreSQL gets in the statement that updates their instance

Names = Callable[[], tuple[str, Sequence[str]]]  # a definition's, and its former ones


class SqlStore:
    is_shared = True

    def __init__(self, catalog: Catalog, charts: Charts, names: Names, shape: str = "") -> None:
        self.catalog, self.database, self._names = catalog, catalog.database, names
        self.charts, self.codec = charts, Codec(charts)
        self.child_rows = ChildRows(charts, self.codec)
        self.reviews, self._name = Reviews(self, shape), ""
        self._dialect = say.POSTGRES if self.database.is_postgres else say.SQLITE
        # An executor is made while Django loads, and before its tests change databases.
        if not self.database.source.is_django:
            self._find_name()

    @property
    def name(self) -> str:
        return self._name or self._find_name()

    def _find_name(self) -> str:
        name = self.catalog.stored_name(*self._names())
        self._name = name if self.catalog.is_lasting() else ""
        return name

    def beside(self, charts: Charts, part: str, former: Sequence[str]) -> "SqlStore":
        def names() -> tuple[str, list[str]]:
            return f"{self.name}/{part}", [f"{self.name}/{one}" for one in former]

        return SqlStore(self.catalog, charts, names)

    def joined(self, connection: Any) -> AbstractContextManager[object]:
        return self.database.joined(connection)

    def is_joined(self) -> bool:
        return self.database.is_joined()

    def unit(self, id: str, patience: float) -> SqlUnit:
        return SqlUnit(self.database, (self.name, id), patience)

    def exists(self, id: str) -> bool:
        return _is_storable(id) and bool(self.database.read(say.REVISION, (self.name, id)))

    def load(self, id: str, key: str | None) -> tuple[Record, Receipt | None] | None:
        if not _is_storable(id):
            return None
        query = (
            (say.LOAD, (self.name, id)) if key is None else (say.LOAD_KEYED, (key, self.name, id))
        )
        for *row, receipt in self.database.read(*query):
            record = self.codec.decode(*row)
            if isinstance(record, Unfit):
                raise IncompatibleError(record.reason)
            return record, receipt and decode_receipt(receipt)
        return None

    def children(self, record: Record, which: Which) -> Children:
        return self.child_rows.read(self.database.read, self.name, record, which)

    def with_renewed_brood(
        self, record: Record, reader: Reader
    ) -> tuple[Record | Unfit, Mapping[str, Child]]:
        """For one that has a brood, and that the transaction of `reader` has locked."""
        found = self.child_rows.read(reader, self.name, record, Which())
        if found.misfit:
            return Unfit(record, "", found.misfit), {}
        return renewed(self.charts, record, found.rows), found.rows

    def piece(self, id: str, place: int) -> Jobs | None:
        for (text,) in self.database.read(say.PIECE, (self.name, id, place)):
            return self.codec.decode_jobs(text)
        return None

    def commit(
        self,
        record: Record,
        changes: Sequence[TakenStep],
        reply: KeyedAnswer | None,
        now: float,
        spill: Spill | None,
        unit: SqlUnit | None,
        then: Callable[[Any], None] | None,
        mode: Mode,
        offspring: Offspring | None,
    ) -> bool:
        id, revision, name = record.id, record.revision, self.name
        row = (*self.columns(record), record.pending, name, id, revision, record.incarnation)
        rows = (row for change in changes for row in history_rows(id, change))
        moves = [(place, *_columns(move)) for place, move in enumerate(rows)]
        receipt: tuple[Any, ...] = ()
        if reply:
            receipt = reply[0].key, encode_receipt(receipt_of(reply)), now

        def write(cursor: Cursor) -> bool:
            is_written = False
            if revision and not self.database.is_postgres:
                is_written = cursor.run(
                    say.UPDATE_AS_REVIEWED, (*row[:3], *row[4:], row[3])
                ).rowcount
            if not (is_written or cursor.run(say.UPDATE if revision else say.INSERT, row).rowcount):
                return False
            for move in moves:
                cursor.run(say.LOG, (name, id, revision, *move))
            if receipt:
                cursor.run(say.KEEP, (name, id, *receipt))
            if offspring:
                self.child_rows.write(cursor, name, id, offspring.rows, offspring.are_all)
            if spill:
                cursor.run(say.TAKE_PIECES, (name, id, spill.taken.stop))
                for place, jobs in enumerate(spill.added, spill.first):
                    cursor.run(say.ADD_PIECE, (name, id, place, self.codec.encode_jobs(jobs)))
            return True

        if unit and (then or unit.link):
            return self._commit_in(unit, write, then, record)
        is_more = spill or (offspring and offspring.rows) or len(moves) > _MOST_AT_ONCE
        if not self.database.is_postgres or is_more:
            return self.database.write(write, mode.patience)
        # One round trip, where a transaction takes five.
        values = [*row, *(value for move in moves for value in move), *receipt]
        link = self.database.link()
        statement = say.at_once(not revision, len(moves), bool(receipt), not link)
        if link:
            return bool(link.cursor.rows(statement, values))
        values.insert(len(row), milliseconds(mode.patience))
        return self.database.write_once(statement, values)

    def _commit_in(
        self,
        unit: SqlUnit,
        write: Callable[[Cursor], bool],
        then: Callable[[Any], None] | None,
        record: Record,
    ) -> bool:
        link = unit.open()
        if not write(link.cursor):
            return False
        if then:
            then(link.connection)
            # After an error that `on_step` has swallowed, PostgreSQL would roll back in silence.
            found = link.cursor.rows(say.REVISION, (self.name, record.id))
            if not found or found[0][0] < record.revision:
                raise StepError("`on_step` has rolled the step back; to undo a step, raise")
        unit.commit()
        return True

    def columns(self, record: Record) -> tuple[str, str, float | None, str | None]:
        """Its `state`, `body`, `wake` and `reviewed`."""
        shown = (
            self.charts[m].shown(timed.state.active)[0] for m, timed in record.machines.items()
        )
        state = ",".join(sorted([name for names in shown for name in names]))
        wake = None if record.wake == math.inf else record.wake
        return state, self.codec.encode(record), wake, self.reviews.mark(record)

    def history(self, id: str, after: int = -1, until: int | None = None) -> list[HistoryRow]:
        values = self.name, id, after, 2**62 if until is None else until
        return [self._move(id, *row) for row in self.database.read(say.HISTORY, values)]

    def due(self, now: float, beside: Sequence[Any] = ()) -> list[tuple[str, str]]:
        names = self._list([store.name for store in (self, *beside)])
        rows = self.database.read(self._dialect.due, (names, now + TOLERANCE))
        return [(name, id) for _, id, name in sorted((in_turn(w), i, n) for w, i, n in rows)]

    def unlocked(self, ids: Sequence[str], due_by: float | None) -> list[Record | Unfit]:
        values = [self.name, self._list(ids)]
        found = {r[0]: r for r in self.database.read(self._dialect.unlocked, values)}
        limit = math.inf if due_by is None else due_by + TOLERANCE
        rows = (found[id] for id in ids if id in found)
        return [
            self.codec.decode(*row)
            for row in rows
            if (math.inf if row[2] is None else row[2]) <= limit
        ]

    def review(self, wake_of: Callable[[Record], float], most: int) -> int:
        return self.reviews.review(wake_of, most)

    def unfinished(self, id: str | None) -> list[Record | Unfit]:
        if id is None:
            rows = sorted(map(tuple, self.database.read(say.UNFINISHED, [self.name])))
        else:
            rows = self.database.read(say.LOAD, (self.name, id)) if _is_storable(id) else []
        return [self.codec.decode(*row[:6]) for row in rows]

    def page(
        self, may_match: Callable[[str], bool] | None, after: str | None, limit: int
    ) -> list[Record | Unfit]:
        is_first, values = after is None, (self.name, after or "", limit)
        if may_match is None:
            rows = self.database.read(say.page(is_first), values)
        else:
            states = self._list(list(filter(may_match, self.distinct("state"))))
            statement = self._dialect.page_by_state(is_first)
            rows = self.database.read(statement, (states, *values, limit))
        return [self.codec.decode(*row) for row in rows]

    def distinct(self, column: str) -> list[str]:
        """The values in an indexed column, found with one look into the index for each."""
        return [value for (value,) in self.database.read(say.distinct(column), [self.name] * 2)]

    def delete(self, id: str, beside: Sequence[Any], unless_pending: bool) -> bool:
        names = [store.name for store in (self, *beside)]

        def remove(cursor: Cursor) -> bool:
            which = self._list(names), id
            pending = dict(cursor.rows(self._dialect.lock_all, which))
            if names[0] not in pending:
                raise UnknownInstanceError(id)
            if unless_pending and any(pending.values()):
                return False
            for statement in self._dialect.deletes:
                cursor.run(statement, which)
            return True

        if not _is_storable(id):
            raise UnknownInstanceError(id)
        return self.database.write(remove)

    def prune(self, before: float) -> int:
        return self._in_batches(say.PRUNE, before)

    def prune_history(self, before: float) -> int:
        return self._in_batches(say.PRUNE_HISTORY, before)

    def close(self) -> None:
        self.database.close()

    def _in_batches(self, statement: str, before: float) -> int:
        """So that no transaction is long. It walks the instances by id."""

        def delete(ids: list[str], cursor: Cursor) -> int:
            return int(cursor.run(statement, (name, ids[0], ids[-1], before)).rowcount)

        count, after, name = 0, None, self.name
        while rows := self.database.read(say.ids(after is None), (name, after or "", _BATCH)):
            count += self.database.write(partial(delete, [id for (id,) in rows]))
            (after,) = rows[-1]
        return count

    def _list(self, texts: Sequence[str]) -> Any:
        return list(texts) if self.database.is_postgres else json.dumps(list(texts))

    def _move(self, id: str, *columns: Any) -> HistoryRow:
        """Its payload holds a decimal as text, which the field's domain takes back."""
        request = self.charts.taken(Request(columns[3] or "", payload=json.loads(columns[-2])))
        values: list[Any] = [*columns[:-2], request.payload, tuple(json.loads(columns[-1])), id]
        return HistoryRow(*values)


def _is_storable(id: str) -> bool:
    return not unstorable("an id", id, MAX_NAME)


def _columns(row: HistoryRow) -> tuple[Any, ...]:
    return (
        row.machine, row.source, row.target, row.event, row.by, row.at, row.reason, row.key,
        row.version, dumps(row.payload) if row.payload else "{}",
        dumps(row.actions) if row.actions else "[]",
    )  # fmt: skip
