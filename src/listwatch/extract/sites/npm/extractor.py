"""The `npm` source type: which packuments and tarballs a crawl reads, and which of them owns what."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from listwatch.ecosystems.manifest import Wanted
from listwatch.ecosystems.npm.package_json import installation, installed_fields
from listwatch.ecosystems.npm.registries import default_registry
from listwatch.ecosystems.npm.versions import NAME, clean_selector, exact_version
from listwatch.errors import NotRecognised
from listwatch.extract.documents.parsing import is_json, parse_json
from listwatch.extract.package_lists import NO_LIST, PackageListExtractor
from listwatch.extract.packages import PackageRequest, absent_package, is_absent
from listwatch.extract.release_choice import choose_releases, list_releases
from listwatch.extract.sites.npm.contents import tarball_contents
from listwatch.extract.sites.npm.options import NpmOptions, clean_package
from listwatch.extract.sites.npm.package_list import LIST_PATH, read_package_list
from listwatch.extract.sites.npm.packument import Packument, read_packument
from listwatch.extract.sites.npm.tarball import Integrity, Tarball
from listwatch.model.entry import Entry
from listwatch.model.page import BodyReader, Credentials, Extraction, Link, Page, TableExtraction
from listwatch.text.purl import Purl

#: The full form. The abbreviated one, which installers ask for, has no times, scripts or publishers.
_ACCEPT = "application/json"
#: What Verdaccio's root holds with its web interface, and without it.
_VERDACCIO_FRONT, _VERDACCIO_WITHOUT_FRONT = b"__VERDACCIO_BASENAME_UI_OPTIONS", b"Web interface is disabled"
_ACCESS_KEYS = ("url", "token", "scopes", "scope_tokens")


class NpmExtractor(PackageListExtractor):
    """A packument owns a package's releases, and links the tarball of each chosen one, which owns its contents."""

    Options = NpmOptions
    options: NpmOptions
    version = 2
    history_roles = ("packument",)
    purl_type = "npm"
    supersedes = "jsdelivr"

    @classmethod
    def public_registry(cls) -> str:
        return default_registry()

    @classmethod
    def exact_version(cls, selector: str) -> str | None:
        return exact_version(selector)

    @classmethod
    def clean_dependency(cls, name: str, spec: str) -> Wanted:
        if not NAME.fullmatch(name):
            raise ValueError(f"{name!r} is not the name of a package")
        return Wanted(name, clean_selector(spec, name))

    def link_for(self, request: PackageRequest) -> Link:
        return replace(super().link_for(request), accept=_ACCEPT)

    def start_links(self, requests: Sequence[PackageRequest]) -> list[Link]:
        return super().start_links(sorted(requests, key=lambda request: request.name))

    def list_links(self) -> list[Link]:
        # A section names no host, so a scope's list goes by that scope.
        names = {url: scope for scope, url in sorted(self.options.scopes.items())} | {self.options.url: ""}
        return [
            Link(url + LIST_PATH, section=f"packages/{names[url]}", accept=_ACCEPT, tolerated=NO_LIST)
            for url in self.options.listed_registries()
        ]

    def read_list(self, page: Page) -> dict[str, str]:
        if page.status in NO_LIST:
            raise self.no_list(f"HTTP {page.status}")
        try:
            listed = read_package_list(page)
        except NotRecognised as error:
            raise self.no_list(str(error)) from None
        # npm takes a scope from its own registry, whatever another has under that name.
        return {name: stamp for name, stamp in listed.items() if self.registry_of(name) + LIST_PATH == page.link.url}

    def registry_of(self, name: str) -> str:
        return self.options.registry_of(name)

    def declared(self, link: Link) -> list[Entry] | None:
        if link.role != "tarball":
            return None
        return [replace(entry, listing=link.listing) for entry in installation({}, (), link.data["metadata"])]

    def origins(self) -> list[str]:
        return [self.options.url, *self.options.scopes.values()]

    def registry_keys(self) -> dict[str, Any]:
        return {key: value for key, value in self.options if key in _ACCESS_KEYS and value}

    def credentials(self, url: str) -> Credentials | None:
        """The token of the registry whose address `url` starts with, else that of any registry on the same origin."""
        options = self.options
        tokens = [(options.url, options.token)] if options.token else []
        tokens += [(options.scopes[scope], token) for scope, token in options.scope_tokens.items()]
        nearby = [(registry, token) for registry, token in tokens if _is_same_origin(registry, url)]
        if not nearby:
            return None
        _, token = max(nearby, key=lambda it: len(it[0]) if url.startswith(it[0]) else 0)
        secret = token.get_secret_value().strip()
        return Credentials(
            {"Authorization": secret if secret.startswith("Basic ") else f"Bearer {secret}"}, is_bound=True
        )

    def body_reader(self, link: Link) -> BodyReader | None:
        if link.role != "tarball":
            return None
        integrity = Integrity(link.data["integrity"], link.data["sha1"])
        return Tarball(integrity, self.options.max_unpacked_size, self.options.max_files)

    def extract_table(self, page: Page) -> TableExtraction:
        if page.link.role == self.package_list_role:
            return TableExtraction.of(self.list_packages(page))
        if page.link.role == "metadata":
            return TableExtraction.of(Extraction(installation({}, (), page.link.data)))
        if page.link.role == "tarball":
            registries = [*self.origins(), page.link.url, default_registry()]
            return tarball_contents(page, lambda url: any(_is_same_origin(it, url) for it in registries))
        return TableExtraction.of(self._releases(page))

    def _releases(self, page: Page) -> Extraction:
        request, history = self.request_of(page.link), page.history
        if is_absent(page):
            if nothing := absent_package(page, request):
                return nothing
            raise NotRecognised(f"HTTP {page.status}: the registry lists {request.name}, but does not serve it")
        packument = read_packument(page, request.name)
        selected, unmet = self._selected(packument, request)
        if request.is_listed:
            unmet = []
        followed = set[str]()
        if self.options.catch_up is not False:
            followed = packument.published.followed(request.watched, request.pinned, self.options.versions)

        def contents_link(release: Entry) -> Link:
            metadata = installed_fields(request.name, packument.manifests[release.attrs["version"]])
            if self.options.files or request.all_artefacts:
                if release.url:
                    return self._tarball_link(release, metadata)
                unmet.append(f"the registry gives no http(s) address for the tarball of {release.name}")
            return replace(page.link, section="metadata", role="metadata", data=metadata, inline=True, stamp="")

        releases = {version: [release] for version, release in packument.releases.items()}
        found = list_releases(releases, choose_releases(releases, selected, followed, history), contents_link)
        found.first_published = packument.created
        if history:
            # What a new page says of an old release, as after `files` is turned on, is no news.
            read_before = history.indexed.keys() - history.unread
            found.baseline += [release.listing for release in found.entries if release.listing in read_before]
        found.entries[:0] = packument.unpublished
        found.unmet = unmet
        # The list's time moves with every change of the package, but is not the one that the packument shows.
        found.stamp = page.link.stamp
        return found

    def _selected(self, packument: Packument, request: PackageRequest) -> tuple[set[str], list[str]]:
        """The versions that the keys ask for, and a problem for each selector that no version meets."""
        amounts = [(selector, self.options.versions) for selector in request.watched]
        amounts += [(selector, 1) for selector in request.pinned]
        chosen, unmet = set[str](), list[str]()
        for selector, amount in amounts:
            chosen.update(met := packument.published.choose(selector, amount))
            if not met:
                unmet.append(_unmet(packument, request.name, selector, amount))
        if packument.unreadable:
            unmet.append(f"{request.name} lists {packument.unreadable[0][:80]!r}, which is not a version")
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
    def options_for_refusal(cls, page: Page) -> dict[str, Any] | None:
        if _VERDACCIO_WITHOUT_FRONT in page.body:
            return {"url": page.url.partition("?")[0].rstrip("/") + "/", "packages": ["*"]}
        return None

    @classmethod
    def options_for_page(cls, page: Page) -> dict[str, Any] | None:
        address = page.url.partition("?")[0].rstrip("/")
        if page.url and _VERDACCIO_FRONT in page.body:
            return {"url": f"{address.partition('/-/web')[0]}/", "packages": ["*"]}
        document = parse_json(page) if is_json(page) else None
        if address.endswith(f"/{LIST_PATH}") and isinstance(document, dict) and "_updated" in document:
            return {"url": address.removesuffix(LIST_PATH), "packages": ["*"]}
        if not (isinstance(document, dict) and "dist-tags" in document and isinstance(document.get("name"), str)):
            return None
        name = document["name"]
        # The slash after a scope may be escaped or not.
        for base in (address.rsplit("/", parts)[0] for parts in (1, 2)):
            if NAME.fullmatch(name) and unquote(address.removeprefix(base)) == f"/{name}":
                return {"url": f"{base}/", "packages": [name]}
        return None


def _is_same_origin(registry: str, url: str) -> bool:
    """Whether `url` has the registry's host and port, and either its scheme or https."""
    try:
        own, other = urlsplit(registry), urlsplit(url)
        if own.hostname != other.hostname or other.scheme not in (own.scheme, "https") or "\\" in other.netloc:
            return False
        usual = {"http": 80, "https": 443}[other.scheme]
        return (own.port or usual) == (other.port or usual)
    except ValueError:
        return False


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
