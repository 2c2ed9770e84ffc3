"""Connections to SQLite and PostgreSQL: transactions, waiting for locks, and the format check."""

import os
import random
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar

import sqlalchemy as sql
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError

from ..errors import IncompatibleError, StoreError
from . import schema

T = TypeVar("T")

PATIENCE = 120.0  # seconds that a call waits for a database that is busy
_EXAMPLES = "write sqlite:///PATH or postgresql://USER@HOST/DATABASE"
_BUSY = ("database is locked", "database table is locked")
_TRY_AGAIN = ("40001", "40P01")  # PostgreSQL rolled back for a serialisation failure or a deadlock


class Database:
    def __init__(self, where: Any) -> None:
        self._owned = not isinstance(where, sql.Engine)
        self._engine: sql.Engine = _engine_for(where) if self._owned else where
        self.name = self._engine.dialect.name
        if self.name not in ("sqlite", "postgresql"):
            raise StoreError(f"{self.name} is not supported as a store; {_EXAMPLES}")
        # An application's engine may be set to autocommit, which would tear a write apart.
        level = "SERIALIZABLE" if self.name == "sqlite" else "READ COMMITTED"
        self._writer = (
            self._engine if self._owned else self._engine.execution_options(isolation_level=level)
        )
        self._reader = (
            self._engine
            if self.name == "sqlite"
            else self._engine.execution_options(isolation_level="AUTOCOMMIT")
        )
        self._pid = os.getpid()
        self._turn = self._new_turn()
        self._prepare()

    def read(self, work: Callable[[sql.Connection], T]) -> T:
        return self._patiently(self._reader, work, repeatable=True)

    def write(self, work: Callable[[sql.Connection], T]) -> T:
        """One transaction. It is tried again only when it is known to have been rolled back."""

        def committed(connection: sql.Connection) -> T:
            result = work(connection)
            connection.commit()
            return result

        return self._patiently(self._writer, committed, repeatable=False)

    def close(self) -> None:
        if self._owned:
            self._engine.dispose()

    def _new_turn(self) -> AbstractContextManager[object]:
        """SQLite has one writer, and threads queue for it better than they poll."""
        return threading.Lock() if self.name == "sqlite" else nullcontext()

    def _patiently(
        self, engine: sql.Engine, work: Callable[[sql.Connection], T], repeatable: bool
    ) -> T:
        if self._pid != os.getpid():  # after a fork, the parent's connections are not ours
            self._pid, self._turn = os.getpid(), self._new_turn()
            self._engine.dispose(close=False)
        give_up = time.monotonic() + PATIENCE
        while True:
            try:
                with self._turn, engine.connect() as connection:
                    return work(connection)
            except DBAPIError as error:
                cause = str(error.orig).strip()
                if error.connection_invalidated and repeatable:
                    repeatable = False  # the pool held a connection from before a restart
                    continue
                code = getattr(error.orig, "sqlstate", None) or getattr(error.orig, "pgcode", None)
                if (
                    not (cause.startswith(_BUSY) or code in _TRY_AGAIN)
                    or time.monotonic() > give_up
                ):
                    raise StoreError(f"cannot use the store {self._engine.url}: {cause}") from error
                time.sleep(random.random() / 50)
            except SQLAlchemyError as error:
                raise StoreError(f"cannot use the store {self._engine.url}: {error}") from error

    def _prepare(self) -> None:
        """Check the format before anything is changed, and make the tables of a new store."""
        found = self.read(_format)
        if found is None:
            found = self.write(self._create)
        if found != str(schema.FORMAT):
            self.close()
            raise IncompatibleError(
                f"the store {self._engine.url} has format {found}, and this release of stateward "
                f"knows only format {schema.FORMAT}; upgrade stateward"
            )
        if self._owned and self.name == "sqlite":
            self.read(
                lambda connection: connection.exec_driver_sql("PRAGMA journal_mode = WAL").all()
            )

    def _create(self, connection: sql.Connection) -> str:
        # Many processes may start at once; one makes the tables while the others wait.
        if self.name == "postgresql":
            connection.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtext('stateward'))")
        elif not connection.connection.driver_connection.in_transaction:  # type: ignore[union-attr]
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        if (found := _format(connection)) is not None:
            return found
        schema.metadata.create_all(connection)
        connection.execute(schema.meta.insert(), {"name": "format", "value": str(schema.FORMAT)})
        return str(schema.FORMAT)


def _format(connection: sql.Connection) -> str | None:
    if not sql.inspect(connection).has_table(schema.meta.name):
        return None
    found = connection.scalar(sql.select(schema.meta.c.value).where(schema.meta.c.name == "format"))
    return None if found is None else str(found)


def _engine_for(where: Any) -> sql.Engine:
    if isinstance(where, os.PathLike):
        where = sql.URL.create("sqlite", database=os.fspath(where))
    if not isinstance(where, str | sql.URL):
        raise TypeError(
            f"a store is a URL or a synchronous SQLAlchemy Engine, not {type(where).__name__}"
        )
    try:
        url = sql.make_url(where)
        if url.drivername in ("postgres", "postgresql", "postgresql+asyncpg"):
            url = url.set(drivername="postgresql+psycopg")
        if url.get_backend_name() == "postgresql":
            return sql.create_engine(url, isolation_level="READ COMMITTED")
        if url.get_backend_name() != "sqlite":
            raise StoreError(f"{url.get_backend_name()} is not supported as a store; {_EXAMPLES}")
        # One connection is all that the threads of a process need, for they take turns.
        arguments = {"check_same_thread": False, "timeout": 10}
        return sql.create_engine(
            url.set(drivername="sqlite"), poolclass=sql.StaticPool, connect_args=arguments
        )
    except (ArgumentError, ValueError):
        raise StoreError(f"the store is not a database URL; {_EXAMPLES}") from None
    except ImportError as error:
        raise StoreError(f"{error}; install stateward with its `postgres` extra") from None
