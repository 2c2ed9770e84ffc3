"""The database transaction around one attempt at a step, for guards and `on_step` to join."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Self

from .cursors import is_rolled_back
from .database import Database, patiently
from .links import Link

_LOCK = "SELECT 1 FROM stateward_instances WHERE definition = ? AND id = ? FOR NO KEY UPDATE"
_LOCK_FILE = "UPDATE stateward_meta SET value = value WHERE 0"


class _UnusedError(Exception):
    """Takes the way of an error out of the transaction, which undoes it."""


class SqlUnit:
    """It begins only when its connection is asked for, so most steps hold no lock.

    Its instance is locked before anything of the application's, so that all take their locks in
    one order. Unless it is committed, it is undone. If the database has undone a transaction of
    our own, as after a deadlock, the `with` ends quietly, and the attempt counts as a lost race.
    """

    def __init__(self, database: Database, which: tuple[str, str], patience: float) -> None:
        self._database, self._which, self._patience = database, which, patience
        self._stack: ExitStack | None = None
        self._is_own = False
        self.link: Link | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if stack := self._stack:
            self._stack, cause = None, error or _UnusedError()
            stack.__exit__(type(cause), cause, cause.__traceback__)
        self.link = None
        return self._is_own and error is not None and is_rolled_back(error)

    def for_guard(self) -> Callable[[], Any]:
        """What gives a guard its connection. Django's ORM would use that without asking."""
        if self._database.source.is_django:
            self.open()
        return lambda: self.open().connection

    def open(self) -> Link:
        if self.link is None:
            is_own = self._database.link() is None
            self.link = patiently(self._begin) if is_own else self._begin()
            self._is_own = is_own
        return self.link

    def commit(self) -> None:
        if stack := self._stack:
            self._stack = None
            stack.close()

    def _begin(self) -> Link:
        with ExitStack() as stack:
            link = stack.enter_context(self._database.lending(self._patience))
            if self._database.is_postgres:
                link.cursor.run(_LOCK, self._which)
            else:
                link.cursor.run(_LOCK_FILE)
            self._stack = stack.pop_all()
        return link
