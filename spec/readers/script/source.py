"""A parsed JavaScript or TypeScript file: where its nodes lie, and what its names are bound to."""

import re
from bisect import bisect_left, bisect_right
from collections import ChainMap
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import tree_sitter_typescript as grammars
from tree_sitter import Language, Parser

from ...problems import LoadError, Position
from ...tree import MAX_DEPTH
from ..common import too_deep
from ..syntax import Syntax, check_syntax, parts, source

Place = Callable[[int], Position]  # from the offset of a character

FUNCTIONS = ("arrow_function", "function_expression", "function_declaration", "method_definition")
WRAPPERS = (
    "as_expression", "satisfies_expression", "parenthesized_expression", "non_null_expression",
    "type_assertion", "jsx_expression",
)  # fmt: skip
_BLOCKS = (*FUNCTIONS, "statement_block", "for_statement", "for_in_statement", "catch_clause")
_NAMES = ("identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern")
_MUTATORS = (b"push", b"unshift", b"splice", b"pop", b"shift", b"reverse", b"sort")


@dataclass(eq=False)
class Binding:
    value: Syntax | None = None  # None for a parameter, an import and the like
    module: str = ""  # that it is imported from
    original: str = ""  # its name there
    is_default: bool = False  # it is the default export there
    changed: Syntax | None = None  # where the program writes to it, or into it


def placer(text: str, file: str) -> Place:
    starts = [0, *(end.end() for end in re.finditer("\n", text))]

    def place(offset: int) -> Position:
        line = bisect_right(starts, offset)
        return Position(file, line, offset - starts[line - 1] + 1)

    return place


def unwrap(node: Syntax) -> Syntax:
    """The expression inside brackets, `as const`, `satisfies` and the like."""
    while node.type in WRAPPERS and (inner := parts(node)):
        node = inner[-1] if node.type == "type_assertion" else inner[0]
    return node


def root_of(node: Syntax) -> Syntax:
    """The `a` of `a.b[c].d`."""
    while inner := (node := unwrap(node)).child_by_field_name("object"):
        node = inner
    return node


class ScriptSource:
    def __init__(self, text: str, place: Place) -> None:
        # The grammar takes a no-break space, as in code pasted from a page, for a letter.
        data = text.replace("\xa0", " ").encode(errors="replace")
        self._place = place
        self._tails = [byte.start() for byte in re.finditer(rb"[\x80-\xbf]", data)]
        # JSX and the cast `<T>x` exclude each other, so there are two grammars.
        self.root = Parser(Language(grammars.language_tsx())).parse(data).root_node
        if self.root.has_error:
            plain = Parser(Language(grammars.language_typescript())).parse(data).root_node
            self.root = self.root if plain.has_error else plain
        self.nodes: list[Syntax] = []  # in the order of the text
        self._scopes: dict[int, ChainMap[str, Binding]] = {}
        self._index()

    def at(self, node: Syntax) -> Position:
        return self._place(node.start_byte - bisect_left(self._tails, node.start_byte))

    def binding(self, name: Syntax) -> Binding | None:
        return self._scopes.get(name.id, ChainMap()).get(source(name))

    def callee(self, call: Syntax) -> str:
        """What is called, by the name that its own module gives it."""
        function = call.child_by_field_name("function")
        binding = self.binding(function) if function else None
        return (binding and binding.original) or source(function)

    def check(self, node: Syntax) -> None:
        check_syntax(node, self.at)

    def _index(self) -> None:
        stack = [(self.root, ChainMap[str, Binding]())]
        while stack:
            node, scope = stack.pop()
            self.nodes.append(node)
            if node.type in _NAMES:
                self._scopes[node.id] = scope
                continue
            scope.update(_declared(node))
            if node.type in _BLOCKS:
                if len(scope.maps) > MAX_DEPTH:
                    raise LoadError(too_deep(self.at(node)))
                scope = scope.new_child()
                for field in ("parameters", "parameter", "left"):
                    scope.update(_unknown(node.child_by_field_name(field)))
            stack += [(child, scope) for child in reversed(node.named_children)]
        for node in self.nodes:
            if (target := _written(node)) and (binding := self.binding(root_of(target))):
                binding.changed = binding.changed or node


def _declared(node: Syntax) -> Iterator[tuple[str, Binding]]:
    if node.type == "import_statement":
        module = source(node.child_by_field_name("source"))[1:-1]
        for part in (part for clause in parts(node) for part in parts(clause)):
            for each in parts(part) if part.type == "named_imports" else [part]:
                if each.type == "import_specifier":
                    names = [source(name) for name in parts(each)]
                    yield names[-1], Binding(module=module, original=names[0])
                else:
                    is_default = each.type == "identifier"
                    for local, _ in _unknown(each):
                        yield local, Binding(module=module, is_default=is_default)
    elif node.type in ("enum_declaration", "function_declaration"):
        yield source(node.child_by_field_name("name")), Binding(node)
    elif node.type == "variable_declarator" and (name := node.child_by_field_name("name")):
        if name.type == "identifier":
            yield source(name), Binding(node.child_by_field_name("value"))
        else:
            yield from _unknown(name)


def _unknown(pattern: Syntax | None) -> Iterator[tuple[str, Binding]]:
    """The names that a pattern binds, which hide constants of the same name further out."""
    stack = [pattern] if pattern else []
    while stack:
        if (node := stack.pop()).type in _NAMES:
            yield source(node), Binding()
        else:
            inner = node.child_by_field_name("pattern") or node.child_by_field_name("left")
            stack += [inner] if inner else node.named_children


def _written(node: Syntax) -> Syntax | None:
    if node.type in ("assignment_expression", "augmented_assignment_expression"):
        return node.child_by_field_name("left")
    if node.type == "update_expression" or (
        node.type == "unary_expression" and node.children[0].type == "delete"
    ):
        return node.child_by_field_name("argument")
    if node.type == "call_expression" and (function := node.child_by_field_name("function")):
        method, owner = (function.child_by_field_name(field) for field in ("property", "object"))
        if method and method.text == b"assign" and source(owner) == "Object":
            return next(iter(parts(node.child_by_field_name("arguments"))), None)
        if method and method.text in _MUTATORS:
            return owner
    return None
