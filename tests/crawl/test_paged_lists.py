"""The guarantees on lists of several pages, and on listings that are reached by links."""

import asyncio
import threading

import pytest

from listwatch.crawl import loop
from listwatch.store.write.crawls import CrawlTransaction
from tests.support.crawling import Watch, failing
from tests.support.server import Reply, Server, pages

KEYS = {
    "type": "custom",
    "rows": "li",
    "next": "a.next",
    "follow": "a.listing",
    "fields": {"name": "b", "version": "i"},
    "robots": False,
}


def page(rows=(), follow=(), next_page=None):
    items = "".join(
        f"<li><b>{name}</b><i>{version or 1}</i></li>" for name, _, version in (r.partition("=") for r in rows)
    )
    links = "".join(f'<a class="listing" href="{href}">x</a>' for href in follow)
    links += f'<a class="next" href="{next_page}">next</a>' if next_page else ""
    return f"<html><body><ul>{items}</ul>{links}</body></html>"


def paged(rows):
    def answer(request):
        number = int(request.path.strip("/") or 0)
        shown = rows[number * 2 : number * 2 + 2]
        return page(shown, next_page=rows[number * 2 + 2 :] and f"/{number + 1}") if shown else Reply(status=404)

    return answer


async def test_a_row_that_slides_past_the_crawl_is_not_removed(database):
    rows, sliding = list("abcdef"), []

    def answer(request):
        reply = paged(rows)(request)
        if sliding:
            rows.remove(sliding.pop())
        return reply

    with Server(answer) as site:
        watch = Watch(database, url=site.url, **KEYS)
        await watch.crawl()
        # "a" goes just after the first page was sent, so "c" moves up to it and the first pass never sees it.
        sliding.append("a")
        assert await watch.crawl() == []
        assert await watch.crawl() == [("removed", "a")]


async def test_a_list_that_loses_its_last_page_loses_only_those_rows(database):
    rows = list("abcde")
    with Server(paged(rows)) as site:
        watch = Watch(database, url=site.url, **KEYS)
        await watch.crawl()
        rows.remove("b")
        assert (await watch.crawl(), watch.report.ok, watch.report.pages) == ([("removed", "b")], True, 2)
        site.requests.clear()
        assert (await watch.crawl(), site.targets) == ([], ["/", "/1"])


async def test_a_failed_page_holds_back_the_removals_of_its_whole_list(database):
    rows, faults = list("abcdefgh"), {}
    with Server(failing(paged(rows), faults)) as site:
        watch = Watch(database, url=site.url, **KEYS)
        await watch.crawl()
        rows[0], faults["/2"] = "z", Reply(status=500)
        assert await watch.crawl() == [("added", "z")]
        faults.clear()
        assert await watch.crawl() == [("removed", "a")]


@pytest.mark.parametrize("wrong", [Reply(status=404), page("ab"), "<html><p class=none></p></html>"])
async def test_a_guessed_page_that_wrongly_looks_like_the_end_removes_nothing(database, wrong):
    rows, faults = list("abcdefgh"), {}

    def answer(request):
        number = int(request.query.get("p", 1))
        shown = rows[number * 2 - 2 : number * 2]
        return faults.get(number) or (page(shown) if shown else wrong)

    keys = {name: value for name, value in KEYS.items() if name != "next"}
    with Server(answer) as site:
        watch = Watch(database, url=site.url, page_param="p", empty=".none", **keys)
        assert len(await watch.crawl()) == 8
        faults[2] = wrong
        for _ in range(2):
            assert (await watch.crawl(), watch.report.ok) == ([], False)
        faults.clear()
        del rows[4:]
        assert (await watch.crawl(), watch.report.ok) == ([("removed", key) for key in "efgh"], True)


async def test_two_rows_with_one_key_on_different_pages_are_reported_and_never_a_change(database):
    with Server(paged(["a=1", "b", "a=2"])) as site:
        watch = Watch(database, url=site.url, **KEYS)
        assert await watch.crawl() == [("added", "a"), ("added", "b")]
        assert "'a'" in watch.reasons
        assert await watch.crawl(full=True) == []


async def test_a_tail_that_failed_from_the_start_is_baseline_under_any_cursor(database):
    table = {"/": page("ab", next_page="/?c=1"), "/?c=1": Reply(status=500)}
    with Server(pages(table)) as site:
        watch = Watch(database, url=site.url, **KEYS)
        await watch.crawl()
        table |= {"/": page("ab", next_page="/?c=2"), "/?c=2": page("cd")}
        await watch.crawl()
    assert [change.baseline for change in watch.changes] == [True, True]


async def test_a_value_that_returns_to_a_page_that_had_failed_is_recorded(database):
    first = {"/": page(["a"], next_page="/2"), "/2": page(["b", "x=1"])}
    with Server(pages(table := dict(first))) as site:
        watch = Watch(database, url=site.url, **KEYS)
        await watch.crawl()
        for state in ({"/": page(["x=2", "a"], next_page="/2"), "/2": Reply(status=500)}, first):
            table |= state
            assert await watch.crawl() == [("changed", "x")]


async def test_a_crawl_that_sees_held_rows_again_lifts_the_hold_even_if_it_fails_later(database):
    rows = [f"r{n}" for n in range(30)]
    with Server(pages(table := {})) as site:
        watch = Watch(database, url=site.url, **KEYS)
        for shown, last in ((rows, page("z")), (rows[:1], page("z")), (rows, Reply(status=500)), (rows[:1], page("z"))):
            table |= {"/": page(shown, next_page="/2"), "/2": last}
            await watch.crawl()
    assert (watch.changes, watch.report.held) == ([], 29)


