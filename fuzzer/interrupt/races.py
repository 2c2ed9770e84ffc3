"""Makes two calls at once, in a chosen schedule.

Two threads left to chance seldom meet in the few microseconds between a check and a write. So only
one runs at a time. Each parks before every statement, and the caller's thread says which goes on
once both have parked, ended, or are waiting for a lock. The turn passes when a request reaches the
pause that the schedule gives it, has to wait, or ends.
"""

import asyncio
import inspect
import threading
import traceback
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from types import FrameType
from typing import Any, Literal

from .drivers import PostgresConnection, SqliteConnection
from .observer import Observer, Statement, place_of
from .sql import Deed
from .track import Track
from .waiting import POLL, WaitDetector

Unit = Literal["statement", "line", "turn", "chance"]  # a turn is one of an event loop


@dataclass
class Schedule:
    unit: Unit
    first: int = 0  # which request starts
    pauses: tuple[int, ...] = ()  # where it stops, counted from 1, and then where the other does
    reached: int = 0  # how many of them the last race came to


class Racer(Observer):
    def __init__(self, race: "Race", which: int) -> None:
        super().__init__(follows_lines=race.schedule.unit == "line")
        self._race, self.which, self.needs_own_loop = race, which, race.has_database
        schedule, place = race.schedule, which ^ race.schedule.first
        self._pause = schedule.pauses[place] if place < len(schedule.pauses) else 0
        self.is_timed = schedule.unit != "chance"
        self.is_parked = self.is_done = self.has_paused = self.was_waiting = False
        self.result: Any = None
        self.error: BaseException | None = None
        self._count, self._go = 0, threading.Semaphore(0)

    def before(self, statement: Statement) -> None:
        if not self.follows_lines:
            self._count += 1
            self.has_paused = self._count == self._pause
        self._park()
        super().before(statement)
        self._race.log.append((self.which, statement))

    def after(self, statement: Statement) -> None:
        if statement.waited:
            self._park()
            self._race.log.append((self.which, Deed(self.which, "", remark="goes on")))

    def at_line(self, frame: FrameType) -> None:
        self._count += 1
        if self._race.is_over:
            raise SystemExit  # the call has hung, and its history is over
        if self._count == self._pause:
            self._race.log.append((self.which, Deed(self.which, "", place_of(frame), "pauses")))
            self.has_paused = True
            self._park()

    def run(self, call: Callable[[], Any]) -> None:
        try:
            self._park()
            with self.watching():
                self.result = call()
                if self.needs_own_loop and inspect.isawaitable(self.result):
                    self.result = asyncio.run(_result_of(self.result))
        except BaseException as error:  # noqa: BLE001  (raised again by the caller's thread)
            self.error = error
            traceback.clear_frames(error.__traceback__)  # they hold cursors, and so locks
        finally:
            self.is_done = True
            self._race.moved.set()

    def release(self) -> None:
        self.is_parked = False
        self._go.release()

    @property
    def refusal(self) -> Statement | None:
        """The statement whose error has ended it, such as an insert under a unique key."""
        last = next((s for s in reversed(self.statements) if not s.is_rollback), None)
        return last if isinstance(self.error, Exception) and last and last.failed else None

    def _park(self) -> None:
        if self.is_timed and not self._race.is_over:
            self.is_parked = True
            self._race.moved.set()
            self._go.acquire()


