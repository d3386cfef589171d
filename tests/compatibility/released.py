"""An index that a release wrote, the sites that it watched, and what a user sees of it.

The release itself runs `opened` and `crawl_on` when its fixture is written, so they use only its command line.
"""

import base64
import gzip
import hashlib
import json
import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support.daemon import Receiver
from tests.support.postgres import programs
from tests.support.server import Reply, Server

FORMAT_1 = Path(__file__).parent / "format1"
FORMAT_2 = Path(__file__).parent / "format2"
#: Between the second and the third day of the fixture's history.
MIDWAY = "2025-03-02T18:00:00Z"
#: Every field of the query language, each with a value that selects something.
ENTRY_QUERIES = (
    *("notes", "tide*.node", "name:=package.json", "filename:index", "path:lib/", "extension:pth", "ext:js"),
    *("kind:hook", "key:postinstall", "source:mirror", "listing:pkg:npm/swell", "package:pkg:npm/tide@1.1.0"),
    *("size:>1KB", "size_exact:false", "sha256:*", "sha1:1a1a1a1a*", "modified:2025-02", "last-modified:2025-02"),
    *("first_seen:2025-03-02", "last_changed:2025-03-03", "url:/pub/", "host:exposed.example.net", "binary:true"),
    *("mime:sql", "country:denmark", "network:hosting", "requires:rope", "referenced-by:main", "references:ebb"),
    "attrs.channel:=beta",
)
CHANGE_QUERIES = ("change:removed", "delta:new", "baseline:false", "mutated:true", "crawl:2")


def load(file):
    return json.loads(gzip.decompress(file.read_bytes()))


def frozen(responses):
    """An answer for `Server` from `{url: [status, content type, body in base64]}`."""

    def answer(request):
        # A bucket's or a forge's list is saved without its query, which a later release may spell otherwise.
        whatever_the_query = responses.get(request.target.partition("?")[0], (404, None, ""))
        status, content_type, body = responses.get(request.target, whatever_the_query)
        return Reply(base64.b64decode(body), status, content_type)

    return answer


class Sites:
    """An HTTP proxy that answers for every host itself, so that stored URLs hold no port. It adds ETags and ranges."""

    def __init__(self, answer=None):
        self.answer = answer
        self.asked = []

    def __call__(self, request):
        self.asked.append(request.target)
        reply = self.answer(request)
        if reply is None or reply.status != 200:
            return reply
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        headers = {"ETag": f'"{hashlib.sha256(body).hexdigest()[:16]}"'}
        if request.headers.get("If-None-Match") == headers["ETag"]:
            return Reply(status=304, headers=headers)
        if wanted := re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers.get("Range", "")):
            first, last = int(wanted[1]), min(int(wanted[2] or len(body)), len(body) - 1)
            headers["Content-Range"] = f"bytes {first}-{last}/{len(body)}"
            return Reply(body[first : last + 1], 206, reply.content_type, headers)
        return Reply(body, 200, reply.content_type, headers)


class Webhook(Receiver):
    """Also answers for the target at /picky, which refuses what names `refuses`."""

    def __init__(self):
        super().__init__()
        self.refuses = b"new.tar.gz"
        self.picky = Receiver()

    def __call__(self, request):
        if request.path != "/picky":
            return super().__call__(request)
        return Reply(status=422) if self.refuses and self.refuses in request.body else self.picky(request)


@contextmanager
def surroundings(cli, fixture):
    """Gives `cli` the fixture's configuration, and yields the `Sites` and the webhook that all its requests go to."""
    shutil.copytree(fixture / "config", cli.config, dirs_exist_ok=True)
    sites, webhook = Sites(), Webhook()
    with Server(sites) as proxy, Server(webhook) as team:
        cli.env = {name: value for name, value in cli.env.items() if not name.lower().endswith("_proxy")}
        cli.env |= {"HTTP_PROXY": proxy.url, "HTTPS_PROXY": proxy.url, "NO_PROXY": "127.0.0.1"}
        cli.env |= {"TEAM_WEBHOOK": team.url}
        yield sites, webhook


def restore(fixture, location):
    """Put the fixture's index into a file that does not exist, or an empty PostgreSQL database."""
    if location.startswith("postgresql://"):
        dump = gzip.decompress((fixture / "postgresql.sql.gz").read_bytes())
        command = [programs() / "psql", "-Xq1", "-v", "ON_ERROR_STOP=1", location]
        subprocess.run(command, input=dump, check=True, stdout=subprocess.DEVNULL)
    else:
        Path(location).write_bytes(gzip.decompress((fixture / "index.db.gz").read_bytes()))


def opened(cli):
    """What the index shows before anything is crawled."""

    def entries(*arguments):
        return sorted(cli.records("search", *arguments), key=identity)

    return {
        "entries": entries(),
        "entries midway": entries("--at", MIDWAY),
        "changes": cli.records("changes"),
        "status": cli.records("status"),
        **{f"search {query}": [identity(it) for it in entries(query)] for query in ENTRY_QUERIES},
        **{f"changes {query}": [it["id"] for it in cli.records("changes", query)] for query in CHANGE_QUERIES},
    }


def opened_with_alerts(cli):
    """As `opened`, with what format 2 added."""
    return opened(cli) | {
        "open alerts": cli.records("alerts"),
        "all alerts": cli.records("alerts", "--all"),
        "set aside": cli.records("set-aside"),
        "targets": cli.records("status", "--targets"),
    }


def without_added_keys(value, old):
    if isinstance(value, dict) and isinstance(old, dict):
        return {key: without_added_keys(item, old[key]) for key, item in value.items() if key in old}
    if isinstance(value, list) and isinstance(old, list) and len(value) == len(old):
        return list(map(without_added_keys, value, old))
    return value


def crawl_on(cli, sites, webhook, present, future, *, with_alerts=False):
    """The news and the messages of each of four crawls. The sites stay as they are until the last."""
    last, seen = cli.records("changes")[-1]["id"], {}
    for step, answer, flags in (
        ("first", present, ()),
        ("second", present, ()),
        ("full", present, ("--full",)),
        ("after a change", future, ()),
    ):
        sites.answer, sites.asked, webhook.messages = answer, [], []
        said = cli.run("crawl", *flags, status=None).stderr
        changes = cli.records("changes", "--after", last)
        last = max((it["id"] for it in changes), default=last)
        seen[step] = {
            "news": sorted(gist(it) for it in changes if not it["baseline"]),
            "delivered": sorted(gist(it) for message in webhook.messages for it in message.get("changes", ())),
            "events": sorted([it["event"], it.get("source", "")] for it in webhook.messages if "changes" not in it),
            "alerted": sorted(it["alert"]["id"] for it in webhook.messages if "alert" in it),
            "alerts": cli.records("alerts", "--all") if with_alerts else [],
            "resumed": re.findall(r"^(\S+): resumed", said, re.MULTILINE),
            "asked": sorted(set(sites.asked)),
            "states": {it["source"]: it["state"] for it in cli.records("status")},
        }
    return seen


def identity(entry):
    return [entry["source"], entry["listing"] or "", entry["kind"], entry["key"]]


def gist(change):
    """A change without its id and time, which depend on the order in which pages arrive."""
    marks = [change["delta"] or "", "mutated" if change["mutated"] else ""]
    return [*identity(change["entry"]), change["type"], *marks, sorted(change["before"] or ())]
