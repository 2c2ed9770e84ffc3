"""`was`: what a state, a variable or a machine used to be called.

It is followed both ways. A definition finds its own former names in what was stored. And it stores
them as hints, by which the definition before it finds its names while both are running.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import TypeVar

from ..model.definition import Machine, Named, State

T = TypeVar("T")
Hints = Mapping[str, Sequence[str]]  # for a stored name, those that it had before

_MOST_PATHS = 64  # for one state. They multiply with each renamed state around it


@lru_cache(1024)
def former_paths(machine: Machine) -> dict[int, list[str]]:
    """Of the states that have any. `was` is a name in the same place, or else a whole path."""
    current = {state.path for state in machine.states}
    found: dict[int, list[str]] = {}
    for state in machine.states[1:]:
        if state.was or state.parent in found:
            around = [machine.states[state.parent].path, *found.get(state.parent, ())]
            names = (state.name, *state.was)
            paths = [f"{outer}.{name}" if outer else name for outer in around for name in names]
            gone = (path for path in dict.fromkeys((*paths, *state.was)) if path not in current)
            found[state.index] = list(gone)[:_MOST_PATHS]
    return found


@lru_cache(1024)
def states_by_path(machine: Machine) -> dict[str, State]:
    """By present and former paths. A path is rather that of a state still in its place."""
    claims = [
        (path, machine.states[index])
        for index, paths in former_paths(machine).items()
        for path in paths
    ]
    claims.sort(key=lambda claim: claim[0] not in claim[1].was or len(claim[1].ancestors) == 1)
    return dict(claims) | {state.path: state for state in machine.states}


def state_at(machine: Machine, path: str, hints: Hints) -> State | None:
    known = states_by_path(machine)
    return next((known[one] for one in (path, *hints.get(path, ())) if one in known), None)


def new_names(stored: Iterable[str], defined: Iterable[Named], hints: Hints) -> dict[str, str]:
    """For each stored name that is now another, that one. What is stored under it comes first."""
    stored, defined = list(stored), list(defined)
    names = {was: one.name for one in defined for was in one.was}
    names |= {one.name: one.name for one in defined}
    found: dict[str, str] = {}
    for name in stored:
        new = next((names[one] for one in (name, *hints.get(name, ())) if one in names), name)
        if new not in stored and new not in found.values():
            found[name] = new
    return found


def renamed(values: Mapping[str, T], names: Mapping[str, str]) -> dict[str, T]:
    return {names.get(name, name): value for name, value in values.items()}


def hints_for(defined: Iterable[Named]) -> dict[str, Sequence[str]]:
    return {one.name: one.was for one in defined if one.was}
