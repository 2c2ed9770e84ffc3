"""The definitions and terminal sessions in the documentation are real."""

import re
import shlex
import textwrap
from pathlib import Path

import pytest
from click.testing import CliRunner

import stateward
from stateward.cli.main import main
from stateward.spec.language.claims import CODES
from stateward.spec.load import load_text

ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/**/*.md")])


def blocks(language):
    for page in PAGES:
        text = page.read_text(encoding="utf-8")
        for found in re.finditer(
            rf"^ *```{language}\n(.*?)^ *```$", text, re.MULTILINE | re.DOTALL
        ):
            line = text.count("\n", 0, found.start()) + 1
            yield f"{page.relative_to(ROOT)}:{line}", textwrap.dedent(found[1])


DEFINITIONS = [
    pytest.param(text, id=place)
    for place, text in blocks("yaml")
    if re.search(r"^(machine|system|pipeline):", text, re.MULTILINE)
    and Path(place).parent.name != "findings"  # some must not load; test_explain.py runs them
]
COMMANDS = [
    pytest.param(*session.partition("\n")[::2], id=place)
    for place, text in blocks("console")
    for session in re.split(r"^\$ ", text, flags=re.MULTILINE)
    if session.startswith("stateward ")
]


def shows(shown, printed):
    """Whether `printed` is `shown`, in which a line `...` stands for any lines."""
    lines = shown.rstrip().splitlines()
    parts = (r"(?:.*\n)*?" if line.strip() == "..." else re.escape(f"{line}\n") for line in lines)
    return re.fullmatch("".join(parts), printed.rstrip() + "\n" if printed else "") is not None


def test_the_pages_have_something_to_test():
    assert DEFINITIONS
    assert COMMANDS


def test_only_an_ellipsis_skips_lines():
    assert shows("a\n...\nd\n", "a\nb\nc\nd\n")
    assert not shows("a\nd\n", "a\nb\nd\n")
    assert not shows("a\n", "a\nb\n")


@pytest.mark.parametrize("text", DEFINITIONS)
def test_a_whole_definition_loads(text):
    assert load_text(text, str(ROOT / "examples" / "from-the-docs.yaml"))


@pytest.mark.parametrize(("command", "shown"), COMMANDS)
def test_a_command_prints_what_is_shown(command, shown, monkeypatch):
    monkeypatch.chdir(ROOT)
    arguments = shlex.split(command, comments=True)[1:]
    printed = CliRunner().invoke(main, arguments, catch_exceptions=False).output
    assert shows(shown, printed), printed


@pytest.mark.parametrize("code", [pytest.param(text, id=place) for place, text in blocks("python")])
def test_the_assertions_of_a_python_example_hold(code, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert "assert " in code
    exec(code, {})


def test_the_page_on_findings_has_every_code_and_its_definitions_pass():
    page = (ROOT / "docs" / "findings.md").read_text(encoding="utf-8")
    assert [code for code in CODES if f"`{code}`" not in page] == []
    for place, text in blocks("yaml"):
        if "findings.md" in place:
            assert stateward.check(*load_text(text, place)).findings == ()
