"""`listwatch identify`, and what it shows to people: the files that need a look, then each release in a line."""

import posixpath
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from listwatch.cli.context import with_locations
from listwatch.cli.output.patch import asked_patch, patch_options, write_patches
from listwatch.cli.output.records import Record, note, record_options, write_records
from listwatch.cli.output.tables import Column
from listwatch.cli.registry_options import trust_project_option
from listwatch.errors import NoIndex, UsageError
from listwatch.identify.findings import FINDING_KEYS, SUSPECT, VERDICTS, FileFinding, Identification, ReleaseSummary
from listwatch.service import comparing
from listwatch.service.workspace import Locations
from listwatch.text.purl import parse_purl
from listwatch.text.strings import counted, decode_file, printable

#: So few files, and so few releases, are all listed, whatever their verdicts.
_FEW = 20
#: More files than this with one explanation become one row.
_FOLD_ABOVE = 8
#: Files with these verdicts are folded where their notes agree.
_EXPLAINED_BY_NOTE = ("denied", "unverified")
_LONG_FOLDER = 30
_TIES_SHOWN = 6
_HINTS_SHOWN = 20
_COLOURS = dict.fromkeys(SUSPECT, "red") | {"missing": "yellow", "match": "green", "match-line-endings": "green"}


@click.command("identify", short_help="Say which release each file came from.")
@click.argument("targets", nargs=-1, metavar="[PATH|DIGEST|-]...")
@click.option("--query", metavar="QUERY", help="Identify the indexed entries that match, such as a host's files.")
@click.option("--fetch", is_flag=True, help="First index every release that the files name.")
@click.option(
    "--lock",
    "locks",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Report what is not installed as this lock file has it.",
)
@click.option(
    "--deny",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Report these releases and digests: a list, or OSV records.",
)
@click.option("--registry", metavar="URL", help="For --fetch: the npm registry. Default: the one that npm is set to.")
@trust_project_option
@click.option("--package", "packages", metavar="PURL", multiple=True, help="Index this package's versions as needed.")
@click.option("--index-url", metavar="URL", help="The Python index; for --package also a jsDelivr data API.")
@click.option("--wheel", metavar="GLOB", help="For --package: read only wheels with this in their name.")
@click.option("--ignore", metavar="GLOB", multiple=True, help="Leave out these paths, such as bin or '*.log'.")
@click.option("--skip", metavar="GLOB", multiple=True, help="Packages to neither look up nor report.")
@patch_options
@click.option("--all", "unfolded", is_flag=True, help="List every file and release, matches too.")
@click.option("--exit-code", is_flag=True, help="Exit with 1 if any file needs a look, or there are none.")
@record_options(200)
@with_locations
async def identify(
    locations: Locations,
    targets: tuple[str, ...],
    query: str | None,
    fetch: bool,
    locks: tuple[Path, ...],
    deny: tuple[Path, ...],
    registry: str | None,
    trust_project: bool,
    packages: tuple[str, ...],
    index_url: str | None,
    wheel: str | None,
    ignore: tuple[str, ...],
    skip: tuple[str, ...],
    patch: bool,
    paths: tuple[str, ...],
    raw: bool,
    unfolded: bool,
    exit_code: bool,
    output_format: str,
    limit: int,
) -> int:
    """Say which indexed release each file came from, and which files none explains.

    A target is a file, a directory, or a SHA-256 or SHA-1 digest; - reads digests or the output of sha256sum from
    stdin. Nothing is fetched unless you give --fetch, --package or --patch.

    \b
    Examples:
      listwatch identify --fetch .venv --lock uv.lock --exit-code
      listwatch identify --package pkg:npm/lit vendor/lit
      listwatch identify --query host:files.example.org
    """
    if not targets and query is None:
        raise UsageError("give a file, a directory, a digest, or --query")
    if wheel and not packages:
        raise UsageError("--wheel says which wheels to read: give --package too")
    if index_url and not (fetch or packages):
        raise UsageError("--index-url says where to fetch from: give --package too, or --fetch")
    if registry and not fetch:
        raise UsageError("--registry says where to fetch from: give --fetch too")
    options = asked_patch(patch, paths, raw)
    checksums = decode_file(sys.stdin.buffer.read()) if "-" in targets else None
    wanted = registries = None
    if packages or fetch:
        from listwatch.cli.output.progress import Display

        wanted = comparing.PackagesToIndex(packages, index_url, wheel, Display()) if packages else None
        registries = comparing.RegistriesToAsk(registry, index_url, Display(), trust_project) if fetch else None
    try:
        async with locations.open(create=bool(packages) or fetch) as workspace:
            result, went_well = await comparing.identify(
                workspace,
                [it for it in targets if it != "-"],
                checksums=checksums,
                query=query,
                ignore=ignore,
                skip=skip,
                packages=wanted,
                fetch=registries,
                locks=locks,
                deny=deny,
                patch=options,
            )
    except NoIndex as error:
        raise NoIndex(f"{error}, or add --fetch to index the releases that the files name") from None
    if output_format == "table":
        write_tables(result, limit, unfolded=unfolded)
        write_patches(result.patches, with_headings=True)
    elif options:
        texts = {file.path: file.text for it in result.patches for file in it.files}
        records = (it.to_json() | {"patch": texts.get(it.path or "")} for it in result.findings)
        write_records(records, output_format, (*FINDING_KEYS, "patch"), limit=limit)
    else:
        write_records((finding.to_json() for finding in result.findings), output_format, FINDING_KEYS, limit=limit)
    for line in (*result.notes, *result.disagreements, *result.problems):
        note(line)
    if not result.findings:
        note("There are no files to identify.")
    return int(not went_well or bool(result.problems) or (exit_code and not result.is_clean))


