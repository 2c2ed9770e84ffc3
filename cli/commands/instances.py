"""`stateward instances`"""

import json
import shlex
from contextlib import closing
from dataclasses import asdict

import click

from ...executor.client import StoreClient
from ...executor.errors import UnknownInstanceError
from ...executor.results import PendingAction, Snapshot
from ...spec.loading.load import load
from ...spec.printing import json_value
from ..common import brief, brief_states, from_option, must_be_store, plain, store_option, utc
from ..reports.page import TerminalPage

_DONE = {
    "retry": "its action will run at the next tick",
    "discard": "its action is dropped, and those behind it will run at the next tick",
    "delete": "deleted",
}


@click.command()
@click.argument("file")
@click.argument("id", required=False)
@store_option("FILE.db, sqlite:///PATH or postgresql://...", required=True)
@click.option("--state", "states", multiple=True, metavar="STATE", help="Only those in this state.")
@click.option("--parked", is_flag=True, help="List the actions that have used up their attempts.")
@click.option("--after", metavar="ID", help="Start the list after this instance.")
@click.option(
    "--limit",
    type=click.IntRange(1),
    default=50,
    show_default=True,
    metavar="N",
    help="How many to list.",
)
@click.option("--retry", is_flag=True, help="Retry the parked action of ID.")
@click.option("--discard", is_flag=True, help="Drop the parked action of ID.")
@click.option("--delete", is_flag=True, help="Remove ID with its history.")
@click.option("--force", is_flag=True, help="With --delete: even if it has unfinished work.")
@click.option("--format", type=click.Choice(["text", "json"]), default="text", show_default=True)
@click.option("--name", help="Which definition, if FILE holds several.")
@from_option
def instances(
    *,
    file: str,
    id: str | None,
    store: str,
    states: tuple[str, ...],
    parked: bool,
    after: str | None,
    limit: int,
    force: bool,
    format: str,
    name: str | None,
    from_format: str | None,
    **changes: bool,
) -> None:
    """List the instances or runs in a store, show the one called ID, or retry its action.

    It shows them as they were last stored, and fires no deadline.
    """
    chosen = [change for change in _DONE if changes[change]]
    if len(chosen) > 1:
        raise click.UsageError("give only one of --retry, --discard and --delete")
    if chosen and id is None:
        raise click.UsageError(f"--{chosen[0]} needs the ID of an instance, after FILE")
    if force and chosen != ["delete"]:
        raise click.UsageError("--force is for --delete")
    if (id is not None and (states or parked or after)) or (parked and (states or after)):
        raise click.UsageError("give only one of ID, --parked, and --state or --after")
    spec = load(file, format=from_format, name=name)
    must_be_store(store, is_current=True)
    with closing(StoreClient(spec, store)) as client:
        try:
            if id is not None and chosen:
                answer, text = _change(client, id, chosen[0], force)
            elif id is not None:
                answer, text = _one(client, id)
            elif parked:
                answer, text = _parked(client.parked())
            else:
                answer, text = _page(
                    client.instances(list(states) or None, after, limit + 1), limit
                )
        except UnknownInstanceError:
            raise click.UsageError(
                f"`{spec.name}` has no instance `{id}`; leave out ID to list them"
            ) from None
        except ValueError as error:
            raise click.UsageError(str(error).replace("pass force=True", "add --force")) from None
    click.echo(json.dumps({"version": 1, **json_value(answer)}) if format == "json" else text)


Shown = tuple[dict[str, object], str]  # as JSON, and as text


def _change(client: StoreClient, id: str, change: str, force: bool) -> Shown:
    if change == "delete":
        client.delete(id, force)
    elif change == "retry":
        client.retry(id)
    else:
        client.discard(id)
    return {"id": id, "done": change}, plain(f"{id}: {_DONE[change]}")


def _page(found: list[Snapshot], limit: int) -> Shown:
    found, following = found[:limit], found[limit - 1].id if len(found) > limit else None
    rows = [
        (s.id, _state(s), utc(s.deadline), "does not fit" if s.misfit else brief(s.data))
        for s in found
    ]
    text = (
        TerminalPage().table(("id", "state", "deadline (UTC)", "data"), rows)
        if rows
        else "there is none"
    )
    if following is not None:
        text += "\n" + plain(f"there are more: add --after {shlex.quote(following)}")
    return {"instances": list(map(_as_json, found)), "after": following}, text


def _parked(actions: list[PendingAction]) -> Shown:
    rows = [(a.instance_id, _named(a), str(a.failures), a.error or "") for a in actions]
    text = (
        TerminalPage().table(("id", "action", "failures", "error"), rows)
        if rows
        else "no action is parked"
    )
    return {"parked": list(map(asdict, actions))}, text


def _one(client: StoreClient, id: str) -> Shown:
    page, now = TerminalPage(), client.instance(id)
    steps, pending, tasks = client.steps(id), list(client.pending(id)), client.tasks(id, None)
    history = client.history(id)
    facts = [
        ("does not fit", [now.misfit] if now.misfit else []),
        ("state", [_state(now)]),
        (
            "children",
            [f"{m}[{id}]: {s}" for m, own in now.children.items() for id, s in own.items()],
        ),
        ("deadline", [f"{utc(now.deadline)} UTC"] if now.deadline is not None else []),
        ("data", [f"{name} = {brief(value)}" for name, value in now.data.items()]),
        ("results", [f"{name} = {brief(value)}" for name, value in now.results.items()]),
        ("steps", [f"{step}: {state}" for step, state in steps.items()]),
        ("deferred", [request.event for request in now.deferred]),
        ("actions", list(map(_status, pending))),
        ("tasks", [f"{task.id} for {task.worker}" for task in tasks]),
    ]
    moves = [
        (utc(r.at), r.event or "", r.by or "", r.target, ", ".join(r.actions)) for r in history
    ]
    text = page.section(id, facts)
    if moves:
        text += "\n\n" + page.table(("time (UTC)", "event", "by", "state", "actions"), moves)
    more = {"pending": pending, "tasks": tasks, "history": history}
    lists = {key: [asdict(one) for one in found] for key, found in more.items()}  # type: ignore[attr-defined]
    return {"instance": _as_json(now), "steps": steps, **lists}, text


def _state(snapshot: Snapshot) -> str:
    return brief_states(snapshot.state.split(","), ",")


def _named(action: PendingAction) -> str:
    """That of a child, with its address."""
    return f"{action.address}.{action.action}" if "[" in action.address else action.action


def _status(action: PendingAction) -> str:
    if not action.failures:
        return _named(action)
    fate = "parked" if action.parked else "to be tried again"
    return f"{_named(action)}: {fate} after {action.failures} failed; {action.error}"


def _as_json(snapshot: Snapshot) -> dict[str, object]:
    return asdict(snapshot) | {"states": sorted(snapshot.states)}
