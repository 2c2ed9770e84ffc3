"""Tells a request that waits for the other one from a request that is only slow."""

import threading
import time
from pathlib import Path

from .drivers import Onlookers, PostgresConnection
from .observer import Observer

POLL = 0.001  # seconds
_NAP = 0.004  # asleep for this long, a thread is taken to wait for a lock of Python's
_BLIND_NAP = 0.025  # the same, where the system does not tell whether a thread sleeps
_BUSY_NAP = 0.15  # SQLite asks for its lock again after 0.1 seconds at most
_PATIENCE = 0.5  # after this long, it does not matter what it waits for
_TASKS = Path("/proc/self/task")


class WaitDetector:
    """For one request. To be wrong only changes the schedule, which is still a real one."""

    def __init__(self, request: Observer, other: Observer, onlookers: Onlookers) -> None:
        self._request, self._other, self._onlookers = request, other, onlookers
        self._events = -1
        self._idle_since = self._asleep_since = 0.0
        self.blockers: list[int] = []  # the processes of PostgreSQL for which it waits

    def reset(self) -> None:
        """The other request has moved, and may have let go of something."""
        self._asleep_since = time.monotonic()

    def is_waiting(self) -> bool:
        request, now = self._request, time.monotonic()
        if request.events != self._events:
            self._events, self._idle_since, self._asleep_since = request.events, now, now
        statement, self.blockers = request.running, []
        if statement and isinstance(statement.link, PostgresConnection):
            self.blockers = statement.link.blockers(self._onlookers)
            return bool(self.blockers) or now - self._asleep_since > _PATIENCE
        if request.namespace.get("__name__", "").startswith("psycopg"):  # it is connecting
            return now - self._asleep_since > _PATIENCE
        if _is_any_thread_running() and now - self._idle_since < _PATIENCE:
            self._asleep_since = now
        nap = _NAP if _TASKS.exists() else _BLIND_NAP
        if statement and not self._other_holds_a_lock():
            nap = _BUSY_NAP
        return now - self._asleep_since > nap

    def _other_holds_a_lock(self) -> bool:
        """By its record, for its connection belongs to another thread."""
        last = {statement.link: statement for statement in self._other.statements}
        return any(statement.leaves_open for statement in last.values())


def _is_any_thread_running() -> bool:
    """Or ready to: on a busy machine, a thread may wait long for a processor."""
    for thread in threading.enumerate():
        if thread is not threading.current_thread():
            try:
                status = (_TASKS / str(thread.native_id) / "stat").read_bytes()
            except OSError:
                continue
            if status.rpartition(b")")[2].split()[0] != b"S":
                return True
    return False
