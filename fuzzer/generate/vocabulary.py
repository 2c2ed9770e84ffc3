"""What can be said to a definition: its events, senders, payloads, verdicts and lengths of time."""

import math
from collections.abc import Callable, Mapping
from functools import cache, partial
from itertools import islice, product
from typing import NamedTuple

from ...checker.world.intervals import Interval, example
from ...checker.world.values import Values
from ...spec.analysis.amounts import decimal_marks, decimal_samples
from ...spec.model.definition import ANYONE, Actor, Domain, Event, Fault, Value, Variable
from ...spec.model.script import Line
from ...spec.semantics.chart import Chart
from ...spec.semantics.instance import Charts
from ...spec.semantics.requests import NOTHING, inputs
from ...spec.semantics.senders import Senders, barred_from, handlers_of, outside_actors
from ..naming import taken_apart, without_id
from ..reference import Node, Reference
from .crowds import addresses

_MOST_PAYLOADS = 24
_MOST_GUARDS = 3  # up to here every combination of verdicts is tried


class RequestTemplate(NamedTuple):
    """One event from one sender."""

    event: str  # as a request names it
    by: str | None
    keyed: bool
    fenced: bool
    payloads: tuple[Mapping[str, Value], ...]  # without what is echoed, and without the number
    echoes: Mapping[str, int]  # the variable that each such field sends back
    sender: Actor
    blanks: Mapping[str, Value]  # what is echoed to an instance that does not exist

    @property
    def number(self) -> str | None:
        """The field that orders its sender's requests."""
        return self.sender.ordered_by

    @property
    def rekeyed(self) -> bool:
        return self.keyed and Fault.REKEYED in (self.sender.delivery or ())

    def echoed(self, then: Reference) -> dict[str, Value]:
        """The echoed fields of a request that was sent `then`."""
        timed = then.instance.machines.get(then.machine(self.event))
        if timed is None:
            return dict(self.blanks)
        return {field: timed.state.data[variable] for field, variable in self.echoes.items()}


