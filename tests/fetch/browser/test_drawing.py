import asyncio
import json
from contextlib import suppress

import psutil
import pytest

from listwatch.fetch.browser import chromium
from tests.support.cli import Cli
from tests.support.crawling import Watch
from tests.support.download_pages import link
from tests.support.drawing import LIST_FILES, require_chromium, scripted
from tests.support.server import Reply, Server, pages

pytestmark = pytest.mark.external

ADD = "document.querySelector('#files').innerHTML = '<a href=t.zip>t.zip</a>'"


def browsers():
    """The main processes of the Chromiums that this process has started."""
    commands = []
    for child in psutil.Process().children(recursive=True):
        # The processes of a closed tab end in their own time.
        with suppress(psutil.NoSuchProcess):
            commands.append(" ".join(child.cmdline()))
    return [command for command in commands if "--remote-debugging-pipe" in command and "--type=" not in command]


@pytest.mark.parametrize(
    "keys",
    [{"type": "links"}, {"type": "custom", "rows": "#files a", "fields": {"name": "@"}}],
    ids=["links", "custom"],
)
async def test_the_same_html_may_draw_a_new_list(database, keys):
    def answer(request):
        if request.path == "/files.json":
            return json.dumps(names)
        return Reply(status=304) if request.headers["If-None-Match"] else Reply(scripted(), headers={"ETag": '"a"'})

    names = ["a.zip"]
    with Server(answer) as site:
        watch = Watch(database, url=site.url, render=True, **keys)
        assert await watch.crawl() == [("added", "a.zip")]
        assert await watch.crawl() == []
        names = ["b.zip"]
        assert await watch.crawl() == [("added", "b.zip"), ("removed", "a.zip")]


async def test_a_tree_whose_script_posts_for_each_directory(database):
    def answer(request):
        if request.method == "POST":
            return json.dumps({"/": ["sub/", "a.zip"], "/sub/": ["b.zip"]}[request.body.decode()])
        script = LIST_FILES.replace('"/files.json"', '"/api", { method: "POST", body: location.pathname }')
        return scripted(script).replace("Downloads", f"Index of {request.path}")

    with Server(answer) as site:
        watch = Watch(database, type="directory", url=site.url, render=True, robots=False)
        assert [key for _, key in await watch.crawl()] == ["a.zip", "sub", "sub/b.zip"], watch.reasons


async def test_a_page_whose_data_fails_is_a_failed_page(database):
    quiet = LIST_FILES.removesuffix(";\n") + ".catch(() => {})"
    table = {"/": scripted(quiet, link("static.zip")), "/files.json": '["a.zip"]'}
    with Server(pages(table)) as site:
        watch = Watch(database, type="links", url=site.url, render=True)
        await watch.crawl()
        for answer, reason in [(Reply(status=500), "500"), ("<p>Sorry", "not valid JSON"), (None, "closed")]:
            table["/files.json"] = answer
            assert await watch.crawl() == []
            assert "/files.json" in watch.reasons
            assert reason in watch.reasons
        table |= {"/files.json": '["a.zip"]', "/": table["/"].partition("</ul>")[0]}
        assert await watch.crawl() == []
        assert "cut short" in watch.reasons


@pytest.mark.parametrize(
    "script",
    [
        f"setTimeout(() => {{ {ADD} }}, 1200)",
        f"{ADD}; setInterval(() => fetch('/poll'), 50); alert('Hello')",
        f"fetch('/api/me').catch(() => {{ {ADD} }})",
        "document.body.attachShadow({ mode: 'open' }).innerHTML = '<a href=t.zip></a>'",
    ],
    ids=["late", "polling", "skipped", "shadow"],
)
async def test_a_page_comes_to_rest_with_its_list(database, script):
    with Server(pages({"/": scripted(script), "/poll": ""})) as site:
        watch = Watch(database, type="links", url=site.url, render=True, render_skip=["/api/me"])
        assert await watch.crawl() == [("added", "t.zip")], watch.reasons
    assert site.targets.count("/poll") <= 1


@pytest.mark.parametrize(
    ("script", "keys", "reason"),
    [
        ("for (;;);", {"timeout": 3}, "not drawn within 3 s"),
        (
            "kept = Array.from({ length: 100 }, () => new Uint8Array(1e7).fill(1)); for (;;);",
            {},
            "memory",
        ),
        ("files.textContent = 'x'.repeat(1e5)", {"max_page_size": 5000}, "larger than max_page_size"),
    ],
    ids=["time", "memory", "size"],
)
async def test_a_page_past_a_limit_fails_and_the_next_is_drawn(database, monkeypatch, script, keys, reason):
    monkeypatch.setattr(chromium, "MAX_MEMORY", 500 * 1024**2)
    with Server(pages({"/": scripted(script), "/good": scripted(ADD)})) as site:
        watch = Watch(database, type="links", url=site.url, render=True, **keys)
        assert await watch.crawl() == []
        assert reason in watch.reasons
        assert await Watch(database, "good", type="links", url=site.url + "/good", render=True).crawl()


async def test_requests_keep_the_rate_and_end_with_the_page(database):
    with Server(lambda request: scripted("for (let n = 0; n < 50; n++) fetch(`/data/${n}`)")) as site:
        watch = Watch(database, type="links", url=site.url, render=True, rate=4, timeout=3)
        await watch.crawl()
        assert "not drawn within 3 s" in watch.reasons
        asked = len(site.requests)
        await asyncio.sleep(0.6)
    assert 2 < asked == len(site.requests) < 20


async def test_all_sources_share_one_browser(database):
    with Server(lambda request: scripted(ADD)) as site:
        watches = [Watch(database, name, type="links", url=f"{site.url}/{name}/", render=True) for name in "abc"]
        assert all(await asyncio.gather(*(watch.crawl() for watch in watches)))
    assert len(browsers()) == 1


def test_a_refusal_names_the_key_and_preview_says_what_was_blocked(tmp_path):
    require_chromium()
    cli = Cli(tmp_path, tmp_path / "index.db")
    with Server(pages({})) as foreign:
        page = scripted(LIST_FILES + "fetch('/private/a')", f'<script src="{foreign.url}/a.js"></script>')
        table = {"/": page, "/files.json": '["t.zip"]', "/robots.txt": "User-agent: *\nDisallow: /private/"}
        with Server(pages(table)) as site:
            assert "set render = true" in cli.run("add", site.url, status=1).stderr
            cli.source("s", type="links", url=site.url, render=True)
            shown = cli.run("preview", "s")
    assert "t.zip" in shown.stdout
    assert f"blocked: {foreign.url}/a.js (its host is not in allow_hosts)" in shown.stderr
    assert f"blocked: {site.url}/private/a (barred by robots.txt)" in shown.stderr
    assert not foreign.requests
    assert "/private/a" not in site.targets
    assert not browsers()


def test_without_chromium_the_page_fails_with_the_remedy(tmp_path):
    cli = Cli(tmp_path, tmp_path / "index.db")
    cli.env["PATH"] = str(tmp_path)
    with Server(lambda request: scripted()) as site:
        cli.source("s", type="links", url=site.url, render=True)
        assert "needs Chromium" in cli.run("crawl", status=1).stderr
