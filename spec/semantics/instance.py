"""The step function in real time: one request against one instance of a definition.

This adds what the checker leaves abstract: the clock, versions, request ids, the numbers of
`ordered_by`, and the delivery of one machine's messages to another. It does no I/O. An `Instance`
is a working copy, made from stored `TimedState`s; its owner reads `machines` and `changes`
afterwards, and keeps or drops them.
"""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from ..model.addresses import address_of, parts_of
from ..model.definition import ANYONE, Spec, State, Value
from .chart import Chart, Message
from .charts import Charts as Charts
from .deadlines import TOLERANCE, Firing, TimedState, next_deadline
from .deferral import Kept, offer_again
from .nesting import Microstep
from .ordering import is_outdated, number_flaw, with_number
from .outcomes import MAX_KEPT, Outcome, Ruling
from .placing import placed
from .requests import Request, explain, flaw, starting_data
from .step import MachineState, Oracle, Step, fire, make, react, resume, start

MAX_RELAYS = 10_000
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


class Receipt(NamedTuple):
    content: str
    answer: Answer


Guard = Callable[[Chart, str, Sequence[Value], Request | None], bool]


class _RunawayError(Exception):
    """The machines of a system keep each other going."""


class Instance(Oracle):
    def __init__(
        self, charts: Charts, machines: Mapping[str, TimedState], guard: Guard, relay: bool = True
    ) -> None:
        self.charts, self._guard, self._relay = charts, guard, relay
        self.machines = dict(machines)
        self.before = machines
        self.changes: list[TakenStep] = []
        self.consulted = False  # a guard or the clock had a say in some step
        self._chart, self._now = charts.first, 0.0
        self._request: Request | None = None
        self._unstarted: list[str] = []  # the instances that have only just been spawned

    def guard(self, name: str, data: Sequence[Value]) -> bool:
        self.consulted = True
        return self._guard(self._chart, name, data, self._request)

    def within(self, state: int, seconds: float) -> bool:
        self.consulted = True
        timed = self.machines.get(self._chart.address)  # None: this request makes it
        since = timed.entered[state] if timed else self._now
        return self._now + TOLERANCE < since + seconds

    def peer(self, machine: str) -> MachineState:
        return self.machines[machine].state

    def instances(self, machine: str) -> list[str]:
        found = (a for a in self.machines if a not in self.charts and parts_of(a)[0] == machine)
        return sorted(found, key=self.charts.turn)

    def new_address(self, machine: str, made: int) -> str:
        return address_of(machine, len(self.instances(machine)) + made + 1)

    def state(self) -> tuple[str, ...]:
        """The names of the active innermost states, sorted."""
        if len(self.charts) == 1 and not self.charts.many:
            (timed,) = self.machines.values()
            return self.charts.first.shown(timed.state.active)[0]
        names = (
            self.charts.at(m).shown(timed.state.active)[0] for m, timed in self.machines.items()
        )
        return tuple(sorted(name for group in names for name in group))

    def states(self) -> frozenset[str]:
        """Every active state, by its name or, if that is not unique, its path."""
        each = [
            self.charts.at(m).shown(timed.state.active)[1] for m, timed in self.machines.items()
        ]
        return each[0] if len(each) == 1 else frozenset[str]().union(*each)

    def data(self) -> dict[str, Value]:
        """Every variable, by the name that a caller gives it."""
        return {
            chart.qualified(v.name): self.machines[chart.address].state.data[v.index]
            for chart in map(self.charts.at, self.machines)
            for v in chart.machine.variables
        }

    def versions(self) -> dict[str, int]:
        return {name: timed.version for name, timed in self.machines.items()}

    def create(self, data: Mapping[str, Value], now: float) -> None:
        """Start every machine. Raises ValueError if `data` does not fit the definition."""
        for name, values in starting_data(self.charts.spec, data).items():
            state = MachineState(self.charts[name].start.after, values)
            self.machines[name] = TimedState(state, 0, {}, now)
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
        for name, values in starting_data(self.charts.spec, data).items():
            active = placed(chart := self.charts[name], states[name])
            state = MachineState(active, values, chart.rearm((), (), active))
            arrival = Microstep((), (), tuple(sorted(active)), {}, frozenset(), active, ())
            self.machines[name], self._now = TimedState(state, 0, {}, since), since
            self._record(chart, Step(Outcome.APPLIED, state, (), (arrival,)), Request(TAKEN_OVER))

    def settle(self, now: float) -> None:
        """Take each enabled `always`, in machines that were put in their states without a step."""
        for chart in self._present(list(self.charts.values())):
            timed = self.machines[chart.address]
            self._chart, self._now, self._request = chart, max(now, timed.at), None
            if (step := resume(chart, timed.state, self)).outcome is Outcome.APPLIED:
                self._commit(chart, step, None)

    def next_deadline(self) -> Firing | None:
        return next_deadline(self._present(self.charts.timed), self.machines)

    def advance(self, now: float) -> None:
        """Fire every deadline that is due, oldest first and each at its own due time."""
        at_once = 0
        while (soonest := self.next_deadline()) and soonest[0] <= now + TOLERANCE:
            due, chart, deadline = soonest
            at_once = at_once + 1 if due == self._now else 0
            self._chart, self._now, self._request = chart, due, None
            before = self.machines[chart.address].state
            step = fire(chart, before, deadline, self)
            # Deadlines that re-arm themselves without time passing are cut off, like any loop.
            if at_once > MAX_RELAYS or self._commit(chart, step, None):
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
        if chart is None or event is None:
            return self._reject(
                chart, Ruling.MALFORMED, cause=self.charts.why_unknown(request.event)
            )
        spec, known = self.charts.spec, self.machines.get(chart.address)
        timed = known or _not_yet(now)
        sent, (by, origin) = request, self.charts.sender(request.by)
        if origin:
            request = request._replace(by=by)
        if event.fields:
            request = self.charts.taken(request)
        bare, superseded = request, False
        if self.charts.ordered and not unfit and (field := spec.ordered_by(request.by)):
            bare = request.without(field)
            if field in request.payload or not (in_order or request.by in self.charts):
                unfit = number_flaw(request, field)
                superseded = not unfit and is_outdated(spec, timed, request)
        if unfit := unfit or flaw(chart, event, bare):
            return self._reject(chart, Ruling.MALFORMED, cause=unfit)
        if request.key is not None and (earlier := self._resend(chart, sent, bare, receipt)):
            return earlier
        stale = chart.needs(event, request.by, "fenced") and request.seen != timed.version
        no_resend = request.key is not None and spec.trait(event, request.by, "fact")
        payload = tuple(bare.payload.items())
        message = Message(name, request.by, payload, stale, no_resend, superseded, origin)
        self._chart, self._now, self._request = chart, max(now, timed.at), request
        step = self._receive(chart, request, message)
        if step.outcome is Outcome.APPLIED and (failure := self._commit(chart, step, request)):
            self.machines[chart.address] = timed  # its number does not count either
            if not known:
                del self.machines[chart.address]
            return self._reject(chart, Ruling.RUNAWAY, cause=failure)
        return self._answer(chart, step.outcome, explain(chart, step, message))

    def _resend(
        self, chart: Chart, request: Request, bare: Request, receipt: Receipt | None
    ) -> Answer | None:
        """The answer to a request whose key is known. `bare` is the request without its number."""
        if (
            receipt is None and chart.address in self.machines
        ):  # it may have been pruned while its request was kept
            for kept in self.machines[chart.address].deferred:
                if kept.request.key == request.key:
                    answer = self._answer(chart, Outcome.DEFERRED, "")
                    receipt = Receipt(kept.request.content(), answer)
        if receipt is None:
            return None
        # A receipt has no number if it is from before its sender was ordered.
        if receipt.content != request.content() and receipt.content != bare.content():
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
            timed = self.machines[name] = _not_yet(self._now)
        else:
            return step
        deferred = step.ruling is _KEPT
        if deferred and len(timed.deferred) >= MAX_KEPT:
            return Step.ruled(Ruling.TOO_MANY_KEPT, timed.state, step.chosen)
        if self.charts.ordered and step.outcome.ok:
            self.machines[name] = timed = with_number(self.charts.spec, timed, request)
        if deferred:
            kept = Kept(request, message, self._now)
            self.machines[name] = timed._replace(deferred=(*timed.deferred, kept))
        return step

    def _reject(self, chart: Chart | None, ruling: Ruling, **words: object) -> Answer:
        return self._answer(chart, ruling.outcome, ruling.detail.format(**words))

    def _answer(self, chart: Chart | None, outcome: Outcome, detail: str) -> Answer:
        timed = self.machines.get(chart.address) if chart else None
        version = timed.version if timed else 0
        return Answer(outcome, self.state(), self.states(), version, detail)

    def _commit(self, chart: Chart, step: Step, request: Request | None) -> str:
        """Take a step with all that follows from it, or say why not and change nothing."""
        machines, count = dict(self.machines), len(self.changes)
        self._record(chart, step, request)
        try:
            if step.sends or step.spawned or self.charts.watchers or len(self.changes) > count + 1:
                self._spread(count)
        except _RunawayError as error:
            self.machines, self.changes[count:] = machines, []
            self._unstarted.clear()
            return str(error)
        return ""

    def _record(
        self, chart: Chart, step: Step, request: Request | None, recalled: Kept | None = None
    ) -> None:
        name = chart.address
        self.machines[name] = timed = self.machines[name].after(step, kept_by(step), self._now)
        self.changes.append(TakenStep(chart, step, self._now, timed.version, request, recalled))
        for _, address, active, data in step.spawned:
            self.machines[address] = TimedState(MachineState(active, data), 0, {}, self._now)
            self._unstarted.append(address)
        if timed.deferred and not recalled and step.outcome is Outcome.APPLIED:
            waiting = offer_again(timed.deferred, partial(self._recall, chart))
            self.machines[name] = self.machines[name]._replace(deferred=tuple(waiting))

    def _recall(self, chart: Chart, kept: Kept, place: int) -> Outcome:
        self._chart, self._request = chart, kept.request
        step = react(chart, self.machines[chart.address].state, kept.message, self)
        if step.outcome is not Outcome.DEFERRED:
            self._record(chart, step, kept.request, kept)
        return step.outcome

    def _spread(self, seen: int) -> None:
        """Deliver what the changes from number `seen` on have sent, and so on until all rest."""
        waiting: deque[tuple[str, Message]] = deque()
        for _ in range(MAX_RELAYS):
            if self._relay:
                waiting += (send for change in self.changes[seen:] for send in change.step.sends)
            seen = len(self.changes)
            if self._unstarted:
                self._unstarted.sort(key=self.charts.turn)
                if failure := self._start(self._unstarted.pop(0)):
                    raise _RunawayError(failure)
                continue
            if any(map(self._resume, self._present(self.charts.watchers))):
                continue
            if not waiting:
                return
            address, message = waiting.popleft()
            if address not in self.machines:
                continue  # a request has named a sender that does not exist
            self._chart = chart = self.charts.at(address)
            event = chart.qualified(message.event)
            self._request = request = Request(event, message.by, dict(message.payload))
            self._record(chart, self._receive(chart, request, chart.as_sent(message)), request)
        if self._unstarted:
            raise _RunawayError(f"the machines were still spawning after {MAX_RELAYS:,} steps")
        raise _RunawayError(f"the machines were still sending after {MAX_RELAYS:,} messages")

    def _start(self, address: str) -> str:
        """Or say why it cannot."""
        self._chart, self._request = self.charts.at(address), None
        step = start(self._chart, self.machines[address].state.data, self)
        if step.error:
            return f"`{address}` cannot start: {step.error}"
        self._record(self._chart, step._replace(moved=False), None)
        return ""

    def _present(self, charts: list[Chart]) -> list[Chart]:
        """With its instances in place of each `many` machine."""
        if not self.charts.many:
            return charts
        many = (chart.machine.name for chart in charts if chart.machine.many)
        instances = (self.charts.at(a) for machine in many for a in self.instances(machine))
        return [*(chart for chart in charts if not chart.machine.many), *instances]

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
    actor = spec.actors.get(by or ANYONE)
    return outcome.ok if actor and actor.until_ok else outcome is not Outcome.INVALID


def kept_by(step: Step) -> frozenset[int]:
    """The states that are active after a step that has not entered them."""
    return step.after.active.difference(*[microstep.entries for microstep in step.microsteps])
