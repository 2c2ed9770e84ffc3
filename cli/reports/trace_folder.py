"""The folder that `check --save-traces` writes scripts to."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import click

from ...checker.report import Finding, Report
from ...spec.model.script import write_script
from ..files import write_whole


class TraceFolder:
    def __init__(self, path: Path) -> None:
        self._path, self._used = path, set[str]()
        with self._writing():
            path.mkdir(parents=True, exist_ok=True)

    def save(self, report: Report, finding: Finding) -> dict[str, str | None]:
        """Write the finding's script, if it has one. Gives the fields to add to its JSON."""
        if finding.run is None:
            return {"script": None}
        names = dict.fromkeys((report.name, finding.machine))
        path = self._path / self._name(*names, finding.code, finding.subject)
        with self._writing():
            write_whole(path, write_script(finding.run.script).encode())
        return {"script": str(path)}

    def _name(self, *parts: str | None) -> str:
        """Lower-case ASCII only, so that names differ on every file system and need no quoting."""
        words = (re.sub(r"[^a-z0-9_]+", "-", (part or "").lower())[:40] for part in parts)
        stem = "-".join(filter(None, (word.strip("-") for word in words)))
        numbered = (f"{stem}-{n}.jsonl" if n > 1 else f"{stem}.jsonl" for n in count(1))
        self._used.add(name := next(name for name in numbered if name not in self._used))
        return name

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            message = f"cannot save traces in {self._path}: {error.strerror}"
            raise click.ClickException(message) from None
