import json
import textwrap
from itertools import pairwise

import pytest
from flats import findings, moves
from trees import data_of, plain, problems_of

from stateward.spec.readers import is_definition, read

DONE = {"Type": "Succeed"}


def flow(**states):
    return {"StartAt": next(iter(states)), "States": states}


def task(**keys):
    return {"Type": "Task", "Resource": "r", **({} if "Next" in keys else {"End": True}), **keys}


def catch(**targets):
    return [{"ErrorEquals": [e.replace("_", ".")], "Next": to} for e, to in targets.items()]


def text(definition):
    return json.dumps(definition, indent=1)


def test_an_error_goes_to_the_first_catch_that_fits(tmp_path):
    catchers = catch(Busy="B", States_TaskFailed="C", States_ALL="D")
    source = text(flow(A=task(Catch=catchers, Retry=[{}]), B=DONE, C=DONE, D=DONE))
    assert moves(source, "asl") == [
        ("A", "A.succeeded", "(end)"),
        ("A", "A.failed", "C"),
        ("A", "A.failed.Busy", "B"),
        ("A", "A.failed.States.Timeout", "D"),
        ("A", "A.retried", "A"),
    ]
    assert findings(tmp_path, "m.json", source) == []


@pytest.mark.parametrize("kind", ["Parallel", "Map"])
def test_fail_in_a_scope_fails_the_state_around_it(tmp_path, kind):
    rule = {"Condition": "{% $x %}", "Next": "F"}
    inner = flow(C={"Type": "Choice", "Choices": [rule]}, F={"Type": "Fail", "Error": "No"})
    inner["States"] |= {"S": DONE}
    inner["States"]["C"]["Choices"].append({"Variable": "$.x", "IsNull": True, "Next": "S"})
    outer = {"Type": kind, "Branches": [inner, flow(T=task())], "Iterator": inner, "End": True}
    source = text(flow(P=outer | {"Catch": catch(No="H")}, H=DONE))
    assert {("F", "F.failed", "H"), ("C", "C.chosen", "(failed)")} <= {*moves(source, "asl")}
    assert findings(tmp_path, "m.json", source) == []


def test_a_polling_loop_is_fine_but_one_with_no_way_out_is_not(tmp_path):
    choice = {"Type": "Choice", "Choices": [{"Condition": "c", "Next": "W"}], "Default": "E"}
    states = {"C": choice, "W": {"Type": "Wait", "Seconds": 5, "Next": "T"}, "E": DONE}
    assert findings(tmp_path, "m.json", text(flow(**states, T=task(Next="C")))) == []
    (found,) = findings(tmp_path, "m.json", text(flow(**states, T=task(Next="W"))))
    assert found[0] == "cannot-finish"


def test_names_may_hold_anything(tmp_path):
    names = ["a.b", "(end)", "not", "é ?", "*", "1"]
    states = {name: task(Next=to) for name, to in pairwise(names)}
    inner = {"Type": "Parallel", "Branches": [flow(**states, **{"1": task()})], "End": True}
    assert findings(tmp_path, "m.json", text(flow(a=inner))) == []


def test_placeholders_need_no_quotes():
    source = text(flow(A=task(TimeoutSeconds=7))).replace("7", "${limit}")
    assert ("A", "A.timed_out", "(failed)") in moves(source, "asl")


def test_definitions_in_a_template_keep_their_lines(tmp_path):
    head = "Resources:\n  Ship:\n    Properties:\n      Role: !GetAtt R.Arn\n"
    inline = (
        "StartAt: A\nStates:\n  A: {Type: Task, Resource: !Ref F, End: true}\n  B: {Type: Fail}"
    )
    for key, body in [
        ("Definition:", inline),
        ("DefinitionString: !Sub |", text(flow(A=DONE, B=DONE))),
    ]:
        source = f"{head}      {key}\n{textwrap.indent(body, ' ' * 8)}\n"
        line = source[: source.rindex("B")].count("\n") + 1
        assert findings(tmp_path, "t.yaml", source) == [("unreachable-state", "B", line)]
        assert plain(read(source, "t.yaml")[0].tree)["machine"] == "Ship"


def test_a_joined_definition_string():
    parts = [
        '{"StartAt":"A","States":{"A":{"Type":"Task","Resource":"',
        {"Ref": "F"},
        '","End":true}}}',
    ]
    source = json.dumps({"M": {"DefinitionString": {"Fn::Join": ["", parts]}}})
    assert is_definition(source, "t.json")
    assert data_of(source, "asl")["initial"] == "A"


@pytest.mark.parametrize(
    ("definition", "cause"),
    [
        (flow(A={"Type": "Tsk"}, B=DONE), "unknown type"),
        (flow(A={"Type": "Pass"}, B=DONE), "needs `Next`"),
        (flow(A={"Type": "Pass", "Next": "A"}), "no state ends"),
        (flow(A=task(Catch="${shared}")), "list of mappings"),
        (flow(A={"Type": "Map", "End": True, "Iterator": flow(A=DONE)}), "already"),
        (
            flow(A={"Type": "Map", "End": True, "Iterator": flow(B=task(Next="A"), C=DONE)}),
            "no state `A`",
        ),
    ],
)
def test_broken_definitions_are_explained(definition, cause):
    (problem,) = problems_of(text(definition), "asl")
    assert cause in problem.message


def test_other_files_are_passed_over():
    assert not is_definition('{"States": ["Ohio"]}', "m.json")
    assert is_definition('{"StartAt": "A", "States": {', "m.json")


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ('"catch": []', "a Task has no key `catch`"),
        ('"Retry": [{"ErrorEquals": ["E"], "MaxAtempts": 0}]', "a Retry has no key `MaxAtempts`"),
        ('"Catch": [{"ErrorEquals": ["States.Runtime"], "Next": "A"}]', "always fails"),
    ],
)
def test_what_has_no_effect_gets_a_note(more, said):
    text = f'{{"StartAt": "A", "States": {{"A": {{"Type": "Task", "End": true, {more}}}}}}}'
    assert any(said in note.message for note in read(text, "m.json")[0].notes)
