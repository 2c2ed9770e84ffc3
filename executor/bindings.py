"""The application's functions for a definition's actions and guards."""

import asyncio
import inspect
import warnings
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextvars import ContextVar
from typing import Any

from ..spec.model import Machine, Spec
from ..spec.problems import suggest
from .results import Context

Function = Callable[[Context], Any]

# Set while a worker thread does the blocking part of a call that came from this loop.
calling_loop: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("loop", default=None)


class Bindings:
    def __init__(
        self, spec: Spec, actions: Mapping[str, Function], guards: Mapping[str, Function]
    ) -> None:
        self._actions = _bind(spec, "action", actions, lambda machine: machine.actions)
        self._guards = _bind(spec, "guard", guards, lambda machine: machine.guards)
        declared = ((m, name) for m in spec.machines.values() for name in m.guards)
        if missing := [
            spec.qualified(m, n) for m, n in declared if (m.name, n) not in self._guards
        ]:
            example = ", ".join(f"{name!r}: FUNCTION" for name in missing)
            raise ValueError(f"every declared guard needs a function; pass guards={{{example}}}")

    def action(self, machine: str, name: str) -> Function | None:
        return self._actions.get((machine, name))

    def ask(self, name: str, context: Context) -> bool:
        verdict = self._guards[context.machine, name](context)
        if not inspect.isawaitable(verdict):
            return bool(verdict)
        if running_loop():
            getattr(verdict, "close", bool)()
            raise TypeError(
                f"the guard `{name}` is async: inside a loop use asend, acreate and atick"
            )
        if loop := calling_loop.get():
            return bool(asyncio.run_coroutine_threadsafe(awaited(verdict), loop).result())
        return bool(asyncio.run(awaited(verdict)))


def running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


async def awaited(pending: Awaitable[Any]) -> Any:
    return await pending


def _bind(
    spec: Spec, what: str, given: Mapping[str, Function], names: Callable[[Machine], Iterable[str]]
) -> dict[tuple[str, str], Function]:
    """`machine.name` binds a function for one machine, and a bare name for all."""
    bound, known = {}, set()
    for machine in spec.machines.values():
        for name in names(machine):
            known |= {name, full := f"{machine.name}.{name}"}
            if (function := given.get(full, given.get(name))) is not None:
                bound[machine.name, name] = function
    for name, function in given.items():
        if not callable(function):
            raise TypeError(
                f"the {what} `{name}` must be a function, not {type(function).__name__}"
            )
        if name not in known:
            message = f"`{spec.name}` has no {what} `{name}`; {suggest(name, known)}"
            warnings.warn(message.rstrip("; "), stacklevel=4)
    return bound
