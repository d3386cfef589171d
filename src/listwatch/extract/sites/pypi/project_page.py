"""A project's page on a simple index, as JSON (PEP 691) or HTML (PEP 503), or a flat page of links."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from selectolax.lexbor import LexborHTMLParser

from listwatch.ecosystems.python.artefacts import artefact_purl, release_entry
from listwatch.ecosystems.python.versions import version_key
from listwatch.errors import NotRecognised
from listwatch.extract.documents.parsing import base_url, describe, looks_like_json, parse_html, parse_json, text_of
from listwatch.model.entry import Entry
from listwatch.model.page import Page
from listwatch.text.digests import parse_digest
from listwatch.text.purl import Purl, normalise_project
from listwatch.text.sizes import MAX_SIZE
from listwatch.text.times import parse_iso
from listwatch.text.urls import decode_path, resolve

ACCEPT = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1"

_HEADING = re.compile(r"(?:\S+: )?links for (\S+)", re.IGNORECASE)
VERSION_TAG = 'meta[name="pypi:repository-version"]'


@dataclass(frozen=True, slots=True)
class _Row:
    name: str
    url: str | None
    hashes: dict[str, Any]
    #: False, True or the reason.
    yanked: Any
    uploaded: Any
    #: The address of its attestations; empty if it has none, and None if the row does not say.
    provenance: str | None
    size: Any = None


@dataclass(slots=True)
class ProjectPage:
    #: The release entry of each of the project's files.
    releases: dict[Purl, Entry] = field(default_factory=dict)
    #: By listing, what is wrong with a file's row. It matters only if that file is indexed.
    faults: dict[str, str] = field(default_factory=dict)
    #: By listing, the address of a file's attestations, where the index serves them itself.
    attestations: dict[str, str] = field(default_factory=dict)
    #: None while the project is active.
    status: Entry | None = None
    #: The number of the project's last change, if the page gives it.
    serial: str = ""

    def by_version(self) -> dict[str, list[Entry]]:
        """The release entries of each version, oldest first."""
        versions: dict[str, list[Entry]] = {}
        for purl, release in self.releases.items():
            versions.setdefault(purl.version or "", []).append(release)
        return {version: versions[version] for version in sorted(versions, key=lambda it: (version_key(it), it))}


def read_project_page(page: Page, project: str, *, flat: bool = False) -> ProjectPage:
    """The project's files, without those whose names hold no version. Raises NotRecognised.

    A `flat` page lists other projects' files too.
    """
    rows, status = _read_json(page, project) if looks_like_json(page) else _read_html(page, project)
    found = ProjectPage(status=status, serial=serial_of(parse_json(page).get("meta")) if looks_like_json(page) else "")
    # An index that knows provenance marks only the files that have it, in the HTML form.
    knows_provenance = any(row.provenance is not None for row in rows)
    for row in rows:
        if (purl := artefact_purl(row.name, project)) and purl not in found.releases:
            if row.url is None:
                raise NotRecognised(f"the index gives no http(s) address for {row.name}")
            digests, fault = _digests(row)
            found.releases[purl] = _release(purl, row, digests, knows_provenance)
            # A mirror passes on its upstream's address, which this source has no business with.
            attestations = resolve(page.url, row.provenance) if row.provenance else None
            if attestations and urlsplit(attestations)[:2] == urlsplit(page.url)[:2]:
                found.attestations[str(purl)] = attestations
            if fault:
                found.faults[str(purl)] = fault
    if rows and not found.releases and not flat:
        raise NotRecognised(f"the page lists files such as {rows[0].name[:80]!r}, but no wheel or sdist of {project}")
    return found


def listed_files(page: Page) -> Iterator[tuple[str, str]]:
    """For each wheel or sdist on a flat page of links: its project, and a text that holds all that the row says."""
    for row in _html_rows(page, parse_html(page)):
        if purl := artefact_purl(row.name):
            yield purl.name, repr(row)


def serial_of(described: Any) -> str:
    """The `_last-serial` of a project on an index's root, or of a project page's `meta`. Empty if there is none."""
    serial = described.get("_last-serial") if isinstance(described, dict) else None
    return str(serial)[:64] if isinstance(serial, int | str) else ""


def declares_itself(page: Page, project: str) -> bool:
    """Whether the page is an index's by its own marks, and not a mere directory that holds wheels."""
    if looks_like_json(page):
        return True
    tree = parse_html(page)
    return bool(tree.css_first(f'{VERSION_TAG}, a[href*="#sha256="], a[href*="#md5="]')) or any(
        _is_heading(text_of(node), project) for node in tree.css("title, h1")
    )


