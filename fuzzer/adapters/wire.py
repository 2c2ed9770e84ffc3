"""JSON over HTTP to one origin. It follows no redirect and uses no proxy."""

import json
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


class Wire:
    """Keeps its connections open. Each thread takes one for itself."""

    def __init__(self, url: str, timeout: float) -> None:
        self._url, self._timeout = urlsplit(url), timeout
        self._idle: list[HTTPConnection] = []

    def ask(
        self,
        method: str,
        path: str,
        headers: Mapping[str, str],
        body: Any = None,
        refusals: Collection[int] = (),
    ) -> HttpReply:
        url, content = self._url, None if body is None else json.dumps(json_value(body)).encode()
        headers = {**({"Content-Type": "application/json"} if content else {}), **headers}
        try:
            connection = self._idle.pop()
        except IndexError:
            kind = HTTPSConnection if url.scheme == "https" else HTTPConnection
            connection = kind(url.netloc, timeout=self._timeout)
        request = f"{method} {url.scheme}://{url.netloc}{path}"
        try:
            connection.request(method, path, content, headers)
            response = connection.getresponse()
            text = response.read().decode(errors="replace")
        except BaseException as error:
            connection.close()
            if isinstance(error, OSError | HTTPException):
                raise ServiceError(f"{request} got no answer: {error}") from None
            raise
        self._idle.append(connection)
        status = response.status
        if status // 100 != 2 and status not in refusals:
            moved = f"a redirect to {response.getheader('Location')}, which is not followed"
            detail = moved if status // 100 == 3 else " ".join(text.split())[:200]
            raise ServiceError(f"{request} answered {status}: {detail or response.reason}")
        return HttpReply(request, status not in refusals, response.getheader("ETag"), text)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()
