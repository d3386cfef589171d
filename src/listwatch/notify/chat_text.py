"""Crawled text in a chat message, where it must not become markup, a link or a mention."""

import re
from urllib.parse import quote

from listwatch.text.strings import printable

_LONGEST_LINE, _LONGEST_LINK = 300, 500
#: Chat services read <...> as a link or a mention.
_ANGLES = str.maketrans({"<": "\u2039", ">": "\u203a"})
#: The start of an address, as far as a chat needs to make a link of it.
_ADDRESS = re.compile(r"(?:://|\bwww\.)[^\s/]*", re.IGNORECASE)
#: "@scope/name" is a package, and "name@1.0" a release.
_MENTION = re.compile(r"@(?=(?:everyone|here|channel|all)\b)|(?<![^\W_])@(?=\w)(?![\w.-]++/\w)", re.IGNORECASE)
_LINK = re.compile(r"((?:https?|ftp)://[\w.:\[\]-]+)([/?#].*)?", re.IGNORECASE | re.ASCII | re.DOTALL)


def inert(line: str) -> str:
    """One line of bounded length. An address is defanged as in an incident report: https[://]example[.]org."""
    if len(line) > _LONGEST_LINE:
        line = line[: _LONGEST_LINE - 1] + "…"
    line = _ADDRESS.sub(lambda match: match[0].replace(".", "[.]").replace("://", "[://]"), printable(line))
    return _MENTION.sub("@ ", line.translate(_ANGLES)).replace("](", "] (")


def safe_link(url: str) -> str | None:
    """An address that a chat will take for one link and nothing else. None if it has a user, or is very long."""
    match = _LINK.fullmatch(url)
    if not match:
        return None
    link = match[1] + quote(match[2] or "", safe="/%?=&#+,;", errors="replace")
    return link if len(link) <= _LONGEST_LINK else None


def chat_length(text: str) -> int:
    """The length as chat services count it, with two for a character beyond the basic plane."""
    return len(text.encode("utf-16-le", "replace")) // 2
