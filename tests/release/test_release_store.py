"""Work that a release left in its store carries on. `release_store.fill` says what is in it."""

import pytest
import release_store
from click.testing import CliRunner
from release_pins import INPUTS, RELEASES
from release_store import SAVED, START
from workers import FORK, run_forked

import stateward
from stateward.cli.main import main

DAY = 86400


@pytest.fixture(params=RELEASES)
def saved(request, sql_store):
    release_store.restore(sql_store, request.param)
    return sql_store


@pytest.fixture
def clock():
    return stateward.FakeClock(SAVED)


@pytest.fixture
def calls():
    return []


@pytest.fixture
def loans(saved, clock, calls):
    with release_store.loans(saved, clock, lambda *call: calls.append(call)) as executor:
        yield executor


@pytest.fixture
def articles(saved, clock, calls):
    def function(name, step):
        calls.append((name, step))
        return f"new {name}"

    with release_store.articles(saved, clock, function) as executor:
        yield executor


def keys(calls, id):
    return [context.idempotency_key for _, context in calls if context.id == id]


def test_a_pending_action_runs_once_with_its_key_when_its_backoff_ends(loans, clock, calls):
    clock.advance(9)
    assert (loans.tick(), calls) == (0, [])
    clock.advance(1)
    assert [loans.tick(), loans.tick()] == [1, 0]
    assert keys(calls, "pending") == ["loan:pending:3:pay_out", "loan:pending:4:notify"]
    context = calls[0][1]
    assert (context.attempt, context.data) == (2, {"amount": 500})
    assert (context.request.event, context.request.by) == ("approve", "officer")
    assert context.results == {"score": {"risk": "low"}, "review": "sound"}
    assert loans.pending("pending") == []


def test_a_parked_action_waits_until_it_is_retried(loans, clock, calls):
    clock.advance(DAY)
    loans.tick()
    assert keys(calls, "parked") == []
    assert [(p.instance_id, p.action, p.failures, p.error) for p in loans.parked()] == [
        ("parked", "pay_out", 2, "ConnectionError: no bank")
    ]
    loans.retry("parked")
    assert keys(calls, "parked") == ["loan:parked:3:pay_out", "loan:parked:4:notify"]
    assert loans.pending() == []


def test_the_armed_deadline_fires_and_the_spent_one_does_not(loans, clock, calls):
    assert loans.get("reminded").deadline == START + DAY
    clock.advance(START + DAY - SAVED - 1)
    loans.tick()
    assert loans.get("reminded").state == "details"
    clock.advance(1)
    assert loans.tick() == 1
    assert [(r.event, r.target, r.at, r.actions) for r in loans.history("reminded")[1:]] == [
        ("after 1h", "details", START + 3600, ("remind",)),
        ("after 1d", "lapsed", START + DAY, ()),
    ]
    assert keys(calls, "reminded") == []


def test_a_resend_gets_its_first_answer(loans, calls):
    again = loans.send("parked", "submit", by="client", key="S-1", payload={"amount": 500})
    assert (again.outcome, again.state, again.version) == ("applied", "in_review", 1)
    assert (again.replayed, again.actions, calls) == (True, (), [])
    other = loans.send("parked", "submit", by="client", key="S-1", payload={"amount": 501})
    assert other.outcome == "conflict"


def test_a_resend_gets_its_first_refusal(loans):
    assert loans.send("reviewed", "approve", by="officer").ok
    again = loans.send("reviewed", "settled", by="bank", key="B-1")
    assert (again.outcome, again.replayed) == ("refused", True)
    assert loans.send("reviewed", "settled", by="bank", key="B-2").state == "paid"


def test_an_open_task_can_be_completed(loans, calls):
    (task,) = loans.tasks()
    assert (task.id, task.worker, task.data) == ("reviewed:2", "officer", {"amount": 500})
    assert (task.opened, task.deadline) == (START, START + 2 * DAY)
    assert loans.complete("reviewed:2", "fine", event="approve")
    assert not loans.complete("reviewed:2", "twice", event="approve")
    now = loans.get("reviewed")
    assert (now.state, now.results["review"]) == ("money,papers", "fine")
    assert keys(calls, "reviewed") == ["loan:reviewed:3:pay_out", "loan:reviewed:4:notify"]


