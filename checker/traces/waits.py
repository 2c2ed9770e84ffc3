"""Who waits for whom, once the guaranteed steps after a trace have been taken."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from ...spec.model.definition import ANYONE, HandlerKind, State, Term, Transition
from ..report import Wait, Waiter
from ..world.channels import Channel
from ..world.process import Life, Process
from ..world.world import World, WorldState

Onward = Callable[[WorldState], Iterable[WorldState]]  # where a guaranteed step leads

_MOST_STEPS = 200
_MOST_WAITS = 8
_MOST_REASONS = 3  # for one of them


def waits_after(
    world: World, witness: WorldState, processes: Sequence[Process], onward: Onward
) -> tuple[Wait, ...]:
    """Those of `processes`, then of whatever they wait for."""
    rest = _Rest(world, _settled(witness, onward))
    places = [place for process in processes for place in rest.places(process)]
    waits: list[Wait] = []
    for place in places:  # it grows as we go
        if len(waits) < _MOST_WAITS and (wait := rest.wait(place)):
            waits.append(wait)
            places += (other for other in wait.on if other not in places)
    return tuple(waits)


def _settled(state: WorldState, onward: Onward) -> WorldState:
    """Where guaranteed steps lead, until they only go round in circles."""
    seen = {state}
    for _ in range(_MOST_STEPS):
        if (fresh := next((there for there in onward(state) if there not in seen), None)) is None:
            break
        seen.add(state := fresh)
    return state


class _Rest:
    def __init__(self, world: World, state: WorldState) -> None:
        self._world = world
        self._active: dict[Waiter, tuple[Process, State]] = {}
        for process in world.processes.values():
            own = state.processes[process.number]
            active = () if own.life is Life.ABSENT else own.machine.active
            for leaf in (process.machine.states[index] for index in sorted(active)):
                if leaf.is_leaf:
                    self._active[Waiter(process.name, leaf.key)] = process, leaf

    def places(self, process: Process) -> list[Waiter]:
        return [place for place in self._active if place.machine == process.name]

    def wait(self, place: Waiter) -> Wait | None:
        process, leaf = self._active[place]
        ways = [t for t in process.table.ways_out[leaf.index] if not t.kind.is_fallback]
        reasons = dict(reason for t in ways for reason in self._reasons(place, t))
        if not reasons:
            return None
        text = f"{self._name(place)} waits for {'; or for '.join([*reasons][:_MOST_REASONS])}"
        return Wait(place, text, tuple(dict.fromkeys(p for on in reasons.values() for p in on)))

    def _reasons(self, place: Waiter, t: Transition) -> Iterator[tuple[str, list[Waiter]]]:
        """What `t` is waiting for, in words, with the parts that could bring it about."""
        process, leaf = self._active[place]
        channels = [
            channel
            for channel in process.inbound
            if t.kind is HandlerKind.ON
            and any(process.machine.matches(t.event, event) for event in channel.named)
            and process.chart.fits(t, t.event, channel.actor)
        ]
        answers = process.machine.dialect.answers if process.machine.dialect else ()
        if t.when and any(term.text in answers for term in t.when.term.walk()):
            yield f"`{t.event}`, but its actor has answered already", []
            return
        is_offered = not channels or any(c.outside and c.dependable for c in channels)
        if t.when and is_offered:
            holders = [p for p in self._active if p != place and self._decides(p, t.when.term)]
            cause = (
                f", which depends on {self._names(holders)}" if holders else ", which does not hold"
            )
            yield f"`{t.when.text}`{cause}", holders
            return
        for channel in channels:
            if channel is process.failures:
                yield f"`{t.event}`, which comes only if an action fails", []
            elif not channel.outside:
                if self.places(self._world.processes[channel.name]):
                    yield self._from_machine(channel, t.event)
            elif not channel.dependable and (channel.facts or not process.table.is_end(leaf)):
                who = "" if channel.actor == ANYONE else f" from {channel.actor}"
                doubt = "which may be lost" if channel.loses else "which a person may never send"
                yield f"`{t.event}`{who}, {doubt}", []

    def _from_machine(self, channel: Channel, event: str) -> tuple[str, list[Waiter]]:
        sender = self._world.processes[channel.name]
        places = self.places(sender)
        has_ended = all(sender.table.is_end(self._active[place][1]) for place in places)
        where = ", ".join(place.state for place in places)
        text = f"`{event}` from {sender.name}, which {'rests' if has_ended else 'is'} in {where}"
        return text, [] if has_ended else places

    def _decides(self, place: Waiter, condition: Term) -> bool:
        """Whether the region of `place` has a state that `condition` reads, or sets its data."""
        process, leaf = self._active[place]
        states = process.machine.states
        scopes = [states[index] for index in (leaf.index, *leaf.ancestors)]
        region = next((s for s in scopes[:-1] if states[s.parent].parallel), scopes[-1])
        read = [term for term in condition.walk() if term.machine == process.machine.name]
        if any(term.kind == "state" and region.holds(term.value) for term in read):
            return True
        variables = {term.value for term in read if term.kind == "variable"}
        inside = states[region.index : region.last + 1]
        blocks = [block for state in inside for block in (*state.entry, *state.exit)]
        blocks += (block for state in inside for t in state.transitions() for block in t.blocks)
        return any(variable.index in variables for block in blocks for variable, _ in block.sets)

    def _name(self, place: Waiter) -> str:
        return self._active[place][0].chart.qualified(place.state)

    def _names(self, places: list[Waiter]) -> str:
        return " and ".join(map(self._name, places))
