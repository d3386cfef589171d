"""The `pypi` source type: its keys, which pages of a simple index a crawl reads, and which of them owns what."""

import glob
import hashlib
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from packaging.specifiers import SpecifierSet
from pydantic import Field, field_validator, model_validator

from listwatch.config.values import LocalPath, Url
from listwatch.ecosystems.python import ECOSYSTEM
from listwatch.ecosystems.python.artefacts import PROJECT_NAME, is_wheel, parse_version, release_entry
from listwatch.ecosystems.python.versions import is_pin, names_prerelease, parse_wanted, select
from listwatch.ecosystems.python.wheel import no_wheel_hook, wheel_extraction
from listwatch.ecosystems.releases import version_key
from listwatch.errors import NotRecognised
from listwatch.extract.base import Extractor, Options
from listwatch.extract.sites.pypi.archive import SparseFile, first_range, read_archive
from listwatch.extract.sites.pypi.project_page import ACCEPT, declares_itself, read_project_page
from listwatch.model.entry import Entry
from listwatch.model.page import Extraction, Link, Page
from listwatch.text.purl import normalise_project, parse_purl


def default_index() -> str:
    """The simple index of the default repository of pkg:pypi."""
    from packageurl.validate import DEFINITIONS_BY_TYPE

    return f"{DEFINITIONS_BY_TYPE['pypi'].default_repository_url.rstrip('/')}/simple/"


