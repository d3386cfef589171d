"""The `jsdelivr` source type."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qs, urlsplit

from listwatch.ecosystems.manifest import Wanted
from listwatch.ecosystems.npm.package_json import build_hooks
from listwatch.ecosystems.npm.registries import default_registry
from listwatch.ecosystems.npm.versions import exact_version
from listwatch.errors import NotRecognised
from listwatch.extract.documents.parsing import looks_like_json, parse_html
from listwatch.extract.packages import PackageExtractor, PackageRequest, is_absent
from listwatch.extract.sites.jsdelivr import api, cdn
from listwatch.extract.sites.jsdelivr.cdn import is_listing, read_html, read_text
from listwatch.extract.sites.jsdelivr.options import JsdelivrOptions, directory_url
from listwatch.extract.sites.jsdelivr.packages import (
    PUBLIC_API,
    PUBLIC_CDN,
    Package,
    Spec,
    parse_address,
    parse_spec,
    select,
)
from listwatch.model.page import Extraction, Link, Page, TableExtraction
from listwatch.text.urls import clean_url, host_of

_NAMING_HOSTS = ("data.jsdelivr.com", "www.jsdelivr.com", "jsdelivr.com")


class JsdelivrExtractor(PackageExtractor):
    """Reads packages through the data API or, given a `url`, one directory of the CDN and all below it."""

    Options = JsdelivrOptions
    options: JsdelivrOptions
    version = 2
    metadata_may_change = False
    history_roles = ("versions",)
    purl_type = "npm"
    registry_key = "api_url"
    when_barred = (
        "Name the package in `packages` to read it through the data API, "
        "or, if you run the site or have leave to crawl it, set robots = false."
    )

    def start(self) -> Extraction:
        if self.options.url:
            return Extraction(links=[cdn.start_link(self.options.url)])
        return super().start()

    def lookup(self, name: str, spec: str) -> Link | None:
        return None if self.options.url else super().lookup(name, spec)

    @classmethod
    def public_registry(cls) -> str:
        return PUBLIC_API

    @classmethod
    def parse_wanted(cls, text: str) -> Wanted:
        spec = parse_spec(text)
        return Wanted(spec.package.name, spec.selector)

    @classmethod
    def exact_version(cls, selector: str) -> str | None:
        return exact_version(selector)

    @classmethod
    def clean_dependency(cls, name: str, spec: str) -> Wanted:
        return Wanted(name, select(Package("npm", name), spec).selector)

    def link_for(self, request: PackageRequest) -> Link:
        return api.versions_link(self.options.api, [request])

    def request_of(self, link: Link) -> PackageRequest:
        package = parse_spec(link.data["package"]).package
        return PackageRequest(
            package.name if package.registry == "npm" else str(package), link.data["watch"], link.data["pins"]
        )

    def start_links(self, requests: Sequence[PackageRequest]) -> list[Link]:
        # GitHub ignores letter case, so several names may mean one repository.
        by_package: dict[str, list[PackageRequest]] = {}
        for request in sorted(requests, key=_first_spec):
            by_package.setdefault(Package.named(request.name).key, []).append(request)
        links = [api.versions_link(self.options.api, same) for same in by_package.values()]
        return list(api.with_exact_releases(self.options.api, links))

    def upstream_of(self, name: str) -> str:
        return default_registry()

    def public_upstream(self) -> str:
        # Only the public service is known to describe the public registry.
        return default_registry() if self.options.api == PUBLIC_API else ""

    def origins(self) -> list[str]:
        if self.options.url:
            return [self.options.url]
        urls = [url for url in (self.options.api, self.options.cdn) if url]
        # Credentials go to the first, and they are meant for a server of the user's own.
        return sorted(urls, key=lambda url: url in (PUBLIC_API, PUBLIC_CDN))

    def registry_keys(self) -> dict[str, str]:
        keys = {"api_url": self.options.api}
        if self.options.cdn:
            keys["cdn_url"] = self.options.cdn
        return keys

    def extract_table(self, page: Page) -> TableExtraction:
        return api.read_files(page, self.options) if page.link.role == "files" else TableExtraction.of(self._read(page))

    def _read(self, page: Page) -> Extraction:
        match page.link.role:
            case "versions":
                return Extraction() if is_absent(page) else api.read_versions(page, self.options)
            case "unmatched":
                return api.read_unmatched(page, self.options)
            case "resolve":
                return cdn.read_resolved(page)
            case _:
                return cdn.read_directory(page)

    @classmethod
    def options_for_url(cls, url: str) -> dict[str, Any] | None:
        with suppress(ValueError):
            if url.strip().lower().startswith("pkg:"):
                return {"packages": [str(parse_spec(url))]}
            url = clean_url(url)
            host = host_of(url) or ""
            if host.endswith(".jsdelivr.net"):
                return {"url": directory_url(url)}
            if host in _NAMING_HOSTS:
                spec, query = parse_address(url).spec, parse_qs(urlsplit(url).query)
                [selector, *_] = query.get("version") or query.get("specifier") or [spec.selector]
                return {"packages": [str(select(spec.package, selector))]}
        return None

    @classmethod
    def options_for_page(cls, page: Page) -> dict[str, Any] | None:
        with suppress(ValueError, NotRecognised):
            if looks_like_json(page):
                return _options_for_answer(page)
            if is_listing(parse_html(page)):
                if page.url:
                    return {"url": directory_url(page.url)}
                listing = read_html(page)
                return {"url": cdn.directory_link(PUBLIC_CDN, listing.release, listing.directory).url}
        return None

    @classmethod
    def read_saved(cls, page: Page) -> Extraction:
        if looks_like_json(page):
            document = api.api_document(page)
            release, base = api.release_of(document), PUBLIC_CDN
            entries = list(api.files_of(document, release, base))
        else:
            listing = read_text(page.text) if page.content_type.startswith("text/plain") else read_html(page)
            release, base = listing.release, PUBLIC_CDN
            with suppress(ValueError):
                base = parse_address(page.url).base
            entries = listing.entries(base)
        result = Extraction([release.entry(base), *entries], complete=bool(entries))
        if release.package.registry == "npm":
            result.entries += build_hooks(entry.key for entry in entries if entry.kind == "file")
        for entry in result.entries:
            entry.listing = result.entries[0].listing
        return result


def _first_spec(request: PackageRequest) -> str:
    """Orders the first links. An interrupted crawl is resumed only if their order has stayed the same."""
    return str(Spec(Package.named(request.name), request.all_watched[0]))


def _options_for_answer(page: Page) -> dict[str, Any] | None:
    document = api.api_document(page)
    if not document.keys() & {"versions", "files", "links"}:
        return None
    version = document.get("version")
    keys = {"packages": [str(select(api.package_of(document), version if isinstance(version, str) else ""))]}
    base = parse_address(page.url).base.removesuffix("/packages") if page.url else PUBLIC_API
    return keys if base == PUBLIC_API else {"api_url": base, **keys}
