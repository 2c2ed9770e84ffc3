"""The machines of a definition, and which of them a request is for."""

import json
from functools import lru_cache

from ..model.addresses import ID_RULE, address_of, is_safe_id, parts_of
from ..model.definition import Machine, Spec, Term
from ..model.terms import AGGREGATES
from ..problems import LoadError, Problem, suggest
from .chart import Chart
from .requests import Request

_OUTSIDE = ("guard", *AGGREGATES)


class Charts(dict[str, Chart]):
    """The machines of a definition, ready to step."""

    def __init__(self, spec: Spec) -> None:
        if spec.pipeline:
            message = f"`{spec.name}` is a pipeline, and this takes a state machine"
            fix = "a pipeline is checked, shown, drawn, and run by `stateward.PipelineExecutor`"
            raise LoadError(Problem("unsupported", message, spec.position, fix))
        super().__init__({name: Chart(spec, m) for name, m in spec.machines.items()})
        self.spec, self.first = spec, next(iter(self.values()))
        self.former = {was: name for name, m in spec.machines.items() for was in m.was}
        self.timed = [chart for chart in self.values() if chart.has_deadlines]
        self.watchers = [chart for chart in self.values() if chart.watches_peers]
        self.many = [name for name, machine in spec.machines.items() if machine.many]
        self.plain = [chart for chart in self.values() if not chart.machine.many]
        self.watched = {c.address: _watched(c.machine) for c in self.watchers if c.machine.many}
        self.at = lru_cache(2**12)(self._at)
        self.ordered = any(actor.ordered_by for actor in spec.actors.values())

    def events(self) -> list[str]:
        """As requests name them."""
        machines = self.spec.machines.values()
        return [self.spec.qualified(m, name) for m in machines for name in m.events]

    def address(self, event: str) -> tuple[Chart | None, str]:
        """The machine or the instance that `event` is for, and its name there."""
        if not self.spec.is_system:
            return self.first, event
        address, found, name = event.partition("].")
        machine, id = parts_of(address) if found else ("", "")
        if (machine := self.former.get(machine, machine)) in self.many:
            return self.at(address_of(machine, id)) if is_safe_id(id) else None, name
        fitting = (name for name in (*self, *self.former) if event.startswith(f"{name}."))
        machine = max(fitting, key=len, default="")
        chart = self.get(self.former.get(machine, machine))
        return None if chart and chart.machine.many else chart, event[len(machine) + 1 :]

    def why_unknown(self, event: str) -> str:
        """For an event that `address` or its machine does not know."""
        for machine in self.many:
            if event.startswith(f"{machine}."):
                right = address_of(machine, "ID") + event.removeprefix(machine)
                return f"`{machine}` has many instances, so name one: `{right}`"
            if event.startswith(f"{machine}[") and not self.address(event)[0]:
                return f"{event!r:.200} names no instance of `{machine}`: {ID_RULE}"
        chart, _ = self.address(event)
        is_one = chart and chart.machine.many
        known = map(chart.qualified, chart.machine.events) if chart and is_one else self.events()
        return f"unknown event `{event}`; {suggest(event, known)}".rstrip("; ")

    def turn(self, address: str) -> tuple[int, int, str]:
        """Instances come after the other machines, and `9` before `10`."""
        if address in self:
            return -1, list(self).index(address), ""
        machine, id = parts_of(address)
        return self.many.index(machine), len(id), id

    def _at(self, address: str) -> Chart:
        return self[address] if address in self else self[parts_of(address)[0]].at(address)

    def is_resend(self, request: Request, content: str) -> bool:
        """Whether it repeats a stored `content`, which may be in an older definition's terms."""
        if content == request.content():
            return True
        event, by, payload = json.loads(content)
        chart, name = self.address(request.event)
        if not (chart and (self.address(event) == (chart, name) or event == name)):
            return False
        sender = self.former.get(by, by) == self.former.get(request.by or "", request.by)
        first = self.taken(Request(request.event, request.by, payload))
        return sender and first.content() == request.content()

    def taken(self, request: Request) -> Request:
        """With each value of its payload as the field's domain holds it."""
        if not request.payload:
            return request
        chart, name = self.address(request.event)
        event = chart.event(name) if chart else None
        return request._replace(payload=event.taken(request.payload)) if event else request


def _watched(machine: Machine) -> list[Term]:
    """What the `always` of one of its instances reads, apart from that instance."""
    guards = (t.when.term for state in machine.states for t in state.always if t.when)
    return [
        part
        for guard in guards
        for part in guard.walk()
        if part.machine not in ("", machine.name) or part.is_ranged or part.kind in _OUTSIDE
    ]
