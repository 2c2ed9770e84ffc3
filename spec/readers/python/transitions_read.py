"""Finds the machines of `transitions` in a module, most of which some `__init__` builds."""

import ast
import re
from collections.abc import Iterator
from functools import partial
from pathlib import PurePath
from types import SimpleNamespace

from ...problems import LoadError, Position, Problem
from ...tree import Reading
from ..objects.source import WrittenPlaces
from ..objects.transitions import TransitionsReader
from ..text import position_at
from .callbacks import callbacks
from .found import FoundMachine
from .program import PythonProgram
from .transitions import CHANGES, SourceMachine
from .values import (
    Called,
    Const,
    NotKnown,
    PyClass,
    PyFunction,
    PyModule,
    is_none,
    known,
    one_or_many,
    truth,
)


def machines(program: PythonProgram, module: PyModule) -> Iterator[FoundMachine]:
    program.home = module.scope.file
    try:
        _build(program, module)
    finally:
        program.home = ""
    chosen: dict[object, SourceMachine] = {}
    built = [each for each in module.machines if isinstance(each, SourceMachine)]
    parts = {machine.at for machine in built if machine.is_embedded}
    for machine in sorted(built, key=lambda each: (bool(each.problems), not each.top.events)):
        named_at = () if machine.problems else tuple(const.at for const in machine.consts[:50])
        chosen.setdefault((machine.at, _kind(machine), named_at), machine)
    readable = {m.at for m in chosen.values() if not m.problems and m.top.events}
    calls = (node for node in ast.walk(module.tree) if _is_a_change(node))
    stray = {node.lineno for node in calls if isinstance(node, ast.Call)}
    stray -= {at.line for at in program.followed if at.file == module.scope.file}
    for machine in sorted(chosen.values(), key=lambda each: each.at):
        if machine.at in readable and (machine.problems or not machine.top.events):
            continue  # a base class, which its subclasses fill in
        kind = _kind(machine)
        found = FoundMachine(_name(machine, module), kind.at if kind else machine.at)
        found.consts, found.gap = machine.consts, machine.doubt
        found.holder = str(known(machine.given.get("model_attribute"), "state"))
        if stray:
            found.gap = f"line {min(stray)} changes a machine, and is not followed"
        if machine.at in parts:
            found.gap = found.gap or "it is a part of another machine, which may add moves"
        for at in machine.unsure_removals[:1] or _stray_removals(program, module)[:1]:
            message = f"{at.file}:{at.line} may remove moves, which are taken to stay"
            found.note(message, "check the live machine as `module:Object`, once they are removed")
            found.gap = found.gap or f"{at.file}:{at.line} may remove moves"
        yield found.read(partial(_reading, program, machine, found))


def _stray_removals(program: PythonProgram, module: PyModule) -> list[Position]:
    """Those that are not followed, in the module or in one that imports from it."""
    home = module.scope.file
    followed = {(at.file, at.line) for at in program.followed}
    importing = re.compile(rf"(?m)^\s*(?:from|import) .*\b{re.escape(PurePath(home).stem)}\b")
    places = (
        position_at(text, call.start(), file)
        for file, text in program.project.sources(home, ".py")
        if ".remove_transition(" in text and (file == home or importing.search(text))
        for call in re.finditer(r"(?m)^[^#\n]*\.remove_transition\(", text)
    )
    return [at for at in places if at.file != home or (home, at.line) not in followed]


def _is_a_change(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "attr", "") in CHANGES


def _concerns_a_machine(function: PyFunction) -> bool:
    calls = (node for node in ast.walk(function.node) if isinstance(node, ast.Call))
    return any(
        _is_a_change(call) or "machine" in ast.unparse(call.func).lower().rpartition(".")[2]
        for call in calls
    )


def _build(program: PythonProgram, module: PyModule) -> None:
    """A machine that the module leaves unfinished may be filled in by those that use its class."""
    _try_all(program, module)
    built = [each for each in module.machines if isinstance(each, SourceMachine)]
    unfinished = (machine.owner for machine in built if machine.problems or not machine.top.events)
    for base in dict.fromkeys(filter(None, unfinished)):
        for user in program.users(base):
            if user is not module:
                _try_all(program, user)
    places = {machine.at for machine in built}  # a user may have only a namesake of the class
    module.machines[:] = [
        m for m in module.machines if not isinstance(m, SourceMachine) or m.at in places
    ]


