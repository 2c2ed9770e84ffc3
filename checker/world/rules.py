"""When each action of the world is possible, and the moves that it makes.

These rules are the only statement of what senders, channels and the clock can do. They see the
state through a `WorldView` and change nothing, so a search can run them on one state and the
compiler on all states at once.
"""

from collections.abc import Iterable
from typing import assert_never

from ...spec.semantics.step import resume, start
from . import copies, deadlines, delivery, overtaking, sending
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
from .consequences import with_consequences
from .moves import Move
from .process import Life
from .view import WorldView


def attempt(action: WorldAction, view: WorldView) -> Iterable[Move]:
    """The moves of `action` under one set of answers. None, if it is not possible."""
    if action.process.is_instance and not view.has_life(action.process, _lives_for(action)):
        return (
            [Move(action, True)] if isinstance(action, StartMachine) else ()
        )  # it passes its turn
    match action:
        case SendDirectly():
            return sending.send_directly(action, view)
        case SendMessage():
            return sending.send(action, view)
        case DeliverMessage():
            return delivery.deliver(action, view)
        case LoseMessage():
            return delivery.lose(action, view)
        case DeliverCopy():
            return copies.deliver_copy(action, view)
        case CompareOrders():
            return overtaking.compare_orders(action, view)
        case FireDeadline():
            return deadlines.fire_deadline(action, view)
        case StartMachine(process):
            before = view.machine(process)
            step = start(view.chart(process), before.data, view)._replace(moved=False)
            return with_consequences(Move(action, True, before=before, step=step), view)
        case TakeAlways(process):
            before = view.machine(process)
            step = resume(view.chart(process), before, view)
            return with_consequences(Move(action, True, before=before, step=step), view)
        case _:
            assert_never(action)


def _lives_for(action: WorldAction) -> tuple[Life, ...]:
    if isinstance(action, StartMachine):
        return (Life.NEWBORN,)
    if action.process.is_made_on_demand and not isinstance(action, FireDeadline | TakeAlways):
        return Life.RUNNING, Life.ABSENT
    return (Life.RUNNING,)
