"""The application's functions for a definition's actions and guards."""

import inspect
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ..spec.model.definition import Machine, Spec
from ..spec.problems import suggest
from .results import Completion, Context, Task
from .waiting import async_connection, wait_for

Function = Callable[[Context], Any]


class Bindings:
    """With `workers`, even none, `agentic` and `human` actions are tasks. Without, they are not."""

    def __init__(
        self,
        spec: Spec,
        actions: Mapping[str, Function],
        guards: Mapping[str, Function],
        workers: Mapping[str, Any] | None = None,
        routes: Mapping[str, Function] | None = None,
    ) -> None:
        for what, given in (("actions", actions), ("guards", guards), ("workers", workers or {})):
            if not isinstance(given, Mapping):
                raise TypeError(
                    f"`{what}` must map names to functions, not be a {type(given).__name__}"
                )
        self.actions = _bind(spec, "action", actions, lambda machine: machine.actions)
        self._routes = _bind(spec, "action", routes or {}, lambda machine: machine.actions)
        self._workers = {name: _doer(name, worker) for name, worker in (workers or {}).items()}
        self._tasks = {
            (machine.name, name): action.actor or name
            for machine in spec.machines.values()
            for name, action in machine.actions.items()
            if (action.is_task and workers is not None) or (machine.name, name) in self._routes
        }
        unrouted = (who for task, who in self._tasks.items() if task not in self._routes)
        if absent := dict.fromkeys(who for who in unrouted if who not in self._workers):
            example = ", ".join(f"{name!r}: WORKER" for name in absent)
            raise ValueError(f"every task needs a worker or a route; pass workers={{{example}}}")
        self.performed = frozenset([*self.actions, *self._tasks])  # each machine and action
        self.assigns = bool(self._tasks)  # whether `assign` has to be asked
        self._guards = _bind(spec, "guard", guards, lambda machine: machine.guards)
        declared = ((m, name) for m in spec.machines.values() for name in m.guards)
        missing = [spec.qualified(m, n) for m, n in declared if (m.name, n) not in self._guards]
        if missing:
            example = ", ".join(f"{name!r}: FUNCTION" for name in missing)
            raise ValueError(f"every declared guard needs a function; pass guards={{{example}}}")

    def assign(self, name: str, context: Context) -> str | None:
        """The name of the worker for an action, if it is a task."""
        key = context.machine, name
        if key not in self._routes:
            return self._tasks.get(key)
        if not isinstance(who := self._routes[key](context), str) or who not in self._workers:
            fix = suggest(str(who), self._workers)
            raise ValueError(f"the route gave {who!r}, which is not the name of a worker; {fix}")
        return who

    def offer(self, task: Task) -> Any:
        return self._workers[task.worker](task)

    def completion(self, name: str, returned: Any) -> Completion:
        return returned if isinstance(returned, Completion) else Completion(returned)

    def ask(self, name: str, context: Context) -> bool:
        guard = self._guards[context.machine, name]
        if context._connect and inspect.iscoroutinefunction(guard):
            context._connect = async_connection(name)
        verdict = guard(context)
        if inspect.isawaitable(verdict):
            return bool(wait_for(verdict, f"the guard `{name}`"))
        return bool(verdict)


def _doer(name: str, worker: Any) -> Callable[[Task], Any]:
    do: Callable[[Task], Any] = getattr(worker, "do", worker)
    if isinstance(worker, type) or not callable(do):
        raise TypeError(f"the worker `{name}` must be a function, or an object with a method `do`")
    return do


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
            kind = type(function).__name__
            raise TypeError(f"the {what} `{name}` must be a function, not {kind}")
        if name not in known:
            message = f"`{spec.name}` has no {what} `{name}`; {suggest(name, known)}"
            warnings.warn(message.rstrip("; "), stacklevel=4)
    return bound
