"""Turning bytes into text, and keeping crawled text from acting as anything else."""

import codecs
import re

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# Control codes, line separators, the marks that reorder text, and lone surrogates.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def bom_encoding(data: bytes) -> str | None:
    """The codec that a byte order mark at the start of `data` calls for."""
    return next((codec for bom, codec in _BOMS if data.startswith(bom)), None)


def decode_file(data: bytes) -> str:
    """The text of a file that a person saved: any Unicode encoding, else Windows-1252; lines end in LF."""
    codec = bom_encoding(data)
    if not codec and len(data) >= 4 and (data[0] == 0) != (data[1] == 0):
        codec = "utf-16-be" if data[0] == 0 else "utf-16-le"
    try:
        text = data.decode(codec or "utf-8")
    except UnicodeDecodeError:
        text = data.decode(codec or "cp1252", "replace")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def printable(text: str) -> str:
    """`text` on one line, with whatever a terminal or a log would act on spelled out as an escape."""
    return _ACTIVE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def counted(number: int, noun: str, plural: str = "") -> str:
    """A number with its noun: "1 page", "2,000 pages"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
