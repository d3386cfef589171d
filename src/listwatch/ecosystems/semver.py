"""Versions and ranges as npm reads them."""

import re
from functools import lru_cache
from typing import Any

#: npm's own limit on a version. Ranges get more room, and both keep the library's patterns quick.
_MAX_VERSION = 256
_MAX_RANGE = 1024

_NUMBER = "(?:0|[1-9][0-9]*)"
_EXACT = re.compile(rf"=?\s*[vV]?({_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-[0-9A-Za-z.-]+)?(?:\+[0-9A-Za-z.-]+)?)")
# Wider than SemVer, since git tags and old npm versions look like "v1.2" and "1.0.0beta".
_VERSION = re.compile(r"[vV]?([0-9]++(?:\.[0-9]++)*+)[-.]?([^+]*)(?:\+.*)?", re.DOTALL)

_Identifier = tuple[int, int, str]
SemverKey = tuple[tuple[_Identifier, ...], bool, tuple[_Identifier, ...], str]


def semver_key(version: str) -> SemverKey:
    """A sort key: SemVer precedence, extended to a total order on any strings.

    "1.2" ranks with "1.2.0", and what does not start with a number comes before all that do. The spelling breaks ties.
    """
    match = _VERSION.fullmatch(version)
    if not match:
        return (), False, tuple(map(_identifier, re.findall(r"[0-9]+|[^0-9]+", version))), version
    numbers = match[1].split(".")
    numbers += ["0"] * (3 - len(numbers))
    return tuple(map(_identifier, numbers)), not match[2], tuple(map(_identifier, match[2].split("."))), version


def is_stable(version: str) -> bool:
    """Whether a version is numbers alone, with no pre-release part."""
    return semver_key(version)[1]


def exact_version(text: str) -> str | None:
    """The one version that `text` names, without a leading "v" or "="; None for a range or a tag."""
    match = _EXACT.fullmatch(text.strip())
    return match[1] if match else None


def is_range(text: str) -> bool:
    """Whether npm reads `text` as a range, which an exact version also is."""
    return _range(text) is not None


def satisfies(version: str, wanted: str) -> bool:
    """Whether `version` is in the npm range `wanted`. A pre-release is only if the range names one of its version."""
    allowed = _range(wanted)
    if allowed is None or len(version) > _MAX_VERSION:
        return False
    try:
        return bool(version and allowed.test(version))
    except ValueError:
        return False


@lru_cache(maxsize=1024)
def _range(text: str) -> Any:
    from nodesemver import make_range  # type: ignore[import-untyped]

    text = " ".join(text.split())
    if len(text) > _MAX_RANGE or not text.isascii():
        return None
    try:
        return make_range(text, loose=False)
    except ValueError:
        return None


def _identifier(text: str) -> _Identifier:
    # Numbers compare by length and then by digits, because int() refuses very long ones.
    if text.isascii() and text.isdigit():
        digits = text.lstrip("0")
        return 0, len(digits), digits
    return 1, 0, text
