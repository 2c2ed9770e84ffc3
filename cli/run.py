"""`stateward run`: a script's requests, and the answer to each."""

import json
import sys
from itertools import chain

import click

from ..executor.play import Reply, play
from ..spec.durations import format_duration
from ..spec.load import load
from ..spec.problems import LoadError, Position, Problem
from ..spec.readers import STDIN, read_file
from ..spec.script import parse_script, unknown_guards
from .common import from_option, print_problems
from .page import Text


@click.command()
@click.argument("file")
@click.argument("script_file", metavar="[SCRIPT]", default="-")
@click.option("--format", type=click.Choice(["text", "json"]), default="text", show_default=True)
@click.option("--initial", is_flag=True, help="First print an answer for the creation.")
@click.option("--name", help="Which definition to run, if FILE holds several.")
@from_option
def run(
    file: str,
    script_file: str,
    format: str,
    initial: bool,
    name: str | None,
    from_format: str | None,
) -> None:
    """Answer each request of a script, in memory.

    SCRIPT is JSON Lines, and is read from standard input if it is left out:

    \b
      {"at": "3m10s", "event": "paid", "by": "provider", "key": "P-4"}
      {"at": "8m"}
    """
    if file == script_file == "-":
        raise click.UsageError("FILE and SCRIPT cannot both come from standard input")
    spec = load(file, format=from_format, name=name)
    if script_file == "-" and sys.stdin and sys.stdin.isatty():
        click.echo('Type lines such as {"event": "paid"}, then Ctrl-D to run them.', err=True)
    where = STDIN if script_file == "-" else script_file
    script = parse_script(read_file(script_file), where)
    print_problems([*spec.notes, *unknown_guards(script, spec, where)])
    rest = play(spec, script)
    try:
        creation = next(rest)
    except ValueError as error:
        fix = 'the first line of a script gives the data: {"create": {"data": {"NAME": VALUE}}}'
        raise LoadError(Problem("syntax", str(error), Position(where, 1, 1), fix)) from None
    replies = chain([creation] if initial else [], rest)
    if format == "json":
        for reply in replies:
            click.echo(json.dumps(_json(reply)))
    else:
        header = ("at", "request", "outcome", "state", "version", "actions or cause")
        click.echo(Text().table(header, [_row(reply) for reply in replies]))


def _json(reply: Reply) -> dict[str, object]:
    fields = ("outcome", "ok", "replayed", "state", "version", "actions")
    return {name: getattr(reply, name) for name in fields + ("detail",) * bool(reply.detail)}


def _row(reply: Reply) -> tuple[str, ...]:
    request = "(create)" if reply.line is None else "(tick)"
    if reply.line and reply.line.event is not None:
        request = reply.line.event + (f" by {reply.line.by}" if reply.line.by else "")
    return (
        format_duration(reply.at),
        request,
        (reply.outcome or "") + (" (replayed)" if reply.replayed else ""),
        ", ".join(reply.state),
        "" if reply.version is None else str(reply.version),
        "; ".join(filter(None, [", ".join(reply.actions), reply.detail])),
    )
