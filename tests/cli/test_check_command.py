import json
import os
import select
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner
from places import EXAMPLES

from stateward.cli.main import main

CLEAN = "machine: clean\ninitial: a\nstates: {a: {on: {e: b}}, b: {}}\n"
WARNED = CLEAN.replace("e: b", "e: [{to: b, when: 'false'}, b]")
FAULTY = (EXAMPLES / "faulty" / "seat-hold.yaml").read_text()
BROKEN = CLEAN.replace("e: b", "e: bb")
# Far more states than any test waits for, in a deep and narrow space.
HUGE = """machine: huge
initial: a
data: {x: {range: [0, 9000], initial: 0}, y: {range: [0, 9000], initial: 0}}
states:
  a:
    terminal: true
    on: {right: {when: x < 9000, set: {x: x + 1}}, up: {when: y < 9000, set: {y: y + 1}}}
"""
SLOW = HUGE.replace("{x: x + 1}", "{x: x + 1, y: (x * y + 7) % 8999}")  # it has no pattern
EARLY_FAULT = "rules: {early: {never: x == 2}}\n"


def check(*arguments, text=None):
    words = ["check", *map(str, arguments), *([] if text is None else ["-"])]
    return CliRunner().invoke(main, words, input=text, catch_exceptions=False)


def results(*arguments, text=None):
    return json.loads(check("--format", "json", *arguments, text=text).stdout)["results"]


@pytest.mark.parametrize(
    ("text", "options", "status", "verdict"),
    [
        (CLEAN, [], 0, "ok: "),
        (WARNED, [], 0, "ok: "),
        (WARNED, ["--strict"], 1, "failed: "),
        (CLEAN + "actors: {idle: {}}", ["--strict"], 0, "ok: "),
        (CLEAN, ["--assume", "twice", "--assume", "late,lost"], 1, "failed: "),
        (FAULTY, [], 1, "failed: "),
        (BROKEN, [], 2, "<stdin>: cannot be loaded"),
        (CLEAN, ["--assume", "twise"], 2, "Error: "),
        (CLEAN, ["--max-states", "0"], 2, "Error: "),
        (CLEAN, ["--max-states", "2"], 0, "ok: "),
        (HUGE, ["--max-states", "50"], 3, "incomplete: "),
        (SLOW, ["--timeout", "0.05"], 3, "incomplete: "),
        (HUGE + EARLY_FAULT, ["--max-states", "50"], 1, "failed: "),
    ],
    ids=lambda value: "" if "\n" in str(value) else None,
)
def test_the_exit_status_is_the_same_in_both_formats(text, options, status, verdict):
    printed = check(*options, text=text)
    assert printed.exit_code == status
    assert any(line.startswith(verdict) for line in printed.output.splitlines())
    assert (status == 0) == ("\nok: " in f"\n{printed.output}")
    as_json = check(*options, "--format", "json", text=text)
    assert as_json.exit_code == status
    assert json.loads(as_json.stdout).keys() >= {"version", "results"}


def test_the_json_of_a_finding():
    (result,) = results(text=FAULTY)
    head = {"file": "<stdin>", "name": "seat_hold", "complete": True, "bounded": False}
    assert result.items() >= {**head, "states": 15}.items()
    (finding,) = result["findings"]
    assert finding.items() >= {
        "code": "fact-dropped", "severity": "error", "machine": "seat_hold", "subject": "paid",
        "states": ["expired", "released"], "line": 10, "column": 3,
    }.items()  # fmt: skip
    send, deadline, arrival = finding["trace"]
    message = {"machine": "seat_hold", "event": "paid", "by": "provider"}
    assert send == {"kind": "send", "at": 0} | message
    assert deadline["at"] == arrival["at"] == 8 * 60
    assert (deadline["from"], deadline["to"]) == (["held"], ["expired"])
    assert (arrival["kind"], arrival["outcome"], arrival["actions"]) == ("deliver", "refused", [])


def test_a_file_that_cannot_be_loaded_is_a_result_with_its_errors():
    (result,) = results(text=BROKEN)
    assert (result["name"], result["complete"]) == (None, False)
    (error,) = result["findings"]
    assert (error["code"], error["line"], error["help"]) == ("unknown-name", 3, "did you mean `b`?")


def test_a_pass_says_what_it_covered():
    assert check(text=CLEAN).stdout.splitlines() == [
        "ok: clean (<stdin>): all 2 states explored",
        "  assumed reliable: anyone; try --assume twice,late,lost",
    ]
    assert "  faults: anyone (twice)" in check("--assume", "twice", text=CLEAN).stdout


