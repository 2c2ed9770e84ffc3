"""The state fields of django-fsm, django-fsm-2 and viewflow.fsm, with their transition methods."""

import ast
import re
from collections.abc import Iterator
from functools import partial

from ...problems import LoadError, Problem
from ...tree import Reading
from ..objects.fields import ANY, FieldMethod, FieldMove, StateField, unlisted
from ..objects.fields import reading as field_reading
from ..objects.source import WrittenPlaces
from .callbacks import callbacks
from .found import FoundMachine
from .program import PythonProgram
from .values import (
    Called,
    Const,
    Imported,
    NotKnown,
    PyClass,
    PyFunction,
    PyModule,
    Value,
    constant,
    elements,
    is_none,
    known,
    one_or_many,
    unknowable,
)

_DJANGO = ("field", "source", "target", "on_error", "conditions")
_VIEWFLOW = ("field", "source", "target", "label", "conditions")
_Mark = tuple[PyFunction, dict[str, Value]]  # a method, and the arguments of one `transition` on it


def machines(program: PythonProgram, module: PyModule) -> Iterator[FoundMachine]:
    for kind in module.classes:
        found = list(_of_class(program, kind))
        if not found and any(_marks(program, method) for method in _methods(kind)):
            found = [each for heir in program.heirs(kind) for each in _of_class(program, heir)]
            found = found or [_homeless(kind)]
        yield from found


def _homeless(kind: PyClass) -> FoundMachine:
    message = f"`{kind.name}` has transitions for a field of a class that is not known"
    fix = "check the model that it is mixed into, as `module:Model`"
    error = LoadError(Problem("unsupported", message, kind.at, fix))
    return FoundMachine(kind.name, kind.at).refused(error)


def _of_class(program: PythonProgram, kind: PyClass) -> Iterator[FoundMachine]:
    classes = [each for each in program.lineage(kind) if isinstance(each, PyClass)]
    members = {key: value for each in reversed(classes) for key, value in each.scope.names.items()}
    fields = {name: value for name, value in members.items() if _library(program, value)}
    every = [(name, value) for each in classes for name, value in each.scope.names.items()]
    marks: dict[str, list[_Mark]] = {name: [] for name in fields}
    for name, method in members.items() if fields else ():
        for mark in _inherited_marks(program, method, [v for n, v in every if n == name]):
            given = mark[1]["field"]
            holder = next((n for n, value in every if value is given), known(given))
            if holder is None and len(fields) == 1:
                holder = next(iter(fields))
            marks.get(holder, []).append(mark)
    for name, declared in fields.items():
        owners = {method.scope.owner for method, _ in marks[name]}
        bases = [program.lineage(program.resolved(base)) for base in kind.bases]
        is_as_its_base = name not in kind.scope.names and any(
            owners <= set(base)
            and any(name in each.scope.names for each in classes if each in base)
            for base in bases
        )
        title = f"{kind.name}_{name}" if len(fields) > 1 else kind.name
        found = FoundMachine(title, declared.at if name in kind.scope.names else kind.at, name)
        if strange := next(_strange_marks(program, kind, declared, name), None):
            yield found.refused(unknowable("what this decorator does", strange, found.at))
        elif marks[name] and not is_as_its_base:
            yield found.read(partial(_SourceField(program, found, declared).read, marks[name]))


def _strange_marks(
    program: PythonProgram, kind: PyClass, field: Called, name: str
) -> Iterator[Called]:
    """Decorators that are given the field and a target, and are not seen to make a transition."""
    for method in (method for method in _methods(kind) if not _marks(program, method)):
        for mark in (mark for mark in method.decorators if isinstance(mark, Called)):
            given = mark.argument(0, "field")
            if (given is field or known(given) == name) and mark.argument(2, "target"):
                yield mark


def _library(program: PythonProgram, value: Value) -> str | None:
    if not isinstance(value, Called):
        return None
    for path in program.foreign_names(value.callee):
        if re.fullmatch(r"django_fsm\..*FSM\w*Field(?:Mixin)?", path):
            return "django"
        if re.fullmatch(r"viewflow\.fsm\.(?:\w+\.)?(?:State|FSMField)", path):
            return "viewflow"
    return None


def _methods(kind: PyClass) -> list[PyFunction]:
    return [each for each in kind.scope.names.values() if isinstance(each, PyFunction)]


def _inherited_marks(program: PythonProgram, method: Value, versions: list[Value]) -> list[_Mark]:
    """A method that overrides a transition, and calls it, is that transition still."""
    for version in versions if isinstance(method, PyFunction) else ():
        if not isinstance(version, PyFunction):
            break
        if marks := _marks(program, version):
            return marks
        if not re.search(rf"\.super\(\)|\.{version.name}\b", ast.unparse(version.node)):
            break
    return []


def _marks(program: PythonProgram, method: PyFunction) -> list[_Mark]:
    marks = []
    for mark in reversed(method.decorators):
        if not isinstance(mark, Called) or not isinstance(mark.node, ast.Call):
            continue
        path = mark.callee.path if isinstance(mark.callee, Imported) else ""
        function = mark.node.func
        if path.startswith(("django_fsm.", "viewflow.fsm.")) and path.endswith(".transition"):
            names, args = _DJANGO if path.startswith("django") else _VIEWFLOW, mark.args
        elif isinstance(function, ast.Attribute) and function.attr == "transition":
            owner = program.value(function.value, method.scope)
            if not _library(program, owner):
                continue
            names, args = _VIEWFLOW, [owner, *mark.args]
        else:
            continue
        marks.append((method, {"field": None} | dict(zip(names, args, strict=False)) | mark.kwargs))
    return marks


