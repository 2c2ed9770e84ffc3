"""All the fields of a world, and the state of the world that their values stand for."""

from collections.abc import Callable, Iterable
from functools import cache

from ...spec.model.definition import Variable
from ...spec.semantics.step import MachineState
from ..world.channels import Channel
from ..world.process import Life, Process, ProcessState
from ..world.world import World, WorldState
from .buffers import BufferFields, MessageCodings
from .expr import Expr, among, constant
from .fields import Coding, Field, Valuation, variable_coding
from .history import history_fields
from .marks import simple_regions
from .regions import Regions
from .timers import Timers


class MachineFields:
    def __init__(self, process: Process, coding: Callable[[Variable], Coding]) -> None:
        machine, name = process.machine, process.name
        self.process, self.regions, self.timers = (
            process,
            Regions(machine, name),
            Timers(process.chart),
        )
        self.variables = [
            Field(coding(variable), "v", name, variable.name) for variable in machine.variables
        ]
        self.counts = {
            count: Field(
                Coding(exact=range(most + 1)),
                "ok" if count.successes else "ran",
                name,
                count.action,
            )
            for count, most in process.counted.items()
        }
        lives = Coding(Life, label=lambda life: life.name.lower())
        self.life = Field(lives, "life", name) if process.is_instance else None
        self.simple = simple_regions(process, self.regions)
        self.histories = history_fields(process, self.regions, self.simple)

    def control(self) -> list[Field]:
        """Each region with its own deadlines and history, in document order."""
        places = [(region.root.index, region.field) for region in self.regions.all]
        places += [(lane, field) for field, lane in self.timers.lanes.items()]
        for history in self.histories.values():
            places.append((history.state.parent, history.whole))
            places += [(region.root.index, copy) for region, copy in history.copies.items()]
        ordered = (field for _, field in sorted(places, key=lambda place: place[0]))
        return [*filter(None, [self.life]), *ordered]

    def has_life(self, lives: Iterable[Life]) -> Expr:
        return among(self.life or constant(Life.RUNNING), sum(1 << life for life in lives))

    def fields(self) -> list[Field]:
        return [*self.control(), *self.variables, *self.counts.values()]

    def initial(self) -> dict[Field, list[int]]:
        active, regions = self.process.chart.start.after, self.regions
        codes = {region.field: [regions.code(region, active)] for region in regions.all}
        for field, values in zip(self.variables, self.process.starting_values(), strict=True):
            codes[field] = list(dict.fromkeys(map(field.coding.code, values)))
        return codes | ({self.life: [Life.ABSENT]} if self.life else {})

    def decode(self, valuation: Valuation) -> ProcessState:
        active = self.regions.decode(valuation)
        data = tuple(field.coding.value(valuation[field]) for field in self.variables)
        recorded = ((state, fields.decode(valuation)) for state, fields in self.histories.items())
        memory = tuple((history, states) for history, states in recorded if states)
        machine = MachineState(active, data, self.timers.decode(valuation, active), memory)
        counts = tuple(valuation[field] for field in self.counts.values())
        return ProcessState(machine, counts, Life(valuation[self.life] if self.life else 0))


class Layout:
    def __init__(self, world: World) -> None:
        self.started = Field(Coding(range(len(world.processes) + 1)), "started")
        coding = cache(lambda variable: variable_coding(variable, world.values))
        self.machines = {p: MachineFields(p, coding) for p in world.processes.values()}
        codings: dict[Channel, MessageCodings] = {}
        for channel in world.buffers.values():
            codings[channel] = codings.get(channel) or MessageCodings(world, channel)
        self.buffers = {b: BufferFields(b, c, codings[c]) for b, c in world.buffers.items()}

    def fields(self) -> list[Field]:
        own = (field for machine in self.machines.values() for field in machine.fields())
        return [
            self.started,
            *own,
            *(f for buffer in self.buffers.values() for f in buffer.fields()),
        ]

    def initial(self) -> dict[Field, list[int]]:
        """The values that each field can have before the start."""
        codes = {field: [field.low] for field in self.fields()}
        for machine in self.machines.values():
            codes |= machine.initial()
        return codes

    def decode(self, valuation: Valuation) -> WorldState:
        return WorldState(
            valuation[self.started],
            tuple(machine.decode(valuation) for machine in self.machines.values()),
            tuple(buffer.decode(valuation) for buffer in self.buffers.values()),
        )
