"""The two example shops on PostgreSQL, set up as their README says."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from places import EXAMPLES

import stateward

SHOPS = EXAMPLES / "shops"
TRIALS = Path(__file__).with_name("shop_trials.py")
SET_UP = {"fastapi": ["fastapi_shop.py"], "django": ["-m", "django", "migrate", "--run-syncdb"]}
EXECUTORS = {"fastapi": "fastapi_shop:orders", "django": "django_shop.lifecycle:orders"}


@pytest.fixture(params=["fastapi", "django"])
def shop(request):
    return request.param


@pytest.fixture
def python(shop, postgres_server):
    name = postgres_server.fresh_database()
    settings = {"PGHOST": str(postgres_server.folder), "PGUSER": "stateward", "PGDATABASE": name}
    if shop == "django":
        settings["DJANGO_SETTINGS_MODULE"] = "django_shop.settings"
    else:
        settings["SHOP_DATABASE"] = f"postgresql+psycopg:///{name}"

    def run(*arguments):
        command, environment = [sys.executable, *arguments], os.environ | settings
        done = subprocess.run(
            command, cwd=SHOPS, env=environment, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr[-3000:]
        return done.stderr

    run(*SET_UP[shop])
    return run


def test_the_definition_passes_the_check():
    report = stateward.check(SHOPS / "order.yaml")
    assert (report.ok, report.findings) == (True, ())


def test_a_resent_webhook_gets_one_receipt_from_the_worker(shop, python):
    assert "performing" not in python(TRIALS, shop, "one_sale")
    work = ("-m", "stateward", "worker", EXECUTORS[shop], "--once")
    assert python(*work).count("performing order:rug-1:1:send_receipt") == 1
    assert "performing" not in python(*work)


def test_of_two_orders_for_the_last_item_one_wins(shop, python):
    assert "Traceback" not in python(TRIALS, shop, "last_item")


def test_kills_at_seeded_points_leave_the_row_and_the_instance_in_agreement(shop, python):
    assert "Traceback" not in python(TRIALS, shop, "kills")


def test_djangos_connection_as_the_store_and_as_the_callers(sql_store):
    command = [sys.executable, TRIALS.with_name("django_trial.py"), sql_store]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-3000:]
