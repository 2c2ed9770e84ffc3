"""The first states of a world as a graph, for a reader to walk by hand.

Values are real, and so is time: it passes only as far as a step needs, so each way through the
graph is a run that the executor repeats.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ...spec.model.definition import Fault, Spec, Value
from ...spec.model.script import Line
from ...spec.semantics.evaluate import compile_condition
from ..clocks.appointments import appointments
from ..clocks.clocks import Bound, Dial, WorldClocks, micros
from ..findings.context import Identity
from ..findings.violations import concurrent_pairs, violations
from ..report import TraceStep
from ..world.actions import CompareOrders, DeliverCopy, DeliverMessage, LoseMessage
from ..world.channels import Buffer
from ..world.claims import held_at_rest, judged_as
from ..world.conditions import truths
from ..world.moves import Move
from ..world.real import RealWorld
from ..world.world import WorldState
from .narrate import told_alone

MOST_SPOTS, MOST_CHOICES = 1_500, 8_000
_MOST_SEEDS = 40  # combinations of inputs


class Choice(NamedTuple):
    move: Move
    step: TraceStep
    line: Line  # its `key` and `seen` say only that it has one. It has no time
    wait: float  # seconds that pass first
    target: int
    about: tuple[Buffer, int] | None  # the message on its way that it deals with
    faults: tuple[Identity, ...]


class Spot(NamedTuple):
    state: WorldState
    clocks: tuple[int, ...]  # from 0, each no higher than it is ever compared with
    now: int  # kept only where a deadline stands in a variable


class Playground:
    def __init__(self, spec: Spec, assume: frozenset[Fault]) -> None:
        self.world = world = RealWorld(spec, assume, 2)
        self._clocks, self._view = WorldClocks(world), world.view()
        self._claims = list(self._safety_claims())
        self.spots: list[Spot] = []
        self.choices: list[list[Choice]] = []  # of the first spots. The rest were cut short
        self.is_held: list[bool] = []  # a full queue, or a `many`, leaves some choice out
        self._numbers: dict[Spot, int] = {}
        for state, _ in zip(world.unstarted(), range(_MOST_SEEDS), strict=False):
            self._number(Spot(state, (0,) * len(self._clocks.dial(state).ceilings), 0))
        self.seeds, made = len(self.spots), 0
        for spot in self.spots:  # it grows as we go
            if len(self.choices) >= MOST_SPOTS or made >= MOST_CHOICES:
                break
            self.is_held.append(False)
            self.choices.append(list(self._choices(spot)))
            made += len(self.choices[-1])

    def inputs(self, seed: int) -> dict[str, Value]:
        pairs = zip(self.world.processes.values(), self.spots[seed].state.processes, strict=True)
        return {
            process.chart.qualified(variable.name): own.machine.data[variable.index]
            for process, own in pairs
            for variable in process.machine.variables
            if variable.is_input and not process.is_instance
        }

    def faults_in(self, state: WorldState) -> list[Identity]:
        """The rules and pairs that it breaks by itself."""
        if not self.world.is_started(state):
            return []
        return [key for key, test, bad in self._claims if bad in truths(test, state, self._view)]

    def _safety_claims(self) -> Iterator[tuple[Identity, Value, bool]]:
        for pair in concurrent_pairs(self.world.spec):
            first, second = (term.machine for term in pair.both.parts)
            test = compile_condition(held_at_rest(self.world, pair.condition), "")
            yield ("illegal-pair", first if first == second else None, pair.subject), test, True
        for rule in (each for r in self.world.spec.rules for each in judged_as(self.world, r)):
            if rule.kind in ("always", "never") and not rule.once:
                test = compile_condition(rule.goal.term, "")
                yield ("rule-broken", None, rule.name), test, rule.kind == "never"

    def _number(self, spot: Spot) -> int:
        if (number := self._numbers.setdefault(spot, len(self.spots))) == len(self.spots):
            self.spots.append(spot)
        return number

    def _choices(self, spot: Spot) -> Iterator[Choice]:
        world, dial = self.world, self._clocks.dial(spot.state)
        for move, targets in world.successors(spot.state):
            if isinstance(move.action, CompareOrders):
                continue
            if not targets:
                self.is_held[-1] = True
                continue
            after = targets[-1]  # the one that leaves a copy, if it may
            passage = self._clocks.passage(dial, move, self._clocks.dial(after))
            if (wait := self._least_wait(spot, move, dial, passage.guard)) is None:
                continue
            values = (spot.clocks[origin] + wait if origin else 0 for origin in passage.origins)
            clocks = tuple(map(min, values, passage.target.ceilings))
            now = spot.now + wait if world.values.has_deadline_variables else 0
            step, line = told_alone(world, spot.state, move, after)
            machine = move.action.process.machine.name
            faults = tuple((code, machine, subject) for code, subject in violations(move))
            target = self._number(Spot(after, clocks, now))
            yield Choice(move, step, line, wait / 1e6, target, _about(move), faults)

    def _least_wait(
        self, spot: Spot, move: Move, dial: Dial, guard: tuple[Bound, ...]
    ) -> int | None:
        """In microseconds. None if something else is due first."""
        due = [a for a in appointments(self.world, spot.state, move) if type(a.due) in (int, float)]
        waits = [-limit - spot.clocks[other] for clock, other, limit, _ in guard if not clock]
        waits += [micros(a.due) - spot.now for a in due if a.fires]
        wait = max(0, *waits) if waits else 0
        limits = [
            (spot.clocks[b.clock], b.limit, b.closed) for b in (*dial.limits, *guard) if b.clock
        ]
        limits += [(spot.now, max(micros(a.due), spot.now), bool(a.yields)) for a in due]
        in_time = all(value + wait < limit + closed for value, limit, closed in limits)
        return wait if in_time and not (wait and dial.is_urgent) else None


def _about(move: Move) -> tuple[Buffer, int] | None:
    match move.action:
        case DeliverMessage(_, channel, place) | LoseMessage(_, channel, place) if channel.queue:
            return channel.queue, place
        case DeliverCopy(_, channel) if channel.copy:
            return channel.copy, 0
    return None
