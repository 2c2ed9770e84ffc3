"""Remedies for a broken rule or an illegal pair: those for the step that is to blame."""

from collections.abc import Iterator, Sequence

from ....spec.model.definition import COUNTS, HandlerKind, Term, Transition
from ...findings.violations import concurrent_pairs
from ...report import Mishap, TraceStep
from ..edits import Edit, Operation
from .facts import defer, ignore, too_early
from .remedy import Harm, Remedy, Site
from .repeats import copied
from .staleness import out_of_date
from .waits import ways_out


def illegal_pair(site: Site) -> Iterator[Remedy]:
    yield from _of_blamed_step(site)
    for pair in concurrent_pairs(site.spec):
        if pair.subject == site.finding.subject:
            tests = [
                name if name.replace(".", "").isidentifier() else f"active({name!r})"
                for name in pair.names
            ]
            parts = [
                part._replace(text=text) for part, text in zip(pair.both.parts, tests, strict=True)
            ]
            yield from _guard_last_move(site, parts)


def broken_rule(site: Site) -> Iterator[Remedy]:
    yield from _of_blamed_step(site)
    rule = next(rule for rule in site.spec.rules if rule.name == site.finding.subject)
    if rule.kind == "never" and rule.goal.term.kind == "and":
        yield from _guard_last_move(site, rule.goal.term.parts)
    for machine in dict.fromkeys(wait.place.machine for wait in site.finding.waits):
        there = site.of(machine)
        yield from ways_out(there, there.named(there.waiting()))


def _of_blamed_step(site: Site) -> Iterator[Remedy]:
    if not (blame := site.finding.blame):
        return
    trace = site.finding.trace
    yield from _of_mishap(site, trace[blame.step - 1], blame.mishap)
    if blame.mishap is Mishap.OVERTAKING and blame.step < len(trace):  # then the overtaken one
        yield from _of_mishap(site, trace[-1], Mishap.CROSSING)


def _of_mishap(site: Site, step: TraceStep, mishap: Mishap) -> Iterator[Remedy]:
    site = site.of(step.machine)
    if not (event := site.machine.events.get(step.event or "")):
        return
    states = site.knowing(event, site.named(step.source))
    if mishap is Mishap.COPY:
        yield from copied(site, event, states)
    if mishap is Mishap.OVERTAKING and (early := too_early(site, event, states)):
        yield defer(site, event, early)
    if mishap in (Mishap.OVERTAKING, Mishap.CROSSING):
        yield from out_of_date(site, event)
        for t in (t for t in _taken(site, step) if t.kind is HandlerKind.LATE):
            remedy = ignore(site, event, states)
            if site.machine.states[t.source] in states:
                remedy.edits.append(Edit(site.machine.name, (), None, Operation.REMOVE, move=t))
                gone = f"the `late` handler at line {t.position.line} is not needed, and is deleted"
                remedy = remedy._replace(guesses=(gone, *remedy.guesses))
            yield remedy


def _guard_last_move(site: Site, parts: Sequence[Term]) -> Iterator[Remedy]:
    """`parts` must not all hold. The last move makes one of them true, so it can ask the others."""
    trace, blame = site.finding.trace, site.finding.blame
    if not trace or (blame and blame.is_early_deadline(trace)):
        return  # a machine that waits for a message cannot see its sender
    site = site.of((step := trace[-1]).machine)
    senders = {channel.actor for channel in site.process.inbound if channel.sender}
    if step.kind == "deadline" and any(
        p.machine in senders - {site.machine.name} for part in parts for p in part.walk()
    ):
        return
    entered = {s for leaf in site.named(step.target) for s in (leaf.index, *leaf.ancestors)}
    entered -= {s for leaf in site.named(step.source) for s in (leaf.index, *leaf.ancestors)}
    others = [
        p
        for p in parts
        if (p.kind, p.machine) != ("state", site.machine.name) or p.value not in entered
    ]
    if len(others) != 1 or any(term.kind in COUNTS for term in others[0].walk()):
        return
    condition = _negated(others[0])
    for t in _taken(site, step):
        guess = f"`{t.event}` is not taken unless `{condition}`, which the machine can see at once"
        yield Remedy("guard that move", [site.guard(t, condition)], Harm.REDESIGN, (guess,))


def _negated(term: Term) -> str:
    if term.kind == "not":
        return term.parts[0].text
    return f"not ({term.text})" if term.parts else f"not {term.text}"


def _taken(site: Site, step: TraceStep) -> list[Transition]:
    """Several moves have one position if YAML's aliases or another notation made them."""
    active = site.named(step.source)
    return [
        t
        for t in site.machine.transitions
        if t.position == step.position
        and (t.event == step.event or not t.kind.takes_messages)
        and any(site.machine.states[t.source].holds(state.index) for state in active)
    ]
