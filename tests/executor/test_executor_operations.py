"""Taking over rows, and listing, deleting and pruning what is stored."""

import json
from datetime import UTC, datetime

import pytest
import sqlalchemy as sql
from click.testing import CliRunner

from stateward import Executor, FakeClock, Inbox, PipelineExecutor, UnknownInstanceError
from stateward.cli.main import main
from stateward.spec.loading.load import load_text

ORDER = """\
machine: order
initial: new
data: {total: {type: decimal, initial: 0}}
actions: {mail: {retry: {attempts: 1}}}
states:
  new: {entry: greet, on: {pay: {to: paid, do: mail}}}
  paid:
    entry: greet
    parallel: true
    after: {1d: closed}
    states:
      parcel: {states: {open: {on: {ship: sent}}, sent: {}}}
      invoice: {states: {open: {on: {bill: billed}}, billed: {}}}
  weighing: {always: [{to: paid, when: total > 0}, closed]}
  closed: {final: true}
"""
NOW = 1_000_000


@pytest.fixture
def clock():
    return FakeClock(NOW)


@pytest.fixture
def ran():
    return []


def executor(store, clock, ran):
    actions = {"greet": ran.append, "mail": lambda context: context.id == "bad" and 1 / 0}
    return Executor(*load_text(ORDER, "order.yaml"), store, clock=clock, actions=actions)


@pytest.fixture
def orders(store, clock, ran):
    with executor(store, clock, ran) as made:
        yield made


def test_a_row_is_taken_over_with_its_time_and_no_entry_work(orders, clock, ran):
    then = datetime.fromtimestamp(NOW - 3600, UTC)
    made = orders.create("1", {"total": "9.90"}, state="sent", entered_at=then)
    assert (made.state, made.version, made.deadline) == ("open,sent", 0, NOW - 3600 + 86400)
    assert [(r.source, r.event, r.at) for r in orders.history("1")] == [
        (None, "(taken over)", NOW - 3600)
    ]
    assert orders.create("2", state=["sent", "billed"], entered_at=0).state == "billed,sent"
    assert orders.create("3", entered_at=NOW).state == "new"
    assert orders.create("4", state="weighing").state == "closed"
    assert (orders.tick(), orders.get("2").state, ran) == (1, "closed", [])
    with pytest.raises(ValueError, match=r"`paid.parcel.open` or `paid.invoice.open`"):
        orders.create("5", state="open")


def ids(orders, state=None, limit=2):
    found, after = [], None
    while page := orders.instances(state, after=after, limit=limit):
        assert len(page) <= limit
        found, after = [*found, *(one.id for one in page)], page[-1].id
    return "".join(found)


def test_instances_are_listed_by_state_in_pages(orders):
    states = ["new", "sent", "billed", "sent,billed", "closed", "paid", "new", "billed", "sent"]
    for id, state in reversed(list(enumerate(states))):
        orders.create(id, state=state)
    for limit in (1, 2, 100):
        assert ids(orders, limit=limit) == "012345678"
        assert ids(orders, "paid", limit) == "123578"
        assert ids(orders, "paid.parcel.open", limit) == "257"
        assert ids(orders, "sent,billed", limit) == "3"
        assert ids(orders, ["new", "closed"], limit) == "046"
    assert ids(orders, "weighing") == ids(orders, []) == ""
    assert orders.instances("closed") == [orders.get(4)]


def test_delete_takes_everything_but_not_unfinished_work(orders):
    for id in ("good", "bad"):
        orders.create(id)
        orders.send(id, "pay", key="k")
    orders.delete("good")
    with pytest.raises(ValueError, match="force=True"):
        orders.delete("bad")
    assert ids(orders) == "bad"
    orders.delete("bad", force=True)
    with pytest.raises(UnknownInstanceError):
        orders.delete("bad")
    orders.create("good")
    assert (len(orders.history("good")), orders.send("good", "pay", key="k").replayed) == (1, False)
    assert orders.pending() == []


def test_the_end_of_a_deleted_instances_action_is_not_that_of_its_namesakes(store):
    def work(context):
        if ran.append(context.data["n"]) or len(ran) == 1:
            executor.delete("x", force=True)
            executor.create("x", {"n": 2})

    states, ran = {"a": {"entry": "work"}}, []
    spec = {"machine": "m", "initial": "a", "data": {"n": {"type": "int"}}, "states": states}
    with Executor(spec, store, actions={"work": work}, run_actions=False) as executor:
        executor.create("x", {"n": 1})
        executor.tick(run_actions=True)
        assert (ran, executor.get("x").data) == ([1, 2], {"n": 2})


def test_pruning_takes_the_beginning_of_a_history(orders, clock):
    for id in "ab":
        orders.create(id)
    for event in ("pay", "ship", "bill"):
        clock.advance(10)
        orders.send("a", event, key=event)
    assert [orders.prune_history(seconds) for seconds in (31, 20, 20)] == [0, 3, 0]
    assert ([row.event for row in orders.history("a")], orders.history("b")) == (
        ["ship", "bill"],
        [],
    )
    assert orders.prune(20) == 1
    assert orders.send("a", "ship", key="ship").replayed and orders.send("b", "pay").version == 1


