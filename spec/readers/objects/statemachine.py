"""A class or an instance of python-statemachine."""

import ast
import inspect
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any

from ...model.durations import format_duration
from ...problems import Position
from ...tree import Reading
from ..common import reach
from .chart import ObjectChart, StateDraft, all_of
from .source import Places, Source, name_of

_SIGNS = {"!": " not ", "^": " and ", "v": " or "}
_SIGN = re.compile(r"""'[^']*'|"[^"]*"|!(?!=)|\^|\bv\b""")
_EVENTLESS = ("always", "")
_OF_THE_MOVE = {"event_data", "transition", "target"}  # arguments that tell a callback where to
Parameters = Callable[[str], Collection[str] | None]


@dataclass
class StateTimeout:
    """What `timeout(...)` gives."""

    duration: float
    on: str | None


def read(machine: Any, position: Position) -> Reading:
    kind = machine if isinstance(machine, type) else type(machine)
    owners = [kind]
    if machine is not kind:
        owners += [machine.model, *getattr(machine, "active_listeners", ())]

    def parameters(name: str) -> Collection[str] | None:
        if (owner := next((each for each in owners if hasattr(each, name)), None)) is None:
            return None
        function = inspect.getattr_static(owner, name, None)
        return inspect.signature(function).parameters if inspect.isfunction(function) else ()

    return StateMachineReader(kind, kind.__name__, Source([kind], position), parameters).read()


def _timeout(work: Any) -> StateTimeout | None:
    handler: Any = getattr(work, "_invoke_handler", None)
    if type(handler).__module__ == "statemachine.contrib.timeout":
        return StateTimeout(handler.duration, handler.on)
    return work if isinstance(work, StateTimeout) else None


def _events(transition: Any) -> list[str]:
    """The library spells `error.x` and `done.state.x` in two ways, of which one is enough."""
    names = [str(event) for event in transition.events]
    twins = {name.replace(".", "_") for name in names if name.startswith(("done.", "error."))}
    return [name for name in names if name not in twins]


