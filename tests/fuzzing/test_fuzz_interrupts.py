"""What a race and a crash are, on each driver."""

import asyncio
import json
import sqlite3
import sys
import threading
import uuid
from contextlib import asynccontextmanager, closing, suppress
from importlib import import_module
from time import time

import pytest
import sqlalchemy
from fastapi import FastAPI
from places import EXAMPLES

import stateward

VOUCHER = EXAMPLES / "targets/voucher.yaml"
ONCE, PAIR = [{"event": "redeem"}], [{"event": "redeem"}, {"event": "redeem", "concurrent": True}]
REDEEM = "UPDATE vouchers SET status = 'used' WHERE status = 'unused'"


def report_of(target, spec=VOUCHER, **options):
    try:
        return stateward.fuzz(spec, target, seed=1, **options)
    except stateward.FuzzError as error:
        return error.report


@pytest.fixture(params=["sqlite3", "psycopg", "psycopg2"])
def driver(request):
    return request.param


@pytest.fixture
def voucher(driver, request, tmp_path):
    """Makes a target of a function of the target and a connection, which is opened beforehand."""
    if driver == "sqlite3":
        idle = [sqlite3.connect(tmp_path / "db", check_same_thread=False) for _ in range(3)]
        for each in idle:
            each.execute("PRAGMA synchronous = OFF")
    else:
        url = request.getfixturevalue("postgres_server").fresh()
        idle = [import_module(driver).connect(url) for _ in range(3)]
    connections, own = list(idle), idle.pop()
    run(own, "CREATE TABLE vouchers (status TEXT)", "CREATE TABLE totals AS SELECT 0 AS n")
    own.commit()

    class Voucher:
        def __init__(self):
            self.actions = []
            run(own, "DELETE FROM vouchers", "INSERT INTO vouchers VALUES ('unused')")
            own.commit()

        def send(self, request):
            db = idle.pop()
            try:
                return self.handle(db)
            finally:
                db.rollback()
                idle.append(db)

        def state(self):
            found = run(own, "SELECT status FROM vouchers").fetchall()
            own.rollback()
            return found[0]

    yield lambda handle, **more: type("Target", (Voucher,), {"handle": handle, **more})
    for each in connections:
        each.close()


def run(db, *statements):
    cursor = db.cursor()
    for statement in statements:
        cursor.execute(statement)
    return cursor


def careful(self, db):
    if run(db, REDEEM).rowcount:
        self.actions.append(("pay_out", "key"))
    db.commit()


def careless(self, db):
    if run(db, "SELECT status FROM vouchers").fetchall() == [("unused",)]:
        run(db, REDEEM)
        self.actions.append("pay_out")
    db.commit()


def test_a_race_shows_both_requests_statements_and_is_the_same_every_time(voucher):
    failures = [report_of(voucher(careless), replay=PAIR).failure for _ in range(3)]
    assert failures[0].kind == "race"
    assert len({failure.statements for failure in failures}) == 1
    sides = [(bool(one), bool(other)) for one, other, _ in failures[0].statements[1:]]
    assert sides == [(True, False), *[(False, True)] * 3, *[(True, False)] * 2]
    assert failures[0].statements[1][0] == "SELECT status FROM vouchers"
    assert "test_fuzz_interrupts.py:" in failures[0].statements[1][2]


def test_a_wait_for_a_lock_is_no_hang_and_is_shown(voucher):
    assert report_of(voucher(careful), replay=PAIR, crashes=True).ok

    def pays_if_it_waited(self, db):
        has_to_wait, has_won = self.is_busy, run(db, REDEEM).rowcount
        self.is_busy = True
        db.commit()
        self.is_busy = False
        self.actions += ["pay_out"] * (has_won or has_to_wait)

    failure = report_of(voucher(pays_if_it_waited, is_busy=False), replay=PAIR).failure
    assert any(row[1].endswith("[waits for a lock]") for row in failure.statements)


def test_a_crash_before_the_commit_doubles_an_action_without_a_key(voucher):
    failure = report_of(voucher(careless), crashes=True).failure
    assert (failure.kind, failure.script) == ("recovery", [{"at": "0s", "event": "redeem"}])
    assert "dies before `COMMIT`" in failure.message
    assert "crashes=True" in "".join(failure.pytest("SPEC", None, False))
    assert report_of(voucher(careless), replay=failure.script).ok
    assert (
        report_of(voucher(careless), replay=failure.script, crashes=True).failure.kind == "recovery"
    )


def test_a_dead_request_cannot_tidy_up_in_the_database(voucher):
    def tidy(self, db):
        is_paid = False
        try:
            if not run(db, REDEEM).rowcount:
                is_paid = True
                return
            db.commit()
            run(db, "SELECT 1")
            self.actions.append("pay_out")
            is_paid = True
        finally:
            for _ in range(0 if is_paid else 2):
                with suppress(BaseException):
                    run(db, "UPDATE vouchers SET status = 'unused'")
                    db.commit()

    failure = report_of(voucher(tidy), replay=ONCE, crashes=True).failure
    assert "ran nothing, but should run pay_out" in failure.message


