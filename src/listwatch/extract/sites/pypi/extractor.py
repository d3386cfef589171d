"""The `pypi` source type: which pages of a simple index a crawl reads, and which of them owns what."""

import glob
import hashlib
import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import urljoin, urlsplit

from packaging.specifiers import SpecifierSet

from listwatch.ecosystems.manifest import Manifest, Wanted
from listwatch.ecosystems.python.artefacts import PROJECT_NAME, is_wheel, parse_version, release_entry
from listwatch.ecosystems.python.registries import default_index
from listwatch.ecosystems.python.versions import (
    is_pin,
    names_prerelease,
    pinned_version,
    public_key,
    select,
)
from listwatch.ecosystems.python.wheel import no_wheel_hook, wheel_extraction
from listwatch.ecosystems.releases import closest
from listwatch.errors import NotRecognised
from listwatch.extract.documents.parsing import is_json, parse_json
from listwatch.extract.package_lists import NO_LIST, PackageListExtractor, is_listed
from listwatch.extract.packages import PackageRequest, absent_package, is_absent, skip_advice
from listwatch.extract.release_choice import choose_releases, list_releases
from listwatch.extract.sites.pypi.archive import PAST_THE_END, SparseFile, first_range, read_archive
from listwatch.extract.sites.pypi.options import PypiOptions, parse_project
from listwatch.extract.sites.pypi.project_page import ACCEPT, ProjectPage, declares_itself, read_project_page
from listwatch.extract.sites.pypi.provenance import publisher_of
from listwatch.extract.sites.pypi.root_page import is_pypiserver, is_root, read_flat_page, read_root
from listwatch.extract.sites.pypi.sdist import Sdist
from listwatch.extract.sites.pypi.sdist_contents import sdist_contents, sdist_link
from listwatch.model.entry import Entry
from listwatch.model.page import BodyReader, Extraction, Link, Page, TableExtraction
from listwatch.text.purl import normalise_project, parse_purl

_ABSENT = (404,)
_REFUSALS = (400, 401, 403, 404)
#: devpi's short URL ends in /USER/INDEX/, where it serves the simple API to pip and uv alone.
_DEVPI_INDEX = re.compile(r"(?:/[^/+]+){2,}(?<!/simple)/")


