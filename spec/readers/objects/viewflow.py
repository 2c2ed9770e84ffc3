"""The `State` slots and FSM fields of a class that uses viewflow.fsm."""

from enum import Enum
from typing import Any

from ...problems import Position
from ...tree import Reading
from .fields import ANY, FieldMethod, FieldMove, StateField, reading, unlisted
from .source import Source, defined_at


def read(kind: type, library: Any, position: Position) -> list[Reading]:
    members = {name: value for each in reversed(kind.__mro__) for name, value in vars(each).items()}
    field_kind = getattr(library, "FSMField", ())
    slots = {n: v for n, v in members.items() if isinstance(v, (library.State, field_kind))}
    source, readings = Source([kind], position), []
    for name, slot in slots.items():
        state = getattr(slot, "_state", slot)
        own = (
            n for n, v in members.items() if v is not slot and getattr(v, "_state", None) is state
        )
        tables = {each: list(getattr(kind, each).get_transitions()) for each in own}
        at = source.at(name)
        methods = [_method(each, moves, library, at) for each, moves in tables.items()]
        default = slot._default if slot is state else slot.get_default() or None
        choices = () if slot is state else slot.flatchoices
        labels: dict[str, str | None] = {_name(value): str(label) for value, label in choices}
        title = f"{kind.__name__}_{name}" if len(slots) > 1 else kind.__name__
        start = None if default is None else _name(default)
        methods.sort(key=lambda method: method.at)
        readings.append(reading(StateField(title, name, at, labels, start, methods), source))
    return readings


def _name(value: object) -> str:
    if isinstance(value, Enum):
        return value.value if isinstance(value.value, str) else value.name
    return str(value)


def _method(name: str, transitions: list[Any], library: Any, otherwise: Position) -> FieldMethod:
    method = FieldMethod(name, defined_at(transitions[0].func) or otherwise, {})
    for t in transitions:
        targets = getattr(t.target, "allowed_states", getattr(t.target, "states", [t.target]))
        if not targets:
            raise unlisted(name, method.at)
        is_marker = type(t.target) is type(library.State.ANY)  # it has no target
        names: list[str | None] = [None] if is_marker else [*map(_name, targets)]
        conditions = [
            vars(c)["name"] if type(c).__name__ == "ThisObject" else c for c in t.conditions
        ]
        source = ANY if t.source is library.State.ANY else _name(t.source)
        method.moves[source] = FieldMove(names, None, conditions)
    return method
