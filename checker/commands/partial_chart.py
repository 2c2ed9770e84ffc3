"""The chart that the step function is given while it is traced.

It first splits the open regions (`configuration.py`) just finely enough that its answer is the same
throughout a class, and then asks the real chart about one member of that class.
"""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from ...spec.model.definition import ROOT, Expression, HandlerKind, State, Transition
from ...spec.semantics.chart import Choices, Offer
from ...spec.semantics.evaluate import Opaque, Scope
from ...spec.semantics.nesting import Memory, Microstep, completion
from .configuration import PartialConfiguration
from .microsteps import Planner
from .regions import Region

if TYPE_CHECKING:
    from .layout import MachineFields
    from .tracer import Tracer


class _Reads(NamedTuple):
    """What the guard of an `always` depends on."""

    variables: frozenset[int]
    regions: frozenset[Region]


class PartialChart:
    """Stands in for a machine's chart. At the start it is given whole configurations."""

    def __init__(self, tracer: "Tracer", fields: "MachineFields") -> None:
        self._tracer, self._regions = tracer, fields.regions
        self._process, self._chart = fields.process, fields.process.chart
        self._always = {t: self._reads(t) for state in self._chart.states for t in state.always}
        self._deciding, self._restless = cache(self._deciders), cache(self._may_be_enabled)
        self._planner, self._completion = Planner(tracer, fields), cache(completion)

    def __getattr__(self, name: str) -> Any:
        """The rest of a chart does not depend on the active states."""
        setattr(self, name, found := getattr(self._chart, name))
        return found

    def condition(self, expression: Expression) -> Callable[[Scope], bool]:
        return lambda scope: self._tracer.condition(
            expression.term, scope, self._chart.machine.name
        )

    def is_complete(self, active: Any, state: State) -> bool:
        term = self._completion(self._chart.machine, state)
        return self._tracer.is_in_states(term, active, self._process)

    def offer(self, active: Any, event: str, actor: str | None, own: bool) -> Offer:
        if isinstance(active, PartialConfiguration):
            active.split(self._deciding(event))
            active = active.example()
        return self._chart.offer(active, event, actor, own)

    def eventless(self, active: Any) -> Choices:
        if not isinstance(active, PartialConfiguration):
            return self._chart.eventless(active)
        written = frozenset(v.index for v in self._tracer.written)
        at_rest = frozenset(r for r, value in active.open.items() if value is r.field)
        restless, sources = self._restless(written, at_rest)
        active.split(sources)
        choices = self._chart.eventless(active.example())
        return tuple(tuple(t for t in handlers if t in restless) for handlers in choices)

    def plan(self, active: Any, memory: Memory, chosen: tuple[Transition, ...]) -> Microstep:
        if not isinstance(active, PartialConfiguration):
            return self._chart.plan(active, memory, chosen)
        return self._planner.plan(active, chosen)

    def _deciders(self, event: str) -> frozenset[int]:
        """The states on which it depends who is offered `event`."""
        states, sources = self._chart.states, set(self._chart.handlers(event))
        if ROOT in sources:
            sources.update(child for child in states[ROOT].children if states[child].final)
            if any(t.kind is HandlerKind.DEFER for t in self._chart.handlers(event)[ROOT]):
                sources.update(state.index for state in states if state.final)
        if event.startswith("done.state."):
            sources.update(s.index for s in states if s.done and s.done_event == event)
        return frozenset(sources)

    def _may_be_enabled(
        self, written: frozenset[int], at_rest: frozenset[Region]
    ) -> tuple[frozenset[Transition], frozenset[int]]:
        """No `always` is enabled at rest, so only those count whose state or guard has changed."""
        restless = frozenset(
            t
            for t, reads in self._always.items()
            if reads is None or reads.variables & written or reads.regions - at_rest
        )
        return restless, frozenset(t.source for t in restless)

    def _reads(self, t: Transition) -> _Reads | None:
        """None if the guard may change its answer by itself."""
        parts = list(t.when.term.walk()) if t.when else []
        if any(
            p.kind in ("guard", "field")
            or p.is_ranged
            or p.machine not in ("", self._chart.machine.name)
            for p in parts
        ):
            return None
        variables = [self._chart.machine.variables[p.value] for p in parts if p.kind == "variable"]
        cells = (cell for v in variables for cell in self._tracer.values.of_variable(v))
        if any(isinstance(cell, Opaque) for cell in cells):
            return None
        states = [t.source, *(p.value for p in parts if p.kind == "state")]
        regions = filter(None, map(self._regions.owners.get, states))
        return _Reads(frozenset(v.index for v in variables), frozenset(regions))
