"""A registry that serves NAME as a list of versions, and NAME/VERSION as {"files", "needs", "setup"}."""

from pydantic import Field

from listwatch.config.values import LocalPath, Url
from listwatch.extract.base import Options
from listwatch.extract.documents.parsing import parse_json
from listwatch.extract.packages import PackageExtractor, Skip, is_absent
from listwatch.extract.release_choice import choose_releases, list_releases
from listwatch.model.entry import Entry, file_entry
from listwatch.model.page import Extraction, Link, TableExtraction
from listwatch.text.purl import Purl


class ToyOptions(Options):
    url: Url
    packages: tuple[str, ...] = ()
    manifest: LocalPath | None = Field(default=None, alias="from")
    skip: Skip = ()


class ToyExtractor(PackageExtractor):
    Options = ToyOptions
    purl_type = "toy"

    def extract_table(self, page):
        return TableExtraction.of(_contents(page) if page.link.role == "contents" else self._releases(page))

    def _releases(self, page):
        if is_absent(page):
            return Extraction()
        request, versions = self.request_of(page.link), parse_json(page)
        releases = {}
        for version in versions:
            listing = str(Purl("toy", request.name, version))
            releases[version] = [Entry("release", listing, version, url=f"{page.url}/{version}", listing=listing)]
        selected = {selector or versions[-1] for selector in (*request.all_watched, *request.pinned)}
        choice = choose_releases(releases, selected, versions, page.history)
        return list_releases(releases, choice, lambda it: Link(it.url, role="contents", immutable=True, api=True))


def _contents(page):
    described = parse_json(page)
    entries = [file_entry(path, size=size) for path, size in described["files"].items()]
    entries += [Entry("dependency", name, name) for name in described.get("needs", ())]
    if script := described.get("setup"):
        entries.append(Entry("hook", "setup", "setup", attrs={"script": script}))
    return Extraction(entries)
