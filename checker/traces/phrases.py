"""The words for a trace's steps and for what a check covered, in text and in pictures alike."""

from collections.abc import Iterator, Sequence

from ...spec.model.durations import format_duration
from ...spec.printing import show_value
from ..findings.wording import listing
from ..report import Report, TraceStep
from ..world.channels import FAILURES


def times_of(steps: Sequence[TraceStep]) -> list[str]:
    """For each step, the time since creation. None is worth telling if no time passes at all."""
    is_timed = any(step.at for step in steps)
    return [time_of(step.at) if is_timed else "" for step in steps]


def time_of(seconds: float) -> str:
    return f"at {format_duration(seconds)}"


def in_one_line(steps: Sequence[TraceStep], is_system: bool, ages: bool) -> Iterator[str]:
    for step, time in zip(steps, times_of(steps), strict=True):
        text = ": ".join(
            filter(None, (cause_of(step, is_system, ages), effect_of(step, is_system)))
        )
        yield f"{time}, {text}" if time else text


def cause_of(step: TraceStep, is_system: bool, ages: bool) -> str:
    fields = ", ".join(f"{name}={show_value(value)}" for name, value in step.payload.items())
    event = (
        (f"{step.machine}." if is_system else "")
        + f"{step.event}"
        + (f"({fields})" if fields else "")
    )
    if step.kind == "deadline":
        return f"{step.event} pass" if str(step.event)[0].isdigit() else f"{step.event} is reached"
    if step.kind == "start":
        return f"{step.machine} starts"
    if step.kind == "always":
        return "a condition now holds"
    if step.sent_at is not None and step.sender not in (step.by, FAILURES):
        event += f" from {step.sender}"  # one of several
    if step.kind == "redeliver":
        return f"{event} arrives again"
    if step.kind == "lose":
        return f"{event} is lost"
    if step.sent_at is None:
        return f"{step.sender} sends {event}"
    return f"{event} arrives" + (", out of date" if ages and step.stale else "")


def effect_of(step: TraceStep, is_system: bool) -> str:
    if not step.source:
        return ""
    source, target = ", ".join(step.source), ", ".join(step.target)
    effect = (
        f"{source} -> {target}" if source != target else f"{step.outcome or 'stays'} in {source}"
    )
    if step.kind == "start":
        effect = "fails, which undoes the step" if step.outcome else f"enters {target}"
    if is_system and step.kind in ("deadline", "always"):
        effect = f"{step.machine}: {effect}"
    given = assumed(step)
    return "; ".join((effect, *map(_recall, step.recalled), *work(step))) + (
        f"  ({given})" if given else ""
    )


def _recall(offer: TraceStep) -> str:
    which = "the deferred copy of" if offer.kind == "redeliver" else "the deferred"
    return f"{which} {offer.event} is {offer.outcome} in {', '.join(offer.source)}"


def work(step: TraceStep) -> list[str]:
    done = (("spawns", step.spawns), ("runs", step.actions), ("sends", step.sends))
    failed = [f"{action} fails" for action in step.failed]
    return [f"{verb} {', '.join(names)}" for verb, names in done if names] + failed + _again(step)


def _again(step: TraceStep) -> list[str]:
    if not step.repeats:
        return []
    steps, times = step.repeats
    return [f"then {'this' if steps == 1 else f'the last {steps} steps'} {times:,} more times"]


def assumed(step: TraceStep) -> str:
    guards = (name if holds else f"not {name}" for name, holds in step.guards.items())
    given = ", ".join((*guards, *step.assumes))
    return given and f"assuming {given}"


def extent(report: Report) -> str:
    if report.steps:
        return f"data flow of {count(report.steps, 'step')} checked"
    every = "all " if report.complete and report.states > 1 else ""
    return f"{every}{count(report.states, 'state')} explored"


def coverage(report: Report, failed: bool) -> Iterator[str]:
    if report.stopped:
        yield f"the search is incomplete, so there may be more to find: {report.stopped}"
        if "time limit" in report.stopped:
            yield "it helps to give each counter a `range`, and to lower `many` or --in-flight"
    elif report.lacks_instances:
        tried = listing([f"{most} of `{machine}`" for machine, most in report.many.items()])
        yield f"bounded: it tried up to {tried}; a higher `many`, or --in-flight N, allows more"
    elif report.bounded:
        yield "bounded: a full queue held some steps back; --in-flight N allows longer queues"
    if report.every_amount and not failed:
        yield "this holds for every amount, not only for those tried"
    yield from (f"approximate: {reason}" for reason in report.approximations)
    if report.superseded:
        facts = listing(report.superseded)
        yield f"can be dropped as out of date, which suits snapshots and not sums: {facts}"
    yield from _senders(report, failed)


def _senders(report: Report, failed: bool) -> Iterator[str]:
    """One statement for each. What was only assumed matters to a pass."""
    assumed = () if failed else report.assumed_reliable
    senders: dict[tuple[str, ...], list[str]] = {}
    for name, faults in report.faults.items():
        if name not in assumed:
            senders.setdefault(faults, []).append(name)
    if faulty := [
        f"{listing(names)} ({', '.join(faults)})" for faults, names in senders.items() if faults
    ]:
        yield f"faults: {'; '.join(faulty)}"
    if delays := [f"`{n}` within {format_duration(d)}" for n, d in report.max_delays.items()]:
        yield f"promised to arrive: {', '.join(delays)}"
    if declared := [name for name in senders.get((), ()) if name not in report.assumed_reliable]:
        yield f"declared reliable: {listing(declared)}"
    statements = []
    if reliable := [name for name in assumed if not report.faults[name]]:
        statements.append(f"assumed reliable: {listing(reliable)}")
    if machines := [name for name in assumed if report.faults[name]]:
        statements.append(f"assumed only late: {listing(machines)}")
    if statements:
        hint = "if a queue carries their messages, try" if not reliable else "try"
        yield f"{'; '.join(statements)}; {hint} --assume twice,late,lost"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
