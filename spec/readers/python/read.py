"""Finds the machines in a Python file."""

import re
from collections.abc import Iterator
from functools import partial
from types import SimpleNamespace

from ...problems import LoadError, Position, Problem
from ...tree import Reading
from ..common import file_name
from ..diagram.drawing import named_apart
from ..objects.source import WrittenPlaces
from ..objects.statemachine import StateMachineReader
from ..project import Project
from . import fields, table_names, tables, transitions, transitions_read
from .found import FoundMachine
from .program import PythonProgram, parse
from .statemachine import DeclaredChart, DeclaredMoves
from .values import PyClass, PyFunction, PyModule, Value, known

_LIBRARY = re.compile(
    r"@(?:\w+\.)*transition\(|FSM\w*Field\("
    r"|(?m:^[ \t]*(?:from|import) +(?:transitions|statemachine)\b)"
)
_DICT = re.compile(r"=[\s(]*+(?:dict\(|defaultdict\(|\w*Machine\(|(?:[\w.]++\(\s*+)?[{])")
_PAIRS = re.compile(r"(?mi)^[ \t]*+(\w*transitions)\b[^=\n]*+=\s*+(?:\w++\()?[\s(){\[]")
_ITS_NAME = re.compile(r"(?m)^[ \t]*+(?:\w+\.)?(\w++)[ \t]*+(?::[^=]*+)?\Z")
_RETURNS = re.compile(r"def (\w*(?:transition|next_stat)\w*)\(")
_HEIR = re.compile(
    r"\.to\((?:[A-Z]\w*\.\w+)[,)]|\.to\.itself|\.from_[.(]|\.add_transitions?\("
)  # of a class that has a machine


def is_definition(text: str, file: str, project: Project) -> bool:
    return _may_hold_one(text) and bool(_machines(text, file, project))


def read(text: str, file: str, project: Project) -> list[Reading]:
    if readings := _machines(text, file, project):
        return readings
    parse(text, file)  # which says so if that is the cause
    message = "the file holds no machine that can be found without running it"
    fix = "call a dict of moves `TRANSITIONS`, or name a live machine as `module:Object`"
    raise LoadError(Problem("syntax", message, Position(file, 1, 1), fix))


def _may_hold_one(text: str) -> bool:
    if re.search(r"class \w+\(.*(?:Machine|Chart|FSM)", text) and ".to(" in text:
        return True
    if _LIBRARY.search(text) or (re.search(r"(?m)^class \w+\(\w", text) and _HEIR.search(text)):
        return True
    if any(table_names.is_named_so(name) for name in _RETURNS.findall(text)) and "return {" in text:
        return True
    if any(word in text for word in ("TRANSITIONS", "transitions")) and any(
        map(table_names.is_named_so, _PAIRS.findall(text))
    ):
        return True
    if table_names.has_the_shape(text):
        return True
    leads = (text[max(found.start() - 200, 0) : found.start()] for found in _DICT.finditer(text))
    lines = (lead.rsplit("\n", 4 if lead.rstrip().endswith("]") else 1)[-4:] for lead in leads)
    names = (_ITS_NAME.search("\n".join(last[n:])) for last in lines for n in range(len(last)))
    used = table_names.looked_up(text)
    return any(name and (table_names.is_named_so(name[1]) or name[1] in used) for name in names)


def _machines(text: str, file: str, project: Project) -> list[Reading]:
    """Those of the last file are kept, since a file is first recognised and then read."""
    if project.memo.get("last python", (None,))[0] != (file, text):
        try:
            readings = [found.finished(project) for found in _find(text, file, project)]
        except LoadError as error:
            refused = Reading.refused(file_name(file), Position(file, 1, 1), *error.problems)
            is_likely = _LIBRARY.search(text) or "transition" in text.lower()
            readings = [refused] if is_likely else []
        except RecursionError:
            problem = Problem("unsupported", "the file is nested too deeply", Position(file, 1, 1))
            readings = [Reading.refused(file_name(file), problem.position, problem)]
        project.memo["last python"] = (file, text), named_apart(readings)
    return list(project.memo["last python"][1])


def _find(text: str, file: str, project: Project) -> list[FoundMachine]:
    program: PythonProgram = project.memo.setdefault("python", PythonProgram(project))
    module = program.afresh(file, text)
    found = [*fields.machines(program, module), *_charts(program, module)]
    if any(map(transitions.is_used_in, _with_bases(program, module))):
        found += transitions_read.machines(program, module)
    return sorted([*found, *tables.machines(program, module, text)], key=lambda machine: machine.at)


def _with_bases(program: PythonProgram, module: PyModule) -> Iterator[PyModule]:
    yield module
    for kind in (each for own in module.classes for each in program.lineage(own)):
        if isinstance(kind, PyClass) and kind.at.file in program.modules:
            yield program.modules[kind.at.file]


def _charts(program: PythonProgram, module: PyModule) -> Iterator[FoundMachine]:
    for chart in module.machines:
        if isinstance(chart, DeclaredChart) and (chart.states or chart.doubts):
            found = FoundMachine(chart.kind.name, chart.kind.at)
            for state in (state for top in chart.states for state in top.walk()):
                found.spell(state.id, None)
            if heir := next(filter(_adds_moves, program.heirs(chart.kind)), None):
                found.gap = f"its subclass `{heir.name}` adds to it"
            yield found.read(partial(_chart, chart))


def _adds_moves(heir: PyClass) -> bool:
    return any(isinstance(value, DeclaredMoves) for value in heir.scope.names.values())


def _chart(chart: DeclaredChart) -> Reading:
    states = chart.finished()
    classes = [kind for kind in chart.lineage if isinstance(kind, PyClass)]
    parameters = {
        name: _parameters(value) for kind in reversed(classes) for name, value in _attributes(kind)
    }
    every = [state for top in states for state in top.walk()]
    live = SimpleNamespace(
        states=states,
        states_map={known(state.value, state.id): state for state in every},
        start_configuration_values=[
            known(value) for value in chart.kind.scope.names.get("start_configuration_values") or ()
        ],
    )
    places = WrittenPlaces(chart.kind.at)
    return StateMachineReader(live, chart.kind.name, places, parameters.get).read()


def _parameters(value: Value) -> list[str]:
    if not isinstance(value, PyFunction):
        return []
    return [each.arg for each in (*value.node.args.args, *value.node.args.kwonlyargs)]


def _attributes(kind: PyClass) -> Iterator[tuple[str, Value]]:
    yield from kind.scope.names.items()
    for value in kind.scope.names.values():
        if inner := getattr(value, "kind", None):  # the body of a nested state
            yield from _attributes(inner)
