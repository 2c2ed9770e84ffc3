"""The world in which wide values are unknowns.

The rules of the world run unchanged on `Amount`s. Each value that a move leaves in a variable or a
message then gets the name of its place, which keeps the states few, and the move has a relation:
a formula that ties the unknowns after it to those before.

A state also knows the truth of each condition that a rule or a guard puts on its unknowns alone,
and whether an old echo of a counter lies below it. Often that is all the proof there is to find:
`refunded <= captured` holds after each move because it held before. Otherwise a state may be one
that no values reach, which `horn.py` decides.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property, partial
from typing import NamedTuple

from ...spec.model.definition import Spec, Term, Value, Variable
from ...spec.semantics.chart import Message
from ...spec.semantics.evaluate import compile_condition
from ..world.actions import WorldAction
from ..world.channels import Buffer, Channel
from ..world.conditions import truths
from ..world.moves import Move
from ..world.process import Process
from ..world.world import Source, Successors, World, WorldState
from .amount import Amount, limits_of
from .formulas import NEXT, NOW, UnknownNumber
from .solver import Solver
from .unknown_values import UnknownValues
from .view import UnknownView
from .watching import watched, watched_on_payloads

_EARLIER = "!"  # marks the unknowns before a move, where `NOW` is needed for those after it
_IS_BELOW = Term("<", "")

Echo = tuple[Value, Value]  # what a message sends back, and what the variable holds now


class Transfer(NamedTuple):
    """One in which a move leads from a state to another."""

    conditions: tuple[str, ...]
    values: dict[str, str]  # for each unknown of the later state, a formula of the earlier ones

    def equations(self, names: Iterable[str]) -> Iterator[str]:
        return (f"(= {name.replace(NOW, NEXT)} {self.values[name]})" for name in names)


class UnknownWorld(World):
    has_unknowns = True
    watches_closely = False
    values: UnknownValues
    _view: UnknownView

    @cached_property
    def solver(self) -> Solver:
        return Solver(lambda: self.tick())  # noqa: PLW0108  (it is replaced)

    def view(self) -> UnknownView:
        return UnknownView(self, self.solver)

    def ways(self, state: WorldState, move: Move, target: WorldState) -> list[Transfer]:
        """For a move that the search has made."""
        return self._ways[state, move][target._replace(passed=frozenset())]

    def _values(self, spec: Spec) -> UnknownValues:
        self._conditions: dict[Move, tuple[str, ...]] = {}
        self._knowledge: dict[object, list[tuple[str, ...]]] = {}
        self._ways: dict[tuple[WorldState, Move], dict[WorldState, list[Transfer]]] = {}
        self._on_payloads = cache(_conditions_on_payloads)
        return UnknownValues(spec)

    def _attempt(self, action: WorldAction) -> list[Move]:
        cases = self._view.cases(partial(super()._attempt, action))
        conditions = {move: conditions for moves, conditions in cases for move in moves}
        self._conditions |= conditions
        return list(conditions)

    def _moves(self, state: WorldState, process: Process, source: Source) -> list[Move]:
        moves = super()._moves(state, process, source)
        return [m for m in moves if self.solver.is_possible(*state.known, *self._conditions[m])]

    def _apply(self, state: WorldState, moves: Iterable[Move]) -> Successors:
        return [(move, list(self._targets(state, move))) for move in moves]

    def _targets(self, state: WorldState, move: Move) -> dict[WorldState, list[Transfer]]:
        own = self._conditions[move]
        found = self._ways[state, move] = {}
        apply = partial(super()._apply, state, [move])
        for ((_, targets),), conditions in self._view.cases(apply, *state.known, *own):
            for target in targets:
                renaming = _Renaming(self.values)
                named = renaming.state(self, target)
                way = Transfer((*own, *conditions), renaming.formulas)
                echoes = tuple(self._old_echoes(named))
                waiting = tuple(self._waiting(named)) if self.watches_closely else ()
                held = [*amounts_in(named._replace(buffers=())), *(old for old, _ in echoes)]
                held += (value for _, message in waiting for _, value in message.payload)
                names = dict.fromkeys(each.formula for each in held if isinstance(each, Amount))
                given = (*state.known, *way.conditions, *way.equations(names))
                for known in self._what_is_known(named, echoes, waiting, given):
                    found.setdefault(named._replace(known=known), []).append(way)
        return found

    def _waiting(self, state: WorldState) -> Iterator[tuple[Process, Message]]:
        """The messages with amounts that can be deferred or resent for ever."""
        for buffer, channel in self.buffers.items():
            if (channel.origins or channel.retries) and buffer is channel.queue:
                for message, *_ in state.buffers[buffer.number]:
                    if any(isinstance(value, Amount) for _, value in message.payload):
                        yield self.receiver(channel), message

    def _old_echoes(self, state: WorldState) -> Iterator[Echo]:
        """Those on their way of a counter that has since moved on."""
        for buffer, channel, counters in self._echoing:
            data = state.processes[self.receiver(channel).number].machine.data
            for message, *_ in state.buffers[buffer.number]:
                for field, old in message.payload:
                    if (variable := counters.get((message.event, field))) is not None:
                        now = data[variable]
                        if old != now and (isinstance(old, Amount) or isinstance(now, Amount)):
                            yield old, now

    @cached_property
    def _echoing(self) -> list[tuple[Buffer, Channel, dict[tuple[str, str], int]]]:
        """Each buffer that can hold an echo of a counter, with the variable for each field."""
        found = []
        for buffer, channel in self.buffers.items():
            variables = channel.chart.machine.variables
            counters = {
                (event.name, field): index
                for event in channel.events
                for field, index in event.echoes.items()
                if self.values.flow_of(variables[index]).computed
            }
            found += [(buffer, channel, counters)] if counters else []
        return found

    def _what_is_known(
        self,
        state: WorldState,
        echoes: tuple[Echo, ...],
        waiting: tuple[tuple[Process, Message], ...],
        given: tuple[str, ...],
    ) -> list[tuple[str, ...]]:
        """Each way in which the watched conditions can stand after a move."""

        def watch() -> None:
            for condition in self._watched:
                truths(condition, state, view)
            for old, now in echoes:
                view.decide(_IS_BELOW, old, now)
            for process, message in waiting:
                for condition in self._on_payloads(process, message.event):
                    truths(condition, state, view, message.payload)

        if (key := (given, state.processes, echoes, waiting)) not in self._knowledge:
            view = self.view()
            cases = view.cases(
                watch, *(each.replace(NOW, _EARLIER).replace(NEXT, NOW) for each in given)
            )
            self._knowledge[key] = [known for _, known in cases]
        return self._knowledge[key]

    @cached_property
    def _watched(self) -> list[Callable[..., bool]]:
        terms = watched(self, self.values, self.watches_closely)
        return [compile_condition(term, "") for term in terms]


class CloselyWatchedWorld(UnknownWorld):
    watches_closely = True


def _conditions_on_payloads(process: Process, event: str) -> list[Callable[..., bool]]:
    return [compile_condition(term, "") for term in watched_on_payloads(process, event)]


def amounts_in(state: WorldState) -> list[Amount]:
    """The distinct unknowns of a state."""
    data = (value for process in state.processes for value in process.machine.data)
    fields = (v for queue in state.buffers for entry in queue for _, v in entry.message.payload)
    return list(dict.fromkeys(value for value in (*data, *fields) if isinstance(value, Amount)))


class _Renaming:
    """Names each amount after the first place that holds it, so a copy is seen to be equal."""

    def __init__(self, values: UnknownValues) -> None:
        self._values, self._names = values, dict[Amount, Amount]()
        self.formulas: dict[str, str] = {}

    def state(self, world: World, state: WorldState) -> WorldState:
        processes = []
        for process, own in zip(world.processes.values(), state.processes, strict=True):
            name = partial(self._variable, process)
            data = tuple(map(name, process.machine.variables, own.machine.data))
            processes.append(own._replace(machine=own.machine._replace(data=data)))
        buffers = list(state.buffers)
        for number, queue in enumerate(buffers):
            entries = list(queue)
            for place, (message, *_) in enumerate(queue):
                payload = tuple(
                    (name, self._named(value, f"m{number}_{place}_{field}", None))
                    for field, (name, value) in enumerate(message.payload)
                )
                entries[place] = queue[place]._replace(message=message._replace(payload=payload))
            buffers[number] = tuple(entries)
        return state._replace(processes=tuple(processes), buffers=tuple(buffers))

    def _variable(self, process: Process, variable: Variable, value: Value) -> Value:
        if not isinstance(value, Amount):
            return value
        is_computed = self._values.flow_of(variable).computed
        limits = limits_of(variable.domain) if is_computed else None
        return self._named(value, f"v{process.number}_{variable.index}", limits)

    def _named(self, value: Value, place: str, limits: Value) -> Value:
        """With no `limits`, a plain copy keeps its own."""
        if not isinstance(value, Amount):
            return value
        if value not in self._names:
            if limits is None:
                limits = (UnknownNumber.named(value.formula) or UnknownNumber("", "")).limits
            unknown = UnknownNumber(value.sort, place, limits)
            self._names[value] = Amount(unknown.name, value.kind)
            self.formulas[unknown.name] = value.formula
        return self._names[value]
