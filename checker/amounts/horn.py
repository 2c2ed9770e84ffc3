"""Whether any values can take a way through a graph of moves: Horn clauses, for Z3's Spacer.

Each place of the graph is a predicate on its unknowns, and each move a clause. The solver either
finds invariants that keep every run from the end, or gives the clauses of a run that gets there.
"""

from collections.abc import Hashable, Sequence
from typing import Generic, NamedTuple, TypeVar

import z3

from ..search.budget import UndecidedError
from .formulas import NEXT, NOW, UnknownNumber, all_of, linear, unknowns_in
from .solver import Solver

T = TypeVar("T")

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
        engine = z3.Fixedpoint(ctx=z3.Context())
        engine.set(engine="spacer", **_OPTIONS)
        (query,) = engine.parse_string(self._script())
        answer = solver.ask(engine, lambda: engine.query(query), effort)
        if answer == z3.unsat:
            return None
        if answer != z3.sat:
            raise UndecidedError("the solver could neither find values nor rule them out")
        labels = list(self._clauses.values())
        names = reversed(engine.get_rule_names_along_trace())
        return [labels[int(name.removeprefix("rule"))] for name in names if name.startswith("rule")]

    def _script(self) -> str:
        lines = ["(declare-rel end ())"]
        for place, number in self._numbers.items():
            sorts = (unknown.sort for unknown in _named(place.unknowns))
            lines.append(f"(declare-rel place{number} ({' '.join(sorts)}))")
        rules = [self._rule(*clause) for clause in self._clauses]
        lines += (f"(declare-var {u.name} {u.sort})" for u in unknowns_in(" ".join(rules)))
        lines += (f"(rule {rule} rule{number})" for number, rule in enumerate(rules))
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


def _named(names: Sequence[str]) -> list[UnknownNumber]:
    return list(filter(None, map(UnknownNumber.named, names)))
