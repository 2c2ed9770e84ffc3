import pytest
from click.testing import CliRunner
from flats import findings, moves
from trees import data_of, plain, problems_of

import stateward
from stateward.cli.main import main
from stateward.spec.readers import is_definition, read


def config(transitions, kind="state_machine", places="[a, b, c]"):
    head = f"framework:\n  workflows:\n    w:\n      type: {kind}\n      places: {places}\n"
    return f"{head}      transitions: {transitions}\n"


def test_list_and_map_forms_read_the_same():
    mapped = config("{go: {from: [a, b], to: c}}", places="{a: ~, b: ~, c: ~}")
    listed = config("[{name: go, from: a, to: [c]}, {name: go, from: [{place: b}], to: c}]")
    assert moves(mapped, "symfony") == moves(listed, "symfony") == [(s, "go", "c") for s in "ab"]


def test_constants_and_enums_stand_for_themselves():
    move = r"{!php/const T::GO : {from: !php/enum \A\S::X, to: !php/enum A\S::Y->value}}"
    text = config(move, places=r"!php/enum A\S")
    assert moves(text, "symfony") == [(r"A\S::X", "T::GO", r"A\S::Y")]


def test_a_guard_keeps_its_text():
    data = data_of(config("{go: {from: a, to: b, guard: \"is_granted('X')\"}}"), "symfony")
    assert data["guards"] == {"is_granted_X": {"description": "is_granted('X')"}}
    assert data["states"]["a"]["on"]["go"]["when"] == "is_granted_X"


def test_an_environment_adds_a_machine_only_if_it_changes_one():
    text = config("{go: {from: a, to: b}}")
    text += "when@dev: {framework: {workflows: {w: {audit_trail: true}}}}\n"
    text += "when@test: {framework: {workflows: {w: {transitions: {skip: {from: a, to: c}}}}}}"
    assert [plain(r.tree)["machine"] for r in read(text, "m.yaml")] == ["w", "w@test"]
    assert moves(text, "symfony", 1) == [("a", "go", "b"), ("a", "skip", "c")]


def test_a_net_with_two_tokens_is_refused_by_name():
    (problem,) = problems_of(config("{split: {from: a, to: [b, c]}}", "workflow"), "symfony")
    assert (problem.code, problem.position.line) == ("unsupported", 6)
    assert "`w` is a Petri net: `split`" in problem.message


def test_a_net_with_one_token_never_takes_a_join(tmp_path):
    transitions = "{go: {from: a, to: b}, end: {from: [a, b], to: c}}"
    assert findings(tmp_path, "m.yaml", config(transitions)) == []
    found = findings(tmp_path, "m.yaml", config(transitions, "workflow"))
    assert {("unreachable-state", "c", 5), ("dead-transition", "b.end", 6)} <= {*found}


def test_a_net_fails_a_named_file_but_the_other_workflows_are_checked(tmp_path):
    path = tmp_path / "m.yaml"
    other = "    door: {places: [x, y, z], transitions: {go: {from: x, to: y}}}\n"
    path.write_text(config("{split: {from: a, to: [b, c]}}", "workflow") + other)
    (tmp_path / "more.yaml").write_text("machine: door\nfrom: m.yaml\n")
    for target, status in ((path, 2), (tmp_path, 1)):
        result = CliRunner().invoke(main, ["check", str(target)])
        assert result.exit_code == status
        assert "`w` is a Petri net" in result.output
        assert "unreachable-state" in result.output
    assert stateward.load(path, name="door").name == "door"
    with pytest.raises(stateward.LoadError, match="Petri net"):
        stateward.load(path, name="w")


def test_a_misspelt_place_is_an_error():
    text = config("{go: {from: a, to: shiped}}", places="[a, shipped]")
    (problem,) = problems_of(text, "symfony")
    assert (problem.code, problem.help) == ("unknown-name", "did you mean `shipped`?")


def test_a_constant_that_spells_no_listed_value_is_an_error():
    (problem,) = problems_of(config("{go: {from: a, to: !php/const S::SLAB }}"), "symfony")
    assert problem.code == "unknown-name"


@pytest.mark.parametrize(
    ("places", "to", "state"),
    [("[a, b]", "!php/const S::B", "b"), ("[a, !php/const S::STATE_B ]", "b", "S::STATE_B")],
)
def test_a_constant_is_taken_for_the_value_that_it_spells(places, to, state):
    text = config(f"{{go: {{from: a, to: {to} }}}}", places=places)
    assert moves(text, "symfony") == [("a", "go", state)]
    (note,) = read(text, "m.yaml")[0].notes
    assert "`b` is taken to be the value of `S::" in note.message


def test_a_key_that_symfony_lacks_gets_a_note():
    (note,) = read(config("{go: {from: a, to: b, gaurd: x}}"), "m.yaml")[0].notes
    assert ("`gaurd`" in note.message, note.help) == (True, "did you mean `guard`?")


@pytest.mark.parametrize("places", ["[new]", "{new: ~, paid: {metadata: {label: Paid}}}"])
def test_places_may_be_listed_in_part(places):
    text = config("{go: {from: new, to: unpaid}}", places=places)
    assert moves(text, "symfony") == [("new", "go", "unpaid")]
    (note,) = read(text, "m.yaml")[0].notes
    assert "`unpaid` is not listed" in note.message


def test_the_old_spelling_of_a_constant():
    text = config("\n        go:\n          from: a\n          to: !php/const:S::B", places="~")
    assert moves(text, "symfony") == [("a", "go", "S::B")]


def test_an_addition_to_another_file_is_passed_over():
    text = "framework: {workflows: {w: {transitions: {go: {from: a, to: b}}}}}"
    assert not is_definition(text, "m.yaml")
    assert is_definition(text.replace("{transitions", "{supports: [A], transitions"), "m.yaml")
    assert not is_definition(config("{}").replace("framework", "pimcore"), "m.yaml")


def test_other_workflows_are_passed_over():
    assert not is_definition("workflows:\n  build: {jobs: [test]}", "config.yml")
    assert not is_definition("framework:\n  workflows: null", "workflow.yaml")
