"""Findings in a sketch, and comments that accept a finding in any notation."""

from pathlib import Path

import pytest

import stateward
from stateward.spec.loading.discover import discover
from stateward.spec.loading.load import load_text
from stateward.spec.problems import LoadError

ALLOW = "stateward-allow unreachable-state because it is old"
NAMED = "stateward-allow unreachable-state old because it is old"
WRITTEN = {
    "m.yaml": f"machine: m\ninitial: a\nstates:\n  a: {{}}\n  old: {{}}  # {ALLOW}",
    "m.mmd": f"stateDiagram-v2\n[*] --> a\na --> b\n%% {ALLOW}\n\nold --> a",
    "m.md": f"<!-- {NAMED} -->\n```mermaid\nstateDiagram-v2\n[*] --> a\na --> b\nold --> a\n```",
    "m.puml": f"@startuml\n[*] --> a\na --> b\n' {ALLOW}\nold --> a\n@enduml",
    "m.scxml": f'<scxml><state id="a"/>\n<!-- {ALLOW} -->\n<state id="old"/></scxml>',
    "m.ts": f"createMachine({{ initial: 'a', states: {{ a: {{}},\n/* {ALLOW} */\nold: {{}} }} }})",
    "m.py": f"ALLOWED = {{'a': ['b'], 'b': [],\n  # {ALLOW}\n  'old': ['a']}}",
    "m.csv": f"from,event,to,notes\n[*],,a,\na,go,b,\nold,go,a,{ALLOW}",
    "m.json": f'{{"Comment": "{NAMED}", "StartAt": "a",\n'
    '"States": {"a": {"Type": "Succeed"}, "old": {"Type": "Succeed"}}}',
    "m.tf": 'resource "aws_sfn_state_machine" "m" {\ndefinition = jsonencode({StartAt = "a"\n'
    f'States = {{\na = {{Type = "Succeed"}}\n# {ALLOW}\nold = {{Type = "Succeed"}}\n}}}})\n}}',
}


@pytest.fixture(autouse=True)
def empty_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def reports(text, name):
    return [stateward.check(spec) for spec in load_text(text, name)]


def findings(text, name="m.mmd"):
    found = (f for report in reports(text, name) for f in report.findings if f.code != "assumed")
    return [(f.severity, f.code, f.subject) for f in found]


@pytest.mark.parametrize("name", WRITTEN)
def test_a_comment_accepts_a_finding(name):
    text = WRITTEN[name]
    assert findings(text.replace("stateward-", ""), name) == [("error", "unreachable-state", "old")]
    assert findings(text, name) == []
    assert reports(text.replace(" because", "\xa0because"), name)[0].allowed == 1


def test_a_comment_accepts_no_other_finding():
    assert findings(WRITTEN["m.mmd"] + "\nnew --> a") == [("error", "unreachable-state", "new")]
    assert findings(WRITTEN["m.mmd"].replace("unreachable-state", "dead-end")) == [
        ("error", "unreachable-state", "old"),
        ("warning", "unused-allow", "dead-end"),
    ]


def test_a_comment_belongs_to_one_machine_of_a_file():
    text = WRITTEN["m.yaml"].replace(ALLOW, NAMED) + "\n---\n" + WRITTEN["m.yaml"].partition("#")[0]
    assert [report.ok for report in reports(text, "m.yaml")] == [True, False]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [(" because it is old", "", "gives no reason"), ("-state", "", "`unreachable-state`?")],
)
def test_a_wrong_comment_is_explained(old, new, said):
    with pytest.raises(LoadError, match=said):
        load_text(WRITTEN["m.mmd"].replace(old, new), "m.mmd")


def in_a_folder(text, name):
    (folder := Path(name.replace(".", "-"))).mkdir()
    (folder / name).write_text(text)
    ((_, (spec,)),) = discover([str(folder)])
    return stateward.check(spec)


def warned(report):
    assert report.ok
    return [(f.code, f.subject) for f in report.findings if f.severity == "warning"]


def sketch(*lines):
    return "\n".join(["stateDiagram-v2", "[*] --> a", *lines])


def test_an_island_is_one_finding():
    text = sketch("a --> [*]", "y --> z", "state oven {", "[*] --> x", "x --> w", "}", "v --> y")
    assert findings(text) == [
        ("error", "unreachable-state", "oven"),
        ("error", "unreachable-state", "v"),
    ]
    assert reports(text, "m.mmd")[0].findings[1].states == ("v", "y", "z")


def test_an_unfinished_sketch_and_a_generator_s_marks_raise_no_error():
    assert findings(sketch("x --> y")) == [("warning", "unreachable-state", "x")]
    assert findings(sketch("a --> b", 'state "$parent_alias" as p', "p --> c")) == []


def test_an_end_that_is_not_drawn_is_not_owed():
    loop = ("a --> b", "b --> c", "c --> b", "a --> gone")
    assert findings(sketch(*loop)) == []
    assert findings(sketch(*loop, "gone --> [*]")) == [("error", "cannot-finish", "m")]