async def test_a_next_link_that_grows_at_each_hop_ends_the_crawl(database):
    with Server(lambda request: page(["a"], next_page=request.target + "x/")) as site:
        watch = Watch(database, url=site.url, **KEYS)
        await watch.crawl()
    assert len(site.targets) == 2
    assert "loop" in watch.reasons


async def test_rows_that_a_custom_source_calls_releases_are_ordinary_rows(database):
    table = {"/": page(names := [f"v{n}" for n in range(30)])}
    with Server(pages(table)) as site:
        watch = Watch(database, url=site.url, kind="release", exclude=["v29"], **KEYS)
        assert len(await watch.crawl()) == 29
        table["/"] = page(names[1:])
        assert await watch.crawl() == [("removed", "v0")]
        table["/"] = page(names[1:3])
        assert (await watch.crawl(), watch.report.held) == ([], 26)


async def test_a_row_that_leaves_a_window_is_not_removed(database):
    rows = list("abc")
    with Server(paged(rows)) as site:
        watch = Watch(database, url=site.url, window=True, **KEYS)
        await watch.crawl()
        rows[:] = "d"
        assert await watch.crawl() == [("added", "d")]


async def test_links_to_another_origin_are_never_requested(database):
    with Server(lambda request: page(["theirs"])) as other:
        table = {"/": page(["a", "b"], follow=["/moved"]), "/moved": page(["c"])}
        with Server(pages(table)) as site:
            watch = Watch(database, url=site.url, **KEYS)
            await watch.crawl()
            table["/"] = page(["a"], follow=["/moved", f"{other.url}/x"], next_page=f"{other.url}/2")
            table["/moved"] = Reply(status=302, headers={"Location": f"{other.url}/moved"})
            assert await watch.crawl() == []
        assert other.requests == []
    assert watch.reasons.count("allow_hosts") == 2


class TestFollowedListings:
    @pytest.fixture
    def table(self):
        return {f"/l{n}": page([f"{n}-{m}" for m in range(25)]) for n in range(20)}

    @pytest.fixture
    def watch(self, database, table):
        with Server(pages(table)) as site:
            yield Watch(database, url=site.url, **KEYS)

    async def test_one_that_is_no_longer_linked_goes_with_its_rows(self, watch, table):
        table["/"] = page(follow=["/l0", "/l1"])
        await watch.crawl()
        table["/"] = page(follow=["/l0"])
        await watch.crawl()
        assert [(change.type, change.entry.listing) for change in watch.changes] == [("removed", "/l1")] * 25

    async def test_one_that_a_failed_page_also_linked_stays(self, watch, table):
        table |= {"/": page(follow=["/l0", "/hub"]), "/hub": page(follow=["/l0"])}
        await watch.crawl()
        table |= {"/": page(follow=["/hub"]), "/hub": Reply(status=500)}
        assert await watch.crawl(accept_removals=True) == []
        table["/hub"] = page(follow=["/l0"])
        assert await watch.crawl(accept_removals=True) == []
        table["/hub"] = page(["only a row"])
        assert [kind for kind, _ in await watch.crawl(accept_removals=True)].count("removed") == 25

    async def test_losing_most_of_them_is_held(self, watch, table):
        links = list(table)
        table["/"] = page(follow=links)
        await watch.crawl()
        table["/"] = page(follow=links[:9])
        assert (await watch.crawl(), watch.report.held) == ([], 11 * 25)
        assert len(await watch.crawl()) == 11 * 25

    async def test_losing_a_few_that_hold_most_entries_is_held(self, watch, table):
        table["/"] = page(follow=["/l0", "/l1", "/l2"])
        await watch.crawl()
        table["/"] = page(follow=["/l0"])
        assert (await watch.crawl(), watch.report.held) == ([], 50)


async def test_what_was_read_is_committed_while_the_next_page_is_awaited(database, monkeypatch):
    monkeypatch.setattr(loop, "_LONGEST_TRANSACTION", 3600)
    may_answer = threading.Event()

    def answer(request):
        if request.path == "/2":
            may_answer.wait(60)
        return paged(list("abcdef"))(request)

    with Server(answer) as site:
        watch = Watch(database, url=site.url, **KEYS)
        crawling = asyncio.create_task(watch.crawl())
        try:
            async with asyncio.timeout(20):
                while len(await watch.entries()) < 4:
                    await asyncio.sleep(0.02)
        finally:
            may_answer.set()
        assert await crawling == [("added", name) for name in "abcdef"]


async def test_a_transaction_that_takes_in_many_pages_records_the_same(database, monkeypatch):
    async def written_slowly(transaction):
        await written(transaction)
        await asyncio.sleep(0.2)
        transactions.append(transaction)

    written, transactions, rows = CrawlTransaction.written, [], list("abcdefgh")
    monkeypatch.setattr(CrawlTransaction, "written", written_slowly)
    monkeypatch.setattr(loop, "_LONGEST_TRANSACTION", 3600)
    with Server(paged(rows)) as site:
        watch = Watch(database, url=site.url, **KEYS)
        assert await watch.crawl() == [("added", name) for name in rows]
        rows[:] = ["z", "a=2", *"bcefg", "h=2"]
        assert await watch.crawl() == [("added", "z"), ("changed", "a"), ("changed", "h"), ("removed", "d")]
    assert len(set(transactions)) < len(transactions)
