"""Plays the lines of a script against one instance, on a clock that the script moves."""

import time
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from ..spec.instance import Charts
from ..spec.model import Spec
from ..spec.script import Line, Script
from ..spec.step import Outcome
from .bindings import Bindings
from .core import Core, Done
from .errors import InstanceExistsError
from .results import Context
from .stores import open_store


class Reply(NamedTuple):
    line: Line | None  # None for the creation
    at: float
    actions: tuple[str, ...]  # all that the line caused, deadlines included
    outcome: Outcome | None  # None for a tick and the creation
    state: tuple[str, ...]
    version: int | None  # None where no one machine of a system is addressed
    detail: str = ""
    replayed: bool = False

    @property
    def ok(self) -> bool:
        return self.outcome is None or self.outcome.ok


class Player:
    """Actions are only recorded, and the lines give the guards' verdicts.

    In memory the instance is created at time 0, and in a store at the real time.
    """

    def __init__(self, spec: Spec, store: Any = None, id: str = "instance") -> None:
        self.spec, self.id, charts = spec, id, Charts(spec)
        self.verdicts: Mapping[str, bool] = {}
        self.created, self.at = 0.0 if store is None else round(time.time(), 3), 0.0
        names = (name for machine in spec.machines.values() for name in machine.guards)
        bindings = Bindings(spec, {}, {name: partial(self.verdict, name) for name in names})
        self.core = Core(charts, open_store(store, charts), self, bindings, 0)

    def now(self) -> float:
        return self.created + self.at

    def verdict(self, name: str, context: Context) -> bool:
        return self.verdicts.get(f"{context.machine}.{name}", self.verdicts.get(name, False))

    def begin(self, script: Script) -> Reply:
        """Create the instance, or take it up where it is. Raises ValueError for unfit data."""
        self.core.relay, self.verdicts = script.relay, script.guards
        try:
            if self.core.store.load(self.id, None) is None:
                return self._reply(None, self.core.create(self.id, script.data))
        except InstanceExistsError:
            pass
        record, _ = self.core.load(self.id)
        latest = max(self.now(), *(part.at for part in record.parts.values()))
        self.created, self.at = record.created, latest - record.created
        return self._reply(None, self.core.update(self.id, lambda _, outbox, now: outbox))

    def play(self, line: Line) -> Reply:
        self.at, self.verdicts = self.at if line.at is None else line.at, line.guards
        request = line.request
        return self._reply(
            line, self.core.send(self.id, request) if request else self.core.update(self.id)
        )

    def close(self) -> None:
        self.core.store.close()

    def _reply(self, line: Line | None, done: Done) -> Reply:
        if done.answer:
            outcome, state, _, version, detail, replayed = done.answer
            return Reply(line, self.at, done.actions, outcome, state, version, detail, replayed)
        only = None if self.spec.is_system else done.record.parts[self.spec.name].version
        return Reply(line, self.at, done.actions, None, done.instance.state(), only)


def play(spec: Spec, script: Script, store: Any = None, id: str = "instance") -> Iterator[Reply]:
    """A reply for the creation, then one for each line."""
    player = Player(spec, store, id)
    try:
        yield player.begin(script)
        yield from map(player.play, script.lines)
    finally:
        player.close()
