"""Instances of `many` machines, on every store."""

import asyncio
import random
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
from crowds import crowd
from orders import ORDER, VENUE, pay, spec

import stateward
from stateward import Completion, Executor, FakeClock, Inbox
from stateward.spec.semantics.crowd import Crowd
from stateward.spec.semantics.instance import Charts, Instance
from stateward.spec.semantics.requests import Request


@pytest.fixture
def clock():
    return FakeClock(1000)


@pytest.fixture
def start(store, clock):
    made = []

    def start(definition, **options):
        made.append(executor := Executor(definition, store, clock=clock, **options))
        executor.create("o")
        return executor

    yield start
    for executor in made:
        executor.close()


def test_an_answer_names_the_instances_that_it_concerns_and_a_snapshot_all(start):
    shop = start(spec(ORDER))
    assert shop.get("o").children == {"attempt": {}}
    answers = [pay(shop, Decimal(f"{n}.10"), key=f"k{n}") for n in (1, 2, 3)]
    assert [a.spawned for a in answers] == [("attempt[1]",), ("attempt[2]",), ("attempt[3]",)]
    again = pay(shop, Decimal("2.10"), key="k2")
    assert (again.replayed, again.spawned) == (True, ("attempt[2]",))
    assert again.state == "attempt[2].pending,order.open"

    result = shop.send("o", "attempt[2].succeeded", by="provider")
    assert (result.state, result.version) == ("attempt[2].done,order.open", 2)
    now = shop.get("o")
    assert now.children == {"attempt": {"1": "pending", "2": "done", "3": "pending"}}
    assert now.versions == {"order": 0, "attempt[1]": 0, "attempt[2]": 2, "attempt[3]": 0}
    assert (now.data["order.paid"], str(now.data["attempt[3].amount"])) == (Decimal("2.1"), "3.10")
    assert [(r.machine, r.event, r.by) for r in shop.history("o")[-3:]] == [
        ("attempt[2]", "attempt[2].succeeded", "provider"),
        ("order", "order.settled", "attempt[2]"),
        ("attempt[2]", "attempt[2].booked", "order"),
    ]


def test_each_has_its_own_deadline(start, clock):
    voided = []
    shop = start(spec(ORDER), actions={"void": lambda context: voided.append(context.address)})
    for _ in range(3):
        pay(shop)
        clock.advance(60)
    shop.send("o", "attempt[1].declined", by="provider")
    assert shop.get("o").deadline == 1660
    for now, expected in ((1600, []), (1659, []), (1660, ["attempt[2]"])):
        clock.advance(now - clock.now())
        shop.tick()
        assert voided == expected
    clock.advance(3600)
    assert shop.send("o", "attempt[3].succeeded", by="provider").outcome == "refused"
    assert (voided, shop.history("o")[-1].at) == (["attempt[2]", "attempt[3]"], 1720)
    assert shop.get("o").deadline is None


def test_results_failures_and_completions_go_back_to_their_instance(start):
    receipts = {}

    def charge(context):
        if context.child == "2":
            raise ConnectionError("no route")
        return Completion({"id": context.child}, "note" if context.child == "3" else None)

    edit = ("declined: failed", "declined: failed\n          note: {do: receipt}")
    actions = {"attempt.charge": charge, "receipt": lambda c: receipts.update({c.child: c.results})}
    shop = start(spec(ORDER, edit), actions=actions)
    for _ in range(3):
        pay(shop)
    shop.send("o", "attempt[1].succeeded", by="provider")
    assert receipts == {n: {f"attempt[{n}].charge": {"id": n}} for n in "13"}
    now = shop.get("o")
    assert now.children["attempt"] == {"1": "done", "2": "failed", "3": "pending"}
    assert now.results == {"attempt[1].charge": {"id": "1"}, "attempt[3].charge": {"id": "3"}}


