"""A definition whose outside senders send anything at any time, and have no channels.

Whatever a faulty channel can deliver, such a sender can send. So a rule on states and data that
holds here holds under any faults, and there are far fewer states in which to prove it.
"""

from dataclasses import replace

from ...spec.model.definition import ROOT, Actor, Machine, Spec
from ...spec.semantics.senders import Senders

PROVES = ("rule-broken", "illegal-pair", "out-of-range", "endless-loop")


def flooded(spec: Spec) -> Spec | None:
    """None if a message can be out of date, for a machine can tell that from a fresh one."""
    events = (event for machine in spec.machines.values() for event in machine.events.values())
    if any(e.fenced for e in events) or any(a.fenced or a.ordered_by for a in spec.actors.values()):
        return None
    senders = (name for m in spec.machines.values() for name in Senders(spec, m).outside_events())
    plain = {
        name: Actor(name=name, position=spec.position, delivery=frozenset()) for name in senders
    }
    return replace(
        spec,
        actors={**spec.actors, **plain},
        machines={name: _open_to_all(spec, machine) for name, machine in spec.machines.items()},
        rules=tuple(rule for rule in spec.rules if rule.kind in ("always", "never")),
    )


def _open_to_all(spec: Spec, machine: Machine) -> Machine:
    sent: dict[str, list[str]] = {}
    for actor, events in Senders(spec, machine).outside_events().items():
        for event in events:
            sent.setdefault(event.name, []).append(actor)
    anywhere = {
        name: replace(machine.events[name], by=tuple(by), sent_in=frozenset([ROOT]), echoes={})
        for name, by in sent.items()
    }
    return replace(machine, events={**machine.events, **anywhere})
