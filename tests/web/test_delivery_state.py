"""What the pages, the API and the metrics show of refused messages and unwatched sources."""

from listwatch.config.loading import Config
from listwatch.config.settings import NotifyTarget, Settings
from listwatch.crawl.crawler import Crawler
from listwatch.store.targets import TargetPosition, register_targets, save_position


async def test_targets_and_a_source_without_its_file_are_shown(web, database, tmp_path):
    (tmp_path / "sources").mkdir()
    web.config = Config(Settings(notify=(NotifyTarget("team", "http://127.0.0.1:9/secret"),), directory=tmp_path))
    await register_targets(database, ["team"])
    for _ in range(2):
        await Crawler(database).record_failure("gone", "a variable is not set")
    refused = {"event": "changes", "changes": [], "text": "listwatch: 1 change"}
    async with database.lease("target team") as lease:
        await save_position(database, lease, "team", TargetPosition(), [(refused, "it answered HTTP 400")])

    [target] = (await web.get("/api/v1/targets")).json["items"]
    assert (target["backlog"], target["set_aside"], target["last_error"]) == (1, 1, "it answered HTTP 400")
    assert [it["message"] for it in (await web.get("/api/v1/set-aside")).json["items"]] == [refused]
    assert 'listwatch_set_aside_messages{target="team"} 1.0' in (await web.get("/metrics")).text
    page = await web.get("/sources")
    assert page.texts(".source h2") == ["gone unwatched"]
    assert "team behind 1 waiting, 1 set aside · last error: it answered HTTP 400" in page.texts(".card p")
    assert "secret" not in page.text
