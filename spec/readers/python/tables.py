"""A dict from each status to those that may follow it, or from a status and an event to the next.

Many dicts have that shape, so one is a machine only if its name or its use says so too.
"""

import ast
import copy
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

from ...dialect import PROGRAM, Excuse
from ...tree import Reading, named
from ..flat import Flat, FlatMove, reachable
from .found import FoundMachine, is_called_like_a_start, likely_start
from .program import PythonProgram
from .values import (
    Const,
    NotKnown,
    PyDict,
    PyFunction,
    PyModule,
    Value,
    constant,
    elements,
    is_none,
    known,
    unknowable,
)

_STATUS = r"stat(?:e|us)(?:e?s)?|phases?|stages?"
_MOVES = r"allowed|valid|legal|permitted|next|moves|flow|workflow|pipeline|graph|changes|successors"
_SAYS_SO = re.compile(r"\b(?:transitions?|fsm|lifecycle|state ?machine)\b")
_HINTS = re.compile(rf"(?=.*\b(?:{_STATUS})\b).*\b(?:{_MOVES})\b.*|(?:(?:{_MOVES}|table|map) ?)+")
_SAYS_NOT = re.compile(
    r"\b(?:invalid|illegal|forbidden|disallowed|ignored|blocked|denied|prohibited|prev|previous|reversed?"
    r"|inverse|predecessors?|sources?|from|prerequisites?|required?|requires|expected|roles?"
    r"|permissions?|fields?|actions?|events?|labels?|probs?|probabilit\w+|matrix)\b"
)
_PARTIAL = re.compile(r"\b(?:auto|automatic|manual|admin|staff|extra|additional|forced?)\b")
_LOOKUP = re.compile(
    r"(?:in|return) (?:\w++\.)?(\w++)(?:\[|\.get\()[\w.]*?stat(?:e|us)(?:\.value)?[],)]"
)
_TO = ("dest", "to", "target")
_Row = tuple[Value, Value, Value]  # from, event or None, to


@cache
def is_named_so(name: str) -> bool:
    words = _words(name)
    return bool(_SAYS_SO.search(words) or _HINTS.fullmatch(words)) and not _SAYS_NOT.search(words)


def looked_up(text: str) -> set[str]:
    """The names that are indexed with a status, as in `new not in ORDER_STATES[self.state]`."""
    return {name for name in _LOOKUP.findall(text) if not _SAYS_NOT.search(_words(name))}


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_+", " ", name).lower().strip()


def _try_functions(program: PythonProgram, module: PyModule) -> None:
    """Follow those that keep such a dict in a variable, or are named so and return it."""
    members = (each for kind in module.classes for each in kind.scope.names.values())
    for function in [*module.functions, *(m for m in members if isinstance(m, PyFunction))]:
        nodes = list(ast.walk(function.node))
        if not any(map(_holds_collections, nodes)):
            continue
        stored = (node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store))
        if any(is_named_so(getattr(node, "id", getattr(node, "attr", ""))) for node in stored):
            if not function.has_run:
                program.try_out(function)
        elif is_named_so(function.name):
            returned = {function.name: program.try_out(_without_lookup(function))}
            if isinstance(returned[function.name], PyDict):
                module.dicts.append((function.name, returned, function.scope.owner))


def _holds_collections(node: ast.AST) -> bool:
    if not isinstance(node, ast.Dict) or len(node.values) < 2:
        return False
    kinds = ast.List | ast.Set | ast.Tuple | ast.Dict
    inner = (v.args[0] if isinstance(v, ast.Call) and v.args else v for v in node.values)
    holding = [isinstance(value, kinds) for value in inner]
    return sum(holding) * 2 >= len(holding) or all(isinstance(k, ast.Tuple) for k in node.keys)


def _without_lookup(function: PyFunction) -> PyFunction:
    """`return {...}[self]` and `return {...}.get(self)` become `return {...}`."""
    node = copy.deepcopy(function.node)
    for statement in (each for each in ast.walk(node) if isinstance(each, ast.Return)):
        inner = (each for each in ast.walk(statement) if isinstance(each, ast.Dict))
        statement.value = next(inner, statement.value)
    return replace(function, node=node)


def machines(program: PythonProgram, module: PyModule, text: str) -> Iterator[FoundMachine]:
    _try_functions(program, module)
    seen, used = set[object](), looked_up(text)
    for name, names, owner in module.dicts:
        value = _of_pairs(value) if isinstance(value := names.get(name), list | tuple) else value
        if not isinstance(value, PyDict | NotKnown) or not (is_named_so(name) or name in used):
            continue
        mark = value.at, isinstance(value, PyDict) and len(list(_rows(value)))  # a copy may grow
        if mark in seen or value.at.file != module.scope.file:
            continue
        seen.add(mark)
        title = f"{owner.name}_{name.strip('_')}" if owner else name
        says_so = bool(_SAYS_SO.search(_words(name)))
        if isinstance(value, PyDict):
            yield from _tables(title, value, says_so)
        elif says_so and any(isinstance(n, ast.Dict | ast.DictComp) for n in ast.walk(value.node)):
            yield FoundMachine(title, value.at).refused(unknowable(f"`{name}`", value, value.at))


def _of_pairs(pairs: Sequence[Value]) -> PyDict | None:
    """`{(a, b), (a, c)}` is `{a: [b, c]}`. The choices of a field look alike, but lead nowhere."""
    table = PyDict()
    for pair in pairs:
        if not (isinstance(pair, tuple) and len(pair) == 2 and isinstance(pair[0], Const)):
            return None
        table.setdefault(pair[0], []).append(pair[1])
        table.at = pairs[0][0].at
    return table or None


