"""A shop on FastAPI and SQLAlchemy, whose `orders` table an executor keeps. See README.md."""

import logging
import os
from pathlib import Path
from typing import Annotated

import sqlalchemy as sql
from fastapi import Body, FastAPI, HTTPException, Response
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import async_sessionmaker, create_async_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

import stateward

URL = os.environ["SHOP_DATABASE"]
STOCK_CHANGE = {"reserved": -1, "expired": 1}
log = logging.getLogger("shop")


class Base(DeclarativeBase):
    pass


class Item(Base):
    __tablename__ = "items"
    id: Mapped[str] = mapped_column(primary_key=True)
    stock: Mapped[int]


class Order(Base):
    __tablename__ = "orders"
    id: Mapped[str] = mapped_column(primary_key=True)
    item_id: Mapped[str]
    status: Mapped[str] = mapped_column(default="")


def item_of(order_id: str) -> sql.ColumnElement[bool]:
    return Item.id == sql.select(Order.item_id).filter_by(id=order_id).scalar_subquery()


def in_stock(context: stateward.Context) -> bool:
    """The lock makes a second order for the item wait, and then see what this one has left."""
    query = sql.select(Item.stock).where(item_of(context.id)).with_for_update()
    return bool(context.connection.scalar(query))


def keep_tables(connection: sql.Connection, moves: list[stateward.HistoryRow]) -> None:
    for move in (move for move in moves if move.source != move.target):
        connection.execute(
            sql.update(Order).filter_by(id=move.instance_id).values(status=move.target)
        )
        if change := STOCK_CHANGE.get(move.target):
            items = sql.update(Item).where(item_of(move.instance_id))
            connection.execute(items.values(stock=Item.stock + change))


def perform(context: stateward.Context) -> None:
    """A stand-in for both actions. It may run twice, so pass its key on to whatever it calls."""
    log.warning("performing %s", context.idempotency_key)


orders = stateward.Executor(
    Path(__file__).with_name("order.yaml"),
    URL,
    guards={"in_stock": in_stock},
    actions={"send_receipt": perform, "refund": perform},
    on_step=keep_tables,
    run_actions=False,
)
sessions = async_sessionmaker(create_async_engine(URL))
app = FastAPI(title="Shop")


@app.put("/orders/{id}")
async def place(id: str, item: Annotated[str, Body(embed=True)]) -> dict[str, str]:
    """The client chooses the id, so a resend finds the order that the first copy made."""
    async with sessions.begin() as session:
        row = insert(Order).values(id=id, item_id=item).on_conflict_do_nothing()
        if await session.scalar(row.returning(Order.id)) is None:
            return {"status": (await orders.aget(id, connection=session)).state}
        return {"status": (await orders.acreate(id, connection=session)).state}


@app.post("/webhooks/paid")
async def paid(
    event_id: Annotated[str, Body()], order: Annotated[str, Body()], response: Response
) -> dict[str, str]:
    """A real one checks the provider's signature first."""
    try:
        async with sessions.begin() as session:
            result = await orders.asend(
                order, "paid", by="provider", key=event_id, connection=session
            )
    except stateward.UnknownInstanceError:
        raise HTTPException(404, "there is no such order") from None
    response.status_code = result.http_status
    return {"status": result.state}


if __name__ == "__main__":
    Base.metadata.create_all(sql.create_engine(URL))
