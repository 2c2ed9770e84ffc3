"""The states of a machine of `transitions`, each with the moves between its children."""

from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import Any

from ...problems import Position
from .values import Const


@dataclass(eq=False)
class SourceState:
    """The machine's own states and events, or those inside one state."""

    name: str
    at: Position
    const: Const | None = None
    states: dict[str, "SourceState"] = field(default_factory=dict)
    events: dict[str, Any] = field(default_factory=dict)
    initial: str | list[str] | None = None
    final: bool = False
    on_enter: list[Any] = field(default_factory=list)
    on_exit: list[Any] = field(default_factory=list)
    on_final: list[Any] = field(default_factory=list)
    on_timeout: list[Any] = field(default_factory=list)
    on_failure: Any = None
    timeout: float = 0
    retries: int = 0

    def paths(self, separator: str, prefix: str = "") -> dict[str, "SourceState"]:
        found: dict[str, SourceState] = {}
        for name, state in self.states.items():
            found |= {prefix + name: state} | state.paths(separator, prefix + name + separator)
        return found

    def moves(self, event: str, source: str) -> list[Any]:
        table = self.events.setdefault(event, SimpleNamespace(transitions={})).transitions
        moves: list[Any] = table.setdefault(source, [])
        return moves

    def copy(self) -> "SourceState":
        states = {name: state.copy() for name, state in self.states.items()}
        made = replace(self, states=states, events={})
        made.on_enter, made.on_exit = list(self.on_enter), list(self.on_exit)
        for event, move in self._every_move():
            made.moves(event, move.source).append(move)
        return made

    def remove(self, event: str, sources: list[str] | None, dests: list[str] | None) -> None:
        """None stands for all."""
        table = self.events[event].transitions if event in self.events else {}
        for source in [each for each in table if sources is None or each in sources]:
            table[source] = [m for m in table[source] if dests is not None and m.dest not in dests]
            if not table[source]:
                del table[source]
        if not table:
            self.events.pop(event, None)

    def remap(self, child: "SourceState", exits: dict[str, str], separator: str) -> None:
        """The `exits` of a child are dropped, and the moves to them lead to states beside it."""
        for event, move in child._every_move():
            if move.dest in exits and move.source not in exits:
                ends = {"source": child.name + separator + move.source, "dest": exits[move.dest]}
                self.moves(event, ends["source"]).append(SimpleNamespace(**vars(move) | ends))
        for event in list(child.events):
            child.remove(event, list(exits), None)
            child.remove(event, None, list(exits))
        child.states = {name: state for name, state in child.states.items() if name not in exits}

    def _every_move(self) -> list[tuple[str, Any]]:
        tables = ((event, each.transitions) for event, each in self.events.items())
        return [(event, m) for event, table in tables for moves in table.values() for m in moves]
