"""What the executor shows of stored instances: snapshots, pages of them, and pending actions."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from ..spec.model.addresses import parts_of
from ..spec.model.definition import State
from ..spec.semantics.instance import Charts, Instance
from ..spec.semantics.nesting import concurrent
from ..spec.semantics.placing import named_states
from .arguments import id_of, positive
from .errors import UnknownInstanceError
from .family import entire
from .records import Job, Record, Unfit, deferred_request
from .results import PendingAction, Snapshot
from .stores import Store
from .values import copy_of, unstorable


def view(charts: Charts, record: Record) -> Instance:
    """To be read, and not stepped."""
    return Instance(charts, record.machines, lambda *_: False)


def snapshot(charts: Charts, store: Store, row: Record | Unfit) -> Snapshot:
    record = entire(charts, store, row)
    if isinstance(record, Unfit):
        states = frozenset(record.state.split(","))
        return Snapshot(
            record.record.id, record.state, states, 0, {}, {}, None, misfit=record.reason
        )
    instance = view(charts, record)
    versions, deadline = instance.versions(), instance.next_deadline()
    kept = (one for timed in instance.machines.values() for one in timed.deferred)
    deferred = sorted(map(deferred_request, kept), key=lambda request: request.at)
    dropped = (replace(one, payload=copy_of(one.payload)) for one in record.dropped)
    children: dict[str, dict[str, str]] = {machine: {} for machine in charts.many}
    for address in (a for a in record.machines if a not in charts):
        machine, id = parts_of(address)
        leaves = charts[machine].leaves(record.machines[address].state.active)
        children[machine][id] = ",".join(sorted(state.name for state in leaves))
    return Snapshot(
        record.id, ",".join(instance.state()), instance.states(), sum(versions.values()),
        versions, copy_of(instance.data()), deadline[0] if deadline else None,
        copy_of(record.results), tuple(deferred), tuple(dropped), children=children,
    )  # fmt: skip


def page(
    charts: Charts, store: Store, state: str | Iterable[str] | None, after: object, limit: int
) -> list[Record | Unfit]:
    """By id. `state` is one that they are in, or several to choose from."""
    positive("limit", limit)
    start = None if after is None else id_of(after)
    if flaw := unstorable("`after`", start):
        raise ValueError(flaw)
    if state is None:
        return list(_entire(charts, store, store.page(None, start, limit)))
    choices = [state] if isinstance(state, str) or not isinstance(state, Iterable) else state
    wanted = [_Wanted(charts, one) for one in choices]
    found: list[Record | Unfit] = []
    while len(found) < limit:
        rows = store.page(lambda text: any(one.may_be(text) for one in wanted), start, limit)
        found += (r for r in _entire(charts, store, rows) if any(one.holds(r) for one in wanted))
        if len(rows) < limit:
            break
        start = whole(rows[-1]).id
    return found[:limit]


def _entire(
    charts: Charts, store: Store, rows: Iterable[Record | Unfit]
) -> Iterator[Record | Unfit]:
    for row in rows:
        with suppress(UnknownInstanceError):  # it has just been deleted
            yield entire(charts, store, row)


class _Wanted:
    """States that must all be active. Of a `many` machine, each may be so in any instance."""

    def __init__(self, charts: Charts, names: str) -> None:
        self._states = named_states(charts.spec, names)
        inside, possible, others = set[str](), set[str](), set[str]()
        for name, chart in charts.items():
            own, machine = self._states[name], chart.machine
            for state in machine.states[1:]:
                words = {charts.spec.qualified(machine, one) for one in (state.name, *state.was)}
                is_beside = _is_beside(machine.states, state)
                (possible if all(map(is_beside, own)) else others).update(words)
                if any(one.holds(state.index) for one in own):
                    inside |= words
        self._inside, self._excluded = inside, others - possible

    def may_be(self, stored: str) -> bool:
        """From the `state` column. A name that is not known now may still fit, by `was`."""
        return self._excluded.isdisjoint(stored.split(",")) or any("," in n for n in self._inside)

    def holds(self, row: Record | Unfit) -> bool:
        if isinstance(row, Unfit):
            return not self._inside.isdisjoint([row.state, *row.state.split(",")])
        return all(
            any(
                state.index in timed.state.active
                for address, timed in row.machines.items()
                if name in (address, parts_of(address)[0])
            )
            for name, own in self._states.items()
            for state in own
        )


def _is_beside(states: tuple[State, ...], a: State) -> Callable[[State], bool]:
    return lambda b: a.holds(b.index) or b.holds(a.index) or concurrent(states, a.index, b.index)


def whole(row: Record | Unfit) -> Record:
    """Its id, its actions and its tasks can be read even if it does not fit."""
    return row.record if isinstance(row, Unfit) else row


def unfinished(store: Store, id: str | None) -> list[Record]:
    """That of one instance, or else all that have pending actions or open tasks."""
    rows = store.unfinished(id)
    if id is not None and not rows:
        raise UnknownInstanceError(id)
    return list(map(whole, rows))


def pending(store: Store, record: Record) -> Iterator[PendingAction]:
    name = store.name
    for place, job in enumerate(_queue(store, record)):
        due = None if place or job.parked else job.due
        status = job.failures, job.error, job.parked, due
        yield PendingAction(record.id, job.action, job.key(name, record.id), *status, job.address)


def parked(store: Store) -> list[PendingAction]:
    records = (r for r in unfinished(store, None) if r.outbox and r.outbox[0].parked)
    return [next(pending(store, record)) for record in records]


def _queue(store: Store, record: Record) -> Iterator[Job]:
    yield from record.outbox
    for place in range(*record.backlog[:2]) if record.backlog else ():
        yield from store.piece(record.id, place) or ()