class Vocabulary:
    def __init__(self, charts: Charts) -> None:
        self.charts, spec = charts, charts.spec
        self._values = Values(spec)
        self._marks = decimal_marks(spec) if spec.has_decimals else []
        machines = spec.machines.values()
        deadlines = [d for m in machines for state in m.states for d in state.deadlines]
        self.graces = sorted({t.within for m in machines for t in m.transitions if t.within})
        self.durations = sorted({*self.graces, *(d.seconds for d in deadlines if d.seconds)})
        self.has_absolute_times = any(d.variable is not None for d in deadlines)
        # Whole seconds wherever they do, so that a target which stores no fractions is not blamed.
        self.unit = 1.0 if all(float(d).is_integer() for d in self.durations) else 0.001
        self.start = 1.7e9 if self.unit == 1 and not self.has_absolute_times else 0.0
        self.guards = [spec.qualified(m, name) for m in machines for name in m.guards]
        self.verdicts = _verdicts(self.guards)
        self.inputs = {
            name: self._samples(v.domain, partial(self._values.of_variable, v))
            for name, v in inputs(spec).items()
        }
        self.domains = {spec.qualified(m, v.name): v.domain for m in machines for v in m.variables}
        actors = outside_actors(spec)
        self._senders = {name: Senders(spec, chart.machine) for name, chart in charts.items()}
        self.template = cache(self._template)
        self.proper: list[RequestTemplate] = []  # each event, from those who may send it somewhere
        self.intruders: list[RequestTemplate] = []  # and from those who may not, somewhere
        for name, chart in charts.items():
            senders = self._senders[name]
            for event in chart.machine.events.values():
                handlers = handlers_of(chart, event.name)
                proper = dict.fromkeys(by for t in handlers for by in senders.of_requests(t))
                proper.update(dict.fromkeys(by for by in event.by if by in actors))
                self.proper += [self.template(chart, event, by) for by in proper]
                if proper:
                    barred = barred_from(handlers, actors) or barred_from(handlers, ["stranger"])
                    self.intruders += [self.template(chart, event, by) for by in barred]
        self.every = self.proper + self.intruders
        self._handled = cache(self._handled_in)

    def handled(self, node: Node) -> list[RequestTemplate]:
        """What has a handler in these states, or may make an instance."""
        charts = self.charts
        places = [(charts.at(address), at.active) for address, at in node]
        places += [
            (charts.at(addresses(charts, name, node)[-1]), charts[name].start.after)
            for name in charts.many
            if name in charts.spec.made_on_demand
        ]
        return [template for place in places for template in self._handled(*place)]

    def aimed(self, templates: list[RequestTemplate], node: Node) -> list[RequestTemplate]:
        """Of `proper` or `intruders`: those of a `many` machine once for each id worth trying."""
        charts, found = self.charts, []
        for template in templates:
            owners = (name for name in charts.many if template.event.startswith(f"{name}."))
            if charts.address(template.event)[0] or not (name := max(owners, key=len, default="")):
                found.append(template)
                continue
            event = template.event.removeprefix(name)
            found += [template._replace(event=a + event) for a in addresses(charts, name, node)]
        return found

    def domain(self, variable: str) -> Domain | None:
        """By the name that a caller gives it, which for an instance has its address."""
        machine = taken_apart(variable)[0]
        if machine:
            return self.domains.get(without_id(variable)) if machine in self.charts.many else None
        is_of_many = variable.rpartition(".")[0] in self.charts.many
        return None if is_of_many else self.domains.get(variable)

    def is_intruder(self, line: Line) -> bool:
        """Whether its sender may send its event in no state."""
        intruders, proper = (
            {(template.event, template.by) for template in each}
            for each in (self.intruders, self.proper)
        )
        event = without_id(line.event or "") if self.charts.many else line.event
        return (event, line.by) in intruders - proper

    def template_of(self, line: Line) -> RequestTemplate:
        """Of a request that was generated."""
        chart, name = self.charts.address(line.event or "")
        event = chart.event(name) if chart else None
        assert chart and event
        return self.template(chart, event, line.by)

    def _handled_in(self, chart: Chart, active: frozenset[int]) -> list[RequestTemplate]:
        events, senders = chart.machine.events, self._senders[chart.machine.name]
        handlers = [
            t for state in sorted(active) for t in chart.states[state].handlers if t.event in events
        ]
        pairs = dict.fromkeys(
            (events[t.event], by) for t in handlers for by in senders.of_requests(t)
        )
        return [
            self.template(chart, e, by)
            for e, by in pairs
            if chart.offer(active, e.name, by, False).choices
        ]

    def _template(self, chart: Chart, event: Event, by: str | None) -> RequestTemplate:
        free = {name: domain for name, domain in event.fields.items() if name not in event.echoes}
        cells = partial(self._values.of_field, chart.machine.name)
        options = [self._samples(d, partial(cells, field, d)) for field, d in free.items()]
        # The diagonal first, so that a cut leaves every value of every field in.
        diagonal = [
            tuple(o[n % len(o)] for o in options) for n in range(max(map(len, options), default=0))
        ]
        rows = dict.fromkeys((*diagonal, *islice(product(*options), _MOST_PAYLOADS)))
        payloads = tuple(dict(zip(free, row, strict=True)) or NOTHING for row in rows)
        name = chart.qualified(event.name.removesuffix(".*"))
        keyed, fenced = chart.needs(event, by, "keyed"), chart.needs(event, by, "fenced")
        plain = Actor(name=by or ANYONE, position=event.position)
        sender = self.charts.spec.actors.get(plain.name, plain)
        variables = chart.machine.variables
        echoes = event.echoes.items() if chart.machine.many else ()
        blanks = {field: self._blank(variables[index]) for field, index in echoes}
        return RequestTemplate(name, by, keyed, fenced, payloads, event.echoes, sender, blanks)

    def _blank(self, variable: Variable) -> Value:
        if not variable.is_input:
            return variable.initial
        return self._samples(variable.domain, partial(self._values.of_variable, variable))[0]

    def _samples(self, domain: Domain, cells: Callable[[], list[Value]]) -> list[Value]:
        """Each literal, and of each gap between them its edges and an ordinary value."""
        if domain.kind == "decimal":
            return decimal_samples(domain, self._marks)
        found = []
        for cell in cells():
            found.append(example(cell, 7))
            if isinstance(cell, Interval):
                edges = (end for end in (cell.low, cell.high) if math.isfinite(end))
                found += [end if cell.whole else cell.example(round(end)) for end in edges]
                found += [cell.example(time) for time in (60, 3600) if self.has_absolute_times]
        return [v for v in dict.fromkeys((*found, *domain.bounds.values())) if v in domain]


def _verdicts(guards: list[str]) -> list[Mapping[str, bool]]:
    """Sets of guards that hold, none first."""
    if len(guards) <= _MOST_GUARDS:
        rows = product((False, True), repeat=len(guards))
        return [{g: True for g, holds in zip(guards, row, strict=True) if holds} for row in rows]
    alone = [[guard] for guard in guards]
    all_but = [[other for other in guards if other != guard] for guard in guards]
    return [dict.fromkeys(group, True) for group in ([], guards, *alone, *all_but)]
