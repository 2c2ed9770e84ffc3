"""`stateward.http_target`: a running service as a target."""

import json
import re
import uuid
from collections.abc import Callable, Collection, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any
from urllib.parse import quote, urljoin, urlsplit

from ...executor.clock import Clock
from ...spec.model.definition import Spec
from ..naming import taken_apart, without_id
from ..options import Options
from ..run.calls import UnfitTargetError
from ..run.target import TargetRequest
from .base import Adapter, flat, require
from .wire import HttpReply, ServiceError, SocketWire, Wire

Field = str | Callable[[Any], Any]  # a dotted path in a JSON answer, or a function of that answer


@dataclass(frozen=True)
class HttpTarget(Adapter):
    """A service at `url`, in which each history gets a new instance.

    A route is `METHOD PATH`. Its path is below `url`, or from the root if it starts with `/`.
    """

    url: str
    _: KW_ONLY
    create: str | None = "PUT {id}"
    send: str = "POST {id}/events/{event}"
    read: str = "GET {id}"
    read_actions: str | None = None
    tick: str | None = None
    delete: str | None = None
    create_body: Callable[[str, dict[str, Any]], Any] = lambda _, data: data
    body: Callable[[TargetRequest], Any] = lambda request: request.payload
    id: Field | None = None
    state: Field = "state"
    version: Field | None = None
    actions: Field | None = None
    data: Field | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    actor: Callable[[str], Mapping[str, str]] = lambda by: {"Authorization": f"Bearer {by}-token"}
    owner: str | None = None
    key_header: str | None = "Idempotency-Key"
    seen_header: str | None = "If-Match"
    clock_header: str | None = None
    guards_header: str | None = None
    refusals: Collection[int] = (400, 401, 403, 409, 412, 422)
    states: Mapping[Any, str] = field(default_factory=dict)
    events: Mapping[str, str] = field(default_factory=dict)
    timeout: float = 30.0

    def __post_init__(self) -> None:
        url = urlsplit(self.url)
        if url.scheme not in ("http", "https") or not url.hostname:
            raise ValueError(f"`{self.url}` must start with http:// or https:// and a host")
        if "@" in url.netloc or url.query or url.fragment or "{" in url.path or url.port == 0:
            raise ValueError("give only a host, a port and a path; the routes add `{id}` to it")
        for route in (self.create, self.send, self.read, self.read_actions, self.tick, self.delete):
            if route is not None and not re.fullmatch(r"[A-Z]+( (?!\w*:?//)\S+)?", route):
                raise ValueError(f"`{route}` must be a method and a path, such as `GET {{id}}`")

    def fit(self, spec: Spec, options: Options) -> type:
        if options.crashes:
            raise UnfitTargetError(
                "a service in another process cannot be killed at a statement; "
                "if it is written in Python, give its application to `app_target`"
            )
        time = "name a `clock_header`, from which the service takes the time while it is tested"
        require(spec, time=None if self.clock_header else time, guards=None)
        return self.target_class(spec, "http_target", HttpInstance)

    def target_class(self, spec: Spec, name: str, base: type) -> type:
        guards = "name a `guards_header`, from which the service takes their verdicts"
        require(spec, time=None, guards=None if self.guards_header else guards)
        for event, own in self.events.items():
            machine = spec.machines.get(event.partition(".")[0])
            if machine and machine.many and "{child}" not in own:
                raise UnfitTargetError(
                    f"`{machine.name}` has many instances, so the service's name for `{event}` "
                    f"needs a place for the id, as in `{machine.name}/{{child}}/{own}`"
                )
        how = replace(self, owner=self.owner or next(iter(spec.actors), None))
        given = {"tick": self.tick, "actions": self.actions or self.read_actions, "data": self.data}
        absent = {member: None for member, option in given.items() if not option}
        return type(name, (base,), {"how": how, **absent})


http_target = HttpTarget


