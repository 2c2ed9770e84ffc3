"""The machines of one instance of a definition, while a request is worked out on them."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from ..model.definition import Value
from .chart import Chart
from .charts import Charts
from .crowd import Crowd, CrowdSource
from .deadlines import TOLERANCE, Firing, TimedState, next_deadline
from .requests import Request
from .step import MachineState, Oracle

Guard = Callable[[Chart, str, Sequence[Value], Request | None], bool]


class WorkingCopy(Oracle):
    """`machines` is by address. With a `source`, it has only the instances that were needed."""

    def __init__(
        self,
        charts: Charts,
        machines: Mapping[str, TimedState],
        guard: Guard,
        source: CrowdSource | None,
    ) -> None:
        self.charts, self._guard, self._source = charts, guard, source
        self.machines = dict(machines)
        self.before = machines
        self.consulted = False  # a guard or the clock had a say in some step
        self._chart, self._now = charts.first, 0.0
        self._request: Request | None = None
        self._crowd = Crowd(charts, self.machines, source) if charts.many else None
        self._replaced: dict[str, TimedState | None] = {}  # what `_undo` puts back

    def guard(self, name: str, data: Sequence[Value]) -> bool:
        self.consulted = True
        return self._guard(self._chart, name, data, self._request)

    def within(self, state: int, seconds: float) -> bool:
        self.consulted = True
        timed = self.machines.get(self._chart.address)  # None: this request makes it
        since = timed.entered[state] if timed else self._now
        return self._now + TOLERANCE < since + seconds

    def peer(self, machine: str) -> MachineState:
        return self.machines[machine].state

    def instances(self, machine: str) -> Sequence[str]:
        assert self._crowd
        return self._crowd.instances(machine)

    def new_address(self, machine: str, made: int) -> str:
        assert self._crowd
        return self._crowd.new_address(machine, made)

    def find(self, address: str) -> TimedState | None:
        """None for an instance that does not exist."""
        if self._crowd:
            self._crowd.fetch(address)
        return self.machines.get(address)

    def state(self, addresses: Iterable[str] | None = None) -> tuple[str, ...]:
        """The names of the active innermost states, sorted. By default, of all that it holds."""
        if len(self.charts) == 1 and not self._crowd:
            (timed,) = self.machines.values()
            return self.charts.first.shown(timed.state.active)[0]
        return tuple(sorted(name for names, _ in self._shown(addresses) for name in names))

    def states(self, addresses: Iterable[str] | None = None) -> frozenset[str]:
        """Every active state, by its name or, if that is not unique, its path."""
        each = [keys for _, keys in self._shown(addresses)]
        return each[0] if len(each) == 1 else frozenset[str]().union(*each)

    def data(self) -> dict[str, Value]:
        """Every variable, by the name that a caller gives it."""
        return {
            chart.qualified(v.name): self.machines[chart.address].state.data[v.index]
            for chart in map(self.charts.at, self.machines)
            for v in chart.machine.variables
        }

    def versions(self) -> dict[str, int]:
        return {name: timed.version for name, timed in self.machines.items()}

    def next_deadline(self) -> Firing | None:
        timed = [*self.charts.timed, *self._crowd.soonest()] if self._crowd else self.charts.timed
        return next_deadline(timed, self.machines)

    def _shown(
        self, addresses: Iterable[str] | None
    ) -> list[tuple[tuple[str, ...], frozenset[str]]]:
        chosen = self.machines if addresses is None else addresses
        return [self.charts.at(a).shown(self.machines[a].state.active) for a in chosen]

    def _put(self, address: str, timed: TimedState) -> TimedState:
        before = self.machines.get(address)
        self._replaced.setdefault(address, before)
        self.machines[address] = timed
        if self._crowd:
            self._crowd.note(address, before, timed)
        return timed

    def _undo(self) -> None:
        """All that was put since `_replaced` was cleared."""
        for address, before in self._replaced.items():
            if before:
                self.machines[address] = before
            else:
                del self.machines[address]
        self._replaced.clear()
        if self._crowd:
            self._crowd = Crowd(self.charts, self.machines, self._source)
