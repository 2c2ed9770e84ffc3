"""The field that an actor's `ordered_by` names is no part of an event's payload.

It may be listed under `with` all the same, since the requests do carry it. Only when all the moves
are read is it known who sends an event, so that is when the field is taken out again.
"""

from collections.abc import Iterator
from dataclasses import replace

from ..model.definition import Block, Event, Expression, HandlerKind, Machine, Spec
from ..problems import listing
from ..semantics.senders import Senders
from .fields import Fields
from .names import unreadable_number


def without_numbers(fields: Fields, spec: Spec, machine: Machine) -> Machine:
    if not any(actor.ordered_by for actor in spec.actors.values()):
        return machine
    senders = Senders(spec, machine)
    events = {
        name: _without_number(fields, spec, event, _senders_of(senders, machine, event))
        for name, event in machine.events.items()
    }
    machine = replace(machine, events=events)
    for expression, readable in _expressions(machine):
        for term in expression.term.walk():
            if term.kind == "field" and term.value not in readable:
                error = unreadable_number(term.value)
                fields.error(expression.position, error.message, error.help, error.code)
    return machine


def _senders_of(senders: Senders, machine: Machine, event: Event) -> list[str]:
    found = [*event.by, *senders.unsolicited(event), *senders.machines(event.name)]
    for t in machine.transitions:
        if t.event == event.name:
            found += senders.of(t) if t.kind is HandlerKind.ON else t.by
    return list(dict.fromkeys(found))


def _without_number(fields: Fields, spec: Spec, event: Event, senders: list[str]) -> Event:
    for sender in senders:
        name = spec.ordered_by(sender)
        if name is None or name not in event.fields:
            continue
        others = [f"`{other}`" for other in senders if spec.ordered_by(other) != name]
        about = f"`{name}` is the number that orders the requests of `{sender}`"
        if others:
            message = f"{about}, but `{event.name}` also has it as a field from {listing(others)}"
            fix = f"rename the field, or give `ordered_by: {name}` to all who send `{event.name}`"
            fields.error(event.position, message, fix)
            return event
        if name in event.echoes or event.fields[name].kind in ("str", "bool"):
            fix = f"take `{name}` out of the `with` of `{event.name}`, and send a number in it"
            fields.error(event.position, f"{about}, so it cannot be text, a flag or an echo", fix)
        return replace(event, fields={key: d for key, d in event.fields.items() if key != name})
    return event


def _expressions(machine: Machine) -> Iterator[tuple[Expression, set[str]]]:
    """Each with the fields that it may read. Work that is tied to no event may read any."""
    anything = {name for event in machine.events.values() for name in event.fields}
    for t in machine.transitions:
        event = machine.events.get(t.event) if t.kind.takes_messages else None
        readable = set(event.fields) if event else anything
        for expression in filter(None, (t.when, *_worked_out(t.blocks))):
            yield expression, readable
    for expression in _worked_out(machine.blocks):
        yield expression, anything


def _worked_out(blocks: tuple[Block, ...]) -> Iterator[Expression]:
    for block in blocks:
        yield from block.expressions()
