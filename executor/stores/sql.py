"""A store in SQLite or PostgreSQL. A change is one conditional update, with its history."""

import json
import math
from collections.abc import Sequence
from typing import Any

from ...spec.printing import json_value
from ...spec.semantics.deadlines import TOLERANCE
from ...spec.semantics.instance import Charts, Receipt, TakenStep
from ...spec.semantics.requests import Request
from ..records import Record, history_rows
from ..results import HistoryRow
from .codec import Codec, decode_receipt, dumps, encode_receipt
from .database import Cursor, Database
from .schema import prepare

LOAD = "SELECT revision, wake, body, NULL FROM stateward_instances WHERE definition = ? AND id = ?"
LOAD_KEYED = """
    SELECT revision, wake, body, (
        SELECT receipt FROM stateward_receipts r
        WHERE r.definition = i.definition AND r.id = i.id AND request_key = ?)
    FROM stateward_instances i WHERE definition = ? AND id = ?"""
INSERT = """
    INSERT INTO stateward_instances (state, body, wake, pending, definition, id, revision)
    VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"""
UPDATE = """
    UPDATE stateward_instances
    SET state = ?, body = ?, wake = ?, pending = ?, revision = revision + 1
    WHERE definition = ? AND id = ? AND revision = ? - 1"""
_MOVE = "machine, source, target, event, actor, at, reason, request_key, version, payload, actions"
LOG = f"""
    INSERT INTO stateward_history (definition, id, revision, place, {_MOVE})
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""
HISTORY = f"""
    SELECT {_MOVE} FROM stateward_history WHERE definition = ? AND id = ?
    ORDER BY revision, place"""
KEEP = """
    INSERT INTO stateward_receipts (definition, id, request_key, receipt, at)
    VALUES (?, ?, ?, ?, ?) ON CONFLICT (definition, id, request_key)
    DO UPDATE SET receipt = excluded.receipt, at = excluded.at"""
DUE = "SELECT wake, id FROM stateward_instances WHERE definition = ? AND wake <= ? ORDER BY wake"
UNFINISHED = "SELECT id FROM stateward_instances WHERE definition = ? AND pending > 0"
PRUNE = "DELETE FROM stateward_receipts WHERE definition = ? AND at <= ?"


class SqlStore:
    """`where` may be another store, whose connections it then shares."""

    def __init__(self, where: Any, charts: Charts) -> None:
        self._charts, self._codec = charts, Codec(charts)
        self._name = charts.spec.name
        if isinstance(where, SqlStore):
            self._database: Database = where._database
            return
        self._database = Database(where)
        try:
            prepare(self._database)
        except BaseException:
            self.close()
            raise

    def load(self, id: str, key: str | None) -> tuple[Record, Receipt | None] | None:
        query = (LOAD, (self._name, id)) if key is None else (LOAD_KEYED, (key, self._name, id))
        for revision, wake, body, receipt in self._database.read(*query):
            return self._codec.decode(id, revision, wake, body), receipt and decode_receipt(receipt)
        return None

    def commit(
        self,
        record: Record,
        changes: Sequence[TakenStep],
        receipt: tuple[str, Receipt] | None,
        now: float,
    ) -> bool:
        which = self._name, record.id, record.revision
        names = (
            name
            for machine, timed in record.machines.items()
            for name in self._charts[machine].names(timed.state.active)
        )
        wake = None if record.wake == math.inf else record.wake
        pending = len(record.outbox) + len(record.tasks)
        row = ",".join(sorted(names)), self._codec.encode(record), wake, pending, *which
        moves = enumerate(move for change in changes for move in history_rows(change))
        rest = [(LOG, (*which, place, *_columns(move))) for place, move in moves]
        if receipt:
            rest.append((KEEP, (*which[:2], receipt[0], encode_receipt(receipt[1]), now)))

        def write(cursor: Cursor) -> bool:
            if cursor.run(UPDATE if record.revision else INSERT, row).rowcount != 1:
                return False
            for statement, values in rest:
                cursor.run(statement, values)
            return True

        return self._database.write(write)

    def history(self, id: str) -> list[HistoryRow]:
        return [self._move(*row) for row in self._database.read(HISTORY, (self._name, id))]

    def due(self, now: float) -> list[str]:
        return [id for _, id in sorted(self._database.read(DUE, (self._name, now + TOLERANCE)))]

    def unfinished(self) -> list[str]:
        return sorted(id for (id,) in self._database.read(UNFINISHED, (self._name,)))

    def prune(self, before: float) -> int:
        return self._database.write(lambda c: int(c.run(PRUNE, (self._name, before)).rowcount))

    def close(self) -> None:
        self._database.close()

    def _move(self, *columns: Any) -> HistoryRow:
        """Its payload holds a decimal as text, which the field's domain takes back."""
        request = self._charts.taken(Request(columns[3] or "", payload=json.loads(columns[-2])))
        values: list[Any] = [*columns[:-2], request.payload, tuple(json.loads(columns[-1]))]
        return HistoryRow(*values)


def _columns(row: HistoryRow) -> tuple[Any, ...]:
    return (
        row.machine, row.source, row.target, row.event, row.by, row.at, row.reason, row.key,
        row.version, dumps(json_value(row.payload)) if row.payload else "{}",
        dumps(row.actions) if row.actions else "[]",
    )  # fmt: skip
