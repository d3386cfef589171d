"""From what a user names (a source, a URL or a purl) to the source to crawl."""

import hashlib
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from typing import Any
from urllib.parse import unquote, urlsplit

from listwatch.config.loading import Config, source_from_keys
from listwatch.config.source import Source
from listwatch.crawl.probe import detect
from listwatch.errors import ConfigError, PageError, UsageError
from listwatch.extract.detection import keys_for_url
from listwatch.extract.registry import extractor_class, known_types, options_model
from listwatch.model.budget import HostBudget
from listwatch.model.report import SourceStatus
from listwatch.text.purl import Purl, parse_purl
from listwatch.text.urls import clean_url

_NAME_LENGTH = 60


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


async def source_at(config: Config, address: str, budget: HostBudget, indexed: Mapping[str, SourceStatus]) -> Source:
    """The source for a URL or purl: a configured one that starts there, else one made for it on the spot."""
    address = clean_address(address)
    if configured := source_starting_at(config, address):
        return configured
    try:
        keys = await keys_for(config, address, budget)
    except PageError:
        # A site that is down today is still the source that it was, and its crawl records the failure.
        known = next((it for it in indexed.values() if _same(it.url, address) and it.name not in config.sources), None)
        if known is None:
            raise
        return make_source(config, known.name, {"type": known.type, "url": known.url})
    keys, credentials = with_pip_index(keys)
    source = make_source(config, "unnamed", keys)
    if configured := twin_of(config, source):
        return configured
    taken = {name: status.url for name, status in indexed.items()} | dict.fromkeys(configured_names(config), "")
    return replace(source, name=name_for(address, keys | {"url": start_of(source)}, taken), **credentials)


async def keys_for(config: Config, address: str, budget: HostBudget) -> dict[str, Any]:
    """Source-file keys for a clean URL or purl. The page is fetched only if the address does not tell the type."""
    if keys := keys_for_url(address):
        return keys
    if address.startswith("pkg:"):
        raise UsageError(f"no source type reads {address}: try pkg:pypi/NAME, pkg:npm/NAME or pkg:github/USER/REPO")
    return await detect(address, make_source(config, "probe", {"type": "directory", "url": address}), budget)


def with_pip_index(keys: dict[str, Any], given: str | None = None) -> tuple[dict[str, Any], dict[str, Any]]:
    """Packages come from the `given` registry, else from the one that their installer uses here.

    Its credentials are returned apart.
    """
    extractor = extractor_class(keys["type"])
    index = os.environ.get(extractor.registry_variable, "").strip() if given is None else given
    if given is None and (extractor.registry_key in keys or not index):
        return keys, {}
    try:
        url, credentials = _without_credentials(index)
        return keys | {extractor.registry_key: clean_url(urlsplit(url)._replace(query="").geturl())}, credentials
    except (ValueError, UsageError):
        origin = extractor.registry_variable if given is None else "the registry's address"
        raise UsageError(f"{origin} is not a valid http(s) URL") from None


def package_source(config: Config, purl: Purl, versions: int | str, index_url: str | None, wheel: str | None) -> Source:
    """A source for one package, which reaches its index as a configured source of the same type would."""
    keys: dict[str, Any] = {**(keys_for_url(str(purl)) or {}), "versions": versions}
    if wheel and "wheels" in options_model(keys["type"]).model_fields:
        keys["wheels"] = f"*{wheel}*"
    url_key, credentials = extractor_class(keys["type"]).registry_key, dict[str, Any]()
    template = None if index_url else _template_for(config, keys["type"], purl)
    if index_url:
        keys[url_key], credentials = _without_credentials(index_url)
    elif template is None:
        keys, credentials = with_pip_index(keys)
    if template is None and url_key in keys:
        asked = _index_url(make_source(config, "identify", keys))
        template = next(
            (it for it in config.sources.values() if it.type == keys["type"] and _index_url(it) == asked), None
        )
    elif template is None and (faulty := [*config.broken, *config.unusable]):
        # That source may name a private index, and a private package's name must not go to the public one.
        raise UsageError(f"the source {faulty[0]} cannot be used (see `listwatch check`): mend it, or give --index-url")
    if template is not None:
        keys |= extractor_class(template.type)(template.options).registry_keys()
    source = make_source(config, "identify", keys)
    # Two indexes under one name would be recorded as each other's changes.
    digest = hashlib.sha256(_index_url(source).encode()).hexdigest()[:6]
    name = f"identify-{name_for(str(purl.project), {}, {})}-{digest}"
    base = template or source
    return replace(base, name=name, options=source.options, file=None, include=(), exclude=(), **credentials)


def package_purl(text: str) -> Purl:
    """The purl that --package gives. Raises UsageError if no source type can index its versions."""
    try:
        purl = parse_purl(clean_address(text) if text.strip().lower().startswith("pkg:") else text)
    except ValueError as error:
        raise UsageError(f"--package: {error}") from None
    if not (keys := keys_for_url(str(purl))) or not extractor_class(keys["type"]).registry_key:
        raise UsageError(f"--package cannot index {purl}: give pkg:pypi/NAME, pkg:npm/NAME or pkg:github/USER/REPO")
    return purl


def make_source(config: Config, name: str, keys: dict[str, Any]) -> Source:
    return source_from_keys(name, keys, config.settings, options_model, known_types())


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
    """What a source reads. `add` writes `catch_up`, which does not make it another."""
    return source.type, {name: value for name, value in source.options if name != "catch_up"}


def source_starting_at(config: Config, url: str | None) -> Source | None:
    return next((it for it in config.sources.values() if _same(_own_page(it), url)), None)


def reads_registry(source: Source) -> bool:
    """Whether the source looks packages up by name."""
    return bool(extractor_class(source.type).registry_key) and not _own_page(source)


def _own_page(source: Source) -> str | None:
    """Where a source starts, unless that is a registry, whose address all the sources that read from it share."""
    return None if extractor_class(source.type).registry_key == "url" else start_of(source)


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


def _template_for(config: Config, source_type: str, purl: Purl) -> Source | None:
    """The source whose index to use: one that names the package, else the first of the type."""
    sources = [
        source
        for _, source in sorted(config.sources.items())
        if source.type == source_type and source.enabled and not _own_page(source)
    ]
    return max(sources, key=lambda source: _reads_package(source, purl), default=None)


def _reads_package(source: Source, purl: Purl) -> bool:
    """Whether a source reads the package, by its own keys or by its manifest."""
    named = re.compile(rf"/{re.escape(purl.name)}(?:[/@?]|$)")
    return any(named.search(unquote(link.url)) for link in extractor_class(source.type)(source.options).start().links)


def _index_url(source: Source) -> str:
    extractor = extractor_class(source.type)(source.options)
    return extractor.registry_keys()[extractor.registry_key]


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
