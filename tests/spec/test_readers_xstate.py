import json

import pytest
from trees import data_of, problems_of

import stateward
from stateward.spec.loading.load import load_text
from stateward.spec.readers import is_definition
from stateward.spec.semantics import step
from stateward.spec.semantics.chart import Chart, Message


class Verdicts(step.Oracle):
    def __init__(self, true):
        self.true = true

    def guard(self, name, data):
        return name in self.true


def load(config):
    (spec,) = load_text(json.dumps(config, indent=1), "m.json")
    return spec


def run(config, *events, true=()):
    """The innermost states after `events`, and the actions of the last one."""
    spec, oracle = load(config), Verdicts(true)
    chart = Chart(spec, *spec.machines.values())
    last = step.start(chart, (), oracle)
    for event in events:
        last = step.react(chart, last.after, Message(event), oracle)
    return " ".join(chart.names(last.after.active)), " ".join(last.actions)


def found(spec):
    return [f"{f.code} {f.subject}" for f in stateward.check(spec).findings if f.severity != "note"]


def flat(**states):
    return {"id": "m", "initial": next(iter(states)), "states": states}


def regions(**on):
    left = {"initial": "l1", "states": {"l1": {"on": {"L": "l2"}}, "l2": {"on": {"X": None}}}}
    right = {"initial": "r1", "states": {"r1": {"on": {"R": "r2"}}, "r2": {}}}
    both = {"type": "parallel", "entry": "in", "states": {"l": left, "r": right}, "on": on}
    return flat(both=both, out={})


V4 = {"predictableActionArguments": True}


@pytest.mark.parametrize(
    ("version", "move", "expected"),
    [
        ({}, "a", ("one", "-two +one")),
        ({}, {"target": "a", "reenter": True}, ("one", "-two -a +a +one")),
        ({}, ".one", ("one", "-two +one")),
        ({}, "a.one", ("one", "-two +one")),
        ({}, {"actions": "log"}, ("two", "log")),
        (V4, "a", ("one", "-two -a +a +one")),
        (V4, ".one", ("one", "-two +one")),
        (V4, "a.one", ("one", "-two -a +a +one")),
        ({}, {"target": ".one", "internal": False}, ("one", "-two -a +a +one")),
    ],
)
def test_each_version_leaves_the_states_that_xstate_does(version, move, expected):
    inside = {"one": {"entry": "+one", "on": {"NEXT": "two"}}, "two": {"exit": "-two"}}
    a = {"entry": "+a", "exit": "-a", "initial": "one", "states": inside, "on": {"GO": move}}
    assert run(flat(a=a) | version, "NEXT", "GO") == expected


def test_a_move_to_itself_stays_in_the_graph_but_does_not_reenter():
    config = flat(a={"entry": "in", "on": {"GO": {"target": "a", "actions": "act"}}})
    assert run(config, "GO") == ("a", "act")
    assert list(stateward.graph(load(config)).edges()) == [("a", "a")]
    assert "XState 5" in load(config).notes[0].message


def test_a_move_to_itself_does_not_undo_the_move_of_another_region():
    config = regions()
    config["states"]["both"]["states"]["l"]["on"] = {"R": "#m.both"}
    config["states"]["both"]["states"]["r"]["states"]["r1"]["on"] = {"R": "r1"}
    assert run(config, "R") == ("l1 r1", "in")


def test_only_version_4_keeps_the_regions_that_a_move_does_not_name():
    assert run(regions(GO=".l.l2"), "R", "GO") == ("l2 r1", "")
    assert run(regions(GO=".l.l2") | V4, "R", "GO") == ("l2 r2", "")
    assert run(regions(GO={"target": [".l.l2", ".r.r2"]}), "GO") == ("l2 r2", "")


def test_an_event_that_a_region_takes_goes_no_further():
    assert run(regions(X="out"), "X")[0] == "out"
    assert run(regions(X="out"), "L", "X")[0] == "l2 r1"
    assert run(regions(L={"actions": "outer"}), "L") == ("l2 r1", "")


@pytest.mark.parametrize("target", ["#end", "#m.b.c", "b.c", "#B.c", ["#end"], "b"])
def test_targets(target):
    b = {"id": "B", "initial": "c", "states": {"c": {"id": "end"}}}
    assert run(flat(a={"on": {"GO": {"target": target}}}, b=b), "GO")[0] == "c"


