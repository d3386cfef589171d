"""`listwatch preview`."""

from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

import click

from listwatch.cli.context import Context, complete_source, with_context
from listwatch.cli.output.records import note, record_options, write_records
from listwatch.cli.output.tables import Column
from listwatch.config.loading import Config, load_source
from listwatch.config.source import Source
from listwatch.crawl.ingest import read_file
from listwatch.crawl.probe import PagePreview, sample
from listwatch.errors import PageError, UsageError
from listwatch.extract.documents.saved import load_saved
from listwatch.extract.registry import known_types, options_model
from listwatch.fetch.pacing import LocalBudget
from listwatch.present.cells import ENTRY_KEYS
from listwatch.service.targets import configured_names, is_address, named_source, source_at
from listwatch.text.sizes import format_size
from listwatch.text.strings import counted

_LINKS_SHOWN = 10
_COLUMNS = (
    Column("kind", shrink="never"),
    Column("key"),
    Column("size", lambda it: None if it["size"] is None else format_size(it["size"]), right=True, shrink="never"),
    Column("modified", shrink="drop"),
    Column("sha256", lambda it: (it["sha256"] or "")[:12], shrink="drop"),
    Column("url", shrink="drop"),
    Column("attrs", lambda it: it["attrs"] or None, shrink="end"),
)


@click.command("preview", short_help="Show what a page would give, storing nothing.")
@click.argument("target", metavar="SOURCE|URL|FILE", shell_complete=complete_source)
@click.option("--page", type=click.Path(path_type=Path), metavar="FILE", help="Read this in place of the first page.")
@click.option("--pages", type=click.IntRange(min=1), default=1, metavar="N", help="Follow links for N pages in all.")
@record_options(30)
@with_context
async def command(context: Context, target: str, page: Path | None, pages: int, output_format: str, limit: int) -> int:
    """Show the entries and links that would be taken from a source's first page, a URL or a saved page.

    FILE may also be a source file that is not in the configuration yet. Nothing is stored.

    \b
    Examples:
      listwatch preview https://mirror.example.org/pub/
      listwatch preview downloads --pages 3
      listwatch preview draft.toml --page saved.html
    """
    samples = [it async for it in _samples(context.load_config(), target, page, pages)]
    records = (entry.to_json() for it in samples for entry in it.entries)
    write_records(records, output_format, ENTRY_KEYS, _COLUMNS, limit=limit)
    for it in samples:
        if it.url and (it.entries or it.links or not it.problems):
            note(f"{it.url}: {counted(len(it.entries), 'entry', 'entries')}, {counted(len(it.links), 'link')}")
        for link in it.links[: _LINKS_SHOWN if limit else None]:
            note(f"  would follow {link.url}")
        if limit and len(it.links) > _LINKS_SHOWN:
            note(f"  and {len(it.links) - _LINKS_SHOWN:,} more")
        for problem in it.problems:
            note(f"{it.url}: {problem}" if it.url else problem)
    return int(any(it.problems for it in samples))


async def _samples(config: Config, target: str, page: Path | None, pages: int) -> AsyncIterator[PagePreview]:
    budget, file = LocalBudget(), Path(target)
    source: Source
    if is_address(target):
        source = await source_at(config, target, budget, {})
    elif _means_source(config, target):
        source = named_source(config, target)
    elif file.suffix.lower() == ".toml":
        source = load_source(file, config.settings, options_model, known_types())
    elif page:
        raise UsageError("--page goes with a source, a source file or a URL, and not with another saved page")
    else:
        with _naming(file):
            kind, extraction, entries = read_file(file)
        found = [replace(entry, source=target) for entry in entries.values()]
        yield PagePreview(f"{target} ({kind})", found, [], extraction.problems)
        return
    with _naming(page):
        async for it in sample(source, budget, pages, load_saved(page) if page else None):
            yield it


def _means_source(config: Config, target: str) -> bool:
    """A name made from a host has dots, so a mistyped one looks like a file's."""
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
