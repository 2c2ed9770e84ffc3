import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from trees import data_of, plain, problems_of

import stateward
from stateward.spec.loading.load import load_text
from stateward.spec.problems import LoadError
from stateward.spec.readers import read, read_file

DATA = """<datamodel><data id="n" expr="0"/><data id="d" expr="-1"/><data id="ok" expr="true"/>
<data id="s" expr="'a'"/><data id="u"/></datamodel>"""
TIMER = '<onentry><send id="t" event="late" delay="1.5s"/></onentry>'
CANCEL = '<cancel sendid="t"/>'


def chart(body):
    return f'<scxml xmlns="http://www.w3.org/2005/07/scxml" version="1.0">\n{body}\n</scxml>'


def in_state(content, other=""):
    return chart(f'<state id="a">{content}</state><state id="b">{other}</state>{DATA}')


def first_state(content):
    return data_of(in_state(content), "scxml")["states"]["a"]


def test_structure_defaults_and_history():
    text = chart("""
        <state id="a"><initial><transition target="h"><raise event="x"/></transition></initial>
          <history id="h" type="deep"><transition target="l r"/></history>
          <parallel id="p"><state id="l"/><state id="r"/></parallel>
          <transition event="done.state.a" target="z.end"/>
          <transition event="again" target="p" type="internal"/>
          <transition cond="In('l')" target="z.end"/>
        </state><final id="z.end"/>""")
    assert data_of(text, "scxml") == {
        "machine": "m",
        "match": "prefix",
        "initial": "a",
        "states": {
            "a": {
                "on": {"done.state.a": {"to": "z.end"}, "again": {"to": "p", "internal": True}},
                "always": [{"to": "z.end", "when": 'active("l")'}],
                "initial": {"to": "h", "raise": "x"},
                "states": {
                    "h": {"history": "deep", "initial": {"to": ["l", "r"]}},
                    "p": {"parallel": True, "states": {"l": {}, "r": {}}},
                },
            },
            "z.end": {"final": True},
        },
    }


def test_descriptors_keep_document_order_and_place():
    text = in_state('<transition event="x y.*" target="b"/>\n <transition event=".* x."/>')
    on = read(text, "m")[0].tree.get("states").get("a").get("on")
    assert [key.text for key, _ in on.pairs] == ["x", "y.*", "*", "x"]
    assert on.pairs[-1][1].position == ("m", 3, 2)


def test_a_state_without_an_id_gets_an_unused_one():
    states = data_of(chart('<state/><state/><state id="state_2"/>'), "scxml")["states"]
    assert list(states.values()) == [{"synthetic": True}, {"synthetic": True}, {}]


def test_content_keeps_its_order():
    content = """<raise event="x"/><assign location="n" expr="n + 1"/><log label="got it"/>
        <send event="y"/><send event="z" target="#_internal"/><send event="bill" target="#_pay"/>"""
    blocks = [
        {"raise": "x"},
        {"set": {"n": "n + 1"}},
        {"do": "log_got_it"},
        {"send": "m.y"},
        {"raise": "z"},
        {"do": "send_bill"},
    ]
    state = first_state(f'<onexit>{content}</onexit><transition event="e">{content}</transition>')
    assert state == {"exit": blocks, "on": {"e": {**blocks[0], "then": blocks[1:]}}}


def test_a_variable_has_the_type_of_all_that_it_may_hold():
    text = in_state(
        '<onentry><assign location="d" expr="n"/><assign location="n" expr="0.5"/></onentry>'
    )
    assert data_of(text, "scxml")["data"] == {
        "n": {"type": "float", "initial": 0},
        "d": {"type": "float", "initial": -1},
        "ok": {"type": "bool", "initial": True},
        "s": {"type": "str", "initial": "a"},
        "u": {"type": "any", "initial": None},
    }


@pytest.mark.parametrize(
    ("source", "when"),
    [
        ("n === 1 &amp;&amp; !ok || s !== 'b'", "n == 1 and not ok or s != 'b'"),
        ("!(ok || In('b'))", 'not (ok or active("b"))'),
        ("!ok == ok", "(not ok) == ok"),
        ("n > 1 === ok", "(n > 1) == ok"),
        ("(n + 1) * 2 - (d - 1) >= n % 3;", "(n + 1) * 2 - (d - 1) >= n % 3"),
        ("n &amp;&amp; !s", "n != 0 and not s != ''"),
        ("u == null", "u == null"),
        ("s == 'a=\\'b'", 's == "a=\'b"'),
    ],
)
def test_simple_conditions_are_translated(source, when):
    assert first_state(f'<transition cond="{source}"/>')["always"] == [{"when": when}]


