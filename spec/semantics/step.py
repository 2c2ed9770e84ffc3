"""The step function: the only statement of what one step of one machine means.

A step, or macrostep, takes a machine from rest to rest. Its cause is the start (`start`), a
message (`react`), a deadline (`fire`) or another machine's move (`resume`). It has three phases:

1. **Select.** Each active innermost state offers its handlers for the cause, nearest first, and
   the first whose guard holds is chosen.
2. **Apply.** The chosen transitions make one microstep (`nesting.py`): the exit blocks run, then
   the transitions' own, then the entry blocks. Blocks set data, and list actions, messages and
   raised events.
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
from typing import NamedTuple

from ..model.definition import (
    ROOT,
    Block,
    Deadline,
    Domain,
    Event,
    Expression,
    HandlerKind,
    Send,
    Term,
    Transition,
    Value,
    Variable,
)
from ..printing import show_value
from .chart import Armed, Chart, Choices, Message, Offer, Payload
from .evaluate import MachineView, NoValueError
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


class OutOfRangeError(Exception):
    def __init__(self, name: str, expression: Expression, value: Value) -> None:
        self.name, self.expression, self.value = name, expression, value

    def __str__(self) -> str:
        if self.value is NoValueError:
            return f"`{self.expression.text}` has no value to give `{self.name}`"
        return f"`{self.name}` cannot be {show_value(self.value):.80}"


class EndlessLoopError(Exception):
    def __init__(self, transitions: Sequence[Transition]) -> None:
        self.transitions = transitions

    def __str__(self) -> str:
        return "its `always` transitions or raised events never settle"


class Step(NamedTuple):
    outcome: Outcome
    after: MachineState
    chosen: tuple[Transition, ...] = ()  # the handlers picked, even if the step then failed
    microsteps: tuple[Microstep, ...] = ()
    actions: tuple[str, ...] = ()
    sends: tuple[tuple[str, Message], ...] = ()  # with the machine that each is for
    moved: bool = False  # some transition had a `to`
    raised: bool = False
    error: OutOfRangeError | EndlessLoopError | None = None
    ruling: Ruling | None = None  # why a message was not applied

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
        raise NotImplementedError

    def decide(self, term: Term, left: Value, right: Value) -> bool:
        raise NotImplementedError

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
        macrostep = _Macrostep(chart, before, oracle, message.payload)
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


class _Macrostep:
    """One step in progress. It is also the scope in which its expressions are evaluated."""

    __slots__ = (
        "actions", "active", "before", "chart", "data", "memory", "microsteps", "oracle",
        "payload", "queue", "raised", "sends", "verdicts",
    )  # fmt: skip

    def __init__(self, chart: Chart, before: MachineState, oracle: Oracle, payload: Payload = ()):
        self.chart, self.before, self.oracle, self.payload = chart, before, oracle, payload
        self.active, self.data, _, self.memory = before
        self.microsteps: list[Microstep] = []
        self.actions: tuple[str, ...] = ()
        self.sends: tuple[tuple[str, Message], ...] = ()
        self.queue: list[str] = []
        self.verdicts: dict[str, bool] = {}
        self.raised = False

    def peer(self, machine: str) -> MachineView:
        return self.oracle.peer(machine)

    def field(self, name: str) -> Value:
        return dict(self.payload).get(name)

    def guard(self, name: str) -> bool:
        if name not in self.verdicts:
            self.verdicts[name] = self.oracle.guard(name, self.data)
        return self.verdicts[name]

    def count(self, machine: str, action: str, successes: bool) -> int:
        raise NotImplementedError("only rules count actions")

    def decide(self, term: Term, left: Value, right: Value) -> bool:
        return self.oracle.decide(term, left, right)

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
        return _new(Step, (_APPLIED, after, chosen, *work, None, None))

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
                mark = (self.active, repr(self.data), self.memory, ahead)
                if (first := seen.setdefault(mark, len(taken))) < len(taken):
                    raise EndlessLoopError([t for each in taken[first:] for t in each.transitions])
        raise EndlessLoopError([t for each in taken[-50:] for t in each.transitions])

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

    def _run(self, blocks: Sequence[Block]) -> None:
        for block in blocks:
            if block.sets:
                data = list(self.data)
                for variable, expression in block.sets:
                    value = variable.domain.taken(self._evaluate(variable.name, expression))
                    if not self.oracle.admits(variable.domain, value):
                        raise OutOfRangeError(variable.name, expression, value)
                    data[variable.index] = self.oracle.stored(variable, value)
                self.data = tuple(data)
            self.actions += block.actions
            for send in block.sends:
                message = Message(send.event, self.chart.machine.name, self._payload(send))
                self.sends += ((send.machine, message),)
            if block.raises:
                self.queue += block.raises
                self.raised = True

    def _payload(self, send: Send) -> Payload:
        if not send.fields:
            return ()
        values = {name: self._evaluate(name, expression) for name, expression in send.fields}
        event = self.chart.spec.machines[send.machine].events.get(send.event)
        return tuple((event.taken(values) if event else values).items())

    def _evaluate(self, name: str, expression: Expression) -> Value:
        try:
            return self.chart.value(expression)(self)
        except NoValueError:
            raise OutOfRangeError(name, expression, NoValueError) from None
