"""SPIN, given our Promela, finds what we find and counts the states that we count."""

import json
import random
import re
import runpy
import shutil
import subprocess

import pytest
import yaml
from click.testing import CliRunner
from compiling import without_repairs
from definitions import _Generator
from places import CASES, EXAMPLES, ROOT, VERDICTS

import stateward
from stateward.checker import promela
from stateward.checker.check import parse_faults
from stateward.checker.promela.checks import CODES
from stateward.checker.promela.names import comment
from stateward.cli.main import main

FAMILIES = runpy.run_path(str(ROOT / "benchmarks" / "make_model.py"))
SHARES = 8  # of the worked cases, so that several workers can take them


@pytest.fixture
def spin(require, tmp_path):
    require(shutil.which("spin") and shutil.which("gcc"), "needs spin and gcc")
    return lambda text, *macros: run_spin(tmp_path, text, *macros)


def run_spin(folder, text, *macros):
    """The number of states, and the findings whose assertions fail."""
    (folder / "model.pml").write_text(text)
    for command in (
        ["spin", "-a", "-o2", *macros, "model.pml"],
        ["gcc", "-O0", "-w", "-DSAFETY", "-DNOREDUCE", "-o", "pan", "pan.c"],
        ["./pan", "-c0", "-n", "-m300000", "-w18"],
    ):
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
    assert not re.search("too small|not completed|invalid|blocks", done.stdout.split("Full")[0])
    defined = re.findall(
        r"^#define ([A-Z_]+?)_(?=[a-z0-9]|[A-Z][a-z])\w* (\d+)  (/\*.*)", text, re.MULTILINE
    )
    named = {
        n: (kind.lower().replace("_", "-"), what)
        for kind, n, what in defined
        if kind != "M" and kind != "V"
    }
    failed = set(re.findall(r"assertion violated +!\((\d+)\)", done.stdout))
    assert bool(failed) == ("errors: 0" not in done.stdout)
    return int(re.search(r"(\d+) states, stored", done.stdout)[1]) - 1, {named[n] for n in failed}


def safety(spec, report):
    live = {rule.name for rule in spec.rules if rule.kind in ("eventually", "possible")}
    return {
        (f.code, comment(f"{f.machine}: {f.subject}" if f.machine else f.subject))
        for f in report.findings
        if f.code in CODES
        and not (f.code == "illegal-pair" and " -> " in f.subject)  # of the table, not of a run
        and (f.code != "rule-broken" or f.subject not in live)
    }


def agree(spin, source, assume="none", in_flight=2, counts=True):
    """Without `counts` it spawns in turn, and `check` counts numberings that no run has."""
    spec = stateward.load(source)
    report = without_repairs(spec, assume, in_flight)
    text, _ = promela.write(spec, parse_faults(assume), in_flight)
    states, findings = spin(text)
    if any(code == "stale-applied" for code, _ in findings):  # only `check` then leaves these out
        findings -= {f for f in findings - safety(spec, report) if f[0] == "order-matters"}
    assert findings == safety(spec, report), spec.position.file
    if (
        counts and report.states and "following" not in text
    ):  # which adds states for the rules with `once`
        assert states == report.states, spec.position.file
    return findings


@pytest.mark.parametrize("share", range(SHARES))
def test_spin_agrees_on_the_worked_cases(spin, share):
    index = CASES / "expected.json"
    cases = [case for case in json.loads(index.read_text()) if "script" not in case]
    assert cases[share::SHARES]
    for case in cases[share::SHARES]:
        agree(spin, index.parent / case["file"], case.get("assume", "none"))


@pytest.mark.parametrize(
    ("family", "size"),
    [("chain", 3), ("saga", 2), ("busy", 2), ("counter", 30), ("wide", 300), ("scramble", 2)],
)
def test_without_checks_spin_stores_our_states(spin, family, size):
    spec = stateward.load(FAMILIES[family](size))
    assert spin(promela.write(spec)[0], "-DNO_CHECKS") == (stateward.check(spec).states, set())


@pytest.mark.parametrize("name", ["order", "faulty/seat-hold"])
def test_spin_agrees_on_examples_under_every_fault(spin, name):
    agree(spin, EXAMPLES / f"{name}.yaml", "twice,late,unordered,lost")


@pytest.mark.parametrize("seed", range(6))
def test_spin_agrees_on_generated_definitions(spin, seed):
    rng = random.Random(seed)
    while (
        not 50
        < without_repairs(made := _Generator(rng).definition(), max_states=5000).states
        < 5000
    ):
        pass
    agree(spin, made)


