"""`stateward fuzz`"""

import json
import random
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any

import click

from ...spec.loading.importing import import_object
from ...spec.loading.load import load
from ...spec.model.definition import Spec
from ...spec.model.script import parse_script
from ...spec.readers import read_file
from ..common import from_option, plain, store_option
from ..progress import progress_bar
from ..reports.junit import JunitCase, junit_suites

if TYPE_CHECKING:
    from ...fuzzer.failure import FuzzReport

_MOST_UNTRIED = 8
_TARGET = """\
A target is a small class around your code, made anew for each history:

  class Target:
      def __init__(self, clock): ...  # without `clock`, time.time() itself is set
      def send(self, request): ...    # .event, .by, .key, .payload; return False to refuse
      def state(self): ...            # the name of the current state

`stateward init --target FILE` writes one for the definition in FILE."""


@click.command()
@click.argument("file")
@click.option("--target", metavar="MODULE:FACTORY", help="Your own code; with none, the executor.")
@click.option("--seed", type=int, help="Repeat the run that printed this seed.")
@click.option("--examples", type=click.IntRange(1), metavar="N", help="How many histories to try.")
@click.option(
    "--assume",
    multiple=True,
    metavar="FAULT,..",
    help="With no target: as for `check`.  [default: twice,late]",
)
@click.option("--concurrent", is_flag=True, help="Send two requests at once in each history.")
@click.option("--crashes", is_flag=True, help="Kill requests part of the way, and resend them.")
@click.option(
    "--skip",
    multiple=True,
    metavar="KIND,..",
    help="Kinds of request that your code does not handle, such as wrong-sender or reused-key.",
)
@click.option("--keep-going", is_flag=True, help="Report each distinct failure, the worst first.")
@click.option(
    "--only-rules", is_flag=True, help="Judge only by rules, final states and illegal pairs."
)
@click.option("--replay", metavar="SCRIPT", help="Run this script in place of generated ones.")
@store_option("With no target: the database that the executor uses.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 86400, min_open=True),
    default=5.0,
    metavar="S",
    help="Seconds after which a call counts as hung.  [default: 5]",
)
@click.option("--strict", is_flag=True, help="With no target: fail on warnings too.")
@click.option("--format", "output", type=click.Choice(["text", "json", "junit"]), default="text")
@click.option("--name", help="Which definition to use, if FILE holds several.")
@from_option
def fuzz(
    *,
    file: str,
    target: str | None,
    seed: int | None,
    assume: Sequence[str],
    skip: Sequence[str],
    replay: str | None,
    output: str,
    name: str | None,
    from_format: str | None,
    **flags: Any,
) -> None:
    """Try histories with repeated, late and illegal events against your code or the executor.

    Exit status: 0 nothing found, 1 a failure, 2 wrong usage or a file that cannot be loaded.
    """
    from hypothesis.configuration import set_hypothesis_home_dir  # slow, and not needed for --help

    from ...checker.check import parse_faults
    from ...fuzzer.fuzz import run
    from ...fuzzer.generate.kinds import parse_kinds
    from ...fuzzer.options import Options
    from ...fuzzer.run.calls import UnfitTargetError

    spec = load(file, format=from_format, name=name)
    script = parse_script(read_file(replay), replay, spec) if replay else None
    seed = random.randrange(10**6) if seed is None else seed
    # What the target prints must not mix with the report, and Hypothesis must leave no files.
    with (
        redirect_stdout(sys.stderr),
        tempfile.TemporaryDirectory() as home,
        progress_bar("histories") as show,
    ):
        set_hypothesis_home_dir(home)
        factory = import_object(target) if target else None
        try:
            faults = parse_faults(assume) if assume else None
            kinds = parse_kinds(skip)
            options = Options(
                seed=seed, replay=script, assume=faults, skip=kinds, progress=show, **flags
            )
            report = run(spec, factory, options)
        except UnfitTargetError as error:
            is_own_class = isinstance(factory, type)  # an adapter's message names its own option
            message = f"{error}\n\n{_TARGET}" if is_own_class else str(error)
            raise click.UsageError(message) from None
        except ValueError as error:
            raise click.UsageError(str(error)) from None
        finally:
            set_hypothesis_home_dir(None)
    if output == "json":
        click.echo(json.dumps(report.to_json()))
    elif output == "junit":
        case = JunitCase(target or "executor", lines=list(_lines(spec, target, report)))
        if report.failure:
            case = case._replace(kind=report.failure.kind, message=report.failure.message)
        click.echo(junit_suites([(f"stateward fuzz {spec.name}", [case])]))
    else:
        lines = [*_lines(spec, target, report)]
        if report.failure and not (target or replay or assume):
            lines += [
                "  senders with no `delivery` were given twice,late; --assume none trusts them"
            ]
        click.echo("\n".join(map(plain, lines)))
    raise SystemExit(0 if report.ok else 1)


def _lines(spec: Spec, target: str | None, report: "FuzzReport") -> Iterator[str]:
    from ...fuzzer.fuzz import source_of

    if report.failure:
        module = target and target.replace(".py:", ":").replace("/", ".")
        yield from (*report.explain(source_of(spec), module), "")
    for finding in report.findings:
        if not report.failure or finding.message != report.failure.message:
            yield f"{finding.severity}[{finding.code}]: {finding.message}"
    histories = f"{report.examples:,} {'history' if report.examples == 1 else 'histories'}"
    verdict, against = "ok" if report.ok else "failed", target or "the executor"
    effort = f"{histories}, {report.steps:,} steps, seed {report.seed}"
    yield f"{verdict}: {spec.name} against {against}: {effort}"
    if len(report.failures) > 1:
        for number, failure in enumerate(report.failures, 1):
            yield f"  {number}. {failure.kind}: {failure.message}"
    if report.ok:
        coverage = report.coverage
        cells = [f"{event} in {state} ({fault})" for state, event, fault in coverage.untried]
        tried, untried = coverage.transitions(True), coverage.transitions(False)
        yield from _covered("transitions", len(tried), untried)
        yield from _covered("(state, event, fault) cells", len(coverage.tried), cells)
    if report.ok or report.options.keep_going:
        yield from (f"  {note}" for note in report.notes)


def _covered(what: str, tried: int, untried: Sequence[str]) -> Iterator[str]:
    yield f"  tried {tried:,} of {tried + len(untried):,} {what}" + ("; never:" if untried else "")
    yield from (f"    {label}" for label in untried[:_MOST_UNTRIED])
    if len(untried) > _MOST_UNTRIED:
        yield f"    and {len(untried) - _MOST_UNTRIED:,} more; --format json lists them all"
