"""Traces every action of the world into commands."""

from collections import ChainMap
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import NamedTuple

from ...spec.model.definition import Term
from ...spec.semantics.outcomes import Outcome
from ...spec.semantics.step import Step
from ..world.actions import (
    CompareOrders,
    FireDeadline,
    SendDirectly,
    SendMessage,
    StartMachine,
    TakeAlways,
    WorldAction,
)
from ..world.channels import Buffer
from ..world.conditions import OutsideScope, taken_apart
from ..world.moves import Effect, Move
from ..world.process import Life, Process
from ..world.rules import attempt
from ..world.world import World, buffer_actions, is_taken, sends
from .configuration import PartialConfiguration
from .expr import FALSE, TRUE, Expr, all_of, among, any_of, constant, if_else, less, negation, total
from .fields import Field, Growing
from .layout import Layout, MachineFields
from .microsteps import domains
from .path import InfeasibleError
from .program import Command, Program
from .tracer import Tracer

MAX_COMMANDS = 500_000


class TooLargeError(Exception):
    """The world has no compiled form, or no search of it, within our limits."""


class _Traced(NamedTuple):
    commands: list[Command]
    consulted: dict[Growing, int]

    @property
    def is_current(self) -> bool:
        return all(growing.size == size for growing, size in self.consulted.items())


def compile_world(world: World, tick: Callable[[], None]) -> Program:
    """`tick` is called for each run of a rule, and may raise to stop them."""
    return _Compiler(world, tick).program()


