"""One HTML page that needs nothing else: the diagram, the findings and their traces."""

import json
import re
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import sha256
from html import escape
from importlib.resources import files
from pathlib import PurePath

from ...checker.report import Repair, Report
from ...checker.traces.phrases import count, coverage, extent
from ...spec.model.definition import Fault, Spec
from ...spec.problems import StopError
from ..images import dot, sequence
from ..images.render import render
from ..scene import Scene
from ..theme import THEMES
from . import pairs
from .frames import Frames, sandbox
from .words import explanation, prose, text

Reports = Sequence[tuple[Spec, Report]]

_MOST_SEQUENCES = 20  # each is a run of Graphviz
_LIGHT = THEMES["light"]
_SCRIPTS = ("view.js", "sandbox.js", "player.js")
_STAGE = """<div id="stage-home"><section id="stage" aria-label="Diagram"><div class="bar">
<button id="in" aria-label="Zoom in">+</button>
<button id="out" aria-label="Zoom out">&minus;</button>
<button id="fit">Fit</button><small>Drag to pan; pinch, Ctrl+wheel, + or &minus; to zoom</small>
</div><div id="diagram" tabindex="0" role="img" aria-label="{} diagram">{}</div>
<div id="player" hidden><div class="bar"><button id="back">&larr; Back</button>
<button id="next">Next &rarr;</button><b id="position"></b><span id="title"></span></div>
<dl aria-live="polite"><dt>Step</dt><dd id="step"></dd><dt>Time</dt><dd id="time"></dd>
<dt>State</dt><dd id="states"></dd><dt>In flight</dt><dd id="flying"></dd></dl>
</div></section></div>"""
_SANDBOX = """<details name="section" id="sandbox-{}"{}><summary><b>Sandbox: {}</b>
send events, delay, repeat or lose them, and let deadlines fire</summary><div class="slot"></div>
<p{}><label>Given <select>{}</select></label></p><div class="choices" tabindex="-1"></div>
<p class="note">A message waits in flight until you deliver it. Only a sender that is declared
<code>late</code>, <code>twice</code> or <code>lost</code> has those faults, unless the page is
drawn with <code>--assume</code>.</p><div class="row"><button class="again">Start again</button>
<button class="copy">Copy as a script</button><small>for <code>stateward run</code></small></div>
<pre class="script"></pre></details>"""
_LEGEND = """<details><summary>How to read the diagram</summary><div class="legend">
<i></i><span>a state. The dot points to the first</span>
<i class="final"></i><span>a final state</span>
<i class="terminal"></i><span>a state in which it may stay for good</span>
<i class="flagged"></i><span>a state with a finding</span>
<i class="current"></i><span>active after this step</span>
<i class="turning"></i><span>it has just refused the message</span>
<i class="line"></i><span>a move: event, sender, [guard], / actions</span>
<i class="line after"></i><span>a deadline</span>
<i class="line late"></i><span>a handler for a message that comes late</span>
<i class="line send"></i><span>messages between machines</span>
<i class="line last"></i><span>the move that this step took</span></div>
<p>The arrow keys step, and with Shift they pan.</p></details>"""


def write(
    scene: Scene, reports: Reports, assume: frozenset[Fault] = frozenset(), theme: str | None = None
) -> str:
    """With no `theme`, it follows the reader's system."""
    assets = files(__package__)
    style = _colours(theme) + (assets / "page.css").read_text("utf-8")
    script = '"use strict";\n' + "".join((assets / name).read_text("utf-8") for name in _SCRIPTS)
    policy = f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}"
    policy += "; base-uri 'none'; form-action 'none'"
    title = text(", ".join(spec.name for spec, _ in reports))
    frames = {spec: Frames(scene, spec) for spec, _ in reports}
    picture = _svg(dot.write(scene._replace(findings=()), _LIGHT))
    parts = [
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title} - stateward</title><style>{style}</style></head><body><main>",
        _STAGE.format("State" if scene.panels else "Pipeline", picture),
        f'<div id="report"><h1>{title}</h1>',
        *(_verdict(spec, report) for spec, report in reports),
        _LEGEND if scene.panels else "",
        *_findings(frames, reports),
        *_sandboxes(frames, reports, assume),
        f"<h2>Pairs of states</h2>{pairs.KEY}" if scene.panels else "",
        *map(pairs.write, scene.panels),
        f"</div></main><script>{script}</script></body></html>\n",
    ]
    return "\n".join(parts)


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


