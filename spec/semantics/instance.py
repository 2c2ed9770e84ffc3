"""The step function in real time: one request against one instance of a definition.

This adds what the checker leaves abstract: the clock, versions, request ids, the numbers of
`ordered_by`, and the delivery of one machine's messages to another. It does no I/O. An `Instance`
is a working copy, made from stored `TimedState`s; its owner reads `machines` and `changes`
afterwards, and keeps or drops them.
"""

import heapq
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from ..model.addresses import address_of
from ..model.definition import ANYONE, Spec, State, Value
from .blocks import MAX_SPAWNS
from .chart import Chart, Message
from .charts import Charts as Charts
from .crowd import CrowdSource
from .deadlines import TOLERANCE, TimedState
from .deferral import Kept, offer_again
from .nesting import Microstep
from .ordering import is_outdated, number_flaw, with_number
from .outcomes import MAX_KEPT, Outcome, Ruling
from .placing import placed
from .requests import Request, explain, flaw, sender_of, starting_data
from .step import MachineState, Step, fire, make, react, resume, start
from .working_copy import Guard as Guard
from .working_copy import WorkingCopy

MAX_RELAYS = 10_000
_RELAYS_EACH = 10  # more, for each instance that was there before
TAKEN_OVER = "(taken over)"  # the event of a first move that is no creation
_KEPT = Ruling.KEPT  # an enum's members are slow to look up


class TakenStep(NamedTuple):
    """A step that was taken, or a message that was not and whose sender is not there to be told."""

    chart: Chart
    step: Step
    at: float
    version: int
    request: Request | None
    recalled: Kept | None = None  # the request had been deferred, and this is its final answer


class Answer(NamedTuple):
    outcome: Outcome
    state: tuple[str, ...]
    states: frozenset[str]
    version: int
    detail: str = ""  # why it is not ok, or that it is out of date
    replayed: bool = False
    spawned: tuple[str, ...] = ()  # the addresses of the instances that it has spawned


class Receipt(NamedTuple):
    content: str
    answer: Answer


class _RunawayError(Exception):
    """The machines of a system keep each other going."""


