"""The value of a JavaScript or TypeScript expression, as far as it is known without running it.

Whatever is not known becomes `Code`. So does a whole object or array with a part that could add
any entry, such as a spread of an import: half of a table must not pass for all of it.
"""

import math
import operator
import re
from dataclasses import dataclass, replace

from ...problems import LoadError, Position, Problem
from ...tree import MAX_DEPTH, MAX_NODES, WORDS, Items, Node, Pairs, Scalar, named
from ..code import Code
from ..common import MAX_DIGITS, VALUE_LENGTH, duplicate, too_deep, too_many
from ..syntax import Syntax, parts, source
from .source import FUNCTIONS, Binding, ScriptSource, root_of, unwrap

_ARITHMETIC = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv,
    "%": math.fmod, "**": math.pow,
}  # fmt: skip
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_ESCAPE = re.compile(r"(?s)\\(?:u\{(10[\da-fA-F]{4}|[\da-fA-F]{1,5})\}|u([\da-fA-F]{4})"
                     r"|x([\da-fA-F]{2})|(.))")  # fmt: skip


@dataclass(slots=True)
class Constant(Pairs):
    """An object that was reached through a name."""

    name: str = ""


@dataclass(slots=True)
class Function(Code):
    syntax: Syntax | None = None


def is_text(node: Node | None) -> bool:
    return type(node) is Scalar and node.value is not None


