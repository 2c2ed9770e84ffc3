"""One search of one world, and every family of findings on it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .findings import (
    backlog,
    blind_spots,
    coverage,
    delivery,
    order,
    progress,
    relays,
    rules,
    spinning,
    steps,
    table,
)
from .findings.context import FindingContext, Identity, SecondLook
from .findings.witnesses import UntimedWitnesses, Witnesses
from .report import Finding
from .search.budget import Budget, GaveUpError
from .search.direct import DirectSearch
from .search.portfolio import Portfolio
from .world.process import MAX_COMBINATIONS
from .world.world import World

Family = Callable[[FindingContext], Iterable[Finding]]
Judge = Callable[[Any, Witnesses], None]

FAMILIES = (
    table.find, steps.find, delivery.find, order.find, rules.find, coverage.find, blind_spots.find,
    spinning.find, relays.find,
)  # fmt: skip
PROGRESS = (rules.find_progress, progress.find, backlog.find)  # a full queue can put these in doubt
NO_MEMORY = "the space is too large for the memory that the search allows itself"
_SECOND_LOOK, _SMALL = 10, 10_000  # times as many states as the first, or so many
_SLACK = 2  # by which the machines' queues are then made longer


@dataclass
class Judgement:
    """Each is kept as it is made, so none is lost if the search is then cut short."""

    findings: dict[Identity, Finding] = field(default_factory=dict)
    undecided: dict[Identity, str] = field(default_factory=dict)  # with the reason
    approximations: dict[str, None] = field(default_factory=dict)

    def collect(self, families: Iterable[Family], context: FindingContext) -> None:
        context.undecided, context.witnesses.approximations = self.undecided, self.approximations
        for find in families:
            for finding in find(context):
                self.findings.setdefault(finding.identity, finding)

    def __or__(self, other: "Judgement") -> "Judgement":
        return Judgement(
            self.findings | other.findings,
            self.undecided | other.undecided,
            self.approximations | other.approximations,
        )


class Examination:
    """With the portfolio of searches, which know neither clocks nor unknowns."""

    context: FindingContext
    lacks_second_look = False

    def __init__(
        self,
        world: World,
        budget: Budget,
        families: Iterable[Family] = FAMILIES,
        about_progress: Iterable[Family] = PROGRESS,
    ) -> None:
        self._about_progress = () if world.spare else about_progress
        self.world, self._budget, self._families = world, budget, tuple(families)
        self._safety, self._progress = Judgement(), Judgement()
        self._furthest: Callable[[], tuple[Any, Witnesses]] | None = None
        self.rests_on_bounds: set[Identity] = set()  # found only by the second look
        self.shortfall: str | None = "it was not begun"  # why it does not cover every run

    @property
    def verdicts(self) -> Judgement:
        return self._progress | self._safety

    @property
    def undecided_progress(self) -> dict[Identity, str]:
        return self._progress.undecided

    @property
    def is_judged(self) -> bool:
        return hasattr(self, "context")

    def run(self) -> None:
        self._search(self.world, self.judge)
        self.finish()

    def judge(self, space: Any, witnesses: Witnesses, stopped: bool = False) -> None:
        witnesses.approximations = self._safety.approximations
        self.context = FindingContext(self.world, space, witnesses, stopped)
        self._safety.collect(self._families, self.context)
        self._progress.collect(self._about_progress, self.context)

    def finish(self) -> None:
        later = self._look_again() if self.context.is_in_doubt else None
        self.shortfall = later or _shortfall(self.context, self._budget)

    def judge_what_was_reached(self) -> None:
        """After a stop."""
        if self._furthest:
            self.judge(*self._furthest(), stopped=True)

    def settle(self, identity: Identity) -> None:
        """Another search has proved that there is no such finding."""
        self._safety.undecided.pop(identity, None)

    def forget_progress(self) -> None:
        self._progress = Judgement()

    def judge_nothing(self) -> None:
        space = DirectSearch(self.world, self._budget)
        self.context = FindingContext(self.world, space, UntimedWitnesses(self.world, space), True)

    def _search(self, world: World, judge: Judge) -> None:
        world.tick = self._budget.tick
        portfolio = Portfolio(world, self._budget, lambda s: judge(s, UntimedWitnesses(world, s)))
        if world is self.world:
            self._furthest = lambda: (s := portfolio.furthest, UntimedWitnesses(world, s))
        portfolio.run()

    def _look_again(self) -> str | None:
        """Judge progress with longer queues, or say why that cannot be done."""
        slack, more = self.world.slack + _SLACK, self._budget.more_instances
        world = self.world.varied(slack, self.world.is_timed, more)
        found, looks = Judgement(), list[SecondLook]()

        def judge(space: Any, witnesses: Witnesses) -> None:
            looks.append(SecondLook(world, space, witnesses, self.context))
            found.collect(PROGRESS, looks[-1])

        self._search(world, judge)
        if not looks[-1].explored:
            why = _shortfall(looks[-1], self._budget)
            return f"with longer queues, which progress depends on, {why}"
        self.rests_on_bounds = found.findings.keys() - self._progress.findings.keys()
        self._progress = found
        return None


class Effort(NamedTuple):
    states: int
    clock_work: int = 15_000_000  # about a second for each million


class ExactExamination(Examination):
    """For a world with clocks or unknowns. Past a limit of its own it is left to the others."""

    def __init__(
        self,
        world: World,
        budget: Budget,
        effort: Effort,
        families: Iterable[Family] = FAMILIES,
        about_progress: Iterable[Family] = PROGRESS,
    ) -> None:
        super().__init__(world, budget, families, about_progress)
        self._most_states = min(effort.states, budget.max_states or effort.states)
        self._clock_work = effort.clock_work
        self.has_given_up = False

    def run(self, judges_a_part: bool = False) -> None:
        """`judges_a_part`: if it gives up, look for findings in what it has reached."""
        try:
            super().run()
        except GaveUpError as error:
            self.shortfall, self.has_given_up = str(error), True
            if judges_a_part and not self.is_judged:
                try:
                    self.judge_what_was_reached()
                except GaveUpError:
                    return

    def _look_again(self) -> str | None:
        """With clocks it is a refinement, so what was found without them can stand in for it."""
        try:
            return super()._look_again()
        except GaveUpError as error:
            if not self.world.is_timed:
                return f"progress depends on longer queues or more instances, and {error}"
            self.lacks_second_look = True
            doubt = f"progress past a full queue or `many` was judged without clocks: {error}"
            self._progress.approximations[doubt] = None
            return None

    def _search(self, world: World, judge: Judge) -> None:
        from .findings.exact_witnesses import ExactWitnesses
        from .search.exact.search import ExactSearch

        world.tick = self._budget.tick
        work = self._clock_work if world is self.world else self._clock_work // 10
        space, kind = ExactSearch(world, self._budget, work), ExactWitnesses
        if world.has_unknowns:
            from .amounts.witnesses import AmountWitnesses

            kind = AmountWitnesses
        if world is self.world:
            self._furthest = lambda: (space, kind(space))
        most = self._most_states
        if world is not self.world:
            most *= 4
            if world.is_timed:
                most = min(most, max(_SECOND_LOOK * self.context.space.count, _SMALL))
        space.run(most)
        if not space.complete:
            raise GaveUpError(f"that takes more than {most:,} states")
        judge(space, kind(space))


def _shortfall(context: FindingContext, budget: Budget) -> str | None:
    if not context.space.complete:
        if budget.max_states and context.space.count >= budget.max_states:
            return f"the limit of {budget.max_states:,} states was reached"
        return NO_MEMORY
    if not context.explored:
        return f"inputs or a payload have more than {MAX_COMBINATIONS:,} combinations"
    if context.lacks_instances and not context.space.count:
        return "the start spawns more instances than `many` says; raise it"
    if context.starved:
        first = min(context.starved, key=lambda t: t.position)
        if context.lacks_instances:
            move = f"`{first.event}` at {first.position}"
            return f"{move} was always held back; raise `many`, or --in-flight"
        return (
            f"`{first.event}` at {first.position} was always held back by a full queue; "
            "raise --in-flight"
        )
    return None
