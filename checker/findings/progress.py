"""Whether each machine can always come to an end, and whether something makes sure of it."""

from collections.abc import Iterator
from functools import cache

from ...spec.model import State
from ..finding import Finding, Repair
from ..local import Member
from ..review import Case, Review
from ..wording import listing, quoted


def find(review: Review) -> Iterator[Finding]:
    for member in review.world.members.values() if review.explored else ():
        if any(state.final or state.terminal for state in member.machine.states):
            yield from _progress(review, member)


def _progress(review: Review, member: Member) -> Iterator[Finding]:
    space, locals_, table = review.space, member.slot.values, member.table
    ended = cache(lambda active: table.ended(active, table.dead_ends))
    ends = (
        space.where([(member, lambda n: ended(locals_[n].situation.active))], bool) | space.blocked
    )
    if not (unsure := space.cannot_reach(ends, True, [member])):
        return
    stuck = space.cannot_reach(space.reachable - unsure, False, [member])
    case = review.case("cannot-finish", member, member.name)
    if case.in_states(stuck, [member]):
        here = _last_state(member, case)
        message = (
            f"`{member.name}` can get stuck in {here.key}: from there no run brings it to an end"
        )
        yield case.finding(here.position, message, _way_out(member, case))
    waiting = space.cannot_reach(ends | stuck, True, [member]) if stuck else unsure
    case = review.case("waits-forever", member, member.name)
    if case.in_states(waiting, [member]):
        here = _last_state(member, case)
        message = f"`{member.name}` can wait for ever in {here.key}: {_awaited(member, here)}"
        yield case.finding(here.position, message, _way_out(member, case))


def _last_state(member: Member, case: Case) -> State:
    """Where the trace leaves the machine; of several regions, one that has not ended."""
    steps = [
        s for s in (case.trace.steps if case.trace else ()) if s.machine == member.name and s.target
    ]
    keys = steps[-1].target if steps else member.chart.keys(member.chart.start.after)
    leaves = [s for s in member.table.leaves if s.key in case.states]
    return min(leaves, key=lambda s: (s.key not in keys, member.table.is_end(s)))


def _awaited(member: Member, state: State) -> str:
    events = {t.event for t in member.table.ways_out[state.index] if t.kind == "on"}
    unsure = [
        c for c in member.inbound if not c.dependable and any(e.name in events for e in c.events)
    ]
    if not unsure:
        return "every way to an end depends on a step that may never happen"
    return f"{listing(list(dict.fromkeys(c.actor for c in unsure)))} may never be heard from"


def _way_out(member: Member, case: Case) -> Repair:
    table = member.table
    waiting = [s for s in table.leaves if s.key in case.states and not table.is_end(s)]
    ends = [s for s in member.machine.states[1:] if s.parent == 0 and (s.final or s.terminal)]
    names, paths = listing([s.key for s in waiting] or case.states), tuple(s.path for s in waiting)
    if not ends or not waiting:
        return Repair(
            f"add a way on from {names} or, if it may rest there, say so:", "terminal: true", paths
        )
    unhappy = ("expir", "time", "cancel", "abandon", "fail", "abort", "releas", "reject", "void")
    end = min(ends, key=lambda s: (not any(word in s.name.lower() for word in unhappy), -s.index))
    advice = f"mark {names} `terminal: true` if it may rest there, or add a deadline, for example"
    return Repair(advice, f"after: {{1h: {quoted(end.key)}}}", paths)