def test_out_of_date_is_said_only_where_it_is_the_fault():
    assert "out of date" not in check(text=FAULTY).stdout
    assert "arrives, out of date" in check(EXAMPLES / "faulty" / "workflow-step.yaml").stdout


def test_a_trace_tells_several_senders_apart():
    text = FAULTY.replace("kind: service", "count: 2")
    assert "paid from provider 1 arrives" in check(text=text).stdout


def test_a_long_trace_is_cut_in_text_but_not_in_json():
    text, limit = HUGE + "rules: {far: {never: x == 70}}", ("--max-states", 2700)
    assert "... 10 more steps" in check(*limit, text=text).stdout
    assert len(results(*limit, text=text)[0]["findings"][0]["trace"]) == 70


def test_a_folder_is_searched_for_definitions_only(tmp_path, monkeypatch):
    files = {
        "a.yaml": CLEAN,
        "compose.yml": "services: {}",
        "deep/b.json": '{"machine": "b", "initial": "a", "states": {"a": {}}}',
        "deep/whole.yaml": "system: whole\nmachines: {part: part.yaml}",
        "deep/part.yaml": CLEAN,
        "node_modules/c.yaml": BROKEN,
        ".hidden/d.yaml": BROKEN,
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    assert [result["name"] for result in results()] == ["clean", "b", "whole"]
    assert check().exit_code == 0


def test_a_folder_without_definitions_or_a_missing_file_is_no_pass(tmp_path):
    assert check(tmp_path).exit_code == 2
    assert check(tmp_path / "missing.yaml").exit_code == 2
    assert check("x" * 5000).exit_code == 2


def test_a_broken_file_does_not_stop_the_others(tmp_path):
    for name, text in {"a": BROKEN, "b": FAULTY, "c": CLEAN, "d": CLEAN}.items():
        (tmp_path / f"{name}.yaml").write_text(text)
    printed = check(tmp_path)
    assert printed.exit_code == 2
    assert "cannot be loaded" in printed.stderr
    assert (printed.stdout.count("\n\nok: "), printed.stdout.count("\nok: ")) == (1, 2)
    assert [result["name"] for result in results(tmp_path)] == [None, "seat_hold", "clean", "clean"]


def test_hostile_names_stay_text():
    name = "[red]\x1b[2J\u202e\nok: forged"
    definition = {
        "machine": f"the {name}",
        "initial": "a",
        "actors": {name: {"delivery": ["late", "twice"], "fact": True}},
        "states": {
            "a": {"on": {name: {"to": "b", "by": name, "do": name}}, "after": {"1m": name}},
            "b": {},
            name: {},
        },
    }
    printed = check(text=json.dumps(definition))
    assert printed.exit_code == 1
    assert all(line.isprintable() for line in printed.output.split("\n"))
    assert "\nok: " not in printed.output
    assert "[red]\\x1b[2J" in printed.output
    assert name in [f["subject"] for f in results(text=json.dumps(definition))[0]["findings"]]


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("rules", "status"), [("", 3), (EARLY_FAULT, 1)], ids=["clean", "faulty"])
def test_a_slow_search_shows_progress_and_ctrl_c_keeps_what_was_proved(tmp_path, rules, status):
    (tmp_path / "a.yaml").write_text(SLOW + rules)
    (tmp_path / "b.yaml").write_text(CLEAN)
    program = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "from stateward.cli.main import main; main()"
    )
    command = [sys.executable, "-c", program, "check", "--format", "json"]
    screen, terminal = os.openpty()
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=terminal) as child:
        try:
            shown = b""
            while b" states, " not in shown:
                assert select.select([screen], [], [], 30)[0], shown
                shown += os.read(screen, 4096)
            child.send_signal(signal.SIGINT)
            output = child.communicate(timeout=30)[0]
            shown += os.read(screen, 4096)
        finally:
            child.kill()
            os.close(screen)
            os.close(terminal)
    assert shown.startswith(b"\r\x1b[Khuge: ")
    assert b"\r\x1b[Kinterrupted" in shown
    assert child.returncode == status
    (result,) = json.loads(output)["results"]
    assert (result["complete"], result["stopped"]) == (False, "it was interrupted")
    assert [finding["subject"] for finding in result["findings"]] == ["early"] * bool(rules)
