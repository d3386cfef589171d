"""Crawl the benchmark site with Scrapy into SQLite."""

import argparse

import scrapy
from lxml import etree
from scrapy.crawler import CrawlerProcess
from sink import Sink, row

ROWS = etree.XPath('//table[@id="record"]/tbody/tr')


class Pipeline:
    @classmethod
    def from_crawler(cls, crawler):
        self = cls()
        self.sink = Sink(crawler.settings["DB"])
        return self

    def process_item(self, item):
        self.sink.add(item["url"], item["rows"])
        return item

    def close_spider(self):
        self.sink.close()


class Spider(scrapy.Spider):
    name = "listings"

    def parse(self, response):
        yield from response.follow_all(css="a.next", priority=1)
        yield from response.follow_all(css="a.listing", callback=getattr(self, self.mode))

    def idiomatic(self, response):
        for tr in response.css("#record > tbody > tr"):
            yield {"url": response.url, "rows": [row(*tr.css("td::text").getall())]}

    def lxml(self, response):
        trs = ROWS(etree.HTML(response.body))
        yield {"url": response.url, "rows": [row(a.text, b.text, c.text) for a, b, c in trs]}


def main():
    p = argparse.ArgumentParser(description=__doc__)
    p.add_argument("url")
    p.add_argument("db")
    p.add_argument("--mode", choices=["idiomatic", "lxml"], default="lxml")
    p.add_argument("--concurrency", type=int, default=32)
    a = p.parse_args()
    # Cookies must stay off: that middleware can download the public suffix list.
    off = ["COOKIES", "TELNETCONSOLE", "REMOTE_CONTROL", "HTTPPROXY", "REDIRECT", "METAREFRESH", "REFERER", "MEMUSAGE"]
    process = CrawlerProcess(
        {
            **{f"{name}_ENABLED": False for name in off},
            "LOG_LEVEL": "WARNING",
            "DB": a.db,
            "ITEM_PIPELINES": {Pipeline: 1},
            "CONCURRENT_REQUESTS": a.concurrency,
            "CONCURRENT_REQUESTS_PER_DOMAIN": a.concurrency,
        }
    )
    process.crawl(Spider, start_urls=[a.url], mode=a.mode)
    process.start()


if __name__ == "__main__":
    main()
