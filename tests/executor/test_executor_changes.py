"""Definitions that change under their instances: renames, deploys, and `stateward migrate`."""

import json
import re
from contextlib import ExitStack
from decimal import Decimal

import pytest
from click.testing import CliRunner

import stateward
from stateward import Executor, FakeClock, Inbox, IncompatibleError, LoadError, PipelineExecutor
from stateward.cli.main import main
from stateward.diff.compare import compare
from stateward.executor.stores import schema
from stateward.executor.stores.migration import Migration
from stateward.spec.loading.load import load_text
from stateward.spec.writers.data import data

OLD = """\
machine: order
initial: pending
data: {amount: {type: decimal}}
states:
  pending:
    on: {pay: {to: paid, do: charge}, add: {set: {amount: amount + 1}}}
    after: {1h: {do: remind}, 1d: lapsed}
  paid:
    history: deep
    states: {packing: {on: {pack: packed}}, packed: {}}
    on: {pause: paused, ship: done}
  paused: {on: {resume: paid}}
  lapsed: {final: true}
  done: {final: true}
"""
NEW = """\
machine: purchase
was: order
initial: open
data: {total: {type: decimal, was: amount}}
states:
  open:
    states:
      unpaid:
        was: pending
        on: {pay: {to: settled, do: charge}, add: {set: {total: total + 1}}}
        after: {1h: {do: remind}, 1d: lapsed}
  settled:
    was: paid
    history: deep
    states: {packing: {on: {pack: boxed}}, boxed: {was: packed}}
    on: {pause: paused, ship: done}
  paused: {on: {resume: settled}}
  lapsed: {final: true}
  done: {final: true}
"""
FORGETFUL = re.sub(r"(?m)^ *was: \w+\n|, was: \w+|was: \w+", "", NEW)
AMOUNT = Decimal("12345678901234567890.010")


def spec(text):
    (found,) = load_text(text, "sample.yaml")
    return found


@pytest.fixture
def clock():
    return FakeClock(1000)


@pytest.fixture
def ran():
    return []


@pytest.fixture
def deploy(sql_store, clock, ran):
    def start(text, **options):
        loaded = spec(text) if isinstance(text, str) else stateward.load(text)
        names = {name for machine in loaded.machines.values() for name in machine.actions}
        actions = dict.fromkeys(names, ran.append)
        return stack.enter_context(
            Executor(loaded, sql_store, clock=clock, actions=actions, **options)
        )

    with ExitStack() as stack:
        yield start


@pytest.fixture
def command(sql_store, tmp_path):
    def run(name, text, *options):
        (path := tmp_path / "sample.yaml").write_text(text)
        store = [sql_store] if name == "audit" else ["--store", sql_store]
        return CliRunner().invoke(main, [name, str(path), *store, *options], catch_exceptions=False)

    return run


def fill(orders, clock):
    orders.create("reminded", {"amount": AMOUNT})
    clock.advance(3600)
    orders.tick(run_actions=True)
    orders.create("paused", {"amount": AMOUNT})
    for event in ("pay", "pack", "pause"):
        assert orders.send("paused", event, key=event).ok


def assert_carries_on(purchases, clock, ran):
    ran.clear()
    assert [(one.id, one.state) for one in purchases.instances("open")] == [("reminded", "unpaid")]
    now = purchases.get("reminded")
    assert (str(now.data["total"]), now.deadline) == (str(AMOUNT), 1000 + 86400)
    assert purchases.send("paused", "pay", key="pay").replayed
    assert purchases.send("paused", "resume").state == "boxed"
    assert [(c.idempotency_key, c.data) for c in ran] == [
        ("order:paused:1:charge", {"total": AMOUNT})
    ]
    clock.advance(86400)
    assert (purchases.tick(), purchases.get("reminded").state, len(ran)) == (1, "lapsed", 1)


def test_everything_is_renamed_and_carries_on(deploy, clock, ran, command):
    fill(deploy(OLD, run_actions=False), clock)
    assert_carries_on(deploy(NEW), clock, ran)
    assert command("audit", NEW).exit_code == 0


def test_after_migrate_was_can_go(deploy, clock, ran, command):
    fill(deploy(OLD, run_actions=False), clock)
    assert (
        command("migrate", NEW).stdout == "purchase: 0 up to date, 2 rewritten, 0 that do not fit\n"
    )
    assert "2 up to date, 0 rewritten" in command("migrate", NEW).stdout
    assert_carries_on(deploy(FORGETFUL), clock, ran)


