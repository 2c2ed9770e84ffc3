"""Everything that can happen to one version of a machine, with real values."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import islice, product

from ..checker.report import TraceStep
from ..spec.model.addresses import address_of
from ..spec.model.definition import ANYONE, Deadline, HandlerKind, Value
from ..spec.semantics.chart import Chart, Message
from ..spec.semantics.deadlines import next_in_line
from ..spec.semantics.exploration import Assumption
from ..spec.semantics.senders import Senders, handlers_of, staleness
from ..spec.semantics.step import MachineState, Step, fire, react, resume, start
from .samples import Samples, SharedOracle

MAX_COMBINATIONS = 10_000  # of inputs, or of one event's payload

Cause = Message | Deadline | None  # None: another machine's move enables an `always`


class Causes:
    def __init__(self, chart: Chart, other: Chart, samples: Samples) -> None:
        self.chart, self._other, self._samples = chart, other, samples
        self._senders = Senders(chart.spec, chart.machine)
        self.truncated = False
        self._messages = cache(self._all_messages)
        deferred = (t.event for t in chart.machine.transitions if t.kind is HandlerKind.DEFER)
        self._deferred = dict.fromkeys(deferred)
        self._leading: dict[int, list[str]] = {}
        for event in chart.machine.events:
            for state in chart.leads_to(event):
                self._leading.setdefault(state, []).append(event)

    def inputs(self) -> Iterator[dict[str, Value]]:
        wanted = self.chart.spec.given(self.chart.machine)
        for values in self._combine([self._samples.of("", v.name, v.domain) for v in wanted]):
            yield {v.name: value for v, value in zip(wanted, values, strict=True)}

    def start(self, oracle: SharedOracle, given: dict[str, Value]) -> Step:
        oracle.spec, variables = self.chart.spec, self.chart.machine.variables
        data = tuple(v.domain.taken(given.get(v.name, v.initial)) for v in variables)
        return start(self.chart, data, oracle)

    def of(self, now: MachineState) -> Iterator[Cause]:
        chart, states = self.chart, sorted(now.active)
        events = [t.event for state in states for t in chart.states[state].handlers]
        if chart.machine.match_prefix or any(event.endswith("*") for event in events):
            events += self._other.machine.events  # one of them may now take what a pattern took
        events += [event for state in states for event in self._leading.get(state, ())]
        if any(actor.ordered_by for actor in chart.spec.actors.values()):
            events += chart.machine.events  # one that is out of date is ok in any state
        for event in dict.fromkeys((*events, *self._senders.automatic, *self._deferred)):
            yield from self._messages(event)
        for deadline in next_in_line(now):
            if deadline.variable is None or now.data[deadline.variable] is not None:
                yield deadline
        if chart.watches_peers or self._other.watches_peers:
            yield None

    def is_unasked(self, message: Message) -> bool:
        """Whether it can come with nobody there to hear a refusal: from a machine, or once kept."""
        return message.by in self._senders.machines(message.event) or (
            message.event in self._deferred and not (message.stale or message.superseded)
        )

    def take(self, oracle: SharedOracle, now: MachineState, cause: Cause) -> Step:
        chart, oracle.spec = self.chart, self.chart.spec
        if isinstance(cause, Message):
            event = chart.event(cause.event)
            stale = bool(cause.stale and event and chart.needs(event, cause.by, "fenced"))
            sender = chart.spec.machines.get(cause.by or "")
            origin = address_of(sender.name, "sender") if sender and sender.many else None
            message = chart.as_sent(cause._replace(stale=stale, origin=origin))
            return react(chart, now, message, oracle)
        return fire(chart, now, cause, oracle) if cause else resume(chart, now, oracle)

    def told(
        self, now: MachineState, cause: Cause, step: Step, assumed: tuple[Assumption, ...]
    ) -> TraceStep:
        told = TraceStep(
            "always",
            self.chart.machine.name,
            source=tuple(self.chart.keys(now.active)),
            target=tuple(self.chart.keys(step.after.active)),
            actions=step.actions,
            guards={a.subject: a.holds for a in assumed if a.kind == "guard"},
            assumes=tuple(a.subject for a in assumed if a.kind == "value"),
            sends=tuple(f"{machine}.{sent.event}" for machine, sent in step.sends),
        )
        if isinstance(cause, Deadline):
            return replace(told, kind="deadline", event=cause.text)
        if cause is None:
            return told
        if cause.stale:
            told = replace(told, assumes=(*told.assumes, "an old `seen`"))
        if cause.superseded:
            told = replace(told, assumes=(*told.assumes, "it is out of date"))
        by = cause.by or ANYONE
        return replace(
            told, kind="deliver", event=cause.event, by=by, sender=by, outcome=step.outcome,
            payload=dict(cause.payload),
        )  # fmt: skip

    def _all_messages(self, name: str) -> list[Message]:
        if (event := self.chart.event(name)) is None:
            return []
        handlers = handlers_of(self.chart, name) + handlers_of(self._other, name)
        options = [self._samples.of("event", *field) for field in event.fields.items()]
        senders = (*self._senders.machines(name), *self._senders.distinct(event, handlers))
        return [
            Message(name, by, tuple(zip(event.fields, values, strict=True)), stale, False, is_old)
            for by in dict.fromkeys(senders)
            for stale in staleness(self.chart, event, by)
            for is_old in ((False, True) if self.chart.spec.ordered_by(by) else (False,))
            for values in self._combine(options)
        ]

    def _combine(self, options: list[list[Value]]) -> Iterator[tuple[Value, ...]]:
        self.truncated |= math.prod(map(len, options)) > MAX_COMBINATIONS
        return islice(product(*options), MAX_COMBINATIONS)
