"""Names, versions and ranges as npm reads them, and which of a package's versions a range or tag selects."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from listwatch.ecosystems.version_order import is_stable, semver_key

#: npm's own limit on a version. Ranges get more room, and both keep the library's patterns quick.
_MAX_VERSION = 256
_MAX_RANGE = 1024

NAME_PART = r"(?!\.\.?(?:[/@]|$))[A-Za-z0-9_.~!*'()-]{1,214}"
NAME = re.compile(rf"(?:@{NAME_PART}/)?{NAME_PART}")
_NUMBER = "(?:0|[1-9][0-9]*)"
_EXACT = re.compile(rf"=?\s*[vV]?({_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-[0-9A-Za-z.-]+)?(?:\+[0-9A-Za-z.-]+)?)")


@dataclass(frozen=True, slots=True)
class Published:
    """The versions and dist-tags that a registry lists for a package."""

    versions: Collection[str]
    tags: Mapping[str, str]

    def choose(self, selector: str, amount: int | str) -> list[str]:
        """The versions that a pin, range or tag means. `amount` is the `versions` option; a pin or tag ignores it."""
        selector = "" if selector == "*" else selector
        for version in (selector, self.tags.get(selector)):
            if version and version in self.versions:
                return [version]
        if selector == "latest" and not self.tags:
            selector, amount = "", 1
        ranges = [selector] if selector else []
        if isinstance(amount, str) and amount != "all":
            ranges.append(amount)
        found = [version for version in self.versions if all(satisfies(version, text) for text in ranges)]
        if isinstance(amount, str):
            return found
        if not selector:
            # npm installs `latest` even if it is a pre-release.
            found = [it for it in found if self._is_final(it) or it == self.tags.get("latest")] or found
        return self._newest(found, amount)

    def followed(self, watched: Iterable[str], pins: Collection[str], amount: int | str) -> set[str]:
        """The versions that `catch_up` reads when they appear. `watched` selectors limit them, and `pins` do not."""
        pinned = [exact_version(pin) or self.tags.get(pin) for pin in pins]
        any_early = amount == "all" or any(it and not self._is_final(it) for it in (*pinned, self.tags.get("latest")))
        followed = set[str]()
        for selector in watched:
            if selector in ("", "*", "latest"):
                finals = [version for version in self.versions if self._is_final(version)]
                followed.update(finals if finals and not any_early else self.versions, self.choose("", amount))
            else:
                followed.update(self.choose(selector, "all"))
        return followed.union(*(self.choose(pin, "all") for pin in pins if pin not in ("", "*")))

    def _newest(self, versions: list[str], count: int) -> list[str]:
        # As npm does, stop at `latest`: a stray higher version would otherwise hide every later release.
        ordered = sorted(versions, key=semver_key)
        if (latest := self.tags.get("latest")) in ordered:
            ordered = ordered[: ordered.index(latest) + 1]
        return ordered[-count:]

    def _is_final(self, version: str) -> bool:
        return is_stable(version)


def split_name(text: str) -> tuple[str, str]:
    """The two sides of "name@version", where the name may itself start with "@" and the version may be absent."""
    rest, _, version = text[1:].partition("@")
    return text[:1] + rest, version


def resolve_alias(name: str, wanted: str) -> tuple[str, str]:
    """The package and range that a dependency really installs: "npm:other@^1" stands for another package."""
    return split_name(wanted.removeprefix("npm:")) if wanted.startswith("npm:") else (name, wanted)


def clean_selector(selector: str, package: str, tag: re.Pattern[str] = NAME) -> str:
    """The one spelling of a version, range or tag of `package`. Raises ValueError if it can be none of them."""
    selector = " ".join(selector.split())
    if selector and not (tag.fullmatch(selector) or is_range(selector)):
        raise ValueError(f"{selector[:80]!r} is not a version, range or tag of {package}")
    return exact_version(selector) or selector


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


def range_test(text: str) -> Callable[[str], bool]:
    """Raises ValueError. Unlike `satisfies`, the test takes any pre-release between the bounds."""
    if exact := exact_version(text):
        return lambda version: version.partition("+")[0] == exact.partition("+")[0]
    if (allowed := _range(text)) is None:
        raise ValueError(f"{text[:80]!r} is not a version or an npm range")
    return lambda version: exact_version(version) is not None and allowed.test(version, include_prerelease=True)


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
