"""The safety findings, each as a condition on one state."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from ...spec.model.definition import among
from ..commands.expr import Expr, all_of, any_of, negation
from ..commands.program import Command, Program
from ..findings.allowances import Allowances
from ..findings.violations import DELIVERY_CODES, STEP_CODES, concurrent_pairs, violations
from ..world.claims import held_at_rest, judged_as
from ..world.process import Process
from .options import Guard, either, guard_of

CODES = (*DELIVERY_CODES, *STEP_CODES, "illegal-pair", "rule-broken", "order-matters")


class Assertion(NamedTuple):
    code: str
    machine: str | None
    subject: str
    broken: Expr
    once: Expr | None = None  # it counts only from a state in which this holds


def of_commands(program: Program, commands: Iterable[Command]) -> Iterator[Assertion]:
    guards: dict[tuple[str, Process, str], list[Guard]] = {}
    for command in commands:
        for code, subject in violations(command.move):
            key = code, command.move.action.process, subject
            guards.setdefault(key, []).append(guard_of(command))
    for (code, process, subject), own in guards.items():
        assertion = Assertion(code, process.machine.name, subject, either(own))
        yield from _unless_allowed(program, assertion, [process])


def of_states(program: Program) -> Iterator[Assertion]:
    world, spec = program.world, program.world.spec
    for pair in concurrent_pairs(spec):
        first, second = (term.machine for term in pair.both.parts)
        owner, both = (
            first if first == second else None,
            program.where(held_at_rest(world, pair.condition), True),
        )
        assertion = Assertion("illegal-pair", owner, pair.subject, both)
        yield from _unless_allowed(program, assertion, world.processes.values())
    for rule in (each for whole in spec.rules for each in judged_as(world, whole)):
        if rule.kind in ("always", "never"):
            broken = program.where(rule.goal.term, rule.kind == "never")
            once = program.where(rule.once.term, True) if rule.once else None
            assertion = Assertion("rule-broken", None, rule.name, broken, once)
            yield from _unless_allowed(program, assertion, world.processes.values())


def _unless_allowed(
    program: Program, assertion: Assertion, processes: Collection[Process]
) -> Iterator[Assertion]:
    """What `allow` leaves of it. An entry's states count only if they belong to `processes`."""
    allowances = Allowances(program.world.spec)
    entries = allowances.matching(assertion.code, assertion.machine, assertion.subject)
    if all(entry.states for entry in entries):
        places = (
            p.where(among(m, [state]))
            for e in entries
            for m, state in e.states
            for p in processes
            if p.machine.name == m
        )
        allowed = any_of(program.where(place, True) for place in places)
        yield assertion._replace(broken=all_of((assertion.broken, negation(allowed))))
