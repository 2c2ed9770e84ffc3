"""The clocks that run in a state of the world, and what each move demands of them.

This is the only statement of what time allows. The timed search reads it as zones, the schedule of
a trace as demands on the times of its steps, and the solver as constraints.

A clock counts the microseconds since a state was entered, or since a message was sent. Clocks are
numbered from 1 in each state of the world; number 0 always reads zero.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import NamedTuple

from ...spec.model.definition import ROOT, Deadline, Value
from ...spec.semantics.chart import Armed
from ..world.actions import FireDeadline, StartMachine, TakeAlways
from ..world.channels import Buffer
from ..world.moves import Dequeue, Move
from ..world.process import Process
from ..world.world import World, WorldState

_OVERFLOW = -1  # the place of the first message for which a queue had no room


def micros(seconds: Value) -> int:
    return round(Fraction(seconds) * 1_000_000)


class Stopwatch(NamedTuple):
    owner: Process | Buffer
    place: int  # the number of a state, or the place of a message


class Bound(NamedTuple):
    """`clock - other` is below `limit`, or with `closed` at most that."""

    clock: int
    other: int
    limit: int
    closed: bool


Turn = tuple[int, ...]


def turn_of(process: Process, deadline: Deadline) -> Turn:
    """Deadlines that are due at one moment fire in this order."""
    return process.number, *process.chart.rank(deadline)


class Timer(NamedTuple):
    """A deadline that is the next of its queue."""

    turn: Turn
    clock: int
    wait: int


@dataclass(frozen=True, eq=False, slots=True)
class Dial:
    """The clocks of a state of the world. States with the same clocks share one."""

    clocks: tuple[Stopwatch, ...]
    timers: tuple[Timer, ...]
    limits: tuple[Bound, ...]  # time passes only while these hold
    ceilings: tuple[int, ...]  # for each clock from 0, the most with which it is compared
    is_urgent: bool  # no time passes at all

    @property
    def at_rest(self) -> tuple[Bound, ...]:
        """No deadline is due."""
        return tuple(Bound(timer.clock, 0, timer.wait, False) for timer in self.timers)


BEFORE_THE_START = Dial((), (), (), (0,), True)


@dataclass(frozen=True, eq=False, slots=True)
class TimedMove:
    """A move, as the clocks see it."""

    source: Dial
    guard: tuple[Bound, ...]
    origins: tuple[int, ...]  # for each clock of `target` from 0, the one whose value it takes
    target: Dial
    is_instant: bool  # it follows the move before it at once


class WorldClocks:
    def __init__(self, world: World) -> None:
        self._world = world
        self._windows = {p: _windows(p) for p in world.processes.values()}
        self._timed = [p for p, own in self._windows.items() if own or p.chart.has_deadlines]
        self._delays = {
            channel.queue: micros(channel.max_delay)
            for channel in world.channels
            if channel.queue and channel.max_delay is not None
        }
        self._dial, self.passage = cache(self._new_dial), cache(self._new_passage)
        self._shared = cache(TimedMove)

    def dial(self, state: WorldState) -> Dial:
        machines = (state.processes[process.number].machine for process in self._timed)
        own = tuple(
            (machine.armed, machine.active.intersection(self._windows[process]))
            for process, machine in zip(self._timed, machines, strict=True)
        )
        return self._dial(own, tuple(self._on_their_way(state)), self._world.is_urgent(state))

    def _on_their_way(self, state: WorldState) -> Iterator[Stopwatch]:
        """The messages that `max_delay` binds. One that waits to be resent has arrived once."""
        for buffer in self._delays:
            for place, entry in enumerate(state.buffers[buffer.number]):
                if not entry.tag.refused:
                    yield Stopwatch(buffer, place)
            if buffer in state.overflowed:
                yield Stopwatch(buffer, _OVERFLOW)

    def _new_dial(
        self,
        machines: tuple[tuple[Armed, frozenset[int]], ...],
        messages: tuple[Stopwatch, ...],
        is_urgent: bool,
    ) -> Dial:
        ceilings: dict[Stopwatch, int] = {}
        heads: list[tuple[Process, Deadline]] = []
        for process, (armed, windows) in zip(self._timed, machines, strict=True):
            waits = [(state, self._windows[process][state]) for state in windows]
            fixed = [queue for queue in armed if queue[0].seconds is not None]
            waits += [(d.state, micros(d.seconds)) for queue in fixed for d in queue]
            ceilings |= {Stopwatch(process, state): wait for state, wait in sorted(waits)}
            heads += [(process, queue[0]) for queue in fixed]
        ceilings |= {
            clock: delay
            for buffer, delay in self._delays.items()
            for clock in messages
            if clock.owner is buffer
        }
        numbers = {clock: number for number, clock in enumerate(ceilings, 1)}
        timers = tuple(
            Timer(turn_of(process, d), numbers[Stopwatch(process, d.state)], micros(d.seconds))
            for process, d in heads
        )
        limits = [Bound(timer.clock, 0, timer.wait, True) for timer in timers]
        limits += [Bound(numbers[clock], 0, ceilings[clock], True) for clock in messages]
        return Dial(tuple(ceilings), timers, tuple(limits), (0, *ceilings.values()), is_urgent)

    def _new_passage(self, source: Dial, move: Move, target: Dial) -> TimedMove:
        numbers = {clock: number for number, clock in enumerate(source.clocks, 1)}
        origins = (0, *(_origin(clock, move, numbers) for clock in target.clocks))
        guard = (*_in_turn(source, move), *_within(move, numbers))
        is_instant = isinstance(move.action, StartMachine | TakeAlways)
        return self._shared(source, guard, origins, target, is_instant)


def _windows(process: Process) -> dict[int, int]:
    """For each state whose time a `within` asks for, the longest of them."""
    windows: dict[int, int] = {}
    states = process.machine.states
    for t in process.machine.transitions:
        if t.within is not None:
            for state in states[ROOT].children if t.source == ROOT else (t.source,):
                windows[state] = max(windows.get(state, 0), micros(t.within))
    return windows


def goes_first(move: Move, turn: Turn) -> bool:
    """Whether a move can happen at the moment at which the deadline with that turn is due."""
    action = move.action
    if isinstance(action, FireDeadline):
        return turn_of(*action) <= turn
    return isinstance(action, StartMachine | TakeAlways)


def _in_turn(source: Dial, move: Move) -> Iterator[Bound]:
    """A deadline fires exactly when it is due, and before any request of that moment."""
    for timer in source.timers:
        if isinstance(move.action, FireDeadline) and turn_of(*move.action) == timer.turn:
            yield Bound(0, timer.clock, -timer.wait, True)
        elif not goes_first(move, timer.turn):
            yield Bound(timer.clock, 0, timer.wait, False)


def _within(move: Move, numbers: dict[Stopwatch, int]) -> Iterator[Bound]:
    for kind, subject, holds in move.assumed:
        if kind == "within":
            state, seconds = subject
            clock, window = numbers[Stopwatch(move.action.process, state)], micros(seconds)
            yield Bound(clock, 0, window, False) if holds else Bound(0, clock, -window, True)


def _origin(clock: Stopwatch, move: Move, numbers: dict[Stopwatch, int]) -> int:
    """The clock that it was before the move, or 0 if it starts now."""
    owner, place = clock
    if isinstance(owner, Process):
        microsteps = move.step.microsteps if move.step and move.action.process is owner else ()
        return 0 if any(place in each.entries for each in microsteps) else numbers.get(clock, 0)
    for effect in move.effects:
        if isinstance(effect, Dequeue) and effect.buffer == owner and effect.place <= place:
            place += 1
    return numbers.get(Stopwatch(owner, place), 0)
