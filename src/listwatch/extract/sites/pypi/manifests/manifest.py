"""What the readers of all manifests collect, and how they report what they cannot use."""

import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from listwatch.ecosystems.python.versions import Wanted, parse_wanted
from listwatch.text.sizes import format_size
from listwatch.text.strings import decode_file

_LARGEST = 64 * 1024**2
_LONGEST_REASON = 300
#: What in a URL may be a secret: its user and password, and its query.
_SECRETS = re.compile(r"(?<=://)[^/\s]*(?=@)|(?<=\?)[^\s'\"]+")


@dataclass(slots=True)
class Manifest:
    wanted: list[Wanted] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def report(self, path: Path, line: int | None, reason: str) -> None:
        reason = _SECRETS.sub("***", reason)
        reason = reason if len(reason) <= _LONGEST_REASON else f"{reason[:_LONGEST_REASON]}…"
        self.problems.append(f"{path}{f', line {line}' if line else ''}: {reason}")

    def open_toml(self, path: Path) -> "TomlFile | None":
        try:
            text = read_text(path)
            return TomlFile(self, path, text, tomllib.loads(text))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            self.report(path, None, f"the file is not valid TOML: {error}")
        except ValueError as error:
            self.report(path, None, str(error))
        return None


@dataclass(slots=True)
class TomlFile:
    manifest: Manifest
    path: Path
    text: str
    tables: dict[str, Any]

    def table(self, *keys: str) -> dict[str, Any]:
        """The table at a path of keys; empty where there is none."""
        found: Any = self.tables
        for key in keys:
            found = found.get(key, {})
            if not isinstance(found, dict):
                self.report(key, f"`{key}` is not a table")
                return {}
        return dict(found)

    def items(self, key: str, value: Any) -> list[Any]:
        if isinstance(value, list):
            return value
        self.report(key, f"`{key}` is not a list")
        return []

    def want(self, requirement: str, written: str) -> None:
        try:
            self.manifest.wanted.append(parse_wanted(requirement))
        except ValueError as error:
            self.report(written, str(error))

    def report(self, written: str, reason: str) -> None:
        """Report the line on which `written` is a name, a key or a value: tomllib keeps no positions."""
        text = re.escape(written[:200])
        patterns = (rf"^name *= *[\"']{text}[\"']", rf"^[ \t]*[\"']?{text}[\"']? *=", rf"[\"']{text}", text)
        match = next(filter(None, (re.search(it, self.text, re.MULTILINE) for it in patterns)), None)
        self.manifest.report(self.path, self.text.count("\n", 0, match.start()) + 1 if match else None, reason)


def read_text(path: Path) -> str:
    """Raises ValueError."""
    try:
        with path.open("rb") as file:
            data = file.read(_LARGEST + 1)
    except OSError as error:
        raise ValueError(f"the file cannot be read ({error.strerror})") from None
    if len(data) > _LARGEST:
        raise ValueError(f"the file is larger than {format_size(_LARGEST)}")
    return decode_file(data)
