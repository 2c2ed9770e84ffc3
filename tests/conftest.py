import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of outside test data beside the checkout. It may be absent: see `require`."""
    return Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def require():
    """`require(found, reason)` skips a test that lacks something, but in CI fails it."""

    def check(found, reason):
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)

    return check
