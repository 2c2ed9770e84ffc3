"""Zones: the convex sets of clock values, as difference bound matrices.

Entry `i * size + j` bounds clock `i` minus clock `j`. It is twice the limit, plus one if the limit
is included, so a smaller number is a tighter bound. Every matrix here is as tight as it can be,
which makes equal zones equal tuples. No operation depends on the size of a limit.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from math import isqrt
from operator import ge

from .clocks import Bound

Zone = tuple[int, ...]

_ZERO = 1  # at most 0
_NO_BOUND = 1 << 100


def origin(clocks: int) -> Zone:
    """Every clock reads zero."""
    return (_ZERO,) * (clocks + 1) ** 2


def everything(clocks: int) -> Zone:
    places = range(clocks + 1)
    return tuple(_NO_BOUND if i and i != j else _ZERO for i in places for j in places)


def bounds(zone: Zone) -> Iterator[Bound]:
    size = isqrt(len(zone))
    for place, entry in enumerate(zone):
        clock, other = divmod(place, size)
        if clock != other and entry != _NO_BOUND:
            yield Bound(clock, other, entry >> 1, bool(entry & 1))


def constrained(zone: Zone, demands: Iterable[Bound]) -> Zone | None:
    """None if no values are left."""
    size, matrix = isqrt(len(zone)), list(zone)
    for clock, other, limit, closed in demands:
        if not _tighten(matrix, size, clock, other, 2 * limit + closed):
            return None
    return tuple(matrix)


def includes(zone: Zone, other: Zone) -> bool:
    return all(map(ge, zone, other))


def intersection(zone: Zone, other: Zone) -> Zone | None:
    return other if includes(zone, other) else constrained(zone, bounds(other))


def difference(zone: Zone, other: Zone) -> list[Zone]:
    """In parts that do not overlap."""
    if includes(other, zone):
        return []
    if intersection(zone, other) is None:
        return [zone]
    size, rest, parts = isqrt(len(zone)), list(zone), []
    for place, entry in enumerate(other):
        if entry < rest[place]:
            i, j = divmod(place, size)
            if _tighten(outside := rest.copy(), size, j, i, 1 - entry):
                parts.append(tuple(outside))
            _tighten(rest, size, i, j, entry)
    return parts


def hull(zones: Sequence[Zone]) -> Zone:
    """The smallest zone that includes them all."""
    return tuple(map(max, zones[0], *zones))


def union(zone: Zone, other: Zone) -> Zone | None:
    """None unless the two together are a zone."""
    size = isqrt(len(zone))
    for place, entry in enumerate(zone):
        i, j = divmod(place, size)
        if entry + other[j * size + i] < 0:  # there is a gap between them
            return None
    both = hull((zone, other))
    return both if all(includes(other, part) for part in difference(both, zone)) else None


def widened(zone: Zone, grown: Zone) -> Zone:
    """`zone` without the bounds that `grown` has passed."""
    free = everything(isqrt(len(zone)) - 1)
    kept = [old if new <= old else none for old, new, none in zip(zone, grown, free, strict=True)]
    return _closed(kept)


def later(zone: Zone) -> Zone:
    """All that waiting can bring it to."""
    size = isqrt(len(zone))
    return tuple(_NO_BOUND if at and not at % size else entry for at, entry in enumerate(zone))


def raised(zone: Zone, clocks: Collection[int]) -> Zone:
    """With any higher values of those clocks too."""
    size = isqrt(len(zone))
    return tuple(
        _NO_BOUND if at // size in clocks and at % (size + 1) else entry
        for at, entry in enumerate(zone)
    )


def least(zone: Zone, clock: int) -> int:
    return -(zone[clock] >> 1)


def is_one_point(zone: Zone) -> bool:
    """Whether each two of its clocks are a fixed time apart."""
    size = isqrt(len(zone))
    return all(
        _sum(zone[i * size + j], zone[j * size + i]) == _ZERO for i in range(size) for j in range(i)
    )


def shifted(zone: Zone, clocks: Collection[int], by: int) -> Zone:
    """Those clocks read so much more."""
    size = isqrt(len(zone))
    more = [2 * by * (clock in clocks) for clock in range(size)]
    return tuple(
        entry if entry == _NO_BOUND else entry + more[at // size] - more[at % size]
        for at, entry in enumerate(zone)
    )


def earlier(zone: Zone) -> Zone:
    """All that waiting can bring into it."""
    size = isqrt(len(zone))
    lowest = (min((_ZERO, *zone[size + j :: size])) for j in range(size))
    return (*lowest, *zone[size:])


def renumbered(zone: Zone, origins: Sequence[int]) -> Zone:
    """Clock `i` takes the value of clock `origins[i]`."""
    size = isqrt(len(zone))
    return tuple(zone[i * size + j] for i in origins for j in origins)


def extrapolated(zone: Zone, ceilings: Sequence[int]) -> Zone:
    """It forgets how far a clock is past all that it is compared with, which ends the search."""
    size, matrix = len(ceilings), list(zone)
    for place, entry in enumerate(zone):
        i, j = divmod(place, size)
        if entry > 2 * ceilings[i] + 1:
            matrix[place] = _NO_BOUND
        elif entry < -2 * ceilings[j]:
            matrix[place] = -2 * ceilings[j]
    return zone if matrix == list(zone) else _closed(matrix)


def _sum(a: int, b: int) -> int:
    return _NO_BOUND if _NO_BOUND in (a, b) else a + b - ((a | b) & 1)


def _tighten(matrix: list[int], size: int, i: int, j: int, entry: int) -> bool:
    """Add one bound and all that follows from it. False if that leaves no values."""
    if entry >= matrix[i * size + j]:
        return True
    if _sum(entry, matrix[j * size + i]) < _ZERO:
        return False
    onward = [(b, far) for b in range(size) if (far := matrix[j * size + b]) != _NO_BOUND]
    for row in range(0, len(matrix), size):
        if (near := _sum(matrix[row + i], entry)) < matrix[row + j]:
            for b, far in onward:
                matrix[row + b] = min(matrix[row + b], near + far - ((near | far) & 1))
    return True


def _closed(matrix: list[int]) -> Zone:
    """For bounds that some values meet."""
    size = isqrt(len(matrix))
    for k in range(size):
        onward = [(j, far) for j in range(size) if (far := matrix[k * size + j]) != _NO_BOUND]
        for row in range(0, len(matrix), size):
            if (near := matrix[row + k]) != _NO_BOUND:
                for j, far in onward:
                    matrix[row + j] = min(matrix[row + j], near + far - ((near | far) & 1))
    return tuple(matrix)
