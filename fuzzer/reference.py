"""The right answers: one instance in real time, which can be copied to try a line out."""

import copy
import math
from collections.abc import Mapping, Sequence
from typing import Self

from ..spec.model.definition import Actor, HandlerKind, Transition, Value
from ..spec.model.script import Line, Script
from ..spec.semantics.chart import Chart
from ..spec.semantics.deadlines import TOLERANCE
from ..spec.semantics.instance import (
    Answer,
    Charts,
    Guard,
    Instance,
    Receipt,
    TakenStep,
    receipt_for,
)
from ..spec.semantics.ordering import is_outdated
from ..spec.semantics.outcomes import Outcome
from ..spec.semantics.requests import Request
from ..spec.semantics.step import MachineState

Node = tuple[tuple[str, MachineState], ...]  # each machine and instance, by its address


class Reference:
    """Times count from its creation."""

    def __init__(self, charts: Charts, script: Script) -> None:
        self.charts, self.at, self._relay = charts, 0.0, script.relay
        self.actions: tuple[str, ...] = ()  # an instance's with its address
        self.node: Node = ()
        self.due = math.inf
        self.taken: tuple[Transition, ...] = ()  # by the last line
        self.answer: Answer | None = None  # to it
        self._receipts: Mapping[str | None, Receipt] = {}
        self.instance = Instance(charts, {}, _verdicts(script.guards), script.relay)
        self.instance.create(script.data, 0.0)
        self._note_changes()

    def fork(self) -> Self:
        return copy.copy(self)  # `play` replaces its fields and never changes them

    def play(self, line: Line) -> Answer | None:
        self.at = max(self.at, line.at or 0.0)
        guard = _verdicts(line.guards)
        self.instance = Instance(self.charts, self.instance.machines, guard, self._relay)
        answer = None
        if request := line.request:
            receipt = self._receipts.get(request.key)
            answer = self.instance.handle(request, self.at, receipt)
            if fresh := receipt_for(self.charts, request, answer):
                self._receipts = {**self._receipts, request.key: fresh}
        else:
            self.instance.advance(self.at)
        self._note_changes()
        if request and answer and answer.outcome is Outcome.DEFERRED and not answer.replayed:
            self.taken += self._deferrals(request)
        self.answer = answer
        return answer

    @property
    def kept(self) -> int:
        """How many requests are deferred."""
        return sum(len(timed.deferred) for timed in self.instance.machines.values())

    @property
    def recalled(self) -> list[TakenStep]:
        """The final answers that the last line brought to deferred requests."""
        return [change for change in self.instance.changes if change.recalled]

    def is_out_of_date(self, line: Line) -> bool:
        """By the number in its sender's `ordered_by`."""
        spec, request = self.charts.spec, line.request
        if not (request and spec.ordered_by(line.by) and (machine := self.machine(request.event))):
            return False
        timed = self.instance.machines.get(machine)
        return timed is not None and is_outdated(spec, timed, request)

    def has_receipt(self, key: str | None) -> bool:
        return key in self._receipts

    def highest(self, sender: Actor) -> Value:
        """Of the generated numbers of `sender` that were answered ok, or 0."""
        source = sender.name, sender.ordered_by or ""
        machines = self.instance.machines.values()
        return max((timed.highest.get(source, 0) for timed in machines), default=0)

    def met_by(self, line: Line) -> Self:
        """As the request of `line` finds it, once the deadlines that are due have fired."""
        met = self.fork()
        if met.due <= (line.at or 0) + TOLERANCE:
            met.play(line._replace(event=None))
        return met

    def machine(self, event: str) -> str:
        """The address of the machine or the instance that it is for."""
        chart, _ = self.charts.address(event)
        return chart.address if chart else ""

    def version(self, event: str) -> int:
        timed = self.instance.machines.get(self.machine(event))
        return timed.version if timed else 0

    def entry_times(self) -> set[float]:
        return {at for timed in self.instance.machines.values() for at in timed.entered.values()}

    def _deferrals(self, request: Request) -> tuple[Transition, ...]:
        """The `defer` entries that have just kept `request`. That is no change, and so no step."""
        chart, event = self.charts.address(request.event)
        assert chart
        offer = chart.offer(self.instance.peer(chart.address).active, event, request.by, False)
        nearest = (
            [t for t in region if t.kind is HandlerKind.DEFER][:1] for region in offer.choices
        )
        return tuple(t for found in nearest for t in found)

    def _note_changes(self) -> None:
        steps = [change.step for change in self.instance.changes]
        self.taken = tuple(
            t for step in steps for microstep in step.microsteps for t in microstep.transitions
        )
        if steps:
            self.actions += tuple(
                chart.qualified(action) if chart.machine.many else action
                for chart, step, *_ in self.instance.changes
                for action in step.actions
            )
            machines = self.instance.machines
            order = sorted(machines, key=self.charts.turn) if self.charts.many else machines
            self.node = tuple((address, machines[address].state) for address in order)
            deadline = self.instance.next_deadline()
            self.due = deadline[0] if deadline else math.inf


def verdict_of(given: Mapping[str, bool], machine: str, guard: str) -> bool:
    return given.get(f"{machine}.{guard}", given.get(guard, False))


def _verdicts(given: Mapping[str, bool]) -> Guard:
    def guard(chart: Chart, name: str, data: Sequence[Value], request: Request | None) -> bool:
        return given.get(f"{chart.address}.{name}", verdict_of(given, chart.machine.name, name))

    return guard
