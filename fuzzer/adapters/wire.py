"""JSON over HTTP to one origin. It follows no redirect and uses no proxy."""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from ...spec.printing import json_value


class ServiceError(Exception):
    """The service gave no answer, or one that is neither a success nor a refusal."""

    __module__ = "builtins"  # so that a report gives its bare name


class HttpReply(NamedTuple):
    request: str
    ok: bool
    etag: str | None
    text: str

    def json(self) -> Any:
        try:
            return json.loads(self.text)
        except ValueError:
            raise ServiceError(f"{self.request} gave no JSON: {self.text[:200]!r}") from None


class RawReply(NamedTuple):
    status: int
    reason: str
    etag: str | None
    location: str | None
    content: bytes


class Wire(ABC):
    def __init__(self, origin: str) -> None:
        self._origin = origin

    def ask(
        self,
        method: str,
        path: str,
        headers: Mapping[str, str],
        body: Any = None,
        refusals: Collection[int] = (),
    ) -> HttpReply:
        content = None if body is None else json.dumps(json_value(body)).encode()
        headers = {**({"Content-Type": "application/json"} if content else {}), **headers}
        request, reply = (
            f"{method} {self._origin}{path}",
            self.exchange(method, path, headers, content),
        )
        status, text = reply.status, reply.content.decode(errors="replace")
        if status // 100 != 2 and status not in refusals:
            moved = f"a redirect to {reply.location}, which is not followed"
            detail = moved if status // 100 == 3 else " ".join(text.split())[:200]
            raise ServiceError(f"{request} answered {status}: {detail or reply.reason}")
        return HttpReply(request, status not in refusals, reply.etag, text)

    @abstractmethod
    def exchange(
        self, method: str, path: str, headers: Mapping[str, str], content: bytes | None
    ) -> RawReply: ...

    @abstractmethod
    def close(self) -> None: ...


class SocketWire(Wire):
    """Keeps its connections open. Each thread takes one for itself."""

    def __init__(self, url: str, timeout: float) -> None:
        self._url, self._timeout = urlsplit(url), timeout
        self._idle: list[HTTPConnection] = []
        super().__init__(f"{self._url.scheme}://{self._url.netloc}")

    def exchange(
        self, method: str, path: str, headers: Mapping[str, str], content: bytes | None
    ) -> RawReply:
        try:
            connection = self._idle.pop()
        except IndexError:
            kind = HTTPSConnection if self._url.scheme == "https" else HTTPConnection
            connection = kind(self._url.netloc, timeout=self._timeout)
        try:
            connection.request(method, path, content, headers)
            response = connection.getresponse()
            answer = response.read()
        except BaseException as error:
            connection.close()
            if isinstance(error, OSError | HTTPException):
                raise ServiceError(
                    f"{method} {self._origin}{path} got no answer: {error}"
                ) from None
            raise
        self._idle.append(connection)
        etag, location = response.getheader("ETag"), response.getheader("Location")
        return RawReply(response.status, response.reason, etag, location, answer)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()
