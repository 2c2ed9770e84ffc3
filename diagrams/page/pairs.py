"""The table of pairs: from which state one move can lead to which."""

from ...spec.analysis.table import Table
from ...spec.model.definition import State
from ..scene import Panel, deferral
from .words import text

_MOST_STATES = 30
KEY = """<p class="key"><span class="legal">event</span> These moves lead from the row's state to
the column's. <span class="none">&nbsp;</span> No move does.
<span class="barred">never</span> No move does, and <code>illegal</code> says that none may.
<span class="forbidden">! event</span> A move does, though <code>illegal</code> forbids it.
<span class="same">event</span> What enters the same state again, or is deferred in it.</p>"""


def write(panel: Panel) -> str:
    table = Table(panel.spec, panel.machine)
    states = [state for state in table.leaves if state.index in panel.nodes]
    total = len(table.leaves) * (len(table.leaves) - 1)
    forbidden = sum(table.is_barred(*pair) for pair in table.pairs)
    legal, none = len(table.pairs) - forbidden, total - len(table.pairs)
    counts = f"{total:,} pairs, {legal:,} legal, {none:,} with no move"
    if forbidden:
        counts += f', <b class="error">{forbidden:,} with a forbidden move</b>'
    heading = f"<p>{text(panel.root.title)}: {counts}</p>"
    if len(states) > _MOST_STATES:
        return heading
    heads = "".join(f'<th scope="col">{text(state.key)}</th>' for state in states)
    rows = [f'<tr><th scope="row">from ↓ to →</th>{heads}</tr>']
    for source in states:
        cells = "".join(_cell(table, source, target) for target in states)
        rows.append(f'<tr><th scope="row">{text(source.key)}</th>{cells}</tr>')
    return f'{heading}<div class="matrix" tabindex="0"><table>{"".join(rows)}</table></div>'


def _cell(table: Table, source: State, target: State) -> str:
    is_same, is_barred = source is target, table.is_barred(source.index, target.index)
    moves = (
        table.returning(source) if is_same else table.pairs.get((source.index, target.index), [])
    )
    events = list(dict.fromkeys(t.event for t in moves))
    if is_barred:
        kind, words = ("forbidden", f"! {', '.join(events)}") if moves else ("barred", "never")
    elif is_same:
        kind, words = "same", ", ".join((*events, *map(deferral, table.deferred_in(source))))
    else:
        kind, words = "legal" if moves else "none", ", ".join(events)
    return f'<td class="{kind}">{text(words)}</td>'