@pytest.mark.parametrize("driver", ["psycopg"])
def test_a_block_of_psycopg_and_an_advisory_lock_do_not_outlive_a_crash(voucher):
    def in_a_block(self, db):
        with db.transaction():
            db.execute("SELECT pg_advisory_lock(hashtext(current_schema()))")
            with db.transaction():
                if db.execute(REDEEM).rowcount:
                    self.actions.append(("pay_out", self.key()))
        db.execute("SELECT pg_advisory_unlock(hashtext(current_schema()))")

    assert report_of(voucher(in_a_block, key=lambda self: 1), replay=PAIR, crashes=True).ok
    target = voucher(in_a_block, key=lambda self: uuid.uuid4())
    assert report_of(target, replay=ONCE, crashes=True).failure.kind == "recovery"


@pytest.mark.parametrize(("lease", "is_ok"), [(0, True), (300, True), (7200, False)])
@pytest.mark.parametrize("driver", ["sqlite3"])
def test_an_action_that_the_scheduler_sends_after_a_crash_is_not_lost(voucher, lease, is_ok):
    def handle(self, db):
        if run(db, REDEEM).rowcount:
            run(db, f"UPDATE totals SET n = {time() + lease}")
            db.commit()
            self.actions.append(("pay_out", 1))

    def tick(self):
        self.handle = lambda db: (
            self.state() == ("used",)
            and run(db, f"SELECT 1 FROM totals WHERE n <= {time()}").fetchall()
            and self.actions.append(("pay_out", 1))
        )
        self.send(None)

    assert report_of(voucher(handle, tick=tick), replay=ONCE, crashes=True).ok == is_ok


class InMemory:
    """It has no database. `store` outlives a crash, and the lock does not."""

    def __init__(self):
        self.store, self.actions = {"status": "unused"}, []
        self.lock = threading.Lock()

    def send(self, request):
        self.lock.acquire()
        if self.store["status"] == "unused":
            self.actions.append(("pay_out", 1))
            self.store["status"] = "used"
        self.lock.release()

    def restart(self):
        self.lock = threading.Lock()

    def state(self):
        return self.store["status"]


class MarksFirst(InMemory):
    async def send(self, request):
        with self.lock:
            was, self.store["status"] = self.store["status"], "used"
            self.actions += ["pay_out"] * (was == "unused")


def test_without_a_database_a_request_dies_at_each_line_and_the_report_names_it():
    report = report_of(InMemory, crashes=True, examples=3)
    assert report.ok
    assert "at lines of your own code" in report.notes[0]
    failure = report_of(MarksFirst, crashes=True, timeout=1).failure
    assert 'dies before `self.actions += ["pay_out"]' in failure.message
    assert "test_fuzz_interrupts.py:" in failure.message


def test_the_hooks_are_given_back():
    before = sys.getprofile(), sys.gettrace(), threading.getprofile()
    threads = set(threading.enumerate())
    report_of(InMemory, crashes=True, concurrent=True, examples=2)
    assert (sys.getprofile(), sys.gettrace(), threading.getprofile()) == before
    assert set(threading.enumerate()) <= threads


def test_a_deadlock_of_python_locks_is_reported_as_one():
    class Crossed(InMemory):
        def __init__(self):
            super().__init__()
            self.locks = [threading.Lock(), threading.Lock()]

        def send(self, request):
            one, other = self.locks = self.locks[::-1]
            with one:
                assert request
                with other:
                    super().send(request)

    failure = report_of(Crossed, replay=PAIR, timeout=0.5).failure
    assert failure.kind == "deadlock"


def test_damage_that_shows_only_after_a_race_is_found():
    states = {"on": {"on": {"add": {"when": "n < 3", "set": {"n": "n + 1"}}}}}
    spec = {"machine": "m", "initial": "on", "data": {"n": {"range": [0, 3], "initial": 0}}}

    class Counter:
        def __init__(self):
            self.n = 0

        def send(self, request):
            n = self.n
            self.n = min(n + 1, 3)
            return n < 3

        def state(self):
            return "on"

    script = [{"event": "add"}, {"event": "add", "concurrent": True}, *[{"event": "add"}] * 2]
    failure = report_of(Counter, spec | {"states": states}, replay=script).failure
    assert (failure.kind, len(failure.script)) == ("race", 4)
    assert "at once are answered; then the target accepted `add`" in failure.message


def test_a_race_whose_order_cannot_be_told_raises_no_false_alarm():
    moves = {"one": {"set": {"n": 1}}, "two": {"set": {"n": 2}}, "ask": {"when": "n == 2"}}
    spec = {"machine": "m", "initial": "on", "data": {"n": {"range": [0, 2], "initial": 0}}}

    class LastWins:
        last = None

        def send(self, request):
            if request.event == "ask":
                return self.last == "two"
            self.last = request.event
            return True

        def state(self):
            return "on"

    script = [{"event": "one"}, {"event": "two", "concurrent": True}, {"event": "ask"}]
    assert report_of(LastWins, spec | {"states": {"on": {"on": moves}}}, replay=script).ok


