"""One booking service on a database, written in several ways without stateward.

A target is correct unless it is given one of the `RACES` or `CRASHES` of its module.
"""

from functools import partial
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import stateward

BOOKING = Path(__file__).with_name("booking.yaml")
SKIP = "wrong-sender,reused-key"  # the service leaves these to others


class Variant(NamedTuple):
    module: str
    name: str
    database: str  # sqlite, psycopg or psycopg2
    bug: str = ""

    def __str__(self):
        return "-".join(filter(None, self))

    def target(self, url):
        """`url` is that of an empty database, as SQLAlchemy writes it."""
        module = import_module(f"{__name__}.{self.module}")
        return partial(getattr(module, self.name), module.prepare(url, self.database), self.bug)

    def fuzz(self, target, seed, examples):
        """The report, as JSON."""
        how = {"concurrent": self not in CRASHES, "crashes": self not in RACES, "skip": SKIP}
        try:
            return stateward.fuzz(BOOKING, target, seed=seed, examples=examples, **how).to_json()
        except stateward.FuzzError as error:
            return error.report.to_json()


CORRECT = [
    Variant("plain", "RowLock", "sqlite"),
    Variant("plain", "RowLock", "psycopg"),
    Variant("plain", "RowLock", "psycopg2"),
    Variant("plain", "UniqueKey", "sqlite"),
    Variant("plain", "UniqueKey", "psycopg"),
    Variant("alchemy", "ConditionalUpdate", "sqlite"),
    Variant("alchemy", "ConditionalUpdate", "psycopg"),
    Variant("alchemy", "Outbox", "psycopg"),
    Variant("django_orm", "RowLock", "psycopg"),
]
RACES = [
    Variant("plain", "RowLock", "sqlite", "no_lock"),
    Variant("plain", "RowLock", "psycopg2", "no_lock"),
    Variant("plain", "RowLock", "psycopg", "key_checked_before_lock"),
    Variant("plain", "RowLock", "psycopg", "scheduler_takes_no_lock"),
    Variant("plain", "RowLock", "psycopg", "locks_in_two_orders"),
    Variant("plain", "UniqueKey", "sqlite", "conflict_ignored"),
    Variant("alchemy", "ConditionalUpdate", "sqlite", "row_count_ignored"),
    Variant("alchemy", "ConditionalUpdate", "psycopg", "condition_on_status_only"),
    Variant("alchemy", "Outbox", "psycopg", "stale_identity_map"),
    Variant("alchemy", "Outbox", "psycopg", "commit_frees_the_lock"),
    Variant("django_orm", "RowLock", "psycopg", "atomic_without_lock"),
    Variant("django_orm", "RowLock", "psycopg", "lock_never_evaluated"),
]
CRASHES = [
    Variant("plain", "RowLock", "sqlite", "seen_before_handled"),
    Variant("plain", "RowLock", "psycopg", "key_stored_afterwards"),
    Variant("plain", "RowLock", "sqlite", "deadline_stored_afterwards"),
    Variant("plain", "RowLock", "psycopg2", "action_after_commit"),
    Variant("plain", "RowLock", "psycopg", "no_idempotency_key"),
    Variant("plain", "UniqueKey", "psycopg", "random_idempotency_key"),
    Variant("alchemy", "Outbox", "psycopg", "marked_before_sent"),
    Variant("alchemy", "Outbox", "psycopg", "outbox_filled_afterwards"),
    Variant("django_orm", "RowLock", "psycopg", "action_on_commit"),
    Variant("django_orm", "RowLock", "psycopg", "no_transaction"),
]
