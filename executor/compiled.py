"""Steps that have been worked out before, ready to be taken again.

The step function is pure. If it asked no guard and no clock, its answer holds for every instance
in the same states with the same data. If it evaluated no expression either, it holds whatever the
data and the payload are. So nothing here says what a step does: an entry is what `Instance` made of
an earlier request, and whether it looked at values is found by running it without them.
"""

from copy import copy
from typing import Any, NamedTuple, NoReturn

from ..spec.model.definition import Domain, Event, Value
from ..spec.semantics.chart import Chart, Message
from ..spec.semantics.deadlines import TimedState
from ..spec.semantics.instance import Answer, Charts, Instance, kept_by, needs_receipt
from ..spec.semantics.outcomes import Outcome
from ..spec.semantics.requests import Request
from ..spec.semantics.step import Oracle, Step, react

_MOST = 20_000
_PARTICULAR = (Outcome.INVALID, Outcome.CONFLICT, Outcome.DEFERRED)  # to one request


class KnownStep(NamedTuple):
    step: Step | None  # None: nothing changes
    kept: tuple[int, ...]  # the states that it does not enter anew
    answer: Answer  # but for the version
    joined: str  # its innermost states
    has_receipt: bool
    event: Event | None  # if it has a payload, which must still be checked
    is_blind: bool  # it leaves the data as it is, whatever that is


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
        self.chart, self._spec, self._charts = charts.first, charts.spec, charts
        self.usable = len(charts) == 1 and not charts.ordered
        # By a `situation`; or if the step looks at the data, by that and the data.
        self.known: dict[Any, KnownStep] = {}
        self._looking: set[Any] = set()
        # 1, 1.0 and True are one key, a list is none, and 1.0 and 1.00 are one decimal.
        kinds = {variable.domain.kind for variable in self.chart.machine.variables}
        self.has_exact_data = kinds.isdisjoint(("any", "float", "decimal"))
        self._blind: Chart = copy(self.chart)
        self._blind.condition = self._blind.value = _Blindfold().within  # type: ignore[assignment]

    def learn(self, request: Request, instance: Instance, answer: Answer) -> None:
        """From a working copy that has taken just this request."""
        changes, (before,) = instance.changes, instance.before.values()
        if instance.consulted or answer.replayed or answer.outcome in _PARTICULAR:
            return
        step = changes[0].step if changes else None
        if before.deferred or len(changes) > 1 or (step and (step.sends or not changes[0].request)):
            return
        if len(self.known) + len(self._looking) > _MOST:
            self.known.clear()
            self._looking.clear()
        key: Any = situation(before, request)
        is_blind = key not in self._looking and self._is_blind(before, request)
        if not is_blind:
            self._looking.add(key)
            if request.payload or not self.has_exact_data:
                return
            key = key, before.state.data
        self.known[key] = KnownStep(
            step,
            tuple(kept_by(step)) if step else (),
            answer,
            ",".join(answer.state),
            needs_receipt(self._spec, request, answer),
            self.chart.event(self._name(request)) if request.payload else None,
            is_blind,
        )

    def _is_blind(self, before: TimedState, request: Request) -> bool:
        """Tried both fresh and stale, so that it need not be known which it was."""
        message = Message(self._name(request), request.by, tuple(request.payload.items()))
        try:
            for stale in (False, True):
                step = react(self._blind, before.state, message._replace(stale=stale), _Blindfold())
                if step.sends or step.error:
                    return False
        except _LookedError:
            return False
        return True

    def _name(self, request: Request) -> str:
        return self._charts.address(request.event)[1]


def situation(timed: TimedState, request: Request) -> tuple[object, ...]:
    """All that a step can depend on, but for the data, the payload's values and the oracle."""
    active, _, armed, memory = timed.state
    event, by, payload, key, seen, _ = request
    is_current = None if seen is None else seen == timed.version
    return active, armed, memory, event, by, key is None, is_current, not payload
