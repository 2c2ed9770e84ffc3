"""The table of moves: what a machine could do, with guards and data set aside."""

from collections.abc import Callable, Iterable, Iterator, Set
from functools import cache, cached_property
from typing import NamedTuple

from ..model.definition import (
    ANYONE,
    ROOT,
    HandlerKind,
    Machine,
    Spec,
    State,
    Term,
    Transition,
    among,
    junction,
)
from ..semantics.evaluate import compile_state_test
from ..semantics.nesting import EntrySet, completion, concurrent, domain, is_plain, stands_in


class TableMove(NamedTuple):
    """A transition with a target, as written. A machine-level one has a row for each state."""

    source: State
    target: State
    transition: Transition


class Table:
    def __init__(self, spec: Spec, machine: Machine) -> None:
        self.spec, self.machine, self.states = spec, machine, machine.states
        self.leaves = [state for state in self.states if state.is_leaf]
        self.landing = cache(self._landing)

    @cached_property
    def moves(self) -> list[TableMove]:
        moves = []
        for state in self.states[1:]:
            inherited = self.inherited(state) if state.parent == ROOT and not state.history else ()
            for t in (*state.transitions(), *inherited):
                moves += [TableMove(state, self.states[target], t) for target in t.targets]
        return moves

    def inherited(self, state: State) -> Iterator[Transition]:
        """The transitions of outer states, and of the machine, that can be taken in `state`."""
        nearer = list(state.handlers)
        for outer in (self.states[index] for index in state.ancestors):
            for t in outer.transitions():
                if t.kind is HandlerKind.DONE and not self._finishes(state, outer):
                    continue
                if outer.index == ROOT and not stands_in(self.states, t, state):
                    continue
                if not t.kind.takes_messages or not self._covered(t, nearer):
                    yield t
            nearer += outer.handlers

    def deferred_in(self, state: State) -> list[str]:
        """The events that `state` keeps for later, if no move takes them."""
        handlers = (*state.handlers, *self.inherited(state))
        return list(dict.fromkeys(t.event for t in handlers if t.kind is HandlerKind.DEFER))

    @cached_property
    def ways_out(self) -> dict[int, list[Transition]]:
        """For each innermost state, the transitions that lead from it to another state."""
        return {leaf.index: list(self._ways_out(leaf)) for leaf in self.leaves}

    def _has_way_out(self, leaf: State) -> bool:
        for t in leaf.handlers:
            if is_plain(self.states, t) and t.targets[0] != leaf.index:
                return True
        return any(self._ways_out(leaf))

    def _ways_out(self, leaf: State) -> Iterator[Transition]:
        for source in (State.transitions, self.inherited, self._beside):
            yield from (t for t in source(leaf) if self.after(leaf, t))

    @cached_property
    def ways_in(self) -> dict[int, list[Transition]]:
        """For each state, the transitions from outside it that can enter it."""
        found: dict[int, list[Transition]] = {}
        for t in self.machine.transitions:
            entered = {s for leaf in self.landing(t) for s in (leaf, *self.states[leaf].ancestors)}
            for state in entered:
                if not self.states[state].holds(t.source):
                    found.setdefault(state, []).append(t)
        return found

    def entered_afresh(self, t: Transition) -> set[int]:
        """The states that `t` enters while no history remembers anything."""
        return self._entry(t).states

    def _entry(self, t: Transition) -> EntrySet:
        entry = EntrySet(self.states, {})
        entry.reach(t.targets, domain(self.states, t, {}))
        return entry

    def after(self, leaf: State, t: Transition) -> list[int]:
        """The other innermost states that `t` can put in the place of `leaf`."""
        return [
            other
            for other in self.landing(t)
            if other != leaf.index and not concurrent(self.states, leaf.index, other)
        ]

    @cached_property
    def pairs(self) -> dict[tuple[int, int], list[Transition]]:
        """The legal pairs of different innermost states, with the moves that make them so."""
        legal: dict[tuple[int, int], list[Transition]] = {}
        for leaf in self.leaves:
            for t in self.ways_out[leaf.index]:
                for other in self.after(leaf, t):
                    legal.setdefault((leaf.index, other), []).append(t)
        return legal

    def returning(self, leaf: State) -> list[Transition]:
        """The moves that lead from an innermost state back into it."""
        return [
            t for t in (*leaf.transitions(), *self.inherited(leaf)) if leaf.index in self.landing(t)
        ]

    def is_barred(self, source: int, target: int) -> bool:
        """Whether `illegal` forbids a move between two innermost states."""
        return any(
            a.index == b.index == source
            if source == target
            else a is not b and a.holds(source) and b.holds(target)
            for a, b in self._illegal
        )

    @cached_property
    def _illegal(self) -> list[tuple[State, State]]:
        own = (
            (a, b)
            for (m, a), (n, b), _ in self.spec.illegal
            if m.name == n.name == self.machine.name
        )
        return [
            (self.states[a.index], self.states[b.index])
            for a, b in own
            if not concurrent(self.states, a.index, b.index)
        ]

    @cached_property
    def dead_ends(self) -> frozenset[int]:
        return frozenset(
            leaf.index
            for leaf in self.leaves
            if not self._has_way_out(leaf) and not self.is_end(leaf)
        )

    def is_end(self, state: State) -> bool:
        scopes = (self.states[index] for index in (state.index, *state.ancestors))
        return any(scope.final or scope.terminal for scope in scopes)

    def ending(self, dead_ends: Set[int] = frozenset(), at: int = ROOT) -> Term:
        """The condition that the lifecycle, or an active part of it, may rest for good."""
        state, name = self.states[at], self.machine.name
        children = [self.states[child] for child in state.children]
        ends = {
            s.index for s in (state, *children) if s.final or s.terminal or s.index in dead_ends
        }
        if at in ends or not children:
            return among(name, ends)
        others = [child for child in children if child.index not in ends]
        if state.parallel:
            rests = junction("and", (self.ending(dead_ends, child.index) for child in others))
        else:
            inside = (
                junction("and", (among(name, [child.index]), self.ending(dead_ends, child.index)))
                for child in others
                if child.children
            )
            rests = junction("or", (among(name, ends), *inside))
        if any(t.targets for t in state.done):  # once complete, it still waits for a guard
            return junction("and", (rests, Term("not", "", (completion(self.machine, state),))))
        return rests

    @cached_property
    def ended(self) -> Callable[[frozenset[int]], bool]:
        return cache(compile_state_test(self.ending(), self.machine.name))

    @cached_property
    def _leaving_regions(self) -> dict[int, list[Transition]]:
        """For each parallel state, the transitions inside it that leave all of its regions."""
        found: dict[int, list[Transition]] = {}
        for t in self.machine.transitions:
            if not t.targets:
                continue
            for outer in self.states[t.source].ancestors:
                if self.states[outer].parallel and domain(self.states, t, {}) <= outer:
                    found.setdefault(outer, []).append(t)
        return found

    def _beside(self, leaf: State) -> Iterable[Transition]:
        """The transitions of other regions that leave `leaf` too."""
        leaving = (t for outer in leaf.ancestors for t in self._leaving_regions.get(outer, ()))
        return dict.fromkeys(t for t in leaving if concurrent(self.states, t.source, leaf.index))

    def _landing(self, t: Transition) -> frozenset[int]:
        """The innermost states that `t` can enter."""
        if not t.targets:
            return frozenset()
        if is_plain(self.states, t):
            return frozenset(t.targets)
        entry = self._entry(t)
        for history in [self.states[s] for s in self._histories_behind(t, entry.states)]:
            owner = self.states[history.parent]
            if history.history == "deep":
                entry.states.update(range(owner.index, owner.last + 1))
            for child in owner.children:
                entry.descend(child)
        return frozenset(s for s in entry.states if self.states[s].is_leaf)

    def _histories_behind(self, t: Transition, entered: Set[int]) -> list[int]:
        starts = (self.states[s].initial for s in entered)
        named = (*t.targets, *(target for start in starts if start for target in start.targets))
        return [s for s in named if self.states[s].history]

    def _finishes(self, state: State, outer: State) -> bool:
        """Whether entering `state` can complete `outer`."""
        between = state.ancestors[1 : state.ancestors.index(outer.index) + 1]
        return state.final and all(self.states[index].parallel for index in between)

    def _covered(self, t: Transition, nearer: list[Transition]) -> bool:
        """Whether a nearer handler takes the event from every sender that `t` is open to."""
        event = self.machine.events.get(t.event)
        sure = [n for n in nearer if not n.guarded and self.machine.matches(n.event, t.event)]
        if not t.kind.needs_fresh and event:  # an outdated request skips `on`, but not `t`
            senders = t.by or (ANYONE, *self.spec.actors)
            if any(self.spec.trait(event, a, "fenced") or self.spec.ordered_by(a) for a in senders):
                sure = [n for n in sure if not n.kind.needs_fresh]
        return all(any(n.open_to(actor) for n in sure) for actor in t.by or (None,))
