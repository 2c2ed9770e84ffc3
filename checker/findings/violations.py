"""The findings that one move, or one state, shows by itself."""

from collections.abc import Iterator
from typing import NamedTuple

from ...spec.model.definition import ROOT, HandlerKind, Spec, Term, junction
from ...spec.model.terms import over, own_machines
from ...spec.problems import Position
from ...spec.semantics.nesting import concurrent
from ...spec.semantics.outcomes import Outcome
from ...spec.semantics.step import EndlessLoopError, OutOfRangeError, Step
from ..world.actions import ChannelAction, DeliverCopy, DeliverMessage
from ..world.channels import Channel
from ..world.moves import ACCEPTED, Move
from ..world.process import Process

STEP_CODES = ("out-of-range", "endless-loop")
DELIVERY_CODES = (
    "fact-dropped", "stale-applied", "duplicate-applied", "duplicate-refused", "edit-not-fenced",
)  # fmt: skip


def violations(move: Move) -> Iterator[tuple[str, str]]:
    """The code and the subject of each, those of the deferred messages that it recalls too."""
    yield from _own_violations(move)
    for offer in move.recalled:
        yield from _own_violations(offer)


def culprit(move: Move, code: str, subject: str) -> Move:
    """The move itself, or the offer of a deferred message in it, that has a violation."""
    return next(part for part in (move, *move.recalled) if (code, subject) in _own_violations(part))


def is_to_be_resent(move: Move) -> bool:
    """Whether it is a refusal that an `until_ok` sender does not take for an answer."""
    if not isinstance(move.action, DeliverMessage) or move.kept_at is not None:
        return False
    return move.action.channel.retries and move.step is not None and not move.step.outcome.ok


def _own_violations(move: Move) -> Iterator[tuple[str, str]]:
    action, step = move.action, move.step
    if move.endings:
        yield "order-matters", move.endings[0].messages[1].event
    if step is None:
        return
    if isinstance(step.error, OutOfRangeError):
        yield "out-of-range", step.error.name
    elif step.error:
        yield "endless-loop", loop_of(action.process, step.error)[0]
    if move.message is None:
        return
    assert isinstance(action, ChannelAction)
    event = move.message.event
    if isinstance(action, DeliverCopy):
        if not step.outcome.ok and move.kept_at is None:  # for a kept copy, the sender had an ok
            yield "duplicate-refused", event
        elif _acts(move, step) or any(to != _sending_machine(action) for to, _ in step.sends):
            yield "duplicate-applied", event
    elif step.outcome is Outcome.APPLIED:
        takes_on = any(t.kind is HandlerKind.ON for t in step.chosen)
        if move.stale and takes_on and (_acts(move, step) or step.sends):
            yield "stale-applied", event
        if move.edited:
            yield "edit-not-fenced", event
    elif is_turned_away(move, step) and is_fact(action.process, action.channel, event):
        yield "fact-dropped", event


def is_turned_away(move: Move, step: Step) -> bool:
    return step.outcome not in ACCEPTED and not is_to_be_resent(move)


def _acts(move: Move, step: Step) -> bool:
    """Whether it has an effect other than to send."""
    return bool(step.moved or step.actions or step.spawned or step.raised or move.changes_data)


def _sending_machine(action: DeliverCopy) -> str | None:
    """A reply to it is harmless to repeat, or else shows up there."""
    return None if action.channel.outside else action.channel.name


class ConcurrentPair(NamedTuple):
    """An illegal pair of states that could be active at once. Any other is about the table."""

    names: tuple[str, str]
    both: Term
    position: Position
    condition: Term  # `both`, of any instances

    @property
    def subject(self) -> str:
        return " & ".join(self.names)


def concurrent_pairs(spec: Spec) -> Iterator[ConcurrentPair]:
    for (machine, a), (other, b), position in spec.illegal:
        if machine.name != other.name or concurrent(machine.states, a.index, b.index):
            names = spec.qualified(machine, a.key), spec.qualified(other, b.key)
            parts = (
                Term("state", s.key, (), m.name, s.index) for m, s in ((machine, a), (other, b))
            )
            both = condition = junction("and", parts)
            for many in dict.fromkeys(m.name for m in (machine, other) if m.many):
                wholes = [both] if machine is other else condition.parts
                condition = junction(
                    "and", (over("any", many, p) if many in own_machines(p) else p for p in wholes)
                )
            yield ConcurrentPair(names, both, position, condition)


def is_fact(process: Process, channel: Channel, name: str) -> bool:
    event = process.chart.event(name)
    return channel is process.failures or bool(event and event.name in channel.facts)


def loop_of(process: Process, error: EndlessLoopError) -> list[str]:
    sources = {t.source for t in error.transitions} or {ROOT}  # the start takes no transition
    return [process.machine.states[source].key for source in sorted(sources)]
