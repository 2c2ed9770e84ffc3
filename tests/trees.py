"""Helpers for the tests of the readers."""

import pytest

from stateward.spec.problems import LoadError
from stateward.spec.readers import read
from stateward.spec.tree import Items, Pairs


def plain(node):
    if isinstance(node, Pairs):
        return {key.text: plain(value) for key, value in node.pairs}
    return [plain(item) for item in node.items] if isinstance(node, Items) else node.value


def data_of(text, format):
    (reading,) = read(text, "m", format)
    return plain(reading.tree)


def problems_of(text, format):
    with pytest.raises(LoadError) as caught:
        read(text, "m", format)
    return caught.value.problems
