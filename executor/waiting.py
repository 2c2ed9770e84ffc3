"""Between the blocking executor and `async` code, in both directions."""

import asyncio
import contextvars
import inspect
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary, WeakValueDictionary

from .errors import CancelledActionError

T = TypeVar("T")
Waiter = Callable[[Awaitable[Any]], Any]

_LANES = 32  # calls of one loop that use the store at once
_LANES_EACH = 2  # of those, for one instance, which may be locked
_MOST_THREADS = 10_000

# How blocking code in this context gets the result of an `async` function.
_waiter: contextvars.ContextVar[Waiter | None] = contextvars.ContextVar("waiter", default=None)
_connection: contextvars.ContextVar[Any] = contextvars.ContextVar("connection", default=None)


def running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


def wait_for(pending: Awaitable[T], what: str = "a function") -> T:
    waiter = _waiter.get()
    if waiter is None and running_loop():
        getattr(pending, "close", bool)()
        raise TypeError(f"{what} is async: inside a loop use asend, acreate and atick")
    token = _waiter.set(None)  # it is not for the awaited code
    try:
        result: T = waiter(pending) if waiter else asyncio.run(awaited(pending))
    finally:
        _waiter.reset(token)
    return result


def call(function: Callable[[T], Any], argument: T) -> Any:
    result = function(argument)
    return wait_for(result) if inspect.isawaitable(result) else result


async def awaited(pending: Awaitable[T]) -> T:
    """If what it waits for is cancelled, and not the task itself, that is its failure."""
    try:
        return await pending
    except asyncio.CancelledError as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        raise CancelledActionError("something that it waited for was cancelled") from error


def wait_on(loop: asyncio.AbstractEventLoop) -> None:
    """From now on, this thread has its `async` functions run by `loop`."""
    _waiter.set(partial(_on_loop, loop))


def _on_loop(loop: asyncio.AbstractEventLoop, pending: Awaitable[T]) -> T:
    async def outcome() -> tuple[Any, BaseException | None]:
        try:
            return await awaited(pending), None
        except (SystemExit, KeyboardInterrupt) as error:  # in a task, these would stop the loop
            return None, error

    result, error = asyncio.run_coroutine_threadsafe(outcome(), loop).result()
    if error:
        raise error
    return cast(T, result)


class _Lanes:
    """Threads for the store's work. One that waits for an `async` guard gives up its lane.

    So a guard may itself wait for a thread, or for another call to the executor.
    """

    def __init__(self) -> None:
        self.threads = ThreadPoolExecutor(_MOST_THREADS, "stateward")
        self.all = asyncio.Semaphore(_LANES)
        self.each: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    @asynccontextmanager
    async def taken(self, id: str) -> AsyncIterator[Callable[[Awaitable[T]], Awaitable[T]]]:
        """Gives a way to wait for something outside the lane."""
        own, held = self.each.setdefault(id, asyncio.Semaphore(_LANES_EACH)), []
        is_over = False

        async def take() -> None:
            for lane in (own, self.all):
                await lane.acquire()
                held.append(lane)

        def leave() -> None:
            while held:
                held.pop().release()

        async def outside(pending: Awaitable[T]) -> T:
            leave()
            result = await pending
            await take()
            if is_over:  # the caller was cancelled, and its thread goes on alone
                leave()
            return result

        try:
            await take()
            yield outside
        finally:
            is_over = True
            leave()


_lanes: WeakKeyDictionary[asyncio.AbstractEventLoop, _Lanes] = WeakKeyDictionary()


async def in_thread(function: Callable[[], T], id: str = "") -> T:
    """Work of the store's on the instance `id`. Its `async` guards run on this loop."""
    loop = asyncio.get_running_loop()
    if (lanes := _lanes.get(loop)) is None:
        for closed in [other for other in list(_lanes) if other.is_closed()]:
            _lanes.pop(closed, None)
        lanes = _lanes[loop] = _Lanes()
    async with lanes.taken(id) as outside:
        context = contextvars.copy_context()
        context.run(_waiter.set, lambda pending: _on_loop(loop, outside(pending)))
        return await loop.run_in_executor(lanes.threads, context.run, function)


async def action_in_thread(function: Callable[[], T]) -> T:
    """In one of the loop's own threads. It takes no lane, for it may be slow."""
    loop = asyncio.get_running_loop()

    def run() -> T:
        wait_on(loop)
        return function()

    return await awaited(asyncio.to_thread(run))


async def on_connection(connection: Any, function: Callable[[Any], T]) -> T:
    """`function` of the synchronous side of an AsyncConnection or AsyncSession."""
    from sqlalchemy.ext.asyncio import AsyncConnection, AsyncSession, async_scoped_session
    from sqlalchemy.util import await_only

    if isinstance(connection, async_scoped_session):
        connection = connection()
    if not isinstance(connection, AsyncConnection | AsyncSession):
        raise TypeError(
            f"an async method takes an AsyncConnection or AsyncSession, not "
            f"{type(connection).__name__}; use the plain method, in the thread of the transaction"
        )
    waiter, given = _waiter.set(await_only), _connection.set(connection)
    try:
        return await connection.run_sync(function)
    finally:
        _waiter.reset(waiter)
        _connection.reset(given)


def async_connection(guard: str) -> Callable[[], Any]:
    """`context.connection` for an `async` guard: the caller's own."""
    connection = _connection.get()

    def connect() -> Any:
        if connection is None:
            raise TypeError(
                f"the guard `{guard}` is async, and this call has no async `connection`; "
                "make it a plain function, which always gets a synchronous one"
            )
        return connection

    return connect
