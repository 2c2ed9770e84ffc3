"""Connections from a SQLAlchemy engine: ours, or the application's."""

import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import sqlalchemy as sql
from sqlalchemy.exc import SQLAlchemyError

from ..errors import PATIENCE, BusyError, StoreError, UnreachableError
from .cursors import NOT_UTF8, ONE_THREAD, Cursor, Driver, DroppedError
from .engines import engine_for, schema_of, shown
from .links import LENT, Link

_MOST_IDLE = 10
_BEGIN = {"sqlite": "BEGIN IMMEDIATE", "postgresql": "BEGIN ISOLATION LEVEL READ COMMITTED"}


class EngineSource:
    is_django = False

    def __init__(self, where: Any) -> None:
        self.owned, self.engine = not isinstance(where, sql.Engine), engine_for(where)
        dialect = self.engine.dialect
        self.vendor = dialect.name
        self.driver = Driver(
            shown(self.engine.url),
            dialect.paramstyle,
            schema_of(self.engine),
            (dialect.loaded_dbapi.Error, SQLAlchemyError, UnicodeError),
            lambda error: dialect.is_disconnect(error, None, None) or _is_broken(error),
        )
        self._pid, self.turn = os.getpid(), self._new_turn()
        # Connections of our own engine, each with a cursor. Its pool takes a tenth of a request.
        self._idle: list[tuple[Any, Cursor]] = []
        by_thread = isinstance(self.engine.pool, sql.SingletonThreadPool)
        in_memory = self.engine.url.database in (None, "", ":memory:")
        self._thread = threading.get_ident() if by_thread and in_memory else None
        if dialect.driver == "psycopg":
            self.driver = self.driver._replace(unprepared=True)
            self.driver = self.driver._replace(unprepared=self._is_behind_a_pooler())
            self._idle = [(lent, Cursor(lent.cursor(), self.driver)) for lent, _ in self._idle]

    def ambient(self) -> None:
        return None

    def is_in_transaction(self) -> bool:
        return False

    def cursor(self) -> "_Loan":
        return _Loan(self, False)

    @contextmanager
    def transaction(self, lend: bool) -> Iterator[Link]:
        """With `lend`, the link has a connection for the application's own statements."""
        with (loan := _Loan(self, lend)) as cursor:
            if lend:
                loan.lent.begin()  # so that a Session on it joins in, and commits nothing
                loan.lent.info[LENT] = True
                if getattr(loan.raw, "in_transaction", False):  # the engine's own `begin` event
                    cursor.run("ROLLBACK")
            try:
                cursor.run(_BEGIN[self.vendor])
                yield Link(cursor, loan.lent)
                try:
                    cursor.run("COMMIT")
                except DroppedError as error:  # it may have happened, so it must not be tried again
                    raise UnreachableError(str(error)) from error.__cause__
            except BaseException:
                with suppress(StoreError):  # there may be no transaction left
                    cursor.run("ROLLBACK")
                raise
            finally:
                if lend and not loan.lent.invalidated and not loan.lent.closed:
                    del loan.lent.info[LENT]

    def use_log(self) -> None:
        """Put a SQLite file in write-ahead mode, where readers do not wait for the writer."""
        with self.cursor() as cursor:
            if cursor.rows("PRAGMA journal_mode = WAL") != [("memory",)]:
                _files.add(self)

    def close(self) -> None:
        if self.owned:
            with self.turn or ExitStack():
                self.disconnect()

    def disconnect(self) -> None:
        while self._idle:
            self._idle.pop()[0].close()
        self.engine.dispose()

    def borrow(self, whole: bool) -> tuple[Any, Cursor | None]:
        """Only a `whole` Connection sets an application's connection to autocommit, and back."""
        if self._pid != os.getpid():  # after a fork, the parent's connections are not ours
            self._pid, self.turn = os.getpid(), self._new_turn()
            if not (self.owned and self.vendor == "sqlite"):
                self._idle = []
                self.engine.dispose(close=False)
        if self._thread and self._thread != threading.get_ident():
            raise StoreError(f"cannot use the store {self.driver.shown}: {ONE_THREAD}")
        if self.turn and not self.turn.acquire(timeout=PATIENCE):
            raise BusyError(f"cannot use the store {self.driver.shown}: another thread keeps it")
        try:
            if not self.owned:
                return self.engine.connect().execution_options(isolation_level="AUTOCOMMIT"), None
            if whole:
                return self.engine.connect(), None
            try:
                return self._idle.pop()
            except IndexError:
                return self.engine.raw_connection(), None
        except BaseException as error:
            if self.turn:
                self.turn.release()
            if isinstance(error, self.driver.errors):
                failure = self.driver.failure(error)
                is_away = self.vendor == "postgresql"
                raise (UnreachableError(str(failure)) if is_away else failure) from error
            if isinstance(error, TypeError) and "bytes-like" in str(error):  # under SQL_ASCII
                raise StoreError(f"cannot use the store {self.driver.shown}: {NOT_UTF8}") from error
            raise

    def give_back(self, lent: Any, cursor: Cursor | None, is_broken: bool) -> None:
        """With a `cursor` it may be kept."""
        try:
            if is_broken:
                lent.invalidate()
            if cursor and not is_broken and len(self._idle) < _MOST_IDLE:
                self._idle.append((lent, cursor))
            else:
                lent.close()
        finally:
            if self.turn:
                self.turn.release()

    def _new_turn(self) -> "threading.Lock | None":
        """SQLite has one writer, and threads queue for it better than they poll."""
        return threading.Lock() if self.vendor == "sqlite" else None

    def _is_behind_a_pooler(self) -> bool:
        """One such as PgBouncer makes up the server's process id, and loses prepared statements."""
        try:
            with (loan := _Loan(self, False)) as cursor:
                return bool(
                    cursor.rows("SELECT pg_backend_pid()") != [(loan.raw.info.backend_pid,)]
                )
        except DroppedError:
            return True


