"""Python's own operators, functions and methods, on known values. None means: not known."""

import ast
from collections.abc import Iterable

from .values import (
    Called,
    Const,
    Modelled,
    NotKnown,
    PyClass,
    PyDict,
    PySet,
    Value,
    elements,
    known,
)

_UNCHANGED = (
    "MappingProxyType", "frozendict", "immutabledict", "deepcopy", "copy", "_", "gettext",
    "gettext_lazy", "ugettext", "ugettext_lazy", "gettext_noop", "pgettext_lazy", "cast",
)  # fmt: skip
_ON_COLLECTIONS = (
    "dict", "OrderedDict", "defaultdict", "list", "tuple", "set", "frozenset", "chain", "sorted",
    "reversed", "len", "enumerate", "zip", "str", "range",
)  # fmt: skip
_CASES = ("lower", "upper", "strip", "title")
_LONGEST = 10_000


def as_set(items: Iterable[Value]) -> PySet:
    return PySet({(id(i) if isinstance(i, list | dict) else i): i for i in items}.values())


def as_dict(pairs: Iterable[Value], call: NotKnown) -> PyDict | None:
    made = PyDict()
    made.at = call.at
    for pair in pairs:
        if not isinstance(pair, list | tuple) or len(pair) != 2 or not is_key(pair[0]):
            return None
        made[pair[0]] = pair[1]
    return made


def is_key(value: Value) -> bool:
    if isinstance(value, tuple):
        return all(isinstance(part, Const | NotKnown) for part in value)
    return not isinstance(value, list | dict)


def is_whole(values: Iterable[Value]) -> bool:
    """Whether none of them is unknown, so that places and membership can be told."""
    return not any(isinstance(value, NotKnown) for value in values)


def is_function(name: str) -> bool:
    return name in _UNCHANGED or name in _ON_COLLECTIONS


def function(name: str, call: Called) -> Value:
    args = call.args
    if name in _UNCHANGED and args:
        return method(args[-1], "copy", call) if "copy" in name else args[-1]
    if name in ("dict", "OrderedDict", "defaultdict"):
        given = args[name == "defaultdict" :]
        pairs = [] if not given else _pairs(given[0])
        keywords = [(Const(key, call.at), value) for key, value in call.kwargs.items()]
        return None if pairs is None or "**" in call.kwargs else as_dict(pairs + keywords, call)
    if name == "str" and len(args) == 1 and isinstance(known(args[0]), str):
        return args[0]
    if (
        name == "range"
        and args
        and all(type(known(arg)) is int for arg in args[:2])
        and not args[2:]
    ):
        numbers = range(*map(known, args))
        return [Const(n, call.at) for n in numbers] if not numbers[_LONGEST:] else None
    lists = [items for arg in args if (items := elements(arg)) is not None]
    if len(lists) < len(args) or call.kwargs:
        return None
    match name, lists:
        case "list" | "tuple" | "set" | "frozenset", [] | [_]:
            kind = {"list": list, "tuple": tuple}.get(name, as_set)
            return kind(lists[0] if lists else [])
        case "chain", _:
            return [item for items in lists for item in items]
    return _by_place(name, lists, call) if all(map(is_whole, lists)) else None


def _by_place(name: str, lists: list[list[Value]], call: Called) -> Value:
    match name, lists:
        case "sorted", [items] if all(isinstance(known(item), str) for item in items):
            return sorted(items, key=known)
        case "reversed", [items]:
            return items[::-1]
        case "len", [items]:
            return Const(len(items), call.at)
        case "enumerate", [items]:
            return [(Const(place, call.at), item) for place, item in enumerate(items)]
        case "zip", _:
            return list(zip(*lists, strict=False))
    return None


def _pairs(value: Value) -> list[Value] | None:
    return list(value.items()) if isinstance(value, dict) else elements(value)


