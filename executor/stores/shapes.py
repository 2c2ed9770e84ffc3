"""What tells a definition from another version of it, as far as stored instances go."""

import hashlib

from ...spec.model.definition import Machine
from ...spec.semantics.instance import Charts


def shape_of(charts: Charts, extra: str = "") -> str:
    """All that decides whether an instance fits, and when it is due."""
    machines = [_outline(chart.machine) for chart in charts.values()]
    return hashlib.sha256(repr((machines, extra)).encode()).hexdigest()[:10]


def _outline(machine: Machine) -> object:
    states = [
        (
            state.path,
            state.was,
            state.parallel,
            state.initial and state.initial.targets,
            [deadline.text for deadline in state.deadlines],
            bool(state.always),
        )
        for state in machine.states
    ]
    variables = [(v.name, v.was, str(v.domain), v.initial, v.is_input) for v in machine.variables]
    return machine.name, machine.was, states, variables, *(["many"] if machine.many else [])
