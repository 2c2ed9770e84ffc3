"""`stateward init`"""

import os
import re
import shlex
from pathlib import Path

import click
from click.core import ParameterSource

from ..common import plain

NAME = "order.yaml"
STARTER = """\
# The lifecycle of an order. Rename it, and change it into one of yours.
machine: order
initial: awaiting_payment

# Who sends events, and what the network does to their messages.
actors:
  customer: {kind: human}     # may never act, so a wait for one needs a deadline
  provider:
    delivery: [twice, late]   # webhooks are resent, and take a while to arrive
    keyed: true               # each has an id, so a resend changes nothing

events:
  cancel: {by: customer}
  paid: {by: provider, fact: true}   # has already happened: refusing it cannot undo it

states:
  awaiting_payment:
    on:                       # the events that you expect here
      paid: {to: confirmed, do: send_receipt}
      cancel: cancelled
    after:
      30m: cancelled

  confirmed:
    final: true

  cancelled:
    final: true
    # The customer pays at 29:59, and `paid` arrives at 30:01. `late` says what to do
    # with an event that was sent for another state. Delete the next line and run
    # `stateward check`: it finds a run in which you keep the money.
    late: {paid: {do: refund}}

# What must hold in every run.
rules:
  at most one receipt: {always: count(send_receipt) <= 1}
"""


@click.command()
@click.argument("path", default=NAME)
@click.option(
    "--target",
    metavar="FILE",
    help="In place of a definition, write the skeleton of a fuzz target for the one in FILE.",
)
@click.option("--name", help="With --target: which definition to use, if FILE holds several.")
def init(path: str, target: str | None, name: str | None) -> None:
    """Write a small definition to start from, to PATH or order.yaml. It never overwrites."""
    if target is not None:
        source = click.get_current_context().get_parameter_source("path")
        _write_skeleton(target, None if source is ParameterSource.DEFAULT else path, name)
    elif name is not None:
        raise click.UsageError("--name goes with --target")
    elif path == "-":
        click.echo(STARTER, nl=False)
    else:
        _write_starter(path)


def _write_starter(path: str) -> None:
    file = _file_for(path, NAME)
    if file.suffix.lower() not in (".yaml", ".yml"):
        fix = "end it in .yaml, or in / for a folder; `stateward convert` writes other notations"
        raise click.UsageError(f"`{path}` is not the name of a YAML file; {fix}")
    _write_new(file, STARTER)
    name = _word(file)
    click.echo(
        f"wrote {name}. Next:\n"
        f"  stateward check {name}   # try every order of events\n"
        f"  stateward draw {name}    # see it\n"
        f"  stateward run {name}     # send it events yourself"
    )


def _write_skeleton(definition: str, path: str | None, name: str | None) -> None:
    from ...fuzzer.skeleton import skeleton
    from ...spec.loading.load import load

    if definition.endswith(".py") and not os.path.lexists(definition):
        fix = f"write `stateward init --target DEFINITION {_word(definition)}`"
        raise click.UsageError(f"--target takes the definition, not the file to write; {fix}")
    spec = load(definition, name=name)
    usual = re.sub(r"\W", "_", spec.name) + "_target.py"
    file = Path(usual) if path in (None, "-") else _file_for(path or "", usual)
    if file.suffix != ".py":
        raise click.UsageError(f"`{path}` is not the name of a Python file; end it in .py")
    which = f" --name {_word(name)}" if name else ""
    command = f"stateward fuzz {_word(definition)}{which} --target {_word(f'{file}:Target')}"
    if path == "-":
        click.echo(skeleton(spec, command), nl=False)
        return
    _write_new(file, skeleton(spec, command))
    click.echo(
        f"wrote {_word(file)}. Fill it in, and then:\n"
        f"  {command} --keep-going\n"
        f"  {command} --concurrent --crashes"
    )


def _file_for(path: str, usual: str) -> Path:
    is_folder = os.path.isdir(path or ".") or path.endswith(("/", os.sep))  # noqa: PTH112 (it never raises)
    return Path(path, usual) if is_folder else Path(path)


def _write_new(file: Path, text: str) -> None:
    if os.path.lexists(file):
        raise click.UsageError(f"`{file}` exists already; give another PATH")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("x", encoding="utf-8") as stream:
            stream.write(text)
    except OSError as error:
        raise click.UsageError(f"cannot write `{file}`: {error.strerror}") from None


def _word(path: object) -> str:
    """As it is typed in a shell."""
    return plain(shlex.quote(f"./{path}" if str(path).startswith("-") else str(path)))
