"""How a stored instance fits a definition, which need not be the one that it was stored under.

A store keeps everything by name: a state by its path, and a deadline by its state and its outline.
`renames.py` follows a name that has changed, and `placing.py` fills in the states that are new.
The executor reads each instance through `fit`, and `diff` calls it to foresee what that will do.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Literal, NamedTuple

from ..model.addresses import address_of, parts_of
from ..model.definition import Deadline, Machine, State, Value
from ..printing import show_value
from .chart import Chart, Message
from .counterparts import DeadlineOutline, counterparts, length_of, outlines
from .deferral import Kept
from .placing import placed
from .renames import Hints, new_names, renamed, state_at
from .requests import Request, payload_flaw, sender_of
from .step import MachineState

_NO_HINTS: Hints = MappingProxyType({})


class StoredState(NamedTuple):
    """A `MachineState` by names."""

    active: Collection[str]
    data: Mapping[str, Value]
    spent: Sequence[list[str | float]]  # the deadlines of its active states that have fired
    memory: Mapping[str, Sequence[str]]
    outlines: Mapping[str, Sequence[DeadlineOutline]]  # all those of a state with a spent one
    former_paths: Hints = _NO_HINTS
    former_variables: Hints = _NO_HINTS
    unused: Collection[str] = ()  # those of `data` that the definition which stored it did not have


NOT_STARTED = StoredState([""], {}, [], {}, {})  # a machine that was added to its system


class Misfit(NamedTuple):
    """Why the executor cannot open an instance."""

    kind: Literal["machine", "state-gone", "inner-states", "new-input", "value", "deferred"]
    subject: str  # the machine, the path of the state, the variable or the event
    reason: str


class Fit(NamedTuple):
    state: MachineState  # it must not be stepped if there are misfits
    misfits: list[Misfit]
    origins: Mapping[int, str]  # the stored path of each active state that is not new to it
    strays: Mapping[int, Sequence[DeadlineOutline]]  # spent deadlines that the machine lacks
    foreign: Mapping[str, Value]  # variables that it lacks

    def is_unsettled(self, chart: Chart) -> bool:
        """It has new states, and an `always` that nobody has tried there."""
        active = self.state.active
        return len(self.origins) < len(active) and bool(chart.eventless(active))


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
    """A machine that is gone may still have had work to do. One that is new just starts."""
    for name in stored:
        if name not in defined:
            yield Misfit("machine", name, f"the definition has no machine `{name}`")


def kind_misfit(machine: Machine, was_many: bool) -> Misfit | None:
    """For a machine of which something is stored. One stored alone has no id to go by."""
    if was_many == bool(machine.many):
        return None
    was, now = ("many", "one") if was_many else ("one", "many")
    reason = f"it was stored with {was} of `{machine.name}`, and the definition now has {now}"
    return Misfit("machine", machine.name, reason)


def fit(chart: Chart, stored: StoredState) -> Fit:
    """`stored` as a state of the machine.

    A new variable has its `initial`, and new inner states are at their initial ones. A deadline is
    armed unless its counterpart is spent, and has a queue to itself, for the times of entry say
    which is first.
    """
    machine = chart.machine
    misfits: list[Misfit] = []
    active, origins = _active(chart, stored, misfits)
    values = _without_leftovers(machine, stored) if stored.unused else stored.data
    if len(values) != len(machine.variables) or any(
        v.name not in values for v in machine.variables
    ):
        values = renamed(values, new_names(values, machine.variables, stored.former_variables))
    data, foreign = [], dict(values)
    for variable in machine.variables:
        name = variable.name
        data.append(value := variable.domain.taken(foreign.pop(name, variable.initial)))
        if variable.is_input and name not in values:
            misfits.append(Misfit("new-input", name, f"the new variable `{name}` has no `initial`"))
        if value not in variable.domain:
            reason = f"its `{name}` is {show_value(value):.40}, but must now be {variable.domain}"
            misfits.append(Misfit("value", name, reason))

    memory = []
    for path, recorded in stored.memory.items():
        history = state_at(machine, path, stored.former_paths)
        if history and history.history:
            found = _known(machine, stored, recorded, "would resume in", misfits).values()
            inside = [s.index for s in found if history.parent in s.ancestors]
            if len(inside) < len(found):
                reason = f"it would resume in a state that `{history.path}` no longer stands beside"
                misfits.append(Misfit("inner-states", history.path, reason))
            memory.append((history.index, tuple(inside)))

    spent: set[Deadline] = set()
    strays = {}
    for index, path in origins.items():
        if stored.spent and (
            lengths := [length for where, length in stored.spent if where == path]
        ):
            own, stray = _spent(machine, machine.states[index], stored.outlines.get(path), lengths)
            spent.update(own)
            if stray:
                strays[index] = stray
    armed = [
        (deadline,)
        for index in sorted(active)
        for deadline in machine.states[index].deadlines
        if deadline not in spent
    ]
    state = MachineState(active, tuple(data), tuple(armed), tuple(sorted(memory)))
    return Fit(state, misfits, origins, strays, foreign)


def _without_leftovers(machine: Machine, stored: StoredState) -> Mapping[str, Value]:
    """A variable may be renamed to one that was removed earlier, and whose value is still kept."""
    used = stored.data.keys() - stored.unused
    taken = {v.name for v in machine.variables if v.name in stored.unused and used & {*v.was}}
    return {name: value for name, value in stored.data.items() if name not in taken}


def entry_times(chart: Chart, fitted: Fit, times: Mapping[str, float]) -> dict[int, float]:
    """A new outer state counts from the first entry inside it, and an inner from its parent's."""
    entered = {index: times[path] for index, path in fitted.origins.items()}
    if len(entered) < len(fitted.state.active):
        stored = dict(entered)
        for state in (chart.states[index] for index in sorted(fitted.state.active - stored.keys())):
            inside = (since for index, since in stored.items() if state.holds(index))
            entered[state.index] = min(inside, default=entered[state.parent])
    return entered


