"""A dict from each status to those that may follow it, or from a status and an event to the next.

Many dicts have that shape, so the less its name says, the more its contents must.
"""

import ast
import copy
import re
from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches
from enum import IntEnum
from functools import partial

from ...dialect import PROGRAM
from ...problems import LoadError, Problem
from ...tree import Reading, named
from ..common import reachable
from ..flat import Flat, FlatMove
from ..objects.chart import AN_END
from . import table_names
from .found import FoundMachine, is_called_like_a_start, likely_start
from .program import PythonProgram
from .table_names import is_named_so
from .table_rows import (
    by_source,
    is_for_a_library,
    keys_are_moves,
    leads_on,
    of_records,
    owner,
    rows,
    sketch,
)
from .values import (
    Const,
    NotKnown,
    PyDict,
    PyFunction,
    PyModule,
    Value,
    constant,
    is_none,
    known,
    unknowable,
)

_ANY = ("*", "any", "ANY", "__any__")


class _Hint(IntEnum):
    """How clearly its name or its use says that a dict is a table of moves."""

    NONE = 0
    WEAK = 1
    CLEAR = 2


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
        elif is_named_so(function.name) or table_names.has_the_shape(ast.unparse(function.node)):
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
    seen, used = set[object](), table_names.looked_up(text)
    is_spoken_of = table_names.speaks_of_moves(text)
    held = [(_hint(each[0], used), *each) for each in module.dicts]
    taken = {id(names.get(name)) for _, name, names, _ in held}
    for name, names, kind in module.arguments:
        if id(names[name]) not in taken:
            held.append((min(_hint(name, used), _Hint.WEAK), name, names, kind))
    for hint, name, names, kind in sorted(held, key=lambda each: -each[0]):
        given = names.get(name)
        if table_names.says_not(name) or is_for_a_library(given):
            continue
        value = of_records(given) if hint and isinstance(given, list | tuple) else given
        if not isinstance(value, PyDict | NotKnown) or value.at.file != module.scope.file:
            continue
        title = f"{kind.name}_{name.strip('_')}" if kind else name
        if isinstance(value, PyDict):
            found = list(_tables(title, value, hint, is_spoken_of))
        else:
            found = list(_computed(title, name, value)) if hint is _Hint.CLEAR else []
        if hint and not found and isinstance(given, PyDict) and _must_be_listed(name, given):
            fix = "write it as a dict from each status to the set of those that may follow it"
            message = f"`{name}` seems to be a table of moves, but its form is not known"
            found = [(_refused(title, given, message, fix), given)]
        for machine, table in found:
            mark = table.at, isinstance(table, PyDict) and len(list(rows(table)))  # a copy may grow
            if mark not in seen:
                seen.add(mark)
                machine.table = name
                yield machine


def _hint(name: str, used: set[str]) -> _Hint:
    if table_names.says_so(name):
        return _Hint.CLEAR
    return _Hint.WEAK if is_named_so(name) or name in used else _Hint.NONE


def _computed(title: str, name: str, value: NotKnown) -> Iterator[tuple[FoundMachine, Value]]:
    if any(isinstance(node, ast.Dict | ast.DictComp) for node in ast.walk(value.node)):
        yield FoundMachine(title, value.at).refused(unknowable(f"`{name}`", value, value.at)), value


def _must_be_listed(name: str, table: PyDict) -> bool:
    has_parts = any(not isinstance(value, Const) for value in table.values())
    if table_names.says_so_plainly(name):
        return has_parts or tuple in map(type, table) or leads_on(table)
    return name.lower().endswith("transitions") and leads_on(table)


def _refused(title: str, table: PyDict, message: str, fix: str) -> FoundMachine:
    error = LoadError(Problem("unsupported", message, table.at, fix))
    return FoundMachine(title, table.at).refused(error)


def _tables(
    title: str, table: PyDict, hint: _Hint, is_spoken_of: bool, depth: int = 0
) -> Iterator[tuple[FoundMachine, Value]]:
    if hint and not _is_a_machine(table, hint, is_spoken_of):
        table = by_source(table)
    if not _is_a_machine(table, hint, is_spoken_of):  # it may hold a table for each kind of thing
        for key, inner in table.items() if depth < 2 else ():
            name = _name(key) if isinstance(key, Const) else ""
            if name and isinstance(inner, PyDict) and not table_names.says_not(name):
                own = max(hint, _hint(name, set()))
                yield from _tables(f"{title}_{name}", inner, own, is_spoken_of, depth + 1)
    elif not _runs_backwards(_edges(table)):
        found = FoundMachine(title, table.at)
        if table_names.says_it_is_a_part(title):
            found.doubt = "its name says that it holds only some of the moves"
        elif keys_are_moves(table):
            found.doubt = "it may say something of only some of the moves"
        elif not hint:
            found.doubt = "only its shape says that the dict is a table of moves"
        yield found.read(partial(_reading, found, table)), table
    elif hint is _Hint.CLEAR:
        message = f"`{title}` seems to list, for each status, those that may come before it"
        yield _refused(title, table, message, "list those that may follow it instead"), table


