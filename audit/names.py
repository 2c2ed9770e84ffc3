"""From a log's words to the definition's machines, states, events and senders."""

import re
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from ..spec.model.definition import ANYONE
from ..spec.problems import LoadError, Position, Problem, listing
from ..spec.semantics.chart import Chart
from ..spec.semantics.instance import Charts
from ..spec.semantics.renames import former_paths
from .logs.rows import Log, Said, fold, is_nothing

T = TypeVar("T")
RowKind = Literal["", "create", "tick", "blank", "unknown"]

_CREATION = re.compile("created?|creation|new|init|initial|initiali[sz]ed?|start(ed)?|insert")
_SURELY_CREATION = re.compile("created?|creation|insert")
_TICK = re.compile(r"after\d.*|tick|timeout|timedout|timer|deadline|expired?|expiry")


@dataclass(frozen=True, slots=True)
class Place:
    """What a row calls a state: one name for each region, which may each fit several states."""

    name: str
    parts: tuple[frozenset[int], ...]  # empty if the definition has no such state
    states: frozenset[int]

    def fits(self, active: Set[int]) -> bool:
        return not any(part.isdisjoint(active) for part in self.parts)


@dataclass(frozen=True, slots=True, eq=False)
class Claim:
    """A row in the definition's terms. Rows that mean the same share one claim."""

    machine: str
    source: Place | None
    target: Place | None
    event: str | None
    by: str | None
    kind: RowKind = ""  # for a row with no state or known event
    is_creation: bool = False  # it says that the instance was made in `target`
    is_new_request: bool = False  # another row says the same, under another key


class _Index(Generic[T]):
    """An exact name wins over one that is only spelled alike."""

    def __init__(self, named: Iterable[tuple[str, T]]) -> None:
        self._exact: dict[str, list[T]] = {}
        self._alike: dict[str, list[T]] = {}
        for name, thing in named:
            self._exact.setdefault(name, []).append(thing)
            self._alike.setdefault(fold(name), []).append(thing)

    def find(self, name: str) -> list[T]:
        return (self._exact.get(name) or self._alike.get(fold(name), [])) if name else []


class LogNames:
    def __init__(self, charts: Charts, log: Log, lines: Mapping[Said, int]) -> None:
        """`lines` has all that the log says, each with the first line that says it."""
        self._charts, self._file, self._lines = charts, log.file, lines
        self._has_sources = "from" in log.columns or any(said.source for said in lines)
        self._machines = _Index(
            (word, name) for name, chart in charts.items() for word in _machine_names(chart)
        )
        self._states = {name: _Index(_state_names(chart)) for name, chart in charts.items()}
        self._events = {name: _Index(_event_names(chart)) for name, chart in charts.items()}
        moves = [t for chart in charts.values() for t in chart.machine.transitions]
        senders = {by for t in moves for by in t.by} - {ANYONE}
        actors = {*charts.spec.actors, *senders, *charts}
        self._actors = _Index([*((name, name) for name in sorted(actors)), *charts.former.items()])
        self.restricts = bool(senders)
        self.knows_senders = any(self._actor(said.by) for said in lines)
        self.strange_events: set[str] = set()  # in rows that their states judge all the same
        self._shared: dict[object, Claim] = {}

    def claim(self, said: Said) -> Claim | None:
        """None for a row about a machine that the definition does not have."""
        if (machine := self._machine(said)) is None:
            return None
        source, target = self._place(machine, said.source), self._place(machine, said.target)
        event = self._event(machine, said.event)
        kind: RowKind = ""
        word = fold(said.event.rpartition(".")[2]).removeprefix(fold(machine))
        if source and not source.parts and _CREATION.fullmatch(fold(source.name)):
            source = None
        if event is None and target is None:
            place = self._place(machine, said.event)
            if place and place.parts:
                target = place
            elif is_nothing(said.event):
                kind = "blank"
            elif _CREATION.fullmatch(word):
                kind = "create"
            elif _TICK.fullmatch(word) and self._charts[machine].has_deadlines:
                kind = "tick"
            else:
                kind, event = "unknown", said.event
        elif event is None and not is_nothing(said.event):
            own = word in ("always", "done") or said.event.startswith(("done.", "after "))
            if not (own or _CREATION.fullmatch(word) or _TICK.fullmatch(word)):
                self.strange_events.add(said.event)
        by = self._actor(said.by)
        if by is None and self.knows_senders and not is_nothing(said.by):
            by = said.by
        is_first = self._has_sources or bool(_SURELY_CREATION.fullmatch(word))
        is_creation = is_first and bool(target) and source is None and event is None
        fields = machine, source, target, event, by, kind, is_creation
        return self._shared.setdefault(fields, Claim(*fields))

    def _machine(self, said: Said) -> str | None:
        if said.machine:
            return next(iter(self._machines.find(said.machine)), None)
        scores = {name: self._score(name, said) for name in self._charts}
        best = [name for name, score in scores.items() if score == max(scores.values())]
        if len(best) > 1 and scores[best[0]]:
            word = said.target or said.event
            message = f"`{word}` could be about the machines {listing(best)}"
            fix = f"give --machine a column or a machine's name, or write `{best[0]}.{word}`"
            at = Position(self._file, self._lines[said], 1)
            raise LoadError(Problem("syntax", message, at, fix))
        prefix = self._machines.find((said.target or said.event).partition(".")[0])
        return prefix[0] if prefix and not scores[best[0]] else best[0]

    def _score(self, machine: str, said: Said) -> int:
        places = (self._place(machine, name) for name in (said.source, said.target or said.event))
        return sum(bool(p and p.parts) for p in places) + bool(self._event(machine, said.event))

    def _place(self, machine: str, name: str) -> Place | None:
        find, states = self._states[machine].find, self._charts[machine].states
        whole = find(name)
        parts = [whole] if whole else [find(part.strip()) for part in name.split(",")]
        if not all(parts):
            return None if is_nothing(name) else Place(name, (), frozenset())
        shown = ",".join(sorted(states[part[0]].key for part in parts))
        return Place(shown, tuple(map(frozenset, parts)), frozenset[int]().union(*parts))

    def _event(self, machine: str, name: str) -> str | None:
        if found := self._events[machine].find(name):
            return found[0]
        return name if not is_nothing(name) and self._charts[machine].event(name) else None

    def _actor(self, name: str) -> str | None:
        """`courier:17` and `courier-17` are couriers."""
        role = re.split(r"[:#/@(]", name)[0].rstrip("0123456789")
        return next(iter(self._actors.find(name) or self._actors.find(role)), None)


def _machine_names(chart: Chart) -> set[str]:
    return {chart.machine.name, *chart.machine.was}


def _state_names(chart: Chart) -> Iterable[tuple[str, int]]:
    for state in chart.states[1:]:
        if state.history:
            continue
        former = former_paths(chart.machine).get(state.index, ())
        for name in {state.name, state.path, state.label, *state.was, *former} - {""}:
            yield name, state.index
            yield from ((f"{machine}.{name}", state.index) for machine in _machine_names(chart))


def _event_names(chart: Chart) -> Iterable[tuple[str, str]]:
    for event in chart.machine.events.values():
        for name in {event.name, event.label} - {""}:
            yield name, event.name
            yield from ((f"{machine}.{name}", event.name) for machine in _machine_names(chart))
