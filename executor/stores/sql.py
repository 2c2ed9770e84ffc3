"""A store in SQLite or PostgreSQL. A change is one conditional update, with its history."""

import json
import math
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sql
from sqlalchemy import bindparam as given
from sqlalchemy.dialects import postgresql, sqlite

from ...spec.instance import TOLERANCE, Change, Charts, Receipt
from ..records import Record, history_rows
from ..results import HistoryRow
from .codec import Codec, decode_receipt, dumps, encode_receipt
from .database import Database
from .schema import history, instances, receipts


class SqlStore:
    def __init__(self, where: Any, charts: Charts) -> None:
        self._database, self._charts, self._codec = Database(where), charts, Codec(charts)
        self._name = name = charts.spec.name
        self._mine = instances.c.definition == name
        row = self._mine & (instances.c.id == given("which"))
        receipt = sql.select(receipts.c.receipt).where(
            receipts.c.definition == name,
            receipts.c.id == given("which"),
            receipts.c.request_key == given("key"),
        )
        columns = instances.c.revision, instances.c.wake, instances.c.body
        self._load = sql.select(*columns, sql.null()).where(row)
        self._load_keyed = sql.select(*columns, receipt.scalar_subquery()).where(row)
        insert = sqlite.insert if self._database.name == "sqlite" else postgresql.insert
        self._insert = (
            insert(instances).on_conflict_do_nothing().execution_options(preserve_rowcount=True)
        )
        self._update = instances.update().where(row, instances.c.revision == given("read"))
        self._log, self._keep = history.insert(), receipts.insert()

    def load(self, id: str, key: str | None) -> tuple[Record, Receipt | None] | None:
        query = self._load if key is None else self._load_keyed
        found = self._database.read(lambda c: c.execute(query, {"which": id, "key": key}).first())
        if found is None:
            return None
        revision, wake, body, receipt = found
        return self._codec.decode(id, revision, wake, body), receipt and decode_receipt(receipt)

    def commit(
        self,
        record: Record,
        changes: Sequence[Change],
        receipt: tuple[str, Receipt] | None,
        now: float,
    ) -> bool:
        owner = {"definition": self._name, "id": record.id}
        names = (
            name
            for m, part in record.parts.items()
            for name in self._charts[m].names(part.situation.active)
        )
        values = {
            "revision": record.revision,
            "state": ",".join(sorted(names)),
            "body": self._codec.encode(record),
            "wake": None if record.wake == math.inf else record.wake,
            "pending": len(record.outbox),
        }
        moves = enumerate(row for change in changes for row in history_rows(change))
        rows = [
            owner | {"revision": record.revision, "place": place} | _columns(row)
            for place, row in moves
        ]

        def write(connection: sql.Connection) -> bool:
            if record.revision:
                done = connection.execute(
                    self._update, values | {"which": record.id, "read": record.revision - 1}
                )
            else:
                done = connection.execute(self._insert, values | owner)
            if done.rowcount != 1:
                return False
            if rows:
                connection.execute(self._log, rows)
            if receipt:
                kept = {"request_key": receipt[0], "receipt": encode_receipt(receipt[1]), "at": now}
                connection.execute(self._keep, owner | kept)
            return True

        return self._database.write(write)

    def history(self, id: str) -> list[HistoryRow]:
        mine = history.select().where(history.c.definition == self._name, history.c.id == id)
        rows = self._database.read(lambda c: c.execute(mine.order_by("revision", "place")).all())
        return [
            HistoryRow(
                r.machine, r.source, r.target, r.event, r.actor, r.at, r.reason, r.request_key,
                r.version, json.loads(r.payload), tuple(json.loads(r.actions)),
            )
            for r in rows
        ]  # fmt: skip

    def due(self, now: float) -> list[str]:
        query = sql.select(instances.c.wake, instances.c.id).where(
            self._mine, instances.c.wake <= now + TOLERANCE
        )
        return [
            id
            for _, id in sorted(map(tuple, self._database.read(lambda c: c.execute(query).all())))
        ]

    def unfinished(self) -> list[str]:
        query = sql.select(instances.c.id).where(self._mine, sql.text("pending > 0"))
        return sorted(self._database.read(lambda c: c.scalars(query).all()))

    def prune(self, before: float) -> int:
        old = receipts.delete().where(receipts.c.definition == self._name, receipts.c.at <= before)
        return self._database.write(lambda connection: connection.execute(old).rowcount)

    def close(self) -> None:
        self._database.close()


def _columns(row: HistoryRow) -> dict[str, Any]:
    return {
        "machine": row.machine,
        "source": row.source,
        "target": row.target,
        "event": row.event,
        "actor": row.by,
        "at": row.at,
        "reason": row.reason,
        "request_key": row.key,
        "version": row.version,
        "payload": dumps(row.payload),
        "actions": dumps(row.actions),
    }
