"""An XState config, of version 4 or 5, as a tree in our language."""

import re
from collections.abc import Mapping

from ...dialect import PROGRAM, Excuse
from ...problems import LoadError
from ...tree import Items, Node, Pairs, Reading, Scalar, entries, filled, named, tree_of
from .. import json
from ..code import Code
from ..common import brief, file_name, in_order
from .logic import Logic, joined
from .moves import KEPT, XStateMoves, alternatives, amended, when_of, work
from .nesting import Bodies, note_shared_events, soften_finals, yield_to_regions
from .outline import XStateNode, XStateOutline, each
from .results import InvokeResults

_TOKEN = re.compile(r'"((?:[^"\\\n]|\\.)*)"?(\s*:\s*[{\[]?)?|[][{}]')
# Other tools mark the first state in the state itself, and list their moves under `transitions`.
_FOREIGN = re.compile(r'"initial"\s*:\s*(?:true|false)|"transitions"\s*:\s*\[\s*\{')
_INVOKE_KEYS = {
    "id", "src", "onDone", "onError", "onSnapshot", "input", "data", "systemId", "autoForward",
    "forward", "meta", "description", "type",
}  # fmt: skip
_RESTING = Excuse("dead-end", "note", "in XState that is how a screen or a region rests")
_REENTRY = Excuse("endless-loop", "warning", "but XState enters fewer states again: see the notes")
_ENDLESS = Excuse("cannot-finish", "warning", "but it ends only on failure, so that may be meant")
_PARTIAL_END = "in XState an inner final state ends only its parent, and may be left"
_ROUTE = "xstate.route"
_WHOLE = "(machine)"


def is_definition(text: str) -> bool:
    depth, section = 0, ""
    has_states = has_moves = False
    for token in _TOKEN.finditer(text):
        key, opens = token[1] if token[2] else None, token[0].endswith(("{", "["))
        if depth == 1 and key in ("machine", "system"):
            return False
        section = key if depth == 1 and key else section
        has_states |= depth == 1 and key == "states" and token[0].endswith("{")
        if depth == 1 or section == "states":  # other data has such words too
            has_moves |= key in ("initial", "always") or token[1] == "parallel"
            has_moves |= key in ("on", "invoke") and opens
        if token[1] is None or key is not None:
            depth += opens - (token[0] in "]}")
    return has_states and has_moves and ('"on"' in text or not _FOREIGN.search(text))


def read(text: str, file: str) -> list[Reading]:
    return [_from_data(reading.tree, file_name(file)) for reading in json.read(text, file)]


def _from_data(config: Node, name: str) -> Reading:
    """Only a file that says where its machine starts is surely meant as one."""
    try:
        return machine(config, name)
    except LoadError as error:
        first = error.problems[0]
        has_a_start = any(key.text in ("initial", "type") for key, _ in entries(config))
        if has_a_start or first.code != "syntax":
            raise
        message = f"this may be no XState machine: it has no `initial`, and {first.message}"
        raise LoadError(first._replace(code="unsupported", message=message)) from None


def machine(
    config: Node,
    name_hint: str,
    version: int | None = None,
    variables: Mapping[str, Scalar] | None = None,
) -> Reading:
    """Read a config. Without a `version`, the keys that the config uses decide.

    `variables` are the fields of `context` that are followed, with their first values.
    """
    outline = XStateOutline(config, name_hint or "machine")
    if version:
        outline.version, outline.version_known = version, True
    outline.errors.raise_any()
    outline.note_strange_keys()
    chart = _XStateChart(outline, variables or {})
    tree = chart.machine()
    outline.errors.raise_any()
    doubts = [_REENTRY] if outline.notes.keys() & {"regions", "spans", "kept", "again"} else []
    ends = [state.name.text for state in outline.root.regions if state.type == "final"]
    if ends and all(re.search("(?i)error|fail", name) for name in ends):
        doubts.append(_ENDLESS)
    inner = (s for s in outline.states[1:] if s.type == "final" and s.parent is not outline.root)
    left = Excuse("exit-from-final", "note", _PARTIAL_END, frozenset(map(outline.key, inner)))
    excuses = (_RESTING, left, *doubts, *chart.results.excuses)
    dialect = PROGRAM._replace(excuses=excuses, answers=frozenset(chart.results.variables))
    return Reading(tree, in_order(outline.notes.values()), dialect=dialect)


