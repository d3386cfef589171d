"""The link to a source archive, and its entries once it has been read."""

from typing import cast

from listwatch.ecosystems.python.artefacts import release_entry
from listwatch.ecosystems.python.building import build_entries
from listwatch.extract.archive_files import tree_within_limits
from listwatch.extract.sites.pypi.sdist import Sdist
from listwatch.model.entry import Entry
from listwatch.model.page import Extraction, Link, Page, TableExtraction
from listwatch.model.tables import EntryTable
from listwatch.text.purl import parse_purl

#: What pip builds. An index may also hold eggs and installers, which it leaves alone.
_ENDINGS = (".tar.gz", ".tgz", ".tar", ".zip", ".tar.bz2", ".tbz", ".tar.xz", ".txz")


def sdist_link(release: Entry) -> Link | None:
    if not (release.url and release.name.lower().endswith(_ENDINGS)):
        return None
    # When any of this changes, the archive is read again.
    data = {"size": release.size, "sha256": release.sha256, "sha1": release.sha1, "md5": release.attrs.get("md5")}
    return Link(release.url, role="sdist", data=data, immutable=True, api=True, any_host=True)


def sdist_contents(page: Page) -> TableExtraction:
    sdist, listed = cast(Sdist, page.reader), page.link.data
    # The index's word is repeated, so that the project's page and this one never disagree.
    release = release_entry(parse_purl(page.link.listing), size=listed["size"], sha256=listed["sha256"])
    if sdist.fault:
        problem = f"the files of {release.name} are unknown: it {sdist.fault}"
        return TableExtraction.of(Extraction(complete=False, problems=[problem]))
    found, installed = Extraction(), []
    if listed["sha256"] not in (None, sdist.sha256.hexdigest()):
        found.problems.append(f"{release.name} does not have the SHA-256 digest that the index gives")
    if sdist.ambiguities:
        release.attrs["ambiguous"] = sdist.ambiguities
    try:
        installed = build_entries(sdist.bodies, sdist.files)
    except ValueError as error:
        found.problems.append(f"what building {release.name} needs is unknown: {error}")
    tables = [EntryTable.of([release]), tree_within_limits(sdist.files, found), EntryTable.of(installed)]
    return TableExtraction(found, EntryTable.joined(tables))
