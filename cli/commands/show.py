"""`stateward show`: the description of each machine, put into words."""

import json
from collections.abc import Iterator

import click

from ...checker.traces.phrases import count
from ...spec.analysis.describe import Data, Description
from ...spec.loading.load import load_all
from ...spec.problems import listing
from ..common import from_option, print_problems
from ..reports.page import Markdown, TerminalPage
from .show_pipeline import blocks, described

MAX_MATRIX = 30
_CELLS = {True: "x", False: ".", None: ""}
_PROMISES = {
    "like": "like {like}",
    "ordered_by": "ordered by {ordered_by}",
    "ties": "with ties",
    "until_ok": "resends until ok",
    "max_delay": "arrives within {max_delay}",
}
_SECOND_OUTCOMES = {
    "applied": "applied again",
    "repeat": "a harmless repeat",
    "deferred": "deferred as a request of its own",
}
_VERDICTS = {
    "moves-on": "it moves on by itself",
    "may-move-on": "it may move on by itself, or stay",
    "rests": "it rests here: this is an end",
    "waits": "it waits for ever: no deadline leads out",
    "stuck": "it is stuck: this is not an end, and no move leads out",
}


@click.command()
@click.argument("file")
@click.option(
    "--format", type=click.Choice(["text", "json", "markdown"]), default="text", show_default=True
)
@from_option
def show(file: str, format: str, from_format: str | None) -> None:
    """List the states, moves and illegal pairs of a machine, or the steps and data of a pipeline.

    For each state it also answers four questions: what can happen, who sends it, what if it
    comes twice, and what if it never comes.
    """
    specs = load_all(file, from_format)
    print_problems(note for spec in specs for note in spec.notes)
    machines = [Description(spec, machine) for spec in specs for machine in spec.machines.values()]
    pipelines = [(spec, spec.pipeline) for spec in specs if spec.pipeline]
    if format == "json":
        more = {"pipelines": [described(*pair) for pair in pipelines]} if pipelines else {}
        click.echo(json.dumps({"version": 1, "machines": [m.data() for m in machines], **more}))
    else:
        page = Markdown() if format == "markdown" else TerminalPage()
        parts = [*(_blocks(page, m) for m in machines), *(blocks(page, *p) for p in pipelines)]
        click.echo("\n\n".join(block for part in parts for block in part))


def _blocks(page: TerminalPage, machine: Description) -> Iterator[str]:
    data = machine.data()
    leaves = [state for state in data["states"] if "questions" in state]
    yield page.heading(1, data["name"])
    if data["description"]:
        yield page.paragraph(" ".join(data["description"].split()))
    start = data["initial"] or "each of its regions"
    counts = f"{count(len(leaves), 'state')} and {count(len(data['moves']), 'move')}"
    yield page.paragraph(f"{counts}. It starts in {start}.")
    if many := data.get("many"):
        origin = "The first request that a new id takes makes one"
        if many["spawned_by"]:
            origin = f"Each is spawned by {listing(many['spawned_by'])}"
        tried = f"the check tries up to {many['checked']}"
        yield page.paragraph(f"It has any number of instances, and {tried}. {origin}.")
    if data["moves"]:
        yield page.heading(2, "Moves")
        rows = [(m["from"], _trigger(m), m["to"], ", ".join(m["senders"])) for m in data["moves"]]
        yield page.table(("from", "event", "to", "by"), rows)
    yield page.heading(2, "Pairs")
    summary = "{total:,} ordered pairs of states: {legal:,} legal, {illegal:,} illegal."
    yield page.paragraph(summary.format(**data["pairs"]))
    if len(leaves) <= MAX_MATRIX:
        numbered = list(enumerate(machine.matrix().items(), 1))
        cells = [(f"{n} {path}", *map(_CELLS.__getitem__, row)) for n, (path, row) in numbered]
        yield page.table(("from, to (x is legal)", *(str(n) for n, _ in numbered)), cells)
    yield page.heading(2, "States")
    for state in leaves:
        yield _questions(page, state)


def _questions(page: TerminalPage, state: Data) -> str:
    questions, never = state["questions"], state["questions"]["if_never"]
    ends = "".join(f" ({end})" for end in ("final", "terminal") if state[end])
    answers = [
        ("What can happen?", [_happening(t) for t in questions["can_happen"]] or ["nothing"]),
        ("Who sends it?", [_sender(sender) for sender in questions["who_sends"]]),
        ("What if twice?", [_twice(copy) for copy in questions["if_twice"]]),
        ("What if never?", [_VERDICTS[never["verdict"]], *map(_happening, never["through"])]),
    ]
    return page.section(state["path"] + ends, answers)


def _trigger(t: Data) -> str:
    words = [t["kind"], t["event"]] if t["kind"] in ("late", "defer", "ignore") else [t["event"]]
    if "echoes" in t:
        echoes = (f"{field} echoes {variable}" for field, variable in t["echoes"].items())
        words.append(f"({', '.join(echoes)})")
    words += [f"{key} {' '.join(t[key].split())}" for key in ("within", "when") if t[key]]
    return " ".join(words)


def _effects(effect: Data) -> str:
    verbs = {"to": " ->", "spawns": ", spawn", "actions": ", do", "replies": ", answer"}
    return "".join(f"{verb} {', '.join(effect[k])}" for k, verb in verbs.items() if effect.get(k))


def _happening(t: Data) -> str:
    return _trigger(t) + _effects(t)


def _sender(sender: Data) -> str:
    faults = ", ".join(filter(None, [sender["kind"], *(sender["delivery"] or ())]))
    promises = [words.format_map(sender) for key, words in _PROMISES.items() if key in sender]
    traits = "; ".join(filter(None, [faults, ", ".join(promises)]))
    name = f"{sender['sender']} ({traits})" if traits else sender["sender"]
    return f"{name}: {', '.join(sender['events'])}"


def _twice(copy: Data) -> str:
    keyed = any(answer["replayed"] for answer in copy["answers"])
    answers = [_second(answer, keyed) for answer in copy["answers"]]
    if not copy["complete"]:
        answers.append("other answers: there are too many guards to try all")
    return f"{copy['event']} by {copy['sender']}: " + "; or ".join(dict.fromkeys(answers))


def _second(answer: Data, keyed: bool) -> str:
    if answer["replayed"]:
        return "its key gets the first answer again"
    outcome = _SECOND_OUTCOMES.get(answer["outcome"], answer["outcome"])
    where = ", ".join(answer["first_led_to"])
    how = "under a new key, " if keyed else ""
    return f"{how}{outcome} in {where}{_effects(answer)}"
