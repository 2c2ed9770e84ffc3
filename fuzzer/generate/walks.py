"""Runs through the checker's world: chosen at random, or to fit a script."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice
from random import Random
from typing import Any

import networkx as nx

from ...checker.world.actions import DeliverCopy, DeliverMessage, SendDirectly
from ...checker.world.intervals import verdict
from ...checker.world.moves import Move
from ...checker.world.process import EXISTING
from ...checker.world.world import Run, World, WorldState
from ...executor.play import Reply
from ...spec.model.addresses import address_of
from ..naming import taken_apart

Edge = tuple[WorldState, Move, WorldState]

_LONGEST = 60
_MOST_NODES = 200_000


class Walker:
    """Prefers the steps and states that it has seen least, which leads it deep."""

    def __init__(self, world: World) -> None:
        self._moves = lru_cache(2**15)(world.successors)
        self._starts = list(islice(world.unstarted(), 10_000))
        self._visits: Counter[object] = Counter()
        self._leads: list[dict[object, tuple[WorldState, Run, int, tuple[Move, WorldState]]]] = [
            {},
            {},
        ]
        self._longest = _LONGEST + 2 * min(
            sum(len(m.states) for m in world.spec.machines.values()), 500
        )

    def walk(self, rng: Random) -> tuple[WorldState, Run]:
        start, run = self._lead(rng) or (rng.choice(self._starts), [])
        state = run[-1][1] if run else start
        visits, idle = self._visits, 0
        while len(run) < self._longest and idle < 8:
            options = [(move, target) for move, targets in self._moves(state) for target in targets]
            if not options:
                break
            weights = [
                1 / (1 + visits[move]) ** 2 + 1 / (1 + visits[target]) ** 2
                for move, target in options
            ]
            for option in options:
                for new, leads in zip(option, self._leads, strict=True):
                    if not visits[new]:
                        leads.setdefault(new, (start, run, len(run), option))
            move, target = rng.choices(options, weights)[0]
            idle = idle + 1 if any(target == earlier for _, earlier in run[-4:]) else 0
            visits.update((move, target))
            run.append((move, state := target))
        return start, run

    def _lead(self, rng: Random) -> tuple[WorldState, Run] | None:
        """The way to a step, or failing that a state, which an earlier walk passed by."""
        if rng.random() >= 0.8:
            return None
        for leads in self._leads:
            while leads:
                start, run, length, option = leads.pop(new := next(iter(leads)))
                if not self._visits[new]:
                    self._visits.update(option)
                    return start, [*run[:length], option]
        return None


def explaining(world: World, replies: Sequence[Reply], relay: bool) -> list[Edge]:
    """The steps of every run of the world that a script, with its answers, could be a record of.

    A script does not say when a message was sent or whether it is a copy, so all readings are kept.
    """

    def shows(state: WorldState, reply: Reply) -> bool:
        """A reply names only some of the instances."""
        shown = {address_of(*taken_apart(name)[:2]) for name in reply.state}
        names = (
            name
            for p, own in zip(world.processes.values(), state.processes, strict=True)
            if not p.is_instance or (p.name in shown and own.life in EXISTING)
            for name in p.chart.names(own.machine.active)
        )
        return tuple(sorted(names)) == reply.state

    def is_line(move: Move, reply: Reply) -> bool:
        line, message = reply.line, move.message
        if (
            not (line and message and move.step)
            or reply.replayed
            or move.step.outcome != reply.outcome
        ):
            return False
        event = move.action.process.chart.qualified(message.event)
        fields = ((value, line.payload.get(name)) for name, value in message.payload)
        same = all(a == b or verdict("==", a, b) is not False for a, b in fields)
        return same and (event, message.origin or message.by) == (line.event, line.by or "anyone")

    # A node is a state, the number of lines that are behind it, and whether the next has arrived.
    runs: nx.MultiDiGraph[Any] = nx.MultiDiGraph()
    todo = [(state, 0, True) for state in islice(world.unstarted(), 10_000)]
    runs.add_nodes_from(("end", *todo))
    for node in todo:
        state, done, arrived = node
        reply, onward = replies[done], list[tuple[Move | None, tuple[WorldState, int, bool]]]()
        if arrived and not world.starting(state) and (reply.replayed or shows(state, reply)):
            if done + 1 == len(replies):
                runs.add_edge(node, "end", move=None)
            else:
                onward.append((None, (state, done + 1, False)))
        if not arrived and (reply.outcome != "applied" or reply.replayed):
            onward.append((None, (state, done, True)))  # it changed nothing, whoever sent it
        for move, targets in world.successors(state):
            silent = not isinstance(move.action, SendDirectly | DeliverMessage | DeliverCopy) or (
                relay and not move.action.channel.outside
            )
            if silent or (not arrived and is_line(move, reply)):
                onward += [(move, (target, done, arrived or not silent)) for target in targets]
        for step, after in onward:
            if after not in runs and len(runs) < _MOST_NODES:
                todo.append(after)
            runs.add_edge(node, after, move=step)
    alive = nx.ancestors(runs, "end")
    steps = ((a, about["move"], b) for a, b, about in runs.edges(data=True))
    return [(a[0], move, b[0]) for a, move, b in steps if move and b in alive]
