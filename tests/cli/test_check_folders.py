"""A first check of somebody's repository, and `--baseline`."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from stateward.cli.main import main

DOOR = "stateDiagram-v2\n[*] --> shut\nshut --> ajar\najar --> shut\n"
FAULTY = DOOR + "stuck --> shut\n"
UNREAD = {
    "stack.ts": "import * as sfn from 'aws-cdk-lib/aws-stepfunctions';\nnew sfn.StateMachine(s);",
    "stack.py": "from aws_cdk import aws_stepfunctions as sfn\nsfn.StateMachine(s)",
    "build.py": 'def flow(steps):\n  return {"StartAt": "A", "States": {**steps}}',
    "own.py": "A = 'a'\nSTATE_MACHINE = Machine(A, **{A: {'go': 'b'}})",
    "deed.py": "from own import *\nclass Deed(BaseStateMachine):\n  go = Transition(a, b)",
    "row.tsx": "\nconst TRANSITIONS: Moves = {\n open: ['shut', 'gone'],\n shut: [],\n}",
    "chain.py": "\nFORWARD_TRANSITIONS = {'a': 'b', 'b': 'c', 'c': 'd', 'd': 'e'}",
    "job.rb": "class Job\n  aasm column: :state do\n  end\nend",
    "car.rb": "class Car\n  state_machine :state, initial: :parked do\n  end\nend",
    "Config.java": "states\n  .withStates().initial(A);",
    "Phone.cs": "var m = new StateMachine<S, T>(S.A);\nm.Configure(S.A)\n  .Permit(T.Go, S.B);",
    "door.go": 'package door\nvar d = fsm.NewFSM("shut", nil, nil)',
    "loan.bpmn": '<definitions xmlns="x/BPMN/y">\n<bpmn:process id="loan"/></definitions>',
    "page.rst": f".. mermaid::\n  {DOOR}",
    "more.yaml": "framework: {workflows: {w: {\n transitions: {go: {from: a, to: b}}}}}",
    "lamp.scxml": '<scxml><state id="a">\n<onentry><script>x()</script></onentry></state></scxml>',
    "flow-template.json": '\n{"StartAt": "A", "States": {"A": {"Type": "Pass", "Next": "LATER"}}}',
    "data.json": '{"states": {"lamp": {"on": {}},\n"hours": 3}}',
    "flow.tf": 'resource "aws_sfn_state_machine" "a" {\n definition = var.flow\n}',
}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CI", raising=False)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def check(*words):
    return CliRunner().invoke(main, ["check", *words], catch_exceptions=False)


@pytest.mark.parametrize("name", UNREAD)
def test_a_machine_that_cannot_be_read_is_listed(name):
    write({"door.mmd": DOOR, name: UNREAD[name]})
    result = check()
    assert result.exit_code == 0
    *_, listed, help, summary = result.stdout.splitlines()
    assert listed.startswith(f"not read: {name}:2:")
    assert ("cdk synth" in help) == name.startswith("stack")
    assert summary == (
        "summary: 1 definition checked, 0 failed, 0 files not loaded, 1 machine not read"
    )
    assert check("--strict").exit_code == 3
    assert f"::notice file={name},line=2" in check("--format", "github").stdout
    as_json = check("--format", "json")
    assert json.loads(as_json.stdout)["not_read"][0]["file"] == name
    assert "not read" in as_json.stderr


def test_code_that_only_uses_a_machine_is_not_listed():
    uses = {
        "a.rb": "order.aasm.current_state",
        "b.rb": "as_json(\n  state_machine: order.state_machine,\n)",
        "schema.json": json.dumps({"examples": [json.dumps(asl("A"))]}),
        "drawn.md": f"<!-- stateward -->\n```mermaid\n{DOOR}```\n<!-- /stateward -->",
        "draft.md": f"<!-- Example:\n```mermaid\n{DOOR}```\n-->",
        "b.go": "var m *fsm.FSM",
        "c.ts": "new StateMachine()",
    }
    write({"door.mmd": DOOR, **uses})
    result = check()
    assert result.exit_code == 0
    assert "not read" not in result.output


def test_a_page_s_table_that_only_a_person_can_follow_is_listed():
    write({"door.mmd": DOOR, "plan.md": "| from | event | to |\n|-|-|-|\n| a | go | |"})
    result = check()
    assert result.exit_code == 0
    assert "not read: plan.md:3:1: the row has no `to` state" in result.stdout


def test_each_machine_that_shares_an_unknown_part_is_listed():
    uses = "import { job } from './job'\ncreateMachine({ initial: 'a', states: { a: job } })"
    write({"job.ts": "export const job = { on: more() }", "a.ts": uses, "b.ts": uses})
    listed = json.loads(check("--format", "json").stdout)["not_read"]
    assert [(one["file"], one["line"]) for one in listed] == [("a.ts", 2), ("b.ts", 2)]
    assert "job.ts" in listed[0]["message"]


@pytest.mark.parametrize(
    "page",
    [
        '<div class="mermaid">\nDIAGRAM</div>',
        "<Mermaid chart={`\nDIAGRAM`} />",
        "<Mermaid chart=\n'\nDIAGRAM' />",
        "{{< mermaid >}}\nDIAGRAM{{< /mermaid >}}",
    ],
)
def test_a_diagram_in_an_element_of_a_page_is_checked(page):
    write({"page.mdx": page.replace("DIAGRAM", FAULTY) + "\n\nMore words.\n"})
    result = check()
    assert result.exit_code == 1
    assert "no run enters `stuck`" in result.stdout
    assert "not read" not in result.output


def test_what_pip_has_installed_beside_the_code_is_passed_over():
    record = {"job/kit-1.0.dist-info/RECORD": "kit/bad.mmd,,\n"}
    write({"job/own/door.mmd": DOOR, "job/kit/bad.mmd": FAULTY, **record})
    assert check().exit_code == 0
    assert check("job/kit").exit_code == 1


def test_a_folder_of_which_nothing_can_be_read_does_not_pass():
    write({"job.rb": UNREAD["job.rb"]})
    result = check()
    assert result.exit_code == 2
    assert "not read: job.rb" in result.stderr
    assert "to start from\n        name a file" in result.stderr


def test_fixtures_are_counted_and_not_checked():
    own = "machine: m\ninitial: a\nstates: {a: {}}\n"
    write({"door.mmd": DOOR, "tests/data/bad.mmd": FAULTY, "tests/own.yaml": own})
    result = check("--format", "json")
    found = json.loads(result.stdout)
    assert (result.exit_code, found["fixtures"]) == (0, ["tests/data/bad.mmd"])
    assert [each["name"] for each in found["results"]] == ["door", "m"]
    assert "1 file of tests" in check().stdout
    assert check("tests").exit_code == 1


def test_fixtures_are_checked_if_there_is_nothing_else():
    write({"tests/bad.mmd": FAULTY})
    assert check().exit_code == 1


def asl(start):
    return {"Definition": {"StartAt": start, "States": {"A": {"Type": "Succeed"}}}}


NET = "{{places: [a, b], transitions: {{go: {{from: a, to: {}}}}}}}"
GRAPH = "{{states: [a, b], transitions: {{go: {{from: [a], to: {}}}}}}}"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yaml", "machine: bad\nstates: 3\n---\nmachine: good\ninitial: a\nstates: {a: {}}"),
        ("a.md", f"```mermaid\n{DOOR}state x {{\n```\n# good\n```mermaid\n{DOOR}```"),
        ("a.puml", "@startuml\n[*] --> a\nstate x {\n@enduml\n@startuml good\n[*] --> a\n@enduml"),
        ("a.json", json.dumps({"bad": asl("B"), "good": asl("A")})),
        ("a.yml", f"workflows: {{x: {NET.format('[]')}, good: {NET.format('b')}}}"),
        ("a.yml", f"winzou_state_machine: {{bad: {GRAPH.format('c')}, good: {GRAPH.format('b')}}}"),
    ],
)
def test_a_broken_machine_hides_no_other(name, text):
    write({name: text})
    result = check()
    assert result.exit_code == 2
    assert "ok: good " in result.stdout
    assert "1 definition checked, 0 failed, 1 file not loaded" in result.stdout


def test_a_template_is_found_and_a_name_in_two_unicode_forms_is_one():
    table = "from,event,to\n[*],,new\nnew,pay,pay\xe9\npaye\u0301,ship,done\n"
    write({"wash.json.tpl": json.dumps(asl("A")["Definition"]), "moves.csv": table})
    assert "2 definitions checked, 0 failed" in check().stdout


def test_a_baseline_fails_only_on_what_is_new():
    write({"door.mmd": FAULTY, "broken.yaml": "machine: m\nstates: 3", "job.rb": UNREAD["job.rb"]})
    first = check("--baseline", "ci/old.json")
    assert first.exit_code == 0
    assert "findings recorded in ci/old.json" in first.stdout
    write({"door.mmd": "%% a line more\n" + FAULTY})
    again = check("--baseline", "ci/old.json", "--strict")
    assert again.exit_code == 0
    assert "in the baseline: 1 finding" in again.stdout
    assert "1 file not loaded, 1 machine not read" in again.stdout
    write({"door.mmd": FAULTY + "rusty --> shut\n"})
    worse = check("--baseline", "ci/old.json")
    assert (worse.exit_code, "rusty" in worse.stdout, "stuck" in worse.stdout) == (1, True, False)
    write({"door.mmd": DOOR})
    assert "1 of " in check("--baseline", "ci/old.json").stdout
    assert "now gone" not in check("broken.yaml", "--baseline", "ci/old.json").stdout
    assert check("gone.mmd", "--baseline", "ci/old.json").exit_code == 2


def test_the_same_fault_in_a_further_state_is_new():
    states = "a: {on: {x: b, y: z%s}}, b: {on: {x: c}}, c: {on: {x: b}}, z: {final: true}%s"
    machine = "machine: m\ninitial: a\nstates: {%s}"
    write({"m.yaml": machine % (states % ("", ""))})
    check("--baseline", "old.json")
    write({"m.yaml": machine % (states % (", w: d", ", d: {on: {x: b}}"))})
    assert check("--baseline", "old.json").exit_code == 1


def test_a_baseline_in_the_settings_holds_from_any_folder(monkeypatch):
    write({"a/door.mmd": FAULTY, "pyproject.toml": '[tool.stateward]\nbaseline = "old.json"'})
    check()
    monkeypatch.chdir("a")
    assert "in the baseline: 1 finding" in check().stdout


def test_a_missing_or_wrong_baseline_never_passes_in_ci(monkeypatch):
    write({"door.mmd": FAULTY, "other.json": "{}"})
    monkeypatch.setenv("CI", "true")
    assert check("--baseline", "old.json").exit_code == 2
    assert not Path("old.json").exists()
    assert "this is not a baseline" in check("--baseline", "other.json").stderr


def test_a_folder_with_nothing_to_check_fails_but_is_no_file_that_was_not_loaded(tmp_path):
    (tmp_path / "order.rb").write_text("class Order\n  include AASM\n  aasm do\n  end\nend\n")
    result = CliRunner().invoke(main, ["check", str(tmp_path)])
    assert result.exit_code == 2
    assert "0 files not loaded, 1 machine not read" in result.output
