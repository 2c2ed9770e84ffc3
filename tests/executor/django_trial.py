"""Django's connection as the store, and as the caller's: `django_trial.py STORE_URL`.

It is a program of its own, since Django can be set up only once in a process.
"""

import sys
import unittest
from contextlib import suppress

import django
import sqlalchemy as sql
from django.conf import settings
from django.db import IntegrityError, connection, connections, transaction

import stateward

STORE = sys.argv[1]
URL = sql.make_url(STORE)
ORDER = {
    "machine": "order",
    "initial": "new",
    "guards": ["ok"],
    "states": {"new": {"on": {"pay": {"to": "paid", "when": "ok", "do": "mail"}}}, "paid": {}},
}
database = {"ENGINE": "django.db.backends.sqlite3", "NAME": URL.database}
if URL.get_backend_name() == "postgresql":
    database |= {
        "ENGINE": "django.db.backends.postgresql",
        "USER": URL.username,
        "OPTIONS": dict(URL.query),
    }
settings.configure(DATABASES={"default": database})
django.setup()
mails, committed = [], []


def run(statement, *values):
    with connection.cursor() as cursor:
        cursor.execute(statement, values)
        return cursor.fetchall() if cursor.description else None


def on_step(given, moves):
    assert given is connections["default"]
    transaction.on_commit(lambda: committed.append(moves[-1].target))
    run("INSERT INTO moves VALUES (%s)", f"{moves[-1].instance_id} {moves[-1].target}")


def executor(store):
    guards = {"ok": lambda context: context.connection.in_atomic_block}
    actions = {"mail": lambda context: mails.append(context.id)}
    return stateward.Executor(ORDER, store, guards=guards, actions=actions, on_step=on_step)


own = executor(connection)
assert connection.connection is None
run("CREATE TABLE moves (move TEXT PRIMARY KEY)")

# The first use, which makes the tables, is rolled back.
with transaction.atomic():
    own.create("0")
    transaction.set_rollback(True)
assert (own.instances(), committed) == ([], [])

for id, orders, given in (("1", own, {}), ("2", executor(STORE), {"connection": connection})):
    mails.clear()
    orders.create(id, **given)
    with suppress(ZeroDivisionError), transaction.atomic():
        assert orders.send(id, "pay", **given).ok
        raise ZeroDivisionError
    with transaction.atomic():
        run("INSERT INTO moves VALUES (%s)", f"{id} paid")
        with suppress(IntegrityError):
            orders.send(id, "pay", **given)
        run("DELETE FROM moves WHERE move = %s", f"{id} paid")
        assert orders.send(id, "pay", **given).outcome == "applied"
    assert (mails, committed[-2:]) == ([], ["new", "paid"])
    assert (orders.tick(), mails) == (1, [id])

own.create("3")
assert (own.send("3", "pay").ok, mails[-1], len(run("SELECT * FROM moves"))) == (True, "3", 6)

if connection.vendor == "postgresql":
    connection.connection.close()
    with suppress(stateward.StoreError):
        own.tick()
    assert own.get("3").state == "paid"

from django.test import TestCase  # noqa: E402


class InATest(TestCase):
    def test_actions_are_not_held_back(self):
        own.create("4")
        own.send("4", "pay")
        assert mails[-1] == "4"


result = unittest.TextTestRunner().run(unittest.defaultTestLoader.loadTestsFromTestCase(InATest))
assert (result.testsRun, result.wasSuccessful(), len(own.instances())) == (1, True, 3)
