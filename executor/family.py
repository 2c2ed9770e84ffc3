"""The instances of `many` machines, here called children, during one transaction.

Each has a row of its own, which is loaded only if a step needs it. They change only together with
their record, so its revision guards them too: a child that is read after that has moved on ends
the attempt, as a lost race does.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import inf
from typing import TYPE_CHECKING

from ..spec.model.addresses import number_of, parts_of
from ..spec.model.definition import Value
from ..spec.semantics.deadlines import TOLERANCE, TimedState, next_deadline
from ..spec.semantics.instance import Charts, TakenStep
from .errors import IncompatibleError, UnknownInstanceError
from .records import Brood, Child, Offspring, Record, Unfit, Which, after_leaving

if TYPE_CHECKING:
    from .stores import Store


class MovedOnError(Exception):
    """Another writer has changed the instance since its record was loaded."""


class ChildLoader:
    """The `CrowdSource` of a working copy."""

    def __init__(self, charts: Charts, store: "Store", record: Record) -> None:
        self._charts, self._store, self.record = charts, store, record
        self._loaded: dict[str, Child] = {}
        self._results: dict[str, dict[str, Value]] = {}  # of those whose results have changed
        self._wake = record.brood.wake if record.brood else inf  # of those that are not loaded
        self.last: Mapping[str, int] = record.brood.last if record.brood else {}
        self._unseen = set(self.last)  # the machines that have rows which are not loaded
        self._is_outdated = bool(record.brood and record.brood.is_outdated)
        if self._is_outdated:
            self._load(Which())
            self._unseen, self._wake = set(), inf
            self.record = renewed(charts, record, self._loaded)

    def one(self, address: str) -> dict[str, TimedState]:
        machine, id = parts_of(address)
        if address not in self._loaded and machine in self._unseen:
            self._load(Which(machine, id))
        return {address: self._loaded[address].timed} if address in self._loaded else {}

    def every(self, machine: str) -> dict[str, TimedState]:
        if machine in self._unseen:
            self._load(Which(machine))
            self._unseen.remove(machine)
        return {a: child.timed for a, child in self._loaded.items() if parts_of(a)[0] == machine}

    def due(self, now: float) -> dict[str, TimedState]:
        if self._wake <= now + TOLERANCE:
            self._wake = self._load(Which(due_by=now + TOLERANCE))
        return {address: child.timed for address, child in self._loaded.items()}

    def results(self, address: str) -> dict[str, Value]:
        """By action."""
        child = self._loaded.get(address)
        return self._results.get(address, dict(child.results) if child else {})

    def keep(self, address: str, action: str, result: Value) -> None:
        if self.one(address) and (result is not None or action in self.results(address)):
            results = {name: v for name, v in self.results(address).items() if name != action}
            self._results[address] = results | ({} if result is None else {action: result})

    def offspring(
        self, machines: Mapping[str, TimedState], changes: Sequence[TakenStep]
    ) -> Offspring:
        """What to store of the children among `machines`."""
        rows, last = dict[str, Child](), dict(self.last)
        foreign = {a: child.foreign for a, child in self._loaded.items() if child.foreign}
        foreign = after_leaving(foreign, changes)
        for address in {*machines, *self._results} - self._charts.keys():
            old = self._loaded.get(address)
            timed = machines.get(address) or self._loaded[address].timed
            if old is None or old.timed is not timed or address in self._results:
                rows[address] = Child(timed, self.results(address), foreign.get(address))
                machine, id = parts_of(address)
                last[machine] = max(last.get(machine, 0), number_of(id))
        known = self._loaded | rows
        brood = Brood(last, min(self._wake, earliest(self._charts, known))) if last else None
        return Offspring(brood, known if self._is_outdated else rows, bool(rows), self._is_outdated)

    def _load(self, which: Which) -> float:
        found = self._store.children(self.record, which)
        if not found.is_current:
            raise MovedOnError
        if found.misfit:
            raise IncompatibleError(Unfit(self.record, "", found.misfit).reason)
        self._loaded = {**found.rows, **self._loaded}
        return found.wake


def wake_of(charts: Charts, address: str, child: Child) -> float:
    timed = child.timed
    deadline = timed.state.armed and next_deadline([charts.at(address)], {address: timed})
    return deadline[0] if deadline else inf


def earliest(charts: Charts, children: Mapping[str, Child]) -> float:
    return min((wake_of(charts, *pair) for pair in children.items()), default=inf)


def renewed(charts: Charts, record: Record, children: Mapping[str, Child]) -> Record:
    """With the wake time that all its `children` have under this definition."""
    assert record.brood
    unsettled = record.unsettled or any(child.unsettled for child in children.values())
    brood = record.brood._replace(wake=earliest(charts, children))
    return replace(record, brood=brood, unsettled=unsettled)


def entire(charts: Charts, store: "Store", row: Record | Unfit) -> Record | Unfit:
    """To be read, and not stored: with the children among its machines. It may be a later one."""
    while isinstance(row, Record) and row.brood:
        found = store.children(row, Which())
        if not found.is_current:
            if not (rows := store.unfinished(row.id)):
                raise UnknownInstanceError(row.id)
            row = rows[0]
            continue
        if found.misfit:
            shown = (charts[m].names(timed.state.active) for m, timed in row.machines.items())
            return Unfit(row, ",".join(sorted(n for names in shown for n in names)), found.misfit)
        machines, results = dict(row.machines), dict(row.results)
        for address in sorted(found.rows, key=charts.turn):
            machines[address] = found.rows[address].timed
            results |= qualified(address, found.rows[address].results)
        return replace(row, machines=machines, results=results, brood=None)
    return row


def with_child(store: "Store", record: Record, address: str) -> Record:
    """To be read, and not stored: with that one among its machines, as it is by now."""
    child = store.children(record, Which(*parts_of(address))).rows.get(address)
    if child is None:
        return record
    results = {**record.results, **qualified(address, child.results)}
    return replace(record, machines={**record.machines, address: child.timed}, results=results)


def qualified(address: str, results: Mapping[str, Value]) -> dict[str, Value]:
    return {f"{address}.{action}": result for action, result in results.items()}
