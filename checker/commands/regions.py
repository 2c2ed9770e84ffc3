"""A machine's active states as fields: one for each region.

A region is a state that has one active child at a time, and is the machine or lies directly in a
parallel state. Its field tells its *stop*: the leaf or parallel state in which the chain of active
children ends. A region that is not active has the code 0.
"""

from collections.abc import Callable, Iterable
from functools import cache, partial

from ...spec.model.definition import ROOT, Machine, State
from .fields import Coding, Field, Valuation

Classes = Callable[[int], list[int]]  # sets of codes, as bits: those that have some of a given set


class Region:
    def __init__(self, machine: Machine, name: str, root: State, outer: "Region | None") -> None:
        self.root, self.outer = root, outer
        self.chains: list[tuple[int, ...]] = [()] if outer else []  # for each code, its states
        coding = Coding([None] if outer else [], label=lambda stop: stop.key if stop else "none")
        self.field = Field(coding, "at", name, root.key if root.index else "")
        self.resting = 0  # the codes that it can have while it is active between steps


class Regions:
    def __init__(self, machine: Machine, name: str) -> None:
        self.states = machine.states
        self.all: list[Region] = []  # in document order
        self.owners: dict[int, Region | None] = {}  # whose field decides if a state is active
        self.masks: dict[int, int] = {}  # and by which codes
        opened: dict[int, Region] = {}  # the region in which a state's children take turns
        for state in self.states:
            if state.history:
                continue
            region = opened.get(state.parent) if state.index != ROOT else None
            self.owners[state.index] = region
            if state.index != ROOT and not region:  # it is active whenever its parent is
                self.owners[state.index] = self.owners[state.parent]
                self.masks[state.index] = self.masks.get(state.parent, 0)
            if state.children and not state.parallel:
                opened[state.index] = region or self._add(machine, name, state)
            elif region:
                self._add_stop(region, state)
        self.always_active = frozenset(s for s, owner in self.owners.items() if not owner)
        self.grouped, self.classes = cache(self._grouped), cache(self._classes)

    def code(self, region: Region, active: frozenset[int]) -> int:
        own = (self.states[s] for s in sorted(active) if self.owners[s] is region)
        return region.field.coding.code(
            next((s for s in own if s.parallel or not s.children), None)
        )

    def decode(self, valuation: Valuation) -> frozenset[int]:
        chains = (region.chains[valuation[region.field]] for region in self.all)
        return self.always_active.union(*chains)

    def inside(self, state: State) -> Iterable[Region]:
        """The regions whose fields decide the states inside `state`."""
        own = None if state.parallel else self.owners[state.children[0]]
        return (region for region in self.all if region is own or state.holds(region.root.index))

    def _add(self, machine: Machine, name: str, root: State) -> Region:
        self.all.append(region := Region(machine, name, root, self.owners[root.index]))
        return region

    def _add_stop(self, region: Region, stop: State) -> None:
        chain = [stop.index, *stop.ancestors[: stop.ancestors.index(region.root.index)]]
        bit = 1 << region.field.coding.code(stop)
        for state in chain:
            self.masks[state] = self.masks.get(state, 0) | bit
        region.chains.append((*chain, *self._beside(stop)))
        outwards = (self.states[state] for state in (*chain, region.root.index))
        if all(t.guarded for state in outwards for t in state.always):
            region.resting |= bit

    def _beside(self, state: State) -> Iterable[int]:
        """The states that are active whenever a parallel state is."""
        if state.parallel:
            for child in state.children:
                yield from (child, *self._beside(self.states[child]))

    def _grouped(self, states: frozenset[int]) -> list[tuple[Region, int]]:
        """For each region, the codes with which one of `states` is active."""
        masks: dict[Region, int] = {}
        for state in sorted(states):
            if region := self.owners.get(state):
                masks[region] = masks.get(region, 0) | self.masks[state]
        return list(masks.items())

    def _classes(self, states: frozenset[int]) -> list[tuple[Region, Classes]]:
        """Each region's codes, outer first, in classes that agree on which `states` are active."""
        marked = {s for s in states if self.owners.get(s)}
        for state in list(marked):
            region = self.owners[state]
            while region and region.outer:
                marked.add(region.root.index)
                region = region.outer
        classes: dict[Region, list[int]] = {}
        left = {region: region.resting for region in self.all}
        for state in sorted(marked, reverse=True):  # so inner states take their codes first
            region = self.owners[state]
            assert region
            classes.setdefault(region, []).append(left[region] & self.masks[state])
            left[region] &= ~self.masks[state]
        return [
            (region, cache(partial(_with_some_of, [*reversed(classes[region]), left[region]])))
            for region in self.all
            if region in classes
        ]


def _with_some_of(classes: list[int], codes: int) -> list[int]:
    return [each for each in classes if each & codes]
