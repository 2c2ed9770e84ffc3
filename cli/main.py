"""The `stateward` command: finds a subcommand, and turns each way of failing into an exit status.

To add a command, write `commands/NAME.py` with a click command NAME, and list it in `COMMANDS`.
A command lets `LoadError`, `StoreError` and click's errors escape: here they get status 2.
"""

import gc
import io
import json
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from itertools import pairwise
from typing import Any, NoReturn

import click

from ..executor.errors import StoreError
from ..spec.problems import LoadError, Position, Problem, StopError, suggest
from .common import plain, print_problems, problem_json
from .completion import with_completion

COMMANDS = {
    "check": "Try every order of events, and report what goes wrong.",
    "show": "List states, moves, senders and illegal pairs.",
    "draw": "Make a diagram, or a page in which to step through a bug.",
    "run": "Answer requests from a script or in a dialogue.",
    "fuzz": "Find where your own code differs from a definition.",
    "convert": "Write a definition in another notation.",
    "diff": "Say what a new version of a definition would break.",
    "audit": "Compare production logs with a definition.",
    "worker": "Run the deadlines, actions and pipelines of your executors.",
    "instances": "List and inspect stored instances, and retry their actions.",
    "migrate": "Say which stored instances fit a definition, and rewrite them.",
    "tasks": "List the open tasks in a store, or close one.",
    "init": "Write a small definition to start from.",
    "explain": "Say what a finding means, and how to repair it.",
    "schema": "Print the language's JSON Schema, for editors.",
}
UNUSABLE, INTERRUPTED, PIPE_CLOSED = 2, 130, 141  # the last two as a shell reports those signals


class _CommandGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in COMMANDS:
            module = import_module(f".commands.{cmd_name}", __package__)
            command = with_completion(getattr(module, cmd_name))
            command.short_help = COMMANDS[cmd_name]
            return command
        if ctx.resilient_parsing or cmd_name.startswith("-"):
            return None
        message = f"there is no command `{cmd_name}`; {suggest(cmd_name, COMMANDS)}"
        raise click.UsageError(message, ctx)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except click.NoSuchOption as error:
            if meant := _as_value(error):
                message = f"there is no option `{error.option_name}`; write `{meant[0]}`"
                raise click.UsageError(message, error.ctx) from None
            raise
        except BrokenPipeError:  # left to click, it would be status 1, which means errors found
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(PIPE_CLOSED)

    def main(self, args: Sequence[str] | None = None, *rest: Any, **options: Any) -> NoReturn:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        words = sys.argv[1:] if args is None else args
        as_json = _wants_json(words)
        try:
            options["standalone_mode"] = False
            sys.exit(super().main(args, *rest, **options))
        except (click.Abort, KeyboardInterrupt):
            sys.exit(INTERRUPTED)
        except LoadError as error:
            problems = error.problems
        except StoreError as error:
            problems = (Problem("store", " ".join(str(error).split()), Position("")),)
        except StopError as error:
            problems = (Problem("too-large", str(error), Position("")),)
        except click.ClickException as error:
            problems = (Problem("usage", error.format_message(), Position("")),)
            if not as_json:
                error.show(text := io.StringIO())
                click.echo("\n".join(map(plain, text.getvalue().split("\n"))), err=True, nl=False)
                sys.exit(UNUSABLE)
        if not as_json:
            print_problems(problems)
        else:
            answer: dict[str, object] = {"version": 1, "errors": list(map(problem_json, problems))}
            click.echo(json.dumps(answer | ({"results": []} if words[0] == "check" else {})))
        sys.exit(UNUSABLE)


def _as_value(error: click.NoSuchOption) -> list[str]:
    """`--json` is written `--format json`."""
    if error.ctx is None:
        return []
    word = error.option_name.lstrip("-")
    return [
        f"{param.opts[0]} {word}"
        for param in error.ctx.command.params
        if isinstance(param.type, click.Choice) and word in param.type.choices
        if param.opts != ["--from"]
    ]


def _wants_json(args: Sequence[str]) -> bool:
    """Read from the raw arguments, because a usage error may come before they are parsed."""
    return "--format=json" in args or ("--format", "json") in pairwise(args)


@click.group(cls=_CommandGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="stateward", message="stateward %(version)s")
def main() -> None:
    """Check state machines exhaustively, under late, repeated, reordered and lost messages.

    To begin: `stateward init`, then `stateward check`.
    """


def process() -> None:
    """The program. A check makes millions of objects and frees few, so nothing scans them."""
    if sys.argv[1:2] == ["check"]:
        gc.disable()
    try:
        main()
    finally:
        gc.freeze()
