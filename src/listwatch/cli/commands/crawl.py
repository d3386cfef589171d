"""`listwatch crawl` and `listwatch ingest`, which fill the index."""

from pathlib import Path

import click

from listwatch.cli.context import complete_source, with_locations
from listwatch.cli.output.progress import Display
from listwatch.cli.output.records import note
from listwatch.cli.registry_options import trust_project_option
from listwatch.config.source import INGESTED
from listwatch.errors import ConfigError, UsageError
from listwatch.service import crawling
from listwatch.service.workspace import Locations
from listwatch.text.strings import counted


@click.command("crawl", short_help="Crawl sources once, and record what changed.")
@click.argument("targets", nargs=-1, metavar="[SOURCE|URL]...", shell_complete=complete_source)
@click.option("--quick", is_flag=True, help="Read only the start page and the pages that are likeliest to show news.")
@click.option("--full", is_flag=True, help="Fetch and parse every page, even those of published releases.")
@click.option("--accept-removals", is_flag=True, help="Record a collapse at once, without a second crawl.")
@trust_project_option
@with_locations
async def crawl(
    locations: Locations, targets: tuple[str, ...], quick: bool, full: bool, accept_removals: bool, trust_project: bool
) -> int:
    """Crawl the named sources, or every enabled one. A bare URL or purl needs no source file: its type is detected.

    \b
    Examples:
      listwatch crawl
      listwatch crawl https://mirror.example.org/pub/
      listwatch crawl --quick mirror
      listwatch crawl --full dependencies
    """
    config, display = locations.load_config(), Display()
    for warning in config.warnings:
        display.say(warning)
    chosen = crawling.checked_targets(config, targets)
    # One faulty file keeps no other source from its crawl, but asking for it by name is an error.
    faulty = [] if targets else [problem for problems in config.broken.values() for problem in problems]
    if not chosen:
        folder = locations.config_directory / "sources"
        if faulty:
            raise ConfigError(*faulty)
        if config.sources:
            raise UsageError(f"every source in {folder} has enabled = false: name one")
        raise UsageError(f"there are no sources in {folder}: give a URL, or run `listwatch add URL`")
    async with locations.open() as workspace:
        outcome = await crawling.crawl(
            workspace,
            config,
            chosen,
            display,
            full=full,
            quick=quick,
            accept_removals=accept_removals,
            notify=True,
            owns_loop=True,
            trust_project=trust_project,
        )
    if high := [alert for alert in outcome.alerts if alert.level == "high" and not alert.acknowledged]:
        display.say(f"{counted(len(high), 'high alert')}: see `listwatch alerts`")
    for failure in outcome.undelivered:
        display.say(failure)
    if faulty:
        raise ConfigError(*faulty)
    return int(not outcome.ok)


@click.command("ingest", short_help="Index pages that you saved.")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="FILE...")
@click.option("--source", default=INGESTED, show_default=True, metavar="NAME", help="The source to write to.")
@with_locations
async def ingest(locations: Locations, files: tuple[Path, ...], source: str) -> int:
    """Index saved pages: HTML, MHTML, JSON, or the text copied from a browser. Each one's type is detected.

    Nothing is fetched, and nothing is removed.

    \b
    Example:
      listwatch ingest ~/Downloads/results.html
    """
    results = await crawling.ingest_files(locations, files, source)
    for result in results:
        if result.type:
            entries = counted(result.entries, "entry", "entries")
            note(f"{result.file}: {result.type} page, {entries}; {result.added:,} added, {result.changed:,} changed")
        if result.problem:
            note(f"{result.file}: {result.problem}")
    return int(any(result.problem for result in results))
