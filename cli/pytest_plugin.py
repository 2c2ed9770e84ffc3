"""`pytest --stateward`: a test for each file of definitions in the settings, and each fuzz run.

A test runs the command in a process of its own, so its verdict and its report are the command's.
pytest imports this module in every project, so the rest of stateward is loaded only when asked for.
"""

import shlex
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import chdir
from pathlib import Path
from typing import Any

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--stateward", action="store_true", help="Check each definition in [tool.stateward]."
    )
    parser.addini(
        "stateward_fuzz", "with --stateward, the arguments of each `stateward fuzz`", "linelist"
    )


@pytest.hookimpl(tryfirst=True)  # before -k and -m choose among them
def pytest_collection_modifyitems(session: pytest.Session, items: list[pytest.Item]) -> None:
    if session.config.getoption("stateward"):
        added = []
        for words in _commands(session.config):
            name = f"{words[0]}[{shlex.join(words[1:])}]"
            place = f"stateward::{name}"
            added.append(CommandTest.from_parent(session, name=name, nodeid=place, words=words))
        items += added
        report = pytest.CollectReport("stateward", "passed", None, [*added])
        session.config.hook.pytest_collectreport(report=report)


class CommandTest(pytest.Item):
    def __init__(self, *, words: Sequence[str], **named: Any) -> None:
        super().__init__(**named)
        self._words = words
        self.extra_keyword_matches.add("stateward")

    def runtest(self) -> None:
        done = subprocess.run(
            [sys.executable, "-m", "stateward", *self._words],
            cwd=self.config.rootpath,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        if done.returncode:
            pytest.fail(done.stdout + done.stderr, pytrace=False)
        self.add_report_section("call", "stdout", done.stdout)

    def reportinfo(self) -> tuple[Path, None, str]:
        return self.path, None, f"stateward {shlex.join(self._words)}"


def _commands(config: pytest.Config) -> Iterator[list[str]]:
    from ..spec.loading.discover import discover
    from ..spec.problems import LoadError
    from .settings import read_settings

    with chdir(config.rootpath):
        try:
            settings = read_settings()
        except LoadError as error:
            raise pytest.UsageError(str(error)) from None
        if settings.baseline and not Path(settings.baseline).exists():
            message = f"there is no baseline `{settings.baseline}`; `stateward check` records it"
            raise pytest.UsageError(message)
        files = [path for path, _ in discover(settings.paths, None, settings.exclude)]
    yield from (["check", file] for file in files)
    for line in config.getini("stateward_fuzz"):
        try:
            yield ["fuzz", *shlex.split(line)]
        except ValueError as error:
            raise pytest.UsageError(f"stateward_fuzz has the line `{line}`: {error}") from None
