"""The FSM fields of a django-fsm-2 model."""

from enum import Enum
from typing import Any

from ...problems import Position
from ...tree import Reading
from .fields import FieldMethod, FieldMove, StateField, reading, unlisted
from .source import Source, defined_at


def read(model: Any, fields: list[Any], position: Position) -> list[Reading]:
    source = Source([model], position)
    names = [f"{model.__name__}_{f.name}" if fields[1:] else model.__name__ for f in fields]
    return [_machine(model, f, name, source) for f, name in zip(fields, names, strict=True)]


def _name(value: object) -> str:
    return str(value.value if isinstance(value, Enum) else value)


def _machine(model: Any, field: Any, name: str, source: Source) -> Reading:
    at, methods = source.at(field.name), []
    for event, method in _methods(model, field).items():
        where = defined_at(method) or at
        moves = {_name(s): _move(t, where) for s, t in method._django_fsm.transitions.items()}
        methods.append(FieldMethod(event, where, moves))
    labels: dict[str, str | None] = {_name(value): str(text) for value, text in field.flatchoices}
    # A callable default is the user's code, and may need the database.
    is_constant = field.has_default() and not callable(field.default) and field.default is not None
    start = _name(field.default) if is_constant else None
    return reading(StateField(name, field.name, at, labels, start, methods), source)


def _methods(model: Any, field: Any) -> dict[str, Any]:
    """A field's transition methods, in the order of the source."""
    if (methods := field.transitions.get(model)) is None:  # an abstract model is never prepared
        members = {k: v for kind in reversed(model.__mro__) for k, v in vars(kind).items()}
        owners = {k: v._django_fsm.field for k, v in members.items() if hasattr(v, "_django_fsm")}
        methods = {k: members[k] for k, f in owners.items() if getattr(f, "name", f) == field.name}
    return dict(sorted(methods.items(), key=lambda item: defined_at(item[1]) or Position("")))


def _move(t: Any, at: Position) -> FieldMove:
    targets = [t.target]
    if hasattr(t.target, "get_state") and not (targets := getattr(t.target, "allowed_states", [])):
        raise unlisted(t.name, at)
    names = [None if target is None else _name(target) for target in targets]
    return FieldMove(names, _name(t.on_error) if t.on_error else None, list(t.conditions))
