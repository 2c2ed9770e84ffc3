import os
from pathlib import Path

import postgres
import pytest
from hypothesis.internal.conjecture import providers

# Hypothesis also draws constants from the local modules imported so far. A seeded test would then
# depend on which tests had run before it in the same process.
providers.is_local_module_file = lambda path: False


@pytest.fixture(scope="session")
def shared():
    """The corpus and the sources, beside the checkout. They may be absent: see `require`."""
    return Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def require():
    """`require(found, reason)` skips a test that lacks something, but in CI fails it."""

    def check(found, reason):
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)

    return check


@pytest.fixture(scope="session")
def postgres_server(require):
    require(postgres.available(), "needs the PostgreSQL server's programs and psycopg")
    with postgres.Server() as server:
        yield server


@pytest.fixture
def own_server(require):
    """One that a test may stop."""
    require(postgres.available(), "needs the PostgreSQL server's programs and psycopg")
    with postgres.Server() as server:
        yield server


def _fresh_store(request):
    if request.param == "postgresql":
        return request.getfixturevalue("postgres_server").fresh()
    if request.param == "sqlite":
        return f"sqlite:///{request.getfixturevalue('tmp_path') / 'store.db'}"
    return None


@pytest.fixture(params=["memory", "sqlite", "postgresql"])
def store(request):
    """An empty store of each kind, as `Executor(spec, store=...)` takes it."""
    return _fresh_store(request)


@pytest.fixture(params=["sqlite", "postgresql"])
def sql_store(request):
    """The URL of an empty database of each kind."""
    return _fresh_store(request)


@pytest.fixture
def make_engine(sql_store):
    """Makes engines on `sql_store`, as an application would have."""
    import sqlalchemy as sql

    url, made = sql_store.replace("postgresql:", "postgresql+psycopg:"), []
    yield lambda **options: made.append(sql.create_engine(url, **options)) or made[-1]
    for engine in made:
        engine.dispose()


@pytest.fixture
def short_loops(monkeypatch):
    """Generated machines often never settle, and the real limits are slow to reach."""
    monkeypatch.setattr("stateward.spec.semantics.instance.MAX_RELAYS", 50)
    monkeypatch.setattr("stateward.spec.semantics.step.MAX_MICROSTEPS", 30)
