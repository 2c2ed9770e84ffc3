"""`stateward draw`"""

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from ...diagrams.formats import BY_SUFFIX, FORMATS, MARKDOWN
from ...diagrams.markdown import embed
from ...diagrams.theme import THEMES
from ...spec.loading.load import load_all
from ...spec.problems import LoadError, Position, Problem
from ..common import from_option, output_option, plain, print_problems
from ..files import spare, write_whole
from ..settings import read_settings


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@output_option("Write here, in the format of the suffix. In a .md file, rewrite the marked block.")
@click.option(
    "--format", type=click.Choice(FORMATS), help="[default: text, or by the suffix of -o]"
)
@click.option(
    "--check", is_flag=True, help="Write nothing; exit 1 if the output file is out of date."
)
@click.option("--terse", is_flag=True, help="Leave out senders, guards and actions.")
@click.option("--theme", type=click.Choice(list(THEMES)), default="light")
@click.option("--focus", metavar="STATE", help="Draw only the states near this one.")
@click.option(
    "--depth",
    type=click.IntRange(0),
    default=1,
    metavar="N",
    help="How near, in moves.  [default: 1]",
)
@click.option("--matrix", is_flag=True, help="Draw the legal and illegal pairs of states.")
@click.option("--findings", is_flag=True, help="Mark and number what `check` finds.")
@click.option(
    "--trace", type=click.IntRange(1), metavar="N", help="Draw the counterexample of finding N."
)
@click.option("--assume", multiple=True, metavar="FAULT,..", help="As for `check`.")
@from_option
def draw(
    files: Sequence[str],
    output: Path | None,
    format: str | None,
    check: bool,
    from_format: str | None,
    **options: Any,
) -> None:
    """Draw definitions, their findings, or a report to step through (-o report.html).

    Exit status: 0 drawn or up to date, 1 out of date, 2 it cannot be drawn.
    """
    from ...diagrams.draw import draw as picture_of

    if click.get_current_context().get_parameter_source("theme") is ParameterSource.DEFAULT:
        del options["theme"]  # a page then follows the reader's system
    output = None if str(output) == "-" else output
    if check and not output:
        raise click.UsageError("--check needs -o, the file to compare with")
    suffix = output.suffix.lower() if output else ".txt"
    if (format := format or BY_SUFFIX.get(suffix)) is None:
        raise click.UsageError(f"the suffix `{suffix}` names no format; give --format")
    if suffix in MARKDOWN and format not in ("mermaid", "plantuml", "text", "dot"):
        raise click.UsageError(f"a Markdown page cannot hold {format}; write it to its own file")
    if format in ("png", "pdf") and not output and sys.stdout.isatty():
        raise click.UsageError(f"{format} is not for a terminal; give -o FILE.{format}")
    specs = [spec for file in files for spec in load_all(file, from_format)]
    print_problems(note for spec in specs for note in spec.notes)
    spare(None if suffix in MARKDOWN else output, files, specs)
    if (format == "html" or options["findings"] or options["trace"]) and not options["assume"]:
        print_problems(_unread_settings())
    place = files[0]
    try:
        picture = picture_of(specs, format, **options)
        if not output:
            as_it_is = isinstance(picture, bytes) or format == "text"
            click.echo(picture if as_it_is else str(picture).encode(), nl=False)
            return
        place, old = str(output), output.read_bytes() if output.is_file() else None
        new = picture if isinstance(picture, bytes) else picture.encode()
        if suffix in MARKDOWN:
            new = embed(old, ", ".join(spec.name for spec in specs), new.decode(), format)
        elif old and isinstance(picture, str) and old.replace(b"\r\n", b"\n") == new:
            new = old  # git gave it other line ends
        if new != old and not check:
            write_whole(output, new)
    except (ValueError, OSError) as error:
        cause = f"cannot write it: {error.strerror}" if isinstance(error, OSError) else str(error)
        message, _, help = cause.partition("; ")
        raise LoadError(Problem("cannot-draw", message, Position(place), help)) from None
    if check and new != old:
        state = "does not exist" if old is None else "is out of date"
        click.echo(plain(f"{output} {state}; run this command without --check"), err=True)
        raise SystemExit(1)


def _unread_settings() -> Iterator[Problem]:
    """A report that looks clean should not be taken for the check that fails in CI."""
    with suppress(LoadError):  # which is for `check` to report
        if (settings := read_settings()).assume:
            message = "`draw` does not use the `assume` of the settings, so it may find less"
            fix = f"give it --assume {','.join(sorted(settings.assume))}"
            yield Problem("assumed", message, Position(settings.file), fix, "note")
