"""`listwatch diff`."""

from collections import Counter
from typing import Any, cast

import click

from listwatch.cli.context import with_locations
from listwatch.cli.output.records import Record, note, record_options, write_records
from listwatch.cli.output.tables import Column
from listwatch.present.wording import growth, list_difference, signed_size
from listwatch.service import comparing
from listwatch.service.comparing import Diff
from listwatch.service.workspace import Locations

_KEYS = (
    *("type", "kind", "path", "name", "fields"),
    *(f"{side}.{key}" for side in ("before", "after") for key in ("listing", "key", "size", "sha256", "attrs")),
)
_COLOURS = {"added": "green", "changed": "yellow", "moved": "cyan", "removed": "red"}


@click.command("diff", short_help="Compare two releases, directories or sources.")
@click.argument("a")
@click.argument("b")
@click.option("--wheel", metavar="GLOB", help="Of several wheels, take one with this in its name, such as win_amd64.")
@click.option("--callers", is_flag=True, help="Count a change in a symbol's callers or callees.")
@click.option("--exit-code", is_flag=True, help="Exit with 1 if there is any difference.")
@record_options()
@with_locations
async def diff(
    locations: Locations,
    a: str,
    b: str,
    wheel: str | None,
    callers: bool,
    exit_code: bool,
    output_format: str,
    limit: int,
) -> int:
    """Show what B adds, changes, moves and removes against A.

    Each side is a release's purl, a local directory, SOURCE, or SOURCE@WHEN for a source as it was. Between releases,
    versions and ABI tags in names are no difference, and files are paired across a
    bundler's hashes. Write ./NAME for a directory that is named like a source.

    \b
    Examples:
      listwatch diff pkg:pypi/requests@2.32.3 pkg:pypi/requests@2.32.4
      listwatch diff pkg:npm/ms@2.1.3 node_modules/ms --exit-code
      listwatch diff mirror@7d mirror
    """
    async with locations.open(create=False) as workspace:
        result = await comparing.diff(workspace, a, b, wheel=wheel, callers=callers)
    if is_table := output_format == "table":
        note(f"--- {result.a}")
        note(f"+++ {result.b}")
    records = (
        row.to_json() | {"growth": growth(row.before, row.after)} if is_table else row.to_json() for row in result.rows
    )
    write_records(records, output_format, _KEYS, _columns(result), limit=limit)
    if is_table:
        note(_summary(result))
    for remark in result.notes:
        note(f"Note: {remark}")
    return int(exit_code and bool(result.rows))


def _columns(result: Diff) -> list[Column]:
    several = any(
        len({it.listing for row in result.rows if (it := getattr(row, side))}) > 1 for side in ("before", "after")
    )
    return [
        Column("type", shrink="never", colour=lambda row: _COLOURS[row["type"]]),
        Column("kind", shrink="never"),
        Column("listing", lambda row: _entry(row)["listing"] if several else None, shrink="drop", colour="dim"),
        Column("entry", lambda row: _entry(row)["name" if row["kind"] == "release" else "key"]),
        Column("size", lambda row: row["growth"] or None, right=True, shrink="never"),
        Column("detail", _detail, shrink="wrap"),
    ]


def _entry(row: Record) -> Record:
    return cast(Record, row["after"] or row["before"])


def _detail(row: Record) -> str | None:
    before, after = row["before"], row["after"]
    if not (before and after):
        attrs = _entry(row)["attrs"]
        return attrs.get("script") or attrs.get("value") if row["kind"] in ("hook", "entry_point") else None
    if row["type"] == "moved" or "key" in row["fields"]:
        return f"was {before['key']}"
    old, new = before["attrs"], after["attrs"]
    changes = [(name, old.get(name), new.get(name)) for name in row["fields"] if name in old or name in new]
    changes += [("time", before["modified"], after["modified"])] * ("modified" in row["fields"])
    return "; ".join(f"{name}: {_shown(*values)}" for name, *values in changes)


def _shown(old: Any, new: Any) -> str:
    if not (isinstance(old, list | None) and isinstance(new, list | None)):
        return " → ".join("none" if it is None else str(it) for it in (old, new))
    lost, gained = list_difference(old or [], new or [], str)
    return ", ".join([*(f"+{it}" for it in gained), *(f"-{it}" for it in lost)])


def _summary(result: Diff) -> str:
    counts = Counter[str](row.type for row in result.rows)
    if not counts:
        return "No differences."
    size = f"; {signed_size(result.size_difference, result.size_exact)} in all" if result.size_difference else ""
    return ", ".join(f"{counts[name]:,} {name}" for name in _COLOURS if counts[name]) + size
