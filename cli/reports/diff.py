"""A comparison as terminal text, as Markdown for a pull request, and as a picture."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import click

from ...checker.traces.phrases import count, effect_of
from ...diff.change import ACCEPTED, ADDED, BREAKING, WARNING, Change, Diff
from ...spec.model.definition import Spec
from ...spec.printing import show_value
from ...spec.problems import LoadError, Position, Problem, listing
from ...spec.writers.yaml import flow
from ..common import plain
from .check_text import trace_lines
from .page import Markdown, escape

_MOST_IN_MARKDOWN = 30  # changes of each kind, or states in its picture: a comment has a limit


def as_text(diff: Diff) -> str:
    lines = []
    for change in diff.grave:
        colour = "red" if change.kind == BREAKING else "yellow"
        title = click.style(f"{change.kind}[{change.code}]", colour, bold=True)
        lines += [title + plain(f": {_message(diff, change)}"), *map(plain, _details(change)), ""]
    if others := diff.changes[len(diff.grave) :]:
        lines += [*(plain(f"{c.kind}: {_message(diff, c)}") for c in others), ""]
    if diff.grave:
        first = diff.grave[0]
        entry = flow({"code": first.code, "subject": first.subject, "because": "THE REASON"})
        lines += [plain(f"to accept one that is intended, add to the new `allow`: {entry}"), ""]
    return "\n".join([*lines, _summary(diff)])


def as_markdown(diff: Diff, new: Sequence[Spec]) -> str:
    page = Markdown()
    blocks = [page.heading(3, f"{listing([spec.name for spec in new])}: {_summary(diff)}")]
    for change in diff.grave[:_MOST_IN_MARKDOWN]:
        warning = " (warning)" * (change.kind == WARNING)
        blocks.append(f"**{change.code}**{warning}: {_with_code(_message(diff, change))}")
        blocks.append(_fenced("text", "\n".join(plain(line[2:]) for line in _details(change))))
    others = diff.changes[len(diff.grave) :]
    items = [f"- {c.kind}: {_with_code(_message(diff, c))}" for c in others[:_MOST_IN_MARKDOWN]]
    if items:
        blocks.append("\n".join(items))
    if hidden := len(diff.grave[_MOST_IN_MARKDOWN:] + others[_MOST_IN_MARKDOWN:]):
        blocks.append(f"And {hidden:,} more; run `stateward diff` for all.")
    states = sum(len(machine.states) for machine in new[0].machines.values())
    if diff.changes and len(new) == 1 and 0 < states <= _MOST_IN_MARKDOWN:
        blocks.append(_fenced("mermaid", str(picture(diff, new, "mermaid")).rstrip()))
    return "\n\n".join(blocks)


def picture(diff: Diff, new: Sequence[Spec], format: str) -> str | bytes:
    from ...diagrams.marks import Mark, marked

    moves: dict[tuple[str, str, str], Mark] = {}
    states: dict[tuple[str, str], Mark] = {}
    for change in reversed(diff.changes):  # the gravest last, so that it stays
        style = {BREAKING: "bad", ADDED: "good"}.get(change.kind, "plain")
        gone = change.kind in (BREAKING, ACCEPTED) or change.code.endswith("removed")
        for source, target in change.moves:
            key, word = (change.machine, source, target), "removed" if gone else change.kind
            earlier = f", {moves[key].text}" if key in moves else ""
            moves[key] = Mark(style, f"{word}: {change.subject}{earlier}")
        if not change.moves and change.code != "machine-removed":
            of_state = change.code.startswith("state-")
            text = (
                change.code.removeprefix("state-")
                if of_state
                else f"{change.code}: {change.subject}"
            )
            states |= {(change.machine, path): Mark(style, text) for path in change.states}
    changed = {change.machine for change in diff.changes}
    spec = next((spec for spec in new if changed.intersection(spec.machines)), new[0])
    try:
        if spec.pipeline:
            raise ValueError("the changes of a pipeline are not drawn")
        return marked(spec, format, moves, states)
    except ValueError as error:
        raise LoadError(Problem("cannot-draw", str(error), Position(""))) from None


def _message(diff: Diff, change: Change) -> str:
    several = any(other.machine != change.machine for other in diff.changes[:200])
    message = f"{change.machine}: {change.message}" if several else change.message
    if change.live is not None and change.kind not in (BREAKING, WARNING):
        message += f" ({_live(change)})"
    return f"{message}, because: {change.because}" if change.because else message


def _details(change: Change) -> Iterator[str]:
    yield f"  --> {change.position}"
    if history := change.history:
        if history.inputs:
            given = (f"{name} = {show_value(value)}" for name, value in history.inputs)
            yield f"  given {', '.join(given)}"
        yield from trace_lines(history.steps, False)
        if history.now and history.now != history.steps[-1]:
            sooner = history.now.event != history.steps[-1].event
            when = f"after {history.now.event}, " if sooner else ""
            yield f"  now: {when}{effect_of(history.now, False)}"
        if history.deployed:
            yield f"  for an instance that made {count(history.deployed, 'step')} before the change"
    if len(change.states) > 1:
        yield f"  in: {listing(list(change.states), 20)}"
    if change.live is not None:
        yield f"  {_live(change)}"


def _live(change: Change) -> str:
    return f"{count(change.live or 0, 'stored instance')} affected"


def _summary(diff: Diff) -> str:
    counts = Counter(change.kind for change in diff.changes)
    words = ", ".join(count(n, k) if k == WARNING else f"{n:,} {k}" for k, n in counts.items())
    if not diff.complete:
        return f"incomplete, so more may break (raise --max-states): {words or 'no change found'}"
    if not words:
        return "no difference"
    return words if diff.grave or ACCEPTED in counts else f"nothing breaks: {words}"


def _with_code(message: str) -> str:
    """Names stay in backticks, and all else is escaped."""
    parts = plain(message).split("`")
    if len(parts) % 2 == 0 or not all(part.strip() for part in parts[1::2]):
        parts = [message]
    escaped = map(escape, parts)
    return "".join(
        f"`{p}`" if n % 2 else e for n, (p, e) in enumerate(zip(parts, escaped, strict=True))
    )


def _fenced(language: str, text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
