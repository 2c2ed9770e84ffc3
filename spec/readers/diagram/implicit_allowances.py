"""Parts of a diagram that its author did not mean to be reached by an arrow.

They stay in the machine, with an `allow` entry and a note, so that the report still names them.
"""

import re
from collections.abc import Iterator

from ...tree import Node, tree_of
from ..common import reach
from .drawing import Diagram, DrawnBox

CATALOGUE = 10  # fewer states without an arrow are more likely forgotten than listed


def implicit_allowances(diagram: Diagram) -> Iterator[Node]:
    """Call it before `settle`, which adds arrows."""
    boxes = [box for box in diagram.root.walk() if box.parent and box.kind == "state"]
    arrows = (arrow for box in diagram.root.walk() for arrow in box.arrows)
    entered = {outer for arrow in arrows for outer in arrow.target.lineage()}

    def allow(
        found: list[DrawnBox], codes: tuple[str, ...], message: str, fix: str
    ) -> Iterator[Node]:
        if found:
            at, states = found[0].position, [box.name for box in found]
            shown = ", ".join(f"`{box.name}`" for box in found[:6])
            if len(found) > 6:
                shown += ", ..."
            diagram.note(message, at, f"{message}: {shown}", fix)
            for code in codes:
                yield tree_of({"code": code, "states": states, "because": message}, at)

    leaves = [box for box in boxes if not box.states]
    loose = [box for box in leaves if box not in entered and not box.arrows]
    if len(loose) >= max(CATALOGUE, len(leaves) / 2):
        start = diagram.root.marks.get("start")
        main = {arrow.target.lineage()[-2] for arrow in start.arrows} if start else set()
        groups = (box if box.lineage()[-2] in main else box.lineage()[-2] for box in loose)
        message = "most states have no arrow, so they are taken as a list beside the machine"
        fix = "move the lifecycle to a diagram of its own"
        yield from allow([*dict.fromkeys(groups)], ("unreachable-state", "dead-end"), message, fix)
        return
    special = (box for box in boxes if (box.title or box.name).startswith("$"))
    found = reach(special, lambda box: (a.target for a in box.arrows if a.target.kind == "state"))
    message = "a name with `$` instructs a code generator, so these are taken as reachable"
    yield from allow(
        [*found], ("dead-end", "unreachable-state"), message, "nothing needs to change"
    )
    told = set(re.findall(r"(?i)\b(?:in)?to\s++(\w++)", "\n".join(diagram.prose)))
    starts = (box for box in boxes if box.name in told and box not in entered)
    found = reach(starts, lambda box: (a.target for a in box.arrows if a.target.kind == "state"))
    message = "a note tells of moves that are not drawn, so these states are taken as reachable"
    yield from allow([*found], ("unreachable-state",), message, "draw them to have them checked")
