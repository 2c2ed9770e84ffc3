"""What is particular to databases: engines, bad addresses, formats and changing definitions."""

import copy
import random
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sql
from places import TESTS

from stateward import Executor, FakeClock, IncompatibleError, StoreError
from stateward.executor.stores import schema
from stateward.executor.stores.database import Cursor
from stateward.executor.values import MAX_NAME

PARCEL = {
    "machine": "parcel",
    "initial": "packed",
    "data": {"weight": {"type": "any", "initial": 0}},
    "events": {"post": {"with": {"weight": {"type": "any"}}}},
    "states": {
        "packed": {
            "on": {"post": {"to": "posted", "set": {"weight": "event.weight"}, "do": "notify"}}
        },
        "posted": {"on": {"arrive": "arrived"}, "after": {"1h": "lost"}},
        "arrived": {},
        "lost": {},
    },
}

# In the saved stores from format 2 on, with a long queue. It was `card`.
LETTER = {"machine": "letter", "initial": "a", "states": {"a": {"on": {"go": {"do": "stamp"}}}}}


def post(executor, id="p"):
    return executor.send(id, "post", by="shop", key="k1", payload={"weight": 3}, reason="paid")


def posted(store, spec=PARCEL):
    with Executor(spec, store, clock=FakeClock()) as executor:
        executor.create("p")
        assert post(executor).outcome == "applied"


def execute(engine, *statements):
    with engine.begin() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)


def contents(engine):
    """Every row and, of a SQLite file, every byte."""
    with engine.connect() as connection:
        rows = [connection.execute(t.select()).all() for t in schema.metadata.sorted_tables]
    engine.dispose()
    return rows, engine.name == "sqlite" and Path(engine.url.database).read_bytes()


@pytest.mark.parametrize("level", [None, "AUTOCOMMIT", "SERIALIZABLE"])
def test_a_write_is_whole_on_the_applications_engine(make_engine, monkeypatch, level):
    engine = make_engine(pool_size=1, **{"isolation_level": level} if level else {})
    execute(engine, "CREATE TABLE own (n INTEGER)")
    run = Cursor.run

    def break_receipts(cursor, statement, values=()):
        return run(cursor, statement.replace("INTO stateward_receipts", "INTO nowhere"), values)

    with Executor(PARCEL, engine) as executor:
        executor.create("p")
        before = contents(engine)
        with monkeypatch.context() as patch:
            patch.setattr(Cursor, "run", break_receipts)
            with pytest.raises(StoreError, match="nowhere"):
                post(executor)
        assert contents(engine) == before
        assert [post(executor).replayed for _ in range(2)] == [False, True]
    with engine.connect() as connection:  # the same connection, which must be as it was
        connection.exec_driver_sql("INSERT INTO own VALUES (1)")
        connection.rollback()
        assert connection.scalar(sql.text("SELECT count(*) FROM own")) == (level == "AUTOCOMMIT")


@pytest.mark.parametrize("options", [{}, {"poolclass": sql.StaticPool}])
def test_an_engine_in_memory_outlives_the_executor(options):
    engine = sql.create_engine("sqlite://", **options)
    posted(engine)
    assert post(Executor(PARCEL, engine, clock=FakeClock())).replayed
    engine.dispose()


def test_a_path_is_a_sqlite_file(tmp_path):
    posted(tmp_path / "what? 100%.db")
    assert [path.name for path in tmp_path.iterdir()] == ["what? 100%.db"]


@pytest.mark.parametrize(
    ("url", "says"),
    [
        ("hunter2", "not a database URL"),
        ("postgresql://me:hunter2@:port/db?host=HERE", "not a database URL"),
        ("postgresql+nothing://me:hunter2@/db?host=HERE", "not a database URL"),
        ("mysql://me:hunter2@/db", "mysql is not supported"),
        ("postgresql://me:x@hunter2@/db?host=HERE", "%40"),
        ("postgresql://me:hunter2@/db?host=HERE", "cannot use the store"),
        ("postgres://me@/db?host=HERE&password=hunter2", "cannot use the store"),
        ("sqlite:///HERE/no/such/folder.db", "unable to open"),
    ],
)
def test_a_bad_url_is_explained_without_its_password(tmp_path, url, says):
    with pytest.raises(StoreError, match=says) as raised:
        Executor(PARCEL, url.replace("HERE", str(tmp_path)))
    assert "hunter2" not in str(raised.value)


def test_a_file_that_is_no_database_is_left_alone(tmp_path):
    (path := tmp_path / "notes.txt").write_text(text := "Buy milk.\n" * 100)
    with pytest.raises(StoreError, match="not a database"):
        Executor(PARCEL, f"sqlite:///{path}")
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], text)


def test_the_longest_id_and_key_fit_the_indexes(store):
    chance = random.Random(1)  # four bytes a character, which do not compress
    id, key = ("".join(map(chr, chance.sample(range(2**16, 2**20), MAX_NAME))) for _ in range(2))
    with Executor(PARCEL, store) as executor:
        executor.create(id)
        assert [executor.send(id, "arrive", key=key).replayed for _ in range(2)] == [False, True]


