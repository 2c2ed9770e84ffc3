"""A transaction that is already open on a connection: the caller's, or one that we lend out."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import sqlalchemy as sql
from sqlalchemy.exc import SQLAlchemyError

from ..errors import StoreError
from .cursors import Cursor, Driver
from .engines import schema_of

LENT = "stateward.lent"  # in the `info` of a connection on which we have begun a transaction
_AUTOCOMMIT = (
    "the connection is in autocommit mode, so there is no transaction to join; "
    "give it another `isolation_level`, or leave `connection` out"
)


class Link:
    def __init__(self, cursor: Cursor, connection: Any) -> None:
        self.cursor = cursor
        self.connection = connection  # as the application's guards and `on_step` get it
        self.thread: int | None = threading.get_ident()  # None once it is over

    def after_commit(self, callback: Callable[[], object]) -> None:
        """Call it then, where the connection can tell."""

    @contextmanager
    def part(self) -> Iterator["Link"]:
        """A part of the transaction, which an error undoes."""
        self.cursor.run("SAVEPOINT stateward")
        try:
            yield Link(self.cursor, self.connection)
            self.cursor.run("RELEASE SAVEPOINT stateward")
        except BaseException:
            with suppress(StoreError):  # there may be no transaction left
                self.cursor.run("ROLLBACK TO SAVEPOINT stateward")
                self.cursor.run("RELEASE SAVEPOINT stateward")
            raise


class _SqliteLink(Link):
    """The driver begins no transaction for a savepoint, whose release would then commit."""

    @contextmanager
    def part(self) -> Iterator[Link]:
        if not self.connection.connection.driver_connection.in_transaction:
            self.cursor.run("BEGIN IMMEDIATE")
        with super().part() as link:
            yield link


def link_to(given: Any, vendor: str, store: Driver) -> Link:
    """`given` is the caller's connection or session, and `store` the way to the store's own."""
    if is_django(given):
        from .django import DjangoLink, wrapper_of

        connection = wrapper_of(given)
        _check_same(connection.vendor, None, vendor, store.schema)
        return DjangoLink(connection, store.shown)
    try:
        return _alchemy_link(_connection_of(given), vendor, store)
    except SQLAlchemyError as error:
        raise store.failure(error) from error


def is_django(given: Any) -> bool:
    """Without importing Django for those who do not use it."""
    base = sys.modules.get("django.db.backends.base.base")
    proxies = sys.modules.get("django.utils.connection")
    kinds = getattr(base, "BaseDatabaseWrapper", ()), getattr(proxies, "ConnectionProxy", ())
    return isinstance(given, kinds)


def _connection_of(given: Any) -> sql.Connection:
    if isinstance(given, sql.Connection):
        return given
    from sqlalchemy.orm import Session, scoped_session

    if isinstance(given, Session | scoped_session):
        given.flush()  # so that guards and `on_step` find the rows that were added to it
        return given.connection()
    kind = type(given).__name__
    if hasattr(given, "run_sync"):
        raise TypeError(f"an {kind} is for the async methods, such as `asend` and `acreate`")
    raise TypeError(
        f"`connection` must be a SQLAlchemy Connection or Session, or Django's, not {kind}"
    )


def _alchemy_link(connection: sql.Connection, vendor: str, store: Driver) -> Link:
    dialect = connection.dialect
    _check_same(dialect.name, schema_of(connection), vendor, store.schema)
    if not connection.in_transaction():
        connection.begin()  # as its first statement would, so that its `commit` takes effect
    raw: Any = connection.connection.dbapi_connection
    if vendor == "sqlite":
        raw = connection.connection.driver_connection
        if not raw.in_transaction and (raw.isolation_level is None or _autocommits(raw)):
            raise ValueError(_AUTOCOMMIT)
    elif _autocommits(raw) and not connection.info.get(LENT):
        raise ValueError(_AUTOCOMMIT)
    errors = dialect.loaded_dbapi.Error, SQLAlchemyError, UnicodeError
    unprepared = store.unprepared and dialect.driver == "psycopg" and not dialect.is_async
    driver = Driver(store.shown, dialect.paramstyle, store.schema, errors, unprepared=unprepared)
    cursor = Cursor(connection.connection.cursor(), driver)
    return (_SqliteLink if vendor == "sqlite" else Link)(cursor, connection)


def _autocommits(raw: Any) -> bool:
    return getattr(raw, "autocommit", False) is True


def _check_same(vendor: str, schema: str | None, own_vendor: str, own_schema: str | None) -> None:
    if vendor != own_vendor:
        raise ValueError(f"the connection is to {vendor}, and the store is in {own_vendor}")
    if schema != own_schema:
        theirs, ours = (f"`{name}`" if name else "none" for name in (schema, own_schema))
        raise ValueError(
            f"the connection's `schema_translate_map` gives the schema {theirs}, and the store's "
            f"{ours}; make an executor for each schema, on an engine with that map"
        )
