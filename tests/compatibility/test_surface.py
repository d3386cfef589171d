"""All that a program could rely on in a release is still there. Its surface.txt lists that, and is never edited."""

import asyncio

import pytest

import listwatch
from tests.compatibility import surface
from tests.compatibility.released import FORMAT_1, FORMAT_2

#: Facts that were given up because users gain by it. CHANGELOG.md has the upgrade step of each.
BREAKS = {
    "source jsdelivr catch_up defaults to false",
    "source pypi catch_up defaults to false",
}


def lost(folder, facts, *topics):
    released = [fact for fact in (folder / "surface.txt").read_text().splitlines() if fact.split()[0] in topics]
    assert {fact.split()[0] for fact in released} == set(topics)
    return sorted(set(released) - set(facts) - BREAKS)


@pytest.mark.parametrize("folder", [FORMAT_1, FORMAT_2], ids=lambda folder: folder.name)
def test_commands_and_flags(folder):
    assert lost(folder, surface.commands(), "command") == []


@pytest.mark.parametrize("folder", [FORMAT_1, FORMAT_2], ids=lambda folder: folder.name)
def test_exported_names_and_their_signatures(folder):
    assert lost(folder, surface.python_names(), "python") == []


def test_keys_of_source_files(any_format):
    assert lost(any_format.folder, surface.source_keys(any_format.cli), "source") == []


def test_keys_of_the_settings_file(format1):
    """The fixture's file has every key but `ca_file` and the credentials."""
    file = format1.cli.config / "listwatch.toml"
    text = file.read_text()
    (format1.cli.config / "secret").write_text("a long and random word\n")
    for web, defaults in (
        ('token = "word"', 'password = "word"'),
        ('token_file = "secret"', 'password_file = "secret"'),
    ):
        more = text.replace("[web]", f"[web]\n{web}").replace("[defaults]", f'[defaults]\nusername = "me"\n{defaults}')
        file.write_text(more)
        assert "11 sources, all valid" in format1.cli.run("check").stderr


def test_keys_and_columns_of_records(any_format):
    assert lost(any_format.folder, surface.records(any_format.cli, any_format.folder), "jsonl", "csv") == []


def test_routes_metrics_and_webhooks(any_format):
    facts = surface.served(any_format.cli, any_format.webhook, any_format.folder)
    assert lost(any_format.folder, facts, "route", "json", "openapi", "metric", "webhook") == []


def test_attributes_of_what_the_python_api_returns(format2, monkeypatch):
    """As the manual of format 2's release names them."""
    cli = format2.cli
    for name, value in cli.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(cli.folder)
    [file] = cli.records("search", "package:pkg:npm/tide@1.1.0 name:=index.js")

    async def results():
        async with listwatch.open_index(cli.location, config=cli.config) as index:
            diff = await index.diff("pkg:npm/tide@1.0.0", "pkg:npm/tide@1.1.0")
            identified = await index.identify(file["sha256"])
            _, base, lock, _, registry = surface.REVIEW
            return {
                "rows size_difference size_exact notes": diff,
                "type before after fields to_json": diff.rows[0],
                "findings releases disagreements problems notes is_clean": identified,
                "path sha256 verdict package to_json": identified.findings[0],
                "passed alerts unjudged counts notes": await index.review(lock, base, registry=registry),
                "name type state entries last_success next_run problems to_json": (await index.status("mirror"))[0],
            }

    for names, result in asyncio.run(results()).items():
        assert [name for name in names.split() if not hasattr(result, name)] == []
