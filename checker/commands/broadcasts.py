"""A message that many simple regions answer at once, without a command for each combination.

Their moves do nothing but change their own states, so each is independent of the rest. The step
function is therefore run for one region's move, the *leader*, and the other regions get an
expression for wherever they go. Each move leads in turn, so each is seen to be taken.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from ...spec.model.definition import HandlerKind, State, Transition
from ...spec.semantics.chart import Chart, Message, Offer
from ...spec.semantics.nesting import Memory, Microstep, concurrent, is_plain
from ...spec.semantics.step import MachineState, Step, react
from ..world.conditions import OutsideScope
from .configuration import PartialConfiguration
from .expr import TRUE, Expr, all_of, any_of, constant, if_else, negation
from .layout import MachineFields
from .marks import leaves_a_mark
from .regions import Region

if TYPE_CHECKING:
    from .tracer import Tracer


class Broadcast(NamedTuple):
    fields: MachineFields
    parallel: State
    moves: Mapping[Transition, Region]  # in the order that they are tried

    def react(self, tracer: "Tracer", before: MachineState, message: Message) -> Step | None:
        """None if the regions have to be looked at one by one after all."""
        active, process = cast(PartialConfiguration, before.active), self.fields.process
        active.split(frozenset([self.parallel.index]))
        if (
            self.parallel.index not in active
            or (taken := self._taken(tracer, before, message)) is None
        ):
            return None
        if leader := tracer.choose([*taken, None]):
            tracer.require(taken[leader])
            source, others = leader.source, self._destinations(active, taken, leader)
        else:  # any one active source shows that the event is handled here
            tracer.require(negation(any_of(taken.values())))
            source, others = next((t.source for t in self.moves if t.source in active), 0), {}
        if not source:
            return None
        deaf = {r for t, r in self.moves.items() if not r.root.holds(source)}
        chart = _LeaderChart(tracer.chart(process), deaf, others)
        return react(cast(Chart, chart), before, message, tracer)

    def _taken(
        self, tracer: "Tracer", before: MachineState, message: Message
    ) -> dict[Transition, Expr] | None:
        """The condition under which each move is chosen. None if a guard needs a guess."""
        chart, scope = self.fields.process.chart, _GuardScope(tracer, before, message)
        taken: dict[Transition, Expr] = {}
        passed: dict[int, Expr] = {}  # for each state, that none of its moves so far is
        for t in self.moves:
            if not (message.stale or message.superseded) and chart.fits(
                t, message.event, message.by
            ):
                guard = tracer.formula(t.when.term, scope, chart.machine.name) if t.when else TRUE
                if guard is None:
                    return None
                here = cast(PartialConfiguration, before.active).has_any(frozenset([t.source]))
                taken[t] = all_of((passed.get(t.source, here), guard))
                passed[t.source] = all_of((passed.get(t.source, here), negation(guard)))
        return taken

    def _destinations(
        self, active: PartialConfiguration, taken: Mapping[Transition, Expr], leader: Transition
    ) -> dict[Region, Expr]:
        code, values = self.fields.regions.code, dict[Region, Expr]()
        for t, condition in taken.items():
            if (region := self.moves[t]) is not self.moves[leader]:
                target = constant(code(region, frozenset(t.targets)))
                values[region] = if_else(
                    condition, target, values.get(region, active.value(region))
                )
        return values


def broadcast(fields: MachineFields, event: str) -> Broadcast | None:
    """It is one if every other handler gives way to the regions' moves, or cannot meet them."""
    process, states, owners = fields.process, fields.process.machine.states, fields.regions.owners
    handlers = [t for own in process.chart.handlers(event).values() for t in own]
    moves = {t: r for t in handlers if (r := owners[t.source]) and r in fields.simple}
    regions = set(moves.values())
    if len(regions) < 2 or len({(r.root.parent, t.by) for t, r in moves.items()}) > 1:
        return None
    parallel = states[regions.pop().root.parent]
    for t in handlers:
        if t in moves:
            fits = t.kind is HandlerKind.ON and is_plain(states, t) and t.targets != (t.source,)
            fits = fits and not leaves_a_mark(process, t.blocks + states[t.source].exit)
        elif states[t.source].holds(parallel.index):
            fits = not t.guarded and (t.kind.is_fallback or bool(t.targets))
        else:
            fits = not parallel.holds(t.source) and not concurrent(states, t.source, parallel.index)
        if not fits:
            return None
    return Broadcast(fields, parallel, moves)


class _GuardScope(OutsideScope):
    def __init__(self, tracer: "Tracer", before: MachineState, message: Message) -> None:
        super().__init__(tracer, message.payload)
        self.active, self.data = before.active, before.data


class _LeaderChart:
    """Offers the message to none of `deaf`, and with the first microstep moves `others`."""

    def __init__(self, chart: Chart, deaf: set[Region], others: dict[Region, Expr]) -> None:
        self._chart, self._deaf, self._others = chart, deaf, others

    def __getattr__(self, name: str) -> Any:
        return getattr(self._chart, name)

    def offer(self, active: Any, event: str, actor: str | None, own: bool) -> Offer:
        if not own:
            open = {r: value for r, value in active.open.items() if r not in self._deaf}
            inside = (state for region in self._deaf for state in region.root.children)
            active = active.moved(active.fixed.difference(inside), open, active.memory)
        return self._chart.offer(active, event, actor, own)

    def plan(self, active: Any, memory: Memory, chosen: tuple[Transition, ...]) -> Microstep:
        microstep = self._chart.plan(active, memory, chosen)
        after: Any = microstep.after
        others, self._others = self._others, {}
        return microstep._replace(
            after=after.moved(after.fixed, {**after.open, **others}, after.memory)
        )
