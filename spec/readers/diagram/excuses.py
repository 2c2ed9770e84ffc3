"""A settled diagram as a sketch, and the excuses for findings that only a diagram has."""

from collections.abc import Hashable, Iterator

from ...dialect import Excuse, in_passing
from .. import sketches
from ..sketches import Edge, SketchedState, SketchGraph
from .drawing import Diagram, DrawnBox
from .forks import arrows_in


def excuses_of(diagram: Diagram) -> Iterator[Excuse]:
    """Call it after `settle`."""
    boxes = [box for box in diagram.root.walk() if box.parent]
    has_ends = "end" not in diagram.notes
    sketch = _sketch(diagram, boxes, has_ends)
    return sketches.excuses_of(sketch, _own_excuses(diagram, boxes, has_ends))


def _own_excuses(diagram: Diagram, boxes: list[DrawnBox], has_ends: bool) -> Iterator[Excuse]:
    if not has_ends:
        yield Excuse("cannot-finish", "note", "but its ends are a guess")
    firsts = _firsts(diagram.root)
    around = (box for first in firsts for box in (*first.lineage()[:-1], *first.walk()))
    if firsts and not any(box.arrows or (box.ending and has_ends) for box in around):
        yield Excuse("unreachable-state", "warning", "but no arrow leaves its first state yet")
    groups = [box for box in boxes if not any(inner.ending for inner in box.walk())]
    inside = frozenset(inner.name for box in groups for inner in box.states)
    yield Excuse("dead-end", "warning", "no end is drawn in the state around it", inside)
    entered = diagram.unstarted.intersection(arrows_in(diagram.root))
    inside = frozenset(inner.name for box in entered for inner in box.states)
    reason = "but the state around it has no start, so it may be one"
    yield in_passing("unreachable-state", reason, inside)


def _firsts(box: DrawnBox) -> list[DrawnBox]:
    if box.parallel:
        return box.states
    return [arrow.target for arrow in box.marks["start"].arrows] if "start" in box.marks else []


def _sketch(diagram: Diagram, boxes: list[DrawnBox], has_ends: bool) -> SketchGraph:
    arrows: list[Edge] = []
    implied: list[Edge] = [(box, box.parent) for box in boxes if box.parent is not diagram.root]
    for box in boxes:
        (implied if box in diagram.unstarted else arrows).extend((box, b) for b in _firsts(box))
        for arrow in box.arrows if box.kind != "start" else ():
            for target in (arrow.target, *arrow.also):
                left, entered = set(box.lineage()), set(target.lineage())
                arrows += [(outer, target) for outer in {box} | (left - entered)]
                arrows += [(target, outer) for outer in entered - left - {target}]
    drawn = [box for box in boxes if box.kind not in ("start", "end")]
    resting = {box for box in drawn if box.kind == "state" and not (box.states or box.ending)}
    return SketchGraph(
        states={box: SketchedState(box.name, _words(box)) for box in drawn},
        arrows=arrows,
        starts=[] if diagram.root in diagram.unstarted else [*_firsts(diagram.root)],
        ends=_ends(diagram.root, boxes) if has_ends else {},
        dead_ends=[box for box in arrows_in(diagram.root) if box in resting and _is_last(box)],
        implied=implied,
        exit_points=[box for box in drawn if box.is_exit_point],
    )


def _ends(root: DrawnBox, boxes: list[DrawnBox]) -> dict[Hashable, str]:
    """An end with no name of its own stands for the states and labels that lead to it."""
    ends = {box for box in boxes if box.ending and not any(b.arrows for b in box.lineage()[1:])}
    words: dict[Hashable, str] = {box: _words(box) for box in ends if box.kind != "end"}
    for end, arrows in arrows_in(root).items():
        if end in ends and end.kind == "end":
            words |= {a.source: " ".join([_words(a.source), *a.lines]) for a in arrows}
    return words


def _is_last(box: DrawnBox) -> bool:
    return all(arrow.target is box for outer in box.lineage() for arrow in outer.arrows)


def _words(box: DrawnBox) -> str:
    return f"{box.name} {box.title}"
