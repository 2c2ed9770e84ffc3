"""A model of python-statemachine: its states, the lists that `to` gives, and its metaclass."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from types import SimpleNamespace
from typing import Any

from ...problems import LoadError, Position, Problem
from ..objects.statemachine import StateTimeout
from .callbacks import callback, callbacks
from .values import (
    Called,
    Const,
    Modelled,
    ModelledMethod,
    NotKnown,
    PyClass,
    PyFunction,
    PyModule,
    Value,
    elements,
    is_none,
    known,
    one_or_many,
    truth,
    unknowable,
)

_GENERIC, _INLINE, _DECORATOR, _NAMING, _LAST = range(5)  # the order of callbacks
_STATE = ("name", "value", "initial", "final", "parallel", "states", "history", "enter", "exit")


def _spec(
    func: Any, priority: int = _INLINE, *, expected: bool = True, cond: bool | None = None
) -> Any:
    is_convention = priority not in (_INLINE, _DECORATOR)
    return SimpleNamespace(
        func=func,
        priority=priority,
        is_convention=is_convention,
        expected_value=expected,
        cond=cond,
    )


class Decorator(Modelled):
    """Such as `@state.enter`, which adds the function to some lists of callbacks."""

    def __init__(self, lists: list[list[Any]], expected: bool = True) -> None:
        self._lists, self._expected = lists, expected

    def decorate(self, function: PyFunction) -> Value:
        for specs in self._lists:
            specs.append(_spec(callback(function), _DECORATOR, expected=self._expected))


@dataclass(eq=False)
class DeclaredMove:
    source: "DeclaredState | None"  # None: `from_.any()`
    targets: list["DeclaredState"]
    at: Position
    events: list[Any] = field(default_factory=list)  # names, and `DeclaredMoves` that await one
    internal: bool = False
    initial: bool = False
    cond: list[Any] = field(default_factory=list)
    before: list[Any] = field(default_factory=list)
    on: list[Any] = field(default_factory=list)
    after: list[Any] = field(default_factory=list)
    target: None = None


@dataclass(eq=False)
class DeclaredMoves(Modelled):
    """A `TransitionList`, or an `Event`."""

    moves: list[DeclaredMove]
    id: str | None = None
    doubts: list[Value] = field(default_factory=list)
    is_event: bool = False

    def union(self, other: Value) -> Value:
        if isinstance(other, DeclaredMoves):
            return DeclaredMoves(self.moves + other.moves, None, self.doubts + other.doubts)
        return replace(self, doubts=[*self.doubts, other])

    def attribute(self, name: str) -> Value:
        if name not in ("before", "on", "after", "cond", "unless", "validators"):
            return None
        kept = [] if name == "validators" else self.moves
        return Decorator(
            [getattr(m, name.replace("unless", "cond")) for m in kept], name != "unless"
        )

    def decorate(self, function: PyFunction) -> Value:
        self.attribute("on").decorate(function)
        return self


class DeclaredState(Modelled):
    def __init__(self, at: Position, given: dict[str, Value]) -> None:
        self.id, self.at, self.value = "", at, given.get("value")
        self.doubts = [
            given[key]
            for key in ("initial", "final", "parallel", "**")
            if isinstance(given.get(key), NotKnown)
        ]
        self.initial, self.final, self.parallel = (
            bool(truth(given.get(key, ()))) for key in ("initial", "final", "parallel")
        )
        self.kind: PyClass | None = None  # the class that it is written as
        self.states: list[DeclaredState] = []
        self.history: list[DeclaredState] = []
        self.transitions: list[DeclaredMove] = []
        self.is_history, self.type = False, SimpleNamespace(value="shallow")
        self.enter, self.exit = (
            [*map(_spec, callbacks(given.get(key)))] for key in ("enter", "exit")
        )
        works = (each for each in one_or_many(given.get("invoke")) if not is_none(each))
        self.invoke = [_spec(w if isinstance(w, StateTimeout) else callback(w)) for w in works]
        if not is_none(given.get("states")):
            self.doubts.append(given["states"])

    def attribute(self, name: str) -> Value:
        if name in ("to", "from_"):
            return _MoveBuilder(self, name == "to")
        if name in ("enter", "exit", "invoke"):
            return Decorator([getattr(self, name)])
        return next((state for state in self.states + self.history if state.id == name), None)

    def escape(self, call: Called) -> None:
        if not self.id:  # its class is still being put together
            self.doubts.append(call)

    def walk(self) -> Iterator["DeclaredState"]:
        yield self
        for state in self.states + self.history:
            yield from state.walk()


@dataclass(eq=False)
class _MoveBuilder(Modelled):
    state: DeclaredState
    is_outward: bool

    def attribute(self, name: str) -> Value:
        others = [self.state if name == "itself" else None]
        return ModelledMethod(partial(self._moves, others)) if name in ("itself", "any") else None

    def call(self, call: Called) -> Value:
        return self._moves(call.args, call)

    def _moves(self, others: list[Value], call: Called) -> DeclaredMoves:
        made, given = DeclaredMoves([]), call.kwargs
        events = [each for each in one_or_many(given.get("event")) if not is_none(each)]
        for other in others:
            group = [each for each in one_or_many(other) if not is_none(each)]
            odd = [each for each in group if not isinstance(each, DeclaredState)]
            odd += [each for each in events if not isinstance(each, Const | DeclaredMoves)]
            if odd or "**" in given:
                self.state.doubts += odd or [given["**"]]
                continue
            source, targets = (self.state, group) if self.is_outward else (other, [self.state])
            move = DeclaredMove(source, targets, call.at)
            move.internal, move.initial = (
                bool(known(given.get(key))) for key in ("internal", "initial")
            )
            for event in events:
                move.events += str(event.value).split() if isinstance(event, Const) else [event]
            for key in ("before", "on", "after", "cond", "unless"):
                specs = (
                    _spec(func, expected=key != "unless") for func in callbacks(given.get(key))
                )
                getattr(move, key.replace("unless", "cond")).extend(specs)
            made.moves.append(move)
            if source:
                source.transitions.append(move)
        return made


@dataclass(eq=False)
class DeclaredStates(Modelled):
    by_id: dict[str, DeclaredState]

    def attribute(self, name: str) -> Value:
        return self.by_id.get(name)


@dataclass(eq=False)
class DeclaredChart(Modelled):
    kind: PyClass
    lineage: list[Value]
    states: list[DeclaredState] = field(default_factory=list)
    doubts: list[Value] = field(default_factory=list)

    def finished(self) -> list[DeclaredState]:
        """Its states as the metaclass leaves them. Raises LoadError if some part is not known."""
        every = [state for top in self.states for state in top.walk()]
        for doubt in (*self.doubts, *(doubt for state in every for doubt in state.doubts)):
            raise unknowable(f"a part of `{self.kind.name}`", doubt, self.kind.at)
        if not self.states:
            message = f"`{self.kind.name}` has no states of its own"
            raise LoadError(Problem("unsupported", message, self.kind.at, "check a subclass"))
        if not any(state.initial for state in self.states):
            self.states[0].initial = True
        for state in every:
            _finish(state)
        return self.states


def _finish(state: DeclaredState) -> None:
    """It may be done again, for a subclass shares the states of its base."""

    def conventional(specs: list[Any], *more: Any) -> None:
        specs[:] = [*(spec for spec in specs if not spec.is_convention), *more]

    for kind in ("enter", "exit", "invoke"):
        names = {f"on_{kind}_state": _GENERIC, f"on_{kind}_{state.id}": _NAMING}
        conventional(getattr(state, kind), *(_spec(*pair) for pair in names.items()))
    if state.states and not any(move.initial for move in state.transitions):
        first = next((child for child in state.states if child.initial), state.states[0])
        state.transitions.append(DeclaredMove(state, [first], state.at, initial=True))
    for move in state.transitions:
        move.events = [*dict.fromkeys(getattr(event, "id", event) or "" for event in move.events)]
        for kind, priority in (("before", _GENERIC), ("on", _GENERIC), ("after", _LAST)):
            named = (_spec(f"{kind}_{event}", _NAMING, cond=True) for event in move.events)
            conventional(getattr(move, kind), _spec(f"{kind}_transition", priority), *named)


def call(path: str, made: Called) -> Value:
    name = path.rpartition(".")[2]
    if name == "State":
        return DeclaredState(made.at, dict(zip(_STATE, made.args, strict=False)) | made.kwargs)
    if name == "HistoryState":
        state, depth = DeclaredState(made.at, {}), made.argument(2, "type")
        text = depth.text if isinstance(depth, NotKnown) else str(known(depth))
        state.is_history, state.type.value = True, "deep" if "deep" in text.lower() else "shallow"
        return state
    if name == "Event":
        first = made.argument(0, "transitions")
        moves = first if isinstance(first, DeclaredMoves) else DeclaredMoves([])
        doubts = [first] if isinstance(first, NotKnown) else moves.doubts
        given = known(first) or known(made.argument(1, "id"))
        return DeclaredMoves(moves.moves, given, doubts, is_event=True)
    if name == "timeout" and isinstance(
        seconds := known(made.argument(0, "duration")), int | float
    ):
        return StateTimeout(seconds, known(made.kwargs.get("on")))
    if name == "States" and isinstance(given := made.argument(0, "states"), dict):
        is_known = all(isinstance(state, DeclaredState) for state in given.values())
        return DeclaredStates({known(k, ""): v for k, v in given.items()}) if is_known else None
    return _from_enum(made) if name == "from_enum" else None


def _from_enum(made: Called) -> DeclaredStates | None:
    members, start = elements(made.argument(0, "enum_type")), made.argument(1, "initial")
    ends = one_or_many(made.argument(2, "final"))
    if members is None or any(isinstance(each, NotKnown) for each in (start, *ends)):
        return None
    states = {}
    for each in members:
        if not (isinstance(each, Const) and each.member):
            return None
        flags = {"initial": each == start, "final": each in ends}
        given = {key: Const(flag, made.at) for key, flag in flags.items()}
        states[each.member.name] = DeclaredState(made.at, given | {"value": each})
    return DeclaredStates(states)


def define(
    kind: PyClass,
    bases: list[str],
    lineage: list[Value],
    keywords: dict[str, Value],
    module: PyModule,
) -> Value:
    """A nested class becomes a state. A machine's class stays a class, and is listed."""
    words = {base.rpartition(".")[2] for base in bases if base.startswith("statemachine.")}
    if words & {"Compound", "Parallel"}:
        state = DeclaredState(kind.at, keywords)
        state.parallel |= "Parallel" in words
        state.kind = kind
        _take(kind, state)
        return state
    if words & {"StateMachine", "StateChart"}:
        kind.model = chart = DeclaredChart(kind, lineage)
        for base in (base.model for base in lineage[1:] if isinstance(base, PyClass)):
            if isinstance(base, DeclaredChart):
                chart.states += [state for state in base.states if state not in chart.states]
                chart.doubts += base.doubts
        _take(kind, chart)
        module.machines.append(chart)
    return None


