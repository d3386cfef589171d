"""Writes this folder's data. It is a record of how that was made: a released fixture is never written again.

Copy tests/compatibility into a checkout of 4aeb9fe, install that and `time-machine`, and there run
`python -m tests.compatibility.format2.write`.
"""

import base64
import json
import re
import shutil
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from tests.support.inline_cli import InlineCli

from tests.compatibility import surface
from tests.compatibility.format1 import write as format1
from tests.compatibility.format2.history import package_site, releases, sites_on
from tests.compatibility.released import FORMAT_2, crawl_on, frozen, load, opened_with_alerts, restore, surroundings
from tests.support.cli import Cli
from tests.support.locks import write_lock
from tests.support.server import Request

# Its functions then write here.
format1.FORMAT_1 = FORMAT_2


def main():
    write_locks()
    with new(Cli) as (cli, sites, webhook):
        live_through(cli, sites, webhook)
        format1.save_index(cli)
    format1.save("sites.json.gz", json.dumps({"present": responses(5), "future": responses(6)}).encode())
    present, future = map(frozen, load(FORMAT_2 / "sites.json.gz").values())
    with new(InlineCli, restored=True) as (cli, sites, webhook):
        seen = {"opened": opened_with_alerts(cli)}
        seen["crawls"] = crawl_on(cli, sites, webhook, present, future, with_alerts=True)
        format1.save("expected.json.gz", json.dumps(seen).encode())
    with new(InlineCli, restored=True) as (cli, sites, webhook):
        sites.answer = present
        facts = {*surface.commands(), *surface.source_keys(cli), *filter(is_documented, surface.python_names())}
        facts |= {*surface.records(cli, FORMAT_2), *surface.served(cli, webhook, FORMAT_2)}
        (FORMAT_2 / "surface.txt").write_text("".join(f"{fact}\n" for fact in sorted(facts)))


def is_documented(fact):
    """The manual promises only the names that it shows, and no order of a record's attributes."""
    manual = "".join(Path("docs", page).read_text() for page in ("python.md", "plugins.md", "records.md"))
    shown = set(re.findall(r"\w+", " ".join(re.findall(r"```.*?```|`[^`]+`", manual, re.DOTALL))))
    # The manual has these words in another sense.
    if re.match(r"python (Extraction.*baseline|Page.status|Page.modified)", fact):
        return False
    if re.match(r"python (Alert|Change|Page)\(\)|python [A-Z]\w+\(\) takes \w+ at", fact):
        return False
    names = re.match(r"python ([\w.]+)(?:\(\) (?:takes|defaults) (\w+))?", fact)
    return shown.issuperset([*names[1].split("."), *filter(None, [names[2]])])


@contextmanager
def new(kind, *, restored=False):
    with tempfile.TemporaryDirectory() as folder:
        cli = kind(folder, Path(folder, "index.db"))
        if restored:
            restore(FORMAT_2, cli.location)
        with surroundings(cli, FORMAT_2) as (sites, webhook):
            yield cli, sites, webhook


def write_locks():
    """The lock that a source watches, and a later one for `review`."""
    site, by_pin = package_site(2), {(it["name"], it["version"]): it for it in releases(2)}
    pins = dict.fromkeys(("coral", "dune", "foam", "shoal"), "1.4.0")
    for folder, versions in {"config": pins, "config/proposed": pins | {"coral": "1.4.1"}}.items():
        (FORMAT_2 / folder).mkdir(exist_ok=True)
        write_lock(FORMAT_2 / folder, "package-lock.json", site, [by_pin[pin] for pin in versions.items()])


def live_through(cli, sites, webhook):
    def at(day, hour):
        cli.prefix = [sys.executable, "-c", format1._AT_A_TIME, f"2025-03-0{day}T{hour}:00:00+00:00"]
        sites.answer = sites_on(day)

    def alert_on(purl):
        [alert] = cli.records("alerts", "--package", purl)
        return alert["id"]

    at(1, 11)
    (cli.folder / "buoy.html").write_text(format1._SAVED)
    cli.run("ingest", "buoy.html")
    at(1, 12)
    cli.run("crawl", status=1)
    at(2, 12)
    cli.run("crawl", status=1)
    at(2, 13)
    cli.run("ack", alert_on("pkg:npm/coral@1.4.1"), "--note", "setup.js only copies a font")
    cli.run("ack", alert_on("pkg:npm/dune@1.4.1"))
    cli.run(*surface.REVIEW, "--accept", status=None)
    shutil.copy(cli.folder / "listwatch-reviewed.toml", FORMAT_2 / "config")
    for hour in (10, 11):
        at(3, hour)
        cli.run("crawl", "failing", status=1)
    assert ("failing", "failing") in webhook.events
    assert cli.records("set-aside")
    webhook.is_up = False
    at(3, 12)
    others = [file.stem for file in (cli.config / "sources").iterdir() if file.stem != "waiting"]
    cli.run("crawl", *others, status=1)
    at(4, 12)
    cli.run("crawl", "collapsed", status=1)
    at(4, 13)
    cli.run("crawl", "waiting", status=1)
    format1.interrupt(cli, sites)


def responses(day):
    """All that a first crawl asks for on that day, and every package and file that a later release may want."""
    answer, saved = sites_on(day), {}

    def recording(request):
        reply, url = answer(request), urlsplit(request.target)
        # These two lists fit on one page, however it is asked for.
        target = url._replace(query="").geturl() if url.hostname.startswith(("bucket.", "forge.")) else request.target
        if reply.status == 200:
            body = reply.body.encode() if isinstance(reply.body, str) else reply.body
            saved[target] = [reply.status, reply.content_type, base64.b64encode(body).decode()]
        return reply

    with new(InlineCli) as (cli, sites, _):
        sites.answer = recording
        cli.run("crawl", status=1)
    site, urls = package_site(day), []
    for release in releases(day):
        if release["type"] == "npm":
            urls += [f"{site.url}/registry/{release['name']}", site.tarball_url(release)]
        else:
            urls += [f"{site.url}/simple/{release['name']}/", site.wheel_url(release)]
    for package, versions in format1.npm(day).releases.items():
        urls += [f"http://cdn.example.org/{package}@{it}/{path}" for it, files in versions.items() for path in files]
    for url in urls:
        recording(Request("GET", url, {}, b"", 0, None))
    return dict(sorted(saved.items()))


if __name__ == "__main__":
    main()
