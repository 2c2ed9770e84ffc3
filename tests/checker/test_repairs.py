"""A repair works when it is pasted where its advice says."""

import json

import pytest
import yaml
from checking import only
from places import CASES, EXAMPLES, VERDICTS, definitions_in

import stateward
from stateward.spec import readers
from stateward.spec.tree import plain


def data_of(text):
    return plain(readers.read(text, "pasted.yaml")[0].tree)


def paste(definition, repair, machine=None):
    """As a person would: a key that is there already is an error, unless it is to be replaced."""
    machine = repair.machine or machine
    if machine and "machines" in definition:
        definition = definition["machines"][machine]
    for path in repair.states or [""]:
        keys = [key for name in path.split(".") if name for key in ("states", name)]
        holder, key = [definition], 0
        for inner in (*keys, *repair.under):
            holder, key = holder[key], inner
        place = holder[key] = holder[key] or {}
        snippet = data_of(repair.snippet) if repair.snippet else {}
        if isinstance(snippet, list):
            place += snippet
            continue
        if repair.replaces:
            del place[repair.replaces]
        assert place.keys().isdisjoint(snippet), repair
        place.update(snippet)


def errors(report):
    return {finding.identity for finding in report.findings if finding.severity == "error"}


def repaired_codes(text, assume=()):
    """Try the proved snippets of each finding, on a copy of its own."""
    before, codes = stateward.check(data_of(text), assume=assume), set()
    for finding in before.findings:
        edits = [repair for repair in finding.repairs if repair.snippet or repair.replaces]
        if not finding.proved:
            assert not edits or "unchecked" in finding.help
            continue
        data = json.loads(json.dumps(data_of(text)))  # without aliases
        for repair in edits:
            paste(data, repair)
        after = stateward.check(data, assume=assume)
        assert after.complete
        assert errors(after) <= errors(before) - {finding.identity}, finding.help
        codes.add(finding.code)
    return codes


LATE = "actors: {p: {delivery: [late, twice], fact: true}}\n"
SKETCHES = [
    ("dead-end", "states: {a: {on: {e: b, f: c}}, b: , c: {final: true}}"),
    ("exit-from-final", "states: {a: {on: {e: b}}, b: {final: true, on: {e: a}}}"),
    ("exit-from-final", "late: {f: a, g: a}\nstates: {a: {on: {e: b}}, b: {final: true}}"),
    ("exit-from-final", "late: {f: a}\nstates: {a: {on: {e: b}}, b: {final: true, ignore: e}}"),
    (
        "exit-from-final",
        """events: {f: {by: p}}
late: {f: {to: a, by: q}}
states: {a: {on: {e: b}}, b: {final: true}}""",
    ),
    (
        "fact-dropped",
        LATE
        + """states:
  a: {on: {"pay: now": {to: b, by: p}, x: c, y: d, z: e}}
  b: {final: true}
  c: {final: true}
  d: {final: true, late: {x: {}}}
  e: {final: true, late: {"pay: now": {within: 1m}}}""",
    ),
    (
        "fact-dropped",
        LATE
        + """events: {pay: {by: q}}
states: {a: {on: {pay: {to: b, by: p}, x: c}}, b: {}, c: {}}""",
    ),
    (
        "fact-dropped",
        LATE
        + """parallel: true
states:
  a: {states: {x: {on: {pay: {to: y, by: p}, e: z}}, y: {final: true}, z: {final: true}}}
  b: {states: {v: {on: {f: w}}, w: {final: true}}}""",
    ),
    (
        "stale-applied",
        """actors: {p: {delivery: [late, twice]}}
events: {x: {}}
late: {x: {}}
states: {a: {on: {pay: {to: b, by: p}, x: a}}, b: {final: true}}""",
    ),
    (
        "out-of-range",
        """data: {n: {range: [0, 2], initial: 0}}
guards: [g, h]
states: {a: {terminal: true, on: {e: {when: g or h, set: {n: n + 1}}}}}""",
    ),
    (
        "cannot-finish",
        """guards: [g]
states: {a: {after: {1h: {to: "null", when: g}}}, "null": {final: true}}""",
    ),
    (
        "waits-forever",
        """actors: {p: {delivery: [late, twice, lost], fact: true}}
states:
  a: {on: {paid: {to: b, by: p}, declined: {to: failed, by: p}}}
  b: {final: true}
  failed: {final: true}""",
    ),
    (
        "waits-forever",
        """actors: {anyone: {kind: human}}
states: {a: {states: {x: {on: {e: y}}, y: {final: true}}}}""",
    ),
]


@pytest.mark.parametrize(("code", "text"), SKETCHES, ids=[code for code, _ in SKETCHES])
def test_a_repair_fits_what_the_file_already_has(code, text):
    assert code in repaired_codes(f"machine: m\ninitial: a\n{text}")


def only_finding(text, **options):
    (finding,) = stateward.check(data_of(text), **options).findings
    return finding


