"""What the rules of the world may ask about the state that they are in."""

from collections.abc import Callable, Sequence

from ...spec.model.definition import Deadline, Value
from ...spec.semantics.chart import Chart, Message
from ...spec.semantics.step import MachineState, Step, react
from .channels import Buffer
from .oracle import AbstractOracle
from .process import Process
from .tags import Tag


class WorldView(AbstractOracle):
    """A search answers from one state. The compiler gives every answer, and notes the questions."""

    def chart(self, process: Process) -> Chart:
        raise NotImplementedError

    def machine(self, process: Process) -> MachineState:
        raise NotImplementedError

    def react(self, process: Process, before: MachineState, message: Message) -> Step:
        return react(self.chart(process), before, message, self)

    def has_ended(self, process: Process) -> bool:
        raise NotImplementedError

    def is_next(self, process: Process, deadline: Deadline) -> bool:
        """Whether it is armed, and is the first of those that were armed with it."""
        raise NotImplementedError

    def is_null(self, process: Process, variable: int) -> bool:
        raise NotImplementedError

    def holds(self, buffer: Buffer, place: int) -> bool:
        raise NotImplementedError

    def message(self, buffer: Buffer, place: int) -> Message:
        raise NotImplementedError

    def is_stale(self, buffer: Buffer, place: int) -> bool:
        raise NotImplementedError

    def is_edited(self, buffer: Buffer, place: int) -> bool:
        raise NotImplementedError

    def has_tag(self, buffer: Buffer, place: int, fits: Callable[[Tag], bool]) -> bool:
        raise NotImplementedError

    def same_states(self, process: Process, one: MachineState, other: MachineState) -> bool:
        raise NotImplementedError

    def same(self, one: Sequence[Value], other: Sequence[Value]) -> bool:
        return one == other

    def changes_data(self, before: MachineState, step: Step) -> bool:
        """Asked only of a step that does not move, for it is a question to the compiler."""
        return not step.moved and not self.same(step.after.data, before.data)

    def may(self, question: Callable[[], bool]) -> bool:
        """Whether it holds under some answers of guards and wide values. They bind nothing."""
        raise NotImplementedError

    def count(self, machine: str, action: str, successes: bool) -> int:
        raise NotImplementedError
