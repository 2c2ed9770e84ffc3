"""A fuzz run with no target: the real executor, in the world that `check` explores.

Each walk through that world is put on a real clock and played against the executor. The steps that
it confirms form a part of the state space, in which the checker's own findings are then sought.
"""

import math
import uuid
from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from random import Random

from ...checker.check import explore
from ...checker.report import Finding, Trace, TraceStep
from ...checker.search.budget import Budget
from ...checker.search.direct import DirectSearch
from ...checker.traces.narrate import kind_of, narrate
from ...checker.world.moves import Move
from ...checker.world.real import RealWorld
from ...checker.world.world import Run, Successors, World, WorldState
from ...executor.play import Player, Reply
from ...spec.model.definition import Fault, HandlerKind, Spec
from ...spec.model.script import Script
from ...spec.semantics.instance import Charts
from ...spec.semantics.outcomes import Outcome
from ..coverage import Coverage
from ..failure import Failure, FuzzReport, Moment, Sight
from ..generate import examples
from ..generate.crowds import instances_of, numbered
from ..generate.walks import Edge, Walker, explaining
from ..options import Options
from .promises import broken_promise

EXAMPLES = 200
USUAL_FAULTS = frozenset({Fault.TWICE, Fault.LATE})
_SPARE = 1  # instances beyond each `many`
_MOST_SPARE = 30
_FAULTS = {"redeliver": "twice", "deliver": "first"}


def run(spec: Spec, options: Options) -> FuzzReport:
    faults, spare = USUAL_FAULTS if options.assume is None else options.assume, _SPARE
    if options.replay is not None:
        spare = _room_for(spec, options.replay)
    world = RealWorld(spec, faults, 2, spare=spare)
    # Under a name of its own, so that no application's `tick` ever acts on these instances.
    player = Player(replace(spec, name=f"{spec.name} (fuzz)"), options.store, simulated=True)
    try:
        return _ExecutorFuzzRun(world, player, options).report()
    finally:
        player.close()


def _room_for(spec: Spec, script: Script) -> int:
    """How far the script goes beyond a `many`. Raises ValueError if the world cannot follow it."""
    if not any(machine.many for machine in spec.machines.values()):
        return 0
    made = Counter(spec.machine_at(address) for address in instances_of(Charts(spec), script))
    spare = max((n - (machine.many or 0) for machine, n in made.items()), default=0)
    if spare > _MOST_SPARE:
        raise ValueError(
            f"the script makes {spare} instances more than `many`, and with no target a replay "
            f"can follow {_MOST_SPARE}; name a target, or play it with `stateward run`"
        )
    return max(spare, 0)


