"""Scripts, traces and the dialogue, for systems with `many` machines."""

import json
import random

import pytest
from click.testing import CliRunner
from crowds import crowd
from orders import IMPORT, ORDER, VENUE

from stateward.cli.main import main

SEEDS = range(2)


def invoke(*arguments, input=None):
    return CliRunner().invoke(main, list(map(str, arguments)), input, catch_exceptions=False)


def test_a_script_addresses_instances(tmp_path):
    (file := tmp_path / "shop.yaml").write_text(ORDER)
    lines = [{"event": "order.pay", "by": "shopper", "with": {"amount": 1.1}}] * 2
    lines += [{"event": "attempt[2].succeeded", "by": "provider"}, {"at": "10m"}]
    lines += [{"event": "attempt[3].succeeded", "by": "provider"}]
    result = invoke("run", file, "--format", "json", input="\n".join(map(json.dumps, lines)))
    answers = list(map(json.loads, result.stdout.splitlines()))
    assert [(a["outcome"], a["state"][:-1], a.get("spawned")) for a in answers] == [
        ("applied", ["attempt[1].pending"], ["attempt[1]"]),
        ("applied", ["attempt[2].pending"], ["attempt[2]"]),
        ("applied", ["attempt[2].done"], None),
        (None, ["attempt[1].failed"], None),
        ("refused", [], None),
    ]


def test_a_table_counts_instances_that_are_too_many_to_name(tmp_path):
    (file := tmp_path / "import.yaml").write_text(IMPORT)
    script = '{"create": {"data": {"rows": 20}}}\n{"event": "row[3].finish"}'
    store = ["--store", tmp_path / "import.db"]
    shown = invoke("run", file, "--initial", *store, input=script).stdout
    assert "file.running; row: 20 queued" in shown
    assert "file.running, row[3].done" in shown
    assert "file.running; row: 19 queued, 1 done" in invoke("instances", file, *store).stdout
    assert "row[3]: done" in invoke("instances", file, *store, "default").stdout


def test_the_dialogue_offers_each_instance_and_a_new_one(tmp_path):
    (file := tmp_path / "venue.yaml").write_text(VENUE)
    typed = ["buyer.choose", "buyer[bo].choose", "buyer[bo].leave", "stock.hold by buyer[zed]"]
    shown = " ".join(invoke("run", file, "-i", input="\n".join([*typed, "history"])).stdout.split())
    assert "buyer[1].choose by person a new one: -> asking" in shown
    assert "name one: `buyer[ID].choose`" in shown
    assert "buyer[bo].pay by person early: deferred" in shown
    assert "buyer[bo].leave by person (seen 1): applied" in shown
    assert "there is no 'buyer[zed]' that could send `hold`" in shown


def assert_replays(file, finding):
    """A reply shows only the instances that it concerns, so each step is looked for in it."""
    result = invoke("run", file, finding["script"], "--format", "json")
    assert result.exit_code == 0, result.stderr
    answers, expected = list(map(json.loads, result.stdout.splitlines())), []
    for step in (step for step in finding["trace"] if "from" in step):
        states = {step["machine"]: [f"{step['machine']}.{key}" for key in step["to"]]}
        if step["kind"] in ("deliver", "redeliver", "deadline"):
            expected.append((step["outcome"] if "event" in step else None, states))
        elif expected:
            expected[-1][1].update(states)
    assert [a["outcome"] for a in answers] == [outcome for outcome, _ in expected], finding[
        "script"
    ]
    for answer, (outcome, states) in zip(answers, expected, strict=True):
        if outcome == "applied":
            assert {name for own in states.values() for name in own} <= set(answer["state"])


@pytest.mark.parametrize("making", ["at once", "on demand", "in turn"])
def test_each_saved_trace_replays(making, tmp_path):
    replayed = 0
    for seed in SEEDS:
        definition = crowd(random.Random(seed), making)
        definition["machines"]["item"]["many"] = 2
        if making == "at once":
            del definition["machines"]["hub"]["entry"][2:]
        (file := tmp_path / f"{seed}.json").write_text(json.dumps(definition))
        options = ["--save-traces", tmp_path / str(seed), "--format", "json", "--max-states", 3000]
        (report,) = json.loads(invoke("check", file, *options).stdout)["results"]
        for finding in (finding for finding in report["findings"] if finding["script"]):
            assert_replays(file, finding)
            replayed += 1
    assert replayed