def test_an_open_task_fails_at_its_deadline(loans, clock):
    clock.advance(START + 2 * DAY - SAVED)
    loans.tick()
    assert loans.tasks() == []
    assert [(p.action, p.parked) for p in loans.pending("reviewed")] == [("review", True)]


@pytest.mark.parametrize(("event", "state"), [("resume", "payslip"), ("reopen", "passport")])
def test_deep_and_shallow_history_resume(loans, event, state):
    result = loans.send("suspended", event)
    assert (result.state, result.version) == (state, 4)


def test_a_system_carries_on(saved, clock):
    taken = []
    actions = {"take_money": lambda context: taken.append(context.data)}
    with stateward.Executor(INPUTS / "shop.yaml", saved, clock=clock, actions=actions) as shop:
        assert shop.send("order-1", "order.place", key="P-1").replayed
        assert shop.send("order-1", "bank.clear").state == "bank.settled,order.paid"
        assert shop.get("order-1").versions == {"bank": 2, "order": 2}
        rows = shop.history("order-1")[2:]
    assert taken == [{"owed": 40}]
    assert [(r.target, r.by, r.payload, r.reason) for r in rows] == [
        ("order.waiting", None, {}, "wanted"),
        ("bank.charging", "order", {"amount": 40}, None),
        ("bank.settled", None, {}, None),
        ("order.paid", "bank", {}, None),
    ]


def test_a_pipeline_finishes_without_running_its_finished_steps_again(articles, clock, calls):
    articles.resume("a-1")
    assert (articles.get("a-1").state, calls) == ("in_progress", [])
    clock.advance(10)
    articles.tick()
    (task,) = articles.tasks()
    assert articles.complete(task.id, "print it")
    run = articles.get("a-1")
    assert (run.state, run.result, list(run.skipped)) == ("completed", "new publish", ["hurry"])
    assert [(name, step.attempt, step.idempotency_key) for name, step in calls] == [
        ("link", 2, "article:a-1:link"),
        ("publish", 1, "article:a-1:publish"),
    ]
    assert calls[1][1].input == {
        "text": "old join",
        "spelling": "old spell",
        "links": "new link",
        "verdict": "print it",
    }


def test_a_pipeline_undoes_a_step_that_the_release_ran(articles, clock, calls):
    assert articles.rollback("a-1").ok
    clock.advance(10)
    articles.tick()
    assert (articles.get("a-1").state, articles.tasks()) == ("compensated", [])
    assert [step.output for name, step in calls if name == "shred"] == ["old join"]


def test_many_processes_upgrade_the_store_at_once(saved, clock):
    together = FORK.Barrier(6, timeout=60)

    def start(number):
        together.wait()
        release_store.loans(saved, clock, print).create(f"new-{number}")

    run_forked(start, 6)
    with release_store.loans(saved, clock, print) as loans:
        assert len(loans.instances()) == 5 + 6
        assert loans.send("suspended", "resume").state == "payslip"


@pytest.mark.parametrize("name", ["loan", "shop", "article"])
def test_migrate_finds_that_all_fit_and_a_dry_run_does_not_upgrade(saved, make_engine, name):
    def migrate(*options):
        arguments = ["migrate", str(INPUTS / f"{name}.yaml"), "--store", saved, *options]
        assert "0 that do not fit" in CliRunner().invoke(main, arguments).stdout
        with make_engine().connect() as connection:
            return connection.exec_driver_sql("SELECT value FROM stateward_meta").scalar()

    listing = CliRunner().invoke(
        main, ["instances", str(INPUTS / f"{name}.yaml"), "--store", saved]
    )
    assert (listing.exit_code, "stateward migrate" in listing.stderr) == (2, True)
    assert [migrate("--dry-run"), migrate()] == ["1", "2"]