class _ExecutorFuzzRun:
    def __init__(self, world: World, player: Player, options: Options) -> None:
        self._world, self._player, self._options = world, player, options
        self._walker, self._coverage = Walker(world), Coverage(world.spec)
        self._edges: dict[WorldState, dict[Move, dict[WorldState, None]]] = {}
        self._done = self._steps = 0
        self._total = examples.count(options.examples, EXAMPLES)

    def report(self) -> FuzzReport:
        options, failure = self._options, None
        if options.replay is None:
            failure = examples.first(
                self._attempt, self._total, options.seed, self._player.spec.name
            )
        else:
            replies, self._done = self._play(options.replay), 1
            failure = self._broken(options.replay, replies)
            if (
                script := numbered(self._player.transactions.charts, options.replay)
            ) != options.replay:
                replies = self._play(script)
            self._confirm(explaining(self._world, replies, script.relay))
        steps, findings = self._steps, self._findings()
        for finding in findings:
            if not failure and (finding.severity == "error" or options.strict):
                assert finding.run
                script = finding.run.script
                failure = Failure(
                    finding.code, finding.message, script, _moments(self._play(script))
                )
        failures = (failure,) if failure else ()
        return FuzzReport(options, self._done, steps, self._coverage, failures, findings)

    def _attempt(self, seed: bytes) -> Failure | None:
        start, walk = self._walker.walk(Random(seed))
        walk, trace = self._possible_part(_as_far_as_it_is_real(self._world, walk))
        self._done += 1
        self._options.progress(self._done, self._total)
        if not self._world.is_started(walk[-1][1] if walk else start):
            return None
        replies = self._play(trace.script)
        if failure := self._broken(trace.script, replies):
            return failure
        if _agrees(trace, replies):
            sources = (start, *(state for _, state in walk))
            self._confirm([(source, *step) for source, step in zip(sources, walk, strict=False)])
        elif not (self._player.transactions.charts.watchers or _fires_again_at_once(trace)):
            message = (
                "the executor answers otherwise than the step function did; please report this"
            )
            return Failure("executor", message, trace.script, _moments(replies))
        return None

    def _possible_part(self, walk: Run) -> tuple[Run, Trace]:
        """The longest beginning of a walk that a real clock allows."""
        if trace := narrate(self._world, walk):
            return walk, trace
        lengths = range(1, len(walk) + 1)
        walk = walk[: bisect(lengths, False, key=lambda n: narrate(self._world, walk[:n]) is None)]
        trace = narrate(self._world, walk)
        assert trace
        return walk, trace

    def _play(self, script: Script) -> list[Reply]:
        self._player.id, self._player.at = uuid.uuid4().hex, 0.0
        self._steps += len(script.lines)
        return [self._player.begin(script), *map(self._player.play, script.lines)]

    def _broken(self, script: Script, replies: Sequence[Reply]) -> Failure | None:
        promise = broken_promise(self._world, self._player, replies)
        return Failure("executor", promise, script, _moments(replies)) if promise else None

    def _confirm(self, edges: Sequence[Edge]) -> None:
        coverage = self._coverage
        for source, move, target in edges:
            if source not in self._edges:
                for offered, _ in self._world.successors(source):
                    coverage.possible.update(self._cells(offered))
            self._edges.setdefault(source, {}).setdefault(move, {})[target] = None
            coverage.tried.update(self._cells(move))
            if move.step:
                for microstep in move.step.microsteps:
                    coverage.taken.update(microstep.transitions)
                coverage.taken.update(t for t in move.step.chosen if t.kind is HandlerKind.DEFER)

    def _cells(self, move: Move) -> list[tuple[str, str, str]]:
        if not (move.message and move.before):
            return []
        chart, kind = move.action.process.chart, kind_of(move.action)
        fault = "late" if move.stale and kind == "deliver" else _FAULTS[kind]
        event = chart.qualified(move.message.event)
        return list(self._coverage.cells(chart, move.before.active, event, fault))

    def _findings(self) -> tuple[Finding, ...]:
        def confirmed(state: WorldState) -> Successors:
            return [(move, list(targets)) for move, targets in self._edges.get(state, {}).items()]

        part = DirectSearch(self._world, Budget(), confirmed)
        part.run(math.inf, math.inf)
        part.complete = False  # it is only a part, and proves nothing by what it lacks
        found = explore(self._world, Budget(), part).findings
        return tuple(f for f in found if f.run and _agrees(f.run, self._play(f.run.script)))


def _agrees(trace: Trace, replies: Sequence[Reply]) -> bool:
    steps = _without_undone(trace.steps)
    expected = [step.outcome for step in steps if step.kind in _FAULTS]
    actions = tuple(action for step in steps for action in step.actions)
    ran = tuple(action for reply in replies[1:] for action in reply.actions)
    return (
        expected == [reply.outcome for reply in replies if reply.outcome]
        and ran[: len(actions)] == actions
    )


def _fires_again_at_once(trace: Trace) -> bool:
    """A script then has one verdict of a guard for all those firings."""
    firings = [(s.machine, s.source, s.event, s.at) for s in trace.steps if s.kind == "deadline"]
    return len(set(firings)) < len(firings)


def _without_undone(steps: Sequence[TraceStep]) -> list[TraceStep]:
    """If an instance cannot start, the executor refuses the step that has spawned it."""
    end = next((n for n, s in enumerate(steps) if s.kind == "start" and s.outcome), 0)
    if not (causes := [n for n in range(end) if steps[n].kind != "start"]):
        return list(steps)
    cause = steps[causes[-1]]
    return [*steps[: causes[-1]], replace(cause, outcome=Outcome.REFUSED.value, actions=())]


def _as_far_as_it_is_real(world: World, walk: Run) -> Run:
    """It ends at a start that fails, and otherwise not between a spawn and its start."""
    for length, (move, _) in enumerate(walk, 1):
        if move.is_failed_start:
            return walk[:length]
    while walk and world.is_started(walk[-1][1]) and world.starting(walk[-1][1]):
        walk = walk[:-1]
    return walk


def _recalled(reply: Reply) -> tuple[tuple[str, str], ...]:
    return tuple((request.event, request.outcome) for request in reply.recalled)


def _moments(replies: Sequence[Reply]) -> tuple[Moment, ...]:
    return tuple(
        Moment(
            (r.line._replace(at=r.at),),
            (),
            Sight((r.outcome or "ok",), (r.ok,), r.state, r.actions, _recalled(r)),
        )
        for r in replies
        if r.line
    )
