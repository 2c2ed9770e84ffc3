"""A step inside the application's own transaction."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import sqlalchemy as sql
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from stateward import Executor, FakeClock, Inbox, InstanceExistsError, PipelineExecutor, StoreError

ORDER = {
    "machine": "order",
    "initial": "new",
    "guards": ["in_stock"],
    "states": {
        "new": {
            "on": {"place": {"to": "placed", "when": "in_stock", "do": "mail"}},
            "after": {"1h": "lapsed"},
        },
        "placed": {},
        "lapsed": {},
    },
}


class Base(DeclarativeBase):
    pass


class Order(Base):
    __tablename__ = "orders"
    id: Mapped[str] = mapped_column(primary_key=True)
    status: Mapped[str] = mapped_column(default="")


STOCK = sql.Table("stock", Base.metadata, sql.Column("n", sql.Integer))


class Shop:
    def __init__(self, engine, store, **options):
        self.engine, self.mails, self.clock, self.then = engine, [], FakeClock(1), lambda _: None
        Base.metadata.create_all(engine)
        with engine.begin() as connection:
            connection.execute(STOCK.insert().values(n=1))
        options = {"guards": {"in_stock": self.in_stock}, "on_step": self.on_step, **options}
        actions = {"mail": lambda context: self.mails.append(context.id)}
        self.orders = Executor(ORDER, store, clock=self.clock, actions=actions, **options)

    def in_stock(self, context):
        return context.connection.scalar(sql.select(STOCK).with_for_update()) > 0

    def on_step(self, connection, moves):
        for move in moves:
            connection.execute(
                sql.update(Order).filter_by(id=move.instance_id).values(status=move.target)
            )
            if move.target == "placed":
                connection.execute(STOCK.update().values(n=STOCK.c.n - 1))
        self.then(connection)

    def add(self, id):
        with Session(self.engine) as session, session.begin():
            session.add(Order(id=id))
            self.orders.create(id, connection=session)

    def seen(self):
        """The rows, the instances and the stock."""
        with self.engine.connect() as connection:
            rows = dict(connection.execute(sql.select(Order.id, Order.status)).all())
            stock = connection.scalar(sql.select(STOCK))
        assert rows == {order.id: order.state for order in self.orders.instances()}
        return rows, stock


@pytest.fixture(params=["url", "engine"])
def shop(request, sql_store, make_engine):
    engine = make_engine()
    made = Shop(engine, engine if request.param == "engine" else sql_store)
    with made.orders:
        yield made


@pytest.mark.parametrize("opened", [sql.Engine.connect, Session])
def test_a_step_is_rolled_back_or_committed_with_the_caller_and_acts_only_then(shop, opened):
    shop.add("1")
    for end, expected in (("rollback", ({"1": "new"}, 1)), ("commit", ({"1": "placed"}, 0))):
        with opened(shop.engine) as connection:
            result = shop.orders.send("1", "place", key="k", connection=connection)
            assert (result.outcome, result.replayed) == ("applied", False)
            assert shop.orders.get("1", connection=connection).state == "placed"
            assert len(shop.orders.history("1", connection=connection)) == 2
            assert shop.orders.get("1").state == "new"
            getattr(connection, end)()
        assert (shop.seen(), shop.mails) == (expected, [])
    assert (shop.orders.tick(), shop.mails) == (1, ["1"])


def test_without_hooks_a_first_statement_is_still_part_of_the_transaction(sql_store, make_engine):
    spec = {"machine": "m", "initial": "a", "states": {"a": {"on": {"go": "b"}}, "b": {}}}
    with Executor(spec, sql_store) as executor, make_engine().connect() as connection:
        executor.create("old")
        executor.create("new", connection=connection)
        with pytest.raises(InstanceExistsError):
            executor.create("old", connection=connection)
        executor.delete("old", connection=connection)
        assert [one.id for one in executor.instances("a", connection=connection)] == ["new"]
        connection.rollback()
        assert [one.id for one in executor.instances()] == ["old"]


def test_an_error_in_on_step_undoes_the_step_and_not_the_callers_work(shop):
    shop.add("1")
    with Session(shop.engine) as session, session.begin():
        session.add(Order(id="2"))
        shop.orders.create("2", connection=session)
        shop.then = lambda connection: connection.execute(sql.insert(Order).values(id="1"))
        with pytest.raises(sql.exc.IntegrityError):
            shop.orders.send("1", "place", connection=session)
    with pytest.raises(sql.exc.IntegrityError):
        shop.orders.send("1", "place")
    assert (shop.seen(), shop.orders.pending()) == (({"1": "new", "2": "new"}, 1), [])


def test_a_step_that_on_step_has_spoilt_is_not_answered_as_applied(shop):
    def swallow(connection):
        with suppress(sql.exc.DBAPIError):
            connection.exec_driver_sql("SELECT nothing")

    shop.add("1")
    ways = [sql.Connection.rollback]
    if shop.engine.name == "postgresql":  # in SQLite a failed statement spoils nothing
        ways.append(swallow)
    for way in ways:
        shop.then = way
        with pytest.raises(StoreError, match=r"rolled the step back|do not catch"):
            shop.orders.send("1", "place")
        assert (shop.seen(), shop.mails) == (({"1": "new"}, 1), [])


def test_on_step_follows_deadlines_and_one_that_raises_holds_up_no_other(shop):
    for id in "123":
        shop.add(id)
    errors = [ZeroDivisionError()]

    def fail_once(connection):
        if errors:
            raise errors.pop()

    shop.then = fail_once
    shop.clock.advance(3600)
    assert shop.orders.tick() == 2
    assert shop.seen()[0] == {"1": "new", "2": "lapsed", "3": "lapsed"}
    assert shop.orders.get("1").state == shop.seen()[0]["1"] == "lapsed"


def test_a_call_from_on_step_joins_its_transaction(shop):
    def place_another(connection):
        shop.then = lambda _: None
        assert shop.orders.get("1").state == "placed"
        Session(connection).execute(sql.insert(Order).values(id="2"))
        shop.orders.create("2", connection=connection)
        assert shop.orders.send("2", "place").outcome == "refused"

    shop.add("1")
    shop.then = place_another
    assert shop.orders.send("1", "place").ok
    assert (shop.seen(), shop.mails) == (({"1": "placed", "2": "new"}, 0), ["1"])


@pytest.mark.parametrize("joined", [False, True])
def test_of_orders_for_the_last_item_one_wins(shop, joined):
    together = threading.Barrier(4, timeout=60)

    def place(id):
        together.wait()
        if not joined:
            return shop.orders.send(id, "place").outcome
        with shop.engine.begin() as connection:
            return shop.orders.send(id, "place", connection=connection).outcome

    with ThreadPoolExecutor(4) as threads:
        for number in range(10):
            for id in (ids := [f"{number}{letter}" for letter in "abcd"]):
                shop.add(id)
            assert sorted(threads.map(place, ids)) == ["applied", *["refused"] * 3]
            with shop.engine.begin() as connection:
                assert connection.execute(STOCK.update().filter_by(n=0).values(n=1)).rowcount


def test_a_deadlock_in_on_step_is_tried_again(postgres_server):
    engine = sql.create_engine(postgres_server.fresh().replace(":", "+psycopg:", 1))
    shop, together, met = Shop(engine, engine), threading.Barrier(2, timeout=60), set()

    def cross(connection, moves):
        (id,) = {move.instance_id for move in moves}
        connection.exec_driver_sql("SET LOCAL deadlock_timeout = 20")
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({id})")
        if id not in met:
            met.add(id)
            together.wait()
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock(3 - {id})")

    orders = Executor(ORDER, engine, guards={"in_stock": bool}, on_step=cross)
    with ThreadPoolExecutor(2) as threads:
        assert [order.state for order in threads.map(orders.create, "12")] == ["new", "new"]
    assert len(shop.orders.instances()) == 2
    engine.dispose()


@pytest.fixture(params=["aiosqlite", "psycopg", "asyncpg"])
def urls(request, tmp_path):
    """For a synchronous engine and an async one."""
    if request.param == "aiosqlite":
        return f"sqlite:///{tmp_path}/db", f"sqlite+aiosqlite:///{tmp_path}/db"
    server = request.getfixturevalue("postgres_server")
    rest = f"://stateward@/{server.fresh_database()}?host={server.folder}"
    return f"postgresql+psycopg{rest}", f"postgresql+{request.param}{rest}"


@pytest.mark.parametrize("opened", [lambda engine: engine.connect(), AsyncSession])
@pytest.mark.parametrize("hooks", ["plain", "async guard", "none"])
def test_an_async_connection_or_session(urls, opened, hooks):
    async def in_stock(context):
        return await context.connection.scalar(sql.select(STOCK).with_for_update()) > 0

    async def main():
        engine = create_async_engine(urls[1])
        for end, state in (("rollback", []), ("commit", ["placed"])):
            async with opened(engine) as connection:
                await connection.execute(sql.insert(Order).values(id="1"))
                await orders.acreate("1", connection=connection)
                assert (await orders.asend("1", "place", key="k", connection=connection)).ok
                assert (await orders.aget("1", connection=connection)).state == "placed"
                assert len(await orders.ahistory("1", connection=connection)) == 2
                with pytest.raises(TypeError, match="asend"):
                    orders.get("1", connection=connection)
                await getattr(connection, end)()
            assert ([order.state for order in orders.instances()], shop.mails) == (state, [])
        assert (await orders.atick(), shop.mails) == (1, ["1"])
        await engine.dispose()

    options = {
        "async guard": {"guards": {"in_stock": in_stock}},
        "none": {"guards": {"in_stock": bool}, "on_step": None},
    }
    shop = Shop(sql.create_engine(urls[0]), urls[1], **options.get(hooks, {}))
    with shop.orders as orders:
        asyncio.run(main())
        assert hooks == "none" or shop.seen() == ({"1": "placed"}, 0)
    shop.engine.dispose()


def test_what_cannot_be_joined_is_refused(shop, make_engine):
    with make_engine(isolation_level="AUTOCOMMIT").connect() as connection:
        with pytest.raises(ValueError, match="autocommit"):
            shop.orders.create("1", connection=connection)
        with pytest.raises(ValueError, match="in memory"):
            Executor(ORDER, guards={"in_stock": bool}).create("1", connection=connection)
        with pytest.raises(TypeError, match="plain method"):
            asyncio.run(shop.orders.acreate("1", connection=connection))
    with pytest.raises(TypeError, match="not Engine"):
        shop.orders.create("1", connection=shop.engine)
    refusal = pytest.raises((ValueError, StoreError), match=r"same database|is to sqlite")
    with sql.create_engine("sqlite://").connect() as elsewhere, refusal:
        shop.orders.get("1", connection=elsewhere)
    assert shop.seen() == ({}, 1)


def test_in_memory_on_step_has_no_connection_and_may_still_refuse():
    seen = []

    def on_step(connection, moves):
        seen.append((connection, [(move.instance_id, move.target) for move in moves]))
        return len(seen) == 2 and 1 / 0

    orders = Executor(ORDER, guards={"in_stock": lambda c: c.connection is None}, on_step=on_step)
    orders.create("1")
    with pytest.raises(ZeroDivisionError):
        orders.send("1", "place")
    assert orders.send("1", "place").outcome == "applied"
    assert seen == [(None, [("1", "new")]), *[(None, [("1", "placed")])] * 2]


def test_a_pipeline_starts_and_goes_on_with_the_callers_commit(sql_store, make_engine):
    steps, ran, states = [{"function": "ask", "actor": "human"}, "work"], [], []
    with (
        PipelineExecutor(
            {"pipeline": "p", "stages": [{"steps": steps}]},
            sql_store,
            functions={"work": lambda step: ran.append(step.run_id)},
            workers={"human": Inbox()},
            on_step=lambda connection, moves: states.append(moves[-1].target),
        ) as runs,
        make_engine().connect() as connection,
    ):
        for end in (connection.rollback, connection.commit):
            assert runs.start("r", connection=connection).steps == {}
            end()
        runs.tick()
        (task,) = runs.tasks()
        assert runs.rollback("r", connection=connection).state == "compensating"
        connection.rollback()
        assert runs.complete(task.id, connection=connection) and ran == []
        connection.commit()
        assert (runs.tick(), ran, runs.get("r").state) == (1, ["r"], states[-1])
        assert states[-1] == "completed"
