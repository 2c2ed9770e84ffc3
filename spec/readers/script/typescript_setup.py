"""What `setup({...})`, or the second argument of `createMachine`, adds to an XState config.

Most implementations are only code. Those that change where the machine goes take the place of
their names: a delay's length, an action that raises an event, a guard on the active states, and
what reads or writes a field of `context` that is followed.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace

from ...tree import Items, Node, Pairs, Scalar, entries
from ..code import Code, Either
from .context import ContextModel

_SECTIONS = {
    "actions": "actions", "entry": "actions", "exit": "actions", "onEntry": "actions",
    "onExit": "actions", "guard": "guards", "cond": "guards",
}  # fmt: skip
_COMBINERS = ("and", "or", "not")
_TELLING = {"actions": ("raise", "send"), "guards": ("stateIn", *_COMBINERS)}
_DATA = ("context", "meta", "types", "schema", "input", "output", "data")
_MAX_NESTING = 10  # of guards that are made of others


def with_implementations(config: Pairs, options: Iterable[Node]) -> tuple[Node, dict[str, Scalar]]:
    """The config, and the variables that it then uses. Later options overrule earlier ones."""
    known = {
        (section.text, name.text): value
        for option in options
        for section, implementations in entries(option)
        for name, value in entries(implementations)
    }
    used: dict[str, list[Node]] = {"actions": [], "guards": [], "delays": []}

    def implemented(node: Node, section: str) -> Node:
        name = node.get("type") if isinstance(node, Pairs) else node
        return known.get((section, name.text), node) if type(name) is Scalar else node

    def meant(node: Node, section: str, depth: int = 0) -> Node:
        """With a model, as it goes into the config. Without, it only lists what is used."""
        if isinstance(node, Items):
            return Items([meant(item, section, depth) for item in node.items], node.position)
        found = implemented(node, section)
        callee = found.function if isinstance(found, Code) else ""
        if section == "guards" and isinstance(found, Code) and callee in _COMBINERS:
            if depth >= _MAX_NESTING:
                return node
            inner = [meant(argument, section, depth + 1) for argument in found.arguments]
            return replace(found, arguments=inner, position=node.position)
        if model is None:
            used[section].append(found)
        elif exact := (model.action if section == "actions" else model.guard)(node, found):
            return exact
        is_length = section == "delays" and type(found) is Scalar
        is_telling = is_length or callee in _TELLING.get(section, ())
        return replace(found, position=node.position) if is_telling else node

    model: ContextModel | None = None
    rewritten(config, meant)
    model = ContextModel(config, used["actions"], used["guards"])
    return rewritten(config, meant), model.variables()


def rewritten(
    node: Node, meant: Callable[[Node, str], Node], key: str = "", holds_names: bool = False
) -> Node:
    if key in _SECTIONS:
        return meant(node, _SECTIONS[key])
    if isinstance(node, Items):
        return Items([rewritten(item, meant) for item in node.items], node.position)
    if isinstance(node, Either):
        condition, *branches = node.arguments
        return replace(node, arguments=[condition, *(rewritten(b, meant) for b in branches)])
    if isinstance(node, Scalar) or key in _DATA:
        return node
    pairs = []
    for name, value in node.pairs:
        length = meant(name, "delays") if key == "after" else name
        inner = "" if holds_names else name.text
        content = rewritten(value, meant, inner, inner in ("states", "on", "after"))
        pairs.append((length if isinstance(length, Scalar) else name, content))
    return Pairs(pairs, node.position)
