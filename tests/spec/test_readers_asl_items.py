"""A Map whose items run side by side, as the `from` of a system reads it."""

import json
import random

import pytest

import stateward

DONE = {"Type": "Succeed"}


def flow(**states):
    return {"StartAt": next(iter(states)), "States": states}


def onward(keys):
    return keys if "Next" in keys else {"End": True, **keys}


def task(**keys):
    return {"Type": "Task", "Resource": "r", **onward(keys)}


def each(items=None, **keys):
    return {"Type": "Map", "Iterator": items or flow(A=task(Next="B"), B=task()), **onward(keys)}


def catch(error, target):
    return [{"ErrorEquals": [error], "Next": target}]


@pytest.fixture
def load(tmp_path):
    def loaded(definition, **overlay):
        (tmp_path / "flow.json").write_text(json.dumps(definition, indent=1))
        (tmp_path / "over.json").write_text(json.dumps({"from": "flow.json", **overlay}))
        return stateward.load(tmp_path / "over.json")

    return loaded


def faults(spec, **options):
    report = stateward.check(spec, **options)
    assert report.complete
    return {(f.code, f.subject) for f in report.findings if f.severity != "note"}


def holds(load, definition, rule, **overlay):
    found = faults(load(definition, system="s", rules={"r": rule}, **overlay))
    assert found <= {("rule-broken", "r")}
    return not found


def test_two_items_can_be_in_different_states(load):
    assert not holds(load, flow(M=each()), {"never": "any(M.A) and any(M.B)"})


def test_a_machine_over_the_file_still_takes_them_in_turn(load):
    spec = load(flow(M=each()), machine="flow", rules={"r": {"never": "M.A and M.B"}})
    assert list(spec.machines) == ["flow"]
    assert faults(spec) == set()
    assert any("`system`" in note.help for note in spec.notes)


@pytest.mark.parametrize(("limit", "kept"), [(2, True), (3, False), (0, False), ("${n}", False)])
def test_max_concurrency_bounds_the_running_items(load, limit, kept):
    rule, three = {"always": "how_many(M.A or M.B) <= 2"}, {"M": {"many": 3}}
    assert holds(load, flow(M=each(MaxConcurrency=limit)), rule, machines=three) is kept


def test_a_limit_that_is_not_known_gets_a_note(load):
    spec = load(flow(M=each(MaxConcurrencyPath="$.n")), system="s")
    assert [note.message for note in spec.notes] == [
        "`M` is taken to run any number of items at once"
    ]


@pytest.mark.parametrize("error", ["Busy", "States.ALL"])
def test_no_item_runs_once_the_map_is_left(load, error):
    definition = flow(M=each(Catch=catch(error, "H"), Next="N"), H=task(), N=task())
    definition["TimeoutSeconds"] = 60
    assert holds(load, definition, {"never": "not flow.M and any(M.A or M.B)"})
    assert not holds(load, definition, {"never": "flow.H"})


def test_a_timeout_ends_a_machine_that_is_only_a_map(load):
    definition = flow(M=each(flow(A={"Type": "Pass", "End": True}))) | {"TimeoutSeconds": 60}
    assert faults(load(definition, system="s")) == set()
    assert not holds(load, definition, {"never": 'active("flow.(failed)")'})


def test_a_failure_stops_the_other_items_unless_it_is_tolerated(load):
    rule = {"never": 'any(active("M.(stopped)")) and flow.H'}
    assert not holds(load, flow(M=each(Catch=catch("Busy", "H")), H=DONE), rule)
    inner = flow(A=task(Catch=catch("States.ALL", "F")), F={"Type": "Fail", "Error": "Busy"})
    tolerant = each(inner, Catch=catch("Busy", "H"), ToleratedFailureCount=5)
    assert ("unreachable-state", "H") in faults(load(flow(M=tolerant, H=DONE), system="s"))


def test_the_map_succeeds_only_when_every_item_has(load):
    rule = {"never": 'flow.N and not all(active("M.(end)"))'}
    assert holds(load, flow(M=each(Next="N"), N=DONE), rule)


