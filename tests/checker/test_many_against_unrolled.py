"""`many: N`, against N machines and against the plain search."""

import math
import re

import pytest
from compiling import quick, seeded, small_enough, world_of
from crowds import crowd, spelled_out
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from replays import assert_replays
from test_commands import assert_same_moves
from test_searches import searches

from stateward.checker.check import explore
from stateward.checker.search.budget import Budget
from stateward.checker.search.direct import DirectSearch
from stateward.checker.search.symmetric import MembersMatterError, SymmetricSearch

fewer = settings(quick, max_examples=quick.max_examples // 5)
randoms = st.randoms(use_true_random=True)


def searched(kind, definition, *more):
    """The report of one search, which has no clocks and tries no further instances."""
    world = world_of(definition)
    (search := kind(world, Budget(), *more)).run(math.inf, 3000)
    if not search.complete:
        reject()
    return explore(world, Budget(), search)


def faults(report):
    found = ((f.code, f.machine or "", f.subject) for f in report.findings if f.severity != "note")
    return {tuple(re.sub(r"item\d", "item", part) for part in each) for each in found}


def with_a_trace(report):
    """Progress is left out, for it is judged with two more instances if one more may come."""
    traced = [
        f
        for f in report.findings
        if f.run and not f.waits and f.code not in ("cannot-finish", "waits-forever")
    ]
    return {
        each for each in faults(report) if each[0] in {f.code for f in traced} - {"rule-broken"}
    } | {("rule-broken", f.subject) for f in traced if "can be true" in f.message}


@seeded
@fewer
@given(randoms)
def test_instances_that_are_spawned_at_once_have_the_findings_of_as_many_machines(rng):
    definition = crowd(rng, "at once")
    many, several = (searched(DirectSearch, d) for d in (definition, spelled_out(definition)))
    assert faults(many) == faults(several)


@seeded
@fewer
@given(randoms)
def test_so_do_instances_that_are_made_on_demand(rng):
    definition = crowd(rng, "on demand")
    many, several = (searched(DirectSearch, d) for d in (definition, spelled_out(definition)))
    assert (many.states, with_a_trace(many)) == (several.states, with_a_trace(several))


@pytest.mark.parametrize("making", ["at once", "on demand", "in turn"])
@seeded
@fewer
@given(rng=randoms)
def test_symmetry_changes_no_finding_and_each_trace_replays(making, rng):
    definition = crowd(rng, making)
    plain = searched(DirectSearch, definition)
    for finding in (f for f in plain.findings if f.run):
        assert_replays(world_of(definition).spec, finding)
    followed = ["item"] * (making == "on demand" and rng.random() < 0.5)
    try:
        reduced = searched(SymmetricSearch, definition, followed)
    except MembersMatterError:
        return
    assert summary(reduced) == summary(plain)
    assert making == "in turn" or reduced.states == plain.states


def summary(report):
    return {f.identity: (f.states, len(f.trace)) for f in report.findings}


@pytest.mark.parametrize("making", ["on demand", "in turn"])
@seeded
@fewer
@given(rng=randoms)
def test_the_compiled_searches_agree(making, rng):
    reference, program = small_enough(crowd(rng, making))
    assert_same_moves(reference, program)
    assert [search.count for search in searches(program)] == [reference.count] * 3
