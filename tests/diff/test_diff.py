import copy
import json
import re
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner
from definitions import definitions
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from places import EXAMPLES

import stateward
from stateward.cli.main import main
from stateward.diff.compare import compare
from stateward.spec.loading.load import load_text
from stateward.spec.writers import convert

quick = settings(max_examples=50, derandomize=True, deadline=None, database=None)
HOLD = """\
machine: hold
initial: held
data: {seats: {type: int}, tries: {range: [0, 9], initial: 0}}
events:
  paid: {by: bank, with: {amount: {type: float}}}
states:
  held:
    on:
      paid: {to: confirmed, when: event.amount > 0.5 and seats < 100}
      cancel: {to: released, by: [customer, support]}
      decline: {set: {tries: tries + 1}}
    after: {8m: expired}
  confirmed: {on: {use: used}}
  expired:
    terminal: true
    late: {paid: [{to: confirmed, within: 30s}, {do: refund}]}
  released: {final: true}
  used: {final: true}
"""


def edited(*edits, text=HOLD):
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


def changes(new, old=HOLD):
    diff = compare(load_text(old, "old.yaml"), load_text(new, "new.yaml"))
    assert diff.complete
    return diff


def run(*args):
    return CliRunner().invoke(main, ["diff", *map(str, args)], catch_exceptions=False)


@pytest.fixture
def files(tmp_path, monkeypatch):
    def write(*edits):
        Path("old.yaml").write_text(HOLD)
        Path("new.yaml").write_text(edited(*edits))
        return "old.yaml", "new.yaml"

    monkeypatch.chdir(tmp_path)
    return write


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        (("used", "spent"), {"state-removed used": "paid use", "leads-elsewhere use": "paid use"}),
        (
            ("{use: used}", "{use: {}}"),
            {"leads-elsewhere use": "paid use", "cannot-finish hold": "paid"},
        ),
        (("{use: used}", "{enter: used}"), {"request-refused use": "paid use"}),
        (("[customer, support]", "support"), {"sender-removed cancel": "cancel"}),
        (("{use: used}", "{use: {to: used, by: gate}}"), {"sender-removed use": "paid use"}),
        (("by: bank,", "by: bank, keyed: true,"), {"key-required paid": "paid"}),
        (("events:", "actors: {bank: {fenced: true}}\nevents:"), {"fence-required paid": "paid"}),
        (("8m", "5m"), {"deadline-shortened after 8m": "8m"}),
        (("{8m: expired}", "{8m: released}"), {"leads-elsewhere after 8m": "8m"}),
        (("    after: {8m: expired}\n", ""), {"leads-elsewhere after 8m": "8m"}),
        (("used}}", "used}, after: {1d: released}}"), {"deadline-shortened after 1d": "paid 1d"}),
        (("30s", "10s"), {"leads-elsewhere paid": "8m paid"}),
        (("> 0.5", ">= 0.6"), {"request-refused paid": "paid"}),
        (("< 100", "< 99"), {"request-refused paid": "paid"}),
        (
            ("{amount:", "{fee: {type: int}, amount:"),
            {"request-refused paid": "paid", "cannot-finish hold": None},
        ),
        (
            ("{set: {tries", "{when: tries < 2, set: {tries"),
            {"request-refused decline": "decline " * 3},
        ),
        (("{seats:", "{row: {type: int}, seats:"), {"input-required row": ""}),
        (("{seats: {type: int}", "{seats: {range: [1, 500]}"), {"data-narrowed seats": ""}),
        (("initial: held", "initial: expired"), {"leads-elsewhere initial": ""}),
        (
            ("      decline: {set: {tries: tries + 1}}\n", "    ignore: decline\n"),
            {"no-longer-applied decline": "decline"},
        ),
    ],
)
def test_each_breaking_change_comes_with_its_shortest_history(edits, expected):
    found = {
        f"{change.code} {change.subject}": [step.event for step in change.history.steps]
        for change in changes(edited(*edits)).breaking
    }
    assert found == {
        name: events.split() for name, events in expected.items() if events is not None
    }


@pytest.mark.parametrize(
    ("edits", "codes"),
    [
        (
            ("{use: used}}", "{use: used, swap: new}}\n  new: {final: true}"),
            {"state-added", "move-added"},
        ),
        (("[customer, support]", "[customer, support, admin]"), {"move-changed"}),
        (("8m", "10m"), {"move-changed"}),
        (("{8m: expired}", "{5m: {do: remind}, 8m: expired}"), {"move-added"}),
        (("< 100", "<= 100"), {"move-changed"}),
        (("{do: refund}", "{do: [refund, apologise]}"), {"move-changed"}),
        (("  used: {final: true}", "  used: {final: true, ignore: cancel}"), {"move-added"}),
        (("events:", "rules: {r: {possible: used}}\nevents:"), {"claim-added"}),
        (("8m", "480s"), set()),
    ],
)
def test_additions_break_nothing(edits, codes):
    diff = changes(edited(*edits))
    assert (diff.breaking, {change.code for change in diff.changes}) == ([], codes)


