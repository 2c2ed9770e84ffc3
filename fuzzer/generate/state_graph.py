"""The graph of the states that legal moves lead to, by which a history finds its way.

Chance alone seldom gets to a deep state, or round a loop three times.
"""

import math
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

import networkx as nx

from ...spec.model.definition import Transition, Value
from ...spec.model.script import Line, Script
from ...spec.semantics.requests import NOTHING
from ..reference import Node, Reference
from .crowds import Novelty
from .vocabulary import RequestTemplate, Vocabulary

_MOST_TRIALS = 12_000  # beyond the graph, a history takes legal moves at random


class LegalMove(NamedTuple):
    template: RequestTemplate | None  # None: wait for the next deadline
    payload: Mapping[str, Value] = NOTHING
    guards: Mapping[str, bool] = NOTHING

    def line(self, reference: Reference, key: str) -> Line:
        """The move as a sender who has seen the latest state makes it."""
        template = self.template
        if template is None:
            return Line(reference.due, guards=self.guards)
        seen = reference.version(template.event) if template.fenced else None
        line = Line(reference.at, template.event, template.by, key if template.keyed else None)
        payload = {**self.payload, **template.echoed(reference)}
        if template.number:
            payload[template.number] = reference.highest(template.sender) + 1
        return line._replace(seen=seen, payload=payload, guards=self.guards)


class GraphEdge(NamedTuple):
    move: LegalMove
    target: Node
    taken: tuple[Transition, ...]


class StateGraph:
    def __init__(self, vocabulary: Vocabulary, start: Script, tick_guards: bool) -> None:
        self.vocabulary, self.tick_guards = vocabulary, tick_guards
        self.origin = Reference(vocabulary.charts, start)
        self.edges: dict[Node, list[GraphEdge]] = {}
        self.routes: dict[Node, tuple[Node, Line] | None] = {self.origin.node: None}
        self._graph: nx.DiGraph[Any] = nx.DiGraph()
        self._trials = 0
        frontier, novelty = [self.origin], Novelty(vocabulary.charts)
        for reference in frontier:
            if self._trials > _MOST_TRIALS:
                break
            if not novelty.admits(reference.node):
                continue
            here = self.edges[reference.node] = []
            for edge, line, after in self._explore(reference):
                here.append(edge)
                for end in (edge.target, *edge.taken):
                    self._graph.add_edge(reference.node, end)
                if edge.target not in self.routes:
                    self.routes[edge.target] = reference.node, line
                    frontier.append(after)
        taken = (t for edges in self.edges.values() for edge in edges for t in edge.taken)
        self.goals = list(dict.fromkeys(taken))
        self.distances = cache(self._distances)
        self.moves_on = cache(self._moves_on)

    def route(self, node: Node) -> list[Line] | None:
        """The fewest lines that lead to `node`."""
        lines: list[Line] = []
        while step := self.routes.get(node):
            node, line = step
            lines.append(line)
        return lines[::-1] if node in self.routes else None

    def _distances(self, goal: Node | Transition) -> dict[Node | Transition, int]:
        """How many moves each node is from being in `goal`, or from taking it."""
        if goal not in self._graph:
            return {goal: 0}
        return dict(nx.single_source_shortest_path_length(self._graph.reverse(copy=False), goal))

    def _moves_on(self, node: Node) -> bool:
        return node not in self.edges or any(edge.target != node for edge in self.edges[node])

    def _explore(self, reference: Reference) -> Iterator[tuple[GraphEdge, Line, Reference]]:
        templates = self.vocabulary.handled(reference.node)
        moves = [LegalMove(each, payload) for each in templates for payload in each.payloads]
        if reference.due < math.inf:
            moves.append(LegalMove(None))
        for bare in moves:
            results = set()
            verdicts = self.vocabulary.verdicts if bare.template or self.tick_guards else [NOTHING]
            for guards in verdicts:
                self._trials += 1
                move, after = bare._replace(guards=guards), reference.fork()
                after.play(line := move.line(reference, f"r{self._trials}"))
                if (after.taken or not move.template) and (after.node, after.taken) not in results:
                    results.add((after.node, after.taken))
                    yield GraphEdge(move, after.node, after.taken), line, after
                if not after.instance.consulted:
                    break
