"""Deadlines that a variable holds. No zone knows their times, so a state says which have passed.

Once one has, a state that arms it is left at once. That is enough to see what can then no longer
be reached. The schedule and the solver see to it that each trace fits the real values.
"""

from collections.abc import Iterator
from itertools import chain, combinations
from typing import NamedTuple

from ...spec.model.definition import Deadline, Value
from ..world.actions import FireDeadline
from ..world.moves import Move
from ..world.process import Process
from ..world.world import World, WorldState
from .clocks import goes_first, turn_of

Holder = tuple[int, int]  # the numbers of a process and of its variable


class Appointment(NamedTuple):
    """As some move finds it."""

    due: Value  # seconds since creation
    fires: bool  # in that move
    yields: bool | None  # the move can happen when it is due. None: it is not armed


def appointments(world: World, state: WorldState, move: Move | None) -> Iterator[Appointment]:
    """With no move, for a wait in `state`."""
    for process, deadline, holder in _armed(world, state):
        fires = move is not None and move.action == FireDeadline(process, deadline)
        yields = move is None or goes_first(move, turn_of(process, deadline))
        yield Appointment(_time(state, holder), fires, yields)


def is_kept_waiting(world: World, state: WorldState, move: Move) -> bool:
    """Whether a deadline that has passed comes first."""
    return bool(state.passed) and any(
        holder in state.passed and not goes_first(move, turn_of(process, deadline))
        for process, deadline, holder in _armed(world, state)
    )


def with_passing(
    world: World, source: WorldState, move: Move, target: WorldState
) -> Iterator[WorldState]:
    """`target`, once for each set of times that may have passed by then."""
    changed = set(_changed(move))
    armed = {holder: (p, deadline) for p, deadline, holder in _armed(world, source)}
    fired = {holder for holder, firing in armed.items() if move.action == FireDeadline(*firing)}
    certain = (source.passed | fired) - changed
    holders = (holder for holder in _holders(world) if _time(target, holder) is not None)
    open = [h for h in holders if h not in certain and (h in changed or h not in armed)]
    for more in chain(*(combinations(open, size) for size in range(len(open) + 1))):
        yield target._replace(passed=certain.union(more))


def newly_passed(source: WorldState | None, move: Move, target: WorldState) -> list[Value]:
    """The times that must have come, for a move to lead to `target`."""
    before = source.passed.difference(_changed(move)) if source else ()
    return [_time(target, holder) for holder in sorted(target.passed.difference(before))]


def _changed(move: Move) -> Iterator[Holder]:
    if move.step and move.before:
        pairs = enumerate(zip(move.before.data, move.step.after.data, strict=True))
        yield from ((move.action.process.number, index) for index, (a, b) in pairs if a != b)


def _holders(world: World) -> list[Holder]:
    return [(p.number, index) for p in world.processes.values() for index in p.deadline_variables]


def _armed(world: World, state: WorldState) -> Iterator[tuple[Process, Deadline, Holder]]:
    for process in world.processes.values():
        for deadline, *_ in state.processes[process.number].machine.armed:
            if deadline.variable is not None:
                holder = process.number, deadline.variable
                if _time(state, holder) is not None:
                    yield process, deadline, holder


def _time(state: WorldState, holder: Holder) -> Value:
    return state.processes[holder[0]].machine.data[holder[1]]
