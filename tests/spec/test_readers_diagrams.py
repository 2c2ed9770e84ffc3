"""Mermaid and PlantUML, alone and in Markdown."""

import pytest
from definitions import definitions
from hypothesis import given, settings
from trees import data_of, problems_of

import stateward
from stateward.checker.check import check
from stateward.spec.analysis.table import Table
from stateward.spec.loading.load import load, load_all, load_text
from stateward.spec.readers import is_definition

FRAMES = {"mermaid": "stateDiagram-v2\n{}\n", "plantuml": "@startuml\n{}\n@enduml\n"}
both = pytest.mark.parametrize("notation", FRAMES)


def loaded(folder, notation, text):
    file = folder / f"m.{notation}"
    file.write_text(text, encoding="utf-8")
    return load(file)


def graph(spec):
    return [
        (
            {(s.path, s.parallel, s.history, s.terminal) for s in machine.states},
            {
                (a.path, b.path, t.kind, t.event, t.by, t.within)
                for a, b, t in Table(spec, machine).moves
            },
        )
        for machine in spec.machines.values()
    ]


@both
@settings(max_examples=60, derandomize=True, deadline=None)
@given(definition=definitions())
def test_our_drawings_read_back(tmp_path_factory, notation, definition):
    spec = load(definition)
    back = loaded(tmp_path_factory.getbasetemp(), notation, stateward.draw(spec, notation))
    assert graph(back) == graph(spec)


FORK = "state f <<fork>>\nstate j <<join>>\n[*] --> f\nf --> a\nf --> b\n"
INNER = "[*] --> p\nstate p {\n[*] --> a\na --> b : go\nb --> [*]\n}\n"
CASES = [
    ("[*] --> a\na --> b : go\na --> c : go\nb --> [*]", [("dead-end", 4)]),
    ("[*] --> a\na --> [*]\na --> b : retry\nb --> a\nc --> a", [("unreachable-state", 6)]),
    (FORK + "a --> a2 : x\nb --> b2 : y\na2 --> j\nb2 --> j\nj --> z\nz --> [*]", []),
    (FORK + "a --> j : x\nb --> j : x\nj --> [*]", []),
    (INNER + "p --> z\nz --> [*]", []),
    (INNER + "p --> z : stop\nz --> [*]", []),
    (INNER + "p --> z", []),
    (INNER + "p --> z\nz --> p : again", []),
    ("[*] --> p\nstate p {\n[*] --> a\na --> b\n--\n[*] --> c\nc --> d\n}\np --> [*] : off", []),
    ("[*] --> a\n[*] --> b\na --> [*]\nb --> [*]", []),
    ("[*] --> a\nnote left of a\nx --> y\nend note\na --> [*]", []),
]


@both
@pytest.mark.parametrize(("body", "expected"), CASES)
def test_only_real_faults_are_found_on_their_lines(tmp_path, notation, body, expected):
    findings = check(loaded(tmp_path, notation, FRAMES[notation].format(body))).findings
    assert [(f.code, f.position.line) for f in findings if f.severity != "note"] == expected


@both
def test_labels_are_split_and_prose_is_not(notation):
    body = "[*] --> a\na --> b : pay [in stock] / ship\na --> b : ACK/NACK (x)\na --> b : after 8m"
    assert data_of(FRAMES[notation].format(body), notation)["states"]["a"] == {
        "on": {
            "pay": [{"to": ["b"], "when": "in_stock", "do": ["ship"]}],
            "ACK/NACK (x)": [{"to": ["b"]}],
        },
        "after": {"8m": [{"to": ["b"]}]},
    }


@both
@pytest.mark.parametrize("line", ["a -- > b", "state p {", "}", "note left of a"])
def test_a_bad_line_is_named(notation, line):
    problems = problems_of(FRAMES[notation].format(f"[*] --> a\n{line}"), notation)
    assert (problems[0].code, problems[0].position.line) == ("syntax", 3)


@both
@pytest.mark.parametrize(
    ("line", "deferred"),
    [
        ("a : refunded / defer", ["refunded"]),
        ("a : refunded/defer", ["refunded"]),
        ("a : refunded, disputed / Defer", ["refunded", "disputed"]),
        ("a --> a : refunded / defer", ["refunded"]),
    ],
)
def test_uml_defer_keeps_an_event_and_is_no_move(notation, line, deferred):
    text = FRAMES[notation].format(f"[*] --> a\n{line}\na --> b : paid / defer\nb --> c : refunded")
    assert data_of(text, notation)["states"]["a"] == {
        "on": {"paid": [{"to": ["b"], "do": ["defer"]}]},
        "defer": deferred,
    }


@both
def test_a_guarded_defer_is_refused_on_its_line(notation):
    (problem,) = problems_of(FRAMES[notation].format("[*] --> a\na : x [early] / defer"), notation)
    assert (problem.code, problem.position.line) == ("unsupported", 3)
    assert "`x / defer`" in problem.help


def test_plantuml_arrows_macros_and_history():
    body = "!define B b\n[*] -> a\na -left-> B : x\nc <-up- a : y\na -[hidden]-> c\n/' a -> z '/"
    body += "\nstate c {\n[*] --> d\n}\nb --> c[H*] : back"
    states = data_of(FRAMES["plantuml"].format(body), "plantuml")["states"]
    assert states["a"]["on"] == {"x": [{"to": ["b"]}], "y": [{"to": ["c"]}]}
    assert states["c"]["states"]["(deep history)"]["history"] == "deep"
    assert not is_definition("@startuml\nAlice -> Bob : state it\n@enduml", "a.puml")


def test_a_page_gives_each_of_its_state_diagrams(tmp_path):
    block = "```mermaid\nstateDiagram\n[*] --> a\n```\n"
    page = f"# Orders\n{block}> ~~~puml\n> [*] --> b\n> ~~~\n:::mermaid\ngraph TD\n:::\n"
    (tmp_path / "p.md").write_text(page)
    machines = [m for spec in load_all(tmp_path / "p.md") for m in spec.machines.values()]
    found = [(m.name, m.states[1].position.line) for m in machines]
    assert found == [("Orders", 4), ("Orders 2", 7)]
    assert not is_definition(f"<!-- stateward: a -->\n{block}<!-- /stateward -->\n", "p.md")
    assert "no state diagram" in problems_of("# Nothing\n", "markdown")[0].message


def test_states_that_only_a_note_leads_to_or_a_catalogue_lists_raise_no_alarm():
    def errors(*lines):
        text = "\n".join(["stateDiagram-v2", "[*] --> a", "a --> b", "b --> [*]", *lines])
        findings = stateward.check(*load_text(text, "m.mmd")).findings
        return {state for f in findings if f.severity != "note" for state in f.states}

    undrawn = ("undoing --> undone", "undone --> b", "forgotten --> b")
    assert errors(*undrawn) == {"undoing", "undone", "forgotten"}
    assert errors(*undrawn, "note left of a : any state may go to undoing") == {"forgotten"}
    assert errors(*(f"s{n}" for n in range(9))) == {f"s{n}" for n in range(9)}
    assert errors("forgotten --> b", *(f"s{n}" for n in range(10))) == {"forgotten"}
