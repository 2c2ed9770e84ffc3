"""All that one machine of an instance could be, and where the step function takes it from there."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from functools import cache, cached_property, lru_cache, partial
from itertools import product
from typing import NamedTuple

from ..spec.model.definition import ROOT, Deadline, HandlerKind
from ..spec.problems import LoadError, Problem
from ..spec.semantics.chart import Chart, Message
from ..spec.semantics.deferral import offer_again
from ..spec.semantics.guessing import UNKNOWN, Guesser
from ..spec.semantics.instance import is_settled
from ..spec.semantics.nesting import EntrySet
from ..spec.semantics.outcomes import Outcome
from ..spec.semantics.senders import Senders, handlers_of, named_by, staleness
from ..spec.semantics.step import MachineState, Step, fire, react, resume, start
from .names import Place

MAX_CANDIDATES = 20_000
MAX_EXACT = 200  # past this many candidates at once, their data is forgotten
MAX_DEFERRED = 8  # past this many, an event is kept only if none like it is
MEMO = 2**16


class Candidate(NamedTuple):
    at: MachineState
    counts: tuple[int, ...]  # of the actions that rules count
    whole: bool  # followed from its creation; otherwise the counts are lower bounds
    trail: tuple[frozenset[int], ...] = ()  # passed within the last step; the first was logged
    kept: tuple[Message, ...] = ()  # deferred
    circuit: tuple[
        frozenset[int], ...
    ] = ()  # the last step may have passed these any number of times

    @property
    def rested(self) -> "Candidate":
        return self._replace(trail=(), circuit=())

    @property
    def shown(self) -> frozenset[int]:
        return self.trail[0] if self.trail else self.at.active


Belief = frozenset[Candidate]


class Way(NamedTuple):
    after: Candidate
    step: Step
    deadline: Deadline | None = None
    loops: bool = False  # it stands for steps that go round more often, too

    @property
    def entered(self) -> frozenset[int]:
        return frozenset(s for microstep in self.step.microsteps for s in microstep.entries)

    def stops(self) -> Iterator[Candidate]:
        """The candidate as a row could show it after each microstep of the step."""
        configurations = tuple(microstep.after for microstep in self.step.microsteps[:-1])
        circuit = tuple(dict.fromkeys(configurations)) if self.loops else ()
        for place in range(len(self.step.microsteps)):
            trail = configurations[place : place + 1 if circuit else None]
            yield self.after._replace(trail=trail, circuit=circuit if trail else ())


class Candidates:
    def __init__(self, chart: Chart, counted: Mapping[str, int]) -> None:
        """`counted` has the actions that rules count, each with the count that ends the matter."""
        self.chart, self.counted = chart, counted
        self.drifting: set[int] = set()  # states that can be entered without a row
        self._no_data = tuple(UNKNOWN for _ in chart.machine.variables)
        memo = lru_cache(MEMO)
        self.react, self.fire, self.ways = memo(self._react), memo(self._fire), memo(self._ways)
        self.at = cache(self._at)

    @cached_property
    def starts(self) -> list[Way]:
        given = self.chart.spec.given(self.chart.machine)
        data = tuple(UNKNOWN if v in given else v.initial for v in self.chart.machine.variables)
        blank = Candidate(MachineState(frozenset(), data), (0,) * len(self.counted), True)
        return [w for w in self._all(blank, partial(start, self.chart, data)) if w.step.microsteps]

    @cached_property
    def births(self) -> Belief:
        """Where a creation can leave an instance, whatever data it gives."""
        blank = Candidate(MachineState(frozenset(), self._no_data), (0,) * len(self.counted), True)
        ways = self._all(blank, partial(start, self.chart, self._no_data))
        senders = Senders(self.chart.spec, self.chart.machine)

        def relayed(candidate: Candidate) -> Iterator[Way]:
            yield from self.resume(candidate)
            for event in senders.automatic if self.chart.spec.is_system else ():
                yield from self.react(self.forget(candidate), event, None)

        return self.close((stop for way in ways for stop in way.stops()), relayed)

    @cached_property
    def anywhere(self) -> Belief:
        """Where an instance can be when a log first shows it."""
        found = {stop for way in self.starts for stop in way.stops()}
        waiting = [self._vague(way.after) for way in self.starts]
        seen = set(waiting)
        while waiting:
            for way in self.ways(waiting.pop()):
                found.update(map(self._vague, way.stops()))
                if (after := self._vague(way.after)) not in seen:
                    seen.add(after)
                    waiting.append(after)
            self._limit(found)
        return frozenset(found)

    def forget(self, candidate: Candidate) -> Candidate:
        """Without what only a log of every event could tell: data, spent deadlines, kept events."""
        armed = self.chart.rearm((), (), candidate.at.active) if self.chart.has_deadlines else ()
        return candidate._replace(
            at=candidate.at._replace(data=self._no_data, armed=armed), kept=()
        )

    def close(
        self, candidates: Iterable[Candidate], unseen: Callable[[Candidate], Iterable[Way]]
    ) -> Belief:
        """With all that steps which leave no row can make of them."""
        found = set(candidates)
        waiting = list(found)
        while waiting:
            for way in unseen(waiting.pop().rested):
                for microstep in way.step.microsteps:
                    if microstep.exits:
                        self.drifting.update(microstep.entries)
                after = way.after if len(found) < MAX_EXACT else self.forget(way.after)
                if after not in found:
                    found.add(after)
                    waiting.append(after)
            self._limit(found)
        return frozenset(found if len(found) < MAX_EXACT else map(self.forget, found))

    def resume(self, candidate: Candidate) -> list[Way]:
        if not self.chart.watches_peers:
            return []
        ways = self._all(candidate, partial(resume, self.chart, candidate.at))
        return [way for way in ways if way.step.microsteps]

    def _at(self, place: Place) -> Belief:
        if found := frozenset(c for c in self.anywhere if place.fits(c.shown)):
            return found
        entry = EntrySet(self.chart.states, {})  # no run gets there, but the log did
        entry.reach(tuple(min(part) for part in place.parts), ROOT)
        state = MachineState(frozenset({ROOT, *entry.states}), ())
        return frozenset([self._vague(Candidate(state, (), False))])

    def _ways(self, candidate: Candidate) -> list[Way]:
        """Every step that anything could cause."""
        states = [self.chart.states[index] for index in sorted(candidate.at.active)]
        events = dict.fromkeys(t.event for state in states for t in state.handlers)
        ways = [way for event in events for way in self.react(candidate, event, None)]
        ways += [way for s in states for d in s.deadlines for way in self.fire(candidate, d)]
        return [way for way in ways if way.step.microsteps] + self.resume(candidate)

    def _react(self, candidate: Candidate, name: str, by: str | None) -> list[Way]:
        """The answers to an event from `by`, or with None from any sender."""
        chart, ways = self.chart, []
        if (event := chart.event(name)) is None:
            return []
        payload = tuple((field, UNKNOWN) for field in event.fields)
        senders = [by] if by else self._senders(name, candidate.at.active)
        for sender in senders:
            outdated = (False, True) if chart.spec.ordered_by(sender) else (False,)
            for stale, superseded in product(staleness(chart, event, sender), outdated):
                message = Message(name, sender, payload, stale, superseded=superseded)
                for way in self._all(candidate, partial(react, chart, candidate.at, message)):
                    is_kept = way.step.outcome is Outcome.DEFERRED
                    ways.append(
                        way._replace(after=_keeping(way.after, message)) if is_kept else way
                    )
            if not is_settled(chart.spec, sender, Outcome.REFUSED):  # it will try again
                ways.append(Way(candidate, Step(Outcome.IGNORED, candidate.at)))
        return [way for way in ways if way.step.outcome.ok]

    def _senders(self, event: str, active: Set[int]) -> list[str | None]:
        handlers = self.chart.handlers(event)
        near = [t for state in sorted(active) for t in handlers.get(state, ())]
        return named_by(near or handlers_of(self.chart, event)) or [None]

    def _fire(self, candidate: Candidate, deadline: Deadline) -> list[Way]:
        ways = self._all(candidate, partial(fire, self.chart, candidate.at, deadline))
        return [way._replace(deadline=deadline) for way in ways]

    def _all(self, candidate: Candidate, run: Callable[[Guesser], Step]) -> list[Way]:
        ways, limits = [], self.counted.items()
        whole_step = partial(self._with_recalls, run, candidate.kept)
        for (step, kept), _ in (guesser := Guesser(self.chart.spec)).every(whole_step):
            counts = tuple(
                min(count + step.actions.count(action), most)
                for count, (action, most) in zip(candidate.counts, limits, strict=True)
            )
            whole = candidate.whole and not (guesser.is_looping and counts != candidate.counts)
            after = Candidate(step.after, counts, whole, (), kept)
            ways.append(Way(after, step, loops=guesser.is_looping))
        return ways

    def _with_recalls(
        self, run: Callable[[Guesser], Step], kept: tuple[Message, ...], guesser: Guesser
    ) -> tuple[Step, tuple[Message, ...]]:
        """A step, joined with those of the deferred messages that it lets through."""
        whole = run(guesser)

        def offer(message: Message, place: int) -> Outcome:
            nonlocal whole
            guesser.go_on_from(whole)
            step = react(self.chart, whole.after, message, guesser)
            microsteps, actions = whole.microsteps + step.microsteps, whole.actions + step.actions
            whole = whole._replace(after=step.after, microsteps=microsteps, actions=actions)
            return step.outcome

        if kept and whole.outcome is Outcome.APPLIED:
            kept = tuple(offer_again(kept, offer))
        return whole, kept

    def _vague(self, candidate: Candidate) -> Candidate:
        return self.forget(candidate._replace(counts=(0,) * len(self.counted), whole=False))

    def _limit(self, found: Set[Candidate]) -> None:
        if len(found) > MAX_CANDIDATES:
            name, at = self.chart.machine.name, self.chart.machine.position
            message = f"`{name}` has over {MAX_CANDIDATES:,} combinations of states to follow"
            fix = "make its regions the machines of a system"
            raise LoadError(Problem("too-large", message, at, fix))


def _keeping(candidate: Candidate, message: Message) -> Candidate:
    if len(candidate.kept) >= MAX_DEFERRED and message in candidate.kept:
        return candidate
    return candidate._replace(kept=(*candidate.kept, message))


def maybe_active(belief: Belief) -> frozenset[int]:
    return frozenset(state for candidate in belief for state in candidate.at.active)


def is_late(step: Step) -> bool:
    return step.outcome is Outcome.IGNORED or any(t.kind is HandlerKind.LATE for t in step.chosen)
