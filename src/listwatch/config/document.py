"""A TOML file as people save it, and the place in it that a problem refers to."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from listwatch.errors import ConfigError
from listwatch.text.strings import decode_file, printable
from listwatch.text.toml import parse_toml

#: The keys and list positions that lead to a value.
Location = tuple[str | int, ...]

_MAX_FILE = 16 * 1024**2
_POSITION = re.compile(r" \(at (?:line (\d+), column (\d+)|end of document)\)")
_SMART_QUOTES = re.compile("[\u2018\u2019\u201a\u201c\u201d\u201e\u00ab\u00bb]")
# What arrives with text copied from a web page.
_INVISIBLE = str.maketrans({"\u00a0": " ", "\u202f": " ", "\u3000": " ", "\u200b": None, "\ufeff": None})
_HINTS = {
    "Invalid value": 'text needs quotes, as in every = "6h", and true and false are in lower case',
    "Expected newline": 'text needs quotes, as in every = "6h"',
    "Expected '='": 'write each line as key = "value"',
    "Invalid statement": 'write each line as key = "value", and start a comment with #',
    "Unescaped": "put text that has a backslash in 'single quotes'",
    "Invalid hex": "put text that has a backslash in 'single quotes'",
    "Cannot overwrite": "the key is given twice",
    "Illegal character": "is a closing quote missing?",
}


def fold(key: str) -> str:
    """The spelling under which keys are compared."""
    return re.sub(r"[-\s]+", "_", key.strip().lower())


@dataclass(frozen=True, slots=True)
class Document:
    #: How messages name it.
    label: str
    keys: dict[str, Any]
    #: Where its relative paths start.
    directory: Path
    text: str = ""

    def problem(self, location: Location, message: str) -> str:
        """A line such as "sources/a.toml:3: rate: must be a number"."""
        line = self._line_of(location)
        key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")
        return printable(f"{self.label}{f':{line}' if line else ''}: {f'{key}: ' if key else ''}{message}")

    def _line_of(self, location: Location) -> int | None:
        """The line that sets the value, or else the nearest thing that holds it."""
        wanted = tuple(fold(part) if isinstance(part, str) else part for part in location)
        table: Location = ()
        repeats: dict[Location, int] = {}
        best, depth = None, 0
        for number, line in enumerate(map(str.strip, self.text.split("\n")), 1):
            if line.startswith("["):
                here = table = _dotted(line.lstrip("[").partition("]")[0])
                if line.startswith("[["):
                    repeats[table] = repeats.get(table, -1) + 1
                    here = table = (*table, repeats[table])
            elif "=" in line:
                here = table + _dotted(line.partition("=")[0])
            else:
                continue
            if len(here) > depth and wanted[: len(here)] == here:
                best, depth = number, len(here)
        return best


def read_document(file: Path) -> Document:
    """Read a TOML file. Raises ConfigError."""
    try:
        if file.exists() and not file.is_file():
            raise ConfigError(printable(f"{file}: is not a regular file"))
        if file.stat().st_size > _MAX_FILE:
            raise ConfigError(printable(f"{file}: is over 16 MB, too large for a configuration file"))
        text = decode_file(file.read_bytes()).rstrip("\x1a")
    except OSError as error:
        raise ConfigError(printable(f"{file}: cannot be read: {error.strerror}")) from None
    try:
        try:
            keys = parse_toml(text)
        except tomllib.TOMLDecodeError:
            keys = parse_toml(text.translate(_INVISIBLE))
    except ValueError as error:
        raise ConfigError(printable(_syntax_problem(file, text, error))) from None
    return Document(str(file), keys, file.absolute().parent, text)


def _dotted(key: str) -> Location:
    return tuple(fold(part.strip().strip("\"'")) for part in key.split("."))


def _syntax_problem(file: Path, text: str, error: Exception) -> str:
    """Why a file is not TOML. The line is never quoted, since it may hold a password."""
    if text.startswith(("{\\rtf", "PK\x03\x04")):
        return f"{file}: is a word processor's document; save it as plain text"
    position = _POSITION.search(str(error))
    if not position:
        return f"{file}: is not valid TOML: a value is too long or too deeply nested"
    lines = text.split("\n")
    number = int(position[1]) if position[1] else len(text.rstrip().split("\n"))
    reason = _POSITION.sub("", str(error))
    if _SMART_QUOTES.search(lines[number - 1]):
        hint = 'the line has typographic (smart) quotes: replace them with plain ones (")'
    elif lines[number - 1].lstrip().startswith("```"):
        hint = "remove the ``` lines, which belong to Markdown"
    else:
        hint = next((hint for start, hint in _HINTS.items() if reason.startswith(start)), "")
    return f"{file}:{number}: is not valid TOML ({reason})" + (f"; {hint}" if hint else "")
