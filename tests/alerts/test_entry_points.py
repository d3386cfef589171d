"""Alerts through the commands, the settings, the Python API and the web."""

import csv
import io

import jsonschema
import pytest

import listwatch
from listwatch.config.settings_file import load_settings
from listwatch.errors import ConfigError
from listwatch.model.alert import RuleLevels
from listwatch.notify.notifier import Notifier
from listwatch.store.targets import register_targets
from listwatch.store.upkeep.pruning import prune
from listwatch.text.times import now
from tests.support.alerts import source_keys
from tests.support.daemon import Receiver
from tests.support.incidents import DEPENDENCIES, npm
from tests.support.package_site import PackageSite
from tests.support.server import Server
from tests.support.web import served

COMMAND = "echo \x1b[2J <b>@everyone</b>"


@pytest.fixture
async def index(cli, database):
    """An index with a high alert, 1, on tide, and a low one, 2, on zinc."""
    releases = [*DEPENDENCIES, npm("tide", "1.4.0"), npm("zinc", "1.4.0")]
    with PackageSite(releases) as site:
        cli.source("deps", **source_keys("jsdelivr", site, cli.folder, {"tide": "1.4.0", "zinc": "1.4.0"}))
        async with listwatch.open_index(cli.location, config=cli.config) as opened:
            await opened.crawl()
            await register_targets(database, ["high", "low", "unasked"])
            for new in (
                npm("tide", "1.4.1", scripts={"install": COMMAND}),
                npm("zinc", "1.4.1", dependencies={"sedge": "3"}),
            ):
                site.releases = [*site.releases, new]
                await opened.crawl()
            yield opened


async def test_the_commands_show_and_acknowledge(cli, index):
    shown = cli.run("alerts", "--exit-code", status=1).stdout.splitlines()
    assert shown[0].startswith("1  HIGH  tide 1.4.1 (after 1.4.0; you pin 1.4.0)  deps, ")
    assert shown[1:] == [
        "    hook-added: it gained the install script install: `echo \\x1b[2J <b>@everyone</b>`",
        "    see: listwatch diff pkg:npm/tide@1.4.0 pkg:npm/tide@1.4.1 --patch",
    ]
    assert "there is no alert 9" in cli.run("ack", 1, 9, status=2).stderr
    assert len(await index.alerts()) == 1
    assert cli.run("ack", 1, "--note", "harmless").stderr == "Acknowledged 1: tide 1.4.1\n"
    assert "No open alerts" in cli.run("alerts", "--exit-code").stderr
    rows = csv.DictReader(io.StringIO(cli.run("alerts", "--all", "--format", "csv").stdout))
    assert [(it["level"], it["acknowledged"], it["note"]) for it in rows] == [
        ("high", "true", "harmless"),
        ("low", "false", ""),
    ]


async def test_the_python_api(index):
    [alert] = await index.alerts(since="1h")
    assert isinstance(alert, listwatch.Alert)
    assert alert.to_json() | {"at": None} == {
        "id": 1,
        "at": None,
        "source": "deps",
        "package": "pkg:npm/tide@1.4.1",
        "previous": "pkg:npm/tide@1.4.0",
        "pinned": "pkg:npm/tide@1.4.0",
        "level": "high",
        "reasons": [
            {
                "rule": "hook-added",
                "level": "high",
                "text": f"it gained the install script install: `{COMMAND}`",
                "path": None,
            }
        ],
        "acknowledged": False,
        "acknowledged_at": None,
        "note": None,
        "affects": [{"source": "deps", "pinned": "pkg:npm/tide@1.4.0"}],
        "approved": False,
        "notes": [],
        "ended_at": None,
    }
    assert await index.alerts(since="2999-01-01") == []
    await index.ack(1)
    assert await index.alerts() == []
    assert [it.id for it in await index.alerts(all=True)] == [1, 2]


async def test_a_backup_keeps_alerts_and_what_was_acknowledged(cli, index):
    await index.ack(1, note="harmless")
    cli.run("backup", cli.folder / "copy.db")
    async with listwatch.open_index(cli.folder / "copy.db", config=cli.config) as copy:
        await copy.crawl()
        kept = await copy.alerts(all=True)
    assert [(it.id, it.note) for it in kept] == [(1, "harmless"), (2, None)]
    assert kept == await index.alerts(all=True)


