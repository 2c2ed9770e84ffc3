"""Steps that cannot be carried out: a value out of its domain, or a loop that never settles."""

from collections.abc import Iterator

from ...spec.dialect import Excuse
from ...spec.model.definition import Machine
from ...spec.printing import show_value
from ...spec.semantics.evaluate import NoValueError
from ...spec.semantics.step import EndlessLoopError, OutOfRangeError
from ..report import Finding, Repair
from ..world.process import Process
from .context import FindingContext
from .excuses import excused, of_guards
from .violations import STEP_CODES, loop_of
from .wording import listing


def find(context: FindingContext) -> Iterator[Finding]:
    for pending, move in context.violations(STEP_CODES):
        process, error = move.action.process, move.step.error if move.step else None
        if isinstance(error, OutOfRangeError):
            yield pending.finding(error.expression.position, *_out_of_range(process, error))
        elif error:
            message = f"the moves through {listing(loop_of(process, error))} never settle"
            advice = "give one of them a `when` that stops holding, or make it wait for an event"
            first = min((t.position for t in error.transitions), default=process.machine.position)
            finding = pending.finding(first, message, Repair(advice))
            yield excused(finding, _excuse(process.machine, error))


def _excuse(machine: Machine, loop: EndlessLoopError) -> Excuse | None:
    """A move of the loop is taken if its guard holds, and those of the moves before it do not."""
    states = [machine.states[t.source] for t in loop.transitions]
    rivals = (
        other
        for state, t in zip(states, loop.transitions, strict=True)
        for other in state.transitions()
        if (other.kind, other.event) == (t.kind, t.event) and other.when
    )
    terms = (term for t in rivals if t.when for term in t.when.term.walk())
    guards = {term.text for term in terms if term.kind == "guard"}
    blocks = [block for t in loop.transitions for block in t.blocks]
    blocks += [block for state in states for block in state.entry + state.exit]
    return of_guards(machine, "endless-loop", guards, any(block.actions for block in blocks))


def _out_of_range(process: Process, error: OutOfRangeError) -> tuple[str, Repair]:
    domain = next((v.domain for v in process.machine.variables if v.name == error.name), None)
    if domain is None or error.value is NoValueError:
        return f"{error}, so the step is refused", Repair(
            "guard the move against null, text and division by zero"
        )
    value = show_value(error.value)
    message = f"`{error.name}` can be set to {value}, but it is {domain}; the step is refused"
    if domain.kind != "range":
        return message, Repair(f"widen the domain of `{error.name}`, or give the move a `when`")
    return message, Repair("widen the range, or guard the moves that lead to this `set`")
