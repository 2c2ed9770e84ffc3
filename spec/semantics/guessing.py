"""Steps on values of which nothing is known, for `show` and `audit`: each test goes both ways."""

from collections.abc import Hashable, Iterator, Sequence, Set
from typing import NamedTuple

from ..model.addresses import EVERY, address_of
from ..model.definition import Domain, Spec, Term, Value, Variable
from .blocks import TooManySpawnsError
from .evaluate import MachineView, Opaque, Others, Scope
from .exploration import Assumption, Explorer


class Unknown(Opaque):
    __slots__ = ()

    def calculate(self, op: str, left: Value, right: Value) -> Value:
        return Unknown()

    def __add__(self, count: int) -> "Unknown":
        return Unknown()

    __radd__ = __add__  # for `how_many`


UNKNOWN = Unknown()  # the one that is stored, so that states which know as little are equal


class Guesser(Explorer):
    """Another machine may be in any state, with any data. An unknown value fits every domain."""

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self._spec = spec

    def forget(self) -> None:
        super().forget()
        self.is_looping = False

    def guess(self, *question: Hashable) -> bool:
        return self.either(question, lambda holds: Assumption("value", question, holds))

    def instances(self, machine: str) -> list[str]:
        return [address_of(machine, EVERY)]

    def new_address(self, machine: str, made: int) -> str:
        """A loop that spawns is followed for a few rounds. The last stand for all further ones."""
        blocks = (block for one in self._spec.machines.values() for block in one.blocks)
        one_round = sum(spawn.machine == machine for block in blocks for spawn in block.spawns)
        if made > 4 * one_round:
            raise TooManySpawnsError(())
        self.stores += 1
        self.is_looping |= made > one_round
        return address_of(machine, f"new {made + 1}")

    def peer(self, machine: str) -> MachineView:
        if machine not in self._spec.machines:
            return _UnknownOthers(self)
        data = [Unknown() for _ in self._spec.machines[machine].variables]
        return _UnknownPeer(_UnknownStates(self, machine), data)

    def decide(self, term: Term, left: Value, right: Value) -> bool:
        return self.guess(term.kind, term.text, self.stores)

    def admits(self, domain: Domain, value: Value) -> bool:
        return isinstance(value, Unknown) or value in domain

    def stored(self, variable: Variable, value: Value) -> Value:
        self.stores += 1
        return UNKNOWN if self.is_looping or isinstance(value, Unknown) else value


class _UnknownOthers(Others):
    def __init__(self, guesser: Guesser) -> None:
        self._guesser = guesser

    def aggregate(self, term: Term, scope: Scope) -> Value:
        if term.kind in ("any", "all"):
            return self._guesser.decide(term, Unknown(), None)
        return Unknown()


class _UnknownStates(Set[int]):
    """The active states of another machine: each is guessed when it is asked for."""

    def __init__(self, guesser: Guesser, machine: str) -> None:
        self._guesser, self._machine = guesser, machine

    def __contains__(self, state: object) -> bool:
        return self._guesser.guess(self._machine, state)

    def __iter__(self) -> Iterator[int]:
        return iter(())

    def __len__(self) -> int:
        return 0


class _UnknownPeer(NamedTuple):
    active: Set[int]
    data: Sequence[Value]
