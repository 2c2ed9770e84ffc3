"""What `stateward worker` runs: threads that do executors' due work until they are stopped."""

import asyncio
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

from ..spec.model.definition import Spec
from .errors import StoreError
from .modes import Conduct
from .telling import log
from .ticks import Chore, carrying_on
from .waiting import wait_on

_FIRST_WAIT, _LONGEST_WAIT = 0.25, 5.0  # for a store that is away
_LONGEST_REST = 300.0  # for an instance that cannot be advanced


class Ticking(Protocol):
    spec: Spec
    _conduct: Conduct

    def _chores(self, spread: bool) -> Iterator[Chore]: ...


@dataclass
class _Round:
    """One pass over what is due for an executor."""

    executor: Ticking
    chores: Iterator[Chore] | None = None
    next_at: float = 0.0
    was_fruitful: bool = True  # since the pass began, so there may be more to do at once
    busy: set[str] = field(default_factory=set)
    resting: dict[str, tuple[float, float]] = field(default_factory=dict)  # until, and for how long


class Outage:
    """Says when a store goes away and comes back, and waits longer each time in between."""

    def __init__(self, stopping: threading.Event) -> None:
        self._stopping, self._wait = stopping, 0.0

    def wait(self, error: BaseException) -> None:
        self._wait = min(max(2 * self._wait, _FIRST_WAIT), _LONGEST_WAIT)
        log.warning("%s; trying again in %gs", " ".join(str(error).split()), self._wait)
        self._stopping.wait(self._wait)

    def end(self) -> None:
        if self._wait:
            self._wait = 0.0
            log.info("the store is back")


class Scheduler:
    """With `once` it ends when nothing is due, and a store that is away is its `failure`."""

    def __init__(
        self, executors: Sequence[Ticking], stopping: threading.Event, interval: float, once: bool
    ) -> None:
        self._rounds = [_Round(executor) for executor in executors]
        self._stopping, self._interval, self._once = stopping, interval, once
        self._outage, self._choosing = Outage(stopping), threading.Lock()
        self._changed = threading.Event()
        self._threads: list[threading.Thread] = []
        self.failure: StoreError | None = None

    def start(self, concurrency: int) -> None:
        """All `async` functions run on one loop, so they may share clients and pools."""
        for one in self._rounds:
            one.executor._conduct.is_telling = True
            one.executor._conduct.outlast = self._outlast
        loop = asyncio.new_event_loop()
        threading.Thread(target=loop.run_forever, name="stateward loop", daemon=True).start()
        for number in range(concurrency):
            name = f"stateward worker {number}"
            thread = threading.Thread(target=self._work, args=[loop], name=name, daemon=True)
            self._threads.append(thread)
            thread.start()

    def stop(self) -> None:
        """Begin no further action."""
        for one in self._rounds:
            one.executor._conduct.is_stopping = True
        self._stopping.set()
        self._changed.set()

    def is_running(self) -> bool:
        return any(thread.is_alive() for thread in self._threads)

    def under_way(self) -> list[str]:
        return [
            f"{one.executor.spec.name} `{id}`" for one in self._rounds for id in one.busy.copy()
        ]

    def _work(self, loop: asyncio.AbstractEventLoop) -> None:
        wait_on(loop)
        while chosen := self._choose():
            one, (id, chore) = chosen
            try:
                with carrying_on(id, partial(self._rest, one, id)):
                    if chore():
                        one.was_fruitful = True
                    one.resting.pop(id, None)
            except StoreError as error:
                one.chores = None
                self._lost(error)
            except BaseException:  # noqa: BLE001  (an action's SystemExit ends only its attempt)
                log.exception("the work on `%s` was cut off", id)
                one.was_fruitful = True
            finally:
                one.busy.discard(id)
                self._changed.set()

    def _choose(self) -> tuple[_Round, Chore] | None:
        """The executors take turns. One thread looks for work, while the idle ones wait for it."""
        with self._choosing:
            while not self._stopping.is_set():
                self._changed.clear()
                is_idle = not any(one.busy for one in self._rounds)
                for one in self._rounds:
                    if chore := self._next(one):
                        one.busy.add(chore[0])
                        self._rounds = [*(other for other in self._rounds if other is not one), one]
                        return one, chore
                if any(one.was_fruitful for one in self._rounds):
                    continue
                if self._once and is_idle:
                    self.stop()
                self._changed.wait(min(one.next_at for one in self._rounds) - time.monotonic())
            return None

    def _next(self, one: _Round) -> Chore | None:
        now = time.monotonic()
        try:
            if (chores := one.chores) is None:
                if not one.was_fruitful and now < one.next_at:
                    return None
                chores = one.chores = one.executor._chores(True)
                one.was_fruitful, one.next_at = False, now + self._interval
                one.resting = {id: r for id, r in one.resting.copy().items() if now < r[0] + r[1]}
            fresh = (
                c for c in chores if c[0] not in one.busy and one.resting.get(c[0], (0,))[0] <= now
            )
            chore = next(fresh, None)
            self._outage.end()
        except Exception as error:  # noqa: BLE001  (a worker that has stopped looking is the worst)
            chore, one.next_at = None, now
            self._lost(error if isinstance(error, StoreError) else StoreError(repr(error)))
        if chore is None:
            one.chores = None
        return chore

    def _rest(self, one: _Round, id: str) -> None:
        """So that it does not fill the log."""
        length = min(2 * one.resting.get(id, (0, self._interval))[1], _LONGEST_REST)
        one.resting[id] = time.monotonic() + length, length

    def _lost(self, error: StoreError) -> None:
        if self._once:
            self.failure = error
            self.stop()
        else:
            self._outage.wait(error)

    def _outlast(self, error: Exception) -> bool:
        """An action has ended. It would run again if that were not recorded."""
        log.warning("the end of an action waits for the store: %s", " ".join(str(error).split()))
        time.sleep(1)
        return not self._once
