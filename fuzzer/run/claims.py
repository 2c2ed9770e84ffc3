"""Judges a target by the definition's claims alone: its rules, final states and illegal pairs.

A history has every fault, whatever the senders declare, so the definition itself may break a rule
on it. The target is then not blamed for that rule.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import networkx as nx

from ...checker.findings.violations import concurrent_pairs
from ...spec.analysis.table import Table
from ...spec.model.definition import COUNTS, HandlerKind, Machine, Spec, State, Term, Value
from ...spec.printing import show_value
from ...spec.semantics.deadlines import TOLERANCE
from ...spec.semantics.evaluate import compile_condition
from ...spec.semantics.nesting import concurrent
from ..failure import Damage, Sight
from ..reference import Reference
from .calls import UnfitTargetError
from .judge import Objection, StateNames


class Standing(NamedTuple):
    """Of one machine."""

    active: frozenset[int]
    data: Sequence[Value]


@dataclass
class ClaimScope:
    machines: Mapping[str, Standing]
    actions: Counter[str]

    def peer(self, machine: str) -> Standing:
        return self.machines[machine]

    def count(self, machine: str, action: str, successes: bool) -> int:
        return self.actions[action]


class Invariant(NamedTuple):
    kind: str
    name: str
    message: str
    terms: tuple[Term, ...]
    once: Callable[[Any], bool] | None
    goal: Callable[[Any], bool]
    must_be: bool


class ClaimMarks(NamedTuple):
    """Which invariants one history has brought into force, and which it has broken."""

    armed: frozenset[str] = frozenset()
    broken: frozenset[str] = frozenset()


class ClaimSet:
    def __init__(self, spec: Spec, names: StateNames) -> None:
        self.spec, self.names = spec, names
        self.invariants = list(_invariants(spec))
        self.tables = {name: Table(spec, machine) for name, machine in spec.machines.items()}
        self.unjudged = {
            rule.name: f"no single history can break `{rule.kind}`"
            for rule in spec.rules
            if rule.kind not in ("always", "never")
        }

    def judged(self, seen: Sight) -> list[Invariant]:
        for invariant in self.invariants:
            for term in invariant.terms:
                if lack := self._lack(term, seen):
                    self.unjudged[invariant.name] = lack
        return [each for each in self.invariants if each.name not in self.unjudged]

    def is_any(self) -> bool:
        """Whether a target could fail at all."""
        finals = (s for m in self.spec.machines.values() for s in _ends(m))
        is_judged = (each.name not in self.unjudged for each in self.invariants)
        return bool(self.spec.illegal) or any(finals) or any(is_judged)

    def _lack(self, term: Term, seen: Sight) -> str:
        machines = self.spec.machines
        if term.kind == "variable":
            machine = machines[term.machine]
            name = self.spec.qualified(machine, machine.variables[term.value].name)
            return "" if name in dict(seen.data) else f"data() does not give `{name}`"
        if term.kind not in COUNTS:
            return ""
        if seen.actions is None:
            return "the target has no actions()"
        if sum(term.value in machine.actions for machine in machines.values()) > 1:
            return f"actions() cannot tell which machine ran `{term.value}`"
        may_fail = term.kind == "succeeded" and machines[term.machine].actions[term.value].on_error
        return f"actions() does not tell which runs of `{term.value}` failed" if may_fail else ""


class ClaimWatch:
    """The claims along one history."""

    def __init__(self, claims: ClaimSet, origin: Reference) -> None:
        self._claims, self._spec = claims, claims.spec
        self._last, self._at = _scope_of(origin), 0.0
        self._actions = Counter[str]()
        self._entered: dict[tuple[str, int], float] = {}  # the earliest that each may have been
        self._own = self._right = _advanced(ClaimMarks(), claims.invariants, self._last)

    def objection(
        self, references: Sequence[Reference], seen: Sight, lines: int
    ) -> Objection | None:
        """After some lines, which the definition would end in one of `references`."""
        self._actions = self._actions + Counter(seen.actions or ())
        last, scope = self._last, self._scope(references, seen)
        since, self._at, self._last = self._at, references[0].at, scope
        invariants, before = self._claims.judged(seen), self._own
        rights = [_advanced(self._right, invariants, _scope_of(each)) for each in references]
        self._right = ClaimMarks(
            *(frozenset[str]().union(*sets) for sets in zip(*rights, strict=True))
        )
        self._own = _advanced(before, invariants, scope)
        for invariant in invariants:
            if invariant.name in self._own.broken - before.broken - self._right.broken:
                message = invariant.message + self._values(invariant, scope)
                return Objection(invariant.kind, message, (Damage.STATE,), invariant.name)
        objection = next(self._wrong_moves(last, scope, since, lines), None)
        self._entered = {
            (name, state): self._entered.get((name, state), since)
            for name, standing in scope.machines.items()
            for state in standing.active
        }
        return objection

    def _wrong_moves(
        self, last: ClaimScope, now: ClaimScope, since: float, lines: int
    ) -> Iterator[Objection]:
        spec = self._spec
        for name, machine in spec.machines.items():
            was, is_now = last.machines[name].active, now.machines[name].active
            if was == is_now:
                continue
            table = self._claims.tables[name]
            for end in _ends(machine):
                is_left = end.index in was - is_now
                if is_left and all(end.holds(b) for a, b in table.pairs if end.holds(a)):
                    key = spec.qualified(machine, end.key)
                    message = f"the target left `{key}`, which is final"
                    yield Objection("exit-from-final", message, (Damage.STATE,), key)
            for (first, a), (second, b), _ in spec.illegal:
                if first.name == second.name == name and not concurrent(
                    machine.states, a.index, b.index
                ):
                    is_made = a.index in was - is_now and b.index in is_now - was
                    if is_made and not any(map(b.holds, self._reach(table, was, since, lines))):
                        move = f"from `{spec.qualified(machine, a.key)}` to `{b.key}`"
                        message = f"the target went {move}, which is listed as illegal"
                        yield Objection("illegal-pair", message, (Damage.STATE,), move)

    def _reach(self, table: Table, was: frozenset[int], since: float, lines: int) -> set[int]:
        """Where so many requests may lead, with the moves around them that need no sender."""
        machines, machine = self._spec.machines.values(), table.machine
        inner = {event for block in machine.blocks for event in block.raises}
        sends = (send for each in machines for block in each.blocks for send in block.sends)
        inner |= {send.event for send in sends if send.machine == machine.name}
        inner |= {t.event for t in machine.transitions if t.kind is HandlerKind.DEFER}
        not_due = {
            t
            for state in machine.states
            for deadline in state.deadlines
            for t in deadline.transitions
            if self._entered.get((machine.name, state.index), since) + (deadline.seconds or 0)
            > self._at + TOLERANCE
        }
        moves: nx.DiGraph[Any] = nx.DiGraph()  # of a state, and how many requests have been used
        moves.add_edges_from(("start", (state, 0)) for state in was)
        for (a, b), transitions in table.pairs.items():
            for t in set(transitions) - not_due:
                cost = int(t.kind.takes_messages and t.event not in inner)
                moves.add_edges_from(((a, n), (b, n + cost)) for n in range(lines + 1 - cost))
        return {state for state, _ in nx.descendants(moves, "start")}

    def _scope(self, references: Sequence[Reference], seen: Sight) -> ClaimScope:
        names, given, machines = self._claims.names, dict(seen.data), {}
        alike = next((each for each in references if names.fit(each, seen.state)), None)
        for name, machine in self._spec.machines.items():
            active = alike.instance.peer(name).active if alike else self._active(machine, seen)
            data = [given.get(self._spec.qualified(machine, v.name)) for v in machine.variables]
            machines[name] = Standing(active, data)
        return ClaimScope(machines, self._actions)

    def _active(self, machine: Machine, seen: Sight) -> frozenset[int]:
        active: set[int] = set()
        for name in seen.state:
            (owner, index), *others = self._claims.names.meanings[name]
            if others:
                message = f"state() gave `{name}`, and several states have that name"
                raise UnfitTargetError(f"{message}; to be judged by the rules, give its path")
            if owner == machine.name:
                active.update((index, *machine.states[index].ancestors))
        if not active:
            raise UnfitTargetError(f"state() gave no state of `{machine.name}`")
        return frozenset(active)

    def _values(self, invariant: Invariant, scope: ClaimScope) -> str:
        values = {}
        for term in invariant.terms:
            if term.kind == "variable":
                values[term.text] = show_value(scope.peer(term.machine).data[term.value])
            elif term.kind in COUNTS:
                values[f"count({term.value})"] = str(scope.actions[term.value])
        return f" ({', '.join(map(' = '.join, values.items()))})" if values else ""


def _ends(machine: Machine) -> Iterator[State]:
    return (machine.states[s] for s in machine.states[0].children if machine.states[s].final)


def _scope_of(reference: Reference) -> ClaimScope:
    states = {name: timed.state for name, timed in reference.instance.machines.items()}
    machines = {name: Standing(state.active, state.data) for name, state in states.items()}
    return ClaimScope(machines, Counter(reference.actions))


def _advanced(
    progress: ClaimMarks, invariants: Sequence[Invariant], scope: ClaimScope
) -> ClaimMarks:
    armed = progress.armed | {i.name for i in invariants if i.once is None or i.once(scope)}
    broken = {i.name for i in invariants if i.name in armed and i.goal(scope) != i.must_be}
    return ClaimMarks(armed, progress.broken | broken)


def _invariants(spec: Spec) -> Iterator[Invariant]:
    for rule in spec.rules:
        if rule.kind in ("always", "never"):
            must_be, once = rule.kind == "always", rule.once
            since = f"once `{once.text}` has held, " if once else ""
            how = f"`{rule.goal.text}` is {'false' if must_be else 'true'}"
            yield Invariant(
                "rule-broken",
                rule.name,
                f"the rule `{rule.name}` is broken: {since}{how}",
                tuple(term for each in (once, rule.goal) if each for term in each.term.walk()),
                compile_condition(once.term, "") if once else None,
                compile_condition(rule.goal.term, ""),
                must_be,
            )
    for pair in concurrent_pairs(spec):
        message = "`{}` and `{}` are active at once, which is listed as illegal".format(*pair.names)
        test = compile_condition(pair.both, "")
        yield Invariant("illegal-pair", pair.subject, message, (), None, test, False)
