import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from trees import data_of, problems_of

from stateward.spec.problems import LoadError
from stateward.spec.readers import read

VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=4),
    max_leaves=12,
)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(VALUES, st.sampled_from([None, 0, 2, "\t"]), st.booleans())
def test_reads_what_the_json_module_writes(value, indent, escape):
    text = json.dumps(value, indent=indent, ensure_ascii=escape)
    assert repr(data_of(text, "json")) == repr(value)


TOKENS = [*'{}[],:" \n-.e01', '"a"', '"b":', '"\\n"', "true", "[]", "{}"]


@settings(max_examples=600, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(TOKENS), max_size=7).map("".join), st.sampled_from(["", "[]", "{}"])
)
def test_accepts_exactly_what_the_json_module_accepts(inside, around):
    text = around[:1] + inside + around[1:]
    try:
        expected = json.loads(text)
    except ValueError:
        with pytest.raises(LoadError):
            read(text, "m", "json")
    else:
        assert data_of(text, "json") == expected


def test_every_node_knows_its_place():
    tree = read('\n{"é": [1,\n\n   {"b": null}]}', "m.json")[0].tree
    (key, items), inner = tree.pairs[0], tree.get("é").items[1]
    nodes = [tree, key, items, items.items[0], inner, inner.get("b")]
    assert [n.position[1:] for n in nodes] == [(2, 1), (2, 2), (2, 7), (2, 8), (4, 4), (4, 10)]


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ('{"a": 1,\n}', (1, 8), "trailing comma"),
        ("[1, ]", (1, 3), "trailing comma"),
        ('{\n  // why\n  "a": 1}', (2, 3), "no comments"),
        ("{'a': 1}", (1, 2), "double quotes"),
        ("{a: 1}", (1, 2), "double quotes"),
        ('{"a": 1\n "b": 2}', (2, 2), "comma is missing"),
        ('{"a" 1}', (1, 6), "colon is missing"),
        ('{"a": }', (1, 7), "expected a value"),
        ('{"a": True}', (1, 7), "expected a value"),
        ('{"a": NaN}', (1, 7), "expected a value"),
        ('{"a": [1}', (1, 9), "does not close the `[`"),
        ('{"a": {\n', (2, 1), "`{` on line 1"),
        ('{"a": "b\n}', (1, 9), "not closed"),
        ('{"a": "C:\\dir"}', (1, 10), "escape"),
        ('{"a": "\\ud800"}', (1, 7), "surrogate"),
        ('{"a":\xa01}', (1, 6), "U+00A0"),
        ("{} {}", (1, 4), "follows the end"),
        ("machine: m", (1, 1), "--from yaml"),
        pytest.param("[" + "9" * 5000 + "]", (1, 2), "digits", id="huge"),
        pytest.param("[" * 100_000, (1, 101), "100 levels", id="deep"),
    ],
)
def test_a_mistake_gets_its_place_and_cause(text, place, words):
    (problem,) = problems_of(text, "json")
    assert problem.position[1:] == place
    assert words in str(problem)


def test_all_duplicate_keys_are_refused_with_both_lines():
    first, second = problems_of('{"a": 1,\n"b": {"a": 1,\n"a": 2},\n"\\u0061": 3}', "json")
    assert "line 2 and line 3" in first.message
    assert "line 1 and line 4" in second.message


def test_the_number_of_values_is_limited(monkeypatch):
    monkeypatch.setattr("stateward.spec.readers.json.MAX_NODES", 10)
    assert problems_of(str([0] * 10), "json")[0].code == "too-large"
