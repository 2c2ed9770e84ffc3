"""Time the executor beside a peer in the same run: `transitions`, or SQL written by hand.

The two sides take turns in short rounds, so that both meet the same load on the machine. A rate is
the median of a side's rounds, and a ratio the median of the rounds' ratios.
"""

import itertools
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median

import psycopg
import transitions

from stateward import Executor, FakeClock

sys.path.append(str(Path(__file__).parent.parent / "tests"))
import postgres

ROUNDS, IDLE, LONG, DUE = 21, 100_000, 20_000, 20_000
FEW, MANY = 10, 1000  # instances of a `many` machine
MOVES = {"start": ("idle", "busy"), "finish": ("busy", "done"), "reset": ("done", "idle")}
KEYS = map(str, itertools.count())
HOLD = {
    "machine": "hold",
    "initial": "held",
    "states": {"held": {"after": {"1s": "expired"}}, "expired": {"entry": "free"}},
}
HOLDS = f"""
import os, stateward
holds = stateward.Executor({HOLD}, os.environ["STORE"], actions={{"free": lambda _: None}})
"""


def ring(do=()):
    states = {a: {"on": {e: {"to": b, "do": list(do)}}} for e, (a, b) in MOVES.items()}
    return {"machine": "ring", "initial": "idle", "states": states}


def sender(executor, id, keyed=False):
    """A function that takes a new instance once round the ring."""
    executor.create(id)

    def lap():
        for event in MOVES:
            assert executor.send(id, event, key=next(KEYS) if keyed else None).outcome == "applied"

    return lap


def with_transitions(**options):
    moves = [[event, *pair] for event, pair in MOVES.items()]
    states = [source for source, _ in MOVES.values()]
    machine = transitions.Machine(states=states, transitions=moves, initial="idle", **options)
    triggers = [getattr(machine, event) for event in MOVES]

    def lap():
        for trigger in triggers:
            assert trigger()

    return lap


def by_hand(connection, id, keyed):
    """The same rows in the same tables, with a dict for the machine and no other checks."""
    mark = "?" if isinstance(connection, sqlite3.Connection) else "%s"
    cursor = connection.cursor()

    def run(statement, *values):
        return cursor.execute(statement.replace("?", mark), values)

    def send(event, key):
        mine, now = "definition = 'ring' AND id = ?", time.time()
        receipt = f"(SELECT receipt FROM stateward_receipts WHERE {mine} AND request_key = ?)"
        revision, state, body, answered = run(
            f"SELECT revision, state, body, {receipt if key else 'NULL'}"
            f" FROM stateward_instances WHERE {mine}",
            *((id, key, id) if key else (id,)),
        ).fetchone()
        source, target = MOVES[event]
        assert state == source and not answered
        body, version = json.loads(body), revision + 1
        body["machines"]["ring"].update(entered={"": 0.0, target: now}, version=version, at=now)
        run("BEGIN")
        assert run(
            "UPDATE stateward_instances SET revision = ?, state = ?, body = ?, wake = NULL,"
            f" pending = 0 WHERE {mine} AND revision = ?",
            version, target, json.dumps(body), id, revision,
        ).rowcount  # fmt: skip
        run(
            "INSERT INTO stateward_history"
            " VALUES ('ring', ?, ?, 0, 'ring', ?, ?, ?, NULL, ?, NULL, ?, ?, '{}', '[]')",
            id, version, source, target, event, now, key, version,
        )  # fmt: skip
        if key:
            answer = json.dumps({"content": event, "state": [target], "version": version})
            run("INSERT INTO stateward_receipts VALUES ('ring', ?, ?, ?, ?)", id, key, answer, now)
        run("COMMIT")

    def lap():
        for event in MOVES:
            send(event, next(KEYS) if keyed else None)

    return lap


def compare(first, second, calls=10):
    """Calls a second of each, and the first's rate over the second's."""

    def rate(call):
        started, count = time.perf_counter(), 0
        while (seconds := time.perf_counter() - started) < 0.05:
            for _ in range(calls):
                call()
            count += calls
        return count / seconds

    rounds = [(rate(first), rate(second)) for _ in range(ROUNDS)]
    return *map(median, zip(*rounds, strict=True)), median(a / b for a, b in rounds)


def row(case, peer, ours, theirs):
    ours, theirs, ratio = compare(ours, theirs)
    print(f"| {case} | {peer} | {3 * ours:,.0f} | {3 * theirs:,.0f} | {ratio:.2f} |", flush=True)


