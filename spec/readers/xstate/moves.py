"""XState's transitions. Versions 4 and 5 differ in which states a transition leaves."""

from collections.abc import Iterator

from ...tree import Items, Node, Pairs, Scalar, entries, filled, named, tree_of
from ..code import Code, Either
from .logic import CHOSEN, Logic
from .outline import XStateNode, XStateOutline, each, is_absent

KEPT = "(kept)"  # a history state that puts a region back as it was

_KEYS = {
    "target", "actions", "guard", "cond", "in", "reenter", "internal", "description", "meta",
    "event", "delay", "id", "source", "eventType",
}  # fmt: skip
_HISTORY_DIFFERS = {
    4: "XState 4 remembers the state that the move itself leaves",
    5: "XState 5 may run other entry and exit actions",
}
_RUN_ON_ENTRY_OR_EXIT = {"entry", "exit", "after", "invoke"}


class XStateMoves:
    def __init__(self, outline: XStateOutline, logic: Logic) -> None:
        self.outline, self.logic = outline, logic
        self.kept: set[XStateNode] = set()  # the regions that need a `KEPT`
        self.wrapped = False  # the machine's own transitions stand in a state

    def each(self, source: XStateNode, node: Node, *, eventless: bool = False) -> list[Node]:
        if is_absent(node):  # a forbidden transition: it takes the event and does nothing
            return [tree_of({}, node.position)]
        written = self._written(node, [])
        moves = (self._one(source, item, move, eventless) for item, move in written)
        return [move for move in moves if move]

    def _written(self, node: Node, chosen: list[Node]) -> Iterator[tuple[Node, dict[str, Node]]]:
        """Each transition with its keys. `c ? a : b` gives both, each under its condition."""
        for item in [node] if is_absent(node) else each(node):
            if isinstance(item, Either):
                for condition, branch in ways(item):
                    yield from self._written(branch, [*chosen, condition])
                continue
            move = {"target": item}
            is_template = isinstance(item, Code) and item.text.startswith("`")
            if not is_template and (isinstance(item, Code) or not isinstance(item, Scalar)):
                move = self.outline.body(item, "a transition", _KEYS)
            for conditions, target in alternatives(move.get("target", Items([], item.position))):
                tests = Items([*chosen, *conditions], item.position)
                yield item, move | {"target": target, CHOSEN: tests}

    def start(self, state: XStateNode) -> list[XStateNode]:
        """The states inside `state` that it starts in."""
        if state.type == "parallel":
            return state.regions
        given = state.body.get("initial")
        given = given.get("target") if isinstance(given, Pairs) else given
        texts = [(self.outline.text(item, "`initial`"), item) for item in each(given)]
        if any(text for text, _ in texts):
            found = (self.outline.find(state, t.removeprefix("."), at) for t, at in texts if t)
            return [child for child in found if child]
        for first in state.regions[:1]:
            message = f"`{state.name.text}` has no `initial`, so it starts in `{first.name.text}`"
            self.outline.note("initial", state.name, message, "XState 5 refuses that: add one")
        return state.regions[:1]

    def _one(
        self, source: XStateNode, node: Node, move: dict[str, Node], eventless: bool
    ) -> Node | None:
        outline = self.outline
        targets = [
            state for item in each(move["target"]) if (state := outline.target(source, item))
        ]
        internal = bool(targets) and self._is_internal(source, move, targets)
        blocks = self.logic.blocks(move.get("actions"))
        if eventless and (not targets or (internal and targets == [source])):
            self._leave_out(node, blocks)
            return None
        if outline.root in targets:  # our language cannot name it
            targets = self.start(outline.root)
        paths = [target.path for target in targets]
        if targets:
            paths += self._kept_regions(source, targets, internal, node)
        when, about = self.logic.condition(source, move), move.get("description")
        body = {
            "to": paths[0] if len(paths) == 1 else paths,
            "internal": internal and (source.parent is not None or self.wrapped),
            "when": when
            and tree_of(when, (move.get("guard") or move.get("cond") or node).position),
            "description": type(about) is Scalar and about,
            **work(blocks),
        }
        return tree_of(filled(**body), node.position)

    def _is_internal(
        self, source: XStateNode, move: dict[str, Node], targets: list[XStateNode]
    ) -> bool:
        outline = self.outline
        reenter, internal = outline.flag(move, "reenter"), outline.flag(move, "internal")
        if not all(map(source.holds, targets)):
            return False
        if reenter is not None or internal is not None:
            return not reenter if internal is None else internal
        written = [item for item in each(move["target"]) if isinstance(item, Scalar)]
        if source is outline.root or any(item.text.startswith(".") for item in written):
            return True
        if not outline.version_known:
            message = f"as in XState 5, this transition does not re-enter `{source.name.text}`"
            fix = "if it should, add `reenter: true` (in XState 4, `internal: false`)"
            outline.note("version", move["target"], message, fix)
        return outline.version == 5

    def _leave_out(self, node: Node, blocks: list[Node]) -> None:
        """XState stops repeating such an `always` once `context` settles, which we cannot see."""
        if any(isinstance(block, Pairs) and block.get("raise") for block in blocks):
            message = "an `always` that raises an event and stays in its state cannot be checked"
            self.outline.error("unsupported", node, message, "give it another state as its target")
        message = "an `always` that stays in its state is left out, with its actions"
        self.outline.note("always", node, message)

    def _kept_regions(
        self, source: XStateNode, targets: list[XStateNode], internal: bool, node: Node
    ) -> list[str]:
        """Further targets, for the regions that XState leaves alone."""
        outline = self.outline
        outer = [*source.lineage()][1:]
        around = (s for s in outer if all(s.holds(t) and s is not t for t in targets))
        scope = source if internal else next(around, outline.root)
        if scope.type == "parallel" and scope.parent and not internal:
            message = f"a move between its regions is taken to re-enter `{scope.name.text}`"
            fix = "XState does not run its entry and exit again, or restart its timers"
            outline.note("regions", node, message, fix)
        for target in (t for t in targets if t.type == "history" and t.parent in (source, *outer)):
            message = f"a move to `{target.name.text}` from inside its state is read as in SCXML"
            outline.note("history", node, message, _HISTORY_DIFFERS[outline.version])
        is_nested = not internal and scope.parent and scope.parent.type == "parallel"
        if scope.type == "parallel" and (outline.version == 4 or is_nested):
            message = "a move that spans regions is taken to displace their own moves"
            outline.note("spans", node, message, "XState leaves fewer states, and takes those too")
        beyond = [] if internal else self._regions_beyond(scope)
        if outline.version == 5 or scope in targets:
            return self._keep(beyond)
        near = (s for s in outline.states if any(s.holds(t) or t.holds(s) for t in targets))
        for inner in near if internal else ():
            if inner is scope or not scope.holds(inner):
                continue
            if inner.type == "parallel" and not any(t.holds(inner) for t in targets):
                message = f"the other regions of `{inner.name.text}` are taken to start afresh"
                fix = "XState 4 keeps them if they are active: put the transition on that state"
                outline.note("afresh", node, message, fix)
            elif inner.type in ("history", "final") or inner.body.keys() & _RUN_ON_ENTRY_OR_EXIT:
                message = f"this move is taken to enter `{inner.name.text}` even if it is active"
                outline.note("again", node, message, "XState 5 does so, and XState 4 does not")
        if scope.type != "parallel" or any(
            t.type == "history" and t.parent is scope for t in targets
        ):
            return self._keep(beyond)
        others = [r for r in scope.regions if r.children and not any(map(r.holds, targets))]
        if others:
            message = f"the other regions of `{scope.name.text}` are re-entered where they were"
            fix = "XState 4 does not run a region's entry and exit again, or restart its timers"
            outline.note("kept", node, message, fix)
        return self._keep(others + beyond)

    def _regions_beyond(self, scope: XStateNode) -> list[XStateNode]:
        """Those that we leave and XState does not: to us a parallel state cannot contain a move."""
        found = []
        while scope.type == "parallel" and scope.parent and scope.parent.type == "parallel":
            found += [r for r in scope.parent.regions if r is not scope and r.children]
            scope = scope.parent
        return found

    def _keep(self, regions: list[XStateNode]) -> list[str]:
        self.kept.update(regions)
        return [f"{region.path}.{KEPT}" for region in regions]


