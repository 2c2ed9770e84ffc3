"""The answers that one state of the world gives to its rules."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from ...spec.model.definition import Deadline
from ...spec.semantics.chart import Chart, Message
from ...spec.semantics.step import MachineState
from .ageing import Age
from .channels import Buffer
from .process import ActionCount, Life, Process
from .tags import Tag
from .view import WorldView

if TYPE_CHECKING:
    from .world import World, WorldState


class StateView(WorldView):
    """Its owner sets `state` before asking."""

    state: "WorldState"

    def __init__(self, world: "World") -> None:
        super().__init__(world.values, lambda: world.tick())  # noqa: PLW0108  (it is replaced)
        self.world = world

    def chart(self, process: Process) -> Chart:
        return process.chart

    def machine(self, process: Process) -> MachineState:
        return self.state.processes[process.number].machine

    def has_life(self, process: Process, lives: Sequence[Life]) -> bool:
        return self.state.processes[process.number].life in lives

    def has_ended(self, process: Process) -> bool:
        return process.table.ended(self.machine(process).active)

    def is_next(self, process: Process, deadline: Deadline) -> bool:
        return any(queue[0] is deadline for queue in self.machine(process).armed)

    def is_null(self, process: Process, variable: int) -> bool:
        return self.machine(process).data[variable] is None

    def holds(self, buffer: Buffer, place: int) -> bool:
        return place < len(self.state.buffers[buffer.number])

    def message(self, buffer: Buffer, place: int) -> Message:
        return self.state.buffers[buffer.number][place].message

    def is_stale(self, buffer: Buffer, place: int) -> bool:
        return self.state.buffers[buffer.number][place].age is Age.STALE

    def is_edited(self, buffer: Buffer, place: int) -> bool:
        return self.state.buffers[buffer.number][place].age is Age.EDITED

    def has_tag(self, buffer: Buffer, place: int, fits: Callable[[Tag], bool]) -> bool:
        return fits(self.state.buffers[buffer.number][place].tag)

    def same_states(self, process: Process, one: MachineState, other: MachineState) -> bool:
        return one.active == other.active

    def may(self, question: Callable[[], bool]) -> bool:
        outer = self.backtracker
        try:
            with self.supposing(()):
                return any(holds for holds, _ in self.every(lambda _: question()))
        finally:
            self.backtracker = outer

    def count(self, process: Process, count: ActionCount) -> int:
        return self.state.processes[process.number].counts[list(process.counted).index(count)]