@pytest.mark.parametrize("initial", [None, "", []])
def test_with_no_initial_the_first_state_starts(initial):
    config = flat(a={}, b={}) | {"initial": initial}
    assert run(config)[0] == "a"
    assert "no `initial`" in load(config).notes[0].message


def test_a_dot_in_a_name_is_escaped():
    assert run(flat(a={"on": {"GO": "#m.v1\\.2"}}, **{"v1.2": {}}), "GO")[0] == "v1.2"


def test_exact_events_come_before_wildcards():
    config = flat(a={"on": {"*": "b", "x.*": "c", "x.y": "d"}}, b={}, c={}, d={})
    assert [run(config, event)[0] for event in ("x.y", "x.z", "q")] == ["d", "c", "b"]


def test_version_4_lists():
    on = [{"event": "*", "target": "b", "cond": "ok"}, {"event": "GO", "target": "c"}]
    after = [{"delay": 1500, "target": "b", "cond": "ok"}, {"delay": 1500, "target": "c"}]
    config = flat(a={"on": on, "after": after}, b={"on": {"": "c"}}, c={})
    states = data_of(json.dumps(config), "xstate")["states"]
    assert list(states["a"]["on"]) == ["*", "GO"]
    assert states["a"]["after"] == {"1s500ms": [{"to": "b", "when": "ok"}, {"to": "c"}]}
    assert states["b"] == {"always": [{"to": "c"}]}


def test_guards_keep_their_text_and_differ_by_their_parameters():
    guards = ["is ok?", "class", "!ready", *({"type": "over", "params": {"n": n}} for n in (1, 2))]
    config = flat(a={"on": {"GO": [{"target": "b", "guard": g} for g in guards]}}, b={})
    declared = load(config).machines["m"].guards
    assert list(declared) == ["is_ok", "class_1", "ready", "over_n_1", "over_n_2"]
    assert declared["is_ok"].description == "is ok?"
    assert [run(config, "GO", true=true)[0] for true in ([], ["ready"])] == ["b", "a"]


@pytest.mark.parametrize("state", ["#m.both.r.r2", "r.r2", {"r": "r2"}])
def test_in(state):
    config = regions()
    config["states"]["both"]["states"]["l"]["states"]["l1"]["on"]["L"] = {
        "target": "l2",
        "in": state,
    }
    assert (run(config, "L")[0], run(config, "R", "L")[0]) == ("l1 r1", "l2 r2")


def test_invoke_starts_an_action_and_is_answered_by_events():
    invoke = {"id": "pay", "src": "charge", "onDone": "b", "onError": {"target": "c"}}
    config = flat(a={"invoke": invoke}, b={}, c={})
    assert run(config) == ("a", "charge")
    assert run(config, "xstate.done.actor.pay")[0] == "b"
    assert run(config | V4, "error.platform.pay")[0] == "c"


def test_named_delays_may_end_in_any_order():
    assert found(load(flat(a={"after": {"SOON": "b", "1000": "c"}}, b={}, c={}))) == []
    late = flat(a={"after": {"2000": "b", "1000": "c"}}, b={}, c={})
    assert "unreachable-state b" in found(load(late))


def test_raise_history_and_done():
    inside = {
        "one": {"on": {"NEXT": "two"}},
        "two": {
            "on": {
                "END": {"actions": {"type": "xstate.raise", "event": {"type": "UP"}}},
                "UP": "end",
            }
        },
        "end": {"type": "final"},
        "h": {"type": "history"},
    }
    a = {"initial": "one", "states": inside, "on": {"PAUSE": "b", "xstate.done.state.m.a": "c"}}
    config = flat(a=a, b={"on": {"RESUME": "a.h"}}, c={})
    assert run(config, "NEXT", "PAUSE", "RESUME")[0] == "two"
    assert run(config, "NEXT", "END")[0] == "c"


@pytest.mark.parametrize("way_out", [{"on": {"RESET": "idle"}}, {"onDone": "idle"}])
def test_an_inner_final_state_does_not_end_the_machine(way_out):
    inside = {"busy": {"on": {"OK": "end"}}, "end": {"type": "final"}}
    job = {"initial": "busy", "states": inside, **way_out}
    assert found(load(flat(idle={"on": {"GO": "job"}}, job=job))) == []


