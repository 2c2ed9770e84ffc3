"""One HTML page that needs nothing else: the diagram, the findings and their traces."""

import json
import re
from base64 import b64encode
from collections import Counter
from collections.abc import Iterator, Sequence
from hashlib import sha256
from html import escape
from importlib.resources import files
from pathlib import PurePath

from ..checker.report import Finding, Report
from ..checker.traces.phrases import count, coverage, extent, in_one_line
from ..spec.analysis.table import Table
from ..spec.model.definition import Spec
from .flights import flights
from .images import dot, sequence
from .images.render import render
from .scene import Panel, Scene, deferral
from .text import visible
from .theme import THEMES

_MOST_SEQUENCES = 20  # each is a run of Graphviz
_MOST_STATES = 30  # in a matrix
_LIGHT = THEMES["light"]
_STAGE = """<section id="stage" aria-label="Diagram"><div class="bar">
<button id="in" aria-label="Zoom in">+</button>
<button id="out" aria-label="Zoom out">&minus;</button>
<button id="fit">Fit</button><small>Drag or Shift+arrows to pan; wheel, + or &minus; to zoom</small>
</div><div id="diagram" tabindex="0" role="img" aria-label="{} diagram">{}</div>
<div id="player" hidden><div class="bar"><button id="back">&larr; Back</button>
<button id="next">Next &rarr;</button><b id="position"></b><small>or the arrow keys</small></div>
<dl aria-live="polite"><dt>Step</dt><dd id="step"></dd><dt>State</dt><dd id="states"></dd>
<dt>In flight</dt><dd id="flying"></dd></dl></div></section>"""


def write(scene: Scene, reports: Sequence[tuple[Spec, Report]]) -> str:
    assets = files(__package__)
    style = _colours() + (assets / "page.css").read_text("utf-8")
    script = (assets / "page.js").read_text("utf-8")
    policy = f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}"
    policy += "; base-uri 'none'; form-action 'none'"
    title = _text(", ".join(spec.name for spec, _ in reports))
    parts = [
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title} - stateward</title><style>{style}</style></head><body><main>",
        _STAGE.format("State" if scene.panels else "Pipeline", _svg(dot.write(scene, _LIGHT))),
        f'<div id="report"><h1>{title}</h1>',
        *(_verdict(spec, report) for spec, report in reports),
        *_findings(scene, reports),
        "<h2>Pairs of states</h2>" if scene.panels else "",
        *map(_matrix, scene.panels),
        f"</div></main><script>{script}</script></body></html>\n",
    ]
    return "\n".join(parts)


def _text(text: str) -> str:
    return escape(visible(text))


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


def _colours() -> str:
    """Pictures are drawn once, in the light theme, and each of their colours becomes a variable."""
    light, dark = (
        "".join(f"--{name}:{colour};" for name, colour in THEMES[theme]._asdict().items())
        for theme in ("light", "dark")
    )
    rules = "".join(
        f'[{paint}="{colour}"]{{{paint}:var(--{name})}}'
        for name, colour in _LIGHT._asdict().items()
        for paint in ("fill", "stroke")
    )
    return f":root{{{light}}}@media(prefers-color-scheme:dark){{:root{{{dark}}}}}{rules}\n"


def _svg(source: str, placed: bool = False) -> str:
    """Without Graphviz's tooltips, and without its own ids, which repeat between pictures."""
    svg = render(source, "svg", placed=placed).decode()
    return re.sub(r'<title>.*?</title>| id="(?!m\d)[^"]*"', "", svg[svg.index("<svg") :])


def _verdict(spec: Spec, report: Report) -> str:
    counts = Counter(finding.severity for finding in report.findings)
    verdict = "failed" if counts["error"] else "ok" if report.ok else "incomplete"
    tally = [count(counts[kind], kind) for kind in ("error", "warning") if counts[kind]]
    if report.allowed:
        tally.append(f"{count(report.allowed, 'finding')} allowed")
    tally.append(extent(report))
    notes = "".join(f"<li>{_text(line)}</li>" for line in coverage(report, verdict == "failed"))
    summary = _text(f"{spec.name}: {', '.join(tally)}")
    return f'<div class="verdict {verdict}"><b>{verdict}</b> {summary}<ul>{notes}</ul></div>'


