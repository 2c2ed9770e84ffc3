"""When a deadline fires in real time. `Instance.advance` then takes its step."""

from collections.abc import Container, Iterable, Mapping
from types import MappingProxyType
from typing import NamedTuple

from ..model.definition import Deadline, Value
from .chart import Chart
from .deferral import Kept
from .step import MachineState, Step

TOLERANCE = 5e-7  # sums of float seconds may miss a deadline by less than a microsecond
_new = tuple.__new__  # a third of the time of a NamedTuple's own constructor

Firing = tuple[float, Chart, Deadline]  # with the time at which it is due


class TimedState(NamedTuple):
    """One machine of an instance."""

    state: MachineState
    version: int
    entered: Mapping[int, float]  # when each active state was entered
    at: float  # the time of its last step
    deferred: tuple[Kept, ...] = ()  # oldest first
    # For each actor and its `ordered_by` field, the highest number answered ok, as it was sent.
    highest: Mapping[tuple[str, str], Value] = MappingProxyType({})

    def after(self, step: Step, kept: Container[int], now: float) -> "TimedState":
        """A move counts as a version. All states but those `kept` count as entered `now`."""
        state, (_, version, before, _, deferred, highest) = step.after, self
        entered = {}
        for index in state[0]:
            entered[index] = before[index] if index in kept else now
        return _new(TimedState, (state, version + step.moved, entered, now, deferred, highest))


def next_deadline(charts: Iterable[Chart], machines: Mapping[str, TimedState]) -> Firing | None:
    """The soonest. Of those that are due together, the first machine's, and then by rank."""
    soonest = None
    for chart in charts:
        if (timed := machines.get(chart.address)) is None:
            continue  # a `many` machine, whose instances have charts of their own
        for queue in timed.state.armed:  # `next_in_line`, without the cost of a call
            if (due := _due_time(timed, deadline := queue[0])) is None:
                continue
            if soonest is None or due < soonest[0] - TOLERANCE:
                soonest = due, chart, deadline
            elif due < soonest[0] + TOLERANCE and chart is soonest[1]:
                soonest = min(soonest, (due, chart, deadline), key=_rank)
    return soonest


def next_in_line(state: MachineState) -> list[Deadline]:
    """The deadlines that can fire next: of those that were armed together, only the shortest."""
    return [queue[0] for queue in state.armed]


def _rank(firing: Firing) -> tuple[int, int, int]:
    _, chart, deadline = firing
    return chart.rank(deadline)


def _due_time(timed: TimedState, deadline: Deadline) -> float | None:
    """When an armed deadline fires. One held in a variable does not while that is null."""
    if deadline.variable is None:
        return timed.entered[deadline.state] + (deadline.seconds or 0.0)
    due = timed.state.data[deadline.variable]
    return max(float(due), timed.at) if type(due) in (int, float) and abs(due) < 1e300 else None