class _Loan:
    """A connection for the length of a `with`. Every request takes two, so it is no generator."""

    __slots__ = ("_kept", "_source", "_was_manual", "_whole", "lent", "raw")
    raw: Any  # the driver's own connection

    def __init__(self, source: EngineSource, whole: bool) -> None:
        self._source, self._whole, self._was_manual = source, whole, False

    def __enter__(self) -> Cursor:
        source = self._source
        self.lent, self._kept = lent, cursor = source.borrow(self._whole)
        if cursor:
            self.raw = lent.dbapi_connection
            return cursor
        try:
            is_whole = isinstance(lent, sql.Connection)
            self.raw = (lent.connection if is_whole else lent).dbapi_connection
            # From Python 3.12 on, this setting of sqlite3 overrules the engine's isolation level.
            if source.vendor == "sqlite" and getattr(self.raw, "autocommit", None) is False:
                self.raw.autocommit = self._was_manual = True
            cursor = Cursor(self.raw.cursor(), source.driver)
            self._kept = None if is_whole else cursor
            return cursor
        except BaseException as error:
            is_drivers = isinstance(error, source.driver.errors)
            source.give_back(lent, None, is_drivers and source.vendor == "postgresql")
            if is_drivers:
                raise source.driver.failure(error) from error
            raise

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self._was_manual:
            self.raw.autocommit = False
        is_broken = error is not None and (
            isinstance(error, DroppedError) or bool(getattr(self.raw, "closed", False))
        )
        self._source.give_back(self.lent, None if error else self._kept, is_broken)


def _is_broken(error: BaseException) -> bool:
    """psycopg's dialect can tell only from the connection. A server that stops says class 57P."""
    code = getattr(error, "sqlstate", None) or getattr(error, "pgcode", None) or ""
    is_operational = type(error).__name__ in ("OperationalError", "InterfaceError")
    return code.startswith(("57P", "08")) or (
        not code and is_operational and type(error).__module__.startswith("psycopg")
    )


# A child that inherits an open SQLite file believes it holds its parent's locks, and can lose
# commits for it. So the files are closed over a fork; they open again when they are next used.
_files: weakref.WeakSet[EngineSource] = weakref.WeakSet()
_forking = ExitStack()
_one_fork = threading.Lock()


def _close_files() -> None:
    _one_fork.acquire()
    for source in list(_files):
        if source.turn:
            _forking.enter_context(source.turn)
        source.disconnect()


def _free_files() -> None:
    _forking.close()
    _one_fork.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_close_files, after_in_parent=_free_files, after_in_child=_free_files
    )
