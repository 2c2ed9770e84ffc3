"""A definition's rules and pairs as conditions on a world that has instances."""

from collections.abc import Iterable
from dataclasses import replace

from ...spec.model.definition import Expression, Rule
from ...spec.model.terms import Term, at, compares_with_own, junction, over
from .process import EXISTING, Life, Process
from .world import World


def judged_as(world: World, rule: Rule) -> list[Rule]:
    """A rule on an instance's own names holds of each. Only with a `once` must it follow one."""
    if not world.instances:
        return [rule]
    machine = world.spec.about_each(rule)
    if machine is None:
        rules = [rule]
    elif rule.once is None and rule.kind != "eventually":
        term = _of_instances(world.kin[machine], rule.goal.term, rule.kind == "always")
        rules = [replace(rule, goal=_saying(rule.goal, term))]
    else:
        exists = Expression("an instance exists", Term("literal", "", value=True), rule.position)
        once = rule.once or exists
        rules = [
            replace(
                rule,
                once=_saying(once, process.where(once.term)),
                goal=_saying(rule.goal, at(process.name, machine, rule.goal.term)),
            )
            for process in world.kin[machine]
        ]
    return [_between_steps(world, each) for each in rules]


def _of_instances(kin: list[Process], term: Term, of_all: bool) -> Term:
    """That it holds of all that exist, or of some."""
    if not compares_with_own(term):
        return over("all" if of_all else "any", kin[0].machine.name, term)
    if of_all:
        return _negation(kin[0].any_where(_negation(term)))
    return kin[0].any_where(term)


def held_at_rest(world: World, term: Term) -> Term:
    """It holds, and no instance has yet to start: the executor never shows such a state."""
    return junction("and", (term, _negation(is_starting(world)))) if world.instances else term


def is_full(machines: Iterable[Process]) -> Term:
    """A request for one more instance of one of them would find no place."""
    kinds = (process.kin for process in machines)
    return junction("or", (junction("and", (p.has_life(*EXISTING) for p in kin)) for kin in kinds))


def _between_steps(world: World, rule: Rule) -> Rule:
    goal = rule.goal.term
    if rule.kind == "always":
        goal = junction("or", (goal, is_starting(world)))
    else:
        goal = held_at_rest(world, goal)
    once = rule.once and _saying(rule.once, held_at_rest(world, rule.once.term))
    return replace(rule, goal=_saying(rule.goal, goal), once=once)


def is_starting(world: World) -> Term:
    return junction("or", (process.has_life(Life.NEWBORN) for process in world.instances))


def _negation(term: Term) -> Term:
    return Term("not", "", (term,))


def _saying(expression: Expression, term: Term) -> Expression:
    return replace(expression, term=term)
