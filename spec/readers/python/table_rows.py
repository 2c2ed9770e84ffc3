"""The moves in a table, in each of the forms in which one is written."""

import ast
import re
from collections.abc import Iterator, Sequence

from .values import (
    Called,
    Const,
    NotKnown,
    PyClass,
    PyDict,
    Value,
    elements,
    is_none,
    known,
    one_or_many,
)

_KIND = r"(?:_?(?:state|status|stage|phase)(?:e?s)?)?"
_FROM = re.compile(rf"(?:from_?|source|src|current|old){_KIND}")
_TO = re.compile(rf"(?:to|targets?|dest|dst|destination|next|new){_KIND}")
_ONWARD = re.compile(
    rf"(?:allowed_|valid_)?(?:{_TO.pattern}|transitions|allowed)|can_transition_to"
)
Row = tuple[Value, Value, Value]  # from, event or None, to


def rows(table: PyDict) -> Iterator[Row]:
    are_moves = keys_are_moves(table)
    for key, value in table.items():
        if isinstance(key, tuple) and len(key) == 2:
            yield (key[0], None, key[1]) if are_moves else (key[0], key[1], _target(value, key[0]))
        else:
            yield from _rows_of(key, value, table)


def _rows_of(source: Value, value: Value, table: PyDict) -> Iterator[Row]:
    onward = _named(value, _ONWARD)
    if isinstance(onward, list | tuple | dict):  # the state's record, which says more of it
        value = onward
    if isinstance(value, dict) and _leads_by_its_keys(source, value, table):
        yield from ((source, None, target) for target in value)
    elif isinstance(value, dict):
        yield from ((source, event, _target(move, source)) for event, move in value.items())
    elif (targets := elements(value)) is not None:
        yield from ((source, None, _target(move, source)) for move in targets)
    elif not is_none(value):  # one status may stand among collections of them, as `(A)` does
        has_collections = any(isinstance(each, list | tuple) and each for each in table.values())
        yield source, None, value if isinstance(value, NotKnown) or has_collections else [value]


def _leads_by_its_keys(source: Value, inner: dict[Value, Value], table: PyDict) -> bool:
    """As in `{status: {next: roles}}`, which has the shape of `{status: {event: next}}`."""
    if owner(source):
        return all(owner(key) == owner(source) for key in inner)
    moves = [move for each in table.values() if isinstance(each, dict) for move in each.items()]
    targets = (_target(value, source) for _, value in moves)
    by_values = sum(isinstance(target, Const) and target in table for target in targets)
    has_numbers = any(isinstance(known(value), int | float) for _, value in moves)
    return not has_numbers and sum(key in table for key, _ in moves) > by_values


def keys_are_moves(table: PyDict) -> bool:
    """As in `{(status, next): event}`, which has the shape of `{(status, event): next}`."""
    triples = [
        (*key[:2], _target(value, key[0]))
        for key, value in table.items()
        if isinstance(key, tuple) and key[1:]
    ]
    first, second, last = (
        {(owner(v), sketch(v)) for row in triples if isinstance(v := row[place], Const | NotKnown)}
        for place in range(3)
    )
    return len(first & second) > len(first & last)


def _target(move: Value, source: Value) -> Value:
    """A move may be a record that says more of it."""
    if (named := _named(move, _TO)) is not None:
        return named
    alike = [part for part in _parts(move) if owner(source) and owner(part) == owner(source)]
    return alike[0] if len(alike) == 1 else move


def _named(record: Value, name: re.Pattern[str]) -> Value:
    if isinstance(record, dict):
        return next((v for key, v in record.items() if name.fullmatch(str(known(key)))), None)
    if not isinstance(record, Called):
        return None
    declared = record.callee.fields if isinstance(record.callee, PyClass) else []
    fields = dict(zip(declared, record.args, strict=False)) | record.kwargs
    return next((value for key, value in fields.items() if name.fullmatch(key)), None)


def _parts(record: Value) -> Sequence[Value]:
    """Of a tuple, or of the call of a class."""
    if isinstance(record, Called) and record.text.lstrip("_")[:1].isupper():
        return record.args
    return record if isinstance(record, tuple) else ()


def of_records(records: Sequence[Value]) -> PyDict | None:
    """`{(a, b), (a, c)}` is `{a: [b, c]}`. The choices of a field look alike, but lead nowhere."""
    table = PyDict()
    for record in records:
        if (ends := _ends(record)) is None:
            return None
        for source in one_or_many(ends[0]):
            if not isinstance(source, Const):
                return None
            if not table:
                table.at = source.at
            table.setdefault(source, []).extend(one_or_many(ends[1]))
    return table or None


def by_source(table: PyDict) -> PyDict:
    """`{event: (sources, next)}` and `{event: {source: next}}` are `{(source, event): next}`.

    Any other dict stays as it is.
    """
    turned = PyDict()
    turned.at = table.at
    for event, record in table.items():
        ends = _ends(record)
        moves = [(each, ends[1]) for each in one_or_many(ends[0])] if ends else []
        if isinstance(record, dict) and not ends:
            moves = list(record.items())
        if not moves or not all(isinstance(v, Const) for move in moves for v in (event, *move)):
            return table
        turned.update(((source, event), target) for source, target in moves)
    states = {*(source for source, _ in turned), *turned.values()}
    return turned if sum(event in states for event in table) * 2 < len(table) else table


def leads_on(table: PyDict) -> bool:
    """Whether, in any form and at some depth, several of its values are keys too."""
    keys, values = set[object](), set[object]()
    todo, seen = list[Value]([table]), set[int]()
    for part in todo:
        if not isinstance(part, dict | list | tuple):
            values.add(sketch(part))
        elif id(part) not in seen:
            seen.add(id(part))
            keys.update(map(sketch, part if isinstance(part, dict) else ()))
            todo += part.values() if isinstance(part, dict) else part
    return len(keys & values) > 2


def is_for_a_library(records: Value) -> bool:
    """As `transitions` takes them: each is a list, or has a `trigger` and a `dest`."""
    return isinstance(records, list | tuple) and any(
        isinstance(each, list)
        or (isinstance(each, dict) and {"trigger", "dest"} <= set(map(known, each)))
        for each in records
    )


def _ends(record: Value) -> Sequence[Value] | None:
    source, target = _named(record, _FROM), _named(record, _TO)
    if source is not None and target is not None:
        return source, target
    if isinstance(record, tuple) and len(record) == 2:
        return record
    first = next(iter(parts := _parts(record)), None)
    alike = [part for part in parts if owner(first) and owner(part) == owner(first)]
    return alike if len(alike) == 2 else None


def sketch(value: Value) -> object:
    return value.text if isinstance(value, NotKnown) else value


def owner(value: Value) -> str:
    """The enum or class that it is a member of."""
    if isinstance(value, Const):
        return value.spelling.rpartition(".")[0]
    is_dotted = isinstance(value, NotKnown) and isinstance(value.node, ast.Attribute)
    return value.text.rpartition(".")[0] if is_dotted else ""
