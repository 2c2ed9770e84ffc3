import json
import time

import pytest
from click.testing import CliRunner
from places import EXAMPLES

import stateward
from stateward.cli.main import main
from stateward.executor.play import Player

PAID = '{"at": "1m", "event": "paid", "by": "provider", "key": "P"}\n'


@pytest.fixture
def url(tmp_path):
    return f"sqlite:///{tmp_path / 'run.db'}"


def run(name, url, script, *options):
    arguments = ["run", str(EXAMPLES / f"{name}.yaml"), "--store", url, *options]
    return CliRunner().invoke(main, arguments, input=script, catch_exceptions=False)


def answer(*arguments):
    return json.loads(run(*arguments, "--format", "json").stdout)


def test_a_second_run_takes_up_the_instance_and_its_keys(url):
    assert answer("seat-hold", url, PAID, "--id", "a")["actions"] == ["issue_tickets"]
    assert answer("seat-hold", url, PAID, "--id", "a")["replayed"]
    assert not answer("seat-hold", url, PAID, "--id", "b")["replayed"]
    assert "1m  (resume)" in run("seat-hold", url, "", "--id", "a", "--initial").stdout


def test_the_default_id_is_named(url):
    assert "the instance `default`" in run("seat-hold", url, PAID).stderr
    assert answer("seat-hold", url, PAID, "--id", "default")["replayed"]


def test_an_old_instance_is_not_backdated_and_no_other_is_touched(url):
    clock = stateward.FakeClock(time.time() - 3600)
    with stateward.Executor(EXAMPLES / "booking.yaml", url, clock=clock) as bookings:
        bookings.create("a")
        bookings.create("b")
        confirm = '{"at": "1m", "event": "confirm", "by": "guest"}'
        assert answer("booking", url, confirm, "--id", "a")["outcome"] == "refused"
        assert (bookings.get("a").state, bookings.get("b").state) == ("EXPIRED", "HELD")
    assert "in EXPIRED" in run("booking", url, "", "--id", "b", "-i").stdout


def test_the_action_of_a_deadline_that_has_passed_is_left_to_the_application(url):
    clock, freed = stateward.FakeClock(time.time() - 3600), []
    functions = {"actions": {"free_seats": freed.append}, "guards": {"seats_still_free": bool}}
    with stateward.Executor(EXAMPLES / "seat-hold.yaml", url, clock=clock, **functions) as holds:
        holds.create("past")
        run("seat-hold", url, "{}", "--id", "past")
        assert "free_seats" in run("seat-hold", url, '{"at": "1h"}', "--id", "future").stdout
        clock.advance(3600)
        holds.tick()
    assert [context.id for context in freed] == ["past"]


def test_inputs_count_only_at_creation(url):
    create = '{"create": {"data": {"amount": 5, "trusted": true}}}'
    run("smart-approval", url, create)
    assert "changes no data" in run("smart-approval", url, create.replace("5", "6")).stderr
    assert "amount = 5" in run("smart-approval", url, "", "-i").stdout


@pytest.mark.parametrize("store", ["nonsense", "", "sqlite:///{}/no/x.db", "sqlite:///{}/text"])
def test_a_store_that_cannot_be_used_is_status_2(store, tmp_path):
    (tmp_path / "text").write_text("not a database" * 100)
    result = run("seat-hold", store.format(tmp_path), PAID, "--id", "a")
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.startswith("error[store]: ")
    assert answer("seat-hold", store.format(tmp_path), PAID)["errors"][0]["code"] == "store"


def test_the_answers_before_a_failure_are_shown(url, monkeypatch):
    def play_until_a_tick(self, line, play=Player.play):
        if line.event is None:
            raise stateward.StoreError("the disk is full")
        return play(self, line)

    monkeypatch.setattr(Player, "play", play_until_a_tick)
    result = run("seat-hold", url, PAID + "{}")
    assert (result.exit_code, "issue_tickets" in result.stdout) == (2, True)


def test_an_id_that_no_store_can_hold_is_wrong_usage(url):
    assert answer("seat-hold", url, PAID, "--id", "x" * 501)["errors"][0]["code"] == "usage"
