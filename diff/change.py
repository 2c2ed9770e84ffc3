"""What a comparison of two definitions reports."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Final, Literal, NamedTuple, get_args

from ..checker.report import TraceStep
from ..spec.model.definition import Value
from ..spec.printing import json_value
from ..spec.problems import Position

ChangeKind = Literal["breaking", "warning", "accepted", "changed", "added"]
BREAKING: Final = "breaking"
WARNING: Final = "warning"
ACCEPTED: Final = "accepted"
ADDED: Final = "added"
CHANGED: Final = "changed"
UNOPENABLE = ", so the store can no longer open those instances"


class History(NamedTuple):
    """A run that both definitions take alike, but for its last step."""

    steps: tuple[TraceStep, ...] = ()  # as the old definition takes them
    now: TraceStep | None = None  # what the new one makes of the last
    inputs: tuple[tuple[str, Value], ...] = ()
    deployed: int | None = None  # it takes an instance that made so many steps under the old one


@dataclass
class Change:
    kind: ChangeKind
    code: str
    machine: str
    subject: str
    message: str
    position: Position
    states: dict[str, None] = field(default_factory=dict)  # old paths, in order
    history: History | None = None
    moves: list[tuple[str, str]] = field(default_factory=list)  # arrows to mark, as paths
    live: int | None = None  # stored instances in those states
    because: str | None = None  # why it is accepted

    def to_json(self) -> dict[str, Value]:
        history, (file, line, column) = self.history or History(), self.position
        names = ("code", "machine", "subject", "message", "live", "because")
        return {name: getattr(self, name) for name in names} | {
            "kind": CHANGED if self.kind in (WARNING, ACCEPTED) else self.kind,
            "breaking": self.kind == BREAKING,
            "warning": self.kind == WARNING,
            "states": list(self.states),
            "file": file,
            "line": line or None,
            "column": column or None,
            "inputs": json_value(dict(history.inputs)),
            "history": [json_value(step.to_json()) for step in history.steps],
            "now": json_value(history.now.to_json()) if history.now else None,
            "deployed_after": history.deployed,
        }


class Diff(NamedTuple):
    changes: list[Change]
    complete: bool = True

    @property
    def breaking(self) -> list[Change]:
        return [change for change in self.changes if change.kind == BREAKING]

    @property
    def grave(self) -> list[Change]:
        """What breaks, and what is warned of."""
        return [change for change in self.changes if change.kind in (BREAKING, WARNING)]


def gravest_first(changes: Iterable[Change]) -> list[Change]:
    return sorted(changes, key=lambda change: get_args(ChangeKind).index(change.kind))
