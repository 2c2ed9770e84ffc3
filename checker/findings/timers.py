"""Deadlines that are armed, but that time never lets fire."""

from collections.abc import Iterator

from ...spec.model.definition import ROOT, Deadline
from ..report import Finding, Repair
from ..world.actions import FireDeadline
from ..world.moves import Move
from .context import FindingContext

CODE = "deadline-never-fires"


def subject_of(deadline: Deadline, key: str) -> str:
    return f"{key}.{deadline.transitions[0].event}"


def firings(moves: list[Move]) -> dict[Deadline, list[Move]]:
    found: dict[Deadline, list[Move]] = {}
    for move in moves:
        if isinstance(move.action, FireDeadline):
            found.setdefault(move.action.deadline, []).append(move)
    return found


def find(context: FindingContext, could_fire: set[Deadline]) -> Iterator[Finding]:
    """`could_fire` has those that do with durations left out. Any other is a dead transition."""
    if not context.exhaustive or any(
        isinstance(m.action, FireDeadline)
        for m in context.space.held
        if m.step and not context.world.has_room_for(m.step)
    ):
        return  # a `spawn` that is held back stops the clock
    for process, moves in context.moves.items():
        fired = firings(moves)
        queues = {move.step.after.armed for move in moves if move.step}
        armed = {deadline for each in queues for queue in each for deadline in queue}
        for state in process.machine.states:
            for deadline in (d for d in state.deadlines if d in armed and d in could_fire):
                if context.is_made(fired.get(deadline, [])):
                    continue
                pending = context.pending(CODE, process, subject_of(deadline, state.key))
                if pending.at(process, [state.index] if state.index != ROOT else []):
                    place = "the machine" if state.index == ROOT else f"`{state.key}`"
                    message = (
                        f"the deadline `{deadline.text}` of {place} never fires: "
                        "the state is always left, or entered afresh, before it is due"
                    )
                    advice = (
                        "if a retry starts it again, keep the retry inside the state; if it is "
                        "only a safety net, say so under `allow`"
                    )
                    yield pending.finding(deadline.transitions[0].position, message, Repair(advice))
