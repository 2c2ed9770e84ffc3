"""The requests that an instance could take now, and who would send them."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from ..spec.model.definition import HandlerKind, Transition
from ..spec.model.durations import format_duration
from ..spec.semantics.chart import Chart
from ..spec.semantics.instance import Instance
from ..spec.semantics.requests import Request
from ..spec.semantics.senders import Senders

DEFERRED = "deferred"
MOST_INSTANCES = 12  # of one machine
_IDLE = {HandlerKind.IGNORE: "ignored", HandlerKind.DEFER: DEFERRED}


class OpenRequest(NamedTuple):
    event: str
    by: str | None
    effects: tuple[str, ...]  # of its handlers, in the order that they are tried
    expected: bool  # False if only `late`, `defer` or `ignore` takes it
    is_new: bool  # it makes the instance that it is for


def offers(instance: Instance, now: float, relay: bool) -> list[OpenRequest]:
    """The expected ones first. With `relay`, what machines send each other is not on offer.

    Of a `many` machine they are for the latest instances that take any, and for a new one.
    """
    charts = instance.charts
    found = [offer for chart in charts.plain for offer in _offers(instance, chart, now, relay)]
    for machine in charts.many:
        latest = map(charts.at, reversed(instance.instances(machine)))
        each = filter(None, (list(_offers(instance, chart, now, relay)) for chart in latest))
        found += (offer for own in reversed(list(islice(each, MOST_INSTANCES))) for offer in own)
        if machine in charts.spec.made_on_demand:
            found += _offers(instance, charts.at(instance.new_address(machine, 0)), now, relay)
    return sorted(found, key=lambda offer: not offer.expected)


def _offers(instance: Instance, chart: Chart, now: float, relay: bool) -> Iterator[OpenRequest]:
    spec, timed = chart.spec, instance.machines.get(chart.address)
    active, version = (timed.state.active, timed.version) if timed else (chart.start.after, 0)
    senders = Senders(spec, chart.machine)
    for event in chart.machine.events.values():
        for by in senders.usual(event):
            is_failure = chart.is_failure(event.name, by)
            if relay and by in spec.machines and not is_failure:
                continue
            choices = chart.offer(active, event.name, by, False).choices
            handlers = dict.fromkeys(t for region in choices for t in _until_certain(region))
            effects = tuple(_effect(chart, t) for t in handlers)
            expected = any(t.kind is HandlerKind.ON for t in handlers)
            is_one_of_many = by in instance.charts.many and not is_failure
            for who in instance.instances(by)[-MOST_INSTANCES:] if by and is_one_of_many else [by]:
                request = Request(chart.qualified(event.name), who, key="", seen=version)
                if handlers and (event.fields or _may_succeed(instance, request, now)):
                    yield OpenRequest(request.event, who, effects, expected, timed is None)


def _may_succeed(instance: Instance, request: Request, now: float) -> bool:
    """Tried on a copy. A request that reaches a declared guard could go either way."""
    asked = []

    def guard(*question: object) -> bool:
        asked.append(question)
        return True

    copy = Instance(instance.charts, instance.machines, guard, relay=False)
    answer = copy.handle(request, now, in_order=True)
    return answer.outcome.ok or bool(asked)


def _until_certain(handlers: Iterable[Transition]) -> Iterator[Transition]:
    for t in handlers:
        yield t
        if not t.guarded:
            return


def _effect(chart: Chart, t: Transition) -> str:
    targets = ", ".join(chart.states[target].key for target in t.targets)
    actions = ", ".join(action for block in t.blocks for action in block.actions)
    spawns = ", ".join(spawn.machine for block in t.blocks for spawn in block.spawns)
    parts = {"->": targets, "spawns": spawns, "runs": actions}
    does = ", ".join(f"{verb} {what}" for verb, what in parts.items() if what)
    words = [does or _IDLE.get(t.kind, "stays")]
    if t.within is not None:
        words.append(f"within {format_duration(t.within)}")
    if t.when:
        words.append(f"if {t.when.text}")
    return " ".join(words)
