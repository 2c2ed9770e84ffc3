"""What a report says of time and amounts, and where their searches give up."""

import subprocess
import sys
from decimal import Decimal

import pytest
from checking import check, found, only
from compiling import without_repairs
from places import EXAMPLES, TESTS, VERDICTS
from replays import assert_replays

import stateward
from stateward.checker import passes
from stateward.checker.traces.phrases import coverage
from stateward.spec.loading.load import load_text

CUBES = """
    data: {x: {type: int, min: 1}, y: {type: int, min: 1}, z: {type: int, min: 1}}
    states: {a: {terminal: true}}
    rules: {no cube is two: {never: x * x * x + y * y * y == z * z * z}}
"""
BASKET = """
    data: {total: {type: decimal, initial: 0}}
    events: {add: {with: {price: {type: decimal, min: 0.01}, count: {type: int, min: 1}}}}
    states: {a: {terminal: true, on: {add: {set: {total: total + event.price * event.count}}}}}
"""


def test_hopeless_arithmetic_is_incomplete_and_the_same_on_every_run():
    first, second = check(CUBES), check(CUBES)
    assert (first.complete, first.findings) == (False, ())
    assert "the rule `no cube is two` is undecided" in first.stopped
    assert "`x` in [1, 2, 3]" in first.stopped
    assert first == second


def test_a_fault_that_takes_a_million_steps_is_neither_an_error_nor_a_pass():
    report = check("""
        data: {sum: {type: int, initial: 0}}
        events: {add: {with: {n: {range: [1, 1000]}}}}
        states: {a: {terminal: true, on: {add: {set: {sum: sum + event.n}}}}}
        rules: {cap: {always: sum < 1000000000}}
    """)
    assert (report.complete, report.findings) == (False, ())


def test_the_sign_of_a_product_is_known():
    assert found(BASKET, "rules: {r: {always: total >= 0}}") == {}


def test_a_fault_in_a_product_has_real_values():
    finding = only("rule-broken", BASKET, "rules: {r: {never: total == 7.77}}")
    (step,) = finding.trace
    assert step.payload["price"] * step.payload["count"] == Decimal("7.77")
    assert finding.message.endswith("(total = 7.77)")


def test_a_pass_says_that_it_holds_for_every_amount():
    report = stateward.check(EXAMPLES / "partial-refunds.yaml")
    assert (report.ok, report.every_amount, report.approximate) == (True, True, False)
    assert any("holds for every amount" in line for line in coverage(report, failed=False))


def test_progress_that_is_shown_only_for_some_amounts_is_approximate():
    report = check("""
        data: {left: {type: int, min: 0}}
        events: {take: {with: {n: {range: [1, 1000]}}}}
        states:
          a:
            on:
              take: {when: event.n <= left, set: {left: left - event.n}}
              close: {when: left == 0, to: z}
          z: {final: true}
    """)
    assert report.ok
    assert report.approximations == (
        "`m` comes to an end for some amounts, but this is not proved for all",
    )


def test_a_fault_that_shows_only_after_a_wait_says_when():
    machine = """
        events: {paid: {sent_in: any}}
        states:
          a: {after: {1m: b}}
          b: {terminal: true, late: {paid: {to: z, within: 30s}}}
          z: {final: true}
        rules: {r: {once: b, possible: z}}
    """
    finding = only("rule-broken", machine)
    assert ([step.at for step in finding.trace], finding.run.until) == ([60], 90)


@pytest.mark.parametrize(
    ("name", "is_complete"), [("visibility", False), ("polling-in-a-month", True)]
)
def test_past_the_timed_search_no_verdict_is_claimed(monkeypatch, name, is_complete):
    monkeypatch.setattr(passes, "MOST_STATES", 1)
    report = stateward.check(VERDICTS / "time" / f"{name}.yaml")
    assert (report.complete, report.approximate) == (is_complete, True)
    assert not [finding for finding in report.findings if finding.severity == "error"]


def test_a_deadline_that_is_too_short_gets_advice_on_its_length():
    (finding,) = stateward.check(EXAMPLES / "faulty" / "lease.yaml").findings
    assert finding.help.startswith("make that deadline longer")


@pytest.mark.parametrize(("name", "is_needed"), [("lease", False), ("partial-refunds", True)])
def test_the_solver_is_imported_only_for_amounts(name, is_needed):
    program = "import stateward, sys; stateward.check(sys.argv[1]); print('z3' in sys.modules)"
    command = [sys.executable, "-c", program, EXAMPLES / f"{name}.yaml"]
    assert subprocess.check_output(command, text=True).strip() == str(is_needed)


@pytest.mark.parametrize("name", ["fee", "stock", "coupon"])
def test_the_fuzzer_raises_no_alarm_on_right_sums(name):
    assert stateward.fuzz(VERDICTS / "amounts" / f"{name}.yaml", seed=1, examples=40, assume=()).ok