def _findings(scene: Scene, reports: Sequence[tuple[Spec, Report]]) -> Iterator[str]:
    found = [(spec, finding) for spec, report in reports for finding in report.findings]
    yield "<h2>Findings</h2>" if found else ""
    traces = 0
    for number, (spec, finding) in enumerate(found, 1):
        position = finding.position
        place = PurePath(position.file).name + (f":{position.line}" if position.line else "")
        data = f' data-trace="{escape(_trace(scene, spec, finding))}"' if finding.run else ""
        yield f'<details name="finding" class="{finding.severity}"{data}><summary>'
        yield f"<b>{number}. {finding.severity}[{finding.code}]</b> {_text(finding.message)}"
        yield f"</summary><p><code>{_text(place)}</code></p>"
        if finding.run:
            traces += 1
            if traces <= _MOST_SEQUENCES:
                yield f"<figure>{_svg(sequence.write(spec, finding, _LIGHT), True)}</figure>"
            else:
                yield f"<p>For its picture: <code>stateward draw --trace {number}</code></p>"
        yield from (f"<p><b>Why:</b> {_text(cause)}</p>" for cause in finding.causes)
        for repair in finding.repairs:
            yield f"<p><b>Help:</b> {_text(repair.advice)}</p>"
            if repair.snippet:
                yield "<pre>" + "\n".join(map(_text, repair.snippet.split("\n"))) + "</pre>"
        yield "</details>"


def _trace(scene: Scene, spec: Spec, finding: Finding) -> str:
    """What page.js steps through. A step names the machines that it changes, and step 0 all."""
    panels = {panel.machine.name: panel for panel in scene.panels if panel.spec is spec}

    def active(name: str, keys: tuple[str, ...]) -> dict[str, object]:
        machine = spec.machine_at(name)
        nodes = panels[machine.name].nodes.values() if machine.name in panels else ()
        inner = [s.index for s in machine.states[1:] if s.key in keys]
        ids = [n.id for n in nodes if n.state.index and any(map(n.state.holds, inner))]
        return {"machine": visible(name), "states": visible(", ".join(keys)), "ids": ids}

    start = finding.run.start if finding.run else ()
    steps = [{"text": "the start", "moves": [active(*entry) for entry in start]}]
    texts = in_one_line(finding.trace, spec.is_system, finding.code == "stale-applied")
    for step, text in zip(finding.trace, texts, strict=True):
        moves = [active(step.machine, step.target)] if step.source else []
        steps.append({"text": visible(text), "moves": moves})
    messages = [
        {"text": visible(f"{f.label} ({f.sender} → {f.machine})"), "sent": f.sent, "ended": f.ended}
        for f in flights(spec, finding.trace)
        if f.ended != f.sent
    ]
    return json.dumps({"steps": steps, "messages": messages}, separators=(",", ":"))


def _matrix(panel: Panel) -> str:
    table = Table(panel.spec, panel.machine)
    states = [state for state in table.leaves if state.index in panel.nodes]
    total, legal = len(table.leaves) * (len(table.leaves) - 1), len(table.pairs)
    counts = (
        f"{_text(panel.root.title)}: {total:,} pairs, {legal:,} legal, {total - legal:,} illegal"
    )
    if len(states) > _MOST_STATES:
        return f"<p>{counts}</p>"
    heads = "".join(f'<th scope="col">{_text(state.key)}</th>' for state in states)
    rows = [f"<tr><td>from ↓ to →</td>{heads}</tr>"]
    for source in states:
        cells = ""
        for target in states:
            moves = table.pairs.get((source.index, target.index), ())
            events = _text(", ".join(dict.fromkeys(t.event or t.kind for t in moves)))
            if source is target:
                events = _text(", ".join(map(deferral, table.deferred_in(source))))
            kind = "same" if source is target else "legal" if moves else "illegal"
            cells += f'<td class="{kind}">{events}</td>'
        rows.append(f'<tr><th scope="row">{_text(source.key)}</th>{cells}</tr>')
    body = "".join(rows)
    return f'<p>{counts} (blank)</p><div class="matrix" tabindex="0"><table>{body}</table></div>'
