"""One machine in box-drawing characters. termaid gets a graph, so it parses no user's text."""

import textwrap
from collections import Counter

from termaid.graph import model
from termaid.graph.shapes import NodeShape
from termaid.renderer.draw import render_graph
from termaid.utils import max_line_width

from .notation import captions, title
from .scene import Node, Panel
from .text import wrapped

MAX_STATES, MAX_ARROWS, MAX_COLUMNS = 15, 30, 120
_SHAPES = {"final": NodeShape.SUBROUTINE, "choice": NodeShape.DIAMOND}


class Unreadable(Exception):
    """Boxes would not show the machine faithfully. The text says why."""


def boxes(panel: Panel) -> str:
    states = list(panel.root.walk())
    if len(states) > MAX_STATES or len(panel.edges) > MAX_ARROWS:
        raise Unreadable(f"{len(states)} states and {len(panel.edges)} arrows are too many to draw")
    if any("\\n" in node.title for node in states):  # termaid's line break, which has no escape
        raise Unreadable("a name cannot be written in a box")
    why = ""
    for width, gap in ((24, 4), (14, 4), (14, 6)):
        graph = _graph(panel, width)
        texts = [*(e.label for e in graph.edges), *map(title, states)]
        drawn = render_graph(graph, padding_x=2, gap=gap, max_label_width=MAX_COLUMNS)
        wanted = Counter(line for text in texts for line in text.splitlines())
        if max_line_width(drawn) > MAX_COLUMNS:
            why = f"the boxes need more than {MAX_COLUMNS} columns"
        elif any(drawn.count(line) < count for line, count in wanted.items()):
            why = "some labels do not fit beside their arrows"
        else:
            return textwrap.dedent(drawn).strip("\n")
    raise Unreadable(why)


def _graph(panel: Panel, width: int) -> model.Graph:
    graph = model.Graph()
    _fill(graph, panel.root, None)
    for edge in panel.edges:
        text = "\n".join(line for caption in captions(edge) for line in wrapped(caption, width))
        graph.add_edge(_arrow(edge.source, edge.target, text, edge.kind == "late"))
    return graph


def _fill(graph: model.Graph, node: Node, frame: model.Subgraph | None) -> None:
    members = frame.node_ids if frame else []
    if node.starts and node.kind != "parallel":
        start = f"{node.id}start"
        graph.add_node(model.Node(start, "●", NodeShape.START_STATE))
        members.append(start)
        for target in node.starts:
            graph.add_edge(model.Edge(start, target.id, target_is_subgraph=bool(target.children)))
    for child in node.children:
        if child.children:
            inner = model.Subgraph(child.id, title(child), parent=frame)
            (frame.children if frame else graph.subgraphs).append(inner)
            _fill(graph, child, inner)
        else:
            shape = _SHAPES.get(child.kind, NodeShape.ROUNDED)
            graph.add_node(model.Node(child.id, title(child), shape))
            members.append(child.id)


def _arrow(source: Node, target: Node, text: str, dotted: bool) -> model.Edge:
    return model.Edge(
        source.id,
        target.id,
        text,
        model.EdgeStyle.DOTTED if dotted else model.EdgeStyle.SOLID,
        source_is_subgraph=bool(source.children),
        target_is_subgraph=bool(target.children),
    )
