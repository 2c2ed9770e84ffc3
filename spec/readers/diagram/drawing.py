"""A state diagram as it is drawn: boxes and arrows, in no notation any more.

A parser fills a `Diagram`, `shape` settles what the picture leaves open, and
`tree` says it in our language.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ...problems import LoadError, Position, Problem
from ...tree import Pairs, Reading, Scalar
from ..common import Assumptions, Errors, too_deep
from .labels import is_deferral

# In a comment, this promises that labels mean what they do in our own drawings.
OUR_LABELS = "stateward labels"
LEGEND = f"{OUR_LABELS}: event (sender) [guard] / action"
MAX_LEVELS = 40
MAX_LINE = 10_000
MAX_LINES = 100_000


class SourceLine(NamedTuple):
    text: str  # with no space around it
    position: Position


@dataclass(eq=False)
class DrawnBox:
    name: str
    position: Position
    parent: "DrawnBox | None" = None
    kind: str = "state"  # or start, end, choice, fork, join, shallow, deep, region
    title: str = ""
    synthetic: bool = False
    parallel: bool = False
    is_exit_point: bool = False
    ending: str = ""  # final or terminal
    claim: int = 0  # how firmly the text has placed it in its parent
    details: list[SourceLine] = field(default_factory=list)
    children: dict["DrawnBox", None] = field(default_factory=dict)
    marks: dict[str, "DrawnBox"] = field(default_factory=dict)  # its `[*]` and `[H]`, by kind
    arrows: list["DrawnArrow"] = field(default_factory=list)  # those that leave it

    def lineage(self) -> list["DrawnBox"]:
        """This box and those around it, innermost first."""
        found = [self]
        while (outer := found[-1].parent) is not None:
            found.append(outer)
            if len(found) > MAX_LEVELS:
                raise LoadError(too_deep(self.position, MAX_LEVELS))
        return found

    def walk(self) -> Iterator["DrawnBox"]:
        self.lineage()
        yield self
        for child in self.children:
            yield from child.walk()

    def move(self, parent: "DrawnBox | None") -> "DrawnBox":
        if self.parent:
            del self.parent.children[self]
        if parent:
            parent.children[self] = None
        self.parent = parent
        return self

    def mark(self, kind: str, position: Position) -> "DrawnBox":
        if kind not in self.marks:
            name = {"shallow": "(history)", "deep": "(deep history)"}.get(kind, f"({kind})")
            self.marks[kind] = DrawnBox(name, position, kind=kind, synthetic=True).move(self)
        return self.marks[kind]

    def add_region(self, position: Position) -> "DrawnBox":
        self.parallel = True
        name = f"(region {len(self.children) + 1})"
        return DrawnBox(name, position, kind="region", synthetic=True).move(self)

    @property
    def is_history(self) -> bool:
        return self.kind in ("shallow", "deep")

    @property
    def states(self) -> list["DrawnBox"]:
        """The boxes inside it that the author drew as states."""
        return [b for b in self.children if b.kind not in ("start", "end") and not b.is_history]


@dataclass(eq=False)
class DrawnArrow:
    source: DrawnBox
    target: DrawnBox
    lines: list[str]  # its label
    position: Position
    also: list[DrawnBox] = field(default_factory=list)  # a fork's other targets
    waits_for: list[DrawnBox] = field(default_factory=list)  # a join's other sources
    completes: bool = False  # it is taken when its source has reached its own end


class Diagram(Assumptions):
    def __init__(self, position: Position, *, ours: bool) -> None:
        super().__init__()
        self.root, self.ours = DrawnBox("", position), ours
        self.boxes: dict[str, DrawnBox] = {}
        self.open = [self.root]
        self.errors = Errors()
        self.prose: list[str] = []  # what the author's own notes say
        self.unstarted: set[DrawnBox] = set()  # those whose start is a guess

    def box(self, name: str, position: Position, claim: int = 0) -> DrawnBox:
        """The state `name`, which moves into the open block if `claim` is the firmest so far."""
        here = self.open[-1]
        if (box := self.boxes.get(name)) is None:
            box = self.boxes[name] = DrawnBox(name, position, claim=claim).move(here)
        elif claim > box.claim and box not in here.lineage():
            box.move(here).claim = claim
        return box

    def arrow(
        self, source: DrawnBox, target: DrawnBox, lines: list[str], position: Position
    ) -> None:
        if source is target and lines and all(map(is_deferral, lines)):  # a loop, but no move
            source.details += [SourceLine(line, position) for line in lines]
        else:
            source.arrows.append(DrawnArrow(source, target, lines, position))

    def enter(self, box: DrawnBox) -> None:
        if len(self.open) > MAX_LEVELS:
            raise self.errors.ending(too_deep(box.position, MAX_LEVELS))
        self.open.append(box)

    def leave(self, position: Position) -> None:
        if len(self.open) > 1:
            self.open.pop()
        else:
            self.error(position, "this `}` closes nothing", "remove it, or add `state NAME {`")

    def divide(self, position: Position) -> None:
        """Begin another region of the open block."""
        here = self.open[-1]
        if self.ours:  # each of our regions is a box of its own, and a title says `parallel`
            return
        if here.kind == "region" and here.parent:
            here = here.parent
        elif not here.parallel:
            inside, here.children = here.children, {}
            first = here.add_region(here.position)
            first.children, first.marks, here.marks = inside, here.marks, {}
            for box in inside:
                box.parent = first
        self.open[-1] = here.add_region(position)

    def finish(self) -> None:
        for box in self.open[1:]:
            named = next(outer for outer in box.lineage() if outer.kind != "region")
            self.error(named.position, f"the `{{` of `{named.name}` is never closed", "add a `}`")
        if not self.boxes and not self.errors.found:
            self.error(self.root.position, "the diagram has no states", "add `[*] --> NAME`")
        self.errors.raise_any()

    def error(self, position: Position, message: str, fix: str, code: str = "syntax") -> None:
        self.errors.add(Problem(code, message, position, fix))


def lines_of(text: str, file: str) -> list[SourceLine]:
    return [
        SourceLine(row.strip(), Position(file, number, len(row) - len(row.lstrip()) + 1))
        for number, row in enumerate(text.split("\n"), 1)
        if row.strip()
    ]


def check_size(lines: list[SourceLine]) -> None:
    for count, (text, position) in enumerate(lines):
        if len(text) > MAX_LINE or count >= MAX_LINES:
            message = f"a diagram may have {MAX_LINES:,} lines of {MAX_LINE:,} characters"
            raise LoadError(Problem("too-large", message, position, "split it"))


def named_apart(readings: list[Reading]) -> list[Reading]:
    """Number the machines of one file that would share a name."""
    last: dict[str, int] = {}
    for tree in (reading.tree for reading in readings):
        name = (tree.get("machine") or tree.get("system")) if isinstance(tree, Pairs) else None
        if isinstance(name, Scalar):
            wanted = name.text
            while name.text in last:
                last[wanted] += 1
                name.value = name.text = f"{wanted} {last[wanted]}"
            last[name.text] = 1
    return readings
