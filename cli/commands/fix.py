"""`stateward check --fix` and `--diff`"""

import difflib
import json
from collections.abc import Iterator
from pathlib import Path

import click

from ...checker.check import explore
from ...checker.examined import INTERRUPTED
from ...checker.repairs.draft import Draft
from ...checker.repairs.fix import Fixed, fixed
from ...checker.report import Report
from ...checker.search.budget import Budget
from ...checker.traces.phrases import count
from ...checker.world.world import World
from ...spec.model.definition import Spec
from ...spec.readers import read_file
from ...spec.tree import plain as data_of
from ...spec.writers.yaml_patch import CannotPatchError, patched
from ..common import plain
from ..files import deliver
from ..progress import progress
from ..reports.github import inert
from ..settings import Settings


def repair(spec: Spec, settings: Settings, *, only_show: bool, to_stderr: bool) -> None:
    """Change the files of a definition, or only show how, and say what was guessed."""
    if spec.pipeline:
        return
    world, draft = World(spec, settings.assume, settings.in_flight), Draft.of(spec)
    with progress(spec.name, "states") as show:
        budget = Budget(settings.max_states, settings.timeout, show)
        report = explore(world, budget)
        if report.stopped == INTERRUPTED:
            raise KeyboardInterrupt
        if not any(map(settings.fails, report.findings)):
            return
        result = fixed(draft, world, report, budget, settings.fails)
    try:
        texts = _new_texts(draft, result.draft)
    except CannotPatchError as error:
        lines = [f"not fixed: {spec.name}: {error}; paste the snippets instead"]
    else:
        for file, text in texts.items():
            if only_show:
                click.echo(_difference(file, text), nl=False)
            else:
                deliver(_as_saved(file, text), Path(file))
        lines = list(_summary(report, result, "would fix" if only_show else "fixed"))
    click.echo("".join(f"{inert(plain(line))}\n" for line in (*lines, "")), err=to_stderr, nl=False)


def _new_texts(before: Draft, after: Draft) -> dict[str, str]:
    texts: dict[str, str] = {}
    for document, tree in after.documents.items():
        if not (file := document.file).lower().endswith((".yaml", ".yml")):
            raise CannotPatchError("only stateward's own YAML is changed in place")
        try:
            text = texts.get(file) or read_file(file)
            texts[file] = patched(text, data_of(before.tree(document)), data_of(tree))
        except CannotPatchError as error:
            raise CannotPatchError(f"{file} cannot be changed, for {error}") from None
    return texts


def _as_saved(file: str, text: str) -> bytes:
    """With the encoding and the line ends that the file has now."""
    data = Path(file).read_bytes()
    encoding = json.detect_encoding(data)
    return text.replace("\n", "\r\n" if "\r\n" in data.decode(encoding) else "\n").encode(encoding)


def _difference(file: str, text: str) -> str:
    old, new = (each.removesuffix("\n").split("\n") for each in (read_file(file), text))
    return "".join(f"{line}\n" for line in difflib.unified_diff(old, new, file, file, lineterm=""))


def _summary(report: Report, result: Fixed, verb: str) -> Iterator[str]:
    if result.made:
        yield f"{verb}: {report.name} ({report.file}): {count(len(result.made), 'proved repair')}"
    else:
        yield f"not fixed: {report.name} ({report.file}): no repair could be proved"
    for finding, advice in result.made:
        yield f"  {finding.code} `{finding.subject}`: {advice}"
    if guesses := dict.fromkeys(result.guesses):
        yield "  these business decisions were guessed, so review them:"
        yield from (f"    - {guess}" for guess in guesses)
    if result.is_cut_short:
        yield (
            "  some repairs were not tried, for --timeout or the work allowed for one run ran "
            "out; paste them from the help, or run --fix again"
        )
