"""The executor. Its store is Django's connection, so the ORM is inside each step's transaction."""

import logging
from pathlib import Path

from django.db import connection
from django.db.models import F

import stateward

from .models import Item, Order

STOCK_CHANGE = {"reserved": -1, "expired": 1}
log = logging.getLogger("shop")


def in_stock(context: stateward.Context) -> bool:
    """The lock makes a second order for the item wait, and then see what this one has left."""
    items = Item.objects.select_for_update(of=["self"], no_key=True)
    return items.get(order=context.id).stock > 0


def keep_tables(connection: object, moves: list[stateward.HistoryRow]) -> None:
    for move in (move for move in moves if move.source != move.target):
        Order.objects.filter(id=move.instance_id).update(status=move.target)
        if change := STOCK_CHANGE.get(move.target):
            Item.objects.filter(order=move.instance_id).update(stock=F("stock") + change)


def perform(context: stateward.Context) -> None:
    """A stand-in for both actions. It may run twice, so pass its key on to whatever it calls."""
    log.warning("performing %s", context.idempotency_key)


orders = stateward.Executor(
    Path(__file__).parents[1] / "order.yaml",
    connection,
    guards={"in_stock": in_stock},
    actions={"send_receipt": perform, "refund": perform},
    on_step=keep_tables,
    run_actions=False,
)