def test_the_failure_of_a_further_item_does_not_excuse_a_stuck_one(load):
    choice = {"Type": "Choice", "Choices": [{"Condition": "c", "Next": "L"}], "Default": "T"}
    inner = flow(C=choice, L={"Type": "Pass", "Next": "L"}, T=task())
    assert "cannot-finish" in dict(faults(load(flow(M=each(inner)), system="s")))
    waiting = flow(M=each(flow(A=task(Next="W"), W=task(Resource="x.waitForTaskToken"))))
    assert faults(load(waiting, system="s")) == set()
    lossy = {"callback": {"delivery": ["lost"]}}
    assert "waits-forever" in dict(faults(load(waiting, system="s", actors=lossy)))


AGAIN = {"Type": "Choice", "Choices": [{"Condition": "c", "Next": "M"}], "Default": "E"}


@pytest.mark.parametrize(
    ("definition", "reason"),
    [
        (flow(M=each(MaxConcurrency=1)), "`MaxConcurrency` is 1"),
        (flow(M=each(Retry=[{}])), "`Retry`"),
        (flow(M=each(Next="C"), C=AGAIN, E=DONE), "in a loop"),
        (flow(M=each(Catch=catch("Busy", "M"))), "in a loop"),
        (flow(P={"Type": "Parallel", "Branches": [flow(M=each())], "End": True}), "inside"),
    ],
)
def test_other_maps_keep_their_reading_and_say_why(load, definition, reason):
    spec = load(definition, system="s")
    assert list(spec.machines) == ["flow"]
    (note,) = (note for note in spec.notes if "`M` takes its items one after" in note.message)
    assert reason in note.message
    assert faults(spec) == set()
    assert not any("`system`" in note.help for note in load(definition).notes)


@pytest.mark.parametrize(
    ("name", "kind"),
    [("Each leg", "Each_leg"), ("a.b", "a_b"), ("flow", "flow_item"), ('é "1"', "é_1")],
)
def test_the_machine_of_the_items_is_named_after_the_map(load, name, kind):
    spec = load(flow(**{name: each(Catch=catch("Busy", "h.1")), "h.1": DONE}), system="s")
    assert list(spec.machines) == ["flow", kind]
    assert faults(spec) == set()


def generated(rng, prefix="S", depth=0):
    names = [f"{prefix}{n}" for n in range(rng.randint(2, 3))]
    states = {}
    for place, name in enumerate(names[:-1]):
        to = rng.choice(names) if depth and rng.random() < 0.3 else names[place + 1]
        keys = {"Next": to}
        if rng.random() < 0.5:
            keys["Catch"] = catch(rng.choice(["Busy", "States.ALL"]), rng.choice(names[1:]))
        kinds = ["Task", "Choice", "Wait", *(["Map", "Parallel"] if depth == 1 else [])]
        match "Map" if not depth and not place else rng.choice(kinds):
            case "Map":
                tolerated = {"ToleratedFailureCount": rng.choice([0, 0, 1])}
                states[name] = each(generated(rng, f"{name}_", depth + 1), **keys, **tolerated)
            case "Parallel":
                branches = [generated(rng, f"{name}a", 2), flow(**{f"{name}b": task()})]
                states[name] = {"Type": "Parallel", "Branches": branches, **keys}
            case "Choice":
                rules = [{"Condition": "c", "Next": rng.choice(names)}]
                states[name] = {"Type": "Choice", "Choices": rules, "Default": to}
            case "Wait":
                states[name] = {"Type": "Wait", "Seconds": 5, "Next": to}
            case _:
                states[name] = task(**keys)
    states[names[-1]] = rng.choice([DONE, task(), {"Type": "Fail", "Error": "Busy"}])
    return flow(**states)


def kinds_of(found):
    """A running item can always be stopped, so it is stuck where the single machine has no move."""
    return {"cannot-finish" if code == "dead-end" else code for code, _ in found}


@pytest.mark.parametrize("seed", range(25))
def test_without_rules_both_readings_find_the_same_kinds_of_fault(load, seed):
    definition = generated(random.Random(seed))
    in_turn, side_by_side = faults(load(definition)), faults(load(definition, system="s"))
    assert kinds_of(side_by_side) == kinds_of(in_turn)
