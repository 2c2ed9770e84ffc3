"""Limits hold in every phase of a check, and running out of memory is no crash and no pass."""

import json
import subprocess
import sys
from itertools import count
from pathlib import Path

import families
import make_model
import pytest
from compiling import world_of

import stateward
from stateward.checker.check import explore
from stateward.checker.examined import INTERRUPTED
from stateward.checker.search.budget import Budget


def failing(events):
    """One step whose 19 actions may each fail, and report that by one of so many events."""
    actions = {f"a{n}": {"on_error": f"failed{n % events}"} for n in range(19)}
    ignored = [f"failed{n}" for n in range(events)]
    states = {
        "a": {"on": {"go": {"to": "b", "do": [*actions]}}},
        "b": {"final": True, "ignore": ignored},
    }
    return {"machine": "m", "initial": "a", "actions": actions, "states": states}


def rings(size):
    ring = {f"s{n}": {"on": {f"e{n}": f"s{(n + 1) % 6}"}} for n in range(6)}
    return {
        "system": "rings",
        "machines": {f"m{n}": {"initial": "s0", "states": ring} for n in range(size)},
    }


def test_failures_that_are_reported_alike_are_not_told_apart():
    report = stateward.check(failing(1))
    assert (report.ok, report.states) == (True, 21)


@pytest.fixture
def clock(monkeypatch):
    """A millisecond passes whenever the check looks at the time. This gives how many have."""
    looks = count()
    monkeypatch.setattr("stateward.checker.search.budget.monotonic", lambda: next(looks) / 1000)
    return lambda: next(looks)


@pytest.mark.parametrize(
    ("source", "timeout"),
    [
        (failing(19), 0.2),  # within one step
        (Path(__file__).with_name("endless-floats.yaml"), 3),  # in the findings, after the stop
        (make_model.chain(8), 1.2),  # while compiling
        (make_model.chain(8), 4),  # on decision diagrams
    ],
)
def test_a_time_limit_ends_the_check_soon_after(source, timeout, clock):
    report = stateward.check(source, timeout=timeout)
    assert (report.complete, report.stopped) == (
        False,
        f"the time limit of {timeout} s was reached",
    )
    assert clock() < 1000 * (timeout + 0.6)


@pytest.mark.parametrize("definition", [make_model.saga(3), families.subscription(12)])
def test_an_interrupt_at_any_time_leaves_only_true_findings(definition):
    def run(ticks):
        def progress(states):
            if next(left) == ticks:
                raise KeyboardInterrupt

        left = count()
        return explore(world_of(definition), Budget(progress=progress)), next(left)

    whole, ticks = run(-1)
    true = {(finding.code, finding.subject) for finding in whole.findings}
    for stop in (0, *(ticks * share // 6 for share in range(1, 6)), ticks - 1):
        report, _ = run(stop)
        assert (report.complete, report.stopped) == (False, INTERRUPTED)
        assert {(finding.code, finding.subject) for finding in report.findings} <= true


@pytest.mark.parametrize("family", [make_model.chain(5), make_model.counter(300)])
def test_a_limit_on_states_holds_in_the_compiled_searches(family):
    report = stateward.check(family, max_states=50_000)
    assert (report.states, report.stopped) == (50_000, "the limit of 50,000 states was reached")


def test_a_space_beyond_the_memory_is_incomplete(monkeypatch):
    for module in ("explicit.search", "symbolic.search"):
        monkeypatch.setattr(f"stateward.checker.search.{module}.memory_allowance", lambda: 10**7)
    report = stateward.check(rings(12))
    assert (report.complete, "memory" in report.stopped) == (False, True)
    assert 10**5 < report.states < 10**6


@pytest.mark.parametrize(("kilobytes", "status"), [(2_000_000, 0), (400_000, 3)])
def test_a_small_address_space_gives_a_result(kilobytes, status, tmp_path, require):
    require(sys.platform == "linux", "needs `ulimit -v`")
    (path := tmp_path / "rings.json").write_text(json.dumps(rings(12)))
    script = f'ulimit -v {kilobytes}; exec "$0" -m stateward check "$1"'
    done = subprocess.run(
        ["sh", "-c", script, sys.executable, path], capture_output=True, check=False
    )
    assert (done.returncode, done.stderr) == (status, b"")
