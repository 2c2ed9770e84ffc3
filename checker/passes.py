"""Which examinations a definition needs. Each is more exact than those before it, and costs more.

1. Wide values are cut at their literals, and deadlines fire in any order.
2. Where that cut may not be exact, wide values are unknowns.
3. Where durations can matter, there are clocks; and longer queues, if one overflows.
4. What is still undecided is looked for with a few real values.

The last that covers every run gives the verdicts. A trace of any other is real too.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from ..spec.problems import StopError
from ..spec.semantics.evaluate import Opaque
from .examination import FAMILIES, Effort, ExactExamination, Examination
from .findings import rules, steps, timers
from .findings.context import FindingContext
from .findings.witnesses import FOR_SOME_AMOUNTS, UntimedWitnesses
from .report import is_error
from .search.budget import Budget
from .search.space import UntimedSpace
from .world.actions import ChannelAction, DeliverCopy
from .world.moves import Move
from .world.real import RealWorld
from .world.world import World

if TYPE_CHECKING:
    from .search.exact.search import ExactSearch

MOST_STATES = 100_000  # with no clocks, up to which amounts and time are exact
_FIRST_GO = 10_000  # states, for unknowns to make the cut needless
_MANY_FOR_AMOUNTS = 20_000  # states of the cut, past which unknowns are only for what is undecided
_LAST_GO = 15_000  # states with unknowns, where the cut has more than the most
_MOST_TIMED = 4 * MOST_STATES  # a queue that overflows makes new states
_SLACKS = (2, 6, 14, 30)
_WITH_SLACK = Effort(5_000, 1_000_000)
_SAMPLED = Effort(25_000, 3_000_000)


class Passes:
    def __init__(self, world: World, budget: Budget, needs_time: bool = True) -> None:
        self._world, self._budget, self._needs_time = world, budget, needs_time
        self.all: list[Examination] = []
        self.untimed: Examination | None = None  # the last of these to cover every run
        self.best: Examination | None = None
        self.left_abstract: dict[str, str] = {}  # `time` or `amounts`, and why

    def run(self) -> None:
        values = self._world.values
        needs_solver = values.has_wide_sums or values.has_deadline_variables
        if not (needs_solver and self._with_unknowns(_FIRST_GO, False)):
            self.all.append(cut := Examination(self._world, self._budget))
            cut.run()
            self.untimed = self.best = cut
            if cut.context.space.complete and _amounts_matter(cut):
                self._try_unknowns(cut)
        assert self.untimed
        if any(doubt.endswith(FOR_SOME_AMOUNTS) for doubt in self.untimed.verdicts.approximations):
            self._with_unknowns(_FIRST_GO, False, closely=True)
        if (
            self._needs_time
            and self.untimed.context.explored
            and _durations_matter(self.untimed.context)
        ):
            self._with_clocks(self.untimed)
        assert self.best
        shown = {key for each in self.all for key in each.verdicts.findings}
        if self.best.verdicts.undecided.keys() - shown and values.has_inexact_flows:
            self._with_samples(self.best)

    def judge(self, space: UntimedSpace[Any]) -> None:
        """In place of `run`, for a search that has been made."""
        self.all.append(given := Examination(self._world, self._budget))
        self._world.tick = self._budget.tick
        given.judge(space, UntimedWitnesses(self._world, space))
        given.finish()

    def judge_what_was_reached(self) -> None:
        """After a stop. At least one examination then has a context, if only of no states."""
        if self.all:
            with suppress(StopError, MemoryError):
                self.all[-1].judge_what_was_reached()
        if not any(each.is_judged for each in self.all):
            self.all.append(nothing := Examination(self._world, self._budget))
            nothing.judge_nothing()

    def _exactly(self, examination: ExactExamination, judges_a_part: bool) -> bool:
        self.all.append(examination)
        examination.run(judges_a_part)
        if not examination.has_given_up:
            self.best = examination
        return not examination.has_given_up

    def _with_unknowns(self, most_states: int, judges_a_part: bool, closely: bool = False) -> bool:
        from .amounts.world import CloselyWatchedWorld, UnknownWorld

        world = (CloselyWatchedWorld if closely else UnknownWorld)(
            self._world.spec, self._world.assume, self._world.limit, spare=self._world.spare
        )
        if is_done := self._exactly(
            ExactExamination(world, self._budget, Effort(most_states)), judges_a_part
        ):
            self.untimed = self.best
        return is_done

    def _try_unknowns(self, cut: Examination) -> None:
        count = cut.context.space.count
        is_large = count > _MANY_FOR_AMOUNTS
        if is_large and cut.verdicts.undecided:
            self._prove_in_a_flood(cut)
        is_needed = bool(cut.verdicts.undecided) or not cut.context.explored
        if is_large and not is_needed:
            self.left_abstract["amounts"] = f"there are more than {_MANY_FOR_AMOUNTS:,} states"
        elif not self._with_unknowns(_LAST_GO if count > MOST_STATES else MOST_STATES, is_needed):
            self.left_abstract["amounts"] = str(self.all[-1].shortfall)

    def _prove_in_a_flood(self, cut: Examination) -> None:
        """What it finds may not be real, so only its proofs count."""
        from .amounts.flood import PROVES, flooded
        from .amounts.world import UnknownWorld

        if not (spec := flooded(self._world.spec)):
            return
        world = UnknownWorld(spec, self._world.assume, self._world.limit, spare=self._world.spare)
        flood = ExactExamination(
            world, self._budget, Effort(_LAST_GO), (steps.find, rules.find), ()
        )
        flood.run()
        if flood.shortfall or flood.context.allowed:
            return
        open = flood.verdicts.findings.keys() | flood.verdicts.undecided.keys()
        judged = {rule.name for rule in spec.rules}
        for key in cut.verdicts.undecided.keys() - open:
            if key[0] in PROVES and (key[0] != "rule-broken" or key[2] in judged):
                cut.settle(key)

    def _with_clocks(self, untimed: Examination) -> None:
        context, is_needed = untimed.context, bool(untimed.verdicts.undecided)
        if not (is_needed or context.space.count <= MOST_STATES):
            self.left_abstract["time"] = f"there are more than {MOST_STATES:,} states"
            return
        could_fire = {d for moves in context.moves.values() for d in timers.firings(moves)}
        families = (*FAMILIES, partial(timers.find, could_fire=could_fire))

        def timed(slack: int, effort: Effort) -> ExactExamination:
            world = untimed.world.varied(slack, is_timed=True)
            return ExactExamination(world, self._budget, effort, families)

        most = _MOST_TIMED if context.space.count <= MOST_STATES else MOST_STATES
        effort = _WITH_SLACK if self._world.spare else Effort(most)
        if not self._exactly(last := timed(0, effort), is_needed):
            self.left_abstract["time"] = str(last.shortfall)
            return
        for slack in _SLACKS:
            if not (
                _needs_longer_queues(last, untimed)
                and self._exactly(last := timed(slack, _WITH_SLACK), False)
            ):
                return

    def _with_samples(self, best: Examination) -> None:
        world = self._world
        real = RealWorld(world.spec, world.assume, world.limit, 0, best.world.is_timed, world.spare)
        self.all.append(sampled := ExactExamination(real, self._budget, _SAMPLED))
        sampled.run(judges_a_part=True)
        if real.values.tried:
            sampled.forget_progress()  # a value that was not tried may be the way out
        elif not sampled.shortfall:  # there was nothing to choose, so these were all the runs
            possible = sampled.verdicts.findings.keys() | sampled.verdicts.undecided.keys()
            for key in best.verdicts.undecided.keys() - possible:
                best.settle(key)


def _amounts_matter(cut: Examination) -> bool:
    """Whether the cut at literals has had to guess."""
    if (values := cut.world.values).has_deadline_variables or values.has_wide_sums:
        return True
    if not values.has_inexact_flows or cut.context.has_guessed:
        return values.has_inexact_flows
    moves = (part for move in cut.context.space.fired for part in (move, *move.recalled))
    return any(map(_compares_gaps, moves))


def _compares_gaps(move: Move) -> bool:
    """Two values of one gap look alike, but it matters which a late or repeated edit leaves."""
    action, process = move.action, move.action.process
    if not (isinstance(action, ChannelAction) and move.message and move.step):
        return False
    is_old = isinstance(action, DeliverCopy) or move.stale
    has_effect = move.step.moved or move.step.actions  # whatever the values are
    is_exposed = action.channel.reorders or (is_old and not has_effect)
    has_gap = any(isinstance(value, Opaque) for _, value in move.message.payload)
    return is_exposed and has_gap and process.is_edit(move.step)


def _durations_matter(context: FindingContext) -> bool:
    """One run of deadlines alone can wait for everything else, and everything else for it."""
    if context.world.values.has_deadline_variables:
        return True
    timed = set()
    for process, moves in context.moves.items():
        if any(a.kind == "within" for move in moves for a in move.assumed):
            return True
        for armed in {move.step.after.armed for move in moves if move.step}:
            waits = [[d.seconds for d in queue] for queue in armed if queue[0].seconds is not None]
            if len(waits) > 1 or any(0 in own or len(set(own)) < len(own) for own in waits):
                return True
            timed |= set(process.kin) if waits else set()
    is_bound = any(channel.max_delay is not None for channel in context.world.channels)
    return len(timed) + is_bound > 1


def _needs_longer_queues(timed: Examination, untimed: Examination) -> bool:
    """An overflow may hide a fault that needs its messages, or may be one that room would end."""
    space, channels = cast("ExactSearch", timed.context.space), timed.world.buffers
    graph, nodes = space.graph, space.overflowed.zones
    if not (full := {buffer for node in nodes for buffer in graph.states[node].overflowed}):
        return False
    suspected = {*_errors(untimed), *untimed.verdicts.undecided}
    is_bound = any(channels[buffer].max_delay is not None for buffer in full)
    return is_bound or not suspected <= set(_errors(timed))


def _errors(examination: Examination) -> Iterator[tuple[str, str | None, str]]:
    return (f.identity for f in examination.verdicts.findings.values() if is_error(f))
