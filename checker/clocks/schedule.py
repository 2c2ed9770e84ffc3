"""Puts the steps of a run on a real clock, if there is a way to.

Each demand is "step b comes at least d after step a", so the earliest times that meet them all
are longest paths, found by relaxing the demands until none is left unmet.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from ...spec.model.definition import Value
from ..world.actions import FireDeadline
from ..world.intervals import example
from ..world.moves import Move
from ..world.world import Run, World, WorldState
from .clocks import BEFORE_THE_START, Bound, WorldClocks, goes_first, micros, turn_of

Demand = tuple[int, int, int]  # a, b and d, in microseconds; step 0 is the creation
_MAX_ROUNDS = 500
_MARGINS = (1000, 1)  # "before" means by a millisecond, or failing that a microsecond


class Appointment(NamedTuple):
    """A deadline that a variable holds, as some move finds it."""

    due: Value  # seconds since creation
    fires: bool  # in that move
    yields: bool  # the move can happen when it is due


def appointments(world: World, state: WorldState, move: Move | None) -> Iterator[Appointment]:
    """With no move, for a wait in `state`."""
    for process in world.processes.values():
        _, data, armed, _ = state.processes[process.number].machine
        for deadline, *_ in armed:
            if deadline.variable is not None and data[deadline.variable] is not None:
                yields = move is None or goes_first(move, turn_of(process, deadline))
                fires = move is not None and move.action == FireDeadline(process, deadline)
                yield Appointment(data[deadline.variable], fires, yields)


def schedule(
    world: World, run: Run, wish: float, ending: Sequence[Bound] = ()
) -> list[float] | None:
    """Seconds since creation for each move, and then for the moment at which `ending` holds.

    `wish` stands for a time that the check left open.
    """
    timetable = _Timetable(world, run, wish, ending)
    for margin in _MARGINS:
        if times := timetable.earliest(margin):
            return [time / 1e6 for time in times[1:]]
    return None


class _Timetable:
    def __init__(self, world: World, run: Run, wish: float, ending: Sequence[Bound]) -> None:
        self._world, self._wish, self._length = world, wish, len(run) + 2
        self._demands: list[Demand] = []
        self._strict: list[Demand] = []  # b comes more than d after a
        self._overdue: list[tuple[int, int]] = []  # the step is no later than that, or is at once
        clocks = WorldClocks(world)
        state, starts = None, [0]  # for each clock, the step that started it
        dial = BEFORE_THE_START
        for now, (move, after) in enumerate(run, 1):
            passage = clocks.passage(dial, move, clocks.dial(after))
            self._meet(now, starts, (*dial.limits, *passage.guard))
            if passage.is_instant:
                self._demands.append((now, now - 1, 0))
            elif state:
                self._keep(now, appointments(world, state, move))
            starts = [starts[origin] if origin else now for origin in passage.origins]
            state, dial = after, passage.target
        if ending and state:
            self._meet(len(run) + 1, starts, (*dial.limits, *ending))
            self._keep(len(run) + 1, appointments(world, state, None))
        self._demands.append((len(run), len(run) + 1, 0))

    def _meet(self, now: int, starts: list[int], bounds: Iterable[Bound]) -> None:
        self._demands.append((now - 1, now, 0))
        for clock, other, limit, closed in bounds:
            a, b = (starts[each] if each else now for each in (other, clock))
            (self._demands if closed else self._strict).append((a, b, -limit))

    def _keep(self, now: int, due: Iterable[Appointment]) -> None:
        for value, fires, yields in due:
            if type(seconds := example(value, self._wish)) not in (int, float, Decimal):
                continue
            if fires:
                self._demands.append((0, now, micros(seconds)))
            if yields:
                self._overdue.append((now, micros(seconds)))
            else:
                self._strict.append((now, 0, -micros(seconds)))

    def earliest(self, margin: int) -> list[int] | None:
        demands = self._demands + [(a, b, least + margin) for a, b, least in self._strict]
        times = [0] * self._length
        while _relax(times, demands, self._world.tick):
            late = [(n, due) for n, due in self._overdue if times[n] > max(due, times[n - 1])]
            if not late:
                return times
            demands += [(now, now - 1, 0) for now, _ in late]
        return None


def _relax(times: list[int], demands: Sequence[Demand], tick: Callable[[], None]) -> bool:
    """Put steps off until they meet every demand. False if that would put off the creation."""
    onward = sorted(demand for demand in demands if demand[0] < demand[1])
    back = sorted((demand for demand in demands if demand[0] >= demand[1]), reverse=True)
    for _ in range(min(len(times) + 1, _MAX_ROUNDS)):
        tick()
        unmet = False
        for a, b, least in (*onward, *back):
            if times[b] < times[a] + least:
                times[b], unmet = times[a] + least, True
        if times[0] or not unmet:
            return not times[0]
    return False
