"""Follows one request: each database statement that it runs, and each line of the user's code.

Statements are seen through the interpreter's profiling hook, which reports every call of a driver.
So nothing is patched, and it does not matter who makes the call or when the connection was opened.
A context variable says whose request a thread is working on, for a framework may hand a request to
a thread of its own.
"""

import dis
import sys
import sysconfig
import threading
import traceback
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from pathlib import Path
from types import FrameType
from typing import Any

from .drivers import (
    C_METHODS,
    PSYCOPG_METHODS,
    DriverCall,
    DriverConnection,
    SqliteConnection,
    c_call,
    psycopg_call,
)

_STDLIB, _HOME = sysconfig.get_path("stdlib"), Path(__file__).parents[2]
_OURS = ("<", *(str(_HOME / folder) for folder in ("spec", "executor", "fuzzer")))
_GO_BETWEENS = (
    "django.db", "django.utils", "django.core", "django.shortcuts", "sqlalchemy", "sqlmodel",
    "flask_sqlalchemy", "psycopg", "peewee", "contextlib", "functools", "sqlite3",
    "stateward.executor.stores.cursors",
)  # fmt: skip
_HOUSEKEEPERS = ("sqlalchemy.pool.", "psycopg_pool.", "django.db.backends.base.base.connect")

current: ContextVar["Observer | None"] = ContextVar("observer", default=None)


@dataclass(eq=False)
class Statement:
    link: DriverConnection
    text: str
    ends: bool  # it is the driver's method that commits or rolls back
    place: str  # the file and line that asked for it
    cursor: Callable[[], Any] = lambda: None  # of SQLite, for as long as the application has it
    failed: bool = False
    leaves_open: bool = False  # its transaction
    waited: bool = False  # for a lock
    traced: list[str] = field(default_factory=list)  # what SQLite has begun to run for it

    @property
    def is_rollback(self) -> bool:
        return self.text.upper().startswith("ROLLBACK")


class Observer:
    """It only takes notes. A subclass pauses the request, or kills it, in the three hooks."""

    def __init__(self, follows_lines: bool) -> None:
        self.follows_lines = follows_lines
        self.needs_own_loop = False  # it is paused at statements, which would stop a shared one
        self.statements: list[Statement] = []
        self.running: Statement | None = None
        self.events = 0  # how far it has got
        self.namespace: Mapping[str, Any] = {}  # of the module that it is in
        # These two are held no longer than the call: a cursor that lives on may keep its lock.
        self._cursor: Any = None
        self._caller: FrameType | None = None

    def before(self, statement: Statement) -> None:
        self.statements.append(statement)

    def after(self, statement: Statement) -> None:
        pass

    def at_line(self, frame: FrameType) -> None:
        pass

    @property
    def links(self) -> list[DriverConnection]:
        return list({id(s.link.connection): s.link for s in self.statements}.values())

    @property
    def is_in_c(self) -> bool:
        return self._cursor is not None

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Follow what this thread does, and the tasks and threads to which it hands work."""
        token, profiler, tracer = current.set(self), sys.getprofile(), sys.gettrace()
        sys.setprofile(_profile)
        try:
            yield
        finally:
            current.reset(token)
            sys.settrace(tracer)
            sys.setprofile(profiler if callable(profiler) else None)

    def begin(self, call: DriverCall | None, frame: FrameType) -> None:
        if call is None or (call.ends and not call.link.in_transaction):
            return
        if not call.ends and any(_keeps_house(each) for each, _ in traceback.walk_stack(frame)):
            return
        statement = Statement(call.link, call.text, call.ends, _asker(frame))
        self.before(statement)
        if isinstance(call.link, SqliteConnection):
            _trace_sqlite(call.link, statement.traced.append)
            if call.cursor is not call.link.connection:
                statement.cursor = weakref.ref(call.cursor)
        self._cursor, self._caller, self.running = call.cursor, frame, statement

    def end(self, frame: FrameType, failed: bool) -> None:
        statement = self.running
        if statement is None or frame is not self._caller:
            return
        if isinstance(statement.link, SqliteConnection):
            _trace_sqlite(statement.link, None)
            begun = [text for text in statement.traced if text != "BEGIN "]  # sqlite3's own
            statement.text = next(iter(begun), statement.text or "(not run)")
        elif not statement.text:
            statement.text = (self._cursor.query or b"").decode(errors="replace")
        statement.failed = failed
        self._cursor = self._caller = self.running = None
        statement.leaves_open = statement.link.in_transaction
        self.after(statement)


@contextmanager
def in_new_threads() -> Iterator[None]:
    """A framework's pool of threads is started by some earlier request, which nobody follows."""
    before = threading.getprofile()
    threading.setprofile(_profile)
    try:
        yield
    finally:
        threading.setprofile(before)


