"""Finds the least harmful edits that remove a finding and add no error, by checking each draft.

The search is best-first. A draft that is rid of the finding but has a new one, or has the finding
in fewer states, gets a further remedy for what is left, so a few edits can do together what none
does alone. Its work is counted, not timed: a definition always gets the same repairs.
"""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from ...spec.problems import LoadError, StopError
from ...spec.tree import plain
from ..check import explore
from ..examined import INTERRUPTED
from ..report import Fails, Finding, Report
from ..search.budget import Budget, Share
from ..world.world import World
from .draft import CannotEditError, Draft
from .remedies import remedies_for
from .remedies.remedy import Remedy

_MOST_REMEDIES = 6  # in one repair
_STATES_A_TICK = 30  # that a compiled search finds in the time of one
_TICKS_A_PART = 4  # what it costs to build a state or a transition of the file
_TICKS_A_CHECK = 40
_NEW_WARNING = 4  # counts as so much harm


class Version(NamedTuple):
    """A draft that has been checked."""

    draft: Draft
    world: World
    report: Report


class Proposal(NamedTuple):
    remedies: tuple[Remedy, ...]
    draft: Draft
    proof: Version | None  # None: the work ran out before it could be checked
    unused: tuple[str, ...] = ()  # the moves that it leaves never taken

    @property
    def advice(self) -> str:
        return ", and ".join(dict.fromkeys(remedy.advice for remedy in self.remedies))

    @property
    def guesses(self) -> tuple[str, ...]:
        own = (guess for remedy in self.remedies for guess in remedy.guesses)
        losses = (f"`{move}` is no longer needed, for no run takes it then" for move in self.unused)
        return tuple(dict.fromkeys((*own, *losses)))


@dataclass(order=True)
class _QueuedRepair:
    harm: int
    number: int
    remedies: tuple[Remedy, ...] = field(compare=False)
    base: Version = field(compare=False)  # with all of them but the last
    aim: Finding = field(compare=False)  # of the last
    proof: Version | None = field(default=None, compare=False)


def work_of(world: World, report: Report, budget: Budget) -> int:
    """What a check has cost, in ticks of its budget."""
    parts = sum(len(m.states) + len(m.transitions) for m in world.spec.machines.values())
    return _TICKS_A_CHECK + _TICKS_A_PART * parts + budget.ticks + report.states // _STATES_A_TICK


class Prover:
    def __init__(self, budget: Budget, fails: Fails, work: int, usual: int) -> None:
        """It may do so much `work`, inside the user's `budget`. One check costs about `usual`."""
        self._budget, self._fails, self.work, self._usual = budget, fails, work, usual
        self._checked: dict[str, Version | None] = {}

    def repair(self, start: Version, finding: Finding, share: float = 1) -> Proposal | None:
        """None if no remedy helps. It does at most a `share` of the work that is left."""
        reserve = self.work - max(self.work * share, 4 * self._usual)
        numbers, queue = count(), list[_QueuedRepair]()

        def extend(harm: int, done: tuple[Remedy, ...], base: Version, aim: Finding) -> None:
            for remedy in remedies_for(base.world, aim) if len(done) < _MOST_REMEDIES else ():
                attempt = _QueuedRepair(
                    harm + remedy.harm, next(numbers), (*done, remedy), base, aim
                )
                heapq.heappush(queue, attempt)

        extend(0, (), start, finding)
        seen = {_content(start.draft)}
        while queue:
            attempt = heapq.heappop(queue)
            if attempt.proof:
                return _proved(attempt.remedies, start, attempt.proof)
            try:
                draft = attempt.base.draft.with_edits(attempt.remedies[-1].edits)
                if (content := _content(draft)) in seen:
                    continue
                seen.add(content)
                if content not in self._checked:
                    self._checked[content] = self._check(draft, start.world, max(reserve, 0))
            except CannotEditError:
                continue
            except StopError:
                proved = (_proved(a.remedies, start, a.proof) for a in queue if a.proof)
                return next(proved, Proposal(attempt.remedies, draft, None))
            version = self._checked[content]
            if not version or not _has_helped(attempt.aim, version.report):
                continue
            left = list(_left(finding, start.report, version.report))
            if errors := [f for f in left if self._fails(f) or f.identity == finding.identity]:
                extend(attempt.harm, attempt.remedies, version, errors[0])
                continue
            if left:
                extend(attempt.harm, attempt.remedies, version, left[0])
            attempt.harm, attempt.proof = attempt.harm + _NEW_WARNING * len(left), version
            heapq.heappush(queue, attempt)
        return None

    def _check(self, draft: Draft, like: World, reserve: float) -> Version | None:
        """None if it cannot be loaded, or has no verdict. Raises StopError at any limit."""
        if (allowed := int(self.work - reserve)) < self._usual:
            raise StopError
        self._budget.tick()
        try:
            world = World(draft.spec, like.assume, like.limit)
        except LoadError:
            self.work -= _TICKS_A_CHECK
            return None
        trial = Share(self._budget, allowed, allowed * _STATES_A_TICK)
        report = explore(world, trial)
        self.work -= work_of(world, report, trial)
        if report.stopped == INTERRUPTED:
            raise KeyboardInterrupt
        if not report.complete and (trial.is_spent or report.states >= trial.most_states):
            raise StopError
        return Version(draft, world, report) if report.complete else None


def _proved(remedies: tuple[Remedy, ...], start: Version, proof: Version) -> Proposal:
    known = {f.identity for f in start.report.findings}
    new = (f for f in proof.report.findings if f.identity not in known)
    unused = (f.subject for f in new if f.code in ("dead-transition", "unused-handler"))
    return Proposal(remedies, proof.draft, proof, tuple(unused))


def _content(draft: Draft) -> str:
    return repr([(place, plain(tree)) for place, tree in sorted(draft.documents.items())])


def _has_helped(aim: Finding, report: Report) -> bool:
    """The finding is gone, or some of its states or its shortest trace are."""
    same = next((f for f in report.findings if f.identity == aim.identity), None)
    return not same or not set(aim.states) <= set(same.states) or len(same.trace) > len(aim.trace)


def _left(finding: Finding, before: Report, after: Report) -> Iterator[Finding]:
    """What a repair of `finding` has yet to deal with: itself, and whatever is new."""
    known = {f.identity for f in before.findings}
    yield from (f for f in after.findings if f.identity == finding.identity)
    yield from (f for f in after.findings if f.identity not in known and f.severity != "note")
