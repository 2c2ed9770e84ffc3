"""A machine's armed deadlines as fields.

Deadlines that are never armed together share a field. Those that one step armed fire in order, so
the field also says with which others its deadline was armed. That group is named by the smallest
known *cohort* around it. The cohorts are the sets that some step arms, and their intersections, so
each group has just one name, and no two groups that are armed at once have the same.
"""

from collections.abc import Iterable, Iterator
from functools import cache

from ...spec.model.definition import ROOT, Deadline
from ...spec.semantics.chart import Armed, Chart
from .expr import Expr, all_of, among, any_of, constant, equal, if_else, negation, total
from .fields import Coding, Field, Valuation
from .path import PathOracle

Cohort = tuple[Deadline, ...]  # in the order of firing
_UNARMED, _ALONE = constant(0), constant(1)


class Timers:
    def __init__(self, chart: Chart) -> None:
        self._chart, self._states = chart, chart.states
        self.fields: dict[Deadline, Field] = {}
        self.lanes: dict[Field, int] = {}  # the state in a parallel one, or the machine, of each
        self._cohorts: list[Cohort] = []
        self._containing: dict[Deadline, list[Cohort]] = {}
        shared: dict[tuple[int, int], Field] = {}
        places = {ROOT: (ROOT, 0)}  # a state's lane, and how many deadlines lie around it in that
        for state in self._states:
            if state.index != ROOT:
                parent = self._states[state.parent]
                lane, around = places[parent.index]
                inner = lane, around + len(parent.deadlines)
                places[state.index] = (state.index, 0) if parent.parallel else inner
            lane, around = places[state.index]
            for number, deadline in enumerate(state.deadlines, around):
                if (lane, number) not in shared:
                    coding = Coding(["unarmed", "armed"], label=_label)
                    words = chart.address, self._states[lane].key if lane else ""
                    shared[lane, number] = Field(coding, "timer", *words)
                    self.lanes[shared[lane, number]] = lane
                self.fields[deadline] = shared[lane, number]
        self.inside = cache(self._inside)
        self._regrouped = cache(self._regroup)

    @property
    def size(self) -> int:
        return len(self._cohorts)

    def is_next(self, deadline: Deadline, oracle: PathOracle) -> Expr:
        """Given that its state is active."""
        oracle.size(self)
        ways = [among(self.fields[deadline], 1 << _ALONE.value)]
        for cohort in self._containing.get(deadline, ()):
            earlier = cohort[: cohort.index(deadline)]
            waits = any_of(self._is_in(other, cohort) for other in earlier)
            ways.append(all_of((self._is_in(deadline, cohort), negation(waits))))
        return any_of(ways)

    def updates(
        self, disarmed: frozenset[Field], fresh: Armed, oracle: PathOracle
    ) -> dict[Field, Expr]:
        updates = self._regrouped(disarmed, oracle.size(self)).copy()
        for group in fresh:
            if len(group) == 1:
                updates[self.fields[group[0]]] = _ALONE
            else:
                self._add(group)
                updates |= {self.fields[d]: self._code(d, group) for d in group}
        return updates

    def decode(self, valuation: Valuation, active: frozenset[int]) -> Armed:
        groups: dict[Cohort, list[Deadline]] = {}
        for deadline in (d for state in active for d in self._states[state].deadlines):
            field = self.fields[deadline]
            if (code := valuation[field]) != _UNARMED.value:
                cohort = (deadline,) if code == _ALONE.value else field.coding.value(code)
                groups.setdefault(cohort, []).append(deadline)
        ordered = (tuple(d for d in cohort if d in group) for cohort, group in groups.items())
        return self._chart.rearm(tuple(ordered), (), ())

    def _inside(self, domain: int) -> frozenset[Field]:
        inner = self._states[domain + 1 : self._states[domain].last + 1]
        return frozenset(self.fields[d] for state in inner for d in state.deadlines)

    def _add(self, cohort: Cohort) -> None:
        if len(cohort) < 2 or cohort in self._containing.get(cohort[0], ()):
            return
        others = dict.fromkeys(other for d in cohort for other in self._containing.get(d, ()))
        self._cohorts.append(cohort)
        for deadline in cohort:
            self._containing.setdefault(deadline, []).append(cohort)
            self._code(deadline, cohort)
        for other in others:
            self._add(tuple(d for d in cohort if d in other))

    def _regroup(self, disarmed: frozenset[Field], known: int) -> dict[Field, Expr]:
        """A group that loses members may then fit a smaller cohort."""
        updates: dict[Field, Expr] = {f: _UNARMED for f in self.lanes if f in disarmed}
        for cohort in self._cohorts[:known]:
            left = [d for d in cohort if self.fields[d] not in disarmed]
            if len(left) == len(cohort):
                continue
            for deadline in left:
                field, name = self.fields[deadline], self._code(deadline, cohort)
                for code, is_all in self._smaller(deadline, cohort, left):
                    name = if_else(is_all, code, name)
                updates[field] = if_else(
                    self._is_in(deadline, cohort), name, updates.get(field, field)
                )
        return updates

    def _smaller(
        self, deadline: Deadline, cohort: Cohort, left: list[Deadline]
    ) -> Iterator[tuple[Expr, Expr]]:
        """The codes of its cohorts within `cohort`, largest first, and if each holds the group."""

        def members(deadlines: Iterable[Deadline]) -> Expr:
            return total(self._is_in(d, cohort) for d in deadlines)

        within = [other for other in self._containing[deadline] if set(other) < set(cohort)]
        for other in sorted(within, key=len, reverse=True):
            inside = members(d for d in left if d in other)
            yield self._code(deadline, other), equal(inside, members(left))
        yield _ALONE, equal(members(left), constant(1))

    def _code(self, deadline: Deadline, cohort: Cohort) -> Expr:
        return constant(self.fields[deadline].coding.code(cohort))

    def _is_in(self, deadline: Deadline, cohort: Cohort) -> Expr:
        return among(self.fields[deadline], 1 << self._code(deadline, cohort).value)


def _label(value: str | Cohort) -> str:
    return value if isinstance(value, str) else "with " + " ".join(d.text for d in value[:4])
