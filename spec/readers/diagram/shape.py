"""Settles what a loose diagram leaves open: its regions, and where it starts and ends."""

from collections.abc import Container

from ..common import reach
from .drawing import Diagram, DrawnBox
from .forks import arrows_in, settle_forks, sibling

MAX_CANDIDATES = 20


def settle(diagram: Diagram) -> None:
    _tidy(diagram)
    settle_forks(diagram)
    entered = {outer for target in arrows_in(diagram.root) for outer in _entered(target)}
    entered.add(diagram.root)
    for box in list(diagram.root.walk()):
        if box.parent in entered and box.parent and box.parent.parallel:
            entered.add(box)
        if box.states and not box.parallel and "start" not in box.marks:
            entered.update(_guess_start(diagram, box, box in entered))
    _settle_ends(diagram)


def _entered(target: DrawnBox) -> list[DrawnBox]:
    """The boxes that an arrow to `target` enters at their own start."""
    if target.is_history and target.parent:
        return [target.parent]
    return [target, *(outer for outer in target.lineage() if outer.parallel)]


def _tidy(diagram: Diagram) -> None:
    """Drop what is empty, and the regions that only wrap one composite state."""
    incoming = arrows_in(diagram.root)
    for box in reversed(list(diagram.root.walk())):
        parent = box.parent
        if parent and box.is_history and not parent.states:
            for arrow in incoming.get(box, ()):
                arrow.target = parent
            box.move(None)
        elif parent and box.kind == "region":
            inside = [child for child in box.children if child.kind != "start"]
            if len(inside) == 1 and inside[0].states and not inside[0].arrows:
                inside[0].move(parent)
            if not any(child.kind != "start" for child in box.children):
                box.move(None)
        elif box.kind == "end" and parent:
            for arrow in incoming.get(box, ()):  # `[*]` ends nothing that its source is not in
                around = arrow.source.lineage()[1:]
                scope = next(outer for outer in parent.lineage() if outer in around)
                arrow.target = scope.mark("end", box.position)


def _guess_start(diagram: Diagram, box: DrawnBox, entered: bool) -> list[DrawnBox]:
    """The state from which most others can be reached; any, if no arrow joins two of them."""
    states = box.states
    onward: dict[DrawnBox, list[DrawnBox]] = {state: [] for state in states}
    inner = (arrow for state in states for b in state.walk() for arrow in b.arrows)
    for arrow in sorted(inner, key=lambda arrow: arrow.position):
        source, target = sibling(arrow.source, box), sibling(arrow.target, box)
        if source and target and target in onward and source is not target:
            onward[source].append(target)
    led_to = {target for targets in onward.values() for target in targets}
    likely = sorted(states, key=lambda state: (not onward[state], state in led_to))
    firsts = [max(likely[:MAX_CANDIDATES], key=lambda s: len(reach([s], onward.__getitem__)))]
    if entered and box.parent and not led_to:
        firsts = [state for state in states if state.kind == "state"] or firsts
    diagram.unstarted.add(box)
    for first in firsts:
        diagram.arrow(box.mark("start", box.position), first, [], first.position)
    if not box.parent:
        message = f"no start is marked, so it is taken to be `{firsts[0].name}`"
        diagram.note("start", firsts[0].position, message, f"add `[*] --> {firsts[0].name}`")
    elif entered and len(states) > 1:
        where = "any state in it" if firsts[1:] else f"`{firsts[0].name}`"
        message = f"`{box.name}` has no start of its own, so it is taken to start in {where}"
        diagram.note("inner start", box.position, message, "add `[*] --> STATE` inside it")
    return firsts if entered else []


def _settle_ends(diagram: Diagram) -> None:
    root, incoming = diagram.root, arrows_in(diagram.root)
    boxes = list(root.walk())
    completes = {box: _can_complete(box, incoming) for box in boxes}
    for box in boxes:
        for arrow in box.arrows:
            inward = box in arrow.target.lineage()[1:]
            plain = not (diagram.ours or arrow.lines or arrow.waits_for or inward)
            arrow.completes = plain and completes[box]
    awaited = {box for box in boxes if any(arrow.completes for arrow in box.arrows)}
    left = {box for box in boxes if any(not arrow.completes for arrow in box.arrows)}
    marked = False
    for end in (box for box in boxes if box.kind == "end"):
        around = end.lineage()[1:]
        waited = next((b for b in around if b in awaited or not _is_region(b)), root) in awaited
        # An inner end that an outer arrow leaves is only a place to wait for that arrow.
        ending = "final" if diagram.ours or waited or left.isdisjoint(around) else ""
        arrows = incoming.get(end, [])
        marked |= bool(arrows and ending and not waited)
        end.ending, needed = ending, False
        sources = {arrow.source for arrow in arrows}
        onward = {s for s in sources if any(a.target not in (end, s) for a in s.arrows)}
        spent = set()
        for arrow in arrows:
            source, moves_on = arrow.source, arrow.source in onward
            simple = source.kind == "state" and not source.children and source.parent is end.parent
            if diagram.ours and simple and not arrow.lines:
                source.ending = "final"
            elif arrow.lines or not simple or (moves_on and (waited or not ending)):
                needed = True
                continue
            else:
                source.ending = "terminal" if moves_on else ending
            spent.add(arrow)
        for source in sources:
            source.arrows = [arrow for arrow in source.arrows if arrow not in spent]
        if not needed:
            end.move(None)
    if not marked and not diagram.ours:
        _guess_ends(diagram, boxes)


def _is_region(box: DrawnBox) -> bool:
    return bool(box.parent and box.parent.parallel)


def _can_complete(box: DrawnBox, used: Container[DrawnBox]) -> bool:
    if box.parallel:
        return bool(box.states) and all(_can_complete(region, used) for region in box.states)
    return "end" in box.marks and box.marks["end"] in used


def _guess_ends(diagram: Diagram, boxes: list[DrawnBox]) -> None:
    """The language takes states with no way out for ends, but only if no inner end is marked."""
    left = {box for box in boxes if any(arrow.target is not box for arrow in box.arrows)}
    leaves = (box for outer in boxes for box in outer.states if not box.states)
    ends = [box for box in leaves if left.isdisjoint(box.lineage())]
    if any(box.ending for box in boxes):
        for box in ends:
            box.ending = "final"
    if ends:
        names = ", ".join(f"`{box.name}`" for box in ends[:5])
        if len(ends) > 5:
            names += " and more"
        message = f"no end is marked, so states with no way out are taken as ends: {names}"
        fix = f"mark the real ones, as in `{ends[0].name} --> [*]`, to have dead ends found"
        diagram.note("end", ends[0].position, message, fix)
