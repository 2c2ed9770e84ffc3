"""The order of the fields in a decision diagram, which keeps related ones together.

The machines come depth first by who talks to whom, each with its regions in document order, and a
channel between two of them lies before the later. Outside channels and variables then go behind
whatever they have most to do with. Wide numbers that meet in a sum share a place, bit by bit.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise

from ...commands.expr import Expr, Op, walk
from ...commands.fields import Field, fields_in
from ...commands.program import Program
from ...world.actions import StartMachine
from ...world.process import Process
from ...world.world import World

_WIDE = 5  # bits, from which numbers of one machine are interleaved
_VERY_WIDE = 8  # and from which those of different machines are


def neighbours(world: World) -> dict[Process, list[Process]]:
    """For each machine, those that it sends to, hears from, reads or is read by."""
    links: dict[Process, dict[Process, None]] = {p: {} for p in world.processes.values()}
    for process in links:
        for other in (
            p for name in (*process.outbound, *process.peers()) for p in world.named(name)
        ):
            if other is not process:
                links[process][other] = links[other][process] = None
    return {p: sorted(near, key=lambda n: (len(links[n]), n.name)) for p, near in links.items()}


def machine_order(world: World) -> list[Process]:
    """Depth first from a hub, or from a chain's end."""
    links, placed = neighbours(world), dict[Process, None]()
    todo = sorted(
        links, key=lambda p: (len(links[p]) if len(links[p]) > 2 else -len(links[p]), p.name)
    )
    while todo:
        if (process := todo.pop()) not in placed:
            placed[process] = None
            todo += reversed(links[process])
    return list(placed)


def field_order(program: Program) -> list[list[Field]]:
    """Groups of fields, whose bits are to be interleaved."""
    world, layout = program.world, program.layout
    ranks = {process: rank for rank, process in enumerate(machine_order(world))}
    owners = {f: process for process, own in layout.machines.items() for f in own.fields()}
    between: dict[Process, list[list[Field]]] = {process: [] for process in ranks}
    outside: list[list[Field]] = []
    for channel in dict.fromkeys((*world.channels, *world.buffers.values())):
        buffers = (layout.buffers[buffer] for buffer in (channel.queue, channel.copy) if buffer)
        fields = [field for buffer in buffers for field in buffer.fields()]
        receiver = world.receiver(channel)
        owners |= dict.fromkeys(fields, receiver)
        if channel.sender in (None, receiver.name):
            if fields:
                outside.append(fields)
        else:
            sender = world.processes[channel.name]
            between[max(sender, receiver, key=ranks.__getitem__)].append(fields)
    units, last = [[layout.started]], {}
    for process in ranks:
        units += between[process]
        regions = {region.field for region in layout.machines[process].regions.all}
        units.append([])
        for field in layout.machines[process].control():
            if field in regions and units[-1]:
                units.append([])
            units[-1].append(field)
        last[process] = len(units) - 1
    affinity = _Affinity(
        program, units, {field: last[process] for field, process in owners.items()}
    )
    for fields in outside:
        affinity.place(fields, affinity.readers(fields))
    for machine in layout.machines.values():
        for field in (*machine.variables, *machine.counts.values()):
            affinity.place([field], affinity.writers.get(field) or affinity.readers([field]))
    return list(_interleaved([field for unit in units for field in unit], program, owners))


class _Affinity:
    """Puts fields behind the unit that the same commands test, as nearly as can be."""

    def __init__(self, program: Program, units: list[list[Field]], homes: dict[Field, int]) -> None:
        self._units, self._homes = units, homes
        self._places = homes | {field: place for place, unit in enumerate(units) for field in unit}
        self._tested: list[list[Field]] = []
        self._readers: dict[Field, list[int]] = {}
        self.writers: dict[Field, list[int]] = {}
        in_test: dict[Expr, list[Field]] = {}
        for number, command in enumerate(program.commands):
            for test in command.guard:
                if test not in in_test:
                    in_test[test] = fields_in([test])
            tested = (field for test in command.guard[1:] for field in in_test[test])
            self._tested.append(list(dict.fromkeys(tested)))
            for field in self._tested[-1]:
                self._readers.setdefault(field, []).append(number)
            if not isinstance(command.move.action, StartMachine):
                for field in command.updates:
                    self.writers.setdefault(field, []).append(number)
        self._sizes = self._shares(range(len(program.commands)), [])

    def readers(self, fields: list[Field]) -> list[int]:
        return sorted({number for field in fields for number in self._readers.get(field, ())})

    def place(self, fields: list[Field], commands: list[int]) -> None:
        shares, best = self._shares(commands, fields), self._homes[fields[0]]

        def likeness(unit: int) -> float:
            return shares[unit] / (len(commands) + max(self._sizes[unit] - shares[unit], 0) or 1)

        best = max([best, *shares], key=likeness)
        self._units[best] += fields
        self._places |= dict.fromkeys(fields, best)

    def _shares(self, commands: Iterable[int], but: list[Field]) -> Counter[int]:
        """How many of `commands` test each unit."""
        each = ({self._places[f]: 0 for f in self._tested[n] if f not in but} for n in commands)
        return Counter(unit for units in each for unit in units)


def _interleaved(
    order: list[Field], program: Program, owners: dict[Field, Process]
) -> Iterator[list[Field]]:
    groups = {field: [field] for field in order}
    values = [value for command in program.commands for value in command.updates.values()]
    tests = walk([*values, *(test for command in program.commands for test in command.guard)])
    meetings = [fields_in([test]) for test in tests if test.op in (Op.EQUAL, Op.LESS)]
    wide = {pair: 0 for c in program.commands for pair in c.updates.items() if _is_wide(pair[0])}
    meetings += [[field, *fields_in([value])] for field, value in wide]
    for fields in meetings:
        for first, other in pairwise(filter(_is_wide, fields)):
            near = owners[first] is owners[other] or min(first.width, other.width) >= _VERY_WIDE
            if near and groups[first] is not groups[other]:
                joined = groups[first] + groups[other]
                groups |= dict.fromkeys(joined, joined)
    places = {field: place for place, field in enumerate(order)}
    for field in order:
        if (group := sorted(groups[field], key=places.__getitem__))[-1] is field:
            yield group


def _is_wide(field: Field) -> bool:
    return bool(field.coding.exact) and field.width >= _WIDE
