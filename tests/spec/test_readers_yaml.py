import math

import pytest
import yaml
from trees import data_of, plain, problems_of

from stateward.spec.readers import read


@pytest.fixture(autouse=True, params=["libyaml", "pure"])
def parser(request, monkeypatch):
    if request.param == "pure":
        monkeypatch.delattr(yaml, "CBaseLoader", raising=False)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *((word, word) for word in ("on", "no", "Off", "y", "1:30", "1_000", "2024-01-02", "8m")),
        ("", None),
        ("~", None),
        ("TRUE", True),
        ("'true'", "true"),
        ("010", 10),
        ("-3", -3),
        ("0o17", 15),
        ("0x1F", 31),
        ("1e3", 1000.0),
        (".5", 0.5),
        ("-.inf", -math.inf),
        ("|\n  1", "1"),
    ],
)
def test_scalars_are_those_of_yaml_1_2(text, value):
    assert repr(data_of(f"a: {text}", "yaml")) == repr({"a": value})


def test_a_scalar_keeps_its_spelling_and_place():
    key, value = read("states:\n  é: 1\n  010: [é, null]\n", "m")[0].tree.get("states").pairs[1]
    assert (key.text, key.position) == ("010", ("m", 3, 3))
    assert (value.items[1].text, value.items[1].position) == ("null", ("m", 3, 12))


def test_each_document_is_a_reading():
    readings = read("---\nmachine: a\n---\nmachine: b\n---\n", "m")
    assert [plain(reading.tree) for reading in readings] == [{"machine": "a"}, {"machine": "b"}]


def test_own_keys_win_a_merge_and_then_the_earlier_source():
    text = "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {<<: [*a, *b], x: 3}\nd: *a\ne: {'<<': 1}"
    data = data_of(text, "yaml")
    assert data["c"] == {"x": 3, "y": 1, "z": 2}
    assert data["d"] == data["a"]
    assert data["e"] == {"<<": 1}


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ("a: 1\nb: 2\n'a': 3", (3, 1), "line 1 and line 3"),
        ("when: !ready\n", (1, 7), "`not ready`"),
        ("when: ! ready\n", (1, 7), "`not ready`"),
        ("a: {when: !paid, to: b}\n", (1, 11), "`not "),
        ("a: {when: !paid}\n", (1, 11), "`not "),
        ("a: !!python/name:len x\n", (1, 4), "tag"),
        ("a:\n\tb: 1\n", (2, 1), "tabs"),
        ("a:\n  b: 1\n\tc: 1\n", (3, 1), "tabs"),
        ("a:\n\xa0\xa0b: 1\n", (2, 1), "U+00A0"),
        ("a:\n    b: 1\n  c: 1\n", (3, 3), "indent"),
        ("a: 1\n  b: 1\n", (2, 4), "indentation"),
        ("a: 1\nb:2\nc: 3\n", (2, 1), "space after"),
        ("a: [1, 2\nb: 3\n", (1, 4), "`[` is not closed"),
        ("a: {b: 1\nc: 3\n", (1, 4), "`{` is not closed"),
        ("a: 'b\nc: 1\n", (1, 4), "never closed"),
        ("when: 'a' == b\n", (1, 11), "whole value in quotes"),
        ('a: "\\q"', (1, None), "single quotes"),
        ('a: "\\ud800"', (1, None), ""),
        ('a: "\\UFFFFFFFF"', (1, None), "escape"),
        ("a:\xa0b\nc: 1\n", (1, 3), "U+00A0"),
        ("```yaml\na: 1\n```", (1, 1), "code fence"),
        ("a: @b", (1, 4), "quotes"),
        ("on:\n  *: b", (2, 3), "quotes"),
        ("a: \x07", (1, 4), "U+0007"),
        ("a: 1\n<<<<<<< HEAD\nb: 1\n=======\n", (2, 1), "merge conflict"),
        ("a: {{ name }}", (1, 5), "must be a name"),
        ("a: &common 1\nb: *comon", (2, 4), "did you mean `common`"),
        ("a: &a [*a]", (1, 8), "its own anchor"),
        ("a: &a 1\n---\nb: *a", (3, 4), "no anchor"),
        ("<<: 1", (1, 5), "only mappings"),
    ],
)
def test_a_mistake_gets_its_place_and_cause(text, place, words):
    problem = problems_of(text, "yaml")[0]
    assert problem.position.line == place[0]
    assert place[1] in (None, problem.position.column)
    assert words in str(problem)


def test_errors_are_reported_together():
    problems = problems_of("a: !x 1\na: 2\nb: 1\nc: 'open", "yaml")
    assert [problem.position.line for problem in problems] == [1, 2, 4]


def chained(first, link, count):
    return f"- &a0 {first}\n" + "".join(
        f"- &a{n + 1} {link.replace('*', f'*a{n}')}\n" for n in range(count)
    )


OVERSIZE = {
    "alias bomb": chained("x", "[*, *, *, *, *, *, *, *, *]", 30),
    "merge bomb": chained("{x: 1}", "{<<: [*, *, *, *, *, *, *, *, *]}", 30),
    "text bomb": chained("x" * 100_000, "[*, *, *, *, *, *, *, *, *]", 4),
    "depth by aliases": chained("x", "[*]", 200),
    "flow depth": "[" * 100_000,
    "block depth": "- " * 100_000,
    "digits": "a: " + "9" * 5000,
    "errors": "a: 1\n" * 100_000,
}


@pytest.mark.parametrize("name", OVERSIZE)
def test_what_is_beyond_a_limit_is_refused(name):
    assert problems_of(OVERSIZE[name], "yaml")[-1].code == "too-large"


def test_the_deepest_allowed_nesting_is_read():
    assert data_of("&a [" * 100 + "]" * 100, "yaml")
