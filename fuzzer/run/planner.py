"""Chooses the trials for a history: first as it is, then with each race and crash.

Most histories meet the same few cases, such as `paid` and its copy in `held`. The first time, a
case gets every crash point, or every schedule with one pause. After that it gets the next few of a
longer list, each time with another past and another future.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import chain, islice

from ...spec.model.script import Line, Script
from ..failure import Disturbance, Failure
from ..generate.cases import case_of, deadline_probe
from ..generate.plausibility import plausible
from ..interrupt.crashes import CrashPoint
from ..interrupt.races import Schedule, Unit
from ..interrupt.schedules import by_chance, double_pauses, single_pauses
from ..reference import Reference
from .bench import Bench
from .trial import Trial

_MOST_REPAIRS = 4  # times that a history is played again without the lines that failed
_FEW = {True: 2, False: 12}  # schedules of each list for a known case, by whether it has a database


class TrialPlanner:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._schedules: dict[Hashable, list[Iterator[Schedule]]] = {}
        self._crashes = Counter[Hashable]()
        self.races = self.crashes = 0

    @property
    def pairs(self) -> int:
        return len(self._schedules)

    def failures(self, script: Script, thoroughly: bool = False) -> Iterator[Failure]:
        """With `thoroughly`, no case counts as known, and the script is not added to."""
        for _ in range(_MOST_REPAIRS):
            trial = Trial(self._bench, script)
            yield from (found := trial.run())
            if not found:
                break
            if found[-1].has_hung or not found[-1].moments:
                return
            script = self._without(script, found, thoroughly)
        else:
            return
        if not trial.dry_runs:
            return
        befores = [Reference(self._bench.vocabulary.charts, script)]
        for line in script.lines:
            befores.append(befores[-1].fork())
            befores[-1].play(line)
        for number, line in enumerate(script.lines):
            if line.concurrent and {number - 1, number} <= trial.dry_runs.keys():
                yield from self._race(script, number - 1, befores[number - 1], thoroughly)
        if self._bench.options.crashes:
            points = {number: each.points for number, each in trial.dry_runs.items()}
            yield from self._crash(script, points, befores, thoroughly)

    def again(self, script: Script, failure: Failure) -> Iterator[Failure]:
        """Those of a script that was made from that of `failure`, under the same disturbance."""
        if failure.disturbance is None:
            yield from Trial(self._bench, script).run()
            return
        how, lines = failure.disturbance.how, script.lines
        if isinstance(how, Schedule):
            places = [n - 1 for n, line in enumerate(lines) if line.concurrent]
        else:
            places = [n for n, line in enumerate(lines) if (line.event or "",) == failure.events]
        trials = (Trial(self._bench, script, Disturbance(n, how)) for n in reversed(places))
        found = next(filter(None, map(Trial.run, trials)), [])
        if found:  # it may fail without the disturbance too, and that is the plainer story
            yield from Trial(self._bench, script).run() or self._in_turn(script) or found

    def _in_turn(self, script: Script) -> list[Failure]:
        """The failures with the second request of each pair first, for which no race is needed."""
        lines = list(script.lines)
        for n in [n for n, line in enumerate(lines) if line.concurrent]:
            at = lines[n].at or lines[n - 1].at
            lines[n - 1 : n + 1] = (lines[m]._replace(at=at, concurrent=False) for m in (n, n - 1))
        if tuple(lines) == script.lines:
            return []
        return Trial(self._bench, script._replace(lines=tuple(lines))).run()

    def _without(self, script: Script, found: Sequence[Failure], as_written: bool) -> Script:
        """So that one failure does not hide those behind it."""
        failed = {len(failure.history.lines) - 1 for failure in found}
        lines = [
            line._replace(concurrent=line.concurrent and n - 1 not in failed)
            for n, line in enumerate(script.lines)
            if n not in failed
        ]
        return script._replace(lines=tuple(lines)) if as_written else self._plausible(script, lines)

    def _plausible(self, script: Script, lines: Sequence[Line]) -> Script:
        vocabulary, skip = self._bench.vocabulary, self._bench.options.skip
        origin = Reference(vocabulary.charts, script)
        return script._replace(lines=tuple(plausible(lines, vocabulary, origin, skip)))

    def _race(
        self, script: Script, number: int, before: Reference, thoroughly: bool
    ) -> Iterator[Failure]:
        one, other = script.lines[number : number + 2]
        firsts = (0,) if one == other._replace(concurrent=one.concurrent) else (0, 1)
        case = case_of(before, one, other)
        bench = self._bench
        unit: Unit = "statement" if bench.has_database else "turn" if bench.is_async else "line"
        lists: list[Callable[[], Iterator[Schedule]]] = [lambda: single_pauses(unit, firsts)]
        if bench.has_database:
            lists += [lambda: double_pauses(firsts), lambda: single_pauses("line", firsts)]
        schedules: Iterator[Schedule]
        if thoroughly:
            schedules = chain.from_iterable(each() for each in lists)
        elif case in self._schedules:
            few = _FEW[bench.has_database]
            schedules = chain.from_iterable(islice(each, few) for each in self._schedules[case])
        else:
            schedules = lists[0]()
        self._schedules.setdefault(case, [_endless(each) for each in lists[-2:]])
        for schedule in chain(schedules, by_chance() if unit == "line" else ()):
            self.races += 1
            if found := Trial(bench, script, Disturbance(number, schedule)).run():
                yield from self._in_turn(found[0].history) or found

    def _crash(
        self,
        script: Script,
        points: dict[int, list[CrashPoint]],
        befores: Sequence[Reference],
        thoroughly: bool,
    ) -> Iterator[Failure]:
        lines, tried = script.lines, self._crashes
        if self._bench.has_database:
            points = {n: [p for p in each if p.when != "at"] for n, each in points.items()}
        cases = {n: case_of(befores[n], lines[n]) for n, each in points.items() if each}
        trials: list[tuple[Script, int, CrashPoint]] = []
        for n, case in cases.items():
            if thoroughly:
                trials += [(script, n, point) for point in points[n]]
            elif case not in tried:
                tried[case] = 0
                probe = self._plausible(
                    script, [*lines[: n + 1], *deadline_probe(lines[n], befores[n + 1])]
                )
                trials += [(probe, n, point) for point in points[n]]
        if cases and not thoroughly:
            n = min(cases, key=lambda n: tried[cases[n]] / len(points[n]) ** 2)
            tried[cases[n]] += 1
            trials.append((script, n, points[n][-tried[cases[n]] % len(points[n])]))
        for each, n, point in trials:
            self.crashes += 1
            yield from Trial(self._bench, each, Disturbance(n, point)).run()


def _endless(schedules: Callable[[], Iterator[Schedule]]) -> Iterator[Schedule]:
    while True:
        yield from schedules()
