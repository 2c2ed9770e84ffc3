"""Steps that cannot be carried out: a value out of its domain, or a loop that never settles."""

from collections.abc import Iterator

from ...spec.step import EndlessLoopError, OutOfRangeError
from ..finding import Finding, Repair
from ..local import Member
from ..review import Review
from ..rows import Row
from ..wording import listing


def find(review: Review) -> Iterator[Finding]:
    for member, rows in review.rows.items():
        groups: dict[tuple[str, str], list[Row]] = {}
        for row in rows:
            error = row.step.error if row.step else None
            if isinstance(error, OutOfRangeError):
                groups.setdefault(("out-of-range", error.name), []).append(row)
            elif error:
                groups.setdefault(("endless-loop", _loop(member, error)[0]), []).append(row)
        for (code, subject), group in groups.items():
            case = review.case(code, member, subject)
            if not (last := case.in_rows(group)) or not last.step:
                continue
            error = last.step.error
            if isinstance(error, OutOfRangeError):
                yield case.finding(error.expression.position, *_out_of_range(member, error))
            elif error:
                message = f"the moves through {listing(_loop(member, error))} never settle"
                advice = (
                    "give one of them a `when` that stops holding, or make it wait for an event"
                )
                first = min(error.transitions, key=lambda t: t.position)
                yield case.finding(first.position, message, Repair(advice))


def _loop(member: Member, error: EndlessLoopError) -> list[str]:
    return [member.machine.states[s].key for s in sorted({t.source for t in error.transitions})]


def _out_of_range(member: Member, error: OutOfRangeError) -> tuple[str, Repair]:
    text = error.expression.text
    domain = next((v.domain for v in member.machine.variables if v.name == error.name), None)
    if domain is None or error.value is ArithmeticError:
        return f"{error}, so the step is refused", Repair(
            "guard the move against null, text and division by zero"
        )
    message = (
        f"`{error.name}` can be set to {error.value!r}, but it is {domain}; the step is refused"
    )
    if domain.kind != "range":
        return message, Repair(f"widen the domain of `{error.name}`, or give the move a `when`")
    advice = "widen the range, or allow the move only while the value fits:"
    return message, Repair(
        advice, f'when: "{domain.low} <= ({text}) <= {domain.high}"'.replace("\n", " ")
    )
