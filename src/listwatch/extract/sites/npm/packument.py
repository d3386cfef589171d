"""A packument: the one document in which a registry describes all versions of a package."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from listwatch.ecosystems.npm.package_json import release_entry
from listwatch.ecosystems.npm.versions import Published
from listwatch.ecosystems.version_order import semver_key
from listwatch.errors import NotRecognised
from listwatch.extract.documents.parsing import describe, looks_like_json, parse_html, parse_json
from listwatch.model.entry import Entry
from listwatch.model.page import Page
from listwatch.text.digests import parse_digest
from listwatch.text.purl import Purl
from listwatch.text.times import parse_iso
from listwatch.text.urls import resolve

#: Early packages have versions such as "1.0.0beta". The other keys of `time` start with a letter.
_VERSION = re.compile(r"v?[0-9][0-9A-Za-z.+_-]{0,255}")
#: What the public registry calls the publisher of a release that a workflow published without a token.
_TRUSTED_PUBLISHERS = ("GitHub Actions", "GitLab CI/CD")
#: What is never read of a version, and fills most of a large packument.
_BULK = ("devDependencies", "exports", "typesVersions", "readme", "contributors", "maintainers", "keywords")
_MAX_TEXT = 1000


@dataclass(slots=True)
class Packument:
    #: Each version's `release` entry, oldest first.
    releases: dict[str, Entry]
    #: The registry's copy of each version's package.json.
    manifests: dict[str, dict[str, Any]]
    published: Published
    #: A `status` entry for the package, or for each version, that was unpublished.
    unpublished: list[Entry]
    #: The keys of `versions` that are no version.
    unreadable: list[str]
    #: When the package was first published, even if that version has gone.
    created: datetime | None


def read_packument(page: Page, name: str) -> Packument:
    """What the registry says of the package `name`. Raises NotRecognised for any other answer."""
    document = _document(page, name)
    times, listed = _object(document.get("time")), _object(document.get("versions"))
    manifests = {it: _object(listed[it]) for it in sorted(filter(_VERSION.fullmatch, listed), key=semver_key)}
    keeps_attestations = any(_object(it.get("dist")).get("attestations") for it in manifests.values())
    releases = {}
    for version, manifest in manifests.items():
        release = releases[version] = release_entry(name, version)
        release.modified = parse_iso(times.get(version))
        _describe_artefact(release, _object(manifest.get("dist")), page.url)
        release.attrs |= _publication(manifest, keeps_attestations)
    tags = {tag: it for tag, it in _object(document.get("dist-tags")).items() if isinstance(it, str)}
    unreadable = [version for version in listed if version not in manifests]
    unpublished, created = _unpublished(name, times, listed), parse_iso(times.get("created"))
    return Packument(releases, manifests, Published(releases, tags), unpublished, unreadable, created)


def _document(page: Page, name: str) -> dict[str, Any]:
    if not looks_like_json(page):
        raise NotRecognised(f"expected JSON from an npm registry, but got {describe(parse_html(page))}")
    document = _object(parse_json(page, _without_bulk))
    shown, versions = document.get("name", name), document.get("versions")
    if not isinstance(versions, dict) and not (versions is None and _object(document.get("time")).get("unpublished")):
        reason = document.get("error") or document.get("message")
        said = f" (it says {reason[:200]!r})" if isinstance(reason, str) else ""
        raise NotRecognised(f"the JSON is not an npm registry's answer about a package{said}")
    latest = _object(document.get("dist-tags")).get("latest")
    if latest and not versions and not _object(document.get("time")).get("unpublished"):
        raise NotRecognised(f"the registry's answer has no versions, yet calls {str(latest)[:80]!r} the latest")
    if not isinstance(shown, str) or shown.lower() != name.lower():
        raise NotRecognised(f"expected the versions of {name}, but got an answer about {str(shown)[:200]!r}")
    return document


def _without_bulk(table: dict[str, Any]) -> dict[str, Any]:
    if "dist" in table and isinstance(table["dist"], dict):
        for key in _BULK:
            table.pop(key, None)
    return table


def _describe_artefact(release: Entry, dist: dict[str, Any], base: str) -> None:
    if address := _string(dist.get("tarball"), 8192):
        release.url = resolve(base, address)
    if integrity := _string(dist.get("integrity")):
        release.attrs["integrity"] = integrity
    with suppress(ValueError):
        release.sha1 = parse_digest(_string(dist.get("shasum")), "sha1")


def _publication(manifest: dict[str, Any], keeps_attestations: bool) -> dict[str, Any]:
    """Who published a version, and how. A field that a mirror may have dropped stays unknown, not false."""
    deprecated, user = manifest.get("deprecated"), _object(manifest.get("_npmUser"))
    attrs: dict[str, Any] = {"deprecated": "deprecated" if deprecated is True else _string(deprecated)}
    if publisher := _string(user.get("name")):
        attrs["publisher"] = publisher
        attrs["trusted_publisher"] = bool(user.get("trustedPublisher")) or publisher in _TRUSTED_PUBLISHERS
    if keeps_attestations or publisher:
        attrs["provenance"] = bool(_object(manifest.get("dist")).get("attestations"))
    return attrs


def _unpublished(name: str, times: dict[str, Any], listed: dict[str, Any]) -> list[Entry]:
    """A `status` entry for each version that `time` still names but `versions` lacks, or for the whole package."""
    entries = [
        Entry("status", str(Purl("npm", name, version)), "unpublished", modified=parse_iso(moment))
        for version, moment in times.items()
        if version not in listed and _VERSION.fullmatch(version)
    ]
    if times.get("unpublished") and not listed:
        moment = parse_iso(_object(times["unpublished"]).get("time"))
        entries.append(Entry("status", str(Purl("npm", name)), "unpublished", modified=moment))
    return entries


def _object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _string(value: Any, limit: int = _MAX_TEXT) -> str:
    return value.strip()[:limit] if isinstance(value, str) else ""
