"""Turning bytes into text, and keeping crawled text from acting as anything else."""

import json
import re

# Control codes, line separators, the marks that reorder text, and lone surrogates.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_LONGEST_QUOTE = 200


def decode_file(data: bytes) -> str:
    """The text of a file that a person saved: any Unicode encoding, else Windows-1252; lines end in LF."""
    # The detection goes by byte order marks and zero bytes, and does not need the text to be JSON.
    codec = json.detect_encoding(data)
    try:
        text = data.decode(codec)
    except UnicodeDecodeError:
        text = data.decode(codec if codec.startswith(("utf-8-sig", "utf-16")) else "cp1252", "replace")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def printable(text: str) -> str:
    """`text` on one line, with whatever a terminal or a log would act on spelled out as an escape."""
    return _ACTIVE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def counted(number: int, noun: str, plural: str = "") -> str:
    """A number with its noun: "1 page", "2,000 pages"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def quote(text: object) -> str:
    """Crawled text within a sentence. Both ends are kept, since a command is often changed by appending to it."""
    line, half = " ".join(str(text).split()), _LONGEST_QUOTE // 2
    return f"`{line}`" if len(line) <= _LONGEST_QUOTE else f"`{line[:half]} … {line[-half:]}`"