DATA = """
system: data
actors: {shop: {delivery: [twice, unordered]}, user: {delivery: [late]}}
machines:
  shop:
    initial: open
    data:
      a: {range: [-2, 2], initial: -2}
      b: {range: [-2, 2], initial: 2}
      tries: {type: int, initial: 0}
      price: {type: float}
      note: {type: str, initial: ""}
    events: {name: {by: user, with: {text: {type: str}}}}
    states:
      open:
        on:
          swap: {set: {a: b, b: a}}
          halve: {set: {a: a // 2 + b % 2 + 1}}
          name: {when: "event.text in ['x', 'y']", set: {note: event.text}}
          again: {when: price > 9.5, set: {tries: tries + 1}}
          close: {to: closed, when: tries > 1, send: {till.pay: {sum: a + b, tip: b}}}
      closed: {final: true}
  till:
    initial: idle
    data: {total: {range: [0, 3], initial: 0}}
    events: {pay: {fact: true, with: {sum: {range: [-1, 2]}, tip: {range: [-2, 2]}}}}
    states:
      idle: {on: {pay: {to: spinning, set: {total: event.sum - event.tip}}}}
      spinning: {always: {to: spinning, when: total > 1, set: {total: 5 - total}}}
rules:
  unnamed: {never: "shop.note == 'y' and shop.a == 2"}
  bounded: {always: shop.a * shop.b <= 4}
"""


def test_spin_agrees_on_sums_texts_floats_and_payloads(spin):
    codes = {
        code
        for code, _ in agree(
            spin, yaml.safe_load(DATA.replace(" on:", " 'on':").replace("{on:", "{'on':"))
        )
    }
    assert codes >= {"out-of-range", "endless-loop", "fact-dropped", "rule-broken"}


@pytest.mark.parametrize("name", ["leader-two", "pool", "shipments-late-pickup", "third-strike"])
def test_spin_agrees_on_instances(spin, name):
    agree(spin, VERDICTS / "many" / f"{name}.yaml", counts=name != "third-strike")


@pytest.mark.parametrize("step", [1, 3])
def test_a_start_that_fails_is_found_and_adds_no_state(spin, step):
    definition = {
        "machine": "m",
        "initial": "a",
        "data": {"n": {"range": [0, 2]}},
        "states": {"a": {"entry": {"set": {"n": f"n + {step}"}}, "on": {"go": "b"}}, "b": {}},
    }
    assert agree(spin, definition) == {("out-of-range", comment("m: n"))}
    text, _ = promela.write(stateward.load(definition))
    assert spin(text, "-DNO_CHECKS") == (stateward.check(definition).states, set())


def test_spin_agrees_where_there_are_too_many_options_for_d_step(spin, monkeypatch):
    monkeypatch.setattr("stateward.checker.promela.printer._MOST_D_STEPS", 0)
    assert agree(spin, EXAMPLES / "faulty/seat-hold.yaml", "twice,late,unordered,lost")


def test_too_many_commands_are_refused(monkeypatch):
    monkeypatch.setattr("stateward.checker.commands.compiler.MAX_COMMANDS", 10)
    with pytest.raises(stateward.LoadError, match="split into more than"):
        promela.write(stateward.load(FAMILIES["chain"](2)))


def test_one_finding_or_one_kind_can_be_checked_alone(spin):
    text, _ = promela.write(stateward.load(FAMILIES["chain"](2)))
    one = {("stale-applied", comment("job0: ok"))}
    assert spin(text, "-DONLY=STALE_APPLIED_job0_ok")[1] == one
    assert {code for code, _ in spin(text, "-DONLY=DUPLICATE_REFUSED")[1]} == {"duplicate-refused"}
    with pytest.raises(AssertionError, match="ONLY names none"):
        spin(text, "-DONLY=STALE_APLIED")


def test_names_cannot_break_out_of_identifiers_or_comments(spin):
    odd = ["*/ #error", "do", "é", "è", "a b", "a_b", 'x"\\', "??/"]
    states = {
        a: {"on": {b: {"to": b, "by": a}}} for a, b in zip(odd, odd[1:] + odd[:1], strict=True)
    }
    rules = {"*/ }\n#error": {"never": "active('do')"}}
    definition = {"machine": "od */", "initial": odd[0], "states": states, "rules": rules}
    assert agree(spin, definition, "late,twice")


def convert(*arguments):
    return CliRunner().invoke(main, ["convert", *map(str, arguments)])


def test_the_command_takes_the_flags_of_check_and_says_what_is_lost(tmp_path):
    output = tmp_path / "order.pml"
    flags = "--assume", "unordered", "--in-flight", 3
    source = tmp_path / "order.json"
    rules = {"ends": {"eventually": "b"}}
    states = {"a": {"on": {"go": "b"}}, "b": {}}
    source.write_text(
        json.dumps({"machine": "m", "initial": "a", "states": states, "rules": rules})
    )
    result = convert(source, "-o", output, *flags)
    assert result.exit_code == 0
    assert "note[lost]: the Promela leaves out `eventually`" in result.stderr
    assert "unsigned q_anyone_to_m_2 : " in output.read_text()
    assert "promela only" in convert(source, "--to", "yaml", *flags).stderr
    assert "unknown fault" in convert(source, "--to", "promela", "--assume", "lte").stderr


def test_a_pipeline_is_refused():
    result = convert(EXAMPLES / "content-pipeline.yaml", "--to", "promela")
    assert result.exit_code == 2
    assert "is a pipeline" in result.stderr


def test_the_export_says_that_it_has_no_clocks():
    assert "Promela has no clocks" in convert(EXAMPLES / "lease.yaml", "--to", "promela").stderr
    assert "clocks" not in convert(EXAMPLES / "order.yaml", "--to", "promela").stderr