def test_migrate_rewrites_a_long_queue_too(deploy, ran, command):
    polling = (
        "machine: m\ninitial: a\ndata: {n: {type: decimal}}\nstates: {a: {on: {go: {do: work}}}}"
    )
    old = deploy(polling, run_actions=False)
    old.create("1", {"n": AMOUNT})
    for _ in range(30):
        old.send("1", "go")
    assert command("migrate", polling.replace("n: {type", "k: {was: n, type")).exit_code == 0
    deploy(polling.replace("n: {type", "k: {type")).tick()
    assert [context.data for context in ran] == [{"k": AMOUNT}] * 30


def test_the_old_and_the_new_names_take_turns(deploy, clock, ran):
    old, new = deploy(OLD), deploy(NEW)
    new.create("1", {"amount": 0})
    clock.advance(3600)
    for orders in (new, old, new, old):
        assert orders.send("1", "add").ok
    assert (old.get("1").data, new.get("1").data, len(ran)) == ({"amount": 4}, {"total": 4}, 1)
    moves = zip((new, old, new, old, new), ("pay", "pack", "pause", "resume", "ship"), strict=True)
    states = [orders.send("1", event).state for orders, event in moves]
    assert states == ["packing", "packed", "paused", "packed", "done"]


SHOP = """\
system: shop
machines:
  order:
    initial: new
    defer: shipped
    states: {new: {on: {pay: {to: paid, do: charge}}}, paid: {on: {shipped: done}}, done: {}}
  store:
    initial: idle
    states: {idle: {on: {ship: {to: gone, when: not order.done, send: order.shipped}}}, gone: {}}
"""
RENAMED_SHOP = SHOP.replace("order", "sale").replace("  sale:\n", "  sale:\n    was: order\n")


def test_a_machine_of_a_system_is_renamed(deploy, ran):
    old, new = deploy(SHOP), deploy(RENAMED_SHOP)
    for id, (first, second) in enumerate([(old, new), (new, old)]):
        first.create(id)
        assert first.send(id, "store.ship").ok
        assert second.send(id, "order.pay").ok
        assert (old.get(id).state, new.get(id).state) == (
            "order.done,store.gone",
            "sale.done,store.gone",
        )
    assert [context.machine for context in ran] == ["sale", "order"]


@pytest.mark.parametrize(("old", "new"), [(OLD, NEW), (SHOP, RENAMED_SHOP), (NEW, NEW + "\n")])
def test_diff_follows_a_rename(old, new):
    diff = compare([spec(old)], [spec(new)])
    assert (diff.complete, diff.grave) == (True, [])
    assert not {"move-removed", "move-added", "move-changed"} & {c.code for c in diff.changes}


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        (OLD, FORGETFUL, "state-removed"),
        (OLD, NEW.replace("1d", "2h"), "deadline-shortened"),
        (OLD, NEW.replace("type: decimal", "type: decimal, max: 5"), "data-narrowed"),
        (OLD, NEW.replace("pack: boxed", "pack: done"), "leads-elsewhere"),
        (SHOP, RENAMED_SHOP.replace(", send: sale.shipped", ""), "send-removed"),
        (OLD, OLD.replace("packed: {}", "packed: {states: {x: {always: done}}}"), "state-moved"),
        (
            SHOP,
            SHOP + "  x: {initial: a, states: {a: {after: {1h: {send: order.pay}}}}}",
            "machine-added",
        ),
    ],
)
def test_diff_still_finds_a_break_beside_it(old, new, code):
    assert code in {change.code for change in compare([spec(old)], [spec(new)]).breaking}


def test_was_is_written_back():
    assert data(stateward.load(data(spec(NEW)))) == data(spec(NEW))
    assert data(spec(NEW))["states"]["settled"]["was"] == "paid"


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (NEW.replace("was: paid", "was: paused"), "a state still has that name"),
        (NEW.replace("lapsed: {", "lapsed: {was: paid, "), "both were `paid`"),
        (NEW.replace("data: {", "data: {amount: {type: int}, "), "a variable still has that name"),
        (RENAMED_SHOP.replace("was: order", "was: store"), "a machine still has that name"),
        ("pipeline: p\nstages: [{steps: [a, {name: b, was: a}]}]", "a step still has that name"),
    ],
)
def test_a_former_name_has_one_owner(text, says):
    with pytest.raises(LoadError) as caught:
        spec(text)
    (problem,) = caught.value.problems
    assert says in problem.message and problem.position.line and problem.help


