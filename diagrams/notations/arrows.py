"""Writes each label into a stretch of line that belongs to its arrow alone."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, groupby

from termaid.routing.router import RoutedEdge
from termaid.utils import display_width, iter_cells

from ..text import wrapped

Cell = tuple[int, int]  # column, row


def tangled(routes: Sequence[RoutedEdge]) -> bool:
    """Whether two arrows with no end in common do more than cross."""
    for a, b in combinations(routes, 2):
        if a.edge.source != b.edge.source and a.edge.target != b.edge.target:
            met = {*_cells(a)} & {*_cells(b)}
            if met & {*a.draw_path, *b.draw_path}:
                return True
    return False


def labelled(
    drawn: str, routes: Sequence[RoutedEdge], labels: Sequence[Sequence[str]]
) -> tuple[str, list[str]] | None:
    """The drawing with its labels, and a key to those that had room only for a number."""
    grid = {cell: c for y, row in enumerate(drawn.split("\n")) for cell, c in _spread(row, 0, y)}
    uses = Counter(cell for route in routes for cell in {*_cells(route)})
    key: list[list[str]] = []
    for route, label in zip(routes, labels, strict=True):
        own = [c for c in _cells(route)[1:-2] if uses[c] == 1 and grid.get(c) in tuple("│─┆┄")]
        blocks = ([part for line in label for part in wrapped(line, n)] for n in (28, 20, 12))
        if label and not any(_place(grid, own, block) for block in blocks):
            number = f"({len(key) + 1})"
            if not _place(grid, own, [number]):
                return None
            key.append([f"{number} {line}" for line in label])
    columns = range(min(x for (x, _), c in grid.items() if c != " "), max(x for x, _ in grid) + 1)
    rows = range(max(y for _, y in grid) + 1)
    lines = ("".join(grid.get((x, y), " ") for x in columns).rstrip() for y in rows)
    # Rows in which lines only run on are kept once.
    text = "\n".join("\n".join(same) if row.strip(" │┆") else row for row, same in groupby(lines))
    return text.strip("\n"), [line for entry in key for line in entry]


def _place(grid: dict[Cell, str], own: list[Cell], block: list[str]) -> bool:
    width = max(map(display_width, block))
    for x, y in sorted(own, key=lambda cell: abs(own.index(cell) - len(own) // 2)):
        for left in sorted(range(x - width + 1, x + 1), key=lambda n: abs(n + width // 2 - x)):
            area = {(left + i, y + j) for i in range(-1, width + 1) for j in range(len(block))}
            above_and_below = {(i, j) for i, _ in area for j in (y - 1, y + len(block))}
            if all(cell in own or grid.get(cell, " ") == " " for cell in area) and not any(
                grid.get(cell, " ").isalnum() for cell in above_and_below
            ):
                grid.update(dict.fromkeys(area, " "))
                for j, line in enumerate(block):
                    grid.update(_spread(line, left + (width - display_width(line)) // 2, y + j))
                return True
    return False


def _spread(line: str, x: int, y: int) -> Iterator[tuple[Cell, str]]:
    """A wide character takes two cells, the second one empty."""
    for character, width in iter_cells(line):
        yield from (((x + n, y), "" if n else character) for n in range(width))
        x += width


def _cells(route: RoutedEdge) -> list[Cell]:
    cells = route.draw_path[:1]
    for to_x, to_y in route.draw_path[1:]:
        while cells[-1] != (to_x, to_y):
            x, y = cells[-1]
            cells.append((x + (to_x > x) - (to_x < x), y + (to_y > y) - (to_y < y)))
    return cells
