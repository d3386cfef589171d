"""The data API: a package's version list, and a release's file list."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from listwatch.ecosystems.npm.versions import Published, exact_version
from listwatch.ecosystems.version_order import semver_key
from listwatch.errors import FetchError, NotRecognised
from listwatch.extract.documents.parsing import describe, is_json, looks_like_json, parse_html, parse_json
from listwatch.extract.packages import PackageRequest
from listwatch.extract.release_choice import choose_releases, list_releases
from listwatch.extract.sites.jsdelivr.cdn import directory_link
from listwatch.extract.sites.jsdelivr.installation import ask_for_manifest, with_installation, without_file_list
from listwatch.extract.sites.jsdelivr.options import JsdelivrOptions
from listwatch.extract.sites.jsdelivr.packages import (
    Package,
    Release,
    Spec,
    encode_file_path,
    is_commit,
    parse_release,
    parse_spec,
)
from listwatch.model.page import Extraction, Link, Page, TableExtraction
from listwatch.model.tables import EntryTable
from listwatch.text.digests import parse_digest, parse_digests
from listwatch.text.sizes import MAX_SIZE
from listwatch.text.urls import host_of

_JSON = "application/json"
#: The section of a file list. It is no directory's, so the CDN's page of the root never stands in for all the files.
_WHOLE = "/"
#: Its name in a tree and in a flat list.
_MANIFEST = ("package.json", "/package.json")
_NO_NAMES = frozenset({"", ".", ".."})
#: PATH_MAX. It also bounds the directories that one name can imply.
_MAX_PATH = 4096
#: The API's answer about a package that is over its size limit.
_REFUSED, _TOO_LARGE = 403, re.compile("size|large|limit", re.IGNORECASE)
_EARLY = re.compile("alpha|beta|rc|pre|dev|nightly|canary|next|snapshot", re.IGNORECASE)


class _GitTags(Published):
    """A GitHub repository's versions, which a commit or a tag with its "v" may name too."""

    def choose(self, selector: str, amount: int | str) -> list[str]:
        if selector not in self.versions and self.tags.get(selector) not in self.versions:
            if selector.removeprefix("v") in self.versions:
                return [selector.removeprefix("v")]
            if is_commit(selector):
                return [selector]
        return super().choose(selector, amount)

    def _is_final(self, version: str) -> bool:
        if exact_version(version):
            return super()._is_final(version)
        # Git tags are free in form, so a suffix need not mark a pre-release.
        return version[0].isdigit() and not _EARLY.search(version)


def versions_link(api: str, requests: Sequence[PackageRequest]) -> Link:
    """The link to the version list of the one package that all these requests name."""
    package = Package.named(requests[0].name)
    watched = [selector for request in requests for selector in request.all_watched]
    pinned = [selector for request in requests for selector in request.pinned]
    data = {"package": str(package), "watch": watched, "pins": pinned}
    return Link(f"{api}/packages/{package}", "", package.key, "versions", data, accept=_JSON, api=True)


def with_exact_releases(api: str, links: Iterable[Link]) -> Iterator[Link]:
    """Adds the file lists of npm packages named by exact versions alone, which then need no version list.

    That list still owns the release entries, since the API goes on serving the files of an unpublished version.
    """
    for link in links:
        package, selectors = parse_spec(link.data["package"]).package, link.data["watch"]
        if package.registry != "npm" or link.data["pins"] or not all(map(exact_version, selectors)):
            yield link
            continue
        yield replace(link, if_missing="skip")
        yield from (_files_link(api, release, stage) for stage, release in enumerate(_in_order(package, selectors), 1))


