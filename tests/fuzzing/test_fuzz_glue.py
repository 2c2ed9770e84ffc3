"""The skeleton of a target, and the plugin for pytest."""

import ast
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from places import EXAMPLES

import stateward
from stateward.cli.main import main
from stateward.fuzzer.skeleton import skeleton


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(EXAMPLES / "targets/voucher.yaml", tmp_path)


def run(*words):
    return CliRunner().invoke(main, words, catch_exceptions=False)


@pytest.mark.parametrize("name", ["seat-hold", "partial-refunds", "payment-with-delivery", "lease"])
def test_a_skeleton_fits_its_definition_and_cannot_pass_unfilled(name):
    spec, module = stateward.load(EXAMPLES / f"{name}.yaml"), {}
    exec(skeleton(spec, "stateward fuzz"), module)
    with pytest.raises(stateward.FuzzError, match="NotImplementedError: make a new instance"):
        stateward.fuzz(spec, module["Target"], seed=1, examples=1)


def test_a_filled_skeleton_passes_by_the_command_that_init_prints(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    printed = run("init", "--target", "voucher.yaml").stdout.splitlines()
    file, bodies = Path("voucher_target.py"), iter(
        ["pass", "self.actions[:] = ['pay_out']; return True", "return 'used'"]
    )  # fmt: skip
    lines = [line.partition("raise Not") for line in file.read_text().splitlines()]
    file.write_text("\n".join(head + (next(bodies) if found else "") for head, found, _ in lines))
    assert run(*printed[1].split()[1:], "--examples=5").stdout.startswith("ok: voucher")


def test_the_name_of_a_file_never_becomes_code():
    name = "a'\"\nimport os"
    tree = ast.parse(skeleton(stateward.load("voucher.yaml"), f"stateward fuzz {name}"))
    assert [type(node) for node in tree.body] == [ast.ClassDef]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--target", "adapter.py"], "stateward init --target DEFINITION adapter.py"),
        (["--target", "voucher.yaml", "voucher.yaml"], "end it in .py"),
        (["--target", "voucher.yaml", "mine.py"], "exists already"),
        (["--target", "vocher.yaml"], "vocher.yaml"),
        (["--name", "x"], "goes with --target"),
    ],
)
def test_wrong_usage_writes_nothing(words, message):
    Path("mine.py").write_text("mine")
    done = run("init", *words)
    assert (done.exit_code, message in done.stderr) == (2, True)
    assert sorted(path.name for path in Path().iterdir()) == ["mine.py", "voucher.yaml"]
    assert Path("mine.py").read_text() == "mine"


def test_pytest_makes_a_test_of_each_definition_and_fuzz_run_in_the_settings():
    for file in ("faulty/late-payment.yaml", "faulty/lease.yaml", "targets/voucher.py"):
        shutil.copy(EXAMPLES / file, ".")
    Path("pyproject.toml").write_text(
        '[tool.stateward]\nexclude = ["lease.yaml"]\n[tool.pytest.ini_options]\n'
        'stateward_fuzz = ["voucher.yaml --target voucher:Faulty --crashes"]\n'
    )
    command = [sys.executable, "-m", "pytest", "-v", "--stateward", "-p", "no:cacheprovider"]
    printed = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    assert "collected 3 items" in printed
    assert "stateward::check[voucher.yaml] PASSED" in printed
    assert "stateward::check[late-payment.yaml] FAILED" in printed
    assert "error[fact-dropped]" in printed
    assert "failure[recovery]" in printed
