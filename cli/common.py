"""What every command shares: the `--from` option, and how problems and users' text are shown."""

from collections.abc import Iterable

import click

from ..spec.printing import printable
from ..spec.problems import Problem
from ..spec.readers import FORMATS

from_option = click.option(
    "--from",
    "from_format",
    type=click.Choice(FORMATS),
    help="The notation of the definition, if its suffix or its text does not tell.",
)

plain = printable


def store_url(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    """`--store` also takes a SQLite file. Other text may be a mistyped URL, and makes no file."""
    if value and "://" not in value and value.lower().endswith((".db", ".sqlite", ".sqlite3")):
        return f"sqlite:///{value}"
    return value


def problem_lines(problem: Problem) -> list[str]:
    """A problem for the terminal. The lines are already `plain`."""
    lines = [f"{problem.severity}[{problem.code}]: {problem.message}"]
    lines += [f"  --> {problem.position}"] if problem.position.file else []
    if problem.help:
        first, *rest = problem.help.split("\n")
        lines += [f"  help: {first}", *(f"        {line}" for line in rest)]
    return [plain(line) for line in lines]


def print_problems(problems: Iterable[Problem]) -> None:
    for problem in problems:
        click.echo("\n".join(problem_lines(problem)) + "\n", err=True)


def problem_json(problem: Problem) -> dict[str, object]:
    file, line, column = problem.position
    return {
        "code": problem.code,
        "severity": problem.severity,
        "message": problem.message,
        "help": problem.help,
        "file": file or None,
        "line": line or None,
        "column": column or None,
    }
