"""The entries of a release whose tarball has been read."""

from collections.abc import Callable
from typing import cast

from listwatch.ecosystems.npm.package_json import SHRINKWRAP, installation, parse_manifest, release_entry
from listwatch.ecosystems.npm.shrinkwrap import redirected_dependencies
from listwatch.errors import NotRecognised
from listwatch.extract.archive_files import tree_within_limits
from listwatch.extract.sites.npm.tarball import Tarball
from listwatch.model.entry import Entry
from listwatch.model.page import Extraction, Page, TableExtraction
from listwatch.model.tables import EntryTable
from listwatch.text.strings import decode_file


def tarball_contents(page: Page, is_registry: Callable[[str], bool]) -> TableExtraction:
    """`is_registry` tells whether an address is one of the registry's own."""
    tarball, listed = cast(Tarball | None, page.reader), page.link.data
    if tarball is None or not (tarball.members or tarball.is_abandoned):
        raise NotRecognised(f"expected a tarball, but got {page.content_type[:80] or 'something'} with no file in it")
    release = release_entry(listed["metadata"]["name"], listed["version"])
    # Half a list would make the other half news when it is read, so a tarball's files are listed all or not at all.
    found = Extraction(complete=tarball.fault is None)
    if not tarball.is_abandoned and tarball.integrity.holds is not None:
        release.attrs["verified"] = tarball.integrity.holds
        if not tarball.integrity.holds:
            found.problems.append(f"the tarball of {release.name} fails the `integrity` that the registry gives")
    if tarball.left_out:
        release.attrs["not_unpacked"] = tarball.left_out
    if tarball.fault:
        found.problems.append(f"the files of {release.name} are unknown: its tarball {tarball.fault}")
    files = tree_within_limits({} if tarball.fault else tarball.files, found)
    if found.complete and (ambiguities := tarball.ambiguities.conclude(tarball.files)):
        release.attrs["ambiguous"] = ambiguities
    manifests, redirected = {}, list[Entry]()
    for path, body in tarball.manifests.items():
        try:
            if path != SHRINKWRAP:
                manifests[path] = parse_manifest(decode_file(body))
            elif b"{" in body:
                # Without any object it names no package, however leniently it is read.
                redirected += redirected_dependencies(decode_file(body), is_registry)
        except ValueError as error:
            found.problems.append(f"the hooks of {release.name} may be more than are listed: {path[:200]} {error}")
    installed = EntryTable.of([*installation(manifests, tarball.files, listed["metadata"]), *redirected])
    return TableExtraction(found, EntryTable.joined([EntryTable.of([release]), files, installed]))
