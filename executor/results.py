"""What the executor hands to its caller, and to the caller's actions and guards."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..spec.model.addresses import address_of
from ..spec.model.definition import Value
from ..spec.semantics.outcomes import Outcome
from ..spec.semantics.requests import Request


@dataclass(frozen=True, slots=True)
class DeferredRequest:
    """A request that was deferred, and what has become of it."""

    event: str
    by: str | None
    key: str | None
    payload: Mapping[str, Value]
    at: float  # when it came
    outcome: Outcome = Outcome.DEFERRED
    state: str = ""  # of its machine, after its final answer
    actions: tuple[str, ...] = ()
    detail: str = ""


@dataclass(slots=True)
class Result:
    """The answer to a request."""

    outcome: Outcome
    state: str  # the active innermost states, sorted and joined by commas
    states: frozenset[str]  # every active state
    version: int
    actions: tuple[str, ...] = ()  # all that the request caused, due deadlines included
    detail: str = ""  # why it is not ok, or that it is out of date
    replayed: bool = False
    recalled: tuple[DeferredRequest, ...] = ()  # those that got their final answer, in order
    spawned: tuple[str, ...] = ()  # the addresses of the instances that it has spawned

    @property
    def ok(self) -> bool:
        return self.outcome.ok

    @property
    def http_status(self) -> int:
        return self.outcome.http_status


@dataclass(frozen=True, slots=True)
class Snapshot:
    """An instance as it is now."""

    id: str
    state: str
    states: frozenset[str]
    version: int  # in a system, the sum of `versions`
    versions: Mapping[str, int]  # for each machine
    data: Mapping[str, Value]
    deadline: float | None  # when the next one is due
    results: Mapping[str, Value] = field(default_factory=dict)
    deferred: tuple[DeferredRequest, ...] = ()  # still kept, oldest first
    dropped: tuple[DeferredRequest, ...] = ()  # the latest that were kept and then refused
    misfit: str = ""  # in a listing: why this definition cannot open it
    # For each `many` machine, the state of each of its instances, by id.
    children: Mapping[str, Mapping[str, str]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class HistoryRow:
    """One move of one machine. The first, with no `source`, is its creation."""

    machine: str
    source: str | None
    target: str
    event: str | None
    by: str | None
    at: float
    reason: str | None
    key: str | None
    version: int
    payload: Mapping[str, Value]
    actions: tuple[str, ...]
    instance_id: str = field(default="", compare=False)


@dataclass(slots=True)  # a frozen one takes four times as long to make
class Context:
    """The one argument of an action or a guard."""

    instance_id: str
    machine: str
    data: Mapping[str, Value]  # for an action, as its step left it
    request: Request | None  # None after a deadline or at creation
    idempotency_key: str | None = None  # for an action: the same on every attempt
    attempt: int = 1
    results: Mapping[str, Value] = field(default_factory=dict)  # the latest of each action
    child: str | None = None  # the id of its instance, if `machine` has many
    _connect: Callable[[], Any] | None = field(default=None, repr=False, compare=False)

    @property
    def id(self) -> str:
        return self.instance_id

    @property
    def address(self) -> str:
        """As an event names its machine, or its instance of a `many` machine: `attempt[2]`."""
        return self.machine if self.child is None else address_of(self.machine, self.child)

    @property
    def connection(self) -> Any:
        """For a guard: a connection in the transaction of its step. None in memory."""
        return self._connect() if self._connect else None


@dataclass(frozen=True, slots=True)
class Completion:
    """What an action or a worker returns to give a result and also send its machine an event."""

    result: Value = None
    event: str | None = None
    payload: Mapping[str, Value] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Task:
    """An `agentic` or `human` action, as its worker gets it."""

    id: str
    instance_id: str  # in a pipeline, the run's
    type: str  # the action's name; in a pipeline, the step's function
    description: str
    data: Mapping[str, Value]
    results: Mapping[str, Value]
    ui: Value
    worker: str
    opened: float
    deadline: float | None
    events: tuple[str, ...] = ()  # those that the worker may send now
    address: str = ""  # of its machine, or of its instance of a `many` machine


@dataclass(frozen=True, slots=True)
class PendingAction:
    """An action that has not succeeded yet."""

    instance_id: str
    action: str
    idempotency_key: str
    failures: int
    error: str | None  # of the last failure
    parked: bool  # its attempts are used up; it waits for `retry` or `discard`
    due: float | None  # of its next attempt; None if it is parked or behind another action
    address: str = ""  # of its machine, or of its instance of a `many` machine