def test_a_dead_end_that_is_called_like_an_end_is_a_warning():
    assert findings(sketch("a --> [*] : ok", "a --> failed", "a --> on_hold")) == [
        ("error", "dead-end", "on_hold"),
        ("warning", "dead-end", "failed"),
    ]


@pytest.mark.parametrize(
    ("arrows", "severity", "code", "reason"),
    [
        ("a --> [*]; old --> a", "error", "unreachable-state", "no move leads there"),
        (
            "a --> a; a --> done; y --> z; z --> [*]; done --> a",
            "error",
            "unreachable-state",
            "there",
        ),
        (
            "a --> [*]; state caption",
            "warning",
            "unreachable-state",
            "a caption or another machine",
        ),
        ("a --> [*]; x --> y; y --> x", "warning", "unreachable-state", "or another machine"),
        ("a --> [*]; AnyState --> a", "warning", "unreachable-state", "reached from every state"),
        (
            "a --> b; state b {; x --> y; z --> y; }; y --> a",
            "warning",
            "unreachable-state",
            "may be one",
        ),
        (
            "a --> Shiped; Shipped --> b",
            "error",
            "unreachable-state",
            "to be one state?",
        ),
        ("a --> NotSet; Notest --> a", "error", "unreachable-state", "to be one state?"),
        ("a --> [*] : ok; a --> banned; banned --> banned", "warning", "dead-end", "staying there"),
        ("a --> [*] : ok; a --> waits; waits --> waits", "error", "dead-end", "as an end"),
        ("a --> [*] : ok; a --> held", "error", "dead-end", "not marked as an end"),
        ("a --> [*] : ok; a --> lobby; a --> shop", "warning", "dead-end", "to another diagram"),
        ("a --> [*] : crash; a --> ready", "warning", "dead-end", "may be the goal"),
        ("a --> b; b --> [*]; a --> x; x --> y; y --> x", "error", "cannot-finish", "to an end"),
        ("a --> [*] : fatal; a --> b; b --> x; x --> b", "warning", "cannot-finish", "be meant"),
        ("a --> b; b --> [*]; [*] --> x; x --> y; y --> x", "warning", "cannot-finish", "machine"),
        ("a --> [*] : no; a --> x; x --> y; y --> x", "warning", "cannot-finish", "to run on"),
    ],
)
def test_in_a_folder_a_missing_arrow_is_an_error_only_on_evidence(arrows, severity, code, reason):
    report = in_a_folder(text := sketch(*arrows.split("; ")), "m.mmd")
    assert {finding[:2] for finding in findings(text)} == {("error", code)}  # if it is named
    found = [finding for finding in report.findings if finding.code != "assumed"]
    assert {(f.severity, f.code) for f in found} == {(severity, code)}
    assert found[0].message.endswith(reason)


def test_an_exit_point_needs_no_arrow_to_it():
    text = "[*] --> a\nstate a {\n[*] --> b\nstate out <<exitPoint>>\n}\n"
    text += "out --> c\nc --> [*]\na --> [*]"
    assert warned(in_a_folder(f"@startuml\n{text}\n@enduml", "m.puml")) == [
        ("unreachable-state", "out")
    ]


def test_without_a_start_only_a_table_that_stands_alone_has_an_error():
    rows = ["from,event,to", "a,go,b", "imported,go,b"]
    page = [row.replace(",", " | ") for row in (rows[0], "-,-,-", *rows[1:])]
    assert not in_a_folder("\n".join(rows), "m.csv").ok
    assert warned(in_a_folder("\n".join(page), "m.md")) == [("unreachable-state", "imported")]
    drawn = "stateDiagram-v2\na --> b\nimported --> b"
    assert warned(in_a_folder(drawn, "m.mmd")) == [("unreachable-state", "imported")]


def test_xstate_may_leave_an_inner_final_state_but_no_other():
    last = "z: { type: 'final', always: '#m.a' }"
    inner = f"z: {{ initial: 'z', states: {{ {last} }} }}"
    text = "createMachine({ id: 'm', initial: 'a', states: { a: { on: { GO: 'z' } }, LAST } })"
    assert findings(text.replace("LAST", inner), "m.ts") == [("note", "exit-from-final", "z.z")]
    assert ("error", "exit-from-final", "z") in findings(text.replace("LAST", last), "m.ts")


@pytest.mark.parametrize(("end", "severity"), [("failed", "warning"), ("done", "error")])
def test_xstate_need_not_reach_an_end_that_is_a_failure(end, severity):
    text = """createMachine({ initial: 'a', states: { a: { on: { OK: 'b', NO: 'END' } },
      b: { on: { GO: 'c' } }, c: { on: { GO: 'b' } }, END: { type: 'final' } } })"""
    assert findings(text.replace("END", end), "m.ts") == [(severity, "cannot-finish", "m")]


def test_a_failure_that_is_swallowed_is_given_as_the_reason_of_a_hang():
    text = """createMachine({ initial: 'a', states: {
      a: { invoke: { src: 'load', onDone: 'z', onError: [{}] } }, z: { type: 'final' } } })"""
    (error,) = (f for f in reports(text, "m.ts")[0].findings if f.severity == "error")
    assert error.code == "cannot-finish"
    assert error.message.endswith("an answer with no `target` leaves it there")
