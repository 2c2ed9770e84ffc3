"""The rows of a SQL store for the instances of `many` machines."""

from collections.abc import Callable, Mapping, Sequence
from math import inf
from typing import Any

from ...spec.model.addresses import parts_of
from ...spec.semantics.instance import Charts
from ..family import wake_of
from ..records import Child, Children, Record, Which
from .codec import Codec
from .cursors import Cursor

Reader = Callable[[str, Sequence[Any]], list[Any]]

_OWN = "definition = ? AND id = ?"
_NEXT = f"(SELECT min(wake) FROM stateward_children WHERE {_OWN} AND wake > ?)"
# One statement, so that the revision is that of the very moment of the rows.
_READ = """
    SELECT i.revision, i.incarnation, {next}, c.machine, c.child, c.wake, c.body
    FROM stateward_instances i LEFT JOIN stateward_children c
        ON c.definition = ? AND c.id = ? {only}
    WHERE i.definition = ? AND i.id = ?"""
_EVERY = _READ.format(next="NULL", only="")
_OF_MACHINE = _READ.format(next="NULL", only="AND c.machine = ?")
_ONE = _READ.format(next="NULL", only="AND c.machine = ? AND c.child = ?")
_DUE = _READ.format(next=_NEXT, only="AND c.wake <= ?")
_CLEAR = f"DELETE FROM stateward_children WHERE {_OWN}"
_WRITE = """
    INSERT INTO stateward_children (definition, id, machine, child, state, body, wake)
    VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (definition, id, machine, child)
    DO UPDATE SET state = excluded.state, body = excluded.body, wake = excluded.wake"""


class ChildRows:
    """`name` is that under which the store keeps the definition."""

    def __init__(self, charts: Charts, codec: Codec) -> None:
        self._charts, self._codec = charts, codec

    def read(self, reader: Reader, name: str, record: Record, which: Which) -> Children:
        """Those that another definition wrote may have other names and times, so all are read."""
        assert record.brood
        own, (machine, child, due_by) = (name, record.id), which
        if record.brood.is_outdated or which == Which():
            rows = reader(_EVERY, (*own, *own))
        elif due_by is not None:
            rows = reader(_DUE, (*own, due_by, *own, due_by, *own))
        elif child is None:
            rows = reader(_OF_MACHINE, (*own, machine, *own))
        else:
            rows = reader(_ONE, (*own, machine, child, *own))
        if not rows:
            return Children({}, False)
        revision, incarnation, wake = rows[0][:3]
        is_current = (revision, incarnation) == (record.revision, record.incarnation)
        found = self._codec.decode_children(record.brood, [r[3:] for r in rows if r[3] is not None])
        if isinstance(found, str):
            return Children({}, is_current, misfit=found)
        return Children(found, is_current, inf if wake is None else wake)

    def write(
        self, cursor: Cursor, name: str, id: str, rows: Mapping[str, Child], are_all: bool
    ) -> None:
        if are_all:
            cursor.run(_CLEAR, (name, id))
        for address, child in rows.items():
            machine, own = parts_of(address)
            state = ",".join(self._charts[machine].shown(child.timed.state.active)[0])
            body, wake = (
                self._codec.encode_child(machine, child),
                wake_of(self._charts, address, child),
            )
            cursor.run(_WRITE, (name, id, machine, own, state, body, None if wake == inf else wake))
