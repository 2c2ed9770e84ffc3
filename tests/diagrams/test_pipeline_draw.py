"""`show` and `draw` for pipelines."""

import json
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner
from places import EXAMPLES, TESTS

import stateward
from stateward.cli.main import main
from stateward.diagrams.flowchart import flowcharts
from stateward.spec.readers import is_definition

EXAMPLE = EXAMPLES / "content-pipeline.yaml"
MACHINE = EXAMPLES / "booking.yaml"
ODD = ['say "hi"; (now)', "<b>x</b> & \\N", "a|b] --> {c}", "end", "**a** #35; `b`"]
BRANCHING = {
    "pipeline": "p",
    "inputs": ["n"],
    "stages": [
        {
            "type": "choice",
            "steps": [
                {"function": "small", "when": "(n < 1)", "output": "a"},
                {"function": "large", "when": "n > 9", "map": "n", "output": "a"},
            ],
        },
        {"name": ODD[0], "type": "parallel", "steps": [{"name": n, "input": "a"} for n in ODD]},
    ],
}


def show(*args):
    return CliRunner().invoke(main, ["show", str(EXAMPLE), *args], catch_exceptions=False).output


def texts(svg):
    return [node.text or "" for node in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def output_of(command, text):
    done = subprocess.run(command, input=text, capture_output=True, encoding="utf-8", check=True)
    return done.stdout


def test_show_gives_stages_and_data():
    shown = json.loads(show("--format", "json"))
    (pipeline,) = shown["pipelines"]
    assert shown["machines"] == []
    assert [len(stage["steps"]) for stage in pipeline["stages"]] == [2, 3, 1, 2]
    assert {
        "name": "topic",
        "input": True,
        "made_by": [],
        "read_by": ["draft"],
        "result": False,
    } in pipeline["variables"]
    assert "It forks" in show()
    assert "| approved | review | publish |" in show("--format", "markdown")


def test_a_choice_that_may_take_no_step_has_a_way_round():
    (chart,) = flowcharts([stateward.load(BRANCHING)], terse=False)
    ways = [(a.target, a.condition, a.data) for a in chart.arrows if a.source == "p0g0i"]
    assert ways == [("p0g0s0", "(n < 1)", ""), ("p0g0s1", "n > 9", "n"), ("p0g0o", "else", "")]


@pytest.mark.parametrize("format", ["text", "dot", "svg", "mermaid", "plantuml", "html"])
def test_every_format_shows_steps_actors_data_and_patterns(format):
    picture = stateward.draw(EXAMPLE, format)
    words = ("check_voice", "Publish", "parallel", "by editor", "grammar", "undo with withdraw")
    assert [word for word in words if word not in picture] == []
    assert "withdraw" not in stateward.draw(EXAMPLE, format, terse=True)
    assert "1: missing-input" in stateward.draw(BRANCHING, format, findings=True).replace(
        "#58;", ":"
    ).replace("&#45;", "-")


def test_odd_names_stay_text_beside_a_machine():
    assert {*ODD, "HELD"} <= set(texts(stateward.draw([BRANCHING, MACHINE])))


def test_a_drawing_is_not_taken_for_a_definition():
    assert not is_definition(stateward.draw(EXAMPLE, "mermaid"), "p.mmd")
    assert not is_definition(stateward.draw(EXAMPLE, "plantuml"), "p.puml")


@pytest.mark.parametrize(
    "option", [{"focus": "draft"}, {"matrix": True}, {"trace": 1}, {"assume": "late"}]
)
def test_an_option_for_machines_is_refused(option):
    with pytest.raises(ValueError, match="is for state machines"):
        stateward.draw(EXAMPLE, **option)


def test_mermaid_reads_the_same_steps_and_arrows(require):
    require(
        shutil.which("node") and (TESTS / "mermaid" / "node_modules" / "mermaid").exists(),
        "needs Node.js and `npm install --prefix tests/mermaid --no-package-lock`",
    )
    sources = json.dumps([stateward.draw(BRANCHING, "mermaid")])
    (read,) = json.loads(output_of(["node", TESTS / "mermaid" / "read.mjs"], sources))
    (chart,) = flowcharts([stateward.load(BRANCHING)], terse=False)
    assert [tuple(edge[:2]) for edge in read["edges"]] == [arrow[:2] for arrow in chart.arrows]
    assert set(ODD) <= {line for node in read["nodes"] for line in node["text"]}


def test_plantuml_draws_the_same_steps(require):
    require(shutil.which("plantuml"), "needs PlantUML")
    command = ["plantuml", "-tsvg", "-pipe", "-charset", "UTF-8"]
    shown = texts(output_of(command, stateward.draw(BRANCHING, "plantuml")))
    assert {*ODD, "small", "(n < 1)", f"{ODD[0]} (parallel)"} <= set(shown)
