"""A repository without releases, a list that GitHub gives up on, and GitHub's secondary limit."""

import json

import pytest

from listwatch.fetch.pacing import Pacer
from tests.support.crawling import Watch
from tests.support.downloads.imitations import Forge
from tests.support.server import Reply, Server


def watching(database, site, **keys):
    return Watch(database, type="forge", url=f"{site.url}/acme/tool", api_url=f"{site.url}/api/v3", **keys)


def as_json(value, status=200, **headers):
    return Reply(json.dumps(value), status, "application/json", headers)


@pytest.mark.parametrize(
    ("tags", "is_said"), [(as_json([{"name": "v1"}]), True), (as_json({}, 404), True), (as_json([]), False)]
)
async def test_a_repository_without_releases_is_reported_unless_it_has_no_tags_either(database, tags, is_said):
    forge = Forge()
    with Server(lambda request: tags if request.path.endswith("/tags") else forge(request)) as site:
        watch = watching(database, site)
        await watch.crawl()
        assert ("has no release" in watch.reasons) == is_said
        forge.publish("v1")
        assert len(await watch.crawl()) == 1
        assert watch.report.ok


@pytest.mark.parametrize("largest", [25, 5])
@pytest.mark.parametrize("count", [3, 100, 132])
async def test_a_list_that_times_out_is_read_in_smaller_pages(database, largest, count):
    forge, limit = Forge(), [largest]
    for number in range(count):
        forge.publish(f"v1.{number}")

    def answer(request):
        forge.page_size = int(request.query["per_page"])
        return (
            as_json({"message": "We couldn't respond in time."}, 504) if forge.page_size > limit[0] else forge(request)
        )

    with Server(answer) as site:
        watch = watching(database, site, retries=0)
        await watch.crawl()
        assert watch.report.ok, watch.reasons
        assert len(await watch.entries()) == count
        for limit[0] in (100, 0, largest):
            assert await watch.crawl() == []
            assert watch.report.ok == bool(limit[0]), watch.reasons


@pytest.mark.parametrize("status", [403, 429])
async def test_a_secondary_limit_pauses_the_host_for_a_minute_and_is_not_retried(database, status, monkeypatch):
    pauses = []

    async def pause(self, host, seconds):
        pauses.append(seconds)

    monkeypatch.setattr(Pacer, "pause", pause)
    refusal = as_json({"message": "You have exceeded a secondary rate limit."}, status)
    with Server(lambda request: refusal) as site:
        watch = watching(database, site, retries=3)
        await watch.crawl()
        assert (len(site.requests), max(pauses)) == (1, 60)
    assert "secondary rate limit" in watch.reasons
    assert "private" not in watch.reasons
