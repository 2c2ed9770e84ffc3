"""One behaviour on every store: requests, keys, deadlines and history."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from definitions import definitions
from hypothesis import HealthCheck, Phase, assume, given, seed, settings
from hypothesis import strategies as st
from places import EXAMPLES

import stateward
from stateward import Executor, FakeClock

START = 1_800_000_000.25


@pytest.fixture
def clock():
    return FakeClock(START)


@pytest.fixture
def ran():
    return []


@pytest.fixture
def holds(store, clock, ran):
    names = ("refund", "issue_tickets", "free_seats")
    actions = {name: lambda _, name=name: ran.append(name) for name in names}
    guards = {"seats_still_free": lambda context: context.id != "sold out"}
    spec = EXAMPLES / "seat-hold.yaml"
    with Executor(spec, store, clock=clock, actions=actions, guards=guards) as executor:
        executor.create("h")
        yield executor


@pytest.fixture
def orders(store, clock):
    with Executor(EXAMPLES / "order.yaml", store, clock=clock) as executor:
        executor.create("7")
        yield executor


def pay(holds, key="P-1", id="h"):
    return holds.send(id, "paid", by="provider", key=key)


def trail(executor, id="h"):
    return [(row.at - START, row.target, row.by) for row in executor.history(id)]


def test_a_payment_with_a_second_to_spare_confirms(holds, clock, ran):
    clock.advance(479)
    result = pay(holds)
    assert (result.outcome, result.ok, result.http_status) == ("applied", True, 200)
    assert (result.state, result.states, result.version) == ("confirmed", {"confirmed"}, 1)
    assert trail(holds) == [(0, "held", None), (479, "confirmed", "provider")]
    assert ran == ["issue_tickets"]


def test_a_hold_expires_at_its_deadline_exactly(holds, clock, ran):
    clock.advance(479)
    assert (holds.tick(), ran, holds.get("h").deadline) == (0, [], START + 480)
    clock.advance(1)
    assert (holds.tick(), holds.tick(), ran) == (1, 0, ["free_seats"])
    assert trail(holds)[1:] == [(480, "expired", "clock")]


def test_a_customer_who_gives_up_is_in_the_history_with_a_reason(holds, clock):
    clock.advance(150)
    holds.send("h", "cancel", by="customer", key="c", reason="changed my mind")
    row = holds.history("h")[-1]
    assert (row.source, row.target, row.event, row.by) == ("held", "released", "cancel", "customer")
    assert (row.at, row.reason, row.key) == (START + 150, "changed my mind", "c")


def test_a_resent_payment_gets_its_first_answer_and_does_nothing(holds, clock, ran):
    pay(holds)
    clock.advance(40)
    again = pay(holds)
    assert (again.outcome, again.replayed, again.state) == ("applied", True, "confirmed")
    assert (again.actions, ran, len(holds.history("h"))) == ((), ["issue_tickets"], 2)


@pytest.mark.parametrize(
    ("id", "at", "state", "last"),
    [
        ("h", 485, "confirmed", "issue_tickets"),
        ("h", 510, "expired", "refund"),
        ("sold out", 485, "expired", "refund"),
    ],
)
def test_a_late_payment_is_honoured_or_refunded_with_no_scheduler(
    holds, clock, ran, id, at, state, last
):
    holds.create("sold out")
    clock.advance(at)
    result = pay(holds, id=id)
    assert (result.ok, result.state, ran) == (True, state, ["free_seats", last])
    assert trail(holds, id)[1:] == [(480, "expired", "clock"), (at, state, "provider")]


def test_reading_sees_a_due_deadline_and_leaves_its_action_to_tick(holds, clock, ran):
    clock.advance(1000)
    assert (holds.get("h").state, ran) == ("expired", [])
    assert (holds.tick(), ran) == (1, ["free_seats"])


def test_a_repeated_accept_succeeds_and_a_late_cancel_is_refused(orders):
    accepts = [orders.send("7", "accept", by="restaurant").outcome for _ in range(2)]
    assert accepts == ["applied", "repeat"]
    for event in ("prepare", "ready", "pick_up", "deliver"):
        assert orders.send("7", event, by=orders.spec.machines["order"].events[event].by[0]).ok
    late = orders.send("7", "cancel", by="customer")
    assert (late.outcome, late.http_status, late.state) == ("refused", 409, "DELIVERED")
    assert len(orders.history("7")) == 6


def test_a_refusal_is_replayed_even_once_the_move_is_legal(orders):
    assert orders.send("7", "prepare", by="restaurant", key="k").outcome == "refused"
    orders.send("7", "accept", by="restaurant")
    again = orders.send("7", "prepare", by="restaurant", key="k")
    assert (again.outcome, again.replayed) == ("refused", True)
    assert (again.state, again.states, again.version) == ("PLACED", {"PLACED"}, 0)


def test_a_key_with_other_content_conflicts_until_it_is_pruned(orders, clock):
    orders.send("7", "accept", by="restaurant", key="k")
    clock.advance(100)
    assert orders.prune(101) == 0
    assert orders.send("7", "prepare", by="restaurant", key="k").http_status == 422
    assert orders.prune(100) == 1
    assert orders.send("7", "prepare", by="restaurant", key="k").outcome == "applied"


def test_a_key_belongs_to_one_instance(orders):
    orders.create(8)
    answers = [orders.send(id, "accept", by="restaurant", key="k") for id in (7, 8)]
    assert [(a.outcome, a.replayed) for a in answers] == [("applied", False)] * 2


@pytest.mark.parametrize(
    "odd",
    [
        {"key": "a\0b"},
        {"key": ""},
        {"key": "k" * 501},
        {"key": 5},
        {"reason": "\ud800"},
        {"seen": "0"},
        {"payload": {"x": object()}},
    ],
    ids=range(7),
)
def test_what_a_database_cannot_hold_is_invalid_everywhere(orders, odd):
    assert orders.send("7", "accept", by="restaurant", **odd).outcome == "invalid"
    assert orders.get("7").state == "PLACED"


def test_an_id_is_created_once_and_must_exist(orders):
    orders.send("7", "accept", by="restaurant")
    with pytest.raises(stateward.InstanceExistsError):
        orders.create("7")
    for missing in ("8", "'; DROP TABLE x; --", "\0"):
        with pytest.raises(stateward.UnknownInstanceError):
            orders.send(missing, "accept")
    assert orders.get("7").state == "ACCEPTED"


def test_a_guard_without_a_function_is_an_error_at_the_start():
    with pytest.raises(ValueError, match="seats_still_free"):
        Executor(EXAMPLES / "seat-hold.yaml")


def test_a_misspelt_action_is_pointed_out():
    with pytest.warns(UserWarning, match="did you mean `refund`"):
        Executor(EXAMPLES / "order.yaml", actions={"refnud": print})


def test_a_deadline_survives_a_restart(sql_store, clock):
    with Executor(EXAMPLES / "booking.yaml", sql_store, clock=clock) as first:
        first.create("h")
    clock.advance(5000)
    with Executor(EXAMPLES / "booking.yaml", sql_store, clock=clock) as second:
        assert second.tick() == 1
        assert trail(second)[-1] == (900, "EXPIRED", "clock")


LOOP = {
    "machine": "loop",
    "initial": "a",
    "guards": ["slow"],
    "states": {
        "a": {"on": {"go": "b", "claim": {"to": "won", "when": "slow"}}},
        "b": {"on": {"back": "a", "go": "b"}},
        "won": {"final": True},
    },
}


def test_the_loser_of_a_race_reads_again_though_the_state_has_come_round(store):
    asked = []

    def slow(context):
        if not asked:
            executor.send("x", "go")
            executor.send("x", "back")
        asked.append(context.request.event)
        return True

    with Executor(LOOP, store, guards={"slow": slow}) as executor:
        executor.create("x")
        assert executor.send("x", "claim").version == 3
        assert asked == ["claim", "claim"]


def test_two_copies_at_once_get_one_answer(store):
    both_have_read = threading.Barrier(2)
    with Executor(LOOP, store, guards={"slow": lambda _: both_have_read.wait(30) >= 0}) as executor:
        executor.create("x")
        with ThreadPoolExecutor(2) as pool:
            answers = list(pool.map(lambda _: executor.send("x", "claim", key="k"), range(2)))
    assert sorted((a.outcome, a.replayed) for a in answers) == [
        ("applied", False),
        ("applied", True),
    ]


def test_a_guard_that_raises_changes_nothing(store):
    with Executor(LOOP, store, guards={"slow": lambda _: 1 / 0}) as executor:
        executor.create("x")
        with pytest.raises(ZeroDivisionError):
            executor.send("x", "claim", key="k")
        assert executor.send("x", "go", key="k").version == 1


def test_a_send_between_machines_is_part_of_the_same_change(store):
    reserve = {"to": "holding", "when": "in_stock", "send": "order.reserved"}
    system = {
        "system": "shop",
        "machines": {
            "order": {
                "initial": "new",
                "states": {
                    "new": {"on": {"place": {"to": "asking", "send": "stock.reserve"}}},
                    "asking": {"on": {"reserved": "confirmed"}},
                    "confirmed": {},
                },
            },
            "stock": {
                "initial": "idle",
                "guards": "in_stock",
                "states": {"idle": {"on": {"reserve": reserve}}, "holding": {}},
            },
        },
    }
    verdicts = [True]
    with Executor(system, store, guards={"in_stock": lambda _: verdicts.pop()}) as shop:
        shop.create("a")
        assert shop.send("a", "order.place").state == "order.confirmed,stock.holding"
        assert [row.by for row in shop.history("a")[2:]] == [None, "order", "stock"]
        assert shop.get("a").versions == {"order": 2, "stock": 1}
        shop.create("b")
        with pytest.raises(IndexError):
            shop.send("b", "order.place")
        assert shop.get("b").state == "order.new,stock.idle"


@seed(1)
@settings(
    max_examples=60,
    database=None,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(definitions(), st.randoms(use_true_random=True))
def test_memory_and_sql_agree_and_history_replays_to_the_state(definition, rng):
    """Memory takes remembered steps, and SQL rebuilds the instance from its text each time."""
    spec, clock = stateward.load(definition), FakeClock()
    guards = {"lucky": lambda _: clock.now() % 60 == 0}
    pair = [Executor(spec, store, clock=clock, guards=guards) for store in (None, "sqlite://")]
    try:
        assert pair[0].create("x", {"flag": False}) == pair[1].create("x", {"flag": False})
    except ValueError:
        assume(False)
    for _ in range(40):
        clock.advance(rng.choice([0, 0, 0, 30, 60, 300]))
        machine, event = rng.choice([*spec.machines.values()]), rng.choice(["go", "stop", "pay"])
        request = {"by": rng.choice("pq"), "payload": {"amount": 1} if event == "pay" else None}
        if rng.random() < 0.3:
            request |= {"key": rng.choice("klm"), "seen": pair[1].get("x").versions[machine.name]}
            pair[0].get("x")
        one, other = (e.send("x", spec.qualified(machine, event), **request) for e in pair)
        assert one == other
    assert pair[0].get("x") == pair[1].get("x")
    assert pair[0].history("x") == pair[1].history("x")
    replayed = dict.fromkeys(spec.machines)
    for row in pair[1].history("x"):
        assert row.source == replayed[row.machine]
        replayed[row.machine] = row.target
    assert ",".join(replayed.values()) == pair[1].get("x").state


def test_a_compensating_move_leaves_its_reason_and_a_dropped_message_is_logged(store, caplog):
    undo = {"to": "released", "do": "free", "send": "trip.booked", "reason": "the flight failed"}
    states = {"held": {"on": {"booked": "sold", "undo": undo}}, "sold": {}, "released": {}}
    with Executor({"machine": "trip", "initial": "held", "states": states}, store) as trips:
        trips.create("t")
        assert trips.send("t", "undo").ok
        row = trips.history("t")[-1]
    assert (row.target, row.reason, row.actions) == ("released", "the flight failed", ("free",))
    assert caplog.messages == ["`t`: `booked` from trip was refused in released"]