def test_a_new_variable_can_strand_only_the_instances_that_are_already_live():
    new = edited(
        *("{seats:", "{settled: {type: bool, initial: false}, seats:"),
        *(
            "  confirmed: {on: {use: used}}",
            "  confirmed: {entry: {set: {settled: true}}, on: {use: {to: used, when: settled}}}",
        ),
    )
    found = {change.code: change.history.deployed for change in changes(new).breaking}
    assert found == {"request-refused": 1, "cannot-finish": 1}


def test_a_state_that_nothing_reached_may_go():
    diff = changes(HOLD, edited("  used:", "  unused: {on: {back: held}}\n  used:"))
    assert (diff.breaking, {c.code for c in diff.changes}) == (
        [],
        {"state-removed", "move-removed"},
    )


def test_in_a_system_a_lost_send_and_a_tighter_link_break():
    shop = convert([stateward.load(EXAMPLES / "payment-with-delivery.yaml")], "yaml")[0]
    sending = edited("submit: PENDING", "submit: {to: PENDING, send: delivery.pack}", text=shop)
    assert [(c.machine, c.code) for c in changes(shop, sending).breaking] == [
        ("payment", "send-removed")
    ]
    (change,) = changes(
        edited("when: payment.SUCCEEDED", "when: payment.REFUNDED", text=shop), shop
    ).breaking
    assert change.history.now.assumes == ("payment is in SUCCEEDED",)


def test_a_pipeline_breaks_when_it_loses_a_step_or_needs_more():
    old = (EXAMPLES / "content-pipeline.yaml").read_text()
    new = edited(
        "[topic]",
        "[topic, tone]",
        "3d",
        "1d",
        "announce",
        "tell",
        "attempts: 4",
        "attempts: 5",
        text=old,
    )
    assert [change.code for change in changes(new, old).changes] == [
        *(
            "input-required",
            "deadline-shortened",
            "step-removed",
            "step-changed",
            "step-changed",
            "step-added",
        )
    ]


def test_the_typescript_invoice_has_the_move_that_the_mdxld_one_lacks(shared, require, tmp_path):
    sources = list(shared.glob("sources/001*"))
    require(sources, "the articles are not beside the checkout")
    text = sources[0].read_text()
    (old := tmp_path / "a.ts").write_text(re.search(r"(?ms)^const invoiceApp.*?^}", text)[0])
    (new := tmp_path / "a.mdx").write_text(re.search(r"(?ms)^---\n\$type.*?^</Actions>", text)[0])
    done = run(old, new, "--format", "json")
    (change,) = [c for c in json.loads(done.stdout)["changes"] if c["breaking"]]
    assert (done.exit_code, change["subject"], change["states"]) == (
        1,
        "escalate",
        ["pending_approval"],
    )
    assert [step["event"] for step in change["history"]] == ["submit", "validated", "escalate"]


@settings(quick, max_examples=25)
@given(definitions(), st.sampled_from(["yaml", "json"]))
def test_a_definition_never_differs_from_itself_in_our_own_notations(definition, target):
    spec = stateward.load(definition)
    described = convert(
        [stateward.load(definition | {"description": "so that it is searched"})], target
    )
    diff = compare([spec], load_text(described[0], "again", target), max_states=200)
    assert diff.changes == []


@st.composite
def tables(draw):
    """What every notation can hold: nesting, senders aside, deadlines, actions and ends."""
    names = [f"s{n}" for n in range(draw(st.integers(2, 6)))]
    target = st.sampled_from(names)
    move = st.fixed_dictionaries({"to": target}, optional={"do": st.sampled_from(["x", "y"])})
    state = st.fixed_dictionaries(
        {"on": st.dictionaries(st.sampled_from("abc"), move, min_size=1)},
        optional={"after": st.fixed_dictionaries({"5m": move})},
    )
    states = {name: draw(state) for name in names[:-1]} | {names[-1]: {"final": True}}
    if len(names) > 3 and draw(st.booleans()):
        states["group"] = {"states": {name: states.pop(name) for name in names[1:3]}}
    return {"machine": "m", "initial": "s0", "states": states}