def _read_json(page: Page, project: str) -> tuple[list[_Row], Entry | None]:
    document = parse_json(page)
    if not isinstance(document, dict) or not isinstance(document.get("files"), list):
        raise NotRecognised('expected a project\'s page on a simple index, but got JSON without a list of "files"')
    meta = document.get("meta")
    check_version(meta.get("api-version") if isinstance(meta, dict) else None)
    name = document.get("name")
    if normalise_project(str(name)) != project and (name is not None or not document["files"]):
        raise NotRecognised(f"expected the page of {project}, but got that of {str(name)[:80]!r}")
    said = document["project-status"] if isinstance(document.get("project-status"), dict) else {}
    # PEP 792 first called the key "state".
    status = _status(project, said.get("status", said.get("state")), said.get("reason"))
    return list(_json_files(page, document["files"])), status


def _json_files(page: Page, files: list[Any]) -> Iterator[_Row]:
    for file in files:
        if not (isinstance(file, dict) and isinstance(file.get("filename"), str) and isinstance(file.get("url"), str)):
            raise NotRecognised('the index lists a file without a "filename" or a "url"')
        hashes = file["hashes"] if isinstance(file.get("hashes"), dict) else {}
        url = resolve(page.url, file["url"])
        provenance = str(file["provenance"] or "") if "provenance" in file else None
        yield _Row(
            file["filename"], url, hashes, file.get("yanked"), file.get("upload-time"), provenance, file.get("size")
        )


def _read_html(page: Page, project: str) -> tuple[list[_Row], Entry | None]:
    tree = parse_html(page)
    if tag := tree.css_first(VERSION_TAG):
        check_version(tag.attributes.get("content"))
    rows = _html_rows(page, tree)
    if not rows:
        # A project without files has a page that says whose it is, and nothing else.
        words = text_of(tree.body)
        titled = any(_is_heading(text_of(node), project) for node in tree.css("title, h1"))
        if not (titled or tag) or tree.css_first("a") or (words and not _is_heading(words, project)):
            raise NotRecognised(f"expected the files of {project} on a simple index, but got {describe(tree)}")
    marks = {it.attributes.get("name"): it.attributes.get("content") for it in tree.css("meta[name]")}
    return rows, _status(project, marks.get("pypi:project-status"), marks.get("pypi:project-status-reason"))


def _html_rows(page: Page, tree: LexborHTMLParser) -> list[_Row]:
    base = base_url(page, tree)
    rows = []
    for anchor in tree.css("a"):
        attributes = anchor.attributes
        href = attributes.get("href") or ""
        url = resolve(base, href) if href else None
        name = decode_path(urlsplit(url or "").path.rpartition("/")[2])
        if artefact_purl(name) is None and artefact_purl(name := text_of(anchor)) is None:
            continue
        hashes = dict(pair.partition("=")[::2] for pair in href.partition("#")[2].split("&"))
        yanked = "data-yanked" in attributes and (attributes["data-yanked"] or True)
        rows.append(
            _Row(name, url, hashes, yanked, attributes.get("data-upload-time"), attributes.get("data-provenance"))
        )
    return rows


def _status(project: str, word: Any, reason: Any) -> Entry | None:
    if not isinstance(word, str) or word.strip().lower() in ("", "active"):
        return None
    attrs = {"reason": reason} if reason and isinstance(reason, str) else {}
    return Entry("status", str(Purl("pypi", project)), word.strip().lower(), attrs=attrs)


def _is_heading(text: str, project: str) -> bool:
    match = _HEADING.fullmatch(text)
    return match is not None and normalise_project(match[1]) == project


def check_version(version: Any) -> None:
    if version is not None and str(version).partition(".")[0] != "1":
        raise NotRecognised(f"the index speaks version {str(version)[:20]!r} of the simple API, and only 1.x is read")


def _digests(row: _Row) -> tuple[dict[str, str], str | None]:
    """The row's digests that can be read, and what is wrong with any other."""
    digests, fault = {}, None
    for algorithm in ("sha256", "sha1", "md5"):
        if row.hashes.get(algorithm):
            try:
                digests[algorithm] = parse_digest(str(row.hashes[algorithm]), algorithm)
            except ValueError as error:
                fault = f"the index's digest of {row.name} cannot be read, so a change to it may be missed: {error}"
    return digests, fault


def _release(purl: Purl, row: _Row, digests: dict[str, str], knows_provenance: bool) -> Entry:
    # A reason stays beside the flag, so that it is cleared when the file is restored.
    attrs: dict[str, Any] = {
        "yanked": bool(row.yanked),
        "yanked_reason": row.yanked if isinstance(row.yanked, str) else "",
    }
    if knows_provenance:
        attrs["provenance"] = bool(row.provenance)
    if "md5" in digests:
        attrs["md5"] = digests["md5"]
    return release_entry(
        purl,
        size=row.size if type(row.size) is int and 0 < row.size <= MAX_SIZE else None,
        sha256=digests.get("sha256"),
        sha1=digests.get("sha1"),
        modified=parse_iso(row.uploaded, whole_seconds=True),
        url=row.url,
        attrs=attrs,
    )
