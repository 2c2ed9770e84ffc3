"""A step that is remembered is the step that would have been worked out."""

import random

import pytest
from compiling import quick, seeded
from definitions import Nested, Promises, definitions
from hypothesis import given, reject
from hypothesis import strategies as st
from requesting import some_inputs, some_request

import stateward
from stateward import Executor, FakeClock
from stateward.spec.semantics.instance import Instance


@pytest.mark.parametrize("kind", [None, Nested, Promises])
@seeded
@quick
@given(data=st.data())
def test_an_executor_that_remembers_nothing_answers_alike(kind, data, short_loops):
    definition = data.draw(definitions(kind))
    spec, rng, clock = stateward.load(definition), random.Random(repr(definition)), FakeClock()
    calls = [], []
    names = [name for machine in spec.machines.values() for name in machine.actions]
    guards = {"lucky": lambda _: clock.now() % 60 == 0}
    pair = [
        Executor(spec, clock=clock, guards=guards, actions=dict.fromkeys(names, own.append))
        for own in calls
    ]
    pair[1]._transactions._compiled.learn = lambda *_: None
    for id in "abc":
        inputs = some_inputs(rng, spec)
        try:
            assert pair[0].create(id, inputs) == pair[1].create(id, inputs)
        except ValueError:
            reject()
    for number in range(150):
        clock.advance(rng.choice([0] * 12 + [20, 60, 290]))
        id, (machine, event, rest) = rng.choice("abc"), some_request(rng, spec, number)
        version = pair[1].instances()["abc".index(id)].versions[machine]
        rest |= {"seen": rng.choice([None, version, version, version - 1])}
        rest |= rng.choice([{}, {}, {"key": None}, {"key": "again"}, {"reason": "why"}])
        assert pair[0].send(id, event, **rest) == pair[1].send(id, event, **rest)
    assert pair[0].instances() == pair[1].instances()
    assert [pair[0].history(id) for id in "abc"] == [pair[1].history(id) for id in "abc"]
    assert calls[0] == calls[1]


def test_a_keyed_request_with_a_payload_and_an_action_is_worked_out_once(monkeypatch):
    spec = {
        "machine": "m",
        "initial": "a",
        "data": {"total": {"type": "decimal"}},
        "events": {"pay": {"keyed": True, "with": {"fee": {"type": "decimal", "min": 0}}}},
        "states": {"a": {"on": {"pay": {"to": "b", "do": "mail"}}}, "b": {}},
    }
    handled, handle, seen = [], Instance.handle, []
    monkeypatch.setattr(Instance, "handle", lambda *given: handled.append(1) or handle(*given))
    executor = Executor(spec, actions={"mail": lambda c: seen.append((c.data, c.request.payload))})
    for n in range(3):
        executor.create(n, {"total": n})
        assert executor.send(n, "pay", key="k", payload={"fee": str(n)}).version == 1
    assert (len(handled), seen) == (1, [({"total": n}, {"fee": n}) for n in range(3)])
    executor.create("x", {"total": 0})
    for wrong in ({"key": "k", "payload": {"fee": -1}}, {"payload": {"fee": 1}}, {"key": "k"}):
        assert executor.send("x", "pay", **wrong).outcome == "invalid"
