"""One step of the world: what a machine did, and the effects of that on the channels.

The effects are data. `world.py` applies them to one state, and the compiler to fields.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from ...spec.semantics.chart import Message
from ...spec.semantics.exploration import Assumption
from ...spec.semantics.outcomes import Outcome
from ...spec.semantics.step import MachineState, Step
from .actions import StartMachine, WorldAction
from .ageing import Age, Ageing
from .channels import Buffer
from .tags import PLAIN, Tag

# A `repeat` is ok too, but only as a resend.
ACCEPTED = (Outcome.APPLIED, Outcome.IGNORED, Outcome.DEFERRED)


class InFlight(NamedTuple):
    message: Message
    age: Age = Age.FRESH
    tag: Tag = PLAIN


class Dequeue(NamedTuple):
    buffer: Buffer
    place: int


class Enqueue(NamedTuple):
    """An empty queue takes whatever one step sends. One that would overfill holds the step back."""

    buffer: Buffer
    entries: tuple[InFlight, ...]


class Overwrite(NamedTuple):
    buffer: Buffer
    entry: InFlight


class GrowOlder(NamedTuple):
    buffer: Buffer
    ageing: Callable[[Message], Ageing]
    start: int = 0  # the places that it is for
    stop: int | None = None


class Retag(NamedTuple):
    buffer: Buffer
    change: Callable[[Tag], Tag]
    start: int = 0
    stop: int | None = None


Effect = Dequeue | Enqueue | Overwrite | GrowOlder | Retag


class Ending(NamedTuple):
    """What two messages come to if they arrive back to back."""

    messages: tuple[Message, Message]
    steps: tuple[Step, Step]
    assumed: tuple[Assumption, ...]

    @property
    def after(self) -> MachineState:
        return self.steps[1].after

    @property
    def is_accepted(self) -> bool:
        return all(step.outcome in ACCEPTED for step in self.steps)

    @property
    def actions(self) -> tuple[str, ...]:
        return self.steps[0].actions + self.steps[1].actions

    @property
    def spawns(self) -> list[str]:
        """The machines. Their instances are interchangeable, so the order is not kept."""
        return sorted(newborn.machine for step in self.steps for newborn in step.spawned)


@dataclass(eq=False, repr=False, slots=True)
class Move:
    """What one action comes to, under one set of answers."""

    action: WorldAction
    fair: bool  # it is guaranteed: sure to happen if it stays possible
    effects: tuple[Effect, ...] = ()
    message: Message | None = None
    before: MachineState | None = None  # these two if the machine takes a step
    step: Step | None = None
    assumed: tuple[Assumption, ...] = ()
    stale: bool = False  # the message that arrives
    superseded: bool = False  # its `ordered_by` number is out of date
    edited: bool = False  # it passes the fence, though the data were edited on its way
    failed: tuple[str, ...] = ()  # the actions that go on to fail
    leaves_copy: Overwrite | None = None  # an effect that it may or may not have, last of all
    changes_data: bool = False  # worked out only for the arrival of a copy or a stale message
    # The offers of deferred messages. `step` includes theirs, and `effects` too.
    recalled: tuple["Move", ...] = ()
    versions: int = 0  # that the executor counts for it: one for each of these steps that moves
    kept_at: int | None = None  # for one of those: the place of its message among the kept ones
    endings: tuple[Ending, Ending] | None = None  # in the order of sending, and swapped

    @property
    def is_failed_start(self) -> bool:
        return isinstance(self.action, StartMachine) and bool(self.step and self.step.error)

    def outcomes(self) -> list[tuple[Effect, ...]]:
        """The effects of each way in which it can end."""
        if self.leaves_copy:
            return [self.effects, (*self.effects, self.leaves_copy)]
        return [self.effects]
