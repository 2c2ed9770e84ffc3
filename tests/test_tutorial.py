"""Follows docs/tutorial.md from top to bottom, in an empty folder."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from places import ROOT
from test_docs import shows

import stateward
from stateward.cli.main import main

PAGE = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")


def patch(diff):
    """Change hold.yaml, and keep the version before as old.yaml."""
    lines = diff.splitlines(keepends=True)
    old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
    text = Path(shutil.copy("hold.yaml", "old.yaml")).read_text()
    assert text.count(old) == 1, diff
    Path("hold.yaml").write_text(text.replace(old, new))


def test_each_step_gives_what_is_shown(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for language, text in re.findall(r"^```(\w+)\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL):
        first, _, rest = text.partition("\n")
        if language == "diff":
            patch(text)
        elif language == "console":
            printed = CliRunner().invoke(main, shlex.split(first)[2:], catch_exceptions=False)
            assert shows(rest, printed.output), f"{first}\n{printed.output}"
        else:
            (file := Path(first.removeprefix("# "))).write_text(text)
            if language == "python":
                runpy.run_path(str(file))
    assert Path("hold.svg").read_text().count("seats_still_free")

    mine = Path("mine.py")
    mine.write_text(mine.read_text().replace("now() > self", "now() >= self"))
    with pytest.raises(stateward.FuzzError) as error:
        stateward.fuzz("old.yaml", runpy.run_path("mine.py")["Hold"], seed=1)
    keys = [line["key"] for line in error.value.failure.script if "key" in line]
    assert len(set(keys)) < len(keys)
