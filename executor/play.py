"""Plays the lines of a script against one instance, on a clock that the script moves."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from ..spec.model.definition import Spec
from ..spec.model.script import Line, Script
from ..spec.semantics.instance import Charts, Instance
from ..spec.semantics.outcomes import Outcome
from .bindings import Bindings
from .errors import InstanceExistsError
from .family import entire
from .listing import view
from .modes import BYSTANDER, RECORD, Conduct
from .records import Work, recalled
from .results import Context, DeferredRequest
from .stores import open_store
from .ticks import fitting
from .transaction import Done, Transactions, actions_of
from .values import copy_of

_ROUNDING = 0.001


class Reply(NamedTuple):
    line: Line | None  # None for the creation
    at: float
    actions: tuple[str, ...]  # all that the line caused, deadlines included
    outcome: Outcome | None  # None for a tick and the creation
    state: tuple[str, ...]
    version: int | None  # None where no one machine of a system is addressed
    detail: str = ""
    replayed: bool = False
    recalled: tuple[DeferredRequest, ...] = ()  # the deferred requests that it let through
    spawned: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return self.outcome is None or self.outcome.ok


class Player:
    """Actions are only recorded. A guard that its line does not decide is put to `ask`.

    In memory the instance is created at time 0, and in a store at the real time unless `simulated`.
    """

    def __init__(
        self, spec: Spec, store: Any = None, id: str = "default", simulated: bool = False
    ) -> None:
        self.spec, self.id = spec, id
        self.verdicts: dict[str, bool] = {}
        self.ask: Callable[[str], bool] = lambda guard: False
        self.resumed, self._stored = False, store is not None and not simulated
        self.created, self.at = 0.0, 0.0
        names = (name for machine in spec.machines.values() for name in machine.guards)
        bindings = Bindings(spec, {}, {name: partial(self.verdict, name) for name in names})
        # A simulation has a name of its own, which `was` would turn into the application's.
        charts = Charts(replace(spec, was=()) if simulated else spec)
        conduct = Conduct(self, is_simulated=simulated)
        self.transactions = Transactions(charts, open_store(store, charts), bindings, conduct)

    def now(self) -> float:
        return self.created + self.at

    def verdict(self, name: str, context: Context) -> bool:
        if (own := f"{context.address}.{name}") in self.verdicts:
            return self.verdicts[own]
        full = f"{context.machine}.{name}"
        if full not in self.verdicts and name not in self.verdicts:
            self.verdicts[full] = self.ask(full if self.spec.is_system else name)
        return self.verdicts[full if full in self.verdicts else name]

    def exists(self) -> bool:
        return self.transactions.store.exists(self.id)

    def begin(self, script: Script) -> Reply:
        """Create the instance, or take it up where it is. Raises ValueError for unfit data."""

        def start(work: Work) -> None:
            work.instance.create(copy_of(script.data), work.now)

        self.transactions.relay, self.verdicts = script.relay, dict(script.guards)
        if not self.exists():
            self.created = round(time.time(), 3) if self._stored else 0.0
            with suppress(InstanceExistsError):
                return self._reply(None, self.transactions.create(self.id, start, RECORD))
        self.resumed = True
        self.look()
        return self._reply(None, self.transactions.update(self.id, RECORD, lambda work: None))

    def look(self) -> Instance:
        """A copy of the instance. The clock catches up with it, and in a store with real time."""
        charts, store = self.transactions.charts, self.transactions.store
        record = fitting(entire(charts, store, self.transactions.load(self.id)))
        if self._stored:
            latest = max([round(time.time(), 3), *(timed.at for timed in record.machines.values())])
            self.created, self.at = record.created, max(self.at, latest - record.created)
        return view(charts, record)

    def play(self, line: Line) -> Reply:
        """The clock never goes back, so no request slips in before a deadline that has passed."""
        self.at, self.verdicts = max(self.at, line.at or 0.0), dict(line.guards)
        # A deadline that has really passed is the application's, and so are its actions.
        mode = BYSTANDER if self._stored and self.now() <= time.time() + _ROUNDING else RECORD
        if request := line.request:
            return self._reply(line, self.transactions.answer(self.id, request, mode))
        return self._reply(line, self.transactions.update(self.id, mode))

    def close(self) -> None:
        self.transactions.store.close()

    def _reply(self, line: Line | None, done: Done) -> Reply:
        """Of a `many` machine it shows the instances that the line has addressed or changed."""
        actions, again = actions_of(done.changes), recalled(done.changes)
        last = {
            chart.address: (chart, step) for chart, step, *_ in done.changes if chart.machine.many
        }
        moved = {name for chart, step in last.values() for name in chart.names(step.after.active)}
        if done.answer:
            outcome, state, _, version, detail, replayed, spawned = done.answer
            state = tuple(sorted({*state, *moved})) if moved and not replayed else state
            answer = outcome, state, version, detail, replayed
            return Reply(line, self.at, actions, *answer, again, spawned)
        only = None if self.spec.is_system else done.record.only.version
        state = tuple(sorted([*view(self.transactions.charts, done.record).state(), *moved]))
        spawned = tuple(new.address for change in done.changes for new in change.step.spawned)
        return Reply(line, self.at, actions, None, state, only, recalled=again, spawned=spawned)


def play(spec: Spec, script: Script) -> Iterator[Reply]:
    """A reply for the creation of an instance in memory, then one for each line."""
    with closing(Player(spec)) as player:
        yield player.begin(script)
        yield from map(player.play, script.lines)
