"""Completion, by the protocol of each shell and in the shells themselves."""

import os
import re
import shutil
import subprocess
import sysconfig

import pytest
from click.testing import CliRunner
from places import ROOT

from stateward.cli.main import COMMANDS, main

MANUAL = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")


def offered(shell, line):
    """The kind and the text of each completion."""
    words = line.split(" ")
    last = words[-1] if shell == "fish" else str(len(words))
    env = {
        "_STATEWARD_COMPLETE": f"{shell}_complete",
        "COMP_WORDS": f"stateward {line}",
        "COMP_CWORD": last,
    }
    output = CliRunner().invoke(main, env=env, prog_name="stateward", catch_exceptions=False).stdout
    return re.findall(r"^(plain|file|dir)[,\n](\S*)", output, re.MULTILINE)


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
@pytest.mark.parametrize(
    ("line", "kind", "words"),
    [
        ("", "plain", COMMANDS),
        ("ex", "plain", ["explain"]),
        ("check --stri", "plain", ["--strict"]),
        ("show --format m", "plain", ["markdown"]),
        ("explain dead", "plain", ["dead-end", "dead-transition", "deadline-never-fires"]),
        ("check --assume l", "plain", ["late", "lost"]),
        ("check --assume sq", "plain", ["sqs", "sqs-fifo"]),
        ("fuzz --assume twice,late,l", "plain", ["twice,late,lost"]),
        ("check a.yaml exa", "file", ["exa"]),
        ("run a.yaml scr", "file", ["scr"]),
        ("diff a.yaml b", "file", ["b"]),
        ("check --save-traces tr", "dir", ["tr"]),
    ],
)
def test_what_is_offered(shell, line, kind, words):
    assert offered(shell, line) == [(kind, word) for word in words]


BASH = "COMP_WORDS=(stateward explain fact) COMP_CWORD=2; _stateward_completion stateward"
ZSH = "_describe() { print -l ${(P)3}; }; words=(stateward explain fact) CURRENT=3"


@pytest.mark.parametrize(
    ("shell", "script"),
    [
        ("bash", f"SETUP; {BASH}; echo $COMPREPLY"),
        ("zsh", f"autoload compinit; compinit -Du; SETUP; {ZSH}; $_comps[stateward]"),
        ("fish", "SETUP; complete -C 'stateward explain fact'"),
    ],
)
def test_the_line_in_the_manual_sets_up_the_shell(shell, script, require, tmp_path):
    require(shutil.which(shell), f"{shell} is not installed")
    (setup,) = re.findall(rf"^.*_STATEWARD_COMPLETE={shell}_source[^#\n]*", MANUAL, re.MULTILINE)
    path = os.pathsep.join((sysconfig.get_path("scripts"), os.environ["PATH"]))
    command = [shell, "-c", script.replace("SETUP", setup)]
    env = {"PATH": path, "HOME": str(tmp_path)}
    result = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert result.stdout.startswith("fact-dropped"), result.stderr


def test_the_manual_lists_every_command():
    assert re.findall(r"^\| \[?`stateward (\w+)", MANUAL, re.MULTILINE) == list(COMMANDS)
