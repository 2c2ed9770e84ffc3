"""Instances of one machine are interchangeable, and so are the senders of one `count`.

States that differ only in how those are numbered have one form here: that in which the members of
each group stand in the order of what they hold.
"""

from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from functools import cache
from math import factorial, inf, prod
from typing import NamedTuple

from .channels import Channel
from .moves import InFlight
from .process import Life, Process
from .world import Queue, World, WorldState

Member = tuple[str, int]  # a machine or an actor, and a number from 0
_FIRST = (-inf,)
_LAST = (inf,)  # `spawn` takes the first free place, so the free ones stay behind


class _Ends(NamedTuple):
    """What a channel is, whichever members it lies between."""

    kind: Hashable
    receiver: Member
    sender: Member


class _Group(NamedTuple):
    name: str
    processes: Sequence[Process]  # none, for senders
    buffers: list[list[int]]  # those of each member, in one order
    shared: list[list[int]]  # those that it has with a member of some group, in no order


def has_symmetry(world: World) -> bool:
    if any(process.goes_by_age for process in world.instances):
        return False
    return any(len(p.kin) > 1 for p in world.instances) or any(c.number > 1 for c in world.channels)


class Symmetry:
    def __init__(self, world: World, followed: Collection[str] = ()) -> None:
        """The first instance of each `followed` machine keeps its number."""
        self._world, self.followed = world, followed
        self._ends = {
            c: self._ends_of(c) for c in dict.fromkeys((*world.channels, *world.buffers.values()))
        }
        self._channels = {ends: channel for channel, ends in self._ends.items()}
        sizes = Counter[str]()
        members = [_member(process) for process in world.processes.values()]
        for name, number in (*members, *(ends.sender for ends in self._ends.values())):
            sizes[name] = max(sizes[name], number + 1)
        self._sizes = {name: size for name, size in sizes.items() if size > 1}
        self._groups = [self._group(name, size) for name, size in self._sizes.items()]
        self.order = prod(map(factorial, self._sizes.values()))
        self._kept = [(b.number, c) for b, c in world.buffers.items() if c.origins]
        self._ranks: dict[Hashable, int] = {}
        self._rank_of_queue = cache(lambda queue: self._rank(tuple(map(_unsigned, queue))))
        self._plan = cache(self._new_plan)
        self._resigned = cache(self._signed_anew)

    def plain(self, state: WorldState) -> WorldState:
        """The form that stands for all like it."""
        if self._world.starting(state):
            return state  # they start in the order of their numbers
        for group in self._groups:
            marks = self._marks(group, state)
            order = tuple(sorted(range(len(marks)), key=marks.__getitem__))
            if plan := self._plan(group.name, order):
                state = self._renumbered(state, group.name, order, *plan)
        return state

    def likes(self, state: WorldState) -> int:
        """How many states it stands for."""
        if self._world.starting(state):
            return 1
        tallies = (
            Counter(m for m in self._marks(g, state) if m not in (_FIRST, _LAST))
            for g in self._groups
        )
        return prod(factorial(t.total()) // prod(map(factorial, t.values())) for t in tallies)

    def _marks(self, group: _Group, state: WorldState) -> list[tuple[float, ...]]:
        """For each member, all that the state holds of it."""
        queues = [self._rank_of_queue(queue) if queue else -1 for queue in state.buffers]
        marks: list[tuple[float, ...]] = []
        for number, own in enumerate(group.buffers):
            mark: list[float] = [queues[buffer] for buffer in own]
            mark += sorted([queues[buffer] for buffer in group.shared[number]])
            if group.processes:
                process = group.processes[number]
                held = state.processes[process.number]
                if held.life is Life.ABSENT and not process.is_made_on_demand:
                    marks.append(_LAST)
                    continue
                mark.insert(0, self._rank(held))
            for buffer, channel in self._kept:
                senders = (
                    self._ends[channel.origins[tag.origin]].sender
                    for *_, tag in state.buffers[buffer]
                )
                mark.append(
                    sum(
                        1 << n for n, sender in enumerate(senders) if sender == (group.name, number)
                    )
                )
            marks.append(tuple(mark))
        return [_FIRST, *marks[1:]] if group.name in self.followed else marks

    def _rank(self, held: Hashable) -> int:
        return self._ranks.setdefault(held, len(self._ranks))

    def _renumbered(
        self,
        state: WorldState,
        name: str,
        order: tuple[int, ...],
        processes: list[int],
        buffers: list[int],
    ) -> WorldState:
        queues = [state.buffers[number] for number in buffers]
        for buffer, channel in self._world.buffers.items():
            if queue := queues[buffer.number]:
                if channel.origins:
                    queues[buffer.number] = tuple(
                        self._kept_anew(e, channel, name, order) for e in queue
                    )
                elif queue[0].message.origin:
                    queues[buffer.number] = self._resigned(queue, channel.sender)
        own = tuple([state.processes[number] for number in processes])
        return WorldState(state.started, own, tuple(queues))

    def _new_plan(self, name: str, order: tuple[int, ...]) -> tuple[list[int], list[int]] | None:
        """For each process and each buffer, the one whose place it takes."""
        if order == tuple(range(len(order))):
            return None
        world = self._world
        processes = [
            (p.kin[order[_member(p)[1]]] if p.machine.name == name else p).number
            for p in world.processes.values()
        ]
        buffers = []
        for buffer, channel in world.buffers.items():
            kind, *members = self._ends[channel]
            source = self._channels[_Ends(kind, *(_moved(m, name, order) for m in members))]
            found = source.copy if buffer is channel.copy else source.queue
            assert found
            buffers.append(found.number)
        return processes, buffers

    def _signed_anew(self, queue: Queue, origin: str | None) -> Queue:
        return tuple(
            entry._replace(message=entry.message._replace(origin=origin)) for entry in queue
        )

    def _kept_anew(
        self, entry: InFlight, deferred: Channel, name: str, order: tuple[int, ...]
    ) -> InFlight:
        """A deferred message names the channel that it came by."""
        kind, receiver, sender = self._ends[deferred.origins[entry.tag.origin]]
        inverse = tuple(map(order.index, range(len(order))))
        channel = self._channels[_Ends(kind, receiver, _moved(sender, name, inverse))]
        message = entry.message._replace(origin=entry.message.origin and channel.sender)
        return InFlight(
            message, entry.age, entry.tag._replace(origin=deferred.origins.index(channel))
        )

    def _ends_of(self, channel: Channel) -> _Ends:
        receiver = self._world.receiver(channel)
        kind = channel.outside, channel is receiver.failures, channel is receiver.deferred
        if channel.sender:
            return _Ends(kind, _member(receiver), _member(self._world.processes[channel.sender]))
        return _Ends(kind, _member(receiver), (channel.actor * channel.outside, channel.number - 1))

    def _group(self, name: str, size: int) -> _Group:
        group = _Group(
            name,
            self._world.kin.get(name, ()),
            [[] for _ in range(size)],
            [[] for _ in range(size)],
        )
        for buffer, channel in self._world.buffers.items():
            _, receiver, sender = self._ends[channel]
            for own, other in ((receiver, sender), (sender, receiver)):
                if own[0] == name:
                    (group.shared if other[0] in self._sizes else group.buffers)[own[1]].append(
                        buffer.number
                    )
        return group


def _member(process: Process) -> Member:
    return process.machine.name, process.kin.index(process)


def _moved(member: Member, name: str, order: tuple[int, ...]) -> Member:
    return (name, order[member[1]]) if member[0] == name else member


def _unsigned(entry: InFlight) -> InFlight:
    """Without what tells which member sent it."""
    return InFlight(entry.message._replace(origin=None), entry.age, entry.tag._replace(origin=0))
