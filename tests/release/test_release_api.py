"""The Python API of each release still works. See release_pins.py for how it was recorded."""

from functools import cache
from operator import attrgetter

import pytest
import release_api
from hypothesis import Phase, find, settings
from release_api import breaks, function
from release_pins import INPUTS, pins

import stateward

PINS = pins("api.json")
DOOR = INPUTS / "door.yaml"
today = cache(release_api.described)


def test_every_pinned_name_can_be_used_as_before():
    assert "0.1.0 Executor.send" in PINS
    found = {label: breaks(pinned, today().get(name)) for label, (name, pinned) in PINS.items()}
    assert {label: broken for label, broken in found.items() if broken} == {}


def released(to, data=None, *, by=None): ...


@pytest.mark.parametrize(
    ("later", "found"),
    [
        (lambda to, data=None, *, by=None: 0, []),
        (lambda to, data=None, more=1, *, extra=2, by=None, **rest: 0, []),
        (lambda to=1, data=None, by=None: 0, []),
        (lambda to, data=None: 0, ["`by` is gone"]),
        (lambda to, data=None, *, sender=None: 0, ["`by` is gone"]),
        (lambda to, data=None, *, by=None, key: 0, ["`key` is new and required"]),
        (lambda to, more=1, data=None, *, by=None: 0, ["`data` has moved"]),
        (lambda to, *, data=None, by=None: 0, ["`data` has moved"]),
        (lambda to, /, data=None, *, by=None: 0, ["`to` is no longer a keyword"]),
        (lambda to, data, *, by=None: 0, ["`data` has lost its default"]),
        (lambda to, data=None, *, by="me": 0, ["`by` has lost its default"]),
    ],
)
def test_a_signature_may_only_be_added_to(later, found):
    assert breaks(function(released), function(later)) == found


def test_a_lost_name_base_or_value_is_a_break():
    assert breaks({}, None) == ["it is gone"]
    assert breaks({"bases": ["KeyError"]}, {"bases": ["ValueError"]}) == ["it is no KeyError"]
    assert breaks({"value": "stale"}, {"value": "old"}) == ["`value` has changed"]


# The manual of 0.1.0 names these fields on objects that only stateward makes.


def missing(thing, names):
    def has(name):
        try:
            attrgetter(name)(thing)
        except AttributeError:
            return False
        return True

    return [name for name in names.split() if not has(name)]


def test_the_fields_of_a_report():
    spec = stateward.load(DOOR)
    assert isinstance(spec, stateward.Spec) and spec.name == "door"
    report = stateward.check(spec, assume=["late"])
    assert isinstance(report, stateward.Report)
    assert not missing(report, "file name complete stopped bounded approximate states faults")
    assert not missing(report, "assumed_reliable allowed ok")
    (finding,) = report.findings
    assert isinstance(finding, stateward.Finding)
    assert not missing(finding, "code severity machine subject states message help line column")
    assert not missing(finding, "assumes")
    assert not missing(finding.repairs[0], "advice snippet states under replaces")
    assert not missing(finding.trace[-1], "kind machine event by sender stale payload outcome")
    assert not missing(finding.trace[-1], "source target actions sends failed guards assumes")
    assert report.to_json()["findings"] == [finding.to_json()]


def test_the_fields_of_a_load_error():
    with pytest.raises(stateward.LoadError) as caught:
        stateward.load(INPUTS / "misspelt.yaml")
    assert not missing(caught.value.problems[0], "code message help position")


def test_the_attributes_of_a_graph():
    graph = stateward.graph(DOOR)
    assert {"machine", "name", "parent", "initial", "final", "terminal"} <= {*graph.nodes["open"]}
    assert {"event", "kind", "by", "when", "actions"} <= {*graph.edges["shut", "open", 0]}


def test_the_fields_of_a_fuzz_run():
    requests = []

    class Stuck:
        def __init__(self, clock): ...

        def send(self, request):
            requests.append(request)

        def state(self):
            return "shut"

    replay = INPUTS / "door.jsonl"
    report = stateward.fuzz(DOOR, replay=replay)
    assert not missing(report, "ok examples steps findings")
    assert report.coverage.transitions(tried=True) == ["shut: paid -> open"]
    with pytest.raises(stateward.FuzzError) as caught:
        stateward.fuzz(DOOR, Stuck, replay=replay)
    assert not missing(caught.value, "failure.kind failure.message failure.script")
    assert not missing(requests[0], "event payload by key seen guards")


def test_the_fields_of_a_generated_history():
    first = settings(database=None, derandomize=True, phases=[Phase.generate])
    script = find(stateward.histories(DOOR), lambda script: script.lines, settings=first)
    assert not missing(script, "data")
    assert not missing(script.lines[0], "at event by key seen payload guards")


def test_the_request_that_an_action_sees():
    contexts = []
    doors = stateward.Executor(DOOR, actions={"unlock": contexts.append})
    doors.create("d")
    doors.send("d", "paid", by="bank")
    assert not missing(contexts[0].request, "event by payload key seen reason")
