"""Remedies for a fact that comes too early or too late."""

from collections.abc import Iterator

from ....spec.model.definition import Event, HandlerKind, State, Value
from .remedy import Harm, Remedy, Site, identifier
from .senders import order, resend_until_ok

_MOST_PLACES = 4  # beyond which one handler for the whole machine reads better


def dropped(site: Site) -> Iterator[Remedy]:
    if not (event := site.event):
        return
    states = site.knowing(event, site.states)
    early = too_early(site, event, states)
    if early:
        remedy, rest = defer(site, event, early), [s for s in states if s not in early]
        if rest:
            yield remedy.then(handle_late(site, event, rest))
        yield remedy
        yield from resend_until_ok(site, event)
    if len(states) > _MOST_PLACES and not early:
        yield handle_late(site, event, [site.root])
    yield handle_late(site, event, states)
    yield ignore(site, event, states)


def order_matters(site: Site) -> Iterator[Remedy]:
    if not (event := site.event):
        return
    states = site.knowing(event, site.states)
    if early := too_early(site, event, states):
        yield defer(site, event, early)
    yield from order(site, event)


def too_early(site: Site, event: Event, states: list[State]) -> list[State]:
    """Those in which it has overtaken something, and may yet have its turn."""
    if not any(channel.reorders for channel in site.channels(event)):
        return []
    expecting = site.process.chart.expecting(event.name)
    taking = [t for t in site.moves(event, HandlerKind.ON, HandlerKind.DEFER) if not t.guarded]
    return [
        state
        for state in states
        if not any(site.machine.states[t.source].holds(state.index) for t in taking)
        and any(
            not expecting.isdisjoint((later.index, *later.ancestors))
            for later in site.onward(state)
        )
    ]


def defer(site: Site, event: Event, states: list[State]) -> Remedy:
    edits = [site.append(state, "defer", event.name) for state in states]
    taking = site.moves(event, HandlerKind.ON)
    landings = [site.machine.states[index] for t in taking for index in site.table.landing(t)]
    afterwards = {*landings, *(later for state in landings for later in site.onward(state))}
    remedy = Remedy(f"keep an early `{event.name}` until its turn comes", edits, Harm.NONE)
    if not (again := afterwards.intersection(states)):
        return remedy
    guess = (
        f"a `{event.name}` that comes in {site.names(again)} is for the next round, and is no "
        "leftover of the last"
    )
    return remedy._replace(harm=Harm.REDESIGN, guesses=(guess,))


def handle_late(site: Site, event: Event, states: list[State]) -> Remedy:
    """A last `late` handler in each of `states`, open to everybody who sends `event`."""
    is_shared = sum(event.name in machine.events for machine in site.spec.machines.values()) > 1
    about = f"{site.machine.name}_{event.name}" if is_shared else event.name
    handler: dict[str, Value] = {"do": identifier(f"handle_late_{about}")}
    senders = dict.fromkeys((*event.by, *(channel.actor for channel in site.channels(event))))
    if 0 < len(event.by) < len(senders):
        handler["by"] = list(senders)
    edits, known = [], site.moves(event, HandlerKind.LATE)
    for state in states:
        own = [t for t in known if t.source == state.index]
        edits.append(
            site.follow(own[-1], handler)
            if own
            else site.put(state, "late", event.name, value=handler)
        )
    where = "that no state takes" if site.root in states else f"in {site.names(states)}"
    guess = f"a new action, `{handler['do']}`, deals with `{event.name}` {where}; you must write it"
    return Remedy(f"say what to do with a late `{event.name}`", edits, Harm.DECISION, (guess,))


def ignore(site: Site, event: Event, states: list[State]) -> Remedy:
    edits = [site.append(state, "ignore", event.name) for state in states]
    advice, where = f"ignore `{event.name}` there", site.names(states)
    if not is_fact(site, event):
        return Remedy(advice, edits, Harm.DECISION, (f"`{event.name}` can be ignored in {where}",))
    guess = f"the fact `{event.name}` is thrown away in {where}, and nothing need be done about it"
    return Remedy(advice, edits, Harm.LOSS, (guess,))


def is_fact(site: Site, event: Event) -> bool:
    is_failure = event.name in site.machine.error_events
    return is_failure or any(event.name in channel.facts for channel in site.channels(event))
