"""The work of a step: its blocks, and the scope in which its expressions are evaluated."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..model.definition import Block, Expression, Send, Spawn, Term, Transition, Value, Variable
from ..printing import show_value
from .chart import Chart, Message, Payload
from .evaluate import MachineView, NoValueError

if TYPE_CHECKING:
    from .step import Oracle

MAX_SPAWNS = 1_000  # in one step


class OutOfRangeError(Exception):
    def __init__(self, name: str, expression: Expression, value: Value) -> None:
        self.name, self.expression, self.value = name, expression, value

    def __str__(self) -> str:
        if self.value is NoValueError:
            return f"`{self.expression.text}` has no value to give `{self.name}`"
        return f"`{self.name}` cannot be {show_value(self.value):.80}"


class EndlessLoopError(Exception):
    def __init__(self, transitions: Sequence[Transition]) -> None:
        self.transitions = transitions

    def __str__(self) -> str:
        return "its `always` transitions or raised events never settle"


class TooManySpawnsError(EndlessLoopError):
    def __str__(self) -> str:
        return f"it would spawn more than {MAX_SPAWNS:,} instances in one step"


class Newborn(NamedTuple):
    """An instance that a step has spawned. It is seen in its first states, and starts after it."""

    machine: str
    address: str
    active: frozenset[int]
    data: tuple[Value, ...]


class BlockRunner:
    __slots__ = (
        "actions", "active", "cause", "chart", "data", "oracle", "payload", "queue", "raised",
        "sends", "spawned", "verdicts",
    )  # fmt: skip
    active: frozenset[int]
    data: tuple[Value, ...]

    def __init__(self, chart: Chart, oracle: "Oracle", cause: Message | None) -> None:
        self.chart, self.oracle, self.cause = chart, oracle, cause
        self.payload = cause.payload if cause else ()
        self.actions: tuple[str, ...] = ()
        self.sends: tuple[tuple[str, Message], ...] = ()
        self.spawned: tuple[Newborn, ...] = ()
        self.queue: list[str] = []
        self.verdicts: dict[str, bool] = {}
        self.raised = False

    def peer(self, machine: str) -> MachineView:
        return self.oracle.peer(machine)

    def members(self, machine: str) -> Iterator[MachineView]:
        new = {each.address: each for each in self.spawned}
        for address in self._addresses(machine):
            yield self if address == self.chart.address else new.get(address) or self.peer(address)

    def has_life(self, address: str, phases: Value) -> bool:
        raise NotImplementedError("only the check asks this")

    def field(self, name: str) -> Value:
        return dict(self.payload).get(name)

    def guard(self, name: str) -> bool:
        if name not in self.verdicts:
            self.verdicts[name] = self.oracle.guard(name, self.data)
        return self.verdicts[name]

    def count(self, machine: str, action: str, successes: bool) -> int:
        raise NotImplementedError("only rules count actions")

    def decide(self, term: Term, left: Value, right: Value) -> bool:
        return self.oracle.decide(term, left, right)

    def _run(self, blocks: Sequence[Block]) -> None:
        for block in blocks:
            if block.sets:
                self.data = self._with(list(self.data), block.sets)
            for spawn in block.spawns:
                self._spawn(spawn)
            self.actions += block.actions
            for send in block.sends:
                self._send(send)
            if block.raises:
                self.queue += block.raises
                self.raised = True

    def _with(
        self, data: list[Value], sets: Sequence[tuple[Variable, Expression]]
    ) -> tuple[Value, ...]:
        for variable, expression in sets:
            value = variable.domain.taken(self._evaluate(variable.name, expression))
            if not self.oracle.admits(variable.domain, value):
                raise OutOfRangeError(variable.name, expression, value)
            data[variable.index] = self.oracle.stored(variable, value)
        return tuple(data)

    def _spawn(self, spawn: Spawn) -> None:
        if len(self.spawned) == MAX_SPAWNS:
            raise TooManySpawnsError(())
        machine = self.chart.spec.machines[spawn.machine]
        data = self._with([variable.initial for variable in machine.variables], spawn.sets)
        made = sum(each.machine == machine.name for each in self.spawned)
        address = self.oracle.new_address(machine.name, made)
        self.spawned += (Newborn(machine.name, address, self.chart.first_states(machine), data),)

    def _addresses(self, machine: str) -> list[str]:
        """An instance that this very request makes is among them."""
        found = list(self.oracle.instances(machine))
        if machine == self.chart.machine.name and self.chart.address not in found:
            found.append(self.chart.address)
        return found + [each.address for each in self.spawned if each.machine == machine]

    def _send(self, send: Send) -> None:
        chart, cause, receivers = self.chart, self.cause, [send.machine]
        if send.reply:
            if not cause or cause.by != send.machine:
                return
            receivers = [cause.origin or send.machine]
        elif chart.spec.machines[send.machine].many:
            receivers = self._addresses(send.machine)
        origin = chart.address if chart.machine.many else None
        message = Message(send.event, chart.machine.name, self._payload(send), origin=origin)
        self.sends += tuple([(receiver, message) for receiver in receivers])

    def _payload(self, send: Send) -> Payload:
        if not send.fields:
            return ()
        values = {name: self._evaluate(name, expression) for name, expression in send.fields}
        event = self.chart.spec.machines[send.machine].events.get(send.event)
        return tuple((event.taken(values) if event else values).items())

    def _evaluate(self, name: str, expression: Expression) -> Value:
        try:
            return self.chart.value(expression)(self)
        except NoValueError:
            raise OutOfRangeError(name, expression, NoValueError) from None