def test_a_task_and_a_guard_know_their_instance(start):
    asked = []
    definition = spec(
        ORDER,
        ("{charge: {on_error: declined}}", "{charge: {type: human, actor: provider}}"),
        ("declined: failed", "declined: {to: failed, when: sure}"),
        ("    many: 2\n", "    many: 2\n    guards: [sure]\n"),
    )
    guards = {"sure": lambda context: not asked.append((context.address, context.results))}
    shop = start(definition, workers={"provider": Inbox()}, guards=guards)
    pay(shop), pay(shop)
    first, second = shop.tasks("o")
    assert (first.address, second.address) == ("attempt[1]", "attempt[2]")
    assert second.events == ("succeeded", "declined")
    assert shop.complete(second.id, "no funds", event="declined")
    assert asked == [("attempt[2]", {"attempt[2].charge": "no funds"})]
    assert shop.get("o").children["attempt"] == {"1": "pending", "2": "failed"}


def test_deferred_requests_and_fences_are_for_one_instance(start):
    venue = start(spec(VENUE))
    for id in ("cy", "ann@example.com", "bo", "di"):
        assert venue.send("o", f"buyer[{id}].choose", by="person").version == 1
    assert venue.send("o", "buyer[cy].pay", by="person").outcome == "deferred"
    assert venue.send("o", "buyer[di].leave", by="person", seen=0).outcome == "stale"
    assert venue.send("o", "buyer[di].leave", by="person", seen=1).outcome == "applied"
    assert ("stock.hold", "buyer[bo]") in [(r.event, r.by) for r in venue.get("o").deferred]
    venue.send("o", "stock.open")
    states = {"cy": "seated", "ann@example.com": "holding", "bo": "gone", "di": "gone"}
    assert venue.get("o").children == {"buyer": states}


@pytest.mark.parametrize(
    ("event", "by", "outcome", "words"),
    [
        ("buyer[bo].pay", "person", "refused", "there is no `buyer[bo]`, and `pay` does not make"),
        ("buyer.choose", "person", "invalid", "name one: `buyer[ID].choose`"),
        ("buyer[].choose", "person", "invalid", "an id has 1 to 128 ASCII"),
        ("buyer[a'; --].choose", "person", "invalid", "an id has 1 to 128 ASCII"),
        (f"buyer[{'x' * 129}].choose", "person", "invalid", "an id has 1 to 128 ASCII"),
        ("buyer[a\0].choose", "person", "invalid", "an id has 1 to 128 ASCII"),
        ("buyer[bo].chose", "person", "invalid", "did you mean `buyer[bo].choose`"),
        ("stock.hold", "buyer[bo]", "invalid", "there is no 'buyer[bo]' that could send"),
        ("stock.hold", "buyer[\0]", "invalid", "no NUL"),
        ("stock.hold", "buyer", "invalid", "name the one that sends: `buyer[ID]`"),
    ],
)
def test_a_wrong_address_is_refused_and_makes_nothing(event, by, outcome, words, tmp_path):
    with Executor(spec(VENUE), tmp_path / "venue.db") as venue:
        venue.create("o")
        venue.send("o", "buyer[cy].choose", by="person")
        result = venue.send("o", event, by=by)
        assert (result.outcome, words in result.detail) == (outcome, True), result.detail
        assert venue.get("o").children == {"buyer": {"cy": "asking"}}


@pytest.mark.parametrize(
    ("hub", "item", "words"),
    [
        ({"always": {"spawn": "item"}}, {}, "spawn more than 1,000 instances in one step"),
        ({"entry": {"spawn": "item"}}, {"entry": {"spawn": "item"}}, "still spawning `item`"),
        (
            {"entry": {"spawn": "item"}, "on": {"more": {"spawn": "item"}}},
            {"entry": {"send": "hub.more"}},
            "still spawning `item`",
        ),
    ],
)
def test_a_spawn_in_an_endless_loop_is_refused_and_leaves_nothing(hub, item, words):
    first = {"on": {"one": {"spawn": "other"}, "go": "busy"}}
    machines = {
        "hub": {"initial": "idle", "states": {"idle": first, "busy": hub}},
        "item": {"many": 2, "initial": "a", "states": {"a": item}},
        "other": {"many": 2, "initial": "a", "states": {"a": {}}},
    }
    executor = Executor({"system": "s", "machines": machines})
    executor.create("o")
    executor.send("o", "hub.one")
    result = executor.send("o", "hub.go")
    assert (result.outcome, words in result.detail) == ("refused", True), result.detail
    assert executor.send("o", "hub.one").spawned == ("other[2]",)
    assert executor.get("o").state == "hub.idle,other[1].a,other[2].a"


