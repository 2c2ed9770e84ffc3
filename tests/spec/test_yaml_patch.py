"""A patched text reads as the new data, and keeps every comment."""

import json

import pytest
import yaml
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from stateward.spec.readers.yaml import parse
from stateward.spec.tree import plain
from stateward.spec.writers.yaml_patch import CannotPatchError, patched

KEYS = st.sampled_from(["a", "b", "c", "états", "x: y"])
VALUES = st.recursive(
    st.sampled_from([1, True, None, "word", "two words", "a, b", "n + 1", "é", "- x", "long " * 9]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=10,
)
DOCUMENTS = st.dictionaries(KEYS, VALUES, min_size=1)


@seed(1)
@settings(max_examples=400, database=None, deadline=None)
@given(DOCUMENTS, DOCUMENTS, st.sampled_from([True, False, None]), st.sampled_from([2, 4]))
def test_any_data_can_become_any_other(old, new, flow, indent):
    old = json.loads(json.dumps(old))  # without aliases
    text = yaml.safe_dump(old, default_flow_style=flow, indent=indent, allow_unicode=True)
    result = patched(f"# top\n{text}# end\n", old, new)
    assert [plain(tree) for tree in parse(result, "")] == [new]
    assert result.startswith("# top\n")
    assert result.endswith("# end\n")


def test_a_comment_beside_a_removed_entry_stays():
    assert patched("a: 1  # why\nb: 2\n", {"a": 1, "b": 2}, {"b": 2}) == "# why\nb: 2\n"


def test_a_line_that_grows_too_long_becomes_a_block_and_the_authors_own_stays():
    long = "x" * 45
    own = f"own: {{a: {long}, b: {long}, c: 1}}\n"
    text = f"{own}states:\n  held: {{on: {{go: {long}}}}}  # why\n"
    (old,) = yaml.safe_load_all(text.replace("on:", "'on':"))
    new = old | {"states": {"held": {"on": {"go": long}, "late": {"go": long}}}}
    assert patched(text, old, new) == (
        f"{own}states:\n  held:  # why\n    on: {{go: {long}}}\n    late: {{go: {long}}}\n"
    )


def test_a_file_that_has_changed_meanwhile_is_refused():
    with pytest.raises(CannotPatchError, match="has changed"):
        patched("a: 1\n", {"a": 2}, {"a": 3})