def _known(
    machine: Machine, stored: StoredState, paths: Collection[str], how: str, misfits: list[Misfit]
) -> dict[str, State]:
    found = {path: state_at(machine, path, stored.former_paths) for path in paths}
    for path in (path for path, state in found.items() if state is None):
        reason = f"it {how} the state `{path}`, which `{machine.name}` no longer has"
        misfits.append(Misfit("state-gone", path, reason))
    return {path: state for path, state in found.items() if state}


def _active(
    chart: Chart, stored: StoredState, misfits: list[Misfit]
) -> tuple[frozenset[int], Mapping[int, str]]:
    """The innermost states say where it is, for those around them may have changed."""
    machine, paths = chart.machine, tuple(stored.active)
    if unchanged := chart.at_paths(paths):
        return unchanged
    innermost = [p for p in paths if not any(other.startswith(f"{p}.") for other in paths)]
    states = _known(machine, stored, innermost, "is in", misfits).values()
    active = frozenset(state.index for state in states)
    try:
        active = active if misfits else placed(chart, states)
    except ValueError as error:
        around = min(
            (state for state in states if state.index), key=lambda s: s.index, default=None
        )
        path = machine.states[around.parent].path if around else ""
        reason = f"the states in `{path or machine.name}` have changed: {error}"
        misfits.append(Misfit("inner-states", path, reason))
    found = ((state_at(machine, path, stored.former_paths), path) for path in paths)
    return active, {state.index: path for state, path in found if state and state.index in active}


def _spent(
    machine: Machine, state: State, was: Sequence[DeadlineOutline] | None, lengths: list[Value]
) -> tuple[list[Deadline], list[DeadlineOutline]]:
    """Those of the state's deadlines that are spent, and the spent ones that it does not have."""
    now = outlines(machine, state)
    if was is None or was == now:
        return [deadline for deadline in state.deadlines if length_of(deadline) in lengths], []
    pairs = counterparts(was, now)
    places = [place for place, outline in enumerate(was) if outline.length in lengths]
    own = [state.deadlines[pairs[place]] for place in places if place in pairs]
    return own, [was[place] for place in places if place not in pairs]


def with_guessed_spent(
    machine: Machine, stored: StoredState, entered: Mapping[str, float], wake: float
) -> StoredState:
    """For an instance that was stored without outlines, and had nothing due before `wake`.

    A deadline that is due sooner must be new. If it does not move, and a spent one of its state is
    gone, it is taken to be that one with another length.
    """
    spent = list(stored.spent)
    for path, since in entered.items():
        if (state := state_at(machine, path, _NO_HINTS)) is None:
            continue
        lengths = {length for where, length in stored.spent if where == path}
        gone = lengths.difference(map(length_of, state.deadlines))
        fresh = sorted(
            deadline.seconds
            for deadline in state.deadlines
            if deadline.seconds
            and deadline.seconds not in lengths
            and since + deadline.seconds < wake
            and not any(t.targets for t in deadline.transitions)
        )
        spent += ([path, length] for length in fresh[: len(gone)])
    return stored._replace(spent=spent)


class StoredRequest(NamedTuple):
    """A `Kept`, less what follows from the definition."""

    request: Request
    at: float
    ordered_by: str | None  # the field of its payload that was its number


def stored_request(kept: Kept) -> StoredRequest:
    number = kept.request.payload.keys() - dict(kept.message.payload).keys()
    return StoredRequest(kept.request, kept.at, min(number, default=None))


def fit_request(chart: Chart, stored: StoredRequest, machines: Mapping[str, str]) -> Kept | Misfit:
    """A deferred request has been answered ok, so a definition must still be able to take it.

    `machines` has the new name of each that was stored under another.
    """
    request, spec = stored.request, chart.spec
    own = [chart.machine.name, *chart.machine.was]
    own += [old for old, new in machines.items() if new == chart.machine.name]
    if chart.machine.many:
        own = [address_of(home, parts_of(chart.address)[1]) for home in own]
    homes = (home for home in own if spec.is_system and request.event.startswith(f"{home}."))
    name = request.event.removeprefix(f"{max(homes, key=len, default='')}.")
    if request.by and request.by in machines:
        request = request._replace(by=machines[request.by])
    elif request.by and (parts := parts_of(request.by))[0] in machines:
        request = request._replace(by=address_of(machines[parts[0]], parts[1]))
    by, origin = sender_of(spec, request.by)
    about = f"it keeps a deferred `{request.event}`"
    if (event := chart.event(name)) is None:
        return Misfit(
            "deferred", name, f"{about}, an event that `{chart.machine.name}` no longer has"
        )
    numbers = {stored.ordered_by, spec.ordered_by(request.by)} - event.fields.keys()
    payload = {field: value for field, value in request.payload.items() if field not in numbers}
    if flaw := payload_flaw(event, payload):
        return Misfit("deferred", name, f"{about} that no longer fits: {flaw}")
    request = request._replace(event=chart.qualified(name), payload=event.taken(request.payload))
    payload = event.taken(payload)
    no_resend = request.key is not None and spec.trait(event, by, "fact")
    message = Message(name, by, tuple(payload.items()), False, no_resend, origin=origin)
    return Kept(request, chart.as_sent(message), stored.at)
