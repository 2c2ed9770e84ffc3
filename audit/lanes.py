"""Which instance of a `many` machine each row is about."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..spec.model.addresses import address_of
from ..spec.problems import LoadError, Position, Problem
from ..spec.semantics.instance import Charts
from .logs.rows import Said
from .names import Claim

_ID = re.compile(r"\[([^\[\]]+)\]")


class Lane(NamedTuple):
    """One machine of an instance, or one instance of a `many` machine."""

    machine: str
    child: str = ""


def without_ids(charts: Charts, said: Said) -> tuple[Said, str]:
    """`attempt[2].paid` as `attempt.paid`, and the id. Rows then say the same of all instances."""
    if not charts.many:
        return said, ""
    *words, by, child = said
    named = (found[1] for word in words if (found := _ID.search(word)))
    return Said(*(_ID.sub("", word) for word in (*words, by))), child or next(named, "")


def lanes_of(
    charts: Charts, claims: Mapping[Said, Claim], lines: Mapping[Said, int], file: str
) -> dict[Said, Lane]:
    """In a log of one `many` machine alone, each id may stand for one of its instances."""
    lanes = {
        said: Lane(c.machine, without_ids(charts, said)[1] if c.machine in charts.many else "")
        for said, c in claims.items()
    }
    nameless = [s for s, lane in lanes.items() if lane.machine in charts.many and not lane.child]
    if nameless and len(set(lanes.values())) > 1:
        machine = lanes[said := min(nameless, key=lines.__getitem__)].machine
        message = f"`{machine}` has many instances, and this row does not say which it is about"
        fix = f"name the column of their ids with --child, or write `{address_of(machine, 'ID')}`"
        raise LoadError(Problem("syntax", message, Position(file, lines[said], 1), fix))
    return lanes


def numbered(
    plain: Sequence[str], lanes: Sequence[Lane]
) -> tuple[tuple[int, ...], tuple[str, ...]]:
    """The number of each lane, and the machine of each number. The plain machines come first."""
    numbers = {Lane(machine): number for number, machine in enumerate(plain)}
    own = tuple([numbers.setdefault(lane, len(numbers)) for lane in lanes])
    return own, tuple([lane.machine for lane in numbers])
