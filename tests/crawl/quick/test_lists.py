"""Quick crawls of paged lists, sitemaps and packages."""

from listwatch.store.upkeep.pruning import prune
from listwatch.text.times import now
from tests.support.crawling import Watch
from tests.support.custom import html, recipe
from tests.support.downloads.imitations import Forge
from tests.support.server import Reply, Server, pages
from tests.support.simple_index import SimpleIndex, build_wheel
from tests.support.wheelodex import frame, wheel_page

KEYS = {"type": "custom", "rows": "li", "next": "a.next", "fields": {"name": "@"}, "robots": False}


def paged(items, show="<li>{}</li>".format):
    def answer(request):
        if request.path != "/":
            return html(f"<li>in {request.path}</li>")
        number = int(request.query.get("page", 0))
        onward = f'<a class="next" href="?page={number + 1}">next</a>' if items[3 * number + 3 :] else ""
        return html(f"<ul>{''.join(map(show, items[3 * number :][:3]))}</ul>{onward}")

    return answer


async def requests_of_quick_crawl(watch, site):
    site.requests.clear()
    return await watch.crawl(quick=True), site.targets


async def test_a_list_is_read_from_its_head_while_pages_bring_news(database):
    items = [f"old{number}" for number in range(30)]
    with Server(paged(items)) as site:
        watch = Watch(database, url=f"{site.url}/", **KEYS)
        await watch.crawl()
        assert await requests_of_quick_crawl(watch, site) == ([], ["/"])
        items[:0] = "abcd"
        added = [("added", name) for name in "abcd"]
        assert await requests_of_quick_crawl(watch, site) == (added, ["/", "/?page=1", "/?page=2"])
        items.remove("a")
        assert await requests_of_quick_crawl(watch, site) == ([], ["/"])
        assert await watch.crawl() == [("removed", "a")]


async def test_a_link_that_has_slid_to_the_next_page_is_no_news(database):
    items = [f"/old{number}" for number in range(30)]
    with Server(paged(items, '<a class="item" href="{}">x</a>'.format)) as site:
        watch = Watch(database, url=f"{site.url}/", follow="a.item", **KEYS)
        await watch.crawl()
        items.insert(0, "/new")
        changes, targets = await requests_of_quick_crawl(watch, site)
        assert (changes, sorted(targets)) == ([("added", "in /new")], ["/", "/?page=1", "/new"])
        assert await watch.crawl() == []


async def test_the_sitemap_recipe_reads_the_sitemaps_whose_time_has_moved(database):
    sample, options = recipe("A sitemap")
    times = {"/a.xml": "2026-02-03", "/b.xml": "2026-02-03", "/c.xml": "2026-02-03"}
    maps = {path: sample.replace("tool", path[1]) for path in times}

    def answer(request):
        index = "".join(f"<sitemap><loc>{it}</loc><lastmod>{times[it]}</lastmod></sitemap>" for it in times)
        return maps.get(request.path, f"<sitemapindex>{index}</sitemapindex>")

    with Server(answer) as site:
        watch = Watch(database, type="custom", url=f"{site.url}/", robots=False, **options)
        await watch.crawl()
        maps["/b.xml"], times["/b.xml"] = maps["/b.xml"].replace("b-1.0", "b-1.1"), "2026-02-04"
        changes = [("added", "dl/b-1.1.zip"), ("removed", "dl/b-1.0.zip")]
        assert await requests_of_quick_crawl(watch, site) == (changes, ["/", "/b.xml"])
        # Another index might link it now, which only a complete crawl can rule out.
        del times["/c.xml"]
        assert await watch.crawl(quick=True) == []
        assert await watch.crawl() == [("removed", "dl/c-1.0.zip")]


async def test_a_forges_new_release_costs_two_pages(database):
    forge = Forge("github")
    for number in range(12):
        forge.publish(f"v1.{number}", {"tool.zip": b"v%d" % number})
    with Server(forge) as site:
        watch = Watch(database, type="forge", url=f"{site.url}/acme/tool", api_url=f"{site.url}/api/v3")
        await watch.crawl()
        forge.publish("v2.0", {"tool.zip": b"v2"})
        changes, targets = await requests_of_quick_crawl(watch, site)
        assert ([kind for kind, _ in changes], len(targets)) == (["added", "added"], 2)
        assert not any(change.baseline for change in watch.changes)
        assert await watch.crawl() == []


async def test_wheelodex_leads_from_its_recent_page_to_a_projects_new_wheel(database):
    wheels, table = [], {}

    def publish(version):
        wheels.insert(0, name := f"demo-{version}-py3-none-any.whl")
        rows = "".join(f'<li><a href="/projects/demo/wheels/{it}/">{it}</a></li>' for it in wheels)
        table["/recent/"] = frame(f"<ul>{rows}</ul>")
        table["/projects/demo/"] = table[f"/projects/demo/wheels/{name}/"] = wheel_page("demo", wheels, {"d.py": b""})

    publish("1.0")
    with Server(pages(table)) as site:
        watch = Watch(database, type="wheelodex", url=f"{site.url}/recent/", robots=False)
        await watch.crawl()
        assert await requests_of_quick_crawl(watch, site) == ([], ["/recent/"])
        publish("1.1")
        assert ("added", "d.py") in await watch.crawl(quick=True)
        assert await watch.crawl() == []


async def test_a_release_that_a_quick_crawl_found_is_compared_and_survives_pruning(database):
    index = SimpleIndex()
    index.add(*build_wheel("tide", "1.0", {"tide.py": "1"}))
    with Server(index) as site:
        watch = Watch(database, type="pypi", url=f"{site.url}/simple/", projects=["tide"])
        await watch.crawl()
        index.add(*build_wheel("tide", "1.1", {"tide.py": "2"}))
        await watch.crawl(quick=True)
        [change] = [it for it in watch.changes if it.entry.key == "tide.py"]
        assert (watch.report.quick, change.delta, change.baseline) == (True, "changed", False)
        assert (await prune(database, releases_before=now())).releases == 0
        await prune(database, history_before=now())
        site.answer = lambda _: Reply(status=500)
        assert (await watch.crawl(quick=True), watch.report.quick) == ([], True)


async def test_a_row_that_slides_to_a_lists_first_further_page_is_not_removed(database):
    items = ["a", "b", "c"]
    with Server(paged(items, lambda item: f"<li>{item}</li>" if item else "<hr>")) as site:
        watch = Watch(database, url=f"{site.url}/", **KEYS)
        await watch.crawl()
        # Something that is no row takes a place, so the first page brings no news.
        items.insert(0, "")
        assert await requests_of_quick_crawl(watch, site) == ([], ["/", "/?page=1"])
        assert await watch.crawl() == []


async def test_a_row_that_starts_a_further_page_is_news(database):
    items = ["a", "b", "c"]
    with Server(paged(items)) as site:
        watch = Watch(database, url=f"{site.url}/", **KEYS)
        await watch.crawl()
        items.append("d")
        assert await watch.crawl(quick=True) == [("added", "d")]
