"""From what a user names (a source, a URL or a purl) to the source to crawl."""

import hashlib
import logging
import re
from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from listwatch.config.loading import Config
from listwatch.config.source import Source
from listwatch.crawl.plan import origins_of
from listwatch.crawl.probe import detect
from listwatch.ecosystems.registries import Checkout
from listwatch.errors import ConfigError, PageError, UsageError
from listwatch.extract.detection import keys_for_url
from listwatch.extract.packages import PURL_EXAMPLES
from listwatch.extract.registry import extractor_class
from listwatch.model.budget import HostBudget
from listwatch.model.report import SourceStatus
from listwatch.registry.choosing import Registries
from listwatch.registry.pool import about_login
from listwatch.registry.sources import make_source, package_type, reads_registry
from listwatch.registry.versions import named_for_registry, superseded_keys, versions_source
from listwatch.text.purl import Purl, parse_purl
from listwatch.text.urls import clean_url

log = logging.getLogger(__name__)

_NAME_LENGTH = 60
_BESIDE_SUBJECT = ("catch_up", "token", "scope_tokens")


def is_address(target: str) -> bool:
    return "://" in target or target.strip().lower().startswith("pkg:")


def named_source(config: Config, name: str) -> Source:
    """The configured source of this name. Raises ConfigError if its file is faulty, and UsageError if there is none."""
    if name in config.sources:
        return config.sources[name]
    if name in config.broken:
        raise ConfigError(*config.broken[name])
    if name in config.unusable:
        raise ConfigError(config.unusable[name])
    near = get_close_matches(name, [*config.sources, *config.broken, *config.unusable], 1)
    advice = f"did you mean {near[0]!r}?" if near else "give a name that `listwatch status` shows, or an http(s) URL"
    raise UsageError(f"there is no source named {name!r}: {advice}")


async def source_at(
    config: Config,
    address: str,
    budget: HostBudget,
    indexed: Mapping[str, SourceStatus],
    *,
    trust_project: bool = False,
) -> Source:
    """The source for a URL or purl: a configured one that starts there, else one made for it on the spot."""
    address = clean_address(address)
    if configured := source_starting_at(config, address):
        return configured
    try:
        keys = await keys_for(config, address, budget)
    except PageError as error:
        # A site that is down today is still the source that it was, and its crawl records the failure.
        known = next((it for it in indexed.values() if _same(it.url, address) and it.name not in config.sources), None)
        if known is None:
            raise
        try:
            return make_source(config, known.name, {"type": known.type, "url": known.url})
        except ConfigError:
            # Its type needs more keys than the index keeps.
            raise error from None
    keys = carrying_on(config, keys, address, None, indexed)
    completed = Registries(config, project=Checkout.at(Path.cwd(), is_trusted=trust_project)).complete(keys)
    source = completed.source(config, "unnamed")
    if configured := twin_of(config, source):
        return configured
    if hint := about_login(completed.registries):
        log.warning("%s%s", address, hint)
    taken = {name: status.url for name, status in indexed.items()} | dict.fromkeys(configured_names(config), "")
    return replace(source, name=name_of(source, address, keys, taken))


async def keys_for(config: Config, address: str, budget: HostBudget) -> dict[str, Any]:
    """Source-file keys for a clean URL or purl. The page is fetched only if the address does not tell the type."""
    if keys := keys_for_url(address):
        return keys
    if address.startswith("pkg:"):
        raise UsageError(f"no source type reads {address}: try {PURL_EXAMPLES}")
    return await detect(address, make_source(config, "probe", {"type": "directory", "url": address}), budget)


def carrying_on(
    config: Config, keys: dict[str, Any], address: str, name: str | None, indexed: Mapping[str, SourceStatus]
) -> dict[str, Any]:
    """`keys`, or those of the type that theirs supersedes if a source file or the index has such a source."""
    # A crawl of source files starts faster without this.
    from listwatch.extract.repositories.base import RepositoryExtractor

    crawled = indexed.get(name or name_for(address, keys, {}))
    is_repository = issubclass(extractor_class(keys["type"]), RepositoryExtractor)
    if is_repository and crawled and crawled.type == "directory" and _same(crawled.url, keys["url"]):
        # Read as a repository, a mirror would lose all its files from the index.
        return {"type": crawled.type, "url": crawled.url}
    if (older := superseded_keys(keys, address)) is None:
        return keys
    crawled = indexed.get(name or name_for(address, older, {}))
    is_configured = name is None and twin_of(config, make_source(config, "unnamed", older))
    return older if is_configured or (crawled and crawled.type == older["type"]) else keys


