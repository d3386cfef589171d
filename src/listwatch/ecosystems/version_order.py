"""Sort keys for versions that several ecosystems share: SemVer, and a natural order where no rule is known."""

import re
from collections.abc import Callable
from functools import lru_cache, total_ordering

# Wider than SemVer, since git tags and old npm versions look like "v1.2" and "1.0.0beta".
_VERSION = re.compile(r"[vV]?([0-9]++(?>(?:\.[0-9]++)*))[-.]?([^+]*)(?:\+.*)?", re.DOTALL)
_Identifier = tuple[int, int, str]
_Key = tuple[tuple[_Identifier, ...], bool, tuple[_Identifier, ...], str]


@lru_cache(maxsize=4096)
def semver_key(version: str) -> _Key:
    """A sort key: SemVer precedence, extended to a total order on any strings.

    "1.2" ranks with "1.2.0", and what does not start with a number comes before all that do. The spelling breaks ties.
    """
    match = _VERSION.fullmatch(version)
    if not match:
        return (), False, _runs(version), version
    numbers = match[1].split(".")
    numbers += ["0"] * (3 - len(numbers))
    return tuple(map(_identifier, numbers)), not match[2], tuple(map(_identifier, match[2].split("."))), version


def is_stable(version: str) -> bool:
    """Whether a version is numbers alone, with no pre-release part."""
    return semver_key(version)[1]


def natural_key(version: str) -> _Key:
    """A sort key that reads no meaning into a suffix: by the leading numbers, then the rest with digits as numbers.

    "1.0-1" is a later revision in Debian and a pre-release in SemVer. Here it follows "1.0", as does "1.0-rc1".
    """
    match = _VERSION.fullmatch(version)
    return semver_key(version)[0], False, _runs(version[match.end(1) if match else 0 :]), version


@total_ordering
class ComparedVersion:
    """A part of a sort key, for an order that a library gives only as a function that returns -1, 0 or 1."""

    __slots__ = ("_compare", "_text")

    def __init__(self, text: str, compare: Callable[[str, str], int]) -> None:
        self._text = text
        self._compare = compare

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ComparedVersion):
            return NotImplemented
        return self._text == other._text or self._compare(self._text, other._text) == 0

    def __lt__(self, other: "ComparedVersion") -> bool:
        return self._compare(self._text, other._text) < 0

    def __hash__(self) -> int:
        # Several spellings may be equal, as 1.0 and 1.00 are. The key's other parts tell them apart.
        return 0


def _runs(text: str) -> tuple[_Identifier, ...]:
    return tuple(map(_identifier, re.findall(r"[0-9]+|[^0-9]+", text)))


def _identifier(text: str) -> _Identifier:
    # Numbers compare by length and then by digits, because int() refuses very long ones.
    if text.isascii() and text.isdigit():
        digits = text.lstrip("0")
        return 0, len(digits), digits
    return 1, 0, text
