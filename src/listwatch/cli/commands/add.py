"""`listwatch add`."""

import re
from pathlib import Path

import click

from listwatch.cli.context import Context, with_context
from listwatch.cli.output.records import note
from listwatch.config.paths import SOURCES_FOLDER, source_files
from listwatch.config.source import Source
from listwatch.config.writing import write_source
from listwatch.crawl.plan import plan_for
from listwatch.crawl.probe import sample
from listwatch.errors import NoIndex, UsageError
from listwatch.extract.detection import keys_for_manifest, keys_for_url
from listwatch.extract.registry import options_model
from listwatch.fetch.pacing import LocalBudget
from listwatch.service.targets import (
    clean_address,
    configured_names,
    is_address,
    keys_for,
    make_source,
    name_for,
    source_starting_at,
    start_of,
    twin_of,
    with_pip_index,
)
from listwatch.store.browse.sources import source_statuses
from listwatch.text.strings import counted


@click.command("add", short_help="Write a source file for a URL, a package or a lock file.")
@click.argument("address", required=False, metavar="URL|PURL")
@click.option("--from", "manifest", type=click.Path(path_type=Path), metavar="FILE", help="A manifest or lock file.")
@click.option("--name", metavar="NAME", help="The source's name. Default: made from the address.")
@with_context
async def command(context: Context, address: str | None, manifest: Path | None, name: str | None) -> None:
    """Detect the type of a URL or package, and write a commented source file for it.

    \b
    Examples:
      listwatch add https://mirror.example.org/pub/
      listwatch add pkg:pypi/requests
      listwatch add --from package-lock.json --name frontend
    """
    if name is not None and not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise UsageError("--name takes letters, digits, dots, dashes and underscores, as in a file's name")
    config, budget = context.load_config(), LocalBudget()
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
        raise UsageError("give a URL with its http:// or https://, a purl such as pkg:npm/lit, or else --from FILE")
    keys, credentials = with_pip_index(keys)
    source = make_source(config, name or "unnamed", keys)
    _refuse_twin(twin_of(config, source), name)
    indexed = await _indexed(context)
    taken = indexed | {it.name: start_of(it) for it in config.sources.values()}
    name = name or name_for(address, keys | {"url": start_of(source)}, taken)
    found = await _describe(source, budget) if fetched else _describe_start(source)
    file = _sources_folder(context.config_directory) / f"{name}.toml"
    write_source(file, keys, options_model(source.type))
    note(f"Found {found}.")
    note(f"Wrote {file}")
    if credentials:
        note("PIP_INDEX_URL holds credentials, which were left out: set `username` and `password` in that file.")
    does = "carries on from its last crawl, and" if name in indexed else "takes the baseline; after a later crawl,"
    note(f"Next: `listwatch crawl {name}` {does} `listwatch changes` shows the news.")


def _refuse_twin(twin: Source | None, name: str | None) -> None:
    if twin and name is None:
        raise UsageError(f"{twin.file} already exists for this: edit it, or give --name for a second source")


def _sources_folder(directory: Path) -> Path:
    """A new "sources" would hide a folder that spells the name in another letter case."""
    return next((file.parent for file in source_files(directory)), directory / SOURCES_FOLDER)


async def _indexed(context: Context) -> dict[str, str | None]:
    """So that the new source carries on from `listwatch crawl URL`, and from nothing else."""
    try:
        async with context.open(create=False) as database:
            return {status.name: status.url for status in await source_statuses(database, problems=0)}
    except NoIndex:
        return {}


async def _describe(source: Source, budget: LocalBudget) -> str:
    [*_, first] = [it async for it in sample(source, budget, 1)]
    for problem in first.problems:
        note(f"{first.url}: {problem}")
    entries, links = counted(len(first.entries), "entry", "entries"), counted(len(first.links), "link")
    return f"a {source.type} source, with {entries} and {links} to follow on its first page"


def _describe_start(source: Source) -> str:
    start = plan_for(source).start
    if start.problems and not start.links:
        raise UsageError("\n".join(start.problems))
    for problem in start.problems:
        note(problem)
    if all(link.api for link in start.links):
        return f"a {source.type} source, with {counted(sum(not link.immutable for link in start.links), 'package')}"
    return f"a {source.type} source, starting from {counted(len(start.links), 'page')}"
