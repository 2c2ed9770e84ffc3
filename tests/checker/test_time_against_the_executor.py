"""The timed search, against an executor that is tried at every half second."""

from itertools import product
from random import Random

import pytest
from compiling import quick, seeded
from hypothesis import given, settings
from hypothesis import strategies as st
from replays import assert_replays

import stateward
from stateward.checker.check import explore
from stateward.checker.search.budget import Budget
from stateward.checker.world.world import World
from stateward.spec.semantics.instance import Charts, Instance
from stateward.spec.semantics.requests import Request

MACHINES, LEAVES = ("a", "b"), ("s0", "s1", "s2")
PAIRS = [f"a.{one} and b.{other}" for one, other in product(LEAVES, LEAVES)]
LONGEST, TICK, MOST_VISITS = 5, 0.5, 800


def definition(rng, scale=1):
    """Two machines with deadlines, windows and messages. A rule forbids each pair of states."""

    def duration():
        return f"{rng.randint(1, LONGEST) * scale}s"

    def maybe(probability, **parts):
        return {key: part for key, part in parts.items() if rng.random() < probability}

    def machine(name, other):
        def move():
            return {"to": rng.choice(LEAVES), **maybe(0.35, send=f"{other}.ping")}

        def leaf():
            return (
                maybe(0.8, after={duration(): move()})
                | {"on": maybe(0.25, go=move()) | maybe(0.5, ping=move())}
                | maybe(0.15, late={"poke": move() | {"within": duration()}})
            )

        events = {"go": {"by": "user"}, "poke": {"by": "user", "sent_in": "any"}}
        outer = {"initial": "s0", "states": {key: leaf() for key in LEAVES}, "ignore": ["ping"]}
        outer |= maybe(0.3, after={duration(): {"to": "outer"}})
        events["ping"] = {"by": other}
        return {"initial": "outer", "events": events, "states": {"outer": outer}}

    return {
        "system": "s",
        "actors": {name: maybe(0.7, max_delay=duration()) for name in MACHINES},
        "machines": {"a": machine("a", "b"), "b": machine("b", "a")},
        "rules": {pair: {"never": pair} for pair in PAIRS},
    }


def reached_on_a_grid(spec):
    """Breadth first. A message is (its machine, its sender, when it was sent)."""
    charts = Charts(spec)
    first = Instance(charts, {}, None, relay=False)
    first.create({}, 0.0)
    todo, seen = [(first.machines, 0.0, ())], {}

    def after(machines, now, queue, request=None):
        instance = Instance(charts, machines, None, relay=False)
        instance.handle(request, now) if request else instance.advance(now)
        sent = [(to, m.by, now) for c in instance.changes for to, m in c.step.sends]
        return instance.machines, now, (*queue, *sent)

    for machines, now, queue in todo:
        ages = tuple((to, min(now - sent, LONGEST + 1)) for to, _, sent in queue)
        own = [
            (t.state, *(min(now - t.entered[s], LONGEST + 1) for s in sorted(t.entered)))
            for t in machines.values()
        ]
        is_too_long = any(sum(to == name for to, *_ in queue) > 2 for name in MACHINES)
        if is_too_long or (key := (ages, *own)) in seen or len(seen) > MOST_VISITS:
            continue
        seen[key] = " and ".join(Instance(charts, machines, None).state())
        for name, event in product(MACHINES, ("go", "poke")):
            todo.append(after(machines, now, queue, Request(f"{name}.{event}", "user")))
        for oldest in {to: entry for entry in reversed(queue) for to in entry[:1]}.values():
            rest = list(queue)
            rest.remove(oldest)
            todo.append(after(machines, now, rest, Request(f"{oldest[0]}.ping", oldest[1])))
        delays = [(spec.actors[by].max_delay, sent) for _, by, sent in queue]
        if all(delay is None or now + TICK <= sent + delay for delay, sent in delays):
            todo.append(after(machines, now + TICK, queue))
    return set(seen.values())


def checked(source):
    budget = Budget()
    return explore(World(stateward.load(source), frozenset(), 2), budget), budget.ticks


@seeded
@settings(quick, max_examples=quick.max_examples // 2)
@given(st.randoms(use_true_random=True))
def test_the_check_reaches_what_the_executor_does_and_its_traces_replay(rng):
    spec = stateward.load(definition(rng))
    report, _ = checked(spec)
    broken = [finding for finding in report.findings if finding.code == "rule-broken"]
    assert reached_on_a_grid(spec) <= {finding.subject for finding in broken}
    for finding in broken:
        assert_replays(spec, finding)
        assert_keeps_its_promises(spec, finding)


def assert_keeps_its_promises(spec, finding):
    """The executor does not know of `max_delay`, so a replay does not show this."""
    on_their_way = {name: [] for name in MACHINES}
    for step in finding.trace:
        for sender, times in on_their_way.items():
            delay = spec.actors[sender].max_delay
            assert delay is None or all(step.at <= sent + delay + 1e-9 for sent in times)
        if step.event == "ping":
            del on_their_way[step.by][0]
        on_their_way[step.machine] += [step.at] * len(step.sends)


@pytest.mark.parametrize("seed", range(4))
def test_longer_durations_change_neither_the_verdict_nor_the_work(seed):
    (short, work), (long, more) = (checked(definition(Random(seed), n)) for n in (1, 1000))
    scaled = [(f.code, f.subject.replace("000s", "s")) for f in long.findings]
    assert [(f.code, f.subject) for f in short.findings] == scaled
    assert (short.states, work) == (long.states, more)
