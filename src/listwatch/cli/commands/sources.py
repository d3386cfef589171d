"""`listwatch add` and `listwatch preview`, which set a source up."""

import asyncio
from contextlib import suppress
from pathlib import Path

import click

from listwatch.cli.context import complete_source, with_locations
from listwatch.cli.output.records import note, record_options, write_records
from listwatch.cli.output.tables import Column
from listwatch.cli.registry_options import trust_project_option
from listwatch.errors import StoreError
from listwatch.model.report import FailedPage
from listwatch.present.cells import ENTRY_KEYS
from listwatch.service.sources import add_source, preview_pages
from listwatch.service.status import last_answers, statuses
from listwatch.service.workspace import Locations
from listwatch.text.sizes import format_size
from listwatch.text.strings import counted, printable
from listwatch.text.times import rfc3339

_LINKS_SHOWN = 10
_ANSWER_SHOWN = 300
_INDEX_SECONDS = 3
_COLUMNS = (
    Column("kind", shrink="never"),
    Column("key"),
    Column("size", lambda it: None if it["size"] is None else format_size(it["size"]), right=True, shrink="never"),
    Column("modified", shrink="drop"),
    Column("sha256", lambda it: (it["sha256"] or "")[:12], shrink="drop"),
    Column("url", shrink="drop"),
    Column("attrs", lambda it: it["attrs"] or None, shrink="end"),
)


@click.command("add", short_help="Write a source file for a URL, a package or a lock file.")
@click.argument("address", required=False, metavar="URL|PURL")
@click.option("--from", "manifest", type=click.Path(path_type=Path), metavar="FILE", help="A manifest or lock file.")
@click.option("--name", metavar="NAME", help="The source's name. Default: made from the address.")
@click.option(
    "--registry", "--index-url", "index_url", metavar="URL", help="Where to look packages up. Default: as npm or pip."
)
@trust_project_option
@with_locations
async def add(
    locations: Locations,
    address: str | None,
    manifest: Path | None,
    name: str | None,
    index_url: str | None,
    trust_project: bool,
) -> None:
    """Detect the type of a URL or package, and write a commented source file for it.

    \b
    Examples:
      listwatch add https://mirror.example.org/pub/
      listwatch add pkg:pypi/requests
      listwatch add --from package-lock.json --name frontend
    """
    added = await add_source(locations, address, manifest, name, note, index_url, trust_project=trust_project)
    note(f"Found {added.found}.")
    note(f"Wrote {added.file}")
    if added.lacking_keys:
        keys = " and ".join(f"`{key}`" for key in added.lacking_keys)
        note(f'The registry has credentials, which were left out: set {keys} in that file, best as "${{VARIABLE}}".')
    does = "carries on from its last crawl, and" if added.was_crawled else "takes the baseline; after a later crawl,"
    note(f"Next: `listwatch crawl {added.name}` {does} `listwatch changes` shows the news.")


@click.command("preview", short_help="Show what a page would give, storing nothing.")
@click.argument("target", metavar="SOURCE|URL|FILE", shell_complete=complete_source)
@click.option("--page", type=click.Path(path_type=Path), metavar="FILE", help="Read this in place of the first page.")
@click.option("--pages", type=click.IntRange(min=1), default=1, metavar="N", help="Follow links for N pages in all.")
@trust_project_option
@record_options(30)
@click.option("--last-answer", is_flag=True, help="Print what the site sent when a crawl failed, and fetch nothing.")
@with_locations
async def preview(
    locations: Locations,
    target: str,
    page: Path | None,
    pages: int,
    last_answer: bool,
    trust_project: bool,
    output_format: str,
    limit: int,
) -> int:
    """Show the entries and links that would be taken from a source's first page, a URL or a saved page.

    FILE may also be a source file that is not in the configuration yet. Nothing is stored.

    \b
    Examples:
      listwatch preview https://mirror.example.org/pub/
      listwatch preview downloads --pages 3
      listwatch preview downloads --last-answer
      listwatch preview draft.toml --page saved.html
    """
    if last_answer:
        return await _print_last_answers(locations, target)
    found = preview_pages(locations.load_config(), target, page, pages, trust_project=trust_project)
    samples = [it async for it in found]
    records = (entry.to_json() for it in samples for entry in it.entries)
    write_records(records, output_format, ENTRY_KEYS, _COLUMNS, limit=limit)
    for it in samples:
        if it.url and (it.entries or it.links or not it.problems):
            note(f"{it.url}: {counted(len(it.entries), 'entry', 'entries')}, {counted(len(it.links), 'link')}")
        followed = [f"would follow {link.url}" + (f" (stamp: {link.stamp})" if link.stamp else "") for link in it.links]
        for lines, shown in ((it.notes, limit), (followed, _LINKS_SHOWN)):
            for line in lines[: shown if limit else None]:
                note(f"  {line}")
            if limit and len(lines) > shown:
                note(f"  and {len(lines) - shown:,} more")
        for problem in it.problems:
            note(f"{it.url}: {problem}" if it.url else problem)
    await _mention_last_answers(locations, target)
    return int(any(it.problems for it in samples))


async def _print_last_answers(locations: Locations, source: str) -> int:
    async with locations.open(create=False) as workspace:
        await statuses(workspace, [source], problems=0)
        failed = await last_answers(workspace, source)
    for page in failed:
        note(_heading(page))
        for line in page.answer.text.splitlines():
            click.echo(printable(line.expandtabs()))
    if not failed:
        note(f"{source} has no page that was once read and has since failed with an answer")
    return int(not failed)


async def _mention_last_answers(locations: Locations, source: str) -> None:
    """The site may answer well now, and not when it is crawled. A preview needs no index, so it waits for none."""
    if source not in locations.source_names():
        return
    with suppress(StoreError, TimeoutError):
        async with asyncio.timeout(_INDEX_SECONDS), locations.open(create=False) as workspace:
            failed = await last_answers(workspace, source)
        for page in failed[:1]:
            note(_heading(page))
            note(f"  it starts: {' '.join(page.answer.text.split())[:_ANSWER_SHOWN]}")
            note(f"  `listwatch preview {source} --last-answer` prints {counted(len(failed), 'such answer')} whole")


def _heading(page: FailedPage) -> str:
    sent = "the start of the answer" if page.answer.is_cut else "the answer"
    return (
        f"{page.url} failed in a crawl ({page.reason}); {sent} of {rfc3339(page.answered)}, HTTP {page.answer.status}:"
    )
