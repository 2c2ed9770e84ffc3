"""What every family of findings works with: the search, the `allow` list, and traces."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any

from ...spec.model.definition import Term, Transition, among
from ...spec.printing import show_value
from ...spec.problems import Position, Severity
from ...spec.semantics.evaluate import Opaque
from ..report import Blame, Finding, Mishap, Repair, Trace, Wait
from ..search.budget import UndecidedError
from ..search.space import Space
from ..traces.blame import blame
from ..traces.waits import waits_after
from ..world.moves import Move
from ..world.process import Process
from ..world.world import World
from .allowances import Allowances, scopes
from .violations import culprit, violations
from .witnesses import Witness, Witnesses

Identity = tuple[str, str | None, str]  # of a finding: its code, machine and subject

SEVERITY: dict[str, Severity] = {
    "dead-transition": "warning",
    "deadline-never-fires": "warning",
    "duplicate-refused": "warning",
    "edit-not-fenced": "warning",
    "may-stall": "warning",
    "rule-counts-failures": "warning",
    "unobservable-state": "warning",
    "unused-allow": "warning",
    "unused-handler": "note",
    "vacuous-rule": "note",
}


class FindingContext:
    def __init__(
        self, world: World, space: Space[Any], witnesses: Witnesses, stopped: bool = False
    ) -> None:
        self.world, self.spec, self.space, self.witnesses = world, world.spec, space, witnesses
        self.undecided: dict[Identity, str] = {}  # with the reason
        self.allowances = Allowances(world.spec)
        self.allowed: set[Identity] = set()
        self.moves: dict[Process, list[Move]] = {p: [] for p in world.processes.values()}
        self._violations: dict[tuple[Process, str, str], list[Move]] = {}
        fired = witnesses.real_moves()
        self.doubts = dict(witnesses.approximations)  # about which moves are made
        self.has_guessed = any(a.kind == "value" for move in fired for a in move.assumed)
        for move in fired:
            self.moves[move.action.process].append(move)
            for code, subject in violations(move):
                self._violations.setdefault((move.action.process, code, subject), []).append(move)
        self.is_in_doubt = False  # some goal is missed, perhaps only because a queue is full
        self.taken = _transitions(fired)
        self.starved = _transitions(space.held) - self.taken
        truncated = any(process.truncated for process in world.processes.values())
        self.explored = space.complete and not truncated and not stopped
        # Only then does the absence of something from the search prove anything.
        self.exhaustive = self.explored and not self.starved and bool(space.count)

    def pending(self, code: str, process: Process | None, subject: str) -> "PendingFinding":
        return PendingFinding(self, code, process, subject)

    def violations(self, codes: Collection[str]) -> Iterator[tuple["PendingFinding", Move]]:
        """Those of single moves that `allow` leaves, each with the arrival or step that has it."""
        for (process, code, subject), moves in self._violations.items():
            pending = self.pending(code, process, subject)
            if code in codes and (last := pending.in_moves(process, moves, pending.is_shown_by)):
                yield pending, culprit(last, code, subject)

    def has_violation(self, process: Process, code: str, subject: str) -> bool:
        """Whether or not it is allowed."""
        return (process, code, subject) in self._violations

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
        if not missing or not space.held:
            return missing
        certain = space.cannot_reach(goal | space.blocked, fair, near)
        self.is_in_doubt |= bool(missing - certain)
        return certain

    def showing(self, states: Any) -> Any:
        """Those of `states` that may show a finding about progress."""
        return self.witnesses.at_rest(states)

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
    """Judges progress in a world with longer queues, from the states that fit the shorter ones."""

    def __init__(
        self, world: World, space: Space[Any], witnesses: Witnesses, first: FindingContext
    ) -> None:
        super().__init__(world, space, witnesses)
        self.allowances, self.allowed = first.allowances, first.allowed
        self._short = space.reachable
        for short, long in zip(first.world.buffers, world.buffers, strict=True):
            if short.capacity < long.capacity:
                self._short -= space.holding(long, short.capacity, lambda event, tag: True)

    def cannot_reach(
        self, goal: Any, fair: bool, near: Collection[Process], claim: str = ""
    ) -> Any:
        missing = self.space.cannot_reach(goal, fair, near)
        if claim:
            self.witnesses.vouch(goal, missing, fair, claim)
        return missing

    def showing(self, states: Any) -> Any:
        return super().showing(states & self._short)


class PendingFinding:
    """One finding in the making. Its `allow` entries are applied before a trace is sought."""

    _witness: Witness
    _bad: Any  # the states that show it

    def __init__(
        self, context: FindingContext, code: str, process: Process | None, subject: str
    ) -> None:
        self._context, self.code, self.subject = context, code, subject
        self.machine = process.name if process else None
        self.states: tuple[str, ...] = ()
        self.trace: Trace | None = None
        self.blame: Blame | None = None
        self.waits: tuple[Wait, ...] = ()

    def at(self, process: Process | None = None, states: Sequence[int] = ()) -> bool:
        """For a finding with no trace: whether it stands, in some of `states` if it has any."""
        if process is None or not states:
            return not self._is_accepted()
        machine = process.machine
        left = [s for s in states if not self._is_accepted(scopes(machine, machine.states[s]))]
        self._locate([(process, s) for s in left])
        return bool(left)

    def is_shown_by(self, move: Move) -> bool:
        return (self.code, self.subject) in violations(move)

    def in_moves(
        self,
        process: Process,
        moves: list[Move],
        is_one: Callable[[Move], bool],
        only_in: Any = None,
    ) -> Move | None:
        """The move that ends the shortest trace, unless all of `moves` are accepted.

        They are those of which `is_one` holds. `only_in` has the states in which they count.
        """
        space, witnesses = self._context.space, self._context.witnesses
        bad = space.enabling(moves) if only_in is None else space.enabling(moves) & only_in
        if not (bad := self._not_accepted(bad, [process.name])):
            return None
        if not (witness := self._shown(lambda: witnesses.of_moves(bad, moves, is_one))):
            return None
        self._locate((process, leaf) for leaf in space.leaves(bad, process))
        return witness.last

    def in_states(
        self, bad: Any, processes: Sequence[Process], via: Any = None, within: Any = None
    ) -> bool:
        """Whether some state of `bad` is not accepted. `processes` are the machines to name."""
        world, space, witnesses = self._context.world, self._context.space, self._context.witnesses
        if not (bad := self._not_accepted(bad, world.processes)):
            return False
        if not (witness := self._shown(lambda: witnesses.of_states(bad, via, within))):
            return False
        self._locate((p, leaf) for p in processes for leaf in space.leaves(bad, p))
        self._witness, self._bad, self.blame = witness, bad, blame(witness.trace.steps)
        return True

    def values_in(self, term: Term) -> str:
        """After `in_states`: what a condition's variables hold where the trace ends."""
        world, found = self._context.world, {}
        for part in (part for part in term.walk() if part.kind == "variable"):
            own = self._witness.real_end.processes[world.processes[part.machine].number]
            if not isinstance(value := own.machine.data[part.value], Opaque):
                found[part.text] = f"{part.text} = {show_value(value)}"
        return ", ".join(found.values())

    def leave_undecided(self, reason: str) -> None:
        if not self._is_accepted():
            self._context.undecided.setdefault((self.code, self.machine, self.subject), reason)

    def _shown(self, find: Callable[[], Witness | None]) -> Witness | None:
        try:
            witness = find()
        except UndecidedError as error:
            self.leave_undecided(str(error))
            return None
        self.trace = witness and witness.trace
        return witness

    def explain_waits(self, processes: Sequence[Process]) -> None:
        """After `in_states`, for a missed goal. The waits explain it better than a plain step."""
        context = self._context
        self.waits = waits_after(
            context.world,
            self._witness.end,
            processes,
            lambda state: context.witnesses.onward(state, self._bad),
        )
        if self.blame and self.blame.mishap is Mishap.DESIGN and self.waits:
            self.blame = None

    def finding(self, at: Position, message: str, *repairs: Repair) -> Finding:
        head = self.code, SEVERITY.get(self.code, "error"), self.machine, self.subject
        run = self.states, self.trace
        return Finding(*head, message, at, repairs, *run, blame=self.blame, waits=self.waits)

    def _not_accepted(self, found: Any, machines: Collection[str]) -> Any:
        """The states of `found` that no entry covers by the states of one of `machines`."""
        if not found:
            return found
        left = found - found if self._is_accepted() else found
        entries = self._context.allowances.matching(self.code, self.machine, self.subject)
        for machine, state in (place for entry in entries for place in entry.states):
            if machine in machines and (
                there := found & self._context.space.where(among(machine, [state]), True)
            ):
                self._is_accepted([(machine, state)])
                left = left - there
        return left

    def _is_accepted(self, active: Collection[tuple[str, int]] = ()) -> bool:
        if accepted := self._context.allowances.accept(
            self.code, self.machine, [self.subject], active
        ):
            self._context.allowed.add((self.code, self.machine, self.subject))
        return accepted

    def _locate(self, places: Iterable[tuple[Process, int]]) -> None:
        states = {(process.machine, process.machine.states[index]) for process, index in places}
        qualified = self._context.spec.qualified
        self.states = tuple(
            sorted(s.key if self.machine else qualified(m, s.key) for m, s in states)
        )


def _transitions(moves: Iterable[Move]) -> set[Transition]:
    microsteps = (each for move in moves if move.step for each in move.step.microsteps)
    return {t for microstep in microsteps for t in microstep.transitions}
