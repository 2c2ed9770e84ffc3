"""Processes that share a database race for the same instances."""

import random
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

import pytest
from workers import FORK, Journal, forked, run_forked

from stateward import Executor, FakeClock, InstanceExistsError

PROCESSES, INSTANCES, BATCH = 8, 1000, 4
ENDS = {"accept": "accepted", "reject": "rejected", "cancel": "cancelled"}
OFFER = {
    "machine": "offer",
    "initial": "open",
    "states": {
        "open": {"on": ENDS, "after": {"60s": "expired"}},
        **{end: {"final": True, "entry": "announce"} for end in [*ENDS.values(), "expired"]},
    },
}
SWITCH = {
    "machine": "switch",
    "initial": "down",
    "states": {"down": {"on": {"flip": "up"}}, "up": {"on": {"flip": "down"}}},
}


def test_each_race_has_one_winner(sql_store, tmp_path):
    """Six processes send three conflicting requests, each twice; two more run the scheduler.

    The schedulers' clocks are a minute ahead, so to them the instances of the current batch are
    due while the senders still find them open.
    """
    journal, together = Journal(tmp_path / "journal"), FORK.Barrier(PROCESSES, timeout=120)
    ids = [f"offer-{number}" for number in range(INSTANCES)]
    actions = {"announce": lambda context: journal.note("ran", context.id)}

    def work(number):
        chance, schedules = random.Random(number), number >= 6
        clock = FakeClock(60 if schedules else 0)
        executor = Executor(OFFER, sql_store, clock=clock, actions=actions)
        for start in range(0, INSTANCES, BATCH):
            batch = ids[start : start + BATCH]
            if number == 0:
                for id in batch:
                    executor.create(id)
            together.wait()
            if schedules:
                executor.tick()
            else:
                event = list(ENDS)[number % 3]
                for id in chance.sample(batch, BATCH):
                    result = executor.send(id, event, key=event)
                    answer = result.outcome, result.state, result.version
                    journal.note("answer", id, event, result.replayed, *answer)
            together.wait()

    def work_or_stop_all(number):
        try:
            work(number)
        except BaseException:
            together.abort()
            raise

    run_forked(work_or_stop_all, PROCESSES)

    answers, winners = defaultdict(list), Counter()
    for id, event, *answer in journal.read("answer"):
        answers[id, event].append(answer)
    with Executor(OFFER, sql_store, clock=FakeClock()) as executor:
        assert executor.pending() == []
        for id in ids:
            created, move = executor.history(id)
            assert (created.target, move.source) == ("open", "open")
            assert move.target == ENDS.get(move.event, "expired") == executor.get(id).state
            for event in ENDS:
                outcome = "applied" if event == move.event else "refused"
                assert sorted(answers[id, event]) == [
                    [replayed, outcome, move.target, 1] for replayed in (False, True)
                ]
            winners[move.target] += 1
    assert Counter(journal.read("ran")) == {(id,): 1 for id in ids}
    assert len(winners) == 4, "one side always came first, so there was no race"


def flip(executor):
    for _ in range(25):
        assert executor.send("s", "flip").outcome == "applied"


def assert_flipped(executor, times):
    rows = executor.history("s")
    assert [row.version for row in rows] == list(range(times + 1))
    assert [row.source for row in rows[1:]] == [row.target for row in rows[:-1]]


def test_no_move_is_lost_when_a_state_comes_round_again(sql_store):
    with Executor(SWITCH, sql_store) as executor:  # the children inherit it
        executor.create("s")
        run_forked(lambda _: flip(executor), PROCESSES)
        assert_flipped(executor, 25 * PROCESSES)


def test_threads_share_an_executor(store):
    with Executor(SWITCH, store) as executor, ThreadPoolExecutor(PROCESSES) as threads:
        executor.create("s")
        list(threads.map(flip, [executor] * PROCESSES))
        assert_flipped(executor, 25 * PROCESSES)


def test_a_child_keeps_writing_after_its_parent_has_closed(sql_store):
    turn = FORK.Barrier(2, timeout=60)

    def work(_):
        flip(executor)
        turn.wait()
        turn.wait()
        flip(executor)

    executor = Executor(SWITCH, sql_store)
    executor.create("s")
    with forked(work):
        turn.wait()
        executor.close()
        turn.wait()
    with Executor(SWITCH, sql_store) as executor:
        assert_flipped(executor, 50)


@pytest.mark.parametrize("attempt", range(3))
def test_many_processes_open_a_new_store_at_once(sql_store, tmp_path, attempt):
    journal, together = Journal(tmp_path / "journal"), FORK.Barrier(PROCESSES, timeout=60)

    def work(_):
        together.wait()
        try:
            Executor(SWITCH, sql_store).create("s")
            journal.note("created", True)
        except InstanceExistsError:
            journal.note("created", False)

    run_forked(work, PROCESSES)
    assert Counter(journal.read("created")) == {(True,): 1, (False,): PROCESSES - 1}