def _tables(title: str, table: PyDict, says_so: bool) -> Iterator[FoundMachine]:
    if _is_a_machine(table, says_so):
        found = FoundMachine(title, table.at)
        if _PARTIAL.search(_words(title)):
            found.doubt = "its name says that it holds only some of the moves"
        elif _keys_are_moves(table):
            found.doubt = "it may say something of only some of the moves"
        yield found.read(partial(_reading, found, table))
    elif says_so:  # a table for each kind of thing
        for key, inner in table.items():
            if isinstance(key, Const) and isinstance(inner, PyDict) and _is_a_machine(inner, True):
                yield from _tables(f"{title}_{_name(key)}", inner, True)


def _rows(table: PyDict) -> Iterator[_Row]:
    keys_are_moves = _keys_are_moves(table)
    for key, value in table.items():
        if isinstance(key, tuple) and len(key) == 2:
            yield (key[0], None, key[1]) if keys_are_moves else (key[0], key[1], value)
        elif isinstance(value, dict):
            yield from ((key, event, target) for event, target in value.items())
        elif (targets := elements(value)) is not None:
            yield from ((key, None, _target(target)) for target in targets)
        elif not is_none(value):
            yield key, None, value if isinstance(value, NotKnown) else [value]


def _keys_are_moves(table: PyDict) -> bool:
    """As in `{(status, next): event}`, which has the shape of `{(status, event): next}`."""
    rows = [(*key, value) for key, value in table.items() if isinstance(key, tuple) and key[1:]]
    if not rows:
        return False
    first, second, last = (
        {(_owner(v), _sketch(v)) for row in rows if isinstance(v := row[place], Const | NotKnown)}
        for place in (0, 1, -1)
    )
    return len(first & second) > len(first & last)


def _target(move: Value) -> Value:
    """A move may be a dict that says more of it."""
    named_so = (v for k, v in move.items() if known(k) in _TO) if isinstance(move, dict) else None
    return next(named_so, move) if named_so else move


def _is_a_machine(table: PyDict, says_so: bool) -> bool:
    """Its moves must lead on from one another, and so be of one kind at both ends."""
    rows = list(_rows(table))
    ends = [end for source, _, target in rows for end in (source, target)]
    if not rows or not all(isinstance(end, Const | NotKnown) for end in ends):
        return False
    if any(type(end.value) in (bool, float) for end in ends if isinstance(end, Const)):
        return False
    keys = {_sketch(key[0] if isinstance(key, tuple) and key else key) for key in table}
    targets = {_sketch(target) for _, _, target in rows}
    owners = {_owner(end) for end in ends if not is_none(end)}
    is_of_statuses = len(owners) == 1 and bool(re.search(rf"(?i)(?:{_STATUS})", min(owners)))
    shared = len(keys & targets) if any(row[0] != row[2] for row in rows) else 0
    if says_so:
        return len(keys) > 1 and (shared * 3 >= len(targets) or (is_of_statuses and shared > 0))
    return len(keys) > 2 and shared > 0 and (shared == len(targets) or is_of_statuses)


def _sketch(value: Value) -> object:
    return value.text if isinstance(value, NotKnown) else value


def _owner(value: Const | NotKnown) -> str:
    """The enum or class that it is a member of."""
    if isinstance(value, Const):
        return value.spelling.rpartition(".")[0]
    return value.text.rpartition(".")[0] if isinstance(value.node, ast.Attribute) else ""


def _name(const: Const) -> str:
    if (
        isinstance(const.value, str)
        and const.value
        and not (const.member and not isinstance(const.member.value, Const))
    ):
        return const.value
    return const.spelling.rpartition(".")[2] or str(const.value)


def _reading(found: FoundMachine, table: PyDict) -> Reading:
    flat, names = Flat(found.name, found.at), dict[Const, str]()

    def state(value: Value) -> str:
        const = constant(value, "a state", found.at)
        found.consts.append(const)
        name = names.setdefault(
            const, "(none)" if const.value in (None, "") and not const.member else _name(const)
        )
        flat.states.setdefault(name, const.at)
        found.spell(name, const)
        return name

    for key, value in table.items():
        if isinstance(value, NotKnown) and not isinstance(key, tuple):
            raise unknowable("what may follow a state", value, found.at)
        state(key[0] if isinstance(key, tuple) else key)
    listed = list(flat.states)
    moves: dict[tuple[str, str], FlatMove] = {}
    for source, event, target in _rows(table):
        first, second = state(source), state(target)
        word = f"to_{second}" if event is None else _name(constant(event, "an event", found.at))
        moves[first, word] = FlatMove(first, named(word, target.at), second)
    flat.moves = list(moves.values())
    found.note_conditions(found.consts[0].condition)
    found.note_missing_members()
    start, excuses = _start(found, flat, listed)
    return flat.reading(start)._replace(dialect=PROGRAM._replace(excuses=excuses))


def _start(found: FoundMachine, flat: Flat, listed: list[str]) -> tuple[str, tuple[Excuse, ...]]:
    if "(none)" in listed:
        return "(none)", ()
    edges = [(move.source, move.target) for move in flat.moves if move.target]
    start = likely_start(edges, listed)
    found.note(
        f"a dict marks no start, so it is taken to be `{start}`", "list the first state first"
    )
    others = [state for state in listed if is_called_like_a_start(state)]
    behind = frozenset(reachable(others, edges))
    return start, (Excuse("unreachable-state", "warning", "but it may be another start", behind),)
