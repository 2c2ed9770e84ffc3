"""From a path of states to steps that a person can read and a script that the executor can run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ...spec.model.definition import Value
from ...spec.model.durations import format_duration
from ...spec.model.script import Line, Script
from ...spec.semantics.chart import Message
from ...spec.semantics.exploration import Assumption
from ...spec.semantics.step import Step
from ..clocks.clocks import Bound
from ..clocks.schedule import NO_REPEATS, Repeats, schedule
from ..report import Trace, TraceStep
from ..world.actions import (
    ChannelAction,
    CompareOrders,
    DeliverCopy,
    DeliverMessage,
    FireDeadline,
    LoseMessage,
    SendDirectly,
    SendMessage,
    StartMachine,
    TakeAlways,
    WorldAction,
)
from ..world.channels import Buffer, Channel
from ..world.intervals import example
from ..world.moves import Dequeue, Enqueue, Move
from ..world.world import Run, World, WorldState
from .numbers import OrderNumbers

_WISHES = (3600, 1, 10 * 365 * 86400)  # tried in turn for a deadline that an input sets


class _Sent(NamedTuple):
    message: Message
    channel: Channel
    serial: int  # its place in the channel's order of sending
    step: int
    version: int


def narrate(
    world: World, run: Run, ending: Sequence[Bound] = (), repeats: Repeats = NO_REPEATS
) -> Trace | None:
    """None if no clock allows it. At its end, time passes until the clocks meet `ending`."""
    run = [(move, state) for move, state in run if not isinstance(move.action, CompareOrders)]
    moves = [move for move, _ in run]
    deadlines = (d for m in world.spec.machines.values() for s in m.states for d in s.deadlines)
    wishes = _WISHES if any(d.variable is not None for d in deadlines) else (1,)
    for wish in wishes:
        if (times := schedule(world, run, wish, ending, repeats)) is not None:
            break
    else:
        return None
    narrator = _Narrator(world, wish)
    for number, ((move, state), at) in enumerate(zip(run, times, strict=False), 1):
        narrator.tell(move, state, at)
        if repeat := repeats.get(number):
            narrator.repeat(moves[number - repeat.steps : number], repeat.times)
    narrator.numbers.fill_in()
    if until := times[-1] if run and times[-1] > times[-2] else None:
        narrator.lines.append(Line(until))
    assumes = (a.subject for move in moves for a in move.assumed if a.kind == "value")
    relay = not any(process.outbound for process in world.processes.values())
    script = Script(tuple(narrator.lines), narrator.inputs, relay, narrator.first_guards)
    return Trace(
        tuple(narrator.steps),
        tuple(dict.fromkeys(assumes)),
        script,
        tuple(narrator.inputs.items()),
        tuple(narrator.start.items()),
        until,
    )


def told_alone(
    world: World, before: WorldState, move: Move, after: WorldState
) -> tuple[TraceStep, Line]:
    """One step, whatever came before it. Its line has a `key` and a `seen` only to say so."""
    narrator = _Narrator(world, 1)
    narrator.begin_at(before)
    narrator.tell(move, after, 0)
    step = narrator.steps[0] if narrator.steps else TraceStep("start", move.action.process.name)
    line = narrator.lines[0] if narrator.lines else Line(guards=narrator.first_guards)
    return step, line._replace(at=None)


def kind_of(action: WorldAction) -> str:
    """As a trace calls it."""
    match action:
        case StartMachine():
            return "start"
        case FireDeadline():
            return "deadline"
        case TakeAlways():
            return "always"
        case SendMessage():
            return "send"
        case SendDirectly() | DeliverMessage():
            return "deliver"
        case DeliverCopy():
            return "redeliver"
        case LoseMessage():
            return "lose"
        case CompareOrders():
            return "compare"


class _Narrator:
    """Follows each message from its sending, which gives it its key, its `seen` and its number."""

    def __init__(self, world: World, wish: float) -> None:
        self.steps: list[TraceStep] = []
        self.lines: list[Line] = []
        self.inputs: dict[str, Value] = {}
        self.start: dict[str, tuple[str, ...]] = {}
        self.first_guards: dict[str, bool] = {}
        self._world, self._wish = world, wish
        self.numbers = OrderNumbers()
        self._buffers: dict[Buffer, list[_Sent]] = {buffer: [] for buffer in world.buffers}
        self._keys: dict[tuple[Channel, int], str] = {}
        self._versions = Counter[str]()

    def begin_at(self, state: WorldState) -> None:
        for buffer, channel in self._world.buffers.items():
            for message, _, tag in state.buffers[buffer.number]:
                origin = channel.origins[tag.origin] if channel.origins else channel
                self._buffers[buffer].append(_Sent(message, origin, 0, 0, 0))

    def tell(self, move: Move, after: WorldState, at: float) -> None:
        action, step = move.action, move.step
        sent = self._message(action, move) if isinstance(action, ChannelAction) else None
        if step:
            self._script(move, sent, at)
            self._versions[action.process.name] += move.versions
            if sent and sent.channel.is_ordered and not move.superseded:
                self.numbers.arrive(sent.channel, sent.serial, step.outcome.ok)
        if isinstance(action, StartMachine) and not action.process.is_instance:
            self._note_start(move)
            self._follow(move, sent, after, -1)
        elif not isinstance(action, StartMachine) or (step and _is_worth_telling(step)):
            recalled = tuple(replace(offer, at=at) for offer in self._recalled(move, after))
            told = replace(self._step(move, sent, after), recalled=recalled, at=at)
            self._follow(move, sent, after, len(self.steps))
            self.steps.append(told)

    def repeat(self, moves: Sequence[Move], times: int) -> None:
        """The script needs no line for them: the executor fires each deadline that is due."""
        self.steps[-1] = replace(self.steps[-1], repeats=(len(moves), times))
        for move in moves:
            self._versions[move.action.process.name] += move.versions * times

    def _follow(self, move: Move, sent: _Sent | None, after: WorldState, number: int) -> None:
        """Do to our own buffers what step `number` does to the world's."""
        for effect in move.effects:
            held, channel = self._buffers[effect.buffer], self._world.buffers[effect.buffer]
            if isinstance(effect, Dequeue):
                del held[effect.place]
            elif isinstance(effect, Enqueue) and sent and (channel.outside or channel.origins):
                held.append(sent)
            elif isinstance(effect, Enqueue):
                for entry in effect.entries:
                    held.append(
                        _Sent(entry.message, channel, self.numbers.send(channel), number, 0)
                    )
        copy = move.leaves_copy
        if copy and sent and after.buffers[copy.buffer.number] == (copy.entry,):
            self._buffers[copy.buffer] = [sent]

    def _recalled(self, move: Move, after: WorldState) -> tuple[TraceStep, ...]:
        deferred = move.action.process.deferred
        kept = list(self._buffers[deferred.queue]) if deferred and deferred.queue else []
        answered = (offer for offer in move.recalled if offer.effects)
        return tuple(self._step(offer, kept.pop(offer.kept_at or 0), after) for offer in answered)

    def _note_start(self, move: Move) -> None:
        process = move.action.process
        assert move.before and move.step
        self.start[process.name] = tuple(process.chart.keys(move.step.after.active))
        self.start |= {new.address: self._first_keys(new.address) for new in move.step.spawned}
        for variable in (v for v in process.machine.variables if v.is_input):
            name = self._world.spec.qualified(process.machine, variable.name)
            self.inputs[name] = example(move.before.data[variable.index], self._wish)

    def _first_keys(self, address: str) -> tuple[str, ...]:
        chart = self._world.processes[address].chart
        return tuple(chart.keys(chart.start.after))

    def _message(self, action: ChannelAction, move: Move) -> _Sent:
        channel = action.channel
        match action:
            case SendDirectly() | SendMessage():
                assert move.message
                serial, version = self.numbers.send(channel), self._versions[action.process.name]
                return _Sent(move.message, channel, serial, len(self.steps), version)
            case DeliverMessage() | LoseMessage():
                assert channel.queue
                return self._buffers[channel.queue][action.place]
            case DeliverCopy():
                assert channel.copy
                return self._buffers[channel.copy][0]

    def _payload(self, sent: _Sent) -> dict[str, Value]:
        payload = {name: example(value, self._wish) for name, value in sent.message.payload}
        if sent.channel.is_ordered:
            self.numbers.fill_in_later(payload, sent.channel, sent.serial)
        return payload

    def _key(self, action: ChannelAction, sent: _Sent) -> str:
        """A resend repeats its key. A copy of a keyed message is `rekeyed`, or there is none."""
        new = f"m{len(self.lines) + 1}"
        if isinstance(action, DeliverCopy):
            return new
        return self._keys.setdefault((sent.channel, sent.serial), new)

    def _script(self, move: Move, sent: _Sent | None, at: float) -> None:
        action, qualified = move.action, move.action.process.chart.qualified
        guards = {qualified(a.subject): True for a in move.assumed if a.kind == "guard" and a.holds}
        last = self.lines[-1] if self.lines else None
        if sent and isinstance(action, ChannelAction):
            name, channel = sent.message.event, action.channel
            key = self._key(action, sent) if name in channel.keyed else None
            seen = sent.version if name in channel.fenced else None
            payload = self._payload(sent)
            event, by = action.process.chart.qualified(name), channel.sender or channel.actor
            self.lines.append(Line(at, event, by, key, seen, payload, guards))
        elif isinstance(action, FireDeadline) and not (
            last and last.event is None and last.at == at
        ):
            self.lines.append(Line(at, guards=guards))
        elif last:  # it follows from the line before
            self.lines[-1] = last._replace(guards={**last.guards, **guards})
        else:
            self.first_guards |= guards

    def _step(self, move: Move, sent: _Sent | None, after: WorldState) -> TraceStep:
        action, step, process = move.action, move.step, move.action.process
        active = (move.before or after.processes[process.number].machine).active
        told = TraceStep(
            kind_of(action),
            process.name,
            event=action.deadline.text if isinstance(action, FireDeadline) else None,
            position=process.machine.states[max(active)].position,
        )
        if sent and isinstance(action, ChannelAction):
            told = replace(
                told,
                event=sent.message.event,
                by=action.channel.actor,
                sender=action.channel.name,
                payload=self._payload(sent),
                stale=move.stale or move.superseded,
                sent_at=None if isinstance(action, SendDirectly | SendMessage) else sent.step,
            )
        if step is None:
            return told
        taken = step.chosen or [t for microstep in step.microsteps for t in microstep.transitions]
        return replace(
            told,
            outcome=step.outcome.value if sent or step.error else None,
            source=tuple(process.chart.keys(active)),
            target=tuple(process.chart.keys(step.after.active)),
            actions=step.actions,
            guards={a.subject: a.holds for a in move.assumed if a.kind == "guard"},
            assumes=tuple(_in_words(a) for a in move.assumed if a.kind != "guard"),
            sends=tuple(f"{to}.{message.event}" for to, message in step.sends),
            spawns=tuple(each.address for each in step.spawned),
            taken=tuple(
                process.numbered[t]
                for each in step.microsteps
                for t in each.transitions
                if t in process.numbered
            ),
            failed=move.failed,
            position=taken[0].position if taken else told.position,
        )


def _is_worth_telling(start: Step) -> bool:
    """That of an instance. Most only enter their first states."""
    return bool(
        start.actions or start.sends or start.spawned or start.error or start.microsteps[1:]
    )


def _in_words(assumption: Assumption) -> str:
    kind, subject, holds = assumption
    if kind == "within":
        return f"{'within' if holds else 'after'} {format_duration(subject[1])}"
    return str(subject)
