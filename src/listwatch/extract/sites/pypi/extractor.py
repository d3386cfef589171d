"""The `pypi` source type: which pages of a simple index a crawl reads, and which of them owns what."""

import glob
import hashlib
import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from packaging.specifiers import SpecifierSet

from listwatch.ecosystems.manifest import Manifest
from listwatch.ecosystems.python import ECOSYSTEM
from listwatch.ecosystems.python.artefacts import PROJECT_NAME, is_wheel, parse_version, release_entry
from listwatch.ecosystems.python.versions import (
    is_pin,
    names_prerelease,
    parse_wanted,
    pinned_version,
    public_key,
    select,
)
from listwatch.ecosystems.python.wheel import no_wheel_hook, wheel_extraction
from listwatch.ecosystems.releases import closest
from listwatch.errors import NotRecognised
from listwatch.extract.base import TableExtractor
from listwatch.extract.packages import choose_releases, is_skipped, skip_advice, without_skipped
from listwatch.extract.sites.pypi.archive import PAST_THE_END, SparseFile, first_range, read_archive
from listwatch.extract.sites.pypi.options import PypiOptions
from listwatch.extract.sites.pypi.project_page import ACCEPT, ProjectPage, declares_itself, read_project_page
from listwatch.extract.sites.pypi.provenance import publisher_of
from listwatch.model.entry import Entry
from listwatch.model.page import Extraction, Link, Page, TableExtraction
from listwatch.text.purl import Purl, normalise_project, parse_purl

_ABSENT = (404,)
_REFUSALS = (400, 401, 403, 404)
#: devpi's short URL ends in /USER/INDEX/, where it serves the simple API to pip and uv alone.
_DEVPI_INDEX = re.compile(r"(?:/[^/+]+){2,}(?<!/simple)/")