class PypiExtractor(PackageListExtractor):
    """A project's page owns its releases, and links each selected wheel, which is read by range requests."""

    Options = PypiOptions
    options: PypiOptions
    version = 3
    history_roles = ("project",)
    purl_type = "pypi"
    packages_key = "projects"
    builds_key = "wheels"

    @classmethod
    def public_registry(cls) -> str:
        return default_index()

    @classmethod
    def parse_wanted(cls, text: str) -> Wanted:
        return parse_project(text)

    @classmethod
    def spell_wanted(cls, wanted: Wanted) -> str:
        return wanted.name + wanted.specifier

    @classmethod
    def selector_of(cls, version: str) -> str:
        return f"=={version}" if parse_version(version) else f"==={version}"

    @classmethod
    def exact_version(cls, selector: str) -> str | None:
        return pinned_version(selector)

    @classmethod
    def clean_dependency(cls, name: str, spec: str) -> Wanted:
        if not PROJECT_NAME.fullmatch(name):
            raise ValueError(f"{name!r} is not the name of a project")
        try:
            return Wanted(normalise_project(name), str(SpecifierSet(spec)))
        except ValueError:
            # Published wheels hold bounds that installers of today refuse.
            return Wanted(normalise_project(name))

    def read_manifest(self) -> Manifest:
        manifest = super().read_manifest()
        manifest.problems = list(_without_skipped_indexes(manifest, self.options.skip_indexes))
        return manifest

    def link_for(self, request: PackageRequest) -> Link:
        project = normalise_project(request.name)
        url = self.options.url if self.options.is_flat else f"{self.options.url}{project}/"
        specifiers = sorted({*request.watched, *request.pinned})
        data = {"project": project, "specifiers": specifiers, "newest": request.is_from_file}
        if request.is_lookup:
            data |= {"lookup": True, "all_artefacts": request.all_artefacts}
        return Link(
            url, section=self.section_of(project), role="project", data=data, accept=ACCEPT, api=True, tolerated=_ABSENT
        )

    def request_of(self, link: Link) -> PackageRequest:
        """A pin is a specifier like any other, so the link keeps no record of which ones the `from` file gave."""
        if is_listed(link):
            return super().request_of(link)
        data, is_lookup = link.data, link.data.get("lookup", False)
        if is_lookup or data["newest"]:
            return PackageRequest(data["project"], (), data["specifiers"], is_lookup, data.get("all_artefacts", False))
        return PackageRequest(data["project"], data["specifiers"])

    def section_of(self, name: str) -> str:
        return f"project/{name}"

    def list_links(self) -> list[Link]:
        return [Link(self.options.url, section="projects", accept=ACCEPT, tolerated=NO_LIST)]

    def read_list(self, page: Page) -> dict[str, str]:
        if self._may_be_devpi():
            with suppress(NotRecognised):
                if page.status not in NO_LIST:
                    return read_root(page)
            longer = page.part(replace(page.link, url=f"{self.options.url}+simple/", tolerated=_REFUSALS))
            page = page if longer.status in _REFUSALS else longer
        if page.status in NO_LIST:
            raise self.no_list(f"HTTP {page.status}")
        return read_flat_page(page) if self.options.is_flat else read_root(page)

    def list_packages(self, page: Page) -> Extraction:
        """pypiserver's root has no stamps, so they are taken from its page of all files."""
        if not is_pypiserver(page):
            return super().list_packages(page)
        files = page.part(Link(urljoin(page.url, "../packages/"), api=True, is_optional=True))
        found = super().list_packages(page)
        try:
            stamps = {self.section_of(project): stamp for project, stamp in read_flat_page(files).items()}
        except NotRecognised:
            # A server without a cache hashes every file for that page. It is spared until its root changes.
            return replace(found, to_remember={"has_stamps": False})
        for link in found.links:
            link.stamp = stamps.get(link.section, "")
        return found

    def _may_be_devpi(self) -> bool:
        return not self.options.is_flat and bool(_DEVPI_INDEX.fullmatch(urlsplit(self.options.url).path))

    def registry_keys(self) -> dict[str, str]:
        keys = super().registry_keys()
        if self.options.find_links:
            keys["find_links"] = "true"
        return keys

    def body_reader(self, link: Link) -> BodyReader | None:
        return Sdist() if link.role == "sdist" else None

    def extract_table(self, page: Page) -> TableExtraction:
        if page.link.role == self.package_list_role:
            return TableExtraction.of(self.list_packages(page))
        if page.link.role == "sdist":
            return sdist_contents(page)
        return _wheel(page) if page.link.role == "wheel" else TableExtraction.of(self._project(page))

    def _project(self, page: Page) -> Extraction:
        request = self.request_of(page.link)
        if (project := self._read_project(page, request.name)) is None:
            if nothing := absent_package(page, request):
                return nothing
            advice = skip_advice(request.name)
            raise NotRecognised(f"HTTP 404 Not Found: the index has no project {request.name}; {advice}")
        versions = project.by_version()
        yanked = {version: all(file.attrs["yanked"] for file in files) for version, files in versions.items()}
        selected, unmet = self._selected(yanked, request)
        if project.status and project.status.name == "quarantined" and unmet:
            unmet = [f"the index has quarantined {request.name}, and offers none of its files"]
        if request.is_listed:
            unmet = []
        choice = choose_releases(versions, selected, self._followed(yanked, request), page.history)
        with_wheels = {public_key(version) for version, files in versions.items() if any(map(_is_wheel, files))}

        def contents_link(release: Entry) -> Link | None:
            if not _is_wheel(release):
                # A lock may allow only the sdist of a version that has wheels.
                has_wheels = public_key(parse_purl(release.listing).version or "") in with_wheels
                is_wanted = request.all_artefacts or not (has_wheels or request.is_lookup)
                return sdist_link(release) if is_wanted else None
            # Naming a wheel's publisher costs a request of its own, which a review does without.
            attestations = None if request.all_artefacts else project.attestations.get(release.listing)
            return _wheel_link(release, attestations)

        wheels = [release for version in choice.versions for release in versions[version] if _is_wheel(release)]
        found = list_releases(versions, choice, contents_link, left_out=self._wheels_left_out(wheels, request))
        found.unmet = unmet + [project.faults[it.listing] for it in found.entries if it.listing in project.faults]
        for version in choice.versions:
            if public_key(version) not in with_wheels:
                found.entries += [no_wheel_hook(parse_purl(sdist.listing)) for sdist in versions[version]]
        reads_a_wheel = any(link.role == "wheel" for link in found.links)
        if not reads_a_wheel and not with_wheels.isdisjoint(map(public_key, choice.versions)):
            found.unmet.append(f"no wheel of {request.name} fits `wheels`, so none of its files is read")
        if project.status:
            found.entries.insert(0, project.status)
        found.stamp = project.serial or page.link.stamp
        return found

    def _read_project(self, page: Page, name: str) -> ProjectPage | None:
        """None if the index does not have the project."""
        is_flat = self.options.is_flat
        if self._may_be_devpi():
            with suppress(NotRecognised):
                if not is_absent(page):
                    return read_project_page(page, name)
            longer = page.part(replace(page.link, url=f"{self.options.url}+simple/{name}/", tolerated=_REFUSALS))
            page = page if longer.status in _REFUSALS else longer
        if not is_absent(page):
            return read_project_page(page, name, flat=is_flat)
        if is_flat:
            raise NotRecognised("HTTP 404 Not Found")
        return None

    def _selected(self, yanked: dict[str, bool], request: PackageRequest) -> tuple[set[str], list[str]]:
        """The versions that the keys ask for, and a problem for each requirement that no version meets."""
        versions, prereleases = (1, False) if request.is_lookup else (self.options.versions, self.options.prereleases)
        chosen, problems = set(), []
        for specifier in (*request.watched, *request.pinned):
            met = select(yanked, specifier, versions, prereleases)
            chosen.update(met)
            if not met and (specifier or yanked or self.options.is_flat):
                problems.append(_unmet(request.name, specifier, yanked, versions))
        if request.is_from_file:
            chosen.update(select(yanked, "", versions, self._takes_prereleases(request)))
        return chosen, problems

    def _followed(self, yanked: dict[str, bool], request: PackageRequest) -> set[str]:
        """The versions that `catch_up` reads when they appear, even if they are yanked by then."""
        if self.options.catch_up is False:
            return set()
        versions = self.options.versions
        range_names_prerelease = isinstance(versions, str) and versions != "all" and names_prerelease(versions)
        prereleases = self._takes_prereleases(request) or range_names_prerelease
        limits = [""] if request.is_from_file else request.watched
        return {version for specifier in limits for version in select(yanked, specifier, "all", prereleases)}

    def _takes_prereleases(self, request: PackageRequest) -> bool:
        # Whoever has installed a pre-release wants to hear of the next one.
        return self.options.prereleases or any(map(names_prerelease, (*request.watched, *request.pinned)))

    def _wheels_left_out(self, wheels: list[Entry], request: PackageRequest) -> set[str]:
        """The listings of those wheels that the key `wheels` leaves unread."""
        if request.all_artefacts:
            return set()
        left_out = {wheel.listing for wheel in wheels if not self._fits_wheels_key(wheel.name)}
        if request.pinned or request.is_listed:
            # A lock file or a list also names what only other platforms install. One wheel stands for such a version.
            by_version: dict[Any, list[str]] = {}
            for wheel in wheels:
                by_version.setdefault(public_key(parse_purl(wheel.listing).version or ""), []).append(wheel.listing)
            left_out -= {closest(None, listings) for listings in by_version.values() if left_out.issuperset(listings)}
        return left_out

    def _fits_wheels_key(self, file_name: str) -> bool:
        return any(fnmatchcase(file_name.lower(), pattern.lower()) for pattern in self.options.wheels)

    @classmethod
    def options_for_url(cls, url: str) -> dict[str, Any] | None:
        if not url.lower().startswith("pkg:pypi/"):
            return None
        from packageurl import PackageURL

        try:
            purl, qualifiers = parse_purl(url), PackageURL.from_string(url).qualifiers
        except ValueError:
            return None
        pin = cls.selector_of(purl.version) if purl.version else ""
        keys: dict[str, Any] = {"projects": [purl.name + pin]}
        if purl.file_name:
            keys["wheels"] = glob.escape(purl.file_name)
        if isinstance(qualifiers, dict) and (index := qualifiers.get("repository_url")):
            index = index.rstrip("/") if "://" in index else f"https://{index.rstrip('/')}"
            keys["url"] = f"{index}/" if index.count("/") > 2 else f"{index}/simple/"
        return keys

    @classmethod
    def options_for_page(cls, page: Page) -> dict[str, Any] | None:
        if root := _root_behind(page):
            return {"url": root, "projects": ["*"]}
        parts = urlsplit(page.url)
        parent, _, name = parts.path.removesuffix("index.html").rstrip("/").rpartition("/")
        if not PROJECT_NAME.fullmatch(name):
            return None
        project = normalise_project(name)
        try:
            if not (parent.endswith("simple") or declares_itself(page, project)):
                return None
            read_project_page(page, project)
        except NotRecognised:
            return None
        return {"url": f"{parts.scheme}://{parts.netloc}{parent}/", "projects": [project]}


