"""Setting a source up: writing its file, and trying what its pages would give."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from listwatch.config.loading import Config, load_source
from listwatch.config.paths import SOURCES_FOLDER, source_files
from listwatch.config.source import Source
from listwatch.config.writing import write_source
from listwatch.crawl.crawler import is_as_crawled
from listwatch.crawl.ingest import read_file
from listwatch.crawl.plan import plan_for
from listwatch.crawl.probe import PagePreview, sample
from listwatch.ecosystems.registries import TRUST_ADVICE, Checkout
from listwatch.errors import NoIndex, PageError, StoreError, UsageError
from listwatch.extract.detection import keys_for_manifest, keys_for_url
from listwatch.extract.documents.saved import load_saved
from listwatch.extract.package_lists import PackageListExtractor
from listwatch.extract.packages import PURL_EXAMPLES
from listwatch.extract.registry import extractor_class, known_types, options_model
from listwatch.fetch.pacing import LocalBudget, interval_for
from listwatch.registry.choosing import Registries
from listwatch.registry.sources import SourceKeys, reads_registry
from listwatch.service.status import indexed_sources
from listwatch.service.targets import (
    carrying_on,
    clean_address,
    configured_names,
    is_address,
    keys_for,
    name_of,
    named_source,
    source_at,
    source_starting_at,
    start_of,
    twin_of,
)
from listwatch.service.workspace import Locations
from listwatch.store.schedule import schedule_states
from listwatch.text.strings import counted
from listwatch.text.urls import host_of

#: For a source of packages. A bad release may be taken down within the hour, or be followed by a clean one.
_WATCH_KEYS = {"catch_up": True, "every": "15m"}
#: A package's own page, and that of its newest version's files.
_PAGES_A_PACKAGE = 2
#: `check` may well run where a registry or the database cannot be reached, and waits only so long for each.
_CHECK_SECONDS = 5
_SENT_TO_EVERY_SOURCE = {"headers", "username", "password", "password_file"}


class AddedSource(NamedTuple):
    name: str
    file: Path
    #: What is at the address, in words.
    found: str
    #: The keys whose secrets the installer has for the registry, and which are not in the file.
    lacking_keys: list[str]
    #: The index holds earlier crawls of it.
    was_crawled: bool


async def add_source(
    locations: Locations,
    address: str | None,
    manifest: Path | None,
    name: str | None,
    warn: Callable[[str], None],
    index_url: str | None = None,
    *,
    trust_project: bool = False,
) -> AddedSource:
    """Write a source file for a URL, a purl or a manifest. `warn` is told what could not be read of it."""
    if name is not None and not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise UsageError("--name takes letters, digits, dots, dashes and underscores, as in a file's name")
    config, budget = locations.load_config(), LocalBudget()
    if name in configured_names(config):
        raise UsageError(f"a source file for {name} already exists, and was left as it is: give another --name")
    if manifest and not address:
        keys, address = keys_for_manifest(manifest), f"{manifest.resolve().parent.name}-{manifest.stem}"
        fetched = False
    elif address and not manifest and is_address(address):
        address = clean_address(address)
        _refuse_twin(source_starting_at(config, address), name)
        keys, fetched = await keys_for(config, address, budget), keys_for_url(address) is None
    else:
        raise UsageError(f"give a URL with its http:// or https://, a purl ({PURL_EXAMPLES}), or else --from FILE")
    if index_url is not None and address and not manifest and not address.startswith("pkg:"):
        raise UsageError("--registry and --index-url go with a purl or with --from: a URL already says where to look")
    crawled = {it.name: it for it in await indexed_sources(locations, problems=0)}
    if index_url is None:
        keys = carrying_on(config, keys, address, name, crawled)
    project = Checkout.at(manifest.parent if manifest else Path.cwd(), is_trusted=trust_project, lock=manifest)
    completed = Registries(config, {"registry": index_url, "index_url": index_url}, project).complete(keys)
    _check_trust(config, completed, warn)
    keys, source = completed.keys, completed.source(config, name or "unnamed")
    is_whole_index = _lists_packages(source)
    # Quick crawls bring the news of a whole index, which is too large to be read so often.
    if reads_registry(source) and not is_whole_index:
        keys |= {
            key: value for key, value in _WATCH_KEYS.items() if key in (*type(source.options).model_fields, "every")
        }
    _refuse_twin(twin_of(config, source), name)
    # The new source carries on from `listwatch crawl URL`, and from nothing else.
    indexed = {it.name: it.url for it in crawled.values()}
    taken = indexed | {it.name: start_of(it) for it in config.sources.values()}
    name = name or name_of(source, address, keys, taken)
    if is_whole_index:
        found = f"{_a_source(source)}, with {await _first_crawl_cost(source, budget, warn)}"
    else:
        found = await _describe(source, budget, warn) if fetched else _describe_start(source, warn)
    file = _sources_folder(locations.config_directory) / f"{name}.toml"
    write_source(file, keys | completed.references, options_model(source.type))
    return AddedSource(name, file, found, _lacking(completed.secrets, completed.references), name in indexed)


def _check_trust(config: Config, completed: SourceKeys, warn: Callable[[str], None]) -> None:
    """A checkout that is not trusted must not get secrets sent to a host of its choice by way of a source file."""
    for registry in completed.registries:
        if not registry.is_trusted and config.settings.defaults.keys() & _SENT_TO_EVERY_SOURCE:
            raise UsageError(
                f"the checkout's settings name {registry.url}, which would get the credentials and headers of "
                f"[defaults]: {TRUST_ADVICE}"
            )
        if registry.lacks_login and not registry.login:
            warn(f"the credentials that the checkout asks for at {registry.url} were left out: {TRUST_ADVICE}")


def _lacking(secrets: dict[str, Any], references: dict[str, Any]) -> list[str]:
    """The keys of the secrets that no reference stands for. A table of them lacks if any one of them does."""
    return [
        key
        for key, value in secrets.items()
        if key not in references or (isinstance(value, dict) and not value.keys() <= references[key].keys())
    ]


def _refuse_twin(twin: Source | None, name: str | None) -> None:
    if twin and name is None:
        raise UsageError(f"{twin.file} already exists for this: edit it, or give --name for a second source")


def _sources_folder(directory: Path) -> Path:
    """A new "sources" would hide a folder that spells the name in another letter case."""
    return next((file.parent for file in source_files(directory)), directory / SOURCES_FOLDER)


def _a_source(source: Source) -> str:
    # A name of three letters is read letter by letter.
    vowel_sounds = "aeioufhlmnrsx" if len(source.type) == 3 else "aeiou"
    return f"{'an' if source.type[0] in vowel_sounds else 'a'} {source.type} source"


async def _describe(source: Source, budget: LocalBudget, warn: Callable[[str], None]) -> str:
    [*_, first] = [it async for it in sample(source, budget, 1)]
    for problem in first.problems:
        warn(f"{first.url}: {problem}")
    entries, links = counted(len(first.entries), "entry", "entries"), counted(len(first.links), "link")
    return f"{_a_source(source)}, with {entries} and {links} to follow on its first page"


def _describe_start(source: Source, warn: Callable[[str], None]) -> str:
    start = plan_for(source).start
    if start.problems and not start.links:
        raise UsageError("\n".join(start.problems))
    for problem in start.problems:
        warn(problem)
    if reads_registry(source) and all(link.api for link in start.links):
        return f"{_a_source(source)}, with {counted(sum(not link.immutable for link in start.links), 'package')}"
    return f"{_a_source(source)}, starting from {counted(len(start.links), 'page')}"


async def first_crawl_costs(locations: Locations, config: Config) -> list[str]:
    """What the next crawl will cost, for each source with a glob that is new or was edited. This fetches its list."""
    sources = [source for source in config.sources.values() if source.enabled and _lists_packages(source)]
    if not sources:
        return []
    fingerprints: dict[str, str | None] = {}
    with suppress(NoIndex, StoreError, TimeoutError):
        async with asyncio.timeout(_CHECK_SECONDS), locations.open(create=False) as workspace:
            fingerprints = {name: it.fingerprint for name, it in (await schedule_states(workspace.database)).items()}
    new = [source for source in sources if not is_as_crawled(source, fingerprints.get(source.name) or "never")]
    costs = await asyncio.gather(*map(_cost_without_waiting, new))
    return [f"{source.name}: {line}" for source, lines in zip(new, costs, strict=True) for line in lines]


async def _cost_without_waiting(source: Source) -> list[str]:
    """The first crawl's cost, and any warnings."""
    warnings: list[str] = []
    impatient = replace(source, retries=0, timeout=min(source.timeout, _CHECK_SECONDS))
    return [await _first_crawl_cost(impatient, LocalBudget(), warnings.append), *warnings]


