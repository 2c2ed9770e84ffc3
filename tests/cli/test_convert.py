import json

import pytest
import yaml
from click.testing import CliRunner
from compiling import without_repairs
from definitions import definitions
from hypothesis import assume, given, settings
from places import EXAMPLES, VERDICTS, definitions_in

import stateward
from stateward.cli.main import main
from stateward.spec.loading.load import load_text
from stateward.spec.writers import convert

ODD = ["a: b", "#x", "no", "010", "1e3", " lead", "x\ny", "- z", "é", "null", "{a}", "a\xa0b", "*"]


def again(spec, target):
    text, _ = convert([spec], target)
    (read,) = load_text(text, "again", target)
    return read


def verdict(spec):
    report = without_repairs(spec, max_states=400)
    findings = report.findings if report.complete else ()
    return report.states, {(f.code, f.machine, f.subject, f.states) for f in findings}


def edges(spec):
    graph = stateward.graph(spec)
    return {(graph.nodes[a]["name"], graph.nodes[b]["name"]) for a, b in graph.edges()}


def run(*args, **options):
    return CliRunner().invoke(main, ["convert", *map(str, args)], **options)


@settings(max_examples=20, derandomize=True, deadline=None, database=None)
@given(definitions())
def test_our_own_notations_lose_nothing(definition):
    spec = stateward.load(definition)
    as_yaml = again(spec, "yaml")
    assert verdict(as_yaml) == verdict(spec)
    assert convert([again(as_yaml, "json")], "yaml") == convert([spec], "yaml")


@pytest.mark.parametrize(
    "path",
    [*definitions_in(EXAMPLES), VERDICTS / "many" / "top-bid.yaml"],
    ids=lambda path: path.name,
)
def test_every_example_keeps_its_findings(path):
    spec = stateward.load(path)
    assert verdict(again(spec, "yaml")) == verdict(spec)


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(definitions())
def test_scxml_reads_back_as_the_same_graph(definition):
    assume("machine" in definition)
    spec = stateward.load(definition)
    named = {state.name for state in spec.machines["a"].states if not state.synthetic}
    ours, theirs = ({e for e in edges(s) if {*e} <= named} for s in (spec, again(spec, "scxml")))
    assert theirs == ours


def test_scxml_files_convert_to_definitions_that_run_alike(shared, require):
    require((shared / "corpus").is_dir(), f"there is no corpus in {shared}")
    for path in definitions_in(shared / "corpus" / "scxml", "*.scxml"):
        spec = stateward.load(path)
        for target in ("yaml", "scxml"):
            assert verdict(again(spec, target))[0] == verdict(spec)[0], path.name


def test_yaml_is_laid_out_as_a_person_would():
    text = """\
machine: hold
initial: held
actors:
  provider: {delivery: [twice, late]}
events:
  paid: {by: provider, fact: true}
states:
  held:
    on:
      paid:
        - {to: confirmed, when: held}
        - expired
    after: {8m: expired}
  confirmed: {final: true, entry: issue_tickets}
  expired:
    final: true
    late: {paid: {do: refund}}
"""
    assert run("-", "--to", "yaml", input=text).stdout == text


@pytest.mark.parametrize("target", ["yaml", "json", "scxml"])
def test_odd_names_stay_text(target):
    states = {name: {"on": {"go": ODD[n - 1]}, "label": name} for n, name in enumerate(ODD)}
    spec = stateward.load({"machine": "m", "initial": ODD[0], "states": states})
    read = again(spec, target)
    assert len(edges(read)) == len(ODD)
    if target != "scxml":
        assert edges(read) == edges(spec)
        assert [*yaml.safe_load(convert([spec], target)[0])["states"]] == ODD


def test_interleaved_patterns_keep_their_order_of_choice():
    text = """<scxml><state id="s"><transition event="*" cond="In('t')" target="t"/>
      <transition event="a" target="u"/><transition event="*" target="t"/></state>
      <state id="t"/><state id="u"/></scxml>"""
    machines = stateward.Executor(again(*load_text(text, "m.scxml"), "yaml"))
    machines.create("1")
    assert machines.send("1", "a").state == "u"


def test_values_that_are_set_together_are_swapped_in_scxml():
    data = {"a": {"type": "int", "initial": 1}, "b": {"type": "int", "initial": 2}}
    states = {"s": {"on": {"swap": {"set": {"a": "b", "b": "a"}}}}}
    spec = stateward.load({"machine": "m", "initial": "s", "data": data, "states": states})
    machines = stateward.Executor(again(spec, "scxml"))
    machines.create("1")
    machines.send("1", "swap")
    assert [machines.get("1").data[name] for name in "ab"] == [2, 1]


@pytest.mark.parametrize("target", ["scxml", "xstate"])
def test_what_a_target_cannot_hold_is_said(target):
    done = run(EXAMPLES / "seat-hold.yaml", "--to", target)
    assert done.exit_code == 0
    assert all(
        word in done.stderr for word in ("note[lost]", "delivery", "late", "seat-hold.yaml:")
    )
    assert "lost" not in done.stdout


def test_a_system_needs_a_name_for_a_target_of_one_machine():
    path = EXAMPLES / "payment-with-delivery.yaml"
    assert "--name" in run(path, "--to", "scxml").stderr
    assert 'name="payment"' in run(path, "--to", "scxml", "--name", "payment").stdout


def test_the_suffix_picks_the_target_and_the_source_is_never_overwritten(tmp_path):
    assert run(EXAMPLES / "order.yaml", "-o", path := tmp_path / "order.json").exit_code == 0
    assert json.loads(before := path.read_text())["machine"] == "order"
    assert run(path, "--to", "yaml", "-o", path).exit_code == 2
    assert path.read_text() == before
