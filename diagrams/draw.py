"""`stateward.draw`: chooses the writer for a format."""

from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import Any, Literal, overload

from ..checker.check import check, parse_faults
from ..checker.report import Finding
from ..spec.loading.load import Source, load_all
from ..spec.model.definition import Spec
from ..spec.problems import suggest
from .flowchart import flowcharts
from .formats import FORMATS, IMAGES
from .images import dot
from .images import matrix as matrices
from .images.render import TOO_LARGE, render
from .notations import flowchart_text
from .scene import Scene, scene
from .text import DrawError
from .theme import THEMES, Theme

MAX_STATES, MAX_MOVES = 500, 1000  # for Graphviz
_WRITERS = {"mermaid": "mermaid", "plantuml": "plantuml", "text": "terminal"}


class _UnsaidTheme(str):
    """Pictures are light, and a page follows its reader's system."""


_UNSAID = _UnsaidTheme("light")


@overload
def draw(
    spec: Source | Sequence[Source], format: Literal["png", "pdf"], **options: object
) -> bytes: ...
@overload
def draw(
    spec: Source | Sequence[Source],
    format: Literal["svg", "dot", "mermaid", "plantuml", "text", "html"] = "svg",
    **options: object,
) -> str: ...
@overload
def draw(spec: Source | Sequence[Source], format: str, **options: object) -> str | bytes: ...
def draw(  # type: ignore[misc]
    spec: Source | Sequence[Source],
    format: str = "svg",
    *,
    terse: bool = False,
    theme: str = _UNSAID,
    focus: str | None = None,
    depth: int = 1,
    matrix: bool = False,
    findings: bool = False,
    trace: int | None = None,
    assume: Iterable[str] | str = (),
) -> str | bytes:
    """A picture of one definition or of a list of them: bytes for PNG and PDF, otherwise text.

    `findings` marks what `check` finds under `assume`, and `trace` draws the counterexample of
    the finding with that number. Raises ValueError if the picture cannot be made.
    """
    for what, given, known in (("format", format, FORMATS), ("theme", theme, THEMES)):
        if given not in known:
            raise DrawError(f"there is no {what} `{given}`; {suggest(given, known)}")
    colours = THEMES[theme]
    if (matrix or trace is not None) and format not in (*IMAGES, "dot"):
        raise DrawError(
            f"a {'matrix' if matrix else 'trace'} is drawn as svg, "
            "png, pdf or dot, and is part of the html page"
        )
    sources: Any = spec if isinstance(spec, list | tuple) else [spec]
    specs = [one for source in sources for one in load_all(source)]
    asked = {
        "--focus": focus is not None,
        "--matrix": matrix,
        "--trace": trace is not None,
        "--assume": assume,
    }
    _refuse_for_pipelines(specs, format, [option for option, given in asked.items() if given])

    def showing(found: Sequence[tuple[Spec, Finding]]) -> Scene:
        machines = scene(specs, terse=terse, focus=focus, depth=depth, found=found)
        return machines._replace(charts=flowcharts([] if focus or matrix else specs, terse, found))

    picture = showing([])
    if format in (*IMAGES, "html") and not matrix and trace is None:
        _refuse_if_large(picture)
    wanted = findings or trace is not None or format == "html"
    faults = assume if isinstance(assume, str) else list(assume)
    reports = [(one, check(one, assume=faults)) for one in specs if wanted]
    found = [(one, finding) for one, report in reports for finding in report.findings]
    if found:
        picture = showing(found)
    if trace is not None:
        from .images import sequence

        traced = [str(n) for n, (_, finding) in enumerate(found, 1) if finding.run]
        if str(trace) not in traced:
            raise DrawError(
                f"finding {trace} has no trace; "
                + (f"these have one: {', '.join(traced)}" if traced else "none has")
            )
        return _laid_out(sequence.write(*found[trace - 1], colours), format, placed=True)
    if format == "html":
        from . import page

        return page.write(
            picture, reports, parse_faults(faults), None if theme is _UNSAID else theme
        )
    return _written(picture, format, colours, matrix)


def picture_of(picture: Scene, format: str, theme: str) -> str | bytes:
    if format == "html":
        raise DrawError("this picture has no html page; choose svg, png, pdf or mermaid")
    if format in IMAGES:
        _refuse_if_large(picture)
    return _written(picture, format, THEMES[theme], False)


def _written(picture: Scene, format: str, theme: Theme, matrix: bool) -> str | bytes:
    if format in _WRITERS:
        writer = import_module(f".notations.{_WRITERS[format]}", __package__)
        machines = [writer.write(picture, theme)] if picture.panels else []
        charts = (getattr(flowchart_text, format)(chart, theme) for chart in picture.charts)
        return "\n".join([*machines, *charts])
    return _laid_out((matrices if matrix else dot).write(picture, theme), format)


def _laid_out(source: str, format: str, placed: bool = False) -> str | bytes:
    if format == "dot":
        return source
    image = render(source, format, placed=placed)
    return image.decode() if format == "svg" else image


def _refuse_for_pipelines(specs: Sequence[Spec], format: str, options: Sequence[str]) -> None:
    pipelines = [spec.name for spec in specs if spec.pipeline]
    if pipelines and options and len(pipelines) == len(specs):
        raise DrawError(
            f"{options[0]} is for state machines, and `{pipelines[0]}` is a pipeline; leave it out"
        )
    if pipelines and format == "mermaid" and len(specs) > 1:
        raise DrawError(
            f"the pipeline `{pipelines[0]}` needs a Mermaid diagram of its own; "
            "draw it alone, or use another format"
        )


def _refuse_if_large(picture: Scene) -> None:
    steps = sum(len(band.boxes) for chart in picture.charts for band in chart.bands)
    if steps > MAX_STATES:
        raise DrawError(
            f"{steps:,} steps are more than Graphviz can lay out ({MAX_STATES:,}); "
            "use --format text or mermaid"
        )
    states = sum(len(panel.nodes) - 1 for panel in picture.panels)
    moves = sum(len(panel.edges) for panel in picture.panels)
    if states > MAX_STATES or moves > MAX_MOVES:
        size = f"{states:,} states and {moves:,} moves"
        raise DrawError(
            f"{size} are more than Graphviz can lay out "
            f"({MAX_STATES:,} and {MAX_MOVES:,}); {TOO_LARGE}"
        )
