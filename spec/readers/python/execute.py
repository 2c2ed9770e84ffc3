"""Follows statements on paper: what they bind, and what they add to a list or a machine.

Both branches of a test whose result is not known are followed. What either adds is taken to be
there, and a name that they could leave with two values is unknown.
"""

import ast
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from ...problems import Position
from . import builtins
from .evaluate import Expressions, place
from .values import (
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
    elements,
    is_none,
    truth,
)

_MAX_CALLS = 8  # that are followed into each other


@dataclass
class _Jump:
    """A `return`, `raise`, `break` or `continue` that is certain."""

    statement: ast.stmt
    value: Value = None


class Statements(Expressions):
    def __init__(self) -> None:
        super().__init__()
        self.modules: dict[str, PyModule] = {}
        self._calls: list[PyFunction] = []
        self._returns: list[Value] = []  # of the innermost of them, under some condition

    def define(self, node: ast.ClassDef, kind: PyClass) -> Value:
        """What the name of a class is bound to, once its body has been followed."""
        raise NotImplementedError

    def run(self, function: PyFunction, args: list[Value], kwargs: dict[str, Value]) -> Value:
        if function in self._calls or len(self._calls) >= _MAX_CALLS:
            return None
        function.has_run = True
        scope = PyScope(function.scope.file, function.scope, owner=function.scope.owner)
        self._bind_parameters(function, args, dict(kwargs), scope)
        if isinstance(function.node, ast.Lambda):
            body: Sequence[ast.stmt] = [
                ast.copy_location(ast.Return(function.node.body), function.node)
            ]
        else:
            body = function.node.body
        self._calls.append(function)
        outer, self._returns = self._returns, []
        try:
            jump = self.block(body, scope)
            return jump.value if jump and not self._returns else None
        finally:
            self._calls.pop()
            self._returns = outer

    def _bind_parameters(
        self, function: PyFunction, args: list[Value], kwargs: dict[str, Value], scope: PyScope
    ) -> None:
        """One that is not given and has no default is unknown."""
        given = function.node.args
        ordered = [*given.posonlyargs, *given.args]
        defaults = dict(zip(reversed(ordered), reversed(given.defaults), strict=False))
        defaults |= {p: d for p, d in zip(given.kwonlyargs, given.kw_defaults, strict=True) if d}
        for number, parameter in enumerate((*ordered, *given.kwonlyargs)):
            if number < min(len(args), len(ordered)):
                value = args[number]
            elif parameter.arg in kwargs or parameter not in defaults or "**" in kwargs:
                value = kwargs.pop(parameter.arg, None)
            else:
                value = self.lazily(defaults[parameter], function.scope)
            scope.names[parameter.arg] = value
        if given.vararg:
            scope.names[given.vararg.arg] = tuple(args[len(ordered) :])
        if given.kwarg and "**" not in kwargs:
            pairs = ((Const(key, function.at), value) for key, value in kwargs.items())
            scope.names[given.kwarg.arg] = builtins.as_dict(pairs, NotKnown(given, function.at))

    def block(self, statements: Sequence[ast.stmt], scope: PyScope) -> _Jump | None:
        for statement in statements:
            if jump := self._statement(statement, scope):
                return jump
        return None

    def _statement(self, node: ast.stmt, scope: PyScope) -> _Jump | None:
        self.spend(1, at := place(node, scope))
        match node:
            case ast.Assign(targets=targets, value=value):
                found = self.lazily(value, scope)
                for target in targets:
                    self.bind(target, found, scope)
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                self.bind(target, self.lazily(value, scope), scope)
            case ast.AugAssign():
                self._augment(node, scope)
            case ast.Expr(value=value):
                self.lazily(value.value if isinstance(value, ast.Await) else value, scope)
            case ast.Import() | ast.ImportFrom():
                _import(node, scope)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self._function(node, scope)
            case ast.ClassDef():
                self._class(node, scope)
            case ast.Delete(targets=[ast.Subscript(value=owner, slice=key)]) if not self.condition:
                found, which = self.value(owner, scope), self.value(key, scope)
                if isinstance(found, dict) and isinstance(which, Const):
                    found.pop(which, None)
            case ast.Return(value=ast.expr() as value):
                return _Jump(node, self.lazily(value, scope))
            case ast.Return() | ast.Raise() | ast.Break() | ast.Continue():
                return _Jump(node)
            case _:
                return self._compound(node, scope, at)
        return None

    def _compound(self, node: ast.stmt, scope: PyScope, at: Position) -> _Jump | None:
        match node:
            case ast.If(test=test, body=body, orelse=other):
                if (holds := truth(self.value(test, scope))) is not None:
                    return self.block(body if holds else other, scope)
                self._perhaps([body, other], scope, at)
            case ast.For(target=target, iter=source, body=body):
                if (items := elements(found := self.value(source, scope))) is None:
                    self._forget(target, scope)
                    self.bind(target, found if isinstance(found, NotKnown) else None, scope)
                    self._perhaps([body], scope, at)
                for each in items or ():
                    self._forget(target, scope)
                    self.bind(target, each, scope)
                    jump = self.block(body, scope)
                    if jump and not isinstance(jump.statement, ast.Continue):
                        return None if isinstance(jump.statement, ast.Break) else jump
            case ast.While(body=body):
                self._perhaps([body], scope, at)
            case ast.Match(cases=cases):
                self._perhaps([case.body for case in cases], scope, at)
            case ast.With(body=body) | ast.AsyncWith(body=body):
                return self.block(body, scope)
            case ast.Try(body=body, orelse=other, finalbody=last):
                return self.block([*body, *other, *last], scope)
        return None

    def _perhaps(self, blocks: list[list[ast.stmt]], scope: PyScope, at: Position) -> None:
        with self.under(at):
            for block in blocks:
                if (jump := self.block(block, scope)) and jump.value is not None:
                    self._returns.append(jump.value)

    @contextmanager
    def under(self, condition: Position | None) -> Iterator[None]:
        outer, self.condition = self.condition, condition
        try:
            yield
        finally:
            self.condition = outer

    def _forget(self, target: ast.expr, scope: PyScope) -> None:
        for node in ast.walk(target):
            if isinstance(node, ast.Name):
                scope.names.pop(node.id, None)

    def bind(self, target: ast.expr, value: Value, scope: PyScope) -> None:
        whole = NotKnown(target, place(target, scope))
        value = whole if value is None else value
        match target:
            case ast.Name(id=name):
                self._store(scope.names, name, value, whole, scope)
            case ast.Tuple(elts=parts) | ast.List(elts=parts):
                items = elements(self.resolved(value)) or []
                is_plain = len(items) == len(parts) and ast.Starred not in map(type, parts)
                for number, part in enumerate(parts):
                    self.bind(part, items[number] if is_plain else None, scope)
            case ast.Attribute(value=owner, attr=name):
                found = self.lazily(owner, scope)
                if isinstance(found, PyInstance):
                    self._store(found.attributes, name, value, whole, scope)
                    found = found.model
                if isinstance(found, PyClass):
                    self._store(found.scope.names, name, value, whole, scope)
                elif isinstance(found, Modelled):
                    found.assign(name, self.resolved(value))
            case ast.Subscript(value=owner, slice=key):
                if isinstance(found := self.lazily(owner, scope), dict):
                    which = self.value(key, scope)
                    is_twice = self.condition and isinstance(which, Const) and which in found
                    value = whole if is_twice else self.resolved(value)
                    found[which if builtins.is_key(which) else whole] = value
                elif isinstance(found, list):
                    found.append(whole)

    def _store(
        self, names: dict[str, Value], name: str, value: Value, whole: NotKnown, scope: PyScope
    ) -> None:
        old = names.get(name)
        is_taken = (
            not is_none(old) and old is not value and not (isinstance(old, Const) and old == value)
        )
        names[name] = whole if self.condition and is_taken else value
        is_constant = name.isupper() or (scope.is_class_body and isinstance(value, list | tuple))
        if isinstance(value, PyDict) or (
            isinstance(value, NotKnown | list | tuple) and is_constant
        ):
            self.modules[scope.file].dicts.append((name, names, scope.owner))

    def _augment(self, node: ast.AugAssign, scope: PyScope) -> None:
        old, more = self.value(node.target, scope), self.value(node.value, scope)
        whole = NotKnown(node.value, place(node.value, scope))
        new = builtins.operation(old, node.op, more, whole)
        self.spend(len(new) // 4 if isinstance(new, list | tuple | dict) else 0, whole.at)
        if isinstance(old, list) and (
            isinstance(node.op, ast.Add | ast.BitOr) or not self.condition
        ):
            old[:] = [*old, whole] if new is None else new
        elif isinstance(old, dict):
            old.update({whole: whole} if new is None else new)
        elif isinstance(old, Modelled) and new is not None:
            with self.under(None):
                self.bind(node.target, new, scope)
        else:
            self.bind(node.target, new, scope)

    def _function(self, node: ast.FunctionDef | ast.AsyncFunctionDef, scope: PyScope) -> None:
        function = PyFunction(node, place((*node.decorator_list, node)[0], scope), scope)
        module = self.modules[scope.file]
        if module.may_hold_machines:
            function.decorators = [self.lazily(mark, scope) for mark in node.decorator_list]
            if not scope.is_class_body:
                module.functions.append(function)
        made = function
        for mark in function.decorators[::-1]:
            if isinstance(mark, Modelled):
                made = mark.decorate(function) or made
            elif isinstance(mark, PyFunction):  # it may hand the function to a library's decorator
                self.run(mark, [function], {})
        if not function.is_marked("setter", "deleter"):
            scope.names[node.name] = made

    def _class(self, node: ast.ClassDef, scope: PyScope) -> None:
        body = PyScope(scope.file, scope, is_class_body=True)
        bases = [base.value if isinstance(base, ast.Subscript) else base for base in node.bases]
        kind = PyClass(node.name, place(node, scope), [self.lazily(b, scope) for b in bases], body)
        body.owner = kind
        kind.fields = [ast.unparse(a.target) for a in node.body if isinstance(a, ast.AnnAssign)]
        with self.under(None):
            self.block(node.body, body)
        for name, value in body.names.items():
            if isinstance(value, Const) and name.isupper() and not value.spelling:
                body.names[name] = replace(value, spelling=f"{node.name}.{name}")
        self.modules[scope.file].classes.append(kind)
        scope.names[node.name] = self.define(node, kind)


def _import(node: ast.Import | ast.ImportFrom, scope: PyScope) -> None:
    def imported(name: str, path: str) -> Imported:
        return Imported(ast.Name(name), place(node, scope), path, scope.file)

    for alias in node.names:
        name = alias.asname or alias.name.partition(".")[0]
        if isinstance(node, ast.Import):
            scope.names[name] = imported(name, alias.name if alias.asname else name)
            continue
        module = "." * node.level + (node.module or "")
        if alias.name == "*":
            scope.stars.append(imported(name, module))
        else:
            scope.names[name] = imported(name, f"{module}{'.' * bool(node.module)}{alias.name}")
