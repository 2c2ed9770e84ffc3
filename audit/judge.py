"""One row against all that its machine could be. Time is left to `clocks`."""

from collections.abc import Iterable, Iterator, Set
from dataclasses import replace
from functools import lru_cache

from ..spec.problems import listing, suggest
from ..spec.semantics.nesting import concurrent
from ..spec.semantics.outcomes import Outcome
from ..spec.semantics.step import Step
from .candidates import MEMO, Belief, Candidate, Candidates, Way, maybe_active
from .names import Claim, Place
from .verdicts import Verdict, accepted
from .words import Words

_LOST = "a row is missing, or two writers raced: update only `WHERE status =` the old state"
_ENFORCE = "refuse it in the code that writes the state, or add it to the definition"

_BORN = "create it in its first state; or if the old state is only missing, fill that in"
_TWICE = "the move was made twice: update only `WHERE status =` the old state, and work only then"


class Judge:
    def __init__(self, candidates: Candidates, unlogged: Set[str]) -> None:
        """`unlogged` has the events that machines send, and that the log never shows."""
        self.candidates, self.chart, self._unlogged = candidates, candidates.chart, sorted(unlogged)
        self.machine, self._words = self.chart.machine, Words(self.chart)
        self._raised = {event for block in self.machine.blocks for event in block.raises}
        self.row, self.unseen = lru_cache(MEMO)(self._row), lru_cache(MEMO)(self._unseen)

    def _row(self, belief: Belief, spare: Belief, last: Claim | None, claim: Claim) -> Verdict:
        verdict = self._judge(belief, last, claim)
        if verdict.fault and spare and not (other := self._judge(spare, last, claim)).fault:
            return other
        if verdict.label == "repeated" and not verdict.spare:
            return replace(verdict, spare=spare)
        return verdict

    def _judge(self, belief: Belief, last: Claim | None, claim: Claim) -> Verdict:
        source, target = claim.source, claim.target
        if target and not target.parts:
            again = last and last.target == target
            fault = None if again else self._words.unknown_state(target)
            return Verdict(frozenset(), claim, fault=fault)
        if source and not source.parts:
            again = last and last.target == source
            fault = None if again else self._words.unknown_state(source)
            return Verdict(self._arrive(target), claim, fault=fault)
        if claim.kind == "unknown":
            hint = suggest(claim.event or "", self.machine.events)
            message = f"`{claim.event}` is not an event of `{self.machine.name}`"
            fault = self._words.fault("unknown-event", claim.event or "", message, hint)
            return Verdict(belief, claim, self.candidates.anywhere, fault)
        if not belief and not source and (target or claim.kind == "create"):
            return self._first(claim)
        if claim.kind:
            return Verdict(belief, last, label="repeated" if claim.kind == "create" else "")
        if not belief:
            belief = self.candidates.at(source) if source else self.candidates.anywhere
            belief = self._settle(belief, source)
        if ways := self._explain(belief, claim):
            after = self._settle((way.after for way in ways), target)
            verdict = accepted(self.machine, claim, after, ways)
            return replace(verdict, label="") if self._beside(last, claim) else verdict
        return self._accuse(belief, last, claim)

    def _first(self, claim: Claim) -> Verdict:
        """A creation, or a state that is merely the first to be seen."""
        starts, target = self.candidates.starts, claim.target
        belief = self._arrive(target) if target else self._settle((w.after for w in starts), None)
        births = self.candidates.births if claim.is_creation else ()
        if target and births and not any(target.fits(candidate.shown) for candidate in births):
            first = self._words.describe(frozenset(way.after for way in starts), target)
            message = f"an instance was made in {target.name}, but must start in {first}"
            fault = self._words.fault("illegal-move", f"created in {target.name}", message, _BORN)
            return Verdict(belief, claim, fault=fault, perhaps_entered=maybe_active(belief))
        stops = (stop for way in starts for stop in way.stops())
        if claim.is_creation and (made := [s for s in stops if target and target.fits(s.shown)]):
            belief = self._settle(made, target)
        fresh = all(candidate.whole for candidate in belief)
        active = maybe_active(belief) if fresh else frozenset()
        own = [w for w in starts if not target or any(target.fits(s.shown) for s in w.stops())]
        seen = accepted(self.machine, claim, belief, own) if own else Verdict(belief, claim)
        return replace(seen, entered=active, perhaps_entered=active, deadlines=frozenset())

    def _explain(self, belief: Belief, claim: Claim) -> list[Way]:
        source, target, ways = claim.source, claim.target, list[Way]()
        for candidate in belief:
            rest = candidate.rested
            if target:
                ways += self._within_step(candidate, claim, target)
            if source and not source.fits(rest.at.active):
                continue
            if target:
                ways += self._moves(self.candidates.forget(rest), claim, target)
            else:
                ways += self.candidates.react(rest, claim.event or "", claim.by)
        return ways

    def _within_step(self, candidate: Candidate, claim: Claim, target: Place) -> Iterator[Way]:
        """A row for a later microstep of the last step, such as one out of an `always` state."""
        passed, ahead = False, (*candidate.trail, *candidate.circuit)
        for place, active in enumerate((*ahead, candidate.at.active)):
            if passed and target.fits(active):
                trail = ahead[place : place + 1 if candidate.circuit else None]
                later = candidate._replace(trail=trail) if trail else candidate.rested
                yield Way(later, Step(Outcome.APPLIED, candidate.at))
            passed = passed or not claim.source or claim.source.fits(active)

    def _moves(self, candidate: Candidate, claim: Claim, target: Place) -> Iterator[Way]:
        candidates, source, event = self.candidates, claim.source, claim.event
        ways = candidates.react(candidate, event, claim.by) if event else candidates.ways(candidate)
        if event in self._raised:
            yield from self._raising(candidate, claim, target)
        stays = target.fits(candidate.at.active) and (not source or source == target)
        for way in ways:
            if not (event or all(t.open_to(claim.by) for t in way.step.chosen) or not claim.by):
                continue
            entered, left = False, not source or bool(event and stays)
            for microstep, stop in zip(way.step.microsteps, way.stops(), strict=True):
                entered = entered or not target.states.isdisjoint(microstep.entries)
                left = left or bool(source and self._leaves(source, microstep.exits))
                if left and (entered or (event and stays)) and target.fits(microstep.after):
                    yield way._replace(after=stop)
        if stays:  # the state is as it was: a resend, or a message that was rightly turned away
            answers = candidates.react(candidate, event, None) if event else []
            resend = not event or any(way.step.outcome is Outcome.REPEAT for way in answers)
            yield Way(candidate, Step(Outcome.REPEAT if resend else Outcome.IGNORED, candidate.at))

    def _raising(self, candidate: Candidate, claim: Claim, target: Place) -> Iterator[Way]:
        """The row's event is raised in a step, and the row's sender is that of the whole step."""
        for way in self.candidates.ways(candidate):
            if claim.by and not all(t.open_to(claim.by) for t in way.step.chosen):
                continue
            for microstep, stop in list(zip(way.step.microsteps, way.stops(), strict=True))[1:]:
                is_its = any(t.event == claim.event for t in microstep.transitions)
                is_from = not claim.source or claim.source.fits(microstep.before)
                if is_its and is_from and target.fits(microstep.after):
                    yield way._replace(after=stop)

    def _leaves(self, source: Place, exits: Iterable[int]) -> bool:
        return any(self.chart.states[s].holds(gone) for s in source.states for gone in exits)

    def _accuse(self, belief: Belief, last: Claim | None, claim: Claim) -> Verdict:
        source, target, event = claim.source, claim.target, claim.event
        here = [candidate for candidate in belief if not source or source.fits(candidate.shown)]
        stated = frozenset(here) or (
            self._settle(self.candidates.at(source), source) if source else belief
        )
        was = source.name if source else self._words.describe(belief, target)
        is_again = not here and last and last.target == target and _may_be(last.source, source)
        if is_again and not claim.is_new_request:
            return Verdict(belief, claim, label="repeated")
        anyone = self._explain(stated, replace(claim, by=None))
        there = target and any(target.fits(candidate.shown) for candidate in belief)
        if anyone and there and not here and self._beside(last, claim):
            return Verdict(belief, claim)  # one step moved two regions, with a row for each
        move = f"{was} -> {target.name}" if target else f"{was}.{event}"
        told = f"the move {move}" if target else f"`{event}` in {was}"
        edge = self._words.edge(stated, claim)
        if anyone:
            after = self._settle((way.after for way in anyone), target)
            verdict = accepted(self.machine, claim, after, anyone)
            if is_again:
                message = f"two requests with different keys both made {told}"
                fault = self._words.fault("broken-chain", f"{move} twice", message, _TWICE)
                return replace(verdict, spare=belief, fault=fault)
            if not here:
                before = self._words.describe(belief, source)
                message = f"a row starts in {was}, but the one before it ended in {before}"
                fault = self._words.fault("broken-chain", f"{before} / {was}", message, _LOST)
                label = self._words.label(belief, source)
                return replace(verdict, spare=belief, fault=fault, label=label)
            allowed = sorted({by for way in anyone for t in way.step.chosen for by in t.by})
            hint = f"it is for {listing(allowed)}" if allowed else _ENFORCE
            message = f"`{claim.by}` is not a sender of {told}"
            fault = self._words.fault("wrong-sender", f"{move} by {claim.by}", message, hint)
            return replace(verdict, spare=belief, fault=fault)
        if target and event and self._explain(stated, replace(claim, event=None, by=None)):
            message, move = f"`{event}` does not make {told}", f"{move} on {event}"
        else:
            message = f"{told} is {'not in' if target else 'refused by'} the definition"
        fault = self._words.fault("illegal-move", move, message, _ENFORCE)._replace(edge=edge)
        label = self._words.label(stated, target, event)
        if target:
            after = self._arrive(target)
            return Verdict(after, claim, belief, fault, label, perhaps_entered=maybe_active(after))
        forced = self._explain(self.candidates.anywhere, replace(claim, source=None, by=None))
        spare = self._settle((way.after for way in forced if way.step.microsteps), None)
        return Verdict(belief, claim, spare, fault, label)

    def _unseen(self, belief: Belief) -> Belief:
        return self._settle(belief, None)

    def _arrive(self, place: Place | None) -> Belief:
        return self._settle(self.candidates.at(place), place) if place else frozenset()

    def _settle(self, candidates: Iterable[Candidate], named: Place | None) -> Belief:
        """With all that may follow before the next row."""
        states = self.chart.states
        outer = [states[s] for s in named.states if states[s].children] if named else []

        def of_states(candidate: Candidate) -> Iterator[Way]:
            for way in self.candidates.ways(self.candidates.forget(candidate)):
                exits = [s for microstep in way.step.microsteps for s in microstep.exits]
                if all(any(o.index < s <= o.last for o in outer) for s in exits):
                    yield way._replace(after=self.candidates.forget(way.after))

        def of_events(candidate: Candidate) -> Iterator[Way]:
            yield from self.candidates.resume(candidate)
            for event in self._unlogged:
                yield from self.candidates.react(candidate, event, None)

        return self.candidates.close(candidates, of_states if named else of_events)

    def _beside(self, last: Claim | None, claim: Claim) -> bool:
        """Whether two rows speak of different regions."""
        if not (last and last.target and last.target.parts and claim.target):
            return False
        pairs = ((a, b) for a in last.target.states for b in claim.target.states)
        return all(concurrent(self.chart.states, a, b) for a, b in pairs)


def _may_be(earlier: Place | None, place: Place | None) -> bool:
    return earlier == place or (earlier is not None and not earlier.parts)