@quick
@given(tables(), st.sampled_from(["scxml", "xstate", "mermaid", "plantuml"]))
def test_nor_in_another_notation_that_can_hold_it(definition, target):
    spec = stateward.load(definition)
    drawn = target in ("mermaid", "plantuml")
    text = stateward.draw(spec, target) if drawn else convert([spec], target)[0]
    again = load_text(text, "m", target)
    assert compare([spec], again).changes == compare(again, [spec]).changes == []


@settings(quick, max_examples=150)
@given(tables(), st.data())
def test_the_removal_of_a_live_move_is_always_caught(definition, data):
    old, smaller = stateward.load(definition), copy.deepcopy(definition)
    dead = {f.subject for f in stateward.check(old).findings if f.code == "unreachable-state"}
    states = smaller["states"] | smaller["states"].get("group", {}).get("states", {})
    live = [(s, k, e) for s, b in states.items() for k in ("on", "after") for e in b.get(k, ())]
    assume(live := [move for move in live if move[0] not in dead])
    state, kind, event = data.draw(st.sampled_from(live))
    del states[state][kind][event]
    breaking = compare([old], [stateward.load(smaller)]).breaking
    subject = event if kind == "on" else f"after {event}"
    assert any(c.subject == subject and state in " ".join(c.states) for c in breaking)


def test_text_markdown_and_picture_show_the_change_and_keep_names_as_text(files):
    paths = files("{use: used}", '{"use`@all <b>": used}')
    done = run(*paths, "-o", "changes.mmd")
    assert done.exit_code == 1
    assert "2. anyone sends use" in done.stdout and "now: invalid in confirmed" in done.stdout
    assert "removed#58; use" in Path("changes.mmd").read_text()
    page = run(*paths, "--format", "markdown").stdout
    assert "```mermaid" in page and "the event `use` is gone" in page
    assert not re.search(r"(?<!\\)(@all|<b>)", page.partition("```mermaid")[0])
    assert run(*paths, "-o", "old.yaml").exit_code == 2


def test_a_comparison_that_is_cut_short_never_passes(files):
    done = run(*files("8m", "10m"), "--max-states", 3)
    assert (done.exit_code, "incomplete" in done.stdout) == (3, True)


def test_against_reads_included_files_as_they_were(files):
    def git(*words):
        subprocess.run(
            ["git", "-c", "user.name=t", "-c", "user.email=t@t.invalid", *words],
            check=True,
            capture_output=True,
        )

    files()
    Path("deep").mkdir()
    (path := Path("deep/hold.yaml")).write_text("from: ../old.yaml\n")
    assert "not in a git repository" in run(path, "--against", "HEAD").stderr
    for words in (["init"], ["add", "old.yaml", path], ["commit", "-m", "first"]):
        git(*words)
    assert run(path, "--against", "HEAD").stdout == "no difference\n"
    Path("old.yaml").write_text(edited("8m", "1m"))
    assert "deadline-shortened" in run(path, "--against", "HEAD").stdout
    assert run("new.yaml", "--against", "HEAD").stdout.startswith("added: `hold`")
    assert "knows no revision" in run(path, "--against", "--output=x").stderr


def test_a_store_counts_the_instances_that_a_change_meets(files, sql_store):
    def live(*edits):
        done = run(*files(*edits), "--store", sql_store, "--format", "json")
        return done.exit_code, {c["code"]: c["live"] for c in json.loads(done.stdout)["changes"]}

    with stateward.Executor(*load_text(HOLD, "old.yaml"), sql_store) as holds:
        for n in range(5):
            holds.create(str(n), {"seats": 1})
        for n in range(2):
            holds.send(str(n), "paid", by="bank", payload={"amount": 9})
    assert live("8m", "1m") == (1, {"deadline-shortened": 3})
    nested = "  sold:\n    states:\n      confirmed:"
    assert live("  confirmed:", nested) == (1, {"state-moved": 2, "state-added": None})
    assert run("old.yaml", "new.yaml").exit_code == 1
    assert run("old.yaml", "new.yaml", "--store", "sqlite:///absent.db").exit_code == 2
    assert not Path("absent.db").exists()


QUOTA = """\
machine: quota
initial: open
data: {used: {type: int, initial: 0}}
states:
  open:
    on:
      use: {when: used < 1200, set: {used: used + 1}}
      close: closed
  closed: {final: true}
"""


def test_a_counter_is_followed_to_a_distant_limit():
    (change,) = changes(edited("1200", "1100", text=QUOTA), QUOTA).breaking
    assert (change.code, len(change.history.steps)) == ("request-refused", 1101)


