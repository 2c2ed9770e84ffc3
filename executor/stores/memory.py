"""A store in this process's memory."""

import heapq
import threading
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import islice
from math import inf
from typing import Any, NoReturn

from ...spec.semantics.deadlines import TOLERANCE
from ...spec.semantics.instance import Charts, Receipt, TakenStep
from ...spec.semantics.requests import Request
from ..errors import UnknownInstanceError
from ..modes import Mode
from ..queues import Jobs, Spill
from ..records import (
    ANY_TIME,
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
from .nursery import Nursery

_NO_UNIT = nullcontext()
_MOVE, _ANSWER = 11, 6  # fields
_NO_REQUEST = (None,) * 6


class _Cell:
    """All that is kept of one instance.

    Its moves and receipts lie field by field in flat lists. As objects they would cost more than
    the rest of a request does, for the garbage collector keeps visiting those.
    """

    __slots__ = ("alarm", "answers", "keys", "moves", "nursery", "pieces", "record")

    def __init__(self, record: Record) -> None:
        self.record, self.alarm = record, inf  # the wake time of its entry in the heap
        self.moves: list[Any] = []  # a revision, a `TakenStep` and its request
        self.answers: list[Any] = []  # a time, an answer, its version and its request
        self.keys: dict[str | None, int] = {}  # where in `answers`
        self.pieces: dict[int, Jobs] = {}
        self.nursery: Nursery | None = None

    def place_after(self, revision: int) -> int:
        places = range(0, len(self.moves), _MOVE)
        return _MOVE * bisect_right(places, revision, key=self.moves.__getitem__)

    def changes(self, start: int, end: int) -> Iterator[TakenStep]:
        for place in range(start, end, _MOVE):
            _, chart, step, at, version, event, by, payload, *rest = self.moves[
                place : place + _MOVE
            ]
            request = None if event is None else Request(event, by, payload or {}, *rest)
            yield TakenStep(chart, step, at, version, request)

    def receipt(self, key: str) -> Receipt | None:
        if (place := self.keys.get(key)) is None:
            return None
        _, answer, version, event, by, payload = self.answers[place : place + _ANSWER]
        return receipt_of((Request(event, by, payload or {}), answer, version))


class MemoryStore:
    is_shared = False

    def __init__(self, name: str, charts: Charts) -> None:
        self.name, self._charts, self._lock = name, charts, threading.RLock()
        self._cells: dict[str, _Cell] = {}
        self._alarms: list[tuple[float, str]] = []  # a heap, with entries that no longer hold
        self._restless: dict[str, None] = {}  # those that have been due at any time
        self._ids: list[str] | None = None  # sorted

    def beside(self, charts: Charts, part: str, former: Sequence[str]) -> "MemoryStore":
        return MemoryStore(f"{self.name}/{part}", charts)

    def joined(self, connection: Any) -> NoReturn:
        raise ValueError(
            "instances in memory cannot join a transaction; make that database the store"
        )

    def is_joined(self) -> bool:
        return False

    def unit(self, id: str, patience: float) -> AbstractContextManager[None]:
        return _NO_UNIT

    def exists(self, id: str) -> bool:
        return id in self._cells

    def load(self, id: str, key: str | None) -> tuple[Record, Receipt | None] | None:
        """It needs no lock: a commit stores the receipt first, and this reads the record first."""
        if (cell := self._cells.get(id)) is None:
            return None
        record = cell.record
        if key not in cell.keys:
            return record, None
        with self._lock:
            return cell.record, cell.receipt(key or "")

    def children(self, record: Record, which: Which) -> Children:
        with self._lock:
            if not ((cell := self._cells.get(record.id)) and cell.nursery):
                return Children({}, False)
            rows, wake = cell.nursery.read(which)
            now = cell.record.revision, cell.record.incarnation
            return Children(rows, now == (record.revision, record.incarnation), wake)

    def piece(self, id: str, place: int) -> Jobs | None:
        cell = self._cells.get(id)
        return cell.pieces.get(place) if cell else None

    def commit(
        self,
        record: Record,
        changes: Sequence[TakenStep],
        reply: KeyedAnswer | None,
        now: float,
        spill: Spill | None,
        unit: None,
        then: Callable[[Any], None] | None,
        mode: Mode,
        offspring: Offspring | None,
    ) -> bool:
        id, revision = record.id, record.revision
        self._lock.acquire()  # `with` takes twice as long
        try:
            if then and self._is_next(record):
                then(None)
            if cell := self._cells.get(id):
                old = cell.record
                if old.revision + 1 != revision or old.incarnation != record.incarnation:
                    return False
            elif revision:
                return False
            else:
                cell, self._ids = self._cells.setdefault(id, _Cell(record)), None
            if reply:
                request, answer, version = reply
                cell.keys[request[3]] = len(cell.answers)
                cell.answers += (now, answer, version, request[0], request[1], request[2] or None)
            if spill:
                cell.pieces.update(enumerate(spill.added, spill.first))
                for place in spill.taken:
                    del cell.pieces[place]
            if offspring and offspring.rows:
                cell.nursery = cell.nursery or Nursery(self._charts)
                cell.nursery.write(offspring.rows)
            cell.record = record
            for change in changes:
                chart, step, at, version, asked, _ = change
                event, by, payload, key, seen, reason = asked or _NO_REQUEST
                cell.moves += (
                    revision, chart, step, at, version,
                    event, by, payload or None, key, seen, reason,
                )  # fmt: skip
            if (wake := record.wake) < inf:
                if wake == ANY_TIME:
                    self._restless[id] = None
                elif wake != cell.alarm:
                    self._set_alarm(cell)
            return True
        finally:
            self._lock.release()

    def history(self, id: str, after: int = -1, until: int | None = None) -> list[HistoryRow]:
        with self._lock:
            if (cell := self._cells.get(id)) is None:
                return []
            end = len(cell.moves) if until is None else cell.place_after(until)
            changes = list(cell.changes(cell.place_after(after), end))
        return [row for change in changes for row in history_rows(id, change)]

    def due(self, now: float, beside: Sequence[Any] = ()) -> list[tuple[str, str]]:
        found = [entry for store in (self, *beside) for entry in store._due(now)]
        return [(name, id) for _, id, name in sorted(found)]

    def unlocked(self, ids: Sequence[str], due_by: float | None) -> list[Record | Unfit]:
        records = (cell.record for id in ids if (cell := self._cells.get(id)))
        return [r for r in records if due_by is None or r.wake <= due_by + TOLERANCE]

    def review(self, wake_of: Callable[[Record], float], most: int) -> int:
        return 0  # no other definition has written here

    def unfinished(self, id: str | None) -> list[Record | Unfit]:
        if id is not None:
            return self.unlocked([id], None)
        with self._lock:
            ids = sorted(id for id, cell in self._cells.items() if cell.record.pending)
        return self.unlocked(ids, None)

    def page(
        self, may_match: Callable[[str], bool] | None, after: str | None, limit: int
    ) -> list[Record | Unfit]:
        with self._lock:
            ids = self._ids = self._ids or sorted(self._cells)
            start = 0 if after is None else bisect_right(ids, after)
            return self.unlocked(ids[start : start + limit], None)

    def delete(self, id: str, beside: Sequence[Any], unless_pending: bool) -> bool:
        with self._lock:
            if id not in self._cells:
                raise UnknownInstanceError(id)
            holders = [store for store in (self, *beside) if id in store._cells]
            if unless_pending and any(store._cells[id].record.pending for store in holders):
                return False
            for store in holders:
                with store._lock:
                    del store._cells[id]
                    store._ids = None
            return True

    def prune(self, before: float) -> int:
        count = 0
        with self._lock:
            for cell in self._cells.values():
                kept = {
                    key: place for key, place in cell.keys.items() if cell.answers[place] > before
                }
                count += len(cell.keys) - len(kept)
                cell.answers = [
                    v for place in kept.values() for v in cell.answers[place : place + _ANSWER]
                ]
                cell.keys = {key: number * _ANSWER for number, key in enumerate(kept)}
        return count

    def prune_history(self, before: float) -> int:
        count = 0
        with self._lock:
            for cell in self._cells.values():
                changes = enumerate(cell.changes(0, end := len(cell.moves)))
                for number in islice((n for n, change in changes if change.at > before), 1):
                    end = cell.place_after(cell.moves[number * _MOVE] - 1)
                count += sum(len(change.step.microsteps) for change in cell.changes(0, end))
                del cell.moves[:end]
        return count

    def close(self) -> None:
        pass

    def _is_next(self, record: Record) -> bool:
        cell = self._cells.get(record.id)
        return record.revision == (cell.record.revision + 1 if cell else 0)

    def _set_alarm(self, cell: _Cell) -> None:
        cell.alarm = cell.record.wake
        heapq.heappush(self._alarms, (cell.alarm, cell.record.id))
        if len(self._alarms) > 2 * len(self._cells) + 1000:
            alarms = ((cell.alarm, id) for id, cell in self._cells.items())
            self._alarms = sorted(entry for entry in alarms if entry[0] < inf)

    def _due(self, now: float) -> list[tuple[float, str, str]]:
        with self._lock:
            cells, found = self._cells, {}
            while self._alarms and self._alarms[0][0] <= now + TOLERANCE:
                wake, id = heapq.heappop(self._alarms)
                if (cell := cells.get(id)) and cell.alarm == wake:
                    cell.alarm = inf
                    if cell.record.wake == wake:
                        found[id] = cell
            for cell in found.values():  # they stay due until a commit says otherwise
                self._set_alarm(cell)
            restless = (id for id in self._restless if id in cells)
            self._restless = {id: None for id in restless if cells[id].record.wake == ANY_TIME}
            return [
                (in_turn(cells[id].record.wake), id, self.name) for id in found | self._restless
            ]
