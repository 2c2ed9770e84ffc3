"""The cases for a race or a crash: what the definition does with some lines, apart from the values.

Chance would leave some pair of moves untried in some state, and that may be the one that races. So
each case also gets a short history that is made for it.
"""

import math
from collections.abc import Hashable, Iterator
from itertools import combinations_with_replacement, islice, permutations

from ...spec.model.script import Line
from ..naming import without_id
from ..reference import Reference
from .plausibility import plausible, tidy
from .state_graph import GraphEdge, StateGraph

_MOST_NODES = 300
_MOST_MOVES = 12  # from one node


def case_of(before: Reference, *lines: Line) -> Hashable:
    """Of one line, or of two in either order."""
    orders = set()
    for order in permutations(lines):
        reference, steps = before.fork(), []
        for line in order:
            answer = reference.play(line)
            steps.append(
                (line.event, answer and (answer.outcome, answer.replayed), reference.taken)
            )
        orders.add(tuple(steps))
    return frozenset((without_id(f"{a}."), at.active) for a, at in before.node), frozenset(orders)


def deadline_probe(line: Line, after: Reference) -> list[Line]:
    """Lines that show whether the next deadline is still known, to a scheduler or to a request."""
    if after.due == math.inf:
        return []
    return [Line(after.due), line._replace(at=after.due, concurrent=False)]


def planned(graph: StateGraph, in_pairs: bool, skip: frozenset[str]) -> Iterator[list[Line]]:
    """The shortest way to each case of one legal move, or of two at once."""
    known = set()
    for node, edges in islice(graph.edges.items(), _MOST_NODES):
        route, before = graph.route(node) or [], graph.origin.fork()
        for line in route:
            before.play(line)
        for lines in _pairs(before, edges) if in_pairs else _singles(before, edges):
            if (case := case_of(before, *lines)) not in known:
                history = list(tidy([*route, *lines]))
                if list(plausible(history, graph.vocabulary, graph.origin, skip)) == history:
                    known.add(case)
                    yield history


def _singles(before: Reference, edges: list[GraphEdge]) -> Iterator[list[Line]]:
    return ([edge.move.line(before, "a")] for edge in edges)


def _pairs(before: Reference, edges: list[GraphEdge]) -> Iterator[list[Line]]:
    firsts = {edge.taken: edge for edge in reversed(edges)}.values()  # so that a cut loses none
    chosen = [*firsts, *(edge for edge in edges if edge not in firsts)][:_MOST_MOVES]
    for one, other in combinations_with_replacement([edge.move for edge in chosen], 2):
        first, after = one.line(before, "a"), before.fork()
        after.play(first)
        second = other.line(before, "b")
        if other.template and (number := other.template.number):
            later = after.highest(other.template.sender) + 1
            second = second._replace(payload={**second.payload, number: later})
        seconds = [second, first] if one is other else [second]
        if one is other and before.charts.timed:
            seconds.append(Line(before.at))  # a scheduler may write although nothing is due
        for line in seconds:
            at = max(first.at or 0.0, line.at or 0.0)
            yield [first._replace(at=at), line._replace(at=at, concurrent=True)]
