"""`stateward tasks`"""

import json
from contextlib import closing
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

import click

from ...executor.errors import StoreError, UnknownInstanceError
from ...executor.results import Completion, Task
from ...executor.task_client import TaskClient
from ...executor.workers import TerminalWorker, typed
from ...spec.loading.load import load
from ...spec.printing import json_value
from ..common import from_option, plain, store_option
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
    _must_exist(store)
    with closing(TaskClient(spec, store)) as client:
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


def _must_exist(store: str) -> None:
    """SQLite would make a mistyped file, and the answer would be that no task is open."""
    from ...executor.stores.engines import engine_for

    url = engine_for(store).url
    if url.get_backend_name() == "sqlite" and not Path(url.database or "").is_file():
        raise StoreError(f"there is no store at `{url.database}`; name your application's file")


def _say(task: str, closed: bool, format: str) -> None:
    text = f"closed {task}" if closed else f"{task} is no longer open, so nothing changed"
    click.echo(json.dumps({"version": 1, "closed": closed}) if format == "json" else plain(text))


def _list(found: list[Task], format: str) -> None:
    if format == "json":
        click.echo(json.dumps({"version": 1, "tasks": [json_value(asdict(t)) for t in found]}))
        return
    rows = [(t.id, t.worker, t.description or t.type, _time(t.deadline), _brief(t)) for t in found]
    header = ("task", "worker", "what", "deadline (UTC)", "data")
    click.echo(TerminalPage().table(header, rows) if rows else "no task is open")


def _time(seconds: float | None) -> str:
    return "" if seconds is None else f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M}"


def _brief(task: Task) -> str:
    text = json.dumps(json_value(task.data), ensure_ascii=False)
    return text if len(text) <= 60 else f"{text[:57]}..."
