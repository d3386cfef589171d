"""`listwatch crawl`."""

from collections.abc import Sequence

import click

from listwatch.cli.context import Context, complete_source, with_context
from listwatch.cli.crawling import crawl_sources, sum_up
from listwatch.cli.output.progress import Display
from listwatch.config.loading import Config
from listwatch.config.source import Source
from listwatch.crawl.crawler import Crawler
from listwatch.errors import Busy, ConfigError, PageError, UsageError
from listwatch.model.report import SourceStatus
from listwatch.notify.notifier import Notifier
from listwatch.service.targets import clean_address, configured_names, is_address, named_source, source_at, start_of
from listwatch.store.browse.sources import source_statuses
from listwatch.store.database import Database


@click.command("crawl", short_help="Crawl sources once, and record what changed.")
@click.argument("targets", nargs=-1, metavar="[SOURCE|URL]...", shell_complete=complete_source)
@click.option("--full", is_flag=True, help="Fetch and parse every page, even those of published releases.")
@click.option("--accept-removals", is_flag=True, help="Record a collapse at once, without a second crawl.")
@with_context
async def command(context: Context, targets: tuple[str, ...], full: bool, accept_removals: bool) -> int:
    """Crawl the named sources, or every enabled one. A bare URL or purl needs no source file: its type is detected.

    \b
    Examples:
      listwatch crawl
      listwatch crawl https://mirror.example.org/pub/
      listwatch crawl --full dependencies
    """
    config, display = context.load_config(), Display()
    for warning in config.warnings:
        display.say(warning)
    addresses = [clean_address(target) for target in targets if is_address(target)]
    names = [target for target in targets if not is_address(target)] if targets else _every_source(context, config)
    # One faulty file keeps no other source from its crawl, but asking for it by name is an error.
    faulty = [] if targets else [problem for problems in config.broken.values() for problem in problems]
    sources = [named_source(config, name) for name in names if name not in config.unusable]
    if faulty and not names:
        raise ConfigError(*faulty)
    async with context.open() as database:
        crawler, notifier = Crawler(database, display, owns_loop=True), Notifier(database, config.settings)
        await notifier.register()
        ready = await _add_addresses(config, database, crawler, display, addresses, sources)
        ready &= await _record_unusable(config, crawler, display, names)
        crawler.share_hosts([*config.sources.values(), *sources])
        unique = list({source.name: source for source in sources}.values())
        went_well = await crawl_sources(crawler, display, unique, full=full, accept_removals=accept_removals)
        for failure in (undelivered := await notifier.deliver()):
            display.say(f"{failure}. Its messages wait for the next run.")
    if faulty:
        raise ConfigError(*faulty)
    return 0 if ready and went_well and not undelivered else 1


def _every_source(context: Context, config: Config) -> list[str]:
    if not configured_names(config):
        raise UsageError(
            f"there are no sources in {context.config_directory / 'sources'}: give a URL, or run `listwatch add URL`"
        )
    names = [*(name for name, source in config.sources.items() if source.enabled), *config.unusable]
    if not names and not config.broken:
        raise UsageError(f"every source in {context.config_directory / 'sources'} has enabled = false: name one")
    return names


async def _add_addresses(
    config: Config,
    database: Database,
    crawler: Crawler,
    display: Display,
    addresses: Sequence[str],
    sources: list[Source],
) -> bool:
    indexed = {it.name: it for it in await source_statuses(database, problems=0)} if addresses else {}
    wanted = len(sources) + len(addresses)
    for address in addresses:
        try:
            source = await source_at(config, address, crawler.budget, indexed)
        except PageError as error:
            display.say(str(error))
        else:
            sources.append(source)
            indexed[source.name] = SourceStatus(source.name, source.type, start_of(source))
    return len(sources) == wanted


async def _record_unusable(config: Config, crawler: Crawler, display: Display, names: Sequence[str]) -> bool:
    unusable = [name for name in names if name in config.unusable]
    for name in unusable:
        try:
            sum_up(display, await crawler.record_failure(name, config.unusable[name]))
        except Busy:
            display.say(f"{name}: {config.unusable[name]}")
    return not unusable
