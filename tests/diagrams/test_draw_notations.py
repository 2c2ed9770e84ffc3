"""Mermaid and PlantUML, as their own programs read them, and the text for a terminal."""

import json
import re
import shutil
import subprocess
from collections import Counter
from xml.etree import ElementTree

import pytest
from places import EXAMPLES, TESTS

from stateward.checker.check import check
from stateward.diagrams.notations import common as notation
from stateward.diagrams.notations import mermaid, plantuml, terminal
from stateward.diagrams.scene import scene
from stateward.diagrams.theme import THEMES
from stateward.spec.loading.load import load, load_all

LIGHT, DARK = THEMES["light"], THEMES["dark"]
CORPUS = [
    "history-history3",
    "history-history4b",
    "more-parallel-test6",
    "parallel-test2",
    "parallel-interrupt-test7b",
]
NAMES = ["end", "note", "state", "as", "class", "title", "root", "direction", "TB", "支払い", "a-b"]
TEXTS = [
    "say \"hi\", it's /' so '/",
    "[*] --> x: y; {z}",
    "#35; &amp; %% no",
    "%%{init: {}}%%",
    "a\\nb \\t c\\",
    "direction TB",
    "<b>x</b><br><<choice>>",
    "**a** __b__ //c// --d-- ~~e~~ _f_",
    "[[fork]] [a](b) $$x$$",
    "!include nothing",
    "%getenv(HOME) %date()",
    "``` @enduml",
    "= head | cell",
    "<U+0041> <&star>",
    "Ждём 支払い שלום",
]


def hostile():
    states = {
        name: {"on": {NAMES[n - 1]: NAMES[(n + 1) % len(NAMES)]}} for n, name in enumerate(NAMES)
    }
    for n, text in enumerate(TEXTS):
        moves = {"go": {"to": f"s{(n + 1) % len(TEXTS)}", "label": text}, "stay": {"label": text}}
        states[f"s{n}"] = {"label": text, "on": moves}
    return scene([load({"machine": "odd", "initial": "end", "states": states})])


def talking():
    a = {"one": {"on": {"go": {"to": "two", "send": "b.ping"}}}, "two": {"final": True}}
    b = {
        "one": {"on": {"ping": "pick"}},
        "pick": {"always": [{"to": "two", "when": "a.two"}, {"to": "one"}]},
        "two": {"final": True},
    }
    machines = {"a": {"initial": "one", "states": a}, "b": {"initial": "one", "states": b}}
    return scene([load({"system": "pair", "machines": machines})])


def example(name, **options):
    return scene(load_all(EXAMPLES / name), **options)


def flagged():
    spec = load(EXAMPLES / "faulty" / "seat-hold.yaml")
    return scene([spec], found=[(spec, finding) for finding in check(spec).findings])


@pytest.fixture(scope="module")
def scenes(shared, require):
    corpus = shared / "corpus" / "scxml"
    require(corpus.exists(), f"there is no corpus at {corpus}")
    files = [*sorted(EXAMPLES.glob("*.yaml")), *(corpus / f"{name}.scxml" for name in CORPUS)]
    return {
        **{file.name: scene(load_all(file)) for file in files if "pipeline" not in file.name},
        "focus": example("order.yaml", focus="READY"),
        "talking": talking(),
        "hostile": hostile(),
        "flagged": flagged(),
    }


