"""Machines in TypeScript or JavaScript: XState's `createMachine`, `StateMachine`, `Pipeline`."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import PurePath
from typing import NamedTuple

from ...problems import LoadError, Position, Problem
from ...tree import Node, Pairs, Reading
from ..code import Code
from ..common import apart
from ..project import Project
from ..syntax import Syntax, parts, source
from . import workflow, workflow_pipeline
from .charts import MAKERS, ChartSource
from .choices import with_choices_inside
from .literals import Literals, is_text
from .source import ScriptSource, placer, root_of, unwrap
from .spawning import with_spawned

# A file can hold a definition only if it has all of one of these.
_HINTS = (
    (r"Machine\s*[(<]",),
    (r"createMachine\b",),
    (r"(?::|satisfies|as)\s*StateMachine\b",),
    (r"initialState\b", r"states\b", r"""\bon['"]?\s*[:,}]"""),
    (r"""stages['"]?\s*[:,}]""", r"steps\b", r"""function['"]?\s*:"""),
    (r"(?::|satisfies|as)\s*Pipeline\b", r"stages\b", r"steps\b"),
)
# The start of a machine so broken that the parser makes nothing of it.
_OPENING = re.compile(
    r"\bcreateMachine\s*\(\s*\{|(?::\s*(?:StateMachine|Pipeline)\s*=|=\s*Machine\s*\()\s*\{"
)
_BUNDLE = 500  # characters a line, on average, from which a long file is taken to be minified


class _Found(NamedTuple):
    syntax: Syntax  # the call, or the object
    name: Syntax | None
    whole: Syntax  # what must be free of syntax errors
    is_pipeline: bool = False


def is_definition(text: str, file: str, project: Project) -> bool:
    if len(text) > _BUNDLE * (text.count("\n") + 50):
        return False
    if not any(all(re.search(hint, text) for hint in hints) for hints in _HINTS):
        return False
    try:
        literals = _literals(text, file, project)
    except LoadError:
        return False
    try:
        return any(_is_meant(literals, found) for found in _find(literals))
    except LoadError:
        return True


def read(text: str, file: str, project: Project) -> list[Reading]:
    literals = _literals(text, file, project)
    readings: list[Reading] = []
    charts: list[tuple[ChartSource, Reading]] = []
    skipped = []
    stem = PurePath(file).name.partition(".")[0].strip("<>") or "machine"
    try:
        for found in _find(literals):
            hint, at = source(found.name) or stem, literals.script.at(found.syntax)
            (reading,) = apart(hint, at, partial(_reading, literals, found, hint, charts))
            if reading.errors[:1] == [_unknowable(found, at)] and not _is_meant(literals, found):
                skipped += reading.errors
            else:
                readings.append(_at_the_machine(reading, hint, at) if reading.errors else reading)
    except LoadError as error:
        readings.append(Reading.refused(stem, error.problems[0].position, *error.problems))
    if not readings:
        fix = "write `createMachine({...})`, or an object with `initialState` and `states`"
        fix += ", or one with `stages` of `steps`"
        nothing = Problem("syntax", "the file holds no machine", Position(file, 1, 1), fix)
        raise LoadError(*skipped or [nothing])
    if "spawn" in text:
        linked = {id(reading): with_spawned(chart, reading, charts) for chart, reading in charts}
        readings = [linked.get(id(reading), reading) for reading in readings]
    notes = [
        Problem("assumed", f"{p.message}, so it is not checked", p.position, p.help, "note")
        for p in skipped
    ]
    first = next((n for n, reading in enumerate(readings) if not reading.errors), 0)
    all_notes = (*readings[first].notes, *literals.notes, *notes)
    readings[first] = readings[first]._replace(notes=all_notes)
    return readings


def _at_the_machine(reading: Reading, name: str, at: Position) -> Reading:
    """Many machines may share a part that cannot be read, and each of them must be listed."""

    def moved(problem: Problem) -> Problem:
        if problem.code != "unsupported" or problem.position.file == at.file:
            return problem
        message = f"in a part of `{name}` that {problem.position.file} holds, {problem.message}"
        return problem._replace(message=message, position=at)

    return reading._replace(notes=tuple(map(moved, reading.notes)))