@pytest.mark.parametrize(
    "source",
    [
        "_event.data.amount > 5",
        "isReady()",
        "n / 2 > 1",
        "n == '0'",
        "ok === 1",
        "u === null",
        "d % 2 == 1",
        "s + 1 == 'a1'",
        "(n || 5) == 5",
        "3 > n > 1",
        pytest.param("(" * 5000 + "n", id="deep"),
    ],
)
def test_any_other_condition_is_a_guard_with_a_note(source):
    ((tree, (note,), *_),) = read(in_state(f'<transition cond="{source}"/>' * 2), "m")
    ((name, guard),) = plain(tree)["guards"].items()
    assert name.isidentifier()
    assert guard == {"description": source}
    assert plain(tree)["states"]["a"]["always"] == [{"when": name}] * 2
    assert (note.code, note.severity, note.position.line) == ("assumed", "note", 2)


@pytest.mark.parametrize(("cancel", "notes"), [(f"<onexit>{CANCEL}</onexit>", 0), ("", 1)])
def test_a_delayed_send_that_ends_with_its_state_is_a_deadline(cancel, notes):
    (reading,) = read(in_state(f'{TIMER}{cancel}<transition event="late" target="b"/>'), "m")
    assert plain(reading.tree)["states"]["a"] == {
        "on": {"late": {"to": "b"}},
        "after": {"1s500ms": {"raise": "late"}},
    }
    assert len(reading.notes) == notes


def test_states_that_exclude_each_other_may_share_a_timer_id():
    timed = f"{TIMER}<onexit>{CANCEL}</onexit>"
    assert "after" in data_of(in_state(timed, timed), "scxml")["states"]["b"]
    parallel = chart(f"<parallel><state>{timed}</state><state>{timed}</state></parallel>")
    assert problems_of(parallel, "scxml")[0].code == "unsupported"


def test_editor_data_and_a_missing_history_default_are_noted():
    text = in_state('<x:layout xmlns:x="urn:x"/><history id="h"/><state id="c"/>')
    (reading,) = read(text, "m")
    assert plain(reading.tree)["states"]["a"]["states"]["h"]["initial"] == ["c"]
    assert len(reading.notes) == 2


MISTAKES = [
    ("<invoke/>", "unsupported", "<invoke>"),
    ("<onentry><script>n = 1</script></onentry>", "unsupported", "<script>"),
    ('<onentry><if cond="ok"><else/></if></onentry>', "unsupported", "<if>"),
    ("<onexit><foreach/></onexit>", "unsupported", "<foreach>"),
    ('<onexit><x:beep xmlns:x="urn:x"/></onexit>', "unsupported", "<x:beep>"),
    ('<x:include xmlns:x="urn:x" href="b.xml"/>', "unsupported", "not followed"),
    ('<datamodel><data id="x" src="x.json"/></datamodel>', "unsupported", "`src`"),
    ('<datamodel><data id="x" expr="[1]"/></datamodel>', "unsupported", "not a literal"),
    ('<onentry><assign location="n" expr="f()"/></onentry>', "unsupported", "assigned to `n`"),
    ('<onentry><send eventexpr="s"/></onentry>', "unsupported", "when it runs"),
    ('<transition cond="n++ > 1"/>', "unsupported", "assigns"),
    ('<onexit><send event="e" delay="1s"/></onexit>', "unsupported", "deadline"),
    ('<onentry><send event="shared" delay="1s"/></onentry>', "unsupported", "after `a` is left"),
    (f'{TIMER}<transition event="e">{CANCEL}</transition>', "unsupported", "still active"),
    ('<onentry><assign location="okk" expr="1"/></onentry>', "unknown-name", "mean `ok`"),
    ('<transition target="B"/>', "unknown-name", "mean `b`"),
    ('<transition taget="b"/>', "syntax", "mean `target`"),
    ('<transition type="inner"/>', "syntax", "`inner`"),
    ("<onEntry/>", "syntax", "mean `onentry`"),
    ('<raise event="e"/>', "syntax", "move it into"),
    ('<state id="a"/>', "syntax", "given twice"),
    ("<initial/><state/>", "syntax", "needs one <transition>"),
    ('<onentry><send event="e" delay="soon"/></onentry>', "syntax", "not a delay"),
    ("<onentry>n = 1</onentry>", "syntax", "cannot hold the text"),
    ("<onentry>", "syntax", "close the <onentry> of line 2"),
    ('<transition cond="n < 1"/>', "syntax", "&lt;"),
]