def rates(folder, server):
    print("| requests | peer | events a second | the peer's | ratio |")
    print("| --- | --- | ---: | ---: | ---: |")
    row("memory", "`transitions`", sender(Executor(ring()), "a"), with_transitions())
    row("memory, keyed", "`transitions`", sender(Executor(ring()), "a", True), with_transitions())
    acting = Executor(ring(do=["note"]), actions={"note": lambda _: None})
    peer = with_transitions(after_state_change=lambda: None)
    row("memory, keyed, an action", "`transitions`, a callback", sender(acting, "a", True), peer)
    path, url = folder / "rates.db", server.fresh()
    for name, store, connect in (
        ("SQLite", path, lambda: sqlite3.connect(path, isolation_level=None)),
        ("PostgreSQL", url, lambda: psycopg.connect(url, autocommit=True)),
    ):
        with Executor(ring(), store) as executor, closing(connect()) as connection:
            if name == "SQLite":
                connection.execute("PRAGMA synchronous = FULL")
            for case, keyed in ((name, False), (f"{name}, keyed", True)):
                executor.create(f"{case} by hand")
                peer = by_hand(connection, f"{case} by hand", keyed)
                row(case, "SQL by hand", sender(executor, case, keyed), peer)


def copy_instance(connection, id, count):
    """To save time. The copies have a number after the id, and no history."""
    connection.execute(f"""
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})
        INSERT INTO stateward_instances
        SELECT definition, id || i, revision, state, body, wake, pending, incarnation, reviewed
        FROM n, stateward_instances WHERE id = '{id}'""")


def add_idle(executor, connection):
    """Instances that wait for a deadline. In a database they are copies of one, to save time."""
    for number in range(1 if connection else IDLE):
        executor.create(f"idle{number}")
    if connection:
        with connection:
            copy_instance(connection, "idle0", IDLE - 1)
        connection.close()


def ticker(executor, clock):
    """A function that fires the deadline of one instance, which then waits for the next."""
    executor.create("timed")
    executor.send("timed", "watch")

    def tick():
        clock.advance(1)
        assert executor.tick() == 1

    return tick


