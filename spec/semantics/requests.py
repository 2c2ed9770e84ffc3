"""A request as the application gives it: what makes one invalid, and why one was not ok."""

import json
from collections.abc import Mapping, Sequence
from decimal import Decimal
from types import MappingProxyType
from typing import NamedTuple

from ..model.addresses import parts_of
from ..model.decimals import shortest
from ..model.definition import Event, Spec, Value, Variable
from ..problems import suggest
from .chart import Chart, Message
from .outcomes import MAX_KEPT
from .step import Step

NOTHING: Mapping[str, Value] = MappingProxyType({})


class Request(NamedTuple):
    event: str
    by: str | None = None
    payload: Mapping[str, Value] = NOTHING
    key: str | None = None
    seen: int | None = None
    reason: str | None = None

    def without(self, field: str) -> "Request":
        return self._replace(payload={k: v for k, v in self.payload.items() if k != field})

    def content(self) -> str:
        """What a resend must repeat. JSON has one kind of number, so 1.0 is 1."""
        if not self.payload:
            return json.dumps([self.event, self.by, {}])
        payload = {k: shortest(v) if isinstance(v, Decimal) else v for k, v in self.payload.items()}
        text = json.dumps([self.event, self.by, payload])
        number = lambda digits: int(f) if (f := float(digits)).is_integer() else f  # noqa: E731
        return json.dumps(json.loads(text, parse_float=number), sort_keys=True)


def explain(chart: Chart, step: Step, message: Message) -> str:
    """Why a step is not ok, or its message out of date, naming event, sender and state."""
    if step.ruling is None or not step.ruling.detail:
        return ""
    return step.ruling.detail.format(
        event=message.event,
        sender=f"`{message.by}`" if message.by else "a request without an actor",
        state=", ".join(chart.keys(step.after.active)),
        cause=step.error,
        most=MAX_KEPT,
        address=chart.address,
    )


def sender_of(spec: Spec, by: str | None) -> tuple[str | None, str | None]:
    """The actor that `by` names, and `by` itself if that is one instance of a `many` machine."""
    machine = spec.machines.get(parts_of(by)[0]) if by and by.endswith("]") else None
    return (machine.name, by) if machine and machine.many else (by, None)


def told(outcome: str, replayed: bool) -> str:
    return f"{outcome} (replayed)" if replayed else outcome


def payload_flaw(event: Event, payload: Mapping[str, Value]) -> str:
    for name in payload.keys() - event.fields.keys():
        fix = suggest(str(name), event.fields)
        return f"`{event.name}` has no field `{name}`; {fix}".rstrip("; ")
    for name, domain in event.fields.items():
        if name not in payload:
            return f"`{event.name}` needs the field `{name}`"
        if (value := domain.taken(payload[name])) not in domain:
            return domain.refusal(name, value)
    return ""


def flaw(chart: Chart, event: Event, request: Request) -> str:
    """What makes a request for a known event invalid. Its `ordered_by` number is left out."""
    if (request.payload or event.fields) and (unfit := payload_flaw(event, request.payload)):
        return unfit
    if request.key is None and chart.needs(event, request.by, "keyed"):
        return f"`{event.name}` is keyed, so the request needs a `key`"
    if request.seen is None and chart.needs(event, request.by, "fenced"):
        return f"`{event.name}` is fenced, so the request needs `seen`, the version it is for"
    return ""


def inputs(spec: Spec) -> dict[str, Variable]:
    """The variables that must be given at creation, by the names that a caller gives them."""
    machines = (m for m in spec.machines.values() if not m.many)
    return {spec.qualified(m, v.name): v for m in machines for v in m.variables if v.is_input}


def starting_data(
    spec: Spec, given: Mapping[str, Value], instances: Sequence[str] = ()
) -> dict[str, tuple[Value, ...]]:
    """The variables of each plain machine, and of the `instances` of others, by address.

    In a system, a bare name sets it in every machine that has it.
    """
    known, data = set(), {}
    for address in (*(name for name, m in spec.machines.items() if not m.many), *instances):
        machine, values = spec.machine_at(address), []
        for variable in machine.variables:
            name = f"{address}.{variable.name}" if spec.is_system else variable.name
            own = [variable.name, *variable.was]
            homes = [address, *machine.was] if spec.is_system else []
            names = [*(f"{home}.{one}" for home in homes for one in own), *own]
            known.update(names)
            if variable.is_input and given.keys().isdisjoint(names):
                raise ValueError(f"`{name}` has no initial value, so it must be given at creation")
            value = next((given[one] for one in names if one in given), variable.initial)
            value = variable.domain.taken(value)
            if value not in variable.domain:
                raise ValueError(variable.domain.refusal(name, value))
            values.append(value)
        data[address] = tuple(values)
    for name in given.keys() - known:
        raise ValueError(f"unknown variable `{name}`; {suggest(str(name), known)}".rstrip("; "))
    return data