class _SourceField:
    def __init__(self, program: PythonProgram, found: FoundMachine, declared: Called) -> None:
        self._found, self._declared = found, declared
        self._is_viewflow = _library(program, declared) == "viewflow"
        self._is_slot = not any("Field" in path for path in program.foreign_names(declared.callee))
        self._places: dict[str, Const] = {}

    def read(self, marks: list[_Mark]) -> Reading:
        found, declared = self._found, self._declared
        methods: dict[str, FieldMethod] = {}
        for function, given in sorted(marks, key=lambda mark: mark[0].at):
            method = methods.setdefault(function.name, FieldMethod(function.name, function.at, {}))
            if "**" in given:
                raise unknowable("an argument of `transition`", given["**"], function.at)
            move = self._move(function, given)
            for source in one_or_many(given.get("source", Const(ANY, function.at))):
                is_any = isinstance(source, NotKnown) and source.text.endswith(("ANY", "ANY_STATE"))
                is_other = isinstance(source, NotKnown) and source.text.endswith("ANY_OTHER_STATE")
                name = ANY if is_any else "+" if is_other else self._name(source, "a `source`")
                method.moves[name] = move
        default = (
            declared.argument(1, "default") if self._is_slot else declared.kwargs.get("default")
        )
        start = (
            self._name(default, "") if isinstance(default, Const) and not is_none(default) else None
        )
        if start is None:
            found.doubt = "the first state is a guess"
        in_moves = dict(self._places)
        labels = self._labels()
        self._mark_kept(in_moves, labels)
        for name, const in self._places.items():
            found.spell(name or "(empty)", const)
        here = {n: c.at for n, c in self._places.items() if c.at.file == found.at.file}
        field = StateField(
            found.name, found.holder, found.at, labels, start, list(methods.values())
        )
        return field_reading(field, WrittenPlaces(found.at, here))

    def _mark_kept(self, in_moves: dict[str, Const], labels: dict[str, str | None]) -> None:
        """A bare text that is none of the choices is not kept: it is a slip of the pen."""
        for name in labels.keys() - in_moves.keys():
            self._found.kept[name] = (
                "it is only a choice, perhaps for old rows or for another model"
            )
        for name, const in in_moves.items():
            if labels and name not in labels and const.spelling:
                self._found.kept[name] = (
                    "it is not among the choices, so it may be there for old rows"
                )

    def _move(self, function: PyFunction, given: dict[str, Value]) -> FieldMove:
        target, on_error = given.get("target"), given.get("on_error")
        targets: list[Value] = [target]
        if isinstance(target, list | tuple) and target:
            message = f"the `target` of `{function.name}` is a list, so it may lead to any of them"
            fix = "the library stores the list itself: write one state, or `RETURN_VALUE(...)`"
            if not any(note.help == fix for note in self._found.notes):
                self._found.note(message, fix, function.at)
            targets = list(target)
        kind = (
            ast.unparse(target.node.func)
            if isinstance(target, Called) and isinstance(target.node, ast.Call)
            else ""
        )
        if isinstance(target, Called) and kind.endswith(("RETURN_VALUE", "GET_STATE")):
            listed = target.args if kind.endswith("VALUE") else target.argument(1, "states")
            if not (targets := [] if is_none(listed) else one_or_many(listed)):
                raise unlisted(function.name, function.at)
        return FieldMove(
            [None if is_none(each) else self._name(each, "a `target`") for each in targets],
            None if is_none(on_error) else self._name(on_error, "`on_error`"),
            callbacks(given.get("conditions")),
        )

    def _name(self, value: Value, what: str) -> str:
        const = constant(value, what, self._found.at)
        name = str(const.value)
        if self._is_viewflow and const.member and not isinstance(known(const.member.value), str):
            name = const.member.name
        self._found.consts.append(const)
        if name not in (ANY, "+"):
            self._places.setdefault(name, const)
        return name

    def _labels(self) -> dict[str, str | None]:
        if self._is_slot:  # several flows may share one enum
            self._found.note_missing_members()
            return {}
        choices = self._declared.kwargs.get("choices")
        pairs = list(choices.items()) if isinstance(choices, dict) else elements(choices)
        labels: dict[str, str | None] = {}
        for pair in pairs or ():
            if isinstance(pair, Const) and pair.member:
                labels[self._name(pair, "")] = pair.member.label
            elif isinstance(pair, list | tuple) and len(pair) == 2 and isinstance(pair[0], Const):
                for value, label in pair[1] if _is_group(pair[1]) else [pair]:
                    labels[self._name(value, "a choice")] = known(label)
            else:
                pairs = None
        if pairs is None and not is_none(choices):
            message = "the field's `choices` are not known, so its states are those of its moves"
            self._found.note(message, "a choice that no transition names is not reported")
        return labels


def _is_group(value: Value) -> bool:
    return isinstance(value, list | tuple) and all(
        isinstance(p, list | tuple) and len(p) == 2 for p in value
    )