class Instance(WorkingCopy):
    def __init__(
        self,
        charts: Charts,
        machines: Mapping[str, TimedState],
        guard: Guard,
        relay: bool = True,
        source: CrowdSource | None = None,
    ) -> None:
        WorkingCopy.__init__(self, charts, machines, guard, source)
        self._relay = relay
        self.changes: list[TakenStep] = []
        # A heap of the instances that have only just been spawned.
        self._unstarted: list[tuple[tuple[int, int, str], str]] = []

    def create(self, data: Mapping[str, Value], now: float) -> None:
        """Start every machine. Raises ValueError if `data` does not fit the definition."""
        for name, values in starting_data(self.charts.spec, data).items():
            state = MachineState(self.charts[name].start.after, values)
            self._put(name, TimedState(state, 0, {}, now))
        self._now = now
        for name in list(self.machines):
            if failure := self._start(name):
                raise ValueError(failure)
        try:
            self._spread(0)
        except _RunawayError as error:
            raise ValueError(f"`{self.charts.spec.name}` cannot start: {error}") from None

    def take_over(
        self, data: Mapping[str, Value], states: Mapping[str, Sequence[State]], since: float
    ) -> None:
        """Put each machine in its `states`, as if it had been there `since`. Raises ValueError."""
        for name in (name for name in self.charts.many if states[name]):
            right = f"{address_of(name, 1)}.{states[name][0].name}"
            raise ValueError(f"`{name}` has many instances, so name each, as in `{right}`")
        instances = sorted(states.keys() - self.charts.keys(), key=self.charts.turn)
        self._now = since
        for name, values in starting_data(self.charts.spec, data, instances).items():
            active = placed(chart := self.charts.at(name), states[name])
            state = MachineState(active, values, chart.rearm((), (), active))
            arrival = Microstep((), (), tuple(sorted(active)), {}, frozenset(), active, ())
            self._put(name, TimedState(state, 0, {}, since))
            self._record(chart, Step(Outcome.APPLIED, state, (), (arrival,)), Request(TAKEN_OVER))

    def settle(self, now: float) -> None:
        """Take each enabled `always`, in machines that were put in their states without a step."""
        many = [name for name in self.charts.many if self.charts[name].has_always]
        instances = [self.charts.at(a) for name in many for a in self.instances(name)]
        for chart in (*self.charts.plain, *instances):
            timed = self.machines[chart.address]
            self._replaced.clear()
            self._chart, self._now, self._request = chart, max(now, timed.at), None
            if (step := resume(chart, timed.state, self)).outcome is Outcome.APPLIED:
                self._commit(chart, step, None)

    def advance(self, now: float) -> None:
        """Fire every deadline that is due, oldest first and each at its own due time."""
        at_once = 0
        if self._crowd:
            self._crowd.fetch_due(now)
        while (soonest := self.next_deadline()) and soonest[0] <= now + TOLERANCE:
            due, chart, deadline = soonest
            at_once = at_once + 1 if due == self._now else 0
            self._chart, self._now, self._request = chart, due, None
            before = self.machines[chart.address].state
            step = fire(chart, before, deadline, self)
            self._replaced.clear()
            # Deadlines that re-arm themselves without time passing are cut off, like any loop.
            if at_once > self._most_steps() or self._commit(chart, step, None):
                self._record(chart, Step(Outcome.REFUSED, before.spend(chart, deadline)), None)

    def handle(
        self,
        request: Request,
        now: float,
        receipt: Receipt | None = None,
        unfit: str = "",
        in_order: bool = False,
    ) -> Answer:
        """Answer a request. `receipt` is its key's earlier answer; `unfit` makes it invalid.

        One that is known to come `in_order`, as a machine's does, need carry no number for that.
        """
        if self.charts.timed:
            self.advance(now)
        chart, name = self.charts.address(request.event)
        event = chart.event(name) if chart else None
        known = self.find(chart.address) if chart else None
        if chart is None or event is None:
            return self._reject(
                chart, Ruling.MALFORMED, cause=self.charts.why_unknown(request.event)
            )
        spec, timed = self.charts.spec, known or _not_yet(now)
        by, origin = request.by, None
        if self._crowd and not unfit:
            by, origin = sender_of(spec, chart.address if by == chart.machine.name else by)
            unfit = self._sender_flaw(by, origin, name)
        if event.fields:
            request = self.charts.taken(request)
        bare, superseded = request, False
        if self.charts.ordered and not unfit and (field := spec.ordered_by(request.by)):
            bare = request.without(field)
            if field in request.payload or not (in_order or request.by in self.charts):
                unfit = number_flaw(request, field)
                superseded = not unfit and is_outdated(spec, timed, request)
        if unfit := unfit or flaw(chart, event, bare._replace(by=by) if origin else bare):
            return self._reject(chart, Ruling.MALFORMED, cause=unfit)
        if request.key is not None and (earlier := self._resend(chart, request, bare, receipt)):
            return earlier
        stale = chart.needs(event, by, "fenced") and request.seen != timed.version
        no_resend = request.key is not None and spec.trait(event, by, "fact")
        payload = tuple(bare.payload.items())
        message = Message(name, by, payload, stale, no_resend, superseded, origin)
        self._chart, self._now, self._request = chart, max(now, timed.at), request
        self._replaced.clear()
        step, count = self._receive(chart, request, message), len(self.changes)
        if step.outcome is Outcome.APPLIED and (failure := self._commit(chart, step, request)):
            return self._reject(chart, Ruling.RUNAWAY, cause=failure)
        return self._answer(chart, step.outcome, explain(chart, step, message), count)

    def _sender_flaw(self, by: str | None, origin: str | None, event: str) -> str:
        """An answer to it must have somebody to go to."""
        if origin and not self.find(origin):
            return f"there is no {origin!r:.200} that could send `{event}`"
        if by and not origin and by in self.charts.many:
            return (
                f"`{by}` has many instances, so name the one that sends: `{address_of(by, 'ID')}`"
            )
        return ""

    def _resend(
        self, chart: Chart, request: Request, bare: Request, receipt: Receipt | None
    ) -> Answer | None:
        """The answer to a request whose key is known. `bare` is the request without its number."""
        if receipt is None and (timed := self.machines.get(chart.address)):
            for kept in timed.deferred:  # its receipt may have been pruned meanwhile
                if kept.request.key == request.key:
                    answer = self._answer(chart, Outcome.DEFERRED, "")
                    receipt = Receipt(kept.request.content(), answer)
        if receipt is None:
            return None
        # A receipt has no number if it is from before its sender was ordered.
        if not any(self.charts.is_resend(each, receipt.content) for each in (request, bare)):
            return self._reject(chart, Ruling.KEY_REUSED, key=request.key)
        if not is_settled(self.charts.spec, request.by, receipt.answer.outcome):
            return None
        return receipt.answer._replace(replayed=True)

    def _receive(self, chart: Chart, request: Request, message: Message) -> Step:
        """The step for a message that has just come, whose number is noted. It may be kept."""
        name = chart.address
        if timed := self.machines.get(name):
            step = react(chart, timed.state, message, self)
        elif (step := make(chart, message, self)).outcome is Outcome.APPLIED:
            timed = self._put(name, _not_yet(self._now))
        else:
            return step
        deferred = step.ruling is _KEPT
        if deferred and len(timed.deferred) >= MAX_KEPT:
            return Step.ruled(Ruling.TOO_MANY_KEPT, timed.state, step.chosen)
        if self.charts.ordered and step.outcome.ok:
            timed = self._put(name, with_number(self.charts.spec, timed, request))
        if deferred:
            kept = Kept(request, message, self._now)
            self._put(name, timed._replace(deferred=(*timed.deferred, kept)))
        return step

    def _reject(self, chart: Chart | None, ruling: Ruling, **words: object) -> Answer:
        return self._answer(chart, ruling.outcome, ruling.detail.format(**words))

    def _answer(
        self, chart: Chart | None, outcome: Outcome, detail: str, since: int | None = None
    ) -> Answer:
        """Of many instances it shows the one addressed, and those of the changes `since` that."""
        timed = self.machines.get(chart.address) if chart else None
        version = timed.version if timed else 0
        if not self._crowd:
            return Answer(outcome, self.state(), self.states(), version, detail)
        changes = [] if since is None else self.changes[since:]
        charts = [*self.charts.plain, *(change.chart for change in changes)]
        shown = {one.address for one in ([*charts, chart] if chart and timed else charts)}
        spawned = tuple(new.address for change in changes for new in change.step.spawned)
        state, states = self.state(shown), self.states(shown)
        return Answer(outcome, state, states, version, detail, spawned=spawned)

    def _commit(self, chart: Chart, step: Step, request: Request | None) -> str:
        """Take a step with all that follows from it, or say why not and undo all of it."""
        count = len(self.changes)
        self._record(chart, step, request)
        try:
            if step.sends or step.spawned or self.charts.watchers or len(self.changes) > count + 1:
                self._spread(count)
        except _RunawayError as error:
            self._undo()
            del self.changes[count:], self._unstarted[:]
            return str(error)
        return ""

    def _record(
        self, chart: Chart, step: Step, request: Request | None, recalled: Kept | None = None
    ) -> None:
        name = chart.address
        timed = self._put(name, self.machines[name].after(step, kept_by(step), self._now))
        self.changes.append(TakenStep(chart, step, self._now, timed.version, request, recalled))
        for _, address, active, data in step.spawned:
            self._put(address, TimedState(MachineState(active, data), 0, {}, self._now))
            heapq.heappush(self._unstarted, (self.charts.turn(address), address))
        if timed.deferred and not recalled and step.outcome is Outcome.APPLIED:
            waiting = offer_again(timed.deferred, partial(self._recall, chart))
            self._put(name, self.machines[name]._replace(deferred=tuple(waiting)))

    def _recall(self, chart: Chart, kept: Kept, place: int) -> Outcome:
        self._chart, self._request = chart, kept.request
        step = react(chart, self.machines[chart.address].state, kept.message, self)
        if step.outcome is not Outcome.DEFERRED:
            self._record(chart, step, kept.request, kept)
        return step.outcome

    def _spread(self, seen: int) -> None:
        """Deliver what the changes from number `seen` on have sent, and so on until all rest."""
        waiting: deque[tuple[str, Message]] = deque()
        steps = spawned = 0
        while (steps := steps + 1) <= self._most_steps():
            if self._relay:
                waiting += (send for change in self.changes[seen:] for send in change.step.sends)
            seen = len(self.changes)
            if self._unstarted:
                self._check_spawns((spawned := spawned + 1) + len(self._unstarted) - 1)
                if failure := self._start(heapq.heappop(self._unstarted)[1]):
                    raise _RunawayError(failure)
                continue
            if any(map(self._resume, self._watchers())):
                continue
            if not waiting:
                return
            address, message = waiting.popleft()
            self.find(address)
            self._chart = chart = self.charts.at(address)
            event, by = chart.qualified(message.event), message.origin or message.by
            self._request = request = Request(event, by, dict(message.payload))
            self._record(chart, self._receive(chart, request, chart.as_sent(message)), request)
        raise _RunawayError(f"the machines were still sending after {steps - 1:,} messages")

    def _most_steps(self) -> int:
        return MAX_RELAYS + (_RELAYS_EACH * self._crowd.found if self._crowd else 0)

    def _check_spawns(self, count: int) -> None:
        assert self._crowd
        if count > (most := 2 * MAX_SPAWNS + self._crowd.found):
            machine = self.charts.at(self._unstarted[0][1]).machine.name
            raise _RunawayError(
                f"the machines were still spawning `{machine}` after {most:,} new instances"
            )

    def _start(self, address: str) -> str:
        """Or say why it cannot."""
        self._chart, self._request = self.charts.at(address), None
        step = start(self._chart, self.machines[address].state.data, self)
        if step.error:
            return f"`{address}` cannot start: {step.error}"
        self._record(self._chart, step._replace(moved=False), None)
        return ""

    def _watchers(self) -> Iterator[Chart]:
        yield from (chart for chart in self.charts.watchers if not chart.machine.many)
        if self._crowd:
            yield from self._crowd.restless()

    def _resume(self, chart: Chart) -> bool:
        self._chart, self._request = chart, None
        step = resume(chart, self.machines[chart.address].state, self)
        if step.outcome is Outcome.APPLIED:
            self._record(chart, step, None)
        return step.outcome is Outcome.APPLIED


def _not_yet(now: float) -> TimedState:
    return TimedState(MachineState(frozenset(), ()), 0, {}, now)


def receipt_for(charts: Charts, request: Request, answer: Answer) -> Receipt | None:
    """What to store under the request's key, if anything."""
    is_kept = needs_receipt(charts.spec, request, answer)
    return Receipt(charts.taken(request).content(), answer) if is_kept else None


def needs_receipt(spec: Spec, request: Request, answer: Answer) -> bool:
    if request.key is None or answer.replayed or answer.outcome is Outcome.CONFLICT:
        return False
    return is_settled(spec, request.by, answer.outcome)


def is_settled(spec: Spec, by: str | None, outcome: Outcome) -> bool:
    """A sender may mend an `invalid` request, and one that is `until_ok` may try any again."""
    actor = spec.actors.get(sender_of(spec, by)[0] or ANYONE)
    return outcome.ok if actor and actor.until_ok else outcome is not Outcome.INVALID


def kept_by(step: Step) -> frozenset[int]:
    """The states that are active after a step that has not entered them."""
    return step.after.active.difference(*[microstep.entries for microstep in step.microsteps])
