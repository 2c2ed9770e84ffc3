"""Statements for whatever driver, and its errors as ours.

Statements go straight to the driver, because SQLAlchemy's own work on each costs more than
SQLite's. They are written with `?` for each value, and with no schema.
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple

from ..errors import BusyError, StepError, StoreError, UnreachableError

_TABLE = re.compile(r"\bstateward_[a-z]+\b")
_BUSY = ("database is locked", "database table is locked", "database schema is locked")
_TRY_AGAIN = ("40001", "40P01")  # PostgreSQL rolled back for a serialisation failure or a deadlock
_LOCK_TIMEOUT, _NO_TABLE, _NO_SUCH_CHARACTER, _ABORTED = "55P03", "42P01", "22P05", "25P02"

_OWN_LOCK = "if the transaction that holds it is your own, pass its `connection`"
ONE_THREAD = (
    "an engine for SQLite in memory serves one thread, and async calls and workers use others; "
    'pass the URL "sqlite://" itself, or make the engine with poolclass=StaticPool and '
    'connect_args={"check_same_thread": False}'
)
NOT_UTF8 = "the database cannot hold this text; stateward needs one with ENCODING 'UTF8'"


class RolledBackError(StoreError):
    """Nothing was written, and the same transaction may well succeed if it is tried again."""


class DroppedError(UnreachableError):
    """The connection was lost, as each pooled one is after a restart."""


class Driver(NamedTuple):
    shown: str  # the store, for messages
    style: str  # of its placeholders, as in PEP 249
    schema: str | None
    errors: tuple[type[BaseException], ...]
    is_disconnect: Callable[[Any], bool] = lambda error: False
    unprepared: bool = False  # psycopg must not prepare statements

    def failure(self, error: BaseException) -> StoreError:
        original = getattr(error, "orig", None) or error
        cause, code = str(original).strip(), sqlstate(error)
        kind = StoreError
        if is_rolled_back(error):
            kind = RolledBackError
        elif cause.startswith(_BUSY):
            kind, cause = RolledBackError, f"{cause}; {_OWN_LOCK}"
        elif code == _LOCK_TIMEOUT:
            kind, cause = BusyError, f"the instance has been locked for too long; {_OWN_LOCK}"
        elif code == _NO_SUCH_CHARACTER or isinstance(error, UnicodeError):
            kind, cause = StepError, f"{NOT_UTF8}: {cause}"
        elif code == _ABORTED:
            kind, cause = (
                StepError,
                "an earlier statement of this transaction has failed; do not catch its error",
            )
        elif code == _NO_TABLE or cause.startswith("no such table: stateward_"):
            cause += "; a connection must be to the same database and schema as the store"
        elif "created in a thread" in cause:
            cause = ONE_THREAD
        elif self.is_disconnect(error):
            kind = DroppedError
        return kind(f"cannot use the store {self.shown}: {cause}")


class Cursor:
    __slots__ = ("_cursor", "_driver")

    def __init__(self, cursor: Any, driver: Driver) -> None:
        self._cursor, self._driver = cursor, driver

    def run(self, statement: str, values: Sequence[Any] = ()) -> Any:
        driver = self._driver
        statement = _spelled(statement, driver.style, driver.schema)
        try:
            if driver.unprepared:
                self._cursor.execute(statement, values, prepare=False)
            else:
                self._cursor.execute(statement, values)
        except driver.errors as error:
            raise driver.failure(error) from error
        return self._cursor

    def rows(self, statement: str, values: Sequence[Any] = ()) -> list[Any]:
        cursor = self.run(statement, values)
        try:
            return list(cursor.fetchall())
        except self._driver.errors as error:
            raise self._driver.failure(error) from error


def sqlstate(error: BaseException) -> str | None:
    """PostgreSQL's code for an error, which SQLAlchemy and Django each wrap in their own way."""
    for one in (error, getattr(error, "orig", None), error.__cause__):
        if code := getattr(one, "sqlstate", None) or getattr(one, "pgcode", None):
            return str(code)
    return None


def is_rolled_back(error: BaseException) -> bool:
    return isinstance(error, RolledBackError) or sqlstate(error) in _TRY_AGAIN


@lru_cache(1024)
def _spelled(statement: str, style: str, schema: str | None) -> str:
    if style == "numeric_dollar":
        numbers = count(1)
        statement = re.sub(r"\?", lambda _: f"${next(numbers)}", statement)
    elif style != "qmark":
        statement, schema = statement.replace("?", "%s"), schema and schema.replace("%", "%%")
    if not schema:
        return statement
    quoted = schema.replace('"', '""')
    return _TABLE.sub(lambda table: f'"{quoted}".{table[0]}', statement)
