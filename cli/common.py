"""What every command shares: the `--from` option, and how problems and users' text are shown."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

import click

from ..executor.errors import StoreError
from ..spec.printing import json_value, printable
from ..spec.problems import Problem
from ..spec.readers import FORMATS

Command = TypeVar("Command", bound=Callable[..., None])

from_option = click.option(
    "--from",
    "from_format",
    type=click.Choice(FORMATS),
    help="The notation of the definition, if its suffix or its text does not tell.",
)

plain = printable

_INSTANCE = re.compile(r"([^\[]+)\[[^\]]+\]\.")
_MOST_INSTANCES = 6


def store_url(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    """`--store` also takes a SQLite file. Other text may be a mistyped URL, and makes no file."""
    if value and "://" not in value and value.lower().endswith((".db", ".sqlite", ".sqlite3")):
        return f"sqlite:///{value}"
    return value


def store_option(help: str, required: bool = False) -> Callable[[Command], Command]:
    return click.option("--store", required=required, metavar="URL", callback=store_url, help=help)


def must_exist(store: str) -> None:
    """SQLite would make a mistyped file, and the answer would be that there is nothing in it."""
    from ..executor.stores.engines import engine_for

    url = engine_for(store).url
    if url.get_backend_name() == "sqlite" and not Path(url.database or "").is_file():
        raise StoreError(f"there is no store at `{url.database}`; name your application's file")


def must_be_store(store: str, is_current: bool) -> None:
    """A look at a database must neither make a store of it, nor lock an earlier release out."""
    from ..executor.stores.export import format_of
    from ..executor.stores.schema import FORMAT

    must_exist(store)
    if (found := format_of(store)) != str(FORMAT) and is_current:
        raise StoreError(
            f"the store has format {found}; run `stateward migrate`, or start your application "
            "on this release, either of which upgrades it"
        )


def utc(seconds: float | None) -> str:
    try:
        return "" if seconds is None else f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M}"
    except (ValueError, OverflowError, OSError):  # a variable may hold any deadline
        return str(seconds)


def brief(value: object) -> str:
    text = json.dumps(json_value(value), ensure_ascii=False)
    return text if len(text) <= 60 else f"{text[:57]}..."


def output_option(help: str) -> Callable[[Command], Command]:
    path = click.Path(dir_okay=False, path_type=Path)
    return click.option("-o", "--output", type=path, help=help)


def problem_lines(problem: Problem) -> list[str]:
    """A problem for the terminal. The lines are already `plain`."""
    lines = [f"{problem.severity}[{problem.code}]: {problem.message}"]
    if problem.position.file:
        lines.append(f"  --> {problem.position}")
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


def brief_states(names: Iterable[str], joint: str) -> str:
    """More than a few instances of a `many` machine are counted: `row: 950 done, 50 queued`."""
    by_machine: dict[str, list[str]] = {}
    for name in (names := list(names)):
        if found := _INSTANCE.match(name):
            by_machine.setdefault(found[1], []).append(name)
    counts = []
    for machine, own in by_machine.items():
        if len(own) > _MOST_INSTANCES:
            states = Counter(name.partition("].")[2] for name in own).most_common()
            counts.append(f"{machine}: " + ", ".join(f"{n:,} {state}" for state, n in states))
            names = [name for name in names if not name.startswith(f"{machine}[")]
    return "; ".join(filter(None, [joint.join(names), *counts]))
