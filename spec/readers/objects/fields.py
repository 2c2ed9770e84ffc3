"""A field that holds a state, and the methods that move it: django-fsm and viewflow.fsm."""

from typing import Any, NamedTuple

from ...problems import LoadError, Position, Problem
from ...tree import Reading
from .chart import ObjectChart, StateDraft, all_of
from .source import Places

ANY, ANY_OTHER = "*", "+"


class FieldMove(NamedTuple):
    targets: list[str | None]  # of which the method picks one. None: it stays
    on_error: str | None
    conditions: list[Any]


class FieldMethod(NamedTuple):
    name: str
    at: Position
    moves: dict[str, FieldMove]  # by their source


class StateField(NamedTuple):
    machine: str
    name: str
    at: Position
    labels: dict[str, str | None]  # of the states that it lists
    start: str | None
    methods: list[FieldMethod]


def unlisted(method: str, at: Position) -> LoadError:
    message = f"`{method}` does not say which states it can lead to"
    fix = "list them: `RETURN_VALUE('a', 'b')` or `GET_STATE(function, states=['a', 'b'])`"
    return LoadError(Problem("unsupported", message, at, fix))


def reading(field: StateField, source: Places) -> Reading:
    chart, start = ObjectChart(field.machine, field.at), field.start
    places = {} if start is None else {start: field.at}
    for method in field.methods:
        for origin, move in method.moves.items():
            for value in (origin, *move.targets, move.on_error):
                if value is not None and value not in (ANY, ANY_OTHER):
                    places.setdefault(value, method.at)
    # An empty text is the value of a field without a default, not a name.
    states = {
        value: chart.root.add(
            value or "(empty)",
            source.at(value, otherwise=places.get(value, field.at)),
            label=field.labels.get(value),
        )
        for value in {**field.labels, **places}
    }
    for method in field.methods:
        other = method.moves.get(ANY_OTHER)
        for value, state in states.items():
            found = method.moves.get(value) or method.moves.get(ANY)
            if found := found or (other if other and other.targets != [value] else None):
                _add(chart, state, method, found, states)
    if states:
        first = states[start] if start is not None else _likely_start(chart.root)
        chart.root.body["initial"] = first.name
        if start is None:
            message = f"`{field.name}` has no constant default, so it starts in `{first.name}`"
            chart.note("initial", field.at, message, "give the field a `default`")
    return chart.reading()


def _likely_start(root: StateDraft) -> StateDraft:
    moves = (move for state in root.children for ms in state.moves.values() for _, move in ms)
    entered = {move.get("to") for move in moves}
    return next((s for s in root.children if s.moves and s.name not in entered), root.children[0])


def _add(
    chart: ObjectChart,
    state: StateDraft,
    method: FieldMethod,
    move: FieldMove,
    states: dict[str, StateDraft],
) -> None:
    """A move for each way in which the method can end. All but the last have a guard."""
    event, at = method.name, method.at
    conditions = [chart.condition(condition, event, at) for condition in move.conditions]
    ways: list[tuple[str | None, str]] = [(move.on_error, "raises")] if move.on_error else []
    ways += [(target, f"gives {target}") for target in dict.fromkeys(move.targets)]
    for index, (target, how) in enumerate(ways, 1):
        words = f"{event} {how}"
        choice = chart.guards.declare((event, how), words, words, at) if index < len(ways) else ""
        to = None if target is None else states[target].name
        state.move("on", event, at, to=to, when=all_of([*conditions, choice]), do=event)
