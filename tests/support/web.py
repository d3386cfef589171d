"""The web tier on a loopback port, a client for it, and a small index to serve."""

import asyncio
import json
import sys
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import aiohttp
from selectolax.lexbor import LexborHTMLParser
from yarl import URL

from listwatch.config.loading import Config
from listwatch.config.settings import Settings, WebSettings
from listwatch.model.entry import Change, Entry, dir_entry, file_entry
from listwatch.service.workspace import Workspace
from listwatch.web import links
from listwatch.web.server import serving
from tests.support.index import record
from tests.support.releases import release_entries, sha256

OLD, NEW, USER = "pkg:npm/tide@1.0.0", "pkg:npm/tide@1.1.0", "pkg:npm/harbour@2.0.0"
MARKUP = "<img src=x onerror=alert(1)>\"'&amp;.txt"
SCRIPT = "javascript:alert(1)"
ODD = "=odd \x1b[31m \u202e \uffff #?%+.txt"


@dataclass
class Answer:
    status: int
    headers: dict
    text: str

    @property
    def json(self):
        return json.loads(self.text)

    def texts(self, selector):
        return [" ".join(node.text().split()) for node in LexborHTMLParser(self.text).css(selector)]

    def hrefs(self, selector="a"):
        return [node.attrs["href"] for node in LexborHTMLParser(self.text).css(selector)]

    def link(self, text):
        return self.hrefs()[self.texts("a").index(text)]


class Web:
    def __init__(self):
        self.url = self.session = None
        #: The configuration in force, which a test may replace.
        self.config = Config()

    def configure(self, **settings):
        self.config = Config(Settings(web=WebSettings(**settings)))

    async def send(self, method, target, **options):
        url = URL(self.url + target, encoded=True)
        async with self.session.request(method, url, allow_redirects=False, **options) as response:
            return Answer(response.status, response.headers, await response.text())

    async def get(self, target, status=200, headers=None, **parameters):
        answer = await self.send("GET", links.to(target, **parameters), headers=headers)
        assert answer.status == status, (target, answer.text)
        return answer

    async def post(self, target, status=200, **options):
        answer = await self.send("POST", target, **options)
        assert answer.status == status, answer.text
        return answer

    async def pages(self, target):
        """A page and all that follow it."""
        answers = [await self.get(target)]
        while following := answers[-1].hrefs("a[rel=next]"):
            answers.append(await self.get(following[0]))
        return answers


@asynccontextmanager
async def served(database, control=None, **settings):
    web = Web()
    web.configure(**settings)
    async with (
        serving(Workspace(database, lambda: web.config), ("127.0.0.1", 0), control=control) as web.url,
        aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar()) as web.session,
    ):
        yield web


async def schemathesis(folder, *arguments):
    """The output of a run that found nothing."""
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    process = await asyncio.create_subprocess_exec(
        *(Path(sys.executable).with_name("schemathesis"), "run", *arguments),
        *("--checks", checks, "--max-examples", "15", "--phases", "examples,coverage,fuzzing"),
        *("--generation-deterministic", "--suppress-health-check", "all", "--no-color"),
        cwd=folder,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    output = (await process.communicate())[0].decode()
    assert process.returncode == 0, output
    return output


def symbol(name, **attrs):
    return Entry("symbol", f"function {name}()", name, attrs={"type": "function"} | attrs)


async def fill(database):
    """Three releases, one of them mutated; a mirror with hostile names; and two symbols."""
    await record(database, "npm", release_entries(OLD, {"index.js": "1", "lib/core.js": "core"}))
    files = {"index.js": "2", "lib/core.js": "core", "lib/native/tide.node": "native"}
    need = Entry("dependency", "tide@^1", "tide", listing=USER)
    await record(database, "npm", [*release_entries(NEW, files), *release_entries(USER, {"a.js": "a"}), need])
    tampered = file_entry("index.js", listing=NEW, size=8, sha256=sha256("tampered"))
    await record(database, "npm", [Change("changed", tampered, {"size": 1, "sha256": sha256("2")}, mutated=True)])
    hostile = file_entry(MARKUP, url=SCRIPT, host=MARKUP, attrs={MARKUP: [SCRIPT, MARKUP], "home": SCRIPT})
    copy = file_entry("vendor/copy.js", size=4, sha256=sha256("core"), sha1="ab" * 20, url="https://example.org/c")
    mirror = [hostile, file_entry(SCRIPT), file_entry(ODD), dir_entry("vendor"), copy, file_entry("gone.txt")]
    await record(database, "mirror", mirror)
    changed = Change("changed", replace(hostile, size=2), {"size": 1, "attrs": {"home": MARKUP}})
    await record(database, "mirror", [changed, Change("removed", mirror[-1])])
    symbols = [symbol("tide::mean", referenced_by=["height", "far::away"]), symbol("tide::height"), symbol("height")]
    await record(database, "docs", symbols)
