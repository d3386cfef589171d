"""Crawl the benchmark site with Crawlee's ParselCrawler into SQLite."""

import argparse
import asyncio

from crawlee import ConcurrencySettings
from crawlee.configuration import Configuration
from crawlee.crawlers import ParselCrawler
from crawlee.storage_clients import MemoryStorageClient
from sink import Sink, row


async def crawl(a):
    sink, n = Sink(a.db), a.concurrency
    crawler = ParselCrawler(
        configuration=Configuration(log_level="WARNING"),
        storage_client=MemoryStorageClient(),
        use_session_pool=False,
        retry_on_blocked=False,
        concurrency_settings=ConcurrencySettings(min_concurrency=n, desired_concurrency=n, max_concurrency=n),
    )

    @crawler.router.default_handler
    async def index(ctx):
        # Not "same-domain": that strategy can download the public suffix list.
        await ctx.enqueue_links(selector="a.next", strategy="same-origin")
        await ctx.enqueue_links(selector="a.listing", label="listing", strategy="same-origin")

    @crawler.router.handler("listing")
    async def listing(ctx):
        if a.mode == "idiomatic":
            rows = [row(*tr.css("td::text").getall()) for tr in ctx.selector.css("#record > tbody > tr")]
        else:
            trs = ctx.selector.root.xpath('//table[@id="record"]/tbody/tr')
            rows = [row(x.text, y.text, z.text) for x, y, z in trs]
        sink.add(ctx.request.url, rows)

    await crawler.run([a.url])
    sink.close()


if __name__ == "__main__":
    p = argparse.ArgumentParser(description=__doc__)
    p.add_argument("url")
    p.add_argument("db")
    p.add_argument("--mode", choices=["idiomatic", "lxml"], default="lxml")
    p.add_argument("--concurrency", type=int, default=32)
    asyncio.run(crawl(p.parse_args()))
