"""The instances of `many` machines, as a working copy knows them.

It holds only those that a request has needed so far, and takes others from a `CrowdSource`. So the
cost of a request grows with their number only if an expression or a `send` ranges over them.
"""

import heapq
from bisect import insort
from collections import deque
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Protocol

from ..model.addresses import address_of, number_of, parts_of
from ..model.definition import Term
from .chart import Chart
from .charts import Charts
from .deadlines import TimedState, next_deadline


class CrowdSource(Protocol):
    """Where the instances are that a working copy does not hold."""

    @property
    def last(self) -> Mapping[str, int]:
        """For each machine that has any, the highest id that is a number, or else 0."""

    def one(self, address: str) -> Mapping[str, TimedState]: ...

    def every(self, machine: str) -> Mapping[str, TimedState]: ...

    def due(self, now: float) -> Mapping[str, TimedState]: ...


class Crowd:
    """Indexes over `machines`, which it adds to. It must be told of every change to them."""

    def __init__(
        self, charts: Charts, machines: dict[str, TimedState], source: CrowdSource | None
    ) -> None:
        self._charts, self._machines, self._source = charts, machines, source
        self._addresses: dict[str, list[str]] = {machine: [] for machine in charts.many}
        self._whole: set[str] = set()  # the machines of which the source has no more
        self._last = dict(source.last) if source else {}
        self._alarms: list[tuple[float, tuple[int, int, str], int, str, TimedState]] = []  # a heap
        self._unarmed: list[str] = []  # changed since they were last put on it
        self._serial = count()
        self._restless: dict[str, deque[str] | None] = {}  # whose `always` to try; None is all
        self.found = 0  # the number of those that it has not seen being made
        for address in machines.keys() - charts.keys():
            self._take_in(address)

    def fetch(self, address: str) -> None:
        if self._source and address not in self._machines and address not in self._charts:
            self._take(self._source.one(address))

    def fetch_due(self, now: float) -> None:
        if self._source:
            self._take(self._source.due(now))

    def instances(self, machine: str) -> list[str]:
        if self._source and machine not in self._whole:
            self._take(self._source.every(machine))
            self._whole.add(machine)
        return self._addresses[machine]

    def new_address(self, machine: str, made: int) -> str:
        return address_of(machine, self._last.get(machine, 0) + made + 1)

    def note(self, address: str, before: TimedState | None, after: TimedState) -> None:
        """A machine or an instance has changed."""
        machine = address
        if address not in self._charts:
            machine = parts_of(address)[0] if before else self._list(address)
            self._unarmed.append(address)
        if before is None or before.state is not after.state:
            for watcher, terms in self._charts.watched.items():
                if any(_may_differ(term, machine, before, after) for term in terms):
                    self._restless[watcher] = None

    def restless(self) -> Iterator[Chart]:
        """In their turn, those whose `always` reads what has changed since it was last tried."""
        for machine in self._charts.watched:
            if (waiting := self._restless.get(machine, deque())) is None:
                waiting = self._restless[machine] = deque(self.instances(machine))
            while waiting:
                yield self._charts.at(waiting.popleft())

    def soonest(self) -> list[Chart]:
        """The one whose deadline is next, if any has one."""
        charts, alarms = self._charts, self._alarms
        for address in set(self._unarmed):
            timed = self._machines[address]
            if timed.state.armed and (
                firing := next_deadline([charts.at(address)], self._machines)
            ):
                order = round(firing[0], 6), charts.turn(address), next(self._serial)
                heapq.heappush(alarms, (*order, address, timed))
        self._unarmed.clear()
        while alarms and self._machines[alarms[0][3]] is not alarms[0][4]:
            heapq.heappop(alarms)
        return [charts.at(alarm[3]) for alarm in alarms[:1]]

    def _take(self, found: Mapping[str, TimedState]) -> None:
        for address, timed in found.items():
            if address not in self._machines:
                self._machines[address] = timed
                self._take_in(address)

    def _take_in(self, address: str) -> None:
        self._list(address)
        self._unarmed.append(address)
        self.found += 1

    def _list(self, address: str) -> str:
        """Gives its machine."""
        machine, id = parts_of(address)
        insort(self._addresses[machine], address, key=lambda other: (len(other), other))
        self._last[machine] = max(self._last.get(machine, 0), number_of(id))
        return machine


def _may_differ(term: Term, machine: str, before: TimedState | None, after: TimedState) -> bool:
    """Whether a change to `machine` may give another value to a name. A guard can read anything."""
    if term.kind == "guard":
        return True
    if term.machine != machine:
        return False
    if before is None or not before.state.active:
        return True
    old, new = before.state, after.state
    if term.kind == "variable":
        return old.data[term.value] is not new.data[term.value]
    states = {term.value} if term.kind == "state" else term.value if term.kind == "among" else ()
    return old.active.isdisjoint(states) != new.active.isdisjoint(states)
