"""`c ? {...} : {...}` as a state or a table of moves: one object, whose entries choose."""

from dataclasses import replace

from ...tree import Items, Node, Pairs, Scalar
from ..code import Either

_TABLES = ("on", "after")


def nothing(like: Node) -> Items:
    """An entry that one branch lacks. `undefined` would be a forbidden transition."""
    return Items([], like.position)


def merged(choice: Node, base: Pairs | None = None) -> Pairs | None:
    """The entries of its branches, each under the condition. They are spread over `base`."""
    if isinstance(choice, Pairs):
        return choice
    if _is_nothing(choice):
        return Pairs([], choice.position)
    if not isinstance(choice, Either):
        return None
    condition, *branches = choice.arguments
    first, second = (merged(branch, base) for branch in branches)
    if first is None or second is None:
        return None
    pairs: list[tuple[Scalar, Node]] = []
    for key in {key.text: key for key, _ in (*first.pairs, *second.pairs)}.values():
        before = (base and base.get(key.text)) or nothing(key)
        a, b = first.get(key.text) or before, second.get(key.text) or before
        is_same = type(a) is Scalar and type(b) is Scalar and a.text == b.text
        pairs.append((key, a if is_same else replace(choice, arguments=[condition, a, b])))
    return Pairs(pairs, choice.position)


def with_choices_inside(state: Node) -> Node:
    """An XState config in which only transitions, and what cannot be read, still choose."""
    if (whole := _object(state)) is None:
        return state
    pairs: list[tuple[Scalar, Node]] = []
    for key, value in whole.pairs:
        table = _object(value) if key.text in ("states", *_TABLES) else None
        if table and key.text == "states":
            inside = [(name, with_choices_inside(_present(one))) for name, one in table.pairs]
            table = Pairs(inside, table.position)
        pairs.append((key, table or value))
    return replace(whole, pairs=pairs)


def _object(node: Node) -> Pairs | None:
    return merged(node) if isinstance(node, Pairs | Either) else None


def _present(state: Node) -> Node:
    """A state that only one branch has is as that branch has it."""
    branches = state.arguments[1:] if isinstance(state, Either) else []
    there = [branch for branch in branches if not _is_nothing(branch)]
    return there[0] if len(there) == 1 else state


def _is_nothing(node: Node) -> bool:
    if isinstance(node, Items):
        return not node.items
    return type(node) is Scalar and node.value in (None, False)
