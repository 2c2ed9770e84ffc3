"""Puts the steps of a run on a real clock, if there is a way to.

Each demand is "step b comes at least d after step a", so the earliest times that meet them all
are longest paths, found by relaxing the demands until none is left unmet.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from types import MappingProxyType

from ..world.intervals import example
from ..world.world import Run, World
from .appointments import Appointment, appointments, newly_passed
from .clocks import BEFORE_THE_START, Bound, WorldClocks, micros
from .repeats import Repeat

Demand = tuple[int, int, int]  # a, b and d, in microseconds; step 0 is the creation
Repeats = Mapping[int, Repeat]  # by the step, from 1, after which they come
NO_REPEATS: Repeats = MappingProxyType({})
_MAX_ROUNDS = 500
_MARGINS = (1000, 1)  # "before" means by a millisecond, or failing that a microsecond


def schedule(
    world: World, run: Run, wish: float, ending: Sequence[Bound] = (), repeats: Repeats = NO_REPEATS
) -> list[float] | None:
    """Seconds since creation for each move, and then for the moment at which `ending` holds.

    `wish` stands for a time that the check left open.
    """
    timetable = _Timetable(world, run, wish, ending, repeats)
    for margin in _MARGINS:
        if times := timetable.earliest(margin):
            return [
                (time + skipped) / 1e6
                for time, skipped in zip(times, timetable.skipped, strict=True)
            ][1:]
    return None


class _Timetable:
    def __init__(
        self, world: World, run: Run, wish: float, ending: Sequence[Bound], repeats: Repeats
    ) -> None:
        self._world, self._wish, self._length = world, wish, len(run) + 2
        self._demands: list[Demand] = []
        self._strict: list[Demand] = []  # b comes more than d after a
        self._overdue: list[tuple[int, int]] = []  # the step is no later than that, or is at once
        self.skipped = [0, 0]  # before each step, by repeats. The demands leave that time out
        self._missed = [0]  # for each step, how much of that a clock which it starts does not count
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
            self._keep(
                now, (Appointment(due, True, None) for due in newly_passed(state, move, after))
            )
            starts = [starts[origin] if origin else now for origin in passage.origins]
            state, dial = after, passage.target
            self._missed.append(self.skipped[now])
            self.skipped.append(self.skipped[now])
            if repeat := repeats.get(now):
                self._repeat(now, repeat)
        if ending and state:
            self._meet(len(run) + 1, starts, (*dial.limits, *ending))
            self._keep(len(run) + 1, appointments(world, state, None))
        self._demands.append((len(run), len(run) + 1, 0))

    def _repeat(self, now: int, repeat: Repeat) -> None:
        """The clocks that the round starts are started again in the last of the repeats."""
        first, gap = now - repeat.steps, repeat.times * repeat.period
        self._demands += [(first, now, repeat.period), (now, first, -repeat.period)]
        self.skipped[now + 1] += gap
        for step in range(first + 1, now + 1):
            self._missed[step] += gap

    def _meet(self, now: int, starts: list[int], bounds: Iterable[Bound]) -> None:
        self._demands.append((now - 1, now, 0))
        for clock, other, limit, closed in bounds:
            a, b = (starts[each] if each else now for each in (other, clock))
            ahead, behind = (
                self.skipped[now] if not each else self._missed[starts[each]]
                for each in (other, clock)
            )
            (self._demands if closed else self._strict).append((a, b, ahead - behind - limit))

    def _keep(self, now: int, due: Iterable[Appointment]) -> None:
        for value, fires, yields in due:
            if type(seconds := example(value, self._wish)) not in (int, float, Decimal):
                continue
            if fires:
                self._demands.append((0, now, micros(seconds)))
            if yields is None:
                continue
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
