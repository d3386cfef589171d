"""The `jsdelivr` source type."""

from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

from listwatch.ecosystems.manifest import Manifest
from listwatch.ecosystems.npm import ECOSYSTEM
from listwatch.ecosystems.npm.package_json import build_hooks
from listwatch.ecosystems.npm.versions import exact_version
from listwatch.errors import NotRecognised
from listwatch.extract.base import TableExtractor
from listwatch.extract.documents.parsing import looks_like_json, parse_html
from listwatch.extract.packages import is_skipped, without_skipped
from listwatch.extract.sites.jsdelivr import api, cdn
from listwatch.extract.sites.jsdelivr.cdn import is_listing, read_html, read_text
from listwatch.extract.sites.jsdelivr.options import JsdelivrOptions, directory_url
from listwatch.extract.sites.jsdelivr.packages import (
    PUBLIC_API,
    PUBLIC_CDN,
    Package,
    Release,
    Spec,
    parse_address,
    parse_spec,
    select,
)
from listwatch.model.page import Extraction, Link, Page, TableExtraction
from listwatch.text.urls import clean_url, host_of

_NAMING_HOSTS = ("data.jsdelivr.com", "www.jsdelivr.com", "jsdelivr.com")


class JsdelivrExtractor(TableExtractor):
    Options = JsdelivrOptions
    options: JsdelivrOptions
    version = 2
    history_roles = ("versions",)
    registry_key = "api_url"
    when_barred = (
        "Name the package in `packages` to read it through the data API, "
        "or, if you run the site or have leave to crawl it, set robots = false."
    )

    def start(self) -> Extraction:
        if self.options.url:
            return Extraction(links=[cdn.start_link(self.options.url)])
        manifest = ECOSYSTEM.read_manifest(path, self.options.api) if (path := self.options.manifest) else Manifest()
        manifest = without_skipped(manifest, self.options.skip)
        pins = [Spec(Package("npm", it.name), it.specifier) for it in manifest.wanted]
        watched = [*map(parse_spec, self.options.packages), *(Spec(spec.package) for spec in pins)]
        watched = [spec for spec in watched if not is_skipped(spec.package.name, self.options.skip)]
        links = list(api.with_exact_releases(self.options.api, api.version_links(self.options.api, watched, pins)))
        exact = sorted({Release(it.package, it.selector).listing for it in pins if exact_version(it.selector)})
        return Extraction(links=links, problems=manifest.problems, pins=exact)

    def lookup(self, name: str, spec: str) -> Link | None:
        if self.options.url or is_skipped(name, self.options.skip):
            return None
        try:
            return api.version_links(self.options.api, [], [select(Package("npm", name), spec)])[0]
        except ValueError:
            return None

    def origins(self) -> list[str]:
        if self.options.url:
            return [self.options.url]
        urls = [url for url in (self.options.api, self.options.cdn) if url]
        # Credentials go to the first, and they are meant for a server of the user's own.
        return sorted(urls, key=lambda url: url in (PUBLIC_API, PUBLIC_CDN))

    def registry_keys(self) -> dict[str, str]:
        return {"api_url": self.options.api} | ({"cdn_url": self.options.cdn} if self.options.cdn else {})

    def extract_table(self, page: Page) -> TableExtraction:
        return api.read_files(page, self.options) if page.link.role == "files" else TableExtraction.of(self._read(page))

    def _read(self, page: Page) -> Extraction:
        match page.link.role:
            case "versions":
                return api.read_versions(page, self.options)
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
    def reads_manifest(cls, path: Path) -> bool:
        return ECOSYSTEM.is_manifest(path)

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
        hooks = build_hooks(it.key for it in entries if it.kind == "file") if release.package.registry == "npm" else ()
        result = Extraction([release.entry(base), *entries, *hooks], complete=bool(entries))
        for entry in result.entries:
            entry.listing = result.entries[0].listing
        return result


def _options_for_answer(page: Page) -> dict[str, Any] | None:
    document = api.api_document(page)
    if not document.keys() & {"versions", "files", "links"}:
        return None
    version = document.get("version")
    keys = {"packages": [str(select(api.package_of(document), version if isinstance(version, str) else ""))]}
    base = parse_address(page.url).base.removesuffix("/packages") if page.url else PUBLIC_API
    return keys if base == PUBLIC_API else {"api_url": base, **keys}
