"""The tables of a SQL store, and the check of their format.

Whatever a released version has written must open in every later one. A change to these tables or
to `codec.py` needs a new FORMAT, a migration from each earlier one, and a fixture in the tests.
"""

from sqlalchemy import BigInteger, Column, Double, Index, Integer, MetaData, Table, Text, text
from sqlalchemy.schema import CreateIndex, CreateTable

from ..errors import IncompatibleError
from .database import Cursor, Database

FORMAT = 1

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
)
for _name, _rows in (("wake", text("wake IS NOT NULL")), ("pending", text("pending > 0"))):
    Index(
        f"stateward_instances_{_name}",
        instances.c.definition,
        instances.c[_name],
        sqlite_where=_rows,
        postgresql_where=_rows,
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

_EXISTS = {
    "sqlite": "SELECT 1 FROM sqlite_master WHERE name = 'stateward_meta'",
    "postgresql": "SELECT 1 FROM pg_class"
    " WHERE relname = 'stateward_meta' AND pg_table_is_visible(oid)",
}
_FORMAT = "SELECT value FROM stateward_meta WHERE name = 'format'"


def prepare(database: Database) -> None:
    """Make the tables of a new store. In any other, check the format before anything changes."""
    dialect = database.dialect

    def create(cursor: Cursor) -> None:
        # Many processes may start at once; one makes the tables while the others wait.
        if dialect.name == "postgresql":
            cursor.run("SELECT pg_advisory_xact_lock(hashtext('stateward'))")
        if cursor.run(_EXISTS[dialect.name]).fetchall():
            return
        for table in metadata.sorted_tables:
            cursor.run(str(CreateTable(table).compile(dialect=dialect)))
            for index in table.indexes:
                cursor.run(str(CreateIndex(index).compile(dialect=dialect)))
        cursor.run("INSERT INTO stateward_meta VALUES ('format', ?)", [str(FORMAT)])

    if not database.read(_EXISTS[dialect.name]):
        database.write(create)
    found = next((value for (value,) in database.read(_FORMAT)), "unknown")
    if found != str(FORMAT):
        raise IncompatibleError(
            f"the store {database.shown} has format {found}, and this release of stateward "
            f"knows only format {FORMAT}; upgrade stateward"
        )
    if database.owned and dialect.name == "sqlite":
        database.use_log()
