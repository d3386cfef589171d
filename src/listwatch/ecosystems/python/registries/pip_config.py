"""The indexes that pip is configured with here."""

import configparser
import os
import sys
from pathlib import Path

from listwatch.ecosystems.manifest import text_or_empty
from listwatch.ecosystems.registries import config_home, home


def pip_setting(option: str) -> str:
    """An option of `pip install`, from the environment or else pip's files; empty if unset. Raises ValueError."""
    if value := os.environ.get(f"PIP_{option.upper().replace('-', '_')}", "").strip():
        return value
    found: dict[str, str] = {}
    for path in _files():
        parser = configparser.RawConfigParser(strict=False)
        try:
            parser.read_string(text_or_empty(path))
        except configparser.Error:
            # The parser's own message quotes the line, which may hold a password.
            raise ValueError(f"pip's configuration {path} is not a valid INI file") from None
        values = ((section, *item) for section in parser.sections() for item in parser.items(section))
        found |= {section: it for section, key, it in values if key.replace("_", "-") == option}
    return found.get("install") or found.get("global", "")


def _files() -> list[Path]:
    """In the order in which pip loads them: the machine's, the user's, the environment's, and one that is named."""
    named = os.environ.get("PIP_CONFIG_FILE", "")
    if named == os.devnull:
        return []
    library = "Library/Application Support"
    shared = os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg"
    folders = [*(Path(it, "pip") for it in shared.split(os.pathsep)), Path("/etc"), Path("/", library, "pip")]
    if not (named and Path(named).exists()):
        folders += [home() / ".pip", config_home() / "pip", home() / library / "pip"]
    folders.append(Path(os.environ.get("VIRTUAL_ENV") or sys.prefix))
    return [*(folder / "pip.conf" for folder in folders), *map(Path, filter(None, [named]))]
