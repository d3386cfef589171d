import asyncio

import pytest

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
