"""All that a program could rely on in f76ad71 is still there. format1/surface.txt lists it, and is never edited."""

from tests.compatibility import surface
from tests.compatibility.released import FORMAT_1

RELEASED = (FORMAT_1 / "surface.txt").read_text().splitlines()


def lost(facts, *topics):
    facts, released = set(facts), [fact for fact in RELEASED if fact.split()[0] in topics]
    assert {fact.split()[0] for fact in released} == set(topics)
    return [fact for fact in released if fact not in facts]


def test_commands_and_flags():
    assert lost(surface.commands(), "command") == []


def test_exported_names_and_their_signatures():
    assert lost(surface.python_names(), "python") == []


def test_keys_of_source_files(format1):
    assert lost(surface.source_keys(format1.cli), "source") == []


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


def test_keys_and_columns_of_records(format1):
    assert lost(surface.records(format1.cli), "jsonl", "csv") == []


def test_routes_metrics_and_webhooks(format1):
    facts = surface.served(format1.cli, format1.webhook)
    assert lost(facts, "route", "json", "openapi", "metric", "webhook") == []