STEPS = {"pipeline": "p", "stages": [{"steps": ["work", {"name": "ask", "actor": "human"}]}]}


def test_runs_are_listed_deleted_and_pruned_whole(store, clock):
    options = {"functions": {"work": lambda step: step.run_id}, "workers": {"human": Inbox()}}
    with PipelineExecutor(STEPS, store, clock=clock, **options) as runs:
        for id in "abcd":
            runs.start(id)
        for id in "ab":
            runs.complete(runs.tasks(id)[0].id)
            clock.advance(10)
        assert (ids(runs, "completed"), ids(runs, "in_progress")) == ("ab", "cd")
        with pytest.raises(ValueError, match="unfinished"):
            runs.delete("c")
        runs.delete("c", force=True)
        assert (runs.prune_history(15), ids(runs), len(runs.tasks())) == (1, "bd", 1)
        assert runs.start("c").steps == {"work": "completed", "ask": "in_progress"}
        assert len(runs.history("c", "work")) == 3


@pytest.fixture
def command(sql_store, tmp_path):
    def run(*arguments, text=ORDER):
        (path := tmp_path / "order.yaml").write_text(text)
        words = ["instances", str(path), "--store", sql_store, *arguments]
        return CliRunner().invoke(main, words, catch_exceptions=False)

    return run


def test_the_audit_accepts_what_was_taken_over_or_pruned(sql_store, clock, ran, tmp_path):
    (path := tmp_path / "order.yaml").write_text(ORDER)
    with executor(sql_store, clock, ran) as orders:
        orders.create("pruned")
        clock.advance(10)
        orders.send("pruned", "pay")
        assert orders.prune_history(5) == 1
        orders.create("late", state="sent", entered_at=NOW - 86000)
        orders.create("ended", state="closed")
        orders.send("late", "bill")
        clock.advance(1000)
        assert orders.tick() == 1
    done = CliRunner().invoke(main, ["audit", str(path), sql_store])
    assert done.exit_code == 0, done.output


def test_the_command_lists_inspects_retries_discards_and_deletes(sql_store, clock, ran, command):
    def answer(*arguments):
        return json.loads(command(*arguments, "--format", "json").stdout)

    with executor(sql_store, clock, ran) as orders:
        for id in ("a\x1b[2J", "bad", "c"):
            orders.create(id, {"total": "0.10"})
        orders.send("bad", "pay")
        listed = command("--limit", "2").stdout
        assert "a\\x1b[2J" in listed and listed.endswith("there are more: add --after bad\n")
        page = answer("--state", "new", "--after", "b")
        assert ([(i["id"], i["data"]) for i in page["instances"]], page["after"]) == (
            [("c", {"total": "0.10"})],
            None,
        )
        assert "ZeroDivisionError" in command("--parked").stdout
        assert "mail: parked after 1 failed; ZeroDivisionError" in command("bad").stdout
        assert [row["target"] for row in answer("bad")["history"]] == ["new", "open,open"]
        assert command("bad", "--retry").exit_code == 0
        assert (answer("--parked")["parked"], orders.tick(), len(orders.parked())) == ([], 1, 1)
        assert "add --force" in command("bad", "--delete").stderr
        ran.clear()
        assert command("bad", "--discard").exit_code == 0
        assert (orders.tick(), len(ran), orders.pending()) == (1, 1, [])
        assert answer("c", "--delete") == {"version": 1, "id": "c", "done": "delete"}
    assert "does not fit" in command("bad", text=ORDER.replace("parcel", "box")).stdout
    for wrong in (["c"], ["--retry"], ["bad", "--retry"], ["--state", "nwe"], ["bad", "--parked"]):
        assert command(*wrong).exit_code == 2


def test_the_command_shows_a_run(sql_store, command):
    options = {"functions": {"work": str}, "workers": {"human": Inbox()}}
    with PipelineExecutor(STEPS, sql_store, **options) as runs:
        runs.start("r")
    shown = command("r", text=json.dumps(STEPS)).stdout
    assert "work: completed" in shown and "r:ask:1 for human" in shown
    assert "PipelineExecutor.retry" in command("r", "--retry", text=json.dumps(STEPS)).stderr


@pytest.mark.parametrize("name", ["instances", "migrate"])
def test_a_mistyped_store_is_not_made(name, sql_store, make_engine, tmp_path):
    (path := tmp_path / "order.yaml").write_text(ORDER)
    done = CliRunner().invoke(main, [name, str(path), "--store", sql_store])
    assert (done.exit_code, list(tmp_path.iterdir())) == (2, [path])
    assert sql.inspect(make_engine()).get_table_names() == []