def _take(kind: PyClass, owner: DeclaredState | DeclaredChart) -> None:
    """Give states and events the names of the attributes that hold them."""
    for key, value in kind.scope.names.items():
        named = value.by_id if isinstance(value, DeclaredStates) else {key: value}
        for name, state in named.items():
            if isinstance(state, DeclaredState) and not state.id:
                state.id = name
                is_memory = state.is_history and isinstance(owner, DeclaredState)
                getattr(owner, "history" if is_memory else "states").append(state)
        if isinstance(value, DeclaredMoves):
            owner.doubts += value.doubts
            name = value.id or _event_id(key)
            value.id = name if value.is_event else None
            _name_event(value, name, owner.states)
        elif isinstance(value, NotKnown) and _may_be_a_part(value):
            owner.doubts.append(value)


def _may_be_a_part(value: NotKnown) -> bool:
    return any(
        word in value.text for word in ("State(", "States", ".to(", ".to.", ".from_", "Event(")
    )


def _event_id(key: str) -> str:
    for prefix in ("done_invoke_", "done_state_"):
        if key.startswith(prefix):
            return prefix.replace("_", ".") + key.removeprefix(prefix)
    return key.replace("_", ".") if key.startswith("error_") else key


def _name_event(event: DeclaredMoves, name: str, states: list[DeclaredState]) -> None:
    for move in event.moves:
        move.events.append(name)
        for state in states if move.source is None else ():
            if not state.final:
                hooks: dict[str, Any] = {
                    key: list(getattr(move, key)) for key in ("before", "on", "after")
                }
                state.transitions.append(replace(move, source=state, events=[name], **hooks))
