"""Compares what a target has done in one step with what the reference does."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...spec.model.script import Line
from ...spec.printing import show_value
from ...spec.problems import listing, suggest
from ...spec.semantics.instance import Charts
from ...spec.semantics.outcomes import Outcome
from ..failure import Damage, Sight, describe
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
    """Each way in which a target may name a state: its name or path, with or without machine."""

    def __init__(self, charts: Charts) -> None:
        self.meanings: dict[str, set[tuple[str, int]]] = {}
        for machine, chart in charts.items():
            for state in chart.states[1:]:
                for name in (state.name, state.path):
                    for form in (name, f"{machine}.{name}"):
                        self.meanings.setdefault(form, set()).add((machine, state.index))

    def split(self, names: Sequence[str]) -> tuple[str, ...]:
        if len(names) == 1 and names[0] not in self.meanings:
            return tuple(name.strip() for name in names[0].split(","))
        return tuple(names)

    def fit(self, reference: Reference, names: Sequence[str]) -> bool:
        """The target must name each innermost state, and may name those around them."""
        machines, meanings = reference.instance.machines, self.meanings
        named = [
            {(m, s) for m, s in meanings.get(n, ()) if s in machines[m].state.active} for n in names
        ]
        leaves = {
            (m, s.index)
            for m, chart in reference.charts.items()
            for s in chart.leaves(machines[m].state.active)
        }
        return all(named) and leaves <= set[tuple[str, int]]().union(*named)

    def objection(self, reference: Reference, names: Sequence[str]) -> Objection | None:
        unknown = next((name for name in names if name not in self.meanings), None)
        if unknown is None:
            return None
        near = suggest(unknown, reference.instance.states().union(self.meanings))
        message = f"state() gave `{unknown[:80]}`, which the definition does not have; {near}"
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
    state = ", ".join(met.instance.state())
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


def faults(harms: Sequence[Damage], expected: Sight, seen: Sight) -> list[str]:
    """What is wrong apart from the answer, each to follow `the target`."""
    found = []
    if Damage.STATE in harms:
        state = ", ".join(seen.state) or "no state"
        found.append(f"is in {state}, not {', '.join(expected.state)}")
    found += [
        f"has {name} = {show_value(value)}, not {show_value(dict(expected.data)[name])}"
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
        return ", ".join(seen.state)
    if Damage.DATA in harms:
        return ", ".join(_wrong_data(expected, seen))
    ran, due = seen.actions or (), expected.actions or ()
    wrong = {name for name in (*ran, *due) if ran.count(name) != due.count(name)}
    return ", ".join(sorted(wrong)) if seen.actions is not None and wrong else str(seen.oks)


def _wrong_data(expected: Sight, seen: Sight) -> Mapping[str, object]:
    right = dict(expected.data)
    return {name: value for name, value in seen.data if value != right[name]}


def _cause(met: Reference, line: Line, expected: Sight) -> str:
    """What the state alone does not explain of the expected answer."""
    if expected.recalled:
        events = listing([f"`{event}`" for event in dict(expected.recalled)])
        return f"; this step must also take up the deferred {events}"
    if expected.words[0] == Outcome.DEFERRED:
        return "; a deferred request is ok, and changes nothing until a later step"
    if met.is_out_of_date(line) and not met.has_receipt(line.key):
        return f"; its `{met.charts.spec.ordered_by(line.by)}` is out of date"
    return ""
