"""Which Wheelodex pages a crawl reads, and which of them owns what."""

from dataclasses import replace
from typing import Any
from urllib.parse import quote

from pydantic import field_validator

from listwatch.ecosystems.python.artefacts import PROJECT_NAME, artefact_purl, release_entry
from listwatch.ecosystems.releases import version_key
from listwatch.errors import NotRecognised
from listwatch.extract import base
from listwatch.extract.documents.parsing import looks_like_json, parse_json, signature_of
from listwatch.extract.sites.wheelodex.markup import WheelodexPage, parse_page_address
from listwatch.extract.sites.wheelodex.wheel_page import read_copied_text, read_legacy_json
from listwatch.model.page import Extraction, Link, Page, TableExtraction
from listwatch.text.purl import Purl, normalise_project
from listwatch.text.urls import host_of

_PUBLIC_HOSTS = ("wheelodex.org", "www.wheelodex.org")


class WheelodexOptions(base.Options):
    projects: tuple[str, ...] = ()
    """The projects to read, in place of all that `url` lists."""

    @field_validator("url")
    @classmethod
    def _names_a_wheel(cls, url: str) -> str:
        if (wheel := parse_page_address(url).wheel) and artefact_purl(wheel) is None:
            raise ValueError(f"{wheel!r} is not the name of a wheel")
        return url

    @field_validator("projects", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        if value == []:
            raise ValueError("the list is empty: name a project, or leave the key out to read them all")
        return [value] if isinstance(value, str) else value

    @field_validator("projects")
    @classmethod
    def _plain_names(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if not PROJECT_NAME.fullmatch(name):
                raise ValueError(f'{name!r} is not a project\'s name; to choose versions, use type = "pypi"')
        return tuple(dict.fromkeys(map(normalise_project, names)))


class WheelodexExtractor(base.TableExtractor):
    """A list of projects links each project's page, which owns the releases and links a page for each wheel."""

    Options = WheelodexOptions
    options: WheelodexOptions
    version = 3
    when_barred = (
        "The public Wheelodex bars all crawlers. You can save a page in your browser and read it with "
        "`listwatch ingest FILE`; crawl an instance of your own with robots = false; "
        'or read the wheels themselves with a source of type = "pypi".'
    )

    def start(self) -> Extraction:
        route = parse_page_address(self.options.url)
        if self.options.projects:
            links = [_project_link(route.root, name) for name in self.options.projects]
        elif route.role == "project":
            links = [_project_link(route.root, route.project)]
        elif purl := artefact_purl(route.wheel, route.project) or artefact_purl(route.wheel):
            links = [_wheel_link(f"{route.root}projects/{route.project}/wheels/{quote(route.wheel)}/", purl, 1)]
        elif route.role == "window":
            links = [Link(route.url, section="window", role="window")]
        else:
            links = [Link(f"{route.root}projects/", section="projects", role="list")]
        return Extraction(links=links)

    def extract_table(self, page: Page) -> TableExtraction:
        document = WheelodexPage(page)
        document.check_whole()
        if page.link.role == "wheel":
            return _wheel(document, page.link)
        if page.link.role == "project":
            return TableExtraction.of(_project(document, page.link))
        if page.link.role == "window" and document.project:
            # A search for a project's exact name is redirected to that project.
            project = _project_link(parse_page_address(page.url).root, document.project)
            return TableExtraction.of(Extraction(links=[project], window=True))
        return TableExtraction.of(_list(document, page.link))

    @classmethod
    def options_for_url(cls, url: str) -> dict[str, Any] | None:
        return {"url": url} if host_of(url) in _PUBLIC_HOSTS else None

    @classmethod
    def options_for_page(cls, page: Page) -> dict[str, Any] | None:
        if b"Wheelodex" not in page.body:
            return None
        try:
            WheelodexPage(page)
        except NotRecognised:
            return None
        return {"url": page.url}

    @classmethod
    def read_saved(cls, page: Page) -> Extraction:
        if looks_like_json(page):
            return read_legacy_json(parse_json(page))
        text = page.text
        if not text.lstrip().startswith("<"):
            return read_copied_text(text)
        document = WheelodexPage(page)
        document.check_whole()
        if document.project is None:
            raise NotRecognised("it only links to other pages: save a project's or a wheel's page")
        wheels = document.wheels()
        found = document.shown_wheel().with_entries() if wheels else Extraction()
        found.entries += [release_entry(purl) for purl in wheels if str(purl) != found.entries[0].listing]
        return found


def _list(document: WheelodexPage, link: Link) -> Extraction:
    window = link.role == "window"
    routes = [parse_page_address(url) for url in (document.linked_projects() if window else document.listed_projects())]
    roots = {route.project: route.root for route in routes}
    # The page of recent wheels names a project's newest first.
    newest = {route.project: route.wheel for route in reversed(routes) if route.wheel}
    links = [replace(_project_link(root, name), stamp=newest.get(name, "")) for name, root in roots.items()]
    number = link.data.get("page", 1)
    if following := document.next_page(number):
        links.append(Link(following, section=link.section, role=link.role, data={"page": number + 1}))
    # Two pages of a search may rightly name the same projects.
    return Extraction(links=links, window=window, signature="" if window else signature_of(roots))


def _project(document: WheelodexPage, link: Link) -> Extraction:
    if document.project != link.data["project"]:
        raise NotRecognised(f"expected the page of {link.data['project']}, but got {document.described}")
    wheels = document.wheels()
    if unlinked := [purl for purl, url in wheels.items() if parse_page_address(url).wheel != purl.file_name]:
        raise NotRecognised(f"the link of {unlinked[0].file_name} does not lead to that wheel's page")
    versions = sorted({purl.version or "" for purl in wheels}, key=lambda version: version_key("pypi", version))
    stages = {version: stage for stage, version in enumerate(versions, 1)}
    links = [_wheel_link(url, purl, stages[purl.version or ""]) for purl, url in wheels.items()]
    return Extraction([release_entry(purl) for purl in wheels], links)


def _wheel(document: WheelodexPage, link: Link) -> TableExtraction:
    found = document.shown_wheel()
    if found.entries.listing[0] != link.listing:
        raise NotRecognised(f"the site no longer has this wheel, and showed {found.entries.name[0]} in its place")
    return found


def _project_link(root: str, name: str) -> Link:
    return Link(f"{root}projects/{quote(name)}/", section=f"project/{name}", role="project", data={"project": name})


def _wheel_link(url: str, purl: Purl, stage: int) -> Link:
    return Link(url, listing=str(purl), role="wheel", immutable=True, stage=stage)
