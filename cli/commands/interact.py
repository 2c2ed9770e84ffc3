"""`stateward run` as a dialogue."""

import sys
from contextlib import suppress
from importlib import import_module

import click

from ...executor.offers import DEFERRED
from ...executor.play import Player, Reply
from ...executor.results import DeferredRequest
from ...executor.session import COMMANDS, Session, SessionView, SlipError
from ...executor.workers import as_typed
from ...spec.model.definition import ANYONE, Spec
from ...spec.model.durations import format_duration
from ...spec.model.script import Line, Script
from ...spec.semantics.requests import told
from ..common import brief_states, plain
from ..reports.page import TerminalPage


def interact(player: Player, script: Script | None) -> None:
    """Play `script`, if there is one, then take commands until the input ends."""
    if sys.stdin.isatty():
        with suppress(ImportError):
            import_module("readline")  # gives `input` line editing
    session = Session(player, _ask, _tell)
    _tell(f"{player.spec.name}: type a number or an event, or again, wait, history, help or quit")
    try:
        replies: list[Reply] | None = session.begin(script)
        while replies is not None:
            for reply in (*replies, *session.overdue()):
                _show_reply(player, reply)
            _show_view(player.spec, session.view())
            replies = _next(session)
    except EOFError:
        click.echo()


def _next(session: Session) -> list[Reply] | None:
    """Take commands until one calls for a new view. None: quit."""
    player = session.player
    while (text := _ask("> ")) not in ("quit", "exit", "q"):
        if text in ("help", "?"):
            click.echo(TerminalPage().table((), list(COMMANDS.items())))
        elif text == "history":
            _show_history(player)
        else:
            try:
                return [session.enter(text)] if text else []
            except SlipError as slip:
                _tell(str(slip))
    return None


def _ask(question: str) -> str:
    answer = input(plain(question))
    if not sys.stdin.isatty():  # so that the output still reads as a dialogue
        click.echo(plain(answer))
    return answer.strip()


def _tell(text: str) -> None:
    click.echo(plain(text))


def numbered_title(spec: Spec, request: Line | DeferredRequest) -> str:
    """`lapsed by billing, created 7`"""
    title = Line(event=request.event, by=request.by).title
    if (field := spec.ordered_by(request.by)) and field in request.payload:
        return f"{title}, {field} {request.payload[field]!s:.40}"
    return title


def _show_reply(player: Player, reply: Reply) -> None:
    line, what = reply.line, "taken up from the store" if player.resumed else "created"
    if line and line.event is not None:
        tokens = f" ({', '.join(line.tokens)})" if line.tokens else ""
        outcome = told(reply.outcome or "", reply.replayed)
        what = f"{numbered_title(player.spec, line)}{tokens}: {outcome}"
    elif line:
        what = "time passes"
    actions = f"runs {', '.join(reply.actions)}" if reply.actions else ""
    text = plain("; ".join(filter(None, (what, actions, reply.detail))))
    click.secho(text, fg="green" if reply.ok else "red")
    for again in reply.recalled:
        what = f"  then the deferred {numbered_title(player.spec, again)}: {again.outcome}"
        text = plain("; ".join(filter(None, (what, again.detail))))
        click.secho(text, fg="green" if again.outcome.ok else "red")


def _show_view(spec: Spec, view: SessionView) -> None:
    head = f"at {_time(view.at)} in {brief_states(view.state, ', ') or 'no state yet'}"
    if view.deadline is not None:
        head += f"; next deadline in {_time(view.deadline)}"
    click.secho("\n" + plain(head), bold=True)
    if view.data:
        values = (f"{name} = {as_typed(v)}" for name, v in view.data.items())
        _tell("  " + ", ".join(values))
    if view.deferred:
        _tell("  deferred: " + "; ".join(numbered_title(spec, line) for line in view.deferred))
    rows = []
    for number, offer in enumerate(view.offers, 1):
        timing = "" if offer.expected else "early: " if offer.effects[0] == DEFERRED else "late: "
        effects = ("a new one: " if offer.is_new else timing) + "; else ".join(offer.effects)
        rows.append((str(number), f"{offer.event} by {offer.by or ANYONE}", effects))
    click.echo(TerminalPage().table((), rows) if rows else "  no event is expected here")


def _show_history(player: Player) -> None:
    rows = []
    for row in player.transactions.store.history(player.id):
        machine = f"{row.machine}: " if player.spec.is_system else ""
        move = f"{machine}{row.source or '(start)'} -> {row.target}"
        cause = " ".join(filter(None, (row.event, row.by and f"by {row.by}")))
        work = "; ".join(filter(None, (", ".join(row.actions), row.reason)))
        rows.append((_time(row.at - player.created), move, cause, work))
    click.echo(TerminalPage().table(("at", "move", "cause", "actions and reason"), rows))


def _time(seconds: float) -> str:
    return format_duration(round(seconds, 3 if seconds < 60 else 0))