def _literals(text: str, file: str, project: Project) -> Literals:
    """That of the last file is kept, since a file is first recognised and then read."""
    if project.memo.get("last script", (None,))[0] != (file, text):
        literals = Literals(ScriptSource(text, placer(text, file)), project)
        project.memo["last script"] = (file, text), literals
    found: Literals = project.memo["last script"][1]
    return found


def _reading(
    literals: Literals, found: _Found, hint: str, charts: list[tuple[ChartSource, Reading]]
) -> list[Reading]:
    """An XState machine is also added to `charts`."""
    at = literals.script.at(found.syntax)
    if not isinstance(config := _config(literals, found), Pairs):
        raise LoadError(_unknowable(found, at))
    if config.position.file != at.file:  # two files may make two machines of one config
        config = Pairs(config.pairs, at)
    if found.is_pipeline:
        return [workflow_pipeline.pipeline(config, hint)]
    if found.syntax.type == "object":
        return [workflow.machine(config, hint)]
    chart = _chart(literals, found.syntax, config, hint)
    charts.append((chart, reading := chart.read()))
    return [reading]


def _unknowable(found: _Found, at: Position) -> Problem:
    what = "pipeline" if found.is_pipeline else "machine"
    message = f"this {what} cannot be known without running the program"
    fix = "write it as one object, and spread only constants; or check it as a .json file"
    return Problem("unsupported", message, at, fix)


def _is_meant(literals: Literals, found: _Found) -> bool:
    """A call that only hands a parameter on to `createMachine` is no machine of its own."""
    if found.syntax.type == "object":
        return True
    name = root_of(_arguments(found.syntax)[0])
    binding = literals.script.binding(name)
    return name.type not in ("identifier", "this") or bool(
        binding and (binding.value or binding.module)
    )


def _arguments(call: Syntax) -> list[Syntax]:
    return parts(call.child_by_field_name("arguments"))


def _chart(literals: Literals, call: Syntax, config: Pairs, hint: str) -> ChartSource:
    given, version = _arguments(call)[1:2], None
    owner = (call.child_by_field_name("function") or call).child_by_field_name("object")
    made = literals.value(owner) if owner and not owner.has_error else None
    options = [literals.value(argument) for argument in given]
    if isinstance(made, Code) and made.function == "setup":
        options, version = made.arguments, 5
    elif literals.script.callee(call) == "Machine":
        version = 4
    for method, arguments in _chained(call):
        if method in ("provide", "withConfig"):
            options += [literals.value(argument) for argument in arguments[:1]]
        if method == "withContext" or (method == "withConfig" and arguments[1:]):
            config = Pairs([p for p in config.pairs if p[0].text != "context"], config.position)
    return ChartSource(config, options, hint, version)


def _chained(call: Syntax) -> Iterator[tuple[str, list[Syntax]]]:
    """The methods that are called on its result at once, with their arguments."""
    while (member := call.parent) and member.type == "member_expression" and member.parent:
        call = member.parent
        yield source(member.child_by_field_name("property")), _arguments(call)


def _config(literals: Literals, found: _Found) -> Node:
    script = literals.script
    script.check(found.whole)
    if found.syntax.type != "object":
        return with_choices_inside(literals.value(_arguments(found.syntax)[0]))
    if (binding := found.name and script.binding(found.name)) and binding.changed:
        message = f"`{source(found.name)}` is changed here, after it is written"
        fix = "move the change into the object"
        raise LoadError(Problem("unsupported", message, script.at(binding.changed), fix))
    return literals.value(found.syntax)


def _find(literals: Literals) -> Iterator[_Found]:
    script = literals.script
    names: dict[int, tuple[Syntax, Syntax]] = {}  # of a value: its name and its declaration
    types: dict[int, str] = {}
    starts = []
    for node in script.nodes:
        if node.type in ("lexical_declaration", "variable_declaration"):
            for declarator in parts(node):
                if value := declarator.child_by_field_name("value"):
                    names[unwrap(value).id] = parts(declarator)[0], node
                    if kind := _our_type(declarator.child_by_field_name("type")):
                        types[unwrap(value).id] = kind
        elif node.type in ("as_expression", "satisfies_expression"):
            if kind := _our_type(parts(node)[-1]):
                types[unwrap(node).id] = kind
        elif node.type in ("call_expression", "object"):
            kind, is_object = types.get(node.id, ""), node.type == "object"
            is_pipeline = is_object and _is_pipeline(literals, node, kind == "Pipeline")
            if is_object:
                is_ours = is_pipeline or _is_workflow(literals, node, kind == "StateMachine")
            else:
                is_ours = _is_xstate(script, node)
            if not is_ours:
                continue
            name, whole = names.get(node.id, (None, node))
            whole = whole if node.type == "object" else node.children[-1]
            starts.append(node)
            yield _Found(
                node, name if name and name.type == "identifier" else None, whole, is_pipeline
            )
    _check_wreckage(script, starts)


