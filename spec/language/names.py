"""What the names in an expression refer to."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..model.definition import (
    COUNTS,
    Action,
    Domain,
    Event,
    Named,
    Term,
    Variable,
    has_decimals,
)
from ..model.terms import AGGREGATES
from ..problems import listing, suggest
from ..tree import Scalar
from .exactness import Exactness
from .expressions import Destination, ExpressionError
from .fields import Body
from .outline import Outline

OF_ANY_EVENT = Domain("any")  # a field, as work that is tied to no event sees it


@dataclass
class MachineDraft:
    """A machine whose names are known, but whose transitions are not yet read."""

    name: Scalar
    body: Body
    outline: Outline
    variables: dict[str, Variable]
    events: dict[str, Event]
    guards: dict[str, Named]
    actions: dict[str, Action]
    own_name: str  # what its own file calls it, which a system need not
    numbers: frozenset[str] = frozenset()  # the fields that some actor is `ordered_by`
    many: int | None = None
    repliers: dict[int, dict[str, None]] = field(default_factory=dict)  # for each `sender.EVENT`

    @cached_property
    def has_decimals(self) -> bool:
        return has_decimals(self.variables.values(), self.events.values())


def unreadable_number(name: str) -> ExpressionError:
    message = f"`{name}` is the number in an `ordered_by`, which expressions cannot read"
    fix = "`ordered_by` compares it for you; to use its value, send it in a second field too"
    return ExpressionError(message, fix, "unsupported")


@dataclass
class Namespace:
    """The names seen from one machine, or with no `home` from the top of a system."""

    machines: Mapping[str, MachineDraft]
    home: MachineDraft | None
    payload: Mapping[str, Domain] = field(default_factory=dict)
    is_rule: bool = False
    is_ranging: bool = False  # inside an aggregate
    ranges_over_own: bool = False  # one in a rule, which has only the instance's bare names

    def owners(self, dotted: str) -> Iterator[tuple[MachineDraft, str]]:
        """Each way to read `dotted` as a name in some machine, the likeliest first."""
        if self.home:
            yield self.home, dotted
            if dotted.startswith(f"{self.home.own_name}."):
                yield self.home, dotted[len(self.home.own_name) + 1 :]
        for at in (dot.start() for dot in re.finditer(r"\.", dotted)):
            if dotted[:at] in self.machines:
                yield self.machines[dotted[:at]], dotted[at + 1 :]
        if not self.home:
            yield from ((draft, dotted) for draft in self.machines.values())

    def name(self, dotted: str) -> Term:
        if dotted.startswith("event.") and not self.is_rule and "event" not in self.machines:
            name = dotted.removeprefix("event.")
            if name not in self.payload:
                if self.home and name in self.home.numbers:
                    raise unreadable_number(name)
                declare = f"declare it: `events: {{EVENT: {{with: {{{name}: {{type: int}}}}}}}}`"
                fix = suggest(name, self.payload, declare)
                raise ExpressionError(f"the event has no field `{name}`", fix)
            return Term("field", dotted, value=name)
        return self._as_seen(dotted, self._only(dotted, "name", self._values, self._value_names))

    def aggregate(self, function: str, read: Callable[["Namespace"], Term]) -> Term:
        if self.is_ranging:
            fix = "keep the inner result in a variable"
            raise ExpressionError(f"`{function}` cannot stand inside another", fix, "unsupported")
        inner = read(replace(self, is_ranging=True))
        if self.is_rule and not any(part.is_ranged for part in inner.walk()):
            inner = read(replace(self, is_ranging=True, ranges_over_own=True))
        ranged = sorted({part.machine for part in inner.walk() if part.is_ranged})
        if len(ranged) > 1:
            message = f"`{function}` can range over only one of {listing(ranged)}"
            raise ExpressionError(message, f"give each its own `{function}`", "unsupported")
        if not ranged:
            many = [name for name, draft in self.machines.items() if draft.many]
            fix = f"write `{function}({many[0]}.NAME)`" if many else "give a machine `many: N`"
            raise ExpressionError(f"`{function}({inner.text})` names no `many` machine", fix)
        return Term(function, "", (inner,), ranged[0])

    def _as_seen(self, dotted: str, term: Term) -> Term:
        """Outside an aggregate, only an instance itself reads its names."""
        owner = self._owner(term)
        if not owner.many or term.kind == "guard":
            return term
        is_qualified = dotted.startswith((f"{owner.name.text}.", f"{owner.own_name}."))
        if self.is_ranging and (owner is not self.home or is_qualified or self.ranges_over_own):
            return term._replace(is_ranged=True)
        if owner is self.home:
            return term
        calls = ("any", "all", "how_many") if term.kind == "state" else ("sum", "any", "all")
        fix = (
            f"put it inside {listing([f'{call}(...)' for call in calls]).replace(' and ', ' or ')}"
        )
        raise ExpressionError(
            f"`{term.machine}` has many instances, so `{dotted}` is not one value", fix
        )

    def call(self, function: str, argument: str) -> Term:
        if function == "active":
            return self._as_seen(argument, self.state(argument))
        if function not in COUNTS:
            fix = suggest(function, ("active", *COUNTS, *AGGREGATES), "declare it under `guards`")
            raise ExpressionError(f"unknown function `{function}`", fix)
        if not self.is_rule:
            fix = "keep a variable under `data`, and `set` it where the action runs"
            raise ExpressionError(f"only rules can use `{function}`", fix, "unsupported")

        def action(draft: MachineDraft, name: str) -> list[Term]:
            found = Term(function, name, machine=draft.name.text, value=name)
            return [found] if name in draft.actions else []

        return self._only(argument, "action", action, lambda draft: list(draft.actions))

    def state(self, dotted: str) -> Term:
        return self._only(dotted, "state", self._states, lambda draft: draft.outline.names())

    def exact(self, term: Term, into: Destination | None) -> Term:
        if not any(draft.has_decimals for draft in self.machines.values()):
            return term
        exactness = Exactness(self._domains)
        return exactness.value(term, into) if into else exactness.condition(term)

    def review(self, term: Term, warn: Callable[[str, str], None]) -> None:
        """Refuse a count that cannot stay exact, and point out likely slips."""
        counts = sum(part.kind == "count" for part in term.walk())
        for part in term.walk():
            if part.kind in ("==", "!=", "<", "<=", ">", ">="):
                for a, b in (part.parts, part.parts[::-1]):
                    counts -= a.kind == "count" and b.kind == "literal" and type(b.value) is int
                    domain = self._domain(a)
                    named = b.kind == "literal" and isinstance(b.value, str)
                    if domain and named and part.kind in ("==", "!=") and b.value not in domain:
                        fix = suggest(b.value, map(str, domain.values))
                        warn(f"`{a.text}` is never {b.text}: it is {domain}", fix)
            elif part.kind in ("variable", "guard") and self._states(self._owner(part), part.text):
                warn(
                    f"`{part.text}` is read as the {part.kind}, not the state of that name",
                    f'write `active("{part.text}")` for the state',
                )
        if counts or _sums_successes(term):
            message = "a count can only be compared with a whole number"
            raise ExpressionError(message, "for example `count(refund) <= 1`", "unsupported")

    def _owner(self, term: Term) -> MachineDraft:
        return self.machines[term.machine]

    def _domain(self, term: Term) -> Domain | None:
        if term.kind == "variable":
            return [*self._owner(term).variables.values()][int(term.value)].domain
        return self.payload[term.value] if term.kind == "field" else None

    def _domains(self, term: Term) -> list[Domain]:
        domain = self._domain(term)
        if self.home and domain is OF_ANY_EVENT:
            events = self.home.events.values()
            return [event.fields[term.value] for event in events if term.value in event.fields]
        return [domain] if domain else []

    def _values(self, draft: MachineDraft, name: str) -> list[Term]:
        machine = draft.name.text
        if name in draft.variables:
            return [Term("variable", name, machine=machine, value=draft.variables[name].index)]
        if name in draft.guards and (draft is self.home or self.is_rule):
            return [Term("guard", name, machine=machine, value=name)]
        return self._states(draft, name)

    def _states(self, draft: MachineDraft, name: str) -> list[Term]:
        outline = draft.outline
        found = [outline.states[index] for index in outline.find(name)]
        return [
            Term("state", state.path, machine=draft.name.text, value=state.index)
            for state in found
            if not state.history
        ]

    def _value_names(self, draft: MachineDraft) -> list[str]:
        return [*draft.variables, *draft.guards, *draft.outline.names()]

    def _only(
        self,
        dotted: str,
        what: str,
        look_up: Callable[[MachineDraft, str], list[Term]],
        known: Callable[[MachineDraft], list[str]],
    ) -> Term:
        found: list[Term] = []
        for draft, name in self.owners(dotted):
            found += look_up(draft, name)
            if found and (self.home or name != dotted):
                break
        if len(found) == 1:
            return found[0]
        if found:
            options = (t.text if self.home else f"{t.machine}.{t.text}" for t in found[:4])
            fix = "write " + " or ".join(f"`{option}`" for option in options)
            raise ExpressionError(f"`{dotted}` could mean {len(found)} things", fix)
        near = known(self.home) if self.home else []
        if len(self.machines) > 1 or not self.home:
            near += [f"{name}.{n}" for name, draft in self.machines.items() for n in known(draft)]
        declare = f"declare it under `data` or `guards`; for a text, write \"'{dotted}'\""
        fix = suggest(dotted, near, declare if what == "name" else "")
        if odd := [
            n for n in near if not n.isidentifier() and re.match(rf"{re.escape(dotted)}[- ]", n)
        ]:
            fix = f'did you mean `active("{odd[0]}")`?'
        raise ExpressionError(f"unknown {what} `{dotted}`", fix or f"no {what} is defined")


def _sums_successes(term: Term) -> bool:
    """Whether a `succeeded` is used for more than its truth or a comparison with a whole number."""
    for part in term.walk():
        if part.kind not in ("and", "or", "not") and "succeeded" in (p.kind for p in part.parts):
            whole = any(p.kind == "literal" and type(p.value) is int for p in part.parts)
            is_comparison = whole and part.kind in ("==", "!=", "<", "<=", ">", ">=")
            if not is_comparison:
                return True
    return False
