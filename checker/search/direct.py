"""Breadth-first search that asks the world for each state's successors.

It compiles nothing and imports nothing, so it is the quickest for the small worlds that most
definitions have. It is also the last resort for a world that has no compiled form. States are
numbered as they are found, so a lower number is never further from the start, and a state's parent
gives a shortest run to it. Every edge is kept, for the questions about progress.
"""

from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from itertools import count

from ...spec.model.definition import Term
from ..world.channels import Buffer
from ..world.conditions import states_where
from ..world.moves import Move
from ..world.process import Process
from ..world.tags import Tag
from ..world.world import Successors, World, WorldState
from .budget import Budget


class DirectSearch:
    def __init__(
        self,
        world: World,
        budget: Budget,
        successors: Callable[[WorldState], Successors] | None = None,
    ) -> None:
        """With `successors` it keeps to a part of the world."""
        self._world, self._budget, self._next = world, budget, successors or world.successors
        self.states: list[WorldState] = []
        self.fired: dict[Move, list[int]] = {}  # with the states in which it does
        self.held: dict[Move, None] = {}
        self.blocked: set[int] = set()
        self.complete = False
        self.work = 0  # states and moves that it has seen
        self._unstarted = 0  # the states before every machine has started come first
        self._numbers: dict[WorldState, int] = {}
        self._parents: list[int] = []
        self._fair: list[list[int]] = []  # where the fair moves lead
        self._unfair: dict[int, list[int]] = {}  # and where the others
        self._seeds = world.unstarted()

    def run(self, work: float, max_states: float) -> None:
        """Go on until the search is complete, or has done so much work or found so many states."""
        states, numbers, parents, fired = self.states, self._numbers, self._parents, self.fired
        for seed in self._seeds:
            self._budget.tick()
            numbers[seed] = len(states)
            parents.append(-1)
            states.append(seed)
            self._unstarted += 1
            self.work += 1
            if self.work > work or len(states) > max_states:
                return
        for source in count(len(self._fair)):
            self.complete = source == len(states)
            if self.complete or self.work > work or self.count > max_states:
                return
            self._budget.states = len(states)
            self._budget.tick()
            successors, edges = self._next(states[source]), []
            self.work += 1 + len(successors)
            for move, targets in successors:
                if targets:
                    fired.setdefault(move, []).append(source)
                else:
                    self.held[move] = None
                    self.blocked.add(source)
                for target in targets:
                    if (number := numbers.setdefault(target, len(states))) == len(states):
                        parents.append(source)
                        states.append(target)
                        if source < self._unstarted and not self._world.is_started(target):
                            self._unstarted += 1
                    if move.fair:
                        edges.append(number)
                    elif number != source:
                        self._unfair.setdefault(source, []).append(number)
            self._fair.append(edges)

    @property
    def count(self) -> int:
        return len(self.states) - self._unstarted

    @property
    def frontier(self) -> int:
        return len(self.states) - len(self._fair)

    @cached_property
    def reachable(self) -> set[int]:
        return set(range(self._unstarted, len(self.states)))

    @cached_property
    def initial(self) -> set[int]:
        return {n for n in self.reachable if self._parents[n] < self._unstarted}

    def where(self, term: Term, truth: bool) -> set[int]:
        return states_where(self._world, self.states, term, truth)

    def holding(self, buffer: Buffer, start: int, fits: Callable[[str, Tag], bool]) -> set[int]:
        queues = enumerate(state.buffers[buffer.number] for state in self.states)
        return {n for n, q in queues if any(fits(m.event, tag) for m, _, tag in q[start:])}

    def enabling(self, moves: Collection[Move]) -> set[int]:
        return {number for move in moves for number in self.fired[move]}

    def leaves(self, states: set[int], process: Process) -> Iterable[int]:
        actives = {self.states[n].processes[process.number].machine.active for n in states}
        return {leaf.index for active in actives for leaf in process.chart.leaves(active)}

    def forward(self, seed: set[int], within: set[int]) -> set[int]:
        found, todo = set(seed), list(seed)
        for source in todo:
            fresh = {n for n in self._successors(source) if n in within and n not in found}
            found |= fresh
            todo += fresh
        return found

    def cannot_reach(self, goal: set[int], fair: bool, near: Collection[Process]) -> set[int]:
        # Most ways lead further from the start, so one pass from the far end settles most states.
        able, steps = set(goal), self._fair.__getitem__ if fair else self._successors
        predecessors: dict[int, list[int]] = {}
        left = set()
        for source in range(len(self._fair) - 1, self._unstarted - 1, -1):
            if source in able or not able.isdisjoint(targets := steps(source)):
                able.add(source)
            else:
                left.add(source)
                for target in targets:
                    predecessors.setdefault(target, []).append(source)
        todo = [target for target in predecessors if target in able]
        for target in todo:
            fresh = left.intersection(predecessors.get(target, ()))
            left -= fresh
            todo += fresh
        return left

    def path(
        self, target: set[int], via: set[int] | None = None, within: set[int] | None = None
    ) -> list[WorldState]:
        run = [min(target)] if via is None else self._onward(target, via, within or self.reachable)
        while self._parents[run[-1]] >= 0:
            run.append(self._parents[run[-1]])
        return [self.states[number] for number in reversed(run)]

    def _onward(self, target: set[int], via: set[int], within: set[int]) -> list[int]:
        """Backwards from `target` to `via`, along the run that is shortest from the start."""
        depths: list[int] = []
        joining: dict[int, list[int]] = {}
        for number, parent in enumerate(self._parents[: max(via) + 1]):
            depths.append(depths[parent] + 1 if parent >= 0 else 0)
            if number in via:
                joining.setdefault(depths[number], []).append(number)
        came_from: dict[int, int] = {}
        layer: list[int] = []
        for depth in count():
            steps = [(n, -1) for n in joining.get(depth, ())]
            steps += [
                (n, source) for source in layer for n in self._successors(source) if n in within
            ]
            layer = []
            for number, source in steps:
                if number not in came_from:
                    came_from[number] = source
                    layer.append(number)
            if run := [number for number in layer if number in target][:1]:
                break
        while came_from[run[-1]] >= 0:
            run.append(came_from[run[-1]])
        return run

    def _successors(self, source: int) -> list[int]:
        return self._fair[source] + self._unfair.get(source, []) if source < len(self._fair) else []
