"""An old definition under the names that `was` gives its machines, variables and steps.

The comparison then sees no rename, as the executor sees none. States keep their old paths, by
which a store counts them: `versions.py` pairs those.
"""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple

from ..spec.model.definition import Block, Expression, Machine, Named, Spec, Term
from ..spec.semantics.renames import new_names, renamed


class Rename(NamedTuple):
    machine: str
    was: str
    now: Named


def with_new_names(old: Spec, new: Spec) -> tuple[Spec, list[Rename]]:
    renames = list(_renames(old, new))
    if not renames:
        return old, []
    old = deepcopy(replace(old, origin=None))
    machines = new_names(old.machines, new.machines.values(), {})
    own = {(r.machine, r.was): r.now.name for r in renames if not isinstance(r.now, Machine | Spec)}
    for step in old.pipeline.steps if old.pipeline else ():
        _change(step, name=own.get((new.name, step.name), step.name))
    for machine in old.machines.values():
        _change(machine, name=machines.get(machine.name, machine.name))
        for variable in machine.variables:
            _change(variable, name=own.get((machine.name, variable.name), variable.name))
        _follow(machine, machines)
    for expression in (e for rule in old.rules for e in (rule.once, rule.goal) if e):
        _readdress(expression, machines)
    actors = renamed(old.actors, machines) if old.is_system else old.actors
    for name, actor in actors.items():
        _change(actor, name=name)
    return replace(old, machines=renamed(old.machines, machines), actors=actors), renames


def _renames(old: Spec, new: Spec) -> Iterator[Rename]:
    if old.name != new.name and (new.is_system or new.pipeline):
        yield Rename(new.name, old.name, new)
    if old.pipeline and new.pipeline:
        steps = {step.name: step for step in new.pipeline.steps}
        for was, name in new_names(
            (s.name for s in old.pipeline.steps), steps.values(), {}
        ).items():
            yield Rename(new.name, was, steps[name])
    machines = new_names(old.machines, new.machines.values(), {})
    yield from (Rename(name, was, new.machines[name]) for was, name in machines.items())
    for home, machine in renamed(old.machines, machines).items():
        if home in new.machines:
            now = {variable.name: variable for variable in new.machines[home].variables}
            for was, name in new_names(
                (v.name for v in machine.variables), now.values(), {}
            ).items():
                yield Rename(home, was, now[name])


def _follow(machine: Machine, machines: Mapping[str, str]) -> None:
    """Wherever a machine names another, or a variable by its text."""

    def named(name: str) -> str:
        return machines.get(name, name)

    def senders(by: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(map(named, by))

    def work(blocks: tuple[Block, ...]) -> tuple[Block, ...]:
        return tuple(
            block._replace(
                sends=tuple(s._replace(machine=named(s.machine)) for s in block.sends),
                spawns=tuple(s._replace(machine=named(s.machine)) for s in block.spawns),
            )
            for block in blocks
        )

    for block in machine.blocks:
        for expression in block.expressions():
            _readdress(expression, machines)
    for event in machine.events.values():
        _change(event, by=senders(event.by))
    for state in machine.states:
        _change(state, entry=work(state.entry), exit=work(state.exit))
        for t in filter(None, (*state.transitions(), state.initial)):
            _change(t, by=senders(t.by), blocks=work(t.blocks))
            if t.when:
                _readdress(t.when, machines)
        for deadline in state.deadlines:
            if deadline.variable is not None:
                _change(deadline, text=machine.variables[deadline.variable].name)
    del machine.__dict__["blocks"]  # it is cached


def _readdress(expression: Expression, machines: Mapping[str, str]) -> None:
    def moved(term: Term) -> Term:
        parts = tuple(map(moved, term.parts))
        return term._replace(machine=machines.get(term.machine, term.machine), parts=parts)

    _change(expression, term=moved(expression.term))


def _change(part: object, **fields: object) -> None:
    """Parts refer to each other by identity, so the private copy is changed in place."""
    for name, value in fields.items():
        setattr(part, name, value)
