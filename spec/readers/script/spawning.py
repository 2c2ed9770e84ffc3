"""An XState machine as a system, in which what it spawns are instances of `many` machines.

If one spawn were missed, a rule over the instances could pass wrongly. So all are read, or none.
"""

import re
from collections.abc import Sequence
from functools import partial

from ...model.definition import ANYONE
from ...problems import LoadError, Position, Problem
from ...tree import Node, Pairs, Reading, Scalar, entries, filled, items, tree_of, walk
from ..code import Code
from ..common import brief, identifier
from ..flat import child, text_of
from ..xstate.moves import amended
from .charts import MAKERS, SPAWNS, ChartSource, parent_event, spawn_calls

_TRIED = 2  # the fewest that can race
_STOPS = re.compile(r"\bstop(?:Child)?\s*\(")
_SENDS = re.compile(r"\b(?:sendParent|sendTo|send|respond|forwardTo)\b")
_UNREAD = "what this machine spawns is not followed, so its events are taken to come from outside"

Charts = Sequence[tuple[ChartSource, Reading]]


def _not_static(at: Position, reason: str) -> LoadError:
    return LoadError(Problem("unsupported", reason, at))


def with_spawned(chart: ChartSource, reading: Reading, charts: Charts) -> Reading:
    """With a note if it spawns, and with the machines that the `from` of a system gets."""
    if (first := chart.unexplained(SPAWNS, lambda _: False)) is None:
        return reading
    try:
        machines = _SpawningChart(chart, reading, charts).machines()
    except LoadError as error:
        cause = error.problems[0]
        note = Problem("assumed", _UNREAD, cause.position, cause.message, "note")
        return reading._replace(notes=(*reading.notes, note), as_system=_alone)
    fix = f"to follow it, write a `system` called `{reading.name}` with this file as its `from`"
    note = Problem("assumed", _UNREAD, first.position, fix, "note")
    return reading._replace(notes=(*reading.notes, note), as_system=partial(_together, machines))


def _alone(reading: Reading) -> list[Reading]:
    return [reading]


def _together(machines: list[Reading], reading: Reading) -> list[Reading]:
    notes = tuple(note for note in reading.notes if note.message != _UNREAD)
    return [reading._replace(tree=machines[0].tree, notes=notes), *machines[1:]]


class _SpawningChart:
    def __init__(self, chart: ChartSource, reading: Reading, charts: Charts) -> None:
        self.chart, self.name, self.charts = chart, reading.name, charts
        handlers = (child(node, "on") for node in walk(reading.tree))
        self.heard = {event.text for on in handlers for event, _ in entries(on)}
        self.kinds: dict[int, str] = {}  # by the place in `charts`
        self.ids: dict[str, set[str]] = {}  # of each kind's spawns: empty text if it is not known
        self.senders: dict[str, dict[str, None]] = {}  # by event
        self.spawning_actions = 0
        self.is_all_known = True  # no spawned actor sends anything else

    def machines(self) -> list[Reading]:
        if odd := self.chart.unexplained(SPAWNS, spawn_calls):
            reason = "only a `spawnChild`, or an `assign` that always returns its `spawn`, is read"
            raise _not_static(odd.position, reason)
        if stop := self.chart.unexplained(_STOPS, lambda _: False):
            raise _not_static(stop.position, "actors are not read where one can be stopped")
        parent = self.chart.read(self._spawning)
        if sum(bool(child(node, "spawn")) for node in walk(parent.tree)) < self.spawning_actions:
            raise _not_static(parent.tree.position, "a spawn stands in a part that is left out")
        children = [self._child(kind, *self.charts[place]) for place, kind in self.kinds.items()]
        events = {key.text: body for key, body in entries(child(parent.tree, "events"))}
        for event, kinds in self.senders.items():
            by = [*kinds] if self.is_all_known else [*kinds, ANYONE]
            events[event] = tree_of({"by": by}, parent.tree.position)
        # XState drops an event that no active state takes.
        tree = amended(parent.tree, **filled(events=events, ignore=list(self.senders)))
        return [parent._replace(tree=tree), *children]

    def _spawning(self, action: Node) -> dict[str, object]:
        kinds = [self._kind(call) for call in spawn_calls(action)]
        self.spawning_actions += bool(kinds)
        return filled(spawn=kinds)

    def _kind(self, call: Code) -> str:
        given, options, *_ = *call.arguments, None, None
        logic = given and self.chart.implemented(given, "actors")
        is_machine = isinstance(logic, Code) and logic.function in MAKERS
        configs = logic.arguments[:1] if isinstance(logic, Code) and is_machine else []
        places = [
            place
            for place, (chart, _) in enumerate(self.charts)
            if chart is not self.chart and any(c.position == chart.config.position for c in configs)
        ]
        if len(places) != 1:
            reason = f"`{brief(call.text)}` does not name another machine of this file"
            raise _not_static(call.position, reason)
        if (place := places[0]) not in self.kinds:
            kind = identifier(self.charts[place][1].name)
            while kind in (self.name, *self.kinds.values()):
                kind += "_actor"
            self.kinds[place] = kind
        name = child(options, "id") or child(options, "name") or options
        self.ids.setdefault(self.kinds[place], set()).add(name.text if type(name) is Scalar else "")
        return self.kinds[place]

    def _child(self, kind: str, chart: ChartSource, alone: Reading) -> Reading:
        at = alone.tree.position
        if any(not child(body, "initial") for _, body in entries(child(alone.tree, "data"))):
            raise _not_static(at, f"write the delays of `{alone.name}` in milliseconds")

        def sending(action: Node) -> dict[str, object]:
            return self._send(kind, parent_event(action))

        reading = chart.read(sending)
        self.is_all_known &= chart.unexplained(_SENDS, parent_event) is None
        tree = amended(self._announcing_its_end(kind, reading.tree), machine=kind, many=_TRIED)
        message = (
            f"`{kind}` is taken to get its events from outside, and to run on when `{self.name}` "
            f"has ended; what it sends to `{self.name}` may arrive late, and from nobody else"
        )
        notes = [*reading.notes, Problem("assumed", message, at, "", "note")]
        if inner := chart.unexplained(SPAWNS, lambda _: False):
            notes.append(Problem("assumed", _UNREAD, inner.position, "", "note"))
        return reading._replace(tree=tree, notes=tuple(notes), foreign=True)

    def _send(self, kind: str, event: str) -> dict[str, object]:
        """An event that only a wildcard takes, or nothing does, stays a mere action."""
        if event not in self.heard:
            return {}
        self.senders.setdefault(event, {})[kind] = None
        return {"send": f"{self.name}.{event}"}

    def _announcing_its_end(self, kind: str, tree: Node) -> Node:
        """Under several ids, it is not known which event an instance's end is."""
        states, (name, *others) = child(tree, "states"), self.ids[kind]
        if others or not name or states is None or text_of(tree, "parallel"):
            return tree
        pairs = []
        for key, state in entries(states):
            events = (f"xstate.done.actor.{name}", f"done.invoke.{name}")
            sends = [self._send(kind, event) for event in events if child(state, "final")]
            if sends := [send for send in sends if send]:
                entry = [*items(child(state, "entry")), *sends]
                pairs.append((key, amended(state, entry=entry)))
            else:
                pairs.append((key, state))
        return amended(tree, states=Pairs(pairs, states.position))
