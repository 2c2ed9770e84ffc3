"""Every search finds what the reference search finds, and its traces are real."""

import math
import random
import subprocess
import sys

import families
import make_model
import pytest
from compiling import compiled, quick, seeded, small_enough, world_of
from definitions import Nested, Numeric, Promises, Regions, definitions
from hypothesis import given, reject
from hypothesis import strategies as st
from places import CASES, EXAMPLES, definitions_in
from reference_search import ReferenceSearch
from replays import assert_replays

import stateward
from stateward.checker.check import explore
from stateward.checker.search.budget import Budget
from stateward.checker.search.direct import DirectSearch
from stateward.checker.search.explicit.search import ExplicitSearch
from stateward.checker.search.rival import ExplicitRival, OvertakenError
from stateward.checker.search.symbolic.order import machine_order
from stateward.checker.search.symbolic.search import SymbolicSearch


def searches(program):
    direct, explicit = DirectSearch(program.world, Budget()), ExplicitSearch(program, Budget())
    direct.run(math.inf, math.inf)
    explicit.run(math.inf)
    return direct, explicit, SymbolicSearch(program, Budget())


def summary(report):
    findings = {(f.code, f.machine, f.subject): (f.states, len(f.trace)) for f in report.findings}
    return report.states, report.complete, report.bounded, report.approximate, findings


def lacks_a_clock(report):
    """Of two equally short runs, a clock may allow only one. `check` then searches with clocks."""
    return "no clock allows" in (report.stopped or "")


def assert_all_agree(reference, program, replay=True):
    world = program.world
    expected = explore(world, Budget(), reference)
    for search in searches(program):
        report = explore(world, Budget(), search)
        if lacks_a_clock(report) != lacks_a_clock(expected):
            reject()
        assert summary(report) == summary(expected), type(search).__name__
        for finding in report.findings:
            if replay and finding.run and finding.run.script:
                assert_replays(world.spec, finding)


@pytest.mark.parametrize("kind", [None, Nested, Numeric, Regions, Promises])
@seeded
@quick
@given(data=st.data())
def test_all_find_the_same_with_equally_long_traces(kind, data):
    assert_all_agree(*small_enough(data.draw(definitions(kind))), replay=kind in (None, Promises))


def test_every_case_gives_the_same_in_all():
    for path in definitions_in(CASES):
        world = world_of(path)
        assert_all_agree(ReferenceSearch(world), compiled(world))


@pytest.mark.parametrize("sign", ["==", "!=", "<", "<=", ">", ">="])
@pytest.mark.parametrize(
    "sides",
    ["n {} 5", "n + m {} 7", "2 * n - m {} n + 3", "n * m {} -4", "(n + 3) // 2 {} (m + 3) % 3"],
)
def test_arithmetic_holds_exactly_up_to_the_bound_of_its_guard(sign, sides):
    data = {name: {"range": [-3, 6]} for name in "nm"}
    moves = {"test": {"to": "end", "when": sides.format(sign), "set": {"n": "m", "m": "n"}}}
    definition = {
        "machine": "m",
        "initial": "s",
        "data": data,
        "states": {"s": {"on": moves}, "end": {}},
    }
    pairs = [{"n": n, "m": m} for n in range(-3, 7) for m in range(-3, 7)]
    passing = sum(eval(sides.format(sign), pair) for pair in pairs)
    assert [search.count for search in searches(compiled(world_of(definition)))] == [
        100 + passing
    ] * 3


def test_edges_that_are_not_kept_are_worked_out_again(monkeypatch):
    world = world_of(make_model.saga(2))
    expected = summary(explore(world, Budget(), ReferenceSearch(world, 10**4)))
    monkeypatch.setattr("stateward.checker.search.explicit.search._EDGE_SHARE", 10**-6)
    search = ExplicitSearch(compiled(world), Budget())
    search.run(math.inf)
    assert 0 < search._kernel["stored"] < search.count / 2
    assert summary(explore(world, Budget(), search)) == expected


@pytest.mark.parametrize(("rule", "off"), [("_STATES_A_NODE", 0), ("_PATTERNLESS", math.inf)])
def test_the_explicit_search_overtakes_diagrams_that_find_no_pattern(monkeypatch, rule, off):
    monkeypatch.setattr(f"stateward.checker.search.rival.{rule}", off)  # the other does it alone
    program = compiled(world_of(make_model.scramble(8)))
    rival = ExplicitRival(program, budget := Budget())
    with pytest.raises(OvertakenError):
        SymbolicSearch(program, budget, rival)
    assert (rival.search.complete, rival.search.count) == (True, 256 * (9 * 8 + 1))


def test_a_world_that_cannot_be_compiled_is_searched_directly(monkeypatch):
    expected = summary(stateward.check(make_model.counter(40)))
    monkeypatch.setattr("stateward.checker.commands.compiler.MAX_COMMANDS", 3)
    assert summary(stateward.check(make_model.counter(40))) == expected


def test_the_direct_search_overtakes_a_compiler_that_multiplies_regions():
    """All 20 regions answer `tick`, each in three ways, but they keep in step."""
    ring = {f"s{n}": {"on": {"tick": f"s{(n + 1) % 3}"}, "entry": {"raise": "x"}} for n in range(3)}
    regions = {f"r{n}": {"states": ring} for n in range(20)}
    count = {"count": {"when": "n < 400", "set": {"n": "n + 1"}}}
    data = {"n": {"range": [0, 400], "initial": 0}}
    states = {"all": {"parallel": True, "states": regions, "on": count, "ignore": "x"}}
    report = stateward.check({"machine": "m", "initial": "all", "data": data, "states": states})
    assert (report.complete, report.states) == (True, 3 * 401)


@pytest.mark.parametrize(("family", "size"), [("chain", 6), ("saga", 4)])
def test_the_order_of_bits_does_not_depend_on_the_order_in_the_file(family, size):
    def order(definition):
        return [process.name for process in machine_order(world_of(definition))]

    definition = getattr(make_model, family)(size)
    shuffled = random.Random(1).sample(list(definition["machines"].items()), size)
    machines = dict(shuffled) | definition["machines"]
    assert order(definition | {"machines": machines}) == order(definition)


@pytest.mark.parametrize(
    ("family", "size", "states"),
    [
        (make_model.chain, 5, 1_757_298),
        (make_model.saga, 5, 35_128_063),
        (make_model.busy, 4, 52_496_740),
        (make_model.wide, 300, 300),
        (make_model.counter, 300, 3 * 301 * 302 // 2 - 1),
        (families.twophase, 3, 288),
        (families.twophase, 5, 8_832),
        (families.twophase, 7, 296_448),
        (families.regions, 30, 4**30 + 2),
        (families.lease, 4, 1_386_597),
        (families.wallet, 60, 3_789_834),
    ],
)
def test_large_spaces_have_the_size_that_others_have_found(family, size, states):
    report = stateward.check(family(size))
    assert (report.complete, report.states) == (True, states)


def test_a_small_file_loads_neither_the_compiler_nor_its_searches():
    program = "import stateward, sys; assert stateward.check(sys.argv[1]).ok; print(*sys.modules)"
    command = [sys.executable, "-c", program, EXAMPLES / "seat-hold.yaml"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "stateward.checker.search.direct" in loaded
    assert not {"wasmtime", "oxidd", "stateward.checker.commands"}.intersection(loaded)