def read_versions(page: Page, options: JsdelivrOptions) -> Extraction:
    package, cdn = parse_spec(page.link.data["package"]).package, options.cdn
    published = _published(api_document(page), package)
    requests = [(selector, options.versions) for selector in page.link.data["watch"]]
    requests += [(selector, 1) for selector in page.link.data["pins"]]
    chosen: set[str] = set()
    others: dict[tuple[str, str], Link] = {}
    for selector, amount in requests:
        found = published.choose(selector, amount)
        chosen.update(found)
        if not found:
            link = _unlisted_link(Spec(package, selector), options)
            others[link.scope] = link
    data = page.link.data
    followed = set[str]()
    if options.catch_up is not False:
        followed = published.followed(data["watch"], data["pins"], options.versions)
    listed = {it.version: [it.entry(cdn)] for it in _in_order(package, chosen.union(published.versions))}
    choice = choose_releases(listed, chosen, followed, page.history)
    # Two git tags, such as v1.0 and 1.0, can be one release. The later of those that are chosen stands for it.
    releases = {release.listing: release for release in _in_order(package, listed)}
    releases |= {release.listing: release for release in _in_order(package, choice.versions)}
    distinct = {
        version: entries for version, entries in listed.items() if releases[entries[0].listing].version == version
    }
    choice = replace(choice, versions=[version for version in choice.versions if version in distinct])
    result = list_releases(
        distinct, choice, lambda entry: _files_link(options.api, releases[entry.listing]), updates_passed=False
    )
    result.links += others.values()
    return result


def read_unmatched(page: Page, options: JsdelivrOptions) -> Extraction:
    """Report a spec that chose no version.

    It has a page of its own, since a problem on the version list would keep an unpublished version from being removed.
    """
    spec = parse_spec(page.link.data["spec"])
    api_document(page)
    wanted = [repr(spec.selector)] if spec.selector else []
    if isinstance(options.versions, str) and options.versions != "all" and not exact_version(spec.selector):
        wanted.append(f"versions = {options.versions!r}")
    problem = f"{spec.package} lists no version" + (f" that matches {' and '.join(wanted)}" if wanted else "")
    if spec.package.registry == "gh":
        problem += ": name a tag, a full commit hash or a branch" + ("" if options.cdn else " (which needs `cdn_url`)")
    return Extraction(problems=[problem])


def read_files(page: Page, options: JsdelivrOptions) -> TableExtraction:
    release = parse_release(page.link.data["release"])
    if page.status == _REFUSED:
        return TableExtraction.of(without_file_list(page, release, options.cdn, _refusal(page)))
    document = api_document(page)
    if not (shown := release_of(document)).is_same(release):
        raise NotRecognised(f"expected the files of {release}, but got those of {shown}")
    if isinstance(document["files"], list) and any(map(_is_manifest, document["files"])):
        ask_for_manifest(page, release, options.cdn)
    entries = files_of(document, release, options.cdn)
    if not entries:
        raise NotRecognised(f"the file list of {release} is empty, which no release is")
    return with_installation(page, release, entries)


def _is_manifest(item: Any) -> bool:
    return isinstance(item, dict) and item.get("name") in _MANIFEST and item.get("type") != "directory"


def _refusal(page: Page) -> str:
    """The API's own reason for a 403. Raises FetchError for anyone else's, as from a proxy or a login."""
    answer = parse_json(page) if is_json(page) else None
    message = answer.get("message") if isinstance(answer, dict) else None
    if isinstance(message, str) and _TOO_LARGE.search(message):
        return " ".join(message.split())[:200].rstrip(".")
    raise FetchError("HTTP 403 Forbidden: the server refuses the file list", _REFUSED)


def api_document(page: Page) -> dict[str, Any]:
    """The page's JSON, if it is the API's about some package. Raises NotRecognised."""
    if not looks_like_json(page):
        raise NotRecognised(f"expected JSON from jsDelivr's data API, but got {describe(parse_html(page))}")
    document = parse_json(page)
    if not isinstance(document, dict):
        raise NotRecognised("the JSON is not an answer of jsDelivr's data API")
    package_of(document)
    return document


def package_of(document: dict[str, Any]) -> Package:
    registry, name, message = document.get("type"), document.get("name"), document.get("message")
    if isinstance(registry, str) and isinstance(name, str):
        try:
            return Package(registry, name)
        except ValueError:
            pass
    said = f" (it says {message[:200]!r})" if isinstance(message, str) else ""
    raise NotRecognised(f"the JSON is not an answer of jsDelivr's data API about a package{said}")


def release_of(document: dict[str, Any]) -> Release:
    if "files" not in document:
        raise NotRecognised("the JSON lists no files: those are at /v1/packages/PACKAGE@VERSION")
    return _release(package_of(document), document.get("version"))


