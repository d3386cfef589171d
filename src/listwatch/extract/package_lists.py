"""The base class of the package types that take globs, and so read their registry's list of its packages."""

import re
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fnmatch import translate
from functools import cached_property
from typing import ClassVar

from listwatch.ecosystems.manifest import Wanted
from listwatch.errors import NotRecognised
from listwatch.extract.packages import ABSENT, PackageExtractor, PackageRequest
from listwatch.model.page import Extraction, Link, Page

#: The statuses with which a registry says that it has no list.
NO_LIST = (*ABSENT, 405, 501)


def is_glob(name: str) -> bool:
    return "*" in name


def is_listed(link: Link) -> bool:
    """Whether the link to a package's page is from the registry's list."""
    return "selectors" in link.data


class PackageListExtractor(PackageExtractor):
    """The list is a start page, and links the page of each package that a glob fits.

    A package that the list gains is therefore news, and one that it loses is removed. The list also remembers the
    packages that no glob fits, so that an edit of the globs is neither.
    """

    package_list_role: ClassVar[str] = "list"

    @abstractmethod
    def list_links(self) -> list[Link]:
        """The address of each list that could hold a package that the globs fit."""

    @abstractmethod
    def read_list(self, page: Page) -> Mapping[str, str]:
        """The stamp of each package on a list, by name; empty where it has none. Raises NotRecognised.

        A stamp must change whenever the package's page does: quick crawls read no page whose stamp stays.
        """

    @cached_property
    def globs(self) -> list[Wanted]:
        return [wanted for wanted in super().named_packages() if is_glob(wanted.name)]

    def named_packages(self) -> list[Wanted]:
        return [wanted for wanted in super().named_packages() if not is_glob(wanted.name)]

    def start_links(self, requests: Sequence[PackageRequest]) -> list[Link]:
        """A package that is named too has a start link, which then asks for all that is wanted of it."""
        if not self.globs:
            return super().start_links(requests)
        merged = [replace(it, watched=sorted({*it.watched, *self._selectors(it.name)})) for it in requests]
        data = {"named": sorted(request.name for request in requests if self._selectors(request.name))}
        lists = [replace(link, role=self.package_list_role, data=data, api=True) for link in self.list_links()]
        return [*lists, *super().start_links(merged)]

    def list_packages(self, page: Page) -> Extraction:
        """What the page of a link from `list_links` gives."""
        found, named = Extraction(), set(page.link.data["named"])
        # A list may have a million packages, so their links share their data, and only the section has the name.
        shared: dict[tuple[str, ...], dict[str, list[str]]] = {}
        for name, stamp in self.read_list(page).items():
            selectors = self._selectors(name)
            if not selectors or name in named or self.skips(name):
                found.passed_sections.append(self.section_of(name))
                continue
            link = self.link_for(PackageRequest(name))
            link.data = shared.setdefault(tuple(selectors), {"selectors": selectors})
            link.stamp, link.tolerated = stamp, ABSENT
            found.links.append(link)
        return found

    def request_of(self, link: Link) -> PackageRequest:
        if is_listed(link):
            return PackageRequest(link.section.partition("/")[2], link.data["selectors"], is_listed=True)
        return super().request_of(link)

    def no_list(self, why: str) -> NotRecognised:
        return NotRecognised(
            f"this registry gives no list of its packages ({why}), so a glob cannot be used: "
            f"name them in `{self.packages_key}`, or give a lock file as `from`"
        )

    def _selectors(self, name: str) -> list[str]:
        """The selectors of the globs that fit a name."""
        name = self.normalise(name)
        return sorted({glob.specifier for glob, fits in zip(self.globs, self._tests, strict=True) if fits(name)})

    @cached_property
    def _tests(self) -> list[Callable[[str], object]]:
        return [re.compile(translate(self.normalise(glob.name))).match for glob in self.globs]
