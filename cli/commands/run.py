"""`stateward run`: a script's requests, and the answer to each."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain

import click

from ...executor.play import Player, Reply
from ...executor.results import DeferredRequest
from ...executor.values import MAX_NAME, unstorable
from ...spec.loading.load import load
from ...spec.model.definition import Spec
from ...spec.model.durations import format_duration
from ...spec.model.script import Script, parse_script, unknown_guards
from ...spec.printing import json_value
from ...spec.problems import LoadError, Position, Problem
from ...spec.readers import STDIN, read_file
from ...spec.semantics.requests import told
from ..common import brief_states, from_option, plain, print_problems, store_option
from ..reports.page import TerminalPage
from .interact import interact, numbered_title

DEFAULT_ID = "default"


@click.command()
@click.argument("file")
@click.argument("script_file", metavar="[SCRIPT]", required=False)
@store_option("Keep the instance in FILE.db, sqlite:///PATH or postgresql://...")
@click.option("--id", help=f"The instance in the store.  [default: {DEFAULT_ID}]")
@click.option("-i", "--interactive", is_flag=True, help="Offer the events that are possible now.")
@click.option("--format", type=click.Choice(["text", "json"]), default="text", show_default=True)
@click.option("--initial", is_flag=True, help="First print an answer for the creation.")
@click.option("--name", help="Which definition to run, if FILE holds several.")
@from_option
def run(
    *,
    file: str,
    script_file: str | None,
    store: str | None,
    id: str | None,
    interactive: bool,
    format: str,
    initial: bool,
    name: str | None,
    from_format: str | None,
) -> None:
    """Answer each request of a script, or of a person. Actions are recorded, not performed.

    Without SCRIPT, a terminal gets a dialogue, and any other input is the script, as JSON Lines:

    \b
      {"at": "3m10s", "event": "paid", "by": "provider", "key": "P-4"}
      {"at": "8m"}
    """
    terminal = bool(sys.stdin and sys.stdin.isatty())
    if interactive and (format == "json" or "-" in (file, script_file)):
        raise click.UsageError("--interactive needs standard input to itself, and --format text")
    interactive |= terminal and script_file is None and format == "text" and file != "-"
    if script_file is None and not interactive:
        script_file = "-"
    if file == script_file == "-":
        raise click.UsageError("FILE and SCRIPT cannot both come from standard input")
    if flaw := unstorable("--id", id, MAX_NAME):
        raise click.UsageError(flaw)
    spec = load(file, format=from_format, name=name)
    if script_file == "-" and terminal:
        click.echo('Type lines such as {"event": "paid"}, then Ctrl-D to run them.', err=True)
    where = STDIN if script_file == "-" else script_file or file
    script = Script() if script_file is None else parse_script(read_file(script_file), where, spec)
    print_problems([*spec.notes, *unknown_guards(script, spec, where)])
    with closing(Player(spec, store, DEFAULT_ID if id is None else id)) as player:
        if store and id is None:
            click.echo(f"note: using the instance `{player.id}`; --id names another", err=True)
        if script.data and player.exists():
            click.echo(plain(f"note: `{player.id}` exists, so `create` changes no data"), err=True)
        try:
            if interactive:
                interact(player, None if script_file is None else script)
                return
            creation = player.begin(script)
        except ValueError as error:
            fix = 'the first line of a script gives the data: {"create": {"data": {"NAME": VALUE}}}'
            raise LoadError(Problem("syntax", str(error), Position(where, 1, 1), fix)) from None
        replies: Iterable[Reply] = map(player.play, script.lines)
        if initial:
            replies = chain([creation], replies)
        if format == "text":
            _print_table(spec, replies, "(resume)" if player.resumed else "(create)")
        else:
            for reply in replies:
                click.echo(json.dumps(json_value(_json(reply))))


def _print_table(spec: Spec, replies: Iterable[Reply], start: str) -> None:
    header = ("at", "request", "outcome", "state", "version", "actions or cause")
    rows: list[tuple[str, ...]] = []
    try:
        rows.extend(row for reply in replies for row in _rows(spec, reply, start))
    finally:  # if the store fails, the lines before are committed and must be shown
        click.echo(TerminalPage().table(header, rows))


def _json(reply: Reply) -> dict[str, object]:
    fields = ["outcome", "ok", "replayed", "state", "version", "actions"]
    if reply.detail:
        fields.append("detail")
    if reply.spawned:
        fields.append("spawned")
    answer = {name: getattr(reply, name) for name in fields}
    if reply.recalled:
        answer["recalled"] = [_recalled_json(request) for request in reply.recalled]
    return answer


def _recalled_json(r: DeferredRequest) -> dict[str, object]:
    request = {"event": r.event, "by": r.by, "key": r.key, "with": dict(r.payload)}
    answer = {"outcome": r.outcome, "ok": r.outcome.ok, "actions": r.actions}
    return request | answer | ({"detail": r.detail} if r.detail else {})


def _rows(spec: Spec, reply: Reply, start: str) -> Iterator[tuple[str, ...]]:
    """One for the line, and one for each deferred request that it has let through."""
    request = start if reply.line is None else "(tick)"
    if reply.line and reply.line.event is not None:
        request = numbered_title(spec, reply.line)
    yield (
        format_duration(round(reply.at, 3)),
        request,
        told(reply.outcome or "", reply.replayed),
        brief_states(reply.state, ", "),
        "" if reply.version is None else str(reply.version),
        "; ".join(filter(None, [", ".join(reply.actions), reply.detail])),
    )
    for again in reply.recalled:
        yield "", f"  then {numbered_title(spec, again)}", again.outcome, "", "", again.detail
