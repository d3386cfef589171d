"""The extractor of `apt` sources: which indexes of each suite are read."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar
from urllib.parse import unquote

from listwatch.errors import NotRecognised, PageError
from listwatch.extract.repositories.base import EVERY, FILES, PACKAGES, RepositoryExtractor, index_link
from listwatch.extract.repositories.builds import list_builds, list_files
from listwatch.extract.repositories.slices import SlicedIndex
from listwatch.extract.sites.apt.contents import ContentsIndex, read_paths
from listwatch.extract.sites.apt.finding import find_repository
from listwatch.extract.sites.apt.options import AptOptions
from listwatch.extract.sites.apt.packages import PackagesIndex, read_builds
from listwatch.extract.sites.apt.release import SUFFIXES, Suite, SuiteIndex, read_release
from listwatch.model.page import Extraction, Link, Page, TableExtraction
from listwatch.text.purl import Purl
from listwatch.text.strings import decode_file
from listwatch.text.times import now, rfc3339
from listwatch.text.urls import encode_path

_SUITE_URL = re.compile(r"([^?]+?/)dists/([^?]+)/(?:In)?Release")
_INDEX_URL = re.compile(r"([^?]+?/)dists/([^/?]+)/([^?]+)/binary-([\w-]+)/Packages(?:\.\w+)?")
_FLAT_URL = re.compile(r"([^?]+/)(?:InRelease|Packages\.(?:gz|xz))")


class AptExtractor(RepositoryExtractor):
    Options = AptOptions
    options: AptOptions
    readers: ClassVar[dict[str, type[SlicedIndex]]] = {PACKAGES: PackagesIndex, FILES: ContentsIndex}
    without_top = "there is no InRelease, Release or Packages here; check `url` and `suites`"
    without_index = (
        "Release lists this index, but the server lacks it. If it mirrors only a part, set `architectures` or "
        "`components`"
    )

    def start(self) -> Extraction:
        links = []
        for suite in self.options.suites:
            folder = self._folder(suite)
            addresses = (folder + "InRelease", folder + "Release")
            links.append(
                Link(addresses[1], section=suite, accept="*/*", api=True, tolerated=(404,), addresses=addresses)
            )
        return Extraction(links=links)

    def extract_top(self, page: Page) -> Extraction:
        name, found = page.link.section, Extraction()
        if page.status == 404:
            return self._without_release(name)
        suite = read_release(decode_file(page.body))
        indexes = [it for it in suite.indexes if it.kind == "Contents" or bool(it.component) != _is_flat(name)]
        if not any(index.kind == "Packages" for index in indexes):
            raise NotRecognised("the Release file lists no Packages index")
        for index in indexes:
            link = self._link(name, suite, index)
            if self._wants(index):
                self.add_index(found, link, [file.size for file in index.files])
            else:
                found.passed_sections.append(link.section)
        found.unmet += self._lacking(indexes)
        if self.options.check_valid_until and suite.valid_until:
            found.valid_until = suite.valid_until
            if suite.valid_until <= now():
                found.problems.append(
                    f"the Release file expired at {rfc3339(suite.valid_until)}: the mirror has stopped, or is being "
                    "held back. For an archive, set check_valid_until = false"
                )
        # A repository that stops publishing its Contents has lost no files, and one that begins has gained none.
        unlisted = _usual_contents(indexes) - {index.path for index in indexes}
        found.passed_sections += [f"{name} {path}" for path in sorted(unlisted)]
        return found

    def extract_slice(self, link: Link, records: bytes, index: SlicedIndex) -> TableExtraction:
        vendor = link.data["vendor"]
        if link.role == FILES:
            build = {"arch": link.data["arch"], "distro": link.data["distro"] or None}
            paths = read_paths(records)
            return list_files({str(Purl("deb", f"{vendor}/{name}", **build)): own for name, own in paths.items()})
        found, builds = Extraction(distro=link.data["distro"]), []
        for package in read_builds(records, self.options.url, vendor, found.problems):
            # A flat repository has one index for all architectures.
            if self._wants_arch(package.attrs["arch"]):
                builds.append(package)
            else:
                found.passed.append(package.listing)
        return list_builds(builds, found)

    def _folder(self, suite: str) -> str:
        return self.options.url + (suite.removeprefix("./") if _is_flat(suite) else f"dists/{suite}/")

    def _without_release(self, suite: str) -> Extraction:
        if not _is_flat(suite):
            raise PageError(f"HTTP 404: the suite {suite} has no InRelease or Release; check `url` and `suites`")
        url = self._folder(suite) + "Packages"
        addresses = [url + suffix for suffix in SUFFIXES]
        link = index_link(
            url, f"{suite} Packages", PACKAGES, addresses, (), vendor=self.vendor(), distro=_distro(suite) or "flat"
        )
        return Extraction(links=[link], unmet=["without a Release, no Contents can be found"] * self.options.files)

    def _link(self, name: str, suite: Suite, index: SuiteIndex) -> Link:
        folder, section = self._folder(name), f"{name} {index.path}"
        url = folder + encode_path(index.path)
        paths = [path for file in index.files for path in (file.by_hash, file.path) if path]
        addresses, digests = [folder + encode_path(path) for path in paths], [file.digest for file in index.files]
        vendor = self.vendor(suite.origin)
        if index.kind == "Packages":
            distro = _distro(name if index.component in (None, "main") else f"{name} {index.component}") or "flat"
            link = index_link(url, section, PACKAGES, addresses, digests, vendor=vendor, distro=distro)
            # Of two files under one version, that of the earlier suite is to have the listing without `distro`.
            return replace(link, stage=self.options.suites.index(name))
        return index_link(
            url, section, FILES, addresses, digests, vendor=vendor, arch=index.arch or "any", distro=_distro(name)
        )

    def _wants(self, index: SuiteIndex) -> bool:
        components = self.options.components
        is_of_component = not (components and index.component) or any(_names(it, index) for it in components)
        return is_of_component and self._wants_arch(index.arch) and (index.kind == "Packages" or self.options.files)

    def _wants_arch(self, arch: str | None) -> bool:
        return not self.options.architectures or arch in (*self.options.architectures, "all", None)

    def _lacking(self, indexes: list[SuiteIndex]) -> Iterator[str]:
        """What the options ask for and Release does not list."""
        packages = [index for index in indexes if index.kind == "Packages" and index.component]
        components = ", ".join(sorted({index.component or "" for index in packages}))
        architectures = sorted({index.arch or "" for index in packages})
        for component in self.options.components:
            if packages and not any(_names(component, index) for index in packages):
                yield f"the suite has no component {component}, only {components}"
        for arch in self.options.architectures:
            if packages and arch not in (*architectures, "all") and architectures != ["all"]:
                yield f"the suite has no architecture {arch}, only {', '.join(architectures)}"
        if self.options.files and not any(index.kind == "Contents" and self._wants(index) for index in indexes):
            yield "the Release file lists no Contents, so no files are read; set files = false"

    @classmethod
    def options_for_url(cls, url: str) -> dict[str, Any] | None:
        if match := _INDEX_URL.fullmatch(url):
            root, suite, component, arch = match.groups()
            narrowed = {"components": [unquote(component)], "architectures": [arch]}
            return {"url": root, "suites": [unquote(suite)], **narrowed, "every": EVERY}
        if match := _SUITE_URL.fullmatch(url):
            return {"url": match[1], "suites": [unquote(match[2])], "every": EVERY}
        if match := _FLAT_URL.fullmatch(url):
            return {"url": match[1], "suites": ["./"], "every": EVERY}
        return None

    @classmethod
    def options_nearby(cls, page: Page) -> dict[str, Any] | None:
        found = find_repository(page)
        return found and {"url": found[0], "suites": found[1], "every": EVERY}


def _is_flat(suite: str) -> bool:
    return suite.endswith("/")


def _distro(suite: str) -> str:
    """A suite's name as the qualifier of a purl."""
    return re.sub(r"[^\w.]+", "-", suite).strip("-.")


def _usual_contents(indexes: list[SuiteIndex]) -> set[str]:
    """The paths at which the Contents of these indexes' packages may lie."""
    paths = {"Contents"}
    for index in indexes:
        if index.kind == "Packages" and index.component:
            names = (f"Contents-{index.arch}", "Contents-all")
            paths.update(names, (f"{index.component}/{name}" for name in names))
    return paths


def _names(component: str, index: SuiteIndex) -> bool:
    """Release may call a component updates/main, whose folder is main."""
    return index.component in (component, component.rpartition("/")[2])
