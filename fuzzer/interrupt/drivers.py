"""The database drivers: which of their calls is a statement, and what a connection is doing.

Every ORM ends in one of these calls, so it needs no support of its own. A driver is looked up
among the loaded modules and never imported.
"""

import sys
from abc import ABC, abstractmethod
from contextlib import suppress
from types import FrameType
from typing import Any, NamedTuple

_ENDS = {"commit": "COMMIT", "rollback": "ROLLBACK", "__exit__": "COMMIT"}
C_METHODS = frozenset({"execute", "executemany", "executescript", *_ENDS})
PSYCOPG_METHODS = frozenset(
    {
        "Cursor.execute", "Cursor.executemany", "ServerCursor.execute",
        "Connection.commit", "Connection.rollback", "Transaction.__exit__",
    }
)  # fmt: skip


class Onlookers:
    """Our own connections, through which PostgreSQL tells who waits for whom."""

    def __init__(self) -> None:
        self._open: dict[str, Any] = {}

    def blockers(self, driver: Any, info: Any, dsn: str) -> list[int]:
        with suppress(driver.Error):  # then the wait is known only by its length
            if dsn not in self._open:
                self._open[dsn] = driver.connect(dsn, password=info.password or None)
                self._open[dsn].autocommit = True
            with self._open[dsn].cursor() as cursor:
                cursor.execute("SELECT pg_blocking_pids(%s)", [info.backend_pid])
                return list(cursor.fetchone()[0])
        return []

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()


class DriverConnection(ABC):
    """A connection of the application's."""

    def __init__(self, connection: Any, driver: Any) -> None:
        self.connection, self.driver = connection, driver

    @property
    def in_transaction(self) -> bool:
        with suppress(self.driver.Error):  # it is closed
            return self._in_transaction()
        return False

    def drop(self) -> None:
        """Undo what the database would undo if the process died."""
        with suppress(self.driver.Error):
            self._drop()

    @abstractmethod
    def _in_transaction(self) -> bool: ...

    @abstractmethod
    def _drop(self) -> None: ...


class SqliteConnection(DriverConnection):
    def is_in_memory(self) -> bool:
        with suppress(self.driver.Error):
            return not self.connection.execute("PRAGMA database_list").fetchall()[0][2]
        return False

    def _in_transaction(self) -> bool:
        return bool(self.connection.in_transaction)

    def _drop(self) -> None:
        if self.connection.in_transaction:
            self.connection.execute("ROLLBACK")


class PostgresConnection(DriverConnection):
    """Of psycopg or psycopg2."""

    @property
    def pid(self) -> int:
        with suppress(self.driver.Error):
            return int(self.connection.info.backend_pid)
        return 0

    def blockers(self, onlookers: Onlookers) -> list[int]:
        """The server's processes that hold a lock for which this connection waits."""
        with suppress(self.driver.Error):
            info = self.connection.info
            dsn = info.dsn if hasattr(info, "dsn") else self.connection.dsn
            return onlookers.blockers(self.driver, info, dsn)
        return []

    def _in_transaction(self) -> bool:
        return bool(self.connection.info.transaction_status)

    def _drop(self) -> None:
        undo = "ROLLBACK; SELECT pg_advisory_unlock_all()"
        if hasattr(self.connection, "pgconn"):  # psycopg allows no rollback inside its blocks
            self.connection.pgconn.exec_(undo.encode())
        else:
            self.connection.cursor().execute(undo)
            self.connection.rollback()


class DriverCall(NamedTuple):
    link: DriverConnection
    text: str  # empty where the driver, which is written in C, tells it only afterwards
    ends: bool  # it is the method that commits or rolls back
    cursor: Any = None


def c_call(method: Any) -> DriverCall | None:
    """For a method of sqlite3 or psycopg2 that is about to be called."""
    owner, ends = method.__self__, method.__name__ in _ENDS
    sqlite, postgres = sys.modules.get("sqlite3"), sys.modules.get("psycopg2")
    link: DriverConnection
    if sqlite and isinstance(owner, sqlite.Connection):
        link = SqliteConnection(owner, sqlite)
    elif sqlite and isinstance(owner, sqlite.Cursor):
        link = SqliteConnection(owner.connection, sqlite)
    elif postgres and isinstance(owner, postgres.extensions.connection):
        link = PostgresConnection(owner, postgres)
    elif postgres and isinstance(owner, postgres.extensions.cursor) and not ends:
        link = PostgresConnection(owner.connection, postgres)
    else:
        return None
    return DriverCall(link, _ENDS.get(method.__name__, ""), ends, owner)


def psycopg_call(frame: FrameType) -> DriverCall | None:
    """For a frame of one of `PSYCOPG_METHODS` that has just begun."""
    if not frame.f_globals.get("__name__", "").startswith("psycopg."):
        return None
    driver, given, name = sys.modules["psycopg"], frame.f_locals, frame.f_code.co_name
    connection = getattr(given["self"], "connection", given["self"])
    link = PostgresConnection(connection, driver)
    if name == "__exit__" and given["exc_val"]:
        return DriverCall(link, "ROLLBACK", True)
    if name == "__exit__" and given["self"].savepoint_name:
        return DriverCall(link, "RELEASE SAVEPOINT", True)
    if name in _ENDS:
        return DriverCall(link, _ENDS[name], True)
    try:
        text = driver.ClientCursor(connection).mogrify(given["query"], given.get("params"))
    except (driver.Error, TypeError, ValueError):  # the driver is about to say so itself
        text = str(given["query"])
    return DriverCall(link, text, False)


def django_connections() -> list[Any]:
    """Those that this thread has open."""
    django = sys.modules.get("django.db")
    if django is None or not sys.modules["django.conf"].settings.configured:
        return []
    return [each for each in django.connections.all(initialized_only=True) if each.connection]
