"""Decimals in `run`, `tasks`, `diff`, `audit` and `fuzz`."""

import json
from decimal import Decimal
from pathlib import Path

import pytest
from click.testing import CliRunner

import stateward
from stateward.cli.main import main

WALLET = """\
machine: wallet
initial: open
data:
  balance: {type: decimal, min: 0, initial: 0.00}
events:
  top_up: {with: {amount: {type: decimal, min: 0.01, max: 500}}}
states:
  open:
    on:
      top_up:
        - {to: full, when: balance + event.amount == 0.3, set: {balance: 0.3}}
        - {when: event.amount * 1.1 <= 110, set: {balance: balance + event.amount}}
  full: {final: true}
"""
SCRIPT = """\
{"event": "top_up", "with": {"amount": 0.1}}
{"event": "top_up", "with": {"amount": 500.00000000000000000001}}
{"event": "top_up", "with": {"amount": "0.20"}}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("wallet.yaml").write_text(WALLET)


def run(*arguments, typed=None):
    return CliRunner().invoke(main, arguments, input=typed, catch_exceptions=False)


def test_run_reads_every_digit_and_audit_accepts_its_store():
    printed = run("run", "wallet.yaml", "--format", "json", "--store", "w.db", typed=SCRIPT).stdout
    answers = [json.loads(line) for line in printed.splitlines()]
    assert [answer["outcome"] for answer in answers] == ["applied", "invalid", "applied"]
    assert answers[-1]["state"] == ["full"]
    assert run("audit", "wallet.yaml", "w.db").exit_code == 0


def test_a_person_types_and_reads_plain_numbers():
    typed = '1\nten\n1.10\n{"event": "top_up", "with": {"amount": 2.2}}\n'
    printed = run("run", "wallet.yaml", "-i", typed=typed).stdout
    assert "`amount` must be type decimal with min 0.01 and max 500" in printed
    assert "balance = 3.30" in printed


def test_tasks_lists_a_decimal_as_text():
    review = "entry: review\nactions: {review: {type: human, actor: clerk}}\n"
    Path("wallet.yaml").write_text(WALLET + review)
    workers = {"clerk": stateward.Inbox()}
    with stateward.Executor("wallet.yaml", "sqlite:///w.db", workers=workers) as executor:
        executor.create("1")
    listing = "tasks", "wallet.yaml", "--store", "w.db"
    assert '{"balance": "0.00"}' in run(*listing).stdout
    (task,) = json.loads(run(*listing, "--format", "json").stdout)["tasks"]
    assert task["data"] == {"balance": "0.00"}


@pytest.mark.parametrize(
    ("old", "new", "code", "amount"),
    [
        ("<= 110", "< 110", "request-refused", "100"),
        ("min: 0.01", "min: 0.02", "request-refused", "0.01"),
        ("== 0.3", "== 0.31", "leads-elsewhere", "0.3"),
    ],
)
def test_diff_finds_the_amount_that_shows_a_change(old, new, code, amount):
    Path("new.yaml").write_text(WALLET.replace(old, new))
    found = json.loads(run("diff", "wallet.yaml", "new.yaml", "--format", "json").stdout)
    change = next(change for change in found["changes"] if change["code"] == code)
    assert found["complete"]
    assert change["history"][-1]["with"] == {"amount": amount}


@pytest.mark.parametrize(("was", "breaks"), [("int", False), ("float", True)])
def test_diff_knows_which_types_can_become_decimals(was, breaks):
    whole = WALLET.replace("0.01", "1").replace("0.00", "0").replace("0.3", "3")
    Path("wallet.yaml").write_text(whole.replace("* 1.1", "* 2"))
    Path("old.yaml").write_text(whole.replace("* 1.1", "* 2").replace("decimal", was))
    assert run("diff", "old.yaml", "wallet.yaml").exit_code == breaks


def wallet(number):
    class Wallet:
        def __init__(self, clock):
            self.balance, self.full = number(0), False

        def send(self, request):
            assert type(request.payload["amount"]) is Decimal
            amount = number(request.payload["amount"])
            if self.full or amount > 100:
                return False
            self.balance += amount
            self.full = self.balance == number("0.3")
            return True

        def state(self):
            return "full" if self.full else "open"

    return Wallet


def test_fuzz_catches_a_target_that_adds_floats():
    assert stateward.fuzz("wallet.yaml", wallet(Decimal), seed=1, examples=100).ok
    with pytest.raises(stateward.FuzzError, match=r"top_up \(amount=0\.\d+\)") as caught:
        stateward.fuzz("wallet.yaml", wallet(float), seed=1)
    script = json.loads(json.dumps(caught.value.failure.script))
    with pytest.raises(stateward.FuzzError):
        stateward.fuzz("wallet.yaml", wallet(float), replay=script)
    assert stateward.fuzz("wallet.yaml", wallet(Decimal), replay=script).ok


def test_fuzz_makes_a_running_total_meet_its_limit():
    amount = {"type": "decimal", "min": "0.01", "max": 60}
    pay = {"when": "paid + event.amount <= 100", "set": {"paid": "paid + event.amount"}}
    definition = {
        "machine": "m",
        "initial": "open",
        "data": {"paid": {"type": "decimal", "initial": 0}},
        "events": {"pay": {"with": {"amount": amount}}},
        "states": {"open": {"terminal": True, "on": {"pay": pay}}},
    }

    class StopsShort:
        paid = 0

        def send(self, request):
            if fits := self.paid + request.payload["amount"] < 100:
                self.paid += request.payload["amount"]
            return fits

        def state(self):
            return "open"

    with pytest.raises(stateward.FuzzError, match="the target refused `pay"):
        stateward.fuzz(definition, StopsShort, seed=1)