def run(command, text):
    done = subprocess.run(
        command, input=text, capture_output=True, encoding="utf-8", timeout=180, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_mermaid_reads_the_same_states_and_arrows(scenes, require):
    require(
        shutil.which("node") and (TESTS / "mermaid" / "node_modules" / "mermaid").exists(),
        "needs Node.js and `npm install --prefix tests/mermaid --no-package-lock`",
    )
    sources = [mermaid.write(s, DARK if name == "flagged" else LIGHT) for name, s in scenes.items()]
    results = json.loads(run(["node", TESTS / "mermaid" / "read.mjs"], json.dumps(sources)))
    for (name, picture), read in zip(scenes.items(), results, strict=True):
        assert "error" not in read, name
        ids, every = notation.identifiers(picture), {node["id"]: node for node in read["nodes"]}
        marks = ("stateStart", "stateEnd", "divider", "note", "noteGroup")
        states = {key for key, node in every.items() if node["shape"] not in marks}
        assert states == set(ids.values()), name
        for node, key in ids.items():
            if not node.children and not notation.is_diamond(node):
                assert every[key]["text"] == [notation.title(node), *notation.details(node)], name
            for child in node.children:
                parent = every[every[ids[child]]["parent"]]
                assert parent["parent" if parent["shape"] == "divider" else "id"] == key, name
        arrows = [
            [ids[e.source], ids[e.target], notation.captions(e)] for e in notation.edges(picture)
        ]
        assert [edge for edge in read["edges"] if {*edge[:2]} <= states] == arrows, name


def test_plantuml_draws_the_same_states_and_arrows(scenes, require):
    require(shutil.which("plantuml") and shutil.which("dot"), "needs PlantUML and Graphviz")
    sources = [
        plantuml.write(s, DARK if name == "flagged" else LIGHT) for name, s in scenes.items()
    ]
    output = run(["plantuml", "-tsvg", "-pipe", "-charset", "UTF-8"], "".join(sources))
    images = re.findall(r"<svg.*?</svg>", output, re.DOTALL)
    for (name, picture), image in zip(scenes.items(), images, strict=True):
        svg, ids = (
            ElementTree.fromstring(re.sub(r"(?s)<!--.*?-->", "", image)),
            notation.identifiers(picture),
        )
        boxes = [node for node in ids if not notation.is_diamond(node)]
        lines = [line for node in boxes for line in (notation.title(node), *notation.details(node))]
        lines += [line for edge in notation.edges(picture) for line in notation.captions(edge)]
        drawn = Counter(text.text for text in svg.findall(".//{*}text"))
        assert not Counter(lines) - drawn, name
        links = [path.get("id", "") for path in svg.findall(".//{*}path")]
        ends = Counter(tuple(re.findall(r"\w+", link)[:2]) for link in links if "*" not in link)
        arrows = Counter((ids[e.source], ids[e.target]) for e in notation.edges(picture))
        assert Counter({pair: n for pair, n in ends.items() if pair}) == arrows, name


def test_mermaid_reads_as_a_person_would_write_it():
    lines = [line.strip() for line in mermaid.write(example("booking.yaml"), LIGHT).splitlines()]
    assert lines[:2] == ["stateDiagram-v2", "[*] --> HELD"]
    assert {"HELD --> EXPIRED : after 15m", "CONFIRMED : terminal, resumable"} <= set(lines)
    assert {line for line in lines if line.endswith("[*]")} == {
        "EXPIRED --> [*]",
        "CANCELLED --> [*]",
    }


def test_plantuml_sets_late_moves_and_deadlines_apart():
    text = plantuml.write(example("seat-hold.yaml"), LIGHT)
    assert f"held -[{LIGHT.deadline},dotted]-> expired : after 8m" in text
    assert f"expired -[{LIGHT.late},dashed]-> confirmed : late paid" in text


@pytest.mark.parametrize("writer", [mermaid, plantuml, terminal])
def test_findings_and_sends_are_named(writer):
    assert "fact-dropped" in writer.write(flagged(), LIGHT)
    assert "send ping" in writer.write(talking(), LIGHT)


def test_the_terminal_loses_no_word(scenes):
    for name, picture in scenes.items():
        text = terminal.write(picture, LIGHT)
        lines = [node.title for node in notation.nodes(picture)]
        lines += [line for edge in notation.edges(picture) for line in notation.captions(edge)]
        for word, count in Counter(" ".join(lines).split()).items():
            assert text.count(word) >= count, (name, word)


@pytest.mark.parametrize("text", TEXTS)
def test_text_stays_text_in_a_terminal(text):
    states = {"a": {"label": text, "on": {"go": "b"}}, "b": {}}
    picture = scene([load({"machine": "m", "initial": "a", "states": states})])
    assert text in terminal.write(picture, LIGHT)


def test_a_small_machine_gets_boxes_and_a_large_one_a_table_that_says_why():
    assert re.search("│ +HELD +│", terminal.write(example("booking.yaml"), LIGHT))
    table = terminal.write(hostile(), LIGHT)
    assert re.search(r"^end +note +a-b$", table, re.MULTILINE)
    assert all(hint in table for hint in ("26 states", "--focus", "-o FILE.svg"))


def test_a_label_interrupts_the_line_that_leads_to_its_own_target():
    rows = terminal.write(example("payment.yaml"), LIGHT).splitlines()
    for label, target in (("succeed (provider)", "SUCCEEDED"), ("fail (provider)", "FAILED")):
        y, start = next((y, row.index(label)) for y, row in enumerate(rows) if label in row)
        heads = next(row for row in rows[y:] if "▼" in row)
        x = heads.index("▼", start, start + len(label))
        assert target in rows[rows.index(heads, y) + 2][x - len(target) : x + len(target)]
