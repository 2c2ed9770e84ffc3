"""Remedies for a wait that may never end."""

from collections.abc import Iterator

from ....spec.model.definition import Expression, HandlerKind, State, Transition, Value
from ....spec.model.durations import format_duration
from ....spec.model.terms import reads_payload
from ...findings.wording import words
from ...report import is_deadlock
from ..edits import Edit
from .remedy import Harm, Remedy, Site

# How the name of an end that a deadline may lead to begins, the likeliest first.
_UNHAPPY = (
    "expir", "timed", "timeout", "lapse", "abandon", "cancel", "abort", "releas", "void", "fail",
    "dead", "reject", "declin",
)  # fmt: skip
_TRIES = 3


def endless(site: Site) -> Iterator[Remedy]:
    yield from ways_out(site, site.states)


def ways_out(site: Site, states: list[State]) -> Iterator[Remedy]:
    """For as few of `states` as may be enough. One that may last for good is left to do so."""
    waiting = [state for state in states if not site.table.is_end(state)]
    blocked = site.named(site.waiting())
    blocked = [state for state in blocked if state in waiting]
    if is_deadlock(site.finding.waits):
        for state in reversed(blocked):
            yield from _back_off(site, state)
    elif _only_serves(site, waiting):
        edits = [site.put(state, "terminal", value=True) for state in waiting]
        guess = f"{site.names(waiting)} may last for good, if no other machine asks anything of it"
        yield Remedy("let it rest there", edits, Harm.NONE, (guess,))
    unsure = [state for state in waiting if not _is_sure_to_leave(site, state)]
    for retry in _retries(site, waiting):
        yield _limit(site, retry)
    groups = [unsure, *([state] for state in blocked), waiting[-1:], waiting]
    for rank, group in enumerate(dict.fromkeys(map(tuple, filter(None, groups)))):
        remedy = deadline(site, list(group))
        yield remedy._replace(harm=remedy.harm + bool(rank))


def untimed(site: Site) -> Iterator[Remedy]:
    yield deadline(site, site.states)


def stall(site: Site) -> Iterator[Remedy]:
    (state,) = site.named([site.finding.subject])
    if any(map(site.table.is_end, site.table.leaves)):
        yield deadline(site, [state])
        return
    for t in site.table.ways_out[state.index]:
        yield deadline(site, [state], site.machine.states[t.targets[0]])


def deadline(site: Site, states: list[State], target: State | None = None) -> Remedy:
    """To `target`, or else to an end that does not claim success."""
    longest = max((d.seconds or 0 for state in states for d in state.deadlines), default=0)
    duration = format_duration(max(3600, 2 * longest))
    edits, targets = list[Edit](), dict[str, None]()
    for state in states:
        name, move, more = _to(site, state, target)
        edits += [site.put(state, "after", duration, value=move), *more]
        targets[name] = None
    guess = f"{site.names(states)} may last {duration}, and then leads to {' or '.join(targets)}"
    return Remedy("give the wait a deadline", edits, Harm.DECISION, (guess,))


def _to(site: Site, state: State, target: State | None) -> tuple[str, Value, list[Edit]]:
    """The target in words, the move to it, and the edits that make it if it is new."""
    every = site.machine.states
    scope = next(every[s] for s in reversed(state.ancestors) if not every[s].parallel)
    ends = [every[s] for s in scope.children if every[s].final or every[s].terminal]
    unhappy = (
        e for start in _UNHAPPY for e in ends if any(w.startswith(start) for w in words(e.name))
    )
    if not (target := target or next(unhappy, None)):
        name = site.new_name("timed_out")
        body = {} if site.machine.finals_implied else {"final": True}
        return f"a new end, {name}", name, [site.put(scope, "states", name, value=body)]
    # What the other moves from there do on the way, such as to release a hold, is due here too.
    like = (t for t in site.table.ways_out[state.index] if t.targets == (target.index,))
    blocks = [block for t in list(like)[:1] for block in t.blocks]
    work = {
        "do": [action for block in blocks for action in block.actions],
        "send": [f"{s.machine}.{s.event}" for b in blocks for s in b.sends if not s.fields],
    }
    move: dict[str, Value] = {
        key: names if names[1:] else names[0] for key, names in work.items() if names
    }
    sets = (each for block in blocks for each in block.sets)
    if stores := {v.name: _as_written(e) for v, e in sets if not reads_payload(e.term)}:
        move["set"] = stores
    return target.key, {"to": target.key, **move} if move else target.key, []


