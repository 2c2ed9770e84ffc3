"""Workers and the database die in the middle of their work, and nothing is lost or torn."""

import itertools
import os
import random
import signal
from collections import defaultdict
from contextlib import suppress

from workers import FORK, Journal, forked, run_forked

import stateward
from stateward import Executor, FakeClock, InstanceExistsError, StoreError, UnknownInstanceError
from stateward.executor.stores.database import Cursor

KILLS = 200
ORDER = stateward.load(
    {
        "machine": "order",
        "initial": "new",
        "states": {
            "new": {"entry": "greet", "on": {"pay": {"to": "paid", "do": ["charge", "mail"]}}},
            "paid": {"on": {"ship": "shipped"}},
            "shipped": {"after": {"1h": {"to": "closed", "do": "survey"}}},
            "closed": {"final": True},
        },
    }
)
ACTIONS = ["greet", "charge", "mail", "survey"]
LIFE = [(None, "new"), ("new", "paid"), ("paid", "shipped"), ("shipped", "closed")]


class Shop:
    """Takes orders through their life, noting each answer and each action."""

    def __init__(self, store, journal, point=lambda name: None):
        def act(name):
            def action(context):
                point("before an action")
                journal.note("ran", context.id, name, context.idempotency_key)
                point("after an action")

            return action

        self.journal, self.clock = journal, FakeClock()
        actions = {name: act(name) for name in ACTIONS}
        self.executor = Executor(ORDER, store, clock=self.clock, actions=actions)

    def serve(self, id):
        """Safe to repeat from the start, as a client does that has had no answer."""
        with suppress(InstanceExistsError):
            self.executor.create(id)
        self.journal.note("answered", id, 1)
        for version, event in enumerate(["pay", "ship"], 1):
            result = self.executor.send(id, event, key=event)
            assert (result.outcome, result.version) == ("applied", version)
            self.journal.note("answered", id, version + 1)

    def close_orders(self):
        self.clock.advance(3600)
        self.executor.tick()

    def moves(self, id):
        try:
            return [(row.source, row.target) for row in self.executor.history(id)]
        except UnknownInstanceError:
            return []

    def assert_whole(self, id, answered):
        """The instance, its history, its receipts and its actions all tell one story."""
        moves = self.moves(id)
        assert moves == LIFE[: len(moves)] and len(moves) >= answered
        if moves:
            assert self.executor.get(id).state == moves[-1][1]
            owed = {action for row in self.executor.history(id) for action in row.actions}
            ran = {name for owner, name, _ in self.journal.read("ran") if owner == id}
            assert {pending.action for pending in self.executor.pending(id)} | ran == owed
            self.executor.tick()  # enough to run them, with no resend
            assert self.executor.pending(id) == []
            for version, event in enumerate(["pay", "ship"], 1):
                assert self.executor.send(id, event, key=event).replayed == (version < len(moves))

    def assert_finished(self, ids, repeats):
        runs = defaultdict(list)
        for id, *run in self.journal.read("ran"):
            runs[id].append(run)
        assert self.executor.pending() == []
        for id in ids:
            assert self.moves(id) == LIFE
            # In order, and any repeat with the same idempotency key.
            assert [name for (name, _), _ in itertools.groupby(runs[id])] == ACTIONS
            assert len(runs[id]) <= len(ACTIONS) + repeats


def live(store, journal, id, point):
    """An order's life, calling `point` around every statement and inside every action."""
    run = Cursor.run

    def watched(cursor, statement, values=()):
        point(f"before {statement.split()[0]}")
        result = run(cursor, statement, values)
        point(f"after {statement.split()[0]}")
        return result

    shop = Shop(store, journal, point)
    Cursor.run = watched
    shop.serve(id)
    shop.close_orders()


def test_a_killed_worker_loses_nothing(sql_store, tmp_path):
    journal = Journal(tmp_path / "journal")
    Shop(sql_store, journal).executor.close()
    run_forked(lambda _: live(sql_store, journal, "0", lambda name: journal.note("point", name)))
    points = [name for (name,) in journal.read("point")]
    places = ["SELECT", "WITH", "an action"]  # PostgreSQL gets a whole commit in one statement
    if sql_store.startswith("sqlite"):
        places += ["BEGIN", "INSERT", "UPDATE", "COMMIT"]
    assert set(points) == {f"{when} {place}" for when in ("before", "after") for place in places}
    kills = list(range(len(points)))  # every point once, and seeded ones again
    kills += random.Random(1).choices(kills, k=KILLS - len(kills))
    ids = [f"order-{number}" for number in range(len(kills))]

    for id, kill in zip(ids, kills, strict=True):
        own = Journal(tmp_path / id)

        def point(_, kill=kill, count=itertools.count()):  # noqa: B008
            if next(count) == kill:
                os.kill(os.getpid(), signal.SIGKILL)

        run_forked(lambda _: live(sql_store, own, id, point), status=-signal.SIGKILL)  # noqa: B023
        shop = Shop(sql_store, own)
        with shop.executor:
            shop.assert_whole(id, len(own.read("answered")))
            shop.serve(id)
            shop.close_orders()
            shop.assert_finished([id], repeats=1)


def test_a_restart_of_postgresql_under_load_loses_nothing(own_server, tmp_path):
    workers, restarts = 4, 3
    journal, store, chance = Journal(tmp_path / "journal"), own_server.fresh(), random.Random(1)
    served, failed = FORK.Semaphore(0), FORK.Semaphore(0)
    back, enough = FORK.Semaphore(0), FORK.Event()
    shop = Shop(store, journal)

    def work(number):
        for order in itertools.takewhile(lambda _: not enough.is_set(), itertools.count()):
            journal.note("started", id := f"order-{number}-{order}")
            try:
                shop.serve(id)
                served.release()
            except StoreError:  # the order is left as it is, for the checks below
                failed.release()
                assert back.acquire(timeout=60)

    with shop.executor:
        with forked(work, workers):
            for restart in range(restarts + 1):
                while served.acquire(block=False):
                    pass
                assert all(served.acquire(timeout=60) for _ in range(chance.randint(10, 30)))
                if restart < restarts:
                    own_server.stop()
                    assert all(failed.acquire(timeout=60) for _ in range(workers))
                    own_server.start()
                    for _ in range(workers):
                        back.release()
            enough.set()

        ids = [id for (id,) in journal.read("started")]
        answered = dict(journal.read("answered"))
        for id in ids:
            shop.assert_whole(id, answered.get(id, 0))
            shop.serve(id)
        shop.close_orders()
        shop.assert_finished(ids, repeats=1)


def test_connections_from_before_a_restart_are_replaced_unseen(own_server, tmp_path):
    shop = Shop(own_server.fresh(), Journal(tmp_path / "journal"))
    with shop.executor:
        for id in ("a", "b"):
            own_server.stop()
            own_server.start()
            shop.serve(id)
        shop.close_orders()
        shop.assert_finished(["a", "b"], repeats=0)