class HttpInstance:
    how: HttpTarget

    def __init__(self, clock: Clock, data: dict[str, Any] | None = None) -> None:
        how = self.how
        self._clock, self._wire, self._id = clock, self.connect(), uuid.uuid4().hex
        self._guards: Mapping[str, bool] = {}  # the last verdicts: a read may fire a deadline
        self._last: HttpReply | None = None
        try:
            if how.create:
                made = self._ask(how.create, how.create_body(self._id, data or {}))
                self._id = str(_pick(made, how.id, "id")) if how.id else self._id
            has_version = how.version or self._read().etag
        except BaseException:
            self._wire.close()
            raise
        self.version = self._version if has_version else None

    def connect(self) -> Wire:
        return SocketWire(self.how.url, self.how.timeout)

    def send(self, request: TargetRequest) -> bool:
        how, seen = self.how, request.seen
        child, refusals = taken_apart(request.event)[1], how.refusals
        event = how.events.get(
            request.event, how.events.get(without_id(request.event), request.event)
        )
        request = replace(request, event=event.replace("{child}", child) if child else event)
        if child:  # the usual answer for an id that does not exist
            refusals = (*refusals, 404)
        if seen is not None and (how.version or isinstance(seen, int)):  # it is not an ETag yet
            seen = f'"{seen}"' if how.seen_header == "If-Match" else str(seen)
        self._guards, self._last = request.guards, None
        extra = {how.key_header: request.key, how.seen_header: seen}
        route = how.send.replace("{event}", quote(request.event, safe="/" if child else ""))
        return self._ask(route, how.body(request), request, extra, refusals).ok

    def tick(self, guards: Mapping[str, bool] | None = None) -> None:
        assert self.how.tick
        self._guards, self._last = guards or {}, None
        self._ask(self.how.tick)

    def state(self) -> list[Any]:
        found = flat(_pick(self._read(), self.how.state, "state"))
        return [s if isinstance(s, dict) else self._state_named(s) for s in found]

    def actions(self) -> Any:
        how = self.how
        reply = self._ask(how.read_actions) if how.read_actions else self._read()
        return _pick(reply, how.actions, "actions") if how.actions else reply.json()

    def data(self) -> Any:
        assert self.how.data
        return _pick(self._read(), self.how.data, "data")

    def close(self) -> None:
        try:
            if self.how.delete:
                self._ask(self.how.delete)
        finally:
            self._wire.close()

    def _state_named(self, value: Any) -> Any:
        states, rest = self.how.states, taken_apart(str(value))[2]
        if value in states or rest == str(value):
            return states.get(value, value)
        return f"{value.removesuffix(rest)}{states.get(rest, rest)}"

    def _version(self) -> Any:
        reply, version = self._read(), self.how.version
        return _pick(reply, version, "version") if version else reply.etag

    def _read(self) -> HttpReply:
        self._last = self._last or self._ask(self.how.read)
        return self._last

    def _ask(
        self,
        route: str,
        body: Any = None,
        request: TargetRequest | None = None,
        extra: Mapping[str | None, str | None] | None = None,
        refusals: Collection[int] = (),
    ) -> HttpReply:
        how, (method, _, path) = self.how, route.partition(" ")
        path = path.replace("{id}", quote(self._id, safe=""))
        base, by = urlsplit(how.url).path, (request and request.by) or how.owner
        path = urljoin(base.rstrip("/") + "/", path) if path else base or "/"
        optional = {
            how.clock_header: repr(self._clock.now()),
            how.guards_header: json.dumps(request.guards if request else self._guards),
            **(extra or {}),
        }
        headers = {name: value for name, value in optional.items() if name and value is not None}
        headers = {**how.headers, **(how.actor(by) if by else {}), **headers}
        return self._wire.ask(method, path, headers, body, refusals)


def _pick(reply: HttpReply, where: Field, option: str) -> Any:
    found = reply.json()
    if callable(where):
        return where(found)
    for name in where.split("."):
        if not isinstance(found, dict) or name not in found:
            raise ServiceError(
                f"{reply.request} gave no `{where}`: {reply.text[:200]}; set `{option}=`"
            )
        found = found[name]
    return found
