"""Rewrites stored instances as the present definition has them, a batch at a time.

It takes no step, and changes nothing that the executor would not change at its next write. So it
may run beside the application, be stopped anywhere, and be run again.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from ..records import Child, Record, Unfit
from ..ticks import own_wake
from . import statements as say
from .cursors import Cursor
from .sql import SqlStore

_COLUMNS = {"1": "id, revision, wake, body, 0, state, ''", "2": f"{say.ROW}, reviewed"}
_ONE = "definition = ? AND id = ?"
_REWRITE = (
    f"UPDATE stateward_instances SET state = ?, body = ?, wake = ?, reviewed = ? WHERE {_ONE}"
)
# Whoever has loaded the record must not go on to read children that are now stored otherwise.
_SUPERSEDE = f"UPDATE stateward_instances SET revision = revision + 1 WHERE {_ONE}"
_REWRITE_PIECE = f"UPDATE stateward_backlog SET jobs = ? WHERE {_ONE} AND place = ?"
_DEFINITIONS = "SELECT DISTINCT definition FROM stateward_instances ORDER BY definition LIMIT 50"


@dataclass
class Migrated:
    last: str | None = None  # all up to this id have been looked at
    current: int = 0
    rewritten: int = 0
    locked: list[str] = field(default_factory=list)
    misfits: dict[str, list[str]] = field(default_factory=dict)  # the ids for each cause


@dataclass
class _Batch:
    seen: set[str] = field(default_factory=set)
    changed: set[str] = field(default_factory=set)
    locked: set[str] = field(default_factory=set)
    causes: dict[str, str] = field(default_factory=dict)
    records: list[Record] = field(default_factory=list)


@dataclass
class Migration:
    store: SqlStore
    parts: Sequence[SqlStore]  # of a pipeline's steps
    objection: Callable[[Record], str]  # why a run does not fit its pipeline
    dry_run: bool

    def run(self, totals: Migrated, size: int) -> None:
        """From `totals.last` on. The totals stay true if it is interrupted."""
        database, name = self.store.database, self.store.name
        while rows := database.read(say.ids(totals.last is None), (name, totals.last or "", size)):
            ids = [id for (id,) in rows]
            batch = (
                self._batch(ids, None)
                if self.dry_run
                else database.write(partial(self._batch, ids))
            )
            for record in batch.records:
                if cause := self.objection(record):
                    batch.causes.setdefault(record.id, cause)
            for id in ids:
                if id in batch.causes:
                    totals.misfits.setdefault(batch.causes[id], []).append(id)
                elif id in batch.locked:
                    totals.locked.append(id)
                elif id in batch.changed:
                    totals.rewritten += 1
                elif id in batch.seen:
                    totals.current += 1
            totals.last = ids[-1]

    def definitions(self) -> list[str]:
        """Some of those that have instances in the store."""
        return [name for (name,) in self.store.database.read(_DEFINITIONS)]

    def _batch(self, ids: list[str], cursor: Cursor | None) -> _Batch:
        database, batch = self.store.database, _Batch()
        read = cursor.rows if cursor else database.read
        where = "FROM stateward_instances WHERE definition = ? AND id >= ? AND id <= ?"
        lock = "FOR NO KEY UPDATE SKIP LOCKED" if cursor and database.is_postgres else ""
        for store in (self.store, *self.parts):
            which = store.name, ids[0], ids[-1]
            there = {id for (id,) in read(f"SELECT id {where}", which)}
            rows = read(f"SELECT {_COLUMNS[store.catalog.format]} {where} {lock}", which)
            batch.locked |= there.difference(row[0] for row in rows)
            for row in rows:
                record = store.codec.decode(*row[:6])
                batch.seen.add(row[0])
                children: Mapping[str, Child] = {}
                if isinstance(record, Record) and (brood := record.brood):
                    record, children = store.with_renewed_brood(record, read)
                    if isinstance(record, Record) and not brood.is_outdated:
                        record, children = replace(record, brood=brood), {}
                if isinstance(record, Unfit):
                    batch.causes.setdefault(row[0], record.cause)
                    continue
                if store is self.store:
                    batch.records.append(record)
                if self._rewrite(store, record, row, cursor):
                    batch.changed.add(record.id)
                    if cursor and children:
                        store.child_rows.write(cursor, store.name, record.id, children, True)
                        cursor.run(_SUPERSEDE, (store.name, record.id))
        return batch

    def _rewrite(self, store: SqlStore, record: Record, row: Any, cursor: Cursor | None) -> bool:
        id, _, wake, body, _, state, marks = row
        earliest = min(record.wake, own_wake(store.charts, record))
        *new, mark = store.columns(replace(record, wake=earliest))
        if self.parts and mark:  # it is for a worker to see whether a run can go on
            mark = marks
        if new == [state, body, wake]:
            if cursor and mark not in (marks, *(marks or "").split(",")):
                cursor.run(_REWRITE, (*new, mark, store.name, id))
            return False
        if cursor:
            cursor.run(_REWRITE, (*new, mark, store.name, id))
            for place in range(*record.backlog[:2]) if record.backlog else ():
                ((text,),) = cursor.rows(say.PIECE, (store.name, id, place))
                jobs = store.codec.encode_jobs(store.codec.decode_jobs(text))
                cursor.run(_REWRITE_PIECE, (jobs, store.name, id, place))
        return True
