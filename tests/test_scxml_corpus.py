"""An outside test suite for SCXML, with the configurations that its own authors expect."""

import json

import pytest

from stateward.executor.play import play
from stateward.spec.describe import Description
from stateward.spec.load import load
from stateward.spec.script import Line, Script


@pytest.fixture(scope="module")
def cases(shared, require):
    index = shared / "corpus" / "expected.json"
    require(index.exists(), f"there is no corpus at {index.parent}")
    found = [case for case in json.loads(index.read_text()) if case["format"] == "scxml"]
    assert len(found) >= 50
    return [(case, load(index.parent / case["file"])) for case in found]


def test_every_file_has_the_states_that_its_suite_lists(cases):
    for case, spec in cases:
        (machine,) = spec.machines.values()
        states = Description(spec, machine).data()["states"]
        names = {state["name"] for state in states if not state.get("synthetic")}
        assert names == set(case["states"]), case["file"]


def test_every_run_passes_through_the_configurations_that_its_suite_expects(cases):
    for case, spec in cases:
        steps = case["runs"]["steps"]
        script = Script(tuple(Line(event=step["event"]) for step in steps))
        expected = [case["runs"]["initial"], *(step["configuration"] for step in steps)]
        got = [list(reply.state) for reply in play(spec, script)]
        assert got == [sorted(states) for states in expected], case["file"]