def _as_written(expression: Expression) -> Value:
    term = expression.term
    return term.value if term.kind == "literal" and isinstance(term.value, int) else expression.text


def _only_serves(site: Site, waiting: list[State]) -> bool:
    """A machine that has not begun, and that only other machines can ask."""
    inbound, start = site.process.inbound, site.process.chart.start.after
    is_idle = all(s.index in start and not s.deadlines for s in waiting)
    is_idle &= not any(site.machine.states[index].entry for index in start)
    asked = any(
        send.machine == site.machine.name
        for m in site.spec.machines.values()
        for block in m.blocks
        for send in block.sends
    )
    answers = any(block.sends or block.actions for block in site.machine.blocks)
    return bool(waiting) and is_idle and asked and answers and not any(c.outside for c in inbound)


def _is_sure_to_leave(site: Site, state: State) -> bool:
    """As far as the table tells."""

    def is_sure(t: Transition) -> bool:
        if t.guarded or t.kind.is_fallback:
            return False
        channels = site.process.inbound
        return not t.kind.takes_messages or any(c.dependable and t in c.own_moves for c in channels)

    return any(map(is_sure, site.table.ways_out[state.index]))


def _retries(site: Site, waiting: list[State]) -> Iterator[Transition]:
    """The deadlines that only go round again, and so would restart any other."""
    inside = {state.index for state in waiting}
    for state in waiting:
        for last in (deadline.transitions[-1] for deadline in state.deadlines):
            comes_back = last.targets == (state.index,) or (
                inside.intersection(site.table.landing(last)) and state in site.onward(state)
            )
            if comes_back and not last.guarded:
                yield last


def _limit(site: Site, retry: Transition) -> Remedy:
    state, counter = site.machine.states[retry.source], site.new_name("retries")
    name, move, more = _to(site, state, None)
    edits = [
        site.put(site.root, "data", counter, value={"range": [0, _TRIES], "initial": 0}),
        site.guard(retry, f"{counter} < {_TRIES}"),
        site.amend(retry, "set", counter, value=f"{counter} + 1"),
        site.follow(retry, move),
        *more,
    ]
    guess = (
        f"the deadline of {site.names([state])} leads to a retry {_TRIES} times in all, and then "
        f"to {name}; no other retry is counted, and nothing resets `{counter}`"
    )
    return Remedy("limit the retries", edits, Harm.DECISION, (guess,))


def _back_off(site: Site, state: State) -> Iterator[Remedy]:
    """Give back what was taken on the way in, as after a timeout on a lock."""
    for t in site.table.ways_in.get(state.index, ()):
        source = site.machine.states[t.source]
        taken = [(v, e) for block in t.blocks for v, e in block.sets if not v.is_input]
        if t.kind is not HandlerKind.ON or not source.is_leaf or not taken:
            continue
        if all(e.term.kind == "literal" and e.term.value != v.initial for v, e in taken):
            undo = {
                v.name: repr(v.initial) if isinstance(v.initial, str) else v.initial
                for v, _ in taken
            }
            edit = site.put(state, "after", "30s", value={"to": source.key, "set": undo})
            guess = (
                f"{site.names([state])} gives up after 30s and starts again; "
                "it is better still if all take their locks in one order"
            )
            yield Remedy("let one side back off", [edit], Harm.NONE, (guess,))
