"""The conditions whose truth a state with unknowns keeps track of."""

from collections.abc import Iterator, Mapping
from itertools import chain

from ...spec.model.definition import Domain, Term
from ...spec.model.terms import at
from ..world.conditions import rule_terms
from ..world.intervals import is_bounded
from ..world.process import Process
from ..world.world import World
from .unknown_values import UnknownValues


def watched(world: World, values: UnknownValues, closely: bool) -> list[Term]:
    """Those that a rule or a guard puts on the unknowns alone.

    `closely` adds what shows that a machine is stuck: on which side an equation fails, and whether
    the least or the greatest payload would pass a guard.
    """
    atoms = [atom for term in rule_terms(world.spec) for atom in _atoms(term)]
    for machine in world.spec.machines.values():
        for t in machine.transitions:
            own = list(_atoms(t.when.term)) if t.when else []
            fields = machine.events[t.event].fields if t.event in machine.events else {}
            if closely:
                own += [_at_end(atom, fields, end) for atom in own for end in ("low", "high")]
                own += [a._replace(kind="<") for a in own if a.kind in ("==", "!=")]
            atoms += own
    return [
        atom
        for atom in dict.fromkeys(chain(*map(world.as_each_reads, atoms)))
        if not any(part.kind in ("field", "guard") for part in atom.walk())
        if any(map(values.is_unknown, values.variables_in(atom)))
    ]


def watched_on_payloads(process: Process, event: str) -> list[Term]:
    """Those that guards put on a payload. They say whether a waiting message will be taken."""
    machine = process.machine
    guards = (t.when for t in machine.transitions if t.when and machine.matches(t.event, event))
    return [
        at(process.name, machine.name, atom)
        for atom in dict.fromkeys(atom for guard in guards for atom in _atoms(guard.term))
        if (kinds := {part.kind for part in atom.walk()}) >= {"field"} and "guard" not in kinds
    ]


def _atoms(term: Term) -> Iterator[Term]:
    if term.kind in ("and", "or", "not"):
        for part in term.parts:
            yield from _atoms(part)
    else:
        yield term


def _at_end(term: Term, fields: Mapping[str, Domain], end: str) -> Term:
    """With each field of a payload at that end of its domain, if it has one."""
    if term.kind == "field" and term.value in fields:
        bound = getattr(fields[term.value], end)
        return Term("literal", str(bound), value=bound) if is_bounded(bound) else term
    return term._replace(parts=tuple(_at_end(part, fields, end) for part in term.parts))