def _lists_packages(source: Source) -> bool:
    if not issubclass(extractor := extractor_class(source.type), PackageListExtractor):
        return False
    return bool(extractor(source.options).globs)


async def _first_crawl_cost(source: Source, budget: LocalBudget, warn: Callable[[str], None]) -> str:
    """How many packages a source with a glob reads, and what that takes."""
    plan = plan_for(source)
    lists = sum(link.role == plan.extractor.package_list_role for link in plan.start.links)
    packages = len(plan.start.links) - lists
    async for page in sample(source, budget, lists):
        packages += len(page.links)
        if page.url and page.problems:
            warn(f"{page.url}: {page.problems[0]}")
            return "an unknown number of packages"
    if not packages:
        warn("the registry lists no package that fits. If it needs a login, check the credentials in the source's file")
    requests = packages * _PAGES_A_PACKAGE
    if requests > source.max_pages:
        warn(f"a crawl stops at max_pages = {source.max_pages:,}: narrow the glob, or raise that key")
    cost = f"{counted(packages, 'package')}: its first crawl makes at least {counted(requests + lists, 'request')}"
    interval = interval_for(source, host_of(source.options.url) or "")
    if (seconds := requests * interval) < 60:
        return cost
    length = f"{seconds / 3600:,.1f} hours" if seconds >= 5400 else counted(round(seconds / 60), "minute")
    return f"{cost}, which take {length} at {1 / interval:g} a second"


