"""An index that f76ad71 wrote opens whole, and carries on as that release would have."""

from tests.compatibility.released import FORMAT_1, crawl_on, load, opened, without_added_keys

EXPECTED = load(FORMAT_1 / "expected.json.gz")


def test_it_shows_what_it_showed(format1):
    for view, shown in opened(format1.cli).items():
        expected = EXPECTED["opened"][view]
        assert expected, view
        assert without_added_keys(shown, expected) == expected, view


def test_it_carries_on_with_no_false_news(format1):
    seen = crawl_on(format1.cli, format1.sites, format1.webhook, format1.present, format1.future, with_alerts=True)
    first, expected = seen["first"], EXPECTED["crawls"]

    # The held collapse is confirmed, and the interrupted crawl ends without reading again what it had committed.
    assert first["news"] == expected["first"]["news"]
    assert {source for source, *_ in first["news"]} == {"collapsed", "interrupted"}
    assert first["resumed"] == ["interrupted"]
    assert "http://interrupted.example.org/pub/waiting/" in first["asked"]
    assert "http://interrupted.example.org/pub/done/" not in first["asked"]

    # The target gets what waited for it, once, and hears that the source which it knew as failing has recovered.
    assert first["delivered"] == expected["first"]["delivered"]
    assert len(first["delivered"]) > len(first["news"])
    assert first["events"] == [["recovered", "failing"]]

    for step in ("second", "full"):
        assert seen[step]["news"] == seen[step]["delivered"] == seen[step]["events"] == [], step
    # The log holds mutations, and none raises an alert.
    assert any(change["mutated"] for change in EXPECTED["opened"]["changes"])
    assert seen["full"]["alerts"] == []
    assert set(seen["full"]["asked"]) > set(seen["second"]["asked"])

    # A later extractor may find more in a new release, but in no other place.
    found, wanted = seen["after a change"]["news"], expected["after a change"]["news"]
    assert [change for change in wanted if change not in found] == []
    releases = {(source, listing) for source, listing, *_ in wanted if listing}
    assert [change for change in found if change not in wanted and tuple(change[:2]) not in releases] == []
    assert seen["after a change"]["delivered"] == found

    for step, crawl in seen.items():
        assert crawl["states"] == expected[step]["states"], step
