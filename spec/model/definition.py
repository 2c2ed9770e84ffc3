"""The immutable model of a definition.

Only facts belong here. What they mean is in `semantics/step.py`.
States are numbered in document order, with the machine itself as state 0, so the descendants
of a state are the numbers up to its `last`.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar, dataclass_transform

from ..dialect import NotationRules
from ..problems import Position, Problem
from ..tree import AllowComment, Origin
from .addresses import parts_of
from .domain import Domain as Domain
from .domain import Value as Value
from .terms import Term as Term
from .terms import among as among
from .terms import junction as junction
from .terms import own_machines

if TYPE_CHECKING:
    from .pipeline import Pipeline

T = TypeVar("T")

ANYONE = "anyone"
ROOT = 0
COUNTS = ("ran", "count", "succeeded")  # the calls by which a rule counts the runs of an action


class HandlerKind(StrEnum):
    """What a transition answers. Each is named after its key in the language."""

    ON = "on"
    LATE = "late"
    DEFER = "defer"
    IGNORE = "ignore"
    AFTER = "after"
    ALWAYS = "always"
    DONE = "done"
    INITIAL = "initial"

    @property
    def takes_messages(self) -> bool:
        match self:
            case HandlerKind.ON | HandlerKind.LATE | HandlerKind.DEFER | HandlerKind.IGNORE:
                return True
            case HandlerKind.AFTER | HandlerKind.ALWAYS | HandlerKind.DONE | HandlerKind.INITIAL:
                return False

    @property
    def is_fallback(self) -> bool:
        """It is for a message that no `on` has taken."""
        return self.takes_messages and self is not HandlerKind.ON

    @property
    def needs_fresh(self) -> bool:
        """A stale or superseded message skips it."""
        return self in (HandlerKind.ON, HandlerKind.DEFER)


class Fault(StrEnum):
    """What may go wrong between a sender and a machine. `checker/world` says what each does."""

    TWICE = "twice"
    LATE = "late"
    UNORDERED = "unordered"
    LOST = "lost"
    REKEYED = "rekeyed"


FAULTS = tuple(fault.value for fault in Fault)
Trait = Literal["fact", "keyed", "fenced"]


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
def part(*, kw_only: bool = False, slots: bool = False) -> Callable[[type[T]], type[T]]:
    """A dataclass that only the type checker holds frozen, which makes it four times faster."""

    def make(cls: type[T]) -> type[T]:
        cls.__doc__ = cls.__doc__ or cls.__name__  # or else one is worked out, at every start
        return dataclass(cls, eq=False, repr=False, kw_only=kw_only, slots=slots)

    return make


@part()
class Expression:
    text: str
    term: Term
    position: Position


@part(kw_only=True)
class Named:
    name: str
    position: Position
    label: str = ""
    description: str = ""
    was: tuple[str, ...] = ()  # its former names

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"


@part(kw_only=True)
class Variable(Named):
    index: int
    domain: Domain
    initial: Value = None
    is_input: bool = False


@part(kw_only=True)
class Actor(Named):
    kind: str | None = None
    delivery: frozenset[Fault] | None = None  # None: whatever `--assume` says
    count: int = 1
    fact: bool = False
    keyed: bool = False
    fenced: bool = False
    ordered_by: str | None = None  # the field with the number that grows with each of its messages
    ties: bool = False  # successive messages may have the same number
    until_ok: bool = False
    max_delay: float | None = None  # seconds in which a message that is not lost arrives
    like: str | None = None  # `delivery` and `fact` already hold what this preset says


@part(kw_only=True)
class Event(Named):
    by: tuple[str, ...] = ()
    fact: bool = False
    keyed: bool = False
    fenced: bool = False
    fields: Mapping[str, Domain] = field(default_factory=dict)
    denied: tuple[Trait, ...] = ()  # written as `false`, which does not undo its sender's
    echoes: Mapping[str, int] = field(default_factory=dict)  # the variable that a field sends back
    sent_in: frozenset[int] = frozenset()  # `any` is the root
    declared: bool = False  # it is listed under `events`

    def taken(self, payload: Mapping[str, Value]) -> dict[str, Value]:
        """Each value as the domain of its field holds it."""
        fields = self.fields
        return {name: fields[name].taken(v) if name in fields else v for name, v in payload.items()}


def has_decimals(variables: Iterable[Variable], events: Iterable[Event]) -> bool:
    fields = (domain for event in events for domain in event.fields.values())
    return any(domain.kind == "decimal" for domain in (*fields, *(v.domain for v in variables)))


@part(kw_only=True)
class Action(Named):
    type: str = "code"
    actor: str | None = None
    on_error: str | None = None
    attempts: int | None = None
    backoff: float | None = None
    deadline: float | None = None  # seconds for which its task may stay open
    ui: Value = None  # a hint for whatever shows its task
    declared: bool = False  # it is listed under `actions`, or is a step's

    @property
    def is_task(self) -> bool:
        return self.type in ("agentic", "human")


class Send(NamedTuple):
    machine: str
    event: str
    fields: tuple[tuple[str, Expression], ...]
    position: Position
    # For `sender.EVENT`, its number. It is sent only if a message of `machine` is being handled.
    reply: int | None = None

    @property
    def text(self) -> str:
        return f"{'sender' if self.reply else self.machine}.{self.event}"


class Spawn(NamedTuple):
    machine: str
    sets: tuple[tuple[Variable, Expression], ...]  # the new instance's inputs
    position: Position


class Block(NamedTuple):
    sets: tuple[tuple[Variable, Expression], ...] = ()
    actions: tuple[str, ...] = ()
    sends: tuple[Send, ...] = ()
    raises: tuple[str, ...] = ()
    spawns: tuple[Spawn, ...] = ()

    @property
    def written_sends(self) -> list[Send]:
        """A reply stands once, whoever can be its sender."""
        return list({send.reply or -n: send for n, send in enumerate(self.sends)}.values())

    def expressions(self) -> Iterator[Expression]:
        yield from (e for _, e in self.sets)
        yield from (e for spawn in self.spawns for _, e in spawn.sets)
        yield from (e for send in self.sends for _, e in send.fields)


@part(slots=True)
class Transition:
    kind: HandlerKind
    source: int
    event: str  # for the kinds without one: `after 8m`, `always`, `done`
    position: Position
    targets: tuple[int, ...] = ()
    by: tuple[str, ...] = ()  # empty: anybody
    when: Expression | None = None
    within: float | None = None
    blocks: tuple[Block, ...] = ()
    internal: bool = False
    reason: str | None = None
    label: str = ""
    description: str = ""

    @property
    def guarded(self) -> bool:
        return self.when is not None or self.within is not None

    def open_to(self, actor: str | None) -> bool:
        return not self.by or actor in self.by or ANYONE in self.by


@part(slots=True)
class Deadline:
    state: int
    text: str
    seconds: float | None  # either this,
    variable: int | None  # or the variable that holds an absolute time
    transitions: tuple[Transition, ...]


@part(kw_only=True)
class State(Named):
    index: int
    path: str
    key: str  # how messages name it: its name if that is unique, else its path
    ancestors: tuple[int, ...]  # innermost first
    children: tuple[int, ...]  # history states are not among them
    histories: tuple[int, ...]
    last: int
    parallel: bool = False
    history: str | None = None
    final: bool = False
    terminal: bool = False
    synthetic: bool = False
    initial: Transition | None = None
    entry: tuple[Block, ...] = ()
    exit: tuple[Block, ...] = ()
    handlers: tuple[Transition, ...] = ()  # `on`, then `late`, `defer` and `ignore`
    always: tuple[Transition, ...] = ()
    done: tuple[Transition, ...] = ()
    deadlines: tuple[Deadline, ...] = ()

    @property
    def parent(self) -> int:
        return self.ancestors[0]

    @property
    def is_leaf(self) -> bool:
        return not self.children and not self.history

    @property
    def done_event(self) -> str:
        return f"done.state.{self.key}"

    def holds(self, state: int) -> bool:
        """Whether `state` is this one or inside it."""
        return self.index <= state <= self.last

    def transitions(self) -> Iterator[Transition]:
        yield from self.handlers
        for deadline in self.deadlines:
            yield from deadline.transitions
        yield from self.always
        yield from self.done


@part(kw_only=True)
class Machine(Named):
    states: tuple[State, ...]
    events: Mapping[str, Event]
    variables: tuple[Variable, ...]
    guards: Mapping[str, Named]
    actions: Mapping[str, Action]
    match_prefix: bool = False  # as in SCXML, a handler for `a` also takes `a.b`
    finals_implied: bool = False
    many: int | None = None  # it has any number of instances, of which the check tries so many
    dialect: NotationRules | None = None  # if its states are written in another notation

    @cached_property
    def transitions(self) -> tuple[Transition, ...]:
        return tuple(t for state in self.states for t in state.transitions())

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        starts = [state.initial for state in self.states if state.initial]
        own = [block for t in (*self.transitions, *starts) for block in t.blocks]
        return (*own, *(block for state in self.states for block in state.entry + state.exit))

    @cached_property
    def error_events(self) -> frozenset[str]:
        return frozenset(a.on_error for a in self.actions.values() if a.on_error)

    def terms(self) -> list[Term]:
        """Every expression that a step can work out."""
        guards = [t.when for t in self.transitions if t.when]
        values = (e for block in self.blocks for e in block.expressions())
        return [expression.term for expression in (*guards, *values)]

    def matches(self, pattern: str, event: str) -> bool:
        """Whether a handler written for `pattern` takes `event`."""
        if pattern in (event, "*"):
            return True
        if not self.match_prefix and not pattern.endswith(".*"):
            return False
        return f"{event}.".startswith(pattern.removesuffix("*").removesuffix(".") + ".")


@part(kw_only=True)
class Rule(Named):
    kind: str  # always, never, eventually or possible
    once: Expression | None
    goal: Expression


class IllegalPair(NamedTuple):
    first: tuple[Machine, State]
    second: tuple[Machine, State]
    position: Position


class Allowance(NamedTuple):
    code: str
    subject: str | None
    machine: str | None
    states: tuple[tuple[str, int], ...]  # machine and state
    because: str
    position: Position


@part(kw_only=True)
class Spec(Named):
    """A loaded definition: one machine, a system of them, or a pipeline, which has none."""

    machines: Mapping[str, Machine]
    actors: Mapping[str, Actor]
    illegal: tuple[IllegalPair, ...] = ()
    rules: tuple[Rule, ...] = ()
    allow: tuple[Allowance, ...] = ()
    comments: tuple[AllowComment, ...] = ()
    is_system: bool = False
    notes: tuple[Problem, ...] = ()
    pipeline: "Pipeline | None" = None
    foreign: bool = False  # it was read from another notation
    parts: frozenset[tuple[str, str]] = frozenset()  # the file and name of all that it includes
    origin: Origin | None = None

    @cached_property
    def has_decimals(self) -> bool:
        return any(has_decimals(m.variables, m.events.values()) for m in self.machines.values())

    @cached_property
    def made_on_demand(self) -> frozenset[str]:
        """The `many` machines that nothing spawns. A request that names a new id makes one."""
        machines = self.machines.values()
        spawned = {s.machine for m in machines for block in m.blocks for s in block.spawns}
        return frozenset(m.name for m in machines if m.many and m.name not in spawned)

    def given(self, machine: Machine) -> list[Variable]:
        """Its variables that may start with another value than their `initial`."""
        spawns = (s for m in self.machines.values() for block in m.blocks for s in block.spawns)
        chosen = {variable for spawn in spawns for variable, _ in spawn.sets}
        return [v for v in machine.variables if v.is_input or v in chosen]

    def machine_at(self, address: str) -> Machine:
        """By its name, or by the address of one of its instances."""
        return self.machines.get(address) or self.machines[parts_of(address)[0]]

    def qualified(self, machine: Machine, name: str) -> str:
        return f"{machine.name}.{name}" if self.is_system else name

    def trait(self, event: Event, actor: str | None, name: Trait) -> bool:
        """Whether a message is a `fact`, `keyed` or `fenced`: its event or its sender says so."""
        return bool(getattr(event, name) or getattr(self.actors.get(actor or ANYONE), name, False))

    def about_each(self, rule: Rule) -> str | None:
        """The `many` machine of whose every instance a rule holds, if it reads their own names."""
        terms = (each.term for each in (rule.once, rule.goal) if each)
        owners = (name for term in terms for name in own_machines(term))
        return next((name for name in owners if self.machines[name].many), None)

    def ordered_by(self, actor: str | None) -> str | None:
        """The field whose number orders the requests of `actor`."""
        declared = self.actors.get(actor or ANYONE)
        return declared.ordered_by if declared else None

    def _repr_svg_(self) -> str | None:
        """A notebook shows the picture. It is found by name, for this layer imports no other."""
        try:
            return str(import_module("stateward").draw(self, "svg"))
        except ValueError:
            return None

    def __repr__(self) -> str:
        kind = "pipeline" if self.pipeline else "system" if self.is_system else "machine"
        return f"<stateward {kind} {self.name}>"
