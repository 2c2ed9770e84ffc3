"""What a call may do besides its own step, and what all of an executor's parts share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from .clock import Clock
from .errors import PATIENCE

_GLANCE = 0.2  # seconds that background work waits for a lock, before it turns to other instances


class Mode(NamedTuple):
    claims: bool  # it runs the instance's due actions
    # Another process may have a function that this one lacks. Of which steps such actions are
    # queued all the same:
    keeps: Literal["all", "overdue", "none"]
    patience: float = PATIENCE


RUN = Mode(True, "none")
TICK = RUN._replace(patience=_GLANCE)
QUEUE = Mode(False, "all")  # a read, the caller's transaction, `run_actions=False`
QUEUE_TICK = RENEW = QUEUE._replace(patience=_GLANCE)
BYSTANDER = Mode(False, "overdue")  # it has no functions at all, as in an admin tool
RECORD = Mode(False, "none")  # actions only go into the history


@dataclass(slots=True)
class Conduct:
    clock: Clock
    lease: float = 300
    is_simulated: bool = False  # then nobody has to be warned
    # A worker sets these.
    is_telling: bool = False  # each move and each action is logged
    is_stopping: bool = False  # no further action is begun
    outlast: Callable[[Exception], bool] = lambda error: False  # waits for the store; or gives up
