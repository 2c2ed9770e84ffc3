"""A scene as Graphviz DOT. Users' text stands only in HTML-like labels, escaped."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from graphviz import Digraph

from ...spec.model.definition import HandlerKind
from ..scene import Label, Panel, Scene, SceneEdge, SceneNode
from ..text import visible, wrapped
from ..theme import Theme
from .flowchart_dot import paint, solid
from .labels import html, rows_of, table

FONT = "Helvetica,Arial,sans-serif"
_SHARED = 3  # states with the same move, from which on it is drawn once
_CROWDED = 150  # edges, from which on the layout takes short cuts
_MOST_FINDINGS = 20
_MARKED = {"faint": {"style": "dotted"}, "bad": {"penwidth": "2"}, "good": {"penwidth": "2"}}


def write(scene: Scene, theme: Theme) -> str:
    graph = Digraph("stateward")
    graph.attr(
        bgcolor=theme.paper,
        compound="true",
        newrank="true",
        pad="0.2",
        nodesep="0.4",
        ranksep="0.3",
    )
    graph.attr(fontname=FONT, fontcolor=theme.ink, fontsize="13", labeljust="l")
    graph.attr(
        "node", fontname=FONT, fontsize="13", fontcolor=theme.ink, color=theme.ink, height="0.4"
    )
    graph.attr(
        "edge", fontname=FONT, fontsize="11", arrowsize="0.75", color=theme.ink, fontcolor=theme.ink
    )
    edges = sum(len(panel.edges) for panel in scene.panels)
    if edges > _CROWDED:
        graph.attr(nslimit="1", nslimit1="2", mclimit="0.2", splines="polyline")
    painter = _Painter(theme, floating=edges > _CROWDED)
    framed = len(scene.panels) + len(scene.charts) > 1
    for panel in scene.panels:
        painter.panel(graph, panel, framed)
    for chart in scene.charts:
        paint(graph, chart, theme, framed)
    for edge in scene.sends:
        painter.send(graph, edge)
    if scene.findings:
        graph.attr(label=_legend(scene, theme), labelloc="b")
    return str(graph.source)


def _legend(scene: Scene, theme: Theme) -> str:
    rows = [" "]
    for number, finding in enumerate(scene.findings[:_MOST_FINDINGS], 1):
        rows += rows_of([f"! {number}: {finding.code}"], theme.fault, 11)
        rows += rows_of(wrapped(visible(finding.message), 80), theme.ink, 11)
    if (more := len(scene.findings) - _MOST_FINDINGS) > 0:
        rows += rows_of([f"and {more} more"], theme.faint, 11)
    return table(rows, "LEFT")


class _Painter:
    def __init__(self, theme: Theme, floating: bool) -> None:
        self._theme, self._floating = theme, floating
        self._happy: list[SceneNode] = []
        self._inward: list[SceneEdge] = []
        self._prefix = ""

    def panel(self, graph: Digraph, panel: Panel, framed: bool) -> None:
        root, theme = panel.root, self._theme
        self._happy, self._prefix = panel.happy, root.id
        # Graphviz cannot begin an arrow on a frame that holds its other end.
        self._inward = [
            e
            for e in panel.edges
            if e.source.children and e.source.state.holds(e.target.state.index)
        ]
        heading = table([f"<B>{html(root.title)}</B>", *self._notes(root, "any state: ")], "LEFT")
        with graph.subgraph(name=f"cluster_{root.id}") as frame:
            frame.attr(
                id=root.id,
                label=heading,
                labelloc="t",
                style="rounded",
                color=theme.faint if framed else "transparent",
                margin="12" if framed else "0",
            )
            self._inside(frame, root)
            shared = list(_shared(panel, self._inward))
            for number, edges in enumerate(shared):
                self._hub(frame, f"{root.id}h{number}", edges, "from any of")
        drawn = {edge for edges in (*shared, self._inward) for edge in edges}
        straight = set(pairwise(panel.happy))
        for edge in sorted(panel.edges, key=lambda e: (e.source, e.target) not in straight):
            if edge not in drawn:
                self._edge(graph, edge, (edge.source, edge.target) in straight)
        for node in panel.nodes.values():
            if node.state.history:
                for start in node.starts:
                    default = SceneEdge(node, start, HandlerKind.ON, [Label("at first")])
                    self._edge(graph, default, False)

    def send(self, graph: Digraph, edge: SceneEdge) -> None:
        """The messages stand in a note above the two machines, with an arrow through it."""
        name, colour = f"{edge.source.id}{edge.target.id}", self._theme.send
        events = wrapped(", ".join(label.event for label in edge.labels))
        rows = rows_of([f"{edge.source.title} → {edge.target.title}"], self._theme.faint, 9)
        graph.node(
            name, table(rows + rows_of(events, colour, 11)), shape="note", color=colour, tooltip=" "
        )
        for end, direction in ((edge.source, "none"), (edge.target, "forward")):
            look = {"color": colour, "style": "dotted", "penwidth": "1.5", "dir": direction}
            graph.edge(name, _anchor(end), **look, **_clip("lhead", end))

    def _inside(self, graph: Digraph, parent: SceneNode) -> None:
        if parent.starts:
            dot = f"{parent.id}i"
            graph.node(dot, "", group=self._prefix, **solid(self._theme, "circle", "0.15", "0.15"))
            for start in parent.starts:
                graph.edge(dot, _anchor(start), weight="10", **_clip("lhead", start))
        for number, edge in enumerate(e for e in self._inward if e.source is parent):
            self._hub(graph, f"{parent.id}w{number}", [edge], "anywhere in")
        children = parent.children
        if parent.kind != "parallel":  # those on the happy path come first
            children = sorted(children, key=self._is_aside)
        for node in children:
            if node.children:
                self._cluster(graph, node, region=parent.kind == "parallel")
            else:
                self._state(graph, node)

    def _is_aside(self, node: SceneNode) -> bool:
        return not any(node.state.holds(happy.state.index) for happy in self._happy)

    def _cluster(self, graph: Digraph, node: SceneNode, region: bool) -> None:
        theme, state = self._theme, node.state
        words = [word for word in ("parallel", "final", "terminal") if getattr(state, word)]
        title = f"<B>{html(node.title)}</B>" + "".join(
            rows_of((f"  {word}" for word in words), theme.faint, 10)
        )
        with graph.subgraph(name=f"cluster_{node.id}") as cluster:
            cluster.attr(
                id=node.id,
                label=table([title, *self._notes(node)], "LEFT"),
                labelloc="t",
                margin="12",
            )
            cluster.attr(
                style="rounded,filled,dashed" if region else "rounded,filled",
                fillcolor=theme.group,
                color=self._colour(node, theme.faint),
            )
            self._inside(cluster, node)

    def _state(self, graph: Digraph, node: SceneNode) -> None:
        theme, kind = self._theme, node.kind
        look = {
            "id": node.id,
            "tooltip": " ",
            "shape": "box",
            "style": "rounded,filled",
            "margin": "0.14,0.05",
        }
        look["fillcolor"] = theme.end if kind in ("final", "terminal") else theme.state
        title = [html(line) for line in wrapped(node.title, 24)]
        notes = self._notes(node)
        rows = title + notes
        if kind in ("shallow", "deep"):
            look |= {"shape": "circle", "style": "filled", "margin": "0", "width": "0.35"}
            rows = ["H*" if kind == "deep" else "H"]
        elif kind == "choice":
            look |= {"shape": "diamond", "style": "filled", "margin": "0"}
            rows = rows[1:] if node.state.synthetic else rows
        elif kind == "final":
            look["peripheries"] = "2"
        elif kind == "terminal":
            look["penwidth"] = "2.5"
            rows = [*title, *rows_of(["may rest here"], theme.faint, 9), *notes]
        if node.flags or node.mark:
            look["color"] = self._colour(node, theme.ink)
            if look["color"] == theme.fault:
                look["fillcolor"] = theme.fault_fill
        if node in self._happy:
            look["group"] = self._prefix
        graph.node(node.id, table(rows), **look)

    def _notes(self, node: SceneNode, prefix: str = "") -> list[str]:
        theme, rows = self._theme, []
        for note in node.notes:
            colour = theme.late if note.startswith("late ") else theme.faint
            rows += rows_of(wrapped(prefix + note, 60 if node.children else 40), colour, 10)
        return rows + self._remarks(node)

    def _remarks(self, part: SceneNode | SceneEdge) -> list[str]:
        rows = rows_of((f"! {flag}" for flag in part.flags), self._theme.fault, 10)
        if part.mark:
            rows += rows_of(wrapped(part.mark[1]), self._colour(part, self._theme.ink), 10)
        return [f"<B>{row}</B>" for row in rows]

    def _colour(self, part: SceneNode | SceneEdge, usual: str) -> str:
        theme = self._theme
        if part.flags:
            return theme.fault
        colours = {"bad": theme.fault, "good": theme.send, "faint": theme.faint}
        return colours.get(part.mark[0], usual) if part.mark else usual

    def _hub(self, graph: Digraph, name: str, edges: Sequence[SceneEdge], caption: str) -> None:
        """One arrow, from a list of the states that share it."""
        theme = self._theme
        names = ", ".join(edge.source.title for edge in edges[:24])
        if len(edges) > 24:
            names += f" and {len(edges) - 24} more"
        rows = rows_of([caption], theme.faint, 9) + rows_of(wrapped(names, 26), theme.ink, 10)
        graph.node(
            name,
            table(rows),
            shape="box",
            style="rounded,dotted",
            color=theme.faint,
            margin="0.08,0.04",
            tooltip=" ",
        )
        first = edges[0]
        clip = _clip("lhead", first.target) if first.target is not first.source else {}
        style = self._style(first) | {"class": " ".join(edge.id for edge in edges)}
        graph.edge(name, _anchor(first.target), weight="5", **style, **clip)
        if len(edges) > 1 and not first.target.children:  # beside the states that it speaks of
            graph.edge(_anchor(edges[-2].source), name, style="invis", weight="0")

    def _edge(self, graph: Digraph, edge: SceneEdge, straight: bool) -> None:
        source, target = edge.source, edge.target
        style = self._style(edge) | ({"weight": "10", "penwidth": "1.6"} if straight else {})
        if not target.state.holds(source.state.index):
            style |= _clip("lhead", target)
        graph.edge(_anchor(source, last=True), _anchor(target), **style | _clip("ltail", source))

    def _style(self, edge: SceneEdge) -> dict[str, str]:
        theme = self._theme
        colour = edge.stroke(theme)[1] or theme.ink
        rows = []
        for event, by, guard, actions in edge.labels:
            if event:
                rows += rows_of(wrapped(event), colour, 11)
            details = (by and f"by {by}", guard and f"[{guard}]", actions and f"/ {actions}")
            rows += rows_of(
                (line for text in details if text for line in wrapped(text)), theme.faint, 9
            )
        rows += self._remarks(edge)
        label = table((f"  {row}  " for row in rows), "LEFT", padding=0)
        style = {
            "color": self._colour(edge, colour),
            "style": "dashed" if edge.kind is HandlerKind.LATE else "solid",
            "class": edge.id,
        } | _MARKED.get(edge.mark[0] if edge.mark else "", {})
        return style | {"xlabel" if self._floating else "label": label, "tooltip": " "}


def _anchor(node: SceneNode, last: bool = False) -> str:
    """Arrows join nodes, so one of a frame's nodes stands in for it."""
    if not node.children:
        return node.id
    if node.starts and not last:
        return f"{node.id}i"
    return _anchor(node.children[-1 if last else 0], last)


def _clip(end: str, node: SceneNode) -> dict[str, str]:
    """The arrow ends on the frame, and is long enough to be seen outside it."""
    return {end: f"cluster_{node.id}", "minlen": "2"} if node.children else {}


def _shared(panel: Panel, inward: Sequence[SceneEdge]) -> Iterator[list[SceneEdge]]:
    """The groups of edges that differ only in where they come from."""
    alike: dict[object, list[SceneEdge]] = {}
    straight = set(pairwise(panel.happy))
    for edge in panel.edges:
        if (
            not (edge.flags or edge.mark)
            and edge not in inward
            and (edge.source, edge.target) not in straight
            and any(label.event for label in edge.labels)
        ):
            alike.setdefault((edge.target, edge.kind, tuple(edge.labels)), []).append(edge)
    return (edges for edges in alike.values() if len(edges) >= _SHARED)