def _check_wreckage(script: ScriptSource, found: list[Syntax]) -> None:
    """Refuse a machine that lies in text which the parser gave up on."""
    if not script.root.has_error:
        return
    data = b" " * script.root.start_byte + (script.root.text or b"")
    seen = {node.start_byte for node in found}
    seen.update(_arguments(n)[0].start_byte for n in found if n.type != "object")
    for opening in re.finditer(_OPENING.pattern.encode(), data):
        brace = script.root.descendant_for_byte_range(opening.end() - 1, opening.end())
        if brace and brace.type == "{" and brace.start_byte not in seen:
            around = brace.parent
            if around and (around.has_error or around.type != "object"):
                message = "cannot read the machine that starts here"
                fix = "look for a missing comma, quote or bracket"
                raise LoadError(Problem("syntax", message, script.at(brace), fix))


def _our_type(node: Syntax | None) -> str:
    found = re.match(r"[:\s]*(StateMachine|Pipeline)\b(?!\s*[.\[])", source(node))
    return found[1] if found else ""


def _keys(node: Syntax) -> set[str]:
    return {source(p.child_by_field_name("key") or p).strip("'\"") for p in parts(node)
            if p.type in ("pair", "shorthand_property_identifier")}  # fmt: skip


def _is_workflow(literals: Literals, node: Syntax, typed: bool) -> bool:
    """Other code has an `initialState` too, so without the type it takes a state with `on`."""
    keys = _keys(node) & {"initialState", "states"}
    if typed or len(keys) < 2:
        return typed and (bool(keys) or any(p.type == "spread_element" for p in parts(node)))
    if node.has_error:
        return True
    config = literals.value(node)
    if not isinstance(config, Pairs) or not is_text(config.get("initialState")):
        return False
    states = config.get("states")
    return isinstance(states, Pairs) and any(
        isinstance(state, Pairs) and isinstance(state.get("on"), Pairs | Code)
        for _, state in states.pairs
    )


def _is_pipeline(literals: Literals, node: Syntax, typed: bool) -> bool:
    """Other code has a `Pipeline` with `stages` too; ours have steps that name a function."""
    if "stages" not in _keys(node) and not (
        typed and any(p.type == "spread_element" for p in parts(node))
    ):
        return False
    if node.has_error:
        return typed or all(
            re.search(rf"\b{key}\s*:", source(node)) for key in ("steps", "function")
        )
    config = literals.value(node)
    stages = workflow.items_of(config.get("stages")) if isinstance(config, Pairs) else [config]
    lists = [stage.get("steps") for stage in stages if isinstance(stage, Pairs)]
    if typed and (any(lists) or any(isinstance(stage, Code) for stage in stages)):
        return True
    steps = (step for listed in lists for step in workflow.items_of(listed))
    return any(isinstance(step, Pairs) and step.get("function") for step in steps)


def _is_xstate(script: ScriptSource, call: Syntax) -> bool:
    function = call.child_by_field_name("function")
    if function is None or not _arguments(call):
        return False
    method = function.child_by_field_name("property")
    if method is None and function.type != "identifier":
        return False
    name = source(method) or script.callee(call)
    if name not in MAKERS:
        return False
    binding = script.binding(root_of(function))
    if binding and binding.module and not binding.module.startswith((".", "@/", "~", "#")):
        return "xstate" in binding.module  # other packages have a `createMachine` too
    if binding and binding.value and not method and "xstate" not in source(binding.value)[:40]:
        return False
    config = unwrap(_arguments(call)[0])
    if config.type != "object":
        return name == "createMachine" or config.type == "identifier"
    keys = _keys(config)
    marks = ["states", "initial"]
    if name == "createMachine":  # a machine needs no states
        marks += ["on", "invoke", "context", "entry"]
    is_spread = name == "createMachine" and any(p.type == "spread_element" for p in parts(config))
    return (is_spread or not keys.isdisjoint(marks)) and "initialState" not in keys
