"""Questions to Z3. Its work is counted, not timed, so a definition always gets the same answers."""

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import cache, cached_property
from typing import Any

import z3

from ...spec.model.decimals import MAX_DIGITS
from ..search.budget import GaveUpError, UndecidedError
from .formulas import UnknownNumber, all_of, any_of, exact, is_linear, linear, number, unknowns_in

EASY = 300_000  # of Z3's own steps, for a question about one move
HARD = 3_000_000  # for one about a whole run, or about all runs
_IN_ALL = 12_000_000  # after which every question is given up as early as an easy one
_MOST_UNANSWERED = 8  # of those about one move
_STEPS_A_TICK = 100
_TICKS_A_QUESTION = 20
_TICKS_A_SMALL_QUESTION = 3
_BACKSTOP = 20_000  # milliseconds, should Z3 work without counting


class Solver:
    def __init__(self, tick: Callable[[], None]) -> None:
        self._tick, self._spent, self._unanswered = tick, 0, 0
        self._possible: dict[tuple[str, ...], bool] = {(): True}
        self._parsed = cache(lambda text: _parse(linear(text), self._incremental.ctx))
        self._covered: dict[tuple[str, ...], bool] = {}
        self.proved: set[str] = set()  # Horn clauses by which no run gets to the end

    def is_possible(self, *conditions: str) -> bool:
        """False only if no values meet them."""
        if conditions not in self._possible:
            solver = self._incremental
            solver.push()
            try:
                for condition in conditions:
                    z3.Z3_solver_assert(
                        solver.ctx.ref(), solver.solver, self._parsed(condition).ast
                    )
                answer = _answer(solver, solver.check)
            finally:
                solver.pop()
            self._possible[conditions] = answer != z3.unsat
            self._unanswered += answer == z3.unknown
            if self._unanswered > _MOST_UNANSWERED:
                raise GaveUpError("the conditions of its steps are too hard for the solver")
            self._charge(_TICKS_A_SMALL_QUESTION)
        return self._possible[conditions]

    def covers(self, known: Sequence[str], own: Sequence[str], relations: Iterable[str]) -> bool:
        """True only if all values of the unknowns `own` that meet `known` have one of the moves."""
        some_move = any_of(sorted(set(filter(is_linear, relations))))
        if (question := (some_move, *known, *own)) not in self._covered:
            chosen = [u for u in unknowns_in(some_move) if u.name not in own]
            limited = all_of((some_move, *(limit for u in chosen for limit in u.conditions)))
            binders = " ".join(f"({u.name} {u.sort})" for u in chosen)
            stuck = f"(not (exists ({binders}) {limited}))" if chosen else f"(not {limited})"
            solver = z3.Then("simplify", "qe-light", "qsat", ctx=self._context).solver()
            _add(solver, all_of((linear(all_of(known)), stuck)), chosen)
            self._covered[question] = self.ask(solver, solver.check, EASY) == z3.unsat
        return self._covered[question]

    def values(
        self, formula: str, wanted: Iterable[UnknownNumber], effort: int
    ) -> dict[str, Fraction] | None:
        """Some that meet `formula`, as plain as can be for `wanted`. None if there are none."""
        solver = z3.Solver(ctx=z3.Context())
        _add(solver, formula := exact(formula))
        if (answer := self.ask(solver, solver.check, effort)) == z3.unsat:
            return None
        if answer != z3.sat:
            raise UndecidedError("the solver could neither find values nor rule them out")
        first, wanted = solver.model(), list(wanted)
        model = self._granting(solver, map(_wishes, wanted)) or first
        if not all(_is_decimal(_value(model, unknown)) for unknown in wanted):
            solver.pop(solver.num_scopes())  # a plain value for one has made another a third
            fractions = [unknown.name for unknown in wanted if unknown.sort == "Real"]
            together = [all_of(_in_digits(name, n) for name in fractions) for n in (0, 2, 6)]
            model = self._granting(solver, [together, *map(_wishes, wanted)]) or model
        return {unknown.name: _value(model, unknown) for unknown in unknowns_in(formula)}

    def _granting(self, solver: Any, wishes: Iterable[list[str]]) -> Any:
        """A model with the first of each list that can be had, if there is any."""
        model = None
        for own in wishes:
            for wish in own:
                solver.push()
                _add(solver, wish)
                if self.ask(solver, solver.check, EASY) == z3.sat:
                    model = solver.model()
                    break
                solver.pop()
        return model

    def ask(self, engine: Any, question: Callable[[], Any], effort: int) -> Any:
        """Sat, unsat or, once `effort` is spent, unknown."""
        effort = effort if self._spent < _IN_ALL else min(effort, EASY)
        _limit(engine, effort)
        before = _steps(engine)
        answer = _answer(engine, question)
        steps = min(_steps(engine) - before, effort)
        self._spent += steps if effort > EASY else 0
        self._charge(_TICKS_A_QUESTION + steps // _STEPS_A_TICK)
        return answer

    def _charge(self, ticks: int) -> None:
        for _ in range(ticks):
            self._tick()

    @cached_property
    def _context(self) -> Any:
        return z3.Context()

    @cached_property
    def _incremental(self) -> Any:
        _limit(solver := z3.SimpleSolver(ctx=z3.Context()), EASY)
        return solver


def _limit(engine: Any, effort: int) -> None:
    z3.Z3_update_param_value(engine.ctx.ref(), "rlimit", str(effort))
    z3.Z3_update_param_value(engine.ctx.ref(), "timeout", str(_BACKSTOP))


def _answer(engine: Any, question: Callable[[], Any]) -> Any:
    try:
        answer = question()
    except z3.Z3Exception:  # which is how the Horn engine says that it has stopped
        answer = z3.unknown
    if answer == z3.unknown and "keyboard" in engine.reason_unknown():
        raise KeyboardInterrupt
    return answer


def _steps(engine: Any) -> int:
    statistics = engine.statistics()
    return int(dict(statistics[n] for n in range(len(statistics))).get("rlimit count", 0))


def _add(solver: Any, formula: str, bound: Sequence[UnknownNumber] = ()) -> None:
    solver.add(_parse(formula, solver.ctx, bound))


def _parse(formula: str, context: Any, bound: Sequence[UnknownNumber] = ()) -> Any:
    """With the limits of its unknowns."""
    free = [unknown for unknown in unknowns_in(formula) if unknown not in bound]
    declarations = (f"(declare-const {unknown.name} {unknown.sort})" for unknown in free)
    limits = (limit for unknown in free for limit in unknown.conditions)
    script = f"{' '.join(declarations)} (assert {all_of((formula, *limits))})"
    return z3.parse_smt2_string(script, ctx=context)[0]


def _wishes(unknown: UnknownNumber) -> list[str]:
    """Small, then whole, then in cents; and at least with an end to its digits."""
    name, sort = unknown.name, unknown.sort

    def between(low: int, high: int) -> str:
        return f"(<= {number(low, sort)} {name} {number(high, sort)})"

    sizes = [between(1, 1), between(1, 10), between(0, 1000), f"(> {name} {number(0, sort)})"]
    if sort == "Int":
        return sizes
    scales = [_in_digits(name, places) for places in (0, 2, 6, 30)]
    return [all_of((scale, size)) for scale in scales[:2] for size in sizes] + scales


def _in_digits(name: str, places: int) -> str:
    return f"(is_int (* {10**places}.0 {name}))"


def _is_decimal(value: Fraction) -> bool:
    return 10**MAX_DIGITS % value.denominator == 0  # type: ignore[no-any-return]


def _value(model: Any, unknown: UnknownNumber) -> Fraction:
    constant = (z3.Int if unknown.sort == "Int" else z3.Real)(unknown.name, model.ctx)
    value = model.eval(constant, model_completion=True)
    return Fraction((value.approx() if z3.is_algebraic_value(value) else value).as_string())