class _XStateChart:
    def __init__(self, outline: XStateOutline, variables: Mapping[str, Scalar]) -> None:
        self.outline, self.logic = outline, Logic(outline, variables)
        self.moves = XStateMoves(outline, self.logic)
        self.results = InvokeResults(outline, self.logic, self.moves)

    def machine(self) -> Node:
        outline, root = self.outline, self.outline.root
        for state in list(outline.states):
            self._open_start(state)
        # Only a state can have these, so one is put around all states but those that end it all.
        wrapped = "after" in root.body or "always" in root.body or self._is_transient(root)
        self.moves.wrapped = wrapped
        ends = [s for s in root.regions if s.type == "final" and root.type != "parallel"]
        for state in outline.states[1:]:
            if wrapped and state not in ends:
                state.path = f"{_WHOLE}.{state.path}"
        for key in sorted(root.body.keys() & {"exit", "onExit", "onDone"}):
            message = f"the machine's own `{key}` is left out, for it comes after the end"
            outline.note("end", root.body.pop(key), message)
        last = ends if root.type != "parallel" else outline.states[1:]
        if any(s.type == "final" for s in last):
            for work_on_exit in (state.body["exit"] for state in last if "exit" in state.body):
                message = "an `exit` is not run when the machine ends, for it comes after the end"
                outline.note("last exit", work_on_exit, message)
        bodies = {state: self._state(state) for state in outline.states}
        soften_finals(outline, bodies)
        yield_to_regions(outline, bodies)
        note_shared_events(outline, bodies)
        whole = bodies[root]
        if wrapped:
            inside = self._states(root, bodies, but=ends)
            around = tree_of(whole | {"synthetic": True, "states": inside}, root.name.position)
            others = [s for s in root.children.values() if s not in ends]
            states = self._states(root, bodies, but=others)
            states.pairs.insert(0, (named(_WHOLE, root.name.position), around))
            whole = {"initial": _WHOLE, "states": states}
        else:
            whole["states"] = self._states(root, bodies, but=[])
        name = (root.name.text if root.id == _WHOLE else root.id).replace(".", "_")
        declared = filled(**self.logic.declared, rules=self.results.rules)
        return tree_of({"machine": name, **declared, **whole}, root.name.position)

    def _states(self, parent: XStateNode, bodies: Bodies, but: list[XStateNode]) -> Pairs:
        pairs, left_out = [], set(but)
        for state in (child for child in parent.children.values() if child not in left_out):
            inside = {"states": self._states(state, bodies, [])} if state.children else {}
            pairs.append((state.name, tree_of(bodies[state] | inside, state.name.position)))
        if parent in self.moves.kept:
            kept = tree_of({"history": "deep", "synthetic": True}, parent.name.position)
            pairs.append((named(KEPT, parent.name.position), kept))
        return Pairs(pairs, parent.name.position)

    def _state(self, state: XStateNode) -> dict[str, object]:
        """All that a state says, but for the states inside it."""
        given, logic = state.body, self.logic
        at = state.name.position
        if state.type == "history":
            return self._history(state)
        on, always, after = list[tuple[Scalar, Node]](), [], []
        invokes = [self.outline.body(i, "`invoke`", _INVOKE_KEYS) for i in self._invokes(state)]
        made = [*self.results.of(state, invokes), *(() if state.parent else self._routes())]
        on += [(event, _listed(moves, event)) for event, moves in made if moves]
        for event, node in self._handlers(state):
            moves = self.moves.each(state, node, eventless=not event.text)
            if not event.text:
                always += moves
            elif moves:
                on.append((event, _listed(moves, node)))
        if "always" in given:
            always += self.moves.each(state, given["always"], eventless=True)
        for delay, node in self._delays(state):
            if moves := self.moves.each(state, node):
                after.append((delay, _listed(moves, node)))
        done = given.get("onDone")
        if done and not state.children:
            message = f"the `onDone` of `{state.name.text}` is never taken: it has no states inside"
            self.outline.note("done", done, message, "did you mean to put it in `invoke`?")
        if state.type == "final" and state.parent is self.outline.root and (on or always or after):
            message = (
                f"the moves of `{state.name.text}` are read as written, but XState stops there"
            )
            self.outline.note("stopped", state.name, message, "remove them, or `type: 'final'`")
        about = given.get("description")
        body = {
            "description": type(about) is Scalar and about,
            "final": state.type == "final" and state.parent is not None,
            "synthetic": state.is_invented,
            "parallel": state.type == "parallel",
            "initial": self._initial(state),
            "entry": logic.blocks(given.get("entry") or given.get("onEntry"))
            + [tree_of({"do": name}, at) for name in map(_service, invokes) if name],
            "exit": logic.blocks(given.get("exit") or given.get("onExit"))
            + self.results.on_exit.get(state, []),
            "on": on and Pairs(on, at),
            "after": after and Pairs(after, at),
            "always": always,
            "done": done and state.children and self.moves.each(state, done),
        }
        return filled(**body)

    def _initial(self, state: XStateNode) -> object:
        if not state.children or state.type == "parallel":
            return None
        given = state.body.get("initial", state.name)
        names = _relative(self.moves.start(state), state)
        actions = given.get("actions") if isinstance(given, Pairs) else None
        blocks = self.logic.blocks(actions)
        return tree_of({"to": names, **work(blocks)} if blocks else names, given.position)

    def _history(self, state: XStateNode) -> dict[str, object]:
        outline, parent = self.outline, state.parent or state
        deep = outline.text(state.body.get("history"), "`history`") == "deep"
        texts = [(outline.text(n, "the target"), n) for n in each(state.body.get("target"))]
        found = [outline.find(parent, text, node) for text, node in texts if text]
        default = [s for s in found or self.moves.start(parent) if s and s.type != "history"]
        start = {"initial": _relative(default, parent)} if default else {}
        return {"history": "deep" if deep else "shallow", **start}

    def _is_transient(self, state: XStateNode) -> bool:
        return any(not event.text for event, _ in self._handlers(state))

    def _handlers(self, state: XStateNode) -> list[tuple[Scalar, Node]]:
        """The entries of `on` in the order that XState tries them."""
        outline, node = self.outline, state.body.get("on")
        if isinstance(node, Items):
            keyed = self._keyed(node, "event")
            pairs = [(named(outline.text(k, "`event`"), k.position), move) for k, move in keyed]
        else:
            pairs = outline.pairs(node, "`on`")
            pairs.sort(key=lambda p: (1, -len(p[0].text)) if p[0].text.endswith("*") else (0, 0))
        return [(self._event(event), move) for event, move in pairs]

    def _event(self, event: Scalar) -> Scalar:
        prefix, _, name = event.text.partition("done.state.")
        if prefix in ("", "xstate.") and name in self.outline.ids:
            return named(f"done.state.{self.outline.key(self.outline.ids[name])}", event.position)
        return event

    def _delays(self, state: XStateNode) -> list[tuple[Scalar, Node]]:
        node = state.body.get("after")
        if not isinstance(node, Items):
            return [(self.logic.delay(k), move) for k, move in self.outline.pairs(node, "`after`")]
        grouped: dict[str, tuple[Scalar, Items]] = {}
        for key, move in self._keyed(node, "delay"):
            delay = self.logic.delay(key)
            grouped.setdefault(delay.text, (delay, Items([], move.position)))[1].items.append(move)
        return list(grouped.values())

    def _keyed(self, moves: Items, key: str) -> list[tuple[Scalar, Node]]:
        """Version 4's lists, in which each transition names its own event or delay."""
        pairs: list[tuple[Scalar, Node]] = []
        for move in each(moves):
            if isinstance(move, Pairs) and isinstance(name := move.get(key), Scalar):
                pairs.append((name, move))
            else:
                self.outline.refuse(move, "an item of this list", f"an object with its `{key}`")
        return pairs

    def _invokes(self, state: XStateNode) -> list[Node]:
        """Version 4 lets a machine stand for `{src: machine}`, which says nothing of this one."""
        found = each(state.body.get("invoke"))
        return [i for i in found if not (isinstance(i, Code) and "Machine" in (i.callee or ""))]

    def _routes(self) -> list[tuple[Scalar, list[Node]]]:
        """The event `xstate.route` leads from anywhere to the state that its `to` names."""
        outline, moves, places = self.outline, list[Node](), []
        for state in outline.states[1:]:
            if (route := state.body.get("route")) is None:
                continue
            if "id" not in state.body:
                message = f"the `route` of `{state.name.text}` has no effect: it needs an `id`"
                outline.note("route", route, message, "give the state an `id`")
                continue
            places.append(place := f"#{state.id}")
            at, test = route.position, f"event.to == {place!r}"
            keys = Pairs(outline.pairs(route, "`route`"), at)
            made = self.moves.each(outline.root, amended(keys, target=place))
            moves += (amended(move, when=joined("and", [test, *when_of(move)])) for move in made)
        if not moves:
            return []
        at = moves[0].position
        self.logic.declared["events"][_ROUTE] = tree_of({"with": {"to": {"values": places}}}, at)
        return [(named(_ROUTE, at), moves)]

    def _open_start(self, state: XStateNode) -> None:
        """An `initial` that the program works out becomes a state that chooses."""
        given = state.body.get("initial")
        if not isinstance(given, Code) or state.type == "parallel" or not state.regions:
            return
        at, options = given.position, list(alternatives(given))
        if any(type(value) is not Scalar for _, value in options):
            message = f"`initial` is `{brief(given.text)}`, so any state there may be the first"
            self.outline.note(
                "start", given, message, "write it out to have unreachable ones found"
            )
            names = [child.name for child in state.regions]
            options = [([named(f"starts in {name.text}", at)], name) for name in names]
        options[-1] = [], options[-1][1]
        moves = [
            {
                "target": value,
                "guard": Code("", "", at, "and", [Items(tests, at)]) if tests else None,
            }
            for tests, value in options
        ]
        self.outline.invent(state, "(start)", {"always": tree_of(moves, at)})


def _service(invoke: dict[str, Node]) -> str | None:
    """The name of the action that starts an invoked actor, if it has one."""
    source = invoke.get("src")
    source = source.get("type") if isinstance(source, Pairs) else source
    if isinstance(source, Code):
        return source.name
    return source.text if isinstance(source, Scalar) else None


def _relative(states: list[XStateNode], parent: XStateNode) -> str | list[str]:
    names = [s.path.removeprefix(f"{parent.path or _WHOLE}.") for s in states]
    return names[0] if len(names) == 1 else names


def _listed(moves: list[Node], node: Node) -> Node:
    return moves[0] if len(moves) == 1 else Items(moves, node.position)
