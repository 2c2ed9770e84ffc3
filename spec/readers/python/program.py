"""The modules of a project, and the calls between them and into libraries."""

import ast
import posixpath
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from pathlib import PurePath

from ...problems import LoadError, Position, Problem
from ..project import Project
from . import builtins, enums, statemachine, transitions
from .evaluate import place
from .execute import Statements
from .values import (
    BoundMethod,
    Called,
    Const,
    Imported,
    Modelled,
    NotKnown,
    PyClass,
    PyDict,
    PyFunction,
    PyInstance,
    PyModule,
    PyScope,
    Value,
    known,
    one_or_many,
)

LIBRARY = re.compile(
    r"django_fsm|viewflow|statemachine|(?:from|import)\s+transitions\b|Machine\(|FSM\w*Field"
)
_FOREIGN = ("django", "django_fsm", "viewflow", "statemachine", "transitions", "enum", "typing")
_SEPARATOR = re.compile(r"(?:State|state_cls)\.separator$")
_ONLOOKERS = ("print", "isinstance", "getattr", "hasattr", "debug", "info", "repr", "str")
_MAX_IMPORTS = 12  # that are followed into each other


class PythonProgram(Statements):
    def __init__(self, project: Project) -> None:
        super().__init__()
        self.project = project
        self._found: dict[tuple[str, str], tuple[str, list[str]] | None] = {}
        self._loading = 0
        self._following: set[tuple[str, str]] = set()  # imports may lead round in a circle
        self.subject = ""  # the file whose machines are wanted
        self.home = ""  # the file whose classes are being tried out, which gets their machines
        self.followed: set[Position] = set()  # the calls that have changed some machine
        self.trial: PyFunction | None = None  # that is followed though nothing is seen to call it
        self.separator = "_"  # of the nested states of `transitions`

    def afresh(self, file: str, text: str) -> PyModule:
        """The module whose machines are wanted. Those that it imports are kept from before."""
        self.subject, self.steps, self.separator = file, 0, "_"
        known_already = self.modules.get(file)
        if known_already and not (known_already.may_hold_machines and known_already.text == text):
            del self.modules[file]
        return self.module(file, text)

    def module(self, file: str, text: str, is_a_user: bool = False) -> PyModule:
        """Raises LoadError if it cannot be parsed. `is_a_user`: of a class that has a machine."""
        if is_a_user and file in self.modules and not self.modules[file].may_hold_machines:
            del self.modules[file]
        if file not in self.modules:
            tree = parse(text, file)
            uses = is_a_user or bool(LIBRARY.search(text))
            self.modules[file] = module = PyModule(
                PyScope(file), text, tree, uses or file == self.subject, uses
            )
            calls, self._calls = self._calls, []
            self._loading += 1
            try:
                with self.under(None):
                    self.block(tree.body, module.scope)
            except (LoadError, RecursionError):
                del self.modules[file]
                raise
            finally:
                self._loading, self._calls = self._loading - 1, calls
        return self.modules[file]

    def resolved(self, value: Value) -> Value:
        for _ in range(_MAX_IMPORTS):
            if not isinstance(value, Imported) or (found := self._follow(value)) is None:
                break
            if isinstance(found, Const):
                name = value.path.rpartition(".")[2]
                return replace(found, at=value.at, spelling=found.spelling or name)
            value = (
                replace(found, at=value.at, node=value.node)
                if isinstance(found, Imported)
                else found
            )
        return value

    def _follow(self, name: Imported) -> Value:
        key = name.path, posixpath.dirname(name.file)
        if key not in self._found:
            self._found[key] = self._locate(name)
        if (located := self._found[key]) is None or key in self._following:
            return None
        file, rest = located
        if file not in self.modules and self._loading >= _MAX_IMPORTS:
            return None
        try:
            found: Value = self.module(file, self.project.text(file) or "")
        except LoadError:
            return None
        self._following.add(key)
        try:
            return reduce(self.attribute, rest, found)
        finally:
            self._following.discard(key)

    def _locate(self, name: Imported) -> tuple[str, list[str]] | None:
        """The file of the longest part of a dotted name that is a module, and the rest of it."""
        words = name.path.lstrip(".").split(".") if name.path.strip(".") else []
        if level := len(name.path) - len(name.path.lstrip(".")):
            tops = [posixpath.join(PurePath(name.file).parent.as_posix(), *[".."] * (level - 1))]
        elif words[0] in _FOREIGN:
            return None
        else:
            tops = self._tops(name.file)
        for length in range(len(words), -1 if level else 0, -1):
            for top in tops:
                stem = posixpath.normpath(posixpath.join(top, *words[:length]))
                for file in (f"{stem}.py", posixpath.normpath(f"{stem}/__init__.py"))[not length :]:
                    is_itself = file == name.file and not level and len(words) - length < 2
                    if self.project.text(file) is not None and not is_itself:
                        return file, words[length:]
        return None

    def _tops(self, file: str) -> list[str]:
        """The folders that may be on the path: those that are no package first."""
        if ("tops", folder := posixpath.dirname(file)) not in self.project.memo:
            above = [PurePath(each).as_posix() for each in self.project.folders(file)]
            text = self.project.text
            packages = [top for top in above if text(f"{top}/__init__.py") is not None]
            plain = [top for top in above if top not in packages]
            tops = [*plain, *(f"{top}/src" for top in plain), *reversed(packages)]
            self.project.memo["tops", folder] = tops
        return list(self.project.memo["tops", folder])

    def bind(self, target: ast.expr, value: Value, scope: PyScope) -> None:
        if isinstance(target, ast.Attribute) and _SEPARATOR.search(ast.unparse(target)):
            self.separator = str(known(value) or self.separator)
        super().bind(target, value, scope)

    def try_out(self, function: PyFunction, instance: PyInstance | None = None) -> Value:
        """Follow a function or a method with arguments that are not known."""
        kind = function.scope.owner if function.scope.is_class_body else None
        receivers: list[Value] = []
        if kind and not function.is_marked("staticmethod"):
            receivers = [
                kind if function.is_marked("classmethod") else instance or PyInstance(kind)
            ]
        outer, self.trial = self.trial, function
        try:
            return self.run(function, receivers, {})
        finally:
            self.trial = outer

    def users(self, kind: PyClass) -> Iterator[PyModule]:
        """The modules of the project that derive from it or call it."""
        naming = re.compile(rf"class \w+\([^)]*\b{kind.name}\b|\b{kind.name}\(")
        for file, text in self.project.sources(kind.at.file, ".py"):
            if kind.name in text and naming.search(text):
                with suppress(LoadError):
                    yield self.module(file, text, is_a_user=True)

    def heirs(self, kind: PyClass) -> list[PyClass]:
        classes = (each for module in self.users(kind) for each in list(module.classes))
        return [heir for heir in classes if kind in self.lineage(heir)[1:]]

    def foreign_names(self, value: Value) -> list[str]:
        """The dotted names, outside the project, of what a value is or derives from."""
        kinds = self.lineage(self.resolved(value))
        return [kind.path for kind in kinds if isinstance(kind, Imported)]

    def define(self, node: ast.ClassDef, kind: PyClass) -> Value:
        module = self.modules[kind.at.file]
        written = " ".join(ast.unparse(base) for base in node.bases)
        if module.may_hold_machines or re.search("Enum|Choices|Flag|Stat", written):
            bases = self.foreign_names(kind)
            words = [base.rpartition(".")[2] for base in bases]
            if any(word.endswith(enums.KINDS) for word in words):
                enums.make_enum(kind, words)
            keywords = {k.arg: self.value(k.value, kind.scope) for k in node.keywords if k.arg}
            return statemachine.define(kind, bases, self.lineage(kind), keywords, module) or kind
        return kind

    def call(self, node: ast.Call, scope: PyScope) -> Value:
        follows = self.modules[scope.file].may_hold_machines or bool(self._calls)
        owner = self._owner(node, scope, follows)
        if isinstance(node.func, ast.Attribute):
            callee = self._method(node.func, owner, scope)
        else:
            callee = self.lazily(node.func, scope)
        callee = self.resolved(callee) if follows else callee
        call = self._call(node, callee, scope, follows)
        name = (
            node.func.attr if isinstance(node.func, ast.Attribute) else getattr(node.func, "id", "")
        )
        if isinstance(owner, list | tuple | dict | Const):
            found = builtins.method(owner, name, call)
            if found is None and isinstance(owner, list | dict):
                found = builtins.change(owner, name, call, self.condition is None)
        else:
            found = self._apply(callee, name, call, scope)
            if found is None and isinstance(callee, NotKnown | None) and name not in _ONLOOKERS:
                given = (*call.args, *call.kwargs.values())
                for each in (each for arg in given for each in one_or_many(arg)):
                    if isinstance(each, Modelled):
                        each.escape(call)
        return call if found is None else found

    def _owner(self, node: ast.Call, scope: PyScope, follows: bool) -> Value:
        if not isinstance(node.func, ast.Attribute):
            return None
        owner = self.lazily(node.func.value, scope)
        return self.resolved(owner) if follows else owner

    def _method(self, name: ast.Attribute, owner: Value, scope: PyScope) -> Value:
        is_super = isinstance(owner, Called) and ast.unparse(name.value).startswith("super(")
        if not is_super or scope.owner is None:
            found = self.attribute(owner, name.attr)
            return replace(found, node=name) if isinstance(found, Imported) else found
        receiver = next(iter(scope.names.values()), None)
        if not isinstance(receiver, PyInstance):
            return None
        lineage = self.lineage(receiver.kind)
        later = lineage[lineage.index(scope.owner) + 1 :] if scope.owner in lineage else []
        return self._of_instance(later, name.attr, receiver)

    def _of_instance(self, lineage: list[Value], name: str, instance: PyInstance) -> Value:
        for place_in_line, kind in enumerate(lineage if name == "__init__" else ()):
            if isinstance(kind, Imported) and transitions.is_machine(kind.path):
                own = self.inherited(lineage[:place_in_line], name, instance)
                return own or transitions.initialiser(self, kind.path, instance)
        if (found := self.inherited(lineage, name, instance)) is not None or name == "__init__":
            return found
        return instance.model and instance.model.attribute(name)

    def _call(self, node: ast.Call, callee: Value, scope: PyScope, follows: bool) -> Called:
        evaluate = self.value if follows else self.lazily
        call = Called(node, place(node, scope), callee, [], {})
        if any(isinstance(arg, ast.Starred) for arg in node.args):
            spread = self.spread(node.args, scope)
            call.args = [call] if spread is None else spread
            if spread is None:
                call.kwargs["**"] = call
        else:
            call.args = [evaluate(arg, scope) for arg in node.args]
        for arg, value in zip(node.args, call.args, strict=False):
            if isinstance(arg, ast.Dict) and isinstance(value, PyDict):
                name = ast.unparse(node.func).rpartition(".")[2]
                self.modules[scope.file].arguments.append((name, {name: value}, scope.owner))
        for keyword in node.keywords:
            value = evaluate(keyword.value, scope)
            if keyword.arg:
                call.kwargs[keyword.arg] = value
                if isinstance(value, PyDict):
                    self.modules[scope.file].dicts.append((keyword.arg, call.kwargs, scope.owner))
            elif isinstance(value, dict) and all(isinstance(known(key), str) for key in value):
                call.kwargs |= {key.value: each for key, each in value.items()}
            else:
                call.kwargs["**"] = value
        return call

    def _apply(self, callee: Value, name: str, call: Called, scope: PyScope) -> Value:
        match callee:
            case Modelled():
                return callee.call(call)
            case Called(callee=Imported()) if [*map(type, call.args)] == [PyFunction]:
                call.args[0].decorators.insert(0, callee)  # `transition(...)(method)`
                return call.args[0]
            case BoundMethod():
                args = [callee.receiver, *call.args]
                return _as_result(self.run(callee.function, args, call.kwargs), call)
            case PyFunction() if callee.at.file == scope.file or self._follows_calls_out_of(scope):
                return _as_result(self.run(callee, call.args, call.kwargs), call)
            case (
                PyClass(members=[]) | Imported(path="enum.Enum" | "enum.IntEnum" | "enum.StrEnum")
            ) if len(call.args) == 2:
                call.args = [self.resolved(arg) for arg in call.args]
                bases = [base.rpartition(".")[2] for base in self.foreign_names(callee)]
                return enums.from_call(call, callee, bases)
            case PyClass(members=list() as members):
                return next((each for each in members if [each] == call.args), None)
            case PyClass():
                return self.instance(callee, call)
            case Imported(path=path) if path.startswith("transitions."):
                return transitions.call(self, path, call, scope)
            case Imported(path=path) if path.startswith("statemachine."):
                return statemachine.call(path, call)
            case Imported(path="model_utils.Choices" | "model_utils.choices.Choices"):
                call.args = [self.resolved(arg) for arg in call.args]
                return enums.choices_class(call)
            case Imported(path=path):
                name = path.rpartition(".")[2]
            case PyFunction():
                return None
            case _ if isinstance(call.node, ast.Call) and not isinstance(call.node.func, ast.Name):
                return None
        if not builtins.is_function(name):
            return None
        call.args = [self.resolved(arg) for arg in call.args]
        return builtins.function(name, call)

    def _follows_calls_out_of(self, scope: PyScope) -> bool:
        """A module that only has a dict is worth the helpers that its functions call, no more."""
        if self.modules[scope.file].uses_a_library:
            return True
        is_for_a_library = bool(self.home) or self.modules[self.subject].uses_a_library
        return bool(self._calls) and (is_for_a_library or scope.file == self.subject)

    def instance(self, kind: PyClass, call: Called) -> Value:
        """Only that of a class which can have a machine of `transitions` is followed."""
        lineage = self.lineage(kind)
        files = {each.at.file for each in lineage if isinstance(each, PyClass)}
        if not any(transitions.is_used_in(self.modules[file]) for file in files):
            return None
        made = PyInstance(kind)
        if start := self._of_instance(lineage, "__init__", made):
            self._apply(start, "", call, kind.scope)
        return made


def _as_result(value: Value, call: Called) -> Value:
    """An unknown result is spelt as its call is, or `id_of(A)` and `id_of(B)` would look alike."""
    is_a_lookup = type(value) is NotKnown or (
        isinstance(value, Called) and not re.match(r"(?:\w+\.)*_*[A-Z]\w*\(", value.text)
    )
    is_new = is_a_lookup and all(value is not arg for arg in (*call.args, *call.kwargs.values()))
    return replace(value, node=call.node, at=call.at) if is_new and call.args else value


def parse(text: str, file: str) -> ast.Module:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        at = Position(file, getattr(error, "lineno", 1) or 1, getattr(error, "offset", 1) or 1)
        message = (
            f"this Python cannot parse the file: {getattr(error, 'msg', 'it is nested too deeply')}"
        )
        fix = "mend it or, if the syntax is newer, run stateward with the project's own Python"
        raise LoadError(Problem("unsupported", message, at, fix)) from None
