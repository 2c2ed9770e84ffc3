"""What real drivers, poolers and tools do with the store, and arguments that are wrong."""

import asyncio
import sys
from datetime import datetime

import postgres
import pytest
import sqlalchemy as sql
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy.ext.asyncio import create_async_engine

import stateward
from stateward import Executor, StoreError

SWITCH = {
    "machine": "switch",
    "initial": "down",
    "states": {
        "down": {"on": {"flip": "up"}},
        "up": {"on": {"flip": "down"}, "after": {"1h": "down"}},
    },
}


def assert_works(store, **options):
    with Executor(SWITCH, store, **options) as switches:
        switches.create("s")
        assert all(switches.send("s", "flip", key=str(n)).outcome == "applied" for n in range(21))
        assert (switches.tick(), len(switches.history("s"))) == (0, 22)
        assert [one.id for one in switches.instances("up")] == ["s"]
        assert (switches.prune(0), switches.prune_history(0)) == (21, 22)
        switches.delete("s")


def url_of(server, driver="", options=""):
    return f"postgresql{driver}://stateward@/{server.fresh_database(options)}?host={server.folder}"


@pytest.mark.parametrize("driver", ["+psycopg2", "+psycopg_async", "+asyncpg"])
@pytest.mark.parametrize("on_step", [None, lambda connection, _: connection.scalar(sql.select(1))])
def test_the_applications_url_will_do(postgres_server, driver, on_step):
    more = "&ssl=prefer&prepared_statement_cache_size=0" * (driver == "+asyncpg")
    assert_works(url_of(postgres_server, driver) + more, on_step=on_step)


def test_a_missing_driver_is_named(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "psycopg2", None)
    with pytest.raises(StoreError, match=r"install psycopg2, or take `\+psycopg2` out"):
        Executor(SWITCH, f"postgresql+psycopg2:///db?host={tmp_path}")


def test_an_async_engine_is_refused_with_what_to_pass():
    engine = create_async_engine("sqlite+aiosqlite://")
    for store in (engine, engine.sync_engine):
        with pytest.raises(TypeError, match="pass its URL"):
            Executor(SWITCH, store)


def test_behind_pgbouncer_in_transaction_mode(postgres_server, require):
    require(postgres.pgbouncer(), "needs pgbouncer")
    with postgres_server.pooler(postgres_server.fresh_database()) as url:
        assert_works(url)
        assert_works(engine := sql.create_engine(url.replace(":", "+psycopg:", 1)))
        engine.dispose()


def test_tenants_have_their_own_tables(postgres_server):
    engine = sql.create_engine(url_of(postgres_server, "+psycopg"))
    names = ["north", 'South "50%?"; --']
    with engine.begin() as connection:
        for name in names:
            connection.execute(sql.schema.CreateSchema(name))
    north, south = (engine.execution_options(schema_translate_map={None: name}) for name in names)
    switches = Executor(SWITCH, north)
    switches.create("s")
    assert_works(south)
    with north.begin() as connection:
        assert switches.send("s", "flip", connection=connection).version == 1
    with south.begin() as connection, pytest.raises(ValueError, match="executor for each schema"):
        switches.get("s", connection=connection)
    found = [set(sql.inspect(engine).get_table_names(name)) for name in (None, *names)]
    assert found == [set(), set(stateward.metadata.tables), set(stateward.metadata.tables)]
    engine.dispose()


def test_sqlite_refuses_a_schema():
    engine = sql.create_engine("sqlite://").execution_options(schema_translate_map={None: "a"})
    with pytest.raises(StoreError, match="own file"):
        Executor(SWITCH, engine)


def test_text_that_the_encoding_lacks_is_a_store_error(postgres_server):
    latin = url_of(postgres_server, "+psycopg", "ENCODING 'LATIN1'")
    for number, store in enumerate([latin, engine := sql.create_engine(latin)]):
        with Executor(SWITCH, store) as switches:
            switches.create(number)
            with pytest.raises(StoreError, match="UTF8"):
                switches.send(number, "flip", reason="\U0001f600")
            assert switches.send(number, "flip", reason="café").version == 1
    engine.dispose()


def test_a_database_with_no_encoding(postgres_server):
    url = url_of(postgres_server, "+psycopg", "ENCODING 'SQL_ASCII'")
    with Executor(SWITCH, url) as switches:
        switches.create("s")
        switches.send("s", "flip", reason="\U0001f600")
        assert switches.history("s")[-1].reason == "\U0001f600"
    with pytest.raises(StoreError, match="UTF8"):
        Executor(SWITCH, sql.create_engine(url))


