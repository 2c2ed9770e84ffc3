"""Plays a script against one instance in memory, which is created at time 0."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..spec.chart import Chart
from ..spec.instance import Charts, Instance, Receipt, Request
from ..spec.model import Spec, Value
from ..spec.script import Line, Script
from ..spec.step import Outcome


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


def play(spec: Spec, script: Script) -> Iterator[Reply]:
    """A reply for the creation, then one for each line.

    In place of the first it raises ValueError if the script's data does not fit the definition.
    """
    now, verdicts = 0.0, script.guards
    receipts: dict[str | None, Receipt] = {}

    def guard(chart: Chart, name: str, data: Sequence[Value], request: Request | None) -> bool:
        return verdicts.get(spec.qualified(chart.machine, name), verdicts.get(name, False))

    def actions() -> tuple[str, ...]:
        changes, instance.changes = instance.changes, []
        return tuple(action for change in changes for action in change.step.actions)

    def unasked(line: Line | None) -> Reply:
        version = None if spec.is_system else instance.parts[spec.name].version
        return Reply(line, now, actions(), None, instance.state(), version)

    instance = Instance(Charts(spec), {}, guard, script.relay)
    instance.create(script.data, now)
    yield unasked(None)
    for line in script.lines:
        now, verdicts = now if line.at is None else line.at, line.guards
        if (request := line.request) is None:
            instance.advance(now)
            yield unasked(line)
            continue
        answer = instance.handle(request, now, receipts.get(request.key))
        if request.key is not None and answer.outcome is not Outcome.INVALID:
            receipts.setdefault(request.key, Receipt(request.content(), answer))
        yield Reply(line, now, actions(), *answer)
