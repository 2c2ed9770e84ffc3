"""What the rules of the world may ask about the state that they are in."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from ...spec.model.definition import Deadline, Value
from ...spec.semantics.chart import Chart, Message
from ...spec.semantics.evaluate import MachineView
from ...spec.semantics.outcomes import Outcome
from ...spec.semantics.step import MachineState, Step, make, react
from .channels import Buffer
from .oracle import AbstractOracle
from .process import EXISTING, ActionCount, Life, Process
from .tags import Tag

if TYPE_CHECKING:
    from .world import World


class WorldView(AbstractOracle):
    """A search answers from one state. The compiler gives every answer, and notes the questions."""

    world: "World"

    def chart(self, process: Process) -> Chart:
        raise NotImplementedError

    def machine(self, process: Process) -> MachineState:
        raise NotImplementedError

    def react(self, process: Process, before: MachineState, message: Message) -> Step:
        if process.is_made_on_demand and self._is_absent(process, before):
            step = make(self.chart(process), message, self)
            return step if step.outcome is Outcome.APPLIED else step._replace(after=before)
        return self._react(process, before, message)

    def _react(self, process: Process, before: MachineState, message: Message) -> Step:
        return react(self.chart(process), before, message, self)

    def _is_absent(self, process: Process, before: MachineState) -> bool:
        """It is not, if `before` is what some earlier message would make of it."""
        return before is self.machine(process) and self.has_life(process, (Life.ABSENT,))

    def has_life(self, process: Process, lives: Sequence[Life]) -> bool:
        raise NotImplementedError

    def peer(self, machine: str) -> MachineView:
        new = (each for each in self.spawned if each.address == machine)
        return next(new, None) or self.machine(self.world.processes[machine])

    def instances(self, machine: str) -> list[str]:
        found = [p.name for p in self.world.kin[machine] if self.has_life(p, EXISTING)]
        return found + [each.address for each in self.spawned if each.machine == machine]

    def new_address(self, machine: str, made: int) -> str:
        """One that no process has, if there is no room. The step is then held back."""
        made += sum(each.machine == machine for each in self.spawned)
        free = (p.name for p in self.world.kin[machine] if not self.has_life(p, EXISTING))
        return next(islice(free, made, None), f"{machine}, one more than {made}")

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

    def count(self, process: Process, count: ActionCount) -> Value:
        raise NotImplementedError
