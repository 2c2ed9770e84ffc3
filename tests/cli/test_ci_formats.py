import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import jsonschema
import pytest
import yaml
from click.testing import CliRunner
from places import EXAMPLES, ROOT

from stateward.cli.main import main

SCHEMA = "tests/mermaid/node_modules/@microsoft/sarif-multitool-ts/assets/sarif-2.1.0.schema.json"
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
CLEAN = "machine: clean\ninitial: a\nstates: {a: {on: {e: b}}, b: {}}\n"
WARNED = CLEAN.replace("e: b", "e: [{to: b, when: 'false'}, b]")
BROKEN = CLEAN.replace("e: b", "e: bb")
FAULTY = """machine: parcel
initial: waiting
actors: {courier: {delivery: [late]}}
events: {collected: {by: courier, fact: true}}
states:
  waiting:
    on: {collected: gone}
    after: {2d: returned}
  gone: {final: true}
  returned: {final: true}
"""


@pytest.fixture(autouse=True)
def _in_a_repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(".git").mkdir()
    for name, text in {
        "clean": CLEAN,
        "warned": WARNED,
        "broken": BROKEN,
        "faulty": FAULTY,
    }.items():
        Path(f"{name}.yaml").write_text(text)


def check(*words):
    return CliRunner().invoke(main, ["check", *map(str, words)], catch_exceptions=False)


@pytest.fixture
def sarif(require):
    require((ROOT / SCHEMA).exists(), "needs `npm install` in tests/mermaid")
    schema = json.loads((ROOT / SCHEMA).read_text(encoding="utf-8-sig"))
    validator = jsonschema.validators.validator_for(schema)(schema)

    def run(*words):
        log = json.loads(check("--format", "sarif", *words).stdout)
        validator.validate(log)
        assert not validator.is_valid(log | {"runs": [{}]})
        return log["runs"][0]

    return run


def place(location):
    physical = location["physicalLocation"]
    return physical["artifactLocation"]["uri"], physical["region"]["startLine"]


def test_the_sarif_of_the_faulty_examples_is_valid_and_its_rules_have_pages(sarif):
    run = sarif(EXAMPLES / "faulty", "broken.yaml", "--advice")
    rules = run["tool"]["driver"]["rules"]
    assert len(rules) > 5
    assert all(rule["id"] in rule["help"]["markdown"] for rule in rules)
    assert all(rules[r["ruleIndex"]]["id"] == r["ruleId"] for r in run["results"])
    assert len({str(r["partialFingerprints"]) for r in run["results"]}) == len(run["results"])


def test_a_code_flow_follows_the_transitions(sarif):
    (result,) = sarif("faulty.yaml")["results"]
    steps = [step["location"] for step in result["codeFlows"][0]["threadFlows"][0]["locations"]]
    assert [(place(step)[1], step["message"]["text"]) for step in steps] == [
        (6, "at 0s, courier sends collected"),
        (8, "at 2d, 2d pass: waiting -> returned"),
        (10, "at 2d, collected arrives: refused in returned"),
    ]


def test_an_alert_keeps_its_address_and_fingerprint_when_lines_or_the_folder_change(
    sarif, monkeypatch
):
    (path := Path("a b/é#1%.yaml")).parent.mkdir()
    path.write_text(FAULTY)
    (first,) = sarif(path)["results"]
    path.write_text("# moved\n" + FAULTY)
    monkeypatch.chdir("a b")
    (second,) = sarif(Path.cwd() / path.name)["results"]
    uri, line = place(first["locations"][0])
    assert uri == "a%20b/%C3%A9%231%25.yaml"
    assert place(second["locations"][0]) == (uri, line + 1)
    assert first["partialFingerprints"] == second["partialFingerprints"]


def test_a_name_is_no_link_or_placeholder_in_sarif(sarif):
    Path("m.yaml").write_text(CLEAN.replace("e: b", "e: '[x](y){0}'"))
    assert r"\[x\](y){{0}}" in sarif("m.yaml")["results"][0]["message"]["text"]


@pytest.mark.parametrize(
    ("words", "settings", "code", "status"),
    [
        (["broken.yaml"], "", "unknown-name", 2),
        (["absent.yaml"], "", "syntax", 2),
        (["clean.yaml"], "strict = 1", "syntax", 2),
        (["clean.yaml", "--max-states=1"], "", "incomplete", 3),
    ],
)
def test_what_was_not_checked_never_looks_like_a_pass(sarif, words, settings, code, status):
    Path("pyproject.toml").write_text(f"[tool.stateward]\n{settings}")
    run = sarif(*words)
    assert [(r["ruleId"], r["level"]) for r in run["results"]] == [(code, "error")]
    assert run["invocations"][0]["executionSuccessful"] is False
    assert (result := check("--format=github", *words)).exit_code == status
    assert re.search(f"^::error .*title=stateward {code}::", result.stdout, re.MULTILINE)
    suites = ElementTree.fromstring(check("--format=junit", *words).stdout)
    assert [error.get("type") for error in suites.iter("error")] == [code]


