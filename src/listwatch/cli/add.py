"""`listwatch add`."""

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import click

from listwatch.cli.context import Context, with_context
from listwatch.cli.output import note
from listwatch.config.loading import Config
from listwatch.config.source import Source
from listwatch.config.writing import write_source
from listwatch.crawl.plan import plan_for
from listwatch.crawl.probe import sample
from listwatch.crawl.targets import clean_address, is_address, keys_for, make_source, name_for, source_starting_at
from listwatch.errors import NoIndex, UsageError
from listwatch.extract.detection import keys_for_manifest, keys_for_url
from listwatch.extract.registry import options_model
from listwatch.fetch.budget import LocalBudget
from listwatch.model.text import counted
from listwatch.store.status import source_statuses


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
    if manifest and not address:
        keys, address = keys_for_manifest(manifest), f"{manifest.resolve().parent.name}-{manifest.stem}"
        fetched = False
    elif address and not manifest and is_address(address):
        address = clean_address(address)
        _refuse_twin(config, address, name)
        keys, fetched = await keys_for(config, address, budget), keys_for_url(address) is None
        _refuse_twin(config, keys.get("url"), name)
    else:
        raise UsageError("give an http(s) URL or a purl such as pkg:npm/lit, or else --from FILE")
    name = name or name_for(address, keys, await _indexed(context))
    source = make_source(config, name, keys := _with_index(keys))
    file = context.config_directory / "sources" / f"{name}.toml"
    write_source(file, keys, options_model(source.type))
    note(f"Found {await _describe(source, budget) if fetched else _describe_start(source)}.")
    note(f"Wrote {file}")
    note(f"Next: `listwatch crawl {name}` takes the baseline; after a later crawl, `listwatch changes` shows the news.")


def _refuse_twin(config: Config, url: str | None, name: str | None) -> None:
    if name is None and (twin := source_starting_at(config, url)):
        raise UsageError(f"{twin.file} already exists for this URL: edit it, or give --name for a second source")


async def _indexed(context: Context) -> dict[str, str | None]:
    """So that the new source carries on from `listwatch crawl URL`, and from nothing else."""
    try:
        async with context.open(create=False) as database:
            return {status.name: status.url for status in await source_statuses(database, problems=0)}
    except NoIndex:
        return {}


def _with_index(keys: dict[str, Any]) -> dict[str, Any]:
    """Python packages come from the index that pip uses here."""
    index = os.environ.get("PIP_INDEX_URL", "").strip()
    if keys["type"] != "pypi" or "url" in keys or not index:
        return keys
    try:
        parts = urlsplit(index)
    except ValueError:
        raise UsageError("PIP_INDEX_URL is not a valid URL") from None
    if "@" in parts.netloc:
        note("PIP_INDEX_URL holds credentials, which were left out: set `username` and `password` in the source file.")
    return keys | {"url": parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()}


async def _describe(source: Source, budget: LocalBudget) -> str:
    [*_, first] = [it async for it in sample(source, budget, 1)]
    for problem in first.problems:
        note(f"{first.url}: {problem}")
    entries, links = counted(len(first.entries), "entry", "entries"), counted(len(first.links), "link")
    return f"a {source.type} source, with {entries} and {links} to follow on its first page"


def _describe_start(source: Source) -> str:
    start = plan_for(source).start
    for problem in start.problems:
        note(problem)
    what = "package" if all(link.api for link in start.links) else "page"
    return f"a {source.type} source, starting from {counted(len(start.links), what)}"
