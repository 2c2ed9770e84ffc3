"""The rows of one instance, from first to last, with ties in the order that fits best."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import groupby
from typing import NamedTuple

from ..spec.semantics.instance import Charts
from .candidates import MEMO, Belief
from .census import Census, CensusTaker
from .chains import chained
from .clocks import Clock, Clocks
from .lanes import Lane, numbered
from .names import Claim
from .rules import Rules
from .verdicts import Verdict, Violation

BEAM = 24  # orders that are followed at once
MAX_TIED = 32  # different rows at one moment; more are taken as they stand

Track = tuple[tuple[Verdict, Clock], ...]  # for each machine, and each instance of a `many` one
_UNSEEN: tuple[Verdict, Clock] = Verdict(frozenset()), {}
_NOBODY = Census()


class Flaw(NamedTuple):
    place: int  # of its row
    fault: Violation
    breaks: tuple[Violation, ...] = ()  # the rules that the same row breaks


class Story(NamedTuple):
    verdicts: list[Verdict]
    flaws: list[Flaw]


class _Attempt(NamedTuple):
    faults: int
    repeats: int  # a row that is read as one may be missed later
    track: Track
    used: tuple[int, ...]  # how many of each kind of tied row
    order: tuple[object, int] | None  # a linked list, last first


class _Rows(NamedTuple):
    claims: Sequence[Claim]
    times: Sequence[float]
    lanes: Sequence[int]  # the place of each row's machine, or instance of one, in a `Track`
    machines: Sequence[str]  # at each place of a `Track`


class Histories:
    def __init__(
        self,
        clocks: Mapping[str, Clocks],
        rules: Rules,
        now: float,
        charts: Charts,
        shows_all: bool,
    ) -> None:
        """With `shows_all`, a history that starts at its creation leaves out no instance."""
        self._clocks, self._rules, self._now, self._shows_all = clocks, rules, now, shows_all
        self._plain = tuple(chart.address for chart in charts.plain)
        self._numbers = {name: number for number, name in enumerate(self._plain)}
        self._timeless = not any(clock.matter for clock in clocks.values())
        self._remembered = lru_cache(MEMO)(self._tell)

    def tell(
        self, claims: tuple[Claim, ...], times: tuple[float, ...], lanes: Sequence[Lane] | None
    ) -> Story:
        """`times` are in order. There are `lanes` if the definition has a `many` machine."""
        own = numbered(self._plain, lanes) if lanes else None
        if not self._timeless:
            return self._tell(claims, times, own)
        if len(set(times)) == len(times):  # only ties matter, so most histories are alike
            return self._remembered(claims, range(len(times)), own)
        ranks = {at: rank for rank, at in enumerate(times)}
        return self._remembered(claims, tuple(map(ranks.__getitem__, times)), own)

    def _tell(
        self,
        claims: Sequence[Claim],
        times: Sequence[float],
        own: tuple[Sequence[int], Sequence[str]] | None,
    ) -> Story:
        lanes, machines = own or ([self._numbers[claim.machine] for claim in claims], self._plain)
        rows = _Rows(claims, times, lanes, machines)
        story = self._follow(rows, range(len(claims)), own is not None)
        for reorder in (partial(chained, claims, times, lanes), partial(self._best_order, rows)):
            if story.flaws and len(set(times)) < len(times):
                other = self._follow(rows, reorder(), own is not None)
                story = other if len(other.flaws) < len(story.flaws) else story
        return story

    def _follow(self, rows: _Rows, order: Sequence[int], has_many: bool) -> Story:
        claims, times, lanes, machines = rows
        track, marks, story = [_UNSEEN] * len(machines), self._rules.start, Story([], [])
        last_rows, plain = [0] * len(track), len(self._plain)
        taker, census = CensusTaker() if has_many else None, _NOBODY
        for count, place in enumerate(order, 1):
            claim, at, number = claims[place], times[place], lanes[place]
            track[number] = verdict, _ = self._clocks[claim.machine].row(*track[number], claim, at)
            last_rows[number] = place
            story.verdicts.append(verdict)
            broken: tuple[Violation, ...] = ()
            if marks:
                settled = count == len(order) or times[order[count]] != at
                beliefs = tuple([known.belief for known, _ in track[:plain]])
                if taker:
                    if number >= plain:
                        taker.note(number, claim.machine, verdict.belief)
                    census = taker.census(self._shows_all and _is_whole(beliefs))
                faulty = bool(verdict.fault)
                marks, broken = self._rules.step(marks, beliefs, census, settled, faulty)
            if verdict.fault:
                story.flaws.append(Flaw(place, verdict.fault, broken))
            elif broken:
                story.flaws.append(Flaw(place, broken[0], broken[1:]))
        for machine, known, place in zip(machines, track, last_rows, strict=True):
            if end := self._clocks[machine].at_end(*known, self._now):
                story.verdicts.append(end)
                if end.fault:
                    story.flaws.append(Flaw(place, end.fault))
        return story

    def _best_order(self, rows: _Rows) -> list[int]:
        claims, times, lanes, machines = rows
        beam = [_Attempt(0, 0, (_UNSEEN,) * len(machines), (), None)]
        for at, tied in groupby(range(len(claims)), times.__getitem__):
            kinds: dict[tuple[Claim, int], list[int]] = {}
            for place in (places := list(tied)):
                kinds.setdefault((claims[place], lanes[place]), []).append(place)
            if len(kinds) > MAX_TIED:
                return list(range(len(claims)))
            beam = [attempt._replace(used=(0,) * len(kinds)) for attempt in beam]
            for _ in places:
                longer = [new for old in beam for new in self._extend(old, kinds, at)]
                best: dict[object, _Attempt] = {}
                for attempt in sorted(
                    longer, key=lambda attempt: (attempt.faults, attempt.repeats)
                ):
                    known = tuple((v.belief, v.spare) for v, _ in attempt.track)
                    best.setdefault((known, attempt.used), attempt)
                beam = list(best.values())[:BEAM]
        order, link = [], beam[0].order
        while isinstance(link, tuple):
            order.append(link[1])
            link = link[0]  # type: ignore[assignment]
        return order[::-1]

    def _extend(
        self, attempt: _Attempt, kinds: Mapping[tuple[Claim, int], list[int]], at: float
    ) -> Iterator[_Attempt]:
        faults, repeats, track, used, order = attempt
        for kind, ((claim, number), places) in enumerate(kinds.items()):
            if used[kind] < len(places):
                known = self._clocks[claim.machine].row(*track[number], claim, at)
                yield _Attempt(
                    faults + bool(known[0].fault),
                    repeats + (known[0].label == "repeated"),
                    (*track[:number], known, *track[number + 1 :]),
                    (*used[:kind], used[kind] + 1, *used[kind + 1 :]),
                    (order, places[used[kind]]),
                )


def _is_whole(beliefs: Sequence[Belief]) -> bool:
    """Whether the machines have been followed from their creation."""
    return bool(beliefs) and all(belief and all(c.whole for c in belief) for belief in beliefs)
