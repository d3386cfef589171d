"""What a server's own log shows when two sources share its host."""

from itertools import pairwise

import pytest

from tests.support.autoindex import autoindex
from tests.support.crawling import failing
from tests.support.server import Reply, Server

TREE = {"one": {"a": {}, "b": {}}, "two": {"a": {}, "b": {}}}
#: The server stamps a request a little after it was sent, and not always equally late.
JITTER = 0.12


def crawl_both(cli, site, **first):
    cli.source("one", type="directory", url=f"{site.url}/one/", **first)
    cli.source("two", type="directory", url=f"{site.url}/two/")
    cli.run("crawl")


def shortest_gap(requests):
    return min(later.at - earlier.at for earlier, later in pairwise(requests))


def test_the_strictest_rate_holds_for_both(cli):
    with Server(autoindex(TREE)) as site:
        crawl_both(cli, site, rate=4)
    assert len(site.targets) == 6
    assert shortest_gap(site.requests) > 0.25 - JITTER
    assert all("listwatch" in request.headers["User-Agent"] for request in site.requests)


def test_crawl_delay_holds_for_both(cli):
    robots = Reply("User-agent: *\nCrawl-delay: 0.25\n", content_type="text/plain")
    with Server(failing(autoindex(TREE), {"/robots.txt": robots})) as site:
        crawl_both(cli, site)
    assert shortest_gap([request for request in site.requests if request.path != "/robots.txt"]) > 0.25 - JITTER


@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_stops_both(cli, status):
    refused = []

    def answer(request):
        if request.path != "/robots.txt" and not refused:
            refused.append(request)
            return Reply(status=status, headers={"Retry-After": "1"})
        return autoindex(TREE)(request)

    with Server(answer) as site:
        crawl_both(cli, site, rate=5)
    later = site.requests[site.requests.index(refused[0]) + 1 :]
    assert {request.path[:5] for request in later} >= {"/one/", "/two/"}
    assert later[0].at - refused[0].at >= 1
