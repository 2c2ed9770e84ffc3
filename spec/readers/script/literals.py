"""The value of a JavaScript or TypeScript expression, as far as it is known without running it.

Whatever is not known becomes `Code`. So does a whole object or array with a part that could add
any entry, such as a spread of a parameter: half of a table must not pass for all of it.
"""

import re
from dataclasses import dataclass, replace
from itertools import chain, repeat

from ...problems import LoadError, Position, Problem
from ...tree import MAX_DEPTH, MAX_NODES, WORDS, Items, Node, Pairs, Scalar, named, plain
from ..code import Code, Either
from ..common import VALUE_LENGTH, duplicate, too_deep, too_many
from ..project import Project
from ..syntax import Syntax, parts, source
from .choices import merged, nothing
from .helpers import IfElse, Outcome, bound, outcome_of, parameters, truth
from .imports import WHOLE, exports, imported_file
from .scalars import ARITHMETIC, computed, number, unescaped
from .source import FUNCTIONS, Binding, ScriptSource, placer, root_of, unwrap


@dataclass(slots=True)
class Constant(Pairs):
    """An object that was reached through a name."""

    name: str = ""


@dataclass(slots=True)
class Function(Code):
    syntax: Syntax | None = None
    literals: "Literals | None" = None  # of its file


def is_text(node: Node | None) -> bool:
    return type(node) is Scalar and node.value is not None


