"""The syntax of Yarn 1's lock file, which Bun and npm write too: indented blocks of keys and values."""

import json
import re
from typing import Any, NamedTuple

_QUOTED = r'"(?>(?:[^"\\]++|\\.)*)"'
#: As in Yarn, "#" starts a comment only where a word would start.
_WORD = rf'(?:{_QUOTED}|[^\s:,"#][^\s:,]*+)'
_COMMENT = r" *+(?:#.*)?"
_BLOCK = re.compile(rf"({_WORD}(?>(?: *+, *+{_WORD})*)) *+:{_COMMENT}")
_FIELD = re.compile(rf"({_WORD})(?: *+: *+| ++)({_WORD}){_COMMENT}")
_WORDS = re.compile(_WORD)
_LINE_END = re.compile(r"\r\n|\r|\n")


class YarnEntry(NamedTuple):
    #: What the entry resolves, each a name with or without a range: "kelp@^1.0.0".
    descriptors: list[str]
    fields: dict[str, Any]


def parse_yarn_lock(text: str) -> list[YarnEntry]:
    """Every entry, even a repeated one, since Yarn's versions need not agree on which counts. Raises ValueError."""
    entries: list[YarnEntry] = []
    open_blocks: list[dict[str, Any]] = []
    for number, line in enumerate(_LINE_END.split(text), 1):
        content = line.strip(" \t")
        if not content or content.startswith("#"):
            continue
        indent = line[: line.index(content[0])]
        depth = len(indent) // 2
        try:
            if indent != "  " * depth or depth > len(open_blocks):
                raise ValueError("is wrongly indented")
            del open_blocks[depth:]
            if open_blocks:
                _read_field(content, open_blocks)
            else:
                entries.append(YarnEntry(_keys(content), {}))
                open_blocks.append(entries[-1].fields)
        except ValueError as error:
            raise ValueError(f"the file is not a valid yarn.lock (line {number} {error})") from None
    return entries


def _read_field(content: str, open_blocks: list[dict[str, Any]]) -> None:
    block, value = open_blocks[-1], None
    if field := _FIELD.fullmatch(content):
        key, value = _unquoted(field[1]), _unquoted(field[2])
    else:
        key, *others = _keys(content)
        if others:
            raise ValueError("has several keys within an entry")
        open_blocks.append({})
    # A dependency may well be named twice, but of two addresses or digests only one would be checked.
    if key in block and block is open_blocks[0]:
        raise ValueError(f"repeats {key[:80]!r}")
    block[key] = open_blocks[-1] if value is None else value


def _keys(content: str) -> list[str]:
    block = _BLOCK.fullmatch(content)
    if not block:
        raise ValueError("is neither a heading nor a key with its value")
    return [_unquoted(word) for word in _WORDS.findall(block[1])]


def _unquoted(word: str) -> str:
    if not word.startswith('"'):
        return word
    try:
        return str(json.loads(word)) if "\\" in word else word[1:-1]
    except ValueError:
        raise ValueError("has a wrong escape") from None
