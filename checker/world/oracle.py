"""The oracle for the check's abstract values: what an interval leaves open goes either way."""

from collections.abc import Callable

from ...spec.model.definition import Domain, Term, Value, Variable
from ...spec.printing import show_value
from ...spec.semantics.evaluate import Opaque
from ...spec.semantics.exploration import Assumption, Explorer
from .intervals import Interval, fits, verdict
from .values import Values

# Each comparison is put as `==`, `<` or `in`, or the negation of one, to agree with its opposite.
_PLAIN = {"!=": "==", ">": "<", "<=": "<", ">=": "<"}
_NEGATED = ("!=", "<=", ">=")


class AbstractOracle(Explorer):
    def __init__(self, values: Values, tick: Callable[[], None]) -> None:
        super().__init__(tick)
        self.values = values

    def decide(self, term: Term, left: Value, right: Value) -> bool:
        op, texts = term.kind, [part.text for part in term.parts]
        if op == "truth":
            op, right = "!=", 0 if isinstance(left, Interval) else ""
            texts.append(repr(right))
        if op in ("<=", ">=") and verdict("<", left, right) is verdict("<", right, left) is False:
            return verdict("==", left, right) is not False  # unlike types are not ordered
        if op in (">", "<=") or (op in ("==", "!=") and texts[0] > texts[1]):
            left, right, texts = right, left, texts[::-1]
        plain, negated = _PLAIN.get(op, op), op in _NEGATED

        def assume(holds: bool) -> Assumption:
            return Assumption("value", f"`{term.text}` is {str(holds != negated).lower()}")

        answer = verdict(plain, left, right)
        if answer is None:
            answer = self.either((plain, *texts, self.stores), assume)
        return answer != negated

    def admits(self, domain: Domain, value: Value) -> bool:
        if not isinstance(value, Opaque):
            return value in domain
        if (answer := fits(value, domain)) is not None:
            return answer
        return self.either(
            (domain, value, self.stores),
            lambda holds: Assumption("value", f"the value is {'in' if holds else 'out of'} range"),
        )

    def stored(self, variable: Variable, value: Value) -> Value:
        self.stores += 1
        options = self.values.stored(variable, value)
        chosen = self.choose(options)
        if len(options) > 1:
            self.assumed += (
                Assumption("value", f"`{variable.name}` becomes {show_value(chosen)}"),
            )
        return chosen