def _colours(chosen: str | None) -> str:
    """Pictures are drawn once, in the light theme, and each of their colours becomes a variable."""
    light, dark = (
        f"color-scheme:{theme};"
        + "".join(f"--{n}:{c};" for n, c in THEMES[theme]._asdict().items())
        for theme in (chosen or "light", chosen or "dark")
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
    lines = list(coverage(report, verdict == "failed"))
    drawn = sum(state.is_leaf for machine in spec.machines.values() for state in machine.states)
    if report.states > drawn > 0:
        lines.insert(
            0,
            f"the picture has {count(drawn, 'state')}; the check counts each combination of "
            "them with the data and the messages on their way",
        )
    notes = "".join(f"<li>{prose(line)}</li>" for line in lines)
    summary = text(f"{spec.name}: {', '.join(tally)}")
    return f'<div class="verdict {verdict}"><b>{verdict}</b> {summary}<ul>{notes}</ul></div>'


def _findings(frames: Mapping[Spec, Frames], reports: Reports) -> Iterator[str]:
    found = [(spec, finding) for spec, report in reports for finding in report.findings]
    yield "<h2>Findings</h2>" if found else ""
    traces = 0
    for number, (spec, finding) in enumerate(found, 1):
        position = finding.position
        place = PurePath(position.file).name + (f":{position.line}" if position.line else "")
        data = _data("trace", frames[spec].of_trace(finding)) if finding.run else ""
        yield f'<details name="section" id="finding-{number}" class="{finding.severity}"{data}>'
        yield f"<summary><b>{number}. {finding.severity}[{finding.code}]</b> "
        yield f'{prose(finding.message)}</summary><div class="slot"></div>'
        yield f"<p><code>{text(place)}</code></p>"
        if finding.run:
            traces += 1
            if traces <= _MOST_SEQUENCES:
                picture = sequence.write(spec, finding, _LIGHT, captioned=False)
                yield f"<figure>{_svg(picture, True)}</figure>"
            else:
                yield f"<p>For its picture: <code>stateward draw --trace {number}</code></p>"
        yield from _paragraphs("Why", map(prose, finding.causes))
        yield from _paragraphs("Help", map(_repair, finding.repairs))
        yield f"{explanation(finding.code)}</details>"


def _paragraphs(lead: str, parts: Iterable[str]) -> Iterator[str]:
    for number, part in enumerate(parts):
        yield f"<div><p>{'' if number else f'<b>{lead}:</b> '}{part}</div>"


def _repair(repair: Repair) -> str:
    snippet = "\n".join(map(text, repair.snippet.split("\n")))
    return prose(repair.advice) + (f"<pre>{snippet}</pre>" if snippet else "")


def _sandboxes(
    frames: Mapping[Spec, Frames], reports: Reports, assume: frozenset[Fault]
) -> Iterator[str]:
    found = [(spec, finding) for spec, report in reports for finding in report.findings]
    for number, spec in enumerate((spec for spec, _ in reports if spec.machines), 1):
        yield "<h2>Try it yourself</h2>" if number == 1 else ""
        numbers = {f.identity: n for n, (owner, f) in enumerate(found, 1) if owner is spec}
        try:
            graph = sandbox(frames[spec], spec, assume, numbers)
        except StopError as error:
            yield f"<p>There is no sandbox for {text(spec.name)}: {prose(str(error))}</p>"
            continue
        seeds = (
            f'<option value="{n}">{escape(seed["text"])}</option>'
            for n, seed in enumerate(graph["seeds"])
        )
        given = "" if graph["seeds"][0]["text"] else " hidden"
        yield _SANDBOX.format(number, _data("graph", graph), text(spec.name), given, "".join(seeds))


def _data(name: str, value: object) -> str:
    """Quotes are most of JSON, so the attribute stands between the other kind."""
    source = escape(json.dumps(value, separators=(",", ":")), quote=False)
    return f" data-{name}='" + source.replace("'", "&#39;") + "'"
