"""An instance's queue of actions: what joins it, where it is kept, and who runs the first."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from ..spec.model.addresses import parts_of
from ..spec.semantics.instance import Charts, TakenStep
from .bindings import Bindings
from .leases import Renew, holder
from .modes import Conduct, Mode
from .records import Backlog, Job, Record, Work

if TYPE_CHECKING:
    from .stores import Store

FRONT = 8  # about so many jobs are in a record, and in each piece of its backlog
CUT_OFF = "it was cut off: its process died, or its lease ran out"
_new = tuple.__new__  # a third of the time of a NamedTuple's own constructor
_UNTRIED = tuple(Job._field_defaults.values())[3:-1]

Jobs = tuple[Job, ...]


class Spill(NamedTuple):
    """What a commit does to the stored pieces of a backlog."""

    taken: range
    first: int  # the place of the first that it adds
    added: Sequence[Jobs]


class PieceGoneError(Exception):
    """Another writer has come first, and taken a piece of the backlog."""


class Queues:
    def __init__(
        self, charts: Charts, bindings: Bindings, store: "Store", conduct: Conduct, renew: Renew
    ) -> None:
        self._machines, self._performed = charts.spec.machines, bindings.performed
        self._store, self._conduct, self._renew = store, conduct, renew
        self._names = {name: [v.name for v in m.variables] for name, m in self._machines.items()}

    def after(
        self,
        record: Record,
        outbox: Jobs,
        changes: Sequence[TakenStep],
        now: float,
        mode: Mode,
        work: Work | None,
    ) -> tuple[Jobs, int, Backlog | None, Spill | None, str | None]:
        """The outbox, the count of jobs, the backlog, what to do to that, and any lease taken.

        An action with no function here is only recorded, unless the mode keeps it for others.
        """
        conduct, count, backlog, lease = self._conduct, record.jobs, record.backlog, None
        claims, new = mode.claims and not conduct.is_stopping, list(work.later) if work else []
        for change in changes:
            chart, step, at, _, request, _ = change
            if not (actions := step.actions):
                continue
            machine, batch = chart.machine.name, count + 1
            names = self._names[machine]
            rest = (*_UNTRIED, parts_of(chart.address)[1] if chart.machine.many else None)
            data = dict(zip(names, step.after.data, strict=True)) if names else {}
            for action in actions:
                optional, due, own = (machine, action) not in self._performed, at, None
                if optional:
                    if not self._is_kept(change, mode, work):
                        continue
                elif claims and not (outbox or backlog or new):  # claimed as it is made
                    due = now + conduct.lease
                    own = lease = holder.acquire(conduct.lease, self._renew, record.id)
                count += 1
                job = (count, machine, action, data, request, due, own, batch, optional)
                new.append(_new(Job, job + rest))
        if lease and len(new) <= FRONT:
            return tuple(new), count, None, None, lease
        outbox, backlog, spill = self._arranged(record.id, outbox, backlog, new, claims)
        if claims and outbox and not lease and (first := self._claimed(record.id, outbox[0], now)):
            outbox, lease = (first, *outbox[1:]), first.lease
        return outbox, count, backlog, spill, lease

    def _arranged(
        self, id: str, outbox: Jobs, backlog: Backlog | None, new: Sequence[Job], drops: bool
    ) -> tuple[Jobs, Backlog | None, Spill | None]:
        """With `new` at the end, and a front that is neither empty nor long.

        With `drops`, it starts with no job that was queued only in case it had a function here.
        """
        first, end, size = backlog or (0, 0, 0)
        if not size and len(outbox) > 4 * FRONT:  # as format 1 has it
            outbox, new = (), (*outbox, *new)
        start, waiting = first, _pieces(new)[::-1]
        while True:
            while drops and outbox and self._is_idle(outbox[0]):
                outbox = outbox[1:]
            if first < end and not outbox:
                if (stored := self._store.piece(id, first)) is None:
                    raise PieceGoneError
                outbox, first, size = stored, first + 1, size - len(stored)
            elif first == end and waiting and len(outbox) < FRONT:
                outbox += waiting.pop()
            else:
                break
        spill = Spill(range(start, first), end, waiting[::-1]) if waiting or start < first else None
        end, size = end + len(waiting), size + sum(map(len, waiting))
        return outbox, Backlog(first, end, size) if size else None, spill

    def _claimed(self, id: str, job: Job, now: float) -> Job | None:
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
        if (lease := acquire(self._conduct.lease, self._renew, id)) is None:
            return None
        return job._replace(due=now + self._conduct.lease, lease=lease)

    def is_orphan(self, job: Job) -> bool:
        """The definition no longer has its action, or does not have it yet."""
        return (
            job.machine not in self._machines
            or job.action not in self._machines[job.machine].actions
        )

    def _is_kept(self, change: TakenStep, mode: Mode, work: Work | None) -> bool:
        if mode.keeps == "none" or not self._store.is_shared:
            return False
        return mode.keeps == "all" or bool(work and id(change) in work.overdue)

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