class PypiOptions(Options):
    url: Url = Field(default_factory=default_index)
    """The simple index, as pip's --index-url takes it."""
    projects: tuple[str, ...] = ()
    """Names, each with a pin or a range if you like: "requests", "torch==2.4.0"."""
    manifest: LocalPath | None = Field(default=None, alias="from")
    """A requirements file, pyproject.toml or lock file that names the projects."""
    versions: int | str = 1
    """How many of the newest versions to index, a range such as ">=2,<3", or "all"."""
    prereleases: bool = False
    """Whether pre-releases count as versions."""
    wheels: tuple[str, ...] = ("*",)
    """One or more globs for the file names of the wheels to read."""

    @field_validator("url")
    @classmethod
    def _ends_in_a_slash(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.query:
            raise ValueError("the URL of an index has no query: give it as pip's --index-url takes it")
        return parts._replace(path=parts.path.rstrip("/") + "/").geturl()

    @field_validator("projects", "wheels", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @field_validator("projects")
    @classmethod
    def _are_requirements(cls, projects: tuple[str, ...]) -> tuple[str, ...]:
        for project in projects:
            parse_wanted(project)
        return projects

    @field_validator("versions", mode="before")
    @classmethod
    def _count_or_range(cls, value: Any) -> int | str:
        text = str(value).strip().lower()
        if text == "all":
            return text
        try:
            if text.isdecimal() and int(text) > 0:
                return int(text)
            if isinstance(value, str) and len(specifier := SpecifierSet(text)):
                return str(specifier)
        except ValueError:
            pass
        raise ValueError(f'{value!r} is not a count from 1, a range such as ">=2,<3" or "==2.4.0", or "all"')

    @model_validator(mode="after")
    def _names_projects(self) -> Self:
        if not self.projects and self.manifest is None:
            raise ValueError('give `projects = ["NAME"]` or `from = "PATH"`: a whole index is never listed')
        return self


class PypiExtractor(Extractor):
    """A project's page owns its releases, and links each selected wheel, which is read by range requests."""

    Options = PypiOptions
    options: PypiOptions
    registry_key = "url"
    registry_variable = "PIP_INDEX_URL"

    def start(self) -> Extraction:
        wanted = [parse_wanted(project) for project in self.options.projects]
        watched, problems = set(), []
        if self.options.manifest:
            manifest = ECOSYSTEM.read_manifest(self.options.manifest, self.options.url)
            wanted += manifest.wanted
            watched, problems = {it.name for it in manifest.wanted}, manifest.problems
        specifiers: dict[str, set[str]] = {}
        for project, specifier in wanted:
            specifiers.setdefault(project, set()).add(specifier)
        links = [
            Link(
                f"{self.options.url}{project}/",
                section=f"project/{project}",
                role="project",
                data={"project": project, "specifiers": sorted(found), "newest": project in watched},
                accept=ACCEPT,
                api=True,
            )
            for project, found in specifiers.items()
        ]
        return Extraction(links=links, problems=problems)

    def extract(self, page: Page) -> Extraction:
        return _wheel(page) if page.link.role == "wheel" else self._project(page)

    def _project(self, page: Page) -> Extraction:
        releases = read_project_page(page, page.link.data["project"])
        yanked: dict[str, bool] = {}
        for purl, release in releases.items():
            yanked[purl.version or ""] = yanked.get(purl.version or "", True) and release.attrs["yanked"]
        versions, problems = self._versions(yanked, page.link.data)
        stages = {version: stage for stage, version in enumerate(versions, 1)}
        with_wheels = {version_key("pypi", it.version or "") for it in releases if is_wheel(it.file_name or "")}

        found = Extraction(unmet=problems)
        for purl, release in releases.items():
            version, wheel = purl.version or "", is_wheel(release.name)
            if version not in stages or (wheel and not self._reads(release.name)):
                found.passed.append(release.listing)
                found.updates.append(release)
                continue
            found.entries.append(release)
            if wheel:
                found.links.append(_wheel_link(release, stages[version]))
            elif version_key("pypi", version) not in with_wheels:
                found.entries.append(no_wheel_hook(purl))
        if not found.links and not with_wheels.isdisjoint(version_key("pypi", version) for version in versions):
            found.unmet.append(f"no wheel of {page.link.data['project']} fits `wheels`, so none of its files is read")
        return found

    def _versions(self, yanked: dict[str, bool], wanted: dict[str, Any]) -> tuple[list[str], list[str]]:
        """The selected versions, oldest first, and a problem for each requirement that none meets."""
        versions, prereleases = self.options.versions, self.options.prereleases
        chosen, problems = set(), []
        for specifier in wanted["specifiers"]:
            met = select(yanked, specifier, versions, prereleases)
            chosen.update(met)
            if not met and (specifier or yanked):
                problems.append(_unmet(wanted["project"], specifier, yanked, versions))
        if wanted["newest"]:
            # Whoever has installed a pre-release wants to hear of the next one.
            prereleases = prereleases or any(map(names_prerelease, wanted["specifiers"]))
            chosen.update(select(yanked, "", versions, prereleases))
        return sorted(chosen, key=lambda version: (version_key("pypi", version), version)), problems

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


def _wheel_link(release: Entry, stage: int) -> Link:
    return Link(
        release.url or "",
        listing=release.listing,
        role="wheel",
        data={"size": release.size, "sha256": release.sha256, "sha1": release.sha1, "md5": release.attrs.get("md5")},
        immutable=True,
        stage=stage,
        byte_range=first_range(release.size),
        api=True,
        any_host=True,
    )


def _wheel(page: Page) -> Extraction:
    purl, listed, file = parse_purl(page.link.listing), page.link.data, SparseFile(page)
    # The index's word is repeated, so that the project's page and this one never disagree.
    release = release_entry(purl, size=listed["size"] or file.size, sha256=listed["sha256"], sha1=listed["sha1"])
    found = wheel_extraction(release, read_archive(file, purl.name))
    if release.size != file.size:
        found.problems.append(f"{release.name} has {file.size:,} bytes, but the index says {release.size:,}")
    elif release.sha256 and file.whole and hashlib.sha256(file.whole).hexdigest() != release.sha256:
        found.problems.append(f"{release.name} does not have the SHA-256 digest that the index gives")
    return found


def _unmet(project: str, specifier: str, yanked: dict[str, bool], versions: int | str) -> str:
    if is_pin(specifier) or not select(yanked, specifier, "all", True):
        return f"the index does not have {project}{specifier}"
    if select(yanked, specifier, versions, True):
        return f"the index has only pre-releases of {project}{specifier}: pin one, or set prereleases = true"
    if isinstance(versions, str):
        return f'the index has no version of {project}{specifier} within versions = "{versions}"'
    return f"every version of {project}{specifier} is yanked: pin one to index it"
