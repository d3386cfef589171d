"""Crawling the CDN's directory pages, one scope a directory."""

from contextlib import suppress

from listwatch.ecosystems.semver import is_range, satisfies
from listwatch.errors import NotRecognised
from listwatch.extract.sites.jsdelivr.listing import CdnPage, read_html
from listwatch.extract.sites.jsdelivr.package_json import with_installation
from listwatch.extract.sites.jsdelivr.packages import Release, parse_address, parse_release
from listwatch.model.page import Extraction, Link, Page


def start_link(url: str) -> Link:
    address = parse_address(url)
    package, selector = address.spec.package, address.spec.selector
    with suppress(ValueError):
        release = Release(package, selector)
        if release.is_fixed or (package.registry == "gh" and selector != "latest" and not is_range(selector)):
            link = directory_link(address.base, release, address.directory, owns_release=True)
            link.url = url
            return link
    return Link(url, section=package.key, role="resolve")


def directory_link(cdn: str, release: Release, directory: str, *, owns_release: bool = False, stage: int = 0) -> Link:
    """With `owns_release`, no page above names the release, so this one emits its entry."""
    url = release.url(cdn, f"{directory}/" if directory else "")
    data = {"release": str(release), "cdn": cdn, "owns_release": owns_release}
    return Link(url, release.listing, directory, "directory", data, directory, release.is_fixed, stage)


def read_directory(page: Page) -> Extraction:
    link = page.link
    release, cdn = parse_release(link.data["release"]), link.data["cdn"]
    listing = read_html(page)
    if not listing.release.is_same(release) or listing.directory != link.section:
        raise _other_page(f"{release}/{link.section}", listing)
    if not listing.rows:
        return _empty(listing, is_start=link.data["owns_release"])
    entries = listing.entries(cdn)
    result = with_installation(page, release, entries)
    result.links = [
        directory_link(cdn, release, entry.key, stage=link.stage) for entry in entries if entry.kind == "dir"
    ]
    if link.data["owns_release"]:
        result.entries.append(release.entry(cdn))
    return result


def read_resolved(page: Page) -> Extraction:
    """The page of a tag, a range or no version: it says which release is meant today."""
    address = parse_address(page.link.url)
    package, selector = address.spec.package, address.spec.selector
    listing = read_html(page)
    release = Release(package, listing.release.version)
    outside = release.is_fixed and selector and is_range(selector) and not satisfies(release.version, selector)
    if not listing.release.is_same(release) or listing.directory != address.directory or outside:
        raise _other_page(f"{address.spec}/{address.directory}", listing)
    if package.registry == "npm" and not release.is_fixed:
        raise NotRecognised(f"the page does not say which version {release} is")
    if not listing.rows:
        return _empty(listing, is_start=True)
    try:
        shown = dict.fromkeys(Release(package, version).listing for version in listing.versions)
    except ValueError:
        raise NotRecognised("the page's list of versions cannot be read") from None
    return Extraction(
        entries=[release.entry(address.base)],
        links=[directory_link(address.base, release, address.directory, stage=1)],
        passed=[other for other in shown if other != release.listing],
        # A selector that lacks the version on show is no proof that an earlier release has gone.
        complete=release.listing in shown,
    )


def _empty(listing: CdnPage, *, is_start: bool) -> Extraction:
    """The CDN gives an empty table for a file's path too, so it proves nothing."""
    problem = f"{listing.release}/{listing.directory} lists nothing: check that the URL names a directory"
    return Extraction(complete=False, problems=[problem] if is_start else [])


def _other_page(expected: str, listing: CdnPage) -> NotRecognised:
    return NotRecognised(f"expected the page of {expected}, but got that of {listing.release}/{listing.directory}")
