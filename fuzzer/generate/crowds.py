"""The instances of `many` machines in a history: which to address, and how to do with fewer."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence, Set
from itertools import chain, count, pairwise

from ...spec.model.addresses import address_of, number_of, parts_of
from ...spec.model.script import Line, Script
from ...spec.semantics.instance import Charts
from ..naming import taken_apart
from ..reference import Node, Reference


def addresses(charts: Charts, machine: str, node: Node) -> list[str]:
    """Those that exist, then the next one, and last one that no `spawn` ever makes."""
    known = [address for address, _ in node if parts_of(address)[0] == machine]
    fresh = next(new for id in count(1) if (new := address_of(machine, id)) not in known)
    never = [] if machine in charts.spec.made_on_demand else [address_of(machine, 0)]
    return [*known, fresh, *never]


class Novelty:
    """Says which nodes a map goes on from, for instances multiply them without end."""

    def __init__(self, charts: Charts) -> None:
        self._charts, self._met = charts, set[Hashable]()

    def admits(self, node: Node) -> bool:
        """One within `many`, with a new mix of states or with an instance that has new data."""
        charts = self._charts
        crowd = [(parts_of(address)[0], at) for address, at in node if address not in charts]
        if not crowd:
            return True
        sizes = Counter(machine for machine, _ in crowd)
        if self._met and any(n > (charts[m].machine.many or 0) for m, n in sizes.items()):
            return False
        mix = frozenset(Counter((machine, at.active) for machine, at in crowd).items())
        traits: set[Hashable] = {
            (tuple(at for address, at in node if address in charts), mix),
            *crowd,
        }
        is_new = not traits <= self._met
        self._met |= traits
        return is_new


def instances_of(charts: Charts, script: Script) -> list[str]:
    """Those that it makes, in that order."""
    reference = Reference(charts, script)
    for line in script.lines:
        reference.play(line)
    return [address for address in reference.instance.machines if address not in charts]


def numbered(charts: Charts, script: Script) -> Script:
    """With the ids 1, 2 and so on, which are the only ones that the checker's world has."""
    if not charts.spec.made_on_demand:
        return script
    made = instances_of(charts, script)
    asked = list(map(_address, script.lines))
    names: dict[str, str] = {}
    for machine in charts.spec.made_on_demand:
        own = (a for a in dict.fromkeys((*made, *asked)) if parts_of(a)[0] == machine)
        names |= {address: address_of(machine, id) for id, address in enumerate(own, 1)}
    return script._replace(lines=tuple(_renamed(line, names) for line in script.lines))


def _renamed(line: Line, names: Mapping[str, str]) -> Line:
    """With other addresses for the instance that it is for, and the one that it is from."""
    machine, id, event = taken_apart(line.event or "")
    if new := names.get(address_of(machine, id)):
        line = line._replace(event=f"{new}.{event}")
    return line._replace(by=names.get(line.by or "", line.by))


def id_number(line: Line) -> int:
    return number_of(taken_apart(line.event or "")[1])


def with_fewer(lines: Sequence[Line], befores: Sequence[Reference]) -> Iterator[list[Line]]:
    """Without some instances, and so without the lines that make them. The later ids move down."""
    if not lines or not befores[0].charts.many:
        return
    made = [dict(b.node).keys() - dict(a.node).keys() for a, b in pairwise(befores)] + [set()]
    asked = [_address(line) for line in lines]
    every = sorted({*chain(*made), *asked} - {""}, key=lambda address: (len(address), address))
    others = [address for address in every if address != asked[-1]]
    all_but_one = (set(others) - {kept} for kept in others)
    for gone in filter(None, (set(others), *all_but_one, *({address} for address in others))):
        names = {address: _moved_down(address, gone) for address in every}
        staying = [n for n, address in enumerate(asked) if address not in gone]
        yield [_renamed(lines[n], names) for n in staying if not (made[n] and made[n] <= gone)]
        yield [_renamed(lines[n], names) for n in staying]
    for address in filter(None, dict.fromkeys(asked)):  # into a gap, or to another like it
        machine, id = parts_of(address)
        for lower in (address_of(machine, n) for n in range(1, number_of(id))):
            yield [_renamed(line, {address: lower, lower: address}) for line in lines]


def _moved_down(address: str, gone: Set[str]) -> str:
    machine, id = parts_of(address)
    below = sum(address_of(machine, n) in gone for n in range(1, number_of(id)))
    return address_of(machine, number_of(id) - below)


def _address(line: Line) -> str:
    """Of the instance that it is for, if any."""
    machine, id, _ = taken_apart(line.event or "")
    return machine and address_of(machine, id)
