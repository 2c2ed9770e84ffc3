"""Every store keeps a decimal whole, and gives a `Decimal` back."""

from decimal import Decimal

import pytest

from stateward import Executor, FakeClock, Inbox, IncompatibleError
from stateward.spec.loading.load import load_text

TOTAL = Decimal("12345678901234567890.123456789012345678900")
PAYMENT = """\
machine: payment
initial: paid
data:
  total: {type: decimal, min: 0.01}
  refunded: {type: decimal, initial: 0}
  note: {type: any, initial: "0.10"}
events:
  refund: {with: {amount: {type: decimal, min: 0.01}}}
  annotate: {with: {note: {type: any}}}
actions:
  review: {type: human, actor: clerk}
states:
  paid:
    on:
      refund:
        when: refunded + event.amount <= total
        set: {refunded: refunded + event.amount}
        do: pay_back
      annotate: {set: {note: event.note}}
      freeze: frozen
  frozen: {entry: review, defer: refund, on: {thaw: paid}}
"""


def opened(store, text=PAYMENT, **options):
    (spec,) = load_text(text, "payment.yaml")
    workers = {"clerk": Inbox()} if "clerk" in text else {}
    return Executor(spec, store, clock=FakeClock(), workers=workers, **options)


def refund(executor, amount, key=None):
    return executor.send("p", "refund", key=key, payload={"amount": amount})


def same(value, text):
    return repr(value) == repr(Decimal(text))


def test_data_and_history_keep_every_digit(store):
    with opened(store) as executor:
        executor.create("p", {"total": TOTAL})
        assert refund(executor, "0.10").ok
        assert refund(executor, Decimal("0.2")).ok
        data = executor.get("p").data
        assert same(data["total"], TOTAL)
        assert same(data["refunded"], "0.30")
        assert data["note"] == "0.10"
        assert same(executor.history("p")[1].payload["amount"], "0.10")


def test_equal_amounts_are_the_same_payload(store):
    with opened(store) as executor:
        executor.create("p", {"total": TOTAL})
        answers = [refund(executor, amount, "a") for amount in (10, "10", Decimal("10.00"), "1e1")]
        answers += [refund(executor, amount, "b") for amount in ("0.5", "0.50")]
        assert [answer.replayed for answer in answers] == [False, True, True, True, False, True]
        assert refund(executor, "0.5000000000000000000000000000000001", "b").outcome == "conflict"
        assert executor.get("p").data["refunded"] == Decimal("10.5")


def test_a_float_is_refused_with_what_to_pass(store):
    with opened(store) as executor:
        with pytest.raises(ValueError, match=r'pass a Decimal or the text "19\.99"'):
            executor.create("p", {"total": 19.99})
        executor.create("p", {"total": 20})
        for amount in (0.5, Decimal("NaN"), Decimal("1e999999"), 0):
            assert refund(executor, amount, "k").outcome == "invalid"
        for note in (Decimal(1), [Decimal(1)]):
            assert executor.send("p", "annotate", payload={"note": note}).outcome == "invalid"


def test_an_action_gets_decimals_on_every_attempt_and_its_result_holds_their_text(store):
    seen = []

    def pay_back(context):
        seen.append((context.request.payload["amount"], context.data["refunded"]))
        if context.attempt == 1:
            raise ConnectionError
        return {"paid": context.request.payload["amount"]}

    with opened(store, actions={"pay_back": pay_back}) as executor:
        executor.create("p", {"total": 5})
        refund(executor, "1.50")
        executor.tick()
        assert [same(value, "1.50") for pair in seen for value in pair] == [True] * 4
        assert executor.get("p").results == {"pay_back": {"paid": "1.50"}}


def test_tasks_and_deferred_requests_keep_them(store):
    with opened(store) as executor:
        executor.create("p", {"total": "2.00"})
        executor.send("p", "freeze")
        assert [refund(executor, "1.50").outcome for _ in "ab"] == ["deferred"] * 2
        assert same(executor.get("p").deferred[0].payload["amount"], "1.50")
        (task,) = executor.tasks()
        assert same(task.data["total"], "2.00")
        executor.complete(task.id, event="thaw")
        snapshot = executor.get("p")
        assert same(snapshot.data["refunded"], "1.50")
        assert same(snapshot.dropped[0].payload["amount"], "1.50")


def test_one_machine_sends_another_a_decimal(store):
    text = """\
system: shop
machines:
  till:
    initial: open
    states: {open: {on: {sell: {send: [{book.add: {sum: 0.1}}, {book.add: {sum: 2}}]}}}}
  book:
    initial: open
    data: {total: {type: decimal, initial: 0.2}}
    events: {add: {with: {sum: {type: decimal}}}}
    states: {open: {on: {add: {set: {total: total + event.sum}}}}}
"""
    with opened(store, text) as executor:
        executor.create("s")
        executor.send("s", "till.sell")
        assert same(executor.get("s").data["book.total"], "2.3")
        sums = [row.payload["sum"] for row in executor.history("s") if row.payload]
        assert repr(sums) == repr([Decimal("0.1"), Decimal(2)])


def typed(kind):
    return f"""\
machine: m
initial: a
data: {{x: {{type: {kind}}}}}
events: {{go: {{with: {{x: {{type: {kind}}}}}}}}}
states: {{a: {{on: {{go: {{set: {{x: event.x}}}}}}}}}}
"""


def test_an_int_can_become_a_decimal_under_its_instances_and_keys(sql_store):
    with opened(sql_store, typed("int")) as executor:
        executor.create("1", {"x": 1})
        executor.send("1", "go", key="k", payload={"x": 7})
    with opened(sql_store, typed("decimal")) as executor:
        assert same(executor.get("1").data["x"], "7")
        assert executor.send("1", "go", key="k", payload={"x": "7.0"}).replayed


@pytest.mark.parametrize(
    ("was", "value", "now"),
    [
        ("float", 0.5, "decimal"),
        ("decimal", "0.5", "decimal, min: 1"),
        *(("decimal", "0.5", kind) for kind in ("str", "any", "float")),
    ],
)
def test_no_other_change_of_type_goes_unnoticed(sql_store, was, value, now):
    with opened(sql_store, typed(was)) as executor:
        executor.create("1", {"x": value})
    refused = pytest.raises(IncompatibleError, match=r"its `x` is 0\.5, but must now be")
    with opened(sql_store, typed(now)) as executor, refused:
        executor.get("1")


def test_a_removed_decimal_is_kept(sql_store):
    with opened(sql_store, typed("decimal")) as executor:
        executor.create("1", {"x": TOTAL})
    with opened(sql_store, "machine: m\ninitial: a\nstates: {a: {on: {go: a}}}") as executor:
        assert executor.send("1", "go").version == 1
    with opened(sql_store, typed("decimal")) as executor:
        assert same(executor.get("1").data["x"], TOTAL)
