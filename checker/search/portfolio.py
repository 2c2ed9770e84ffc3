"""Chooses between the searches. None wins everywhere, so the runner-up goes on beside the first.

The direct search has the first go, and finishes most definitions. Otherwise the world is compiled.
If its states multiply, the symbolic search comes next, and if they form a deep, narrow space, the
explicit one. Whichever is at work pays its rival a share of that work, so a wrong choice costs
little. Work is counted, not timed, so the same definition always gets the same traces.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ...spec.problems import StopError
from ..world.symmetry import has_symmetry
from ..world.world import World
from .budget import Budget, memory_allowance
from .direct import DirectSearch
from .rival import ExplicitRival, OvertakenError
from .space import UntimedSpace
from .symmetric import MembersMatterError, SymmetricSearch

if TYPE_CHECKING:
    from ..commands.program import Program


_DIRECT_WORK_SIZE = 1_000  # bytes that the direct search may take for a state or a move
_FIRST_GO = 1_200  # states and moves, for the direct search
_MOST_ORDER = 12  # times as long, where members are interchangeable
_NODES_A_MOVE = 100  # of decision diagrams, in about the time of a move of that search
_FEW_PERMUTED = 50_000  # states, up to which it then visits every permutation, if it has to
_GROWTH = 1.2  # of the frontier, as the work doubles: below it, the space is deep, not wide
_TRACING_HEAD_START = 10_000  # runs of a rule, each of which then buys the direct search a move
_NARROW = 500_000  # states of a deep space, after which decision diagrams are worth a try


class Portfolio:
    def __init__(
        self, world: World, budget: Budget, judge: Callable[[UntimedSpace[Any]], None]
    ) -> None:
        """`judge` asks its questions of the search that ends first."""
        self._world, self._budget, self._judge = world, budget, judge
        self._limit = budget.max_states or math.inf
        self._direct = (SymmetricSearch if has_symmetry(world) else DirectSearch)(world, budget)
        self._rival: ExplicitRival | None = None
        self._owed = 0

    @property
    def furthest(self) -> UntimedSpace[Any]:
        """What there is to report on after a stop. Half a set of diagrams tells nothing."""
        return (self._rival and self._rival.search) or self._direct

    def run(self) -> None:
        followed: list[str] = []
        while True:
            try:
                self._run()
                return
            except MembersMatterError as error:
                self._rival, is_small = None, self._direct.count < _FEW_PERMUTED
                if error.machine:
                    followed.append(error.machine)
                    self._direct = SymmetricSearch(self._world, self._budget, followed)
                else:
                    self._direct = DirectSearch(self._world, self._budget)
                if error.machine or is_small:
                    self._run_direct(math.inf)

    def _run(self) -> None:
        direct, is_wide = self._direct, self._first_go()
        if not self._budget.is_done(direct) and (program := self._compile()):
            self._search(program, is_wide)
        else:
            self._run_direct(math.inf)
            self._judge(direct)

    def _first_go(self) -> bool:
        """Search directly while that may be quicker than compiling. True if the space is wide."""
        direct, work = self._direct, _FIRST_GO
        if isinstance(direct, SymmetricSearch):  # the other searches pay for every permutation
            work *= min(direct.symmetry.order, _MOST_ORDER)
        written = sum(len(machine.states) for machine in self._world.spec.machines.values())
        direct.run(work // 2, self._limit)
        while True:
            frontier = direct.frontier
            direct.run(work, self._limit)
            is_ending = direct.frontier * _GROWTH < frontier
            # To visit each state of the file once costs less than to compile it.
            if self._budget.is_done(direct) or not (is_ending or 0 < direct.count <= written):
                return direct.frontier > _GROWTH * frontier
            work *= 2

    def _run_direct(self, work: float) -> None:
        if not self._direct.complete:
            self._direct.run(min(work, memory_allowance() / _DIRECT_WORK_SIZE), self._limit)

    def _compile(self) -> "Program | None":
        from ..commands.compiler import TooLargeError, compile_world

        def tick() -> None:
            self._budget.tick()
            self._owed += 1
            if self._owed > 1_000 and is_tracing:
                self._run_direct(self._direct.work + self._owed)
                self._owed = 0
                if self._budget.is_done(self._direct):
                    raise OvertakenError

        self._owed, is_tracing = -_TRACING_HEAD_START, True
        try:
            return compile_world(self._world, tick)
        except (OvertakenError, TooLargeError, StopError):
            return None  # a step that goes too many ways may be one that no run takes
        finally:
            is_tracing = False

    def _pay_symmetric(self, nodes: int) -> None:
        """Where there are many permutations, the direct search stays in the race."""
        direct = self._direct
        if isinstance(direct, SymmetricSearch) and direct.symmetry.order > _MOST_ORDER:
            self._owed += nodes
            if self._owed > 1_000 * _NODES_A_MOVE:
                self._run_direct(direct.work + self._owed / _NODES_A_MOVE)
                self._owed = 0
                if direct.complete:
                    raise OvertakenError

    def _search(self, program: "Program", is_wide: bool) -> None:
        from ..commands.compiler import TooLargeError

        self._rival = rival = ExplicitRival(program, self._budget, self._pay_symmetric)
        if is_wide or not rival.run(_NARROW):
            from .symbolic.search import SymbolicSearch

            with suppress(OvertakenError, TooLargeError, MemoryError):
                self._judge(SymbolicSearch(program, self._budget, rival))
                return
        if self._direct.complete:
            self._judge(self._direct)
            return
        rival.run(math.inf)
        self._judge(self.furthest)
