"""A leading ~ in the location of the configuration or the index."""

from pathlib import Path

from listwatch.errors import UsageError


def expand_home(location: str | Path) -> Path:
    try:
        return Path(location).expanduser()
    except RuntimeError:
        raise UsageError(f"{location} is in a home directory that cannot be found: give the whole path") from None
