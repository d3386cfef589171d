"""The `npm` source type: which packuments and tarballs a crawl reads, and which of them owns what."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast
from urllib.parse import parse_qs, unquote, urlsplit

from listwatch.ecosystems.manifest import Manifest, Wanted
from listwatch.ecosystems.npm import ECOSYSTEM
from listwatch.ecosystems.npm.package_json import installation, installed_fields, parse_manifest, release_entry
from listwatch.ecosystems.npm.versions import NAME, clean_selector, exact_version
from listwatch.errors import NotRecognised, PageError
from listwatch.extract.base import RegistryAccess, TableExtractor
from listwatch.extract.documents.parsing import is_json, parse_json
from listwatch.extract.packages import choose_releases, is_skipped, without_skipped
from listwatch.extract.sites.npm.access import access_from_npmrc
from listwatch.extract.sites.npm.options import NpmOptions, clean_package, default_registry, parse_package
from listwatch.extract.sites.npm.packument import Packument, read_packument
from listwatch.extract.sites.npm.tarball import Integrity, Tarball
from listwatch.model.entry import Entry, check_path
from listwatch.model.page import BodyReader, Credentials, Extraction, Link, Page, TableExtraction
from listwatch.model.tables import EntryTable
from listwatch.text.purl import Purl
from listwatch.text.strings import decode_file

#: The full form. The abbreviated one, which installers ask for, has no times, scripts or publishers.
_ACCEPT = "application/json"
_ACCESS_KEYS = ("url", "token", "scopes", "scope_tokens")


class NpmExtractor(TableExtractor):
    """A packument owns a package's releases, and links the tarball of each chosen one, which owns its contents."""

    Options = NpmOptions
    options: NpmOptions
    history_roles = ("packument",)
    registry_key = "url"
    supersedes = "jsdelivr"

    def start(self) -> Extraction:
        options = self.options
        manifest = ECOSYSTEM.read_manifest(options.manifest, options.url) if options.manifest else Manifest()
        manifest = without_skipped(manifest, options.skip)
        watched: dict[str, set[str]] = {}
        pinned: dict[str, set[str]] = {}
        for name, selector in (*map(parse_package, options.packages), *(Wanted(it.name) for it in manifest.wanted)):
            if not is_skipped(name, options.skip):
                watched.setdefault(name, set()).add(selector)
        for name, selector in manifest.wanted:
            pinned.setdefault(name, set()).add(selector)
        links = [self._packument_link(it, sorted(watched[it]), sorted(pinned.get(it, ()))) for it in sorted(watched)]
        pins = {str(Purl("npm", name, it)) for name, selector in manifest.wanted if (it := exact_version(selector))}
        return Extraction(links=links, problems=manifest.problems, pins=sorted(pins))

    def lookup(self, name: str, spec: str) -> Link | None:
        if not NAME.fullmatch(name) or is_skipped(name, self.options.skip):
            return None
        try:
            return self._packument_link(name, [], [clean_selector(spec, name)])
        except ValueError:
            return None

    def _packument_link(self, name: str, watch: Sequence[str], pins: Sequence[str]) -> Link:
        """`versions` applies to the selectors in `watch`; each of `pins` is one version."""
        url = self.options.registry_of(name) + name.replace("/", "%2f")
        data = {"name": name, "watch": watch, "pins": pins}
        return Link(url, section=f"npm/{name}", role="packument", data=data, accept=_ACCEPT, api=True)

    def origins(self) -> list[str]:
        return [self.options.url, *self.options.scopes.values()]

    def registry_keys(self) -> dict[str, Any]:
        return {key: value for key, value in self.options if key in _ACCESS_KEYS and value}

    def credentials(self, url: str) -> Credentials | None:
        """The token of the registry that `url` lies below, else of one on its origin, where tarballs may lie too."""
        options = self.options
        tokens = [(options.url, options.token)] if options.token else []
        tokens += [(options.scopes[scope], token) for scope, token in options.scope_tokens.items()]
        nearby = [(registry, token) for registry, token in tokens if _is_same_origin(registry, url)]
        if not nearby:
            return None
        _, token = max(nearby, key=lambda it: len(it[0]) if url.startswith(it[0]) else 0)
        return Credentials({"Authorization": f"Bearer {token.get_secret_value().strip()}"}, is_bound=True)

    def body_reader(self, link: Link) -> BodyReader | None:
        if link.role != "tarball":
            return None
        integrity = Integrity(link.data["integrity"], link.data["sha1"])
        return Tarball(integrity, self.options.max_unpacked_size, self.options.max_files)

    def extract_table(self, page: Page) -> TableExtraction:
        if page.link.role == "metadata":
            return TableExtraction.of(Extraction(installation({}, (), page.link.data)))
        return _contents(page) if page.link.role == "tarball" else TableExtraction.of(self._releases(page))

    def _releases(self, page: Page) -> Extraction:
        wanted, history = page.link.data, page.history
        packument = read_packument(page, wanted["name"])
        selected, unmet = self._selected(packument, wanted)
        followed = set[str]()
        if self.options.catch_up is not False:
            followed = packument.published.followed(wanted["watch"], wanted["pins"], self.options.versions)
        choice = choose_releases({it: [entry] for it, entry in packument.releases.items()}, selected, followed, history)
        found = Extraction(list(packument.unpublished), baseline=choice.baseline, unmet=unmet)
        stages = {version: stage for stage, version in enumerate(choice.versions, 1)}
        for version, release in packument.releases.items():
            if version not in stages:
                found.passed.append(release.listing)
                found.updates.append(release)
                continue
            found.entries.append(release)
            metadata = installed_fields(wanted["name"], packument.manifests[version])
            if self.options.files and release.url:
                link = self._tarball_link(release, metadata)
            else:
                link = replace(page.link, section="metadata", role="metadata", data=metadata, inline=True)
                if self.options.files:
                    found.unmet.append(f"the registry gives no http(s) address for the tarball of {release.name}")
            found.links.append(replace(link, listing=release.listing, stage=stages[version]))
            if history and release.listing in history.indexed and release.listing not in history.unread:
                # What a new page says of an old release, as after `files` is turned on, is no news.
                found.baseline.append(release.listing)
        return found

    def _selected(self, packument: Packument, wanted: dict[str, Any]) -> tuple[set[str], list[str]]:
        """The versions that the keys ask for, and what they ask for in vain."""
        name, amount = wanted["name"], self.options.versions
        chosen, unmet = set[str](), list[str]()
        for selector, count in (*((it, amount) for it in wanted["watch"]), *((it, 1) for it in wanted["pins"])):
            chosen.update(met := packument.published.choose(selector, count))
            if not met:
                unmet.append(_unmet(packument, name, selector, count))
        if packument.unreadable:
            unmet.append(f"{name} lists {packument.unreadable[0][:80]!r}, which is not a version")
        return chosen, list(dict.fromkeys(unmet))

    def _tarball_link(self, release: Entry, metadata: dict[str, Any]) -> Link:
        name, url = release.attrs["name"], release.url or ""
        if (parts := urlsplit(url)).hostname == urlsplit(default_registry()).hostname:
            # Some mirrors pass the public registry's addresses on. npm then asks the mirror, and so do we.
            url = self.options.registry_of(name) + parts.path.lstrip("/")
        # When any of this changes, the tarball is read again.
        data = {
            "version": release.attrs["version"],
            "integrity": release.attrs.get("integrity"),
            "sha1": release.sha1,
            "metadata": metadata,
        }
        link = Link(url, section="tarball", role="tarball", data=data, immutable=True, api=True)
        # A registry that the user named may have a private address, which no other host that a registry names may.
        link.any_host = not any(_is_same_origin(it, url) for it in self.options.scopes.values())
        return link

    @classmethod
    def options_for_url(cls, url: str) -> dict[str, Any] | None:
        if not url.lower().startswith("pkg:npm/"):
            return None
        try:
            keys: dict[str, Any] = {"packages": [clean_package(url)]}
        except ValueError:
            return None
        for registry in parse_qs(url.partition("#")[0].partition("?")[2]).get("repository_url", ()):
            keys["url"] = registry if "://" in registry else f"https://{registry}"
        return keys

    @classmethod
    def options_for_page(cls, page: Page) -> dict[str, Any] | None:
        document = parse_json(page) if is_json(page) else None
        if not (isinstance(document, dict) and "dist-tags" in document and isinstance(document.get("name"), str)):
            return None
        name, address = document["name"], page.url.partition("?")[0].rstrip("/")
        # The slash after a scope may be escaped or not.
        for base in (address.rsplit("/", parts)[0] for parts in (1, 2)):
            if NAME.fullmatch(name) and unquote(address.removeprefix(base)) == f"/{name}":
                return {"url": f"{base}/", "packages": [name]}
        return None

    @classmethod
    def installer_access(cls, keys: dict[str, Any], project: Path | None) -> RegistryAccess:
        return access_from_npmrc(keys, project)

    @classmethod
    def reads_manifest(cls, path: Path) -> bool:
        return ECOSYSTEM.is_manifest(path)


