"""The solver's verdicts, against those of trying every value."""

from itertools import product
from random import Random
from unittest.mock import patch

import pytest
from compiling import quick, seeded
from hypothesis import given
from hypothesis import strategies as st
from replays import assert_replays

import stateward
from stateward.checker.check import explore
from stateward.checker.search.budget import Budget
from stateward.checker.world.world import World
from stateward.spec.semantics.instance import Charts, Instance
from stateward.spec.semantics.requests import Request

GUARDS = (
    "x + event.n <= limit", "event.n <= x", "y + event.n <= x", "event.n <= limit", "x == y",
    "event.n == limit - x", "x < limit", "2 * event.n > x", "event.n % 2 == 0", "x - y >= event.n",
)  # fmt: skip
SETS = (
    {"x": "x + event.n"}, {"y": "y + event.n"}, {"x": "x - event.n"}, {"x": "limit"}, {"y": "x"},
    {"y": "x // 2"}, {"x": "event.n"}, {"x": 0, "y": 0}, {"x": "x - event.n", "y": "y + event.n"},
)  # fmt: skip
CLAIMS = ("x <= limit", "y <= x", "y <= limit", "x + y <= limit", "not end or x == y", "x != 3")
PROGRESS = {"cannot-finish", "waits-forever", "rule-broken settles"}


def definition(rng, most, faults=()):
    def move(targets):
        parts = {"to": rng.choice(targets), "when": rng.choice(GUARDS), "set": rng.choice(SETS)}
        return {key: part for key, part in parts.items() if rng.random() < 0.8} or "end"

    def state(*targets):
        return {"on": {event: move(targets) for event in rng.sample(["put", "take"], 2)}}

    event = {"by": "bank", "with": {"n": {"range": [1, most]}}}
    return {
        "machine": "m",
        "initial": "one",
        "actors": {"bank": {"delivery": [fault for fault in faults if rng.random() < 0.3]}},
        "data": {
            "limit": {"range": [1, most]},
            "x": {"range": [0, most], "initial": 0},
            "y": {"range": [0, most], "initial": 0},
        },
        "events": {"put": event, "take": event | {"fact": rng.random() < 0.2}},
        "states": {
            "one": state("one", "two"),
            "two": state("one", "two", "end"),
            "end": {"final": True},
        },
        "rules": {claim: {"always": claim} for claim in rng.sample(CLAIMS, 2)},
    }


def checked(spec):
    budget = Budget()
    return explore(World(spec, frozenset(), 2), budget), budget.ticks


def by_the_solver(spec):
    """As if no range were small."""
    with patch.multiple("stateward.checker.world.values", NARROW=1, NARROW_IN_SUMS=1):
        return checked(spec)[0]


def faults_in(report):
    return {f.identity for f in report.findings if f.severity != "note"}


def broken_on_the_executor(spec, most):
    charts, todo, seen, broken = Charts(spec), [], set(), set()
    for limit in range(1, most + 1):
        (instance := Instance(charts, {}, None)).create({"limit": limit}, 0.0)
        todo.append(instance)
    for instance in todo:
        if (state := instance.machines["m"].state) in seen:
            continue
        seen.add(state)
        names = instance.data() | {"end": "end" in instance.states()}
        broken |= {rule.name for rule in spec.rules if not eval(rule.name, names)}
        for event, n in product(("put", "take"), range(1, most + 1)):
            todo.append(onward := Instance(charts, instance.machines, None))
            onward.handle(Request(event, "bank", {"n": n}), 0.0)
    return broken


@seeded
@quick
@given(st.randoms(use_true_random=True))
def test_the_solver_breaks_just_the_rules_that_the_executor_can(rng):
    spec = stateward.load(definition(rng, 5))
    report = by_the_solver(spec)
    broken = [finding for finding in report.findings if finding.code == "rule-broken"]
    assert report.complete, report.stopped
    assert {finding.subject for finding in broken} == broken_on_the_executor(spec, 5)
    for finding in broken:
        assert_replays(spec, finding)


@seeded
@quick
@given(st.randoms(use_true_random=True))
def test_with_faults_it_finds_what_every_value_does_or_says_that_it_may_not(rng):
    spec = stateward.load(definition(rng, 4, ("twice", "late", "lost")))
    report, expected = by_the_solver(spec), faults_in(checked(spec)[0])
    assert faults_in(report) <= expected
    if report.complete:
        missed = {code for code, *_ in expected - faults_in(report)}
        assert missed <= (PROGRESS if report.approximate else set())
    for finding in (f for f in report.findings if f.run):
        assert_replays(spec, finding)


@pytest.mark.parametrize("seed", range(6))
def test_wider_ranges_change_neither_the_verdict_nor_the_work(seed):
    specs = (stateward.load(definition(Random(seed), most)) for most in (10**3, 10**12))
    (narrow, work), (wide, more) = map(checked, specs)
    assert (faults_in(narrow), narrow.states) == (faults_in(wide), wide.states)
    assert more < 1.5 * work