class Literals:
    def __init__(self, script: ScriptSource) -> None:
        self.script = script
        self.notes: list[Problem] = []
        self._known: dict[Binding, Node | None] = {}  # None while it is being worked out
        self._members: dict[int, tuple[Pairs, dict[str, Node]]] = {}
        self._work = 0
        # An import that is used as a key, as in `[Events.PAY]: ...`, is a name or a table of names.
        keys = (p for n in script.nodes if n.type == "computed_property_name" for p in parts(n))
        bindings = (script.binding(root_of(key)) for key in keys)
        self._tables = {binding for binding in bindings if binding and binding.module}

    def value(self, node: Syntax) -> Node:
        """The tree of an expression. A constant counts against the limits each time it is used."""
        stack = [(tree := self._value(node, 0), 0)]
        while stack:
            part, depth = stack.pop()
            if depth > MAX_DEPTH:
                raise LoadError(too_deep(part.position))
            if isinstance(part, Scalar):
                self._spend(len(part.text) // VALUE_LENGTH, tree.position)
                inner = part.arguments if isinstance(part, Code) else []
            else:
                inner = part.items if isinstance(part, Items) else [v for _, v in part.pairs]
            self._spend(len(inner), tree.position)
            stack += [(each, depth + 1) for each in inner]
        return tree

    def _spend(self, work: int, at: Position) -> None:
        self._work += work
        if self._work > MAX_NODES:
            raise LoadError(too_many(at, "a constant counts each time that it is used"))

    def _value(self, node: Syntax, depth: int) -> Node:
        self.script.check(node)
        node = unwrap(node)
        at = self.script.at(node)
        if depth > MAX_DEPTH:
            raise LoadError(too_deep(at))
        self._spend(1, at)
        known = self._evaluate(node, at, depth + 1)
        return known or Code(text := source(node), text, at)

    def _evaluate(self, node: Syntax, at: Position, depth: int) -> Node | None:
        match node.type:
            case "true" | "false" | "null" | "undefined":
                return Scalar(WORDS.get(node.type), node.type, at)
            case "number":
                return _number(source(node), at)
            case "string" | "template_string":
                return self._string(node, at, depth)
            case "identifier" | "shorthand_property_identifier":
                return self._name(node, at, depth)
            case "member_expression" | "subscript_expression":
                return self._member(node, at, depth)
            case "object":
                return self._object(node, at, depth)
            case "enum_declaration":
                return self._enum(node, at, depth)
            case "array":
                items = self._list(node, depth)
                return None if items is None else Items(items, at)
            case "unary_expression" | "binary_expression":
                return self._arithmetic(node, at, depth)
            case "call_expression":
                callee = self.script.callee(node)
                arguments = self._list(node.child_by_field_name("arguments"), depth) or []
                if arguments and callee.endswith(("Object.freeze", ".createStateConfig")):
                    return arguments[0]
                return Code(text := source(node), text, at, callee, arguments)
            case kind if kind in FUNCTIONS:
                return Function(text := source(node), text, at, syntax=node)
        return None

    def _string(self, node: Syntax, at: Position, depth: int) -> Node | None:
        pieces = []
        for part in parts(node):
            if part.type != "template_substitution":
                pieces.append(_ESCAPE.sub(_unescape, source(part)))
            elif type(inner := self._value(parts(part)[0], depth)) is Scalar:
                self._spend(len(inner.text) // 10, at)
                pieces.append(inner.text)
            else:
                return None
        # Two escapes may be the halves of one character.
        text = "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return named(text, at)

    def _name(self, node: Syntax, at: Position, depth: int) -> Node:
        name, binding = source(node), self.script.binding(node)
        if binding in self._tables:
            return self._imported(name, name, at)
        value = None
        if binding and binding.value and not binding.changed:
            if binding not in self._known:
                self._known[binding] = None
                self._known[binding] = self._value(binding.value, depth)
            value = self._known[binding]
        return _used(value or Code(name, name, at), name, at)

    def _imported(self, written: str, name: str, at: Position) -> Scalar:
        if not self.notes:
            message = (
                f"names from other files are read as they are spelled: `{written}` is `{name}`"
            )
            fix = "define the constants in this file to have their values read"
            self.notes.append(Problem("assumed", message, at, fix, "note"))
        return named(name, at)

    def _member(self, node: Syntax, at: Position, depth: int) -> Node | None:
        owner, key = parts(node)[0], self._key(parts(node)[-1], depth, node.type[0] == "s")
        if key is None:
            return None
        if self.script.binding(root_of(owner)) in self._tables:
            return self._imported(source(node), key.text, at)
        whole, found = self._value(owner, depth), None
        if isinstance(whole, Pairs):
            if id(whole.pairs) not in self._members:
                self._members[id(whole.pairs)] = whole, {k.text: v for k, v in whole.pairs}
            found = self._members[id(whole.pairs)][1].get(key.text)
        elif isinstance(whole, Items) and type(key.value) is int:
            found = whole.items[key.value] if 0 <= key.value < len(whole.items) else None
        return found and _used(found, key.text, at)

    def _key(self, node: Syntax, depth: int, computed: bool = False) -> Scalar | None:
        if node.type == "computed_property_name":
            node = parts(node)[0]
        elif not computed and node.type.endswith("identifier"):
            return Scalar(name := source(node), name, self.script.at(node))
        key = self._value(node, depth)
        return key if type(key) is Scalar else None

    def _object(self, node: Syntax, at: Position, depth: int) -> Node | None:
        entries: dict[str, tuple[Scalar, Node]] = {}
        written: dict[str, Scalar] = {}
        for part in parts(node):
            if part.type == "spread_element":
                if not isinstance(more := self._value(parts(part)[0], depth), Pairs):
                    return None
                self._spend(len(more.pairs), at)
                entries.update((key.text, (key, value)) for key, value in more.pairs)
                continue
            name = part.child_by_field_name("key") or part.child_by_field_name("name") or part
            if (key := self._key(name, depth)) is None:
                return None
            if written.setdefault(key.text, key) is not key and part.type == "pair":
                raise LoadError(duplicate(written[key.text], key))
            entries[key.text] = key, self._value(part.child_by_field_name("value") or part, depth)
        return Pairs(list(entries.values()), at)

    def _enum(self, node: Syntax, at: Position, depth: int) -> Node | None:
        pairs: list[tuple[Scalar, Node]] = []
        last: Node = Scalar(-1, "-1", at)
        for part in parts(node.child_by_field_name("body")):
            if (key := self._key(part.child_by_field_name("name") or part, depth)) is None:
                return None
            if given := part.child_by_field_name("value"):
                last = self._value(given, depth)
            elif isinstance(last, Scalar) and type(last.value) is int:
                last = Scalar(last.value + 1, str(last.value + 1), key.position)
            pairs.append((key, last))
        return Pairs(pairs, at)

    def _list(self, node: Syntax | None, depth: int) -> list[Node] | None:
        items = []
        for part in parts(node):
            if part.type != "spread_element":
                items.append(self._value(part, depth))
            elif isinstance(more := self._value(parts(part)[0], depth), Items):
                self._spend(len(more.items), more.position)
                items += more.items
            else:
                return None
        return items

    def _arithmetic(self, node: Syntax, at: Position, depth: int) -> Node | None:
        sign = source(node.child_by_field_name("operator"))
        if sign not in _ARITHMETIC:
            return None
        operands = [Scalar(0, "0", at), *(self._value(part, depth) for part in parts(node))]
        a, b = operands[-2:]
        if type(a) is not Scalar or type(b) is not Scalar:
            return None
        if isinstance(a.value, int | float) and isinstance(b.value, int | float):
            try:
                return _number(repr(_ARITHMETIC[sign](float(a.value), float(b.value))), at)
            except (ArithmeticError, ValueError):
                return None
        if sign != "+" or node.type == "unary_expression":
            return None
        self._spend((len(a.text) + len(b.text)) // 10, at)
        return Scalar(a.text + b.text, a.text + b.text, at)


def _used(value: Node, name: str, at: Position) -> Node:
    """A constant's value where `name` uses it. A misspelt target is a fault of that place."""
    if isinstance(value, Code):
        return replace(value, name=name, position=at)
    if isinstance(value, Pairs):
        return Constant(value.pairs, value.position, name)
    return replace(value, position=at) if isinstance(value, Scalar) else value


def _number(text: str, at: Position) -> Scalar | None:
    text = text.replace("_", "").lower().removesuffix("n")[:MAX_DIGITS]
    try:
        number = float(int(text, 0) if text.startswith(("0x", "0o", "0b")) else text)
    except ValueError:
        return None
    value = int(number) if number.is_integer() else number
    return Scalar(value, str(value), at) if math.isfinite(number) else None


def _unescape(escape: re.Match[str]) -> str:
    if digits := escape[1] or escape[2] or escape[3]:
        return chr(int(digits, 16))
    return _ESCAPES.get(escape[4], escape[4])
