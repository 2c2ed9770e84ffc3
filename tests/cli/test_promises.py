"""What real senders promise, in `show`, `draw` and `convert`."""

import json
import re

import pytest
import yaml
from click.testing import CliRunner
from places import EXAMPLES

import stateward
from stateward.cli.main import main
from stateward.spec.loading.load import load_text
from stateward.spec.model.presets import PRESETS
from stateward.spec.writers import convert

EVERY_KEY = """\
machine: pay
initial: pending
actors:
  psp: {like: stripe, keyed: true, ordered_by: created, ties: true}
  worker: {like: sqs, fact: false, delivery: [], until_ok: true}
  relay: {delivery: [late, rekeyed]}
events:
  captured: {by: psp}
  refunded: {by: psp}
  disputed: {by: relay}
  settled:
    by: worker
    with: {n: {echoes: attempt}}
data:
  attempt: {range: [0, 3], initial: 0}
actions:
  book: {on_error: book_failed}
defer: disputed
ignore: book_failed
states:
  pending:
    on: {captured: {to: paid, do: book}}
    defer: [refunded, settled]
  paid:
    terminal: true
    on:
      refunded: returned
      disputed: returned
      settled: {when: event.n == attempt, do: defer}
  returned: {final: true}
rules:
  once: {always: succeeded(book) <= 1}
"""


def run(command, *options, source=EVERY_KEY):
    return CliRunner().invoke(main, [command, "-", *options], input=source, catch_exceptions=False)


def handlers(spec):
    return {
        (state.name, t.kind, t.event, tuple(a for block in t.blocks for a in block.actions))
        for state in spec.machines[spec.name].states[1:]
        for t in state.handlers
    }


def test_our_own_notations_keep_every_key():
    assert run("convert", "--to", "yaml").stdout == EVERY_KEY
    as_json = run("convert", "--to", "json").stdout
    assert run("convert", "--to", "yaml", source=as_json).stdout == EVERY_KEY


@pytest.mark.parametrize("target", ["scxml", "xstate"])
def test_another_notation_says_what_it_loses_and_swallows_no_deferred_event(target):
    text, losses = convert(load_text(EVERY_KEY, "pay.yaml"), target)
    said = " ".join(loss.message for loss in losses)
    assert all(key in said for key in ("`defer`", "`echoes`", "`ordered_by`", "`until_ok`"))
    (back,) = load_text(text, "again", target)
    guards = dict.fromkeys(back.machines["pay"].guards, lambda _: False)
    machines = stateward.Executor(back, guards=guards)
    machines.create("1")
    assert machines.send("1", "refunded").outcome == "refused"


@pytest.mark.parametrize("notation", ["mermaid", "plantuml"])
def test_a_drawing_reads_back_with_its_defers_and_with_an_action_of_that_name(notation):
    (spec,) = load_text(EVERY_KEY, "pay.yaml")
    (back,) = load_text(stateward.draw(spec, notation), "pay", notation)
    assert handlers(back) == handlers(spec)
    assert yaml.safe_load(convert([back], "yaml")[0])["defer"] == "disputed"


@pytest.mark.parametrize("format", ["text", "dot", "mermaid", "plantuml", "svg"])
@pytest.mark.parametrize("terse", [False, True])
def test_every_picture_shows_defer(format, terse):
    picture = stateward.draw(*load_text(EVERY_KEY, "pay.yaml"), format, terse=terse)
    assert "refunded / defer" in picture
    assert "disputed / defer" in picture


def test_the_matrices_have_what_a_state_defers_on_the_diagonal():
    states = {"a": {"on": {"go": "b"}}, "b": {"on": {"x": "c"}}, "c": {"final": True}}
    spec = stateward.load({"machine": "m", "initial": "a", "defer": "x", "states": states})
    assert stateward.draw(spec, "html").count('<td class="same">x / defer</td>') == 1
    assert stateward.draw(spec, "dot", matrix=True).count("x / defer") == 1


