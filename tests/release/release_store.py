"""Fills a store with unfinished work of every kind, and brings a release's dump of it back."""

import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import postgres
from release_pins import HERE, INPUTS

import stateward

START = 4_000_000_000  # far ahead, so that a command on the real clock finds nothing due
SAVED = START + 3600
LOAN_ACTIONS = ("remind", "score", "pay_out", "notify", "refund")
HEADER = """\
-- Written by the release that this folder is named after; see fill() in release_store.py.
-- Every later release must carry on from it. Never edit it.
"""


def loans(store, clock, action):
    """`action(name, context)` stands for every action."""
    return stateward.Executor(
        INPUTS / "loan.yaml",
        store,
        clock=clock,
        actions={name: lambda c, name=name: action(name, c) for name in LOAN_ACTIONS},
        guards={"funded": lambda context: True},
        workers={"officer": stateward.Inbox()},
    )


def articles(store, clock, function):
    """`function(name, step)` stands for every function."""
    names = ("draft", "join", "shred", "hurry", "spell", "link", "publish")
    return stateward.PipelineExecutor(
        INPUTS / "article.yaml",
        store,
        clock=clock,
        functions={name: lambda step, name=name: function(name, step) for name in names},
        workers={"editor": stateward.Inbox()},
    )


def _action(name, context):
    if name == "pay_out":
        raise ConnectionError("no bank")
    return {"risk": "low"} if name == "score" else None


def _function(name, step):
    if name == "link":
        raise ConnectionError("no web")
    return f"old {name}"


def fill(store):
    clock = stateward.FakeClock(START)
    with loans(store, clock, _action) as executor:

        def submit(id):
            executor.create(id)
            executor.send(id, "submit", by="client", key="S-1", payload={"amount": 500})

        def approve(id):
            submit(id)
            (task,) = executor.tasks(id)
            executor.complete(task.id, "sound", event="approve")

        executor.create("reminded")
        executor.create("suspended")
        for event in ("next", "next", "suspend"):
            executor.send("suspended", event)
        submit("reviewed")
        executor.send("reviewed", "settled", by="bank", key="B-1")  # refused
        approve("parked")
        clock.advance(SAVED - START)
        executor.tick()
        approve("pending")

    with stateward.Executor(INPUTS / "shop.yaml", store, clock=clock) as executor:
        executor.create("order-1")
        executor.send("order-1", "order.place", key="P-1", reason="wanted")

    with articles(store, clock, _function) as executor:
        executor.start("a-1", {"topics": ["cats", "dogs"], "urgent": False})


def dump():
    with TemporaryDirectory() as folder:
        fill(path := Path(folder) / "store.db")
        with closing(sqlite3.connect(path)) as connection:
            return HEADER + "".join(f"{line}\n" for line in list(connection.iterdump())[1:-1])


def dump_postgres():
    """Only its statements, and with no schema, so that it can be restored into any."""
    with postgres.Server() as server:
        fill(server.url)
        command = [postgres.binaries() / "pg_dump", "--inserts", "--no-owner", server.url]
        lines = subprocess.check_output(command, text=True).replace(" public.", " ").splitlines()
    noise = ("--", "SET ", "SELECT ", "\\")
    return HEADER + "".join(f"{line}\n" for line in lines if line and not line.startswith(noise))


def restore(url, release):
    if url.startswith("sqlite:///"):
        sql = (HERE / release / "store.sql").read_text()
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as connection:
            connection.executescript(f"BEGIN;\n{sql}COMMIT;")
    else:
        import psycopg

        with psycopg.connect(url) as connection:
            connection.execute((HERE / release / "store.postgresql.sql").read_text())