def test_two_names_that_both_have_instances_are_not_merged(deploy):
    deploy(OLD).create("1", {"amount": 1})
    deploy(FORGETFUL).create("1", {"total": 1})
    with pytest.raises(IncompatibleError, match="both `order` and `purchase`"):
        deploy(NEW)


def test_a_fuzz_run_does_not_follow_was_into_the_applications_instances(deploy, command):
    command("fuzz", NEW, "--examples", "3")
    assert deploy(OLD).instances() == deploy(NEW).instances() == []
    assert "only of purchase (fuzz)" in command("migrate", NEW).stdout


def note(**more):
    states = {"a": {"on": {"note": {}, "again": "a", "go": "b"}, **more}, "b": {"final": True}}
    return {"machine": "m", "initial": "a", "states": states}


def test_a_deadline_that_only_one_version_has_fires_once_a_visit(deploy, clock, ran):
    old, new = deploy(note()), deploy(note(after={"1m": {"do": "remind"}}))
    new.create("x")
    for visits in (1, 2):
        clock.advance(60)
        assert new.tick() == 1
        for executor in (old, new, old, new):
            executor.send("x", "note")
        assert len(ran) == visits
        old.send("x", "again")


def test_a_new_deadline_fires_whoever_wrote_last(deploy, clock, ran):
    old, new = deploy(note(after={"9h": "b"})), deploy(note(after={"1m": {"do": "remind"}}))
    old.create("made")
    for id, touch in (("read", old.get), ("sent", lambda one: old.send(one, "note"))):
        new.create(id)
        touch(id)
    for executor in (new, old, old):
        assert executor.tick() == 0
        clock.advance(30)
    assert (new.tick(), sorted(context.id for context in ran)) == (3, ["made", "read", "sent"])
    clock.advance(9 * 3600)
    assert (old.tick(), new.tick(), len(ran)) == (3, 0, 3)


def test_an_action_that_only_the_new_version_has_waits_for_it(deploy, ran):
    old, new = deploy(note(exit="log")), deploy(note(entry="greet"), run_actions=False)
    for id in "xy":
        new.create(id)
    assert (old.tick(), len(old.pending())) == (0, 2)
    old.discard("y")
    assert (new.tick(run_actions=True), [context.id for context in ran]) == (1, ["x"])


def test_new_inner_states_do_no_entry_work_but_keep_time_and_settle(deploy, clock, ran):
    deploy(note()).create("x")
    clock.advance(30)
    inner = {"p": {"entry": "greet", "always": "q"}, "q": {}}
    regions = {"one": {"states": inner}, "two": {"entry": "greet", "after": {"1m": "b"}}}
    new = deploy(note(parallel=True, states=regions))
    assert new.tick() == 1
    (now,) = new.instances("q")
    assert (now.state, now.deadline, ran) == ("q,two", 1060, [])


def rows(engine):
    with engine.connect() as connection:
        return [connection.execute(table.select()).all() for table in schema.metadata.sorted_tables]


def test_a_dry_run_says_what_does_not_fit_and_writes_nothing(deploy, clock, command, make_engine):
    fill(deploy(OLD), clock)
    before, lacking = rows(make_engine()), NEW.replace("        was: pending\n", "")
    done = command("migrate", lacking, "--dry-run")
    assert done.exit_code == 1
    assert done.stdout.splitlines()[:3] == [
        "purchase: 0 up to date, 1 to rewrite, 1 that do not fit",
        "  1: it is in the state `pending`, which `purchase` no longer has",
        "     such as reminded",
    ]
    answer = json.loads(command("migrate", lacking, "--dry-run", "--format", "json").stdout)
    assert [misfit["ids"] for misfit in answer["misfits"]] == [["reminded"]]
    assert "only of order" in command("migrate", FORGETFUL, "--dry-run").stdout
    assert rows(make_engine()) == before


