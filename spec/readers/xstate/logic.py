"""XState's guards, actions and delays, of which a config holds only names or code."""

import json
import keyword
import re
from collections import Counter
from collections.abc import Mapping

from ...model.durations import format_duration
from ...problems import listing
from ...tree import Items, Node, Pairs, Scalar, entries, tree_of
from ..code import Code, Linked, Understood
from ..common import brief, identifier
from ..declared import RESERVED
from .outline import XStateNode, XStateOutline, each

CHOSEN = "(chosen)"  # a key of a transition: the conditions of the `? :` that it came from
_MILLISECONDS = re.compile(r"[0-9]{1,14}(?:\.[0-9]+)?")


class Logic:
    def __init__(self, outline: XStateOutline, variables: Mapping[str, Scalar]) -> None:
        self.outline = outline
        self.declared: dict[str, dict[str, Node]] = {"guards": {}, "data": {}, "events": {}}
        self._names: dict[tuple[str, str], str] = {}  # by section and source text
        self._taken = Counter([*RESERVED, *variables])
        for name, start in variables.items():
            body = {"type": type(start.value).__name__, "initial": start}
            self.declared["data"][name] = tree_of(body, start.position)
            message = f"`context` is followed in {listing([f'`{v}`' for v in variables])}"
            fix = "a later `provide`, `withConfig` or `withContext` is taken not to change that"
            outline.note("context", start, message, fix)

    def guards_in(self, condition: str) -> list[str]:
        return [word for word in re.findall(r"\w+", condition) if word in self.declared["guards"]]

    def condition(self, state: XStateNode, move: dict[str, Node]) -> str:
        tests = [self.guard(move[key]) for key in ("cond", "guard") if key in move]
        tests += [self.guard(test) for test in each(move.get(CHOSEN))]
        if "in" in move:  # version 4 looks for it from the grandparent
            tests.append(self._active([*state.lineage()][:3][-1], move["in"]))
        return joined("and", tests)

    def blocks(self, node: Node | None) -> list[Node]:
        """One block for each action, since a block has an order of its own."""
        actions = (action for action in each(node) if type(action) is not Scalar or action.value)
        return [tree_of(self._block(action), action.position) for action in actions]

    def delay(self, node: Node) -> Scalar:
        """A duration, or else a variable: a deadline that may fall before or after any other."""
        text = str(node.value) if type(node) is Scalar else _source(node)
        if _MILLISECONDS.fullmatch(text):
            text = format_duration(float(text) / 1000)
        else:
            message = f"the length of a delay such as `{brief(text)}` is not known"
            fix = "it may end before or after any other; write milliseconds to fix their order"
            self.outline.note("delay", node, message, fix)
            text = self.declare("data", text, text, tree_of({"type": "float"}, node.position))
        return Scalar(text, text, node.position)

    def guard(self, node: Node) -> str:
        if isinstance(node, Understood):
            return node.when
        if isinstance(node, Code) and len(node.arguments) == 1:
            (argument,) = node.arguments
            match node.function:
                case "not":
                    return f"not {_grouped(self.guard(argument))}"
                case "and" | "or" as word if isinstance(argument, Items) and argument.items:
                    return joined(word, [self.guard(item) for item in argument.items])
                case "stateIn" if not isinstance(argument, Code):
                    return self._active(self.outline.root, argument)
        message = "a guard may go either way in each step, for what it reads is not followed"
        self.outline.note("guard", node, message)
        source = wish = _source(node)
        if isinstance(node, Pairs) and (kind := node.get("type")):
            wish = " ".join(_source(value) for value in (kind, *each(node.get("params"))))
            source = wish if len(node.pairs) == 1 else source
        elif isinstance(node, Code):
            wish = node.name or source.partition("=>")[2] or source
        if not isinstance(node, Code) and source[:1] == "!" and source[1:].isidentifier():
            message = f"the guard `{source}` is taken to be the opposite of `{source[1:]}`"
            self.outline.note("opposite", node, message)
            return f"not {self.guard(Scalar(source[1:], source[1:], node.position))}"
        body = tree_of({"description": source}, node.position)
        return self.declare("guards", source, wish.replace("!", " not "), body)

    def _active(self, scope: XStateNode, value: Node) -> str:
        """The test for a path, an `#id` or a state value such as `{a: "b"}`."""
        outline = self.outline
        if isinstance(value, Pairs):
            parts = outline.pairs(value, "the state value")
            found = [(outline.find(scope, key.text, key), inner) for key, inner in parts]
            tests = [self._active(state, inner) for state, inner in found if state]
            return joined("and", tests) or is_active(scope)
        text = outline.text(value, "the state to test for")
        return is_active((outline.find(scope, text, value) if text else None) or scope)

    def _block(self, action: Node) -> dict[str, object]:
        if isinstance(action, Linked) and action.original:
            return self._block(action.original) | action.keys
        if isinstance(action, Understood) and action.original:
            return {"set": action.sets, **self._block(action.original)}
        kind = _source(action)
        event = options = None
        if isinstance(action, Code):
            kind = action.function or action.name or f"inline_{action.position.line}"
            event, options, *_ = *action.arguments, None, None
        elif isinstance(action, Pairs) and (named := action.get("type")):
            params = action.get("params")
            options = params if isinstance(params, Pairs) and not action.get("event") else action
            kind, event = _source(named), options.get("event")
        elif not isinstance(action, Scalar):
            self.outline.refuse(action, "an action", "a name, or an object with a `type`")
        if isinstance(event, Pairs):
            event = event.get("type")
        given = {key.text for key, _ in entries(options)}
        builtin = kind.removeprefix("xstate.") if isinstance(action, Code) or "." in kind else ""
        to_self = builtin in ("raise", "send") and "to" not in given
        if to_self and type(event) is Scalar and "delay" not in given:
            self.declared["events"].setdefault(event.text, tree_of({}, event.position))
            return {"raise": event}
        if to_self or builtin in ("enqueueActions", "choose", "pure"):
            message = f"an event that this `{builtin}` raises is taken to come from outside"
            self.outline.note("raise", action, message, "to tie it to this move, raise it plainly")
        return {"do": kind}

    def declare(self, section: str, source: str, wish: str, body: Node) -> str:
        if (section, source) not in self._names:
            name = stem = wish if wish.isidentifier() else identifier(wish)
            while self._taken[name] or keyword.iskeyword(name):
                self._taken[stem] += 1
                name = f"{stem}_{self._taken[stem]}"
            self._taken[name] += 1
            self._names[section, source] = name
            self.declared[section][name] = body
        return self._names[section, source]


def _source(node: Node) -> str:
    if isinstance(node, Pairs):
        return "{" + ", ".join(f"{key.text}: {_source(value)}" for key, value in node.pairs) + "}"
    return f"[{', '.join(map(_source, node.items))}]" if isinstance(node, Items) else node.text


def is_active(state: XStateNode) -> str:
    return f"active({json.dumps(state.path, ensure_ascii=False)})" if state.parent else "true"


def _grouped(test: str) -> str:
    return f"({test})" if " and " in test or " or " in test else test


def joined(word: str, tests: list[str]) -> str:
    return tests[0] if len(tests) == 1 else f" {word} ".join(map(_grouped, tests))
