"""The instances of `many` machines that a store in memory keeps for one record."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Mapping
from math import inf
from operator import itemgetter

from ...spec.model.addresses import address_of, parts_of
from ...spec.semantics.instance import Charts
from ..family import wake_of
from ..records import Child, Which


class Nursery:
    def __init__(self, charts: Charts) -> None:
        self._charts = charts
        self._rows: dict[str, dict[str, Child]] = {machine: {} for machine in charts.many}
        self._alarms: list[tuple[float, str]] = []  # sorted

    def read(self, which: Which) -> tuple[dict[str, Child], float]:
        """With the first wake time after `due_by`."""
        machine, id, due_by = which
        if due_by is not None:
            end = bisect_right(self._alarms, due_by, key=itemgetter(0))
            due = {a: self._rows[parts_of(a)[0]][a] for _, a in self._alarms[:end]}
            return due, self._alarms[end][0] if end < len(self._alarms) else inf
        if machine is None:
            return {a: child for rows in self._rows.values() for a, child in rows.items()}, inf
        if id is None:
            return dict(self._rows[machine]), inf
        child = self._rows[machine].get(address := address_of(machine, id))
        return {address: child} if child else {}, inf

    def write(self, rows: Mapping[str, Child]) -> None:
        for address, child in rows.items():
            own = self._rows[parts_of(address)[0]]
            if address in own and (wake := wake_of(self._charts, address, own[address])) < inf:
                del self._alarms[bisect_left(self._alarms, (wake, address))]
            own[address] = child
            if (wake := wake_of(self._charts, address, child)) < inf:
                insort(self._alarms, (wake, address))
