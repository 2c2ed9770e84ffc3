"""Pictures through Graphviz, and the draw command."""

import json
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner
from places import EXAMPLES

import stateward
from stateward.cli.main import main
from stateward.diagrams.images import render

ORDER = EXAMPLES / "order.yaml"
ODD = [
    'say "hi"',
    "a]b[c",
    "a -> b",
    "<b>x</b>",
    "&amp;",
    "\\N\\G",
    "node",
    "支払い",
    "{a|b}",
    "it's \\",
]


def chain(names):
    states = {a: {"on": {b: {"to": b, "by": b, "do": b}}} for a, b in zip(names, names[1:])}  # noqa: B905, RUF007
    return {"machine": names[0], "initial": names[0], "states": states | {names[-1]: {}}}


def texts(svg):
    return [(e.text or "").strip() for e in ElementTree.fromstring(svg).findall(".//{*}text")]


def draw(*words):
    return CliRunner().invoke(main, ["draw", *map(str, words)], catch_exceptions=False)


@pytest.fixture(params=["system", "bundled"])
def graphviz(request, monkeypatch, require):
    if request.param == "system":
        require(shutil.which("dot"), "Graphviz's `dot` is not installed")
    else:
        monkeypatch.setattr(render.shutil, "which", lambda _: None)


@pytest.mark.parametrize(
    ("format", "magic"), [("svg", "<?xml"), ("png", b"\x89PNG"), ("pdf", b"%PDF")]
)
def test_an_image_has_no_date_and_is_the_same_each_time(graphviz, format, magic):
    image = stateward.draw(ORDER, format=format)
    assert image.startswith(magic)
    assert image == stateward.draw(ORDER, format=format)
    assert "CreationDate (D:2" not in repr(image)


@pytest.mark.parametrize("matrix", [False, True])
def test_odd_names_stay_text(graphviz, matrix):
    shown = " ".join(texts(stateward.draw(chain([*ODD, "two\nlines\x1b"]), matrix=matrix)))
    assert [name for name in (*ODD, "two lines\\x1b") if name not in shown] == []


def test_every_example_shows_every_state():
    for path in EXAMPLES.glob("*.yaml"):
        spec = stateward.load(path)
        names = {s.label or s.name for m in spec.machines.values() for s in m.states[1:]}
        assert names <= set(texts(stateward.draw(spec))), path


def test_the_happy_path_runs_straight_and_a_shared_move_is_drawn_once(require):
    require(shutil.which("dot"), "Graphviz's `dot` is not installed")
    source = stateward.draw(ORDER, "dot")
    laid = subprocess.run(
        ["dot", "-Tjson"], input=source, capture_output=True, text=True, check=True
    )
    path = ("PLACED", "ACCEPTED", "PREPARING", "READY", "PICKED_UP", "DELIVERED")
    nodes = [
        o for o in json.loads(laid.stdout)["objects"] if any(f">{n}<" in o["label"] for n in path)
    ]
    columns = [float(node["pos"].split(",")[0]) for node in nodes]
    assert (len(columns), max(columns) - min(columns) < 5) == (6, True)
    assert texts(stateward.draw(ORDER)).count("cancel") == 1


def test_terse_leaves_out_senders_and_focus_leaves_out_far_states():
    assert "by courier" in texts(stateward.draw(ORDER))
    assert "by courier" not in texts(stateward.draw(ORDER, terse=True))
    near = texts(stateward.draw(ORDER, focus="DELIVERED", depth=1))
    assert ("PICKED_UP" in near, "READY" in near, "+1 more move" in near) == (True, False, True)
    with pytest.raises(ValueError, match="did you mean `READY`"):
        stateward.draw(ORDER, focus="ready")


def test_findings_are_marked_in_words_on_their_states():
    shown = texts(stateward.draw(EXAMPLES / "faulty/seat-hold.yaml", findings=True))
    assert shown.count("! 1: fact-dropped") == 3  # two states, and the list below


def test_several_machines_share_a_page_and_the_matrix_counts_pairs():
    both = texts(stateward.draw([EXAMPLES / "workflow-run.yaml", EXAMPLES / "workflow-step.yaml"]))
    assert {"workflow_run", "workflow_step"} <= set(both)
    assert "42 pairs, 9 legal, 33 illegal" in stateward.draw(ORDER, matrix=True)


def test_a_notebook_shows_the_picture():
    assert "PICKED_UP" in texts(stateward.load(ORDER)._repr_svg_())


def test_a_marked_block_is_rewritten_and_nothing_else(tmp_path):
    before = (
        b"\xef\xbb\xbf# Caf\xe9\r\n```\r\n<!-- stateward "
        b"-->\r\n```\r\n<!-- stateward: order -->\r\n"
    )
    after = (
        b"<!-- /stateward -->\r\n<!-- stateward: other -->\r\nkept\r\n<!-- /stateward -->\r\nend"
    )
    page = tmp_path / "README.md"
    page.write_bytes(stale := before + b"old\r\n" + after)
    assert (draw(ORDER, "-o", page, "--check").exit_code, page.read_bytes()) == (1, stale)
    assert draw(ORDER, "-o", page).exit_code == 0
    block = f"```mermaid\n{stateward.draw(ORDER, 'mermaid')}```\n".replace("\n", "\r\n")
    assert page.read_bytes() == before + block.encode() + after
    assert draw(ORDER, "-o", page, "--check").exit_code == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [("# Notes\n", "no place marked"), ("<!-- stateward -->\nprecious\n", "never closed")],
)
def test_a_page_with_no_proper_marks_is_left_alone(tmp_path, text, message):
    (page := tmp_path / "README.md").write_text(text)
    done = draw(ORDER, "-o", page)
    assert (done.exit_code, message in done.stderr, page.read_text()) == (2, True, text)


def test_a_failed_draw_leaves_the_old_file_whole(tmp_path, monkeypatch):
    (large := tmp_path / "large.json").write_text(json.dumps(chain([f"s{n}" for n in range(600)])))
    (picture := tmp_path / "out.svg").write_text("old")
    refused = draw(large, "-o", picture)
    monkeypatch.setattr(render, "TIME_LIMIT", 1e-6)
    for done in (refused, draw(ORDER, "-o", picture)):
        assert (done.exit_code, "--focus" in done.stderr, picture.read_text()) == (2, True, "old")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["large.json", "out.svg"]


def test_the_pictures_in_the_readme_are_current(monkeypatch):
    monkeypatch.chdir(EXAMPLES.parent)
    assert draw("examples/faulty/late-payment.yaml", "-o", "README.md", "--check").exit_code == 0


def test_a_report_says_that_it_does_not_use_the_faults_of_the_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pyproject.toml").write_text('[tool.stateward]\nassume = ["twice"]\n')

    def said(*flags):
        return CliRunner().invoke(main, ["draw", str(ORDER), *flags]).stderr

    assert "give it --assume twice" in said("--findings")
    assert said("--findings", "--assume", "twice") == said() == ""
