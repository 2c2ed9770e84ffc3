"""Helpers for the tests of the readers."""

import pytest

from stateward.spec.problems import LoadError
from stateward.spec.readers import read
from stateward.spec.tree import plain


def data_of(text, format):
    (reading,) = read(text, "m", format)
    return plain(reading.tree)


def problems_of(text, format):
    with pytest.raises(LoadError) as caught:
        read(text, "m", format)
    return caught.value.problems