def files_of(document: dict[str, Any], release: Release, cdn: str | None) -> EntryTable:
    """The files of a tree or a flat list, and every directory that holds one."""
    items = list(_walk(document["files"]))
    files: dict[str, tuple[int, str]] = {}
    for (path, item), sha256 in zip(items, _digests(items), strict=True):
        size = item.get("size")
        if type(size) is not int or not 0 <= size <= MAX_SIZE:
            raise NotRecognised(f"the file list gives no size for {path[:200]!r}")
        if files.setdefault(path, facts := (size, sha256)) != facts:
            raise NotRecognised(f"the file list describes {path[:200]!r} in two ways")
    entries = EntryTable.of_tree(files)
    if cdn:
        root, marked = release.url(cdn), zip(map(encode_file_path, entries.key), entries.kind, strict=True)
        entries.url = [f"{root}{path}/" if kind == "dir" else root + path for path, kind in marked]
        entries.host = [host_of(cdn)] * len(entries)
    return entries


def _digests(items: list[tuple[str, dict[str, Any]]]) -> list[str]:
    texts = [text if isinstance(text := item.get("hash"), str) else "" for _, item in items]
    try:
        return parse_digests(texts, "sha256")
    except ValueError:
        path = next(path for (path, _), text in zip(items, texts, strict=True) if not _is_sha256(text))
        raise NotRecognised(f"the file list gives no SHA-256 for {path[:200]!r}") from None


def _is_sha256(text: str) -> bool:
    try:
        return bool(parse_digest(text, "sha256"))
    except ValueError:
        return False


def _walk(root: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    pending = [("", root)]
    while pending:
        parent, items = pending.pop()
        if not isinstance(items, list):
            raise NotRecognised(f"the file list has no array of files for {parent[:200] or '/'!r}")
        for item in items:
            name = item.get("name") if isinstance(item, dict) else None
            name = name.removeprefix("/") if isinstance(name, str) else ""
            if len(path := parent + name) > _MAX_PATH or not _NO_NAMES.isdisjoint(name.split("/")):
                raise NotRecognised(f"the file list has an item without a usable name in {parent[:200] or '/'!r}")
            if item.get("type") == "directory":
                pending.append((f"{path}/", item.get("files")))
            else:
                yield path, item


def _published(document: dict[str, Any], package: Package) -> Published:
    if (shown := package_of(document)).key != package.key:
        raise NotRecognised(f"expected the versions of {package}, but got an answer about {shown}")
    items, tags = document.get("versions"), document.get("tags", {})
    if not isinstance(items, list) or not isinstance(tags, dict):
        raise NotRecognised(f"the answer about {package} has no list of versions and tags")
    releases = (_release(package, item.get("version") if isinstance(item, dict) else item) for item in items)
    versions = dict.fromkeys(release.version for release in releases)
    listed = _GitTags if package.registry == "gh" else Published
    return listed(versions, {tag: version for tag, version in tags.items() if isinstance(version, str)})


def _release(package: Package, version: Any) -> Release:
    try:
        return Release(package, version if isinstance(version, str) else "")
    except ValueError:
        raise NotRecognised(f"the answer about {package} has a version that cannot be read") from None


def _in_order(package: Package, versions: Iterable[str]) -> list[Release]:
    return [Release(package, version) for version in sorted(versions, key=semver_key)]


def _files_link(api: str, release: Release, stage: int = 0) -> Link:
    url, data = f"{api}/packages/{release.in_url}", {"release": str(release)}
    link = Link(url, release.listing, _WHOLE, "files", data, immutable=True, stage=stage, accept=_JSON, api=True)
    return replace(link, tolerated=(_REFUSED,))


def _unlisted_link(spec: Spec, options: JsdelivrOptions) -> Link:
    if options.cdn and spec.may_be_branch:
        # The API never refreshes a branch's file list, so a branch is read from the CDN's pages.
        return directory_link(options.cdn, Release(spec.package, spec.selector), "", owns_release=True)
    url = f"{options.api}/packages/{spec.package}/resolved?specifier={quote(spec.selector or 'latest', safe='')}"
    data = {"spec": str(spec)}
    return Link(url, "", f"{spec.package.key}@{spec.selector}", "unmatched", data, accept=_JSON, api=True)
