"""`any`, `all`, `how_many` and `sum` as one expression each, not as a run for every case."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, cast

from ...spec.model.definition import Term
from ...spec.model.terms import AGGREGATES
from ...spec.semantics.blocks import BlockRunner
from ...spec.semantics.evaluate import Ranging, Scope, compile_value
from ..world.process import EXISTING
from .expr import TRUE, Expr, all_of, constant, if_else, total
from .symbols import Unread, Whole

if TYPE_CHECKING:
    from .tracer import Tracer


def worked_out(tracer: "Tracer", term: Term, scope: Scope, machine: str) -> Term:
    """With a symbol in place of each aggregate in it for which there is one."""
    if term.kind not in AGGREGATES:
        parts = (worked_out(tracer, part, scope, machine) for part in term.parts)
        return term._replace(parts=tuple(parts))
    if tracer.spawned or (isinstance(scope, BlockRunner) and scope.spawned):
        return term
    members = list(_members(tracer, scope, term.machine))
    if term.kind == "sum":
        value = _sum(tracer, term.parts[0], members, machine)
    else:
        inner = Term("not", "", term.parts) if term.kind == "all" else term.parts[0]
        value = _how_many(tracer, inner, members, machine)
    if value is None:
        return term
    number = Term("literal", term.text, value=value)
    sign = {"any": "!=", "all": "=="}.get(term.kind)
    return Term(sign, term.text, (number, Term("literal", "0", value=0))) if sign else number


def _members(tracer: "Tracer", scope: Scope, machine: str) -> Iterator[tuple[Expr, Scope]]:
    """For each place, that an instance is in it, and the scope for that instance."""
    for process in tracer.world.kin[machine]:
        if isinstance(scope, BlockRunner) and scope.chart.address == process.name:
            yield TRUE, cast(Scope, Ranging(scope, scope))
        else:
            exists = tracer.layout.machines[process].has_life(EXISTING)
            yield exists, cast(Scope, Ranging(scope, tracer.machine(process)))


def _how_many(
    tracer: "Tracer", condition: Term, members: list[tuple[Expr, Scope]], machine: str
) -> Whole | None:
    holding = []
    for exists, scope in members:
        if (formula := tracer.formula(condition, scope, machine)) is None:
            return None
        holding.append(all_of((exists, formula)))
    return Whole(tracer, total(holding), 0, len(holding))


def _sum(
    tracer: "Tracer", term: Term, members: list[tuple[Expr, Scope]], machine: str
) -> Whole | None:
    """Only of a variable whose field holds plain numbers."""
    if term.kind != "variable":
        return None
    fields = [compile_value(term, machine)(scope) for _, scope in members]
    if not all(isinstance(each, Unread) and not tracer.size(each.field.coding) for each in fields):
        return None
    pairs = zip(members, fields, strict=True)
    terms = [if_else(exists, each.field, constant(0)) for (exists, _), each in pairs]
    low, high = fields[0].field.low, fields[0].field.high
    return Whole(tracer, total(terms), min(low, 0) * len(terms), max(high, 0) * len(terms))
