"""The step function: the only statement of what one step of one machine means.

A step, or macrostep, takes a machine from rest to rest. Its cause is the start (`start`), a
message (`react`), a deadline (`fire`) or another machine's move (`resume`). It has three phases:

1. **Select.** Each active innermost state offers its handlers for the cause, nearest first, and
   the first whose guard holds is chosen.
2. **Apply.** The chosen transitions make one microstep (`nesting.py`): the exit blocks run, then
   the transitions' own, then the entry blocks. Blocks set data, and list new instances,
   actions, messages and raised events.
3. **Stabilise.** Enabled `always` transitions are selected and applied, or failing those the next
   raised or `done` event is, until there are none left.

A value out of its domain, or a step that never stabilises, undoes all of it. A message that no
handler takes gets its outcome from the table in `outcomes.py`. One that is deferred changes
nothing: the caller keeps it, and offers it again as `deferral.py` says.

The function is pure: it changes nothing, reads no clock and runs no action. What it cannot know
it asks of an `Oracle`. The executor's oracle gives the real answer, and the checker's each possible
one in turn. It learns which states are active only by asking its `Chart`, or by `in` and
`isdisjoint`, so that the compiler can run it with most of them left open.
"""

from collections import deque
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from ..model.definition import (
    ROOT,
    Deadline,
    Domain,
    Event,
    HandlerKind,
    Term,
    Transition,
    Value,
    Variable,
)
from .blocks import BlockRunner, Newborn, TooManySpawnsError
from .blocks import EndlessLoopError as EndlessLoopError
from .blocks import OutOfRangeError as OutOfRangeError
from .chart import Armed, Chart, Choices, Message, Offer, Payload
from .evaluate import MachineView
from .nesting import Memory, Microstep
from .outcomes import Outcome, Ruling

MAX_MICROSTEPS = 10_000
_new = tuple.__new__  # a third of the time of a NamedTuple's own constructor
# An enum's members are slow to look up.
_DEFER, _IGNORE, _APPLIED = HandlerKind.DEFER, HandlerKind.IGNORE, Outcome.APPLIED


class MachineState(NamedTuple):
    """All that a step needs to know of a machine at rest."""

    active: frozenset[int]
    data: tuple[Value, ...]
    armed: Armed = ()
    memory: Memory = ()

    def spend(self, chart: Chart, deadline: Deadline) -> "MachineState":
        return self._replace(armed=chart.disarm(self.armed, deadline))


class Step(NamedTuple):
    outcome: Outcome
    after: MachineState
    chosen: tuple[Transition, ...] = ()  # the handlers picked, even if the step then failed
    microsteps: tuple[Microstep, ...] = ()
    actions: tuple[str, ...] = ()
    sends: tuple[tuple[str, Message], ...] = ()  # with the address that each is for
    moved: bool = False  # some transition had a `to`
    raised: bool = False
    error: OutOfRangeError | EndlessLoopError | None = None
    ruling: Ruling | None = None  # why a message was not applied
    spawned: tuple[Newborn, ...] = ()

    @classmethod
    def ruled(
        cls,
        ruling: Ruling,
        state: MachineState,
        chosen: tuple[Transition, ...] = (),
        error: OutOfRangeError | EndlessLoopError | None = None,
    ) -> "Step":
        """A step that changes nothing."""
        return cls(ruling.outcome, state, chosen, error=error, ruling=ruling)


class Oracle:
    """The questions that a step may ask. The defaults suit fully known values."""

    def guard(self, name: str, data: Sequence[Value]) -> bool:
        raise NotImplementedError

    def within(self, state: int, seconds: float) -> bool:
        raise NotImplementedError

    def peer(self, machine: str) -> MachineView:
        """By its name, or for one of many by its address."""
        raise NotImplementedError

    def instances(self, machine: str) -> Sequence[str]:
        """The addresses of those that exist, oldest first."""
        raise NotImplementedError

    def new_address(self, machine: str, made: int) -> str:
        """For a step that has spawned so many of that machine already."""
        raise NotImplementedError

    def decide(self, term: Term, left: Value, right: Value) -> bool:
        raise NotImplementedError

    def go_on_from(self, step: Step) -> None:
        """The next step is part of the same moment as `step`, which is not stored yet."""

    def admits(self, domain: Domain, value: Value) -> bool:
        return value in domain

    def stored(self, variable: Variable, value: Value) -> Value:
        return value


def start(chart: Chart, data: tuple[Value, ...], oracle: Oracle) -> Step:
    return _Macrostep(chart, MachineState(frozenset(), data), oracle).finish(chart.start)


