"""The manual's recipes for XML, lines of text and JSON in a script, crawled on both stores."""

import re

import pytest

from listwatch.text.times import rfc3339
from tests.support.crawling import Watch
from tests.support.custom import RECIPES, html, recipe
from tests.support.server import Reply, Server


@pytest.mark.parametrize("title", RECIPES)
async def test_a_recipe_records_news_and_removes_nothing_for_an_error_page(database, title):
    sample, options = recipe(title)
    served = [sample]
    with Server(lambda request: Reply(served[-1])) as site:
        watch = Watch(database, type="custom", url=site.url, robots=False, **options)
        await watch.crawl()
        entry = next(it for it in await watch.entries() if it.key == RECIPES[title][0])
        assert (entry.key, entry.size, rfc3339(entry.modified), entry.attrs) == RECIPES[title]
        assert watch.reasons == ""
        for error in (html("<h1>Back soon</h1>"), "<Error><Code>Busy</Code></Error>", ""):
            served.append(error)
            assert await watch.crawl() == []
            assert watch.reasons
        served.append(re.sub(r'(?<!n=")1\.0', "1.1", sample))
        assert ("added", entry.key.replace("1.0", "1.1")) in await watch.crawl()
