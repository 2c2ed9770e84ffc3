"""All that a program says about one XState machine, and what its actions do to other actors."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ...tree import Items, Node, Pairs, Reading, Scalar, entries, items
from ..code import Code, Linked, Understood
from ..flat import child
from ..syntax import Syntax, parts, source
from ..xstate import read as xstate
from .helpers import result_of
from .literals import Function
from .typescript_setup import rewritten, with_implementations

MAKERS = ("createMachine", "Machine")
SPAWNS = re.compile(r"\bspawn(?:Child)?\b")
_CONTAINERS = ("array", "object", "pair", "parenthesized_expression", "as_expression")

Link = Callable[[Node], dict[str, object]]  # from an action to the keys that its block gains


class ChartSource(NamedTuple):
    config: Pairs
    options: list[Node]
    hint: str
    version: int | None

    def read(self, link: Link | None = None) -> Reading:
        def linked(written: Node, implemented: Node) -> Node:
            keys = link(implemented) if link else {}
            return (
                Linked("", "", written.position, original=written, keys=keys) if keys else written
            )

        config, variables = with_implementations(self.config, self.options)
        if link:
            config = self.with_actions(linked, config)
        return xstate.machine(config, self.hint, self.version, variables)

    def implemented(self, node: Node, section: str) -> Node:
        name = node.get("type") if isinstance(node, Pairs) else node
        if type(name) is not Scalar:
            return node
        known = (child(option, section, name.text) for option in reversed(self.options))
        return next(filter(None, known), node)

    def with_actions(self, change: Callable[[Node, Node], Node], config: Node) -> Node:
        """`change` gets each action as it is written, and as it is implemented."""

        def each(node: Node, section: str) -> Node:
            if section != "actions":
                return node
            if isinstance(node, Items):
                return Items([each(item, section) for item in node.items], node.position)
            written = node.original if isinstance(node, Understood) and node.original else node
            return change(node, self.implemented(written, section))

        return rewritten(config, each)

    def unexplained(self, words: re.Pattern[str], known: Callable[[Node], object]) -> Node | None:
        """The first code with one of `words`, but for the actions that are `known`."""

        def blanked(_: Node, action: Node) -> Node:
            return Items([], action.position) if known(action) else action

        found = next(_mentions(rest := self.with_actions(blanked, self.config), words), None)
        for option in self.options:  # code such as `enqueueActions` can run an action by its name
            for name, action in entries(child(option, "actions")):
                if not found and any(_mentions(action, words)):
                    quoted = re.compile(f"['\"`]{re.escape(name.text)}['\"`]")
                    found = next(_mentions(rest, quoted), None)
        return found


def _mentions(node: Node, words: re.Pattern[str]) -> Iterator[Node]:
    if isinstance(node, Function) and node.syntax:
        yield from [node] if words.search(source(node.syntax)) else []
    elif isinstance(node, Code):
        if node.function not in MAKERS and words.search(node.text):
            yield node
    else:
        for inner in items(node) or [value for _, value in entries(node)]:
            yield from _mentions(inner, words)


def spawn_calls(action: Node) -> list[Code]:
    """Those that an action makes each time it runs. None at all, if it could make any other."""
    if not isinstance(action, Code) or action.function not in ("assign", "spawnChild"):
        return []
    if action.function == "spawnChild":
        return [action]
    given = [value for a in action.arguments for value in [v for _, v in entries(a)] or [a]]
    calls: list[Code] = []
    for function in (value for value in given if any(_mentions(value, SPAWNS))):
        if not (isinstance(function, Function) and function.syntax and function.literals):
            return []
        result, body = result_of(function.syntax), function.syntax.child_by_field_name("body")
        sure = [function.literals.value(call) for call in _sure_spawns(result)] if result else []
        if not sure or len(sure) != len(SPAWNS.findall(source(body))):
            return []
        calls += (call for call in sure if isinstance(call, Code))
    return calls


def _sure_spawns(node: Syntax) -> Iterator[Syntax]:
    if node.type == "call_expression" and source(node.child_by_field_name("function")) == "spawn":
        yield node
    for part in parts(node) if node.type in _CONTAINERS else ():
        yield from _sure_spawns(part)


def parent_event(action: Node) -> str:
    """What a `sendParent` sends, if it is written out and has no delay."""
    if not isinstance(action, Code) or action.function != "sendParent":
        return ""
    match action.arguments:
        case [Pairs() as event]:
            name = event.get("type")
        case [name]:
            pass
        case _:
            return ""
    return name.text if type(name) is Scalar else ""