class Literals:
    def __init__(self, script: ScriptSource, project: Project | None = None) -> None:
        self.script, self._project = script, project or Project()
        self._calls: list[tuple[Syntax, dict[Binding, Node | None]]] = []  # helpers under way
        self._arguments: dict[str, str] = {}  # of the innermost of them, as texts
        self._exporting: set[str] = set()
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
        return known or Code(text := self._source(node), text, at)

    def _source(self, node: Syntax) -> str:
        """Inside a helper, with the arguments that it reads: they make it another guard."""
        text = source(node)
        given = self._arguments.items() if self._calls else ()
        read = [
            f"{name} = {value}"
            for name, value in given
            if re.search(rf"\b{re.escape(name)}\b", text)
        ]
        return f"{text} /* {', '.join(read)} */" if read else text

    def _evaluate(self, node: Syntax, at: Position, depth: int) -> Node | None:
        match node.type:
            case "true" | "false" | "null" | "undefined":
                return Scalar(WORDS.get(node.type), node.type, at)
            case "number":
                return number(source(node), at)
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
                return self._logical(node, at, depth) or self._arithmetic(node, at, depth)
            case "ternary_expression":
                return self._outcome(IfElse(node, *parts(node)), depth)
            case "call_expression":
                callee = self.script.callee(node)
                arguments = self._list(node.child_by_field_name("arguments"), depth) or []
                if arguments and callee.endswith(("Object.freeze", ".createStateConfig")):
                    return arguments[0]
                if callee == "require" and [*map(type, arguments)] == [Scalar]:
                    return self._from(str(plain(arguments[0])), WHOLE, depth)
                if callee.endswith(".extend"):  # `setup(a).extend(b)` is `setup(a, b)`
                    base = self._value(parts(parts(node)[0])[0], depth)
                    if isinstance(base, Code) and base.function == "setup":
                        return replace(base, arguments=[*base.arguments, *arguments])
                call = Code(text := self._source(node), text, at, callee, arguments)
                return self._inlined(node, call, depth) or call
            case kind if kind in FUNCTIONS:
                return Function(text := self._source(node), text, at, syntax=node, literals=self)
        return None

    def _outcome(self, outcome: Outcome, depth: int) -> Node:
        if not isinstance(outcome, IfElse):
            return self._value(outcome, depth)
        condition = self._value(outcome.condition, depth)
        if (holds := truth(condition)) is not None:
            return self._outcome(outcome.first if holds else outcome.second, depth)
        ways = [self._outcome(way, depth) for way in (outcome.first, outcome.second)]
        text, at = self._source(outcome.whole), self.script.at(outcome.whole)
        return Either(text, text, at, None, [condition, *ways])

    def _inlined(self, node: Syntax, call: Code, depth: int) -> Node | None:
        """What a simple helper gives, if that is more than code."""
        name = node.child_by_field_name("function")
        if not name or not self.script.binding(root_of(name)) or depth > MAX_DEPTH // 2:
            return None
        if len(parts(node.child_by_field_name("arguments"))) != len(call.arguments):
            return None
        helper = self._value(name, depth)
        if not (isinstance(helper, Function) and helper.syntax and helper.literals):
            return None
        result = helper.literals.result(helper.syntax, call, depth)
        return result if result and _is_telling(result) else None

    def result(self, function: Syntax, call: Code, depth: int) -> Node | None:
        if (result := outcome_of(function)) is None or any(function == f for f, _ in self._calls):
            return None
        known: dict[Binding, Node | None] = {}
        outer = self._arguments
        self._arguments = dict(outer)
        self._calls.append((function, known))
        given = chain(call.arguments, repeat(Scalar(None, "undefined", call.position)))
        try:
            for parameter, argument in zip(parameters(function), given, strict=False):
                for name, value in bound(parameter, argument, lambda n: self._value(n, depth)):
                    if binding := self.script.binding(name):
                        known[binding] = value
                        shown = value.text if isinstance(value, Scalar) else value.position
                        self._arguments[source(name)] = str(shown)
            return self._outcome(result, depth)
        finally:
            self._calls.pop()
            self._arguments = outer

    def _logical(self, node: Syntax, at: Position, depth: int) -> Node | None:
        sign = source(node.child_by_field_name("operator"))
        if sign not in ("!", "&&", "||", "??", "===", "!=="):
            return None
        first, *rest = (self._value(part, depth) for part in parts(node))
        if (holds := truth(first)) is None:
            if sign == "&&" and isinstance(rest[0], Pairs):  # as in `...(c && {A: "b"})`
                text = self._source(node)
                return Either(text, text, at, None, [first, rest[0], nothing(first)])
            return None
        if sign in ("&&", "||", "??"):
            is_null = type(first) is Scalar and first.value is None
            return rest[0] if {"&&": holds, "||": not holds, "??": is_null}[sign] else first
        if sign != "!":
            if type(first) is not Scalar or type(second := rest[0]) is not Scalar:
                return None
            holds = ((first.value, first.text) == (second.value, second.text)) != (sign == "===")
        return Scalar(not holds, str(not holds).lower(), at)

    def exported(self, name: str, depth: int) -> Node | None:
        if name in self._exporting:
            return None
        self._exporting.add(name)
        try:
            for found in exports(self.script, name):
                if not isinstance(found, tuple):
                    return self._value(found, depth)
                if value := self._from(*found, depth):
                    return value
            return None
        finally:
            self._exporting.remove(name)

    def _from(self, module: str, name: str, depth: int) -> Node | None:
        """What another file of the project exports, if that is more than code."""
        project = self._project
        if (path := imported_file(module, self.script.at(self.script.root).file, project)) is None:
            return None
        try:
            if ("script", path) not in project.memo:
                text = project.text(path) or ""
                project.memo["script", path] = Literals(
                    ScriptSource(text, placer(text, path)), project
                )
            other: Literals = project.memo["script", path]
            other._work = self._work
            value = other.exported(name, depth + 1)
            self._work = other._work
        except LoadError:
            return None
        return value if value and (isinstance(value, Function) or _is_telling(value)) else None

    def _string(self, node: Syntax, at: Position, depth: int) -> Node | None:
        pieces = []
        for part in parts(node):
            if part.type != "template_substitution":
                pieces.append(unescaped(source(part)))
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
        value = self._bound(binding, depth) if binding and not binding.changed else None
        if binding in self._tables and (value is None or isinstance(value, Code)):
            return self._imported(name, name, at)
        return _used(value or Code(text := self._source(node), text, at), name, at)

    def _bound(self, binding: Binding, depth: int) -> Node | None:
        known = self._known
        for function, own in self._calls:
            place = binding.value.start_byte if binding.value else -1
            if binding in own or function.start_byte < place < function.end_byte:
                known = own
        if binding not in known and (binding.value or binding.module):
            known[binding] = None
            if binding.value:
                known[binding] = self._value(binding.value, depth)
            elif name := "default" if binding.is_default else binding.original:
                known[binding] = self._from(binding.module, name, depth)
        return known.get(binding)

    def _imported(self, written: str, name: str, at: Position) -> Scalar:
        if not any(note.message.startswith("names from") for note in self.notes):
            message = f"names from packages are read as they are spelled: `{written}` is `{name}`"
            fix = "to have their values read, import them by a path inside the project"
            self.notes.append(Problem("assumed", message, at, fix, "note"))
        return named(name, at)

    def _member(self, node: Syntax, at: Position, depth: int) -> Node | None:
        owner, key = parts(node)[0], self._key(parts(node)[-1], depth, node.type[0] == "s")
        if key is None:
            return None
        binding, found = self.script.binding(root := root_of(owner)), None
        if binding and binding.module and not (binding.original or binding.is_default):
            found = self._from(binding.module, key.text, depth) if root == owner else None
            if found or (root != owner and isinstance(self._value(owner, depth), Pairs)):
                binding = None  # `import * as A` of a file that can be read
        if binding in self._tables and not (
            binding and isinstance(self._bound(binding, depth), Pairs)
        ):
            return self._imported(source(node), key.text, at)
        if found:
            return _used(found, key.text, at)
        whole = self._value(owner, depth)
        if isinstance(whole, Pairs):
            if id(whole.pairs) not in self._members:
                self._members[id(whole.pairs)] = whole, {k.text: v for k, v in whole.pairs}
            found = self._members[id(whole.pairs)][1].get(key.text)
            if found is None and self._calls:  # an option that the helper was not given
                found = Scalar(None, "undefined", at)
        elif isinstance(whole, Function) and whole.name and key.text == "name":
            found = named(whole.name, at)
        elif type(whole) is Scalar and whole.value is None and "?." in source(node):
            found = whole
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
                if truth(spread := self._value(parts(part)[0], depth)) is False:
                    continue
                if (more := merged(spread, Pairs(list(entries.values()), at))) is None:
                    return None
                self._spend(len(more.pairs), at)
                entries.update((key.text, (key, value)) for key, value in more.pairs)
                continue
            name = part.child_by_field_name("key") or part.child_by_field_name("name") or part
            if (key := self._key(name, depth) or self._event(name, node)) is None:
                return None
            if written.setdefault(key.text, key) is not key and part.type == "pair":
                raise LoadError(duplicate(written[key.text], key))
            entries[key.text] = key, self._value(part.child_by_field_name("value") or part, depth)
        return Pairs(list(entries.values()), at)

    def _event(self, key: Syntax, table: Syntax) -> Scalar | None:
        """In `on: {[name]: ...}` the moves are known, whatever the event is called."""
        holder = table.parent and table.parent.child_by_field_name("key")
        if source(holder) != "on" or not re.fullmatch(r"\[[\w.]+\]", source(key)):
            return None
        name, at = source(key)[1:-1], self.script.at(key)
        message = f"the event that `{name}` holds is not known, so it is called `{name}`"
        self.notes.append(Problem("assumed", message, at, "write its name to see that", "note"))
        return named(name, at)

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
        if sign not in ARITHMETIC:
            return None
        operands = [Scalar(0, "0", at), *(self._value(part, depth) for part in parts(node))]
        a, b = operands[-2:]
        if type(a) is not Scalar or type(b) is not Scalar:
            return None
        if isinstance(a.value, int | float) and isinstance(b.value, int | float):
            return computed(sign, a.value, b.value, at)
        if sign != "+" or node.type == "unary_expression":
            return None
        self._spend((len(a.text) + len(b.text)) // 10, at)
        return Scalar(a.text + b.text, a.text + b.text, at)


def _is_telling(value: Node) -> bool:
    if isinstance(value, Either) or not isinstance(value, Code):
        return True
    return value.function in ("raise", "and", "or", "not", "stateIn", "setup")


def _used(value: Node, name: str, at: Position) -> Node:
    """A constant's value where `name` uses it. A misspelt target is a fault of that place."""
    if isinstance(value, Code):
        return replace(value, name=name, position=at)
    if isinstance(value, Pairs):
        return Constant(value.pairs, value.position, name)
    return replace(value, position=at) if isinstance(value, Scalar) else value
