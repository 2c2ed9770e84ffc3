"""The counters and flags in an XState `context` that can be followed exactly.

A field is followed if it starts as a literal, some guard that reads it is understood, and every
action that could write it is. One action of unknown effect is enough to follow none.
"""

import json
import re
from collections.abc import Iterator, Mapping

from ...tree import Node, Pairs, Scalar, entries, walk
from ..code import Code, Understood
from ..declared import expression_namer
from ..scxml.ecmascript import BOOL, INTEGER, Translation, translate
from ..syntax import Syntax, parts, source
from .helpers import parameters, result_of
from .literals import Function

_HARMLESS = (
    "raise", "send", "sendTo", "sendParent", "forwardTo", "respond", "log", "emit", "cancel",
    "stop", "stopChild", "spawnChild", "escalate",
)  # fmt: skip
_FIELD = re.compile(r"\$(\w+)")  # how a field stands in the expressions here
Writes = dict[str, str | None]  # for each field, its new value if that is understood


class ContextModel:
    def __init__(self, config: Pairs, actions: list[Node], guards: list[Node]) -> None:
        """`actions` and `guards` are all that the config uses, each as it is implemented."""
        starts = {key.text: value for key, value in entries(_start(config.get("context")))}
        self._starts = {
            name: value
            for name, value in starts.items()
            if type(value) is Scalar and type(value.value) in (int, bool)
        }
        namer = expression_namer(k.text for node in walk(config) for k, _ in entries(_states(node)))
        self._terms = {
            f"${name}": Translation(namer.fresh(name), BOOL if type(v.value) is bool else INTEGER)
            for name, v in self._starts.items()
            if re.fullmatch(r"[A-Za-z_]\w*", name)
        }
        effects = [self._writes(action) for action in actions] if self._terms else []
        writes = [write for effect in effects for write in (effect or {}).items()]
        self.followed: set[str] = set()
        if None not in effects:
            self._follow(writes, [text for guard in guards if (text := _expression(guard))])

    def variables(self) -> dict[str, Scalar]:
        """Each with its first value."""
        return {self._terms[f"${n}"].text: v for n, v in self._starts.items() if n in self.followed}

    def guard(self, written: Node, implemented: Node) -> Node | None:
        text = _expression(implemented) if self.followed else None
        if not text or self.followed.isdisjoint(_FIELD.findall(text)):
            return None
        term = translate(text, self._terms, test=True)
        return term and Understood(text, text, written.position, when=term.text)

    def action(self, written: Node, implemented: Node) -> Node | None:
        writes = (self._writes(implemented) or {}).items() if self.followed else ()
        terms = {n: translate(text or "", self._terms) for n, text in writes if n in self.followed}
        sets = {self._terms[f"${name}"].text: term.text for name, term in terms.items() if term}
        return Understood("", "", written.position, original=written, sets=sets) if sets else None

    def _follow(self, writes: list[tuple[str, str | None]], guards: list[str]) -> None:
        written = {name for name, _ in writes}
        for name, start in self._starts.items():
            if name not in written and (term := self._terms.get(f"${name}")):  # such as a limit
                literal = json.dumps(start.value)
                self._terms[f"${name}"] = translate(literal, {}) or term
        while lost := {name for name, text in writes if not self._keeps(name, text, written)}:
            writes = [write for write in writes if write[0] not in lost]
            self._terms = {key: term for key, term in self._terms.items() if key[1:] not in lost}
        read = (_FIELD.findall(text) for text in guards if translate(text, self._terms, test=True))
        self.followed = {name for names in read for name in names} & written
        idle = written - self.followed
        self._terms = {key: term for key, term in self._terms.items() if key[1:] not in idle}

    def _keeps(self, name: str, text: str | None, written: set[str]) -> bool:
        """Whether this write leaves a field a counter or a flag, which depends on no other."""
        own, term = self._terms.get(f"${name}"), translate(text or "", self._terms)
        others = written.intersection(_FIELD.findall(text or "")) - {name}
        is_simple = not others and not re.search(r"[*%]", text or "")
        return bool(own and term and is_simple and term.kinds <= own.kinds)

    def _writes(self, action: Node) -> Writes | None:
        """None if it could write anything."""
        if isinstance(action, Function):  # it should not change the context, but it can
            changes = r"(?:\.{0}\s*(?:[-+*|&]?=(?!=)|\+\+|--)|(?:\+\+|--)[\w.]*\.{0}\b)"
            patterns = {name: changes.format(re.escape(name)) for name in self._starts}
            return {name: None for name, it in patterns.items() if re.search(it, action.text)}
        if not isinstance(action, Code) or action.function not in ("assign", *_HARMLESS):
            return None
        if action.function != "assign":
            return {}
        match action.arguments:
            case [Pairs(pairs)]:
                return {key.text: _expression(value) for key, value in pairs}
            case [Function() as function]:
                return _returned_fields(function)
        return None