def ways(choice: Either) -> list[tuple[Node, Node]]:
    """Its branches, each with its condition."""
    condition, first, second = choice.arguments
    text = f"!({condition.text})" if isinstance(condition, Scalar) else ""
    return [(condition, first), (Code(text, text, condition.position, "not", [condition]), second)]


def alternatives(node: Node) -> Iterator[tuple[list[Node], Node]]:
    if not isinstance(node, Either):
        yield [], node
        return
    for condition, branch in ways(node):
        yield from (([condition, *more], value) for more, value in alternatives(branch))


def when_of(move: Node) -> list[str]:
    """The condition of a move in our language, if it has one."""
    when = move.get("when") if isinstance(move, Pairs) else None
    return [when.text] if isinstance(when, Scalar) else []


def amended(move: Node, **keys: object) -> Node:
    own = (
        [pair for pair in move.pairs if pair[0].text not in keys] if isinstance(move, Pairs) else []
    )
    more = [(named(key, move.position), tree_of(v, move.position)) for key, v in keys.items()]
    return Pairs([*own, *more], move.position)


def work(blocks: list[Node]) -> dict[str, object]:
    """The keys of a transition that run `blocks` in order."""
    names = [block.get("do") for block in blocks if isinstance(block, Pairs)]
    is_plain = all(names) and all(len(entries(block)) == 1 for block in blocks)
    return {"do": names} if is_plain else {"then": blocks}
