import asyncio

import pytest
import trustme

from listwatch.config.loading import Config
from listwatch.daemon import reloading
from listwatch.daemon.reloading import ConfigWatch, reload_config

KEYS = {"type": "directory", "url": "https://mirror.example.org/"}


def test_a_faulty_settings_file_leaves_its_defaults_in_force_for_sources_old_and_new(cli):
    settings = cli.config / "listwatch.toml"
    settings.write_text("failing_after = 7\n[defaults]\nrate = 0.5")
    cli.source("old", **KEYS)
    config = reload_config(cli.config, Config())
    settings.write_text("[defaults")
    cli.source("new", **KEYS)
    for _ in range(2):
        config = reload_config(cli.config, config)
        assert "listwatch.toml" in config.problems[0]
        assert config.settings.failing_after == 7
        assert {name: source.rate for name, source in config.sources.items()} == {"old": 0.5, "new": 0.5}


def test_a_faulty_query_leaves_the_last_good_targets_in_force(cli):
    settings, target = cli.config / "listwatch.toml", '[[notify]]\nurl = "https://hooks.example.org/"\n'
    settings.write_text(f'{target}query = "a"')
    good = reload_config(cli.config, Config())
    settings.write_text(f'{target}query = "(a"')
    config = reload_config(cli.config, good)
    assert "never closed" in config.problems[0]
    assert config.settings == good.settings


@pytest.mark.parametrize("text", ["", "type = ", 'type = "directory"', "\0"])
def test_a_faulty_source_stays_in_force_until_its_file_goes(cli, text):
    file = cli.source("s", **KEYS)
    good = reload_config(cli.config, Config())
    file.write_text(text)
    config = reload_config(cli.config, reload_config(cli.config, good))
    assert (config.sources, list(config.broken)) == (good.sources, ["s"])
    file.unlink()
    assert reload_config(cli.config, config).sources == {}


def test_an_unreadable_folder_changes_nothing(cli):
    cli.source("s", **KEYS)
    good = reload_config(cli.config, Config())
    (cli.config / "sources").rename(cli.folder / "away")
    (cli.config / "sources").touch()
    config = reload_config(cli.config, good)
    assert config.problems
    assert config.sources == good.sources


async def test_the_watch_sees_a_swapped_link_and_not_an_index_kept_in_the_folder(cli, monkeypatch):
    monkeypatch.setattr(reloading, "_LONGEST", 0.01)
    for name in ("one", "two"):
        (cli.folder / name).mkdir()
        (cli.folder / name / "s.toml").write_text(name)
    (cli.folder / "data").symlink_to("one")
    (cli.config / "sources" / "s.toml").symlink_to(cli.folder / "data" / "s.toml")
    changed = asyncio.create_task(ConfigWatch(cli.config).changed(asyncio.Event()))
    (cli.config / "index.db").touch()
    assert not (await asyncio.wait([changed], timeout=0.4))[0]
    (cli.folder / "data").unlink()
    (cli.folder / "data").symlink_to("two")
    await asyncio.wait_for(changed, 30)


@pytest.mark.parametrize("key", ["password_file", "ca_file"])
@pytest.mark.parametrize("in_defaults", [False, True])
async def test_a_file_that_the_configuration_names_is_watched_even_while_missing(cli, monkeypatch, key, in_defaults):
    monkeypatch.setattr(reloading, "_LONGEST", 0.01)
    monkeypatch.setattr(reloading, "_SETTLING", 0.01)
    file, named = cli.folder / "secret", f'{key} = "{cli.folder / "secret"}"'
    (cli.config / "listwatch.toml").write_text(f"[defaults]\n{named}" if in_defaults else "")
    cli.source("s", "" if in_defaults else named, **KEYS)
    watch = ConfigWatch(cli.config)
    config = await watch.reloaded(Config())
    assert config.problems or not config.sources
    for word in ("first", "other"):
        changed = asyncio.create_task(watch.changed(asyncio.Event()))
        assert not (await asyncio.wait([changed], timeout=0.1))[0]
        file.write_bytes(trustme.CA().cert_pem.bytes() if key == "ca_file" else word.encode())
        await asyncio.wait_for(changed, 30)
        config = await watch.reloaded(config)
        source = config.sources["s"]
        assert source.ca_file == file if key == "ca_file" else source.password == word
