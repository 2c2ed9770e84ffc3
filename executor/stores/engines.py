"""From what the user calls a store to a SQLAlchemy engine."""

import os
from typing import Any

import sqlalchemy as sql
from sqlalchemy.exc import ArgumentError

from ..errors import StoreError

_EXAMPLES = "write sqlite:///PATH or postgresql://USER@HOST/DATABASE"


def engine_for(where: Any) -> sql.Engine:
    """An engine whose connections start no transaction of their own."""
    if isinstance(where, sql.Engine):
        _check_supported(where.dialect.name)
        return where.execution_options(isolation_level="AUTOCOMMIT")
    if isinstance(where, os.PathLike):
        where = sql.URL.create("sqlite", database=os.fspath(where))
    if not isinstance(where, str | sql.URL):
        raise TypeError(
            f"a store is a URL or a synchronous SQLAlchemy Engine, not {type(where).__name__}"
        )
    try:
        return _create(sql.make_url(where))
    except (ArgumentError, ValueError):
        raise StoreError(f"the store is not a database URL; {_EXAMPLES}") from None
    except ImportError as error:
        raise StoreError(f"{error}; install stateward with its `postgres` extra") from None


def shown(url: sql.URL) -> str:
    """A URL for messages, with no password."""
    return str(url.difference_update_query(name for name in url.query if "password" in name))


def _create(url: sql.URL) -> sql.Engine:
    if "@" in (url.host or ""):  # the rest of a password, which messages would then show
        raise StoreError("the store's URL has more than one @; in a password, write it as %40")
    if url.drivername in ("postgres", "postgresql", "postgresql+asyncpg"):
        url = url.set(drivername="postgresql+psycopg")
    _check_supported(url.get_backend_name())
    if url.get_backend_name() == "postgresql":
        return sql.create_engine(url, isolation_level="AUTOCOMMIT")
    # One connection is all that the threads of a process need, for they take turns.
    engine = sql.create_engine(
        url.set(drivername="sqlite"),
        isolation_level="AUTOCOMMIT",
        poolclass=sql.StaticPool,
        connect_args={"check_same_thread": False, "timeout": 10},
    )
    # Some builds of SQLite do not wait for the disk unless they are told to.
    sql.event.listen(engine, "connect", lambda new, _: new.execute("PRAGMA synchronous = FULL"))
    return engine


def _check_supported(name: str) -> None:
    if name not in ("sqlite", "postgresql"):
        raise StoreError(f"{name} is not supported as a store; {_EXAMPLES}")
