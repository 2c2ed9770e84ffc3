"""Keeps the explicit search going beside the symbolic one, so a wrong choice costs little."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from .budget import Budget

if TYPE_CHECKING:
    from ..commands.program import Program
    from .explicit.search import ExplicitSearch

_STATES_A_NODE = 2  # that the explicit search finds while the symbolic one makes a node
_HEAD_START = 600_000  # states' worth of work, in which most symbolic searches are done
_STATES_AN_UPDATE = 400  # what it costs the explicit search to compile one assignment
_PATTERNLESS = 1_000  # nodes, from which a diagram that is nearly as large as its set is no gain
_LONG_RUN = 3_000_000  # states that the explicit search may then find at once


class OvertakenError(Exception):
    """The rival has finished first."""


class Rival:
    """Told how the symbolic search is doing. This one does nothing about it."""

    def match(self, nodes: int) -> None:
        """It has made so many more nodes."""

    def compare(self, states: int, nodes: int) -> None:
        """It has found so many states so far, in a diagram of that size."""


class ExplicitRival(Rival):
    def __init__(
        self, program: "Program", budget: Budget, third: Callable[[int], None] | None = None
    ) -> None:
        """`third` is told of the nodes too."""
        self._program, self._budget, self._third = program, budget, third
        self.search: ExplicitSearch | None = None
        self._is_out_of_memory = False
        updates = sum(len(command.updates) for command in program.commands)
        self._earned = -_HEAD_START - _STATES_AN_UPDATE * updates  # the states that it may find
        self._needed = 0  # it cannot win with fewer

    def match(self, nodes: int) -> None:
        if self._third:
            self._third(nodes + 10)
        self._earned += _STATES_A_NODE * (nodes + 10)
        if self._earned > self._needed:
            self._needed = self._earned + 20_000
            if self.run(self._earned):
                raise OvertakenError

    def compare(self, states: int, nodes: int) -> None:
        self._needed = max(self._needed, states)
        if nodes > max(_PATTERNLESS, states / 2) and self._earned < _LONG_RUN:
            self._earned += _HEAD_START + _LONG_RUN

    def run(self, up_to: float) -> bool:
        """Whether it has finished, or has found all the states that were asked for."""
        from .explicit.search import ExplicitSearch

        limit = self._budget.max_states
        try:
            if not self._is_out_of_memory:
                self.search = self.search or ExplicitSearch(self._program, self._budget)
                self.search.run(min(up_to, limit or up_to))
        except MemoryError:
            self._is_out_of_memory = True
        return bool(self.search and self._budget.is_done(self.search))
