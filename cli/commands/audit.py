"""`stateward audit`"""

import gc
import json
import re
import time
from decimal import Decimal
from pathlib import Path

import click

from ...audit.audit import audit as run_audit
from ...audit.logs import times
from ...audit.logs.dates import ORDERS
from ...audit.logs.read import is_store, read_log
from ...spec.loading.load import load
from ...spec.model import durations
from ...spec.semantics.instance import Charts
from ..common import from_option, output_option, plain, print_problems
from ..files import deliver, picture_format, spare
from ..reports.audit import as_json, text_lines


def _cost(_: click.Context, __: click.Parameter, text: str | None) -> Decimal | None:
    if text is not None and not re.fullmatch(r"\d{1,15}(\.\d{1,9})?", text):
        raise click.BadParameter("write a plain number, such as 400 or 12.50")
    return None if text is None else Decimal(text)


def _tolerance(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    seconds = None if text is None else durations.parse_duration("0s" if text == "0" else text)
    if text is not None and seconds is None:
        raise click.BadParameter(durations.HOW_TO_WRITE)
    return seconds


def _now(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    if text is None or text == "now":
        return time.time() if text else None
    try:
        if not isinstance(moment := times.Times().read(text), tuple):
            return moment
    except ValueError:
        pass
    raise click.BadParameter(times.HOW_TO_WRITE)


@click.command()
@click.argument("file")
@click.argument("log")
@click.option("--id", metavar="COLUMN", help="The column of the instance's id.")
@click.option("--from-column", "source", metavar="COLUMN", help="The column of the old state.")
@click.option("--to", metavar="COLUMN", help="The column of the new state.")
@click.option("--event", metavar="COLUMN", help="The column of the event.")
@click.option("--by", metavar="COLUMN", help="The column of the sender.")
@click.option("--time", metavar="COLUMN", help="The column of the time.")
@click.option("--key", metavar="COLUMN", help="The column of the request's key.")
@click.option("--machine", metavar="COLUMN", help="The column of the machine, or a machine's name.")
@click.option("--child", metavar="COLUMN", help="The column of the id within a `many` machine.")
@click.option("--dates", type=click.Choice(ORDERS), help="How to read a date such as 01/02/2026.")
@click.option(
    "--now",
    metavar="TIME",
    callback=_now,
    help="Judge deadlines as of TIME, or `now`. [the last row]",
)
@click.option(
    "--tolerance",
    metavar="DURATION",
    callback=_tolerance,
    help="How far a deadline may be off. [1s]",
)
@click.option("--cost", metavar="AMOUNT", callback=_cost, help="The price of one illegal move.")
@click.option("--samples", type=click.IntRange(0), default=3, help="Rows shown for a finding. [3]")
@click.option("--format", type=click.Choice(("text", "json")), default="text")
@output_option("Draw the traffic in this file, in the format of its suffix.")
@click.option("--name", help="Which definition, if the file has several.")
@from_option
def audit(
    *,
    file: str,
    log: str,
    dates: str | None,
    now: float | None,
    tolerance: float | None,
    cost: Decimal | None,
    samples: int,
    format: str,
    output: Path | None,
    name: str | None,
    from_format: str | None,
    **columns: str | None,
) -> None:
    """Compare production logs with a definition.

    LOG is CSV or JSON Lines, `-` for standard input, or a store's URL or SQLite file.
    """
    if file == log == "-":
        raise click.UsageError("only one of FILE and LOG can be standard input")
    drawing = picture_format(output) if output else None
    spec = load(file, format=from_format, name=name)
    spare(output, [file, log], [spec])
    Charts(spec)  # refuses a pipeline before a long log is read
    columns["from"] = columns.pop("source")
    named = {role: column for role, column in columns.items() if column is not None}
    gc.disable()  # it would walk millions of rows again and again, and find nothing to free
    try:
        if is_store(log):
            from ...audit.logs.store import read_history

            rows = read_history(log, spec)
        else:
            rows = read_log(log, spec, named, dates, now is not None)
        result = run_audit(spec, rows, now, tolerance)
        del rows
    finally:
        gc.enable()
    if drawing:
        from ...diagrams.traffic import traffic

        deliver(traffic(result, drawing), output)
    if format == "json":
        click.echo(json.dumps(as_json(result, cost, samples)))
    else:
        print_problems(spec.notes)
        click.echo("\n".join(map(plain, text_lines(result, cost, samples))))
    click.get_current_context().exit(1 if result.faults else 0)
