"""The two searches agree, and their traces are real."""

import os

import pytest
from definitions import definitions
from hypothesis import HealthCheck, Phase, assume, given, seed, settings

import stateward
from stateward.checker.check import explore
from stateward.checker.plain import PlainSearch
from stateward.checker.space import Budget
from stateward.checker.symbolic import SymbolicSearch
from stateward.checker.world import World
from stateward.spec.evaluate import compile_condition
from stateward.spec.instance import Charts, Instance
from stateward.spec.step import EndlessLoopError, OutOfRangeError

MOST_STATES = 4000
quick = settings(
    max_examples=int(os.environ.get("EXAMPLES", "120")),
    database=None,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
seeded = seed(int(os.environ.get("SEED", "1")))


def plain(world, budget):
    search = PlainSearch(world, budget)
    search.run(MOST_STATES)
    return search


def report_of(spec, search):
    return explore(World(spec, frozenset(), 2), Budget(), search)


def summary(report):
    findings = {(f.code, f.machine, f.subject): (f.states, len(f.trace)) for f in report.findings}
    return report.states, report.complete, report.bounded, findings


@seeded
@quick
@given(definitions())
def test_both_searches_find_the_same_with_equally_long_traces(definition):
    spec = stateward.load(definition)
    expected = report_of(spec, plain)
    assume(expected.states <= MOST_STATES)
    found = report_of(spec, SymbolicSearch)
    assert summary(found) == summary(expected)
    for finding in (*expected.findings, *found.findings):
        if finding.run and finding.run.script:
            assert_replays(spec, finding)


def test_every_case_gives_the_same_in_both_searches(shared):
    for path in sorted((shared / "cases").rglob("*.yaml")):
        spec = stateward.load(path)
        expected = report_of(spec, plain)
        assert summary(report_of(spec, SymbolicSearch)) == summary(expected), path
        for finding in expected.findings:
            if finding.run:
                assert_replays(spec, finding)


def assert_replays(spec, finding):
    """Run the trace's script in real time, which shares only the step function with the search."""
    script, verdicts = finding.run.script, {}

    def guard(chart, name, data, request):
        return verdicts.get(spec.qualified(chart.machine, name), False)

    instance = Instance(Charts(spec), {}, guard, script.relay)
    verdicts = script.guards
    try:
        instance.create(script.data, 0.0)
    except ValueError:
        assert finding.code in ("out-of-range", "endless-loop") or watches(spec)
        return
    answers = []
    for line in script.lines:
        verdicts = line.guards
        if line.request:
            answers.append(instance.handle(line.request, line.at))
        else:
            instance.advance(line.at)
    if watches(spec):
        return  # the executor takes such an `always` within the line, past the trace's end
    requests = [step for step in finding.trace if step.kind in ("deliver", "redeliver")]
    assert [answer.outcome for answer in answers] == [step.outcome for step in requests]
    changes = instance.changes[len(spec.machines) :]
    moves = [s for s in finding.trace if s.kind == "deadline" or s.outcome == "applied"]
    made = [(c.chart.keys(c.step.after.active), c.step.actions) for c in changes]
    assert made[: len(moves)] == [(list(step.target), step.actions) for step in moves]
    if len(made) == len(moves):  # otherwise another deadline fell due at the very same moment
        assert_fault(spec, finding, instance, answers)


def watches(spec):
    return bool(Charts(spec).watchers)


def assert_fault(spec, finding, instance, answers):
    code, last = finding.code, finding.trace[-1] if finding.trace else None
    if code in ("duplicate-applied", "duplicate-refused"):
        original = finding.trace[last.sent_at]
        assert last.kind == "redeliver"
        assert last.event == finding.subject
        assert original.event == last.event or original.sends
        assert answers[-1].outcome.ok == (code == "duplicate-applied")
    elif code == "stale-applied":
        assert last.stale
        assert any(t.kind == "on" for t in instance.changes[-1].step.chosen)
    elif code == "fact-dropped":
        assert answers[-1].outcome not in ("applied", "ignored")
    elif code in ("out-of-range", "endless-loop") and last.kind == "deadline":
        kind = OutOfRangeError if code == "out-of-range" else EndlessLoopError
        assert isinstance(instance.changes[-1].step.error, kind)
    elif code in ("out-of-range", "endless-loop"):
        assert ("cannot be" if code == "out-of-range" else "never settle") in answers[-1].detail
    elif code in ("cannot-finish", "waits-forever"):
        active = instance.parts[finding.machine].situation.active
        assert set(instance.charts[finding.machine].keys(active)) <= set(finding.states)
    elif code == "illegal-pair":
        ((first, a), (second, b), _), *_ = (p for p in spec.illegal if p[0][0] is not p[1][0])
        assert a.index in instance.peer(first.name).active
        assert b.index in instance.peer(second.name).active
    else:
        rule = next(rule for rule in spec.rules if rule.name == finding.subject)
        assert compile_condition(rule.goal.term, "")(Seen(instance)) == (rule.kind == "never")


class Seen:
    def __init__(self, instance):
        self.peer, self.changes = instance.peer, instance.changes

    def count(self, machine, action):
        mine = (change for change in self.changes if change.chart.machine.name == machine)
        return sum(change.step.actions.count(action) for change in mine)


@pytest.mark.parametrize(
    ("family", "size", "states"),
    [("chain", 5, 1_757_298), ("saga", 5, 35_128_063), ("busy", 4, 52_099_372), ("wide", 300, 300)],
)
def test_large_spaces_have_the_size_that_another_implementation_found(models, family, size, states):
    report = stateward.check(getattr(models, family)(size))
    assert (report.complete, report.states) == (True, states)


@pytest.fixture
def models(monkeypatch, request):
    monkeypatch.syspath_prepend(request.config.rootpath / "benchmarks")
    return __import__("make_model")