class PypiExtractor(TableExtractor):
    """A project's page owns its releases, and links each selected wheel, which is read by range requests."""

    Options = PypiOptions
    options: PypiOptions
    version = 2
    history_roles = ("project",)
    registry_key = "url"
    registry_variable = "PIP_INDEX_URL"

    def start(self) -> Extraction:
        options = self.options
        manifest = ECOSYSTEM.read_manifest(options.manifest, options.url) if options.manifest else Manifest()
        manifest.problems = list(_unaccepted(manifest, options.skip_indexes))
        manifest = without_skipped(manifest, options.skip, normalise_project)
        watched = {it.name for it in manifest.wanted}
        specifiers: dict[str, set[str]] = {}
        for project, specifier in (*map(parse_wanted, options.projects), *manifest.wanted):
            if not is_skipped(project, options.skip, normalise_project):
                specifiers.setdefault(project, set()).add(specifier)
        links = [
            self._project_link(project, specifiers=sorted(found), newest=project in watched)
            for project, found in specifiers.items()
        ]
        pins = {Purl("pypi", name, it) for name, specifier in manifest.wanted if (it := pinned_version(specifier))}
        return Extraction(links=links, problems=manifest.problems, pins=sorted(map(str, pins)))

    def lookup(self, name: str, spec: str) -> Link | None:
        if not PROJECT_NAME.fullmatch(name) or is_skipped(name, self.options.skip, normalise_project):
            return None
        try:
            specifier = str(SpecifierSet(spec))
        except ValueError:
            # Published wheels hold bounds that installers of today refuse.
            specifier = ""
        return self._project_link(normalise_project(name), specifiers=[specifier], newest=False, lookup=True)

    def _project_link(self, project: str, **wanted: Any) -> Link:
        url = self.options.url if self.options.is_flat else f"{self.options.url}{project}/"
        data = {"project": project, **wanted}
        return Link(
            url, section=f"project/{project}", role="project", data=data, accept=ACCEPT, api=True, tolerated=_ABSENT
        )

    def registry_keys(self) -> dict[str, str]:
        return super().registry_keys() | ({"find_links": "true"} if self.options.find_links else {})

    def extract_table(self, page: Page) -> TableExtraction:
        return _wheel(page) if page.link.role == "wheel" else TableExtraction.of(self._project(page))

    def _project(self, page: Page) -> Extraction:
        wanted = page.link.data
        if (project := self._read_project(page)) is None:
            return Extraction()
        versions = project.by_version()
        yanked = {version: all(it.attrs["yanked"] for it in files) for version, files in versions.items()}
        selected, unmet = self._selected(yanked, wanted)
        if project.status and project.status.name == "quarantined" and unmet:
            unmet = [f"the index has quarantined {wanted['project']}, and offers none of its files"]
        choice = choose_releases(versions, selected, self._followed(yanked, wanted), page.history)
        found = Extraction([project.status] if project.status else [], baseline=choice.baseline, unmet=unmet)

        read = self._artefacts([release for version in choice.versions for release in versions[version]], wanted)
        with_wheels = {public_key(version) for version, files in versions.items() if any(map(_is_wheel, files))}
        stages = {version: stage for stage, version in enumerate(choice.versions, 1)}
        for purl, release in project.releases.items():
            if release.listing not in read:
                found.passed.append(release.listing)
                found.updates.append(release)
                continue
            found.entries.append(release)
            if purl in project.faults:
                found.unmet.append(project.faults[purl])
            if _is_wheel(release):
                found.links.append(_wheel_link(release, stages[purl.version or ""], project.attestations.get(purl)))
            elif public_key(purl.version or "") not in with_wheels:
                found.entries.append(no_wheel_hook(purl))
        if not found.links and not with_wheels.isdisjoint(map(public_key, choice.versions)):
            found.unmet.append(f"no wheel of {wanted['project']} fits `wheels`, so none of its files is read")
        return found

    def _read_project(self, page: Page) -> ProjectPage | None:
        """None if a project that is only looked up is absent, which is an answer and no failure."""
        name, flat = page.link.data["project"], self.options.is_flat
        if not flat and _DEVPI_INDEX.fullmatch(urlsplit(self.options.url).path):
            with suppress(NotRecognised):
                if page.status not in _ABSENT:
                    return read_project_page(page, name)
            longer = page.part(replace(page.link, url=f"{self.options.url}+simple/{name}/", tolerated=_REFUSALS))
            page = page if longer.status in _REFUSALS else longer
        if page.status not in _ABSENT:
            return read_project_page(page, name, flat=flat)
        if page.link.data.get("lookup") and not flat:
            return None
        if flat:
            raise NotRecognised("HTTP 404 Not Found")
        raise NotRecognised(f"HTTP 404 Not Found: the index has no project {name}; {skip_advice(name)}")

    def _selected(self, yanked: dict[str, bool], wanted: dict[str, Any]) -> tuple[set[str], list[str]]:
        """The versions that the keys ask for, and a problem for each requirement that none meets."""
        versions, prereleases = (
            (1, False) if wanted.get("lookup") else (self.options.versions, self.options.prereleases)
        )
        chosen, problems = set(), []
        for specifier in wanted["specifiers"]:
            met = select(yanked, specifier, versions, prereleases)
            chosen.update(met)
            if not met and (specifier or yanked or self.options.is_flat):
                problems.append(_unmet(wanted["project"], specifier, yanked, versions))
        if wanted["newest"]:
            chosen.update(select(yanked, "", versions, self._takes_prereleases(wanted)))
        return chosen, problems

    def _followed(self, yanked: dict[str, bool], wanted: dict[str, Any]) -> set[str]:
        """The versions that `catch_up` reads when they appear, even if they are yanked by then."""
        if not self.options.catches_up:
            return set()
        versions = self.options.versions
        early = self._takes_prereleases(wanted) or (
            versions != "all" and isinstance(versions, str) and names_prerelease(versions)
        )
        limits = [""] if wanted["newest"] else wanted["specifiers"]
        return {version for specifier in limits for version in select(yanked, specifier, "all", early)}

    def _takes_prereleases(self, wanted: dict[str, Any]) -> bool:
        # Whoever has installed a pre-release wants to hear of the next one.
        return self.options.prereleases or any(map(names_prerelease, wanted["specifiers"]))

    def _artefacts(self, releases: list[Entry], wanted: dict[str, Any]) -> set[str]:
        """The listings to index, of these: each sdist, and the wheels that fit `wheels`."""
        read = {it.listing for it in releases if not _is_wheel(it) or self._reads(it.name)}
        if wanted["newest"] or wanted.get("lookup"):
            # A lock file also names what only other platforms install. One wheel stands for such a version.
            wheels: dict[Any, list[str]] = {}
            for release in filter(_is_wheel, releases):
                wheels.setdefault(public_key(parse_purl(release.listing).version or ""), []).append(release.listing)
            read.update(closest(None, listings) for listings in wheels.values() if read.isdisjoint(listings))
        return read

    def _reads(self, wheel: str) -> bool:
        return any(fnmatchcase(wheel.lower(), pattern.lower()) for pattern in self.options.wheels)

    @classmethod
    def options_for_url(cls, url: str) -> dict[str, Any] | None:
        if not url.lower().startswith("pkg:pypi/"):
            return None
        from packageurl import PackageURL

        try:
            purl, qualifiers = parse_purl(url), PackageURL.from_string(url).qualifiers
        except ValueError:
            return None
        pin = f"{'==' if parse_version(purl.version) else '==='}{purl.version}" if purl.version else ""
        keys: dict[str, Any] = {"projects": [purl.name + pin]}
        if purl.file_name:
            keys["wheels"] = glob.escape(purl.file_name)
        if isinstance(qualifiers, dict) and (index := qualifiers.get("repository_url")):
            index = index.rstrip("/") if "://" in index else f"https://{index.rstrip('/')}"
            keys["url"] = f"{index}/" if index.count("/") > 2 else f"{index}/simple/"
        return keys

    @classmethod
    def options_for_page(cls, page: Page) -> dict[str, Any] | None:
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

    @classmethod
    def reads_manifest(cls, path: Path) -> bool:
        return ECOSYSTEM.is_manifest(path)


def _is_wheel(release: Entry) -> bool:
    return is_wheel(release.name)


def _wheel_link(release: Entry, stage: int, attestations: str | None) -> Link:
    data = {"size": release.size, "sha256": release.sha256, "sha1": release.sha1, "md5": release.attrs.get("md5")}
    return Link(
        release.url or "",
        listing=release.listing,
        role="wheel",
        data=data | ({"attestations": attestations} if attestations else {}),
        immutable=True,
        stage=stage,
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


def _unaccepted(manifest: Manifest, skipped: Collection[str]) -> Iterator[str]:
    """The problems less those about a skipped index. One about any other index gains the line that accepts it."""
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
