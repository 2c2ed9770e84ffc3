"""How a stored instance fits a definition, which need not be the one that it was stored under.

A store keeps everything by name: a state by its path, and a deadline by its state and its outline.
The executor reads each instance through `fit`, and `diff` calls it to foresee what that will do.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from ..model.definition import Deadline, Machine, State, Value
from ..printing import show_value
from .chart import Chart, Message
from .counterparts import DeadlineOutline, counterparts, length_of, outlines
from .deferral import Kept
from .requests import Request, payload_flaw
from .step import MachineState


class StoredState(NamedTuple):
    """A `MachineState` by names."""

    active: Collection[str]
    data: Mapping[str, Value]
    spent: Sequence[list[str | float]]  # the deadlines of its active states that have fired
    memory: Mapping[str, Sequence[str]]
    outlines: Mapping[
        str, Sequence[DeadlineOutline]
    ]  # of all deadlines of a state with a spent one


class Misfit(NamedTuple):
    """Why the executor cannot open an instance."""

    kind: Literal["machine", "state-gone", "inner-states", "new-input", "value", "deferred"]
    subject: str  # the machine, the path of the state, the variable or the event
    reason: str


def stored_state(machine: Machine, state: MachineState) -> StoredState:
    states = machine.states
    active = [states[index] for index in sorted(state.active)]
    armed = {deadline for queue in state.armed for deadline in queue}
    spent = [d for s in active for d in s.deadlines if d not in armed]
    return StoredState(
        [s.path for s in active],
        {variable.name: state.data[variable.index] for variable in machine.variables},
        [stored_deadline(machine, deadline) for deadline in spent],
        {states[h].path: [states[s].path for s in recorded] for h, recorded in state.memory},
        {states[d.state].path: outlines(machine, states[d.state]) for d in spent},
    )


def stored_deadline(machine: Machine, deadline: Deadline) -> list[str | float]:
    return [machine.states[deadline.state].path, length_of(deadline)]


def machine_misfits(stored: Collection[str], defined: Collection[str]) -> Iterator[Misfit]:
    """An instance must have just the machines of its definition."""
    for name in stored:
        if name not in defined:
            yield Misfit("machine", name, f"the definition has no machine `{name}`")
    for name in defined:
        if name not in stored:
            yield Misfit("machine", name, f"the definition has a new machine `{name}`")


def fit(machine: Machine, stored: StoredState) -> tuple[MachineState, list[Misfit]]:
    """`stored` as a state of `machine`. It must not be stepped if there are misfits.

    A new variable has its `initial`. A deadline is armed unless its counterpart is spent, and has
    a queue to itself, for the times of entry say which is first.
    """
    paths, misfits = _by_path(machine), []

    def known(names: Collection[str], relation: str) -> list[State]:
        for path in names:
            if path not in paths:
                reason = f"it {relation} the state `{path}`, which `{machine.name}` no longer has"
                misfits.append(Misfit("state-gone", path, reason))
        return [paths[path] for path in names if path in paths]

    states = known(stored.active, "is in")
    active = frozenset([state.index for state in states])
    if not misfits:
        for state in states:
            if not _is_whole(state, active):
                reason = f"it is in `{state.path or machine.name}`, whose inner states have changed"
                misfits.append(Misfit("inner-states", state.path, reason))

    data = []
    for variable in machine.variables:
        name = variable.name
        data.append(value := variable.domain.taken(stored.data.get(name, variable.initial)))
        if variable.is_input and name not in stored.data:
            misfits.append(Misfit("new-input", name, f"the new variable `{name}` has no `initial`"))
        if value not in variable.domain:
            reason = f"its `{name}` is {show_value(value):.40}, but must now be {variable.domain}"
            misfits.append(Misfit("value", name, reason))

    memory = [
        (paths[history].index, tuple(state.index for state in known(recorded, "would resume in")))
        for history, recorded in stored.memory.items()
        if history in paths and paths[history].history
    ]
    spent = {deadline for state in states for deadline in _spent(machine, state, stored)}
    armed = [
        (deadline,)
        for index in sorted(active)
        for deadline in machine.states[index].deadlines
        if deadline not in spent
    ]
    return MachineState(active, tuple(data), tuple(armed), tuple(sorted(memory))), misfits


def _spent(machine: Machine, state: State, stored: StoredState) -> list[Deadline]:
    lengths = [length for path, length in stored.spent if path == state.path]
    if not lengths:
        return []
    was, now = stored.outlines.get(state.path), outlines(machine, state)
    if was is None or was == now:
        return [deadline for deadline in state.deadlines if length_of(deadline) in lengths]
    pairs = counterparts(was, now).items()
    return [state.deadlines[after] for before, after in pairs if was[before].length in lengths]


def with_guessed_spent(
    machine: Machine, stored: StoredState, entered: Mapping[str, float], wake: float
) -> StoredState:
    """For an instance that was stored without outlines, and had nothing due before `wake`.

    A deadline that is due sooner must be new. If it does not move, and a spent one of its state is
    gone, it is taken to be that one with another length.
    """
    spent = list(stored.spent)
    for state in filter(None, map(_by_path(machine).get, entered)):
        lengths = {length for path, length in stored.spent if path == state.path}
        gone = lengths.difference(map(length_of, state.deadlines))
        fresh = sorted(
            deadline.seconds
            for deadline in state.deadlines
            if deadline.seconds
            and deadline.seconds not in lengths
            and entered[state.path] + deadline.seconds < wake
            and not any(t.targets for t in deadline.transitions)
        )
        spent += ([state.path, length] for length in fresh[: len(gone)])
    return stored._replace(spent=spent)


class StoredRequest(NamedTuple):
    """A `Kept`, less what follows from the definition."""

    request: Request
    at: float
    ordered_by: str | None  # the field of its payload that was its number


def stored_request(kept: Kept) -> StoredRequest:
    number = kept.request.payload.keys() - dict(kept.message.payload).keys()
    return StoredRequest(kept.request, kept.at, min(number, default=None))


def fit_request(chart: Chart, stored: StoredRequest) -> Kept | Misfit:
    """A deferred request has been answered ok, so a definition must still be able to take it."""
    request, spec = stored.request, chart.spec
    name = request.event.removeprefix(spec.qualified(chart.machine, ""))
    about = f"it keeps a deferred `{request.event}`"
    if (event := chart.event(name)) is None:
        return Misfit(
            "deferred", name, f"{about}, an event that `{chart.machine.name}` no longer has"
        )
    numbers = {stored.ordered_by, spec.ordered_by(request.by)} - event.fields.keys()
    payload = {field: value for field, value in request.payload.items() if field not in numbers}
    if flaw := payload_flaw(event, payload):
        return Misfit("deferred", name, f"{about} that no longer fits: {flaw}")
    request, payload = request._replace(payload=event.taken(request.payload)), event.taken(payload)
    no_resend = request.key is not None and spec.trait(event, request.by, "fact")
    message = Message(name, request.by, tuple(payload.items()), False, no_resend)
    return Kept(request, chart.as_sent(message), stored.at)


def _is_whole(state: State, active: frozenset[int]) -> bool:
    """Whether it has the active children that its kind demands."""
    if not state.children:
        return not state.history
    return len(active.intersection(state.children)) == (
        len(state.children) if state.parallel else 1
    )


@lru_cache(1024)
def _by_path(machine: Machine) -> dict[str, State]:
    return {state.path: state for state in machine.states}
