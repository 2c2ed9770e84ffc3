"""The tables of a SQL store.

Whatever a released version has written must open in every later one. A change to these tables or
to `codec.py` needs a new FORMAT, a migration from each earlier one, and a fixture in the tests.
"""

from sqlalchemy import BigInteger, Column, Double, Index, Integer, MetaData, Table, Text, text

FORMAT = 2
KNOWN_FORMATS = ("1", "2")

metadata = MetaData()

meta = Table(
    "stateward_meta",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

instances = Table(
    "stateward_instances",
    metadata,
    Column("definition", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("state", Text, nullable=False),  # for people's queries; the executor reads `body`
    Column("body", Text, nullable=False),
    Column("wake", Double),
    Column("pending", Integer, nullable=False),
    # Tells an instance from a deleted one that had its id.
    Column("incarnation", BigInteger, nullable=False, server_default=text("0")),
    # The definitions for which `wake` is early enough; see `reviews.py`. Null once it has ended.
    Column("reviewed", Text, server_default=""),
)
Index("stateward_instances_state", instances.c.definition, instances.c.state, instances.c.id)
_PARTIAL = {
    "wake": "wake IS NOT NULL",
    "pending": "pending > 0",
    "reviewed": "reviewed IS NOT NULL",
}
for _name, _rows in _PARTIAL.items():
    Index(
        f"stateward_instances_{_name}",
        instances.c.definition,
        instances.c[_name],
        sqlite_where=text(_rows),
        postgresql_where=text(_rows),
    )

history = Table(
    "stateward_history",
    metadata,
    Column("definition", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("revision", BigInteger, primary_key=True),
    Column("place", Integer, primary_key=True),
    Column("machine", Text, nullable=False),
    Column("source", Text),
    Column("target", Text, nullable=False),
    Column("event", Text),
    Column("actor", Text),
    Column("at", Double, nullable=False),
    Column("reason", Text),
    Column("request_key", Text),
    Column("version", BigInteger, nullable=False),
    Column("payload", Text, nullable=False),
    Column("actions", Text, nullable=False),
    sqlite_with_rowid=False,
)

receipts = Table(
    "stateward_receipts",
    metadata,
    Column("definition", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("request_key", Text, primary_key=True),
    Column("receipt", Text, nullable=False),
    Column("at", Double, nullable=False),
    sqlite_with_rowid=False,
)

backlog = Table(
    "stateward_backlog",
    metadata,
    Column("definition", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("place", BigInteger, primary_key=True),
    Column("jobs", Text, nullable=False),
)

children = Table(
    "stateward_children",
    metadata,
    Column("definition", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("machine", Text, primary_key=True),
    Column("child", Text, primary_key=True),
    Column("state", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("wake", Double),
)
Index(
    "stateward_children_wake",
    children.c.definition,
    children.c.id,
    children.c.wake,
    sqlite_where=text(_PARTIAL["wake"]),
    postgresql_where=text(_PARTIAL["wake"]),
)
