"""`stateward migrate`"""

import json
import shlex
from contextlib import closing

import click

from ...executor.client import StoreClient
from ...spec.loading.load import load
from ...spec.problems import listing
from ..common import from_option, must_be_store, plain, store_option

_SAMPLES = 5


@click.command()
@click.argument("file")
@store_option("FILE.db, sqlite:///PATH or postgresql://...", required=True)
@click.option("--dry-run", is_flag=True, help="Only say what fits. The store is not written.")
@click.option("--after", metavar="ID", help="Go on after this instance.")
@click.option(
    "--batch",
    type=click.IntRange(1, 10_000),
    default=200,
    show_default=True,
    metavar="N",
    help="Instances in each transaction.",
)
@click.option("--format", type=click.Choice(["text", "json"]), default="text", show_default=True)
@click.option("--name", help="Which definition, if FILE holds several.")
@from_option
def migrate(
    *,
    file: str,
    store: str,
    dry_run: bool,
    after: str | None,
    batch: int,
    format: str,
    name: str | None,
    from_format: str | None,
) -> None:
    """Say which stored instances fit a definition, and rewrite them in its terms.

    It may run beside the application, and may be stopped and run again.

    Exit status: 0 all fit, 1 some do not or were locked, 2 the file or the store cannot be used.
    """
    from ...executor.stores.migration import Migrated

    spec, totals = load(file, format=from_format, name=name), Migrated(after)
    must_be_store(store, is_current=False)
    with closing(StoreClient(spec, store, read_only=dry_run)) as client:
        migration = client.migration(dry_run)
        try:
            migration.run(totals, batch)
        except BaseException:
            if totals.last is not None:
                click.echo(
                    plain(f"stopped; go on with --after {shlex.quote(totals.last)}"), err=True
                )
            raise
        others = migration.definitions() if totals.last is None else []
    if format == "json":
        misfits = [{"cause": cause, "ids": ids} for cause, ids in totals.misfits.items()]
        counts = {"current": totals.current, "rewritten": totals.rewritten, "locked": totals.locked}
        click.echo(json.dumps({"version": 1, "dry_run": dry_run, **counts, "misfits": misfits}))
    else:
        unfit = sum(map(len, totals.misfits.values()))
        changed = "to rewrite" if dry_run else "rewritten"
        fitting = f"{totals.current:,} up to date, {totals.rewritten:,} {changed}"
        lines = [f"{spec.name}: {fitting}, {unfit:,} that do not fit"]
        for cause, ids in totals.misfits.items():
            lines += [f"  {len(ids):,}: {cause}", f"     such as {listing(ids[:_SAMPLES])}"]
        if unfit:
            lines.append("  help: put back what they need, or name its successor with `was`")
        if totals.locked:
            lines.append(
                f"  {len(totals.locked):,} were locked, such as {totals.locked[0]}; run this again"
            )
        if others:
            lines.append(f"  the store has no instance of it, only of {listing(others, 8)}")
            lines.append("  help: if it had one of those names, add `was: NAME` at its top")
        click.echo("\n".join(map(plain, lines)))
    raise SystemExit(1 if totals.misfits or totals.locked else 0)
