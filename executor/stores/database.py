"""Transactions on SQLite and PostgreSQL, and what to do when one fails.

SQLAlchemy lends the connections. Statements go straight to the driver, because its own work on
each costs more than SQLite's.
"""

import os
import random
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from typing import Any, TypeVar

import sqlalchemy as sql
from sqlalchemy.exc import SQLAlchemyError

from ..errors import StoreError
from .engines import engine_for, shown

T = TypeVar("T")

PATIENCE = 120.0  # seconds that a call waits for a database that is busy
_BUSY = ("database is locked", "database table is locked", "database schema is locked")
_TRY_AGAIN = ("40001", "40P01")  # PostgreSQL rolled back for a serialisation failure or a deadlock
_BEGIN = {"sqlite": "BEGIN IMMEDIATE", "postgresql": "BEGIN ISOLATION LEVEL READ COMMITTED"}


class Cursor:
    """Takes statements with `?` for each value, whatever the driver."""

    def __init__(self, cursor: Any, mark: str) -> None:
        self._cursor, self._mark = cursor, mark

    def run(self, statement: str, values: Sequence[Any] = ()) -> Any:
        self._cursor.execute(statement.replace("?", self._mark), values)
        return self._cursor


class Database:
    def __init__(self, where: Any) -> None:
        self.owned, self._engine = not isinstance(where, sql.Engine), engine_for(where)
        self.dialect, self.shown = self._engine.dialect, shown(self._engine.url)
        self._errors = (self.dialect.loaded_dbapi.Error, SQLAlchemyError)
        self._mark = "?" if self.dialect.name == "sqlite" else "%s"
        self._pid, self._turn = os.getpid(), self._new_turn()
        self._keeps = self.owned and self.dialect.name == "sqlite"  # its one connection, unreturned
        self._kept: Any = None

    def read(self, statement: str, values: Sequence[Any] = ()) -> list[Any]:
        return self._patiently(lambda cursor: list(cursor.run(statement, values).fetchall()), False)

    def write(self, work: Callable[[Cursor], T]) -> T:
        """One transaction. It is tried again only when it is known to have been rolled back."""
        return self._patiently(work, True)

    def use_log(self) -> None:
        """Put a SQLite file in write-ahead mode, where readers do not wait for the writer."""
        if self.read("PRAGMA journal_mode = WAL") != [("memory",)]:
            _files.add(self)

    def close(self) -> None:
        if self.owned:
            with self._turn:
                self._disconnect()

    def _disconnect(self) -> None:
        if self._kept:
            self._kept.close()
            self._kept = None
        self._engine.dispose()

    def _new_turn(self) -> AbstractContextManager[object]:
        """SQLite has one writer, and threads queue for it better than they poll."""
        return threading.Lock() if self.dialect.name == "sqlite" else nullcontext()

    def _patiently(self, work: Callable[[Cursor], T], atomic: bool) -> T:
        if self._pid != os.getpid():  # after a fork, the parent's connections are not ours
            self._pid, self._turn = os.getpid(), self._new_turn()
            if not self._keeps:
                self._engine.dispose(close=False)
        give_up = time.monotonic() + PATIENCE
        while True:
            try:
                with self._turn:
                    return self._attempt(work, atomic)
            except self._errors as failure:
                error = getattr(failure, "orig", failure)
                cause = str(error).strip()
                code = getattr(error, "sqlstate", None) or getattr(error, "pgcode", None)
                again = isinstance(error, _DroppedError) or code in _TRY_AGAIN
                if not (again or cause.startswith(_BUSY)) or time.monotonic() > give_up:
                    raise StoreError(f"cannot use the store {self.shown}: {cause}") from failure
                time.sleep(random.random() / 50)

    def _attempt(self, work: Callable[[Cursor], T], atomic: bool) -> T:
        # Only a full Connection sets an application's connection to autocommit, and back again.
        lent = self._kept or (self._engine.raw_connection if self.owned else self._engine.connect)()
        connection = lent.connection if isinstance(lent, sql.Connection) else lent
        committing = False
        try:
            cursor = Cursor(connection.cursor(), self._mark)
            if atomic:
                cursor.run(_BEGIN[self.dialect.name])
            result = work(cursor)
            if committing := atomic:
                cursor.run("COMMIT")
            return result
        except BaseException as error:
            if isinstance(error, self.dialect.loaded_dbapi.Error) and self.dialect.is_disconnect(
                error, connection.dbapi_connection, None
            ):
                lent.invalidate()
                if not committing:
                    raise _DroppedError(str(error)) from error
            elif atomic:
                with suppress(*self._errors):  # there may be no transaction left
                    connection.cursor().execute("ROLLBACK")
            raise
        finally:
            if self._keeps and connection.is_valid:
                self._kept = lent
            else:
                self._kept = None
                lent.close()


class _DroppedError(SQLAlchemyError):
    """The connection was lost before any commit, as each pooled one is after a restart."""


# A child that inherits an open SQLite file believes it holds its parent's locks, and can lose
# commits for it. So the files are closed over a fork; they open again when they are next used.
_files: weakref.WeakSet[Database] = weakref.WeakSet()
_forking = ExitStack()
_one_fork = threading.Lock()


def _close_files() -> None:
    _one_fork.acquire()
    for database in list(_files):
        _forking.enter_context(database._turn)
        database._disconnect()


def _free_files() -> None:
    _forking.close()
    _one_fork.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_close_files, after_in_parent=_free_files, after_in_child=_free_files
    )
