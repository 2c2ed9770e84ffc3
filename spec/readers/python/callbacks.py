"""Conditions and callbacks in source, as the readers of live objects take them."""

import ast
import re

from ..objects.source import WrittenCallback
from .values import BoundMethod, Const, NotKnown, PyFunction, Value, is_none, one_or_many


def callbacks(value: Value) -> list[str | WrittenCallback]:
    return [callback(each) for each in one_or_many(value) if not is_none(each)]


def callback(value: Value) -> str | WrittenCallback:
    if isinstance(value, Const):
        return str(value.value)
    if isinstance(value, BoundMethod):
        value = value.function
    if isinstance(value, PyFunction):
        return WrittenCallback(value.name, value.name or ast.unparse(value.node), value.at)
    text = value.text if isinstance(value, NotKnown) else "callback"
    name = re.match(r"(?:\w+\.)*(\w*)", text)
    return WrittenCallback(name[1] if name else "", text, None)