def test_a_database_in_memory_and_a_shared_connection_are_named_as_suspects():
    class Shared:
        def __init__(self):
            self.db, self.actions = sqlite3.connect(":memory:", check_same_thread=False), []
            run(self.db, "CREATE TABLE vouchers AS SELECT 'unused' AS status")

        def send(self, request):
            run(self.db, "UPDATE vouchers SET status = status")
            careless(self, self.db)

        def state(self):
            return run(self.db, "SELECT status FROM vouchers").fetchone()

        def close(self):
            self.db.close()

    assert "shared a transaction" in report_of(Shared, replay=PAIR).failure.doubt
    assert "in memory" in report_of(Shared, replay=ONCE, crashes=True).failure.doubt


def shop(path, style, is_careful):
    """An application with one voucher for each id, and what it has paid."""
    paid, starts = {}, []

    def serve(method, id):
        with closing(sqlite3.connect(path)) as db, db:
            db.execute("PRAGMA synchronous = OFF")
            db.execute("CREATE TABLE IF NOT EXISTS vouchers (id, status)")
            if method == "PUT":
                db.execute("INSERT INTO vouchers VALUES (?, 'unused')", [id])
            if method == "POST" and is_careful:
                db.execute("BEGIN IMMEDIATE")
            [(state,)] = db.execute("SELECT status FROM vouchers WHERE id = ?", [id]).fetchall()
            if method == "POST" and state == "unused":
                db.execute("UPDATE vouchers SET status = 'used' WHERE id = ?", [id])
                paid.setdefault(id, []).append(["pay_out", id if is_careful else None])
        return {"state": state, "paid": paid.get(id, [])}

    def wsgi(environ, start_response):
        answer = serve(environ["REQUEST_METHOD"], environ["PATH_INFO"].split("/")[2])
        start_response("200 OK", [])
        return [json.dumps(answer).encode()]

    async def lifespan(app):
        starts.append(asyncio.get_running_loop())
        yield

    app = FastAPI(lifespan=asynccontextmanager(lifespan))
    for method, end in (("PUT", ""), ("GET", ""), ("POST", "/events/redeem")):

        def in_a_thread(id: str, method: str = method):
            return serve(method, id)

        async def on_the_loop(id: str, method: str = method):
            assert starts
            return serve(method, id)

        endpoint = in_a_thread if style == "threads" else on_the_loop
        app.add_api_route(f"/v/{{id}}{end}", endpoint, methods=[method])
    return stateward.app_target(wsgi if style == "wsgi" else app, "/v", actions="paid")


@pytest.mark.parametrize("style", ["wsgi", "threads", "loop"])
def test_an_application_is_raced_and_killed_in_process(style, tmp_path):
    faulty, careful = (shop(tmp_path / "db", style, is_careful) for is_careful in (False, True))
    assert report_of(faulty, replay=PAIR).failure.kind == "race"
    assert "dies before `COMMIT`" in report_of(faulty, replay=ONCE, crashes=True).failure.message
    assert report_of(careful, concurrent=True, crashes=True, examples=2).ok


def test_the_executor_survives_races_and_crashes(sql_store):
    spec = stateward.load(EXAMPLES / "service/hold.yaml")

    class Target:
        def __init__(self, clock, data):
            self.clock, self.id, self.actions = clock, uuid.uuid4().hex, []
            self.restart()
            self.executor.create(self.id, data)

        def restart(self):
            def note(name):
                return lambda c: c.id == self.id and self.actions.append((name, c.idempotency_key))

            actions = {name: note(name) for name in spec.machines[spec.name].actions}
            self.executor = stateward.Executor(spec, engine, clock=self.clock, actions=actions)

        def send(self, r):
            return self.executor.send(
                self.id, r.event, by=r.by, key=r.key, seen=r.seen, payload=r.payload
            )

        def tick(self):
            self.executor.tick()

        def state(self):
            return self.executor.get(self.id).states

    engine = sqlalchemy.create_engine(sql_store.replace("postgresql:", "postgresql+psycopg:"))
    report = report_of(Target, spec, concurrent=True, crashes=True, examples=2)
    engine.dispose()
    assert report.ok, "\n".join(report.explain("SPEC", None))
    assert [note.endswith("at database statements") for note in report.notes[:2]] == [True, True]


@pytest.mark.parametrize("driver", ["sqlite3"])
def test_code_that_refuses_a_resend_may_do_so_after_a_crash_if_resends_are_skipped(voucher):
    def handle(self, db):
        is_new = bool(run(db, REDEEM).rowcount)
        self.actions += [("pay_out", 1)] * is_new
        db.commit()
        return is_new

    assert report_of(voucher(handle), replay=ONCE, crashes=True).failure.kind == "recovery"
    assert report_of(voucher(handle), replay=ONCE, crashes=True, skip="twice").ok


def test_a_run_that_could_kill_nothing_is_no_pass():
    class Opaque:
        send, state = staticmethod(id), staticmethod(lambda: "used")

    with pytest.raises(TypeError, match="no request could be killed"):
        report_of(Opaque, crashes=True, examples=1)
