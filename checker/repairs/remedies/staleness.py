"""Remedies for a message that was sent for an earlier state of affairs."""

from collections.abc import Iterator

from ....spec.model.definition import Event, HandlerKind, Variable
from .facts import handle_late, is_fact
from .remedy import Harm, Remedy, Site
from .senders import fence, order


def applied(site: Site) -> Iterator[Remedy]:
    if event := site.event:
        yield from out_of_date(site, event)


def out_of_date(site: Site, event: Event) -> Iterator[Remedy]:
    for field, variable in event.echoes.items():
        yield _compare(site, event, field, site.machine.variables[variable])
    yield from fence(site, event)
    for remedy in order(site, event):
        if working := _facts_with_work(site, event):
            careful = remedy
            for fact in working:
                careful = careful.then(handle_late(site, fact, [site.root]))
            yield careful
        yield remedy._replace(harm=remedy.harm + Harm.DECISION * bool(working))
    if all(channel.outside for channel in site.channels(event)):
        for counter in _counters(site):
            if counter.name not in event.fields and counter.index not in event.echoes.values():
                yield _echo(site, event, counter)


def unfenced_edit(site: Site) -> Iterator[Remedy]:
    edits = [
        site.amend(t, "to", value=site.machine.states[t.source].key)
        for t in site.machine.transitions
        if t in site.process.editing and not t.targets and site.machine.states[t.source].is_leaf
    ]
    guess = "an edit may enter its state again, which restarts its deadlines and its `entry`"
    yield Remedy("let an edit move the version", edits, Harm.DECISION, (guess,))


def _compare(site: Site, event: Event, field: str, variable: Variable) -> Remedy:
    test = f"event.{field} == {variable.name}"
    moves = site.moves(event, HandlerKind.ON)
    edits = [site.guard(t, test) for t in moves if not (t.when and test in t.when.text)]
    return Remedy(f"take `{event.name}` only for the present `{variable.name}`", edits, Harm.NONE)


def _echo(site: Site, event: Event, counter: Variable) -> Remedy:
    name = counter.name
    edit = site.put(site.root, "events", event.name, "with", name, value={"echoes": name})
    guess = f"the sender of `{event.name}` is told `{name}`, and sends it back"
    remedy = Remedy(f"let `{event.name}` carry `{name}`", [edit], Harm.PROMISE, (guess,))
    return remedy.then(_compare(site, event, name, counter))


def _counters(site: Site) -> list[Variable]:
    """The variables to which the machine adds a constant, as to the number of an attempt."""
    stores = ((v, e.term) for block in site.machine.blocks for v, e in block.sets)
    return list(
        dict.fromkeys(
            variable
            for variable, term in stores
            if term.kind == "+" and {part.kind for part in term.parts} == {"variable", "literal"}
        )
    )


def _facts_with_work(site: Site, event: Event) -> list[Event]:
    """Those of the same senders for which it is not enough to end in the right state."""
    answered = {t.event for t in site.root.handlers}
    return [
        fact
        for fact in dict.fromkeys(e for channel in site.channels(event) for e in channel.events)
        if is_fact(site, fact)
        and fact.name not in answered
        and any(
            block.actions or block.sends or block.spawns
            for t in site.moves(fact, HandlerKind.ON)
            for block in t.blocks
        )
    ]
