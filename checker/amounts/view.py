"""The view of a state with unknowns: a condition on them goes each way that some values allow."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from ...spec.model.definition import Domain, Term, Value, Variable
from ...spec.semantics.evaluate import Opaque
from ...spec.semantics.exploration import Assumption, Backtracker
from ..search.budget import GaveUpError
from ..world.intervals import AnyText
from ..world.state_view import StateView
from ..world.world import World
from .amount import Amount, comparison, is_text, membership
from .formulas import negation
from .solver import Solver
from .unknown_values import UnknownValues

T = TypeVar("T")

_MOST_CONDITIONS = 48  # on one way through a step
_MOST_CASES = 2_000


class UnknownView(StateView):
    """Its answers about unknowns bind a whole case, across all that a rule only thinks through."""

    values: UnknownValues

    def __init__(self, world: World, solver: Solver) -> None:
        super().__init__(world)
        self._solver = solver
        self._forks: Backtracker | None = None
        self._given: tuple[str, ...] = ()
        self._conditions: dict[str, None] = {}

    def cases(self, run: Callable[[], T], *given: str) -> list[tuple[T, tuple[str, ...]]]:
        """The result of `run` for each class of values that meet `given`, with its conditions."""
        self._forks, self._given = Backtracker(), given
        found: list[tuple[T, tuple[str, ...]]] = []
        try:
            while len(found) < _MOST_CASES:
                self._conditions = {}
                found.append((run(), tuple(self._conditions)))
                if not self._forks.advance():
                    return found
        finally:
            self._forks = None
        raise GaveUpError("one step can go too many ways")

    def decide(self, term: Term, left: Value, right: Value) -> bool:
        if not (isinstance(left, Amount) or isinstance(right, Amount)):
            return super().decide(term, left, right)
        if term.kind == "truth":
            return is_text(left) or not self._equal(left, 0)
        if term.kind in ("==", "!=") and not any(isinstance(v, AnyText) for v in (left, right)):
            return self._equal(left, right) == (term.kind == "==")
        if is_text(left) and is_text(right):  # only what they equal is known of them
            return super().decide(term, *(_as_cell(value) for value in (left, right)))
        a, b = Amount.of(left), Amount.of(right)
        if a and b and term.kind != "in":
            return self._holds(comparison(term.kind, a, b))
        return term.kind == "!="

    def admits(self, domain: Domain, value: Value) -> bool:
        if isinstance(value, Amount):
            return self._holds(membership(value, domain))
        return super().admits(domain, value)

    def stored(self, variable: Variable, value: Value) -> Value:
        if self.values.is_unknown(variable) and not isinstance(value, str):
            self.stores += 1
            return self.values.as_stored(variable, value)
        if isinstance(value, Amount):
            value = self._one_of(self.values.of_variable(variable), value)
        return super().stored(variable, value)

    def same(self, one: Sequence[Value], other: Sequence[Value]) -> bool:
        pairs = [(a, b) for a, b in zip(one, other, strict=True) if a != b]
        has_unknown = [isinstance(a, Amount) or isinstance(b, Amount) for a, b in pairs]
        return all(has_unknown) and all(self._equal(a, b) for a, b in pairs)

    def _one_of(self, options: list[Value], value: Amount) -> Value:
        """It is known to equal one of them."""
        numbers = sorted(v for v in options if Amount.of(v) and not isinstance(v, bool | Opaque))
        while len(numbers) > 1:
            half = len(numbers) // 2
            middle = Amount.of(numbers[half])
            assert middle
            is_below = self._holds(comparison("<", value, middle))
            numbers = numbers[:half] if is_below else numbers[half:]
        return numbers[0]

    def _equal(self, left: Value, right: Value) -> bool:
        a, b = (v if isinstance(v, Amount) else Amount.of(v) for v in (left, right))
        if a is None or b is None or is_text(a) != is_text(b):
            return False
        return self._holds(comparison("==", a, b))

    def _holds(self, condition: str | bool) -> bool:
        if isinstance(condition, bool):
            return condition
        known = self._conditions if self._forks else self.state.known
        if condition in known or negation(condition) in known:
            return condition in known
        if not self._forks:
            return self.either(condition, lambda holds: Assumption("value", condition, holds))
        if len(known) > _MOST_CONDITIONS:
            raise GaveUpError("a loop of `always` moves turns on a wide value")
        ways = [condition, negation(condition)]
        if not self._solver.is_possible(*self._given, *known, ways[0]):
            chosen = ways[1]
        elif not self._solver.is_possible(*self._given, *known, ways[1]):
            chosen = ways[0]
        else:
            chosen = ways[self._forks.choose(2)]
        self._conditions[chosen] = None
        return chosen is condition


def _as_cell(text: Value) -> Value:
    return AnyText() if isinstance(text, Amount) else text
