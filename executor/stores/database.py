"""Transactions on SQLite and PostgreSQL, and what to do when one fails.

A statement goes to the `Link` that is open in this context, if there is one: the caller's
transaction, or one of ours that a guard or `on_step` is using. So a call to the executor from
there sees what they see, and cannot wait for their locks. Otherwise it gets a connection from the
source, and is tried again if it is known to have been rolled back.
"""

import random
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from types import MappingProxyType
from typing import Any, Protocol, TypeVar

from ..errors import PATIENCE, StoreError, UnreachableError
from .cursors import Cursor, Driver, DroppedError, RolledBackError
from .links import Link, is_django, link_to
from .pools import EngineSource

T = TypeVar("T")

_links: ContextVar[Mapping["Database", Link]] = ContextVar("links", default=MappingProxyType({}))


class ConnectionSource(Protocol):
    vendor: str  # sqlite or postgresql
    driver: Driver
    owned: bool
    is_django: bool

    def ambient(self) -> Link | None:
        """The transaction that its connection is in anyway."""

    def is_in_transaction(self) -> bool: ...

    def cursor(self) -> AbstractContextManager[Cursor]: ...

    def transaction(self, lend: bool) -> AbstractContextManager[Link]: ...

    def close(self) -> None: ...


class Database:
    def __init__(self, where: Any) -> None:
        self.source: ConnectionSource
        if is_django(where):
            from .django import DjangoSource

            self.source = DjangoSource(where)
        else:
            self.source = EngineSource(where)
        self.is_postgres, self.shown = self.source.vendor == "postgresql", self.source.driver.shown

    def link(self) -> Link | None:
        link = _links.get().get(self)
        return link if link and link.thread == threading.get_ident() else self.source.ambient()

    def is_joined(self) -> bool:
        """Whether somebody else decides if what is written now is committed."""
        link = _links.get().get(self)
        return (
            bool(link and link.thread == threading.get_ident()) or self.source.is_in_transaction()
        )

    def joined(self, connection: Any) -> AbstractContextManager[Link]:
        return self._using(link_to(connection, self.source.vendor, self.source.driver))

    def read(self, statement: str, values: Sequence[Any] = ()) -> list[Any]:
        if link := self.link():
            return link.cursor.rows(statement, values)

        def attempt() -> list[Any]:
            with self.source.cursor() as cursor:
                return cursor.rows(statement, values)

        return patiently(attempt)

    def write(self, work: Callable[[Cursor], T], patience: float = PATIENCE) -> T:
        """All of `work` or none. It waits `patience` seconds for a row that is locked."""
        if link := self.link():
            with link.part() as part:
                return work(part.cursor)

        def attempt() -> T:
            with self.source.transaction(False) as own:
                self._limit_waits(own, patience)
                return work(own.cursor)

        return patiently(attempt)

    def write_once(self, statement: str, values: Sequence[Any]) -> bool:
        """One statement that can take effect only once, and gives a row if it has.

        That is why it may be sent again after a connection has dropped.
        """
        dropped: list[DroppedError] = []

        def attempt() -> bool:
            try:
                with self.source.cursor() as cursor:
                    written = bool(cursor.rows(statement, values))
            except DroppedError as error:
                dropped.append(error)
                raise
            if dropped and not written:  # by the first try, or by somebody else
                raise UnreachableError(str(dropped[0])) from dropped[0].__cause__
            return written

        return patiently(attempt)

    @contextmanager
    def lending(self, patience: float) -> Iterator[Link]:
        """A transaction, or a part of the one that is open, in which the application joins."""
        outer = self.link()
        with outer.part() if outer else self.source.transaction(True) as link, self._using(link):
            if not outer:
                self._limit_waits(link, patience)
            yield link

    def close(self) -> None:
        self.source.close()

    def _limit_waits(self, link: Link, seconds: float) -> None:
        if self.is_postgres:
            link.cursor.run("SELECT set_config('lock_timeout', ?, true)", [milliseconds(seconds)])

    @contextmanager
    def _using(self, link: Link) -> Iterator[Link]:
        before = _links.get()
        _links.set({**before, self: link})
        try:
            yield link
        finally:
            link.thread = None  # a task that was started meanwhile has a copy of the context
            _links.set(before)


def milliseconds(seconds: float) -> str:
    return str(max(1, round(seconds * 1000)))


def patiently(attempt: Callable[[], T]) -> T:
    give_up = time.monotonic() + PATIENCE
    while True:
        try:
            return attempt()
        except (RolledBackError, DroppedError) as error:
            if time.monotonic() > give_up:  # so that no caller starts waiting all over again
                kind = UnreachableError if isinstance(error, DroppedError) else StoreError
                raise kind(str(error)) from error.__cause__
            time.sleep(random.random() / 50)
