import json
import os
import re
import subprocess
import sys

import pytest
from click.testing import CliRunner
from places import EXAMPLES

from stateward.cli.main import main

HOLD = EXAMPLES / "seat-hold.yaml"


def talk(file, *typed, script=()):
    arguments = ["run", str(file), *script, "--interactive"]
    result = CliRunner().invoke(main, arguments, input="\n".join(typed), catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def offered(output):
    """The requests of the last view."""
    return re.findall(r"^  \d+  (\S+ by \S+)", output.rpartition("\nat ")[2], re.MULTILINE)


@pytest.fixture
def write(tmp_path):
    def write(definition):
        (file := tmp_path / "m.json").write_text(json.dumps(definition))
        return file

    return write


def test_a_late_payment_asks_its_guard_once_and_can_be_resent():
    output = talk(HOLD, "wait 8m10s", "1", "maybe", "y", "again", "history", "quit", "cancel")
    assert "at 0s in held; next deadline in 8m" in output
    assert output.count("seats_still_free? (y/n)") == 2
    first, second = re.findall(r"paid by provider \(key (\w+)\): (.*)", output)
    assert (first[1], second) == ("applied; runs issue_tickets", (first[0], "applied (replayed)"))
    assert re.search(r"8m10s +expired -> confirmed +paid by provider", output)
    assert "refused" not in output


def test_a_bare_wait_goes_to_the_deadline_and_an_unneeded_guard_is_not_asked():
    output = talk(HOLD, "wait", "wait 1m", "paid")
    assert "at 8m in expired" in output
    assert "applied; runs refund" in output
    assert "(y/n)" not in output


@pytest.mark.parametrize(
    ("slip", "told"),
    [
        ("payd", "did you mean `paid`?"),
        ("histry", "did you mean `history`?"),
        ("wiat 8m", "did you mean `wait`?"),
        ("paid by provder", "did you mean `provider`?"),
        ("0", "no number 0"),
        ("9" * 5000, "no event or command"),
        ("wait soon", "such as 500ms"),
        ("again", "no request has been sent"),
        ('{"evnt": "paid"}', "did you mean `event`?"),
        ("paid by customer", "forbidden"),
        ("cancel by mallory", "forbidden"),
    ],
    ids=lambda text: text[:20],
)
def test_the_session_goes_on_after_a_slip(slip, told):
    output = talk(HOLD, slip, "3")
    assert told in output
    assert "cancel by customer: applied" in output


def test_seen_is_filled_in_and_a_script_line_can_choose_it():
    stale = '{"event": "complete", "by": "worker", "key": "k", "seen": 0}'
    output = talk(EXAMPLES / "workflow-step.yaml", "1", stale, "fail", "fail by worker")
    assert "(key k, seen 0): stale" in output
    assert "say who sends it: `fail by worker` or `fail by engine`" in output
    assert "seen 1): applied" in output


def test_inputs_and_fields_are_asked_until_they_fit(write):
    move = {"set": {"note": "event.text"}}
    file = write({
        "machine": "m",
        "initial": "a",
        "data": {"size": {"values": ["small", "large"]}, "note": {"type": "str", "initial": ""}},
        "events": {"say": {"with": {"text": {"type": "str"}, "n": {"range": [1, 3]}}}},
        "states": {"a": {"on": {"say": move}}},
    })  # fmt: skip
    output = talk(file, "smal", "small", "1", "4", "3", "12")
    assert "did you mean `small`?" in output
    assert "`n` must be 1 to 3" in output
    assert 'size = "small", note = "12"' in output


def test_a_system_offers_neither_relayed_events_nor_those_whose_guard_fails(write):
    first = {"on": {"go": {"to": "b", "send": "two.ping"}, "never": {"to": "b", "when": "two.d"}}}
    machines = {
        "one": {"initial": "a", "states": {"a": first, "b": {}}},
        "two": {"initial": "c", "states": {"c": {"on": {"ping": "d"}}, "d": {}}},
    }
    file = write({"system": "s", "machines": machines})
    assert offered(talk(file)) == ["one.go by anyone"]
    assert "in one.b, two.d" in talk(file, "1")


def test_it_goes_on_from_the_end_of_a_script():
    output = talk(HOLD, script=[str(EXAMPLES / "scripts" / "seat-hold.jsonl")])
    assert "at 10m in expired" in output
    assert offered(output) == ["paid by provider"]


def test_text_stays_text(write):
    file = write({"machine": "m", "initial": "a", "states": {"a": {"on": {"go": "b"}}, "b": {}}})
    output = talk(file, "\x07x", '{"event": "go", "reason": "\\u0007"}', "history")
    assert ("\x07" in output, output.count("\\x07")) == (False, 3)


def test_it_cannot_give_json():
    result = CliRunner().invoke(main, ["run", str(HOLD), "-i", "--format", "json"])
    assert (result.exit_code, json.loads(result.stdout)["errors"][0]["code"]) == (2, "usage")


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_a_terminal_gets_it_unasked():
    keyboard, terminal = os.openpty()
    try:
        os.write(keyboard, b"3\nquit\n")
        command = [sys.executable, "-c", "from stateward.cli.main import main; main()", "run", HOLD]
        done = subprocess.run(command, stdin=terminal, capture_output=True, timeout=60, check=True)
    finally:
        os.close(keyboard)
        os.close(terminal)
    assert b"cancel by customer: applied" in done.stdout
