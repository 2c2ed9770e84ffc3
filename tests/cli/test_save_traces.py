import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner
from places import CASES, EXAMPLES, definitions_in

from stateward.cli.main import main

FAULTY = EXAMPLES / "faulty" / "late-payment.yaml"


def invoke(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def findings(folder, *arguments):
    result = invoke("check", *arguments, "--save-traces", folder, "--format", "json")
    return [f for report in json.loads(result.stdout)["results"] for f in report["findings"]]


def assert_replays(file, finding):
    result = invoke("run", file, finding["script"], "--format", "json", "--initial")
    assert (result.exit_code, result.stderr) == (0, "")
    created, *answers = map(json.loads, result.stdout.splitlines())
    is_system, state, expected = created["version"] is None, set(created["state"]), []

    def names(step, side):
        return {f"{step['machine']}." * is_system + key.split(".")[-1] for key in step[side]}

    for step in (step for step in finding["trace"] if "from" in step):
        state = state - names(step, "from") | names(step, "to")
        if step["kind"] != "always":
            expected.append((step["outcome"] if "event" in step else None, sorted(state)))
        elif expected:  # it is part of the line before
            expected[-1] = expected[-1][0], sorted(state)
    got = [(answer["outcome"], answer["state"]) for answer in answers]
    assert got == expected, finding["script"]
    actions = [name for step in finding["trace"] for name in step.get("actions", ())]
    assert [name for answer in answers for name in answer["actions"]] == actions


@pytest.mark.parametrize("assume", ["none", "twice,late"])
def test_each_script_of_the_worked_cases_replays_its_trace(assume, tmp_path):
    replayed = 0
    for file in definitions_in(CASES):
        for finding in findings(tmp_path / file.stem, file, "--assume", assume):
            if finding["script"]:
                assert_replays(file, finding)
                replayed += 1
            else:
                assert not finding["trace"]
    assert replayed > 20


def test_the_report_names_the_file_and_a_second_check_replaces_it(tmp_path):
    folder = tmp_path / "new" / "traces"
    for _ in range(2):
        result = invoke("check", FAULTY, "--save-traces", folder)
    (saved,) = folder.iterdir()
    assert (result.exit_code, saved.name) == (1, "seat_hold-fact-dropped-paid.jsonl")
    assert f"  script: {saved}\n" in result.stdout


def test_any_names_give_safe_and_distinct_files(tmp_path):
    events = ["go", "GO", "../../go", "зайти", "x" * 300]
    states = {"a": {"on": {e: {"do": "act"} for e in events}, "terminal": True}}
    for name in ("one.json", "two.json"):
        (tmp_path / name).write_text(json.dumps({"machine": "M", "initial": "a", "states": states}))
    saved = [Path(f["script"]) for f in findings(tmp_path / "t", tmp_path, "--assume", "twice")]
    assert len(saved) == 10
    assert sorted(saved) == sorted((tmp_path / "t").iterdir())
    assert all(re.fullmatch(r"[a-z0-9][a-z0-9_-]{,200}\.jsonl", path.name) for path in saved)


def test_a_saved_script_has_the_time_of_each_step(tmp_path):
    (file := tmp_path / "m.yaml").write_text("""
machine: m
initial: outer
states:
  outer:
    after: {1m: done}
    initial: a
    states: {a: {after: {10s: a2}}, a2: {on: {go: b}}, b: {after: {45s: stuck}}}
  stuck: {final: true}
  done: {final: true}
rules: {r: {never: stuck}}
""")
    (finding,) = findings(tmp_path / "t", file)
    assert [step["at"] for step in finding["trace"]] == [10, 10, 55]
    rows = map(json.loads, Path(finding["script"]).read_text().splitlines())
    assert [row["at"] for row in rows] == ["10s", "10s", "55s"]
    assert_replays(file, finding)


def test_a_write_that_fails_is_status_2_and_leaves_nothing(tmp_path):
    (blocker := tmp_path / "seat_hold-fact-dropped-paid.jsonl").mkdir()
    result = invoke("check", FAULTY, "--save-traces", tmp_path, "--format", "json")
    assert result.exit_code == 2
    assert "cannot save traces" in json.loads(result.stdout)["errors"][0]["message"]
    assert list(tmp_path.iterdir()) == [blocker]