@pytest.mark.skipif(sys.version_info < (3, 12), reason="sqlite3 has `autocommit` from Python 3.12")
@pytest.mark.parametrize("on_step", [None, lambda connection, _: connection.scalar(sql.select(1))])
def test_sqlite_with_autocommit_off(tmp_path, on_step):
    engine = sql.create_engine(f"sqlite:///{tmp_path}/db", connect_args={"autocommit": False})
    assert_works(engine, on_step=on_step)
    switches = Executor(SWITCH, engine, on_step=on_step)
    for end, count in ((sql.Connection.rollback, 0), (sql.Connection.commit, 1)):
        with engine.connect() as connection:
            switches.create("s", connection=connection)
            end(connection)
        assert len(switches.instances()) == count
    engine.dispose()


def test_sqlite_whose_engine_begins_its_own_transactions(tmp_path):
    engine = sql.create_engine(f"sqlite:///{tmp_path}/db", connect_args={"isolation_level": None})
    sql.event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
    assert_works(engine, on_step=lambda connection, _: connection.scalar(sql.select(1)))
    switches = Executor(SWITCH, engine)
    with engine.connect() as connection:
        switches.create("s", connection=connection)
    assert switches.instances() == []
    engine.dispose()


def test_sqlite_in_memory_under_async():
    shared = {"poolclass": sql.StaticPool, "connect_args": {"check_same_thread": False}}
    for store in ("sqlite://", sql.create_engine("sqlite://", **shared)):
        assert asyncio.run(Executor(SWITCH, store).acreate("s")).state == "down"
    for options in ({}, {"poolclass": sql.StaticPool}):
        with pytest.raises(StoreError, match="check_same_thread"):
            asyncio.run(Executor(SWITCH, sql.create_engine("sqlite://", **options)).acreate("s"))


@pytest.mark.parametrize("maker", ["executor", "application"])
def test_alembic_finds_nothing_to_change(sql_store, make_engine, maker):
    engine = make_engine()
    if maker == "application":
        stateward.metadata.create_all(engine)
    assert_works(sql_store)
    with engine.connect() as connection:
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, stateward.metadata) == []
        assert "remove_table" in str(compare_metadata(context, sql.MetaData()))


async def coroutine(connection, moves):
    pass


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"lease": -1}, "more than 0"),
        ({"lease": 0}, "more than 0"),
        ({"lease": float("nan")}, "more than 0"),
        ({"lease": "5m"}, "number of seconds"),
        ({"clock": 5}, "method `now`"),
        ({"on_step": "keep"}, "must be a function"),
        ({"on_step": coroutine}, "plain function"),
        ({"actions": [print]}, "map names"),
        ({"store": 5}, "a store is"),
    ],
)
def test_a_bad_option_fails_at_once(options, says):
    with pytest.raises((TypeError, ValueError), match=says):
        Executor(SWITCH, **options)


@pytest.mark.parametrize(
    ("call", "says"),
    [
        (lambda e: e.create(None), "until it is flushed"),
        (lambda e: e.send(None, "flip"), "an id must be"),
        (lambda e: e.get(b"s"), "an id must be"),
        (lambda e: e.create("t", 5), "JSON"),
        (lambda e: e.create("t", state="upp"), "did you mean `up`"),
        (lambda e: e.create("t", state=5), "by its name"),
        (lambda e: e.create("t", state="up,down"), "cannot be active together"),
        (lambda e: e.create("t", entered_at=1.8e12), "milliseconds"),
        (lambda e: e.create("t", entered_at=datetime(2020, 1, 1)), "time zone"),  # noqa: DTZ001
        (lambda e: e.create("t", entered_at="today"), "POSIX"),
        (lambda e: e.prune(-1), "0 or more"),
        (lambda e: e.prune_history("30d"), "number of seconds"),
        (lambda e: e.instances(limit=0), "from 1"),
        (lambda e: e.instances("upp"), "did you mean `up`"),
    ],
)
def test_a_bad_argument_fails_at_once(call, says):
    switches = Executor(SWITCH)
    with pytest.raises((TypeError, ValueError), match=says):
        call(switches)
    assert switches.instances() == []
