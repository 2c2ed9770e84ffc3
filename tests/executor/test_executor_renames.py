"""What a stored instance keeps through a second change, or beside its states: keys and requests."""

import json

import pytest
import yaml
from click.testing import CliRunner

import stateward
from stateward import Executor
from stateward.cli.main import main
from stateward.diff.compare import compare

STATES = {
    "new": {"defer": "ship", "on": {"pay": {"to": "paid", "do": "charge"}}},
    "paid": {"on": {"ship": "done"}},
    "done": {"final": True},
}


def machine(**more):
    return {"machine": "order", "initial": "new", "states": STATES, **more}


def system(name, **more):
    return {"system": "order", "machines": {name: {"initial": "new", "states": STATES, **more}}}


@pytest.fixture
def store(tmp_path):
    return f"sqlite:///{tmp_path}/store.db"


@pytest.fixture
def command(tmp_path, store):
    def run(name, definition, *options):
        (file := tmp_path / "order.json").write_text(json.dumps(definition))
        return CliRunner().invoke(main, [name, str(file), *options, store])

    return run


def paying(kind):
    return machine(events={"pay": {"with": {"amount": {"type": kind}}}})


@pytest.mark.parametrize(
    ("old", "first", "new", "again", "payload"),
    [
        (system("order"), "order.pay", system("sale", was="order"), "sale.pay", None),
        (machine(), "pay", system("order"), "order.pay", None),
        (paying("str"), "pay", paying("decimal"), "pay", {"amount": "5.50"}),
    ],
)
def test_a_resend_gets_its_first_answer_after_a_change(store, old, first, new, again, payload):
    with Executor(old, store) as before, Executor(new, store) as after:
        before.create("1")
        before.send("1", first, key="k", payload=payload)
        assert after.send("1", again, key="k", payload=payload).replayed
        assert after.send("1", again.replace("pay", "ship"), key="k").outcome == "conflict"


def test_migrate_renames_a_deferred_request_so_that_was_can_go(store, command):
    with Executor(system("order"), store) as before:
        before.create("1")
        before.send("1", "order.ship")
    assert command("migrate", system("sale", was="order"), "--store").exit_code == 0
    with Executor(system("sale"), store) as after:
        assert after.send("1", "sale.pay").state == "sale.done"


def test_a_variable_may_take_the_name_of_one_that_was_removed(store, command):
    amount, total = ({"type": "int", "initial": value} for value in (5, 77))
    with Executor(machine(data={"amount": amount, "total": total}), store) as first:
        first.create("1")
    assert command("migrate", machine(data={"amount": amount}), "--store").exit_code == 0
    with Executor(machine(data={"total": amount | {"was": "amount"}}), store) as third:
        assert third.get("1").data == {"total": 5}


def test_an_action_that_was_queued_before_a_deploy_sees_a_new_variable(store):
    seen, new = [], machine(data={"currency": {"type": "str", "initial": "EUR"}})
    with Executor(machine(), store, run_actions=False) as before:
        before.create("1")
        before.send("1", "pay")
    with Executor(new, store, actions={"charge": lambda c: seen.append(c.data)}) as after:
        after.tick()
    assert seen == [{"currency": "EUR"}]


def test_a_takeover_in_a_state_that_is_left_at_once_passes_the_audit(store, command):
    states = {"new": {"on": {"go": "a"}}, "a": {"always": "b"}, "b": {"on": {"end": "c"}}, "c": {}}
    with Executor(definition := machine(states=states), store) as orders:
        orders.create("1", state="a")
        orders.send("1", "end")
    assert command("audit", definition).exit_code == 0


def test_each_state_of_a_many_machine_may_be_that_of_another_child(store):
    with Executor(system("try", many=2), store) as orders:
        orders.create("1", state="try[1].new,try[2].paid")
        orders.create("2", state="try[1].new")
        assert [order.id for order in orders.instances("try.new,try.paid")] == ["1"]


def graded(old, new):
    changes = compare([stateward.load(old)], [stateward.load(new)]).changes
    return [(c.kind, c.code) for c in changes if c.kind in ("breaking", "warning")]


def test_a_machine_that_becomes_a_system_breaks_its_callers():
    assert graded(machine(), system("order")) == [("breaking", "request-refused")]


def test_a_narrower_constant_is_a_warning_for_create_may_have_set_it():
    old, new = (
        machine(data=yaml.safe_load(f"currency: {{values: [{values}], initial: EUR}}"))
        for values in ("EUR, USD", "EUR")
    )
    assert (graded(old, new), graded(new, old)) == ([("warning", "data-narrowed")], [])