def test_the_fuzzer_finds_a_wrong_sum_with_real_values():
    with pytest.raises(stateward.FuzzError) as caught:
        stateward.fuzz(EXAMPLES / "faulty" / "partial-refunds.yaml", seed=1)
    assert caught.value.failure.kind == "rule-broken"


def test_a_trace_skips_the_rounds_of_a_short_deadline_inside_a_long_one():
    machine = """
        states:
          a: {after: {14d: z}, states: {beat: {after: {500ms: beat}}}}
          z: {final: true}
        rules: {r: {never: z}}
    """
    trace = only("rule-broken", machine).trace
    skipped = sum(step.repeats[1] for step in trace if step.repeats)
    assert (len(trace) - 1 + skipped, trace[-1].at) == (14 * 86400 * 2, 14 * 86400)
    assert len(trace) < 10


@pytest.mark.parametrize(("folder", "is_right"), [(".", True), ("faulty", False)])
def test_in_a_large_world_a_rule_on_amounts_is_proved_without_channels(
    monkeypatch, folder, is_right
):
    monkeypatch.setattr(passes, "_FIRST_GO", 1)
    monkeypatch.setattr(passes, "_MANY_FOR_AMOUNTS", 1)
    report = stateward.check(EXAMPLES / folder / "partial-refunds.yaml")
    assert (report.complete, report.ok, report.approximate) == (True, is_right, is_right)


def test_a_ledger_across_machines_is_proved_or_shown_wrong():
    text = (path := TESTS / "checker" / "reserved-refunds.yaml").read_text()
    report = stateward.check(path)
    assert report.complete and report.ok and report.every_amount
    (careless,) = load_text(text.replace("returned + held +", "returned +"), "careless.yaml")
    report = without_repairs(careless)
    (broken,) = (finding for finding in report.findings if finding.code == "rule-broken")
    assert report.complete
    assert_replays(careless, broken)


@pytest.mark.parametrize(
    ("test", "expected"),
    [("== bill", set()), (">= bill - 1", {"stale-applied paid", "duplicate-applied paid"})],
)
def test_an_echoed_counter_needs_no_upper_bound(test, expected):
    assert (
        set(
            found(f"""
        actors: {{bank: {{delivery: [twice, late, unordered]}}}}
        data: {{bill: {{type: int, initial: 0}}}}
        events: {{paid: {{by: bank, with: {{bill: {{echoes: bill}}}}}}}}
        ignore: [paid]
        states:
          a:
            entry: {{set: {{bill: bill + 1}}}}
            on: {{paid: {{to: b, when: event.bill {test}}}}}
            after: {{1d: b}}
          b: {{after: {{30d: a}}}}
    """)
        )
        == expected
    )


RENEWING = "data: {due: {type: int, min: 60, max: 100000000}}"


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ("due: {to: a, do: charge}", {"endless-loop a": ["a"]}),
        ("0s: {to: a, do: poll}", {"endless-loop a": ["a"]}),
        ("due: {to: a, when: due < 1000, set: {due: due + 1000}}", {}),
        ("due: {do: charge}", {}),
        ("1d: {to: a, do: charge}", {}),
    ],
)
def test_a_deadline_that_is_due_again_at_once_is_an_endless_loop(after, expected):
    assert found(RENEWING, f"states: {{a: {{terminal: true, after: {{{after}}}}}}}") == expected


def test_a_fact_that_a_guard_on_two_amounts_refuses_for_ever_is_dropped():
    finding = only(
        "fact-dropped",
        """
        actors: {bank: {fact: true, keyed: true, until_ok: true}}
        data: {due: {type: decimal, min: 1}}
        events: {paid: {by: bank, with: {amount: {type: decimal, min: 1}}}}
        states: {a: {terminal: true, on: {paid: {do: book, when: event.amount <= due}}}}
        """,
    )
    assert finding.trace[-1].payload["amount"] > dict(finding.run.inputs)["due"]


def test_values_are_found_where_the_plainest_would_make_another_a_third():
    assert "rule-broken r" in found("""
        data: {price: {type: decimal, min: 1}}
        events: {pay: {with: {part: {type: decimal, min: 0.01}}}}
        states:
          a: {on: {pay: [{to: bad, when: event.part * 3 == price + 1000}, b]}}
          b: {}
          bad: {}
        rules: {r: {never: bad}}
    """)


def test_a_few_values_that_miss_the_way_out_raise_no_alarm():
    report = check(
        CUBES,
        """
        events: {pay: {with: {n: {type: int}}}}
        states: {a: {on: {pay: {to: b, when: event.n == x + 5000}}}, b: {final: true}}
        """,
    )
    assert (report.complete, report.findings) == (False, ())


def test_a_possible_rule_that_races_a_date_makes_a_pass_approximate():
    report = check(
        RENEWING,
        """
        states:
          a: {on: {go: b}, after: {due: late}}
          b: {after: {10m: good, due: late}}
          good: {}
          late: {}
        rules: {r: {once: b, possible: good}}
        """,
    )
    assert any("the rule `r` may fail" in doubt for doubt in report.approximations)
