"""Two versions of one machine, and which part of the new one stands for which of the old."""

from collections import Counter
from collections.abc import Hashable
from typing import TypeVar

from ..spec.model.definition import ROOT, Deadline, State
from ..spec.semantics.chart import Armed, Chart
from ..spec.semantics.counterparts import counterparts, outlines
from ..spec.semantics.deadlines import next_in_line
from ..spec.semantics.migrate import Misfit, StoredState, fit, stored_deadline, stored_state
from ..spec.semantics.nesting import EntrySet
from ..spec.semantics.renames import states_by_path
from ..spec.semantics.step import MachineState

T = TypeVar("T")


class Versions:
    def __init__(self, old: Chart, new: Chart) -> None:
        self.old, self.new = old, new
        known = states_by_path(new.machine)
        self.states = {s.index: known[s.path].index for s in old.states if s.path in known}
        self.states |= _match(  # a state that was moved is still known by a unique name
            {s.index: s.name for s in old.states if s.index not in self.states},
            {s.index: s.name for s in _left(new.states, {*self.states.values()})},
        )
        self.paths = {old.states[a].path: new.states[b].path for a, b in self.states.items()}
        self.deadlines: dict[Deadline, Deadline] = {}
        for before, after in self.states.items():
            if old.states[before].deadlines:
                self._match_deadlines(old.states[before], new.states[after])
        self.matched = set(self.deadlines.values())

    def lost(self, before: MachineState, after: MachineState) -> list[State]:
        """The innermost states of `before` that are not active in `after`."""
        leaves = self.old.leaves(before.active)
        named = (s for s in leaves if s.index in self.states or not s.synthetic)
        return [s for s in named if self.states.get(s.index) not in after.active]

    def migrate(self, before: MachineState) -> tuple[MachineState | None, list[Misfit]]:
        """A live instance under the new definition, and what keeps the executor from opening it.

        Where only its states are in the way, it is moved to their counterparts, so that the
        comparison can go on. It is None if one has no counterpart.
        """
        stored = stored_state(self.old.machine, before)
        after, misfits, *_ = fit(self.new, stored)
        if any(misfit.kind in ("state-gone", "inner-states") for misfit in misfits):
            if (moved := self._moved(before, stored)) is None:
                return None, misfits
            after = fit(self.new, moved).state
        return after._replace(armed=self._queued(before, after)), misfits

    def moves_on(self, before: MachineState) -> bool:
        """Whether a live instance gets new states, and then an `always` is tried at once."""
        fitted = fit(self.new, stored_state(self.old.machine, before))
        return not fitted.misfits and fitted.is_unsettled(self.new)

    def _moved(self, before: MachineState, stored: StoredState) -> StoredState | None:
        leaves = [self.states.get(s.index) for s in self.old.leaves(before.active)]
        if None in leaves:
            return None
        entry = EntrySet(self.new.states, {})
        entry.reach([leaf for leaf in leaves if leaf], ROOT)
        if self.new.states[ROOT].parallel:
            for region in set(self.new.states[ROOT].children) - entry.states:
                entry.descend(region)
        armed = {self.deadlines.get(deadline) for queue in before.armed for deadline in queue}
        return stored._replace(
            active=[self.new.states[index].path for index in entry.states | {ROOT}],
            spent=[stored_deadline(self.new.machine, d) for d in self.matched - armed],
            outlines={},
            memory={
                self.paths[history]: [self.paths[path] for path in recorded]
                for history, recorded in stored.memory.items()
                if {history, *recorded} <= self.paths.keys()
            },
        )

    def _queued(self, before: MachineState, after: MachineState) -> Armed:
        """With no clock to tell their order, deadlines that were armed together stay together."""
        armed = set(next_in_line(after))
        queues = [armed.intersection(map(self.deadlines.get, queue)) for queue in before.armed]
        queues += [{deadline} for deadline in armed.difference(*queues)]
        ordered = (
            sorted(queue, key=lambda d: (d.seconds or 0, self.new.rank(d))) for queue in queues
        )
        return self.new.rearm(tuple(map(tuple, ordered)), (), ())

    def _match_deadlines(self, before: State, after: State) -> None:
        was, now = outlines(self.old.machine, before), outlines(self.new.machine, after)
        for old, new in counterparts(was, now).items():
            self.deadlines[before.deadlines[old]] = after.deadlines[new]


def _left(states: tuple[State, ...], taken: set[int]) -> list[State]:
    return [state for state in states if state.index not in taken]


def _match(old: dict[T, Hashable], new: dict[T, Hashable]) -> dict[T, T]:
    """Pairs of things that look alike, and like no other."""
    counts = Counter(old.values()), Counter(new.values())
    by_look = {look: thing for thing, look in new.items()}
    return {t: by_look[look] for t, look in old.items() if counts[0][look] == counts[1][look] == 1}
