"""What the site sent for a page that was read before and now fails."""

import pytest

from listwatch.crawl.read.answers import LARGEST_ANSWER
from listwatch.store.failed_answers import KEPT_FOR_A_SOURCE, failed_pages
from listwatch.store.upkeep.deletion import forget
from tests.support.cli import Cli
from tests.support.crawling import Watch
from tests.support.download_pages import html, link
from tests.support.server import Reply, Server, pages
from tests.support.web import served

GOOD = html(link("t.zip"))


async def stored_answers(database):
    async with database.read() as view:
        return (await view.fetch("SELECT count(*) FROM failed_answer"))[0][0]


@pytest.mark.parametrize("status", [200, 403, 503])
async def test_the_answer_is_kept_without_secrets_until_the_page_is_read_again(database, status):
    table = {"/": GOOD}
    with Server(pages(table)) as site:
        watch = Watch(database, type="links", url=site.url, headers={"X-Key": "s3cret&1"})
        await watch.crawl()
        table["/"] = Reply(html("Back soon, s3cret&amp;1"), status)
        await watch.crawl()
        [failed] = await failed_pages(database, "site")
        assert (failed.url, failed.answer.status, failed.answer.text) == (
            site.url + "/",
            status,
            html("Back soon, ***"),
        )
        table["/"] = GOOD
        await watch.crawl()
    assert await stored_answers(database) == 0


async def test_nothing_is_kept_of_a_page_that_was_never_read_or_of_an_apis_refusal(database):
    table = {"/": html("Back soon")}
    with Server(pages(table)) as site:
        watch = Watch(database, type="links", url=site.url)
        for table["/"] in (html("Back soon"), GOOD, Reply("<Error>token abc</Error>", 403)):
            await watch.crawl()
            assert await stored_answers(database) == 0


async def test_few_answers_are_kept_and_only_their_start_and_forget_deletes_them(database):
    table = {f"/{n}": html("<li>row</li>") for n in range(KEPT_FOR_A_SOURCE + 2)}
    start = html("".join(f'<a href="{path}">list</a>' for path in table))
    with Server(lambda request: table.get(request.target, start)) as site:
        watch = Watch(database, type="custom", url=site.url, rows="li", follow="a", fields={"name": "@"})
        await watch.crawl()
        table |= dict.fromkeys(table, html("sorry " * 50_000))
        await watch.crawl()
    failed = await failed_pages(database, "site")
    assert len(failed) == KEPT_FOR_A_SOURCE
    assert all(it.answer.is_cut and len(it.answer.text) <= LARGEST_ANSWER for it in failed)
    await forget(database, "site")
    assert await stored_answers(database) == 0


def test_preview_shows_it_though_the_site_is_well_again(tmp_path, location):
    cli, table = Cli(tmp_path, location), {"/": GOOD}
    with Server(pages(table)) as site:
        cli.source("s", type="links", url=site.url)
        assert "last-answer" not in cli.run("preview", "s").stderr
        cli.run("crawl")
        assert "has no page" in cli.run("preview", "s", "--last-answer", status=1).stderr
        table["/"] = html("Back\nsoon \x1b[2J" + " " * 100)
        cli.run("crawl", status=1)
        table["/"] = GOOD
        assert "Back soon" in cli.run("preview", "s").stderr
    assert "Back\nsoon \\x1b[2J" in cli.run("preview", "s", "--last-answer").stdout


async def test_the_sources_page_shows_it_as_text(database):
    table = {"/": GOOD}
    with Server(pages(table)) as site:
        watch = Watch(database, type="links", url=site.url)
        await watch.crawl()
        table["/"] = html("<script>soon()</script>")
        await watch.crawl()
    async with served(database) as web:
        assert (await web.get("/source", name="site")).texts("#answers pre") == [table["/"]]