def test_a_machine_that_only_answers_others_is_told_to_rest():
    text = """system: s
machines:
  x: {initial: a, states: {a: {on: {go: {to: b, send: y.e}, stop: b}}, b: {}}}
  y: {initial: a, states: {a: {on: {e: {to: b, do: work}}}, b: {final: true}}}"""
    assert repaired_codes(text) == {"cannot-finish"}
    assert only_finding(text).repairs[0].snippet == "terminal: true"


def test_a_machine_that_has_asked_for_something_is_not_told_to_rest():
    finding = only_finding("""system: s
actors: {y: {delivery: [lost]}}
machines:
  x: {initial: a, entry: {send: y.ask}, states: {a: {on: {answer: b}}, b: {final: true}}}
  y: {initial: a, states: {a: {on: {ask: {to: b, send: x.answer}}}, b: {final: true}}}""")
    assert finding.help.startswith("give the wait a deadline")


def test_an_event_that_recurs_is_not_taken_only_once():
    finding = only_finding("""machine: m
initial: a
actors: {p: {delivery: [rekeyed], keyed: true}}
states: {a: {on: {updated: {by: p, do: fetch}}}}""")
    assert not finding.proved
    assert "harmless to repeat" in finding.help


def test_an_early_fact_is_kept_and_not_thrown_away():
    finding = only_finding("""machine: m
initial: a
actors: {p: {delivery: [unordered], fact: true}}
events: {paid: {by: p}, refunded: {by: p}}
states: {a: {on: {paid: b}}, b: {terminal: true, on: {refunded: c}}, c: {final: true}}""")
    assert (finding.repairs[0].snippet, finding.guesses) == ("defer: [refunded]", ())


SWITCH = """machine: m
initial: a
actors: {%s: {delivery: [late]}}
events: {approve: {by: %s}}
states: {a: {on: {approve: c, withdraw: b}}, b: {on: {submit: a}}, c: {final: true}}"""


@pytest.mark.parametrize(("sender", "can"), [("reviewer", True), ("stripe_webhook", False)])
def test_a_fence_is_only_for_a_sender_that_sees_the_version(sender, can):
    finding = only_finding(SWITCH % (sender, sender))
    assert ("fenced: true" in finding.help) == finding.proved == can


def test_a_snippet_for_a_space_that_was_not_searched_says_so():
    data = data_of((EXAMPLES / "faulty" / "late-payment.yaml").read_text())
    data["data"] = {"views": {"range": [0, 999], "initial": 0}}
    data["on"] = {"view": {"when": "views < 999", "set": {"views": "views + 1"}}}
    (finding,) = stateward.check(data, max_states=100).findings
    assert not finding.proved
    assert "unchecked" in finding.help
    assert "handle_late_paid" in finding.help


def test_several_findings_in_one_file_are_each_repaired():
    text = (EXAMPLES / "faulty" / "workflow-step.yaml").read_text()
    assert repaired_codes(text) == {"duplicate-applied", "stale-applied"}


def codes_in(folder, assume):
    codes = set()
    for path in definitions_in(folder):
        definition = yaml.safe_load(path.read_text())
        parts = [definition.get("from"), *definition.get("machines", {}).values()]
        is_slow = assume != "none" and path.stem == "checkout"  # with faults between its machines
        if not (is_slow or any(isinstance(part, str) for part in parts)):
            codes |= repaired_codes(path.read_text(), assume)
    return codes


@pytest.mark.parametrize("assume", ["none", "twice,late"])
def test_the_repairs_of_the_examples_work(assume):
    assert codes_in(EXAMPLES, assume) >= {"fact-dropped", "stale-applied"}


def test_the_repairs_of_the_worked_cases_work():
    assert codes_in(CASES, "none") >= {"cannot-finish", "waits-forever", "out-of-range"}
    assert codes_in(VERDICTS, "none") >= {"order-matters", "stale-applied", "duplicate-applied"}


def test_a_new_deadline_sets_what_the_other_move_to_its_end_sets():
    finding = only(
        "waits-forever",
        """
        actors: {bank: {delivery: [lost]}}
        data: {held: {range: [0, 1], initial: 1}}
        events: {worked: {by: bank}, bounced: {by: bank}}
        states:
          a: {on: {worked: done, bounced: {to: failed, set: {held: 0}}}}
          done: {final: true}
          failed: {final: true}
        """,
    )
    assert data_of(finding.repairs[0].snippet) == {
        "after": {"1h": {"to": "failed", "set": {"held": 0}}}
    }


def test_a_repair_says_which_move_it_leaves_unused():
    finding = only(
        "rule-broken",
        """
        data: {reserved: {type: bool, initial: true}}
        states:
          a: {on: {pay: sold, lapse: {to: lapsed, set: {reserved: false}}}}
          lapsed: {terminal: true, on: {pay: sold}}
          sold: {final: true}
        rules: {own seats: {never: sold and not reserved}}
        """,
    )
    assert finding.guesses[-1] == "`lapsed.pay` is no longer needed, for no run takes it then"