def write_tables(result: Identification, limit: int, *, unfolded: bool) -> None:
    findings = result.findings
    several_hosts = len({finding.host for finding in findings}) > 1
    rows = [it.to_json() for it in findings] if unfolded or len(findings) <= _FEW else list(_folded(findings))
    folder = _common_folder([row["path"] for row in rows])
    if folder := folder if len(folder) > _LONG_FOLDER else "":
        click.echo(printable(f"In {folder}"))
    file_columns = [
        Column("verdict", shrink="never", colour=lambda row: _COLOURS.get(row["verdict"])),
        Column("host", lambda row: row["host"] if several_hosts else None),
        Column("path", lambda row: (row["path"] or row["sha256"] or row["sha1"]).removeprefix(folder)),
        Column("package", shrink="never"),
        Column("note", shrink="wrap", colour="dim"),
    ]
    # A long list of releases in good order would push the files that need a look off the screen.
    releases = result.releases
    if not unfolded and len(releases) > _FEW:
        releases = list(filter(_needs_a_look, releases))
    if write_records(rows, "table", (), file_columns, limit=limit) and releases:
        click.echo()
    release_columns = [
        Column(
            "release",
            lambda row: row["package"] + " (delisted)" * row["delisted"] + " (yanked)" * row["yanked"],
            shrink="never",
        ),
        Column("where", lambda row: (row["location"] or "") + (f" (its {row['inside']})" if row["inside"] else "")),
        Column("files", _counts, shrink="never"),
        Column("fits as well", _ties, shrink="wrap", colour="dim"),
    ]
    write_records((summary.to_json() for summary in releases), "table", (), release_columns)
    if rows or releases:
        note("")
    if hidden := len(result.releases) - len(releases):
        note(f"Nothing to report in {counted(hidden, 'other release' if releases else 'release')}; --all lists them.")
    if findings:
        _write_totals(findings)
    _write_hints(Counter(finding.hint for finding in findings if finding.hint))


def _needs_a_look(release: ReleaseSummary) -> bool:
    is_doubtful = any(release.verdicts[it] for it in (*SUSPECT, "no-digest"))
    return is_doubtful or release.delisted or release.yanked or release.left_out > 0


def _write_totals(findings: Sequence[FileFinding]) -> None:
    totals = Counter(finding.verdict for finding in findings)
    note(f"{counted(len(findings), 'file')}: " + ", ".join(f"{totals[it]:,} {it}" for it in VERDICTS if totals[it]))


def _folded(findings: Sequence[FileFinding]) -> Iterator[Record]:
    """The suspect files' rows. Many that one hint would explain make one row, as do many that a release misses."""
    groups: dict[object, list[FileFinding]] = {}
    for number, finding in enumerate(findings):
        if finding.verdict in SUSPECT or (finding.verdict == "no-digest" and not finding.package):
            # A modified file is folded only if its manifest names another version, not on a guess from its path.
            is_guess = finding.verdict == "modified" and "@" not in (finding.suggestion or "")
            reason = finding.package if finding.verdict == "missing" else None if is_guess else finding.suggestion
            reason = finding.note if finding.verdict in _EXPLAINED_BY_NOTE else reason
            alike = (finding.verdict, finding.host, reason) if reason else number
            groups.setdefault(alike, []).append(finding)
    for group in groups.values():
        if len(group) <= _FOLD_ABOVE:
            yield from (finding.to_json() for finding in group)
        else:
            hinted = f" that seem to be from {group[0].suggestion}" if group[0].suggestion else ""
            why = f": {group[0].note}" if group[0].verdict in _EXPLAINED_BY_NOTE else ""
            about = f"{counted(len(group), 'file')}{hinted}{why}; --all lists them"
            yield group[0].to_json() | {"path": _common_folder([it.path for it in group]) + "…", "note": about}


def _common_folder(paths: Sequence[str | None]) -> str:
    common = posixpath.commonprefix([path or "" for path in paths])
    return common[: common.rfind("/") + 1]


def _counts(row: Record) -> str:
    counts = [f"{count:,} {verdict}" for verdict, count in row["verdicts"].items()]
    return ", ".join(counts) + (f"; {row['left_out']:,} not in this copy" if row["left_out"] else "")


def _ties(row: Record) -> str:
    own, *others = map(parse_purl, row["candidates"][: _TIES_SHOWN + 1])
    names = [str(other.version) if other.project == own.project else str(other) for other in others]
    more = len(row["candidates"]) - 1 - len(others)
    return ", ".join(names) + (f" and {more:,} more" if more else "")


def _write_hints(hints: Counter[str]) -> None:
    if hints:
        note("Some files seem to be from packages or versions that are not indexed. Add --fetch, or run:")
    for hint, count in hints.most_common(_HINTS_SHOWN):
        note(f"  {hint}  # {counted(count, 'file')}")
    if len(hints) > _HINTS_SHOWN:
        note(f"  and {len(hints) - _HINTS_SHOWN:,} more")
