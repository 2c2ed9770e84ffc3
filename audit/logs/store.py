"""The history in an executor's own store, as a log."""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sql

from ...executor.errors import StoreError
from ...executor.stores.export import reading, stored_names
from ...executor.stores.schema import history
from ...spec.model.definition import Spec
from ...spec.problems import suggest
from ...spec.semantics.instance import TAKEN_OVER
from .rows import Log, LogRow, Said

_AT_ONCE = ("always", "done")


def read_history(where: str, spec: Spec) -> Log:
    c, definition = history.c, spec.name
    columns = c.at, c.id, c.request_key, c.machine, c.source, c.target, c.event, c.actor
    with reading(where, "export your own history table as CSV") as (connection, name):
        query = sql.select(*columns).where(c.definition.in_(stored_names(connection, spec)))
        rows = _rows(connection.execute(query.order_by(c.id, c.revision, c.place)), spec)
        if not rows:
            others = connection.scalars(sql.select(c.definition).distinct())
            hint = suggest(definition, others) or "it is empty"
            raise StoreError(f"the store {name} has no history of `{definition}`; {hint}")
    return Log(name, rows, has_lines=False, is_executors=True)


def _rows(records: Iterable[Any], spec: Spec) -> list[LogRow]:
    known: dict[Said, Said] = {}
    rows: list[LogRow | None] = []
    taken_over: dict[tuple[str, float, str], int] = {}  # the place of each such row
    for place, (at, id, key, *words) in enumerate(records):
        said = Said(*(word or "" for word in words))
        if not spec.is_system:  # it may have had another name
            said = said._replace(machine=spec.name)
        if (id, at, said.machine) in taken_over and said.event in _AT_ONCE:
            rows[taken_over.pop((id, at, said.machine))] = None  # it never rested there
        if said.event == TAKEN_OVER:  # it was there already, so its history starts in mid-life
            taken_over[id, at, said.machine] = len(rows)
            said = said._replace(source=said.target, event="")
        rows.append(LogRow(at, place, id, key or "", known.setdefault(said, said)))
    return list(filter(None, rows))