def _states(node: Node) -> Node | None:
    return node.get("states") if isinstance(node, Pairs) else None


def _start(context: Node | None) -> Node | None:
    if isinstance(context, Function) and context.syntax and context.literals:
        result = result_of(context.syntax)
        return context.literals.value(result) if result else None
    return context


def _returned_fields(function: Function) -> Writes | None:
    result = function.syntax and result_of(function.syntax)
    if not result or result.type != "object":
        return None
    writes: Writes = {}
    for part in parts(result):
        key, value = part.child_by_field_name("key") or part, part.child_by_field_name("value")
        if part.type == "spread_element":
            if writes or _paths(function).get(source(parts(part)[0])) != "$":
                return None
        elif key.type == "computed_property_name":
            return None
        else:
            writes[source(key).strip("'\"")] = value and _rendered(function, value)
    return writes


def _expression(value: Node) -> str | None:
    """A literal, or the result of a function, as JavaScript with `$name` for each field."""
    if type(value) is Scalar:
        return json.dumps(value.value) if type(value.value) in (int, bool) else None
    if isinstance(value, Function) and value.syntax and (result := result_of(value.syntax)):
        return _rendered(value, result)
    return None


def _rendered(function: Function, node: Syntax) -> str | None:
    paths, words, stack = _paths(function), [], [node]
    while stack:
        node = stack.pop()
        if node.type in ("identifier", "member_expression"):
            head, *rest = re.split(r"\s*\??\.\s*", source(node))
            if head in paths:
                path = ".".join((paths[head], *rest)).replace("$.context.", "$.", 1)
                word = path.replace("$.", "$", 1)
            else:
                known = function.literals.value(node) if function.literals else None
                word = _expression(known) or "" if type(known) is Scalar else ""
            if not re.fullmatch(r"\$?-?\w+", word):
                return None
            words.append(word)
        elif node.children and node.type != "string":
            stack += reversed(node.children)
        elif node.type != "comment":
            words.append(source(node))
    return " ".join(words)


def _paths(function: Function) -> Mapping[str, str]:
    """What the names in its first parameter stand for, in version 4's form or in version 5's."""
    first = parameters(function.syntax)[:1] if function.syntax else []
    found = dict(pair for pattern in first for pair in _names(pattern, "$"))
    return {name: re.sub(r"\A\$\.context\b", "$", path) for name, path in found.items()}


def _names(pattern: Syntax, path: str) -> Iterator[tuple[str, str]]:
    pattern = pattern.child_by_field_name("pattern") or pattern
    if pattern.type == "identifier":
        yield source(pattern), path
    for part in parts(pattern) if pattern.type == "object_pattern" else ():
        if part.type == "shorthand_property_identifier_pattern":
            yield source(part), f"{path}.{source(part)}"
        elif part.type == "pair_pattern":
            yield from _names(parts(part)[-1], f"{path}.{source(parts(part)[0])}")