def method(owner: Value, name: str, call: Called) -> Value:
    """One that leaves its owner as it is."""
    args = call.args
    if isinstance(text := known(owner), str):
        if name in _CASES and not args:
            return Const(getattr(text, name)(), owner.at)
        if name == "split" and [type(known(arg)) for arg in args] in ([], [str]):
            return [
                Const(word, owner.at)
                for word in text.split(known(args[0]) or None if args else None)
            ]
    elif isinstance(owner, dict):
        match name, args:
            case "keys" | "values" | "items", []:
                return list(getattr(owner, name)())
            case "get", [Const() as key, *default] if is_whole(owner):
                return owner.get(key, default[0] if default else Const(None, call.at))
            case "copy", _:
                return as_dict(owner.items(), call)
    elif isinstance(owner, list):
        if name == "copy":
            return type(owner)(owner)
        if sign := {"union": ast.BitOr(), "difference": ast.Sub()}.get(name):
            for arg in args:
                items = elements(arg)
                owner = operation(owner, sign, arg if items is None else as_set(items), call)
            return owner
    return None


def change(
    owner: list[Value] | dict[Value, Value], name: str, call: Called, is_certain: bool
) -> Value:
    """Do what a method does to its owner. If that is not known, the owner gets an unknown part."""
    nothing, args = Const(None, call.at), call.args
    if name in ("remove", "discard", "pop", "clear", "popitem") and not is_certain:
        return None
    if isinstance(owner, dict):
        match name, args:
            case "update", _ if (more := function("dict", call)) is not None:
                owner.update(more)
            case "setdefault", [key, value] if is_key(key):
                return owner.setdefault(key, value)
            case "pop", [Const() as key, *_]:
                return owner.pop(key, None)
            case "update" | "setdefault" | "pop" | "clear" | "popitem", _:
                owner[call] = call
            case _:
                return None
        return nothing
    match name, args:
        case ("append" | "add", [item]) | ("insert", [_, item]):
            owner.insert(0 if args[1:] and known(args[0]) == 0 else len(owner), item)
        case "extend" | "update", [more] if (items := elements(more)) is not None:
            owner.extend(items)
        case "remove" | "discard", [Const() as item]:
            owner[:] = [other for other in owner if other != item]
        case "extend" | "update" | "remove" | "discard" | "pop" | "clear" | "sort" | "reverse", _:
            owner.append(call)
        case _:
            return None
    return nothing


def operation(left: Value, sign: ast.operator, right: Value, whole: NotKnown) -> Value:
    match left, sign, right:
        case Modelled(), ast.BitOr(), _:
            return left.union(right)
        case list(), ast.BitOr(), list():
            return as_set([*left, *right])
        case list(), ast.Sub(), list() if is_whole(right):
            return as_set(item for item in left if item not in right)
        case dict(), ast.BitOr(), dict():
            return as_dict([*left.items(), *right.items()], whole)
        case list() | tuple(), ast.Add(), list() | tuple():
            return type(left)([*left, *right])
        case Const(str() as a), ast.Add(), Const(str() as b) if len(a) + len(b) < _LONGEST:
            return Const(a + b, whole.at)
        case Const(int() | float() as a), ast.Add() | ast.Sub() | ast.Mult(), Const(
            int() | float() as b
        ):
            number = (
                a * b
                if isinstance(sign, ast.Mult)
                else a + b
                if isinstance(sign, ast.Add)
                else a - b
            )
            return Const(number, whole.at) if abs(number) < 1e15 else None
    return None


def comparison(left: Value, sign: ast.cmpop, right: Value) -> bool | None:
    is_negated = isinstance(sign, ast.NotEq | ast.IsNot | ast.NotIn)
    if isinstance(sign, ast.In | ast.NotIn):
        items = elements(right)
        if isinstance(left, Const) and items is not None and is_whole(items):
            return (left in items) != is_negated
    elif isinstance(sign, ast.Eq | ast.Is | ast.NotEq | ast.IsNot) and is_whole((left, right)):
        is_told = isinstance(left, Const) or isinstance(right, Const)
        return bool(left == right) != is_negated if is_told else None
    return None


def item(owner: Value, key: Value) -> Value:
    if isinstance(owner, dict):
        return owner.get(key) if is_key(key) else None
    if isinstance(owner, PyClass):
        return owner.scope.names.get(known(key)) if owner.members else None
    if not isinstance(owner, list | tuple) or not is_whole(owner):
        return None
    if isinstance(key, slice):
        return owner[key]
    place = known(key)
    return owner[place] if type(place) is int and -len(owner) <= place < len(owner) else None
