"""What a diagram shows, in no notation yet. All its text is `visible`, but none is escaped."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import permutations
from typing import Literal, NamedTuple

from ..checker.report import Finding
from ..spec.analysis.table import Table
from ..spec.model.definition import ROOT, Block, HandlerKind, Machine, Spec, State, Transition
from ..spec.model.durations import format_duration
from ..spec.problems import Position
from ..spec.readers.diagram.labels import DEFER_ACTION
from .flowchart import Flowchart
from .paths import happy_path, near
from .text import visible
from .theme import Theme

_ABOUT_A_MOVE = (
    "dead-transition", "deadline-never-fires", "exit-from-final", "illegal-pair", "ambiguous-move",
)  # fmt: skip


class Label(NamedTuple):
    """`paid (provider) [in_stock] / refund`"""

    event: str  # also `late paid`, `after 8m`, `done`; empty for `always`
    by: str = ""
    guard: str = ""
    actions: str = ""

    def __str__(self) -> str:
        by, guard = self.by and f"({self.by})", self.guard and f"[{self.guard}]"
        return " ".join(filter(None, (self.event, by, guard, self.actions and f"/ {self.actions}")))


@dataclass(eq=False)
class SceneNode:
    id: str  # letters and digits, unique in the scene
    state: State
    title: str
    kind: str  # state, final, terminal, choice, shallow, deep, group or parallel
    notes: list[str] = field(default_factory=list)  # its work, and the handlers that stay in it
    flags: list[str] = field(default_factory=list)  # findings
    children: list["SceneNode"] = field(default_factory=list)
    starts: list["SceneNode"] = field(default_factory=list)  # where its `initial` leads
    mark: tuple[str, str] | None = None  # a style and a text; see marks.py

    def walk(self) -> Iterator["SceneNode"]:
        """Every node inside this one."""
        for child in self.children:
            yield child
            yield from child.walk()


@dataclass(eq=False)
class SceneEdge:
    """All the moves of one kind between two states."""

    source: SceneNode
    target: SceneNode
    kind: HandlerKind | Literal["send"]  # the latter between machines
    labels: list[Label] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    mark: tuple[str, str] | None = None
    transitions: list[Transition] = field(default_factory=list)

    @property
    def id(self) -> str:
        return f"{self.source.id}{self.kind}{self.target.id}"

    def stroke(self, theme: Theme) -> tuple[str, str]:
        """Its kind of line and its colour. Both are empty for an ordinary arrow."""
        match self.kind:
            case HandlerKind.LATE:
                return "dashed", theme.late
            case HandlerKind.AFTER:
                return "dotted", theme.deadline
            case "send":
                return "bold", theme.send
            case HandlerKind.ON | HandlerKind.DEFER | HandlerKind.IGNORE:
                return "", ""
            case HandlerKind.ALWAYS | HandlerKind.DONE | HandlerKind.INITIAL:
                return "", ""


@dataclass(eq=False)
class Panel:
    """One machine. `root` stands for it, and its notes hold for every state."""

    spec: Spec
    machine: Machine
    root: SceneNode
    nodes: dict[int, SceneNode]  # by the state's number; only those that are shown
    edges: list[SceneEdge]
    happy: list[SceneNode]  # the path to draw straight


class Scene(NamedTuple):
    panels: list[Panel]
    sends: list[SceneEdge]
    findings: Sequence[Finding]
    charts: Sequence[Flowchart] = ()  # of the pipelines


def scene(
    specs: Sequence[Spec],
    *,
    terse: bool = False,
    focus: str | None = None,
    depth: int = 1,
    found: Sequence[tuple[Spec, Finding]] = (),
) -> Scene:
    tables = [Table(spec, machine) for spec in specs for machine in spec.machines.values()]
    shown = near(tables, focus, depth) if focus else {t: set(range(len(t.states))) for t in tables}
    panels = [
        _panel(f"m{n}", table, shown[table], terse)
        for n, table in enumerate(tables)
        if shown[table]
    ]
    if found:
        for panel in panels:
            _flag(panel, found)
    return Scene(panels, list(_sends(panels)), [finding for _, finding in found])


def label(t: Transition, terse: bool = False) -> Label:
    event = _trigger(t)
    condition = t.when.text if t.when else ""
    if terse:
        return Label(visible(t.label or event), guard="" if event else visible(condition))
    grace = "" if t.within is None else f"within {format_duration(t.within)}"
    guard = ", ".join(filter(None, (grace, condition)))
    return Label(*map(visible, (t.label or event, ", ".join(t.by), guard, _work(t.blocks))))


def deferral(event: str) -> str:
    """As UML writes it."""
    return f"{event} / defer"


def _trigger(t: Transition) -> str:
    match t.kind:
        case HandlerKind.LATE:
            return f"late {t.event}"
        case HandlerKind.ALWAYS:
            return ""
        case HandlerKind.ON | HandlerKind.DEFER | HandlerKind.IGNORE:
            return t.event
        case HandlerKind.AFTER | HandlerKind.DONE | HandlerKind.INITIAL:
            return t.event  # which for these is their own name, such as `after 8m`


def _work(blocks: Sequence[Block]) -> str:
    parts = []
    for block in blocks:
        parts += [f"{variable.name} = {value.text}" for variable, value in block.sets]
        parts += [*(f"spawn {spawn.machine}" for spawn in block.spawns), *block.actions]
        parts += [f"send {send.text}" for send in block.written_sends]
        parts += [f"raise {event}" for event in block.raises]
    return DEFER_ACTION if parts == ["defer"] else ", ".join(parts)


def _kind(state: State) -> str:
    if state.history or state.children:
        return state.history or ("parallel" if state.parallel else "group")
    if state.final or state.terminal:
        return "final" if state.final else "terminal"
    passes_on = any(t.targets and not t.guarded for t in state.always)
    does_nothing = not state.entry and not state.exit
    return "choice" if passes_on and does_nothing and len(state.always) > 1 else "state"


def _notes(state: State, terse: bool) -> list[str]:
    blocks = () if terse else (("entry", state.entry), ("exit", state.exit))
    notes = [visible(f"{name} / {_work(work)}") for name, work in blocks if work]
    notes += [
        str(label(t, terse)) or "always"
        for t in state.transitions()
        if not t.targets and t.kind not in (HandlerKind.DEFER, HandlerKind.IGNORE)
    ]
    notes += [visible(deferral(t.event)) for t in state.handlers if t.kind is HandlerKind.DEFER]
    ignored = ", ".join(t.event for t in state.handlers if t.kind is HandlerKind.IGNORE)
    if ignored and not terse:
        notes.append(visible(f"ignore {ignored}"))
    return notes


def _panel(prefix: str, table: Table, shown: set[int], terse: bool) -> Panel:
    machine = table.machine
    nodes: dict[int, SceneNode] = {}
    for state in (table.states[index] for index in sorted(shown)):
        title = visible((state if state.index else machine).label or state.name)
        title += " (many)" if machine.many and state.index == ROOT else ""
        nodes[state.index] = SceneNode(
            f"{prefix}s{state.index}", state, title, _kind(state), _notes(state, terse)
        )
        if state.index != ROOT:
            nodes[state.parent].children.append(nodes[state.index])
    for node in nodes.values():
        if node.state.initial:
            node.starts = [nodes[s] for s in node.state.initial.targets if s in nodes]
    edges: dict[tuple[int, int, HandlerKind], SceneEdge] = {}
    hidden = dict.fromkeys(nodes, 0)
    for source, target, t in table.moves:
        if source.index in nodes and target.index in nodes:
            key = source.index, target.index, t.kind
            edge = edges.setdefault(
                key, SceneEdge(nodes[source.index], nodes[target.index], t.kind)
            )
            edge.transitions.append(t)
            text = label(t, terse)
            if t.kind is HandlerKind.ALWAYS and len(source.always) > 1 and not t.guarded:
                text = text._replace(guard="else")
            if text not in edge.labels:
                edge.labels.append(text)
        else:
            for end in {source.index, target.index} & nodes.keys():
                hidden[end] += 1
    for index, count in hidden.items():
        if count:
            nodes[index].notes.append(f"+{count} more {'move' if count == 1 else 'moves'}")
    happy = [nodes[index] for index in happy_path(table) if index in nodes]
    return Panel(table.spec, machine, nodes[ROOT], nodes, list(edges.values()), happy)


def _flag(panel: Panel, found: Sequence[tuple[Spec, Finding]]) -> None:
    machine, spec = panel.machine, panel.spec
    moves: dict[Position, list[Transition]] = {}
    for t in machine.transitions:
        moves.setdefault(t.position, []).append(t)
    for number, (owner, finding) in enumerate(found, 1):
        if owner is not spec or finding.machine not in (None, machine.name):
            continue
        text = f"{number}: {finding.code}"
        if finding.code in _ABOUT_A_MOVE:
            blamed = [t for t in moves.get(finding.position, ()) if finding.position.line]
            for edge in panel.edges:
                ends = edge.source.state.index, edge.target.state.index
                if any(
                    t.kind is edge.kind and t.source in (ends[0], ROOT) and ends[1] in t.targets
                    for t in blamed
                ):
                    edge.flags.append(text)
            if any(text in edge.flags for edge in panel.edges):
                continue
        for node in panel.root.walk():
            name = node.state.key if finding.machine else spec.qualified(machine, node.state.key)
            if name in finding.states:
                node.flags.append(text)


def _sends(panels: Sequence[Panel]) -> Iterator[SceneEdge]:
    """One arrow for each pair of machines, with the events that travel along it."""
    for sender, receiver in permutations(panels, 2):
        if receiver.spec is sender.spec:
            sends = (send for block in sender.machine.blocks for send in block.sends)
            events = dict.fromkeys(s.event for s in sends if s.machine == receiver.machine.name)
            spawned = {spawn.machine for block in sender.machine.blocks for spawn in block.spawns}
            making = ["spawn"] * (receiver.machine.name in spawned)
            if labels := [Label(visible(event)) for event in (*making, *events)]:
                yield SceneEdge(sender.root, receiver.root, "send", labels)
