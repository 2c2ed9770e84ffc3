"""What every family of findings works with: the search, the `allow` list, and traces."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from functools import cached_property, reduce
from operator import and_
from typing import Any

from ...spec.model.definition import Term, Transition
from ..search.space import Space
from ..search.symmetric import MembersMatterError, SymmetricSearch
from ..world.channels import Buffer, Channel
from ..world.claims import is_full, is_starting
from ..world.moves import Move
from ..world.process import Process
from ..world.world import World
from .allowances import Allowances
from .pending import PendingFinding as PendingFinding
from .violations import culprit, violations
from .witnesses import Witnesses

Identity = tuple[str, str | None, str]  # of a finding: its code, machine and subject


class FindingContext:
    def __init__(
        self, world: World, space: Space[Any], witnesses: Witnesses, stopped: bool = False
    ) -> None:
        self.world, self.spec, self.space, self.witnesses = world, world.spec, space, witnesses
        self.undecided: dict[Identity, str] = {}  # with the reason
        self.allowances = Allowances(world.spec)
        self.allowed: set[Identity] = set()
        self.moves: dict[Process, list[Move]] = {p: [] for p in world.machines}  # of all kin
        self._violations: dict[tuple[Process, str, str], list[Move]] = {}
        fired = witnesses.real_moves()
        self.doubts = dict(witnesses.approximations)  # about which moves are made
        self.has_guessed = any(a.kind == "value" for move in fired for a in move.assumed)
        for move in fired:
            self.moves[first := move.action.process.kin[0]].append(move)
            for code, subject in violations(move):
                self._violations.setdefault((first, code, subject), []).append(move)
        self.is_in_doubt = False  # some goal is missed, perhaps only because a queue is full
        self.taken = _transitions(fired)
        self.starved = _transitions(space.held) - self.taken
        truncated = any(process.truncated for process in world.processes.values())
        self.explored = space.complete and not truncated and not stopped
        # Only then does the absence of something from the search prove anything.
        self.exhaustive = self.explored and not self.starved and bool(space.count)

    def pending(self, code: str, process: Process | None, subject: str) -> PendingFinding:
        return PendingFinding(self, code, process, subject)

    def violations(self, codes: Collection[str]) -> Iterator[tuple[PendingFinding, Move]]:
        """Those of single moves that `allow` leaves, each with the arrival or step that has it."""
        for (process, code, subject), moves in self._violations.items():
            pending = self.pending(code, process, subject)
            if code in codes and (last := pending.in_moves(process, moves, pending.is_shown_by)):
                yield pending, culprit(last, code, subject)

    def has_violation(self, process: Process, code: str, subject: str) -> bool:
        """Whether or not it is allowed."""
        return (process.kin[0], code, subject) in self._violations

    def blocked(self, fair: bool) -> Any:
        """The states in which a step is held back, or one that makes an instance would be."""
        open = [p for p in self.world.machines if p.is_made_on_demand]
        open = [
            p
            for p in open
            if not fair or any(c.outside and c.dependable and _can_make(p, c) for c in p.inbound)
        ]
        held = self.space.blocked
        if fair and not any(move.fair for move in self.space.held):
            held = held - held
        return held | self.where(is_full(open)) if open else held

    @property
    def is_bounded(self) -> bool:
        return bool(self.space.held) or self.lacks_instances

    @cached_property
    def lacks_instances(self) -> bool:
        if any(move.step and not self.world.has_room_for(move.step) for move in self.space.held):
            return True
        open = [process for process in self.world.machines if process.is_made_on_demand]
        return bool(open and self.where(is_full(open)))

    def followed(self, first: Process) -> list[Process]:
        """For a question about each instance. Of those made on demand, one stands for all."""
        space, name = self.space, first.machine.name
        if (
            len(first.kin) > 1
            and isinstance(space, SymmetricSearch)
            and name not in space.symmetry.followed
        ):
            raise MembersMatterError(name if first.is_made_on_demand else None)
        return [first] if first.is_made_on_demand else first.kin

    def tell_members_apart(self) -> None:
        """Before a question about each channel of instances, or of several senders."""
        if isinstance(self.space, SymmetricSearch):
            raise MembersMatterError

    def reaches_all_at_once(self, goals: Sequence[Any], near: Collection[Process]) -> bool:
        """With a goal for each member. It spares a symmetric search from telling them apart."""
        if len(goals) < 2 or not isinstance(self.space, SymmetricSearch):
            return False
        return not self.space.cannot_reach(reduce(and_, goals), True, near)

    def is_made(self, moves: Collection[Move]) -> bool:
        """False only if no real run has one of them."""
        return bool(moves) and self.witnesses.is_reached(self.space.enabling(moves), "", moves)

    def cannot_reach(
        self, goal: Any, fair: bool, near: Collection[Process], claim: str = ""
    ) -> Any:
        """The states that miss `goal` however long the queues are: they meet no full one.

        `claim` words what is taken to hold of the other states, in case that is not proved.
        """
        space = self.space
        missing = space.cannot_reach(goal, fair, near)
        if claim:
            self.witnesses.vouch(goal, missing, fair, claim)
        if not missing or not self.is_bounded:
            return missing
        certain = space.cannot_reach(goal | self.blocked(fair), fair, near)
        self.is_in_doubt |= bool(missing - certain)
        return certain

    def showing(self, states: Any) -> Any:
        """Those of `states` that may show a finding about progress."""
        if self._has_failed_spawns:  # the executor undoes the step that has led there
            states = states - self.where(is_starting(self.world))
        return self.witnesses.at_rest(states)

    @cached_property
    def _has_failed_spawns(self) -> bool:
        moves = (move for first, own in self.moves.items() if first.is_instance for move in own)
        return any(move.is_failed_start for move in moves)

    def is_guessed(self, term: Term) -> bool:
        """Whether the cut at literals leaves it open in some state."""
        if not any(
            self.world.values.flow_of(v).needs_unknowns
            for v in self.world.values.variables_in(term)
        ):
            return False
        is_open = bool(self.where(term, True) & self.where(term, False))
        self.has_guessed |= is_open
        return is_open

    def where(self, term: Term, truth: bool = True) -> Any:
        """The reachable states in which a condition may have that truth."""
        return self.space.where(term, truth) & self.space.reachable


class SecondLook(FindingContext):
    """Judges progress with longer queues and more instances, from the states that need neither."""

    def __init__(
        self, world: World, space: Space[Any], witnesses: Witnesses, first: FindingContext
    ) -> None:
        super().__init__(world, space, witnesses)
        self.allowances, self.allowed = first.allowances, first.allowed
        self._short = space.reachable
        capacities = {
            _kind_of(buffer, c): buffer.capacity for buffer, c in first.world.buffers.items()
        }
        for buffer, channel in world.buffers.items():
            if (capacity := capacities[_kind_of(buffer, channel)]) < buffer.capacity:
                self._short = self._short - space.holding(buffer, capacity, lambda event, tag: True)
        for name, kin in first.world.kin.items():
            if kin[0].is_instance:
                every = Term("how_many", "", (Term("literal", "", value=True),), name)
                self._short = self._short & self.where(
                    Term("<=", "", (every, Term("literal", "", value=len(kin))))
                )

    def cannot_reach(
        self, goal: Any, fair: bool, near: Collection[Process], claim: str = ""
    ) -> Any:
        if self.starved:
            return super().cannot_reach(goal, fair, near, claim)
        missing = self.space.cannot_reach(goal, fair, near)
        if claim:
            self.witnesses.vouch(goal, missing, fair, claim)
        return missing

    def showing(self, states: Any) -> Any:
        return super().showing(states & self._short)


def _can_make(process: Process, channel: Channel) -> bool:
    first = process.chart.start.after
    return bool(channel.unsolicited) or any(first & states for states in channel.prompting.values())


def _kind_of(buffer: Buffer, channel: Channel) -> Hashable:
    """The same in a world with more instances."""
    sender = channel.actor if channel.sender else channel.name
    return channel.chart.machine.name, sender, buffer is channel.copy


def _transitions(moves: Iterable[Move]) -> set[Transition]:
    microsteps = (each for move in moves if move.step for each in move.step.microsteps)
    return {t for microstep in microsteps for t in microstep.transitions}
