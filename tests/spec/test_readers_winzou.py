from flats import findings, moves
from trees import data_of, problems_of

from stateward.spec.readers import is_definition

GRAPH = """winzou_state_machine:
  loan:
    states: [new, out, back]
    transitions:
      lend: {from: [new], to: out}
      close: {from: [new, out], to: back}
    callbacks:
      after:
        mail: {to: back, excluded_from: [new], do: ['@mailer', send], priority: 5}
        log: {do: ['@log', write]}
        old: {do: ['@log', write], disabled: true}
      before:
        count: {on: close, do: ['@stock', count]}
      guard:
        member: {on: [lend], do: ['@desk', isMember]}
"""


def test_callbacks_become_guards_and_actions_in_their_order():
    data = data_of(GRAPH, "winzou")
    assert data["guards"] == {"member": {"description": "member: @desk::isMember"}}
    assert data["states"]["new"]["on"] == {
        "lend": {"to": "out", "when": "member", "do": ["log"]},
        "close": {"to": "back", "do": ["count", "log"]},
    }
    assert data["states"]["out"]["on"]["close"]["do"] == ["count", "log", "mail"]


def test_findings_point_at_the_file(tmp_path):
    text = GRAPH.replace("back]", "back,\n      lost]")
    assert findings(tmp_path, "m.yml", text) == [("unreachable-state", "lost", 4)]


def test_an_unlisted_state_is_an_error():
    (problem,) = problems_of(GRAPH.replace("to: out", "to: outt"), "winzou")
    assert (problem.code, problem.position.line) == ("unknown-name", 5)
    assert len(problems_of(GRAPH.replace("[new, out, back]", "[out, back]"), "winzou")) == 2


def test_a_file_of_callbacks_alone_is_passed_over():
    assert is_definition(GRAPH, "m.yml")
    assert not is_definition("winzou_state_machine:\n  loan:\n    callbacks: {}", "m.yml")


def test_a_disabled_state_is_never_left_and_cannot_be_entered():
    text = GRAPH.replace("[new, out, back]", "{new: ~, out: '::disabled', x: back}")
    (problem,) = problems_of(text, "winzou")
    assert problem.message == "transition `lend` leads to `out`, which is disabled"
    text = text.replace("[new], to: out", "[out], to: out")
    assert moves(text, "winzou") == [("new", "close", "back")]


def test_an_environment_adds_to_a_transition():
    text = GRAPH + "when@dev: {winzou_state_machine: {loan: {transitions: {lend: {from: [back]}}}}}"
    assert {("new", "lend", "out"), ("back", "lend", "out")} <= {*moves(text, "winzou", 1)}
