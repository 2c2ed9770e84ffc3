"""What a statechart notation has no place for, so that a conversion can say so."""

from collections.abc import Iterable, Iterator

from ..model.definition import HandlerKind, Machine, Spec
from ..model.terms import AGGREGATES
from ..problems import Position, Problem


def lost(what: str, places: Iterable[Position], instead: str = "") -> Iterator[Problem]:
    """One note, at the first of `places`, if there is any."""
    if found := list(places):
        times = f" ({len(found)} places)" if found[1:] else ""
        yield Problem("lost", f"{what}{times}", min(found), instead, "note")


def beyond_statecharts(spec: Spec, machine: Machine, target: str) -> Iterator[Problem]:
    keep = "keep them in a YAML file that has the result as its `from`"
    moves, events = machine.transitions, machine.events.values()
    marked = [e for e in events if e.fact or e.keyed or e.fenced or e.sent_in]
    careful = [
        a
        for a in machine.actions.values()
        if a.on_error or a.attempts or a.actor or a.type != "code"
    ]
    for what, holders in {
        "senders and their `delivery`": [*spec.actors.values(), *(t for t in moves if t.by)],
        "`ordered_by`, `ties` and `until_ok`": [
            actor for actor in spec.actors.values() if actor.ordered_by or actor.until_ok
        ],
        "`max_delay`": [actor for actor in spec.actors.values() if actor.max_delay is not None],
        "`fact`, `keyed`, `fenced` and `sent_in` marks": marked,
        "declared payloads": [event for event in events if event.fields],
        "`echoes`": [event for event in events if event.echoes],
        "types, actors, `on_error` and `retry` of actions": careful,
        "`was`": [one for one in (machine, *machine.states, *machine.variables) if one.was],
        "`reason` texts": [t for t in moves if t.reason],
        "`terminal` marks": [
            s for s in machine.states if s.terminal and not machine.finals_implied
        ],
        "`illegal`, `rules` and `allow` entries": [*spec.illegal, *spec.rules, *spec.allow],
    }.items():
        places = (holder.position for holder in holders)  # type: ignore[attr-defined]
        yield from lost(f"{target} has no place for {what}", places, keep)
    decimals = (v.position for v in machine.variables if v.domain.kind == "decimal")
    instead = f"each becomes a binary float, whose sums are not exact; {keep}"
    yield from lost(f"{target} has no decimals", decimals, instead)
    deferred = (t.position for t in moves if t.kind is HandlerKind.DEFER)
    instead = f"an early event is no longer kept; {keep}"
    yield from lost(f"{target} has no `defer`", deferred, instead)
    late = (t.position for t in moves if t.kind in (HandlerKind.LATE, HandlerKind.IGNORE))
    yield from lost(f"{target} has no `late` or `ignore`", late, "they become ordinary handlers")
    yield from _of_many(machine, target)


def _of_many(machine: Machine, target: str) -> Iterator[Problem]:
    blocks, keep = machine.blocks, "only YAML and JSON hold a whole system"
    many = [machine.position] if machine.many else []
    yield from lost(f"{target} has no `many`", many, f"the result is one instance; {keep}")
    spawns = (spawn.position for block in blocks for spawn in block.spawns)
    yield from lost(f"{target} gets no `spawn`", spawns, f"each is left out; {keep}")
    replies = {send.position for block in blocks for send in block.sends if send.reply}
    instead = f"each goes to all the machines that can be the sender; {keep}"
    yield from lost(f"{target} gets no `sender`", replies, instead)
    expressions = [t.when for t in machine.transitions if t.when]
    expressions += (expression for block in blocks for expression in block.expressions())
    ranging = (e.position for e in expressions if any(p.kind in AGGREGATES for p in e.term.walk()))
    instead = f"each stays as text, for you to provide; {keep}"
    yield from lost(f"{target} has no `any`, `all`, `how_many` or `sum`", ranging, instead)
