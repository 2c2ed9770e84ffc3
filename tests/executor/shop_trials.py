"""Puts one of the example shops through its paces: `shop_trials.py SHOP TRIAL`.

It is a program of its own, since Django can be set up only once in a process. Every use of the shop
is in a forked child, and this process only reads the database.
"""

import asyncio
import importlib
import itertools
import multiprocessing
import os
import random
import signal
import sys
import threading
import time
from pathlib import Path

import psycopg

import stateward
from stateward.executor.clock import SystemClock

FORK = multiprocessing.get_context("fork")
KILLS, STOCK = 200, 1000
WATCHED = (str(Path(stateward.__file__).parent / "executor"), str(Path.cwd()))


class FastApiShop:
    def __init__(self):
        import httpx

        self._httpx, self._shop = httpx, importlib.import_module("fastapi_shop")
        self.orders, self._runner = self._shop.orders, asyncio.Runner()

    def call(self, method, path, **body):
        async def request():
            transport = self._httpx.ASGITransport(self._shop.app)
            async with self._httpx.AsyncClient(transport=transport) as client:
                return await client.request(method, f"http://localhost{path}", json=body)

        return self._runner.run(request()).raise_for_status().json()["status"]


class DjangoShop:
    def __init__(self):
        import django
        from django.test import Client

        django.setup()
        importlib.import_module("django_shop.views")
        self.orders = importlib.import_module("django_shop.lifecycle").orders
        self._client = Client(SERVER_NAME="localhost")

    def call(self, method, path, **body):
        return getattr(self._client, method.lower())(path, body, "application/json").json()[
            "status"
        ]


def in_children(work, count=1):
    children = [FORK.Process(target=work, args=[number]) for number in range(count)]
    for child in children:
        child.start()
    for child in children:
        child.join(120)
    return [child.exitcode for child in children]


def rows(statement):
    with psycopg.connect() as connection:
        return connection.execute(statement).fetchall()


def assert_in_agreement(item, stock):
    own = dict(rows(f"SELECT id, status FROM orders WHERE item_id = '{item}'"))
    instances = dict(rows(f"SELECT id, state FROM stateward_instances WHERE id LIKE '{item}-%'"))
    assert own == instances
    taken = sum(status in ("reserved", "confirmed") for status in own.values())
    assert rows(f"SELECT stock FROM items WHERE id = '{item}'") == [(stock - taken,)]
    return own


def live(shop, number):
    """Safe to repeat. An odd order expires, and is paid too late."""
    id = f"lamp-{number}"
    shop.call("PUT", f"/orders/{id}", item="lamp")
    if number % 2:
        SystemClock.now = staticmethod(lambda: time.time() + 3600)
        shop.orders.tick(run_actions=True)
    shop.call("POST", "/webhooks/paid", event_id=f"P-{number}", order=id)
    shop.orders.tick(run_actions=True)


def watching(at_each_point):
    """A point is each call and return in the executor or the shop."""

    def watch(frame, event, argument):
        if event in ("call", "return") and frame.f_code.co_filename.startswith(WATCHED):
            at_each_point()

    threading.setprofile(watch)
    sys.setprofile(watch)


def kills(shop):
    rows(f"INSERT INTO items VALUES ('lamp', {STOCK}) RETURNING 1")
    points = FORK.Array("i", 2)

    def count(number):
        watching(lambda: points.__setitem__(number, points[number] + 1))
        live(shop, number)

    assert [*in_children(lambda _: count(0)), *in_children(lambda _: count(1))] == [0, 0]
    chance, seen, killed = random.Random(1), set(), 0
    for number in itertools.count(2):
        last, passed = chance.randrange(points[number % 2]), itertools.count()

        def die(_, number=number, last=last, passed=passed):
            watching(lambda: next(passed) == last and os.kill(os.getpid(), signal.SIGKILL))
            live(shop, number)

        (status,) = in_children(die)
        assert status in (0, -signal.SIGKILL)
        seen.add(assert_in_agreement("lamp", STOCK).get(f"lamp-{number}"))
        assert in_children(lambda _, number=number: live(shop, number)) == [0]
        if (killed := killed + bool(status)) == KILLS:
            break
    assert seen == {None, "reserved", "confirmed", "expired"}
    ends = {f"lamp-{n}": "expired" if n % 2 else "confirmed" for n in range(number + 1)}
    assert assert_in_agreement("lamp", STOCK) == ends
    assert rows("SELECT sum(pending) FROM stateward_instances") == [(0,)]


def last_item(shop):
    items, together = [f"vase{number}" for number in range(10)], FORK.Barrier(2, timeout=60)
    for item in items:
        rows(f"INSERT INTO items VALUES ('{item}', 1) RETURNING 1")

    def buy(buyer):
        for item in items:
            together.wait()
            shop.call("PUT", f"/orders/{item}-{buyer}", item=item)

    assert in_children(buy, 2) == [0, 0]
    for item in items:
        assert sorted(assert_in_agreement(item, 1).values()) == ["reserved", "sold_out"]


def one_sale(shop):
    """It leaves the receipt to a worker."""
    rows("INSERT INTO items VALUES ('rug', 1) RETURNING 1")

    def buy(_):
        for _ in range(2):
            assert shop.call("PUT", "/orders/rug-1", item="rug") == "reserved"
        for _ in range(2):
            assert shop.call("POST", "/webhooks/paid", event_id="P", order="rug-1") == "confirmed"

    assert in_children(buy) == [0]
    assert assert_in_agreement("rug", 1) == {"rug-1": "confirmed"}


if __name__ == "__main__":
    sys.path.insert(0, "")
    shops = {"fastapi": FastApiShop, "django": DjangoShop}
    {"kills": kills, "last_item": last_item, "one_sale": one_sale}[sys.argv[2]](
        shops[sys.argv[1]]()
    )
