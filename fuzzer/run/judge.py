"""Compares what a target has done in one step with what the reference does."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...spec.model.addresses import address_of
from ...spec.model.script import Line
from ...spec.printing import show_value
from ...spec.problems import listing, suggest
from ...spec.semantics.instance import Charts
from ...spec.semantics.outcomes import Outcome
from ..failure import MISSED_DEADLINE, Damage, Sight, describe
from ..naming import taken_apart, without_id
from ..reference import Reference


class Expectation(NamedTuple):
    """One right result of a step. Two requests at once have one for each order."""

    reference: Reference
    sight: Sight


class Objection(NamedTuple):
    kind: str
    message: str
    harms: tuple[Damage, ...]
    subject: str = ""  # what tells it from other failures with these harms


class StateNames:
    """Each way in which a target may name a state: its name or path, with or without machine.

    That of an instance needs its address.
    """

    def __init__(self, charts: Charts) -> None:
        self.meanings: dict[str, set[tuple[str, int]]] = {}
        self._has_many = bool(charts.many)
        for machine, chart in charts.items():
            homes = [f"{address_of(machine, 'ID')}."] if chart.machine.many else ["", f"{machine}."]
            for state in chart.states[1:]:
                for name in (state.name, state.path):
                    for home in homes:
                        self.meanings.setdefault(home + name, set()).add((machine, state.index))

    def meaning(self, name: str) -> set[tuple[str, int]]:
        """Each address and state that it may stand for."""
        machine, id, rest = taken_apart(name)
        if machine and (found := self.meanings.get(f"{address_of(machine, 'ID')}.{rest}")):
            return {(address_of(machine, id), state) for _, state in found}
        return self.meanings.get(name, set())

    def split(self, names: Sequence[str]) -> tuple[str, ...]:
        if self._has_many and list(names) == [""]:
            return ()
        if len(names) == 1 and not self.meaning(names[0]):
            return tuple(name.strip() for name in names[0].split(","))
        return tuple(names)

    def fit(self, reference: Reference, names: Sequence[str]) -> bool:
        """The target must name each innermost state, and may name those around them."""
        node, chart = reference.node, reference.charts.at
        active = {(address, state) for address, at in node for state in at.active}
        named = [self.meaning(name) & active for name in names]
        leaves = {(a, s.index) for a, at in node for s in chart(a).leaves(at.active)}
        return all(named) and leaves <= set[tuple[str, int]]().union(*named)

    def objection(self, reference: Reference, names: Sequence[str]) -> Objection | None:
        unknown = next((name for name in names if not self.meaning(name)), None)
        if unknown is None:
            return None
        near = suggest(unknown, reference.instance.states().union(self.meanings))
        message = f"state() gave `{unknown[:80]}`, which the definition does not have; {near}"
        if self._has_many and not taken_apart(unknown)[0]:
            message += "; a state of an instance is written MACHINE[ID].STATE"
        return Objection("unknown-state", message, (Damage.STATE,), unknown)


def harms_of(names: StateNames, right: Expectation, seen: Sight, in_order: bool) -> list[Damage]:
    """Every way in which `seen` is wrong, the worst first."""
    reference, expected = right
    ran, due = seen.actions, expected.actions or ()
    wrong = {
        Damage.STATE: expected.state != seen.state and not names.fit(reference, seen.state),
        Damage.DATA: expected.data != seen.data,
        Damage.ANSWER: expected.oks != seen.oks,
    }
    if ran is not None and ran != due:
        wrong[Damage.EXTRA_ACTION] = any(ran.count(name) > due.count(name) for name in ran)
        wrong[Damage.LOST_ACTION] = any(ran.count(name) < due.count(name) for name in due)
        wrong[Damage.ORDER] = in_order and sorted(ran) == sorted(due)
    return sorted(harm for harm, holds in wrong.items() if holds)


def difference(
    harms: Sequence[Damage], line: Line, before: Reference, expected: Sight, seen: Sight
) -> Objection:
    """Of one request or tick."""
    met = before.met_by(line) if line.event else before
    state = ", ".join(met.instance.state()) or "a system with no instance"
    what = f"`{describe(line)}` in {state}" if line.event else f"a tick in {state}"
    first, *others = faults(harms, expected, seen) or [""]
    if Damage.ANSWER in harms:
        did, others = "accepted" if seen.oks[0] else "refused", []
        kind = "acceptance"
        message = f"the target {did} {what}; the answer should be {expected.words[0]}"
    elif Damage.STATE in harms:
        kind, message = "state", f"after {what} the target {first}"
    elif Damage.DATA in harms:
        kind, message = "data", f"after {what} the target {first}"
    else:
        kind, message = "actions", f"for {what} the target {first}"
    message += "".join(f"; it also {fault}" for fault in others) + _cause(met, line, expected)
    return Objection(kind, message, tuple(harms), subject_of(harms, expected, seen))


def as_missed_deadline(objection: Objection) -> Objection:
    cause = "it acts as if a deadline that was due had not passed; fire those before each request"
    return objection._replace(message=f"{objection.message}; {cause}", subject=MISSED_DEADLINE)


def faults(harms: Sequence[Damage], expected: Sight, seen: Sight) -> list[str]:
    """What is wrong apart from the answer, each to follow `the target`."""
    found = []
    if Damage.STATE in harms:
        found.append(_wrong_state(expected, seen))
    right = dict(expected.data)
    found += [
        f"has {name} = {show_value(value)}, "
        + (
            f"not {show_value(right[name])}"
            if name in right
            else "of an instance that is not there"
        )
        for name, value in _wrong_data(expected, seen).items()
    ]
    if {Damage.EXTRA_ACTION, Damage.LOST_ACTION, Damage.ORDER}.intersection(harms):
        ran, due = (", ".join(each.actions or ["nothing"]) for each in (seen, expected))
        found.append(f"ran {ran}, but should run {due}")
    if Damage.LOST_ACTION in harms and seen.repeated:
        found[-1] += f" ({listing(seen.repeated)} ran under an old key, which counts as no new run)"
    return found


def subject_of(harms: Sequence[Damage], expected: Sight, seen: Sight) -> str:
    """The worst of the harm, without the values and the state in which it was met."""
    if Damage.STATE in harms:
        return ", ".join(dict.fromkeys(map(without_id, _telling(seen, expected))))
    if Damage.DATA in harms:
        return ", ".join(dict.fromkeys(map(without_id, _wrong_data(expected, seen))))
    ran, due = seen.actions or (), expected.actions or ()
    wrong = {without_id(name) for name in (*ran, *due) if ran.count(name) != due.count(name)}
    return ", ".join(sorted(wrong)) if seen.actions is not None and wrong else str(seen.oks)


def _telling(one: Sight, other: Sight) -> list[str]:
    """The states of `one`, without those of instances on which the two agree."""
    return [name for name in one.state if not taken_apart(name)[0] or name not in other.state]


def _wrong_state(expected: Sight, seen: Sight) -> str:
    extra = [name for name in seen.state if name not in expected.state]
    lacking = [name for name in expected.state if name not in seen.state]
    if not all(taken_apart(name)[0] for name in (*extra, *lacking)):
        extra, lacking = _telling(seen, expected), _telling(expected, seen)
    elif not lacking:
        return f"has {', '.join(extra)}, which it should not"
    elif not extra:
        return f"lacks {', '.join(lacking)} (state() must give every instance, finished ones too)"
    return f"is in {', '.join(extra) or 'no state'}, not {', '.join(lacking) or 'no state'}"


def _wrong_data(expected: Sight, seen: Sight) -> Mapping[str, object]:
    right = dict(expected.data)
    return {name: value for name, value in seen.data if name not in right or value != right[name]}


def _cause(met: Reference, line: Line, expected: Sight) -> str:
    """What the state alone does not explain of the expected answer."""
    if (address := met.machine(line.event or "")) and address not in met.instance.machines:
        return f"; there was no `{address}` before this request"
    if expected.recalled:
        events = listing([f"`{event}`" for event in dict(expected.recalled)])
        return f"; this step must also take up the deferred {events}"
    if expected.words[0] == Outcome.DEFERRED:
        return "; a deferred request is ok, and changes nothing until a later step"
    if met.is_out_of_date(line) and not met.has_receipt(line.key):
        return f"; its `{met.charts.spec.ordered_by(line.by)}` is out of date"
    return ""
