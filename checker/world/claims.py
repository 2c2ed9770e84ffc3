"""A definition's rules and pairs as conditions on a world that has instances."""

from collections.abc import Iterable
from dataclasses import replace

from ...spec.model.definition import Expression, Rule
from ...spec.model.terms import Term, at, junction, over, own_machines
from .process import EXISTING, Life, Process
from .world import World


def judged_as(world: World, rule: Rule) -> list[Rule]:
    """A rule on an instance's own names holds of each. Only with a `once` must it follow one."""
    if not world.instances:
        return [rule]
    machine = next((name for name in own_machines_of(rule) if world.spec.machines[name].many), None)
    if machine is None:
        rules = [rule]
    elif rule.once is None and rule.kind != "eventually":
        function = "all" if rule.kind == "always" else "any"
        rules = [replace(rule, goal=_saying(rule.goal, over(function, machine, rule.goal.term)))]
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


def own_machines_of(rule: Rule) -> set[str]:
    return {name for each in (rule.goal, rule.once) if each for name in own_machines(each.term)}


def held_at_rest(world: World, term: Term) -> Term:
    """It holds, and no instance has yet to start: the executor never shows such a state."""
    return junction("and", (term, _negation(_is_starting(world)))) if world.instances else term


def is_full(machines: Iterable[Process]) -> Term:
    """A request for one more instance of one of them would find no place."""
    kinds = (process.kin for process in machines)
    return junction("or", (junction("and", (p.has_life(*EXISTING) for p in kin)) for kin in kinds))


def _between_steps(world: World, rule: Rule) -> Rule:
    goal = rule.goal.term
    if rule.kind == "always":
        goal = junction("or", (goal, _is_starting(world)))
    else:
        goal = held_at_rest(world, goal)
    once = rule.once and _saying(rule.once, held_at_rest(world, rule.once.term))
    return replace(rule, goal=_saying(rule.goal, goal), once=once)


def _is_starting(world: World) -> Term:
    return junction("or", (process.has_life(Life.NEWBORN) for process in world.instances))


def _negation(term: Term) -> Term:
    return Term("not", "", (term,))


def _saying(expression: Expression, term: Term) -> Expression:
    return replace(expression, term=term)
