"""Where the configuration and the index are, and which files of a configuration directory count."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from listwatch.errors import ConfigError, UsageError
from listwatch.text.strings import decode_file, printable

SETTINGS_FILE = "listwatch.toml"
SOURCES_FOLDER = "sources"

_SOURCE_KEY = re.compile(r"^[ \t]*type[ \t]*=", re.IGNORECASE | re.MULTILINE)
_SETTINGS_TABLE = re.compile(r"^[ \t]*\[+(?:defaults|notify|web|retention)\]", re.IGNORECASE | re.MULTILINE)
# What an editor or a slip makes of "name.toml". Other endings (.bak, .disabled, .dpkg-old) are set aside on purpose.
_NEAR_TOML = re.compile(r"(.+?)(?:\.toml)?(?:\.(?:toml|txt|tml|tom|conf|cfg|ini))?", re.IGNORECASE)


def expand_home(location: str | Path) -> Path:
    try:
        return Path(location).expanduser()
    except RuntimeError:
        raise UsageError(f"{location} is in a home directory that cannot be found: give the whole path") from None


def default_config_directory() -> Path:
    from platformdirs import user_config_path

    return user_config_path("listwatch", appauthor=False)


def default_database() -> Path:
    from platformdirs import user_data_path

    return user_data_path("listwatch", appauthor=False) / "index.db"


def settings_file(directory: Path) -> Path | None:
    """The directory's listwatch.toml, if any. Raises ConfigError if it cannot be listed, as does `source_files`."""
    return _child(directory, SETTINGS_FILE)


def source_files(directory: Path) -> list[Path]:
    folder = _child(directory, SOURCES_FOLDER)
    return [file for file in _children(folder) if _is_toml(file) and not _is_settings(file)] if folder else []


def source_name(file: Path) -> str:
    return file.stem.strip()


def stray_files(directory: Path) -> Iterator[tuple[str | None, str]]:
    """For each file that is not read but seems meant to be: the source's name, if it is one, and what to do."""
    folder = _child(directory, SOURCES_FOLDER) or directory / SOURCES_FOLDER
    misnamed = _child(directory, "source")
    candidates = [file for file in _children(directory) if file.name.lower() != SETTINGS_FILE]
    candidates += [file for file in _children(folder) if not _is_toml(file) or _is_settings(file)]
    candidates += _children(misnamed) if misnamed and misnamed.is_dir() else []
    for file in candidates:
        match = _NEAR_TOML.fullmatch(file.name)
        if file.parent == folder and file.is_dir() and any(file.glob("*.toml")):
            yield None, printable(f"{file}: is not read, since source files must lie directly in {folder}")
        elif not match or (match[1] == file.name and file.suffix):
            continue
        elif _SOURCE_KEY.search(text := _start_of(file)):
            yield match[1], printable(f"{file}: is not read; a source file must be {folder / match[1]}.toml")
        elif text and (match[1].lower() == "listwatch" or _SETTINGS_TABLE.search(text)):
            yield None, printable(f"{file}: is not read; settings must be in {directory / SETTINGS_FILE}")


def _is_toml(file: Path) -> bool:
    return file.suffix.lower() == ".toml"


def _is_settings(file: Path) -> bool:
    return file.name.lower() == SETTINGS_FILE and not _SOURCE_KEY.search(_start_of(file))


def _child(directory: Path, name: str) -> Path | None:
    if os.path.lexists(directory / name):
        return directory / name
    return next((child for child in _children(directory) if child.name.lower() == name), None)


def _children(directory: Path) -> list[Path]:
    """A directory's files, without hidden ones and editors' locks and autosaves."""
    try:
        return sorted(child for child in directory.iterdir() if not child.name.startswith((".", "#", "~")))
    except FileNotFoundError:
        return []
    except NotADirectoryError:
        layout = f"the configuration is a folder with {SETTINGS_FILE} and {SOURCES_FOLDER}/NAME.toml"
        raise ConfigError(printable(f"{directory}: is not a folder; {layout}")) from None
    except OSError as error:
        raise ConfigError(printable(f"{directory}: cannot be read: {error.strerror}")) from None


def _start_of(file: Path) -> str:
    try:
        if not file.is_file():
            return ""
        with file.open("rb") as stream:
            return decode_file(stream.read(16 * 1024))
    except OSError:
        return ""