def _is_same_origin(registry: str, url: str) -> bool:
    """Whether `url` is on the registry's origin, or on that over https."""
    own, other = urlsplit(registry), urlsplit(url)
    if own.hostname != other.hostname or other.scheme not in (own.scheme, "https"):
        return False
    usual = {"http": 80, "https": 443}[other.scheme]
    return (own.port or usual) == (other.port or usual)


def _unmet(packument: Packument, name: str, selector: str, amount: int | str) -> str:
    unpublished = {it.key for it in packument.unpublished}
    if str(Purl("npm", name)) in unpublished:
        return f"{name} was unpublished"
    if exact_version(selector):
        was_there = str(Purl("npm", name, selector)) in unpublished
        return f"{name}@{selector} " + ("was unpublished" if was_there else "is not in the registry")
    limits = [repr(selector)] if selector else []
    if isinstance(amount, str) and amount != "all":
        limits.append(f"versions = {amount!r}")
    return f"{name} has no version" + (f" that matches {' and '.join(limits)}" if limits else "")


def _contents(page: Page) -> TableExtraction:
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
    files = EntryTable.of_tree({} if tarball.fault else _within_limits(tarball.files, found.problems))
    manifests = {}
    for path, body in tarball.manifests.items():
        try:
            manifests[path] = parse_manifest(decode_file(body))
        except ValueError as error:
            found.problems.append(f"the hooks of {release.name} may be more than are listed: {path[:200]} {error}")
    installed = EntryTable.of(installation(manifests, tarball.files, listed["metadata"]))
    return TableExtraction(found, EntryTable.joined([EntryTable.of([release]), files, installed]))


def _within_limits(files: dict[str, tuple[int, str]], problems: list[str]) -> dict[str, tuple[int, str]]:
    """One absurd path must not hide the rest of the release."""
    kept, refusal = dict(files), None
    for path in files:
        try:
            check_path(path)
        except PageError as error:
            refusal = str(error)
            del kept[path]
    problems += [refusal] if refusal else []
    return kept
