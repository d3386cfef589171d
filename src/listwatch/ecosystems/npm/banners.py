"""The releases that a vendored script or style sheet claims to be from, in its opening comment or its path."""

import re

from listwatch.text.purl import Purl

SUFFIXES = (".js", ".mjs", ".cjs", ".css")
#: How much of a file is looked at.
HEAD = 2048

_NAME = r"(?:@[a-z0-9][\w.-]{0,100}/)?[a-z0-9][\w.-]{0,100}"
_VERSION = (
    r"(?<![\d.])\d{1,9}\.\d{1,9}\.\d{1,9}(?:-(?:alpha|beta|rc|next|dev|pre|canary)(?:[.-]?\d{1,9}){0,3})?(?!\.?\d)"
)
_COMMENTS = re.compile(r"""(?:\s+|@charset "[\w-]+";|['"]use strict['"];?|//[^\n]*|/\*.*?(?:\*/|\Z))*""", re.DOTALL)
#: As a CDN's address or a bundler's banner has it.
_EXACT = re.compile(rf"(?<![\w.@-])({_NAME})@v?({_VERSION})", re.IGNORECASE | re.ASCII)
_IN_PATH = re.compile(rf"/({_NAME}?)[-@./]v?({_VERSION})(?=[./-])", re.IGNORECASE | re.ASCII)
_WORD = re.compile(_NAME, re.IGNORECASE | re.ASCII)
_NOISE = re.compile(r"@(?:licen[cs]e|preserve|version|name)\b|https?://\S+|\(c\)|\b(?:version|v)\b", re.IGNORECASE)


def claimed_releases(key: str, head: str) -> list[Purl]:
    """Guesses, since a banner names a library as people do, and the registry may know it by another spelling."""
    opening = match[0] if (match := _COMMENTS.match(head)) else ""
    found = [match.groups() for match in list(_EXACT.finditer(opening))[:1]]
    if not found and (version := re.search(_VERSION, opening)):
        words = _WORD.findall(_NOISE.sub(" ", opening[: version.start()].rpartition("/*")[2].removesuffix("v")))
        stem = re.split(rf"[-@.]v?{_VERSION}|\.", key.rpartition("/")[2])[0]
        # "Chart.js", "jQuery JavaScript Library", "Font Awesome"; and react-dom.js, whose banner says "React".
        names = [*words[:1], *(it.removesuffix(".js") for it in words[:1]), "-".join(words[:2]), stem]
        found = [(name, version[0]) for name in names]
    # Further up, a path names the application or the machine.
    found += _IN_PATH.findall("/" + "/".join(key.split("/")[-3:]))[-1:]
    return list(dict.fromkeys(Purl("npm", name.lower(), version) for name, version in found if _WORD.fullmatch(name)))
