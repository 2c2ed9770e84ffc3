"""Definitions with `many` machines that change under their instances."""

import json

import pytest
from click.testing import CliRunner
from orders import ORDER, VENUE, pay, spec

from stateward import Executor, FakeClock, IncompatibleError
from stateward.cli.main import main
from stateward.spec.writers.data import data

RENAMES = [
    ("attempt", "charge_try"),
    ("    many: 2\n", "    many: 2\n    was: attempt\n"),
    ("pending", "waiting"),
    ("        entry: charge\n", "        entry: charge\n        was: pending\n"),
]


@pytest.fixture
def clock():
    return FakeClock(1000)


@pytest.fixture
def deploy(sql_store, clock):
    made = []

    def deploy(text, *edits, **options):
        made.append(Executor(spec(text, *edits), sql_store, clock=clock, **options))
        return made[-1]

    yield deploy
    for executor in made:
        executor.close()


@pytest.fixture
def old(deploy):
    shop = deploy(ORDER, actions={"charge": lambda context: context.child})
    shop.create("o")
    pay(shop), pay(shop)
    return shop


@pytest.fixture
def command(sql_store, tmp_path):
    def command(name, definition, *more):
        (file := tmp_path / "new.json").write_text(json.dumps(data(definition), default=str))
        return CliRunner().invoke(main, [name, str(file), "--store", sql_store, *more])

    return command


def test_both_versions_of_a_renamed_machine_run_side_by_side(old, deploy):
    new = deploy(ORDER, *RENAMES)
    assert new.get("o").children == {"charge_try": {"1": "waiting", "2": "waiting"}}
    assert pay(new).spawned == ("charge_try[3]",)
    assert old.send("o", "attempt[1].succeeded", by="provider").ok
    assert new.send("o", "attempt[2].declined", by="provider").ok
    assert old.get("o").children == {"attempt": {"1": "done", "2": "failed", "3": "pending"}}
    assert new.get("o").results == {"charge_try[1].charge": "1", "charge_try[2].charge": "2"}


def test_a_deferred_message_still_finds_its_renamed_sender(deploy):
    (old := deploy(VENUE)).create("o")
    old.send("o", "buyer[bo].choose", by="person")
    old.send("o", "buyer[bo].pay", by="person")
    new = deploy(VENUE, ("buyer", "guest"), ("    many: 3\n", "    many: 3\n    was: buyer\n"))
    new.send("o", "stock.open")
    assert new.get("o").children == {"guest": {"bo": "seated"}}


@pytest.mark.parametrize("is_written_first", [False, True])
def test_a_shorter_deadline_reaches_every_stored_instance(old, deploy, clock, is_written_first):
    new = deploy(ORDER, ("10m", "1m"))
    clock.advance(30)
    if is_written_first:
        pay(new)
    clock.advance(30)
    assert new.tick() == 1
    assert list(old.instances()[0].children["attempt"].values())[:2] == ["failed", "failed"]


def test_migrate_rewrites_the_children_so_that_was_can_go(old, deploy, command):
    renamed = spec(ORDER, *RENAMES)
    assert "1 to rewrite" in command("migrate", renamed, "--dry-run").output
    assert "1 rewritten" in command("migrate", renamed).output
    assert "1 up to date" in command("migrate", renamed).output
    newest = deploy(ORDER, *RENAMES[::2])
    assert newest.send("o", "charge_try[2].succeeded", by="provider").outcome == "applied"
    shown = command("instances", newest.spec, "o").output
    assert "charge_try[1].waiting" in shown
    assert "charge_try[2].done" in shown


def test_a_child_that_does_not_fit_is_named_everywhere(old, deploy, command):
    new, cause = (
        deploy(ORDER, RENAMES[2]),
        "for an instance of `attempt`, it is in the state `pending`",
    )
    for call in (lambda: pay(new), lambda: new.get("o")):
        with pytest.raises(IncompatibleError, match=cause):
            call()
    assert cause in new.instances()[0].misfit
    result = command("migrate", new.spec)
    assert (result.exit_code, cause in result.output) == (1, True)
    assert pay(old).spawned == ("attempt[3]",)


def test_a_machine_cannot_gain_or_lose_many_under_its_instances(deploy):
    head = "system: s\nmachines:\n  hub: {initial: a, states: {a: {}}}\n"
    job = "  job: {initial: new, states: {new: {on: {run: done}}, done: {}}}\n"
    none, one = deploy(head), deploy(head + job)
    many = deploy(head + job, ("job: {", "job: {many: 2, "))
    none.create("none"), one.create("one"), many.create("many"), many.create("empty")
    many.send("many", "job[a].run")
    assert many.send("none", "job[a].run").outcome == "applied"
    assert (none.get("empty").state, one.get("empty").state) == ("hub.a", "hub.a,job.new")
    for executor, id, words in (
        (many, "one", "stored with one of `job`, and the definition now has many"),
        (one, "many", "stored with many of `job`, and the definition now has one"),
        (none, "many", "no machine `job`"),
    ):
        with pytest.raises(IncompatibleError, match=words):
            executor.get(id)
