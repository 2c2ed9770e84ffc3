"""Steps that have been worked out before, ready to be taken again.

The step function is pure. If it asked no guard and no clock, its answer holds for every instance
in the same states with the same data. If it evaluated no expression either, it holds whatever the
data and the payload are. So nothing here says what a step does: an entry is what `Instance` made of
an earlier request, and whether it looked at values is found by running it without them.
"""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, NoReturn

from ..spec.model.definition import Domain, Event, Value
from ..spec.semantics.chart import Chart, Message
from ..spec.semantics.deadlines import TOLERANCE, TimedState, next_deadline
from ..spec.semantics.instance import Answer, Charts, Instance, TakenStep, kept_by, needs_receipt
from ..spec.semantics.outcomes import Outcome
from ..spec.semantics.requests import Request, payload_flaw
from ..spec.semantics.step import MachineState, Oracle, Step, react
from .records import Record

_MOST = 20_000
_new = tuple.__new__  # a third of the time of a NamedTuple's own constructor
_PARTICULAR = (Outcome.INVALID, Outcome.CONFLICT, Outcome.DEFERRED)  # to one request


@dataclass(slots=True)
class KnownStep:
    step: Step | None  # None: nothing changes
    kept: frozenset[int]  # the states that it does not enter anew
    request: Request  # one that has only an event and a sender
    answer: Answer  # but for the version
    result: tuple[Outcome, str, frozenset[str], tuple[str, ...], str]  # as `Result` has them
    has_receipt: bool
    event: Event | None  # if it has a payload, which must still be checked
    is_blind: bool  # it leaves the data as it is, whatever that is


# The step, the machines after it, its change, the version, and the request if that gets a receipt.
Taken = tuple[KnownStep, Mapping[str, TimedState], Sequence[TakenStep], int, Request | None]


class _LookedError(Exception):
    pass


class _Blindfold(Oracle):
    def admits(self, domain: Domain, value: Value) -> bool:
        return True

    def within(self, *_: object) -> NoReturn:
        raise _LookedError


class CompiledSteps:
    """For a definition of one machine whose senders are not `ordered_by` anything."""

    def __init__(self, charts: Charts) -> None:
        self._charts, self._chart, self._name = charts, charts.first, charts.first.machine.name
        self._is_usable = len(charts) == 1 and not (charts.ordered or charts.many)
        # By its situation; or if the step looks at the data, by that and the data.
        self._known: dict[Any, KnownStep] = {}
        self._looking: set[Any] = set()
        # 1, 1.0 and True are one key, a list is none, and 1.0 and 1.00 are one decimal.
        kinds = {variable.domain.kind for variable in self._chart.machine.variables}
        self._has_exact_data = kinds.isdisjoint(("any", "float", "decimal"))
        self._blind: Chart = copy(self._chart)
        self._blind.condition = self._blind.value = _Blindfold().within  # type: ignore[assignment]

    def take(
        self, record: Record, event: str, by: str | None, request: Request | None, now: float
    ) -> Taken | None:
        """None if the step is not known, or something else is due first.

        There is a `request` if it has more than an event and a sender.
        """
        if not self._known or record.tasks or record.unsettled:
            return None
        machines = record.machines
        timed = machines[self._name]
        state, version = timed[0], timed[1]
        active, data, armed, memory = state
        form = request and _form(request, version)
        try:
            known = self._known.get(situation := (active, armed, memory, event, by, form))
        except TypeError:  # its sender is no text, and cannot even be a key
            return None
        if known is None and self._has_exact_data:
            known = self._known.get((situation, data))
        if known is None or now < timed.at or timed.deferred:
            return None
        if armed:
            deadline = next_deadline(self._charts.timed, machines)
            if deadline and deadline[0] <= now + TOLERANCE:
                return None
        if request is None:
            request = known.request
        elif known.event:
            if payload_flaw(known.event, request.payload):
                return None
            request = self._charts.taken(request)
        keyed = request if known.has_receipt else None
        if (step := known.step) is None:
            return known, machines, (), version, keyed
        if data and known.is_blind:
            after = _new(MachineState, (step.after.active, data, *step.after[2:]))
            step = _new(Step, (step.outcome, after, *step[2:]))
        timed = timed.after(step, known.kept, now)
        version = timed[1]
        change = _new(TakenStep, (self._chart, step, now, version, request, None))
        return known, {self._name: timed}, (change,), version, keyed

    def learn(self, request: Request, instance: Instance, answer: Answer) -> None:
        """From a working copy that has taken just this request."""
        if not self._is_usable or instance.consulted or answer.outcome in _PARTICULAR:
            return
        changes, (before,) = instance.changes, instance.before.values()
        step = changes[0].step if changes else None
        if before.deferred or len(changes) > 1 or (step and step.sends):
            return
        if len(self._known) + len(self._looking) > _MOST:
            self._known.clear()
            self._looking.clear()
        active, data, armed, memory = before.state
        key: Any = active, armed, memory, request.event, request.by, _form(request, before.version)
        is_blind = key not in self._looking and self._is_blind(before, request)
        if not is_blind:
            self._looking.add(key)
            if request.payload or not self._has_exact_data:
                return
            key = key, data
        actions = step.actions if step else ()
        self._known[key] = KnownStep(
            step,
            kept_by(step) if step else frozenset(),
            Request(request.event, request.by),
            answer,
            (answer.outcome, ",".join(answer.state), answer.states, actions, answer.detail),
            needs_receipt(self._charts.spec, request, answer),
            self._chart.event(self._event_name(request)) if request.payload else None,
            is_blind,
        )

    def _is_blind(self, before: TimedState, request: Request) -> bool:
        """Tried both fresh and stale, so that it need not be known which it was."""
        message = Message(self._event_name(request), request.by, tuple(request.payload.items()))
        try:
            for stale in (False, True):
                step = react(self._blind, before.state, message._replace(stale=stale), _Blindfold())
                if step.sends or step.error:
                    return False
        except _LookedError:
            return False
        return True

    def _event_name(self, request: Request) -> str:
        return self._charts.address(request.event)[1]


def _form(request: Request, version: int) -> int | None:
    """What a step can depend on of the rest of a request, but for its payload's values."""
    _, _, payload, key, seen, _ = request
    fence = 0 if seen is None else 4 if seen == version else 8
    return fence + (key is not None) + (2 if payload else 0) or None
