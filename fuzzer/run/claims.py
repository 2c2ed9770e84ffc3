"""Judges a target by the definition's claims alone: its rules, final states and illegal pairs.

A history has every fault, whatever the senders declare, so the definition itself may break a rule
on it. The target is then not blamed for that rule.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import networkx as nx

from ...checker.findings.violations import concurrent_pairs
from ...spec.analysis.table import Table
from ...spec.model.addresses import parts_of
from ...spec.model.definition import COUNTS, HandlerKind, Machine, Rule, Spec, State, Term, Value
from ...spec.model.terms import AGGREGATES
from ...spec.printing import show_value
from ...spec.semantics.deadlines import TOLERANCE
from ...spec.semantics.evaluate import compile_condition, compile_value
from ...spec.semantics.nesting import concurrent
from ..failure import Damage, Sight
from ..naming import taken_apart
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

    def members(self, machine: str) -> list[Standing]:
        return [each for at, each in self.machines.items() if parts_of(at)[0] == machine]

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
        self.unjudged = {rule.name: why for rule in spec.rules if (why := _why_not(spec, rule))}
        self.made: set[str] = set()  # the `many` machines of which the definition had an instance
        self.shown: set[str] = set()  # and those of which the target had one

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

    def unseen(self) -> list[str]:
        """The `many` machines of which the definition has had instances, and the target none."""
        return [name for name in self.spec.machines if name in self.made - self.shown]

    def addresses(self, seen: Sight) -> list[str]:
        """Of the plain machines, and of the instances that the target names."""
        named = (address for name in seen.state for address, _ in self.names.meaning(name))
        plain = (name for name, machine in self.spec.machines.items() if not machine.many)
        return list(dict.fromkeys((*plain, *named)))

    def _lack(self, term: Term, seen: Sight) -> str:
        machines = self.spec.machines
        if term.kind == "variable":
            machine = machines[term.machine]
            variable = machine.variables[term.value].name
            names = [self.spec.qualified(machine, variable)]
            if machine.many:
                addresses = self.addresses(seen)
                names = [f"{a}.{variable}" for a in addresses if parts_of(a)[0] == machine.name]
            return next(
                (f"data() does not give `{n}`" for n in names if n not in dict(seen.data)), ""
            )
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
        self._actions = self._actions + Counter(map(_bare, seen.actions or ()))
        last, scope = self._last, self._scope(references, seen)
        for gone in last.machines.keys() - scope.machines.keys():
            message = (
                f"state() gives no state of `{gone}`, which it must even when that has finished"
            )
            raise UnfitTargetError(message)
        self._claims.made.update(parts_of(address)[0] for address, _ in references[0].node)
        self._claims.shown.update(parts_of(address)[0] for address in scope.machines)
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
        for address, (was, _) in last.machines.items():
            if was == (is_now := now.machines[address].active):
                continue
            machine = spec.machine_at(address)
            name, table = machine.name, self._claims.tables[machine.name]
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
                    if is_made and not any(
                        map(b.holds, self._reach(table, address, was, since, lines))
                    ):
                        move = f"from `{spec.qualified(machine, a.key)}` to `{b.key}`"
                        message = f"the target went {move}, which is listed as illegal"
                        yield Objection("illegal-pair", message, (Damage.STATE,), move)

    def _reach(
        self, table: Table, address: str, was: frozenset[int], since: float, lines: int
    ) -> set[int]:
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
            if self._entered.get((address, state.index), since) + (deadline.seconds or 0)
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
        for address in self._claims.addresses(seen):
            chart = references[0].charts.at(address)
            active = alike.instance.peer(address).active if alike else self._active(address, seen)
            data = [given.get(chart.qualified(v.name)) for v in chart.machine.variables]
            machines[address] = Standing(active, data)
        return ClaimScope(machines, self._actions)

    def _active(self, address: str, seen: Sight) -> frozenset[int]:
        machine, active = self._spec.machine_at(address), set[int]()
        for name in seen.state:
            (owner, index), *others = self._claims.names.meaning(name)
            if others:
                message = f"state() gave `{name}`, and several states have that name"
                raise UnfitTargetError(f"{message}; to be judged by the rules, give its path")
            if owner == address:
                active.update((index, *machine.states[index].ancestors))
        if not active:
            raise UnfitTargetError(f"state() gave no state of `{machine.name}`")
        return frozenset(active)

    def _values(self, invariant: Invariant, scope: ClaimScope) -> str:
        values = {}
        for term in invariant.terms:
            if term.kind in AGGREGATES:
                values[term.text] = show_value(compile_value(term, "")(cast(Any, scope)))
            elif term.kind == "variable" and not term.is_ranged:
                values[term.text] = show_value(scope.peer(term.machine).data[term.value])
            elif term.kind in COUNTS:
                values[f"count({term.value})"] = str(scope.actions[term.value])
        return f" ({', '.join(map(' = '.join, values.items()))})" if values else ""


def _ends(machine: Machine) -> Iterator[State]:
    return (machine.states[s] for s in machine.states[0].children if machine.states[s].final)


def _scope_of(reference: Reference) -> ClaimScope:
    states = {name: timed.state for name, timed in reference.instance.machines.items()}
    machines = {name: Standing(state.active, state.data) for name, state in states.items()}
    return ClaimScope(machines, Counter(map(_bare, reference.actions)))


def _bare(action: str) -> str:
    return taken_apart(action)[2]


def _why_not(spec: Spec, rule: Rule) -> str:
    """Why it cannot be judged, whatever the target tells."""
    if rule.kind not in ("always", "never"):
        return f"no single history can break `{rule.kind}`"
    many = spec.about_each(rule)
    return f"it is about each `{many}` by itself; write it with `all` or `any`" if many else ""


def _advanced(
    progress: ClaimMarks, invariants: Sequence[Invariant], scope: ClaimScope
) -> ClaimMarks:
    armed = progress.armed | {i.name for i in invariants if i.once is None or i.once(scope)}
    broken = {i.name for i in invariants if i.name in armed and i.goal(scope) != i.must_be}
    return ClaimMarks(armed, progress.broken | broken)


def _invariants(spec: Spec) -> Iterator[Invariant]:
    for rule in spec.rules:
        if not _why_not(spec, rule):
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
        test = compile_condition(pair.condition, "")
        yield Invariant("illegal-pair", pair.subject, message, (), None, test, False)
