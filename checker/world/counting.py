"""How far a definition counts, which says how many instances it can take to show something."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from ...spec.model.definition import Spec, Term
from ...spec.semantics.evaluate import COMPARISONS

_MOST_MORE = 40  # three years of monthly instalments


class Threshold(NamedTuple):
    counted: Term
    number: int  # the least at which the comparison changes its answer


def thresholds(condition: Term) -> Iterator[Threshold]:
    """Of its comparisons with a whole number."""
    for term in condition.walk():
        if term.kind in COMPARISONS and term.kind != "in":
            left, right = term.parts
            for counted, bound, includes in (
                (left, right, ("<=", ">")),
                (right, left, (">=", "<")),
            ):
                if bound.kind == "literal" and type(bound.value) is int:
                    yield Threshold(counted, bound.value + (term.kind in includes))


def instances_for_retries(spec: Spec) -> int:
    """If each retry spawns, it takes so many more to get past the last one."""
    machines = spec.machines.values()
    if not any(block.spawns for machine in machines for block in machine.blocks):
        return 0
    counters = {
        (part.machine, part.value)
        for machine in machines
        for block in machine.blocks
        for _, expression in chain(block.sets, *(spawn.sets for spawn in block.spawns))
        if (term := expression.term).kind in ("+", "-") and term.parts[1].kind == "literal"
        for part in term.parts
        if part.kind == "variable"
    }
    guards = (t.when.term for machine in machines for t in machine.transitions if t.when)
    needs = [0]
    for counted, number in (each for guard in guards for each in thresholds(guard)):
        if counted.kind == "how_many":
            needs.append(number + 1)
        elif counted.kind == "variable" and (counted.machine, counted.value) in counters:
            start = spec.machines[counted.machine].variables[counted.value].initial
            needs.append(abs(number - (start if type(start) is int else 0)) + 1)
    return max(need for need in needs if need <= _MOST_MORE)
