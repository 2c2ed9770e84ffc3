"""The channels of a definition, and what each fault means for one."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple, assert_never

from ...spec.model.definition import Block, Event, Fault, HandlerKind, Machine, Trait, Transition
from ...spec.semantics.chart import Chart
from ...spec.semantics.nesting import EntrySet, domain
from ...spec.semantics.senders import Senders, handlers_of
from .tags import PLAIN, Rank, Tag

FAILURES = "a failed action"  # the name of the channel by which a machine hears of them
_DELAYS = (Fault.LATE, Fault.UNORDERED)


class Buffer(NamedTuple):
    """A place in the world's state for messages: a channel's queue, or its copy."""

    number: int
    capacity: int


class Channel:
    """The way from one sender to one machine.

    Its messages in flight wait in `queue`; with none, sending and arriving are one step. A sender
    that resends also has `copy`, which holds one message that may arrive again at any time.
    """

    def __init__(
        self,
        actor: str,
        name: str,
        chart: Chart,
        events: Iterable[Event],
        faults: frozenset[Fault],
        limit: int,
        outside: bool,
    ) -> None:
        """`name` is the actor, numbered if there are several. `chart` is at the far end."""
        self.actor, self.name, self.chart, self.events = actor, name, chart, tuple(events)
        self.faults, self.outside = faults, outside
        self.named = {event.name: event for event in self.events}
        self.facts = {e.name for e in self.events if chart.spec.trait(e, actor, "fact")}
        # An outside sender's events that need no move, its own moves, and the states with those.
        self.unsolicited: list[str] = []
        self.own_moves: set[Transition] = set()
        self.prompting: dict[str, frozenset[int]] = {}
        self.fenced, self.keyed = self._having("fenced"), self._having("keyed")
        self.capacity = 0 if outside else limit  # a machine is always at least late
        self.reorders = self.loses = False
        self.copied: frozenset[str] = frozenset()  # a key makes the copy of any other harmless
        self.at_once: frozenset[str] = frozenset()  # events that do not wait in the queue
        for fault in faults:
            match fault:
                case Fault.TWICE:
                    self.copied |= self.named.keys() - self.keyed
                case Fault.REKEYED:
                    self.copied = frozenset(self.named)
                case Fault.LATE:
                    self.capacity = max(self.capacity, limit if self.facts - self.fenced else 1)
                case Fault.UNORDERED:
                    self.capacity, self.reorders = limit, True
                case Fault.LOST:
                    self.loses = True
                case _:
                    assert_never(fault)
        declared = chart.spec.actors.get(actor)
        self.dependable = not self.loses and not (declared and declared.kind == "human")
        self.is_ordered = self.ties = self.retries = False  # what its sender promises
        self.max_delay: float | None = None
        self.sender: str | None = None  # the address of a machine or an instance that sends on it
        self.number = 1  # among the senders of an actor with a `count`
        self.origins: list[Channel] = []  # for the deferred messages: the channels they come by
        self.queue: Buffer | None = None  # the world numbers these two
        self.copy: Buffer | None = None

    def runs_ahead(self, event: str) -> bool:
        """Whether an outside sender has this in flight beside others. Facts wait for no answer."""
        return self.reorders or event in self.facts

    @property
    def notes_refusals(self) -> bool:
        """Whether it matters that a message waits to be resent: to later ones, or to the clock."""
        is_passed = not self.reorders and not (self.outside and self.capacity == 1)
        return self.retries and (is_passed or self.max_delay is not None)

    def note_promises(self) -> None:
        if declared := self.chart.spec.actors.get(self.actor):
            self.is_ordered, self.ties = bool(declared.ordered_by), declared.ties
            self.retries, self.max_delay = declared.until_ok, declared.max_delay

    def tags(self, buffer: Buffer) -> list[Tag]:
        """Those that a message can have in one of its buffers."""
        if self.origins:
            origins = enumerate(self.origins)
            return [
                Tag(is_copy=is_copy, origin=origin)
                for origin, channel in origins
                for is_copy in (False, True)[: 1 + bool(channel.copied)]
            ]
        overtaken = [Rank.LEVEL, Rank.BEHIND] if self.ties else [Rank.BEHIND]
        if buffer is self.copy:
            return list(map(Tag, overtaken)) if self.is_ordered else [PLAIN]
        is_overtaken = self.is_ordered and (self.reorders or self.notes_refusals)
        ranks = [Rank.AHEAD, *overtaken] if is_overtaken else [Rank.AHEAD]
        refusals = (False, True) if self.notes_refusals else (False,)
        return [Tag(rank, refused) for rank in ranks for refused in refusals]

    def note_motives(self, senders: Senders) -> None:
        self.unsolicited = [e.name for e in self.events if self.actor in senders.unsolicited(e)]
        for event in self.named:
            own = senders.moves(event, self.actor)
            self.own_moves.update(own)
            self.prompting[event] = self.chart.standing_in(own)

    def _having(self, trait: Trait) -> frozenset[str]:
        return frozenset(e.name for e in self.events if self.chart.needs(e, self.actor, trait))


def channels_to(
    chart: Chart,
    senders: Senders,
    charts: Iterable[Chart],
    assume: frozenset[Fault],
    limit: int,
    slack: int,
) -> Iterator[Channel]:
    """`assume` has the faults of the senders that declare none. Machines get `slack` more room.

    `charts` has one for each machine or instance that may send.
    """
    spec, machine = chart.spec, chart.machine
    declared = {name: a.delivery for name, a in spec.actors.items() if a.delivery is not None}
    workers = {action.actor for m in spec.machines.values() for action in m.actions.values()}
    for name, events in senders.outside_events().items():
        faults, at_once = declared.get(name, assume), frozenset[str]()
        actor = spec.actors.get(name)
        takes_time = actor and (actor.until_ok or actor.max_delay is not None)
        if faults.isdisjoint(_DELAYS) and (takes_time or any(event.echoes for event in events)):
            faults |= {Fault.LATE}
        elif faults.isdisjoint(_DELAYS) and name in workers and name not in declared:
            # The result of an action takes time, whatever else its sender sends.
            at_once = frozenset(e.name for e in events if not spec.trait(e, name, "fact"))
            if len(at_once) < len(events):
                faults |= {Fault.LATE}
        count = actor.count if actor else 1
        for number in range(1, count + 1):
            title = f"{name} {number}" if count > 1 else name
            channel = Channel(name, title, chart, events, faults, limit, True)
            channel.at_once, channel.number = at_once, number
            channel.note_motives(senders)
            channel.note_promises()
            yield channel
    for own in charts:
        name, sender = own.machine.name, own.machine
        sent = (s.event for b in sender.blocks for s in b.sends if s.machine == machine.name)
        if received := dict.fromkeys(filter(None, map(chart.event, sent))):
            faults, most = declared.get(name, assume), max(limit, _burst(sender, machine.name))
            channel = Channel(name, own.address, chart, received, faults, most + slack, False)
            channel.sender = own.address
            channel.note_promises()
            yield channel


def failure_channel(chart: Chart, limit: int) -> Channel:
    """The way by which a machine hears that one of its actions has failed."""
    machine = chart.machine
    failures = (machine.events[event] for event in sorted(machine.error_events))
    return Channel(machine.name, FAILURES, chart, failures, frozenset(), limit, False)


def deferral_channel(chart: Chart, inbound: list[Channel], limit: int) -> Channel | None:
    """Its queue holds the messages that a machine has deferred, if it can defer any."""
    if not any(t.kind is HandlerKind.DEFER for t in chart.machine.transitions):
        return None

    def is_deferred(event: Event) -> bool:
        return any(t.kind is HandlerKind.DEFER for t in handlers_of(chart, event.name))

    origins = [channel for channel in inbound if any(map(is_deferred, channel.events))]
    if not origins:
        return None
    events = dict.fromkeys(e for channel in origins for e in channel.events if is_deferred(e))
    channel = Channel(chart.machine.name, "deferred", chart, events, frozenset(), limit, False)
    channel.origins = origins
    return channel


def _burst(machine: Machine, to: str) -> int:
    """The most messages that one transition, with its exits and entries, sends to a machine."""
    states, most = machine.states, 0
    for t in machine.transitions:
        blocks: list[tuple[Block, ...]] = [t.blocks]
        if t.targets:
            inside, entry = domain(states, t, {}), EntrySet(states, {})
            entry.reach(t.targets, inside)
            left = (t.source, *states[t.source].ancestors)
            blocks += [states[s].exit for s in left if s > inside]
            blocks += [states[s].entry for s in entry.states]
        sends = (send for block in chain(*blocks) for send in block.sends)
        most = max(most, sum(send.machine == to for send in sends))
    return most
