"""An expression in another spelling."""

from collections.abc import Callable, Mapping

from ..model.definition import Term
from ..model.terms import AGGREGATES

_LEVELS = {"or": 1, "and": 2, "not": 3, "+": 5, "-": 5, "*": 6, "//": 6, "%": 6}
_COMPARISON, _ATOM = 4, 9


def spell(term: Term, atom: Callable[[Term], str], forms: Mapping[str, str]) -> str:
    """`forms` has templates such as `!{}` for the operators that differ from Python's."""

    def spelled(term: Term) -> tuple[str, int]:
        parts, level = term.parts, _LEVELS.get(term.kind, _COMPARISON)
        if not parts:
            return atom(term), _ATOM
        if term.kind in AGGREGATES:
            return f"{term.kind}({spelled(parts[0])[0]})", _ATOM
        if term.kind == "or" and parts[1:] and parts[-1].text == "false":  # from `x in [...]`
            parts = parts[:-1]
        if len(parts) == 1 and term.kind != "not":
            return spelled(parts[0])
        form = forms.get(term.kind, "not {}" if term.kind == "not" else f"{{}} {term.kind} {{}}")
        least = _ATOM - 1 if term.kind == "not" and term.kind in forms else level
        text, *rest = (t if bound > least else f"({t})" for t, bound in map(spelled, parts))
        for other in rest:
            text = form.format(text, other)
        return text if rest else form.format(text), level

    return spelled(term)[0]
