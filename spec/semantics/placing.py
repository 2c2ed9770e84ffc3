"""Puts a machine in given states without taking a step, so that no entry work is done.

That is for a row of the application's that is taken over, and for a stored instance whose
definition now has more states around or inside its own.
"""

from collections.abc import Iterable
from itertools import combinations

from ..model.addresses import ID_RULE, address_of, is_safe_id, parts_of
from ..model.definition import ROOT, Spec, State
from ..problems import suggest
from .chart import Chart
from .nesting import EntrySet, concurrent


def placed(chart: Chart, given: Iterable[State]) -> frozenset[int]:
    """`given`, the states around them, and the initial ones wherever that leaves a choice.

    Raises ValueError if the machine cannot rest there.
    """
    states, given = chart.states, list(given)
    for state in given:
        if state.history:
            raise ValueError(f"`{state.key}` is a history state, which is never active")
    for a, b in combinations(given, 2):
        if not (a.holds(b.index) or b.holds(a.index) or concurrent(states, a.index, b.index)):
            raise ValueError(f"`{a.key}` and `{b.key}` cannot be active together")
    entry = EntrySet(states, {})
    entry.states = {ROOT, *(index for state in given for index in (state.index, *state.ancestors))}
    for index in entry.ordered():
        state = states[index]
        if entry.states.isdisjoint(state.children):
            entry.descend(index)
        for region in state.children:
            if state.parallel and region not in entry.states:
                entry.descend(region)
    active = frozenset(entry.states)
    for state in (states[index] for index in active):
        if any(t.targets and not t.guarded for t in state.done) and chart.is_complete(
            active, state
        ):
            raise ValueError(f"`{state.key}` has finished there, and its `done` would have left it")
    return active


def named_states(spec: Spec, names: str | Iterable[str]) -> dict[str, list[State]]:
    """For each machine, those of its states that a caller names. Raises ValueError.

    One text may name several, joined by commas as in a snapshot. Those of one instance of a `many`
    machine are under its address.
    """
    known: dict[str, list[tuple[str, State]]] = {}
    for machine in spec.machines.values():
        for state in machine.states[1:]:
            for name in {state.name, state.path}:
                known.setdefault(spec.qualified(machine, name), []).append((machine.name, state))
    if isinstance(names, str):
        names = [names] if names in known else names.split(",")
    elif not isinstance(names, Iterable):
        raise ValueError(f"a state is given by its name, not by {names!r:.40}")
    found: dict[str, list[State]] = {name: [] for name in spec.machines}
    for name in map(str, names):
        address, name = _without_id(spec, name)  # noqa: PLW2901
        if name not in known:
            raise ValueError(f"`{spec.name}` has no state `{name}`; {suggest(name, known)}")
        paths = {spec.qualified(spec.machines[m], s.path): (m, s) for m, s in known[name]}
        if name not in paths and len(paths) > 1:
            choices = " or ".join(f"`{path}`" for path in paths)
            raise ValueError(f"{len(paths)} states are called `{name}`; write {choices}")
        home, state = paths.get(name, known[name][0])
        found.setdefault(address or home, []).append(state)
    return found


def _without_id(spec: Spec, name: str) -> tuple[str, str]:
    """`attempt[2].paid` as `attempt[2]` and `attempt.paid`. Any other name has no address."""
    head, found, rest = name.partition("].")
    machine, id = parts_of(head)
    if not (found and machine in spec.machines and spec.machines[machine].many):
        return "", name
    if not is_safe_id(id):
        raise ValueError(f"{name!r:.200} names no instance of `{machine}`: {ID_RULE}")
    return address_of(machine, id), f"{machine}.{rest}"
