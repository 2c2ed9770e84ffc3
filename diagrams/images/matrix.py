"""The pair matrix as a picture: which state a single move can lead to from which."""

from graphviz import Digraph

from ...spec.analysis.table import Table
from ..scene import Panel, Scene, deferral
from ..text import DrawError, visible
from ..theme import Theme
from .dot import FONT
from .labels import html

MAX_STATES = 60
_NAMED_COLUMNS = 8  # beyond this, columns are numbered


def write(scene: Scene, theme: Theme) -> str:
    graph = Digraph(
        "stateward", graph_attr={"bgcolor": theme.paper, "pad": "0.2", "nodesep": "0.5"}
    )
    for panel in scene.panels:
        graph.node(
            panel.root.id,
            _matrix(panel, theme),
            shape="plain",
            fontname=FONT,
            fontsize="11",
            fontcolor=theme.ink,
        )
    return str(graph.source)


def _matrix(panel: Panel, theme: Theme) -> str:
    table = Table(panel.spec, panel.machine)
    states = [state for state in table.leaves if state.index in panel.nodes]
    if len(states) > MAX_STATES:
        raise DrawError(
            f"a matrix of more than {MAX_STATES} states is not legible; "
            "draw a part with --focus STATE"
        )
    named, legal, forbidden = len(states) <= _NAMED_COLUMNS, 0, 0
    names = [html(visible(state.key)) for state in states]
    heads = names if named else map(str, range(1, len(states) + 1))
    rows = [
        f'<TD ALIGN="RIGHT"><FONT COLOR="{theme.faint}">from ↓  to →</FONT></TD>'
        + "".join(f"<TD>{head}</TD>" for head in heads)
    ]
    for number, (source, name) in enumerate(zip(states, names, strict=True), 1):
        cells = [f'<TD ALIGN="RIGHT">{name}{"" if named else f"  {number}"}</TD>']
        for target in states:
            moves = table.pairs.get((source.index, target.index), ())
            barred = table.is_barred(source.index, target.index)
            events = ", ".join(dict.fromkeys(t.event for t in moves))
            text = events if named or not moves else "●"
            fill = theme.state if moves else theme.paper
            if barred:
                never = "never" if named else "x"
                text = f"! {text}" if moves else never
                fill = theme.fault_fill
            if source is target:
                fill = theme.end
                if named:
                    again = dict.fromkeys(t.event for t in table.returning(source))
                    text = ", ".join((*again, *map(deferral, table.deferred_in(source))))
            words = html(visible(text))
            cells.append(f'<TD BGCOLOR="{fill}" WIDTH="24">{words}</TD>')
            legal += bool(moves) and not barred
            forbidden += bool(moves) and barred
        rows.append("".join(cells))
    total = len(states) * (len(states) - 1)
    title = (
        f"<B>{html(panel.root.title)}</B>: {total} pairs, "
        f"{legal} legal, {total - legal - forbidden} illegal (blank)"
    ) + (f", {forbidden} with a forbidden move (!)" if forbidden else "")
    rows.insert(0, f'<TD BORDER="0" ALIGN="LEFT" COLSPAN="{len(states) + 1}">{title}</TD>')
    body = "".join(f"<TR>{row}</TR>" for row in rows)
    return (
        '<<TABLE BORDER="0" CELLBORDER="1" CELLSPACING="0" '
        f'CELLPADDING="5" COLOR="{theme.faint}">{body}</TABLE>>'
    )