class StateMachineReader:
    def __init__(self, kind: Any, name: str, source: Places, parameters: Parameters) -> None:
        """`parameters` gives those of the callback with some name, or None if there is none."""
        self.kind, self.source, self.parameters = kind, source, parameters
        self._asked: set[tuple[str, str, str]] = set()  # state, event and condition
        self.chart = ObjectChart(name, source.start)
        self.states: dict[int, tuple[Any, StateDraft]] = {}  # states of one name compare as equal
        self._add_states(self.kind.states, self.chart.root)
        self.by_name = {state.name: state for _, state in self.states.values()}
        self.namesakes = Counter(state.name for _, state in self.states.values())
        self.events = {
            e for s, _ in self.states.values() for t in s.transitions for e in _events(t)
        }

    def read(self) -> Reading:
        kind, root = self.kind, self.chart.root
        values = getattr(kind, "start_configuration_values", ())
        starts = [kind.states_map[value] for value in values if value in kind.states_map]
        root.body["initial"] = self._paths(starts or [s for s in kind.states if s.initial])
        root.body["match"] = "prefix" if any("." in event for event in self.events) else None
        for original, state in self.states.values():
            state.body["entry"] = self._work(original.enter)
            state.body["exit"] = self._work(original.exit)
            self._add_invokes(original, state)
            for t in original.transitions:
                self._add_move(t, state)
        self._open_loops()
        return self.chart.reading()

    def _open_loops(self) -> None:
        """A guard keeps its verdict for a step, so a loop that waits on one takes a step a turn."""
        moves = {s.path: s.moves.get(_EVENTLESS, []) for _, s in self.states.values()}
        after = {
            path: [to for _, move in found for to in move.get("to", [path])]
            for path, found in moves.items()
        }
        for _, state in self.states.values():
            found = moves[state.path]
            guarded = any("when" in move for _, move in found)
            if guarded and state.path in reach(after[state.path], lambda path: after.get(path, ())):
                state.moves["on", "(no event)"] = state.moves.pop(_EVENTLESS)
                message = f"the eventless loop through `{state.name}` is taken to be able to end"
                self.chart.note("loop", found[0][0], message, "check that its condition changes")

    def _add_states(self, originals: Iterable[Any], parent: StateDraft) -> None:
        for original in originals:
            state = parent.add(
                original.id, self.source.of(original, original.id), final=original.final
            )
            self.states[id(original)] = original, state
            if getattr(original, "is_history", False):
                state.body["history"] = original.type.value
            elif inner := getattr(original, "states", None):
                state.body["parallel"] = original.parallel
                self._add_states([*inner, *original.history], state)

    def _paths(self, originals: Iterable[Any]) -> list[str]:
        """A state that is not in the class keeps its bare name, and is reported as unknown."""
        return [self.states[id(s)][1].path if id(s) in self.states else s.id for s in originals]

    def _add_move(self, t: Any, state: StateDraft) -> None:
        targets = self._paths(getattr(t, "targets", None) or filter(None, [t.target]))
        if state.body.get("history") or getattr(t, "initial", False):
            if not state.body.get("parallel"):
                start = {"to": targets, "then": self._work(t.on)}
                state.body.setdefault("initial", start)
            return
        if t.internal and targets == [state.path]:
            targets = []
        for event in _events(t) or [""]:
            beside = (state.name, *(path.rpartition(".")[2] for path in targets))
            at = self.source.of(t, state.name, "to", *beside, event, otherwise=state.at)
            when = all_of(self._condition(spec, event or state.name, at) for spec in t.cond)
            if (state.path, event, when) in self._asked and self._is_told_the_move(t):
                when = self.chart.condition(
                    f"{when} for {', '.join(targets) or state.name}", "", at
                )
            self._asked.add((state.path, event, when))
            work = [
                block for part in (t.before, t.on, t.after) for block in self._work(part, event)
            ]
            state.move(
                "on" if event else "always",
                self._event(event),
                at,
                to=targets,
                when=when,
                then=work,
                internal=t.internal and bool(targets),
            )

    def _is_told_the_move(self, t: Any) -> bool:
        """Such a condition may hold for one target and not for another."""
        names = (name for spec in t.cond for name in re.findall(r"\w+", name_of(spec.func)))
        return any(_OF_THE_MOVE.intersection(self.parameters(name) or ()) for name in names)

    def _event(self, event: str) -> str:
        name = event.removeprefix("done.state.")
        shared = name != event and self.namesakes[name] > 1
        return f"done.state.{self.by_name[name].path}" if shared else event

    def _work(self, specs: Iterable[Any], event: str = "") -> list[dict[str, str]]:
        """Callbacks as actions. One that is an event's name raises that event."""
        blocks = []
        for spec in sorted(specs, key=lambda spec: spec.priority):
            name = name_of(spec.func) or "lambda"
            if spec.is_convention:
                ours = spec.cond is None or name.partition("_")[2] == event
                if not ours or self.parameters(name) is None:
                    continue
            raises = isinstance(spec.func, str) and name in self.events
            blocks.append({"raise" if raises else "do": name})
        return blocks

    def _add_invokes(self, original: Any, state: StateDraft) -> None:
        """A `timeout(...)` is a deadline. Other work is an action, whose end is an event."""
        for spec in getattr(original, "invoke", ()):
            if (handler := _timeout(spec.func)) is None:
                state.body["entry"] += self._work([spec])
            elif (event := handler.on or f"done.invoke.{state.name}") in self.events:
                state.move("after", format_duration(handler.duration), state.at, **{"raise": event})

    def _condition(self, spec: Any, event: str, at: Position) -> str:
        try:
            text = _SIGN.sub(lambda sign: _SIGNS.get(sign[0], sign[0]), spec.func)
            term = self._term(ast.parse(text.strip(), mode="eval").body, at)
        except (TypeError, SyntaxError):  # a function, not an expression
            term = self.chart.condition(spec.func, event, at)
        return term if spec.expected_value else f"not {term}"

    def _term(self, node: ast.expr, at: Position) -> str:
        match node:
            case ast.BoolOp(op=op, values=values):
                word = " and " if isinstance(op, ast.And) else " or "
                return f"({word.join(self._term(value, at) for value in values)})"
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return f"not {self._term(operand, at)}"
            case ast.Call(func=ast.Name(id="In"), args=[ast.Constant(value=str() as name)]) if (
                self.namesakes[name] == 1
            ):
                return f"active({self.by_name[name].path!r})"
        return self.chart.condition(ast.unparse(node), "", at)