def test_a_newer_format_is_not_touched(sql_store, make_engine):
    posted(engine := make_engine())
    execute(engine, f"UPDATE stateward_meta SET value = '{schema.FORMAT + 1}'")
    before = contents(engine)
    with pytest.raises(IncompatibleError, match=f"format {schema.FORMAT + 1}.*upgrade"):
        Executor(PARCEL, sql_store)
    assert contents(engine) == before


def test_an_instance_whose_state_is_gone_is_not_touched(sql_store, make_engine, caplog):
    posted(sql_store)
    before = contents(engine := make_engine())
    shrunk = {"machine": "parcel", "initial": "packed", "states": {"packed": {}}}
    with Executor(shrunk, sql_store, clock=FakeClock(7200)) as executor:
        for call in (executor.get, executor.history, lambda p: executor.send(p, "go", key="k")):
            with pytest.raises(IncompatibleError, match=r"`p`.*`posted`.*no longer has"):
                call("p")
        assert executor.tick() == 0
        assert "no longer has" in caplog.text
    assert contents(engine) == before


def test_a_definition_that_has_grown_opens_its_instances(sql_store):
    posted(sql_store)
    grown = copy.deepcopy(PARCEL)
    grown["data"] = {"insured": {"type": "bool", "initial": False}, **grown["data"]}
    grown["states"] = {"recalled": {}, **grown["states"]}
    grown["states"]["posted"]["on"]["recall"] = "recalled"
    with Executor(grown, sql_store, clock=FakeClock(60)) as executor:
        now = executor.get("p")
        assert (now.state, now.deadline) == ("posted", 3600)
        assert now.data == {"insured": False, "weight": 3}
        assert post(executor).replayed
        assert executor.send("p", "recall").state == "recalled"


def test_two_definitions_share_a_store(sql_store):
    letter = PARCEL | {"machine": "letter"}
    posted(sql_store)
    posted(sql_store, letter)  # with the same id and key
    with Executor(letter, sql_store, clock=FakeClock(3600)) as letters:
        assert (letters.tick(), letters.prune(0), len(letters.history("p"))) == (1, 1, 3)
    with Executor(PARCEL, sql_store, clock=FakeClock()) as parcels:
        assert (parcels.get("p").state, len(parcels.history("p"))) == ("posted", 2)
        assert post(parcels).replayed


@pytest.mark.parametrize(
    ("call", "indexes"),
    [
        (lambda parcels: parcels.tick(), ["reviewed", "wake"]),
        (lambda parcels: parcels.pending(), ["pending"]),
        (lambda parcels: parcels.instances("lost"), ["state", "state"]),
    ],
)
def test_work_is_found_by_index(sql_store, make_engine, monkeypatch, call, indexes):
    posted(sql_store)
    execute(
        make_engine(),
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5000)"
        " INSERT INTO stateward_instances"
        " SELECT definition, id || i, revision, state, body, wake + i, pending, 0, reviewed"
        " FROM n, stateward_instances",
        "ANALYZE stateward_instances",
    )
    plans, run = [], Cursor.run

    def explained(cursor, statement, values=()):
        explain = "EXPLAIN QUERY PLAN" if sql_store.startswith("sqlite") else "EXPLAIN"
        plans.append(str(run(cursor, f"{explain} {statement}", values).fetchall()))
        return run(cursor, statement, values)

    with Executor(PARCEL, sql_store, clock=FakeClock()) as executor:
        monkeypatch.setattr(Cursor, "run", explained)
        assert not call(executor)
    for plan, index in zip(plans, indexes, strict=True):
        assert f"stateward_instances_{index}" in plan


@pytest.mark.parametrize("format", schema.KNOWN_FORMATS)
def test_a_saved_store_opens_whole(sql_store, make_engine, format):
    dump = (TESTS / f"stores/format-{format}.sql").read_text()
    if (engine := make_engine()).name == "sqlite":
        with closing(sqlite3.connect(engine.url.database)) as connection:
            connection.executescript(dump)
    else:
        execute(engine, dump.replace("WITHOUT ROWID", "").replace("DOUBLE", "DOUBLE PRECISION"))
    clock, calls = FakeClock(1010), []
    with Executor(PARCEL, sql_store, clock=clock, actions={"notify": calls.append}) as executor:
        now = executor.get("p")
        assert (now.state, now.version, now.deadline) == ("posted", 1, 4610)
        assert now.data == {"weight": 3}
        assert [
            (r.source, r.target, r.event, r.by, r.at, r.reason, r.key, r.payload, r.actions)
            for r in executor.history("p")
        ] == [
            (None, "packed", None, None, 1000, None, None, {}, ()),
            ("packed", "posted", "post", "shop", 1010, "paid", "k1", {"weight": 3}, ("notify",)),
        ]
        assert [(p.failures, p.error) for p in executor.pending()] == [(1, "OSError: no mail")]
        assert executor.tick() == 1
        assert [(c.idempotency_key, c.attempt, c.request.payload) for c in calls] == [
            ("parcel:p:1:notify", 2, {"weight": 3})
        ]
        clock.advance(3600)
        assert (executor.tick(), executor.get("p").state) == (1, "lost")
        again = post(executor)
        assert (again.replayed, again.outcome, again.state) == (True, "applied", "posted")
    if format != "1":
        with Executor(LETTER, sql_store, actions={"stamp": calls.append}) as letters:
            letters.tick()
        assert [c.idempotency_key for c in calls[1:]] == [f"card:c:{n}:stamp" for n in range(1, 21)]