def growth(folder, server):
    print(f"\n| store | call | µs, new store | µs, {IDLE:,} idle and a long history | ratio |")
    print("| --- | --- | ---: | ---: | ---: |")
    spec = ring()
    spec["states"]["idle"]["after"] = {"300d": "done"}
    spec["states"]["idle"]["on"]["watch"] = "tick"
    spec["states"] |= {"tick": {"after": {"1s": "tock"}}, "tock": {"after": {"1s": "tick"}}}
    path, url = folder / "full.db", server.fresh()
    for name, new, full, connect in (
        ("memory", None, None, lambda: None),
        ("SQLite", folder / "new.db", path, lambda: sqlite3.connect(path)),
        ("PostgreSQL", server.fresh(), url, lambda: psycopg.connect(url)),
    ):
        clocks = FakeClock(), FakeClock()
        with (
            Executor(spec, new, clock=clocks[0]) as small,
            Executor(spec, full, clock=clocks[1]) as large,
        ):
            add_idle(large, connect())
            ticks = ticker(small, clocks[0]), ticker(large, clocks[1])
            laps = sender(small, "a", True), sender(large, "a", True)
            clocks[1].advance(LONG)
            large.tick()
            for _ in range(LONG // 3):
                laps[1]()
            for call, calls, each in (("keyed send", laps, 3), ("tick", ticks, 1)):
                before, after, ratio = compare(*calls)
                costs = f"{1e6 / each / before:,.0f} | {1e6 / each / after:,.0f}"
                print(f"| {name} | {call} | {costs} | {ratio:.2f} |", flush=True)


def crowded(executor, count, ranges):
    """A function that takes one of so many children once round the ring."""
    executor.create(id := f"{count} {ranges}")
    for _ in range(count):
        executor.send(id, "hub.add")
    turns = itertools.cycle(range(1, count + 1))

    def lap():
        child = next(turns)
        for event in MOVES:
            assert executor.send(id, f"ring[{child}].{event}", key=next(KEYS)).outcome == "applied"

    return lap


def children(folder, server):
    print(
        f"\n| store | a guard ranges over them | µs, one of {FEW} | µs, one of {MANY:,} | ratio |"
    )
    print("| --- | --- | ---: | ---: | ---: |")
    for name, store in (
        ("memory", None),
        ("SQLite", folder / "many.db"),
        ("PostgreSQL", server.fresh()),
    ):
        for ranges in ("no", "yes"):
            child = {"many": 2, "initial": "idle", "states": ring()["states"]}
            child["states"]["idle"]["after"] = {"300d": "done"}
            child["states"]["done"]["entry"] = {"send": "hub.note"}
            note = {"when": "how_many(ring.busy) < 5"} if ranges == "yes" else {}
            hub = {"open": {"on": {"add": {"spawn": "ring"}, "note": note | {"do": "note"}}}}
            machines = {"hub": {"initial": "open", "states": hub}, "ring": child}
            with Executor({"system": "rings", "machines": machines}, store) as executor:
                laps = (crowded(executor, count, ranges) for count in (FEW, MANY))
                few, many, ratio = compare(*laps, calls=10 if ranges == "no" else 1)
            costs = f"{1e6 / 3 / few:,.0f} | {1e6 / 3 / many:,.0f}"
            print(f"| {name} | {ranges} | {costs} | {ratio:.2f} |", flush=True)


def drain_by_hand(url):
    """One transaction for each deadline, and one for the end of its action."""
    mine = "definition = 'hold' AND id = %s"
    with psycopg.connect(url, autocommit=True) as connection:
        due = "SELECT id FROM stateward_instances WHERE definition = 'hold' AND wake <= %s"
        for (id,) in connection.execute(due, [time.time()]).fetchall():
            with connection.transaction():
                load = f"SELECT body FROM stateward_instances WHERE {mine} FOR UPDATE"
                body = json.dumps(json.loads(connection.execute(load, [id]).fetchone()[0]))
                connection.execute(
                    "UPDATE stateward_instances SET state = 'expired', body = %s, revision = 1,"
                    f" wake = 0, pending = 1 WHERE {mine}",
                    [body, id],
                )
                connection.execute(
                    "INSERT INTO stateward_history VALUES ('hold', %s, 1, 0, 'hold', 'held',"
                    " 'expired', 'after 1s', 'clock', 1, NULL, NULL, 1, '{}', '[]')",
                    [id],
                )
            done = f"UPDATE stateward_instances SET wake = NULL, pending = 0 WHERE {mine}"
            connection.execute(done, [id])


def drain(folder, server):
    print(
        f"\n| {DUE:,} due deadlines, each with an action | seconds | of CPU | CPU by hand | ratio |"
    )
    print("| --- | ---: | ---: | ---: | ---: |")
    (folder / "holds.py").write_text(HOLDS)

    def timed(work):
        url = server.fresh()
        with Executor(HOLD, url, clock=FakeClock(1)) as holds, psycopg.connect(url) as connection:
            holds.create("h")
            copy_instance(connection, "h", DUE - 1)
        started, used = time.perf_counter(), sum(os.times()[:4])
        work(url)
        took = time.perf_counter() - started, sum(os.times()[:4]) - used
        with psycopg.connect(url) as connection:
            left = "SELECT count(*) FROM stateward_instances WHERE state = 'held' OR pending > 0"
            assert connection.execute(left).fetchone() == (0,)
        return took

    def workers(count, url):
        command = [sys.executable, "-m", "stateward", "worker", "holds:holds", "--once"]
        options = {"cwd": folder, "env": os.environ | {"STORE": url}, "stderr": subprocess.DEVNULL}
        for process in [subprocess.Popen(command, **options) for _ in range(count)]:
            assert process.wait() == 0

    def tick(url):
        with Executor(HOLD, url, actions={"free": lambda _: None}) as holds:
            holds.tick()

    _, peer = timed(drain_by_hand)
    cases = {"`tick`": tick, "one worker": partial(workers, 1), "two workers": partial(workers, 2)}
    for case, work in cases.items():
        seconds, used = timed(work)
        print(
            f"| {case} | {seconds:.1f} | {used:.1f} | {peer:.1f} | {peer / used:.2f} |", flush=True
        )


def main():
    with tempfile.TemporaryDirectory() as folder, postgres.Server(fsync=True) as server:
        rates(Path(folder), server)
        growth(Path(folder), server)
        children(Path(folder), server)
        drain(Path(folder), server)


if __name__ == "__main__":
    main()
