"""What an audit or a diff reads of a store. Nothing is created or written."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import sqlalchemy as sql
from sqlalchemy.exc import SQLAlchemyError

from ...spec.model.addresses import address_of
from ...spec.model.definition import Spec
from ..errors import StoreError
from .catalog import ALIAS
from .engines import engine_for, shown
from .schema import KNOWN_FORMATS, children, instances, meta


def count_by_state(where: str, definitions: Iterable[Spec]) -> dict[tuple[str, str], int]:
    """The number of instances, for each definition and `state`.

    Those of a `many` machine are under `definition[machine]`.
    """
    found = Counter[tuple[str, str]]()
    with reading(where, "leave out --store") as (connection, _):
        has_children = sql.inspect(connection).has_table(children.name)
        for spec in definitions:
            names = stored_names(connection, spec)
            for _, state, count in connection.execute(_counts(instances.c.definition, names)):
                found[spec.name, state] += count
            rows = connection.execute(_counts(children.c.machine, names)) if has_children else ()
            for machine, state, count in rows:
                found[address_of(spec.name, machine), state] += count
    return found


def _counts(group: sql.Column[str], names: list[str]) -> sql.Executable:
    c = group.table.c
    query = sql.select(group, c.state, sql.func.count()).group_by(group, c.state)
    return query.where(c.definition.in_(names))


def format_of(where: str) -> str:
    with reading(where, "name the database that your application uses") as (connection, _):
        return _format(connection)


def _format(connection: sql.Connection) -> str:
    return str(connection.scalar(sql.select(meta.c.value).where(meta.c.name == "format")))


def stored_names(connection: sql.Connection, spec: Spec) -> list[str]:
    """Those under which the store may have a definition's instances."""
    names = [spec.name, *spec.was]
    aliases = sql.select(meta.c.name, meta.c.value).where(meta.c.name.startswith(ALIAS))
    found = {name.removeprefix(ALIAS): value for name, value in connection.execute(aliases)}
    return [found.get(name, name) for name in names]


@contextmanager
def reading(where: str, otherwise: str) -> Iterator[tuple[sql.Connection, str]]:
    """A connection to a URL or a SQLite file, and the name by which to speak of it."""
    engine = engine_for(where if "://" in where else Path(where))
    name = shown(engine.url) if "://" in where else where
    if engine.dialect.name == "sqlite":
        engine = _read_only(Path(engine.url.database or ""), name)
    try:
        with engine.connect() as connection:
            if not sql.inspect(connection).has_table(meta.name):
                raise StoreError(f"{name} is not a store of stateward; {otherwise}")
            if (found := _format(connection)) not in KNOWN_FORMATS:
                raise StoreError(f"the store {name} has format {found}; upgrade stateward")
            yield connection, name
    except SQLAlchemyError as error:
        raise StoreError(f"cannot read the store {name}: {getattr(error, 'orig', error)}") from None
    finally:
        engine.dispose()


def _read_only(path: Path, name: str) -> sql.Engine:
    if not path.is_file():
        raise StoreError(f"there is no store {name}; check the path")
    path = path.resolve()
    with path.open("rb") as stream:
        write_ahead = stream.read(19)[18:] == b"\x02"
    # A reader of a write-ahead database that nobody has open would make two files beside it.
    closed = write_ahead and not Path(f"{path}-wal").exists()
    options = {"uri": "true", "mode": "ro", "immutable": str(int(closed))}
    url = sql.URL.create("sqlite", database=f"file:{quote(path.as_posix())}", query=options)
    return sql.create_engine(url)