def test_an_interrupt_never_looks_like_a_pass(sarif, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("stateward.cli.commands.check.examine", interrupt)
    assert sarif("clean.yaml")["invocations"][0]["executionSuccessful"] is False
    assert ElementTree.fromstring(check("--format=junit", "clean.yaml").stdout).get("errors") == "1"


def test_a_pass_is_a_successful_run_without_results(sarif):
    run = sarif("clean.yaml")
    assert (run["results"], run["invocations"][0]["executionSuccessful"]) == ([], True)


def test_annotations_come_with_the_readable_log():
    lines = check("--format=github", "faulty.yaml", "warned.yaml").stdout.splitlines()
    error, warning = (line for line in lines if line.startswith("::"))
    assert re.match(r"::error file=faulty.yaml,line=4,col=10,title=stateward fact-dropped::", error)
    assert "%0A1. at 0s  courier sends collected%0A" in error
    assert warning.startswith("::warning file=warned.yaml,")
    log = [line for line in lines if line not in (error, warning)]
    assert log == check("faulty.yaml", "warned.yaml").stdout.splitlines()


@pytest.mark.parametrize("name", ["::notice::a,b=%0A", " ::notice::a", "a##[notice]b", "a\n::b::"])
def test_a_name_never_starts_a_command(name):
    Path(name).write_text(CLEAN.replace("e: b", f"e: {json.dumps(name)}"))
    lines = check("--format=github", name).output.splitlines()
    (command,) = (line for line in lines if line.lstrip().startswith("::") or "##[" in line)
    properties = re.match("::error (.*?)::", command)[1]
    pairs = dict(pair.split("=", 1) for pair in properties.split(","))
    assert list(pairs) == ["file", "line", "col", "title"]
    assert unquote(pairs["file"]) == name.replace("\n", "\\n")


@pytest.mark.parametrize(("flag", "failures"), [("--no-strict", 1), ("--strict", 2)])
def test_junit_fails_just_what_fails_the_check(flag, failures):
    root = ElementTree.fromstring(check("--format=junit", flag).stdout)
    assert root.attrib == {"tests": str(4 + failures), "failures": str(failures), "errors": "1"}
    assert (len(root), len(root.findall(".//failure"))) == (4, failures)
    case = root.find("*[@name='parcel (faulty.yaml)']/*[@name='fact-dropped collected']/failure")
    assert "1. at 0s  courier sends collected" in case.text


@pytest.mark.parametrize(
    ("format", "words"),
    [
        ("sarif", ["-o", "out/r.sarif"]),
        ("junit", ["-o", "r.XML"]),
        ("json", ["-o", "r.json"]),
        ("sarif", ["--format=sarif", "-o", "r.json"]),
    ],
)
def test_one_run_writes_a_file_and_prints_the_log(format, words):
    result = check("faulty.yaml", *words)
    assert (result.exit_code, result.stdout) == (1, check("faulty.yaml").stdout)
    assert Path(words[-1]).read_text() == check("faulty.yaml", "--format", format).stdout


@pytest.mark.parametrize("path", ["report.txt", "clean.yaml/report.xml"])
def test_a_report_that_cannot_be_written_is_an_error(path):
    assert check("clean.yaml", "-o", path).exit_code == 2


def test_the_hook_passes_over_other_files_and_follows_an_included_diagram(monkeypatch):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    assert hook["always_run"] and not hook["pass_filenames"]
    Path("project").mkdir()
    monkeypatch.chdir("project")
    Path("compose.yaml").write_text("services: {}\n")
    Path("README.md").write_text("# Hello\n")
    Path("m.yaml").write_text("machine: m\nfrom: m.mmd\nillegal: [[a, c]]\n")
    diagram = "stateDiagram-v2\n[*] --> a\na --> b: x\nb --> c: y\nc --> [*]\n"
    for more, status in (("", 0), ("a --> c: z\n", 1)):
        Path("m.mmd").write_text(diagram + more)
        assert CliRunner().invoke(main, shlex.split(hook["entry"])[1:]).exit_code == status


def test_actionlint_accepts_the_sample_workflow_and_the_steps_of_the_action(require):
    require(shutil.which("actionlint"), "needs actionlint")
    for folder in ("workflows", "stateward"):
        Path(".github", folder).mkdir(parents=True)
    shutil.copy(ROOT / "action.yml", ".github/stateward")
    sample = (EXAMPLES / "ci/github-workflow.yml").read_text()
    # actionlint reads an action's inputs but not its steps, so those are put into a workflow.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    job["outputs"] = {name: output["value"] for name, output in ACTION["outputs"].items()}
    steps = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}}
    Path(".github/workflows/steps.yml").write_text(yaml.safe_dump(steps))
    for text, status in ((sample, 0), (sample.replace("assume:", "asume:"), 1)):
        Path(".github/workflows/sample.yml").write_text(text)
        done = subprocess.run(["actionlint"], capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stdout + done.stderr


def test_no_input_is_written_into_a_script():
    assert not any("${{" in step.get("run", "") for step in ACTION["runs"]["steps"])


@pytest.mark.parametrize(
    ("inputs", "status", "shown"),
    [
        ({"paths": "clean.yaml\r\n\n a $(b).yaml\n", "report": "r.sarif"}, 1, "file=a $(b).yaml,"),
        ({"paths": "warned.yaml", "strict": "true"}, 1, "::warning "),
        ({"paths": "clean.yaml", "assume": "twice, late"}, 0, "(twice, late)"),
        ({"paths": "--help"}, 2, "no such file"),
        ({"strict": "maybe"}, 2, "true or false"),
    ],
)
def test_the_script_of_the_action(require, inputs, status, shown):
    program = shutil.which("stateward", path=Path(sys.executable).parent)
    require(program and shutil.which("bash"), "needs bash, and stateward installed")
    Path("a $(b).yaml").write_text(FAULTY)
    step = ACTION["runs"]["steps"][-1]
    values = {f"inputs.{name}": inputs.get(name, "") for name in ACTION["inputs"]}
    values["steps.install.outputs.program"] = program
    env = {name: values[text.strip("${} ")] for name, text in step["env"].items()}
    done = subprocess.run(
        ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
        env=os.environ | env | {"GITHUB_OUTPUT": "outputs"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, Path("outputs").read_text()) == (status, f"status={status}\n")
    assert shown in done.stdout
    assert Path("r.sarif").exists() == ("report" in inputs)
