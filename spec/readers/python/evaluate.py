"""The value of an expression, as far as the text tells it."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from ...problems import LoadError, Position, Problem
from . import builtins, enums
from .values import (
    BoundMethod,
    Const,
    Imported,
    Modelled,
    NotKnown,
    PyClass,
    PyFunction,
    PyInstance,
    PyModule,
    PyScope,
    Value,
    elements,
    known,
    truth,
)

MAX_STEPS = 200_000  # for one file, with all that it imports


class Expressions:
    """What needs statements or other modules is left to `execute.Statements`."""

    def __init__(self) -> None:
        self.steps = 0
        self.condition: Position | None = None  # of the innermost test whose result is not known

    def resolved(self, value: Value) -> Value:
        """What an import stands for, if the project has it."""
        raise NotImplementedError

    def call(self, node: ast.Call, scope: PyScope) -> Value:
        raise NotImplementedError

    def run(self, function: PyFunction, args: list[Value], kwargs: dict[str, Value]) -> Value:
        raise NotImplementedError

    def bind(self, target: ast.expr, value: Value, scope: PyScope) -> None:
        raise NotImplementedError

    def spend(self, steps: int, at: Position) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            message = f"following this file takes more than {MAX_STEPS:,} steps"
            raise LoadError(Problem("unsupported", message, at, "give the machine its own module"))

    def value(self, node: ast.expr, scope: PyScope) -> Value:
        return self.resolved(self.lazily(node, scope))

    def lazily(self, node: ast.expr, scope: PyScope) -> Value:
        """An import is left as it is, so that a module is parsed only if it matters."""
        whole = NotKnown(node, at := place(node, scope))
        found = self._evaluate(node, scope, whole)
        is_built = isinstance(found, list | tuple | dict) and not isinstance(node, ast.Name)
        self.spend(1 + (len(found) // 4 if is_built else 0), at)
        if isinstance(found, Const) and self.condition:
            return replace(found, condition=self.condition)
        return whole if found is None else found

    def _evaluate(self, node: ast.expr, scope: PyScope, whole: NotKnown) -> Value:
        match node:
            case ast.Constant(value=str() | int() | float() | None as value):
                return Const(value, whole.at)
            case ast.Name(id=name):
                return _as_used(self.lookup(name, scope), node, whole.at)
            case ast.Attribute(value=owner, attr=name):
                return _as_used(self.attribute(self.lazily(owner, scope), name), node, whole.at)
            case ast.List(elts=parts) | ast.Tuple(elts=parts) | ast.Set(elts=parts):
                items = self.spread(parts, scope)
                kind = {ast.List: list, ast.Tuple: tuple}.get(type(node), builtins.as_set)
                return None if items is None else kind(items)
            case ast.Dict():
                return self._dict(node, scope, whole)
            case ast.Call():
                return self.call(node, scope)
            case ast.Lambda():
                return PyFunction(node, whole.at, scope)
            case ast.JoinedStr(values=parts):
                texts = [_formatted(self._piece(part, scope)) for part in parts]
                text = "".join(filter(None, texts))
                return None if None in texts or len(text) > 10_000 else Const(text, whole.at)
            case ast.BinOp(left=left, op=sign, right=right):
                first, second = self.value(left, scope), self.value(right, scope)
                return builtins.operation(first, sign, second, whole)
            case ast.Subscript(value=owner, slice=key):
                found = self.value(owner, scope)
                return (
                    None
                    if isinstance(found, NotKnown)
                    else builtins.item(found, self._key(key, scope))
                )
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                return self._comprehension(node, scope, whole)
        return self._logic(node, scope, whole.at)

    def _logic(self, node: ast.expr, scope: PyScope, at: Position) -> Value:
        match node:
            case ast.IfExp(test=test, body=body, orelse=other):
                holds = truth(self.value(test, scope))
                return None if holds is None else self.lazily(body if holds else other, scope)
            case ast.BoolOp(op=sign, values=[*first, last]):
                for part in first:
                    if (holds := truth(value := self.value(part, scope))) is None:
                        return None
                    if holds == isinstance(sign, ast.Or):
                        return value
                return self.lazily(last, scope)
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                holds = truth(self.value(operand, scope))
                return None if holds is None else Const(not holds, at)
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
                return Const(-number, at)
            case ast.Compare(left=left, ops=[relation], comparators=[right]):
                sides = self.value(left, scope), self.value(right, scope)
                holds = builtins.comparison(sides[0], relation, sides[1])
                return None if holds is None else Const(holds, at)
        return None

    def lookup(self, name: str, scope: PyScope) -> Value:
        for each in scope.chain():
            if name in each.names and (each is scope or not each.is_class_body):
                return each.names[name]
        for star in (star for each in scope.chain() for star in each.stars):
            if isinstance(module := self.resolved(star), PyModule):
                if (found := module.scope.names.get(name)) is not None:
                    return found
            elif name[0].isupper() or name == "transition":  # no built-in is called so
                return self.attribute(star, name)
        return None

    def attribute(self, owner: Value, name: str) -> Value:
        match owner:
            case Imported():
                return replace(owner, path=f"{owner.path}{'.' * (owner.path[-1] != '.')}{name}")
            case PyModule():
                return self.lookup(name, owner.scope)
            case Const():
                return enums.of_member(owner, name)
            case Modelled():
                return owner.attribute(name)
            case PyInstance() if name in owner.attributes:
                return owner.attributes[name]
            case PyInstance() if name == "__class__":
                return owner.kind
            case PyInstance():
                found = self.inherited(self.lineage(owner.kind), name, owner)
                return owner.model.attribute(name) if found is None and owner.model else found
            case PyClass():
                found = self.inherited(self.lineage(owner), name, owner)
                return enums.of_enum(owner, name) if found is None and owner.members else found
        return None

    def inherited(self, lineage: list[Value], name: str, receiver: Value) -> Value:
        classes = (kind for kind in lineage if isinstance(kind, PyClass))
        found = next((kind.scope.names[name] for kind in classes if name in kind.scope.names), None)
        if not isinstance(found, PyFunction) or found.is_marked("staticmethod"):
            return found
        if found.is_marked("classmethod"):
            return BoundMethod(
                found, receiver.kind if isinstance(receiver, PyInstance) else receiver
            )
        if not isinstance(receiver, PyInstance):
            return found
        if found.is_marked("property", "cached_property"):
            return self.run(found, [receiver], {})
        return BoundMethod(found, receiver)

    def lineage(self, kind: Value, depth: int = 0) -> list[Value]:
        """A class and its bases in the order in which Python looks, foreign ones included."""
        if not isinstance(kind, PyClass) or depth > 20:
            return [kind]
        self.spend(1, kind.at)
        later = [
            each for base in kind.bases for each in self.lineage(self.resolved(base), depth + 1)
        ]
        return [kind, *reversed({id(each): each for each in reversed(later)}.values())]

    def spread(self, parts: list[ast.expr], scope: PyScope) -> list[Value] | None:
        items = []
        for part in parts:
            if not isinstance(part, ast.Starred):
                items.append(self.value(part, scope))
            elif (more := elements(self.value(part.value, scope))) is None:
                return None
            else:
                items += more
        return items

    def _dict(self, node: ast.Dict, scope: PyScope, whole: NotKnown) -> Value:
        pairs: list[Value] = []
        for key, part in zip(node.keys, node.values, strict=True):
            value = self.value(part, scope)
            if key is not None:
                pairs.append((self.value(key, scope), value))
            else:
                pairs += value.items() if isinstance(value, dict) else [(value, value)]
        return builtins.as_dict(pairs, whole)

    def _key(self, node: ast.expr, scope: PyScope) -> Value:
        if not isinstance(node, ast.Slice):
            return self.value(node, scope)
        ends = [
            known(self.value(end, scope), "") if end else None for end in (node.lower, node.upper)
        ]
        is_plain = node.step is None and all(end is None or type(end) is int for end in ends)
        return slice(*ends) if is_plain else None

    def _piece(self, part: ast.expr, scope: PyScope) -> Value:
        if not isinstance(part, ast.FormattedValue):
            return self.value(part, scope)
        return None if part.format_spec or part.conversion > 0 else self.value(part.value, scope)

    def _comprehension(
        self,
        node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp,
        scope: PyScope,
        whole: NotKnown,
    ) -> Value:
        inner = PyScope(scope.file, scope.outer, dict(scope.names), scope.stars, scope.owner)
        self.spend(len(scope.names) // 20, whole.at)
        made: list[Value] = []
        for is_known in self._rounds(node.generators, inner):
            if not is_known:
                return None
            if isinstance(node, ast.DictComp):
                made.append((self.value(node.key, inner), self.value(node.value, inner)))
            else:
                made.append(self.value(node.elt, inner))
        if isinstance(node, ast.DictComp):
            return builtins.as_dict(made, whole)
        return builtins.as_set(made) if isinstance(node, ast.SetComp) else made

    def _rounds(self, loops: list[ast.comprehension], scope: PyScope) -> Iterator[bool]:
        """Binds the names for each round in turn. False: the rounds are not known."""
        if not loops:
            yield True
        elif (items := elements(self.value(loops[0].iter, scope))) is None:
            yield False
        else:
            for each in items:
                scope.names |= dict.fromkeys(_names(loops[0].target))
                self.bind(loops[0].target, each, scope)
                verdicts = [truth(self.value(test, scope)) for test in loops[0].ifs]
                if False not in verdicts:
                    yield from self._rounds(loops[1:], scope) if all(verdicts) else [False]


def place(node: ast.expr | ast.stmt, scope: PyScope) -> Position:
    return Position(scope.file, node.lineno, node.col_offset + 1)


def _names(target: ast.expr) -> list[str]:
    return [node.id for node in ast.walk(target) if isinstance(node, ast.Name)]


def _as_used(value: Value, node: ast.Name | ast.Attribute, at: Position) -> Value:
    """A constant takes the place where it is named, since a wrong name is a fault of that place."""
    name = node.id if isinstance(node, ast.Name) else node.attr
    if isinstance(value, Imported):
        return replace(value, node=node, at=at)
    if isinstance(value, Const) and (
        name.isupper() or (value.member and name == value.member.name)
    ):
        return replace(value, at=at, spelling=value.spelling or name)
    return value


def _formatted(value: Value) -> str | None:
    return str(value.value) if isinstance(value, Const) and not value.member else None
