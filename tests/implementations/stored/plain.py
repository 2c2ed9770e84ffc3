"""With nothing but the driver."""

import sqlite3
import uuid
from contextlib import suppress
from importlib import import_module

from .rules import Booking, Service, decide

TABLES = (
    "bookings (id TEXT PRIMARY KEY, status TEXT, seats INTEGER, expires DOUBLE PRECISION)",
    "answers (booking TEXT, key TEXT, ok INTEGER)",
    "totals (id INTEGER PRIMARY KEY, changes INTEGER)",
    (
        "versions (booking TEXT, number INTEGER, status TEXT, seats INTEGER, "
        "expires DOUBLE PRECISION, key TEXT, ok INTEGER, PRIMARY KEY (booking, number))"
    ),
)


class Pool:
    def __init__(self, url, driver):
        self.url, self.driver, self.idle = url, driver, []

    def __call__(self):
        return Loan(self, self.idle.pop() if self.idle else self.connect())

    def connect(self):
        if self.driver != "sqlite":
            return import_module(self.driver).connect(self.url)
        connection = sqlite3.connect(self.url.removeprefix("sqlite:///"), check_same_thread=False)
        connection.execute("PRAGMA synchronous = OFF")
        return connection


class Loan:
    def __init__(self, pool, connection):
        self.pool, self.connection, self.commit = pool, connection, connection.commit
        self.is_sqlite = pool.driver == "sqlite"

    def __enter__(self):
        return self

    def __exit__(self, *error):
        try:
            self.connection.rollback()
        finally:
            self.pool.idle.append(self.connection)

    def run(self, statement, *values):
        cursor = self.connection.cursor()
        cursor.execute(statement if self.is_sqlite else statement.replace("?", "%s"), values)
        return cursor.fetchall() if cursor.description else cursor.rowcount


def prepare(url, driver):
    pool = Pool(url, driver)
    with pool() as db:
        for table in TABLES:
            db.run(f"CREATE TABLE {table}")
        db.run("CREATE INDEX by_key ON answers (booking, key)")
        db.run("INSERT INTO totals VALUES (1, 0)")
        db.commit()
    return pool


class RowLock(Service):
    """Locks the booking, acts under idempotency keys, and commits the answer with the change."""

    def create(self):
        with self.database() as db:
            db.run("INSERT INTO bookings VALUES (?, ?, ?, ?)", self.id, *Booking())
            db.commit()

    def read(self):
        with self.database() as db:
            return self.load(db, lock=False)

    def load(self, db, lock):
        if lock and db.is_sqlite and not db.connection.in_transaction:
            db.run("BEGIN IMMEDIATE")
        ending = " FOR UPDATE" if lock and not db.is_sqlite else ""
        query = f"SELECT status, seats, expires FROM bookings WHERE id = ?{ending}"
        return Booking(*db.run(query, self.id)[0])

    def answers(self, db, key):
        return key and db.run("SELECT ok FROM answers WHERE booking = ? AND key = ?", self.id, key)

    def send(self, request):
        bug, key = self.bug, request and request.key
        with self.database() as db:
            if bug == "key_checked_before_lock" and (earlier := self.answers(db, key)):
                return bool(earlier[0][0])
            if bug == "locks_in_two_orders" and request and request.event == "cancel":
                db.run("UPDATE totals SET changes = changes + 1")
            is_careless = bug == "no_lock" or (bug == "scheduler_takes_no_lock" and not request)
            old = self.load(db, lock=not is_careless)
            ok, new, actions = decide(old, request)
            if bug != "key_checked_before_lock" and (earlier := self.answers(db, key)):
                ok, (_, new, actions) = bool(earlier[0][0]), decide(old, None)
                key = None
            self.store(db, key, ok, old, new, actions)
            return ok

    def store(self, db, key, ok, old, new, actions):
        bug, keep = self.bug, "INSERT INTO answers VALUES (?, ?, ?)"
        if key and bug != "key_stored_afterwards":
            db.run(keep, self.id, key, int(ok))
        if bug == "seen_before_handled":
            db.commit()
        is_put_off = bug == "deadline_stored_afterwards" and new.status != old.status
        first = new._replace(expires=None) if is_put_off else new
        db.run(
            "UPDATE bookings SET status = ?, seats = ?, expires = ? WHERE id = ?", *first, self.id
        )
        db.run("UPDATE totals SET changes = changes + 1")
        if bug == "no_idempotency_key":
            self.done += [name for name, _ in actions]
        elif bug != "action_after_commit":
            self.done += actions
        db.commit()
        if bug == "action_after_commit":
            self.done += actions
        if key and bug == "key_stored_afterwards":
            db.run(keep, self.id, key, int(ok))
        if first != new:
            db.run("UPDATE bookings SET expires = ? WHERE id = ?", new.expires, self.id)
        db.commit()


class UniqueKey(Service):
    """Appends a numbered version. The loser of a race gets the database's error, as a 500."""

    def create(self):
        with self.database() as db:
            db.run("INSERT INTO versions VALUES (?, 0, ?, ?, ?, NULL, 1)", self.id, *Booking())
            db.commit()

    def versions(self, db):
        columns = "status, seats, expires, key, ok"
        return db.run(f"SELECT {columns} FROM versions WHERE booking = ? ORDER BY number", self.id)

    def read(self):
        with self.database() as db:
            return Booking(*self.versions(db)[-1][:3])

    def send(self, request):
        with self.database() as db:
            versions, key = self.versions(db), request and request.key
            earlier = [ok for *_, seen, ok in versions if key and seen == key]
            ok, new, actions = decide(Booking(*versions[-1][:3]), None if earlier else request)
            ok = bool(earlier[0]) if earlier else ok
            with suppress(*[sqlite3.IntegrityError] * (self.bug == "conflict_ignored")):
                row = self.id, len(versions), *new, key, int(ok)
                db.run("INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?, ?)", *row)
            if self.bug == "random_idempotency_key":
                actions = [(name, uuid.uuid4()) for name, _ in actions]
            self.done += actions
            db.commit()
            return ok