@pytest.mark.parametrize(("content", "code", "words"), MISTAKES)
def test_nothing_is_dropped_in_silence(content, code, words):
    (problem,) = problems_of(in_state(content, '<transition event="shared"/>'), "scxml")
    assert (problem.code, problem.position.line) == (code, 2)
    assert words in str(problem)


def test_errors_are_reported_together():
    problems = problems_of(in_state('<transition target="c"/>\n<invoke/>\n<invoke/>'), "scxml")
    assert [problem.position.line for problem in problems] == [2, 3, 4]


@pytest.mark.parametrize("dtd", ['[<!ENTITY e "a">]', 'SYSTEM "other.dtd"'])
def test_a_dtd_is_refused(dtd):
    (problem,) = problems_of(f"<!DOCTYPE scxml {dtd}>" + chart('<state id="&e;"/>'), "scxml")
    assert problem.code == "unsupported"


def test_deep_nesting_is_refused():
    assert problems_of(chart("<state>" * 100_000), "scxml")[0].code == "too-large"


TAGS = "state parallel final history initial transition onentry onexit send cancel assign data"
ATTRIBUTES = st.dictionaries(
    st.sampled_from(["id", "initial", "target", "event", "cond", "expr", "delay", "location"]),
    st.lists(st.sampled_from([*"an1()!-%' .", "In(", "==", "||", "1s"]), max_size=4).map("".join),
    max_size=3,
).map(lambda pairs: "".join(f' {name}="{value}"' for name, value in pairs.items()))
ELEMENTS = st.recursive(
    st.sampled_from([content for content, _, _ in MISTAKES[:-2]] + [TIMER, CANCEL, ""]),
    lambda inner: st.builds(
        lambda tag, attributes, children: f"<{tag}{attributes}>{''.join(children)}</{tag}>",
        st.sampled_from(TAGS.split()),
        ATTRIBUTES,
        st.lists(inner, max_size=3),
    ),
    max_leaves=8,
)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(ELEMENTS)
def test_any_arrangement_of_elements_is_read_or_refused(content):
    try:
        read(in_state(content), "m")
    except LoadError as error:
        problems = error.problems
    else:
        problems = ()
    assert all(problem.position.line and problem.help for problem in problems)


def test_an_outside_suite_is_read_without_assumptions(shared, require):
    paths = sorted(shared.glob("corpus/scxml/*.scxml"))
    require(paths, "the SCXML corpus is not beside the checkout")
    for path in paths:
        assert not read(read_file(str(path)), str(path))[0].notes


def sending(send, event):
    body = f'<onentry>{send}<raise event="next"/></onentry><transition event="{event}" target="b"/>'
    return in_state(body + '<transition event="next"/>')


def test_a_send_that_is_listened_to_can_fail():
    (spec,) = load_text(sending('<send event="e" target="#_x"/>', "error.communication"), "m.scxml")
    for is_delivered, state in ((True, "a"), (False, "b")):
        guards = {"the_send_is_delivered": lambda _, verdict=is_delivered: verdict}
        executor = stateward.Executor(spec, guards=guards)
        executor.create("1")
        assert executor.get("1").state == state


@pytest.mark.parametrize(
    ("send", "code"),
    [
        ('<send event="e" target="baz"/>', "unsupported"),
        ('<send event="e" type="27"/>', "unsupported"),
        ('<send event="e" namelist="missing"/>', "unknown-name"),
    ],
)
def test_a_send_that_raises_an_execution_error_is_refused(send, code):
    assert [p.code for p in problems_of(sending(send, "error.execution"), "scxml")] == [code]


def test_a_state_that_is_only_taken_for_an_end_completes_nothing():
    inner = '<state id="x"><transition event="e" target="y"/></state><state id="y"/>'
    (spec,) = load_text(
        in_state(inner + '<transition event="done.state.a" target="b"/>'), "m.scxml"
    )
    executor = stateward.Executor(spec)
    executor.create("1")
    assert executor.send("1", "e").state == "y"