def place_of(frame: FrameType) -> str:
    return f"{_short(frame.f_code.co_filename)}:{frame.f_lineno}"


def _profile(frame: FrameType, event: str, argument: Any) -> None:
    if (observer := current.get()) is None:
        return
    observer.events += 1
    observer.namespace = frame.f_globals
    try:
        if observer.running:
            if event in ("c_return", "c_exception") and observer.is_in_c:
                observer.end(frame, failed=event == "c_exception")
            elif event == "return" and not observer.is_in_c:
                last = dis.opname[frame.f_code.co_code[frame.f_lasti]]
                observer.end(frame, failed=not last.startswith("RETURN"))
        elif event == "c_call":
            if getattr(argument, "__name__", "") in C_METHODS:
                observer.begin(c_call(argument), frame)
        elif event == "call":
            if frame.f_code.co_qualname in PSYCOPG_METHODS:
                observer.begin(psycopg_call(frame), frame)
            elif observer.follows_lines and _is_theirs(frame.f_code.co_filename):
                sys.settrace(_trace)
                frame.f_trace = _trace
    except BaseException:
        # Python takes away a hook that raises. The tracing hook hears of it next, and undoes that.
        sys.settrace(_put_back)
        frame.f_trace = (frame.f_back or frame).f_trace = _put_back
        raise


def _put_back(*_: Any) -> None:
    sys.setprofile(_profile)


def _trace(frame: FrameType, event: str, _: Any) -> Any:
    if event == "call":
        return None  # `_profile` says which frames to follow
    if event == "line" and (observer := current.get()):
        observer.at_line(frame)
    return _trace


def _trace_sqlite(link: DriverConnection, callback: Any) -> None:
    with suppress(link.driver.Error):  # it is closed, or another thread's: the driver will say so
        link.connection.set_trace_callback(callback)


def _asker(frame: FrameType) -> str:
    """With its caller, for many an application has one function that runs all its statements."""
    frames = (each for each, _ in traceback.walk_stack(frame))
    asker, *callers = [*islice(filter(_is_no_go_between, frames), 2)] or [frame]
    for caller in callers:
        if caller.f_code.co_filename == asker.f_code.co_filename:
            return f"{place_of(asker)}, called from line {caller.f_lineno}"
    return place_of(asker)


def _keeps_house(frame: FrameType) -> bool:
    """What sets up or resets a connection is no part of a request and must not be cut short."""
    name = f"{frame.f_globals.get('__name__')}.{frame.f_code.co_name}"
    is_setting = name.startswith("sqlalchemy.") and name.endswith("_isolation_level")
    return is_setting or name.startswith(_HOUSEKEEPERS)


def _is_no_go_between(frame: FrameType) -> bool:
    module, file = frame.f_globals.get("__name__", ""), frame.f_code.co_filename
    return not (module.startswith(_GO_BETWEENS) or file.startswith("<"))


@cache
def _is_theirs(file: str) -> bool:
    return not file.startswith((_STDLIB, *_OURS)) and "site-packages" not in file


@cache
def _short(file: str) -> str:
    if "site-packages" in file:
        return file.rpartition("site-packages")[2][1:]
    return str(Path(*Path(file).parts[-2:]))
