"""Makes a failing script as short and plain as it can be while it still fails.

Deleting a line changes what later lines mean: their `seen` and their distance from a deadline. So
each deletion is tried with those kept as they were, and with them moved along.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

from ..spec.requests import NOTHING
from ..spec.script import Line, Script, write_script
from .atlas import Atlas
from .failure import Failure

Lines = Sequence[Line]
_SHORT = 16  # lines, up to which every window and every pair is tried


def shrink(failure: Failure, judge: Callable[[Script], Failure | None], atlas: Atlas) -> Failure:
    tried: set[str] = set()
    while True:
        lines = failure.history.lines
        for candidate in _candidates(lines, atlas):
            script = failure.history._replace(lines=tuple(_tidy(candidate)))
            if _size(script.lines) < _size(lines) and (text := write_script(script)) not in tried:
                tried.add(text)
                if smaller := judge(script):
                    failure = smaller
                    break
        else:
            return failure


def _size(lines: Lines) -> tuple[float, ...]:
    keys = [line.key or "" for line in lines]
    extras = sum(len(line.guards) + line.concurrent + (line.event is not None) for line in lines)
    return (
        len(lines),
        extras,
        sum(line.at or 0 for line in lines),
        sum(line.seen or 0 for line in lines),
        sum(int(k[1:] or 0) for k in keys),
    )


def _tidy(lines: Lines) -> Iterator[Line]:
    """Number the keys from 1, and keep the clock from going back."""
    keys: dict[str, str] = {}
    at = 0.0
    for number, line in enumerate(lines):
        at = max(at, round(line.at or 0.0, 6))
        key = line.key and keys.setdefault(line.key, f"k{len(keys) + 1}")
        yield line._replace(at=at, key=key, concurrent=line.concurrent and number > 0)


def _candidates(lines: Lines, atlas: Atlas) -> Iterator[Lines]:
    reference, count = atlas.origin.fork(), len(lines)
    befores, lags = [], []
    for line in lines:
        befores.append(reference.fork())
        lags.append(0 if line.seen is None else reference.version(line.event or "") - line.seen)
        reference.play(line)

    def joined(head: Lines, rest: Sequence[int]) -> Iterator[Lines]:
        """`head`, then the lines numbered in `rest`: as they are, and moved along."""
        yield [*head, *(lines[n] for n in rest)]
        for keep_gaps in (False, True):
            result, now = list(head), atlas.origin.fork()
            for line in head:
                now.play(line)
            for n in rest:
                line = lines[n]
                if keep_gaps:
                    line = line._replace(at=now.at + (line.at or 0) - befores[n].at)
                if line.seen is not None:
                    line = line._replace(seen=max(now.version(line.event or "") - lags[n], 0))
                now.play(line)
                result.append(line)
            yield result

    for start in reversed(range(1, count)):  # the shortest way to the same situation
        route = atlas.route(befores[start].node)
        if route is not None and len(route) < start:
            yield from joined(route, range(start, count))
    sizes = (
        range(count - 1, 0, -1)
        if count <= _SHORT
        else [count >> shift for shift in range(1, count.bit_length())]
    )
    for size in sizes:
        for start in range(0, count - size + 1, 1 if count <= _SHORT else size):
            yield from joined(lines[:start], range(start + size, count))
    for gone in combinations(range(count - 1), 2) if count <= _SHORT else ():
        yield from joined([], [n for n in range(count) if n not in gone])
    yield lines
    yield from _plainer(lines, atlas, [before.due for before in befores])
    for n, line in enumerate(lines if count <= _SHORT else ()):  # another move, and one line fewer
        for edge in atlas.edges.get(befores[n].node, ()):
            other = edge.move.line(befores[n], line.key or "other")
            for after in range(n + 2, count):
                yield from joined([*lines[:n], other], range(after, count))


def _plainer(lines: Lines, atlas: Atlas, dues: Sequence[float]) -> Iterator[Lines]:
    words = atlas.vocabulary
    for n, line in enumerate(lines):
        at, earliest = line.at or 0.0, (lines[n - 1].at or 0.0) if n else 0.0
        marks = {
            earliest,
            dues[n],
            *(since + wait for since in (earliest, dues[n]) for wait in words.durations),
        }
        times = sorted(mark + step * words.unit for mark in marks for step in (-1, 0, 1))
        for time in (earliest, *times, earliest + (at - earliest) // 2):
            if earliest <= time < at:
                yield [
                    *lines[:n],
                    *(later._replace(at=(later.at or 0) - at + time) for later in lines[n:]),
                ]
                yield [*lines[:n], line._replace(at=time), *lines[n + 1 :]]
        plain = [line._replace(guards=NOTHING), line._replace(concurrent=False), Line(line.at)]
        plain += [
            line._replace(guards={g: True for g in line.guards if g != guard})
            for guard in line.guards
        ]
        yield from ([*lines[:n], other, *lines[n + 1 :]] for other in plain)
