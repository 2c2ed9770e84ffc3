"""The SQL of a store. Every statement finds its rows by an index."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

ROW = "id, revision, wake, body, incarnation, state"  # as `Codec.decode` takes it
_ONE = "definition = ? AND id = ?"

REVISION = f"SELECT revision FROM stateward_instances WHERE {_ONE}"
LOAD = f"SELECT {ROW}, NULL FROM stateward_instances WHERE {_ONE}"
LOAD_KEYED = f"""
    SELECT {ROW}, (
        SELECT receipt FROM stateward_receipts r
        WHERE r.definition = i.definition AND r.id = i.id AND request_key = ?)
    FROM stateward_instances i WHERE {_ONE}"""
UNFINISHED = f"SELECT {ROW} FROM stateward_instances WHERE definition = ? AND pending > 0"

_INSERT = """
    INSERT INTO stateward_instances
        (state, body, wake, reviewed, pending, definition, id, revision, incarnation)"""
INSERT = f"{_INSERT} VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
UPDATE = f"""
    UPDATE stateward_instances
    SET state = ?, body = ?, wake = ?, reviewed = ?, pending = ?, revision = revision + 1
    WHERE {_ONE} AND revision + 1 = ? AND incarnation = ?"""
# SQLite rewrites the index of every column that is set, and `reviewed` seldom changes.
UPDATE_AS_REVIEWED = f"""
    UPDATE stateward_instances
    SET state = ?, body = ?, wake = ?, pending = ?, revision = revision + 1
    WHERE {_ONE} AND revision + 1 = ? AND incarnation = ? AND reviewed = ?"""
_MOVE = "machine, source, target, event, actor, at, reason, request_key, version, payload, actions"
_LOG = f"INSERT INTO stateward_history (definition, id, revision, place, {_MOVE})"
LOG = f"{_LOG} VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
_KEEP = "INSERT INTO stateward_receipts (definition, id, request_key, receipt, at)"
_OR_REPLACE = """
    ON CONFLICT (definition, id, request_key)
    DO UPDATE SET receipt = excluded.receipt, at = excluded.at"""
KEEP = f"{_KEEP} VALUES (?, ?, ?, ?, ?) {_OR_REPLACE}"
HISTORY = f"""
    SELECT {_MOVE} FROM stateward_history WHERE {_ONE} AND revision > ? AND revision <= ?
    ORDER BY revision, place"""

PIECE = f"SELECT jobs FROM stateward_backlog WHERE {_ONE} AND place = ?"
ADD_PIECE = "INSERT INTO stateward_backlog (definition, id, place, jobs) VALUES (?, ?, ?, ?)"
TAKE_PIECES = f"DELETE FROM stateward_backlog WHERE {_ONE} AND place < ?"

_BETWEEN = "definition = ? AND id >= ? AND id <= ?"
PRUNE = f"DELETE FROM stateward_receipts WHERE {_BETWEEN} AND at <= ?"
# Only the beginning of a history goes, and the moves of one commit go together.
PRUNE_HISTORY = f"""
    DELETE FROM stateward_history WHERE (definition, id, revision) IN (
        SELECT definition, id, revision FROM (
            SELECT definition, id, revision,
                max(at) OVER (PARTITION BY id ORDER BY revision) AS last
            FROM stateward_history WHERE {_BETWEEN}) AS moves
        WHERE last <= ?)"""


@cache
def at_once(is_new: bool, moves: int, has_receipt: bool, limits_waits: bool) -> str:
    """For PostgreSQL: a whole commit, which gives a row if it has won."""
    limit = "set_config('lock_timeout', ?, true) <> ''" if limits_waits else "true"
    write = f"{UPDATE} AND {limit}"
    if is_new:
        values = "?::text, ?::text, ?::float8, ?::text, ?::int, ?::text, ?::text, ?::int8, ?::int8"
        write = f"{_INSERT} SELECT {values} WHERE {limit} ON CONFLICT DO NOTHING"
    parts = [f"won AS ({write} RETURNING definition, id, revision)"]
    move = "?::int, " + "?::text, " * 5 + "?::float8, ?::text, ?::text, ?::int8, ?::text, ?::text"
    for number in range(moves):
        parts.append(f"move{number} AS ({_LOG} SELECT definition, id, revision, {move} FROM won)")  # noqa: PERF401
    if has_receipt:
        receipt = "SELECT definition, id, ?::text, ?::text, ?::float8 FROM won"
        parts.append(f"receipt AS ({_KEEP} {receipt} {_OR_REPLACE})")
    return f"WITH {', '.join(parts)} SELECT 1 FROM won"


def _from(is_first: bool) -> str:
    """The first page starts at the empty text, which may be an id."""
    return f"definition = ? AND id {'>=' if is_first else '>'} ? ORDER BY id LIMIT ?"


def ids(is_first: bool) -> str:
    return f"SELECT id FROM stateward_instances WHERE {_from(is_first)}"


def page(is_first: bool, columns: str = ROW) -> str:
    return f"SELECT {columns} FROM stateward_instances WHERE {_from(is_first)}"


def distinct(column: str) -> str:
    rows = f"FROM stateward_instances WHERE definition = ? AND {column} IS NOT NULL"
    first = f"ORDER BY {column} LIMIT 1"
    return f"""
        WITH RECURSIVE found(value) AS (
            SELECT (SELECT {column} {rows} {first})
            UNION ALL
            SELECT (SELECT {column} {rows} AND {column} > value {first})
            FROM found WHERE value IS NOT NULL)
        SELECT value FROM found WHERE value IS NOT NULL"""


class Dialect(NamedTuple):
    """The statements that take a list: an array in PostgreSQL, and JSON in SQLite."""

    due: str
    unlocked: str
    lock_all: str
    deletes: list[str]
    unreviewed: str
    page_by_state: Callable[[bool], str]


def _dialect(listed: str, lock: str, skip: str, page_by_state: Callable[[bool], str]) -> Dialect:
    instances, every = "FROM stateward_instances WHERE", f"definition {listed} AND id = ?"
    tables = ("instances", "history", "receipts", "backlog", "children")
    return Dialect(
        due=f"SELECT wake, id, definition {instances} definition {listed} AND wake <= ?",
        unlocked=f"SELECT {ROW} {instances} definition = ? AND id {listed} {skip}",
        lock_all=f"SELECT definition, pending {instances} {every} ORDER BY definition {lock}",
        deletes=[f"DELETE FROM stateward_{table} WHERE {every}" for table in tables],
        unreviewed=f"SELECT {ROW} {instances} definition = ? AND reviewed = ? LIMIT ? {skip}",
        page_by_state=page_by_state,
    )


def _postgres_page(is_first: bool) -> str:
    """With `state = wanted`, the planner may walk the ids, and so all rows for a rare state."""
    return f"""
        SELECT {ROW} FROM unnest(?::text[]) AS wanted, LATERAL (
            SELECT {ROW} FROM stateward_instances
            WHERE definition = ? AND (state, id) {">=" if is_first else ">"} (wanted, ?::text)
                AND state BETWEEN wanted AND wanted
            ORDER BY state, id LIMIT ?) AS found
        ORDER BY id LIMIT ?"""


def _sqlite_page(is_first: bool) -> str:
    return f"""
        SELECT * FROM (
            SELECT {ROW} FROM stateward_instances INDEXED BY stateward_instances_state
            WHERE state IN (SELECT value FROM json_each(?)) AND {_from(is_first)})
        ORDER BY id LIMIT ?"""


POSTGRES = _dialect(
    "= ANY(?::text[])", "FOR UPDATE", "FOR NO KEY UPDATE SKIP LOCKED", _postgres_page
)
SQLITE = _dialect("IN (SELECT value FROM json_each(?))", "", "", _sqlite_page)
