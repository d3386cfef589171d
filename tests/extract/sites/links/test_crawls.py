import pytest

from tests.support.cli import Cli
from tests.support.crawling import Watch
from tests.support.download_pages import html, link, sha256
from tests.support.server import Reply, Server, pages


def release(version, count=30):
    return html("".join(f"<p>{link(f't-{version}-{number}.zip')}" for number in range(count)))


def file(size=5, etag='"a"', **headers):
    return Reply(b"x" * size, content_type="application/octet-stream", headers={"ETag": etag, **headers})


def redirect(to):
    return Reply(status=302, headers={"Location": to})


def test_add_writes_the_source_and_a_digest_that_changes_is_news(tmp_path, location):
    cli, table = Cli(tmp_path, location), {"/get": html(f"<p>Our {link('t.zip', 'tool')}, SHA-256 {sha256('a')}")}
    with Server(pages(table)) as site:
        assert "t.zip" in cli.run("preview", site.url + "/get").stdout
        cli.run("add", site.url + "/get", "--name", "tool")
        assert 'type = "links"' in (cli.config / "sources/tool.toml").read_text()
        cli.run("crawl")
        table["/get"] = table["/get"].replace(sha256("a"), sha256("b"))
        cli.run("crawl")
    [change] = cli.records("changes", "baseline:false")
    assert (change["before"], change["entry"]["sha256"]) == ({"sha256": sha256("a")}, sha256("b"))
    assert "/files/t.zip" not in site.targets


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (html("<p>Back soon"), "links to no download"),
        (release("1.0")[:-200], "cut short"),
        (Reply("Back soon", content_type="text/plain"), "neither a web page nor a named file"),
    ],
)
async def test_a_page_that_loses_its_links_fails(database, answer, reason):
    table = {"/download": release("1.0")}
    with Server(pages(table)) as site:
        watch = Watch(database, type="links", url=site.url + "/download")
        await watch.crawl()
        table["/download"] = answer
        assert await watch.crawl() == []
        assert reason in watch.reasons


@pytest.mark.parametrize(("count", "removed", "held"), [(30, 30, 0), (15, 30, 0), (2, 0, 30)])
async def test_a_release_that_replaces_the_page_is_news_unless_little_is_left(database, count, removed, held):
    table = {"/": release("1.0")}
    with Server(pages(table)) as site:
        watch = Watch(database, type="links", url=site.url)
        await watch.crawl()
        table["/"] = release("2.0", count)
        await watch.crawl()
    assert (watch.report.added, watch.report.removed, watch.report.held) == (count, removed, held)


async def test_a_file_that_slides_to_the_next_page_stays(database):
    onward = '<a rel="next" href="/?page=2">Older</a>'
    table = {"/": html(link("2.zip") + onward), "/?page=2": html(link("1.zip"))}
    with Server(pages(table)) as site:
        watch = Watch(database, type="links", url=site.url)
        await watch.crawl()
        table |= {"/": html(link("3.zip") + onward), "/?page=2": html(link("2.zip") + link("1.zip"))}
        assert await watch.crawl() == [("added", "3.zip")]


async def test_checksum_files_that_the_page_links_are_read_on_request(database):
    table = {"/": html(link("t.zip") + link("t.zip.sha256")), "/files/t.zip.sha256": sha256("t")}
    with Server(pages(table)) as site:
        watch = Watch(database, type="links", url=site.url, checksums=True)
        await watch.crawl()
        assert {it.key: it.sha256 for it in await watch.entries()} == {"t.zip": sha256("t"), "t.zip.sha256": None}


@pytest.mark.parametrize(
    ("answer", "fields"),
    [
        (file(), None),
        (file(etag='W/"a"'), None),
        (file(size=6), {"size"}),
        (file(etag='"b"'), {"attrs"}),
        (redirect("/elsewhere/t.bin"), {"url"}),
    ],
)
async def test_a_single_file_is_read_by_head(database, answer, fields):
    table = {"/t.bin": file(), "/elsewhere/t.bin": file()}
    with Server(pages(table)) as site:
        watch = Watch(database, type="links", url=site.url + "/t.bin")
        assert await watch.crawl() == [("added", "t.bin")]
        table["/t.bin"] = answer
        await watch.crawl()
    assert [set(change.before) for change in watch.changes] == ([fields] if fields else [])
    assert {request.method for request in site.requests if request.path != "/robots.txt"} == {"HEAD"}


def test_latest_is_detected_and_a_new_target_is_a_change(tmp_path, location):
    cli, table = Cli(tmp_path, location), {"/latest": redirect("/t-1.0.zip"), "/t-1.0.zip": file()}
    with Server(pages(table)) as site, Server(pages({})) as foreign:
        cli.run("crawl", site.url + "/latest")
        table["/latest"] = redirect(foreign.url + "/t-2.0.zip")
        cli.run("crawl", site.url + "/latest")
        assert "allow_hosts" in cli.run("preview", site.url + "/latest").stderr
    added, changed = cli.records("changes")
    assert (added["entry"]["name"], added["entry"]["size"]) == ("t-1.0.zip", 5)
    assert (changed["type"], changed["entry"]["name"], changed["entry"]["size"]) == ("changed", "t-2.0.zip", None)
    assert not foreign.requests
    assert {request.method for request in site.requests if request.path != "/robots.txt"} == {"HEAD"}
