"""What the findings may ask of a search. Every search answers the same questions."""

from collections.abc import Callable, Collection, Iterable
from typing import Protocol, Self, TypeVar

from ...spec.model.definition import Term
from ..world.channels import Buffer
from ..world.moves import Move
from ..world.process import Process
from ..world.tags import Tag
from ..world.world import WorldState


class States(Protocol):
    """A set of the states that a search has found. It is false if it is empty."""

    def __and__(self, other: Self, /) -> Self: ...
    def __or__(self, other: Self, /) -> Self: ...
    def __sub__(self, other: Self, /) -> Self: ...


S = TypeVar("S", bound=States)


class Space(Protocol[S]):
    @property
    def complete(self) -> bool: ...

    @property
    def count(self) -> int:
        """Of the reachable states."""

    @property
    def reachable(self) -> S:
        """The states in which every machine has started."""

    @property
    def initial(self) -> S:
        """Those in which they have only just."""

    @property
    def fired(self) -> Collection[Move]: ...

    @property
    def held(self) -> Collection[Move]:
        """The moves that a full queue held back somewhere."""

    @property
    def blocked(self) -> S:
        """The states in which that happens."""

    def holding(self, buffer: Buffer, start: int, fits: Callable[[str, Tag], bool]) -> S:
        """The states in which a buffer has, from place `start` on, an event and a tag that fit."""

    def where(self, term: Term, truth: bool) -> S:
        """The states in which a condition may have that truth, those before the start too."""

    def enabling(self, moves: Collection[Move]) -> S:
        """The states in which one of `moves` fires."""

    def leaves(self, states: S, process: Process) -> Iterable[int]:
        """The innermost states of a machine that are active in some of `states`."""

    def forward(self, seed: S, within: S) -> S:
        """The states reached from `seed` without leaving `within`."""

    def cannot_reach(self, goal: S, fair: bool, near: Collection[Process]) -> S:
        """The reachable states from which no run, or none of fair moves, reaches `goal`.

        `near` is a hint: the machines whose own steps are the likeliest way there.
        """


class UntimedSpace(Space[S], Protocol[S]):
    """One in which every way through the states is a run."""

    def path(self, target: S, via: S | None = None, within: S | None = None) -> list[WorldState]:
        """A shortest run to `target`. If given, it passes `via` and then stays `within`."""
