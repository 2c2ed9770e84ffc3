"""One machine as a part of the world."""

import math
from collections.abc import Iterator
from enum import IntEnum
from functools import cache, cached_property
from itertools import chain, islice, product
from typing import NamedTuple

from ...spec.analysis.table import Table
from ...spec.model.definition import (
    COUNTS,
    Event,
    HandlerKind,
    State,
    Term,
    Transition,
    Value,
    Variable,
    junction,
)
from ...spec.model.terms import at, reads_payload
from ...spec.readers.common import reachable
from ...spec.semantics.chart import Chart, Message
from ...spec.semantics.evaluate import Opaque
from ...spec.semantics.outcomes import Outcome
from ...spec.semantics.senders import Senders
from ...spec.semantics.step import MachineState, Step
from .channels import Channel
from .values import Values

MAX_COMBINATIONS = 100_000  # of one machine's inputs, or of one event's payload


class ActionCount(NamedTuple):
    """What a rule counts."""

    action: str
    successes: bool  # only the runs that do not go on to fail

    def of(self, step: Step, failed: tuple[str, ...]) -> int:
        runs = step.actions.count(self.action)
        return runs - failed.count(self.action) if self.successes else runs


class Life(IntEnum):
    """Only an instance of a `many` machine is ever anything but running."""

    RUNNING = 0
    NEWBORN = 1  # it is spawned, and its start comes before all else
    ABSENT = 2


EXISTING = (Life.RUNNING, Life.NEWBORN)


class ProcessState(NamedTuple):
    machine: MachineState
    counts: tuple[int, ...]  # of the actions that rules count
    life: Life = Life.RUNNING


