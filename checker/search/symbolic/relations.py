"""Commands as relations between states: one for each set of fields that a machine writes."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from oxidd.bcdd import BCDDFunction as Bdd
from oxidd.util import BooleanOperator

from ...commands.expr import Expr
from ...commands.fields import Field, fields_in
from ...commands.program import Branch, Command, Program, nested
from ...world.actions import ChannelAction
from ...world.process import Process
from .encoding import Encoding

_SPARE_BITS = 12  # that a command may leave as they are, to share a relation with others


class Relation(NamedTuple):
    bits: Encoding
    process: Process
    writes: frozenset[Field]
    pairs: Bdd

    def image(self, states: Bdd) -> Bdd:
        now = self.bits.variables(self.writes, 0)
        after = states.apply_exists(BooleanOperator.AND, self.pairs, now)
        return after.substitute(self.bits.rename(self.writes, 0))

    def preimage(self, states: Bdd) -> Bdd:
        after = states.substitute(self.bits.rename(self.writes, 1))
        then = self.bits.variables(self.writes, 1)
        return after.apply_exists(BooleanOperator.AND, self.pairs, then)


class Relations:
    """Those after the start leave out the first test of each guard, which is that it is over."""

    def __init__(self, program: Program, bits: Encoding) -> None:
        self._bits = bits
        self.commands: dict[Process, list[Command]] = {p: [] for p in program.layout.machines}
        self.start_commands: dict[Process, list[Command]] = {p: [] for p in self.commands}
        for command in program.commands:
            action = command.move.action
            kind = self.commands if command.guard[0] is program.running else self.start_commands
            kind[action.process].append(command)
        self.starts = [
            self._relation(p, frozenset(f for c in own for f in c.updates), own, 0)
            for p, own in self.start_commands.items()
        ]
        self.reads = {p: fields_in(_tests(own)) for p, own in self.commands.items()}
        self.all: list[Relation] = []
        self.fair: list[Relation] = []
        groups = [(p, *group) for p, own in self.commands.items() for group in _grouped(own)]
        levels = {field: min(own, default=0) for field, own in bits.bits.items()}
        groups.sort(key=lambda group: max(levels[field] for field in group[1]))
        for process, writes, commands in groups:
            fair = self._relation(process, writes, [c for c in commands if c.move.fair], 1)
            other = self._relation(process, writes, [c for c in commands if not c.move.fair], 1)
            self.all.append(fair._replace(pairs=fair.pairs | other.pairs))
            if fair.pairs.satisfiable():
                self.fair.append(fair)

    def _relation(
        self, process: Process, writes: frozenset[Field], commands: list[Command], skip: int
    ) -> Relation:
        bits, ordered = self._bits, [field for field in self._bits.bits if field in writes]

        def union(tree: list[Branch | int]) -> Bdd:
            return bits.any(effect(commands[n]) if isinstance(n, int) else branch(n) for n in tree)

        def branch(node: Branch) -> Bdd:
            return bits.all([*map(bits.condition, node.tests), union(node.inner)])

        def effect(command: Command) -> Bdd:
            values = (bits.becomes(field, command.updates.get(field, field)) for field in ordered)
            return bits.all([bits.condition(command.room), *values])

        return Relation(
            bits, process, writes, union(nested(enumerate(c.guard for c in commands), skip))
        )


def _tests(commands: Iterable[Command]) -> Iterator[Expr]:
    for command in commands:
        yield from (*command.guard, command.room)


def _grouped(commands: list[Command]) -> Iterable[tuple[frozenset[Field], list[Command]]]:
    """Commands of one source join another group if that writes only a little more."""
    sources: dict[object, dict[frozenset[Field], list[Command]]] = {}
    for command in commands:
        action = command.move.action
        source = action.channel if isinstance(action, ChannelAction) else type(action)
        if writes := frozenset(field for field in command.updates if field.width):
            sources.setdefault(source, {}).setdefault(writes, []).append(command)
    for by_writes in sources.values():
        groups: dict[frozenset[Field], list[Command]] = {}
        for writes in sorted(by_writes, key=_width, reverse=True):
            homes = (g for g in groups if writes <= g and _width(g - writes) <= _SPARE_BITS)
            groups.setdefault(next(homes, writes), []).extend(by_writes[writes])
        yield from groups.items()


def _width(fields: Iterable[Field]) -> int:
    return sum(field.width for field in fields)
