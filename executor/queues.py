"""An instance's queue of actions: what joins it, where it is kept, and who runs the first."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

from ..spec.semantics.instance import Charts, TakenStep
from .bindings import Bindings
from .leases import Renew, holder
from .records import Backlog, Job

FRONT = 32  # jobs in a record, and in each piece of its backlog, give or take those of one step
CUT_OFF = "it was cut off: its process died, or its lease ran out"
_new = tuple.__new__  # a third of the time of a NamedTuple's own constructor
_UNTRIED = tuple(Job._field_defaults.values())[3:]

Jobs = tuple[Job, ...]


class Spill(NamedTuple):
    """What a commit does to the stored pieces of a backlog."""

    taken: range
    first: int  # the place of the first that it adds
    added: Sequence[Jobs]


class PieceGoneError(Exception):
    """Another writer has come first, and taken a piece of the backlog."""


class Queues:
    def __init__(self, charts: Charts, bindings: Bindings, lease: float, renew: Renew) -> None:
        self._machines, self._performed = charts.spec.machines, bindings.performed
        self._lease, self._renew = lease, renew
        self._names = {name: [v.name for v in m.variables] for name, m in self._machines.items()}

    def jobs_for(self, changes: Sequence[TakenStep], count: int, keeps: float) -> list[Job]:
        """Numbered on from `count`.

        An action with no function here is only recorded, except in the first `keeps` changes.
        """
        jobs = []
        for chart, step, at, _, request, _ in changes:
            keeps -= 1
            if step.actions:
                machine, batch = chart.machine.name, count + 1
                names = self._names[machine]
                data = dict(zip(names, step.after.data, strict=True)) if names else {}
                for action in step.actions:
                    optional = (machine, action) not in self._performed
                    if keeps >= 0 or not optional:
                        count += 1
                        job = count, machine, action, data, request, at, None, batch, optional
                        jobs.append(_new(Job, job + _UNTRIED))
        return jobs

    def arranged(
        self,
        outbox: Jobs,
        backlog: Backlog | None,
        new: Sequence[Job],
        piece: Callable[[int], Jobs | None],
        drops: bool,
    ) -> tuple[Jobs, Backlog | None, Spill | None]:
        """With `new` at the end, and a front that is neither empty nor long.

        With `drops`, it starts with no job that was queued only in case it had a function here.
        """
        first, end, size = backlog or (0, 0, 0)
        start, waiting = first, _pieces(new)[::-1]
        while True:
            while drops and outbox and self._is_idle(outbox[0]):
                outbox = outbox[1:]
            if first < end and not outbox:
                if (stored := piece(first)) is None:
                    raise PieceGoneError
                outbox, first, size = stored, first + 1, size - len(stored)
            elif first == end and waiting and len(outbox) < FRONT:
                outbox += waiting.pop()
            else:
                break
        spill = Spill(range(start, first), end, waiting[::-1]) if waiting or start < first else None
        end, size = end + len(waiting), size + sum(map(len, waiting))
        return outbox, Backlog(first, end, size) if size else None, spill

    def claimed(self, id: str, job: Job, now: float) -> Job | None:
        """Under a lease of this process, if it may run here and now.

        An attempt counts when it starts: one that left its lease behind has failed.
        """
        if job.parked or (job.machine, job.action) not in self._performed:
            return None
        acquire: Callable[[float, Renew, str], str | None] = holder.acquire
        if job.lease:
            if job.due > now and not holder.is_abandoned(job.lease):
                return None
            job = job._replace(failures=job.failures + 1, cuts=job.cuts + 1, error=CUT_OFF)
            acquire = holder.acquire_alone if job.cuts > 1 else acquire
        elif job.failures and job.due > now:
            return None
        if (lease := acquire(self._lease, self._renew, id)) is None:
            return None
        return _new(Job, job[:5] + (now + self._lease, lease) + job[7:])  # noqa: RUF005  (faster)

    def is_orphan(self, job: Job) -> bool:
        """The definition no longer has its action, or does not have it yet."""
        return (
            job.machine not in self._machines
            or job.action not in self._machines[job.machine].actions
        )

    def _is_idle(self, job: Job) -> bool:
        is_untouched = job.optional and not job.lease and not job.failures and not job.stage
        is_ours = (job.machine, job.action) in self._performed
        return is_untouched and not is_ours and not self.is_orphan(job)


def _pieces(jobs: Sequence[Job]) -> list[Jobs]:
    """The jobs of one step stay together, for a task takes those behind it along."""
    pieces: list[Jobs] = []
    for _, batch in groupby(jobs, lambda job: job.batch):
        if pieces and len(pieces[-1]) < FRONT:
            pieces[-1] += tuple(batch)
        else:
            pieces.append(tuple(batch))
    return pieces
