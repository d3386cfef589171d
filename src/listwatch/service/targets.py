"""From what a user names (a source, a URL or a purl) to the source to crawl."""

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from listwatch.config.loading import Config, source_from_keys
from listwatch.config.source import Source
from listwatch.crawl.plan import origins_of
from listwatch.crawl.probe import detect
from listwatch.errors import ConfigError, PageError, UsageError
from listwatch.extract.base import RegistryAccess
from listwatch.extract.detection import keys_for_url
from listwatch.extract.registry import extractor_class, known_types, options_model
from listwatch.model.budget import HostBudget
from listwatch.model.report import SourceStatus
from listwatch.text.purl import Purl, parse_purl
from listwatch.text.urls import clean_url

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
    keys, secrets, _ = with_registry(carrying_on(config, keys, address, None, indexed), None, Path.cwd())
    source = make_source(config, "unnamed", keys)
    if configured := twin_of(config, source):
        return configured
    taken = {name: status.url for name, status in indexed.items()} | dict.fromkeys(configured_names(config), "")
    return with_secrets(replace(source, name=name_of(source, address, keys, taken)), secrets)


async def keys_for(config: Config, address: str, budget: HostBudget) -> dict[str, Any]:
    """Source-file keys for a clean URL or purl. The page is fetched only if the address does not tell the type."""
    if keys := keys_for_url(address):
        return keys
    if address.startswith("pkg:"):
        raise UsageError(f"no source type reads {address}: try pkg:pypi/NAME, pkg:npm/NAME or pkg:github/USER/REPO")
    return await detect(address, make_source(config, "probe", {"type": "directory", "url": address}), budget)


def with_registry(keys: dict[str, Any], given: str | None, project: Path | None) -> RegistryAccess:
    """Packages come from the `given` registry, else from the one that their installer uses in the folder `project`.

    With None for that, only the user's own settings count, as they must where the folder may be a stranger's.
    """
    extractor, credentials = extractor_class(keys["type"]), dict[str, Any]()
    index = os.environ.get(extractor.registry_variable, "").strip() if given is None else given
    if given is not None or (index and extractor.registry_key not in keys):
        try:
            url, credentials = _without_credentials(index)
            keys = keys | {extractor.registry_key: clean_url(urlsplit(url)._replace(query="").geturl())}
        except (ValueError, UsageError):
            origin = extractor.registry_variable if given is None else "the registry's address"
            raise UsageError(f"{origin} is not a valid http(s) URL") from None
    try:
        access = extractor.installer_access(keys, project)
    except ValueError as error:
        raise UsageError(str(error)) from None
    return access._replace(secrets=access.secrets | credentials)


def with_secrets(source: Source, secrets: Mapping[str, Any]) -> Source:
    """The source with the secrets of a `RegistryAccess`, some of which are its type's own keys."""
    own = {key: value for key, value in secrets.items() if key in type(source.options).model_fields}
    common = {key: value for key, value in secrets.items() if key not in own}
    return replace(source, options=source.options.model_copy(update=own), **common)


def superseded_keys(keys: dict[str, Any], address: str) -> dict[str, Any] | None:
    """The keys with which an older type reads the same purl or manifest, unless they name a registry."""
    extractor = extractor_class(keys["type"])
    if not extractor.supersedes or extractor.registry_key in keys:
        return None
    same = {"from": keys["from"]} if "from" in keys else extractor_class(extractor.supersedes).options_for_url(address)
    return {"type": extractor.supersedes, **same} if same else None


def carrying_on(
    config: Config, keys: dict[str, Any], address: str, name: str | None, indexed: Mapping[str, SourceStatus]
) -> dict[str, Any]:
    """`keys`, or those of the type that theirs supersedes if a source file or the index has such a source."""
    if (older := superseded_keys(keys, address)) is None:
        return keys
    crawled = indexed.get(name or name_for(address, older, {}))
    is_configured = name is None and twin_of(config, make_source(config, "unnamed", older))
    return older if is_configured or (crawled and crawled.type == older["type"]) else keys


def _keys_to_identify(config: Config, purl: Purl, index_url: str | None) -> dict[str, Any]:
    """The keys for a package's versions. An older type lists them more cheaply, so it serves for a public package."""
    keys = keys_for_url(str(purl)) or {}
    if (older := superseded_keys(keys, str(purl))) is None:
        return keys
    if index_url:
        return older
    if template := _template_for(config, (older["type"], keys["type"]), purl):
        return older if template.type == older["type"] else keys
    return older if with_registry(keys, None, None).keys == keys else keys


def package_source(
    config: Config,
    purl: Purl,
    versions: int | str,
    index_url: str | None,
    wheel: str | None,
    registry: str | None = None,
) -> Source:
    """A source for one package, which reaches its index as a configured source of the same type would.

    For an npm package, `index_url` is jsDelivr's API, and `registry` an npm registry.
    """
    keys = (keys_for_url(str(purl)) or {}) if registry else _keys_to_identify(config, purl, index_url)
    keys, index_url = keys | {"versions": versions}, registry or index_url
    if wheel and "wheels" in options_model(keys["type"]).model_fields:
        keys["wheels"] = f"*{wheel}*"
    url_key, credentials = extractor_class(keys["type"]).registry_key, dict[str, Any]()
    template = None if index_url else _template_for(config, (keys["type"],), purl)
    if template is None:
        keys, credentials, _ = with_registry(keys, index_url or None, None)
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
    return with_secrets(
        replace(base, name=name, options=source.options, file=None, include=(), exclude=()), credentials
    )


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
    """What a source reads. What `add` writes beside that does not make it another."""
    return source.type, {name: value for name, value in source.options if name not in _BESIDE_SUBJECT}


def source_starting_at(config: Config, url: str | None) -> Source | None:
    return next((it for it in config.sources.values() if _same(_own_page(it), url)), None)


def reads_registry(source: Source) -> bool:
    """Whether the source looks packages up by name."""
    return bool(extractor_class(source.type).registry_key) and not _own_page(source)


def _own_page(source: Source) -> str | None:
    """Where a source starts, unless that is a registry, whose address all the sources that read from it share."""
    return None if extractor_class(source.type).registry_key == "url" else start_of(source)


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


def _template_for(config: Config, types: Sequence[str], purl: Purl) -> Source | None:
    """The source whose index to use: one that names the package, else the first of the first type that has any."""
    sources = [
        source
        for _, source in sorted(config.sources.items())
        if source.type in types and source.enabled and not _own_page(source)
    ]
    return max(sources, key=lambda it: (_reads_package(it, purl), -types.index(it.type)), default=None)


def _reads_package(source: Source, purl: Purl) -> bool:
    """Whether a source reads the package, by its own keys or by its manifest."""
    named = re.compile(rf"/{re.escape(purl.name)}(?:[/@?]|$)")
    return any(named.search(unquote(link.url)) for link in extractor_class(source.type)(source.options).start().links)


def _index_url(source: Source) -> str:
    extractor = extractor_class(source.type)(source.options)
    return str(extractor.registry_keys()[extractor.registry_key])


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
