"""Opening a SQL store: its tables and format, and the name under which it keeps a definition."""

from collections.abc import Sequence
from functools import partial

from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.schema import CreateColumn, CreateIndex, CreateTable

from ..errors import PATIENCE, IncompatibleError
from .cursors import Cursor
from .database import Database, milliseconds, patiently
from .pools import EngineSource
from .schema import FORMAT, KNOWN_FORMATS, meta, metadata

ALIAS = "stored as: "  # before a definition's name, in `stateward_meta`

_POSTGRES_COLUMNS = """
    SELECT attname::text FROM pg_attribute
    JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relname = ?::text AND coalesce(nspname = ?::text, pg_table_is_visible(c.oid))"""
_SETTINGS = "SELECT name, value FROM stateward_meta"
_SET = """
    INSERT INTO stateward_meta (name, value) VALUES (?, ?)
    ON CONFLICT (name) DO UPDATE SET value = excluded.value"""
_ANY = "SELECT 1 FROM stateward_instances WHERE definition = ? LIMIT 1"
_LONGEST_UPGRADE = 3600.0


class Catalog:
    """With `read_only` the store must exist. It is not upgraded, so `format` may be earlier."""

    def __init__(self, database: Database, read_only: bool = False) -> None:
        self.database, self._read_only = database, read_only
        self._settings: dict[str, str] | None = None
        self.format = str(FORMAT)

    def stored_name(self, name: str, former: Sequence[str]) -> str:
        """A renamed definition stays where it is, so that the one before it can run beside it."""
        settings = self._open()
        if ALIAS + name in settings or not former:
            return settings.get(ALIAS + name, name)
        places = list(dict.fromkeys(settings.get(ALIAS + one, one) for one in (*former, name)))
        used = [place for place in places if self.database.read(_ANY, [place])]
        if len(used) > 1:
            raise IncompatibleError(
                f"the store {self.database.shown} has instances of both `{used[0]}` and "
                f"`{used[1]}`, which `was` cannot merge; remove it, and run each to its end"
            )
        place = (used or places)[0]
        if not self._read_only:
            self.database.write(lambda cursor: cursor.run(_SET, [ALIAS + name, place]))
        settings[ALIAS + name] = place
        return place

    def is_lasting(self) -> bool:
        """Whether what it has made or read so far cannot be rolled back."""
        return self._settings is not None

    def _open(self) -> dict[str, str]:
        if self._settings is not None:
            return self._settings
        database, source = self.database, self.database.source
        settings = self._checked(self._read())
        if self._read_only:
            self.format = settings["format"]
        elif settings.get("format") != str(FORMAT):
            settings = database.write(self._upgrade, _LONGEST_UPGRADE)
        is_own_file = source.owned and not database.is_postgres
        if is_own_file and isinstance(source, EngineSource) and not self._read_only:
            patiently(source.use_log)
        if link := database.link():
            link.after_commit(partial(setattr, self, "_settings", settings))
        else:
            self._settings = settings
        return settings

    def _read(self) -> dict[str, str]:
        exists = self.database.read(*self._columns_of(meta.name))
        return dict(self.database.read(_SETTINGS)) if exists else {}

    def _checked(self, settings: dict[str, str]) -> dict[str, str]:
        """Tables that the application's own migration has made are empty, and have no format."""
        if settings and (found := settings.get("format", "unknown")) not in KNOWN_FORMATS:
            raise IncompatibleError(
                f"the store {self.database.shown} has format {found}, and this release of "
                f"stateward knows none after {FORMAT}; upgrade stateward"
            )
        return settings

    def _upgrade(self, cursor: Cursor) -> dict[str, str]:
        """Add what is missing, which is all that any format so far needs.

        Many processes may start at once; one does it while the others wait.
        """
        is_postgres = self.database.is_postgres
        if is_postgres:
            cursor.run("SELECT pg_advisory_xact_lock(hashtext('stateward'))")
            if self.database.link() is None:
                cursor.run("SELECT set_config('lock_timeout', ?, true)", [milliseconds(PATIENCE)])
        settings = dict(cursor.rows(_SETTINGS)) if cursor.rows(*self._columns_of(meta.name)) else {}
        if self._checked(settings).get("format") == str(FORMAT):
            return settings
        dialect = (postgresql if is_postgres else sqlite).dialect()
        for table in metadata.sorted_tables:
            present = {name for (name,) in cursor.rows(*self._columns_of(table.name))}
            if not present:
                cursor.run(str(CreateTable(table).compile(dialect=dialect)))
            for column in (c for c in table.columns if present and c.name not in present):
                added = CreateColumn(column).compile(dialect=dialect)
                cursor.run(f"ALTER TABLE {table.name} ADD COLUMN {added}")
            for index in table.indexes:
                cursor.run(str(CreateIndex(index, if_not_exists=True).compile(dialect=dialect)))
        cursor.run(_SET, ["format", str(FORMAT)])
        return settings | {"format": str(FORMAT)}

    def _columns_of(self, table: str) -> tuple[str, list[str | None]]:
        if self.database.is_postgres:
            return _POSTGRES_COLUMNS, [table, self.database.source.driver.schema]
        return "SELECT name FROM pragma_table_info(?)", [table]
