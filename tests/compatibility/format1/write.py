"""Writes this folder's data. It is a record of how that was made: a released fixture is never written again.

Copy tests/compatibility into a checkout of f76ad71, install that and `time-machine`, and there run
`python -m tests.compatibility.format1.write`.
"""

import base64
import gzip
import json
import signal
import sqlite3
import subprocess
import sys
import tempfile
import threading
from contextlib import closing, contextmanager
from pathlib import Path

from tests.support.inline_cli import InlineCli

from tests.compatibility import surface
from tests.compatibility.format1.history import npm, sites_on
from tests.compatibility.released import FORMAT_1, crawl_on, frozen, load, opened, restore, surroundings
from tests.support.cli import Cli
from tests.support.daemon import until
from tests.support.jsdelivr import directory_page
from tests.support.postgres import Postgres, programs
from tests.support.server import Request

#: Runs `python -m listwatch ...` at the time of its first argument, so that the history lies in the past.
_AT_A_TIME = (
    "import sys, time_machine; time_machine.travel(sys.argv[1]).start(); del sys.argv[1:5]; "
    "from listwatch.cli import main; main()"
)
_SAVED = directory_page("npm/buoy", "3.0.0", "", {"buoy.js": b"bob"}, ["3.0.0"])


def main():
    with new(Cli) as (cli, sites, webhook):
        live_through(cli, sites, webhook)
        save_index(cli)
    save("sites.json.gz", json.dumps({"present": responses(5), "future": responses(6)}).encode())
    present, future = map(frozen, load(FORMAT_1 / "sites.json.gz").values())
    with new(InlineCli, restored=True) as (cli, sites, webhook):
        seen = {"opened": opened(cli), "crawls": crawl_on(cli, sites, webhook, present, future)}
        save("expected.json.gz", json.dumps(seen).encode())
    with new(InlineCli, restored=True) as (cli, sites, webhook):
        sites.answer = present
        facts = {*surface.commands(), *surface.source_keys(cli), *surface.python_names(), *surface.records(cli)}
        facts |= {*surface.served(cli, webhook)}
        (FORMAT_1 / "surface.txt").write_text("".join(f"{fact}\n" for fact in sorted(facts)))


@contextmanager
def new(kind, *, restored=False):
    with tempfile.TemporaryDirectory() as folder:
        cli = kind(folder, Path(folder, "index.db"))
        if restored:
            restore(FORMAT_1, cli.location)
        with surroundings(cli, FORMAT_1) as (sites, webhook):
            yield cli, sites, webhook


def live_through(cli, sites, webhook):
    def at(day, hour):
        cli.prefix = [sys.executable, "-c", _AT_A_TIME, f"2025-03-0{day}T{hour}:00:00+00:00"]
        sites.answer = sites_on(day)

    at(1, 11)
    (cli.folder / "buoy.html").write_text(_SAVED)
    cli.run("ingest", "buoy.html")
    at(1, 12)
    cli.run("crawl")
    at(2, 12)
    cli.run("crawl")
    for hour in (10, 11):
        at(3, hour)
        cli.run("crawl", "failing", status=1)
    assert ("failing", "failing") in webhook.events
    webhook.is_up = False
    at(3, 12)
    cli.run("crawl", status=1)
    at(4, 12)
    cli.run("crawl", "collapsed", status=1)
    at(4, 13)
    interrupt(cli, sites)


def interrupt(cli, sites):
    """Stop a crawl when it has committed done/, and waits for waiting/."""
    answer, stopped = sites.answer, threading.Event()

    def stalling(request):
        if not request.path.endswith("/waiting/"):
            return answer(request)
        stopped.wait()
        return None

    sites.answer = stalling
    with cli.start("crawl", "interrupted") as crawl:
        until(lambda: cli.records("search", "source:interrupted path:done/fresh"))
        crawl.send_signal(signal.SIGINT)
        assert crawl.wait() == 130
    stopped.set()


def save_index(cli):
    with Postgres() as server:
        url = server.empty_database()
        cli.run("copy", url)
        command = [programs() / "pg_dump", "--no-owner", "--no-privileges", "--no-comments", url]
        lines = subprocess.run(command, check=True, capture_output=True).stdout.splitlines(keepends=True)
    # Not every version of psql and the server knows these.
    unportable = (b"\\restrict", b"\\unrestrict", b"SET transaction_timeout")
    save("postgresql.sql.gz", b"".join(line for line in lines if not line.startswith(unportable)))
    with closing(sqlite3.connect(cli.location)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    save("index.db.gz", Path(cli.location).read_bytes())


def responses(day):
    """All that a first crawl asks for on that day, and every file of an npm release, which a later one may want."""
    answer, saved = sites_on(day), {}

    def recording(request):
        reply = answer(request)
        if reply.status == 200:
            body = reply.body.encode() if isinstance(reply.body, str) else reply.body
            saved[request.target] = [reply.status, reply.content_type, base64.b64encode(body).decode()]
        return reply

    with new(InlineCli) as (cli, sites, _):
        sites.answer = recording
        cli.run("crawl")
    for package, releases in npm(day).releases.items():
        for version, files in releases.items():
            for path in files:
                recording(Request("GET", f"http://cdn.example.org/{package}@{version}/{path}", {}, b"", 0, None))
    return dict(sorted(saved.items()))


def save(name, data):
    (FORMAT_1 / name).write_bytes(gzip.compress(data, mtime=0))


if __name__ == "__main__":
    main()
