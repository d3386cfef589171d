"""A throw-away PostgreSQL server, from the programs that Debian's package installs."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
from itertools import count
from pathlib import Path

from tests.support.index import make_index
from tests.support.programs import free_port

PASSWORD = "s3cret-w0rd"
_QUICK = {"fsync": "off", "full_page_writes": "off", "shared_buffers": "32MB"}


def programs():
    """The folder of the newest server's programs, or None."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda it: float(it.parents[1].name))
    initdb = found[-1] if found else shutil.which("initdb")
    return initdb and Path(initdb).resolve().parent


class Postgres:
    """`with Postgres() as server`. Its databases belong to `listwatch`, who has a password and is no superuser."""

    def __init__(self, *, durable=False):
        self._settings = {} if durable else _QUICK
        self._numbers = count()
        self._process = None
        self._has_template = False
        # The server refuses to run as root.
        names = {it.pw_name: it for it in pwd.getpwall()}
        owner = None if os.geteuid() else names.get("postgres") or names["nobody"]
        self._as_owner = {"user": owner.pw_uid, "group": owner.pw_gid, "extra_groups": []} if owner else {}

    def __enter__(self):
        # Not under pytest's folder, which only its user may enter.
        self.folder = Path(tempfile.mkdtemp(prefix="listwatch-pg-"))
        try:
            if self._as_owner:
                os.chown(self.folder, self._as_owner["user"], self._as_owner["group"])
            options = ["--no-sync", "--username=postgres", "--encoding=UTF8", "--locale=C.UTF-8", "--auth-local=trust"]
            command = [programs() / "initdb", *options, "--auth-host=scram-sha-256", "data"]
            subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.DEVNULL, **self._as_owner)
            self.port = free_port()
            self.start()
            self.sql(f"CREATE ROLE listwatch LOGIN PASSWORD '{PASSWORD}'")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exc):
        self.stop(crash=True)
        shutil.rmtree(self.folder)

    def start(self):
        settings = {"port": self.port, "listen_addresses": "127.0.0.1", "unix_socket_directories": self.folder}
        options = [f"--{name}={value}" for name, value in (settings | self._settings).items()]
        with (self.folder / "log").open("a") as log:
            command = [programs() / "postgres", "-D", "data", *options]
            self._process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log, **self._as_owner)
        give_up = time.monotonic() + 60
        while subprocess.run([programs() / "pg_isready", "-q", *self._client]).returncode:
            assert self._process.poll() is None, (self.folder / "log").read_text()
            assert time.monotonic() < give_up
            time.sleep(0.03)

    def stop(self, *, crash=False):
        """Cut all connections and shut down; with `crash`, without a checkpoint."""
        if self._process:
            self._process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
            self._process.wait(60)
            self._process = None

    def sql(self, statement, location="/postgres"):
        """Run as the superuser, in the database of a URL. Gives the output as text."""
        command = [programs() / "psql", "-XAtq", *self._client, "-d", _name(location), "-c", statement]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()

    def empty_database(self, options=""):
        """The URL of a new database."""
        name = f"db{next(self._numbers)}"
        self.sql(f"CREATE DATABASE {name} OWNER listwatch {options}")
        return f"postgresql://listwatch:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def new_index(self):
        """The URL of a new database that has the schema already, which saves migrating it."""
        if not self._has_template:
            location = make_index(self.empty_database())
            self.sql(f"ALTER DATABASE {_name(location)} RENAME TO migrated")
            self._has_template = True
        return self.empty_database("TEMPLATE migrated")

    def drop(self, location):
        self.sql(f"DROP DATABASE {_name(location)} WITH (FORCE)")

    @property
    def _client(self):
        return ["-h", self.folder, "-p", str(self.port), "-U", "postgres"]


def _name(location):
    return location.rpartition("/")[2]
