"""`check --baseline`: the findings that a project has today, so that only new ones fail.

A finding is known by what it is about and not by its line, so edits around it do not renew it.
The same fault in a further state is a new one.
"""

import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ..checker.report import Finding, Report
from ..spec.problems import LoadError, Position, Problem
from ..spec.readers import json as json_reader
from ..spec.readers import read_file
from ..spec.tree import Pairs, items, plain
from .files import deliver

_KEY = "stateward-baseline"
_UNREAD = "not-read"


class _OldFinding(NamedTuple):
    file: str  # from the folder of the baseline
    definition: str
    code: str
    part: str  # the machine, in a system
    subject: str


class Baseline:
    def __init__(self, file: str, paths: Sequence[str]) -> None:
        """`paths` are those that are being checked."""
        self.file, self.is_recording = file, not os.path.lexists(file)
        self._paths = [Path(path).resolve() for path in paths]
        self._states: dict[_OldFinding, set[str]] = {}
        self._met: set[_OldFinding] = set()
        if not self.is_recording:
            self._read()
        elif os.environ.get("CI"):  # or a wrong path would pass every change
            message = "there is no such baseline, and in CI none is recorded"
            fix = "run this command on your own machine, and commit the file that it writes"
            raise LoadError(Problem("unknown-name", message, Position(file), fix))

    @property
    def size(self) -> int:
        return len(self._states)

    def holds(self, file: str, definition: str | None, finding: Finding) -> bool:
        states = self._states.get(self._entry(file, definition, finding))
        return self.is_recording or (states is not None and states.issuperset(finding.states))

    def holds_unread(self, problem: Problem) -> bool:
        return self._unread(problem) in self._states

    def sift(self, report: Report) -> tuple[Finding, ...]:
        """The findings that are new. Notes always are, and so is a path that holds no text."""
        new = []
        for finding in report.findings:
            entry = self._entry(report.file, report.name, finding)
            self._met.add(entry)
            is_textless = report.name is None and not finding.line
            if finding.severity == "note" or is_textless:
                new.append(finding)
            elif self.is_recording:
                self._states.setdefault(entry, set()).update(finding.states)
            elif not self.holds(report.file, report.name, finding):
                new.append(finding)
        return tuple(new)

    def gone(self, unread: Iterable[Problem]) -> int:
        """How many of its findings in the paths that were checked no longer occur."""
        left = self._states.keys() - self._met - set(map(self._unread, unread))
        files = ((Path(self.file).parent / entry.file).resolve() for entry in left)
        return sum(any(map(file.is_relative_to, self._paths)) for file in files)

    def record(self, unread: Iterable[Problem]) -> None:
        self._states |= {self._unread(problem): set() for problem in unread}
        entries = (e._asdict() | {"states": sorted(self._states[e])} for e in sorted(self._states))
        lines = ",\n".join(f"  {json.dumps(entry, ensure_ascii=False)}" for entry in entries)
        deliver(f'{{"{_KEY}": 1, "findings": [\n{lines}\n]}}\n', Path(self.file))

    def _entry(self, file: str, definition: str | None, finding: Finding) -> _OldFinding:
        subject = finding.message if definition is None else finding.subject
        part = finding.machine if finding.machine != definition else None
        return _OldFinding(self._inner(file), definition or "", finding.code, part or "", subject)

    def _unread(self, problem: Problem) -> _OldFinding:
        return _OldFinding(self._inner(problem.position.file), "", _UNREAD, "", problem.message)

    def _inner(self, file: str) -> str:
        return Path(os.path.relpath(file, Path(self.file).parent)).as_posix()

    def _read(self) -> None:
        tree = json_reader.read(read_file(self.file), self.file)[0].tree
        fix = "to record a baseline afresh, name a file that does not exist"
        mark = tree.get(_KEY) if isinstance(tree, Pairs) else None
        if not isinstance(tree, Pairs) or mark is None or plain(mark) != 1:
            raise LoadError(Problem("syntax", "this is not a baseline", tree.position, fix))
        for node in items(tree.get("findings")):
            given = plain(node) if isinstance(node, Pairs) else {}
            words, states = [given.get(key) for key in _OldFinding._fields], given.get("states")
            if not isinstance(states, list) or {type(w) for w in (*words, *states)} != {str}:
                message = f"an entry needs {', '.join(_OldFinding._fields)} and states, as texts"
                raise LoadError(Problem("syntax", message, node.position, fix))
            self._states.setdefault(_OldFinding._make(words), set()).update(states)
