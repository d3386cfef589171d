"""What `identify` shows to people: the files that need a look, then each release in a line."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import click

from listwatch.cli.output.records import note, write_records
from listwatch.cli.output.tables import Column
from listwatch.provenance.findings import SUSPECT, VERDICTS, Finding, Identification
from listwatch.text.purl import parse_purl
from listwatch.text.strings import counted, printable

#: So few files are all listed, whatever their verdicts.
_FEW = 20
#: More files than this with one explanation become one row.
_FOLD_ABOVE = 8
_LONG_FOLDER = 30
_TIES_SHOWN = 6
_HINTS_SHOWN = 20
_COLOURS = {"unknown": "red", "modified": "red", "missing": "yellow", "match": "green", "match-line-endings": "green"}

_Row = Mapping[str, Any]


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
    if write_records(rows, "table", (), file_columns, limit=limit) and result.releases:
        click.echo()
    release_columns = [
        Column("release", lambda row: row["package"] + " (delisted)" * row["delisted"], shrink="never"),
        Column("where", _where),
        Column("files", _counts, shrink="never"),
        Column("fits as well", _ties, shrink="wrap", colour="dim"),
    ]
    write_records((summary.to_json() for summary in result.releases), "table", (), release_columns)
    if findings:
        totals = Counter(finding.verdict for finding in findings)
        note("")
        note(f"{counted(len(findings), 'file')}: " + ", ".join(f"{totals[it]:,} {it}" for it in VERDICTS if totals[it]))
    _write_hints(Counter(finding.hint for finding in findings if finding.hint))


def _folded(findings: Sequence[Finding]) -> Iterator[_Row]:
    """The suspect files' rows. Many that one hint would explain make one row, as do many that a release misses."""
    groups: dict[object, list[Finding]] = {}
    for number, finding in enumerate(findings):
        if finding.verdict in SUSPECT or (finding.verdict == "no-digest" and not finding.package):
            # A modified file is folded only if its manifest names another version, not on a guess from its path.
            is_guess = finding.verdict == "modified" and "@" not in (finding.suggestion or "")
            reason = finding.package if finding.verdict == "missing" else None if is_guess else finding.hint
            alike = (finding.verdict, finding.host, reason) if reason else number
            groups.setdefault(alike, []).append(finding)
    for group in groups.values():
        if len(group) <= _FOLD_ABOVE:
            yield from (finding.to_json() for finding in group)
        else:
            hinted = f" that seem to be from {group[0].suggestion}" if group[0].suggestion else ""
            about = f"{counted(len(group), 'file')}{hinted}; --all lists them"
            yield group[0].to_json() | {"path": _common_folder([it.path for it in group]) + "…", "note": about}


def _common_folder(paths: Sequence[str | None]) -> str:
    common = posixpath.commonprefix([path or "" for path in paths])
    return common[: common.rfind("/") + 1]


def _where(row: _Row) -> str:
    return (row["location"] or "") + (f" (its {row['inside']})" if row["inside"] else "")


def _counts(row: _Row) -> str:
    counts = [f"{count:,} {verdict}" for verdict, count in row["verdicts"].items()]
    return ", ".join(counts) + (f"; {row['left_out']:,} not in this copy" if row["left_out"] else "")


def _ties(row: _Row) -> str:
    own, *others = map(parse_purl, row["candidates"][: _TIES_SHOWN + 1])
    names = [str(other.version) if other.project == own.project else str(other) for other in others]
    more = len(row["candidates"]) - 1 - len(others)
    return ", ".join(names) + (f" and {more:,} more" if more else "")


def _write_hints(hints: Counter[str]) -> None:
    if hints:
        note("Some files seem to be from packages or versions that are not indexed. To find out, run:")
    for hint, count in hints.most_common(_HINTS_SHOWN):
        note(f"  {hint}  # {counted(count, 'file')}")
    if len(hints) > _HINTS_SHOWN:
        note(f"  and {len(hints) - _HINTS_SHOWN:,} more; a source with `from` indexes a whole lock file")
