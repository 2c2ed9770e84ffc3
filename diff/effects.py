"""What a step does besides ending in a state, and how two versions can differ in that."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ..spec.model.definition import Deadline, HandlerKind, Machine, Spec, State
from ..spec.printing import show_value
from ..spec.problems import listing
from ..spec.semantics.chart import Message
from ..spec.semantics.instance import kept_by
from ..spec.semantics.step import MachineState, Step
from .versions import Versions


class StepDifference(NamedTuple):
    code: str
    predicate: str  # of a sentence about the step's cause


class Effects:
    def __init__(self, versions: Versions) -> None:
        self._versions, self._old, self._new = versions, versions.old, versions.new
        old, new = self._old.machine, self._new.machine
        actors = [None, *self._old.spec.actors]
        events = old.events.values()
        self._fenced = [e.name for e in events if _is_fenced(self._old.spec, e.name, old, actors)]
        readers = {**_readers(self._old.spec, old), **_readers(self._new.spec, new)}
        places = {variable.name: variable.index for variable in new.variables}
        self._watched = [
            (variable, places[variable.name], readers[variable.name])
            for variable in old.variables
            if variable.name in readers and variable.name in places
        ]

    def differences(self, now: MachineState, old: Step, new: Step) -> Iterator[StepDifference]:
        """Of two steps from `now` that end in the same states."""
        yield from self._sends(old, new)
        yield from self._restarts(now, old, new)
        if self._fenced and now.active and old.moved != new.moved:
            verb = "now moves" if new.moved else "no longer moves"
            fate = "turns stale" if new.moved else "stays valid"
            fenced = f"`{self._fenced[0]}` that is on its way"
            yield StepDifference(
                "version-changed", f"{verb} the version, so a fenced {fenced} {fate}"
            )
        for variable, place, reader in self._watched:
            was, value = old.after.data[variable.index], new.after.data[place]
            if was != value:
                text = (
                    f"now leaves `{variable.name}` at {_instead(value, was)}, for {reader} to read"
                )
                yield StepDifference("value-changed", text)
        if lost := Counter(old.actions) - Counter(new.actions):
            names = listing([f"`{name}`" for name in lost])
            often = " as often" if set(lost) <= set(new.actions) else ""
            yield StepDifference("action-removed", f"no longer runs {names}{often}")

    def _sends(self, old: Step, new: Step) -> Iterator[StepDifference]:
        unmatched, places = list(enumerate(new.sends)), []
        for machine, message in old.sends:
            name = f"`{machine}.{message.event}`"
            same = (u for u in unmatched if (u[1][0], u[1][1].event) == (machine, message.event))
            if (found := next(same, None)) is None:
                yield StepDifference("send-removed", f"no longer sends {name}")
                continue
            unmatched.remove(found)
            place, (_, sent) = found
            places.append(place)
            for field, was in message.payload:
                if (value := dict(sent.payload).get(field, was)) != was:
                    text = f"now sends {name} with {field}={_instead(value, was)}"
                    yield StepDifference("send-changed", text)
        if places != sorted(places):
            yield StepDifference("send-changed", "now sends its messages in another order")
        for _, (machine, message) in unmatched:
            if self._can_move(machine, message):
                text = f"now also sends `{machine}.{message.event}`, which can move `{machine}` on"
                yield StepDifference("send-added", text)

    def _can_move(self, machine: str, message: Message) -> bool:
        """A message for which the receiver only runs actions changes no history."""
        receiver = self._new.spec.machines[machine]
        return any(
            t.targets or any(block.sets or block.sends or block.raises for block in t.blocks)
            for t in receiver.transitions
            if t.kind.takes_messages and receiver.matches(t.event, message.event)
        )

    def _restarts(self, now: MachineState, old: Step, new: Step) -> Iterator[StepDifference]:
        """A state's deadlines and grace periods count from its entry."""
        old_kept, new_kept = kept_by(old), kept_by(new)
        for index in sorted(now.active & old.after.active):
            other = self._versions.states.get(index)
            if other not in new.after.active or (index in old_kept) == (other in new_kept):
                continue
            if wait := self._wait_of(state := self._old.states[index]):
                verb = "now" if index in old_kept else "no longer"
                yield StepDifference(
                    "restart-changed", f"{verb} restarts the {wait} of `{state.key}`"
                )

    def _wait_of(self, state: State) -> str:
        if state.deadlines:
            return f"{state.deadlines[0].text} deadline"
        top = self._old.states[0].handlers if len(state.ancestors) == 1 else ()
        late = (t for t in (*state.handlers, *top) if t.kind is HandlerKind.LATE)
        return "grace period" if any(t.within is not None for t in late) else ""


def does_work(deadline: Deadline) -> bool:
    return any(t.targets or t.blocks for t in deadline.transitions)


def _is_fenced(spec: Spec, event: str, machine: Machine, actors: list[str | None]) -> bool:
    moves = [t for t in machine.transitions if t.event == event and t.kind is HandlerKind.ON]
    senders = (actor for actor in actors if any(t.open_to(actor) for t in moves))
    return any(spec.trait(machine.events[event], actor, "fenced") for actor in senders)


def _readers(spec: Spec, own: Machine) -> dict[str, str]:
    """The variables of `own` whose effect a comparison of its steps cannot see, and who has it."""
    found = {
        own.variables[deadline.variable].name: "a deadline"
        for state in own.states
        for deadline in state.deadlines
        if deadline.variable is not None
    }
    for other in (machine for machine in spec.machines.values() if machine is not own):
        for part in (part for term in other.terms() for part in term.walk()):
            if (part.kind, part.machine) == ("variable", own.name):
                found[own.variables[part.value].name] = f"`{other.name}`"
    return found


def _instead(value: object, was: object) -> str:
    return f"{show_value(value)}, not {show_value(was)}"