def test_a_limit_that_is_out_of_reach_is_no_pass():
    old, new = (load_text(edited("1200", n, text=QUOTA), "q.yaml") for n in ("900000", "800000"))
    assert not compare(old, new, max_states=5000).complete


def test_the_end_of_a_wide_range_that_stays_is_not_counted_to():
    old = edited("type: int", "range: [0, 9999999]", "when: used < 1200, ", "", text=QUOTA)
    assert changes(edited("close: closed", "close: {to: closed, do: x}", text=old), old).changes


def test_a_pipeline_breaks_when_it_refuses_an_input_that_callers_give():
    old = "pipeline: p\ninputs: [a, b]\nstages: [{steps: [{function: f}]}]\n"
    (change,) = changes(edited("a, b", "a", text=old), old).breaking
    assert (change.code, change.subject) == ("request-refused", "b")
    assert changes(edited("inputs: [a, b]\n", "", text=old), old).breaking == []
    (change,) = changes(old + "on_failure: rollback\n", old).changes
    assert (change.kind, change.subject) == ("changed", "on_failure")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("seats * 7 < 100", "seats * 7 < 90"),
        ("seats // 10 < 60", "seats // 10 < 50"),
        ("100 > event.amount * 1.2", "90 > event.amount * 1.2"),
        ("event.amount - 20 < 100", "event.amount - 10 < 100"),
    ],
)
def test_a_threshold_behind_arithmetic_is_met(old, new):
    before, after = (edited("event.amount > 0.5 and seats < 100", when) for when in (old, new))
    assert "request-refused" in {change.code for change in changes(after, before).breaking}
    assert changes(before, after).breaking == []


ORDER = """\
machine: order
initial: new
states:
  new: {on: {pay: shipping}}
  shipping: {on: {deliver: done}}
  done: {final: true}
"""
REGIONS = edited("done}}", "done}, parallel: true, states: {a: {}, b: {}}}", text=ORDER)
SHOP = """\
system: shop
machines:
  order: {initial: new, states: {new: {on: {pay: paid}}, paid: {final: true}}}
"""
MAIL = "  mail: {initial: idle, states: {idle: {}}}\n"


@pytest.mark.parametrize(
    ("old", "new", "state"),
    [
        (ORDER, edited("done}}", "done}, states: {packing: {}}}", text=ORDER), "packing"),
        (REGIONS, edited("b: {}", "b: {}, c: {}", text=REGIONS), "a,b,c"),
        (SHOP, SHOP + MAIL, "mail.idle,order.paid"),
    ],
)
def test_new_inner_states_and_machines_start_and_break_nothing(old, new, state, tmp_path):
    with stateward.Executor(*load_text(old, "old.yaml"), tmp_path / "s.db") as executor:
        executor.create("1")
        assert executor.send("1", "order.pay" if old is SHOP else "pay").ok
    with stateward.Executor(*load_text(new, "new.yaml"), tmp_path / "s.db") as executor:
        assert executor.get("1").state == state
    assert changes(new, old).grave == []


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        (REGIONS, edited("b: {}", "c: {}", text=REGIONS), "state-removed"),
        (REGIONS, edited("parallel: true, ", "", text=REGIONS), "state-moved"),
        (
            SHOP,
            SHOP + MAIL.replace("initial:", "data: {to: {type: str}}, initial:"),
            "machine-added",
        ),
    ],
)
def test_a_change_after_which_the_executor_cannot_open_an_instance_breaks(old, new, code, tmp_path):
    store, paths = f"sqlite:///{tmp_path}/s.db", [tmp_path / "old.yaml", tmp_path / "new.yaml"]
    for path, text in zip(paths, (old, new), strict=True):
        path.write_text(text)
    with stateward.Executor(paths[0], store) as executor:
        executor.create("1")
        assert executor.send("1", "order.pay" if old is SHOP else "pay").ok
    with (
        stateward.Executor(paths[1], store) as executor,
        pytest.raises(stateward.IncompatibleError),
    ):
        executor.get("1")
    assert code in {change.code for change in changes(new, old).breaking}
    found = json.loads(run(*paths, "--store", store, "--format", "json").stdout)["changes"]
    assert [(c["breaking"], c["live"]) for c in found if c["code"] == code] == [(True, 1)]


def test_a_machine_that_is_a_definition_of_its_own_may_be_added():
    old = load_text(ORDER, "old.yaml")
    diff = compare(old, [*old, *load_text(HOLD, "hold.yaml")])
    assert [(change.kind, change.code) for change in diff.changes] == [("added", "machine-added")]
