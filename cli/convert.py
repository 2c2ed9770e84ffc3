"""`stateward convert`"""

from pathlib import Path

import click

from ..spec import writers
from ..spec.load import load_all
from .common import from_option, print_problems
from .files import deliver


@click.command()
@click.argument("file")
@click.option("--to", "target", type=click.Choice(writers.TARGETS), help="The notation to write.")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write this file. Its suffix may stand for --to.",
)
@click.option("--name", help="Which definition, or which machine of a system.")
@from_option
def convert(
    *, file: str, target: str | None, output: Path | None, name: str | None, from_format: str | None
) -> None:
    """Write a definition in another notation, and say what that notation cannot hold."""
    if not (target := target or writers.SUFFIXES.get(output.suffix.lower() if output else "")):
        raise click.UsageError(f"give --to, with one of {', '.join(writers.TARGETS)}")
    if output and output.resolve() == Path(file).resolve():
        raise click.UsageError("-o names the definition itself, which would be overwritten")
    specs = load_all(file, from_format)
    text, losses = writers.convert(specs, target, name)
    print_problems([*(note for spec in specs for note in spec.notes), *losses])
    deliver(text, output)