def react(chart: Chart, before: MachineState, message: Message, oracle: Oracle) -> Step:
    """Answer a message. Its key and its deadlines are the caller's to deal with first."""
    event = chart.event(message.event)
    if event is None or not _fits(event, message.payload, oracle):
        return Step.ruled(Ruling.MALFORMED, before)
    offer = chart.offer(before.active, event.name, message.by, False)
    if offer.choices:
        macrostep = _Macrostep(chart, before, oracle, message)
        if chosen := macrostep.select(offer.choices, message.stale or message.superseded):
            defers = False
            for t in chosen:
                if t.kind is _DEFER:
                    defers = True
                elif t.kind is not _IGNORE:
                    if len(chosen) > 1:  # what one region takes, no other defers
                        chosen = tuple(other for other in chosen if other.kind is not _DEFER)
                    return macrostep.finish(chart.plan(before.active, before.memory, chosen))
            return Step.ruled(Ruling.KEPT if defers else Ruling.ONLY_IGNORED, before, chosen)
    return Step.ruled(_unhandled(chart, before, message, event, offer), before)


def make(chart: Chart, message: Message, oracle: Oracle) -> Step:
    """Answer a message to an instance that does not exist. If it is applied, that makes it."""
    blank = MachineState(chart.start.after, tuple(v.initial for v in chart.machine.variables))
    if chart.machine.name in chart.spec.made_on_demand:
        if (first := start(chart, blank.data, oracle)).error:
            return first._replace(after=blank)
        oracle.go_on_from(first)
        step = react(chart, first.after, message, oracle)
        if step.outcome is _APPLIED:
            return joined(chart, [first._replace(chosen=step.chosen, moved=False), step])
        if step.error or step.outcome in (Outcome.INVALID, Outcome.FORBIDDEN):
            return step._replace(after=blank)
    return Step.ruled(Ruling.NOT_MADE, blank)


def joined(chart: Chart, steps: Sequence[Step]) -> Step:
    """Steps of one moment, as one. Its outcome is that of the first."""
    first, *later = (step for step in steps if step.outcome is _APPLIED)
    if not later:
        return first
    steps, after = (first, *later), later[-1].after
    microsteps = tuple(chain(*(step.microsteps for step in steps)))
    if chart.has_deadlines:
        entered = dict.fromkeys(state for each in microsteps for state in each.entries)
        gone = [*entered, *(state for each in microsteps for state in each.exits)]
        staying = [state for state in entered if state in after.active]
        after = after._replace(armed=chart.rearm(first.after.armed, gone, staying))
    return first._replace(
        after=after,
        microsteps=microsteps,
        actions=tuple(chain(*(step.actions for step in steps))),
        sends=tuple(chain(*(step.sends for step in steps))),
        moved=any(step.moved for step in steps),
        raised=any(step.raised for step in steps),
        spawned=tuple(chain(*(step.spawned for step in steps))),
    )


def _fits(event: Event, payload: Payload, oracle: Oracle) -> bool:
    if not payload and not event.fields:
        return True
    given = dict(payload)
    return given.keys() == event.fields.keys() and all(
        oracle.admits(domain, given[name]) for name, domain in event.fields.items()
    )


def _unhandled(
    chart: Chart, before: MachineState, message: Message, event: Event, offer: Offer
) -> Ruling:
    if not offer.choices and not chart.may_send(event.name, message.by):
        return Ruling.WRONG_SENDER
    if message.superseded:
        return Ruling.SUPERSEDED
    if message.stale:
        return Ruling.OUT_OF_DATE
    if offer.handled:
        return Ruling.NO_GUARD_HOLDS if offer.choices else Ruling.WRONG_SENDER
    could_be_resend = not message.payload and not message.no_resend
    if could_be_resend and not before.active.isdisjoint(chart.leads_to(event.name)):
        return Ruling.ALREADY_THERE
    return Ruling.NOT_EXPECTED


def fire(chart: Chart, before: MachineState, deadline: Deadline, oracle: Oracle) -> Step:
    """Spend a deadline, and take its first enabled transition if there is one."""
    return _unprompted(chart, before.spend(chart, deadline), (deadline.transitions,), oracle)


def resume(chart: Chart, before: MachineState, oracle: Oracle) -> Step:
    """Take an `always` that another machine's move has enabled."""
    return _unprompted(chart, before, chart.eventless(before.active), oracle)


def _unprompted(chart: Chart, before: MachineState, choices: Choices, oracle: Oracle) -> Step:
    macrostep = _Macrostep(chart, before, oracle)
    if chosen := macrostep.select(choices):
        return macrostep.finish(chart.plan(before.active, before.memory, chosen))
    return Step(Outcome.IGNORED, before)