def test_a_migration_that_is_stopped_goes_on(deploy, command, monkeypatch):
    orders, rewrite = deploy(OLD), Migration._rewrite
    for id in range(7):
        orders.create(id, {"amount": id})

    def interrupted(self, store, record, *rest):
        if record.id == "5":
            raise KeyboardInterrupt
        return rewrite(self, store, record, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(Migration, "_rewrite", interrupted)
        stopped = command("migrate", NEW, "--batch", "2")
    assert (stopped.exit_code, "go on with --after 3" in stopped.stderr) == (130, True)
    assert "0 up to date, 3 rewritten" in command("migrate", NEW, "--after", "3").stdout
    assert "7 up to date" in command("migrate", NEW).stdout


@pytest.mark.parametrize("sql_store", ["postgresql"], indirect=True)
def test_a_migration_does_not_wait_for_a_locked_instance(deploy, clock, command, make_engine):
    fill(orders := deploy(OLD), clock)
    with make_engine().begin() as connection:
        orders.send("reminded", "add", connection=connection)
        done = command("migrate", NEW)
    assert (done.exit_code, "1 were locked, such as reminded" in done.stdout) == (1, True)
    assert command("migrate", NEW).exit_code == 0
    assert deploy(FORGETFUL).get("reminded").data == {"total": AMOUNT + 1}


PAY = {"name": "pay", "function": "charge", "undo": "refund"}
REVIEW = {"name": "review", "actor": "human"}


def pipeline(*steps, **top):
    return {"pipeline": "p", "stages": [{"steps": list(steps)}], **top}


@pytest.fixture
def runs(sql_store, clock, ran):
    def start(*steps, **top):
        names = ("charge", "refund", "ship", "note")
        functions = {n: lambda step, n=n: ran.append((n, step.idempotency_key)) for n in names}
        options = {"clock": clock, "functions": functions, "workers": {"human": Inbox()}}
        return stack.enter_context(PipelineExecutor(pipeline(*steps, **top), sql_store, **options))

    with ExitStack() as stack:
        yield start


def test_a_renamed_step_is_neither_run_again_nor_forgotten(runs, ran):
    steps = (
        PAY | {"name": "payment", "was": "pay"},
        REVIEW | {"name": "check", "was": "review"},
        "ship",
    )
    old, new = runs(PAY, REVIEW, "ship"), runs(*steps, pipeline="q", was="p")
    old.start("1")
    new.start("2")
    old.start("3")
    assert new.complete(old.tasks("1")[0].id) and old.complete(old.tasks("2")[0].id)
    assert new.rollback("3").state == "compensated"
    assert (new.get("3").undone, old.get("3").undone) == (("payment",), ("pay",))
    assert [row.payload["step"] for row in new.history("3") if row.event == "undo"] == ["payment"]
    assert [key for _, key in ran] == [
        *(f"p:{run}:pay" for run in "123"), "p:1:ship", "p:2:ship", "p:3:pay:undo",
    ]  # fmt: skip
    changed = pipeline(*steps, pipeline="q", was="p")
    assert compare([old.spec], [stateward.load(changed)]).grave == []
    with pytest.raises(IncompatibleError, match="another name"):
        runs(PAY | {"name": "payment"}, PAY, pipeline="q").get("1")


def test_a_rollback_does_not_pass_over_a_step_that_is_gone(runs, ran, command):
    runs("note", PAY, REVIEW).start("r")
    ran.clear()
    forgetful = runs(PAY | {"name": "payment"}, REVIEW)
    assert forgetful.tick() == 0
    assert forgetful.rollback("r").state == "compensating"
    assert ("`was: pay`" in forgetful.get("r").error, ran) == (True, [])
    assert "undo the step `pay`" in command("migrate", json.dumps(pipeline(REVIEW))).stdout
    mended = runs(PAY | {"name": "payment", "was": "pay"}, REVIEW)
    assert (mended.tick(), mended.get("r").state) == (1, "compensated")
    assert ran == [("refund", "p:r:pay:undo")]


def test_a_run_goes_on_when_the_step_that_it_waits_for_is_removed(runs, ran):
    runs(PAY, REVIEW, "ship").start("r")
    new = runs(PAY, "ship")
    assert (new.tick(), new.tick(), new.get("r").state) == (1, 0, "completed")
    assert [name for name, _ in ran] == ["charge", "ship"]