class _Compiler:
    def __init__(self, world: World, tick: Callable[[], None]) -> None:
        self._world, self._layout, self._made = world, Layout(world), 0
        self._tracer = Tracer(world, self._layout, tick)

    def program(self) -> Program:
        traced: dict[Hashable, _Traced] = {}
        actions = self._actions()
        while todo := [key for key in actions if key not in traced or not traced[key].is_current]:
            # A comparison lengthens no queue, so it can wait until they have stopped growing.
            for key in [key for key in todo if not isinstance(actions[key], CompareOrders)] or todo:
                self._made -= len(traced[key].commands) if key in traced else 0
                traced[key] = self._trace(actions[key])
            actions = self._actions()  # a queue may have grown
        layout, commands = self._layout, [c for key in actions for c in traced[key].commands]
        running = among(layout.started, 1 << len(self._world.processes))
        commands = list(self._scheduled(commands, running))
        fields, initial = layout.fields(), layout.initial()
        return Program(self._world, layout, fields, initial, commands, running, self._where)

    def _actions(self) -> dict[Hashable, WorldAction]:
        world, processes = self._world, self._world.processes.values()
        actions: list[WorldAction] = [
            *map(StartMachine, processes),
            *map(TakeAlways, world.watchers),
        ]
        for process in processes:
            deadlines = (d for state in process.machine.states for d in state.deadlines)
            actions += (FireDeadline(process, deadline) for deadline in deadlines)
        for channel in world.channels:
            if not channel.queue:
                actions += sends(world.receiver(channel), channel, channel.events)
        for buffer, channel in world.transit.items():
            length, process = self._layout.buffers[buffer].size, world.receiver(channel)
            actions += buffer_actions(process, channel, buffer, length, channel.events)
        # Payloads that hold 1 and true are equal, but each message is made only once.
        return {
            (type(a), *a, id(a.message) if isinstance(a, SendDirectly | SendMessage) else 0): a
            for a in actions
        }

    def _trace(self, action: WorldAction) -> _Traced:
        def run(tracer: Tracer) -> list[Command]:
            tracer.begin()
            try:
                moves = attempt(action, tracer)
                changes = [(m, *self._changes(m, each)) for m in moves for each in m.outcomes()]
            except InfeasibleError:
                return []
            guard = tuple(tracer.tests)
            return [Command(move, guard, room, updates) for move, updates, room in changes]

        self._tracer.tick()
        self._tracer.consulted, commands = {}, []
        for some, _ in self._tracer.every(run):
            commands += some
            self._made += len(some)
            if self._made > MAX_COMMANDS:
                raise TooLargeError
        return _Traced(commands, self._tracer.consulted)

    def _changes(self, move: Move, effects: Iterable[Effect]) -> tuple[dict[Field, Expr], Expr]:
        """The new values of fields, and the condition that the queues have room."""
        process, step, updates, rooms = move.action.process, move.step, {}, []
        self._tracer.tick()
        is_start = isinstance(move.action, StartMachine)
        if step and not (is_start and step.error):
            updates = self._of_machine(self._layout.machines[process], move, step)
            if not self._world.has_room_for(step):
                return {}, FALSE
            updates |= self._of_newborn(step)
        by_buffer: dict[Buffer, list[Effect]] = {}
        for effect in effects:
            by_buffer.setdefault(effect.buffer, []).append(effect)
        for buffer, own in by_buffer.items():
            cells, room = self._layout.buffers[buffer].updates(own, self._tracer)
            updates |= cells
            rooms.append(room)
        known = self._tracer.known
        changed = {f: v for f, v in updates.items() if v is not f and v is not known(f)}
        return changed, all_of(rooms)

    def _of_machine(self, fields: MachineFields, move: Move, step: Step) -> dict[Field, Expr]:
        tracer, process = self._tracer, fields.process
        updates = self._of_control(fields, move.action, step)
        if fields.life and step.outcome is Outcome.APPLIED:
            updates[fields.life] = constant(Life.RUNNING)
        for field, value in zip(fields.variables, step.after.data, strict=True):
            updates[field] = tracer.encoded(field.coding, value)
        for count, most in process.counted.items():
            if times := count.of(step, move.failed):
                more = total((fields.counts[count], constant(times)))
                updates[fields.counts[count]] = if_else(
                    less(more, constant(most)), more, constant(most)
                )
        return updates

    def _of_newborn(self, step: Step) -> dict[Field, Expr]:
        """Their fields hold their first states already."""
        updates: dict[Field, Expr] = {}
        for each in step.spawned:
            fields = self._layout.machines[self._world.processes[each.address]]
            assert fields.life
            updates[fields.life] = constant(Life.NEWBORN)
            for field, value in zip(fields.variables, each.data, strict=True):
                updates[field] = self._tracer.encoded(field.coding, value)
        return updates

    def _of_control(
        self, fields: MachineFields, action: WorldAction, step: Step
    ) -> dict[Field, Expr]:
        """Active states, history and deadlines."""
        tracer, regions, timers, states = (
            self._tracer,
            fields.regions,
            fields.timers,
            fields.regions.states,
        )
        before, after = tracer.machine(fields.process).active, step.after.active
        assert isinstance(before, PartialConfiguration)
        if not isinstance(after, PartialConfiguration):  # the start, in which all is known
            records = (fields.histories[h].record(own, {}) for h, own in step.after.memory)
            after = before.moved(after, {}, dict(ChainMap(*records)))
        updates, idle = dict(after.memory), set()  # the regions that stay inactive
        for region in regions.all:
            if region in after.open:
                updates[region.field] = after.open[region]
            elif (code := regions.code(region, after.fixed)) or before.has_entered(region):
                updates[region.field] = constant(code)
            else:
                idle.add(region.root.index)
        if timers.lanes:
            left = (timers.inside(d) for each in step.microsteps for d in domains(states, each))
            disarmed = frozenset(f for some in left for f in some if timers.lanes[f] not in idle)
            if isinstance(action, FireDeadline):
                disarmed |= {timers.fields[action.deadline]}
            updates |= timers.updates(disarmed, step.after.armed, tracer)
        return updates

    def _scheduled(self, commands: list[Command], running: Expr) -> Iterator[Command]:
        """The machines start in turn, and an urgent `always` goes before all else."""
        watching: dict[Process, list[Command]] = {process: [] for process in self._world.watchers}
        for command in commands:
            if isinstance(command.move.action, TakeAlways):
                watching[command.move.action.process].append(command)
        calm, is_next = TRUE, dict[Process, Expr]()  # that no earlier turn has an urgent one
        for together in self._world.turns:
            is_next |= dict.fromkeys(together, calm)
            calm = all_of((calm, negation(any_of(_urgency(watching[p]) for p in together))))
        newborn = [fields.has_life([Life.NEWBORN]) for fields in self._layout.machines.values()]
        settled = [running, *(each for each in [negation(any_of(newborn))] if each is not TRUE)]
        for command in commands:
            action, step = command.move.action, command.move.step
            if isinstance(action, StartMachine):
                number, started = action.process.number, self._layout.started
                onward = {} if step and step.error else {started: constant(number + 1)}
                guard = among(started, 1 << number), *command.guard
                yield command._replace(guard=guard, updates={**command.updates, **onward})
                if not (step and action.process.is_instance):
                    continue
                turn = [running, negation(any_of(newborn[:number]))]
            elif not isinstance(action, TakeAlways):
                turn = settled if calm is TRUE else [*settled, calm]
            elif step and step.chosen:
                earlier = is_next[action.process]
                turn = settled if earlier is TRUE else [*settled, earlier]
            else:
                continue
            yield command._replace(guard=(*turn, *command.guard))

    def _where(self, term: Term, truth: bool) -> Expr:
        return taken_apart(term, truth, self._may_be, all_of, any_of)

    def _may_be(self, term: Term, truth: bool) -> Expr:
        tracer, scope = self._tracer, OutsideScope(self._tracer)

        def run(tracer: Tracer) -> Expr:
            tracer.begin()
            try:
                fits = tracer.condition(term, scope, "") == truth
            except InfeasibleError:
                return FALSE
            return all_of(tracer.tests) if fits else FALSE

        tracer.consulted = {}
        return any_of(where for where, _ in tracer.every(run))


def _urgency(commands: list[Command]) -> Expr:
    """Where an `always` of one machine is taken whatever the guards say, and has room."""
    taken = any_of(all_of((*c.guard, c.room)) for c in commands if is_taken(c.move))
    return all_of((taken, *(negation(all_of(c.guard)) for c in commands if not is_taken(c.move))))