def test_the_machine_may_have_deadlines_and_choices_of_its_own():
    config = flat(a={"on": {"GO": "b"}}, b={}, late={"type": "final"}, off={"type": "final"})
    config |= {"after": {"5000": ".late"}, "always": {"guard": "stop", "target": ".off"}}
    assert found(load(config)) == []
    assert (run(config, "GO")[0], run(config, true=["stop"])[0]) == ("b", "off")


def test_an_always_that_stays_is_no_endless_loop():
    spec = load(flat(a={"always": {"guard": "low", "actions": "fill"}, "on": {"GO": "b"}}, b={}))
    assert found(spec) == []
    assert "left out" in spec.notes[0].message


def test_findings_and_notes_point_into_the_file():
    text = '{"initial": "a", "states": {\n"a": {"on": {"GO": {\n"taget": "b"}}},\n"b": {}}}'
    (spec,) = load_text(text, "door.json")
    findings = {f.code: f for f in stateward.check(spec).findings}
    assert (spec.name, findings["unreachable-state"].position.line) == ("door", 4)
    assert (findings["assumed"].position.line, findings["assumed"].help) == (
        3,
        "did you mean `target`?",
    )


@pytest.mark.parametrize(
    ("state", "message", "help"),
    [
        ({"on": {"GO": "deep"}}, "there is no state `deep`", "`#m.b.deep`"),
        ({"on": {"GO": "#nope"}}, "there is no state `#nope`", ""),
        ({"on": {"GO": {"to": "b"}}}, "XState has no key `to`", '"machine"'),
        ({"on": ["GO"]}, "must be an object with its `event`", ""),
        ({"type": "finale"}, "no type of state `finale`", "`final`"),
        ({"on": {"GO": {"target": {}}}}, "the target must be a string", ""),
        ("b", "state `a` must be an object", ""),
    ],
)
def test_errors(state, message, help):
    config = flat(a=state, b={"initial": "deep", "states": {"deep": {}}})
    (problem,) = problems_of(json.dumps(config), "xstate")
    assert message in problem.message
    assert help in problem.help


def test_what_a_folder_check_picks_up():
    assert is_definition('{"initial": "a", "states": {"a": {"on": ', "m.json")
    assert not is_definition('{"states": {"NY": {"capital": "Albany"}}}', "usa.json")
    assert not is_definition('{"states": {"lamp": {"on": 300, "off": 0}}}', "power.json")
    assert not is_definition('{"states": {"hover": {}}, "switch": {"on": {}}}', "theme.json")
    assert not is_definition('{"ui": {"initial": "a", "states": {}}}', "theme.json")


def load_script(on):
    text = f"""
const machine = setup({{}}).createMachine({{
  initial: "a",
  states: {{
    a: {{ on: {{ {on} }} }},
    b: {{ on: {{ NEXT: "c" }} }},
    c: {{}},
  }},
}});"""
    (spec,) = load_text(text, "m.ts")
    return spec.machines["machine"]


def test_guards_and_actions_that_are_code():
    guard = "and([not('busy'), or([isOwner, ({ context }) => context.n > 1]), stateIn('a')])"
    actions = "[assign({ n: 0 }), raise({ type: 'NEXT' }), raise({ type: 'X' }, { delay: 5 })]"
    machine = load_script(
        f"GO: {{ target: 'b', guard: {guard}, actions: {actions} }}, NO: undefined"
    )
    go, no = machine.states[1].handlers
    assert go.when.text == 'not busy and (isOwner or context_n_1) and active("a")'
    assert machine.guards["context_n_1"].description == "({ context }) => context.n > 1"
    assert [block.actions or block.raises for block in go.blocks] == [
        ("assign",),
        ("NEXT",),
        ("raise",),
    ]
    assert (no.event, no.targets) == ("NO", ())


@pytest.mark.parametrize("on", ["GO: pick()", "GO: { target: pick() }", "GO: [...more()]"])
def test_code_in_place_of_structure_is_refused(on):
    with pytest.raises(stateward.LoadError) as caught:
        load_script(on)
    assert [(p.code, p.position.line) for p in caught.value.problems] == [("unsupported", 5)]
