"""`stateward tasks`"""

import json
from contextlib import closing
from dataclasses import asdict

import click

from ...executor.client import StoreClient
from ...executor.errors import UnknownInstanceError
from ...executor.results import Completion, Task
from ...executor.workers import TerminalWorker, typed
from ...spec.loading.load import load
from ...spec.printing import json_value
from ..common import brief, from_option, must_exist, plain, store_option, utc
from ..reports.page import TerminalPage


@click.command()
@click.argument("file")
@store_option("FILE.db, sqlite:///PATH or postgresql://...", required=True)
@click.option("--id", help="Only the tasks of this instance or run.")
@click.option("--worker", help="Only the tasks of this worker.")
@click.option("--complete", metavar="TASK", help="Complete this task.")
@click.option("--result", help="Its result, as JSON or else as text.")
@click.option("--event", help="An event to send its machine.")
@click.option("--payload", default="{}", metavar="JSON", help="That event's payload.")
@click.option("--fail", metavar="TASK", help="Fail this task.")
@click.option("--reason", default="it was given up", help="Why it failed.")
@click.option("-i", "--interactive", is_flag=True, help="Ask for the result of each open task.")
@click.option("--format", type=click.Choice(["text", "json"]), default="text", show_default=True)
@click.option("--name", help="Which definition, if FILE holds several.")
@from_option
def tasks(
    *,
    file: str,
    store: str,
    id: str | None,
    worker: str | None,
    complete: str | None,
    result: str | None,
    event: str | None,
    payload: str,
    fail: str | None,
    reason: str,
    interactive: bool,
    format: str,
    name: str | None,
    from_format: str | None,
) -> None:
    """List the open tasks of a machine or pipeline, or close one.

    What follows a task is done by the application, at its next `tick`.
    """
    if sum(map(bool, (complete, fail, interactive))) > 1:
        raise click.UsageError("give only one of --complete, --fail and --interactive")
    if not complete and (result is not None or event):
        raise click.UsageError("--result and --event need --complete TASK")
    if not isinstance(fields := typed(payload), dict):
        raise click.UsageError('--payload must be a JSON object, such as {"amount": 40}')
    spec = load(file, format=from_format, name=name)
    must_exist(store)
    with closing(StoreClient(spec, store)) as client:
        try:
            if task_id := complete or fail:
                ending = Completion(None if result is None else typed(result), event, fields)
                _say(task_id, client.close_task(task_id, reason if fail else ending), format)
            elif interactive:
                for task in client.tasks(id, worker):
                    if isinstance(answer := TerminalWorker().do(task), Completion):
                        _say(task.id, client.close_task(task.id, answer), format)
            else:
                _list(client.tasks(id, worker), format)
        except (ValueError, UnknownInstanceError) as error:
            raise click.UsageError(str(error)) from None


def _say(task: str, closed: bool, format: str) -> None:
    text = f"closed {task}" if closed else f"{task} is no longer open, so nothing changed"
    click.echo(json.dumps({"version": 1, "closed": closed}) if format == "json" else plain(text))


def _list(found: list[Task], format: str) -> None:
    if format == "json":
        click.echo(json.dumps({"version": 1, "tasks": [json_value(asdict(t)) for t in found]}))
        return
    rows = [
        (t.id, t.worker, t.description or t.type, utc(t.deadline), brief(t.data)) for t in found
    ]
    header = ("task", "worker", "what", "deadline (UTC)", "data")
    click.echo(TerminalPage().table(header, rows) if rows else "no task is open")