class Process:
    """For a `many` machine, it is the place of one instance."""

    def __init__(self, chart: Chart, number: int, values: Values) -> None:
        self.chart, self.machine, self.name = chart, chart.machine, chart.address
        self.number, self._values = number, values
        self.table = Table(chart.spec, chart.machine)
        self.senders = Senders(chart.spec, chart.machine)
        self.counted = _ceilings(chart)
        stores = [(v, e.term) for block in self.machine.blocks for v, e in block.sets]
        self.set_from_payloads = sorted({v.index for v, term in stores if reads_payload(term)})
        self.editing = self._editing()
        self.is_instance = bool(self.machine.many)
        self.is_made_on_demand = self.machine.name in chart.spec.made_on_demand
        self.kin = [self]  # all the processes of its machine
        self.inbound: list[Channel] = []
        self.outbound: dict[str, Channel] = {}
        self.failures: Channel | None = None
        self.deferred: Channel | None = None
        self.truncated = False  # there were too many combinations of values to try them all
        self.messages, self.heeding = cache(self._messages), cache(self._heeding)

    @cached_property
    def deadline_variables(self) -> list[int]:
        deadlines = (d for state in self.machine.states for d in state.deadlines)
        return sorted({d.variable for d in deadlines if d.variable is not None})

    @cached_property
    def numbered(self) -> dict[Transition, int]:
        return {t: number for number, t in enumerate(self.machine.transitions)}

    def starting_values(self) -> list[list[Value]]:
        """What each variable may be at the start."""
        return [self._inputs(v) if v.is_input else [v.initial] for v in self.machine.variables]

    def _inputs(self, variable: Variable) -> list[Value]:
        """An instance gets them from its `spawn`. Until then, its place holds a plain value."""
        every = self._values.of_variable(variable)
        if not self.is_instance:
            return every
        return [next((value for value in every if not isinstance(value, Opaque)), None)]

    def unstarted(self) -> list[ProcessState]:
        """One for each combination of inputs. Others already see it in its first states."""
        active, counts = self.chart.start.after, (0,) * len(self.counted)
        every = self._combine(self.starting_values())
        life = Life.ABSENT if self.is_instance else Life.RUNNING
        return [ProcessState(MachineState(active, data), counts, life) for data in every]

    def has_life(self, *lives: Life) -> Term:
        return Term("life", "", (), self.name, lives)

    def where(self, own: Term) -> Term:
        """That it exists, and a condition on its machine holds of it."""
        if not self.is_instance:
            return own
        return junction("and", (self.has_life(*EXISTING), at(self.name, self.machine.name, own)))

    def any_where(self, own: Term) -> Term:
        """The same, for any process of its machine."""
        return junction("or", (p.where(own) for p in self.kin)) if self.is_instance else own

    def after(self, before: ProcessState, step: Step, failed: tuple[str, ...]) -> ProcessState:
        if before.life is Life.ABSENT and step.outcome is not Outcome.APPLIED:
            return before
        counts = before.counts
        if counts and step.actions:
            pairs = zip(counts, self.counted.items(), strict=True)
            counts = tuple(min(n + count.of(step, failed), most) for n, (count, most) in pairs)
        return ProcessState(step.after, counts)

    @cached_property
    def goes_by_age(self) -> bool:
        """Whether its spawned instances compete in `always` moves. The oldest then goes first."""
        machine = self.machine
        guards = (t.when.term for state in machine.states for t in state.always if t.when)
        return not self.is_made_on_demand and any(
            part.is_ranged and part.machine == machine.name for g in guards for part in g.walk()
        )

    def can_be_asked(self, t: Transition) -> bool:
        """False only if it waits for an event that nobody sends or raises."""
        machine = self.machine
        raised = (event for block in machine.blocks for event in block.raises)
        sent = (event for channel in self.inbound for event in channel.named)
        is_sent = any(machine.matches(t.event, event) for event in chain(raised, sent))
        return is_sent or not t.kind.takes_messages or machine.match_prefix

    def is_edit(self, step: Step) -> bool:
        """Whether a step that does not move sets a variable from a payload."""
        return any(t in self.editing for each in step.microsteps for t in each.transitions)

    def peers(self) -> list[str]:
        """The machines that it reads, other than its own self."""
        parts = (part for term in self.machine.terms() for part in term.walk())
        named = (p.machine for p in parts if p.is_ranged or p.machine != self.machine.name)
        return list(filter(None, dict.fromkeys(named)))

    def _heeding(self, event: str, actor: str) -> frozenset[int] | None:
        """The innermost states from which it can come to do anything but ignore that message.

        None where the count of states has to stay as it was: without instances and decimals.
        """
        spec, states = self.chart.spec, self.machine.states
        is_large = spec.has_decimals or any(machine.many for machine in spec.machines.values())
        if not is_large or any(state.parallel or state.history for state in states):
            return None

        def ignores(leaf: State) -> bool:
            offer = self.chart.offer(frozenset((leaf.index, *leaf.ancestors)), event, actor, False)
            handlers = [t for region in offer.choices for t in region]
            return bool(handlers) and handlers[0].kind is HandlerKind.IGNORE

        backwards = ((target, source) for source, target in self.table.pairs)
        answering = [leaf.index for leaf in self.table.leaves if not ignores(leaf)]
        return frozenset(reachable(answering, backwards))

    def _editing(self) -> frozenset[Transition]:
        return frozenset(
            t
            for t in self.machine.transitions
            for block in t.blocks
            for _, expression in chain(block.sets, *(spawn.sets for spawn in block.spawns))
            if reads_payload(expression.term)
        )

    def _messages(self, event: Event, actor: str) -> list[Message]:
        """`event` with each payload. An echoed field is filled in when it is sent."""
        options = [
            [None]
            if name in event.echoes
            else self._values.of_field(self.machine.name, name, domain)
            for name, domain in event.fields.items()
        ]
        payloads = (tuple(zip(event.fields, each, strict=True)) for each in self._combine(options))
        return [self.chart.as_sent(Message(event.name, actor, payload)) for payload in payloads]

    def _combine(self, options: list[list[Value]]) -> Iterator[tuple[Value, ...]]:
        self.truncated |= math.prod(map(len, options)) > MAX_COMBINATIONS
        return islice(product(*options), MAX_COMBINATIONS)


def _ceilings(chart: Chart) -> dict[ActionCount, int]:
    """For each action that a rule counts, the count from which on the rules see no difference."""
    ceilings: dict[ActionCount, int] = {}
    expressions = (e for rule in chart.spec.rules for e in (rule.once, rule.goal) if e)
    for term in (part for expression in expressions for part in expression.term.walk()):
        literals = [
            part.value + 1
            for part in term.parts
            if type(part.value) is int and part.kind == "literal"
        ]
        for part in (term, *term.parts):
            if part.kind in COUNTS and part.machine == chart.machine.name:
                count = ActionCount(part.value, part.kind == "succeeded")
                ceilings[count] = max(ceilings.get(count, 1), 1, *literals)
    return ceilings
