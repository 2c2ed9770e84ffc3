"""Keeps the wake times right when a definition changes, or two versions of it run side by side.

`tick` finds an instance by the wake time that its last writer stored. That is too late if it
lacked one of our deadlines. So a write also marks the row with the writer's shape, and a tick
reviews the rows that lack its own: it brings the wake time forward if need be, and adds its mark.
Marks are only added, so two definitions do not undo each other's work.
"""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING

from ..records import Record, Unfit
from . import statements
from .cursors import Cursor
from .shapes import shape_of

if TYPE_CHECKING:
    from .sql import SqlStore

_BATCH = 200
_MOST_MARKS = 4
_MARK = """
    UPDATE stateward_instances SET wake = ?, reviewed = ? WHERE definition = ? AND id = ?"""


class Reviews:
    def __init__(self, store: "SqlStore", shape: str) -> None:
        self._store, self._extra, charts = store, shape, store.charts
        self._is_needed = bool(shape or charts.timed or any(c.has_always for c in charts.values()))
        self._ends = {
            name: {state.index for state in chart.states[1:] if state.final and not state.parent}
            for name, chart in charts.items()
        }

    @cached_property
    def shape(self) -> str:
        return shape_of(self._store.charts, self._extra)

    def mark(self, record: Record) -> str | None:
        """None once it has ended, so that a new definition need not look at all there ever were."""
        for name, timed in record.machines.items():
            if self._ends[name].isdisjoint(timed.state.active):
                return self.shape
        return self.shape if record.brood else None

    def review(self, wake_of: Callable[[Record], float], most: int) -> int:
        """Gives the number of instances that it has looked at, which is about `most` at most."""
        count = 0
        for marks in self._store.distinct("reviewed") if self._is_needed else ():
            while self.shape not in marks.split(",") and count < most:
                found = self._store.database.write(partial(self._batch, marks, wake_of))
                count += found
                if found < _BATCH:
                    break
        return count

    def _batch(self, marks: str, wake_of: Callable[[Record], float], cursor: Cursor) -> int:
        store, name = self._store, self._store.name
        dialect = statements.POSTGRES if store.database.is_postgres else statements.SQLITE
        more = ",".join([*filter(None, marks.split(",")), self.shape][-_MOST_MARKS:])
        rows = cursor.rows(dialect.unreviewed, (name, marks, _BATCH))
        for row in rows:
            record, wake = store.codec.decode(*row), row[2]
            has_ended = False
            if not isinstance(record, Unfit) and record.brood and record.brood.is_outdated:
                record, _ = store.with_renewed_brood(record, cursor.rows)
            if not isinstance(record, Unfit):
                earliest = min(record.wake, wake_of(record))
                wake, has_ended = None if earliest == math.inf else earliest, not self.mark(record)
            cursor.run(_MARK, (wake, None if has_ended else more, name, row[0]))
        return len(rows)
