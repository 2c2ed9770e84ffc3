"""How each library takes an event, refuses one and tells its state.

A library is looked up among the loaded modules and never imported: if the object is one of its
own, it is there.
"""

import sys
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Protocol

from ..run.calls import UnfitTargetError
from .base import flat

Wait = Callable[[Any], Any]  # gives a result, awaited if need be


class Library(Protocol):
    def has(self, event: str) -> bool: ...

    def fire(self, event: str, arguments: Mapping[str, Any]) -> bool:
        """Whether a transition was taken."""

    def states(self) -> list[tuple[Any, ...]]:
        """For each active state, the ways in which it may be named."""


def recognise(thing: Any, wait: Wait) -> Library:
    held = [thing, *getattr(thing, "__dict__", {}).values()]
    if fsm := sys.modules.get("django_fsm"):
        fields = getattr(getattr(thing, "_meta", None), "fields", ())
        if fields := [field for field in fields if isinstance(field, fsm.FSMFieldMixin)]:
            return _DjangoFsm(thing, fields, wait)
    if library := sys.modules.get("statemachine"):
        for each in held:
            if isinstance(each, getattr(library, "StateChart", ())):
                return _StateMachine(each, wait)
    if library := sys.modules.get("transitions"):
        # A model need not hold its machine, but the methods that it was given are bound to it.
        owners = [getattr(each.func, "__self__", None) for each in held if type(each) is partial]
        for each in (thing, *owners, *held):
            if isinstance(each, library.Machine):
                models = [model for model in each.models if model is thing] or each.models
                if len(models) != 1:
                    raise UnfitTargetError(f"this machine has {len(models)} models; return one")
                return _TransitionsDriver(each, models[0], wait)
    raise UnfitTargetError(
        f"a `{type(thing).__name__}` is not a machine or model of transitions, "
        "python-statemachine 3 or django-fsm-2; write a target class for it"
    )


class _TransitionsDriver:
    def __init__(self, machine: Any, model: Any, wait: Wait) -> None:
        self._machine, self._model, self._wait = machine, model, wait

    def has(self, event: str) -> bool:
        return callable(getattr(self._model, event, None))

    def fire(self, event: str, arguments: Mapping[str, Any]) -> bool:
        """A queued machine returns True whatever happens, so the result says nothing."""
        taken: list[bool] = []
        callbacks = self._machine.before_state_change
        callbacks.append(note := lambda *_, **__: taken.append(True))
        try:
            self._wait(getattr(self._model, event)(**arguments))
        except sys.modules["transitions"].MachineError:
            if taken:  # it comes from a callback's own trigger
                raise
        finally:
            callbacks.remove(note)
        return bool(taken)

    def states(self) -> list[tuple[Any, ...]]:
        separator = getattr(self._machine.state_cls, "separator", ".")
        found = flat(getattr(self._model, self._machine.model_attribute))
        return [(state, str(state).replace(separator, ".")) for state in found]


class _StateMachine:
    def __init__(self, machine: Any, wait: Wait) -> None:
        self._machine, self._wait, self._listener = machine, wait, _Listener()
        wait(machine.activate_initial_state())  # an async machine does not start by itself
        machine.add_listener(self._listener)

    def has(self, event: str) -> bool:
        return any(known.match(event) for known in self._machine.events)

    def fire(self, event: str, arguments: Mapping[str, Any]) -> bool:
        """A StateChart drops an event in silence, so only a listener can tell."""
        self._listener.events.clear()
        try:
            self._wait(self._machine.send(event, **arguments))
        except self._machine.TransitionNotAllowed:
            if self._listener.events:  # it comes from a callback's own event
                raise
        return event in self._listener.events

    def states(self) -> list[tuple[Any, ...]]:
        return [(state.id, state.value) for state in self._machine.configuration]


class _Listener:
    def __init__(self) -> None:
        self.events: list[str] = []

    def before_transition(self, event: str) -> None:
        self.events.append(event)


class _DjangoFsm:
    def __init__(self, model: Any, fields: list[Any], wait: Wait) -> None:
        self._model, self._fields, self._wait = model, fields, wait

    def has(self, event: str) -> bool:
        return callable(getattr(self._model, event, None))

    def fire(self, event: str, arguments: Mapping[str, Any]) -> bool:
        try:
            self._wait(getattr(self._model, event)(**arguments))
        except sys.modules["django_fsm"].TransitionNotAllowed:
            return False
        return True

    def states(self) -> list[tuple[Any, ...]]:
        return [(field.get_state(self._model),) for field in self._fields]