def _root_behind(page: Page) -> str | None:
    """The address of the simple API, if the page is an index's root or the front page of pypiserver or devpi."""
    address = page.url.partition("?")[0].removesuffix("index.html").rstrip("/") + "/"
    if not page.url:
        return None
    if b"Welcome to pypiserver" in page.body[:4096]:
        return f"{address}simple/"
    described = parse_json(page) if b"indexconfig" in page.body and is_json(page) else None
    if isinstance(described, dict) and described.get("type") == "indexconfig":
        return f"{address}+simple/"
    return address if is_root(page) else None


def _is_wheel(release: Entry) -> bool:
    return is_wheel(release.name)


def _wheel_link(release: Entry, attestations: str | None) -> Link:
    data = {"size": release.size, "sha256": release.sha256, "sha1": release.sha1, "md5": release.attrs.get("md5")}
    if attestations:
        data["attestations"] = attestations
    return Link(
        release.url or "",
        role="wheel",
        data=data,
        immutable=True,
        byte_range=first_range(release.size),
        api=True,
        any_host=True,
        tolerated=(PAST_THE_END,),
    )


def _wheel(page: Page) -> TableExtraction:
    purl, listed, file = parse_purl(page.link.listing), page.link.data, SparseFile(page)
    # The index's word is repeated, so that the project's page and this one never disagree.
    release = release_entry(purl, size=listed["size"] or file.size, sha256=listed["sha256"], sha1=listed["sha1"])
    if "attestations" in listed and (publisher := publisher_of(page, listed["attestations"])):
        release.attrs["publisher"] = publisher
    found = wheel_extraction(release, read_archive(file, purl.name))
    problems = found.extraction.problems
    if release.size != file.size:
        problems.append(f"{release.name} has {file.size:,} bytes, but the index says {release.size:,}")
    elif release.sha256 and file.whole and hashlib.sha256(file.whole).hexdigest() != release.sha256:
        problems.append(f"{release.name} does not have the SHA-256 digest that the index gives")
    return found


def _without_skipped_indexes(manifest: Manifest, skipped: Collection[str]) -> Iterator[str]:
    """The manifest's problems, but for those about a skipped index. One about another index says how to skip it."""
    line = f"skip_indexes = {json.dumps(sorted({*skipped, *manifest.indexes.values()}), ensure_ascii=False)}"
    for problem in manifest.problems:
        if problem not in manifest.indexes:
            yield problem
        elif manifest.indexes[problem] not in skipped:
            yield f"{problem}; to leave that index unwatched, set {line} in the source"


def _unmet(project: str, specifier: str, yanked: dict[str, bool], versions: int | str) -> str:
    if is_pin(specifier) or not select(yanked, specifier, "all", True):
        return f"the index does not have {project}{specifier}"
    if isinstance(versions, str):
        return f'the index has no version of {project}{specifier} within versions = "{versions}"'
    return f"every version of {project}{specifier} is yanked: pin one to index it"