def _is_a_machine(table: PyDict, hint: _Hint, is_spoken_of: bool) -> bool:
    """Its moves must lead on from one another, and so be of one kind at both ends."""
    moves = list(rows(table))
    ends = [end for source, _, target in moves for end in (source, target)]
    if not moves or not all(isinstance(end, Const | NotKnown) for end in ends):
        return False
    if any(type(end.value) in (bool, float) for end in ends if isinstance(end, Const)):
        return False
    keys = {sketch(key[0] if isinstance(key, tuple) and key else key) for key in table}
    targets = {sketch(target) for _, _, target in moves}
    owners = {owner(end) for end in ends if not is_none(end)}
    is_of_statuses = len(owners) == 1 and bool(re.search(f"(?i){table_names.STATUS}", min(owners)))
    shared = len(keys & targets) if any(row[0] != row[2] for row in moves) else 0
    if hint is _Hint.CLEAR:
        is_a_lifecycle = is_of_statuses or any(map(_is_a_start, ends))
        return len(keys) > 1 and (shared * 3 >= len(targets) or (is_a_lifecycle and shared > 0))
    if len(keys) < 3 or not shared:
        return False
    is_closed = shared == len(targets) or is_of_statuses
    if hint is _Hint.WEAK and is_closed:
        return True
    return (is_of_statuses or is_spoken_of) and _is_a_lifecycle(_edges(table), is_of_statuses)


def _is_a_start(value: Value) -> bool:
    return isinstance(value, Const) and is_called_like_a_start(_name(value))


def _edges(table: PyDict) -> list[tuple[str, str]]:
    ends = ((source, target) for source, _, target in rows(table))
    return [(_name(a), _name(b)) for a, b in ends if isinstance(a, Const) and isinstance(b, Const)]


def _is_a_lifecycle(edges: list[tuple[str, str]], is_of_statuses: bool) -> bool:
    """It leads from one state to most others, and is no list of groups that hold their key."""
    states = list(dict.fromkeys(state for edge in edges for state in edge))
    if not states or sum(a == b for a, b in edges) * 2 >= len({a for a, _ in edges}):
        return False
    has_both_ends = any(map(is_called_like_a_start, states)) and any(map(AN_END.search, states))
    reached = reachable([likely_start(edges, states)], edges)
    return (is_of_statuses or has_both_ends) and len(reached) * 3 > len(states) * 2


def _runs_backwards(edges: list[tuple[str, str]]) -> bool:
    """What is called like a start leads nowhere, and an end that nothing leads to leads there."""
    sources, targets = {a for a, _ in edges}, {b for _, b in edges}
    starts = set(filter(is_called_like_a_start, sources | targets))
    ends = [state for state in sources - targets if AN_END.search(state)]
    return len(reachable(starts, edges)) * 2 <= len(sources | targets) and bool(
        starts & reachable(ends, edges)
    )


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

    def is_any(value: Value) -> bool:
        return known(value) in _ANY

    for key in table:
        if not is_any(source := key[0] if isinstance(key, tuple) else key):
            state(source)
    listed, written = list(flat.states), list(rows(table))
    for _, event, target in written:
        if isinstance(target, NotKnown) and event is None and not owner(target):
            raise unknowable("what may follow a state", target, found.at)
        if not is_none(target) and not is_any(target):
            state(target)
    every = [name for name in flat.states if name != "(none)"]
    moves: dict[tuple[str, str], FlatMove] = {}
    for source, event, target in sorted(written, key=lambda row: is_any(row[0])):
        for first in every if is_any(source) else [state(source)]:
            for second in every if is_any(target) else [state(target)]:
                word = _name(constant(event, "an event", found.at)) if event else f"to_{second}"
                moves.setdefault((first, word), FlatMove(first, named(word, target.at), second))
    flat.moves = list(moves.values())
    found.note_conditions(found.consts[0].condition)
    found.note_missing_members()
    found.kept = dict(_kept(flat, listed))
    return flat.reading(_start(found, flat, listed))._replace(dialect=PROGRAM)


def _start(found: FoundMachine, flat: Flat, listed: list[str]) -> str:
    if "(none)" in listed:
        return "(none)"
    start = likely_start([(move.source, move.target) for move in flat.moves if move.target], listed)
    found.note(
        f"a dict marks no start, so it is taken to be `{start}`", "list the first state first"
    )
    return start


def _kept(flat: Flat, listed: list[str]) -> Iterator[tuple[str, str]]:
    """A key with no move at all is no fault, unless a move names it in another spelling."""
    sources = {move.source for move in flat.moves if move.source != move.target}
    keyless = [state for state in flat.states if state not in listed]
    for state in listed:
        if is_called_like_a_start(state):
            yield state, "it may be another start"
        elif state not in sources and not get_close_matches(state, keyless, cutoff=0.8):
            yield state, "no move leaves it either, so it may be listed only to have every status"
