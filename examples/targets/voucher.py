"""Two implementations of voucher.yaml on SQLite, to fuzz with --concurrent and --crashes."""

import sqlite3
from contextlib import closing
from tempfile import TemporaryDirectory


class Faulty:
    """Checks, writes, and then pays."""

    def __init__(self):
        self.folder, self.actions = TemporaryDirectory(), []
        with self.connect() as db:
            db.execute("CREATE TABLE vouchers AS SELECT 'unused' AS status")

    def connect(self):
        return closing(sqlite3.connect(f"{self.folder.name}/vouchers.db"))

    def send(self, request):
        with self.connect() as db:
            if db.execute("SELECT status FROM vouchers").fetchall() == [("unused",)]:
                db.execute("UPDATE vouchers SET status = 'used'")
                db.commit()
                self.actions.append("pay_out")

    def state(self):
        with self.connect() as db:
            return db.execute("SELECT status FROM vouchers").fetchone()

    def close(self):
        self.folder.cleanup()


class Repaired(Faulty):
    """Only the request whose update finds the row pays, before its commit and under a key."""

    def send(self, request):
        with self.connect() as db:
            if db.execute("UPDATE vouchers SET status = 'used' WHERE status = 'unused'").rowcount:
                self.actions.append(("pay_out", "voucher-1"))
            db.commit()