@pytest.mark.parametrize("cause", ["always", "deadline"])
def test_more_instances_than_the_limit_on_loops_can_move_at_once(cause, short_loops, clock):
    shop = Executor(spec(ORDER), clock=clock)
    shop.create("o")
    for _ in range(120):
        pay(shop)
    clock.advance(600 * (cause == "deadline"))
    assert shop.send("o", "order.cancel").ok
    assert set(shop.get("o").children["attempt"].values()) == {"failed"}
    moves = [row for row in shop.history("o") if row.target.endswith("failed")]
    assert [row.machine for row in moves] == [f"attempt[{n}]" for n in range(1, 121)]
    assert {row.by for row in moves} == {"clock" if cause == "deadline" else None}


def test_a_request_loads_only_its_own_instance(start, monkeypatch):
    shop, loaded = start(spec(ORDER), actions={"charge": lambda context: context.child}), set()
    for _ in range(5):
        pay(shop)

    def children(*arguments, read=shop._store.children):
        loaded.update((found := read(*arguments)).rows)
        return found

    monkeypatch.setattr(shop._store, "children", children)
    assert shop.send("o", "attempt[4].succeeded", by="provider").state.startswith("attempt[4].done")
    assert loaded == {"attempt[4]"}


def test_a_child_that_has_changed_since_its_record_was_loaded_is_not_believed(start, monkeypatch):
    shop = start(spec(ORDER))
    pay(shop)
    rivals = [lambda: shop.send("o", "attempt[1].succeeded", by="provider", key="k")]

    def children(*arguments, read=shop._store.children):
        if rivals:
            rivals.pop()()
        return read(*arguments)

    monkeypatch.setattr(shop._store, "children", children)
    assert shop.send("o", "attempt[1].succeeded", by="provider", key="k").replayed
    rivals.append(lambda: shop.send("o", pay(shop, 5).spawned[0] + ".succeeded", by="provider"))
    now = shop.get("o")
    assert (now.data["order.paid"], now.children["attempt"]) == (6, {"1": "done", "2": "done"})


def test_racing_requests_never_share_an_id_or_a_seat(start):
    shop, venue = start(spec(ORDER)), start(spec(VENUE))
    venue.send("o", "stock.open")
    with ThreadPoolExecutor(4) as pool:
        made = list(pool.map(lambda _: pay(shop).spawned[0], range(16)))
        list(pool.map(lambda n: venue.send("o", f"buyer[b{n}].choose", by="person"), range(12)))
    assert sorted(made) == sorted(f"attempt[{n}]" for n in range(1, 17))
    assert sorted(venue.get("o").children["buyer"].values()) == ["gone"] * 10 + ["holding"] * 2


def test_async(start, clock):
    voided = []

    async def void(context):
        voided.append(context.child)

    async def main(shop):
        asked = {"by": "shopper", "payload": {"amount": 1}}
        await asyncio.gather(*(shop.asend("o", "order.pay", **asked) for _ in range(3)))
        await shop.asend("o", "attempt[2].succeeded", by="provider")
        clock.advance(600)
        await shop.atick()
        return (await shop.aget("o")).children["attempt"]

    states = asyncio.run(main(start(spec(ORDER), actions={"void": void})))
    assert (states, voided) == ({"1": "failed", "2": "done", "3": "failed"}, ["1", "3"])


def test_the_callers_transaction_takes_the_children_along(make_engine):
    shop = Executor(spec(ORDER), engine := make_engine())
    shop.create("o")
    for end, expected in (("rollback", {}), ("commit", {"1": "done"})):
        with engine.connect() as connection:
            assert pay(shop, connection=connection).spawned == ("attempt[1]",)
            shop.send("o", "attempt[1].succeeded", by="provider", connection=connection)
            assert shop.get("o", connection=connection).children["attempt"] == {"1": "done"}
            getattr(connection, end)()
        assert shop.get("o").children["attempt"] == expected
    assert [(a.address, a.action) for a in shop.pending()] == [
        ("attempt[1]", "charge"),
        ("attempt[1]", "receipt"),
    ]


