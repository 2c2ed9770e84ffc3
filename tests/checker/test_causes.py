"""A finding names the step at which things went wrong, and who waits for whom."""

import pytest
from checking import only
from click.testing import CliRunner

import stateward
from stateward.cli.main import main
from stateward.spec.loading.load import load_text


def finding_of(text, code):
    report = stateward.check(*load_text(text, "m.yaml"))
    return next(finding for finding in report.findings if finding.code == code)


LAMP = """machine: lamp
initial: dark
actors: {p: {delivery: [%s]}}
events: {light: {by: p}, dim: {by: p}}
states:
  dark: {on: {light: {to: lit, do: warm}}, late: {dim: {do: complain}}}
  lit: {on: {dim: out}, late: {light: {do: complain}}}
  out: {final: true, ignore: [light, dim]}
rules: {calm: {never: ran(complain)}}"""


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("twice", "at step 2, a copy of `light` is applied in lit"),
        ("unordered", "at step 3, `dim` overtakes `light`, sent in step 1, and is applied in dark"),
    ],
)
def test_a_broken_rule_names_the_fault(fault, cause):
    assert finding_of(LAMP % fault, "rule-broken").causes == [cause]


def test_a_lost_message_is_named_with_the_machine_that_waits_for_it():
    text = """system: s
actors: {shop: {delivery: [lost]}}
machines:
  shop: {initial: a, states: {a: {on: {buy: {to: b, send: bank.charge}}}, b: {final: true}}}
  bank: {initial: idle, states: {idle: {on: {charge: paid}}, paid: {final: true}}}"""
    finding = finding_of(text, "cannot-finish")
    assert finding.to_json()["blamed_step"] == 2
    assert finding.causes[0] == "at step 2, `charge` from shop is lost"
    assert finding.causes[1].startswith("bank.idle waits for `charge` from shop")


def test_locks_taken_in_opposite_orders_are_a_deadlock():
    region = """
    states:
      idle: {on: {NAME_1: {when: not FIRST, to: half, set: {FIRST: true}}}}
      half: {on: {NAME_2: {when: not SECOND, to: over, set: {FIRST: false}}}}
      over: {final: true}"""
    text = """machine: m
parallel: true
data: {x: {type: bool, initial: false}, y: {type: bool, initial: false}}
states:"""
    for name, first, second in ("axy", "byx"):
        body = region.replace("NAME", name).replace("FIRST", first).replace("SECOND", second)
        text += f"\n  {name}:{body}"
    finding = finding_of(text, "cannot-finish")
    assert finding.causes == [
        "a.half waits for `not y`, which depends on b.half",
        "b.half waits for `not x`, which depends on a.half",
        "this is a deadlock: they wait for one another",
    ]
    assert finding.proved
    assert "terminal" not in finding.help


def test_a_wait_is_reported_in_the_state_that_no_deadline_ends():
    text = """machine: m
initial: a
actors: {p: {delivery: [lost]}}
states: {a: {after: {14d: b}}, b: {on: {purged: {to: c, by: p}}}, c: {final: true}}"""
    assert "for ever in b: the next event, from p" in finding_of(text, "waits-forever").message


def test_a_retry_that_would_restart_a_deadline_gets_a_limit():
    text = """machine: m
initial: a
actors: {p: {delivery: [lost]}}
states: {a: {on: {stored: {to: b, by: p}}, after: {1m: a}}, b: {final: true}}"""
    finding = finding_of(text, "waits-forever")
    assert finding.proved
    assert finding.help.startswith("limit the retries")


def test_an_actor_with_the_name_of_its_machine_is_pointed_out():
    text = """machine: device
initial: a
events: {hello: {by: device}}
states: {a: {on: {hello: b, stop: c}}, b: {final: true}, c: {final: true}}"""
    assert "`device` has the name of the machine" in finding_of(text, "unreachable-state").help


def test_the_summary_speaks_of_each_sender_once():
    text = """system: s
machines:
  link: {initial: a, states: {a: {on: {go: {to: b, send: lamp.light}}}, b: {final: true}}}
  lamp: {initial: a, states: {a: {on: {light: b}}, b: {final: true}}}"""
    printed = CliRunner().invoke(main, ["check", "-"], input=text).stdout
    assert printed.count("link") == 1
    assert "assumed only late: link" in printed


def test_of_two_late_messages_the_one_that_arrives_last_is_blamed():
    finding = only(
        "rule-broken",
        """
        actors: {old: {delivery: [late]}, new: {delivery: [late]}}
        events: {declined: {by: old}, charged: {by: new}}
        states:
          a: {on: {declined: failed}, after: {1m: b}}
          b: {on: {charged: paid}, after: {1m: c}}
          c: {terminal: true, late: {charged: {to: paid_late}}}
          paid_late: {terminal: true, late: {declined: {to: undone}}}
          paid: {final: true}
          failed: {final: true}
          undone: {final: true}
        rules: {kept: {never: undone}}
        """,
    )
    assert finding.blame.cause.startswith("`declined` was sent in step 1")