async def preview_pages(
    config: Config, target: str, page: Path | None, pages: int, *, trust_project: bool = False
) -> AsyncIterator[PagePreview]:
    """What a source, address, source file or saved page would give. `page` stands in for the first of `pages`."""
    budget, file = LocalBudget(), Path(target)
    source: Source
    if is_address(target):
        source = await source_at(config, target, budget, {}, trust_project=trust_project)
    elif _means_source(config, target):
        source = named_source(config, target)
    elif file.suffix.lower() == ".toml":
        source = load_source(file, config.settings, options_model, known_types())
    elif page:
        raise UsageError("--page goes with a source, a source file or a URL, and not with another saved page")
    else:
        with _naming(file):
            kind, extraction, entries = read_file(file)
        found = [replace(entry, source=target) for entry in entries]
        yield PagePreview(f"{target} ({kind})", found, [], extraction.problems)
        return
    with _naming(page):
        async for it in sample(source, budget, pages, load_saved(page) if page else None):
            yield it


def _means_source(config: Config, target: str) -> bool:
    """Whether a target is a source's name. One made from a host has dots, so mistyped it looks like a file's."""
    names, file = configured_names(config), Path(target)
    return target in names or (
        not file.exists() and (not file.suffix or bool(get_close_matches(target, names, 1, 0.8)))
    )


@contextmanager
def _naming(file: Path | None) -> Iterator[None]:
    try:
        yield
    except PageError as error:
        raise PageError(f"{file}: {error}" if file else str(error)) from None
