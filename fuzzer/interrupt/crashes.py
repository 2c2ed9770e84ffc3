"""Kills a request at a chosen point, as the death of its process would.

The request is ended by an exception that `except Exception` does not catch. Its `finally` blocks do
run, so that the locks and pooled connections of this process come free. But its open transactions
are rolled back first, and no later statement reaches the database.
"""

import gc
import linecache
from contextlib import suppress
from types import FrameType
from typing import Literal, NamedTuple

from .drivers import SqliteConnection, django_connections
from .observer import Observer, Statement, place_of
from .sql import brief

_MOST_POINTS = 80  # in one request
# Python does not guard these lines: an exception there would skip the block's own clean-up.
_UNGUARDED = ("with ", "with(", "async with", "try:", "finally:")


class CrashPoint(NamedTuple):
    when: Literal["before", "after", "at"]  # a statement, or at a line
    number: int  # of that statement or line, from 1
    text: str
    place: str

    def __str__(self) -> str:
        if self.when == "at":
            return f"before `{self.text}` ({self.place})"
        return f"{self.when} `{brief(self.text)}` ({self.place})"


class Death(BaseException):
    """The process is gone."""


class DryRun(Observer):
    """Lets a request run, and notes where it could die."""

    def __init__(self, follows_lines: bool) -> None:
        super().__init__(follows_lines)
        self.at_statements: list[CrashPoint] = []
        self.at_lines: list[CrashPoint] = []

    def after(self, statement: Statement) -> None:
        if statement.is_rollback:
            return
        where = len(self.statements), statement.text, statement.place
        self.at_statements.append(CrashPoint("before", *where))
        is_read = statement.text.lstrip().upper().startswith("SELECT")
        if not (is_read or statement.failed or statement.leaves_open):  # it is for good
            self.at_statements.append(CrashPoint("after", *where))

    def at_line(self, frame: FrameType) -> None:
        if len(self.at_lines) < _MOST_POINTS and (source := _fatal_line(frame)) is not None:
            self.at_lines.append(CrashPoint("at", len(self.at_lines) + 1, source, place_of(frame)))

    @property
    def points(self) -> list[CrashPoint]:
        """With a database, what lasts changes only at statements, so the lines add nothing."""
        return self.at_statements[:_MOST_POINTS] or self.at_lines


class Killer(Observer):
    def __init__(self, point: CrashPoint) -> None:
        super().__init__(follows_lines=point.when == "at")
        self.point, self.is_dead, self._lines = point, False, 0
        self.in_memory = False  # whether its database is one that a real crash would lose
        self._dying: Statement | None = None

    def before(self, statement: Statement) -> None:
        if self.is_dead and not statement.ends:
            raise Death
        if self.is_dead:
            statement.link.drop()
        elif self.point[:2] == ("before", len(self.statements) + 1):
            self._die(statement)
            if not statement.ends:
                raise Death
            self._dying = statement  # it finds nothing to commit, but the driver must see it end
        else:
            super().before(statement)

    def after(self, statement: Statement) -> None:
        if not self.is_dead and self.point[:2] == ("after", len(self.statements)):
            self._die(statement)
            raise Death
        if statement is self._dying:
            raise Death

    def at_line(self, frame: FrameType) -> None:
        if not self.is_dead and _fatal_line(frame) is not None:
            self._lines += 1
            if self._lines == self.point.number:
                self._die()
                raise Death

    def clear_up(self) -> None:
        """Django holds work for after the commit, which it would do at the next one."""
        gc.collect(1)  # a pool gets back the connections that the request has left lying
        for connection in django_connections():
            if not connection.in_atomic_block:
                connection.rollback()

    def _die(self, *last: Statement) -> None:
        self.is_dead = True
        for statement in last:  # its values are not those of the dry run
            self.point = self.point._replace(text=statement.text or self.point.text)
        for statement in self.statements:  # one with unread rows holds a lock
            if cursor := statement.cursor():
                with suppress(statement.link.driver.Error):
                    cursor.close()
        for link in (*self.links, *(statement.link for statement in last)):
            link.drop()
            self.in_memory |= isinstance(link, SqliteConnection) and link.is_in_memory()


def _fatal_line(frame: FrameType) -> str | None:
    """The source of the line, if a request can be killed there."""
    source = linecache.getline(frame.f_code.co_filename, frame.f_lineno).strip()
    return None if source.startswith(_UNGUARDED) else source[:60]
