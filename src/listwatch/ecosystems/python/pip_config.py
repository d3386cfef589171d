"""The index that pip is configured with here."""

import configparser
import os
import sys
from pathlib import Path

from listwatch.ecosystems.manifest import text_or_empty


def configured_index() -> str | None:
    """`index-url` for `pip install`, from the environment or else pip's files. Raises ValueError."""
    if index := os.environ.get("PIP_INDEX_URL", "").strip():
        return index
    found: dict[str, str] = {}
    for path in _files():
        parser = configparser.RawConfigParser(strict=False)
        try:
            parser.read_string(text_or_empty(path))
        except configparser.Error:
            # The parser's own message quotes the line, which may hold a password.
            raise ValueError(f"pip's configuration {path} is not a valid INI file") from None
        values = ((section, *item) for section in parser.sections() for item in parser.items(section))
        found |= {section: it for section, key, it in values if key.replace("_", "-") == "index-url"}
    return found.get("install") or found.get("global")


def _files() -> list[Path]:
    """In the order in which pip loads them: the machine's, the user's, the environment's, and one that is named."""
    named = os.environ.get("PIP_CONFIG_FILE", "")
    if named == os.devnull:
        return []
    home, library = Path(os.path.expanduser("~")), "Library/Application Support"  # noqa: PTH111 (no home is no fault)
    shared = os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg"
    machine = [*(Path(it, "pip") for it in shared.split(os.pathsep)), Path("/etc"), Path("/", library, "pip")]
    user = [home / ".pip", Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", "pip"), home / library / "pip"]
    folders = [
        *machine,
        *user * (not (named and Path(named).exists())),
        Path(os.environ.get("VIRTUAL_ENV") or sys.prefix),
    ]
    return [folder / "pip.conf" for folder in folders] + [Path(named)] * bool(named)
