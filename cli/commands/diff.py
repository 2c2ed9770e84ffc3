"""`stateward diff`"""

import json
import os
from collections.abc import Sequence
from pathlib import Path

import click

from ...diff.accept import accept
from ...diff.change import Diff, gravest_first
from ...diff.compare import MAX_STATES, compare, count_live
from ...diff.folders import versions_in
from ...spec.loading.discover import PassedOver, load_folder
from ...spec.loading.load import load_all
from ...spec.model.definition import Spec
from ..common import from_option, output_option, plain
from ..files import deliver, picture_format, spare
from ..reports.diff import as_markdown, as_text, picture
from ..settings import read_settings


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="[OLD] NEW")
@click.option("--against", metavar="GIT-REF", help="Take OLD from this revision of the one path.")
@click.option("--store", metavar="URL", help="Count the stored instances that each change affects.")
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@click.option("--format", type=click.Choice(["text", "json", "markdown"]), default="text")
@output_option("Also draw the changes, in the format of this file's suffix.")
@click.option(
    "--max-states",
    type=click.IntRange(1),
    default=MAX_STATES,
    metavar="N",
    help="Stop comparing a machine after N states.",
)
@from_option
def diff(
    *,
    files: tuple[str, ...],
    against: str | None,
    store: str | None,
    strict: bool,
    format: str,
    output: Path | None,
    max_states: int,
    from_format: str | None,
) -> None:
    """Say what a new version of a definition would break, with the shortest history of each.

    OLD and NEW are two files or two folders.

    Exit status: 0 nothing breaks, 1 something does, 2 a file cannot be loaded, 3 the comparison
    is incomplete.
    """
    if len(files) != (1 if against else 2) or files.count("-") > (0 if against else 1):
        raise click.UsageError("give OLD and NEW, or one path and --against GIT-REF")
    drawing = picture_format(output) if output else None
    pairs = _versions(files, against, from_format)
    old, new = ([spec for pair in pairs for spec in pair[side]] for side in (0, 1))
    spare(output, [*files, *(spec.position.file for spec in (*old, *new))], [*old, *new])
    diffs = [compare(before, after, max_states) for before, after in pairs]
    if store and old:
        from ...executor.stores.export import count_by_state

        stored = count_by_state(store, old)
        for one, (before, after) in zip(diffs, pairs, strict=True):
            if before:
                count_live(one, before, after, stored)
    for one, (before, after) in zip(diffs, pairs, strict=True):
        accept(one.changes, before if after else old, after or new)
    changes = gravest_first(change for one in diffs for change in one.changes)
    found = Diff(changes, all(one.complete for one in diffs))
    if drawing:
        deliver(picture(found, new, drawing), output)
    if format == "json":
        summary = {"version": 1, "breaking": bool(found.breaking), "complete": found.complete}
        click.echo(json.dumps(summary | {"changes": [change.to_json() for change in changes]}))
    else:
        click.echo(as_markdown(found, new) if format == "markdown" else as_text(found))
    if found.breaking or (strict and found.grave):
        raise SystemExit(1)
    raise SystemExit(0 if found.complete else 3)


def _versions(
    paths: Sequence[str], revision: str | None, format: str | None
) -> list[tuple[Sequence[Spec], Sequence[Spec]]]:
    """The old and the new definitions of each comparison."""
    from ...spec.loading.revisions import load_folder_revision, load_revision

    folders = [os.path.isdir(path) for path in paths]  # noqa: PTH112 (it never raises)
    if not any(folders):
        new = load_all(paths[-1], format)
        old = load_revision(paths[0], revision, format) if revision else load_all(paths[0], format)
        return [(old, new)]
    if not all(folders):
        raise click.UsageError("give two files or two folders")
    exclude = read_settings().exclude

    def excluded(inner: str) -> bool:
        return bool(exclude and exclude(str(Path(paths[-1], inner))))

    after = load_folder(paths[-1], format, excluded, passed_over := PassedOver())
    for problem in passed_over.unread:
        click.echo(plain(f"not compared: {problem.position}: {problem.message}"), err=True)
    if revision:
        before = load_folder_revision(paths[0], revision, format, after, excluded)
    else:
        before = load_folder(paths[0], format, excluded, PassedOver())
    return list(versions_in(before, after))
