"""What a store keeps of an instance."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..spec.instance import Change, Part
from ..spec.model import Value
from ..spec.requests import NOTHING, Request
from .results import HistoryRow

CLOCK = "clock"  # the `by` of a deadline's move


class Job(NamedTuple):
    """An action that is committed but has not succeeded yet."""

    number: int
    machine: str
    action: str
    data: Mapping[str, Value]
    request: Request | None
    due: float  # of the next attempt; while it is leased, when the lease ends
    failures: int = 0
    error: str | None = None
    parked: bool = False
    lease: str | None = None


class Record(NamedTuple):
    """An instance. Its pending actions are part of it, so one revision guards every change."""

    id: str
    revision: int
    parts: Mapping[str, Part]
    wake: float  # from when on `tick` has work here
    created: float
    outbox: tuple[Job, ...] = ()
    jobs: int = 0  # how many there have been
    foreign: Mapping[str, Value] = NOTHING  # stored variables that this definition does not know


def wake_time(deadline: float, outbox: tuple[Job, ...]) -> float:
    if not outbox or outbox[0].parked:
        return deadline
    # A leased action is looked at by every tick, in case its process has died.
    return min(deadline, 0.0 if outbox[0].lease else outbox[0].due)


def history_rows(change: Change) -> Iterator[HistoryRow]:
    """One row for each move of a step, so that every pair in a history is in the table."""
    chart, step, at, version, request = change
    for number, hop in enumerate(step.hops):
        first = hop.transitions[0] if hop.transitions else None
        own = next((t.reason for t in hop.transitions if t.reason), None)
        asked = request if number == 0 else None
        yield HistoryRow(
            machine=chart.machine.name,
            source=",".join(chart.names(hop.before)) or None,
            target=",".join(chart.names(hop.after)),
            event=asked.event if asked else first.event if first else None,
            by=request.by
            if request
            else CLOCK
            if step.chosen and step.chosen[0].kind == "after"
            else None,
            at=at,
            reason=(asked.reason if asked else None) or own,
            key=request.key if request else None,
            version=version,
            payload=dict(asked.payload) if asked else {},
            actions=step.actions if number == len(step.hops) - 1 else (),
        )
