"""What installing an npm release brings in and runs, from the package.json files that the CDN serves."""

import hashlib
from contextlib import suppress
from typing import Any

from listwatch.ecosystems.npm.package_json import bundled_names, installation, is_package_json, parse_manifest
from listwatch.ecosystems.npm.versions import NAME
from listwatch.extract.sites.jsdelivr.packages import Release
from listwatch.model.compare import sizes_agree
from listwatch.model.entry import Entry, file_entry
from listwatch.model.page import Extraction, Link, Page, TableExtraction
from listwatch.model.tables import EntryTable, positions_of
from listwatch.text.strings import decode_file

#: Each takes a request. npm itself bundles about 200 packages.
_MAX_MANIFESTS = 400


def ask_for_manifest(page: Page, release: Release, cdn: str | None) -> None:
    """Raise PartNeeded for the release's package.json. Asking first spares parsing the file list twice."""
    if cdn and release.package.registry == "npm":
        page.part(_manifest_link(page, release.url(cdn, "package.json")))


def _manifest_link(page: Page, url: str) -> Link:
    return Link(url, api=page.link.api, if_missing="skip")


def with_installation(page: Page, release: Release, entries: EntryTable) -> TableExtraction:
    """A release's files, and for npm its hooks, dependencies and commands. Each package.json with a URL is fetched."""
    result = Extraction()
    if release.package.registry != "npm":
        return TableExtraction(result, entries)
    files = {entries.key[position]: position for position in positions_of("file", entries.kind)}
    found = (entries.row(files[path]) for path in filter(is_package_json, files))
    listed = sorted((it for it in found if it.url), key=lambda it: len(it.key))
    if len(listed) > _MAX_MANIFESTS:
        result.problems.append(f"{release} bundles {len(listed) - 1:,} packages, too many to read the hooks of all")
        del listed[_MAX_MANIFESTS:]
    manifests = {}
    parts = page.all_parts([_manifest_link(page, it.url or "") for it in listed])
    for entry, part in zip(listed, parts, strict=True):
        try:
            manifests[entry.key] = _verified(part.body, entry)
        except ValueError as error:
            what = "dependencies and hooks" if entry.key == "package.json" else "bundled hooks"
            result.problems.append(f"the {what} of {release} are unknown: {entry.url} {error}")
    return TableExtraction(result, EntryTable.joined([entries, EntryTable.of(installation(manifests, files))]))


def without_file_list(page: Page, release: Release, cdn: str | None, reason: str) -> Extraction:
    """What can be known of a release whose file list is refused, by asking for the files that matter by name."""
    problem = f"the files of {release} are unknown: jsDelivr refuses their list ({reason})"
    if release.package.registry != "npm":
        return Extraction(complete=False, problems=[problem])
    served = _served(page, release, cdn, ["package.json", "binding.gyp"])
    manifests = _readable(served)
    if own := manifests.get("package.json"):
        names = sorted(filter(NAME.fullmatch, bundled_names(own)))[:_MAX_MANIFESTS]
        manifests |= _readable(_served(page, release, cdn, [f"node_modules/{name}/package.json" for name in names]))
    else:
        problem += ", and its dependencies and hooks are unknown too"
    problem += '; a source of type "npm" reads them from the tarball'
    return Extraction(installation(manifests, served), complete=False, problems=[problem])


def _served(page: Page, release: Release, cdn: str | None, paths: list[str]) -> dict[str, bytes]:
    if cdn is None:
        return {}
    parts = page.all_parts([Link(release.url(cdn, path), api=True, tolerated=(403, 404)) for path in paths])
    return {path: part.body for path, part in zip(paths, parts, strict=True) if part.status == 200}


def _readable(files: dict[str, bytes]) -> dict[str, dict[str, Any]]:
    manifests = {}
    for path in filter(is_package_json, files):
        with suppress(ValueError):
            manifests[path] = parse_manifest(decode_file(files[path]))
    return manifests


def _verified(body: bytes, listed: Entry) -> dict[str, Any]:
    if not body:
        raise ValueError("is missing or empty")
    if listed.sha256 and hashlib.sha256(body).hexdigest() != listed.sha256:
        raise ValueError("does not have the SHA-256 that the file list gives")
    if not listed.sha256 and not sizes_agree(listed, file_entry(listed.key, size=len(body))):
        raise ValueError("does not have the size that the listing gives")
    return parse_manifest(decode_file(body))
