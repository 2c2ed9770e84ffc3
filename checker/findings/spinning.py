"""A deadline that is due again as soon as it has fired, so that no time ever passes."""

from collections.abc import Iterator
from functools import partial

from ...spec.model.definition import Deadline
from ...spec.semantics.instance import MAX_RELAYS
from ..report import Finding, Repair
from ..world.moves import Move
from .context import FindingContext
from .timers import firings


def find(context: FindingContext) -> Iterator[Finding]:
    for process, moves in context.moves.items():
        for deadline, own in firings(moves).items() if process.machine.dialect is None else ():
            is_one = partial(_fires_again, deadline)
            spinning = list(filter(is_one, own))
            key = process.machine.states[deadline.state].key
            pending = context.pending("endless-loop", process, key)
            if spinning and pending.in_moves(process, spinning, is_one):
                message = (
                    f"the deadline `{deadline.text}` of `{key}` is due again as soon as it has "
                    f"fired, so it fires {MAX_RELAYS:,} times at once"
                )
                advice = "give it a duration, or let its move leave the state"
                if deadline.variable is not None:
                    advice = f"let its move `set` `{deadline.text}` to a later time, or to null"
                yield pending.finding(deadline.transitions[0].position, message, Repair(advice))


def _fires_again(deadline: Deadline, move: Move) -> bool:
    """Its step arms it anew, and changes nothing that could make the next firing differ."""
    step, states = move.step, move.action.process.machine.states
    if deadline.seconds or deadline not in firings([move]):
        return False
    if not step or step.sends or step.spawned:
        return False
    entered = [states[index] for microstep in step.microsteps for index in microstep.entries]
    is_armed = any(deadline in queue for queue in step.after.armed)
    if not (is_armed and states[deadline.state] in entered):
        return False
    left = [states[index] for microstep in step.microsteps for index in microstep.exits]
    taken = [t for microstep in step.microsteps for t in microstep.transitions]
    blocks = [
        *(block for state in left for block in state.exit),
        *(block for t in taken for block in t.blocks),
        *(block for state in entered for block in state.entry),
    ]
    changed = {variable.index for block in blocks for variable, _ in block.sets}
    rivals = (t for state in entered for t in state.transitions() if not t.kind.takes_messages)
    read = {p.value for t in rivals if t.when for p in t.when.term.walk() if p.kind == "variable"}
    return not step.raised and changed.isdisjoint({deadline.variable, *read})
