"""How one fuzz run is to go."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..spec.model.definition import Fault
from ..spec.model.script import Script


@dataclass(frozen=True, kw_only=True)
class Options:
    seed: int | None = None
    examples: int | None = None
    concurrent: bool = False
    crashes: bool = False
    skip: frozenset[str] = frozenset()
    keep_going: bool = False
    only_rules: bool = False
    replay: Script | None = None
    assume: frozenset[Fault] | None = None
    store: Any = None
    timeout: float = 5.0
    strict: bool = False
    progress: Callable[[int, int], None] = lambda done, total: None

    @property
    def has_pairs(self) -> bool:
        lines = self.replay.lines if self.replay else ()
        return self.concurrent or any(line.concurrent for line in lines)