def _try_all(program: PythonProgram, module: PyModule) -> None:
    """Follow each class and function that builds one, with arguments that are not known."""
    for kind in list(module.classes):
        own = [each for each in kind.scope.names.values() if isinstance(each, PyFunction)]
        has_a_base = any(isinstance(base, PyClass) for base in program.lineage(kind)[1:])
        if not (has_a_base or "__init__" in kind.scope.names or any(map(_concerns_a_machine, own))):
            continue
        instance = program.instance(kind, Called(ast.Name(kind.name), kind.at, kind, [], {}))
        for method in own:
            if not method.has_run and _concerns_a_machine(method):
                program.try_out(method, instance)
    for function in list(module.functions):
        if not function.has_run and _concerns_a_machine(function):
            program.try_out(function)


def _kind(machine: SourceMachine) -> PyClass | None:
    return next(iter(machine.model_classes), machine.owner)


def _name(machine: SourceMachine, module: PyModule) -> str:
    holders = (name for name, value in module.scope.names.items() if value is machine)
    kind, given = _kind(machine), known(machine.given.get("name"))
    return str(given or (kind and kind.name) or next(holders, PurePath(machine.at.file).stem))


def _reading(program: PythonProgram, machine: SourceMachine, found: FoundMachine) -> Reading:
    if machine.problems:
        raise LoadError(*machine.problems)
    top, given, separator = machine.top, machine.given, machine.separator
    paths = top.paths(separator)
    if not any(scope.events for scope in (top, *paths.values())):
        message = "this machine is given no transitions here"
        fix = "if other code adds them, check the live machine as `module:Object`"
        raise LoadError(Problem("unsupported", message, machine.at, fix))
    initial: str | list[str] | None = None
    if isinstance(machine.start, NotKnown):
        initial = found.guess_start(
            _edges(machine), list(top.states), f"`initial` is `{machine.start.text}`"
        )
    elif not is_none(machine.start):
        initial = [machine.name_of(each, top) for each in one_or_many(machine.start)]
    if initial is None or (initial == ["initial"] and "initial" not in dict(_edges(machine))):
        found.doubt = found.doubt or "its models may start anywhere"
    attribute = found.holder
    is_automatic = truth(given.get("auto_transitions", Const(True, machine.at))) is not False
    kinds = [
        each for kind in (*machine.model_classes, machine.owner) for each in program.lineage(kind)
    ]
    methods = {name for kind in kinds if isinstance(kind, PyClass) for name in kind.scope.names}
    for path, state in paths.items():
        for hook in ("on_enter", "on_exit"):
            if (name := f"{hook}_{path}") in methods and name not in getattr(state, hook):
                getattr(state, hook).append(name)
        if is_automatic:
            _add_automatic(
                machine, f"to_{path}" if attribute == "state" else f"to_{attribute}_{path}", path
            )
        found.spell(state.name, state.const, path)
    if isinstance(given.get("states"), PyClass):
        in_moves = {end for edge in _edges(machine) for end in edge}
        reason = "it is only a member of the enum, which other code may share"
        found.kept = {name: reason for name in top.states if name not in in_moves}
    found.note_conditions(machine.condition)
    live = SimpleNamespace(
        states=top.states,
        events=top.events,
        initial=initial,
        models=[],
        model_attribute=attribute,
        auto_transitions=is_automatic,
        state_cls=SimpleNamespace(separator=separator),
        before_state_change=callbacks(given.get("before_state_change")),
        after_state_change=callbacks(given.get("after_state_change")),
    )
    try:
        return TransitionsReader(live, found.name, WrittenPlaces(found.at)).read()
    except LoadError as error:
        if not found.gap:
            raise
        first = error.problems[0]  # the state that it misses may be added there
        fix = "check the live machine as `module:Object`"
        message = f"{first.message}, but {found.gap}"
        raise LoadError(Problem("unsupported", message, first.position, fix)) from None


def _edges(machine: SourceMachine) -> list[tuple[str, str]]:
    moves = (
        t for e in machine.top.events.values() for each in e.transitions.values() for t in each
    )
    return [(move.source, move.dest) for move in moves if move.dest]


def _add_automatic(machine: SourceMachine, event: str, path: str) -> None:
    """The library's own move comes first from every state. The reader needs it where ours stand."""
    written = machine.top.events[event].transitions if event in machine.top.events else {}
    for source in list(written) or [path]:
        hooks: dict[str, list[str]] = {"conditions": [], "before": [], "after": []}
        move = SimpleNamespace(source=source, dest=path, at=machine.at, **hooks)
        machine.top.moves(event, source).insert(0, move)