class _Macrostep(BlockRunner):
    """One step in progress."""

    __slots__ = ("before", "memory", "microsteps")

    def __init__(
        self, chart: Chart, before: MachineState, oracle: Oracle, cause: Message | None = None
    ) -> None:
        BlockRunner.__init__(self, chart, oracle, cause)
        self.before = before
        self.active, self.data, _, self.memory = before
        self.microsteps: list[Microstep] = []

    def select(self, choices: Choices, outdated: bool = False) -> tuple[Transition, ...]:
        chosen: tuple[Transition, ...] = ()
        for handlers in choices:
            for t in handlers:
                if outdated and t.kind.needs_fresh:
                    continue
                if t.within is not None and not self._within(t):
                    continue
                if t.when is None or self.chart.condition(t.when)(self):
                    if t not in chosen:
                        chosen += (t,)
                    break
        if len(chosen) < 2:
            return chosen
        # An outer `late`, `defer` or `ignore` is for events that no region has taken.
        outer = {scope for t in chosen for scope in self.chart.states[t.source].ancestors}
        return tuple(t for t in chosen if not (t.kind.is_fallback and t.source in outer))

    def finish(self, first: Microstep) -> Step:
        chart, before, chosen = self.chart, self.before, first.transitions
        try:
            self._apply(first)
            if self.queue or chart.has_always:
                self._stabilise()
        except (OutOfRangeError, EndlessLoopError) as error:
            if isinstance(error, TooManySpawnsError):
                error.transitions = self._last_transitions()
            return Step.ruled(Ruling.STEP_FAILED, before, chosen, error.with_traceback(None))
        microsteps, armed, moved = tuple(self.microsteps), before.armed, False
        for microstep in microsteps:
            moved = moved or bool(microstep.exits)
        if chart.has_deadlines and (moved or not before.active):
            exited = (state for microstep in microsteps for state in microstep.exits)
            entered = (state for microstep in microsteps for state in microstep.entries)
            armed = chart.rearm(armed, exited, {state for state in entered if state in self.active})
        after = _new(MachineState, (self.active, self.data, armed, self.memory))
        work = microsteps, self.actions, self.sends, moved, self.raised
        return _new(Step, (_APPLIED, after, chosen, *work, None, None, self.spawned))

    def _within(self, t: Transition) -> bool:
        state = t.source
        if state == ROOT:  # a machine-level handler stands in each top-level state
            state = min(active for active in self.active if active != ROOT)
        just_entered = any(state in microstep.entries for microstep in self.microsteps)
        return just_entered or self.oracle.within(state, t.within or 0.0)

    def _stabilise(self) -> None:
        """Take `always` transitions and raised events until there are none left."""
        chart, waiting, taken = self.chart, deque[str](), self.microsteps
        seen: dict[object, int] = {}
        for _ in range(MAX_MICROSTEPS):
            waiting += self.queue
            self.queue.clear()
            chosen = self.select(chart.eventless(self.active))
            while not chosen and waiting:
                self.payload = ()
                offer = chart.offer(self.active, waiting.popleft(), None, True)
                chosen = self.select(offer.choices)
            if not chosen:
                return
            self._apply(chart.plan(self.active, self.memory, chosen))
            if len(taken) > 8:  # most steps end sooner, and need not pay for this
                ahead = (*waiting, *self.queue) if len(waiting) < 50 else len(taken)
                mark = (self.active, repr(self.data), self.memory, ahead, len(self.spawned))
                if (first := seen.setdefault(mark, len(taken))) < len(taken):
                    raise EndlessLoopError([t for each in taken[first:] for t in each.transitions])
        raise EndlessLoopError(self._last_transitions())

    def _last_transitions(self) -> list[Transition]:
        return [t for each in self.microsteps[-50:] for t in each.transitions]

    def _apply(self, microstep: Microstep) -> None:
        """While a block runs, the states before it have been left or entered, and no others."""
        states = self.chart.states
        transitions, exits, entries, defaults, before, after, self.memory = microstep
        self.microsteps.append(microstep)
        for index in exits:
            if states[index].exit:
                self.active = before.difference(s for s in exits if s > index)
                self._run(states[index].exit)
        for t in transitions:
            if t.blocks:
                self.active = before.difference(exits) if exits else before
                self._run(t.blocks)
        for index in entries:
            state = states[index]
            if state.entry or state.final or defaults:
                self.active = after.difference(s for s in entries if s > index)
                self._run(state.entry + defaults.get(index, ()))
                if state.final and state.parent != ROOT:
                    self._announce_done(state.ancestors[:-1])
        self.active = after

    def _announce_done(self, ancestors: Sequence[int]) -> None:
        for depth, index in enumerate(ancestors):
            state = self.chart.states[index]
            if (depth and not state.parallel) or not self.chart.is_complete(self.active, state):
                return
            self.queue.append(state.done_event)
