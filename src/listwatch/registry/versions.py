"""The source through which `identify --package` reads a package's versions."""

import hashlib
from dataclasses import replace
from typing import Any

from listwatch.config.loading import Config
from listwatch.config.source import Source
from listwatch.errors import UsageError
from listwatch.extract.detection import keys_for_url
from listwatch.extract.registry import extractor_class
from listwatch.registry.choosing import Registries
from listwatch.registry.pool import RegistryPool
from listwatch.registry.sources import package_sources, package_type, source_at
from listwatch.text.purl import Purl


async def versions_source(
    config: Config, purl: Purl, versions: int | str, given: str | None, build: str | None, *, is_registry: bool = False
) -> Source:
    """A source of a package's newest `versions`, and of those builds that have `build` in their names.

    Where an older type lists a package more cheaply, `given` is the address of its service, unless it `is_registry`.
    """
    keys = keys_for_url(str(purl)) or {}
    registries = Registries(config, {"registry": given, "index_url": given}, sources="first")
    older = None if is_registry else superseded_keys(keys, str(purl))
    if older and (given or _suits_older_type(registries, purl, older["type"])):
        keys = older
    if (extractor := package_type(keys.get("type", ""))) is None:
        raise UsageError(f"no source type reads the versions of {purl}")
    if keys["type"] == purl.type:
        async with RegistryPool(registries) as pool:
            registry = await pool.locate(purl)
    else:
        registry = registries.service_for(extractor, keys["type"], purl)
    keys = keys | {"versions": versions}
    if build and extractor.builds_key:
        keys[extractor.builds_key] = f"*{build}*"
    return source_at(config, extractor, registry, keys)


def named_for_registry(source: Source, start: str) -> Source:
    """The source under a name of its registry's own: two under one name would be recorded as each other's changes."""
    extractor = package_type(source.type)
    address = extractor(source.options).registry_of("") if extractor else ""
    return replace(source, name=f"{start}-{hashlib.sha256(address.encode()).hexdigest()[:6]}")


def superseded_keys(keys: dict[str, Any], address: str) -> dict[str, Any] | None:
    """The keys with which an older type reads the same purl or manifest, unless they name a registry."""
    extractor = package_type(keys.get("type", ""))
    if extractor is None or not extractor.supersedes or extractor.registry_key in keys:
        return None
    same = {"from": keys["from"]} if "from" in keys else extractor_class(extractor.supersedes).options_for_url(address)
    return {"type": extractor.supersedes, **same} if same else None


def _suits_older_type(registries: Registries, purl: Purl, older_type: str) -> bool:
    """Whether the user's sources read the package through the older type, or else it may be public."""
    older, own = ([reader for _, reader in package_sources(registries.config, it)] for it in (older_type, purl.type))
    if any(reader.reads_package(purl.name) for reader in older):
        return True
    if any(reader.globs or reader.reads_package(purl.name) for reader in own):
        return False
    is_public = [it.url for it in registries.registries_for(purl)] == [registries.public(purl.type).url]
    return bool(older) or (is_public and not own)
