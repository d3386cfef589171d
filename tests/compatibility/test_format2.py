"""An index that 4aeb9fe wrote opens whole, with its alerts and its messages, and carries on as that release would."""

import shutil

from tests.compatibility.released import FORMAT_2, crawl_on, load, opened_with_alerts, without_added_keys
from tests.compatibility.surface import REVIEW

EXPECTED = load(FORMAT_2 / "expected.json.gz")


def gists(alerts):
    """What no later wording may alter."""
    return [
        [alert["id"], alert["package"], alert["level"], alert["acknowledged"], alert["note"], rules(alert)]
        for alert in alerts
    ]


def rules(alert):
    return sorted({reason["rule"] for reason in alert["reasons"]})


def assert_shows_what_it_showed(cli):
    for view, shown in opened_with_alerts(cli).items():
        expected = EXPECTED["opened"][view]
        assert expected, view
        assert without_added_keys(shown, expected) == expected, view


def test_it_shows_what_it_showed(format2):
    assert_shows_what_it_showed(format2.cli)
    notes = [alert["note"] for alert in format2.cli.records("alerts", "--all") if alert["acknowledged"]]
    assert notes == [None, "setup.js only copies a font"]


def test_a_copy_shows_the_same(format2, tmp_path):
    format2.cli.run("copy", tmp_path / "copy.db")
    format2.cli.env["LISTWATCH_DB"] = str(tmp_path / "copy.db")
    assert_shows_what_it_showed(format2.cli)


def test_it_carries_on_with_no_false_news_or_alerts(format2):
    seen = crawl_on(format2.cli, format2.sites, format2.webhook, format2.present, format2.future, with_alerts=True)
    first, expected = seen["first"], EXPECTED["crawls"]

    # The held collapse is confirmed, the interrupted crawl ends, and the target gets what waited for it, once.
    assert {source for source, *_ in first["news"]} == {"collapsed", "interrupted"}
    for part in ("news", "resumed", "delivered", "events", "alerted"):
        assert first[part] == expected["first"][part], part

    # The release that waited for the one before it is judged now.
    assert (first["alerts"][-1]["package"], rules(first["alerts"][-1])) == ("pkg:npm/kelp@1.4.1", ["hook-added"])

    for step in ("second", "full"):
        assert seen[step]["news"] == seen[step]["delivered"] == seen[step]["events"] == [], step

    # A later extractor may find more in a new release, but in no other place.
    found, wanted = seen["after a change"]["news"], expected["after a change"]["news"]
    assert [change for change in wanted if change not in found] == []
    releases = {(source, listing) for source, listing, *_ in wanted if listing}
    assert [change for change in found if change not in wanted and tuple(change[:2]) not in releases] == []
    assert seen["after a change"]["delivered"] == found

    # No acknowledged alert opens again, and none is raised about what the index held.
    for step, crawl in seen.items():
        assert gists(crawl["alerts"]) == gists(expected[step]["alerts"]), step
        assert crawl["states"] == expected[step]["states"], step


def test_a_message_that_was_set_aside_can_be_sent(format2):
    [refused] = EXPECTED["opened"]["set aside"]
    format2.webhook.refuses = None
    format2.cli.run("set-aside", "--resend")
    assert format2.webhook.picky.changes == refused["message"]["changes"]
    assert format2.cli.records("set-aside") == []


def test_what_a_review_accepted_stays_accepted(format2):
    assert "hook-added" in format2.cli.run(*REVIEW, status=1).stdout
    shutil.copy(FORMAT_2 / "config" / "listwatch-reviewed.toml", format2.cli.folder)
    format2.cli.run(*REVIEW)
