"""The application's class, and what each of its members may return."""

import inspect
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import Enum
from typing import Any

from ...executor.clock import FakeClock
from ...spec.model.definition import Domain, Value
from ...spec.model.script import Script
from ...spec.problems import suggest
from ..generate.vocabulary import Vocabulary
from ..naming import with_id
from .calls import Caller, UnfitTargetError


@dataclass(frozen=True)
class TargetRequest:
    event: str
    by: str | None
    key: str | None
    seen: Any
    payload: dict[str, Value]
    guards: dict[str, bool]


def accepts(function: Any, name: str) -> bool:
    try:
        return name in inspect.signature(function).parameters
    except (TypeError, ValueError):
        return False


class SystemTime:
    """Sets what `time.time`, `datetime.now` and all that is built on them say, until `stop`."""

    def __init__(self, now: float) -> None:
        import time_machine

        self._travel = time_machine.travel(now, tick=False)
        self.move_to, self.stop = self._travel.start().move_to, self._travel.stop


class Target:
    """One instance of the application's class, for one history."""

    def __init__(
        self, factory: Callable[..., Any], script: Script, vocabulary: Vocabulary, call: Caller
    ) -> None:
        self._start, self.call, self._clock = vocabulary.start, call, FakeClock(vocabulary.start)
        self._vocabulary, self._repeats = vocabulary, 0
        self._system_time: SystemTime | None = None
        extra: dict[str, Any] = {"data": dict(script.data)} if script.data else {}
        if not script.relay:
            extra["relay"] = False
        name, clock = getattr(factory, "__name__", "the target"), _clock_for(factory, self._clock)
        try:
            inspect.signature(factory).bind(*clock, **extra)
        except TypeError as error:
            needed = ", ".join((*["clock"] * len(clock), *(f"{key}=..." for key in extra)))
            message = f"`{name}` must be callable as {name}({needed}): {error}"
            raise UnfitTargetError(message) from None
        except ValueError:  # it has no signature to look at
            pass
        if not clock:
            self._system_time = SystemTime(self._start)
        try:
            made = f"{name}({'clock' if clock else ''})"
            self.object = call(made, lambda: factory(*clock, **extra))
            for method in ("send", "state"):
                if not callable(getattr(self.object, method, None)):
                    raise UnfitTargetError(f"`{name}` needs a method `{method}`")
        except BaseException:
            self._free_time()
            raise
        self.is_async = inspect.iscoroutinefunction(self.object.send)
        refusals = getattr(self.object, "refusals", None) or ()
        self._refusals = (refusals,) if isinstance(refusals, type) else tuple(refusals)

    def has(self, member: str) -> bool:
        return getattr(self.object, member, None) is not None

    def move_clock(self, at: float) -> None:
        self._clock.advance(max(self._start + at - self._clock.now(), 0))
        if self._system_time:
            self._system_time.move_to(self._clock.now())

    def attempt(self, request: TargetRequest | None, guards: Mapping[str, bool]) -> Any:
        """Send a request or tick, unwatched. Whether it was ok, or an awaitable of that."""
        try:
            if request:
                result = self.object.send(request)
            elif guards and accepts(self.object.tick, "guards"):
                result = self.object.tick(guards=dict(guards))
            else:
                result = self.object.tick()
        except self._refusals:
            return False
        return self._later(result) if inspect.isawaitable(result) else _is_ok(result)

    def state(self) -> list[str]:
        found = self.call("state()", self.object.state)
        if isinstance(found, Iterable) and not isinstance(found, str | bytes | Enum):
            return [_name(state) for state in found]
        return [_name(found)]

    def actions(self) -> tuple[list[str] | None, tuple[str, ...]]:
        """All that count, and those that have run again under an old key since the last look."""
        if not self.has("actions"):
            return None, ()
        found, names, repeats, keys = self._read("actions"), list[str](), list[str](), set()
        for action in self.call("actions()", lambda: list(found)):
            is_pair = isinstance(action, tuple | list) and len(action) == 2
            name, key = (_name(action[0]), action[1]) if is_pair else (_name(action), None)
            is_repeat = key is not None and (name, repr(key)) in keys
            (repeats if is_repeat else names).append(name)
            keys.add((name, repr(key)))
        fresh, self._repeats = repeats[self._repeats :], len(repeats)
        return names, tuple(dict.fromkeys(fresh))

    def data(self) -> dict[str, Value]:
        """Only a method counts: many a target keeps its inputs under this name."""
        if not callable(getattr(self.object, "data", None)):
            return {}
        found = self.call("data()", self.object.data)
        if not isinstance(found, Mapping):
            kind = type(found).__name__
            raise UnfitTargetError(f"data() must give a dict of variables, and gave a `{kind}`")
        return {name: _value(value, self._domain(str(name))) for name, value in found.items()}

    def restart(self) -> None:
        if self.has("restart"):
            self.call("restart()", self.object.restart)

    def version(self) -> Any:
        return self._read("version")

    def close(self) -> None:
        try:
            if self.has("close"):
                self.call("close()", self.object.close)
        finally:
            self._free_time()

    def _domain(self, name: str) -> Domain:
        if (domain := self._vocabulary.domain(name)) is not None:
            return domain
        known = [with_id(each, self._vocabulary.charts.many) for each in self._vocabulary.domains]
        near = suggest(name, known, "" if known else "it has none")
        message = f"data() gave `{name}`, which is no variable of the definition; {near}"
        raise UnfitTargetError(message)

    def _free_time(self) -> None:
        if self._system_time:
            self._system_time.stop()

    def _read(self, member: str) -> Any:
        found = getattr(self.object, member)
        return self.call(f"{member}()", found) if callable(found) else found

    async def _later(self, pending: Awaitable[Any]) -> bool:
        try:
            return _is_ok(await pending)
        except self._refusals:
            return False


def _clock_for(factory: Callable[..., Any], clock: FakeClock) -> tuple[FakeClock, ...]:
    """No argument, for a target that has no place for one: it reads the system's clock."""
    try:
        parameters = inspect.signature(factory).parameters.values()
    except ValueError:
        return (clock,)
    places = [p.name for p in parameters if p.kind not in (p.KEYWORD_ONLY, p.VAR_KEYWORD)]
    return () if places in ([], ["data"]) and not accepts(factory, "clock") else (clock,)


def _value(value: Any, domain: Domain) -> Value:
    """As the definition would hold it."""
    if isinstance(value, Enum):
        return value.value if value.value in domain else value.name
    if isinstance(value, datetime):
        return value.timestamp()
    is_inexact = domain.kind == "decimal" and isinstance(value, float)
    return domain.taken(repr(value) if is_inexact else value)


def _is_ok(result: object) -> bool:
    return result is not False and getattr(result, "ok", True) is not False


def _name(value: object) -> str:
    if isinstance(value, Enum):
        return value.value if isinstance(value.value, str) else value.name
    return str(value)
