"""Keeps decimals exact: makes the fractions beside them decimals, and floats stay away from them.

A sum is a term with all those whose values end up in it. The two sides of a comparison are one sum,
and so are a `set` and its variable. In `amount > 0.1 and score > 0.1` there are two, so the first
0.1 can be a decimal and the second a float.
"""

from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal

from ..model.decimals import TOO_LONG, as_decimal
from ..model.definition import Term
from ..model.domain import Domain, Value
from .expressions import Destination, ExpressionError

_PASS_VALUES_ON = ("+", "-", "*", "//", "%", "and", "or", "sum")
_TYPE_NAMES = {float: "float", Decimal: "decimal", str: "str"}


class Exactness:
    def __init__(self, domains: Callable[[Term], Sequence[Domain]]) -> None:
        """`domains` gives those that a variable or a field may have."""
        self._domains = domains

    def condition(self, term: Term) -> Term:
        if term.kind in ("and", "or", "not"):
            return term._replace(parts=tuple(map(self.condition, term.parts)))
        if term.kind in _PASS_VALUES_ON:
            return self._sum([term])[0]
        return term._replace(parts=self._sum(term.parts))

    def value(self, term: Term, into: Destination) -> Term:
        name, domain = into
        if domain.kind == "decimal":
            self._refuse(term, ("float", "any", "str"), name)
            return self._rebuilt(term, True)
        (term,) = self._sum([term])
        if self._is_decimal(term):
            message = f"`{term.text:.80}` is a decimal, but `{name}` is {domain}"
            fix = f"give `{name}` `type: decimal`, or round down to a whole number with `// 1`"
            raise ExpressionError(message, fix, "unsupported")
        return term

    def _sum(self, terms: Sequence[Term]) -> tuple[Term, ...]:
        operands = (operand for term in terms for operand in _operands(term))
        decimal = next((o for o in operands if "decimal" in self._types(o)), None)
        if decimal:
            for term in terms:
                self._refuse(term, ("float", "any"), decimal.text)
        return tuple(self._rebuilt(term, decimal is not None) for term in terms)

    def _refuse(self, term: Term, types: Sequence[str], decimal: str) -> None:
        for operand in _operands(term):
            found = self._types(operand).intersection(types)
            if not found or _is_fraction(operand):
                continue
            what = "text" if found == {"str"} else "a float"
            verb = "may be" if "any" in found or len(self._types(operand)) > 1 else "is"
            message = f"`{operand.text:.80}` {verb} {what}, and cannot meet the decimal `{decimal}`"
            fix = f"give `{operand.text}` `type: decimal` too, or `type: int`"
            if operand.kind == "literal":
                fix = "write a number, with no quotes around it"
            elif operand.text == decimal:
                message = f"`{decimal}` is a decimal in one event, and {verb} {what} in another"
                fix = "give the field one type in all events, or rename one of them"
            raise ExpressionError(message, fix, "unsupported")

    def _rebuilt(self, term: Term, is_exact: bool) -> Term:
        if term.kind in _PASS_VALUES_ON:
            return term._replace(parts=tuple(self._rebuilt(p, is_exact) for p in term.parts))
        if not (is_exact and _is_fraction(term)):
            return self.condition(term)
        if (number := as_decimal(term.text)) is None:
            raise ExpressionError(f"`{term.text:.80}` is too long", TOO_LONG, "too-large")
        return term._replace(value=number)

    def _is_decimal(self, term: Term) -> bool:
        if term.kind in _PASS_VALUES_ON:
            return term.kind != "//" and any(map(self._is_decimal, term.parts))
        return "decimal" in self._types(term)

    def _types(self, operand: Term) -> set[str]:
        if operand.kind == "literal":
            return {_type_of(operand.value)}
        domains = self._domains(operand)
        return {d.kind for d in domains} | {_type_of(v) for d in domains for v in d.values}


def _operands(term: Term) -> Iterator[Term]:
    if term.kind not in _PASS_VALUES_ON:
        yield term
    else:
        yield from (operand for part in term.parts for operand in _operands(part))


def _is_fraction(term: Term) -> bool:
    return term.kind == "literal" and isinstance(term.value, float)


def _type_of(value: Value) -> str:
    return _TYPE_NAMES.get(type(value), "int")
