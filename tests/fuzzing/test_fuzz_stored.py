"""Planted races and crashes in code on a database, and the faults of django-payments."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec

import pytest
from implementations.stored import CORRECT, CRASHES, RACES, SKIP
from places import EXAMPLES, ROOT


def outcome(variant, request, examples):
    """The report, as JSON."""
    if variant.database == "sqlite":
        url = f"sqlite:///{request.getfixturevalue('tmp_path') / 'store.db'}"
    else:
        url = request.getfixturevalue("postgres_server").fresh()
    if variant.module == "django_orm":
        words = ["-m", "implementations.stored", str(variant), url, "1", str(examples)]
        return json.loads(subprocess.check_output([sys.executable, *words], cwd=ROOT / "tests"))
    return variant.fuzz(variant.target(url), 0, examples)


# A process for Django is slow to start, so two of its faults are left to the benchmark.
@pytest.mark.parametrize("variant", [*RACES[:-1], *CRASHES[:-1]], ids=str)
def test_a_planted_fault_is_caught_and_shrunk(variant, request):
    failure = outcome(variant, request, 120)["failure"]
    kind = "deadlock" if variant.bug == "locks_in_two_orders" else "race"
    assert failure["kind"] == (kind if variant in RACES else "recovery")
    assert len(failure["script"]) <= 4


@pytest.mark.parametrize("variant", CORRECT, ids=str)
def test_a_correct_version_passes(variant, request):
    report = outcome(variant, request, 1)
    assert report["failure"] is None
    assert report["notes"][0].endswith("at database statements")


@pytest.fixture
def payments(postgres_server, require, tmp_path):
    """Runs the how-to's command, and gives the messages of its failures."""
    require(find_spec("payments") and find_spec("stripe"), "needs django-payments[stripe]")
    schema = postgres_server.fresh().rpartition("%3D")[2]
    database = {"PGHOST": str(postgres_server.folder), "PGUSER": "stateward"}
    database |= {"PGDATABASE": "postgres", "PGOPTIONS": f"-csearch_path={schema}"}

    def fuzz(target, *more):
        words = ["fuzz", "payment.yaml", "--target", target, "--concurrent", "--crashes", *more]
        done = subprocess.run(
            [sys.executable, "-B", "-m", "stateward", *words, "--seed=1", "--format=json"],
            cwd=EXAMPLES / "django_payments",
            env=os.environ | database,
            capture_output=True,
            check=False,
        )
        return [failure["message"] for failure in json.loads(done.stdout)["failures"]]

    return fuzz


def test_the_faults_of_django_payments_are_found_and_its_repair_passes(payments):
    found = payments("adapter:Target", "--keep-going", "--skip", SKIP, "--examples=12")
    for parts in (
        ["`paid by stripe` in refunded the target is in confirmed"],
        ["`paid by stripe` in confirmed the target has captured_amount = 100.00"],
        ["`paid by stripe` in confirmed the target ran signal_confirmed"],
        ["at once", "ran stripe_refund, stripe_refund, but should run stripe_refund"],
        ["dies before `UPDATE", "ran stripe_refund, stripe_refund, but"],
    ):
        assert any(all(part in message for part in parts) for message in found), parts
    assert payments("repaired_adapter:Repaired", "--skip", SKIP, "--examples=4") == []


def test_the_adapter_is_as_short_as_the_how_to_says():
    folder = EXAMPLES / "django_payments"
    lines = len((folder / "adapter.py").read_text().splitlines())
    assert f"of {lines} lines" in (folder / "README.md").read_text()
