"""Choosing which of a package's versions to index."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from listwatch.ecosystems.semver import exact_version, is_range, is_stable, satisfies, semver_key
from listwatch.extract.sites.jsdelivr.packages import Package, is_commit

_EARLY = re.compile("alpha|beta|rc|pre|dev|nightly|canary|next|snapshot", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Published:
    """A package's versions, as the data API lists them."""

    package: Package
    versions: Collection[str]
    tags: Mapping[str, str]

    def choose(self, selector: str, amount: int | str) -> list[str]:
        """The versions that a spec's selector means. `amount` is the `versions` option, which a pin or tag ignores."""
        selector = "" if selector == "*" else selector
        on_github = self.package.registry == "gh"
        for version in (selector, self.tags.get(selector), selector.removeprefix("v") if on_github else None):
            if version and version in self.versions:
                return [version]
        if on_github and is_commit(selector):
            return [selector]
        if selector == "latest" and not self.tags:
            selector, amount = "", 1
        ranges = [selector] if selector else []
        if isinstance(amount, str) and amount != "all":
            ranges.append(amount)
        found = [version for version in self.versions if all(satisfies(version, text) for text in ranges)]
        if isinstance(amount, str):
            return found
        if not selector:
            found = [version for version in found if self._is_final(version)] or found
        return self._newest(found, amount)

    def is_branch(self, selector: str) -> bool:
        """Whether a selector that chose nothing may name a branch."""
        return self.package.registry == "gh" and selector != "latest" and not is_range(selector)

    def _newest(self, versions: list[str], count: int) -> list[str]:
        # As npm does, stop at `latest`: a stray higher version would otherwise hide every later release.
        ordered = sorted(versions, key=semver_key)
        if (latest := self.tags.get("latest")) in ordered:
            ordered = ordered[: ordered.index(latest) + 1]
        return ordered[-count:]

    def _is_final(self, version: str) -> bool:
        if self.package.registry == "npm" or exact_version(version):
            return is_stable(version)
        # Git tags are free in form, so a suffix need not mark a pre-release.
        return version[0].isdigit() and not _EARLY.search(version)