def test_show_names_each_promise():
    text = run("show").stdout
    for words in (
        "defer settled (n echoes attempt)",
        "like stripe, ordered by created, with ties",
        "worker (like sqs, resends until ok)",
    ):
        assert words in text
    pending = json.loads(run("show", "--format", "json").stdout)["machines"][0]["states"][0]
    psp = pending["questions"]["who_sends"][0]
    assert psp.items() >= {"like": "stripe", "ordered_by": "created", "ties": True}.items()


@pytest.mark.parametrize(
    ("actor", "move", "early"),
    [
        ({}, "applied again in a, do x", "deferred as a request of its own in a"),
        ({"ordered_by": "n"}, "ignored in a", "ignored in a"),
        ({"ordered_by": "n", "ties": True}, "applied again", "deferred as a request of its own"),
        ({"keyed": True}, "its key gets the first answer again\n", "its key gets"),
        (
            {"keyed": True, "delivery": "rekeyed"},
            "its key gets the first answer again; or under a new key, applied again in a",
            "its key gets the first answer again; or under a new key, deferred",
        ),
    ],
)
def test_show_says_what_a_second_copy_gets(actor, move, early):
    definition = {
        "machine": "m",
        "initial": "a",
        "actors": {"psp": actor},
        "events": {"go": {"by": "psp"}, "early": {"by": "psp"}},
        "states": {"a": {"on": {"go": {"do": "x"}}, "defer": "early"}},
    }
    text = run("show", source=json.dumps(definition)).stdout
    assert f"go by psp: {move}" in text
    assert f"early by psp: {early}" in text


def test_the_table_of_presets_is_the_code_and_cites_a_source_for_each():
    page = (EXAMPLES.parent / "docs" / "senders.md").read_text(encoding="utf-8")
    rows = re.findall(
        r"^\| `([\w-]+)` \| ([\w, ]+) \| (yes|no) \| .+ \| .*\(https://", page, re.MULTILINE
    )
    listed = {name: (set(faults.split(", ")), fact == "yes") for name, faults, fact in rows}
    assert listed == PRESETS


@pytest.mark.parametrize("name", PRESETS)
def test_assume_takes_a_preset_for_its_faults_alone(name):
    states = {"a": {"on": {"paid": "b"}, "after": {"1h": "b"}}, "b": {"final": True}}
    definition = {"machine": "m", "initial": "a", "states": states}
    by_name = stateward.check(definition, assume=name.upper())
    assert by_name.to_json() == stateward.check(definition, assume=PRESETS[name].faults).to_json()
    assert "fact-dropped" not in {finding.code for finding in by_name.findings}
    like = stateward.check(definition | {"actors": {"anyone": {"like": name}}})
    assert ("fact-dropped" in {finding.code for finding in like.findings}) == (name != "browser")


@pytest.mark.parametrize("command", ["check", "fuzz"])
def test_a_misspelt_preset_is_named(command):
    done = run(command, "--assume", "twice,strip")
    assert done.exit_code == 2
    assert "did you mean `stripe`?" in done.stderr


PROMPT = """\
machine: lease
initial: held
actors: {holder: {max_delay: 1m30s}}
states:
  held: {on: {release: {to: free, by: holder}}}
  free: {final: true}
"""


def test_max_delay_is_shown_kept_and_reported_lost():
    assert "holder (arrives within 1m30s)" in run("show", source=PROMPT).stdout
    (machine,) = json.loads(run("show", "--format", "json", source=PROMPT).stdout)["machines"]
    assert machine["states"][0]["questions"]["who_sends"][0]["max_delay"] == "1m30s"
    (back,) = load_text(run("convert", "--to", "json", source=PROMPT).stdout, "lease.json")
    assert back.actors["holder"].max_delay == 90
    assert any("`max_delay`" in loss.message for loss in convert([back], "scxml")[1])


def test_max_delay_must_be_a_duration():
    with pytest.raises(stateward.LoadError, match="`soon` is not a duration") as caught:
        load_text(PROMPT.replace("1m30s", "soon"), "lease.yaml")
    assert caught.value.problems[0].position.line == 3
