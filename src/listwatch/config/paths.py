"""Where the configuration and the index are when nothing says otherwise."""

from pathlib import Path

from platformdirs import user_config_path, user_data_path

SETTINGS_FILE = "listwatch.toml"
SOURCES_FOLDER = "sources"


def default_config_directory() -> Path:
    return user_config_path("listwatch", appauthor=False)


def default_database() -> Path:
    return user_data_path("listwatch", appauthor=False) / "index.db"
