"""From what the user calls a store to a SQLAlchemy engine."""

import os
from typing import Any

import sqlalchemy as sql
from sqlalchemy.exc import ArgumentError

from ..errors import StoreError

_EXAMPLES = "write sqlite:///PATH or postgresql://USER@HOST/DATABASE"
# The application's URL will do, though our own connections are not async.
_PSYCOPG = ("postgres", "postgresql", "postgresql+asyncpg", "postgresql+psycopg_async")


def engine_for(where: Any) -> sql.Engine:
    """The connections of one that is made here start no transaction of their own."""
    if getattr(getattr(where, "dialect", None), "is_async", False):
        raise TypeError(
            "an async engine cannot be the store; pass its URL as the store, and its connections "
            "or sessions as `connection`"
        )
    if isinstance(where, sql.Engine):
        check_supported(where.dialect.name)
        if where.dialect.name == "sqlite" and schema_of(where):
            raise StoreError("SQLite has no schemas to translate; give each tenant its own file")
        return where
    if isinstance(where, os.PathLike):
        where = sql.URL.create("sqlite", database=os.fspath(where))
    if not isinstance(where, str | sql.URL):
        kinds = "a URL, a synchronous SQLAlchemy Engine or Django's connection"
        raise TypeError(f"a store is {kinds}, not {type(where).__name__}")
    try:
        return _create(sql.make_url(where))
    except (ArgumentError, ValueError):
        raise StoreError(f"the store is not a database URL; {_EXAMPLES}") from None


def schema_of(bind: sql.Engine | sql.Connection) -> str | None:
    """Where its `schema_translate_map` puts tables that name no schema, as ours do."""
    return (bind.get_execution_options().get("schema_translate_map") or {}).get(None)


def shown(url: sql.URL) -> str:
    """A URL for messages, with no password."""
    return str(url.set(query={k: v for k, v in url.query.items() if "password" not in k}))


def check_supported(name: str) -> None:
    if name not in ("sqlite", "postgresql"):
        raise StoreError(f"{name} is not supported as a store; {_EXAMPLES}")


def _create(url: sql.URL) -> sql.Engine:
    if "@" in (url.host or ""):  # the rest of a password, which messages would then show
        raise StoreError("the store's URL has more than one @; in a password, write it as %40")
    if url.drivername == "postgresql+asyncpg":
        query = {"sslmode" if k == "ssl" else k: v for k, v in url.query.items()}
        url = url.set(query={k: v for k, v in query.items() if "statement_cache" not in k})
    if url.drivername in _PSYCOPG:
        url = url.set(drivername="postgresql+psycopg")
    check_supported(url.get_backend_name())
    if url.get_backend_name() == "postgresql":
        return _for_postgres(url)
    # One connection is all that the threads of a process need, for they take turns.
    engine = sql.create_engine(
        url.set(drivername="sqlite"),
        isolation_level="AUTOCOMMIT",
        poolclass=sql.StaticPool,
        connect_args={"check_same_thread": False, "timeout": 10},
    )
    # Some builds of SQLite do not wait for the disk unless they are told to.
    sql.event.listen(engine, "connect", lambda new, _: new.execute("PRAGMA synchronous = FULL"))
    return engine


def _for_postgres(url: sql.URL) -> sql.Engine:
    driver = url.get_driver_name()
    text = {"client_encoding": "utf8"} if driver.startswith("psycopg") else {}
    try:
        return sql.create_engine(
            url, isolation_level="AUTOCOMMIT", pool_size=10, max_overflow=30, connect_args=text
        )
    except ImportError as error:
        fix = "install stateward with its `postgres` extra"
        if driver != "psycopg":
            fix = f"install {driver}, or take `+{driver}` out of the URL and {fix}"
        raise StoreError(f"{error}; {fix}") from None
