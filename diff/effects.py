"""What a step does besides ending in a state, and how two versions can differ in that."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ..spec.model.definition import Deadline, HandlerKind, Machine, Spec, State, Value
from ..spec.printing import show_value
from ..spec.problems import listing
from ..spec.semantics.blocks import Newborn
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
        yield from self._spawns(old, new)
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

    def _spawns(self, old: Step, new: Step) -> Iterator[StepDifference]:
        """Those of one machine are paired in their order, which gives them their ids."""
        unmatched = {born.address: born for born in new.spawned}
        for born in old.spawned:
            name = born.machine
            if (now := unmatched.pop(born.address, None)) is None:
                often = " as often" if any(one.machine == name for one in new.spawned) else ""
                yield StepDifference("spawn-removed", f"no longer spawns `{name}`{often}")
                continue
            (was, a), (values, b) = _start_of(self._old.spec, born), _start_of(self._new.spec, now)
            for variable in sorted((a | b) & was.keys() & values.keys()):
                if values[variable] != was[variable]:
                    text = f"{variable}={_instead(values[variable], was[variable])}"
                    yield StepDifference("spawn-changed", f"now spawns `{name}` with {text}")
        for name in dict.fromkeys(born.machine for born in unmatched.values()):
            if _is_felt(self._new.spec, name) or name in self._old.spec.machines:
                yield StepDifference("spawn-added", f"now spawns one more `{name}`")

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
        receiver = self._new.spec.machine_at(machine)
        return any(
            t.targets or any(b.sets or b.sends or b.raises or b.spawns for b in t.blocks)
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


def _start_of(spec: Spec, born: Newborn) -> tuple[dict[str, Value], set[str]]:
    """Its data, and those of the names that a spawn may set."""
    machine = spec.machines[born.machine]
    values = {variable.name: born.data[variable.index] for variable in machine.variables}
    return values, {variable.name for variable in spec.given(machine)}


def _is_felt(spec: Spec, name: str) -> bool:
    """Whether one more instance can make a difference to any other."""
    terms = (term for machine in spec.machines.values() for term in machine.terms())
    return any(block.sends or block.spawns for block in spec.machines[name].blocks) or any(
        part.machine == name and part.is_ranged for term in terms for part in term.walk()
    )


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
    for other in spec.machines.values():
        for part in (part for term in other.terms() for part in term.walk()):
            if (part.kind, part.machine) == ("variable", own.name) and (
                other is not own or part.is_ranged
            ):
                found[own.variables[part.value].name] = f"`{other.name}`"
    return found


def _instead(value: object, was: object) -> str:
    return f"{show_value(value)}, not {show_value(was)}"
