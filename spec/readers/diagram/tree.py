"""A diagram as a tree in our language."""

import re

from ...dialect import SKETCH, Excuse
from ...problems import LoadError, Problem
from ...tree import Node, Pairs, Reading, filled, named, tree_of
from ..common import in_order
from .drawing import Diagram, DrawnBox
from .excuses import excuses_of
from .forks import together
from .implicit_allowances import implicit_allowances
from .labels import detail, label
from .moves import DrawnMove, DrawnMoves
from .shape import settle

RESUMABLE = "terminal, resumable"
_FOR_EVERY_STATE = ("on", "late", "defer", "ignore", "entry")
_KINDS = {"(H)": "shallow", "(H*)": "deep", "(parallel)": "state"}


def reading(diagram: Diagram, name: str) -> Reading:
    """`name` is for a diagram with no title."""
    diagram.finish()
    root = diagram.root
    root.name = _machine_name(root.title) or _machine_name(name) or "machine"
    machines = _restore(diagram) if diagram.ours else [root]
    events: dict[str, dict[str, object]] = {box.name: {} for box in machines}
    bodies, excuses = {}, list[Excuse]()
    for diagram.root in machines:
        allow = [] if diagram.ours else list(implicit_allowances(diagram))
        settle(diagram)
        excuses += [] if diagram.ours else excuses_of(diagram)
        bodies[diagram.root.name] = _DiagramMachine(diagram, events).body() | filled(allow=allow)
    for machine, body in bodies.items():
        body.update(filled(events=events[machine]))
    top: dict[str, object] = {"system": root.name, "machines": bodies}
    if len(machines) == 1:
        top = {"machine": machines[0].name, **bodies[machines[0].name]}
    dialect = SKETCH._replace(excuses=tuple(excuses))
    return Reading(tree_of(top, root.position), in_order(diagram.notes.values()), dialect=dialect)


def _machine_name(text: str) -> str:
    return " ".join(text.replace(".", "_").split())


def _restore(diagram: Diagram) -> list[DrawnBox]:
    """Undo what drawing did to names and kinds, and find the boxes that are whole machines."""
    root = diagram.root
    for outer in list(root.walk()):
        taken, machine = {box.name for box in outer.children}, outer.lineage()[-2:][0]
        for box in outer.children:
            title, _, mark = box.title.rpartition(" ")
            if mark in _KINDS:
                box.title, box.kind = title, _KINDS[mark]
                box.parallel = mark == "(parallel)"
                box.synthetic = box.is_history and title == "(history)"
            made_up = re.fullmatch(r"m\d+s\d+", box.name)
            renamed = made_up or box.name == f"{machine.name}_{box.title}"
            if renamed and box.title.strip() and box.title not in taken:
                taken.add(box.title)
                box.name = box.title
    machines = list(root.children)
    owners = {box: machine for machine in machines for box in machine.walk()}
    if not all(machine.states for machine in machines) or any(
        owners[arrow.target] is not owners[box] and box not in root.children
        for box in owners
        for arrow in box.arrows
    ):
        return [root]
    for machine in machines:
        machine.move(None).arrows.clear()  # they repeat the `send` of its moves
    return machines


class _DiagramMachine:
    def __init__(self, diagram: Diagram, events: dict[str, dict[str, object]]) -> None:
        self.diagram, self.root = diagram, diagram.root
        self.moves = DrawnMoves(diagram, self.root, events)
        arrows = (arrow for box in self.root.walk() for arrow in box.arrows)
        self.events = {label(" ".join(arrow.lines)).event for arrow in arrows}

    def body(self) -> dict[str, object]:
        return self.contents(self.root) | filled(guards=self.moves.guards)

    def state(self, box: DrawnBox) -> Node:
        body: dict[str, object] = {"synthetic": box.synthetic}
        body["label"] = box.title if box.title != box.name else ""
        if box.is_history:
            body |= {"history": box.kind, "initial": self.default(box)}
        else:
            body |= {box.ending: bool(box.ending), **self.contents(box)}
        return tree_of(filled(**body), box.position)

    def contents(self, box: DrawnBox) -> dict[str, object]:
        body = self.inside(box)
        moves = [move for arrow in box.arrows for move in self.moves.of(arrow)]
        lists: dict[str, list[Node]] = {}
        prose = []
        for text, position in box.details:
            found = detail(text, self.events, ours=self.diagram.ours)
            if text == RESUMABLE and box.parent:
                body |= {"final": False, "terminal": True}
            elif not found or (not box.parent and found.kind not in _FOR_EVERY_STATE):
                prose.append(text)
            elif found.kind == "defer" and (found.guard or found.by):
                message = "`defer` holds for an event as a whole, and takes no guard or sender"
                fix = f"write `{found.event} / defer`; a guarded move for it is tried first"
                raise LoadError(Problem("unsupported", message, position, fix))
            elif found.kind in ("ignore", "defer"):
                lists.setdefault(found.kind, []).extend(named(e, position) for e in found.actions)
            elif found.kind in ("entry", "exit"):
                work = tree_of(self.moves.work(found.actions), position)
                lists.setdefault(found.kind, []).append(work)
            else:
                if found[:2] == ("on", "done") and box.states and box.parent and not found.by:
                    found = found._replace(kind="done", event="")
                moves.append(DrawnMove(found, position))
        if prose:
            body["description"] = "\n".join(prose)
        return body | lists | self.moves.handlers(box, moves)

    def inside(self, box: DrawnBox) -> dict[str, object]:
        start, body = box.marks.get("start"), dict[str, object]()
        if box.parallel:
            body["parallel"] = True
        elif start and start.arrows:
            body["initial"] = self.default(start)
        if start and (body.get("initial") or not body or box.parallel):
            start.move(None)
        elif start:  # it has a choice to make, so it stays as a state
            body["initial"] = start.name
        states = [(named(b.name, b.position), self.state(b)) for b in box.children]
        return body | {"states": Pairs(states, box.position)} if states else {}

    def default(self, mark: DrawnBox) -> Node | None:
        """Where a start or a history leads, if that is one place within its state."""
        targets = list(dict.fromkeys(arrow.target for arrow in mark.arrows))
        start = mark.parent and mark.parent.marks.get("start")
        if not targets:  # a history that remembers nothing yet starts as its state does
            if not start or any(arrow.target.is_history for arrow in start.arrows):
                return None
            return self.default(start) if not start.parent else tree_of(start.name, mark.position)
        first = mark.arrows[0]
        outside = [t for t in targets if mark.parent not in t.lineage()[1:]]
        if not outside and together(targets):
            work = self.moves.work(label(" ".join(first.lines)).actions)
            names = [self.moves.name(target) for target in targets]
            return tree_of({"to": names, **work} if work or names[1:] else names[0], first.position)
        if mark.is_history:
            message = f"the history `{mark.name}` can have one arrow out, to a state beside it"
            fix = "that arrow says where to go when nothing is remembered; remove the others"
            self.diagram.error(first.position, message, fix, "unsupported")
            self.diagram.errors.raise_any()
        elif outside:
            message = f"`{outside[0].name}` is the start of a state that it is not in"
            fix = "a name stands for one state in the whole diagram: rename one, if two are meant"
            self.diagram.note("outside", first.position, message, fix)
        return None