def test_listing_taking_over_and_deleting(start):
    shop = start(spec(ORDER))
    pay(shop)
    state, data = "attempt[7].pending,attempt[x].done,order.open", {"attempt[7].amount": 3}
    with pytest.raises(ValueError, match=r"`attempt\[x\].amount` has no initial value"):
        shop.create("p", data, state=state)
    with pytest.raises(ValueError, match=r"so name each, as in `attempt\[1\].pending`"):
        shop.create("p", state="attempt.pending")
    assert shop.create("p", data | {"attempt[x].amount": 4}, state=state).state == state
    asked = {"by": "shopper", "payload": {"amount": 1}}
    assert shop.send("p", "order.pay", **asked).spawned == ("attempt[8]",)
    for wanted, ids in (
        ("attempt.pending", "op"),
        ("attempt.done", "p"),
        ("attempt[1].pending", "o"),
    ):
        assert [one.id for one in shop.instances(wanted)] == list(ids)
    assert shop.instances("attempt.pending,order.cancelled") == []
    shop.delete("p", force=True)
    shop.create("p")
    shop.send("p", "order.pay", **asked)
    assert [one.children["attempt"] for one in shop.instances()] == [{"1": "pending"}] * 2


def test_a_system_may_have_nothing_but_many(start):
    job = {"many": 2, "initial": "new", "states": {"new": {"on": {"run": "done"}}, "done": {}}}
    jobs = start({"system": "s", "machines": {"job": job}})
    assert jobs.get("o").state == ""
    assert [jobs.send("o", f"job[{id}].run").outcome for id in "aab"] == [
        "applied",
        "repeat",
        "applied",
    ]
    assert jobs.get("o").state == "job[a].done,job[b].done"


def watching(rng, definition):
    """With an `always` by which instances follow the hub, or each other."""
    when = rng.choice(["hub.h1", "not hub.h0 and n == 0", "how_many(item.i1) > 1", "any(item.i2)"])
    definition["machines"]["item"]["states"][rng.choice(["i1", "i2"])]["always"] = {
        "when": when,
        "to": "i3",
    }
    return definition


class Plain(Crowd):
    """Looks at every instance every time."""

    def restless(self):
        return map(self._charts.at, self.instances("item"))

    def soonest(self):
        return list(self.restless())


@pytest.mark.parametrize("making", ["at once", "on demand", "in turn"])
def test_loading_on_demand_changes_no_answer(making, store, short_loops, monkeypatch):
    applied = 0
    for seed in range(4 if store else 40):
        rng, clock, id = random.Random(f"{seed} {making} {bool(store)}"), FakeClock(1), str(seed)
        definition = stateward.load(watching(rng, crowd(rng, making)) | {"system": f"s{seed}"})
        with monkeypatch.context() as patch:
            patch.setattr("stateward.spec.semantics.working_copy.Crowd", Plain)
            (whole := Instance(Charts(definition), {}, None)).create({}, clock.now())
        with Executor(definition, store, clock=clock) as executor:
            executor.create(id)
            for _ in range(30):
                clock.advance(rng.choice([0, 0, 0, 30, 60]))
                item = f"item[{rng.choice([1, 2, 3, 10])}]"
                asked = [(f"{item}.go", "user"), (f"{item}.stop", "bank"), ("hub.poke", "clerk")]
                event, by = rng.choice(asked)
                if rng.random() < 0.3:
                    executor.tick()
                    whole.advance(clock.now())
                    (stored,) = executor.instances()
                    assert stored.versions == whole.versions(), seed
                    continue
                got = executor.send(id, event, by=by)
                expected = whole.handle(Request(event, by), clock.now())
                assert (got.outcome, got.states) == (expected.outcome, expected.states), seed
                applied += got.outcome == "applied"
            moves = [(c.chart.address, c.at) for c in whole.changes for _ in c.step.microsteps]
            assert [(row.machine, row.at) for row in executor.history(id)] == moves, seed
    assert applied > 8
