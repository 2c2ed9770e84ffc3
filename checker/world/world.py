"""The world that the check explores: a definition's machines, its senders and their channels.

A state of the world holds each machine at rest, and the messages in each channel. The machines
start one by one, in the order of the file. From then on any action (`actions.py`) may come next
that its rule (`rules.py`) allows, with one exception: an `always` that another machine has
enabled is urgent, and goes before all else. A move that would overfill a queue is held back, which
keeps the world finite. So is one that would spawn more instances than its `many` has places for.

In a timed world a move that falls due cannot be held back, for that would stop the clock. Its queue
overflows instead: it takes no more, and what it has not taken is late for ever. So each run is
still one that unbounded queues allow.

The rules say what a move does as data (`moves.py`). This module applies that to one state at a
time, for small searches, traces and the fuzzer; `checker/commands` compiles the same rules for the
large searches.
"""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple, Self, assert_never

from ...spec.model.addresses import address_of
from ...spec.model.definition import Event, Fault, Spec, Term
from ...spec.model.terms import own_machines
from ...spec.semantics.chart import Chart
from ...spec.semantics.instance import Charts
from ...spec.semantics.outcomes import Outcome
from ...spec.semantics.step import MachineState, Step
from .actions import (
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
from .channels import Buffer, Channel, channels_to, deferral_channel, failure_channel
from .moves import Dequeue, Effect, Enqueue, GrowOlder, InFlight, Move, Overwrite, Retag
from .process import Life, Process, ProcessState
from .rules import attempt
from .state_view import StateView
from .values import Values
from .view import WorldView

Queue = tuple[InFlight, ...]
_MOST_REMEMBERED = 2**18  # lists of moves


class WorldState(NamedTuple):
    started: int  # how many of the machines have
    processes: tuple[ProcessState, ...]
    buffers: tuple[Queue, ...]
    overflowed: frozenset[Buffer] = frozenset()
    known: tuple[str, ...] = ()  # conditions that its unknown amounts meet
    passed: frozenset[tuple[int, int]] = frozenset()  # see `clocks/appointments.py`


Successors = list[tuple[Move, Sequence[WorldState]]]
Run = list[tuple[Move, WorldState]]  # each move, with the state that it leads to


class World:
    has_unknowns = False

    def __init__(
        self,
        spec: Spec,
        assume: frozenset[Fault],
        limit: int,
        slack: int = 0,
        is_timed: bool = False,
        spare: int = 0,
    ) -> None:
        """`assume` has the faults of the senders that declare none, and `limit` is --in-flight.
        The machines' own queues are `slack` longer, and each `many` is `spare` more.
        """
        self.assume, self.limit, self.slack, self.is_timed = assume, limit, slack, is_timed
        self.spec, self.values, self.spare = spec, self._values(spec), spare
        self.tick: Callable[[], None] = lambda: None  # for a search to time a long step by
        charts = list(_charts(spec, spare))
        self.processes = {c.address: Process(c, n, self.values) for n, c in enumerate(charts)}
        self.kin: dict[str, list[Process]] = {name: [] for name in spec.machines}
        for process in self.processes.values():
            process.kin = self.kin[process.machine.name]
            process.kin.append(process)
        self.machines = [kin[0] for kin in self.kin.values()]  # a process that stands for each
        self.instances = [process for process in self.processes.values() if process.is_instance]
        self.channels = [
            channel
            for process in self.processes.values()
            for channel in channels_to(process.chart, process.senders, charts, assume, limit, slack)
        ]
        for channel in self.channels:
            if channel.sender:
                self.processes[channel.sender].outbound[channel.chart.address] = channel
        for process in self.processes.values():
            if process.machine.error_events:
                process.failures = failure_channel(process.chart, limit + slack)
                self.channels.append(process.failures)
        self.buffers: dict[Buffer, Channel] = {}
        for channel in self.channels:
            self.receiver(channel).inbound.append(channel)
            channel.queue = self._buffer(channel, channel.capacity) if channel.capacity else None
            channel.copy = self._buffer(channel, 1) if channel.copied else None
        self.transit = dict(self.buffers)  # all but those of deferred messages
        for process in self.processes.values():
            if deferred := deferral_channel(process.chart, process.inbound, limit + slack):
                process.deferred, deferred.queue = deferred, self._buffer(deferred, limit + slack)
        self.watchers = [p for p in self.processes.values() if p.chart.watches_peers]
        self.turns = list(_turns(self.watchers))
        self._timed = [p for p in self.processes.values() if p.chart.has_deadlines]
        self._direct = [channel for channel in self.channels if not channel.queue]
        self._peers = {
            process: [peer.number for name in process.peers() for peer in self.kin[name]]
            for process in self.processes.values()
        }
        self._counted = {p: self._counted_by(p) for p in self.processes.values()}
        self._overflowing = frozenset(b for b, c in self.transit.items() if not c.outside)
        self._view = self.view()
        self._remembered: dict[object, list[Move]] = {}

    def varied(self, slack: int, is_timed: bool, more: int = 0) -> Self:
        """The same world, with other queues, another idea of time, or `more` instances."""
        return type(self)(self.spec, self.assume, self.limit, slack, is_timed, self.spare + more)

    def named(self, name: str) -> list[Process]:
        """Those of a machine, or the one at an address."""
        return self.kin.get(name) or [self.processes[name]]

    def as_each_reads(self, term: Term) -> list[Term]:
        """For each instance whose own names are in a condition: that it exists, and that holds."""
        readers = [p for p in self.instances if p.machine.name in own_machines(term)]
        return [process.where(term) for process in readers] or [term]

    def view(self) -> StateView:
        return StateView(self)

    def receiver(self, channel: Channel) -> Process:
        return self.processes[channel.chart.address]

    def unstarted(self) -> Iterator[WorldState]:
        inputs = product(*(process.unstarted() for process in self.processes.values()))
        return (WorldState(0, each, ((),) * len(self.buffers)) for each in inputs)

    def is_started(self, state: WorldState) -> bool:
        return state.started == len(self.processes)

    def starting(self, state: WorldState) -> Process | None:
        """The one whose start comes next, if any has yet to."""
        if not self.is_started(state):
            return list(self.processes.values())[state.started]
        for process in self.instances:
            if state.processes[process.number].life is Life.NEWBORN:
                return process
        return None

    def successors(self, state: WorldState) -> Successors:
        """Each move that is enabled, with the states that it leads to: none, if it is held back."""
        self._view.state = state
        if process := self.starting(state):
            return self._apply(state, self._moves(state, process, StartMachine))
        found, urgent = self._always(state)
        if urgent:
            return found
        moves = []
        for process in self._timed:
            moves += self._moves(state, process, FireDeadline)
        for channel in self._direct:
            moves += self._moves(state, self.receiver(channel), channel)
        for buffer, channel in self.transit.items():
            if state.buffers[buffer.number] or (channel.outside and buffer is channel.queue):
                moves += self._moves(state, self.receiver(channel), buffer)
        return found + self._apply(state, moves)

    def attempt(self, state: WorldState, action: WorldAction) -> Successors:
        """Those of one action, whether or not the search would try its values."""
        self._view.state = state
        return self._apply(state, self._attempt(action))

    def is_urgent(self, state: WorldState) -> bool:
        """Whether its next move comes before any time passes."""
        self._view.state = state
        is_overdue = any(
            queue[0].variable == variable
            for number, variable in state.passed
            for queue in state.processes[number].machine.armed
        )
        return is_overdue or bool(self.starting(state)) or self._always(state)[1]

    def _values(self, spec: Spec) -> Values:
        return Values(spec)

    def _always(self, state: WorldState) -> tuple[Successors, bool]:
        """The moves that other machines have enabled, and whether one of them is urgent."""
        found: Successors = []
        for turn in self.turns:
            urgent = False
            for process in turn:
                moves = self._moves(state, process, TakeAlways)
                found += (own := self._apply(state, [m for m in moves if m.step and m.step.chosen]))
                urgent |= all(map(is_taken, moves)) and any(targets for _, targets in own)
            if urgent:
                return found, True
        return found, False

    def _counted_by(self, process: Process) -> list[int]:
        """The processes of which it matters to its moves whether they exist."""
        blocks = process.machine.blocks if self.instances else ()
        named = [spawn.machine for block in blocks for spawn in block.spawns]
        named += (send.machine for block in blocks for send in block.sends if not send.reply)
        others = (other for name in dict.fromkeys(named) for other in self.kin[name])
        return [each.number for each in (process, *others) if each.is_instance]

    def _buffer(self, channel: Channel, capacity: int) -> Buffer:
        self.buffers[buffer := Buffer(len(self.buffers), capacity)] = channel
        return buffer

    def _moves(self, state: WorldState, process: Process, source: "Source") -> list[Move]:
        """They depend only on the machine, its peers, what it keeps, and the source's messages."""
        peers = [state.processes[number] for number in self._peers[process]]
        queue = state.buffers[source.number] if isinstance(source, Buffer) else None
        deferred = process.deferred and process.deferred.queue
        kept = state.buffers[deferred.number] if deferred else None
        key: tuple[object, ...] = (
            process,
            source,
            state.processes[process.number].machine,
            queue,
            kept,
            *peers,
        )
        if counted := self._counted[process]:
            key = *key, *[state.processes[number].life for number in counted]
        if (moves := self._remembered.get(key)) is None:
            if len(self._remembered) > _MOST_REMEMBERED:
                self._remembered.clear()
            moves = []
            for action in self._actions(state, process, source):
                self.tick()
                moves += self._attempt(action)
            self._remembered[key] = moves
        return moves

    def _attempt(self, action: WorldAction) -> list[Move]:
        return moves_of(action, self._view)

    def _actions(
        self, state: WorldState, process: Process, source: "Source"
    ) -> Iterable[WorldAction]:
        """Those of one source that are worth attempting."""
        machine = state.processes[process.number].machine
        if isinstance(source, Channel):
            return sends(process, source, _mentioned(process, source, machine.active))
        if isinstance(source, Buffer):
            channel, length = self.buffers[source], len(state.buffers[source.number])
            events = channel.events if length else _mentioned(process, channel, machine.active)
            return buffer_actions(process, channel, source, length, events)
        if source is FireDeadline:
            return [FireDeadline(process, queue[0]) for queue in machine.armed]
        return [StartMachine(process) if source is StartMachine else TakeAlways(process)]

    def _apply(self, state: WorldState, moves: Iterable[Move]) -> Successors:
        found: Successors = []
        for move in moves:
            started, processes, buffers, overflowed, *_ = state
            process, step = move.action.process, move.step
            at, is_start = process.number, isinstance(move.action, StartMachine)
            if step and not (is_start and step.error):
                started += started == at  # then this is its start
                processes = (
                    *processes[:at],
                    process.after(processes[at], step, move.failed),
                    *processes[at + 1 :],
                )
            elif is_start and not step:
                started += 1
            moved = WorldState(started, processes, buffers, overflowed)
            if step and step.spawned:
                if not self.has_room_for(step):
                    found.append((move, []))
                    continue
                moved = self._with_newborn(moved, step)
            if not move.effects and not move.leaves_copy:
                found.append((move, [moved]))
                continue
            may_overflow = self._overflowing if self.is_timed and _falls_due(move.action) else ()
            outcomes = (_changed(moved, effects, may_overflow) for effects in move.outcomes())
            found.append((move, list(filter(None, outcomes))))
        return found

    def has_room_for(self, step: Step) -> bool:
        return all(each.address in self.processes for each in step.spawned)

    def _with_newborn(self, state: WorldState, step: Step) -> WorldState:
        processes = list(state.processes)
        for _, address, active, data in step.spawned:
            counts = processes[number := self.processes[address].number].counts
            processes[number] = ProcessState(MachineState(active, data), counts, Life.NEWBORN)
        return state._replace(processes=tuple(processes))


def _charts(spec: Spec, spare: int) -> Iterator[Chart]:
    """The places for instances come after the other machines."""
    charts = Charts(spec)
    yield from (chart for chart in charts.values() if not chart.machine.many)
    for name, machine in spec.machines.items():
        ids = range(1, machine.many + spare + 1) if machine.many else ()
        yield from (charts[name].at(address_of(name, id)) for id in ids)


def _turns(watchers: Iterable[Process]) -> Iterator[list[Process]]:
    """The executor tries their `always` moves in this order. Within a turn, any order will do."""
    for process in watchers:
        if process.goes_by_age:
            yield [process]
        elif process is process.kin[0]:
            yield process.kin


Source = type[StartMachine | FireDeadline | TakeAlways] | Channel | Buffer


def moves_of(action: WorldAction, view: WorldView) -> list[Move]:
    """Under every set of answers."""
    moves = [move for some, _ in view.every(lambda view: attempt(action, view)) for move in some]
    return moves[:1] if isinstance(action, SendMessage) else moves  # these are all alike


def is_taken(move: Move) -> bool:
    """An `always` is urgent if it is taken whatever the guards say."""
    return bool(move.step and move.step.outcome is Outcome.APPLIED)


def sends(process: Process, channel: Channel, events: Iterable[Event]) -> Iterator[WorldAction]:
    for event in events:
        kind = SendMessage if channel.queue and event.name not in channel.at_once else SendDirectly
        yield from (kind(process, channel, m) for m in process.messages(event, channel.actor))


def buffer_actions(
    process: Process, channel: Channel, buffer: Buffer, length: int, events: Iterable[Event]
) -> Iterator[WorldAction]:
    """What may happen to a buffer that holds up to `length` messages."""
    if buffer is channel.copy:
        yield DeliverCopy(process, channel)
        return
    for place in range(length if channel.reorders or channel.retries else min(length, 1)):
        yield DeliverMessage(process, channel, place)
    if channel.outside:
        yield from sends(process, channel, events)
    if channel.loses:
        yield from (LoseMessage(process, channel, place) for place in range(length))
    if channel.reorders and channel.facts:
        yield from (CompareOrders(process, channel, *two) for two in combinations(range(length), 2))


def _mentioned(process: Process, channel: Channel, active: frozenset[int]) -> list[Event]:
    """The channel's events that the active states have a handler for, or that come unasked."""
    names = [t.event for state in sorted(active) for t in process.machine.states[state].handlers]
    names += channel.unsolicited
    return [channel.named[name] for name in dict.fromkeys(names) if name in channel.named]


def _falls_due(action: WorldAction) -> bool:
    if isinstance(action, DeliverMessage):
        return action.channel.max_delay is not None
    return isinstance(action, FireDeadline | TakeAlways) or (
        isinstance(action, StartMachine) and action.process.is_instance
    )


def _changed(
    state: WorldState, effects: Iterable[Effect], may_overflow: Container[Buffer]
) -> WorldState | None:
    """None if a queue would overfill."""
    queues, overflowed = list(state.buffers), state.overflowed
    for effect in effects:
        queue = queues[effect.buffer.number]
        match effect:
            case GrowOlder(_, ageing, start, stop):
                older = [InFlight(m, ageing(m)[age], tag) for m, age, tag in queue[start:stop]]
                queue = (*queue[:start], *older, *queue[start + len(older) :])
            case Retag(_, change, start, stop):
                tagged = [InFlight(m, age, change(tag)) for m, age, tag in queue[start:stop]]
                queue = (*queue[:start], *tagged, *queue[start + len(tagged) :])
            case Dequeue(_, place):
                queue = queue[:place] + queue[place + 1 :]
            case Enqueue(buffer, entries):
                if buffer in overflowed:
                    continue
                if not queue or len(queue) + len(entries) <= buffer.capacity:
                    queue += entries
                elif buffer in may_overflow:
                    queue += entries[: max(buffer.capacity - len(queue), 0)]
                    overflowed |= {buffer}
                else:
                    return None
            case Overwrite(_, entry):
                queue = (entry,)
            case _:
                assert_never(effect)
        queues[effect.buffer.number] = queue
    return WorldState(state.started, state.processes, tuple(queues), overflowed)
