"""Django's connection, as a store or as the caller's transaction. Only its users import this."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import django.db
from django.db import transaction

from ..errors import StoreError, UnreachableError
from .cursors import Cursor, Driver
from .engines import check_supported
from .links import Link


def wrapper_of(given: Any) -> Any:
    """`django.db.connection` only stands for this thread's connection."""
    return django.db.connections[given.alias]


def _driver(shown: str) -> Driver:
    return Driver(shown, "format", None, (django.db.Error,))


class DjangoLink(Link):
    def __init__(self, connection: Any, shown: str) -> None:
        self._driver = _driver(shown)
        try:
            super().__init__(Cursor(connection.cursor(), self._driver), connection)
        except django.db.Error as error:
            raise UnreachableError(str(self._driver.failure(error))) from error

    def after_commit(self, callback: Callable[[], object]) -> None:
        if self.connection.in_atomic_block:
            self.connection.on_commit(callback)

    @contextmanager
    def part(self) -> Iterator[Link]:
        """Through `atomic`, which keeps the callbacks of `on_commit` in step."""
        theirs = None
        try:
            with transaction.atomic(self.connection.alias):
                try:
                    yield DjangoLink(self.connection, self._driver.shown)
                except BaseException as error:
                    theirs = error
                    raise
        except django.db.Error as error:
            if error is theirs:
                raise
            raise self._driver.failure(error) from error


class DjangoSource:
    """Each thread uses Django's connection for that thread, and so the ORM's transaction."""

    is_django = True
    owned = False

    def __init__(self, given: Any) -> None:
        self._given, self.vendor = given, str(given.vendor)
        check_supported(self.vendor)
        self.driver = _driver(f"`{given.alias}` of Django")

    def ambient(self) -> Link | None:
        connection = wrapper_of(self._given)
        is_open = connection.in_atomic_block or (
            connection.connection and not connection.autocommit
        )
        return DjangoLink(connection, self.driver.shown) if is_open else None

    def is_in_transaction(self) -> bool:
        """That of a `TestCase` never commits, so it does not count, as for a durable `atomic`."""
        blocks = wrapper_of(self._given).atomic_blocks
        if blocks:
            return not all(getattr(block, "_from_testcase", False) for block in blocks)
        return self.ambient() is not None

    @contextmanager
    def cursor(self) -> Iterator[Cursor]:
        with self._link() as link:
            yield link.cursor

    @contextmanager
    def transaction(self, lend: bool) -> Iterator[Link]:
        with self._link() as link, link.part() as part:
            yield part

    def close(self) -> None:
        pass

    @contextmanager
    def _link(self) -> Iterator[Link]:
        """Django replaces a broken connection between requests, and a worker has none."""
        connection = wrapper_of(self._given)
        try:
            yield DjangoLink(connection, self.driver.shown)
        except StoreError as error:
            if connection.connection is not None and connection.is_usable():
                raise
            with suppress(django.db.Error):
                connection.close()
            raise UnreachableError(str(error)) from error.__cause__
