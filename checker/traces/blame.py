"""The step of a trace at which things went wrong.

A shortest trace has no fault that it could do without, so its first fault is the one to name. With
none, the trouble is a race: a machine moved on while a message was on its way to it, and the last
such is named. Failing that, the design goes wrong by itself, in the last step.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..report import Blame, Mishap, TraceStep


class _Journey(NamedTuple):
    machine: str
    event: str
    sender: str
    sent: int  # indexes of steps
    ended: int  # when it arrived or was lost, or else the length of the trace


def blame(steps: Sequence[TraceStep]) -> Blame | None:
    if not steps:
        return None
    flights = list(_flights(steps))
    faults = (_fault(steps, index, flights) for index in range(len(steps)))
    by_last_news = sorted(flights, key=lambda f: f.ended if f.ended < len(steps) else f.sent)
    races = (_race(steps, flight) for flight in reversed(by_last_news))
    return next(filter(None, faults), None) or next(filter(None, races), None) or _last(steps)


def _flights(steps: Sequence[TraceStep]) -> Iterator[_Journey]:
    ends: dict[tuple[int, str, str | None], list[int]] = {}
    for index, step in enumerate(steps):
        if step.kind in ("deliver", "lose") and step.sent_at is not None:
            ends.setdefault((step.sent_at, step.machine, step.event), []).append(index)
    for index, step in enumerate(steps):
        sent = [
            (to, event, step.machine) for to, _, event in (s.partition(".") for s in step.sends)
        ]
        if step.kind == "send":
            sent = [(step.machine, str(step.event), str(step.sender))]
        for machine, event, sender in sent:
            arrivals = ends.get((index, machine, event)) or [len(steps)]
            yield _Journey(machine, event, sender, index, arrivals.pop(0))


def _fault(steps: Sequence[TraceStep], index: int, flights: list[_Journey]) -> Blame | None:
    step, number = steps[index], index + 1
    if step.kind == "lose":
        return Blame(number, Mishap.LOSS, f"`{step.event}` from {step.sender} is lost")
    if step.kind == "redeliver":
        return Blame(number, Mishap.COPY, f"a copy of `{step.event}` {_fate(step)}")
    if overtaken := _overtaken(index, flights):
        earlier = "an earlier one" if overtaken.event == step.event else f"`{overtaken.event}`"
        cause = f"`{step.event}` overtakes {earlier}, sent in step {overtaken.sent + 1}"
        return Blame(number, Mishap.OVERTAKING, f"{cause}, and {_fate(step)}")
    if step.failed:
        return Blame(number, Mishap.FAILURE, f"the action `{step.failed[0]}` fails")
    return None


def _overtaken(index: int, flights: list[_Journey]) -> _Journey | None:
    """The message that the one which arrives in that step has passed on its channel."""
    for place, own in enumerate(flights):
        if own.ended == index:
            fellows = (
                f for f in flights[:place] if (f.machine, f.sender) == (own.machine, own.sender)
            )
            return next((flight for flight in fellows if flight.ended > index), None)
    return None


def _race(steps: Sequence[TraceStep], flight: _Journey) -> Blame | None:
    for index in range(flight.ended - 1, flight.sent, -1):
        step = steps[index]
        if step.machine != flight.machine or step.sender == flight.sender or not step.source:
            continue
        if step.source == step.target and step.kind != "deadline":
            continue
        if flight.ended == len(steps):
            cause = f"{_move(step)} while `{flight.event}` from {flight.sender} is still on its way"
            return Blame(index + 1, Mishap.HASTE, cause)
        cause = (
            f"`{flight.event}` was sent in step {flight.sent + 1}, but comes only after step "
            f"{index + 1} has moved {step.machine} on, and {_fate(steps[flight.ended])}"
        )
        return Blame(flight.ended + 1, Mishap.CROSSING, cause)
    return None


def _last(steps: Sequence[TraceStep]) -> Blame | None:
    for number, step in reversed(list(enumerate(steps, 1))):
        if step.source:
            return Blame(number, Mishap.DESIGN, f"{_move(step)}; this needs no fault of delivery")
    return None


def _fate(step: TraceStep) -> str:
    return f"is {step.outcome} in {', '.join(step.source)}"


def _move(step: TraceStep) -> str:
    causes = {
        "deadline": f"the deadline `{step.event}`",
        "always": "an `always`",
        "start": "its start",
    }
    cause = causes.get(step.kind, f"`{step.event}`")
    if step.source == step.target:
        return f"{cause} is {step.outcome or 'taken'} in {', '.join(step.source)}"
    left = ", ".join(state for state in step.source if state not in step.target)
    entered = ", ".join(state for state in step.target if state not in step.source)
    return f"{cause} moves {step.machine} from {left} to {entered}"
