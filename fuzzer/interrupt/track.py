"""What the races of one run share: two threads, and our own connections to the database.

The threads last, as a server's do, for Django would connect anew in each new one. They are daemons,
which a pool's are not, so that a request that hangs cannot keep the process from ending.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue

from .drivers import Onlookers, django_connections

Job = Callable[[], None]


class Track:
    def __init__(self) -> None:
        self.onlookers = Onlookers()
        self._lanes: dict[int, tuple[threading.Thread, SimpleQueue[Job | None]]] = {}

    def start(self, lane: int, job: Job) -> None:
        if lane not in self._lanes:
            jobs = SimpleQueue[Job | None]()
            self._lanes[lane] = threading.Thread(target=_work, args=(jobs,), daemon=True), jobs
            self._lanes[lane][0].start()
        self._lanes[lane][1].put(job)

    def abandon(self) -> None:
        """Each thread ends when its job does, if ever."""
        while self._lanes:
            self._lanes.popitem()[1][1].put(None)

    def close(self) -> None:
        threads = [thread for thread, _ in self._lanes.values()]
        self.abandon()
        for thread in threads:
            thread.join()
        self.onlookers.close()


def _work(jobs: SimpleQueue[Job | None]) -> None:
    while job := jobs.get():
        job()
    for connection in django_connections():  # or a test's database could not be dropped
        with suppress(Exception):
            connection.close()