async def test_the_http_api_and_the_metric(index, database):
    async with served(database) as web:
        assert (await web.get("/api/v1/alerts")).json == {"items": [(await index.alerts())[0].to_json()], "next": None}
        first = (await web.get("/api/v1/alerts", all="true", limit=1)).json
        second = (await web.get("/api/v1/alerts", all="true", limit=1, cursor=first["next"])).json
        assert ([it["id"] for it in first["items"] + second["items"]], second["next"]) == ([2, 1], None)
        components = (await web.get("/api/v1/openapi.json")).json["components"]
        jsonschema.validate(second["items"][0], {"$ref": "#/components/schemas/Alert", "components": components})
        for package, ids in (("pkg:npm/zinc", [2]), ("pkg:npm/zinc@1.4.1", [2]), ("pkg:npm/zinc@1.4.0", [])):
            answer = await web.get("/api/v1/alerts", all="true", package=package)
            assert [it["id"] for it in answer.json["items"]] == ids
        await web.get("/api/v1/alerts", 400, package="zinc")
        assert "\nlistwatch_open_alerts 1.0\n" in (await web.get("/metrics")).text
        await index.ack(1)
        assert "\nlistwatch_open_alerts 0.0\n" in (await web.get("/metrics")).text


async def test_a_target_that_asks_is_sent_each_alert_of_its_level_once(cli, index, database):
    receivers = {name: Receiver() for name in ("high", "low", "unasked", "new")}
    with Server(lambda request: receivers[request.path[1:]](request)) as hook:
        keys = {"high": 'events = ["alert"]', "low": 'events = ["alert"]\nlevel = "low"', "new": 'events = ["alert"]'}
        tables = [f'[[notify]]\nname = "{it}"\nurl = "{hook.url}/{it}"\n{keys.get(it, "")}\n' for it in receivers]
        (cli.config / "listwatch.toml").write_text("".join(tables) + '[web]\nurl = "https://index.example.org/lw/"')
        await index.ack(1)
        assert (await prune(database, history_before=now(), targets=list(receivers))).alerts == 0
        for _ in range(2):
            assert await Notifier(database, load_settings(cli.config)).deliver() == []
    sent = {
        name: [it["alert"]["id"] for it in got.messages if it["event"] == "alert"] for name, got in receivers.items()
    }
    assert sent == {"high": [1], "low": [1, 2], "unasked": [1], "new": []}
    assert receivers["high"].messages[0]["text"].splitlines() == [
        "listwatch: high alert 1 on tide 1.4.1 (after 1.4.0; you pin 1.4.0), from deps",
        "hook-added: it gained the install script install: `echo \\x1b[2J ‹b›@ everyone‹/b›`",
        "https://index.example.org/lw/diff?a=pkg%3Anpm%2Ftide%401.4.0&b=pkg%3Anpm%2Ftide%401.4.1&alert=1",
    ]


def settings(tmp_path, text):
    (tmp_path / "listwatch.toml").write_text(text)
    return load_settings(tmp_path).alerts


def test_levels_are_read_as_people_type_them(tmp_path):
    text = '[alerts]\nfile_grew = " Low"\nwithdrawn = false\n[alerts.packages."@acme/*"]\nhook-added = "off"\n'
    assert settings(tmp_path, text) == RuleLevels(
        {"file-grew": "low", "withdrawn": "off"}, {"@acme/*": {"hook-added": "off"}}
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[alerts]\nhook-add = "off"', "did you mean 'hook-added'"),
        ('[alerts]\nhook-added = "medium"', 'must be "high", "low" or "off"'),
        (
            '[[notify]]\nurl = "http://127.0.0.1/"\nevents = ["changes"]\nlevel = "low"',
            'only if `events` names "alert"',
        ),
        ('[web]\nurl = "https://index.example.org/?key=1"', "without a query"),
        ("alerts = true", "must be a table"),
        ('[alerts]\npackages = ["a"]', "a table for each glob"),
        ('[alerts.packages]\na = "off"', "must be a table"),
    ],
)
def test_a_wrong_level_or_rule_is_named(tmp_path, text, message):
    with pytest.raises(ConfigError, match=message):
        settings(tmp_path, text)
