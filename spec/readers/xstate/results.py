"""The answers of invoked actors, as the events that XState makes of them.

An actor answers once. If its state can outlast the answer, a variable remembers that it has come.
"""

from collections.abc import Iterator

from ...dialect import Excuse, resting_on
from ...tree import Node, Pairs, Scalar, named, tree_of
from .logic import Logic, joined
from .moves import XStateMoves, amended, when_of
from .outline import XStateNode, XStateOutline

_EVENTS = {
    4: {"onDone": "done.invoke", "onError": "error.platform"},
    5: {"onDone": "xstate.done.actor", "onError": "xstate.error.actor"},
}
Handlers = list[tuple[Scalar, list[Node]]]


class InvokeResults:
    def __init__(self, outline: XStateOutline, logic: Logic, moves: XStateMoves) -> None:
        self._outline, self._logic, self._moves = outline, logic, moves
        self.on_exit: dict[XStateNode, list[Node]] = {}
        self.rules: dict[str, Node] = {}
        self.excuses: list[Excuse] = []
        self.variables: set[str] = set()

    def of(
        self, state: XStateNode, invokes: list[dict[str, Node]]
    ) -> Iterator[tuple[Scalar, list[Node]]]:
        outline, version = self._outline, self._outline.version
        for index, invoke in enumerate(invokes):
            default = f"{index}.{state.id}" if version == 5 else f"{state.id}:invocation[{index}]"
            name = given.text if type(given := invoke.get("id")) is Scalar else default
            handlers = [
                (
                    named(f"{prefix}.{name}", invoke[key].position),
                    self._moves.each(state, invoke[key]),
                )
                for key, prefix in _EVENTS[version].items()
                if key in invoke
            ]
            yield from self._once(state, index, [pair for pair in handlers if pair[1]])
            if snapshot := invoke.get("onSnapshot"):
                event = named(f"xstate.snapshot.{name}", snapshot.position)
                yield event, self._moves.each(state, snapshot)
            if "onDone" in invoke and "onError" not in invoke:
                message = f"what `{state.name.text}` invokes is taken never to fail"
                outline.note("failure", invoke["onDone"], message, "give it an `onError`")

    def _once(self, state: XStateNode, index: int, handlers: Handlers) -> Handlers:
        guarded = [(event, moves) for event, moves in handlers if all(map(when_of, moves))]
        if not guarded and not any(_stays(move) for _, moves in handlers for move in moves):
            return handlers
        at = handlers[0][0].position
        if state.parent is None or any(self._is_heard_again(state, e.text) for e, _ in handlers):
            message = f"what `{state.name.text}` invokes is taken to be able to answer again"
            self._outline.note("answers", handlers[0][0], message, "XState has it answer once")
            return handlers
        body = tree_of({"type": "bool", "initial": False}, at)
        wish = f"{state.name.text}_has_answered"
        settled = self._logic.declare("data", f"{state.path} {index}", wish, body)
        self.variables.add(settled)
        self.on_exit.setdefault(state, []).append(tree_of({"set": {settled: False}}, at))
        if any(_stays(move) for _, moves in handlers for move in moves):
            reason = "its actor answers only once, and an answer with no `target` leaves it there"
            here = frozenset({self._outline.key(state)})
            self.excuses.append(Excuse("cannot-finish", "error", reason, here))
        for event, moves in guarded:
            self._expect_a_way_on(state, settled, event, moves)
            moves.append(tree_of({}, event.position))

        def once(move: Node) -> Node:
            when = joined("and", [f"not {settled}", *when_of(move)])
            return amended(move, when=when, **({"set": {settled: True}} if _stays(move) else {}))

        return [(event, [once(move) for move in moves]) for event, moves in handlers]

    def _is_heard_again(self, state: XStateNode, event: str) -> bool:
        """By a handler that it would go on to if no guard of the invoke held."""
        groups = (outer.body.get("on") for outer in state.lineage())
        keys = (key.text for on in groups if isinstance(on, Pairs) for key, _ in on.pairs)
        return any(key == event or (key[-1:] == "*" and event.startswith(key[:-1])) for key in keys)

    def _expect_a_way_on(
        self, state: XStateNode, settled: str, event: Scalar, moves: list[Node]
    ) -> None:
        """Without an end to miss, a hang is no `cannot-finish`, so a rule looks for it."""
        finals = [s for s in self._outline.states if s.type == "final"]
        if finals or not any(isinstance(move, Pairs) and move.get("to") for move in moves):
            return
        name = f"{state.path} can be left after its answer"
        self.rules[name] = tree_of({"once": settled, "possible": f"not {settled}"}, event.position)
        guards = sorted(
            {g for m in moves for when in when_of(m) for g in self._logic.guards_in(when)}
        )
        reason = f"its actor answers only once, and no guard of `{event.text}` may hold then"
        excuse = (
            resting_on("rule-broken", guards)
            if guards[1:]
            else Excuse("rule-broken", "error", reason)
        )
        self.excuses.append(excuse._replace(subjects=frozenset({name})))


def _stays(move: Node) -> bool:
    return isinstance(move, Pairs) and (not move.get("to") or bool(move.get("internal")))
