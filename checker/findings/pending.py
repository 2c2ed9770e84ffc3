"""One finding in the making: what `allow` leaves of it, and its trace."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Any

from ...spec.model.definition import Term, among
from ...spec.printing import show_value
from ...spec.problems import Position, Severity
from ..report import Blame, Finding, Mishap, Repair, Trace, Wait
from ..search.budget import UndecidedError
from ..traces.blame import blame
from ..traces.waits import waits_after
from ..world.conditions import values_of
from ..world.moves import Move
from ..world.process import EXISTING, Process
from .allowances import scopes
from .excuses import excused
from .violations import violations
from .witnesses import Witness

if TYPE_CHECKING:
    from .context import FindingContext

SEVERITY: dict[str, Severity] = {
    "dead-transition": "warning",
    "deadline-never-fires": "warning",
    "duplicate-refused": "warning",
    "edit-not-fenced": "warning",
    "may-stall": "warning",
    "relay-refused": "note",
    "rule-counts-failures": "warning",
    "unobservable-state": "warning",
    "unused-allow": "warning",
    "unused-handler": "note",
    "vacuous-rule": "note",
}


class PendingFinding:
    """Its `allow` entries are applied before a trace is sought."""

    _witness: Witness
    _bad: Any  # the states that show it

    def __init__(
        self, context: "FindingContext", code: str, process: Process | None, subject: str
    ) -> None:
        self._context, self.code, self.subject = context, code, subject
        self.machine = process.machine.name if process else None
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
        found = {}
        for member in process.kin:
            own = space.enabling([move for move in moves if move.action.process is member])
            found[member] = self._not_accepted(own if only_in is None else own & only_in, [member])
        if not (bad := reduce(or_, found.values())):
            return None
        if not (witness := self._shown(lambda: witnesses.of_moves(bad, moves, is_one))):
            return None
        self._locate((p, leaf) for p, own in found.items() if own for leaf in space.leaves(own, p))
        return witness.last

    def in_states(
        self, bad: Any, processes: Sequence[Process], via: Any = None, within: Any = None
    ) -> bool:
        """Whether some state of `bad` is not accepted. `processes` are the machines to name."""
        world, space, witnesses = self._context.world, self._context.space, self._context.witnesses
        others = [p for p in world.processes.values() if p.machine.name != self.machine]
        if not (bad := self._not_accepted(bad, [*processes, *others])):
            return False
        if not (witness := self._shown(lambda: witnesses.of_states(bad, via, within))):
            return False
        for_each = {
            p: bad & self._context.where(p.has_life(*EXISTING)) if p.is_instance else bad
            for p in processes
        }
        self._locate(
            (p, leaf) for p, own in for_each.items() if own for leaf in space.leaves(own, p)
        )
        self._witness, self._bad, self.blame = witness, bad, blame(witness.trace.steps)
        return True

    def values_in(self, term: Term) -> str:
        """After `in_states`: what a condition's variables hold where the trace ends."""
        found = values_of(self._context.world, self._witness.real_end, term)
        return ", ".join(f"{text} = {show_value(value)}" for text, value in found.items())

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
        found = Finding(*head, message, at, repairs, *run, blame=self.blame, waits=self.waits)
        machines = self._context.spec.machines
        near = [machines[self.machine]] if self.machine else machines.values()
        excuses = (m.dialect.excuse(self.code, self.subject) for m in near if m.dialect)
        return excused(found, next(filter(None, excuses), None))

    def _not_accepted(self, found: Any, processes: Sequence[Process]) -> Any:
        """The states of `found` that no entry covers by the states of one of `processes`."""
        if not found:
            return found
        left = found - found if self._is_accepted() else found
        entries = self._context.allowances.matching(self.code, self.machine, self.subject)
        for machine, state in (place for entry in entries for place in entry.states):
            for process in (process for process in processes if process.machine.name == machine):
                is_there = process.where(among(machine, [state]))
                if there := found & self._context.space.where(is_there, True):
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