class Race:
    def __init__(self, schedule: Schedule, track: Track, has_database: bool) -> None:
        self._track, onlookers = track, track.onlookers
        self.schedule, self.has_database = schedule, has_database
        self.is_over = self.has_deadlocked = self.is_stuck = False
        self.moved = threading.Event()
        self.log: list[tuple[int, Statement | Deed]] = []
        self.racers = one, other = Racer(self, 0), Racer(self, 1)
        self._detectors = WaitDetector(one, other, onlookers), WaitDetector(other, one, onlookers)
        schedule.reached = 0

    def run(self, calls: Sequence[Callable[[], Any]]) -> Any:
        """Both results, or an awaitable of them. One that the database has turned down is None."""
        if self.schedule.unit == "turn":
            return self._gather(calls)
        try:
            for racer, call in zip(self.racers, calls, strict=True):
                self._track.start(racer.which, partial(racer.run, call))
            if self.schedule.unit != "chance":
                self._conduct()
            while not all(racer.is_done for racer in self.racers):
                self.moved.wait(POLL)
                self.moved.clear()
        except BaseException:
            self._track.abandon()
            raise
        finally:
            self.is_over = True
            for racer in self.racers:
                racer.release()
        for racer in self.racers:
            if racer.error and (self.has_deadlocked or not racer.refusal):
                raise racer.error
        results = [racer.result for racer in self.racers]
        if any(map(inspect.isawaitable, results)):  # plain functions that gave coroutines
            return self._gather([lambda: results[0], lambda: results[1]])
        return results

    def deeds(self) -> list[Deed]:
        deeds = []
        for which, entry in self.log:
            if isinstance(entry, Statement):
                remarks = {"waits for a lock": entry.waited, "fails": entry.failed}
                remark = ", ".join(words for words, holds in remarks.items() if holds)
                text = entry.text or next(reversed(entry.traced), "")
                deeds.append(Deed(which, text, entry.place, remark))
            else:
                deeds.append(entry)
        return deeds

    @property
    def doubt(self) -> str:
        """What in the set-up, and not in the code, may be the cause of a failure."""
        holders: dict[int, int | None] = {}  # which request has each connection in a transaction
        for which, entry in self.log:
            if isinstance(entry, Statement):
                if holders.get(connection := id(entry.link.connection)) == 1 - which:
                    return "the requests shared a transaction; give each a connection of its own"
                holders[connection] = which if entry.leaves_open else None
        links = (link for racer in self.racers for link in racer.links)
        is_locked = any(s.failed for racer in self.racers for s in racer.statements)
        if is_locked and any(isinstance(k, SqliteConnection) and k.is_in_memory() for k in links):
            return "this SQLite database is in memory, where threads do not share it as a file"
        return ""

    def _conduct(self) -> None:
        turn = self.schedule.first
        while True:
            self._settle()
            racer, other = self.racers[turn], self.racers[1 - turn]
            if racer.is_done and other.is_done:
                return
            if racer.has_paused and not other.is_done:
                self.schedule.reached += 1
            if other.is_parked and (racer.has_paused or not racer.is_parked):
                turn = 1 - turn
            racer.has_paused = False
            self.is_stuck = not any(each.is_parked or each.is_done for each in self.racers)
            if self.racers[turn].is_parked:
                self.racers[turn].release()
            else:  # the database ends a deadlock in its own time, and our caller a hang
                self.has_deadlocked |= self._wait_for_each_other()
                self.moved.wait(10 * POLL)

    def _settle(self) -> None:
        """Until nothing moves. What one request lets go of may set the other going."""
        for racer in sorted(self.racers, key=lambda racer: racer.was_waiting):
            detector, racer.was_waiting = self._detectors[racer.which], False
            detector.reset()
            while not (racer.is_parked or racer.is_done or racer.was_waiting):
                if self.moved.wait(POLL):
                    self.moved.clear()
                else:
                    statement, events = racer.running, racer.events
                    racer.was_waiting = detector.is_waiting() and events == racer.events
                    if racer.was_waiting and statement:
                        statement.waited = True

    def _wait_for_each_other(self) -> bool:
        pids = [{k.pid for k in r.links if isinstance(k, PostgresConnection)} for r in self.racers]
        return all(pids[1 - n].intersection(self._detectors[n].blockers) for n in (0, 1))

    async def _gather(self, calls: Sequence[Callable[[], Any]]) -> list[Any]:
        """The second call starts some turns of the loop after the first."""

        async def one(call: Callable[[], Any]) -> Any:
            result = call()
            return await result if inspect.isawaitable(result) else result

        schedule = self.schedule
        first = asyncio.ensure_future(one(calls[schedule.first]))
        for _ in range(schedule.pauses[0] - 1):
            await asyncio.sleep(0)
        schedule.reached = int(not first.done())
        results = list(await asyncio.gather(first, one(calls[1 - schedule.first])))
        return results[::-1] if schedule.first else results


async def _result_of(pending: Awaitable[Any]) -> Any:
    return await pending
