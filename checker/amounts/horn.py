"""Whether any values can take a way through a graph of moves: Horn clauses, for Z3's Spacer.

Each place of the graph is a predicate on its unknowns, and each move a clause. The solver either
finds invariants that keep every run from the end, or gives the clauses of a run that gets there.
"""

from collections.abc import Hashable, Sequence
from typing import Generic, NamedTuple, TypeVar

import z3

from ..search.budget import UndecidedError
from .formulas import NEXT, NOW, UnknownNumber, all_of, any_of, at_step, linear, number, unknowns_in
from .solver import Solver

T = TypeVar("T")

_START, _END = -1, -2  # beside the numbers of the predicates
_CLAUSE, _PLACE = (UnknownNumber("Int", name).name for name in ("clause", "place"))
_MOST_DETOUR = 8  # moves
_MOST_UNROLLED = 2_500  # clauses, over all the steps of a way
_OPTIONS = {  # each clause must stay as it is given, to be known again in a run
    "xform.inline_eager": False,
    "xform.inline_linear": False,
    "xform.slice": False,
    "xform.compress_unbound": False,
    "xform.subsumption_checker": False,
    "xform.tail_simplifier_pve": False,
}


class Predicate(NamedTuple):
    key: Hashable
    unknowns: tuple[str, ...]


class Clauses(Generic[T]):
    def __init__(self) -> None:
        self._numbers: dict[Predicate, int] = {}
        self._clauses: dict[tuple[Predicate | None, str, Predicate | None], T] = {}

    def add(
        self, source: Predicate | None, relation: str, target: Predicate | None, label: T
    ) -> None:
        """With no `source` it is a start, and with no `target` it reaches the end."""
        for place in filter(None, (source, target)):
            self._numbers.setdefault(place, len(self._numbers))
        self._clauses.setdefault((source, relation, target), label)

    def way_to_the_end(self, solver: Solver, effort: int) -> list[T] | None:
        """The labels of its clauses, or None if there is none. Nonlinear terms may be anything."""
        if (script := self._script()) in solver.proved:
            return None
        engine = z3.Fixedpoint(ctx=z3.Context())
        engine.set(engine="spacer", **_OPTIONS)
        (query,) = engine.parse_string(script)
        answer = solver.ask(engine, lambda: engine.query(query), effort)
        if answer == z3.unsat:
            solver.proved.add(script)
            return None
        if answer != z3.sat:
            raise UndecidedError("the solver could neither find values nor rule them out")
        labels = list(self._clauses.values())
        names = reversed(engine.get_rule_names_along_trace())
        return [labels[int(name.removeprefix("rule"))] for name in names if name.startswith("rule")]

    def short_way_to_the_end(self, solver: Solver, effort: int) -> list[T] | None:
        """The shortest that some values take, unless all such are far longer than others."""
        import networkx as nx

        clauses, labels = list(self._clauses), list(self._clauses.values())
        ends = [
            (self._numbers[s] if s else _START, self._numbers[t] if t else _END)
            for s, _, t in clauses
        ]
        backwards: nx.DiGraph[int] = nx.DiGraph((target, source) for source, target in ends)
        backwards.add_node(_END)
        distances = nx.single_source_shortest_path_length(backwards, _END)
        if _START not in distances:
            return None
        for length in range(distances[_START], distances[_START] + _MOST_DETOUR + 1):
            steps, places, size = [], {_START}, 0
            for step in range(length):
                usable = [
                    n for n, (source, target) in enumerate(ends)
                    if source in places and distances.get(target, length) < length - step
                ]  # fmt: skip
                places, size = {ends[n][1] for n in usable}, size + len(usable)
                steps.append(
                    at_step(any_of(_taking(n, clauses[n][1], *ends[n]) for n in usable), step)
                )
            if size > _MOST_UNROLLED:
                return None
            try:
                if (values := solver.values(all_of(steps), (), effort)) is not None:
                    return [labels[int(values[at_step(_CLAUSE, step)])] for step in range(length)]
            except UndecidedError:
                return None
        return None

    def _script(self) -> str:
        lines = ["(declare-rel end ())"]
        for place, n in self._numbers.items():
            sorts = (unknown.sort for unknown in _named(place.unknowns))
            lines.append(f"(declare-rel place{n} ({' '.join(sorts)}))")
        rules = [self._rule(*clause) for clause in self._clauses]
        lines += (f"(declare-var {u.name} {u.sort})" for u in unknowns_in(" ".join(rules)))
        lines += (f"(rule {rule} rule{n})" for n, rule in enumerate(rules))
        return "\n".join((*lines, "(query end)"))

    def _rule(self, source: Predicate | None, relation: str, target: Predicate | None) -> str:
        head = self._holding(target).replace(NOW, NEXT) if target else "end"
        body = all_of((self._holding(source) if source else "true", linear(relation)))
        limits = (
            limit for unknown in unknowns_in(f"{body} {head}") for limit in unknown.conditions
        )
        return f"(=> {all_of((body, *limits))} {head})"

    def _holding(self, place: Predicate) -> str:
        name = f"place{self._numbers[place]}"
        return f"({name} {' '.join(place.unknowns)})" if place.unknowns else name


def _taking(clause: int, relation: str, source: int, target: int) -> str:
    here, there = number(source, "Int"), number(target, "Int")
    onward = f"(= {_PLACE.replace(NOW, NEXT)} {there})"
    return all_of((f"(= {_CLAUSE} {clause})", f"(= {_PLACE} {here})", onward, relation))


def _named(names: Sequence[str]) -> list[UnknownNumber]:
    return list(filter(None, map(UnknownNumber.named, names)))
