"""`listwatch identify`."""

import gc
import sys

import click

from listwatch.cli.context import with_locations
from listwatch.cli.output.findings import write_tables
from listwatch.cli.output.records import note, record_options, write_records
from listwatch.errors import UsageError
from listwatch.service import comparing
from listwatch.service.workspace import Locations
from listwatch.text.strings import decode_file

_KEYS = ("path", "sha256", "verdict", "package", "candidates", "hint", "note", "release_path", "sha1", "host")


@click.command("identify", short_help="Say which release each file came from.")
@click.argument("targets", nargs=-1, metavar="[PATH|DIGEST|-]...")
@click.option("--query", metavar="QUERY", help="Identify the indexed entries that match, such as a host's files.")
@click.option("--package", "packages", metavar="PURL", multiple=True, help="Index this package's versions as needed.")
@click.option("--index-url", metavar="URL", help="For --package: the simple index, or a jsDelivr data API.")
@click.option("--wheel", metavar="GLOB", help="For --package: read only wheels with this in their name.")
@click.option("--ignore", metavar="GLOB", multiple=True, help="Leave out these paths, such as bin or '*.log'.")
@click.option("--all", "unfolded", is_flag=True, help="List every file in the table, matches too.")
@click.option("--exit-code", is_flag=True, help="Exit with 1 if any file is unknown, modified or missing.")
@record_options(200)
@with_locations
async def identify(
    locations: Locations,
    targets: tuple[str, ...],
    query: str | None,
    packages: tuple[str, ...],
    index_url: str | None,
    wheel: str | None,
    ignore: tuple[str, ...],
    unfolded: bool,
    exit_code: bool,
    output_format: str,
    limit: int,
) -> int:
    """Say which indexed release each file came from, and which files none explains.

    A target is a file, a directory, or a SHA-256 or SHA-1 digest; - reads digests or the output of sha256sum from
    stdin. Nothing is fetched unless you give --package.

    \b
    Examples:
      listwatch identify .venv/lib --exit-code
      listwatch identify --package pkg:npm/lit vendor/lit
      listwatch identify --query host:files.example.org
    """
    if not targets and query is None:
        raise UsageError("give a file, a directory, a digest, or --query")
    if (index_url or wheel) and not packages:
        raise UsageError("--index-url and --wheel say how to fetch a package: give --package too")
    checksums = decode_file(sys.stdin.buffer.read()) if "-" in targets else ""
    # Nearly all that is built here lives to the end, so frequent collections would only walk it again and again.
    gc.set_threshold(200_000)
    wanted = None
    if packages:
        from listwatch.cli.output.progress import Display

        wanted = comparing.PackagesToIndex(packages, index_url, wheel, Display())
    async with locations.open(create=bool(packages)) as workspace:
        result, went_well = await comparing.identify(
            workspace,
            [it for it in targets if it != "-"],
            checksums=checksums,
            query=query,
            ignore=ignore,
            packages=wanted,
        )
    if output_format == "table":
        write_tables(result, limit, unfolded=unfolded)
    else:
        write_records((finding.to_json() for finding in result.findings), output_format, _KEYS, limit=limit)
    for line in (*result.disagreements, *result.problems):
        note(line)
    if not result.findings:
        note("There are no files to identify.")
    return int(not went_well or bool(result.problems) or (exit_code and not result.is_clean))
