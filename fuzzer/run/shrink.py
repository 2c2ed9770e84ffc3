"""Makes a failing script as short and plain as it can be while it still fails.

Deleting a line changes what later lines mean: their `seen`, what they echo and their distance from
a deadline. So each deletion is tried with those kept as they were, and with them moved along.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, groupby, islice, product

from ...spec.model.definition import Value
from ...spec.model.script import Line, Script, write_script
from ...spec.semantics.requests import NOTHING
from ..failure import Failure
from ..generate.crowds import id_number, with_fewer
from ..generate.plausibility import plausible, tidy
from ..generate.state_graph import LegalMove, StateGraph
from ..generate.vocabulary import RequestTemplate, Vocabulary
from ..reference import Reference

Lines = Sequence[Line]
_SHORT = 16  # lines, up to which every window and every pair is tried
_MOST_ENDINGS = 400


def shrink(
    failure: Failure,
    still_fails: Callable[[Script], Failure | None],
    graph: StateGraph,
    skip: frozenset[str],
) -> Failure:
    tried: set[str] = set()
    while True:
        lines = failure.history.lines
        size = _size(lines, graph.vocabulary)
        for candidate in _candidates(lines, graph):
            real = plausible(candidate, graph.vocabulary, graph.origin, skip)
            script = failure.history._replace(lines=tuple(tidy(real)))
            is_smaller = _size(script.lines, graph.vocabulary) < size
            if is_smaller and (text := write_script(script)) not in tried:
                tried.add(text)
                if smaller := still_fails(script):
                    failure = smaller
                    break
        else:
            return failure


def _size(lines: Lines, vocabulary: Vocabulary) -> tuple[float, ...]:
    keys = [line.key or "" for line in lines]
    extras = sum(len(line.guards) + line.concurrent + (line.event is not None) for line in lines)
    times, seen = sum(line.at or 0 for line in lines), sum(line.seen or 0 for line in lines)
    numbers = sum(line.payload[field] for line, field in _numbered(lines, vocabulary) if field)
    ids = sum(map(id_number, lines))
    return len(lines), extras, times, seen, numbers, ids, sum(int(key[1:] or 0) for key in keys)


def _numbered(lines: Lines, vocabulary: Vocabulary) -> list[tuple[Line, str | None]]:
    """Each line with the field that has its `ordered_by` number."""
    return [(line, line.event and vocabulary.template_of(line).number) for line in lines]


def _renumbered(lines: Lines, vocabulary: Vocabulary) -> Iterator[Line]:
    """With the numbers 1, 2 and so on, in the same order."""
    numbered = _numbered(lines, vocabulary)
    numbers = sorted({line.payload[field] for line, field in numbered if field})
    for line, field in numbered:
        rank = {field: numbers.index(line.payload[field]) + 1} if field else {}
        yield line._replace(payload={**line.payload, **rank})


def _candidates(lines: Lines, graph: StateGraph) -> Iterator[Lines]:
    reference, count, vocabulary = graph.origin.fork(), len(lines), graph.vocabulary
    befores, lags = [], []
    for line in lines:
        befores.append(reference.fork())
        version = reference.version(line.event or "")
        lags.append(0 if line.seen is None else max(version - line.seen, 0))
        reference.play(line)

    def joined(head: Lines, rest: Sequence[int]) -> Iterator[Lines]:
        """`head`, then the lines numbered in `rest`: as they are, and moved along."""
        yield [*head, *(lines[n] for n in rest)]
        for keep_gaps in (False, True):
            result, now = list(head), graph.origin.fork()
            past = [now.fork()]
            for line in head:
                now.play(line)
                past.append(now.fork())
            for n in rest:
                line = lines[n]
                if keep_gaps:
                    line = line._replace(at=now.at + (line.at or 0) - befores[n].at)
                if line.seen is not None:
                    line = line._replace(seen=max(now.version(line.event or "") - lags[n], 0))
                if line.event and (template := vocabulary.template_of(line)).echoes:
                    line = _echoing_alike(line, template, befores[: n + 1], past)
                now.play(line)
                past.append(now.fork())
                result.append(line)
            yield result

    yield from with_fewer(lines, befores)
    for start in reversed(range(1, count)):  # the shortest way to the same node
        route = graph.route(befores[start].node)
        if route is not None and len(route) < start:
            yield from joined(route, range(start, count))
    for start, size in _windows(count):
        yield from joined(lines[:start], range(start + size, count))
    if count <= _SHORT:
        for gone in combinations(range(count - 1), 2):
            yield from joined([], [n for n in range(count) if n not in gone])
    yield from joined([], range(count))
    yield list(_renumbered(lines, vocabulary))
    yield from _plainer(lines, graph, [before.due for before in befores])
    if count <= _SHORT:
        for n, line in enumerate(lines):  # another move, and one line fewer
            for edge in graph.edges.get(befores[n].node, ()):
                other = edge.move.line(befores[n], line.key or "other")
                for after in range(n + 2, count):
                    yield from joined([*lines[:n], other], range(after, count))
    heads = [lines[:n] for n in range(count - 1)]
    heads += (list(joined(lines[:n], range(n + 1, count - 1)))[1] for n in range(count - 2))
    routes = (graph.route(node) or [] for node in islice(graph.routes, _MOST_ENDINGS))
    heads += (route for route in routes if len(route) < count - 1)
    endings = (ending for head in sorted(heads, key=len) for ending in _endings(head, graph))
    yield from islice(endings, _MOST_ENDINGS)


def _echoing_alike(
    line: Line, template: RequestTemplate, old: Sequence[Reference], new: Sequence[Reference]
) -> Line:
    """`line` after the past `new`: as many changes behind as after `old`, if there are so many."""

    def latest_first(past: Sequence[Reference]) -> list[dict[str, Value]]:
        return [echoed for echoed, _ in groupby(map(template.echoed, reversed(past)))]

    behind = latest_first(old).index({field: line.payload[field] for field in template.echoes})
    return line._replace(payload={**line.payload, **latest_first(new)[: behind + 1][-1]})


def _windows(count: int) -> list[tuple[int, int]]:
    """The start and size of each run of lines to delete, longest first."""
    if count <= _SHORT:
        return [(at, size) for size in range(count - 1, 0, -1) for at in range(count - size + 1)]
    halves = (count >> shift for shift in range(1, count.bit_length()))
    return [(at, size) for size in halves for at in range(0, count - size + 1, size)]


def _endings(head: Lines, graph: StateGraph) -> Iterator[Lines]:
    """`head` and one more request, for the same fault may show sooner in another way."""
    vocabulary, now = graph.vocabulary, graph.origin.fork()
    for line in head:
        now.play(line)
    yield from ([*head, line] for line in head if line.event)
    keys = dict.fromkeys(line.key for line in head if line.key)
    keyed = (template for template in vocabulary.handled(now.node) if template.keyed)
    every = vocabulary.aimed(vocabulary.every, now.node)
    for template, key in (*product(keyed, keys), *product(every, ["other"])):
        yield [*head, LegalMove(template, template.payloads[0]).line(now, key)]


def _plainer(lines: Lines, graph: StateGraph, dues: Sequence[float]) -> Iterator[Lines]:
    vocabulary = graph.vocabulary
    for n, line in enumerate(lines):
        at, earliest = line.at or 0.0, (lines[n - 1].at or 0.0) if n else 0.0
        waits = (0, *vocabulary.durations)
        marks = {since + wait for since in (earliest, dues[n]) for wait in waits}
        times = sorted(mark + step * vocabulary.unit for mark in marks for step in (-1, 0, 1))
        for time in (earliest, *times, earliest + (at - earliest) // 2):
            if earliest <= time < at:
                moved = (later._replace(at=(later.at or 0) - at + time) for later in lines[n:])
                yield [*lines[:n], *moved]
                yield [*lines[:n], line._replace(at=time), *lines[n + 1 :]]
        plain = [line._replace(guards=NOTHING), line._replace(concurrent=False), Line(line.at)]
        fewer = ({g: True for g in line.guards if g != guard} for guard in line.guards)
        plain += (line._replace(guards=guards) for guards in fewer)
        yield from ([*lines[:n], other, *lines[n + 1 :]] for other in plain)
