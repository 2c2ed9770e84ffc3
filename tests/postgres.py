"""A PostgreSQL server of one's own, for the tests and the benchmarks. It has only a unix socket."""

import itertools
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path


def binaries():
    """The folder of the server's programs, or None."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)
    found = shutil.which("initdb") or next(iter(debian), None)
    return found and Path(found).resolve().parent


def available():
    return bool(binaries() and find_spec("psycopg"))


def pgbouncer():
    return shutil.which("pgbouncer", path=f"{os.environ.get('PATH')}:/usr/sbin")


def _account():
    """The server refuses to run as root."""
    if os.geteuid():
        return {}
    try:
        user = pwd.getpwnam("postgres")
    except KeyError:
        user = pwd.getpwnam("nobody")
    return {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}


class Server:
    """Without `fsync`, commits survive a crash of the server but not one of the machine."""

    def __init__(self, fsync=False):
        self._fsync, self._numbers, self._process = fsync, itertools.count(), None

    def __enter__(self):
        # Not under tmp_path: another user must reach it, and a socket's path must be short.
        self.folder = Path(tempfile.mkdtemp(prefix="stateward-"))
        self.url = f"postgresql://stateward@/postgres?host={self.folder}"
        try:
            if account := _account():
                os.chown(self.folder, account["user"], account["group"])
            options = ["--username=stateward", "--auth=trust", "--encoding=UTF8", "--no-locale"]
            if self._launch("initdb", "--no-sync", *options).wait():
                raise RuntimeError((self.folder / "log").read_text())
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        fsync = f"--fsync={self._fsync}"
        self._process = self._launch("postgres", "-k", self.folder, "-h", "", fsync)
        self._await(self.url, self._process)

    def _await(self, url, process):
        import psycopg

        give_up = time.monotonic() + 60
        while True:
            try:
                return psycopg.connect(url).close()
            except psycopg.OperationalError as error:
                if process.poll() is not None or time.monotonic() > give_up:
                    raise RuntimeError((self.folder / "log").read_text()) from error
                time.sleep(0.02)

    def stop(self):
        """Stop as a crash does: with no checkpoint, so that the next start has to recover."""
        if self._process:
            self._process.send_signal(signal.SIGQUIT)
            self._process.wait()

    def fresh(self):
        """The URL of a new, empty schema."""
        import psycopg

        name = f"schema{next(self._numbers)}"
        with psycopg.connect(self.url) as connection:
            connection.execute(f"CREATE SCHEMA {name}")
        return f"{self.url}&options=-csearch_path%3D{name}"

    def fresh_database(self, options=""):
        """The name of a new, empty database."""
        import psycopg

        name = f"database{next(self._numbers)}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE template0 {options}")
        return name

    @contextmanager
    def pooler(self, database):
        """PgBouncer's URL, in transaction mode. Each transaction gets its next connection."""
        import psycopg

        (self.folder / "users").write_text('"stateward" ""\n')
        (settings := self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n{database} = host={self.folder}\n[pgbouncer]\n"
            f"unix_socket_dir = {self.folder}\nlisten_port = 6432\nauth_type = trust\n"
            f"auth_file = {self.folder}/users\npool_mode = transaction\nserver_round_robin = 1\n"
        )
        url = f"postgresql://stateward@/{database}?host={self.folder}&port=6432"
        with subprocess.Popen(
            [pgbouncer(), "-q", settings], cwd=self.folder, **_account()
        ) as process:
            try:
                self._await(url, process)
                with psycopg.connect(url) as one, psycopg.connect(url) as other:
                    for connection in (one, other):  # so that it has two
                        connection.execute("SELECT 1")
                yield url
            finally:
                process.terminate()

    def _launch(self, program, *arguments):
        with (self.folder / "log").open("a") as log:
            command = [binaries() / program, "-D", self.folder / "data", *arguments]
            return subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log, **_account())
