"""The world that the check explores: a definition's machines, its senders and their channels."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from typing import Any

from ..spec.instance import Charts
from ..spec.model import Spec
from .channels import Age, Channel, channels, failure_channel, in_flight
from .local import Lens, Member
from .rows import Ask, Row, Rows, Trigger, tabulate
from .slots import FULL, Slot, State
from .values import Values


class World:
    def __init__(self, spec: Spec, assume: frozenset[str], limit: int) -> None:
        self.spec, self.values, charts = spec, Values(spec), Charts(spec)
        self.members = {
            name: Member(c, i, self.values) for i, (name, c) in enumerate(charts.items())
        }
        self.slots: list[Slot[Any]] = [member.slot for member in self.members.values()]
        self.channels = list(channels(charts, assume, limit))
        for channel in self.channels:
            if not channel.outside:
                self.members[channel.actor].outbound[channel.chart.machine.name] = channel
        for member in self.members.values():
            if member.machine.error_events:
                member.failures = failure_channel(member.chart, limit)
                self.channels.append(member.failures)
        self._trigger = cache(Trigger)
        self.starts = [Trigger("start", member) for member in self.members.values()]
        self.watchers = [
            Trigger("always", m) for m in self.members.values() if m.chart.watches_peers
        ]
        # The triggers that hold in every state, and those that the value of a channel's slot gives.
        self.standing = [
            Trigger("deadline", m) for m in self.members.values() if m.chart.has_deadlines
        ]
        self.carriers: dict[int, Channel] = {}
        for channel in self.channels:
            self._connect(channel)
        self.triggers = cache(self._triggers)
        self.lens = cache(self._lens)

    def unstarted(self) -> Iterator[State]:
        empty = (0,) * (len(self.slots) - len(self.members))
        inputs = product(*(member.unstarted() for member in self.members.values()))
        return (locals_ + empty for locals_ in inputs)

    def is_started(self, state: State) -> bool:
        slot = self.starts[-1].member.slot
        return slot.values[state[slot.index]].started

    def moves(self, state: State) -> list[tuple[Row, Sequence[State]]]:
        """Each row that is enabled, with the states that it leads to: none, if it is held back."""
        if not self.is_started(state):
            slots = ((t, t.member.slot) for t in self.starts)
            return self._apply(
                [next(t for t, s in slots if not s.values[state[s.index]].started)], state
            )
        moves = self._apply(self.watchers, state) if self.watchers else []
        if any(row.urgent and targets for row, targets in moves):
            return moves
        triggers = self.standing.copy()
        for index in self.carriers:
            triggers += self.triggers(index, state[index])
        return moves + self._apply(triggers, state)

    def branch(self, trigger: Trigger, local: int, ask: Ask, peer_local: int) -> Rows:
        """The rows that `ask` stands for when the other machine is in `peer_local`."""
        glimpse = self.lens(trigger.member, ask.machine).glimpse(peer_local)
        if glimpse not in ask.branches:
            ask.branches[glimpse] = tabulate(trigger, local, (*ask.known, (ask.machine, glimpse)))
        return ask.branches[glimpse]

    def _apply(self, triggers: list[Trigger], state: State) -> list[tuple[Row, Sequence[State]]]:
        moves: list[tuple[Row, Sequence[State]]] = []
        for trigger in triggers:
            home = trigger.member.slot.index
            local = state[home]
            if (rows := trigger.rows.get(local)) is None:
                rows = trigger.rows[local] = tabulate(trigger, local)
            while isinstance(rows, Ask):
                rows = self.branch(
                    trigger, local, rows, state[self.members[rows.machine].slot.index]
                )
            for row in rows:
                target, fork, held = list(state), None, False
                target[home] = row.after
                for op in row.ops:
                    values = op[state[op.index]]
                    target[op.index] = values[0]
                    held = held or values[0] == FULL
                    if len(values) > 1:  # only the one copy that a step may leave is a choice
                        fork = op.index, values[1]
                targets = [] if held else [tuple(target)]
                if fork and not held:
                    target[fork[0]] = fork[1]
                    targets.append(tuple(target))
                moves.append((row, targets))
        return moves

    def _connect(self, channel: Channel) -> None:
        def new_slot() -> Slot[Any]:
            self.carriers[len(self.slots)] = channel
            slot: Slot[Any] = Slot(len(self.slots))
            self.slots.append(slot)
            slot.number(())
            return slot

        member = self.members[channel.chart.machine.name]
        member.inbound.append(channel)
        if channel.capacity:
            channel.queue = new_slot()
        else:
            self.standing.append(Trigger("send", member, channel))
        if "twice" in channel.faults and len(channel.keyed) < len(channel.events):
            channel.copy = new_slot()

    def _triggers(self, index: int, number: int) -> list[Trigger]:
        channel, queue = self.carriers[index], self.slots[index].values[number]
        member, make = self.members[channel.chart.machine.name], self._trigger
        if self.slots[index] is channel.copy:
            return [make("redeliver", member, channel, 0, m, age is Age.STALE) for m, age in queue]
        ready = queue if "unordered" in channel.faults else queue[:1]
        found = [
            make("deliver", member, channel, i, m, age is Age.STALE)
            for i, (m, age) in enumerate(ready)
        ]
        if channel.outside and len(queue) < channel.capacity:
            found.append(
                make("send", member, channel, 0, None, False, in_flight(queue, channel.fenced))
            )
        if "lost" in channel.faults:
            found += [make("lose", member, channel, i) for i in range(len(queue))]
        return found

    def _lens(self, reader: Member, machine: str) -> Lens:
        return Lens(self.members[machine], reader.reads())