async def package_source(
    config: Config, purl: Purl, versions: int | str, given: str | None, build: str | None, *, is_registry: bool = False
) -> Source:
    """The source under which `identify --package` indexes a package. `versions_source` says what the rest means."""
    source = await versions_source(config, purl, versions, given, build, is_registry=is_registry)
    return named_for_registry(source, f"identify-{name_for(str(purl.project), {}, {})}")


def package_purl(text: str) -> Purl:
    """The purl that --package gives. Raises UsageError if no source type can index its versions."""
    try:
        purl = parse_purl(clean_address(text) if text.strip().lower().startswith("pkg:") else text)
    except ValueError as error:
        raise UsageError(f"--package: {error}") from None
    if not (keys := keys_for_url(str(purl))) or package_type(keys["type"]) is None:
        raise UsageError(f"--package cannot index {purl}: give {PURL_EXAMPLES}")
    return purl


def clean_address(address: str) -> str:
    if address.strip().lower().startswith("pkg:"):
        return "pkg:" + address.strip()[4:]
    try:
        return clean_url(address)
    except ValueError as error:
        raise UsageError(str(error)) from None


def configured_names(config: Config) -> list[str]:
    return [*config.sources, *config.broken, *config.unusable]


def start_of(source: Source) -> str | None:
    return getattr(source.options, "url", None)


def twin_of(config: Config, source: Source) -> Source | None:
    """The configured source that starts at the same page, or reads the same packages from the same place."""
    same = (it for it in config.sources.values() if _subject(it) == _subject(source))
    return next(same, None) or source_starting_at(config, _own_page(source))


def _subject(source: Source) -> tuple[str, dict[str, Any]]:
    """What a source reads. What `add` writes beside that does not make it another."""
    return source.type, {name: value for name, value in source.options if name not in _BESIDE_SUBJECT}


def source_starting_at(config: Config, url: str | None) -> Source | None:
    return next((it for it in config.sources.values() if _same(_own_page(it), url)), None)


def _own_page(source: Source) -> str | None:
    """Where a source starts, unless that is a registry, whose address all the sources that read from it share."""
    return None if reads_registry(source) else start_of(source)


def name_of(source: Source, address: str, keys: Mapping[str, Any], taken: Mapping[str, str | None]) -> str:
    """As `name_for`. The index records a source that has no `url` under its first origin."""
    keys = {**keys, "url": start_of(source)}
    name, plain = name_for(address, keys, taken), name_for(address, keys, {})
    is_own = keys["url"] is None and _same(taken.get(plain), next(iter(origins_of(source)), None))
    return plain if is_own and name not in taken else name


def name_for(address: str, keys: Mapping[str, Any], taken: Mapping[str, str | None]) -> str:
    """A readable name that is the same every time. `taken` gives the URL that each name in use stands for."""
    url = keys.get("url")
    subject = address if url is None or keys.keys() & {"projects", "packages", "from"} else url
    bare = re.sub(r"^(?:https?://(?:www\.)?|pkg:)", "", subject).rstrip("/")
    name = re.sub(r"[^a-z0-9.]+", "-", unquote(bare).lower())[:_NAME_LENGTH].strip("-.") or "source"
    # Two sites under one name would be recorded as each other's changes.
    if name in taken and taken[name] != url and not _same(taken[name], url):
        digest = hashlib.sha256(ascii((bare, (url or "").rstrip("/"))).encode()).hexdigest()
        return f"{name}-{digest[:6]}"
    return name


def _same(url: str | None, other: str | None) -> bool:
    return url is not None and other is not None and url.rstrip("/") == other.rstrip("/")
