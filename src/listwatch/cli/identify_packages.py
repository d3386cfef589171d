"""`identify --package`: indexing a package's versions until one explains the files."""

import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import unquote, urlsplit

from listwatch.cli.context import Context
from listwatch.cli.crawling import crawl_sources
from listwatch.cli.output.progress import Display
from listwatch.config.loading import Config
from listwatch.config.source import Source
from listwatch.crawl.crawler import Crawler
from listwatch.ecosystems.releases import is_same_release
from listwatch.errors import UsageError
from listwatch.extract.detection import keys_for_url
from listwatch.extract.registry import extractor_class
from listwatch.provenance.files import FileSet
from listwatch.provenance.findings import Identification
from listwatch.provenance.identify import identify_sample
from listwatch.service.targets import clean_address, make_source, name_for
from listwatch.store.database import Database
from listwatch.text.purl import Purl, parse_purl
from listwatch.text.strings import printable

#: How many of the newest versions each round reads. Those that an earlier round read are not fetched again.
_ROUNDS: tuple[int | str, ...] = (1, 4, 16, 64, "all")


async def index_packages(
    context: Context,
    database: Database,
    sample: FileSet,
    packages: Sequence[str],
    index_url: str | None,
    wheel: str | None,
) -> bool:
    """Returns whether every crawl went well."""
    config, display = context.load_config(), Display()
    crawler = Crawler(database, display)
    wanted = [(_purl(text), keys_for_url(clean_address(text)) or {}) for text in map(printable, packages)]
    went_well = True
    for purl, keys in wanted:
        result = await identify_sample(database, sample)
        pins = [purl] if purl.version else _declared(purl, result)
        rounds = [(it, versions) for it in pins or [purl] for versions in (_ROUNDS[:1] if pins else _ROUNDS)]
        for asked, versions in rounds:
            if _is_explained(asked, result):
                continue
            source = package_source(config, asked, versions, index_url or keys.get("url"), wheel)
            crawler.share_hosts([*config.sources.values(), source])
            if not await crawl_sources(crawler, display, [source]):
                went_well = False
                if not pins:
                    break
            result = await identify_sample(database, sample)
    return went_well


def package_source(config: Config, purl: Purl, versions: int | str, index_url: str | None, wheel: str | None) -> Source:
    """A source for one package, which reaches its index as a configured source of the same type would."""
    keys: dict[str, Any] = {**(keys_for_url(str(purl)) or {}), "versions": versions}
    is_pypi = keys["type"] == "pypi"
    if wheel and is_pypi:
        keys["wheels"] = f"*{wheel}*"
    url_key, credentials = "url" if is_pypi else "api_url", dict[str, Any]()
    model = None if index_url else _configured(config, keys["type"], purl)
    if model is None and (given := index_url or (os.environ.get("PIP_INDEX_URL", "").strip() if is_pypi else None)):
        keys[url_key], credentials = _without_credentials(given)
        asked = _address(make_source(config, "identify", keys))
        model = next((it for it in config.sources.values() if it.type == keys["type"] and _address(it) == asked), None)
    elif model is None and (faulty := [*config.broken, *config.unusable]):
        # That source may name a private index, and a private package's name must not go to the public one.
        raise UsageError(f"the source {faulty[0]} cannot be used (see `listwatch check`): mend it, or give --index-url")
    if model is not None:
        keys[url_key] = _address(model)
        keys |= {"cdn_url": model.options.cdn} if not is_pypi and model.options.cdn else {}
    source = make_source(config, "identify", keys)
    # Two indexes under one name would be recorded as each other's changes.
    digest = hashlib.sha256(_address(source).encode()).hexdigest()[:6]
    name = f"identify-{name_for(str(purl.project), {}, {})}-{digest}"
    base = model or source
    return replace(base, name=name, options=source.options, file=None, include=(), exclude=(), **credentials)


def _purl(text: str) -> Purl:
    try:
        purl = parse_purl(clean_address(text) if text.strip().lower().startswith("pkg:") else text)
    except ValueError as error:
        raise UsageError(f"--package: {error}") from None
    if (keys_for_url(str(purl)) or {}).get("type") not in ("pypi", "jsdelivr"):
        raise UsageError(f"--package cannot index {purl}: give pkg:pypi/NAME, pkg:npm/NAME or pkg:github/USER/REPO")
    return purl


def _declared(project: Purl, result: Identification) -> list[Purl]:
    """The versions of a project that manifests among the files name."""
    named = {it.suggestion for it in result.findings} | {it.package for it in result.releases if it.is_declared}
    purls = map(parse_purl, sorted(filter(None, named)))
    return [purl for purl in purls if purl.project == project and purl.version]


def _is_explained(purl: Purl, result: Identification) -> bool:
    """Whether to read more of a package, or of one version of it, would tell nothing new."""

    def is_meant(text: str | None) -> bool:
        other = parse_purl(text) if text else None
        return other is not None and (is_same_release(other, purl) if purl.version else other.project == purl)

    copies = [summary for summary in result.releases if any(map(is_meant, summary.candidates))]
    doubtful = any(summary.verdicts["modified"] and not summary.is_declared for summary in copies)
    # A bare digest says nothing about itself, so it could be in any version not yet read.
    doubtful |= any(it.verdict == "unknown" and (is_meant(it.suggestion) or not it.path) for it in result.findings)
    return bool(copies) and not doubtful


def _configured(config: Config, source_type: str, purl: Purl) -> Source | None:
    """The source whose index to use: one that names the package, else the first of the type."""
    sources = [
        source
        for _, source in sorted(config.sources.items())
        if source.type == source_type and source.enabled and (source_type == "pypi" or not source.options.url)
    ]
    return max(sources, key=lambda source: _names(source, purl), default=None)


def _names(source: Source, purl: Purl) -> bool:
    """Whether a source reads the package, by its own keys or by its manifest."""
    named = re.compile(rf"/{re.escape(purl.name)}(?:[/@?]|$)")
    return any(named.search(unquote(link.url)) for link in extractor_class(source.type)(source.options).start().links)


def _address(source: Source) -> str:
    return str(source.options.url if source.type == "pypi" else source.options.api)


def _without_credentials(url: str) -> tuple[str, dict[str, Any]]:
    """pip takes a user and password in the URL, but ours are kept out of everything that is logged or stored."""
    try:
        parts = urlsplit(url.strip())
    except ValueError:
        raise UsageError("the index URL has no valid host") from None
    if parts.username is None:
        return url, {}
    credentials = {"username": unquote(parts.username), "password": unquote(parts.password or "")}
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl(), credentials
