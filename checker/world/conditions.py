"""Conditions on the whole world, such as those of rules."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from ...spec.model.definition import Spec, Term, Value
from ...spec.model.terms import AGGREGATES
from ...spec.semantics.chart import Payload
from ...spec.semantics.evaluate import (
    MachineView,
    NoValueError,
    Opaque,
    Scope,
    compile_condition,
    compile_value,
    total,
)
from .process import ActionCount
from .state_view import StateView
from .view import WorldView
from .world import World, WorldState

T = TypeVar("T")


def machines_in(*terms: Term) -> set[str]:
    return {part.machine for term in terms for part in term.walk()} - {""}


def rule_terms(spec: Spec) -> list[Term]:
    return [each.term for rule in spec.rules for each in (rule.once, rule.goal) if each]


def taken_apart(
    term: Term,
    truth: bool,
    whole: Callable[[Term, bool], T],
    all_of: Callable[[list[T]], T],
    any_of: Callable[[list[T]], T],
) -> T:
    """Where `term` may have that truth, from its parts, so that no machines are multiplied out.

    A division by zero makes the whole condition false, so one that divides is judged whole.
    """
    divides = any(part.kind in ("//", "%") for part in term.walk())
    if term.kind not in ("not", "and", "or") or divides or len(machines_in(term)) < 2:
        return whole(term, truth)
    if term.kind == "not":
        return taken_apart(term.parts[0], not truth, whole, all_of, any_of)
    parts = [taken_apart(part, truth, whole, all_of, any_of) for part in term.parts]
    return all_of(parts) if (term.kind == "and") == truth else any_of(parts)


def states_where(world: World, states: Sequence[WorldState], term: Term, truth: bool) -> set[int]:
    """The places in `states` of those in which a condition may have that truth."""

    def whole(term: Term, truth: bool) -> set[int]:
        numbers = [p.number for name in machines_in(term) for p in world.named(name)]
        condition, view = compile_condition(term, ""), world.view()
        found, verdicts = set(), {}
        for number, state in enumerate(states):
            if (seen := (state.known, *[state.processes[n] for n in numbers])) not in verdicts:
                world.tick()
                verdicts[seen] = truth in truths(condition, state, view)
            if verdicts[seen]:
                found.add(number)
        return found

    def all_of(parts: list[set[int]]) -> set[int]:
        return set.intersection(*parts)

    return taken_apart(term, truth, whole, all_of, lambda parts: set().union(*parts))


def truths(
    condition: Callable[[Scope], bool], state: WorldState, view: StateView, payload: Payload = ()
) -> set[bool]:
    """Those that a condition on the world may have in `state`."""
    view.state, scope = state, OutsideScope(view, payload)
    return {result for result, _ in view.every(lambda _: condition(scope))}


def values_of(world: World, state: WorldState, term: Term) -> dict[str, Value]:
    """Those of its variables and totals that are known, by their texts."""
    if term.kind not in ("variable", "sum", "how_many"):
        parts = (part for part in term.parts if term.kind not in AGGREGATES)
        return {text: v for part in parts for text, v in values_of(world, state, part).items()}
    view = StateView(world)
    view.state, scope, evaluate = state, OutsideScope(view), compile_value(term, "")
    try:
        (value, *others) = {value for value, _ in view.every(lambda _: evaluate(scope))}
    except NoValueError:
        return {}
    return {} if others or isinstance(value, Opaque) else {term.text: value}


class OutsideScope:
    """A condition on the world stands outside every machine."""

    active: frozenset[int] = frozenset()
    data: Sequence[Value] = ()

    def __init__(self, view: WorldView, payload: Payload = ()) -> None:
        self.peer, self.decide, self._view = view.peer, view.decide, view
        self._payload = payload

    def members(self, machine: str) -> Iterator[MachineView]:
        return map(self.peer, self._view.instances(machine))

    def has_life(self, address: str, phases: Value) -> bool:
        return self._view.has_life(self._view.world.processes[address], phases)

    def count(self, machine: str, action: str, successes: bool) -> Value:
        counted = ActionCount(action, successes)
        return total(
            self._view.count(process, counted) for process in self._view.world.kin[machine]
        )

    def field(self, name: str) -> Value:
        return dict(self._payload).get(name)

    def guard(self, name: str) -> bool:
        return self._view.guard(name, ())
