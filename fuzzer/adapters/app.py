"""`stateward.app_target`: a WSGI or ASGI application, called in this process."""

import asyncio
import inspect
import threading
from collections.abc import Callable, Coroutine, Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import httpx2
from asgi_lifespan import LifespanManager, LifespanNotSupported

from ...executor.clock import SystemClock
from ...spec.model.definition import Spec
from ..interrupt.observer import current
from ..options import Options
from .base import Adapter
from .http import HttpInstance, HttpTarget
from .wire import RawReply, Wire

T = TypeVar("T")

_ORIGIN = "http://localhost"  # only a name in the request: no socket is opened


@dataclass(frozen=True)
class AppTarget(Adapter):
    app: Callable[..., Any]
    restart: Callable[[], Any] | None
    http: HttpTarget

    def fit(self, spec: Spec, options: Options) -> type:
        base = type("app", (_AppInstance,), {"target": self})
        return self.http.target_class(spec, "app_target", base)


def app_target(
    app: Callable[..., Any],
    path: str = "/",
    *,
    restart: Callable[[], Any] | None = None,
    **options: Any,
) -> AppTarget:
    """The routes are below `path`, and the options are those of `http_target`.

    The application reads the system's clock, which is set for it. `restart` follows each crash.
    """
    if not callable(app):
        kind = type(app).__name__
        raise TypeError(
            f"give a WSGI or ASGI application, not a `{kind}`; a URL is for `http_target`"
        )
    if not path.startswith("/"):
        raise ValueError(f"`{path}` must be a path that starts with /, such as /orders")
    return AppTarget(app, restart, HttpTarget(_ORIGIN + path, **options))


class _AppInstance(HttpInstance):
    target: AppTarget

    def __init__(self, data: dict[str, Any] | None = None) -> None:
        super().__init__(SystemClock(), data)

    def connect(self) -> Wire:
        app = self.target.app
        is_asgi = any(map(inspect.iscoroutinefunction, (app, type(app).__call__)))
        return _AsgiWire(app) if is_asgi else _WsgiWire(app)

    def restart(self) -> Any:
        self._wire.close()
        self._wire = self.connect()
        return self.target.restart and self.target.restart()


class _WsgiWire(Wire):
    def __init__(self, app: Callable[..., Any]) -> None:
        super().__init__("")
        self._transport = httpx2.WSGITransport(app)

    def exchange(
        self, method: str, path: str, headers: Mapping[str, str], content: bytes | None
    ) -> RawReply:
        response = self._transport.handle_request(_request(method, path, headers, content))
        try:
            return _reply(response, response.read())
        finally:
            response.close()

    def close(self) -> None:
        self._transport.close()


class _AsgiWire(Wire):
    """One loop, in a thread of its own, runs the lifespan and the requests, as in a server."""

    def __init__(self, app: Callable[..., Any]) -> None:
        super().__init__("")
        self._loop, self._lifespan = asyncio.new_event_loop(), AsyncExitStack()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()
        try:
            self._transport = httpx2.ASGITransport(self._run(self._start(app)))
        except BaseException:
            self.close()
            raise

    def exchange(
        self, method: str, path: str, headers: Mapping[str, str], content: bytes | None
    ) -> RawReply:
        async def ask() -> RawReply:
            request = _request(method, path, headers, content)
            response = await self._transport.handle_async_request(request)
            return _reply(response, await response.aread())

        observer = current.get()  # two racing requests are then as in two processes of a server
        return asyncio.run(ask()) if observer and observer.needs_own_loop else self._run(ask())

    def close(self) -> None:
        if self._loop.is_closed():
            return
        try:
            self._run(self._lifespan.aclose())
        finally:
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join(1)

    async def _start(self, app: Callable[..., Any]) -> Callable[..., Any]:
        with suppress(LifespanNotSupported):
            manager = LifespanManager(app, startup_timeout=None, shutdown_timeout=None)
            return (await self._lifespan.enter_async_context(manager)).app
        return app

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.get_loop().run_forever()

    def _run(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()


def _request(
    method: str, path: str, headers: Mapping[str, str], content: bytes | None
) -> httpx2.Request:
    return httpx2.Request(method, _ORIGIN + path, headers=headers, content=content)


def _reply(response: httpx2.Response, content: bytes) -> RawReply:
    etag, location = response.headers.get("ETag"), response.headers.get("Location")
    return RawReply(response.status_code, response.reason_phrase, etag, location, content)
