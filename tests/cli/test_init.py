"""`stateward init` gives a first file that passes, and loses nobody's work."""

import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from stateward.cli.main import main


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


@pytest.mark.parametrize(
    ("given", "written"),
    [
        ((), "order.yaml"),
        ((".",), "order.yaml"),
        (("specs/",), "specs/order.yaml"),
        (("a b/Mine.YML",), "a b/Mine.YML"),
        (("./-x.yaml",), "-x.yaml"),
    ],
)
def test_each_command_that_it_suggests_works(given, written):
    _, *commands = run("init", *given).stdout.splitlines()
    assert Path(written).read_text() == run("init", "-").stdout
    assert [run(*shlex.split(line, comments=True)[1:]).exit_code for line in commands] == [0] * 3


def test_it_is_clean_until_the_late_handler_goes():
    run("init")
    assert run("check", "--strict", "--advice").stdout.startswith("ok: order")
    path = Path("order.yaml")
    path.write_text(path.read_text().replace("    late: {paid: {do: refund}}\n", ""))
    result = run("check")
    assert result.exit_code == 1
    assert result.stdout.endswith("run `stateward explain fact-dropped`\n")


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("mine.yaml", "exists already"),
        ("link.yaml", "exists already"),
        ("order.json", "not the name of a YAML file"),
        ("mine.yaml/order.yaml", "cannot write"),
        ("x" * 300 + ".yaml", "cannot write"),
    ],
)
def test_a_refusal_changes_nothing(path, cause):
    Path("mine.yaml").write_text("mine")
    Path("link.yaml").symlink_to("elsewhere.yaml")
    result = run("init", path)
    assert result.exit_code == 2
    assert cause in result.stderr
    assert sorted(map(str, Path().iterdir())) == ["link.yaml", "mine.yaml"]
    assert Path("mine.yaml").read_text() == "mine"
