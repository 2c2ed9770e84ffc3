"""Deadlines by the times of the rows. A state's entry is known as its earliest and latest time."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

from ..spec.model.definition import Block, Deadline
from ..spec.model.durations import format_duration
from ..spec.semantics.deadlines import next_in_line
from ..spec.semantics.step import Step
from .candidates import MEMO, Belief, Candidate
from .judge import Judge
from .logs.rows import Log
from .names import Claim
from .verdicts import Code, Edge, Verdict, Violation, accepted

Span = tuple[float, float]
Clock = Mapping[int, Span]

MAX_FIRINGS = 100  # between two rows; after these the times are given up
_NOTHING = Verdict(frozenset())
_ANY_TIME = (-math.inf, math.inf)
_SCHEDULER = "check the deadline before each request, and that the scheduler runs"


class Clocks:
    def __init__(self, judge: Judge, tolerance: float, replays: bool, log: Log) -> None:
        """With `replays` the log has no states, so deadlines are taken to fire when due."""
        self._judge, self._candidates, self._states = judge, judge.candidates, judge.chart.states
        self._tolerance, self._replays = tolerance, replays
        self._timed, self._is_executors = (timed := log.timed), log.is_executors
        self.fallible: set[str] = set()
        graced = any(t.within for t in judge.machine.transitions)
        self.matter = (judge.chart.has_deadlines and (timed or replays)) or (graced and timed)
        self._binding = lru_cache(MEMO)(self._bound)
        self._passed = lru_cache(MEMO)(self._fired)
        self._firings: set[tuple[Candidate, Deadline]] = set()

    def row(self, before: Verdict, clock: Clock, claim: Claim, at: float) -> tuple[Verdict, Clock]:
        belief, spare, row = before.belief, before.spare, self._judge.row
        if not self.matter:
            return row(belief, spare, before.last, claim), clock
        if not belief:
            clock = {-1: (-math.inf, at)}  # for every state without a time of its own
        elif self._replays and not claim.target:
            belief, clock = self.advance(belief, clock, at)
        verdict = row(belief, spare, before.last, claim)
        if before.belief and claim.target and self._timed and not verdict.fault:
            fault = self._untimely(verdict, belief, clock, at)
            if fault and not claim.source:  # a deadline need not leave a row if the next one fits
                later, times = self.advance(belief, clock, at)
                other = row(later, spare, before.last, claim)
                if not other.fault and not self._untimely(other, later, times, at):
                    verdict, clock, fault = other, times, None
            if fault:
                verdict = _faulted(verdict, fault)
        elif belief is not before.belief and belief != before.belief:
            verdict = self._passed(before.belief, belief, verdict)
        if verdict.perhaps_entered:
            # A row that a slow scheduler wrote may count from when its deadline was due.
            since = min([at, *(self._due(d, clock)[0] for d in verdict.deadlines if d)])
            clock = dict(clock)
            for state in verdict.perhaps_entered:
                sure = state in verdict.entered
                clock[state] = since if sure else clock.get(state, clock[-1])[0], at
        if verdict.fault and verdict.spare and not claim.target:
            clock = {-1: _ANY_TIME}
        return verdict, clock

    def at_end(self, last: Verdict, clock: Clock, now: float) -> Verdict | None:
        """An instance that is past a deadline; in a log of events, the deadlines that fired."""
        if not (self.matter and self._timed and last.belief):
            return None
        if self._replays:
            belief = self.advance(last.belief, clock, now)[0]
            return None if belief == last.belief else self._passed(last.belief, belief, None)
        if last.fault or not (deadline := self._overdue(last.belief, clock, now)):
            return None
        return _faulted(_NOTHING, self._fault("past-deadline", deadline, "still in {} after"))

    def advance(self, belief: Belief, clock: Clock, at: float) -> tuple[Belief, Clock]:
        """Fire the deadlines that are due. One that may be due leaves both possibilities."""
        waiting, firings = [(candidate, clock) for candidate in belief], 0
        resting: list[tuple[Candidate, Clock]] = []
        seen = set[Candidate]()
        while waiting:
            candidate, times = waiting.pop()
            due = [(d, *self._due(d, times)) for d in next_in_line(candidate.at)]
            latest = min((high for _, _, high in due), default=math.inf)
            if at < latest + self._tolerance or at < latest:
                resting.append((candidate, times))
            for deadline, low, high in due:
                if low > latest or (low >= at + self._tolerance and low > at):
                    continue
                self._firings.add((candidate, deadline))
                for way in self._candidates.fire(candidate.rested, deadline):
                    firings += 1
                    if firings <= MAX_FIRINGS:
                        span = low, max(low, min(high, at))
                        waiting.append((way.after, {**times, **dict.fromkeys(way.entered, span)}))
                    elif (after := self._candidates.forget(way.after)) not in seen:
                        seen.add(after)
                        waiting.append((after, {-1: _ANY_TIME}))
        if not firings:
            return belief, clock
        merged = {-1: clock[-1]}
        for candidate, times in resting:
            for state in candidate.at.active:
                low, high = times.get(state, times[-1])
                known = merged.get(state, (low, high))
                merged[state] = min(low, known[0]), max(high, known[1])
        return self._judge.unseen(frozenset(candidate for candidate, _ in resting)), merged

    def possible(self) -> frozenset[Edge]:
        """The edges of all deadlines that may have fired between rows."""
        ways = [way for firing in self._firings for way in self._candidates.fire(*firing)]
        machine = self._judge.machine
        return accepted(machine, None, frozenset(), ways).possible if ways else frozenset()

    def _fired(self, before: Belief, after: Belief, verdict: Verdict | None) -> Verdict:
        """`verdict` with the edges of the deadlines that led from `before` to `after`."""
        verdict, fire = verdict or _NOTHING, self._candidates.fire
        armed = [(candidate, d) for candidate in before - after for d in next_in_line(candidate.at)]
        ways = [way for candidate, deadline in armed for way in fire(candidate, deadline)]
        if not ways or before & after:  # perhaps none has fired
            return verdict
        fired = accepted(self._judge.machine, None, after, ways)
        return replace(verdict, taken=verdict.taken | fired.taken)

    def _untimely(
        self, verdict: Verdict, belief: Belief, clock: Clock, at: float
    ) -> Violation | None:
        causes, windows = verdict.deadlines, verdict.windows
        if causes and None not in causes:
            deadlines = sorted(filter(None, causes), key=self._judge.chart.rank)
            if all(at + self._tolerance <= self._due(d, clock)[0] > at for d in deadlines):
                hint = "compare the duration in the code with the definition's"
                return self._fault("early-deadline", deadlines[0], "timed out in {} before", hint)
        moved = causes == {None} and verdict.perhaps_entered and verdict.label != "repeated"
        if moved and (deadline := self._overdue(belief, clock, at)):
            return self._fault("missed-deadline", deadline, "made another move in {} after")
        if not windows or None in windows:
            return None
        graces = sorted(filter(None, windows))
        if not all(self._is_past(self._entered(s, clock)[1] + grace, at) for s, grace in graces):
            return None
        state, grace = self._states[graces[0][0]].key, format_duration(graces[0][1])
        message = f"left {state} too late for a move that is open only within {grace}"
        subject, hint = f"{state}.within {grace}", "check the grace period before the move"
        return Violation("missed-deadline", self._judge.machine.name, subject, message, hint)

    def _overdue(self, belief: Belief, clock: Clock, at: float) -> Deadline | None:
        for deadline in self._binding(belief):
            if self._is_past(self._due(deadline, clock)[1], at):
                return deadline
        return None

    def _is_past(self, due: float, at: float) -> bool:
        return at >= due + self._tolerance

    def _bound(self, belief: Belief) -> list[Deadline]:
        """The deadlines that lead out of a state, for every candidate and whatever guards say."""
        found, vague = [], [self._candidates.forget(candidate.rested) for candidate in belief]
        for state in sorted(frozenset.intersection(*(candidate.at.active for candidate in belief))):
            for deadline in self._states[state].deadlines:
                ways = [way for c in vague for way in self._candidates.fire(c, deadline)]
                if any(state in way.after.at.active for way in ways):
                    continue
                if self._is_executors and any(self._may_fail(way.step) for way in ways):
                    self.fallible.add(f"{self._states[state].key}.after {deadline.text}")
                else:
                    found.append(deadline)
        return found

    def _may_fail(self, step: Step) -> bool:
        """By a value out of its range, or messages that never end. That leaves no row."""
        blocks: list[Block] = []
        for microstep in step.microsteps:
            blocks += (block for t in microstep.transitions for block in t.blocks)
            blocks += (block for index in microstep.exits for block in self._states[index].exit)
            blocks += (block for index in microstep.entries for block in self._states[index].entry)
        return bool(step.sends or step.spawned) or any(
            value.term.parts for b in blocks for _, value in b.sets
        )

    def _entered(self, state: int, clock: Clock) -> Span:
        if state in self._candidates.drifting or not self._timed:
            return _ANY_TIME
        return clock.get(state) or clock[-1]

    def _due(self, deadline: Deadline, clock: Clock) -> Span:
        if deadline.seconds is None:
            return _ANY_TIME
        low, high = self._entered(deadline.state, clock)
        return low + deadline.seconds, high + deadline.seconds

    def _fault(
        self, code: Code, deadline: Deadline, what: str, hint: str = _SCHEDULER
    ) -> Violation:
        state = self._states[deadline.state].key
        subject = f"{state}.after {deadline.text}"
        message = f"{what.format(state)} its deadline of {deadline.text}"
        return Violation(code, self._judge.machine.name, subject, message, hint)


@lru_cache(MEMO)
def _faulted(verdict: Verdict, fault: Violation) -> Verdict:
    return replace(verdict, fault=fault, label="late" if fault.code == "missed-deadline" else "")
